"""Add the extension to this user's LibreOffice, check each link to Python, and remove it.

LibreOffice's own `unopkg` does the adding and removing, and needs no admin rights.
"""

import os
import re
import shutil
import subprocess
import sys
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from cmcore.excel.installing import Finding, import_everything
from cmcore.libreoffice import EXTENSION_NAME, IDENTIFIER, INSTALL
from cmcore.libreoffice.building import build_extension
from cmcore.live.functions import ERROR_MARK
from cmcore.problems import refusal

_SECONDS_AT_MOST = 180
_GET_IT = (
    "Install it from libreoffice.org or with your system's packages, or put its program folder on "
    "PATH. A Flatpak or Snap cannot start cmcore."
)
_GET_CALC = "Install it, such as with: sudo apt install libreoffice-calc"
_GET_BRIDGE = (
    "On Debian or Ubuntu run: sudo apt install python3-uno libreoffice-script-provider-python. "
    "On Fedora install libreoffice-pyuno. Elsewhere, run LibreOffice's installer again."
)
_OWN_PYTHON = (
    "On Linux it takes the first python3 on PATH for its own. Start LibreOffice from the desktop, "
    "or from a terminal in which no conda, pyenv or virtual environment is active."
)
# The extension answers this with cmcore's help, if every link holds.
_PROBE = """<?xml version="1.0" encoding="UTF-8"?>
<office:document office:version="1.2"
 office:mimetype="application/vnd.oasis.opendocument.spreadsheet"
 xmlns:office="urn:oasis:names:tc:opendocument:xmlns:office:1.0"
 xmlns:table="urn:oasis:names:tc:opendocument:xmlns:table:1.0"
 xmlns:of="urn:oasis:names:tc:opendocument:xmlns:of:1.2">
<office:body><office:spreadsheet><table:table><table:table-row>
<table:table-cell table:formula="of:=ORG.CMCORE.FUNCTIONS.CM_CALIBRATION({1;2;3};2.5)"/>
</table:table-row></table:table></office:spreadsheet></office:body></office:document>
"""


@dataclass(frozen=True)
class Office:
    """An installed LibreOffice. `folder` has its programs."""

    folder: Path

    def has(self, pattern: str) -> bool:
        """On a Mac, its other files are in folders beside that of the programs."""
        folders = [self.folder, *(self.folder.parent / n for n in ("Resources", "Frameworks"))]
        return any(any(folder.glob(pattern)) for folder in folders)

    def run(self, program: str, *arguments: str | Path) -> subprocess.CompletedProcess[str]:
        # On Windows, only the .com prints to a terminal and waits.
        path = self.folder / (f"{program}.com" if sys.platform == "win32" else program)
        try:
            return subprocess.run(
                [path, *arguments],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                text=True,
                errors="replace",
                timeout=_SECONDS_AT_MOST,
            )
        except (OSError, subprocess.TimeoutExpired) as error:
            found = f"LibreOffice's {program} did not run: {error}."
            raise refusal(
                "libreoffice_failed", found, "Close LibreOffice, and try again."
            ) from None


def usual_folders(system: str, environment: Mapping[str, str], home: Path) -> list[Path]:
    """Where LibreOffice's own installers put its programs."""
    if system == "win32":
        roots = filter(None, map(environment.get, ("PROGRAMFILES", "PROGRAMFILES(X86)")))
        return [Path(root, "LibreOffice/program") for root in roots]
    if system == "darwin":
        return [root / "Applications/LibreOffice.app/Contents/MacOS" for root in (Path("/"), home)]
    return sorted(Path("/opt").glob("libreoffice*/program"), reverse=True)


def own_office() -> Office:
    on_path = [Path(found).resolve().parent for found in [shutil.which("soffice")] if found]
    for folder in [*on_path, *usual_folders(sys.platform, os.environ, Path.home())]:
        if any(folder.glob("unopkg*")):
            return Office(folder)
    raise refusal("no_libreoffice", "LibreOffice was not found.", _GET_IT)


def install(office: Office) -> None:
    for found, remedy in _prerequisites(office):
        if remedy:
            raise refusal("broken_install", found, remedy)
    with TemporaryDirectory() as folder:
        build_extension(extension := Path(folder, EXTENSION_NAME), sys.executable)
        _unopkg(office, "add", "--force", extension)


def uninstall(office: Office) -> bool:
    """Whether it was installed."""
    if is_there := _installed(office) is not None:
        _unopkg(office, "remove", IDENTIFIER)
    return is_there


def examine(office: Office) -> Iterator[Finding]:
    """Each link, up to the first that makes the rest pointless."""
    yield Finding(f"LibreOffice is in {office.folder}.")
    for check in (_prerequisites, _extension_findings, _formula_finding):
        yield from (findings := list(check(office)))
        if any(finding.remedy for finding in findings):
            return


def _prerequisites(office: Office) -> Iterator[Finding]:
    if not office.has("*sclo.*"):
        yield Finding("LibreOffice lacks Calc.", _GET_CALC)
    if office.has("pythonloader.py"):
        yield Finding("LibreOffice has its Python bridge.")
    else:
        yield Finding("LibreOffice lacks its Python bridge.", _GET_BRIDGE)
    if failure := import_everything(sys.executable):
        yield Finding(f"Python cannot load cmcore: {failure}", "Install cmcore again.")
    else:
        yield Finding("Python loads cmcore and its libraries.")


def _unopkg(office: Office, *arguments: str | Path) -> str:
    done = office.run("unopkg", *arguments)
    if done.returncode:
        remedy = "Close LibreOffice and try again, as the user who works with it and not as root."
        said = " ".join(done.stdout.split())[:400]
        raise refusal("libreoffice_failed", f"LibreOffice's unopkg says: {said}", remedy)
    return done.stdout


def _installed(office: Office) -> str | None:
    """What unopkg lists for the extension. Its labels are the same in every language."""
    listed = _unopkg(office, "list").split("Identifier: ")
    return next((each for each in listed if each.split()[:1] == [IDENTIFIER]), None)


def _extension_findings(office: Office) -> Iterator[Finding]:
    listed = _installed(office)
    if listed is None:
        yield Finding("The extension is not installed.", INSTALL)
    elif "is registered: yes" not in listed.partition("bundled Packages")[0]:
        yield Finding("The extension is switched off.", INSTALL)
    else:
        yield Finding("The extension is installed.")


def _formula_finding(office: Office) -> Iterator[Finding]:
    with TemporaryDirectory() as folder:
        (probe := Path(folder, "probe.fods")).write_text(_PROBE, encoding="utf-8")
        said = office.run("soffice", "--headless", "--convert-to", "csv", "--outdir", folder, probe)
        result = probe.with_suffix(".csv")
        shown = result.read_text(errors="replace").strip().strip('"') if result.exists() else None
    if shown is None:
        found = f"LibreOffice did not calculate a trial workbook. {said.stdout[-300:]}".strip()
        yield Finding(found, f"Close LibreOffice, and try again. {_OWN_PYTHON}")
    elif re.fullmatch(r"0[.,]\d+", shown):
        yield Finding("A formula in LibreOffice gets its answer from cmcore.")
    elif shown.startswith(ERROR_MARK):
        yield Finding(f"A formula in LibreOffice gives: {shown.partition('. ')[0]}.", INSTALL)
    else:
        yield Finding(f"LibreOffice's own Python did not run the extension: {shown}", _OWN_PYTHON)
