"""A table as it is printed: its cells as text, in pieces that fit the page."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from cmcore.analyses.robustness import NUMBER_LEFT_OUT
from cmcore.display.tables import Column, Kind, Percentage, Table, Value
from cmcore.display.text import number, numbers, printable, rounded_row, width_in_ems

MOST_ROWS = 1500
# A printed page, and the narrowest column of prose, as in page.css.
PAGE_EMS, _PROSE_EMS = 73, 8
# Longer text may wrap.
_LONGEST_WORD = 18

CellText = tuple[str, str]  # its text, and its class in the style sheet


class Piece(NamedTuple):
    """`least` is the width that each column needs, in ems."""

    title: str
    header: list[CellText]
    rows: list[list[CellText]]
    least: list[float]

    @property
    def widths(self) -> list[float]:
        """Prose shares what is left of the page, as far as it can use it."""
        longest = [
            max(len(text) for text, _ in column) if any("prose" in c for _, c in column) else 0
            for column in zip(self.header, *self.rows, strict=True)
        ]
        wanted = np.maximum(0.6 * np.array(longest) - self.least, 0)
        spare = max(PAGE_EMS - sum(self.least), 0)
        return list((self.least + wanted * min(1, spare / (wanted.sum() or 1))).tolist())


def table_parts(table: Table) -> list[Piece]:
    """Columns that are empty throughout are dropped. Each piece repeats what names the rows."""
    title, rows = printable(table.title), table.rows[:MOST_ROWS]
    if len(rows) < len(table.rows):
        title += f": the first {len(rows):,} of {len(table.rows):,} rows"
    decimals: Sequence[int | None] = table.decimals
    decimals = decimals or [None] * len(rows)
    body = [_row(table.columns, row, own) for row, own in zip(rows, decimals, strict=False)]
    filled = [n for n in range(len(table.columns)) if n == 0 or any(row[n][0] for row in body)]
    header = list(map(_header, table.columns))
    widths = {n: _width(header[n], [row[n] for row in body]) for n in filled}
    second = table.columns[1] if filled[1:2] == [1] else None
    naming = 2 if second and (second.kind == "text" or second == NUMBER_LEFT_OUT) else 1
    pieces: list[Piece] = []
    room = PAGE_EMS - sum(widths[n] for n in filled[:naming])
    for run in _runs(filled[naming:], widths, room):
        kept = filled[:naming] + run
        top, *cells = ([row[n] for n in kept] for row in (header, *body))
        own = f"{title}, continued" if pieces else title
        pieces.append(Piece(own, top, cells, [widths[n] for n in kept]))
    return pieces


def _runs(columns: list[int], widths: dict[int, float], room: float) -> list[list[int]]:
    """As few runs of about as many columns each as will fit."""
    for count in range(1, len(columns)):
        runs = [run.tolist() for run in np.array_split(columns, count)]
        if all(sum(widths[n] for n in run) <= room for run in runs):
            return runs
    return [[n] for n in columns] or [[]]


def _header(column: Column) -> CellText:
    look = _look(max(column.header.split(), key=len, default=""))
    return printable(column.header), look if column.kind == "text" else f"number {look}"


def _width(header: CellText, cells: list[CellText]) -> float:
    """The least that a column needs, in ems: headers wrap between words, and prose anywhere."""
    words = [(word, header[1]) for word in header[0].split()]
    widths = (_PROSE_EMS if "prose" in look else width_in_ems(t) for t, look in {*words, *cells})
    return 1.04 * max(widths, default=0) + 0.9


def _row(columns: Sequence[Column], row: Sequence[Value], decimals: int | None) -> list[CellText]:
    """A row's values share their digits, so that a narrow answer does not look like a tie."""
    cells = list(zip((column.kind for column in columns), row, strict=True))
    values = [v for kind, v in cells if kind == "value" and isinstance(v, int | float)]
    percent = any(isinstance(value, Percentage) for value in values)
    if decimals is None:
        in_units = iter(numbers(values, percent=percent))
    else:
        in_units = iter(rounded_row(values, decimals, percent))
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
        return printable(value)
    if kind == "count":
        return f"{value:,.0f}"
    if kind in ("chance", "error"):
        return number(value, 2) if value < (0.001 if kind == "chance" else 5e-5) else f"{value:.2%}"
    if kind == "share":
        return "<0.1%" if 0 < value < 0.0005 else f"{value:.1%}"
    if not value or abs(value) < 0.001:
        return number(value, 3)
    return f"{value:.{4 if kind == 'probability' else 3}f}".replace("-", "−")
