"""What a sheet holds and how it looks, free of any library. Rows and columns count from 1."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import NamedTuple

from cmcore.display.tables import Value
from cmcore.problems import column_letters


@dataclass(frozen=True)
class Formula:
    """Starts with `=`. A plain string is always text, whatever it starts with.

    `value` is what the formula gives, for viewers that do not calculate.
    """

    text: str
    array: bool = False
    value: Value = None


Content = Value | Formula
ContentRows = Sequence[Sequence[Content]]


class Style(NamedTuple):
    """None leaves that part as it is. Colours are RRGGBB; `rule` colours a thin border."""

    number_format: str | None = None
    bold: bool | None = None
    italic: bool | None = None
    size: float | None = None
    color: str | None = None
    fill: str | None = None
    align: str | None = None
    vertical: str | None = None
    wrap: bool | None = None
    rule: str | None = None

    def over(self, below: "Style") -> "Style":
        return _laid_over(self, below)


@lru_cache(maxsize=1024)
def _laid_over(above: Style, below: Style) -> Style:
    parts: list = [b if a is None else a for a, b in zip(above, below, strict=True)]
    return Style(*parts)


class Area(NamedTuple):
    """A rectangle of cells in one style."""

    style: Style
    row: int
    column: int = 1
    height: int = 1
    width: int = 1
    merged: bool = False

    @property
    def address(self) -> str:
        last = f"{column_letters(self.column + self.width - 1)}{self.row + self.height - 1}"
        return f"{column_letters(self.column)}{self.row}:{last}"


@dataclass
class Page:
    """`rows` start at A1 and differ in length. Later `areas` paint over earlier ones.

    `widths` are in characters, and 0 hides a column. `heights` are in points, by row.
    `frozen` counts the rows and columns that stay in view. `column_styles` lie under the blocks,
    and reach to the foot of the sheet.
    """

    name: str
    rows: list[Sequence[Content]] = field(default_factory=list)
    areas: list[Area] = field(default_factory=list)
    widths: list[float] = field(default_factory=list)
    heights: dict[int, float] = field(default_factory=dict)
    frozen: tuple[int, int] = (0, 0)
    column_styles: list[Style] = field(default_factory=list)
    header_row: int | None = None
    status_cell: str | None = None
    tab: str | None = None

    def add(self, cells: Sequence[Content] = (), style: Style | None = None) -> int:
        """Append a row, and return its number."""
        self.rows.append(cells)
        if style:
            self.areas.append(Area(style, len(self.rows), width=len(cells)))
        return len(self.rows)
