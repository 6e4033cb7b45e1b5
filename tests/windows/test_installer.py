"""The file that Windows users double-click, run by Wine's cmd.exe with Windows' real uv.

PowerShell and tasklist are stand-ins: the first would reach uv's site, and Wine's own tasklist
lists nothing.
"""

import shutil
from zipfile import ZipFile

import pytest

from tests.needs import ROOT

NAME = "Install on Windows.cmd"
DONE = "Done: cmcore and its Excel add-in are installed."
NO_EXCEL = "INFO: No tasks are running which match the specified criteria."
EXCEL = "EXCEL.EXE                     7312 Console                    1    151,204 K"


class NewUser:
    """Someone who has unpacked cmcore's folder, and has no uv."""

    def __init__(self, windows):
        self.windows, self.home = windows, windows.folder / "R&D (é)"
        self.source = self.home / "cmcore [2] & co!"
        self.programs, self.stand_ins = self.home / ".local/bin", windows.folder / "stand-ins"
        self.addin = self.home / "AppData/Microsoft/Excel/XLSTART/cmcore.xlam"
        for name in ("cmcore", "addin", "install"):
            ignore = shutil.ignore_patterns("__pycache__")
            shutil.copytree(ROOT / name, self.source / name, ignore=ignore)
        for name in ("pyproject.toml", "README.md"):
            shutil.copy(ROOT / name, self.source)
        self.programs.mkdir(parents=True)
        self.stand_ins.mkdir()
        self.stand_in("tasklist", f"echo {NO_EXCEL}")
        self.stand_in("powershell", "echo Download: %*", 'copy "%REAL_UV%" "%UV_GOES_TO%" >nul')

    def stand_in(self, name, *lines):
        (self.stand_ins / f"{name}.cmd").write_text("".join(f"@{line}\r\n" for line in lines))

    def double_click(self, *, exits, **variables):
        """Returns the lines that it shows."""
        spelt = self.windows.path
        env = {
            "PATH": rf"{spelt(self.stand_ins)};C:\windows\system32",
            "USERPROFILE": self.home,
            "APPDATA": self.home / "AppData",
            "UV_TOOL_DIR": self.home / "tools",
            "REAL_UV": self.windows.uv,
            "UV_GOES_TO": self.programs / "uv.exe",
        }
        # The line that Windows makes of a double-click.
        line = f'cmd.exe /c ""{spelt(self.source / "install" / NAME)}" "'
        done = self.windows.command_line(line, env=env | variables, exits=exits, typed="\n")
        lines = done.stdout.strip().splitlines()
        assert lines[-1].startswith("Press any key"), "The window would close unread."
        return lines


@pytest.fixture
def user(windows):
    return NewUser(windows)


def test_it_gets_uv_and_installs_cmcore_and_the_addin(user, windows):
    lines = user.double_click(exits=0)
    command = '-NoProfile -ExecutionPolicy ByPass -c "irm https://astral.sh/uv/install.ps1 | iex"'
    assert f"Download: {command}" in lines
    assert DONE in lines
    with ZipFile(user.addin) as parts:
        settings = parts.read("xl/worksheets/sheet1.xml").decode().replace("&amp;", "&")
    assert f">{windows.path(user.home / 'tools/cmcore/Scripts/python.exe')}<" in settings


def test_an_upgrade_takes_the_folders_code_and_says_if_the_addin_fails(user):
    shutil.copy(user.windows.uv, user.programs)
    # A cmcore without dependencies installs in a moment.
    project = (user.source / "pyproject.toml").read_text()
    head, _, rest = project.partition("dependencies = [")
    (user.source / "pyproject.toml").write_text(head + rest.partition("\n]\n")[2])
    (user.source / "cmcore/__init__.py").write_text("")
    for edition in ("First", "Second"):
        code = f"def main():\n    print('{edition} edition')\n    return 1\n"
        (user.source / "cmcore/cli/__init__.py").write_text(code)
        lines = user.double_click(exits=1)
        assert f"{edition} edition" in lines
    assert "Getting uv with its own installer." not in lines
    assert (
        "Stopped: cmcore is installed, but its Excel add-in is not. The lines above say why."
    ) in lines


def test_it_stops_for_a_running_excel(user):
    user.stand_in("tasklist", "echo.", f"echo {EXCEL}")
    assert user.double_click(exits=1)[0] == "Stopped: Excel is running. Nothing was changed."
    assert not list(user.programs.iterdir())


def test_it_stops_inside_a_zip(user):
    # What Explorer unpacks when a file in a ZIP is double-clicked.
    user.source = user.home / "Temp1_cmcore.zip/cmcore"
    (user.source / "install").mkdir(parents=True)
    shutil.copy(ROOT / "install" / NAME, user.source / "install")
    assert user.double_click(exits=1)[:2] == [
        "Stopped: the rest of cmcore's folder is not with this file. Nothing was changed.",
        "If it came in a ZIP, right-click the ZIP and choose Extract All.",
    ]


def test_it_stops_if_uv_cannot_be_fetched(user):
    user.stand_in("powershell", "echo The remote name could not be resolved")
    lines = user.double_click(exits=1)
    assert "Stopped: uv could not be installed. The lines above say why." in lines
    assert not any(line.startswith("Step 2") for line in lines)


def test_it_stops_if_the_packages_cannot_be_fetched(user):
    lines = user.double_click(exits=1, UV_FIND_LINKS=user.stand_ins, UV_NO_CACHE="1")
    assert "Stopped: cmcore could not be installed. The lines above say why." in lines
    assert not user.addin.exists()


def test_the_file_is_plain_ascii_with_windows_line_ends():
    """cmd.exe reads it in the computer's own code page, and can miss a label after a bare LF."""
    data = (ROOT / "install" / NAME).read_bytes()
    assert data.isascii()
    assert data.count(b"\n") == data.count(b"\r\n")
