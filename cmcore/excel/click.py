"""Where every button arrives, in a new Python process."""

import time
from collections.abc import Callable
from functools import cached_property
from importlib import import_module
from pathlib import Path

import xlwings

from cmcore.excel.messages import box_text, for_buttons
from cmcore.excel.sources import ADDIN_NAME, require_same_versions
from cmcore.problems import StudyError

TITLE = "Classical model"
# Each button's id, which is also its function's name, and the module that has it.
ACTIONS = {
    **dict.fromkeys(
        ("check", "compute", "robustness", "cross_validation", "random_experts"), "run_buttons"
    ),
    **dict.fromkeys(
        ("new_study", "import_study", "export_study", "forms", "collect", "report"), "file_buttons"
    ),
    "prepare_grid": "grid_button",
    "self_test": "self_test",
}
_SECONDS_BETWEEN_UPDATES = 0.5


class Click:
    """What a button works with. A button returns what to tell the user, if anything."""

    def __init__(self, book: xlwings.Book) -> None:
        self.book, self.app = book, book.app
        self._label, self._shown_at = "", 0.0
        self.to_open: list[Path] = []

    @cached_property
    def paths(self) -> list[Path]:
        """What the user picked in the button's dialogs, in order."""
        lines = self.app.macro(f"'{ADDIN_NAME}'!ChosenPaths")().split("\n")
        return [Path(line) for line in lines if line]

    def open_afterwards(self, path: Path) -> None:
        """A workbook opened while calculation is manual would keep that mode when saved."""
        self.to_open.append(path)

    def status(self, text: str) -> None:
        self.app.status_bar = f"cmcore: {text}"

    def progress(self, label: str, done: int, total: int) -> None:
        now = time.monotonic()
        if label != self._label or now - self._shown_at > _SECONDS_BETWEEN_UPDATES:
            self._label, self._shown_at = label, now
            self.status(f"{label}, {done:,} of {total:,}")


def click(action: str, built_for: str) -> None:
    press = Click(xlwings.Book.caller())
    try:
        require_same_versions(built_for)
        button = getattr(import_module(f"cmcore.excel.{ACTIONS[action]}"), action)
        message, mode = _with_excel_held(press, button), "info"
        for path in press.to_open:
            press.app.books.open(path)
    except StudyError as error:
        message, mode = box_text(for_buttons(error.problems)), "critical"
    except Exception as error:
        message, mode = _unexpected(error), "critical"
    if message:
        press.app.alert(message, TITLE, mode=mode)


def _with_excel_held(press: Click, button: Callable[[Click], str | None]) -> str | None:
    """Without this, each block written would redraw the screen and recalculate the workbook."""
    try:
        with press.app.properties(screen_updating=False, calculation="manual"):
            press.status("reading")
            return button(press)
    finally:
        press.app.status_bar = False


def _unexpected(error: Exception) -> str:
    return (
        "cmcore could not finish. If a sheet or the workbook is protected, unprotect it. If a cell "
        "was being edited, press Enter. Then try again, or save and use cmcore run.\n\n"
        f"{type(error).__name__}: {str(error)[:300]}"
    )
