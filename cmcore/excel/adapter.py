"""Excel through xlwings, as a `Book` and a `Program`. Clicks and cell functions arrive here."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from decimal import Decimal
from pathlib import Path
from typing import Any

import xlwings
from xlwings.conversion import Accessor, Pipeline

from cmcore.excel import ADDIN_NAME, OFFICE_FOLDER, require_same_versions
from cmcore.formats.cells import Cell, Grid, Percentage, Unreadable
from cmcore.live.buttons import press
from cmcore.live.functions import ERROR_MARK, FUNCTIONS
from cmcore.live.host import TITLE, Rows
from cmcore.problems import StudyError, column_letters
from cmcore.sheets.freshness import OUT_OF_DATE
from cmcore.sheets.inputs import storable
from cmcore.sheets.page import Area, Content, ContentRows, Formula, Page, Style

# COM gives every number as a float, and an error as this plus Excel's number for it. xlwings knows
# only the first seven, and would hand on the others as numbers.
_FIRST_ERROR = -2146828288
_ERRORS = {
    2000: "#NULL!",
    2007: "#DIV/0!",
    2015: "#VALUE!",
    2023: "#REF!",
    2029: "#NAME?",
    2036: "#NUM!",
    2042: "#N/A",
    2045: "#SPILL!",
    2050: "#CALC!",
}
# Excel's own numbers for them.
_ALIGNMENTS = {"left": -4131, "right": -4152, "center": -4108, "top": -4160, "bottom": -4107}


def click(button: str, built_for: str) -> None:
    """Where every button arrives, in a new Python process."""
    book = xlwings.Book.caller()
    excel = Excel(book.app)
    try:
        require_same_versions(built_for)
    except StudyError as error:
        excel.tell(str(error), failed=True)
    else:
        press(button, excel, Workbook(book))


class Excel:
    """See `Program`."""

    name = "Excel"
    workbook_suffix = ".xlsm"

    def __init__(self, app: xlwings.App) -> None:
        self._app = app

    @property
    def scratch(self) -> Path | None:
        """Excel for Mac asks permission for each file outside Office's own folder."""
        office = Path.home() / OFFICE_FOLDER
        return office if office.is_dir() else None

    def versions(self) -> str:
        return f"xlwings {xlwings.__version__}, Excel {self._app.version}"

    def chosen_paths(self) -> list[Path]:
        return [Path(line) for line in _macro(self._app, "ChosenPaths").split("\n") if line]

    @contextmanager
    def busy(self) -> Iterator[None]:
        try:
            with self._app.properties(screen_updating=False, calculation="manual"):
                yield
        finally:
            self._app.status_bar = False

    def status(self, text: str) -> None:
        self._app.status_bar = text

    def tell(self, text: str, failed: bool) -> None:
        self._app.alert(text, TITLE, mode="critical" if failed else "info")

    def open_names(self) -> list[str]:
        return [book.name for book in self._app.books]

    def open(self, path: Path) -> "Workbook":
        return Workbook(self._app.books.open(path))

    def calculate(self) -> None:
        self._app.calculate()

    def call_function(self, name: str, *arguments: Rows) -> Cell:
        if sys.platform == "darwin":
            raise NotImplementedError("Cell functions need Excel for Windows.")
        return from_com(_macro(self._app, name, *arguments))[0][0]

    def add_buttons(self, xlsx: Path, xlsm: Path) -> None:
        # pyopenvba is slow to import, and most buttons do without it.
        from cmcore.excel.macro_workbook import add_buttons

        add_buttons(xlsx, xlsm)


class Workbook:
    """See `Book`. No method makes more calls into Excel for a larger sheet."""

    def __init__(self, book: xlwings.Book) -> None:
        self._book, self._app, self.name = book, book.app, book.name

    def sheet_names(self) -> list[str]:
        return [sheet.name for sheet in self._book.sheets]

    def read(self, sheet: str, most_rows: int | None = None) -> Grid:
        rows = read_range(self._used(sheet, most_rows))
        for block in (self._run("PercentBlocks", sheet) or "").splitlines():
            top, left, height, width = map(int, block.split())
            span = slice(left - 1, left - 1 + width)
            for row in rows[top - 1 : top - 1 + height]:
                row[span] = [Percentage(c) if type(c) is float else c for c in row[span]]
        return Grid("", sheet, rows)

    def formulas(self, sheet: str, most_rows: int | None = None) -> dict[tuple[int, int], str]:
        cells = self._used(sheet, most_rows)
        # The text '=1+1 is given as a formula too, but is its own value.
        rows = zip(_as_rows(cells.formula), read_range(cells), strict=True)
        return {
            (row, column): formula
            for row, both in enumerate(rows)
            for column, (formula, value) in enumerate(zip(*both, strict=True))
            if str(formula).startswith("=") and formula != value
        }

    def has_comments(self, sheet: str) -> bool:
        return bool(self._run("HasComments", sheet))

    def add_sheet(self, name: str, hidden: bool = False) -> None:
        self._run("AddSheet", name, hidden)

    def copy_sheet(self, sheet: str, name: str) -> None:
        self._run("CopySheet", sheet, name)

    def replace(self, sheet: str, page: Page) -> None:
        self._run("ClearSheet", sheet)
        self._put(sheet, page.rows, 1, 1)
        orders = "\n".join("\t".join(map(str, order)) for order in _orders(page))
        self._run("PaintSheet", sheet, orders)

    def write(self, sheet: str, rows: ContentRows, top: int, left: int) -> None:
        self._run("LiftFilter", sheet)
        self._put(sheet, rows, top, left)

    def bring_forward(self, sheet: str) -> None:
        """xlwings' own `activate` can fail when several Excels are running."""
        self._run("ShowSheet", sheet)

    def save_copy(self, folder: Path) -> Path:
        # A workbook that was never saved has no extension yet.
        path = folder / f"copy of the study{Path(self.name).suffix or '.xlsx'}"
        self._run("SaveCopy", str(path))
        return path

    def close(self) -> None:
        self._book.close()

    def _run(self, macro: str, *arguments: object) -> Any:
        return _macro(self._app, macro, self.name, *arguments)

    def _used(self, name: str, most_rows: int | None) -> xlwings.Range:
        sheet = self._book.sheets[name]
        _, column, row = sheet.used_range.address.split(":")[-1].split("$")
        return sheet.range(f"A1:{column}{min(int(row), most_rows or int(row))}")

    def _put(self, name: str, rows: ContentRows, top: int, left: int) -> None:
        """Ranges are named by address: xlwings' `resize` and `offset` each cost dozens of calls."""
        sheet = self._book.sheets[name]
        width = max(map(len, rows))
        area = [[*map(_as_typed, row), *[""] * (width - len(row))] for row in rows]
        sheet.range(Area(Style(), top, left, len(rows), width).address).raw_value = area
        for row, cells in enumerate(rows, top):
            for column, cell in enumerate(cells, left):
                if isinstance(cell, Formula):
                    sheet.range(f"{column_letters(column)}{row}").formula = cell.text


def _macro(app: xlwings.App, name: str, *arguments: object) -> Any:
    return app.macro(f"'{ADDIN_NAME}'!{name}")(*arguments)


def read_range(cells: xlwings.Range) -> list[list[Cell]]:
    return _read_on_mac(cells) if sys.platform == "darwin" else _read_on_windows(cells)


def from_com(values: Any) -> list[list[Cell]]:
    return [[_com_cell(value) for value in row] for row in _as_rows(values)]


def _read_on_windows(cells: xlwings.Range) -> list[list[Cell]]:
    rows = _as_rows(cells.raw_value)
    # A cell in a currency format comes rounded to four decimals. Value2 has them all, but would
    # also turn dates into numbers.
    if any(isinstance(value, Decimal) for row in rows for value in row):
        rows = [
            [
                exact if isinstance(value, Decimal) else value
                for value, exact in zip(*both, strict=True)
            ]
            for both in zip(rows, _as_rows(cells.api.Value2), strict=True)
        ]
    return from_com(rows)


def _read_on_mac(cells: xlwings.Range) -> list[list[Cell]]:
    """An error has no value there, only a text on show, in Excel's own language.

    xlwings' `err_to_str` looks at the same texts, but fails on a block and knows only English.
    """
    values = cells.options(ndim=2).value
    shown = _as_rows(cells.api.string_value.get())
    return [
        [
            Unreadable(text) if value is None and str(text).startswith("#") else value
            for value, text in zip(*both, strict=True)
        ]
        for both in zip(values, shown, strict=True)
    ]


def _as_rows(values: Any) -> Any:
    """One cell comes bare, and one row may come flat."""
    if not isinstance(values, list | tuple):
        return [[values]]
    return values if values and isinstance(values[0], list | tuple) else [values]


def _com_cell(value: Any) -> Cell:
    if type(value) is int and 2000 <= value - _FIRST_ERROR < 2100:
        return Unreadable(_ERRORS.get(value - _FIRST_ERROR, "#ERROR"))
    if isinstance(value, datetime):
        return datetime.combine(value.date(), value.time())
    return None if value == "" else value


def _as_typed(cell: Content) -> str | float:
    """Excel reads text as if it were typed: without the apostrophe, 1-2 is a date and 007 is 7."""
    if isinstance(cell, str):
        return f"'{storable(cell)}" if cell else ""
    return "" if cell is None or isinstance(cell, Formula) else float(cell)


def _orders(page: Page) -> Iterator[tuple[str, str, object]]:
    """For `PaintSheet` in addin/Painting.bas."""
    for column, width in enumerate(page.widths, 1):
        yield f"{column_letters(column)}1", "width", width
    for area in page.areas:
        for name, value in area.style._asdict().items():
            if value is not None:
                yield area.address, name, _setting(name, value)
        if area.merged:
            yield area.address, "merge", ""
    yield f"A1:A{len(page.rows)}", "standard_height", ""
    for row, height in page.heights.items():
        yield f"A{row}", "height", height
    if page.status_cell:
        yield page.status_cell, "alarm", OUT_OF_DATE
    rows, columns = page.frozen
    if rows or columns:
        yield f"{column_letters(columns + 1)}{rows + 1}", "freeze", ""


def _setting(name: str, value: str | float) -> object:
    if name in ("color", "fill", "rule"):
        return int.from_bytes(bytes.fromhex(str(value)), "little")
    if name in ("align", "vertical"):
        return _ALIGNMENTS[str(value)]
    return int(value) if isinstance(value, bool) else value


# A range this long is probably whole columns, which are slow to fetch and nearly all empty.
_LONG = 20_000
_IN_PARTS = object()


class _AsRows(Accessor):
    """Any argument as rows of cells, by the reader that the buttons use."""

    @classmethod
    def reader(cls, options: Any) -> Pipeline:
        return Pipeline().append_stage(cls._read)

    @staticmethod
    def _read(context: Any) -> None:
        cells = context.range
        if cells is None:
            context.value = from_com(context.value)
        else:
            # Of (A1:C9,G1:I9), Excel would hand over only the first part.
            context.value = _IN_PARTS if cells.api.Areas.Count > 1 else read_range(_trimmed(cells))


def _trimmed(cells: xlwings.Range) -> xlwings.Range:
    height = cells.api.Rows.Count
    if height < _LONG:
        return cells
    used = cells.sheet.used_range.last_cell.row - cells.row + 1
    return cells.resize(row_size=max(1, min(height, used)))


@xlwings.func
@xlwings.arg("arguments", _AsRows)
def call(built_for, name, *arguments):  # type: ignore[no-untyped-def]
    """Where every cell function arrives, in xlwings' long-lived Python process."""
    # xlwings would take annotations here for converters. An omitted argument arrives as None.
    try:
        require_same_versions(built_for)
    except StudyError as error:
        return f"{ERROR_MARK}{error}"
    function = FUNCTIONS[name]
    for parameter, rows in zip(function.parameters, arguments, strict=True):
        if rows is _IN_PARTS:
            found = f"{parameter.name} has several separate ranges."
            return f"{ERROR_MARK}{found} Give one, or use HSTACK."
    return function.call(*arguments)
