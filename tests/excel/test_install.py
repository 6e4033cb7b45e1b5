"""`cmcore addin`, against scratch Windows and Mac home folders."""

import subprocess
import sys
from types import SimpleNamespace

import pytest
import xlwings
from click.testing import CliRunner

import cmcore.excel
from cmcore.cli import app
from cmcore.excel import installing
from tests.rig.excel import Excel

SCRIPT = f"xlwings-{xlwings.__version__}.applescript"
STARTUP = {
    "win32": "AppData/Roaming/Microsoft/Excel/XLSTART",
    "darwin": "Library/Group Containers/UBF8T346G9.Office/User Content.localized/"
    "Startup.localized/Excel",
}
SCRIPTS = "Library/Application Scripts/com.microsoft.Excel"


def addin_command(*words):
    return CliRunner().invoke(app, ["addin", *map(str, words)], catch_exceptions=False)


def files_in(folder):
    found = (path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in found}


def put(path, text="the user's own"):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


@pytest.fixture
def home_on(tmp_path, monkeypatch):
    def make(system):
        home = tmp_path / "A User"
        home.mkdir()
        monkeypatch.setenv("HOME", str(home))
        monkeypatch.setenv("APPDATA", str(home / "AppData/Roaming"))
        monkeypatch.setattr(
            installing, "sys", SimpleNamespace(platform=system, executable=sys.executable)
        )
        # It takes seconds, and has a test of its own.
        monkeypatch.setattr(installing, "import_everything", lambda _: "")
        return home

    return make


@pytest.mark.parametrize("system", STARTUP)
def test_install_twice_and_uninstall_leave_the_users_files_as_they_were(home_on, system):
    home = home_on(system)
    for own in (f"{STARTUP[system]}/PERSONAL.XLSB", ".xlwings/xlwings.conf"):
        put(home / own)
    before = files_in(home)
    assert addin_command("install").exit_code == 0
    once = files_in(home)
    assert addin_command("install").exit_code == 0
    assert files_in(home).keys() == once.keys()
    assert before.items() < once.items()
    assert (f"{SCRIPTS}/{SCRIPT}" in once) == (system == "darwin")
    settings = dict(
        Excel().open(home / STARTUP[system] / "cmcore.xlam").get("cmcore.conf", "A1:B2")
    )
    assert settings["INTERPRETER_WIN"] == settings["INTERPRETER_MAC"] == sys.executable
    assert "Removed" in addin_command("uninstall").output
    assert files_in(home) == before
    assert "not installed" in addin_command("uninstall").output


@pytest.mark.parametrize("when", ["before", "after"])
def test_the_applescript_of_the_users_own_xlwings_stays(home_on, when):
    home = home_on("darwin")
    if when == "before":
        put(home / SCRIPTS / SCRIPT)
    addin_command("install")
    if when == "after":
        put(home / STARTUP["darwin"] / "xlwings.xlam")
    script = (home / SCRIPTS / SCRIPT).read_text()
    addin_command("uninstall")
    assert (home / SCRIPTS / SCRIPT).read_text() == script
    assert (script == "the user's own") == (when == "before")


def test_install_removes_the_script_that_it_put_there_for_an_older_xlwings(home_on):
    scripts = home_on("darwin") / SCRIPTS
    for name in ("0.1.applescript", "0.1.applescript.installed-by-cmcore", "0.2.applescript"):
        put(scripts / f"xlwings-{name}")
    addin_command("install")
    assert {path.name for path in scripts.glob("*.applescript")} == {
        SCRIPT,
        "xlwings-0.2.applescript",
    }


def test_install_while_excel_has_the_addin_open_says_to_close_it(home_on):
    startup = home_on("win32") / STARTUP["win32"]
    addin_command("install")
    put(startup / "~$cmcore.xlam")
    result = addin_command("install")
    assert result.exit_code == 1
    assert "open in Excel" in result.output


@pytest.mark.parametrize("system", STARTUP)
def test_doctor_follows_each_link(home_on, system, tmp_path, monkeypatch):
    home = home_on(system)
    monkeypatch.setattr(installing.sys, "executable", str(tmp_path / "env/Scripts/python.exe"))
    monkeypatch.setattr(installing, "xlwings", SimpleNamespace(**vars(xlwings)))
    installing.xlwings.engines = []

    def problems():
        result = addin_command("doctor")
        found = [line for line in result.output.splitlines() if line.startswith("Problem")]
        assert result.exit_code == bool(found)
        return "\n".join(found)

    last_link = "no AppleScript" if system == "darwin" else "xlwings64"
    assert all(text in problems() for text in ("no add-in", "pip install", last_link))
    addin_command("install")
    installing.xlwings.engines = [SimpleNamespace(name="excel")]
    put(tmp_path / f"env/xlwings64-{xlwings.__version__}.dll")
    assert problems() == ""
    monkeypatch.setattr(cmcore.excel, "__version__", "9.9")
    assert "but this is cmcore 9.9" in problems()
    monkeypatch.setattr(installing.sys, "executable", "/another/bin/python")
    assert "but this Python is /another" in problems()
    put(home / STARTUP[system] / "cmcore.xlam", "cut short")
    assert "cannot be read. Close Excel, and run: cmcore addin install" in problems()


def test_importing_everything_compiles_what_a_click_needs(tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONDONTWRITEBYTECODE", "1")
    # A module without bytecode, which every Python imports as it starts.
    put(tmp_path / "sitecustomize.py", "")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    assert installing.import_everything(sys.executable) == ""
    assert list(tmp_path.glob("__pycache__/sitecustomize*.pyc"))
    put(tmp_path / "pandas.py", "raise ImportError('broken pandas')")
    assert installing.import_everything(sys.executable) == "ImportError: broken pandas"


def test_other_systems_are_told_what_works_there(home_on):
    home_on("linux")
    result = addin_command("install")
    assert result.exit_code == 1
    assert "cmcore addin build" in result.output


def test_build_makes_the_files_and_replaces_none_without_force(tmp_path):
    assert addin_command("build", tmp_path / "out").exit_code == 0
    built = {"cmcore.xlam", "template.xlsm", SCRIPT, "cmcore.oxt"}
    assert files_in(tmp_path / "out").keys() == built
    assert "exists already" in addin_command("build", tmp_path / "out").output
    assert addin_command("build", tmp_path / "out", "--force").exit_code == 0


def test_a_path_that_mac_cannot_quote_is_refused(tmp_path):
    result = addin_command("build", tmp_path, "--python", "/Users/a/it's here/python")
    assert result.exit_code == 1
    assert "has ' in its path" in result.output
    assert not files_in(tmp_path)


def test_a_compute_click_imports_no_library_that_it_does_not_use():
    code = "import sys, cmcore.excel.adapter; print(*sys.modules)"
    bare = "import sys, xlwings; print(*sys.modules)"
    ours, theirs = (
        set(subprocess.check_output([sys.executable, "-c", text], text=True).split())
        for text in (code, bare)
    )
    assert not (ours - theirs) & {"openpyxl", "scipy.stats", "matplotlib", "pyopenvba", "click"}
