"""What the buttons and cell functions ask of a spreadsheet program.

Each call moves a whole sheet or page, as plain data, so that an adapter in another process needs
few of them. Sheets go by their exact names.
"""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import NamedTuple, Protocol, runtime_checkable

from cmcore.formats.cells import Cell, Grid
from cmcore.sheets.page import Area, ContentRows, Page

# The title of the tab, the menu, message boxes and the functions' category.
TITLE = "Classical model"

Rows = Sequence[Sequence[Cell]]


class Range(NamedTuple):
    """Where a cell function's table is: its whole sheet, and the part that the formula names.

    `top` and `left` count from 0. Whole columns may reach far beyond the sheet's rows.
    """

    sheet: Grid
    top: int
    left: int
    height: int
    width: int


class Book(Protocol):
    """An open workbook, with its unsaved edits."""

    @property
    def name(self) -> str:
        """Its file's name, without the folder."""

    def sheet_names(self) -> list[str]:
        """Of the worksheets, in order, and hidden ones too."""

    def read(self, sheet: str, most_rows: int | None = None) -> Grid:
        """The values from A1 to the last used cell, or only the top rows. `Grid.file` is empty.

        An empty cell is None, an error is `Unreadable`, and a number that shows as a percentage
        is a `Percentage`. The grid also tells what is struck through or hidden.
        """

    def formulas(self, sheet: str, most_rows: int | None = None) -> Mapping[tuple[int, int], str]:
        """By row and column from 0, in the program's own notation. Constants are left out."""

    def has_comments(self, sheet: str) -> bool:
        """Whether any cell has a note or a comment."""

    def hold(self) -> None:
        """Keep the user from editing until the click is done, as any change of ours does."""

    def add_sheet(self, name: str, hidden: bool = False) -> None:
        """An empty one, after the last."""

    def copy_sheet(self, sheet: str, name: str) -> None:
        """With its formulas, formats, comments and charts, after the last."""

    def replace(self, sheet: str, page: Page) -> None:
        """Lift any filter, clear the cells, and write and format the page.

        Cells are never deleted, so that formulas which point at them survive. Charts and pictures
        stay. Text is never taken for a number, date or formula. A `Formula` is in Excel's English.
        """

    def replace_each(self, pages: Iterable[tuple[str, Page]]) -> None:
        """`replace` for each sheet and its page. A page may be made while another is written, so
        making one must ask nothing of the book."""

    def write(self, sheet: str, rows: ContentRows, top: int, left: int) -> None:
        """As `replace`, but only these cells, and no formats. `top` and `left` count from 1."""

    def paint(self, sheet: str, areas: Sequence[Area], widths: Mapping[int, float]) -> None:
        """Change only these looks, and no value. `widths` are in characters, by column from 1."""

    def bring_forward(self, sheet: str) -> None:
        """Make it the active sheet, unless it is hidden."""

    def save_copy(self, folder: Path) -> Path:
        """Write it as it is now, as an .xlsx or .xlsm in `folder`. The open one does not change."""

    def close(self) -> None:
        """Without saving or asking."""


@runtime_checkable
class Tidying(Protocol):
    """What a `Book` may do besides. No result depends on it."""

    def respell_functions(self) -> None:
        """Mend the cell functions that the other program saved, as `spelling` describes.

        Array formulas keep their cells, and a protected sheet is passed over.
        """

    def set_heights(self, sheet: str, heights: Mapping[int, float]) -> None:
        """In points, by row from 1."""

    def set_drop_downs(self, sheet: str, choices: Mapping[str, Sequence[str]]) -> None:
        """By address, such as B5:B9. They refuse all else. A protected sheet is passed over."""


class Program(Protocol):
    """The spreadsheet program, during one click."""

    @property
    def name(self) -> str:
        """Such as Excel."""

    @property
    def workbook_suffix(self) -> str:
        """For a new workbook whose name has none."""

    @property
    def scratch(self) -> Path | None:
        """A folder for temporary files that it may open unasked. None is the system's own."""

    def versions(self) -> str:
        """Its own and the adapter's, for the report of Self-test."""

    def chosen_paths(self) -> list[Path]:
        """What the user picked in the button's `dialogs`, in order. Empty if it has none."""

    def busy(self) -> AbstractContextManager[object]:
        """Holds redrawing and recalculation, and afterwards restores them and the status bar."""

    def status(self, text: str) -> None:
        """Show progress. This may raise `Cancelled`."""

    def tell(self, text: str, failed: bool) -> None:
        """A message box."""

    def open_names(self) -> list[str]:
        """The names that a newly opened workbook cannot have."""

    def open(self, path: Path) -> Book:
        """Open a workbook, and show it."""

    def calculate(self) -> None:
        """Bring the formulas of the open workbooks up to date."""

    def call_function(self, name: str, *arguments: Rows) -> Cell:
        """The first cell of a cell function's result, by the way that a formula takes to it.

        Raises NotImplementedError, with a sentence for the user, if this program has none.
        """

    def add_buttons(self, xlsx: Path, xlsm: Path) -> None:
        """Write a study workbook again, with buttons on its Start sheet."""


class Cancelled(Exception):
    """The user stopped the click. It ends with no message, and earlier results stay."""
