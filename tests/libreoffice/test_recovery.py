"""Installing, and what happens when cmcore's process is missing, slow, killed or upgraded."""

import os
import shutil
import signal
import sys
import time
from pathlib import Path

import pytest

from cmcore.libreoffice.building import build_extension
from cmcore.libreoffice.installing import usual_folders
from tests import needs
from tests.libreoffice.office import Calc, Home, until
from tests.live.studies import long_study, saved

SERVING = "cmcore.libreoffice.serving"
MEDIAN = '=CM_QUANTILE("T1",0.5,Assessments!A:Z,Items!A:I,Experts!A:E,Settings!A:F)'


@pytest.fixture
def home():
    home = Home(needs.libreoffice_with_python())
    yield home
    home.remove()


def test_install_doctor_and_uninstall(home):
    def said(command, code):
        done = home.cmcore("addin", command, "--libreoffice")
        assert done.returncode == code, done.stdout + done.stderr
        return " ".join((done.stdout + done.stderr).split())

    assert "click Self-test" in said("install", 0)
    assert "OK: A formula in LibreOffice gets its answer from cmcore." in said("doctor", 0)
    assert said("uninstall", 0) == "Removed the extension."
    assert "Problem: The extension is not installed. Close LibreOffice" in said("doctor", 1)
    (home.programs / "pythonloader.py").unlink()
    assert "lacks its Python bridge. On Debian or Ubuntu run: sudo apt" in said("install", 1)
    home.environment["PATH"] = ""
    if not usual_folders("linux", {}, home.folder):
        assert "LibreOffice was not found. Install it from libreoffice.org" in said("install", 1)


def test_where_it_is_looked_for_on_windows_and_mac():
    assert usual_folders("win32", {"PROGRAMFILES": "C:/Programme"}, Path()) == [
        Path("C:/Programme/LibreOffice/program")
    ]
    assert usual_folders("darwin", {}, Path("/Users/a")) == [
        Path("/Applications/LibreOffice.app/Contents/MacOS"),
        Path("/Users/a/Applications/LibreOffice.app/Contents/MacOS"),
    ]


def test_a_click_that_is_killed_says_so_and_the_next_works(libreoffice, tmp_path, path):
    book = libreoffice.open(saved(long_study(), tmp_path, "long.xlsx"))
    libreoffice.begin_click("Cross-validation")
    assert libreoffice.ask("end_click", 2) is None
    # LibreOffice answers meanwhile.
    assert book.get("Experts", "A2") == "E1"
    libreoffice.click("Compute")
    assert libreoffice.warnings.pop().startswith("The last click is still at work.")
    for process in libreoffice.processes(SERVING):
        os.kill(process, signal.SIGKILL)
    libreoffice.end_click()
    assert libreoffice.warnings == [
        "cmcore stopped before it could finish. Try again.\n\nThe workbook is as it was."
    ]
    assert book.ask("about")["undo_steps"] == []
    book = libreoffice.open(path)
    libreoffice.click("Compute")
    assert book.active_sheet == "Findings"
    book.set("Scores", "Z1", MEDIAN)
    assert book.get("Scores", "Z1") > 0


def test_a_missing_slow_or_upgraded_cmcore_and_a_killed_libreoffice(home, path, tmp_path):
    """One story, since each start of LibreOffice takes seconds. This cmcore is a copy."""
    copy = tmp_path / "installed"
    for name in ("cmcore", "addin"):
        shutil.copytree(needs.ROOT / name, copy / name)
    run = "import runpy, sys; sys.path[0] = sys.argv.pop(1); runpy.run_module(sys.argv.pop(1), run_name='__main__')"  # noqa: E501
    python = f'shift 3; exec "{sys.executable}" -c "{run}" "{copy}" "$@"'
    build_extension(home.folder / "cmcore.oxt", str(home.programs / "python"))
    home.add(home.folder / "cmcore.oxt")
    home.set_up()
    calc = Calc(home)
    try:
        book = calc.open(path)
        calc.click("Check")
        assert "cannot be started at" in calc.warnings.pop()
        home.script("python", "echo No module named cmcore >&2; exit 1")
        calc.click("Check")
        assert calc.warnings.pop().startswith(
            "cmcore could not start. In a terminal, run: cmcore addin doctor --libreoffice\n\n"
            "No module named cmcore"
        )

        home.script("python", f"until [ -e {home.folder}/go ]; do sleep 0.1; done; {python}")
        book.add_sheet("Mine")
        book.set("Mine", "A1", MEDIAN)
        assert book.get("Mine", "A1") == (
            "#cmcore: cmcore is still starting. Press Ctrl+Shift+F9, or click Check."
        )
        (home.folder / "go").touch()
        calc.click("Check")
        assert book.get("Mine", "A1") > 0

        version = copy / "cmcore" / "version.py"
        version.write_text('__version__ = "99.0"\n')
        calc.click("Compute")
        assert "99.0" in str(book.rows("Record")) and not calc.warnings

        buttons = copy / "cmcore" / "live" / "buttons.py"
        buttons.write_text(listed := buttons.read_text().replace('"Self-test",', '"Try",'))
        version.write_text('__version__ = "100.0"\n')
        calc.click("Compute")
        assert calc.warnings.pop() == (
            "cmcore has been upgraded, and needs its new extension. Close LibreOffice, and in a "
            "terminal run: cmcore addin install --libreoffice"
        )
        buttons.write_text(listed.replace('"Try",', '"Self-test",'))
        version.write_text('__version__ = "101.0.0"\n')

        calc.open(saved(long_study(), tmp_path, "long.xlsx"))
        calc.begin_click("Cross-validation")
        time.sleep(4)
        assert calc.ask("end_click", 0) is None
        assert len(calc.processes(SERVING)) == 2
        for process in calc.processes("soffice.bin"):
            os.kill(process, signal.SIGKILL)
        until(lambda: not calc.processes(SERVING))
    finally:
        calc.end()
