"""A `Page` to an openpyxl sheet, streamed row by row."""

import math
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import zip_longest
from pathlib import Path
from typing import Any

from openpyxl import Workbook
from openpyxl.cell import WriteOnlyCell
from openpyxl.formatting.rule import FormulaRule
from openpyxl.styles import Alignment, Border, Font, PatternFill, Side
from openpyxl.worksheet.formula import ArrayFormula

from cmcore.problems import column_letters
from cmcore.sheets import styles
from cmcore.sheets.freshness import STALE
from cmcore.sheets.page import Block, Cell, Formula, Page, Style
from cmcore.sheets.study_rows import storable

# Excel reads _x0041_ in a file as the letter A, unless its first character is escaped in turn.
_LOOKS_ESCAPED = re.compile("_(?=x[0-9A-Fa-f]{4}_)")
_PORTRAIT_WIDTH, _LANDSCAPE_WIDTH = 100, 210


@contextmanager
def new_workbook(path: Path) -> Iterator[Workbook]:
    """A write-only workbook, saved to `path` at the end of the block."""
    book = Workbook(write_only=True)
    book.properties.creator = "cmcore"
    try:
        yield book
        book.save(path)
    finally:
        # After a failure, a sheet left open would print a traceback when Python collects it.
        sheets: list[Any] = book.worksheets
        for sheet in sheets:
            with suppress(Exception):
                sheet.close()


def add_page(book: Workbook, page: Page) -> Any:
    """Returns the sheet, which can still take validations, conditional formats and charts."""
    sheet = book.create_sheet(page.name)
    _set_up_view(sheet, page)
    _set_up_printing(sheet, page)
    for row, (cells, blanks) in enumerate(zip(page.rows, _blanks(sheet, page), strict=True), 1):
        sheet.append(_filled(cells, blanks, row))
    for block in page.blocks:
        if block.merged:
            sheet.merged_cells.add(block.address)
    if page.status_cell:
        turn_red(sheet, page.status_cell, f'{page.status_cell}="{STALE}"', fill=False)
    return sheet


def turn_red(sheet: Any, cells: str, formula: str, *, fill: bool = True) -> None:
    """A conditional format. `formula` is that of the first cell, without its `=`."""
    shade = PatternFill(bgColor=styles.FAULT.fill, fill_type="solid") if fill else None
    font = Font(color=styles.FAULT.color, bold=not fill)
    sheet.conditional_formatting.add(cells, FormulaRule(formula=[formula], font=font, fill=shade))


def _set_up_view(sheet: Any, page: Page) -> None:
    sheet.sheet_view.showGridLines = False
    sheet.sheet_properties.tabColor = page.tab
    if any(page.frozen):
        sheet.freeze_panes = f"{column_letters(page.frozen[1] + 1)}{page.frozen[0] + 1}"
    for n, (width, style) in enumerate(zip_longest(page.widths, page.column_styles), 1):
        column = sheet.column_dimensions[column_letters(n)]
        column.width, column.hidden = width or 12, width == 0
        if style:
            _dress(column, style)
    for row, height in page.heights.items():
        sheet.row_dimensions[row].height = min(height, 409)


def _set_up_printing(sheet: Any, page: Page) -> None:
    width = sum(page.widths)
    sheet.sheet_properties.pageSetUpPr.fitToPage = True
    sheet.page_setup.orientation = "landscape" if width > _PORTRAIT_WIDTH else "portrait"
    sheet.page_setup.paperSize = 9  # A4
    sheet.page_setup.fitToWidth = math.ceil(width / _LANDSCAPE_WIDTH)
    sheet.page_setup.fitToHeight = 0
    sheet.page_margins.left = sheet.page_margins.right = 0.5
    sheet.page_margins.top, sheet.page_margins.bottom = 0.6, 0.8
    sheet.oddFooter.left.text, sheet.oddFooter.right.text = "&F: &A", "Page &P of &N"
    if page.header_row:
        sheet.print_title_rows = f"{page.header_row}:{page.header_row}"
    if width > _LANDSCAPE_WIDTH:
        sheet.print_title_cols = "A:A"


def _dress(target: Any, style: Style) -> Any:
    target.number_format = style.number_format or "General"
    target.font = Font(
        "Calibri", style.size or 11, b=style.bold, i=style.italic, color=style.color, family=2
    )
    target.alignment = Alignment(style.align, style.vertical, wrap_text=style.wrap)
    if style.align in ("left", "right"):
        target.alignment = Alignment(style.align, style.vertical, wrap_text=style.wrap, indent=1)
    if style.fill:
        target.fill = PatternFill("solid", fgColor=style.fill)
    if style.rule:
        line = Side("thin", color=style.rule)
        beside = line if style.fill == styles.INPUT.fill else Side()
        target.border = Border(left=beside, right=beside, bottom=line)
    return target


def _blanks(sheet: Any, page: Page) -> Iterator[list[Any]]:
    """For each row, a styled cell per column. Styling is slow, so each style has one cell."""
    width = max([*map(len, page.rows), *(b.column + b.width - 1 for b in page.blocks)], default=0)
    base = [*page.column_styles, *[Style()] * (width - len(page.column_styles))]
    starts: dict[int, list[tuple[int, Block]]] = {}
    for layer, block in enumerate(page.blocks):
        starts.setdefault(block.row, []).append((layer, block))
    changes = {1, *starts, *(block.row + block.height for block in page.blocks)}
    cells: dict[Style, Any] = {Style(): WriteOnlyCell(sheet)}
    active: list[tuple[int, Block]] = []
    for row in range(1, len(page.rows) + 1):
        if row in changes:
            active = [(n, b) for n, b in active + starts.get(row, []) if row < b.row + b.height]
            painted = _painted(base, [block for _, block in sorted(active)])
            for style in dict.fromkeys(painted):
                if style not in cells:
                    cells[style] = _dress(WriteOnlyCell(sheet), style)
            blanks = [cells[style] for style in painted]
        yield blanks


def _painted(base: Sequence[Style], blocks: Sequence[Block]) -> list[Style]:
    row = list(base)
    for block in blocks:
        span = slice(block.column - 1, block.column - 1 + block.width)
        mixed = {below: block.style.over(below) for below in set(row[span])}
        row[span] = [mixed[below] for below in row[span]]
    return row


def _filled(values: Sequence[Cell], blanks: Sequence[Any], row: int) -> Iterator[Any]:
    """openpyxl writes each cell before it asks for the next, so a cell can serve many times."""
    for column, (value, cell) in enumerate(zip_longest(values, blanks), 1):
        if isinstance(value, str):
            cell.value = _LOOKS_ESCAPED.sub("_x005F_", storable(value))
            cell.data_type = "s"
        elif isinstance(value, float):
            # openpyxl would round a float to 16 digits, where some need 17.
            cell.value = repr(float(value))
            cell.data_type = "n"
        elif isinstance(value, Formula):
            address = f"{column_letters(column)}{row}"
            cell.value = ArrayFormula(address, value.text) if value.array else value.text
        else:
            cell.value = value
        yield cell
