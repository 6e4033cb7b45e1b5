"""The sheets of LibreOffice's .ods and of Excel's old .xls, with cells as those of an .xlsx."""

import io
from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial
from typing import IO, Any

from cmcore.formats.cells import UNSTORED_FORMULA, Cell, Grid, Percentage, Unreadable
from cmcore.problems import Place, refusal
from cmcore.xlsx.package import shows_percentage

MAX_CELLS = 30_000_000
_LAST_ROW = 1_048_576

# By name, what gives each sheet's grid, up to a last row or whole.
Sheets = dict[str, Callable[[int | None], Grid]]


def require_room(cells: int, row: int, place: Place, sheet: str) -> None:
    if cells > MAX_CELLS or row > _LAST_ROW:
        found = f"The sheet {sheet!r} spans more than {MAX_CELLS:,} cells."
        raise refusal("too_large", found, "Delete what stands far right of the table.", place)


def xls_sheets(file: IO[bytes], place: Place) -> Sheets:
    import xlrd

    book = xlrd.open_workbook(
        file_contents=file.read(), formatting_info=True, ragged_rows=True, logfile=io.StringIO()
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

    def grid(sheet: Any, last_row: int | None) -> Grid:
        rows = [sheet.row(n) for n in range(sheet.nrows)[:last_row]]
        cells = ((r, c, cell) for r, row in enumerate(rows) for c, cell in enumerate(row))
        return Grid(
            place.file,
            sheet.name,
            _trimmed([_trimmed(list(map(value, row))) for row in rows]),
            struck_cells={(r, c) for r, c, cell in cells if is_struck[cell.xf_index]},
            hidden_rows={n for n, row in sheet.rowinfo_map.items() if row.hidden},
            hidden=bool(sheet.visibility),
        )

    return {sheet.name: partial(grid, sheet) for sheet in book.sheets()}


def _trimmed(values: list[Any]) -> list[Any]:
    while values and values[-1] in (None, []):
        values.pop()
    return values


def ods_sheets(file: IO[bytes], place: Place) -> Sheets:
    from odfdo import Document

    document: Any = Document(io.BytesIO(file.read()))

    @cache
    def is_struck(name: str | None) -> bool:
        if not name or not (style := document.get_style("table-cell", name)):
            return False
        line = (style.get_properties("text") or {}).get("style:text-line-through-style")
        return line != "none" if line else is_struck(style.parent_style)

    def grid(table: Any, last_row: int | None) -> Grid:
        rows: list[Sequence[Cell]] = []
        struck, hidden, count = set[tuple[int, int]](), set[int](), 0
        columns = table.get_elements("descendant::table:table-column")
        defaults = [
            column.default_cell_style
            for _, times, column in _runs(columns)
            for _ in range(times)[:16384]
        ]
        for first, times, row in _runs(table.get_elements("descendant::table:table-row")):
            if last_row and first >= last_row:
                break
            values: list[Cell] = []
            lined: list[int] = []
            for column, width, cell in _runs(row.children):
                if (value := _ods_value(cell)) is not None:
                    require_room(count + (column + width) * times, first + times, place, table.name)
                    values += [None] * (column - len(values)) + [value] * width
                    own = cell.get_attribute_string("table:style-name")
                    span = range(column, column + width)
                    lined += (
                        n
                        for n in span
                        if is_struck(own or "".join(filter(None, defaults[n : n + 1])))
                    )
            if values:
                count += len(values) * times
                rows += [()] * (first - len(rows)) + [values] * times
                struck |= {(n, column) for column in lined for n in range(first, first + times)}
                if row.get_attribute_string("table:visibility") in ("collapse", "filter"):
                    hidden.update(range(first, first + times))
        style = document.get_style("table", table.style) if table.style else None
        shown = ((style and style.get_properties()) or {}).get("table:display")
        is_hidden = shown in ("false", False)
        return Grid(
            place.file, table.name, rows, struck_cells=struck, hidden_rows=hidden, hidden=is_hidden
        )

    return {str(table.name): partial(grid, table) for table in document.body.tables}


def _runs(elements: Sequence[Any]) -> Iterator[tuple[int, int, Any]]:
    """Each row, column or cell with its position, and how often it is repeated from there."""
    position = 0
    for element in elements:
        along = "rows" if element.tag == "table:table-row" else "columns"
        times = int(element.get_attribute_string(f"table:number-{along}-repeated") or 1)
        yield position, times, element
        position += times


def _ods_value(cell: Any) -> Cell:
    """odfdo gives an error as empty text, and a percentage as a plain number."""
    kind = cell.get_attribute_string("office:value-type")
    if kind in ("float", "currency", "percentage"):
        number = float(cell.get_attribute_string("office:value"))
        return Percentage(number) if kind == "percentage" else number
    if kind in ("date", "time", "boolean"):
        return cell.value
    lines = cell.get_elements("text:p")
    shown = "\n".join(line.inner_text for line in lines)
    if cell.get_attribute_string("calcext:value-type") == "error":
        return Unreadable(shown or "#ERROR")
    if not kind and not lines and cell.get_attribute_string("table:formula"):
        return Unreadable(UNSTORED_FORMULA)
    return shown or None
