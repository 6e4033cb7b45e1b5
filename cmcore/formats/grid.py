"""A sheet, file or range as rows of cells. Every layout becomes these."""

import datetime
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass

from cmcore.model.origins import Source
from cmcore.problems import Place

UNSTORED_FORMULA = "a formula with no stored value"


@dataclass(frozen=True)
class Unreadable:
    """An error cell, or a formula that was never calculated. It must not pass for empty."""

    text: str


class Percentage(float):
    """A number that its cell shows as a percentage: 0.05 for 5%."""


Cell = str | float | bool | datetime.date | datetime.time | datetime.timedelta | Unreadable | None


@dataclass(frozen=True)
class Grid:
    """`rows[0][0]` is A1. A text file has no sheet, and a row for each line.

    `delimiter` is that of a CSV file. A grid that is not `placed` has no cells or lines to name.
    """

    file: str
    sheet: str
    rows: Sequence[Sequence[Cell]]
    delimiter: str = ""
    placed: bool = True
    # 0 where the header row is not in the file, as in an .rls.
    first_line: int = 1

    def place(self, row: int | None = None, *columns: int) -> Place:
        """Rows and columns count from 0 here."""
        if row is None or not self.placed:
            return Place(self.file, self.sheet if self.placed else "")
        return Place(
            self.file, self.sheet, row + self.first_line, tuple(column + 1 for column in columns)
        )

    def source(self, row: int, columns: Mapping[Hashable, int]) -> Source:
        """`columns` count from 1, as they are shared by all the rows of a table."""
        if not self.placed:
            return Source(self.file, "", None, {})
        return Source(self.file, self.sheet, row + self.first_line, columns)


def is_blank(cell: Cell) -> bool:
    return cell is None or (isinstance(cell, str) and not cell.strip())
