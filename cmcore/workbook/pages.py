"""Pages to a file: openpyxl sets up each sheet, and its cells are streamed in on saving."""

import io
import math
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import zip_longest
from pathlib import Path
from typing import Any
from zipfile import ZIP_DEFLATED, ZipFile

from openpyxl import Workbook
from openpyxl.cell import Cell
from openpyxl.formatting.rule import FormulaRule
from openpyxl.styles import Alignment, Border, Font, PatternFill, Side
from openpyxl.xml.constants import REL_NS

from cmcore.problems import column_letters
from cmcore.sheets import styles
from cmcore.sheets.freshness import OUT_OF_DATE
from cmcore.sheets.page import Block, Page, Style
from cmcore.workbook.cell_xml import sheet_data

_PORTRAIT_WIDTH, _LANDSCAPE_WIDTH = 135, 210

StyleIds = Mapping[int, Sequence[int]]


class Book(Workbook):
    """A workbook whose sheets take their cells from pages."""

    def __init__(self) -> None:
        super().__init__()
        self.remove(self.worksheets[0])
        self.properties.creator = "cmcore"
        self.pages: list[tuple[Any, Page, StyleIds]] = []
        self.style_ids: dict[Style, int] = {Style(): 0}


@contextmanager
def new_workbook(path: Path) -> Iterator[Book]:
    """A workbook to add pages to, saved to `path` at the end of the block."""
    book, frame = Book(), io.BytesIO()
    yield book
    book.save(frame)
    pages = {sheet.path.lstrip("/"): (page, ids) for sheet, page, ids in book.pages}
    with ZipFile(frame) as parts, ZipFile(path, "w", ZIP_DEFLATED, compresslevel=3) as file:
        for name in parts.namelist():
            if name not in pages:
                file.writestr(name, parts.read(name))
                continue
            with io.TextIOWrapper(file.open(name, "w"), encoding="utf-8", newline="") as part:
                part.writelines(_with_cells(parts.read(name).decode(), *pages[name]))


def add_page(book: Book, page: Page) -> Any:
    """Returns the sheet, which takes validations, conditional formats and charts, but no cells."""
    sheet = book.create_sheet(page.name)
    _set_up_view(sheet, page)
    _set_up_printing(sheet, page)
    book.pages.append((sheet, page, dict(_style_ids(book, sheet, page))))
    for block in page.blocks:
        if block.merged:
            sheet.merged_cells.add(block.address)
    if page.status_cell:
        is_stale = f'LEFT({page.status_cell},{len(OUT_OF_DATE)})="{OUT_OF_DATE}"'
        turn_red(sheet, page.status_cell, is_stale, fill=False)
    return sheet


def turn_red(sheet: Any, cells: str, formula: str, *, fill: bool = True) -> None:
    """A conditional format. `formula` is that of the first cell, without its `=`."""
    shade = PatternFill(bgColor=str(styles.FAULT.fill), fill_type="solid") if fill else None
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
    indent = int(style.align == "left")
    target.alignment = Alignment(style.align, style.vertical, wrap_text=style.wrap, indent=indent)
    if style.fill:
        target.fill = PatternFill("solid", fgColor=style.fill)
    if style.rule:
        line = Side("thin", color=style.rule)
        beside = line if style.fill == styles.INPUT.fill else Side()
        target.border = Border(left=beside, right=beside, bottom=line)
    return target


def _style_ids(book: Book, sheet: Any, page: Page) -> Iterator[tuple[int, list[int]]]:
    """Each row where styles change, with the number of the style of each of its columns."""
    width = max([1, *map(len, page.rows), *(b.column + b.width - 1 for b in page.blocks)])
    base = [*page.column_styles, *[Style()] * (width - len(page.column_styles))]
    starts: dict[int, list[tuple[int, Block]]] = {}
    for layer, block in enumerate(page.blocks):
        starts.setdefault(block.row, []).append((layer, block))
    active: list[tuple[int, Block]] = []
    for row in sorted({1, *starts, *(block.row + block.height for block in page.blocks)}):
        active = [(n, b) for n, b in active + starts.get(row, []) if row < b.row + b.height]
        painted = _painted(base, [block for _, block in sorted(active)])
        for style in dict.fromkeys(painted):
            if style not in book.style_ids:
                book.style_ids[style] = _dress(Cell(sheet, 1, 1), style).style_id
        yield row, [book.style_ids[style] for style in painted]


def _painted(base: Sequence[Style], blocks: Sequence[Block]) -> list[Style]:
    row = list(base)
    for block in blocks:
        span = slice(block.column - 1, block.column - 1 + block.width)
        mixed = {below: block.style.over(below) for below in set(row[span])}
        row[span] = [mixed[below] for below in row[span]]
    return row


def _with_cells(empty_sheet: str, page: Page, style_ids: StyleIds) -> Iterator[str]:
    before, after = re.split("<sheetData></sheetData>|<sheetData ?/>", empty_sheet)
    whole = Block(Style(), 1, 1, len(page.rows) or 1, len(style_ids[1]))
    # Excel declares this prefix on every sheet, and the library that adds buttons relies on it.
    before = before.replace("<worksheet ", f'<worksheet xmlns:r="{REL_NS}" ')
    yield re.sub('<dimension ref="[^"]*"', f'<dimension ref="{whole.address}"', before)
    yield from sheet_data(page, style_ids)
    yield after
