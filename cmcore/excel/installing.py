"""Put the add-in where Excel loads it, check each link from there to Python, and take it away.

No admin rights are needed.
"""

import os
import re
import shutil
import subprocess
import sys
import zipfile
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import NamedTuple

import xlwings
from pyopenvba import ExcelFile
from pyopenvba.apps.excel import ExcelApplication
from pyopenvba.exceptions import PyOpenVBAError

from cmcore.excel import ADDIN_NAME, CONFIG_SHEET, OFFICE_FOLDER, versions
from cmcore.excel.building import APPLESCRIPT, build_addin
from cmcore.excel.macro_workbook import add_buttons
from cmcore.jobs.new import create_workbook
from cmcore.problems import Place, refusal
from cmcore.saving import check_destination, save

# Beside an AppleScript that we installed. One without it belongs to the user's own xlwings.
_RECEIPT = ".installed-by-cmcore"
_IMPORT_EVERYTHING = (
    "import importlib, pkgutil, pandas, scipy.special, scipy.stats, xlwings, cmcore\n"
    "for module in pkgutil.walk_packages(cmcore.__path__, 'cmcore.'):\n"
    "    if not module.name.endswith('__main__'): importlib.import_module(module.name)"
)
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


@dataclass(frozen=True)
class Places:
    """Excel opens, and trusts, every file in `startup`. Only Mac has `scripts`."""

    startup: Path
    scripts: Path | None = None

    @property
    def addin(self) -> Path:
        return self.startup / ADDIN_NAME


def windows_places(appdata: Path) -> Places:
    return Places(appdata / "Microsoft/Excel/XLSTART")


def mac_places(home: Path) -> Places:
    return Places(
        home / OFFICE_FOLDER / "User Content.localized/Startup.localized/Excel",
        home / "Library/Application Scripts/com.microsoft.Excel",
    )


def own_places() -> Places:
    if sys.platform == "win32":
        return windows_places(Path(os.environ.get("APPDATA") or Path.home() / "AppData/Roaming"))
    if sys.platform == "darwin":
        return mac_places(Path.home())
    raise refusal(
        "no_excel",
        "The add-in needs Excel for Windows or Mac, and this system is neither.",
        "Add --libreoffice to install it for Calc. Or use cmcore run here, or cmcore addin build "
        "DIR to make the files for another computer.",
    )


def install(places: Places) -> list[Path]:
    """Returns the files that it wrote."""
    if failure := import_everything(sys.executable):
        raise refusal(
            "broken_install", f"Python cannot load cmcore: {failure}", "Install cmcore again."
        )
    save(places.addin, partial(build_addin, interpreter=sys.executable), force=True)
    written = [places.addin]
    if places.scripts:
        script = places.scripts / APPLESCRIPT.name
        _remove([old for old in _our_scripts(places) if not old.name.startswith(script.name)])
        if not script.exists() or _receipt(script).exists():
            save(_receipt(script), Path.touch, force=True)
            save(script, partial(shutil.copyfile, APPLESCRIPT), force=True)
            written.append(script)
    return written


def uninstall(places: Places) -> list[Path]:
    """Returns the files that it removed."""
    return _remove([places.addin, *_our_scripts(places)])


def build(folder: Path, interpreter: str, *, force: bool = False) -> list[Path]:
    """The add-in, the workbook with buttons, and the script that Mac needs."""
    files = [folder / name for name in (ADDIN_NAME, "template.xlsm", APPLESCRIPT.name)]
    for path in files:
        check_destination(path, force=force)
    addin, template, script = files
    save(addin, partial(build_addin, interpreter=interpreter), force=force)
    create_workbook(template, force=force, add_buttons=add_buttons)
    save(script, partial(shutil.copyfile, APPLESCRIPT), force=force)
    return files


def import_everything(interpreter: str) -> str:
    """Returns what went wrong, if anything.

    This also compiles the bytecode of all that a click can import. Excel starts Python with -B,
    so a click would otherwise compile it each time, and never keep it.
    """
    environment = {k: v for k, v in os.environ.items() if k != "PYTHONDONTWRITEBYTECODE"}
    # -P: as in a click, the current folder must not stand in for the installed package.
    command = [interpreter, "-P", "-c", _IMPORT_EVERYTHING]
    try:
        done = subprocess.run(command, env=environment, capture_output=True, check=False)
    except OSError as error:
        return str(error)
    lines = done.stderr.decode(errors="replace").splitlines() or [f"exit code {done.returncode}"]
    return lines[-1] if done.returncode else ""


def _receipt(script: Path) -> Path:
    return script.with_name(script.name + _RECEIPT)


def _our_scripts(places: Places) -> list[Path]:
    """With their receipts. A script stays if the user has since added xlwings' own add-in."""
    receipts = sorted(places.scripts.glob(f"*{_RECEIPT}")) if places.scripts else []
    shared = (places.startup / "xlwings.xlam").exists()
    return [*([] if shared else [receipt.with_suffix("") for receipt in receipts]), *receipts]


def _remove(paths: list[Path]) -> list[Path]:
    present = [path for path in paths if path.exists()]
    for path in present:
        try:
            path.unlink()
        except OSError as error:
            found = f"This file cannot be removed: {error.strerror}."
            raise refusal(
                "not_removed", found, "Close Excel, and try again.", Place(str(path))
            ) from error
    return [path for path in present if path.suffix != _RECEIPT]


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
