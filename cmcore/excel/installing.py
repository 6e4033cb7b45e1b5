"""Put the add-in where Excel loads it, and take it away again. No admin rights are needed."""

import os
import shutil
import subprocess
import sys
from functools import partial
from pathlib import Path

from cmcore.excel.building import APPLESCRIPT, build_addin
from cmcore.excel.macro_workbook import add_buttons
from cmcore.excel.places import Places
from cmcore.excel.sources import ADDIN_NAME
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
