"""Where Excel looks for a user's add-ins and scripts."""

import os
import sys
from dataclasses import dataclass
from pathlib import Path

from cmcore.excel.sources import ADDIN_NAME
from cmcore.problems import refusal

OFFICE_FOLDER = "Library/Group Containers/UBF8T346G9.Office"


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
        "Use cmcore run here, or cmcore addin build DIR to make the files for another computer.",
    )
