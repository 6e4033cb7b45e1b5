"""A `Table` as the text of its cells, in pieces that fit a printed page."""

from collections.abc import Sequence
from typing import NamedTuple

from cmcore.plot.text import number, numbers
from cmcore.tables.table import Column, Kind, Table, Value

MOST_ROWS = 1500
_MOST_COLUMNS = 14
# Longer text may wrap.
_LONGEST_WORD = 18

Cell = tuple[str, str]  # its text, and its class in the style sheet


class Piece(NamedTuple):
    title: str
    header: list[Cell]
    rows: list[list[Cell]]


def table_parts(table: Table) -> list[Piece]:
    """Columns that are empty throughout are dropped. Each piece repeats the first column."""
    title, rows = table.title, table.rows[:MOST_ROWS]
    if len(rows) < len(table.rows):
        title += f": the first {len(rows):,} of {len(table.rows):,} rows"
    texts = [_row(table.columns, row) for row in rows]
    filled = [n for n in range(1, len(table.columns)) if any(row[n][0] for row in texts)]
    header = [(c.header, _look(c.header) if c.kind == "text" else "number") for c in table.columns]
    count = -(-len(filled) // (_MOST_COLUMNS - 1)) or 1
    step = -(-len(filled) // count) or 1
    pieces = []
    for start in range(0, count * step, step):
        chosen = [0, *filled[start : start + step]]
        cells = [[row[n] for n in chosen] for row in (header, *texts)]
        pieces.append(Piece(f"{title}, continued" if start else title, cells[0], cells[1:]))
    return pieces


def _row(columns: Sequence[Column], row: Sequence[Value]) -> list[Cell]:
    """A row's values share their digits, so that a narrow answer does not look like a tie."""
    cells = list(zip((column.kind for column in columns), row, strict=True))
    values = [float(value) for kind, value in cells if kind == "value" and value is not None]
    in_units = iter(numbers(values))
    texts = [
        "" if value is None else next(in_units) if kind == "value" else _text(kind, value)
        for kind, value in cells
    ]
    return [
        (text, _look(text) if kind == "text" else "number")
        for text, (kind, _) in zip(texts, cells, strict=True)
    ]


def _look(text: str) -> str:
    return "word" if len(text) <= _LONGEST_WORD else "prose"


def _text(kind: Kind, value: str | float) -> str:
    if isinstance(value, str):
        return value
    if kind == "count":
        return f"{value:,.0f}"
    if kind == "share":
        return "<0.1%" if 0 < value < 0.0005 else f"{value:.1%}"
    if not value or abs(value) < 0.001:
        return number(value, 3)
    return f"{value:.{4 if kind == 'probability' else 3}f}".replace("-", "−")
