"""The sheets of an .xlsx as grids.

openpyxl reads the workbook's list of sheets, its texts and its styles. Its reader of cells is not
used: it is slow, and gives errors as text and formulas that were never calculated as empty.
"""

import io
import re
from collections.abc import Iterator, Sequence
from functools import cache, partial
from typing import IO, Any
from xml.etree.ElementTree import Element, TreeBuilder, XMLParser

from openpyxl.reader.excel import ExcelReader
from openpyxl.styles.numbers import BUILTIN_FORMATS, BUILTIN_FORMATS_MAX_SIZE
from openpyxl.utils import column_index_from_string
from openpyxl.utils.datetime import from_excel, from_ISO8601
from openpyxl.xml.constants import SHEET_MAIN_NS

from cmcore.formats.cells import UNSTORED_FORMULA, Cell, Grid, Percentage, Unreadable
from cmcore.formats.other_workbooks import Sheets, require_room
from cmcore.problems import Place, refusal
from cmcore.xlsx.package import shows_percentage

_DATA, _CELL, _VALUE, _FORMULA, _INLINE, _RUN, _TEXT = (
    f"{{{SHEET_MAIN_NS}}}{tag}" for tag in ("sheetData", "c", "v", "f", "is", "r", "t")
)
# Formatting a whole column can store a million empty rows, which would take a minute to parse.
_EMPTY_CELL = rb'<c r="[^<>]*(?:/>|></c>)'
_EMPTY_ROWS = re.compile(rb'<row r="[^<>]*(?:/>|>(?:%b)*+</row>)' % _EMPTY_CELL)
# As XlsxWriter says it, which stores 0 for every formula.
_NEVER_CALCULATED = b'<calcPr calcId="124519" fullCalcOnLoad="1"/>'
_column_number = cache(column_index_from_string)


def xlsx_sheets(file: IO[bytes], place: Place) -> Sheets:
    reader = ExcelReader(file, read_only=True, data_only=True, keep_links=False)
    reader.read()
    if not reader.wb.worksheets:
        found = "The workbook shows no sheets, as happens with the type Strict Open XML."
        raise refusal("unknown_format", found, "Save it as a plain Excel Workbook (.xlsx).", place)
    # openpyxl would make up these very attributes where they are lacking.
    zeros_stand_in = _NEVER_CALCULATED in reader.archive.read(reader.parser.workbook_part_name)
    cells = _CellReader(reader.wb, reader.shared_strings, zeros_stand_in)
    return {sheet.title: partial(_grid, sheet, cells, place) for sheet in reader.wb.worksheets}


def _plain(text: str) -> str:
    """A Windows line break is stored with an escape, which openpyxl leaves in."""
    return text.replace("_x000D_\n", "\n")


class _CellReader:
    """Styles go by their numbers as the file writes them. openpyxl has no public table of those."""

    def __init__(self, book: Any, texts: Sequence[str], zeros_stand_in: bool) -> None:
        self._zeros_stand_in = zeros_stand_in
        self._texts, self._epoch = list(map(_plain, texts)), book.epoch
        formats = BUILTIN_FORMATS | dict(enumerate(book._number_formats, BUILTIN_FORMATS_MAX_SIZE))
        styles = {str(n): style for n, style in enumerate(book._cell_styles)}
        fonts = {n for n, font in enumerate(book._fonts) if font.strike}
        self.struck = {n for n, style in styles.items() if style.fontId in fonts}
        self._percents = {
            n for n, style in styles.items() if shows_percentage(formats.get(style.numFmtId, ""))
        }
        self._dates = set(map(str, book._date_formats))
        self._durations = set(map(str, book._timedelta_formats))

    def value(self, cell: Element) -> Cell:
        kind = cell.get("t", "n")
        if kind == "inlineStr" and (inline := cell.find(_INLINE)) is not None:
            text = inline.findtext(_TEXT, "")
            for run in inline.findall(_RUN):
                text += run.findtext(_TEXT, "")
            return _plain(text)
        stored = cell.findtext(_VALUE)
        if stored == "0" and self._zeros_stand_in and cell.find(_FORMULA) is not None:
            return Unreadable(UNSTORED_FORMULA)
        if stored and kind == "n":
            number = float(stored) if "." in stored or "e" in stored.lower() else int(stored)
            if (style := cell.get("s", "0")) in self._dates:
                return self._date(number, style)
            return Percentage(number) if style in self._percents else number
        if kind == "e":
            return Unreadable(stored or "#ERROR")
        if not stored:
            gave_empty_text = kind == "str" and stored is not None
            is_empty = gave_empty_text or cell.find(_FORMULA) is None
            return None if is_empty else Unreadable(UNSTORED_FORMULA)
        if kind == "s":
            return self._texts[int(stored)]
        if kind == "b":
            return bool(int(stored))
        return from_ISO8601(stored) if kind == "d" else stored

    def _date(self, number: float, style: str) -> Cell:
        try:
            return from_excel(number, self._epoch, timedelta=style in self._durations)
        except (OverflowError, ValueError):
            return Unreadable("#VALUE!")


def _grid(sheet: Any, cells: _CellReader, place: Place, last_row: int | None) -> Grid:
    """By each cell's own address: the dimensions that a sheet states are often stale."""
    xml = sheet._get_source()
    if last_row is None:
        with xml:
            xml = io.BytesIO(_EMPTY_ROWS.sub(b"", xml.read()))
    rows: list[Sequence[Cell]] = []
    struck, hidden, number, count = set[tuple[int, int]](), set[int](), 0, 0
    for row in _row_elements(xml):
        if (stated := row.get("r")) is None:  # Then a cell may say it, or else it is the next.
            stated = re.sub(r"\D", "", row[0].get("r", "") if len(row) else "")
        number = int(float(stated or number + 1))
        if last_row and number > last_row:
            break
        filled, column = dict[int, Cell](), 0
        for cell in row.findall(_CELL):
            address = cell.get("r")
            column = _column_number(address.rstrip("0123456789")) if address else column + 1
            if (value := cells.value(cell)) is not None:
                filled[column] = value
                if cells.struck and cell.get("s", "0") in cells.struck:
                    struck.add((number - 1, column - 1))
        if filled:
            count += (width := max(filled))
            require_room(count, number, place, sheet.title)
            rows += [()] * (number - len(rows))
            if earlier := rows[number - 1]:
                filled = dict(enumerate(earlier, 1)) | filled
            rows[number - 1] = list(map(filled.get, range(1, max(width, len(earlier)) + 1)))
        if row.get("hidden") in ("1", "true"):
            hidden.add(number - 1)
    is_hidden = sheet.sheet_state != "visible"
    return Grid(
        place.file, sheet.title, rows, struck_cells=struck, hidden_rows=hidden, hidden=is_hidden
    )


def _row_elements(xml: IO[bytes]) -> Iterator[Element]:
    """Taken from the tree as it grows: `iterparse` would stop at every cell, and is slower."""
    builder = TreeBuilder()
    top, parser = builder.start("top", {}), XMLParser(target=builder)
    while piece := xml.read(1 << 14):
        parser.feed(piece)
        for data in top.iterfind(f"*/{_DATA}"):
            yield from data[:-1]  # The last may not be whole yet.
            del data[:-1]
    parser.close()
    yield from top.iterfind(f"*/{_DATA}/*")
