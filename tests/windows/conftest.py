"""Windows, under Wine. `.ci/windows` sets it up and runs these tests; `.ci/windows -k WORD` some.

The tests run on Linux and start Windows programs: one test at a time, with the installer's beside
them. cmcore is installed there from its wheel by Windows' own uv, for a user whose name has a space
and an accent. There is no network.

`folder` is a new, empty folder on drive C, as a Linux path. `windows` is a `Windows` at work in it:

    windows.cmcore("run", "study.xlsx", exits=1).stderr      the installed cmcore.exe
    windows.cmcore_each([[folder, "new", "a.xlsx"], ...])    several, for the time of one start
    windows.python("print(sys.argv)", "a", "b").stdout       code, in cmcore's own environment
    windows.run("where", "cmd", env={"NAME": "value"})       any program
    windows.command_line('cmd.exe /c "a" > "b"')             a line, given to Windows as it stands
    with windows.beside(code) as first_line: ...             a second process, such as a COM server
    with windows.holding(*paths): ...                        files open as in Excel
    with windows.registry(r"HKCU\\Software\\A", Name="text"): ...
    windows.path(linux_path), windows.linux_path(r"C:\\a")    a path as the other side spells it
    windows.home, .appdata, .environment, .interpreter, .uv  Linux paths

An argument that is a `Path` is spelt for Windows. Output is piped, and read as cp1252 with `\\n`.
Each call checks the exit code and has a time limit. What a command leaves running ends with Wine.

All tests share one registry and one `appdata`, so a test takes away what it puts there.
"""

import tempfile
from pathlib import Path

import pytest

from tests import needs
from tests.windows.wine import Windows


@pytest.fixture
def windows():
    machine = Windows(needs.windows())
    # Windows limits a path's length, so the test's name is not in it.
    machine.folder = Path(tempfile.mkdtemp(prefix="Études à 5 ", dir=machine.home))
    return machine


@pytest.fixture
def folder(windows):
    return windows.folder
