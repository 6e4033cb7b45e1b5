"""The rows under a header, and their cells. What cannot be read becomes a problem."""

import re
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

from cmcore.formats import cells
from cmcore.formats.cells import BadCell, Numbers
from cmcore.formats.grid import Cell, is_blank
from cmcore.formats.headers import Layout, header_text
from cmcore.formats.vocabulary import SCALES, squeezed
from cmcore.problems import Problem, Severity

_NUMBER_FIELDS = ("realization", "lower", "upper", "overshoot", "user_weight")
_NO_BOUND = re.compile(r"[+-]?(inf(inity)?|∞)", re.IGNORECASE)


class Row(NamedTuple):
    """`cells` reach at least to the last column in use."""

    number: int
    cells: Sequence[Cell]


class Rows:
    def __init__(self, layout: Layout, problems: list[Problem]) -> None:
        self.layout, self.grid, self.problems = layout, layout.grid, problems
        self.headers, self.body = layout.headers, self.grid.rows[layout.row + 1 :]
        self.quantile_columns = [n for columns in layout.answers.values() for n in columns]
        numeric = self.quantile_columns + [layout.fields.get(name, -1) for name in _NUMBER_FIELDS]
        numbers = (row[n] for row in self.body for n in numeric if 0 <= n < len(row))
        self.number = Numbers(numbers, self.grid.delimiter)
        self._parsers: dict[str, Callable[[Cell], Any]] = dict.fromkeys(_NUMBER_FIELDS, self.number)
        self._parsers |= {"lower": self._bound, "upper": self._bound, "include": cells.flag}
        self._parsers |= {"scale": _scale, "groups": _groups}

    def __iter__(self) -> Iterator[Row]:
        """Without the empty ones and the repeated headers."""
        used, width = self.layout.used, len(self.headers)
        usual_width = max(width, min((len(own) for own in self.body if len(own) > 1), default=0))
        for number, own in enumerate(self.body, self.layout.row + 1):
            row = Row(number, own if len(own) > used[-1] else [*own, *[None] * (used[-1] + 1)])
            if all(is_blank(row.cells[n]) for n in used) or self._is_header(row, used):
                continue
            if self.grid.delimiter and len(own) > width and self._is_shifted(own, usual_width):
                found = f"The line has {len(own)} fields, and the header has {width}."
                remedy = f"Put quotes around any value that holds {self.grid.delimiter!r}."
                self.report(row, [], found, remedy)
            else:
                yield row

    def id(self, row: Row, kind: str) -> str:
        column = self.layout.fields[kind]
        id_ = self.cell(cells.identifier, row, column, f"The {kind}'s id")
        if id_ == "":
            self.report(
                row, [column], f"The row has no {kind} id.", "Fill it in, or clear the row."
            )
        return id_ or ""

    def quantiles(self, row: Row, columns: Sequence[int], whose: str) -> list[float | None]:
        try:
            return [self.number(row.cells[n]) for n in columns]
        except BadCell:
            for n in columns:
                self.cell(self.number, row, n, f"The answer of {whose}")
            # The rest of it would only cause further complaints.
            return [None] * len(columns)

    def field(self, row: Row, name: str, id_: str) -> Any:
        column, parse = self.layout.fields[name], self._parsers.get(name, cells.text)
        return self.cell(parse, row, column, f"{self.headers[column]} of {id_!r}")

    def cell(self, parse: Callable[[Cell], Any], row: Row, column: int, what: str) -> Any:
        try:
            return parse(row.cells[column])
        except BadCell as bad:
            self.report(row, [column], f"{what} is {bad.what}.", bad.remedy)
            return None

    def report(
        self, row: Row, columns: list[int], found: str, remedy: str, severity: Severity = "error"
    ) -> None:
        place = self.grid.place(row.number, *columns)
        self.problems.append(Problem(place, found, remedy, severity))

    def _is_header(self, row: Row, used: list[int]) -> bool:
        """A second header that differs from the first is refused: its levels may be numbers."""
        ids = [n for name, n in self.layout.fields.items() if name in ("expert", "item")] or used
        if not all(self._repeats_header(row, n) for n in ids):
            return False
        if changed := [n for n in used if not self._repeats_header(row, n)]:
            if len(ids) < 2:
                return False  # An item may well be called "Item".
            found = "A second table starts here, with other headers."
            self.report(row, changed, found, "Give it a sheet or a file of its own.")
        return True

    def _repeats_header(self, row: Row, column: int) -> bool:
        return header_text(row.cells[column]).casefold() == self.headers[column].casefold()

    def _is_shifted(self, line: Sequence[Cell], usual_width: int) -> bool:
        """An unquoted 3,5 pushes the rest along, and what falls off the end may be empty."""
        last = len(self.headers) - 1
        if not all(map(is_blank, line[last + 1 :])):
            return True
        may_be_split = self.grid.delimiter == "," and last not in self.quantile_columns
        return may_be_split and len(line) > usual_width and not is_blank(line[last])

    def _bound(self, cell: Cell) -> float | None:
        return None if _NO_BOUND.fullmatch(str(cell).strip()) else self.number(cell)


def _scale(cell: Cell) -> str | None:
    if (scale := SCALES.get(squeezed(written := cells.text(cell)))) is None and written:
        raise BadCell(repr(written), "Use uni or log.")
    return scale


def _groups(cell: Cell) -> tuple[str, ...]:
    return tuple(filter(None, (group.strip() for group in cells.text(cell).split(";"))))
