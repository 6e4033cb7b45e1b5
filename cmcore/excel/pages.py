"""A page onto a live sheet, in a number of calls that does not depend on its size."""

from collections.abc import Iterator

import xlwings

from cmcore.excel.sources import ADDIN_NAME
from cmcore.problems import column_letters
from cmcore.sheets.freshness import OUT_OF_DATE
from cmcore.sheets.inputs import storable
from cmcore.sheets.page import Area, Content, ContentRows, Formula, Page, Style

# Excel's own numbers for them.
_ALIGNMENTS = {"left": -4131, "right": -4152, "center": -4108, "top": -4160, "bottom": -4107}


def replace_page(sheet: xlwings.Sheet, page: Page) -> None:
    """Cells are cleared and never deleted, so that formulas which point at them survive."""
    lift_filter(sheet)
    sheet.clear()
    write_rows(sheet, page.rows)
    orders = "\n".join("\t".join(map(str, order)) for order in _orders(page))
    _run_on(sheet, "PaintSheet", orders)


def lift_filter(sheet: xlwings.Sheet) -> None:
    """Excel passes over rows that a filter hides, and puts a block's values in the wrong ones."""
    _run_on(sheet, "LiftFilter")


def bring_forward(sheet: xlwings.Sheet) -> None:
    """xlwings' own `activate` can fail when several Excels are running."""
    _run_on(sheet, "ShowSheet")


def write_rows(sheet: xlwings.Sheet, rows: ContentRows, top: int = 1, left: int = 1) -> None:
    """Ranges are named by address: xlwings' `resize` and `offset` each cost dozens of calls."""
    width = max(map(len, rows))
    area = [[*map(_as_typed, row), *[""] * (width - len(row))] for row in rows]
    sheet.range(Area(Style(), top, left, len(rows), width).address).raw_value = area
    for row, cells in enumerate(rows, top):
        for column, cell in enumerate(cells, left):
            if isinstance(cell, Formula):
                sheet.range(f"{column_letters(column)}{row}").formula = cell.text


def _run_on(sheet: xlwings.Sheet, macro: str, *arguments: str) -> None:
    book = sheet.book
    book.app.macro(f"'{ADDIN_NAME}'!{macro}")(book.name, sheet.name, *arguments)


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
