"""Pages to a file: openpyxl sets up each sheet, and we stream its cells in on saving.

openpyxl's own cell writer rounds a float to 16 digits where some need 17, stores no value with a
formula (which Protected View then shows as empty), and is ten times slower.
"""

import io
import math
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import lru_cache
from html import escape
from itertools import chain, count, islice, repeat, zip_longest
from pathlib import Path
from typing import Any, cast
from zipfile import ZIP_DEFLATED, ZipFile

import orjson
from openpyxl import Workbook
from openpyxl.cell import Cell
from openpyxl.formatting.rule import FormulaRule
from openpyxl.styles import Alignment, Border, Font, PatternFill, Side
from openpyxl.utils import column_index_from_string
from openpyxl.xml.constants import REL_NS

from cmcore.problems import column_letters
from cmcore.sheets import styles
from cmcore.sheets.freshness import OUT_OF_DATE
from cmcore.sheets.inputs import storable
from cmcore.sheets.page import Area, Content, Formula, Page, Style

# What fits across a printed page, in characters.
_PORTRAIT_WIDTH, _LANDSCAPE_WIDTH = 135, 210
# Such text has nothing to escape, and no space to keep.
_IS_PLAIN = re.compile("[A-Za-z0-9+-]{1,255}").fullmatch
# Excel reads _x0041_ in a file as the letter A, but not if it is split over two runs of text.
_LOOKS_ESCAPED = re.compile("(?<=_)(?=x[0-9A-Fa-f]{4}_)")

# A chart's reference to cells in one column, as openpyxl writes it.
_CHART_CELLS = re.compile(r"<(num|str)Ref><f>'(.+?)'!\$([A-Z]+)\$(\d+)(?::\$\3\$(\d+))?</f>")
# The order in which Excel writes a font's properties. Microsoft's Open XML SDK insists on it.
_FONT_ORDER = ("b", "i", "strike", "u", "sz", "color", "name", "family", "scheme")

_CELLS_AT_ONCE = 10_000
_PLAIN = '" s="0"'

# For row 1 and each row where styles change: the id of each column's style from there on.
StyleIds = Mapping[int, Sequence[int]]


class PagedWorkbook(Workbook):
    """A workbook whose sheets take their cells from pages."""

    def __init__(self) -> None:
        super().__init__()
        self.remove(self.worksheets[0])
        self.properties.creator = "cmcore"
        self.pages: list[tuple[Any, Page, StyleIds]] = []
        self.style_ids: dict[Style, int] = {Style(): 0}


@contextmanager
def new_workbook(path: Path) -> Iterator[PagedWorkbook]:
    """A workbook to add pages to, saved to `path` at the end of the block."""
    book, without_cells = PagedWorkbook(), io.BytesIO()
    yield book
    book.save(without_cells)
    # Saving has given each sheet its `path` in the archive.
    pages = {sheet.path.lstrip("/"): (page, ids) for sheet, page, ids in book.pages}
    with (
        ZipFile(without_cells) as parts,
        ZipFile(path, "w", ZIP_DEFLATED, compresslevel=1) as file,
    ):
        for name in parts.namelist():
            if name not in pages:
                file.writestr(name, _completed(name, parts.read(name), book))
                continue
            with io.TextIOWrapper(file.open(name, "w"), encoding="utf-8", newline="") as part:
                part.writelines(_with_cells(parts.read(name).decode(), *pages[name]))
    # The workbook and its sheets refer to each other, so they would hold the cells for long.
    book.pages.clear()


def add_page(book: PagedWorkbook, page: Page) -> Any:
    """Returns the sheet, which takes validations, conditional formats and charts, but no cells."""
    sheet = book.create_sheet(page.name)
    _set_up_view(sheet, page)
    _set_up_printing(sheet, page)
    book.pages.append((sheet, page, dict(_style_ids(book, sheet, page))))
    for area in page.areas:
        if area.merged:
            sheet.merged_cells.add(area.address)
    if page.status_cell:
        is_stale = f'LEFT({page.status_cell},{len(OUT_OF_DATE)})="{OUT_OF_DATE}"'
        turn_red(sheet, page.status_cell, is_stale, fill=False)
    return sheet


def turn_red(sheet: Any, cells: str, formula: str, *, fill: bool = True) -> None:
    """A conditional format. `formula` is that of the first cell, without its `=`."""
    shade = PatternFill(bgColor=str(styles.FAULT.fill), fill_type="solid") if fill else None
    font = Font(color=styles.FAULT.color, bold=not fill)
    sheet.conditional_formatting.add(cells, FormulaRule(formula=[formula], font=font, fill=shade))


# What openpyxl writes: the view, the printing and the styles


def _set_up_view(sheet: Any, page: Page) -> None:
    sheet.sheet_view.showGridLines = False
    sheet.sheet_properties.tabColor = page.tab
    if any(page.frozen):
        sheet.freeze_panes = f"{column_letters(page.frozen[1] + 1)}{page.frozen[0] + 1}"
    for n, (width, style) in enumerate(zip_longest(page.widths, page.column_styles), 1):
        column = sheet.column_dimensions[column_letters(n)]
        column.width, column.hidden = width or 12, width == 0
        if style:
            _apply_style(column, style)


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


def _apply_style(target: Any, style: Style) -> Any:
    """Style a cell or a column, and return it."""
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


def _style_ids(book: PagedWorkbook, sheet: Any, page: Page) -> Iterator[tuple[int, list[int]]]:
    """The entries of the page's `StyleIds`. A later area lies over an earlier one."""
    width = max([1, *map(len, page.rows), *(a.column + a.width - 1 for a in page.areas)])
    base = [*page.column_styles, *[Style()] * (width - len(page.column_styles))]
    starts: dict[int, list[tuple[int, Area]]] = {}
    for layer, area in enumerate(page.areas):
        starts.setdefault(area.row, []).append((layer, area))
    active: list[tuple[int, Area]] = []
    for row in sorted({1, *starts, *(area.row + area.height for area in page.areas)}):
        active = [(n, a) for n, a in active + starts.get(row, []) if row < a.row + a.height]
        painted = _painted(base, [area for _, area in sorted(active)])
        for style in dict.fromkeys(painted):
            if style not in book.style_ids:
                # Asking a spare cell for its `style_id` adds the style to the workbook's list.
                book.style_ids[style] = _apply_style(Cell(sheet, 1, 1), style).style_id
        yield row, [book.style_ids[style] for style in painted]


def _painted(base: Sequence[Style], areas: Sequence[Area]) -> list[Style]:
    """The styles of one row: the columns' own, with each area laid over them in turn."""
    row = list(base)
    for area in areas:
        span = slice(area.column - 1, area.column - 1 + area.width)
        mixed = {below: area.style.over(below) for below in set(row[span])}
        row[span] = [mixed[below] for below in row[span]]
    return row


# What we add to it: the fonts' order, a prefix, and the charts' points


def _completed(name: str, part: bytes, book: PagedWorkbook) -> bytes | str:
    if name == "xl/styles.xml":
        return re.sub("(?<=<font>).*?(?=</font>)", _in_font_order, part.decode())
    if name == "xl/workbook.xml":
        return _with_prefix(part.decode())
    if name.startswith("xl/charts/chart"):
        pages = {page.name: page for _, page, _ in book.pages}
        return _CHART_CELLS.sub(lambda cells: cells[0] + _cache(cells, pages), part.decode())
    return part


def _with_prefix(xml: str) -> str:
    """Excel declares `r:` at the root, and the library that adds buttons relies on that."""
    root = r"<(?:workbook|worksheet) (?![^>]*xmlns:r=)"
    return re.sub(root, rf'\g<0>xmlns:r="{REL_NS}" ', xml, count=1)


def _in_font_order(font: re.Match[str]) -> str:
    properties = re.finditer(r"<(\w+)[^>]*/>", font[0])
    return "".join(each[0] for each in sorted(properties, key=lambda p: _FONT_ORDER.index(p[1])))


def _cache(reference: re.Match[str], pages: Mapping[str, Page]) -> str:
    """The cells' values, which a viewer that does not calculate draws the chart from."""
    kind, sheet, letters, first, last = reference.groups()
    rows = pages[sheet].rows[int(first) - 1 : int(last or first)]
    column = column_index_from_string(letters) - 1
    cells = (row[column] if column < len(row) else None for row in rows)
    values = (cell.value if isinstance(cell, Formula) else cell for cell in cells)
    points = "".join(
        f'<pt idx="{n}"><v>{_escaped(str(value))}</v></pt>'
        for n, value in enumerate(values)
        if value is not None
    )
    return f'<{kind}Cache><ptCount val="{len(rows)}"/>{points}</{kind}Cache>'


# What we write: the cells


def _with_cells(empty_sheet: str, page: Page, style_ids: StyleIds) -> Iterator[str]:
    """The XML that openpyxl wrote for a sheet, with the page's cells put in."""
    before, after = re.split("<sheetData></sheetData>|<sheetData ?/>", empty_sheet)
    whole = Area(Style(), 1, 1, len(page.rows) or 1, len(style_ids[1]))
    yield re.sub(
        '<dimension ref="[^"]*"', f'<dimension ref="{whole.address}"', _with_prefix(before)
    )
    yield from sheet_data(page, style_ids)
    yield after


def sheet_data(page: Page, style_ids: StyleIds) -> Iterator[str]:
    """The XML of the cells. Many rows are made at once, a column at a time, which is quicker."""
    width = len(style_ids[1])
    by_row = _style_attributes(style_ids)
    heights = {
        row: f'" ht="{min(height, styles.TALLEST_ROW)}" customHeight="1">'
        for row, height in page.heights.items()
        if height
    }
    yield "<sheetData>"
    for start in range(0, len(page.rows), step := _CELLS_AT_ONCE // width + 1):
        some = page.rows[start : start + step]
        rows = range(start + 1, start + 1 + len(some))
        numbers = list(map(str, rows))
        parts: list[Iterable[str]] = [repeat('<row r="'), numbers]
        parts.append(map(heights.get, rows, repeat('">')))
        columns = chain(zip_longest(*some), repeat((None,) * len(some)))
        for n, looks in enumerate(zip(*islice(by_row, len(some)), strict=True), 1):
            parts += _column(next(columns), column_letters(n), numbers, looks)
        yield "".join(chain.from_iterable(zip(*parts, repeat("</row>"), strict=False)))
    yield "</sheetData>"


def _style_attributes(style_ids: StyleIds) -> Iterator[list[str]]:
    """For each row in turn."""
    for row in count(1):
        if row in style_ids:
            looks = [f'" s="{id_}"' for id_ in style_ids[row]]
        yield looks


def _column(
    cells: Sequence[Content], letter: str, rows: Sequence[str], looks: Sequence[str]
) -> list[Iterable[str]]:
    """The parts of each cell's element. A column of one kind needs no step in Python for each."""
    kinds, opening = set(map(type, cells)), [repeat(f'<c r="{letter}'), rows, looks]
    if kinds == {str}:
        return [*opening, map(_text, cast(Sequence[str], cells))]
    # orjson finds a float's shortest exact digits ten times as fast as repr. Its NaN is null.
    if kinds == {float} and "null" not in (digits := orjson.dumps(cells).decode()):
        return [*opening, repeat("><v>"), digits[1:-1].split(","), repeat("</v></c>")]
    if kinds == {type(None)} and set(looks) == {_PLAIN}:
        return []
    return [
        [
            f'<c r="{letter}{row}{look}{_content(cell, letter, row)}'
            if cell is not None or look != _PLAIN
            else ""
            for cell, row, look in zip(cells, rows, looks, strict=True)
        ]
    ]


def _content(cell: Content, letter: str, row: str) -> str:
    """The rest of a cell's element, after its address and style."""
    if cell is None or cell != cell:  # NaN
        return "/>"
    if isinstance(cell, str):
        return _text(cell)
    if isinstance(cell, Formula):
        array = f' t="array" ref="{letter}{row}"' if cell.array else ""
        kind = ' t="str"' if isinstance(cell.value, str) else ""
        stored = "" if cell.value is None else f"<v>{_escaped(str(cell.value))}</v>"
        return f"{kind}><f{array}>{escape(cell.text[1:], quote=False)}</f>{stored}</c>"
    if isinstance(cell, bool):
        return f' t="b"><v>{cell:d}</v></c>'
    # A cell cannot hold infinity, so that is written as text.
    return _text(str(cell)) if abs(cell) == math.inf else f"><v>{cell}</v></c>"


@lru_cache(maxsize=8192)
def _text(text: str) -> str:
    if _IS_PLAIN(text):
        return f' t="inlineStr"><is><t>{text}</t></is></c>'
    runs = [f'<t xml:space="preserve">{run}</t>' for run in _LOOKS_ESCAPED.split(_escaped(text))]
    content = runs[0] if len(runs) == 1 else "".join(f"<r>{run}</r>" for run in runs)
    return f' t="inlineStr"><is>{content}</is></c>'


def _escaped(text: str) -> str:
    return escape(storable(text), quote=False)
