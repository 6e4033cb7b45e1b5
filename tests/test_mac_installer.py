"""The file that Mac users double-click, run by this system's bash, with stand-in programs."""

import shutil
import subprocess
import sys

import pytest

from tests.needs import ROOT

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="Windows has no bash")

NAME = "Install on Mac.command"
DONE = "Done: cmcore and its Excel add-in are installed."
LOOK_FOR_EXCEL = "pgrep -x -U 501 Microsoft Excel"
STAND_INS = {
    "id": "echo 501",
    "pgrep": '[ -n "$EXCEL_IS_OPEN" ]',
    "curl": """echo 'mkdir -p ~/.local/bin && cp ~/spare/uv ~/.local/bin'""",
    "uv": 'case "$2" in install) pwd > ~/source ;; dir) echo ~/spare ;; esac',
    "cmcore": "",
}


class Mac:
    """Its PATH has no real curl or uv, so nothing can be downloaded."""

    def __init__(self, home):
        self.home, self.source = home, home / "R&D (été) [2] $x 'a'/cmcore"
        for folder in (home / "bin", home / "spare", self.source / "install"):
            folder.mkdir(parents=True)
        (self.source / "cmcore").mkdir()
        for name in (f"install/{NAME}", "pyproject.toml", "cmcore/version.py"):
            shutil.copy(ROOT / name, self.source / name)
        for name in ("sh", "dirname", "mkdir", "cp"):
            (home / "bin" / name).symlink_to(shutil.which(name))
        for name, body in STAND_INS.items():
            path = home / ("spare" if name in ("uv", "cmcore") else "bin") / name
            path.write_text(
                f'#!/bin/sh\necho "{name} $*" >> ~/calls\n'
                f'[ "{name} $1" != "$FAILING" ] || exit 2\n{body}\n'
            )
            path.chmod(0o755)
        self.command = {"args": [self.source / "install" / NAME], "cwd": home, "text": True}
        self.variables = {"HOME": str(home), "PATH": str(home / "bin")}

    def double_click(self, *, exits, **variables):
        """Returns the lines that it shows, and the programs that it started."""
        (calls := self.home / "calls").write_text("")
        env = self.variables | variables
        done = subprocess.run(**self.command, env=env, input="\n", capture_output=True, timeout=30)
        assert (done.returncode, done.stderr) == (exits, ""), done.stdout
        started = [call for call in calls.read_text().splitlines() if call != "id -u"]
        return done.stdout.splitlines(), started


@pytest.fixture
def mac(tmp_path):
    return Mac(tmp_path / "Risk café")


def test_it_gets_uv_once_and_installs_from_its_own_folder(mac):
    download = "curl -LsSf https://astral.sh/uv/install.sh"
    steps = ["uv --version", "uv tool install --reinstall .", "uv tool dir --bin"]
    steps.append("cmcore addin install")
    lines, started = mac.double_click(exits=0)
    assert DONE in lines
    assert started == [LOOK_FOR_EXCEL, download, *steps]
    assert (mac.home / "source").read_text() == f"{mac.source}\n"
    assert mac.double_click(exits=0)[1] == [LOOK_FOR_EXCEL, *steps]


def test_it_stops_for_a_running_excel(mac):
    lines, started = mac.double_click(exits=1, EXCEL_IS_OPEN="1")
    assert "Stopped: Excel is running. Nothing was changed." in lines
    assert started == [LOOK_FOR_EXCEL]


@pytest.mark.parametrize("absent", ["pyproject.toml", "cmcore/version.py"])
def test_it_stops_without_the_rest_of_its_folder(mac, absent):
    (mac.source / absent).unlink()
    lines, started = mac.double_click(exits=1)
    assert "If it came in a ZIP, double-click the ZIP to unpack it." in lines
    assert started == []


@pytest.mark.parametrize(
    ("failing", "cause"),
    [
        ("curl -LsSf", "uv could not be installed"),
        ("uv tool", "cmcore could not be installed"),
        ("cmcore addin", "cmcore is installed, but its Excel add-in is not"),
    ],
)
def test_it_stops_at_the_step_that_fails(mac, failing, cause):
    lines, started = mac.double_click(exits=1, FAILING=failing)
    assert f"Stopped: {cause}. The lines above say why." in lines
    assert DONE not in lines
    assert started[-1].startswith(failing)


def test_the_window_stays_open_until_return_is_pressed(mac):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(**mac.command, env=mac.variables, **pipes) as process:
        assert "Press Return to finish.\n" in process.stdout
        with pytest.raises(subprocess.TimeoutExpired):
            process.wait(0.3)
        process.communicate("\n", timeout=30)
