"""The cells of a returned form. Rows and columns count from 1."""

import math

from cmcore.formats import cells
from cmcore.formats.grid import Cell, Grid, Percentage, Unreadable
from cmcore.formats.levels import fractions, written_level
from cmcore.problems import Problem


def text_of(cell: Cell) -> str:
    return cell.text if isinstance(cell, Unreadable) else cells.text(cell)


class FormCells:
    """`top` is the row of the headers, and `levels` gives the level of each column of answers."""

    def __init__(self, grid: Grid, top: int, problems: list[Problem]) -> None:
        self.grid, self.problems = grid, problems
        headers = enumerate(map(text_of, grid.rows[top - 1]), 1)
        written = {column: level for column, text in headers if (level := written_level(text))}
        self.levels = dict(zip(written, fractions(list(written.values())) or (), strict=False))
        rows = range(top + 1, len(grid.rows) + 1)
        answers = [self.at(row, column) for row in rows for column in self.levels]
        self._numbers = cells.Numbers(answers, grid.delimiter)

    def at(self, row: int, column: int) -> Cell:
        found = self.grid.rows[row - 1]
        return found[column - 1] if 0 < column <= len(found) else None

    def number(self, row: int, column: int) -> float:
        """NaN if it is empty, or if it cannot be read, which is then among the problems."""
        try:
            value = self._numbers(self.at(row, column))
            if value and isinstance(value, Percentage):
                shown = f"{100 * value:.12g}"
                raise cells.BadCell(
                    f"{shown}%, which may mean {shown} or {value:.12g}",
                    "Format the cell as General, and enter the number in the question's unit.",
                )
        except cells.BadCell as bad:
            place = self.grid.place(row - 1, column - 1)
            self.problems.append(Problem(place, f"The answer is {bad.what}.", bad.remedy))
            return math.nan
        return math.nan if value is None else value
