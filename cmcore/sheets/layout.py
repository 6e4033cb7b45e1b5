"""Where a result's title, status, note and tables stand on its sheet, and its seal."""

import hashlib
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate, chain, groupby

import numpy as np

from cmcore.display.tables import Column, ResultSheet, Table, Value
from cmcore.sheets import styles
from cmcore.sheets.freshness import SHEET_COLUMNS, SHEET_ROWS, status_formula
from cmcore.sheets.inputs import storable
from cmcore.sheets.page import Area, Formula, Page, Style

# A sheet with this text in this cell is ours to replace. Any other is the user's.
MARK = "Written by cmcore. Each run replaces this whole sheet."
MARK_ROW = 4
MARK_CELL = f"A{MARK_ROW}"
# In its place, on the copy that a button keeps of a result sheet with a user's work on it.
KEPT_MARK = "This copy is yours. No button changes it."
STATUS_CELL = "A2"

_NOTE_WIDTH, _SPARE_WIDTH = 105, 12
_NUMBER_WIDTH = {"count": 10, "probability": 10, "score": 9, "share": 10, "value": 13}
_NUMBER_WIDTH |= {"chance": 9, "error": 9, "bar": 30}
# The blocks of a bar at 100%.
_WHOLE_BAR = 20
_FITTED = ("text", "count", "score")
# Beyond this, a number format for each row would cost more than it gives.
_MOST_FORMATTED_ROWS = 5000


def result_page(sheet: ResultSheet, stamp: float | None = None) -> Page:
    """`stamp` is that of the inputs at this run. Without it there is no status line."""
    page = Page(sheet.name, widths=_widths(sheet.tables), tab=styles.NAVY)
    _add_top(page, sheet)
    header_rows: list[int] = []
    for table in sheet.tables:
        if header_rows:
            page.add()
        if len(sheet.tables) > 1:
            page.heights[page.add([table.title], styles.HEADING)] = 20
        header_rows.append(_add_table(page, table))
    if sheet.tables and all(_heads(sheet.tables[0], table) for table in sheet.tables):
        page.header_row = header_rows[0]
    page.frozen = (page.header_row or 2, 1 if sum(page.widths) > 150 else 0)
    if stamp is not None:
        page.rows[1] = [sealed(status_formula(stamp), seal_of(page.rows))]
    return page


def seal_of(rows: Iterable[Sequence[object]]) -> str:
    """A digest of the cells, by which a button sees that someone has typed among them.

    It outlasts sorting, and saving by a program that keeps fewer digits.
    """
    cells = list(chain.from_iterable(rows))
    # A cell holds infinity as text, and NaN as nothing.
    texts = Counter([c for c in cells if isinstance(c, str)])
    stored = ([storable(text)] * texts[text] for text in sorted(texts.keys() - {"", "inf", "-inf"}))
    with np.errstate(over="ignore"):
        numbers = np.array([c for c in cells if isinstance(c, (float, int))], dtype=np.float32)
    # Adding 0 makes -0 into 0.
    digest = hashlib.blake2b(np.sort(numbers[np.isfinite(numbers)] + 0).tobytes(), digest_size=6)
    digest.update("\n".join(chain.from_iterable(stored)).encode())
    return digest.hexdigest()


def sealed(status: Formula | str, seal: str) -> Formula:
    """The status line carries the seal in its formula, where it does not show."""
    if isinstance(status, str):
        status = Formula(f'="{status}"', value=status)
    return Formula(f'{status.text}&LEFT("seal {seal}",0)', value=status.value)


def empty_page(name: str) -> Page:
    """A result sheet before any run, or one that the last run did not ask for."""
    note = "No results yet. A run fills this sheet, if Settings asks for it."
    return result_page(ResultSheet(name, name, note, ()))


def tables_too_large(sheet: ResultSheet) -> list[Table]:
    """The tables that must go elsewhere for the rest to fit on one sheet."""
    room, too_large = SHEET_ROWS - 10 * (len(sheet.tables) + 1), []
    for table in sheet.tables:
        if len(table.rows) > room or len(table.columns) > SHEET_COLUMNS:
            too_large.append(table)
        else:
            room -= len(table.rows)
    return too_large


def _heads(first: Table, other: Table) -> bool:
    """A frozen header must be true of all the figures that scroll under it."""
    return list(other.columns[1:]) == list(first.columns[1 : len(other.columns)])


def _add_top(page: Page, sheet: ResultSheet) -> None:
    while sum(page.widths) < _NOTE_WIDTH:
        page.widths.append(_SPARE_WIDTH)
    reach = list(accumulate(page.widths))
    across = next(n for n, width in enumerate(reach, 1) if width >= _NOTE_WIDTH)
    page.heights[page.add([sheet.title], styles.TITLE)] = 26
    page.add([None], styles.STATUS)
    page.status_cell = STATUS_CELL
    note = page.add([sheet.note])
    page.areas.append(Area(styles.NOTE, note, width=across, merged=True))
    page.heights[note] = styles.text_height(sheet.note, reach[across - 1])
    page.heights[page.add([MARK], styles.SMALL_PRINT)] = 20


def _add_table(page: Page, table: Table) -> int:
    header = page.add([column.header for column in table.columns], styles.HEADER)
    sized = zip(table.columns, page.widths, strict=False)
    page.heights[header] = 33 if any(len(c.header) > width - 2 for c, width in sized) else 20
    page.rows += _with_bars(table) if table.columns[-1].kind == "bar" else table.rows
    sized = zip(table.columns, page.widths, strict=False)
    wrapping = {n: width for n, (c, width) in enumerate(sized) if c.wraps and width >= c.widest}
    page.heights |= styles.wrapped_heights(table.rows, wrapping, header + 1)
    first, start = header + 1, 1
    for (kind, wraps), columns in groupby(table.columns, lambda c: (c.kind, c.wraps)):
        width, is_text = len(list(columns)), kind == "text"
        side = Style(align="left" if is_text or kind == "bar" else "right")
        page.areas.append(Area(side, header, start, 1, width))
        body = Style(styles.NUMBER_FORMATS[kind], vertical="top", wrap=(is_text and wraps) or None)
        if table.rows:
            style = body.over(side)._replace(rule=styles.LINE)
            style = style._replace(color=styles.BLUE) if kind == "bar" else style
            page.areas.append(Area(style, first, start, len(table.rows), width))
        if kind == "value" and len(table.rows) <= _MOST_FORMATTED_ROWS:
            page.areas += _value_areas(table, first, start, width)
        start += width
    page.areas += [
        Area(styles.EMPHASIS, first + row, 1, height, len(table.columns))
        for row, height in _runs(sorted(table.emphasis))
    ]
    return header


def _with_bars(table: Table) -> Iterator[Sequence[Value]]:
    """Of text, so that every program shows them, and a run has no chart to keep up."""
    for *cells, share in table.rows:
        yield [*cells, "█" * round(_WHOLE_BAR * float(share or 0)) or None]


def _value_areas(table: Table, row: int, column: int, width: int) -> Iterator[Area]:
    """Each row has its own unit, so its own number of decimals."""
    numbers = (
        [cell for cell in cells[column - 1 : column - 1 + width] if isinstance(cell, int | float)]
        for cells in table.rows
    )
    formats = map(styles.value_format, numbers)
    if table.decimals:
        formats = map(styles.decimals_format, numbers, table.decimals)
    for number_format, rows in groupby(formats):
        height = len(list(rows))
        yield Area(Style(number_format), row, column, height, width)
        row += height


def _runs(numbers: Sequence[int]) -> Iterator[tuple[int, int]]:
    """The start and length of each run of consecutive numbers."""
    for _, pairs in groupby(enumerate(numbers), lambda pair: pair[1] - pair[0]):
        run = list(pairs)
        yield run[0][1], len(run)


def _widths(tables: Sequence[Table]) -> list[float]:
    widths: dict[int, float] = {}
    for table in tables:
        for n, column in enumerate(table.columns):
            widths[n] = max(widths.get(n, 0), _width(column, table, n))
    return list(widths.values())


def _width(column: Column, table: Table, position: int) -> float:
    header = _on_two_lines(column.header) + (4 if column.kind == "text" else 2)
    cells = {row[position] for row in table.rows} if column.kind in _FITTED else set()
    if column.kind == "text":
        content = max((len(str(cell or "")) for cell in cells), default=0) + 3
    elif column.kind == "value" and table.decimals:
        shown = zip((row[position] for row in table.rows), table.decimals, strict=True)
        texts = (f"{cell:,.{min(max(decimals, 0), 9)}f}" for cell, decimals in shown if cell)
        content = min(max([9, *map(len, texts)]), 14) + 2
    else:
        largest = max((abs(cell) for cell in cells if isinstance(cell, int | float)), default=0)
        content = _NUMBER_WIDTH[column.kind] + len(f"{largest:,.0f}")
    return min(column.widest, max(header, content))


def _on_two_lines(header: str) -> int:
    """The characters in its longer line, when it is broken at the best space."""
    breaks = [max(n, len(header) - n - 1) for n, letter in enumerate(header) if letter == " "]
    return min(breaks, default=len(header))
