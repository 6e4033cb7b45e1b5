"""The sheets of LibreOffice's .ods and of Excel's old .xls, with cells as those of an .xlsx."""

import io
import re
import struct
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache, partial
from typing import IO, Any

from cmcore.formats.cells import UNSTORED_FORMULA, Cell, Grid, Percentage, Unreadable
from cmcore.problems import Place, refusal
from cmcore.xlsx.package import shows_percentage

MAX_CELLS = 30_000_000
_LAST_ROW, _LAST_COLUMN = 1_048_576, 16_384
_OFFICE, _STYLE, _TABLE, _TEXT = (
    f"{{urn:oasis:names:tc:opendocument:xmlns:{name}:1.0}}"
    for name in ("office", "style", "table", "text")
)
_CALC_TYPE = "{urn:org:documentfoundation:names:experimental:calc:xmlns:calcext:1.0}value-type"
_ERROR = re.compile(r"#[A-Z/0]+[!?]|#N/A|Err:\d+")
# Records of an .xls. Excel and LibreOffice say in a RecalcId what last calculated the workbook.
_BEGIN, _END, _FORMULA, _UNCALCED, _RECALC_ID = 0x809, 0x0A, 0x06, 0x5E, 0x1C1
_CALCULATE_ON_LOAD = 2

# By name, what gives each sheet's grid, up to a last row or whole.
Sheets = dict[str, Callable[[int | None], Grid]]


def require_room(cells: int, row: int, place: Place, sheet: str) -> None:
    if cells > MAX_CELLS or row > _LAST_ROW:
        found = f"The sheet {sheet!r} spans more than {MAX_CELLS:,} cells."
        raise refusal("too_large", found, "Delete what stands far right of the table.", place)


def xls_sheets(file: IO[bytes], place: Place) -> Sheets:
    import xlrd

    book = xlrd.open_workbook(
        file_contents=file.read(),
        formatting_info=True,
        ragged_rows=True,
        on_demand=True,  # Keeps the file's records at hand.
        logfile=io.StringIO(),
    )
    codes = (book.format_map[style.format_key].format_str or "" for style in book.xf_list)
    is_percent = list(map(shows_percentage, codes))
    is_struck = [book.font_list[style.font_index].struck_out for style in book.xf_list]

    def value(cell: Any) -> Cell:
        if cell.ctype == xlrd.XL_CELL_ERROR:
            return Unreadable(xlrd.error_text_from_code.get(cell.value, "#ERROR"))
        if cell.ctype == xlrd.XL_CELL_DATE:
            is_a_date = 0 <= cell.value < 2_958_466  # Up to the year 9999.
            return (
                xlrd.xldate_as_datetime(cell.value, book.datemode)
                if is_a_date
                else Unreadable("###")
            )
        if cell.ctype == xlrd.XL_CELL_BOOLEAN:
            return bool(cell.value)
        if cell.ctype == xlrd.XL_CELL_NUMBER and is_percent[cell.xf_index]:
            return Percentage(cell.value)
        return None if cell.value == "" else cell.value

    def grid(number: int, last_row: int | None) -> Grid:
        sheet = book.sheet_by_index(number)
        rows = [sheet.row(n) for n in range(sheet.nrows)[:last_row]]
        values = [list(map(value, row)) for row in rows]
        for r, c in _uncalculated(book, number):
            if r < len(values):
                values[r][c] = Unreadable(UNSTORED_FORMULA)
        cells = ((r, c, cell) for r, row in enumerate(rows) for c, cell in enumerate(row))
        return Grid(
            place.file,
            sheet.name,
            _trimmed(list(map(_trimmed, values))),
            struck_cells={(r, c) for r, c, cell in cells if is_struck[cell.xf_index]},
            hidden_rows={n for n, row in sheet.rowinfo_map.items() if row.hidden},
            hidden=bool(sheet.visibility),
        )

    return {name: partial(grid, number) for number, name in enumerate(book.sheet_names())}


def _uncalculated(book: Any, sheet: int) -> Iterator[tuple[int, int]]:
    """The row and column of each formula whose stored value is a stand-in.

    xlrd gives that value like any other, and drops the marks that tell it.
    """
    if book.biff_version < 80:  # Before Excel 97, and before the libraries.
        return
    is_calculated = any(kind == _RECALC_ID for kind, _ in _records(book.mem, book.base))
    sheet_asks = False
    for kind, data in _records(book.mem, book._sh_abs_posn[sheet]):
        sheet_asks |= kind == _UNCALCED
        if kind == _FORMULA:
            row, column, result, flags = struct.unpack_from("<HH2x8sH", data)
            is_empty_text = result[0] == 3 and result[6:] == b"\xff\xff"
            asks = flags & _CALCULATE_ON_LOAD
            # OpenOffice asks it of true values too, and a library may edit a calculated workbook.
            is_stand_in = (asks and not any(result)) if is_calculated else (asks or is_empty_text)
            if sheet_asks or is_stand_in:
                yield row, column


def _records(stream: bytes, position: int) -> Iterator[tuple[int, bytes]]:
    """The kind and data of each, to the end of the part that begins here, past any chart's."""
    depth = 0
    while position + 4 <= len(stream):
        kind, size = struct.unpack_from("<HH", stream, position)
        yield kind, stream[position + 4 : (position := position + 4 + size)]
        if not (depth := depth + (kind == _BEGIN) - (kind == _END)):
            return


def _trimmed(values: list[Any]) -> list[Any]:
    while values and values[-1] in (None, []):
        values.pop()
    return values


def ods_sheets(file: IO[bytes], place: Place) -> Sheets:
    from odfdo import Document

    # The XML elements themselves: odfdo's objects and searches would take five times as long.
    document: Any = Document(io.BytesIO(file.read()))
    common, content = document.styles.root._xml_element, document.content.root._xml_element
    styles = {
        (style.get(f"{_STYLE}family"), style.get(f"{_STYLE}name")): style
        for root in (common, content)
        for style in root.iterfind(f"*/{_STYLE}style")
    }

    @cache
    def look(family: str, name: str | None, attribute: str) -> str | None:
        """As this style has it, or else the one that it is based on."""
        if (style := styles.get((family, name))) is None:
            return None
        own = next(filter(None, (properties.get(attribute) for properties in style)), None)
        return own or look(family, style.get(f"{_STYLE}parent-style-name"), attribute)

    def is_struck(name: str | None) -> bool:
        return look("table-cell", name, f"{_STYLE}text-line-through-style") not in (None, "none")

    def grid(xml: Any, name: str, last_row: int | None) -> Grid:
        rows: list[Sequence[Cell]] = []
        struck, hidden, count = set[tuple[int, int]](), set[int](), 0
        defaults = {
            n: column.get(f"{_TABLE}default-cell-style-name")
            for first, times, column in _runs(xml.iter(f"{_TABLE}table-column"), "columns")
            for n in range(first, min(first + times, _LAST_COLUMN))
        }
        for first, times, row in _runs(xml.iter(f"{_TABLE}table-row"), "rows"):
            if last_row and first >= last_row:
                break
            values: list[Cell] = []
            lined: list[int] = []
            for column, width, cell in _runs(row.iterchildren(f"{_TABLE}*"), "columns"):
                if (value := _ods_value(cell)) is not None:
                    require_room(count + (column + width) * times, first + times, place, name)
                    values += [None] * (column - len(values)) + [value] * width
                    own = cell.get(f"{_TABLE}style-name")
                    span = range(column, column + width)
                    lined += [n for n in span if is_struck(own or defaults.get(n))]
            if values:
                count += len(values) * times
                rows += [()] * (first - len(rows)) + [values] * times
                struck |= {(n, column) for column in lined for n in range(first, first + times)}
                if row.get(f"{_TABLE}visibility") in ("collapse", "filter"):
                    hidden.update(range(first, first + times))
        is_hidden = look("table", xml.get(f"{_TABLE}style-name"), f"{_TABLE}display") == "false"
        return Grid(
            place.file, name, rows, struck_cells=struck, hidden_rows=hidden, hidden=is_hidden
        )

    tables = content.iterfind(f"{_OFFICE}body/{_OFFICE}spreadsheet/{_TABLE}table")
    return {(name := xml.get(f"{_TABLE}name")): partial(grid, xml, name) for xml in tables}


def _runs(elements: Iterable[Any], along: str) -> Iterator[tuple[int, int, Any]]:
    """Each row, column or cell with its position, and how often it is repeated from there."""
    position, repeats = 0, f"{_TABLE}number-{along}-repeated"
    for element in elements:
        yield position, (times := int(element.get(repeats, 1))), element
        position += times


def _ods_value(cell: Any) -> Cell:
    """odfdo gives an error as empty text, and a percentage as a plain number."""
    kind, has_formula = cell.get(f"{_OFFICE}value-type"), cell.get(f"{_TABLE}formula")
    is_number = kind in ("float", "currency", "percentage")
    lines = [] if is_number and not has_formula else list(cell.iterchildren(f"{_TEXT}p"))
    shown = "\n".join([_wrapped(own).inner_text if len(own) else own.text or "" for own in lines])
    # Only LibreOffice marks an error as one. Other programs give it the value 0.
    if cell.get(_CALC_TYPE) == "error" or (has_formula and _ERROR.fullmatch(shown)):
        return Unreadable(shown or "#ERROR")
    if is_number:
        number = float(cell.get(f"{_OFFICE}value"))
        return Percentage(number) if kind == "percentage" else number
    if kind in ("date", "time", "boolean"):
        return _wrapped(cell).value
    return Unreadable(UNSTORED_FORMULA) if has_formula and not (kind or lines) else shown or None


def _wrapped(element: Any) -> Any:
    from odfdo import Element

    return Element.from_tag(element)
