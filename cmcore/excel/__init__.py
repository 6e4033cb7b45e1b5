"""The Excel add-in: its adapter through xlwings, and building and installing it.

Here are the names, sources and versions that those share.
"""

from pathlib import Path

from cmcore.problems import refusal
from cmcore.version import __version__

ADDIN_NAME = "cmcore.xlam"
# xlwings looks for its settings on a sheet named after the project.
PROJECT = "cmcore"
CONFIG_SHEET = f"{PROJECT}.conf"
OFFICE_FOLDER = "Library/Group Containers/UBF8T346G9.Office"


def source(name: str) -> str:
    """A file of `addin/`, which is inside the package in a wheel and beside it in a checkout."""
    package = Path(__file__).resolve().parent.parent
    folder = package / "addin" if (package / "addin").is_dir() else package.parent / "addin"
    return (folder / name).read_text(encoding="ascii")


def crlf(vba: str) -> str:
    return vba.replace("\r\n", "\n").replace("\n", "\r\n")


def versions() -> str:
    """Stamped into the add-in, and sent back with each call."""
    import xlwings

    return f"cmcore {__version__} with xlwings {xlwings.__version__}"


def require_same_versions(built_for: str) -> None:
    if built_for != versions():
        raise refusal(
            "other_version",
            f"The add-in was built for {built_for}, but Python now has {versions()}.",
            "Close Excel, and in a terminal run: cmcore addin install",
        )
