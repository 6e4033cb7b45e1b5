"""Excel through xlwings, as a `Book` and a `Program`. Clicks and cell functions arrive here."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from decimal import Decimal
from itertools import product
from pathlib import Path
from typing import Any

import xlwings
from xlwings.conversion import Accessor, Pipeline

from cmcore.excel import ADDIN_NAME, OFFICE_FOLDER, require_same_versions
from cmcore.formats.cells import Cell, Grid, Percentage, Unreadable
from cmcore.live.buttons import press
from cmcore.live.functions import ERROR_MARK, FUNCTIONS, Parameter
from cmcore.live.host import TITLE, Range, Rows
from cmcore.problems import StudyError, column_letters, refusal
from cmcore.sheets.freshness import OUT_OF_DATE
from cmcore.sheets.inputs import storable
from cmcore.sheets.layout import MARK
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
        cells, address = _from_a1(self._book.sheets[sheet], most_rows)
        rows = read_range(cells)
        # Result sheets have thousands of formats, and nothing asks for them.
        is_ours = [row[0] for row in rows[3:4]] == [MARK]
        return _grid(sheet, rows, "" if is_ours else self._run("SheetLooks", sheet, address))

    def formulas(self, sheet: str, most_rows: int | None = None) -> dict[tuple[int, int], str]:
        cells, _ = _from_a1(self._book.sheets[sheet], most_rows)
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


def _from_a1(sheet: xlwings.Sheet, most_rows: int | None = None) -> tuple[xlwings.Range, str]:
    """The cells up to the last used one, and their address."""
    _, column, row = sheet.used_range.address.split(":")[-1].split("$")
    address = f"A1:{column}{min(int(row), most_rows or int(row))}"
    return sheet.range(address), address


def _grid(sheet: str, rows: list[list[Cell]], looks: object, top: int = 1, left: int = 1) -> Grid:
    """`looks` are the lines of addin/Looks.bas, for `rows` that start at this row and column."""
    lines = looks.splitlines() if isinstance(looks, str) else []
    struck: set[tuple[int, int]] = set()
    visible: set[int] = set()
    for kind, *numbers in (line.split() for line in lines if line != "hidden"):
        row, column, height, width = map(int, numbers)
        down = range(row - top, min(row - top + height, len(rows)))
        across = range(column - left, min(column - left + width, len(rows[0])))
        if kind == "visible":
            visible.update(down)
        elif kind == "struck":
            struck.update(product(down, across))
        else:
            for r, c in product(down, across):
                if type(cell := rows[r][c]) is float:
                    rows[r][c] = Percentage(cell)
    hidden_rows = set(range(len(rows))) - visible if visible else set()
    return Grid(
        "", sheet, rows, struck_cells=struck, hidden_rows=hidden_rows, hidden="hidden" in lines
    )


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
    if cell is None or isinstance(cell, Formula):
        return ""
    return cell if isinstance(cell, bool) else float(cell)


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


class _AsGiven(Accessor):
    """A reference as its range, and any other argument as rows of cells."""

    @classmethod
    def reader(cls, options: Any) -> Pipeline:
        return Pipeline().append_stage(cls._read)

    @staticmethod
    def _read(context: Any) -> None:
        context.value = from_com(context.value) if context.range is None else context.range


@xlwings.func
@xlwings.arg("arguments", _AsGiven)
def call(built_for, name, looks, *arguments):  # type: ignore[no-untyped-def]
    """Where every cell function arrives, in xlwings' long-lived Python process."""
    # xlwings would take annotations here for converters. An omitted argument arrives as None.
    try:
        require_same_versions(built_for)
        function = FUNCTIONS[name]
        given = zip(function.parameters, arguments, looks.split("|")[1:], strict=True)
        return function.call(*(_argument(*each) for each in given))
    except StudyError as error:
        return f"{ERROR_MARK}{error}"


def _argument(parameter: Parameter, cells: Any, looks: str) -> Rows | Range | None:
    if not isinstance(cells, xlwings.Range):
        return cells
    # Of (A1:C9,G1:I9), Excel would hand over only the first part.
    if cells.api.Areas.Count > 1:
        found = f"{parameter.name} has several separate ranges."
        raise refusal("bad_argument", found, "Give one, or use HSTACK.")
    sheet, top, left, height = cells.sheet, cells.row, cells.column, cells.api.Rows.Count
    if parameter.is_table:
        grid = _grid(sheet.name, read_range(_from_a1(sheet)[0]), looks)
        return Range(grid, top - 1, left - 1, height, cells.api.Columns.Count)
    if height >= _LONG:
        used = sheet.used_range.last_cell.row - top + 1
        cells = cells.resize(row_size=max(1, min(height, used)))
    return _grid("", read_range(cells), looks, top, left).rows
