"""Check each link from a button to Python, and name the remedy for the ones that are broken."""

import re
import sys
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import xlwings
from pyopenvba import ExcelFile
from pyopenvba.apps.excel import ExcelApplication
from pyopenvba.exceptions import PyOpenVBAError

from cmcore.excel.building import APPLESCRIPT
from cmcore.excel.installing import import_everything
from cmcore.excel.places import Places
from cmcore.excel.sources import CONFIG_SHEET, versions

_INSTALL = "Close Excel, and run: cmcore addin install"
_UNSEEN_ON_WINDOWS = (
    "No Classical model tab: in Excel's File > Options > Add-ins, look under Disabled Items.",
    "Permission denied on a click: Microsoft Defender or an antivirus stops Excel from starting "
    "programs. Ask IT to allow this Python, or use cmcore run, which needs no Excel.",
    "Sheet buttons blocked in a downloaded file: tick Unblock in its Properties, or use the tab.",
)
_UNSEEN_ON_MAC = (
    "Error -1743 on a click: allow Excel and Python in System Settings > Privacy & Security > "
    "Automation.",
    "No Classical model tab: tick cmcore.xlam in Excel's Tools > Excel Add-ins.",
)


class Finding(NamedTuple):
    """A link is sound when it needs no remedy."""

    found: str
    remedy: str = ""


def examine(places: Places) -> Iterator[Finding]:
    yield from _addin_findings(places.addin)
    if failure := import_everything(sys.executable):
        yield Finding(f"Python cannot load cmcore: {failure}", "Install cmcore again.")
    else:
        yield Finding("Python loads cmcore and its libraries.")
    if "excel" in [engine.name for engine in xlwings.engines]:
        yield Finding("xlwings has its link to Excel.")
    else:
        needed = "appscript psutil" if places.scripts else "pywin32"
        yield Finding("xlwings has no link to Excel.", f"Run: python -m pip install {needed}")
    yield _script_finding(places.scripts) if places.scripts else _dll_finding()


def unseen(places: Places) -> tuple[str, ...]:
    """The troubles that only show inside Excel."""
    return _UNSEEN_ON_MAC if places.scripts else _UNSEEN_ON_WINDOWS


def _addin_findings(addin: Path) -> Iterator[Finding]:
    if not addin.exists():
        yield Finding(f"There is no add-in at {addin}.", _INSTALL)
        return
    try:
        built_for, interpreter = _stamps(addin)
    except (OSError, LookupError, ValueError, zipfile.BadZipFile, PyOpenVBAError):
        yield Finding(f"The add-in at {addin} cannot be read.", _INSTALL)
        return
    yield Finding(f"The add-in is at {addin}.")
    if built_for == versions():
        yield Finding(f"It was built for {built_for}.")
    else:
        yield Finding(f"It was built for {built_for}, but this is {versions()}.", _INSTALL)
    if interpreter == sys.executable:
        yield Finding(f"It starts this Python, {interpreter}.")
    else:
        yield Finding(f"It starts {interpreter}, but this Python is {sys.executable}.", _INSTALL)


def _stamps(addin: Path) -> tuple[str, str]:
    with ExcelFile(addin) as file:
        (built_for,) = re.findall(r'BUILT_FOR As String = "(.*)"', file.get_module("Generated"))
    rows = ExcelApplication.open(addin, with_vba=False).sheet(CONFIG_SHEET).rows()
    return built_for, str({row[0]: row[1] for row in rows}["INTERPRETER_WIN"])


def _script_finding(scripts: Path) -> Finding:
    script = scripts / APPLESCRIPT.name
    if script.is_file():
        return Finding(f"xlwings' AppleScript is at {script}.")
    return Finding(f"There is no AppleScript at {script}.", _INSTALL)


def _dll_finding() -> Finding:
    """xlwings' VBA looks beside the interpreter, and one folder up."""
    name = f"xlwings64-{xlwings.__version__}.dll"
    for folder in Path(sys.executable).parents[:2]:
        if (folder / name).is_file():
            return Finding(f"The DLL for cell functions is in {folder}.")
    return Finding(
        f"Cell functions need {name} beside Python or one folder up. Buttons work without it.",
        "Install cmcore in a virtual environment, not with pip's --user.",
    )
