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


def chromium():
    return shutil.which("chromium") or _absent("Chromium")
