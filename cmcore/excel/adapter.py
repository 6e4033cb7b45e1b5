"""Excel through xlwings, as a `Book` and a `Program`. Clicks and cell functions arrive here."""

import math
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from datetime import datetime
from decimal import Decimal
from itertools import product
from pathlib import Path
from typing import Any

import xlwings
from xlwings.conversion import Accessor, Pipeline

from cmcore.excel import OFFICE_FOLDER, require_same_versions
from cmcore.excel.link import FIRST_ERROR, Link, MacLink
from cmcore.excel.onedrive import is_web_address, local_path
from cmcore.formats.cells import Cell, Grid, Percentage, Unreadable
from cmcore.live.buttons import press
from cmcore.live.functions import ERROR_MARK, FUNCTIONS, Parameter
from cmcore.live.host import TITLE, Range, Rows
from cmcore.live.spelling import LIBREOFFICE_PREFIX
from cmcore.problems import StudyError, column_letters, refusal
from cmcore.process import tune
from cmcore.sheets.freshness import OUT_OF_DATE
from cmcore.sheets.inputs import storable
from cmcore.sheets.page import Area, Content, ContentRows, Formula, Page, Style

# By Excel's number. xlwings knows only the first seven, and would hand on the others as numbers.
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
# Some versions of Excel refuse a whole array for one text of over 8,203 characters.
_LONGEST_IN_ARRAY = 8000
# Excel's own numbers for them.
_ALIGNMENTS = {"left": -4131, "right": -4152, "center": -4108, "top": -4160, "bottom": -4107}


def click(button: str, built_for: str) -> None:
    """Where every button arrives, in a new Python process."""
    tune()
    book = xlwings.Book.caller()
    is_mac = sys.platform == "darwin"
    link = MacLink(book.app) if is_mac else Link(book.app)
    excel = Excel(link)
    try:
        require_same_versions(built_for)
    except StudyError as error:
        excel.tell(str(error), failed=True)
    else:
        press(button, excel, Workbook(link, book.name))
    if is_mac:
        # Standard error is a file, and xlwings shows anything in it as a failure, even a library's
        # remark. The click has said all that there is to say.
        with suppress(OSError):
            sys.stderr.truncate(0)


class Excel:
    """See `Program`."""

    name = "Excel"
    workbook_suffix = ".xlsm"

    def __init__(self, link: Link) -> None:
        self._link, self._app = link, link.app

    @property
    def scratch(self) -> Path | None:
        """Excel for Mac asks permission for each file outside Office's own folder."""
        office = Path.home() / OFFICE_FOLDER
        return office if office.is_dir() else None

    def versions(self) -> str:
        decimal, between = self._link.ask("separators")
        writing = f"writes 1{decimal}5 and SUM(1{between}2)"
        return f"xlwings {xlwings.__version__}, Excel {self._app.version} ({writing})"

    def chosen_paths(self) -> list[Path]:
        (lines,) = self._link.ask("chosen")
        return [local_path(line) for line in lines.split("\n") if line]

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
        return Workbook(self._link, self._app.books.open(path).name)

    def calculate(self) -> None:
        self._app.calculate()

    def call_function(self, name: str, *arguments: Rows) -> Cell:
        return self._function(name, *arguments)[0][0]

    def add_buttons(self, xlsx: Path, xlsm: Path) -> None:
        # pyopenvba is slow to import, and most buttons do without it.
        from cmcore.excel.macro_workbook import add_buttons

        add_buttons(xlsx, xlsm)

    def own_checks(self, study: "Workbook") -> dict[str, Callable[[], str]]:
        """See `HasOwnChecks`."""
        return {
            "A cell function on whole columns": lambda: self._check_ranges(study),
            "OneDrive and SharePoint": self._check_synced_folders,
        }

    def _check_ranges(self, study: "Workbook") -> str:
        """With references, Python has to call back into Excel for their cells."""
        self._require_functions()
        sheets = self._app.books[study.name].sheets
        names = "Assessments", "Items", "Experts", "Settings"
        header, *lines = self._function("CM_SCORES", *(sheets[n].range("A:Z").api for n in names))
        if not lines:
            return str(header[0])
        computed = [list(row[: len(header)]) for row in study.read("Scores").rows]
        is_same = all(line in computed for line in lines)
        return "" if is_same else "CM_SCORES differs from the sheet Scores."

    def _check_synced_folders(self) -> str:
        locations = [self._link.ask("location", name)[0] for name in self.open_names()]
        if not (addresses := list(filter(is_web_address, locations))):
            raise NotImplementedError("To try it, open a workbook from there, and click again.")
        with suppress(StudyError):
            if all(local_path(address).is_file() for address in addresses):
                return ""
        # It may just not be synced, and the buttons then say so.
        raise NotImplementedError("An open workbook is on the web, and no synced copy was found.")

    def _function(self, name: str, *arguments: object) -> list[list[Cell]]:
        self._require_functions()
        return from_com(self._link.run(name, *arguments))

    def _require_functions(self) -> None:
        if isinstance(self._link, MacLink):
            raise NotImplementedError("Cell functions need Excel for Windows.")


class Workbook:
    """See `Book`. Each method is one call into Excel, but for money or a very long text."""

    def __init__(self, link: Link, name: str) -> None:
        self._link, self.name = link, name

    def sheet_names(self) -> list[str]:
        return self._ask("sheet_names")[0].strip(":").split(":")

    def read(self, sheet: str, most_rows: int | None = None) -> Grid:
        values, looks = self._ask("read", sheet, most_rows or 0)
        rows = _exact(values, lambda: self._ask("read_exactly", sheet, most_rows or 0)[0])
        return _grid(sheet, rows, looks)

    def formulas(self, sheet: str, most_rows: int | None = None) -> dict[tuple[int, int], str]:
        found = self._ask("formulas", sheet, most_rows or 0)
        return {
            (row, column): formula
            for top, left, block in zip(found[::3], found[1::3], found[2::3], strict=True)
            for row, cells in enumerate(_as_rows(block), int(top) - 1)
            for column, formula in enumerate(cells, int(left) - 1)
        }

    def has_comments(self, sheet: str) -> bool:
        return self._ask("has_comments", sheet)[0]

    def hold(self) -> None:
        """There is nothing to ask: only the button's own macro holds Excel."""

    def add_sheet(self, name: str, hidden: bool = False) -> None:
        self._ask("add_sheet", name, hidden)

    def copy_sheet(self, sheet: str, name: str) -> None:
        self._ask("copy_sheet", sheet, name)

    def replace_each(self, pages: Iterable[tuple[str, Page]]) -> None:
        for sheet, page in pages:
            self.replace(sheet, page)

    def replace(self, sheet: str, page: Page) -> None:
        self._put("replace", sheet, page.rows, 1, 1, _as_lines(_orders(page)))

    def write(self, sheet: str, rows: ContentRows, top: int, left: int) -> None:
        self._put("write", sheet, rows, top, left)

    def paint(self, sheet: str, areas: Sequence[Area], widths: Mapping[int, float]) -> None:
        self._ask("paint", sheet, _as_lines(_looks(areas, widths)))

    def respell_functions(self) -> None:
        self._ask("drop_from_formulas", "", LIBREOFFICE_PREFIX)

    def set_heights(self, sheet: str, heights: Mapping[int, float]) -> None:
        orders = (f"A{row}\theight\t{height}" for row, height in heights.items())
        self._ask("paint", sheet, "\n".join(orders))

    def set_drop_downs(self, sheet: str, choices: Mapping[str, Sequence[str]]) -> None:
        orders = (f"{cells}\tchoices\t{','.join(own)}" for cells, own in choices.items())
        self._ask("paint", sheet, "\n".join(orders))

    def bring_forward(self, sheet: str) -> None:
        self._ask("show", sheet)

    def save_copy(self, folder: Path) -> Path:
        # A workbook that was never saved has no extension yet.
        path = folder / f"copy of the study{Path(self.name).suffix or '.xlsx'}"
        self._ask("save_copy", "", str(path))
        return path

    def close(self) -> None:
        self._ask("close")

    def _put(
        self, action: str, sheet: str, rows: ContentRows, top: int, left: int, orders: str = ""
    ) -> None:
        """For `PutCells` in addin/Requests.bas."""
        width = max(map(len, rows))
        values = [[*map(_as_typed, row), *[""] * (width - len(row))] for row in rows]
        formulas, long_texts = [], {}
        for r, cells in enumerate(rows):
            for c, cell in enumerate(cells):
                if isinstance(cell, Formula):
                    formulas.append(f"{column_letters(left + c)}{top + r}\t{cell.text}")
                elif isinstance(cell, str) and len(cell) > _LONGEST_IN_ARRAY:
                    long_texts[f"{column_letters(left + c)}{top + r}"] = values[r][c]
                    values[r][c] = ""
        block = Area(Style(), top, left, len(rows), width).address
        self._ask(action, sheet, block, values, "\n".join(formulas), orders)
        for address, text in long_texts.items():
            self._ask("write", sheet, address, text)

    def _ask(self, action: str, *arguments: Any) -> Any:
        return self._link.ask(action, self.name, *arguments)


# Reading


def _grid(sheet: str, rows: list[list[Cell]], looks: str, top: int = 1, left: int = 1) -> Grid:
    """`looks` are the lines of addin/Looks.bas, for `rows` that start at this row and column."""
    lines = looks.splitlines()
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


def from_com(values: Any) -> list[list[Cell]]:
    return [[_com_cell(value) for value in row] for row in _as_rows(values)]


def _exact(values: Any, value2: Callable[[], Any]) -> list[list[Cell]]:
    """A cell in a currency format comes rounded to four decimals.

    Value2 has them all, but would also turn dates into numbers.
    """
    rows = _as_rows(values)
    if any(isinstance(value, Decimal) for row in rows for value in row):
        rows = [
            [
                exact if isinstance(value, Decimal) else value
                for value, exact in zip(*both, strict=True)
            ]
            for both in zip(rows, _as_rows(value2()), strict=True)
        ]
    return from_com(rows)


def _as_rows(values: Any) -> Any:
    """One cell comes bare, and one row may come flat."""
    if not isinstance(values, list | tuple):
        return [[values]]
    return values if values and isinstance(values[0], list | tuple) else [values]


def _com_cell(value: Any) -> Cell:
    if type(value) is int and 2000 <= value - FIRST_ERROR < 2100:
        return Unreadable(_ERRORS.get(value - FIRST_ERROR, "#ERROR"))
    if isinstance(value, datetime):
        return datetime.combine(value.date(), value.time())
    return None if value == "" else value


# Writing


def _as_typed(cell: Content) -> str | float:
    """Excel reads text as if it were typed: without the apostrophe, 1-2 is a date and 007 is 7."""
    if isinstance(cell, str):
        return f"'{storable(cell)}" if cell else ""
    if cell is None or isinstance(cell, Formula) or math.isnan(cell):
        return ""
    # A cell cannot hold infinity, so that is written as text.
    if math.isinf(cell):
        return f"'{cell}"
    return cell if isinstance(cell, bool) else float(cell)


def _as_lines(orders: Iterable[tuple[str, str, object]]) -> str:
    """For `PaintSheet` in addin/Painting.bas."""
    return "\n".join("\t".join(map(str, order)) for order in orders)


def _looks(areas: Sequence[Area], widths: Mapping[int, float]) -> Iterator[tuple[str, str, object]]:
    for column, width in widths.items():
        yield f"{column_letters(column)}1", "width", width
    for area in areas:
        for name, value in area.style._asdict().items():
            if value is not None:
                yield area.address, name, _setting(name, value)
        if area.merged:
            yield area.address, "merge", ""


def _orders(page: Page) -> Iterator[tuple[str, str, object]]:
    yield from _looks(page.areas, dict(enumerate(page.widths, 1)))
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


# Cell functions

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
        last = sheet.used_range.address.split(":")[-1]
        grid = _grid(sheet.name, _read_range(sheet.range(f"A1:{last}")), looks)
        return Range(grid, top - 1, left - 1, height, cells.api.Columns.Count)
    if height >= _LONG:
        used = sheet.used_range.last_cell.row - top + 1
        cells = cells.resize(row_size=max(1, min(height, used)))
    return _grid("", _read_range(cells), looks, top, left).rows


def _read_range(cells: xlwings.Range) -> list[list[Cell]]:
    return _exact(cells.raw_value, lambda: cells.api.Value2)
