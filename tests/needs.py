"""What some tests need from outside. Absent, they skip with a reason; under CI=true they fail."""

import os
import shutil
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parent.parent
SHARED = ROOT.parent / "shared"


def _absent(what):
    if os.environ.get("CI") == "true":
        pytest.fail(f"{what} is needed in CI")
    pytest.skip(f"{what} is not here")


def shared(*parts):
    path = SHARED.joinpath(*parts)
    if not path.exists():
        _absent("/".join(["../shared", *parts]))
    return path


def shared_studies():
    return sorted(path for path in shared("studies").iterdir() if path.suffix.lower() == ".dtt")


def libreoffice():
    return shutil.which("soffice") or _absent("LibreOffice")


def libreoffice_writer():
    program = libreoffice()
    if not Path(program).resolve().with_name("swriter").exists():
        _absent("LibreOffice Writer")
    return program


def libreoffice_with_python():
    """As Debian packs it. The tests drive it from the system's own Python."""
    if not Path("/usr/lib/python3/dist-packages/uno.py").exists():
        _absent("Debian's python3-uno")
    return libreoffice()


def screen():
    return (shutil.which("xdotool") and shutil.which("Xvfb")) or _absent("Xvfb with xdotool")


def chromium():
    return shutil.which("chromium") or _absent("Chromium")


def open_xml_validator():
    return shutil.which("ooxml-validator") or _absent("ooxml-validator, which .ci/run installs,")


def windows():
    """The folder in which .ci/windows has set up Wine and installed cmcore."""
    return Path(os.environ.get("CMCORE_WINDOWS") or _absent("The Windows that .ci/windows sets up"))
