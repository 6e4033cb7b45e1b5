"""The one table reader: from a layout's rows to what they say about experts, items and answers."""

import re
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import PurePath
from typing import Any, NamedTuple

from cmcore.formats import cells
from cmcore.formats.cells import BadCell, Numbers, folded
from cmcore.formats.grid import Cell, is_blank
from cmcore.formats.header_checks import column_levels, header_problems
from cmcore.formats.headers import EXPERT_FIELDS, ITEM_FIELDS, Layout, squeezed
from cmcore.model.origins import Source
from cmcore.problems import Place, Problem, Severity

_NUMBER_FIELDS = ("realization", "lower", "upper", "overshoot", "user_weight")
_SCALES = {"uni": "uni", "uniform": "uni", "lin": "uni", "linear": "uni"}
_SCALES |= {"log": "log", "loguniform": "log", "logarithmic": "log"}
_NO_BOUND = re.compile(r"[+-]?(inf(inity)?|∞)", re.IGNORECASE)


class Fact(NamedTuple):
    """What one row says about an expert or an item. `listed` rows are those of a list of them."""

    id: str
    values: dict[str, Any]
    source: Source
    listed: bool


class Answer(NamedTuple):
    expert: str
    item: str
    levels: tuple[float, ...]
    values: list[float | None]
    source: Source


@dataclass
class Contents:
    """All that the tables of a study say, with ids as they were typed."""

    experts: list[Fact] = field(default_factory=list)
    items: list[Fact] = field(default_factory=list)
    answers: list[Answer] = field(default_factory=list)
    levels: set[float] = field(default_factory=set)
    problems: list[Problem] = field(default_factory=list)


class TableReader:
    def __init__(self, layout: Layout, contents: Contents, levels: Sequence[float] | None) -> None:
        self.layout, self.grid, self.contents = layout, layout.grid, contents
        self.fields, self.headers, self.given_levels = layout.fields, layout.headers, levels
        numeric = [n for columns in layout.answers.values() for n in columns]
        numeric += [self.fields[name] for name in _NUMBER_FIELDS if name in self.fields]
        numbers = (
            row[n] for row in self.grid.rows[layout.row + 1 :] for n in numeric if n < len(row)
        )
        self.number = Numbers(numbers, self.grid.delimiter)
        self.columns: dict[Hashable, int] = {name: n + 1 for name, n in self.fields.items()}
        self._told: set[tuple[Any, ...]] = set()

    def read(self) -> None:
        self.contents.problems += header_problems(self.layout)
        if self.layout.answers:
            self._read_answers()
            return
        kind = self.layout.kind[:-1]
        fields = (*(EXPERT_FIELDS if kind == "expert" else ITEM_FIELDS), "include")
        for number, row in self._rows():
            if id_ := self._id(number, row, kind):
                self._tell(kind, id_, fields, number, row, listed=True)

    def _rows(self) -> Iterator[tuple[int, Sequence[Cell]]]:
        header, used = self.grid.rows[self.layout.row], self.layout.used
        for number in range(self.layout.row + 1, len(self.grid.rows)):
            row = self.grid.rows[number]
            if not row or row == header:
                continue
            if self.grid.delimiter and not all(map(is_blank, row[len(header) :])):
                found = f"The line has {len(row)} fields, and the header has {len(header)}."
                remedy = f"Put quotes around any value that holds {self.grid.delimiter!r}."
                self._report(self.grid.place(number), found, remedy)
                continue
            if len(row) <= used[-1]:
                row = [*row, *[None] * (used[-1] + 1 - len(row))]
            if not all(is_blank(row[n]) for n in used):
                yield number, row

    def _read_answers(self) -> None:
        groups = []
        for item, written in self.layout.answers.items():
            if levels := column_levels(
                self.layout, written, self.given_levels, self.contents.problems
            ):
                columns = self.columns | {
                    level: n + 1 for level, n in zip(levels, written, strict=True)
                }
                groups.append((item, levels, list(written), columns))
                self.contents.levels.update(levels)
        if self.layout.kind == "wide" and "expert" not in self.fields:
            found = "The table has no Expert column, so names are the ids, and results show them."
            self._report(Place(), found, "Add a column Expert to keep them private.", "note")
        quantiles = [n for _, _, positions, _ in groups for n in positions]
        for number, row in self._rows() if groups else ():
            if self._is_remark(row, quantiles):
                found = "The row has no answer and lacks an id, so it is passed over."
                self._report(self.grid.place(number), found, "", "note")
                continue
            expert = self._expert(number, row)
            for item, levels, positions, columns in groups:
                if (item := item or self._id(number, row, "item")) and expert:
                    values = self._quantiles(number, row, positions, f"{expert!r} on {item!r}")
                    source = self.grid.source(number, columns)
                    self.contents.answers.append(Answer(expert, item, levels, values, source))
                    self._tell("item", item, ITEM_FIELDS, number, row)
                    self._tell("expert", expert, EXPERT_FIELDS, number, row)

    def _is_remark(self, row: Sequence[Cell], quantiles: list[int]) -> bool:
        ids = [self.fields[name] for name in ("expert", "item") if name in self.fields]
        rest = [*quantiles, *([self.fields["realization"]] if "realization" in self.fields else [])]
        return any(is_blank(row[n]) for n in ids) and all(is_blank(row[n]) for n in rest)

    def _expert(self, number: int, row: Sequence[Cell]) -> str:
        if "expert" in self.fields:
            return self._id(number, row, "expert")
        if self.layout.kind == "long":
            return _owner(self.layout)
        parts = [n for name, n in self.fields.items() if name in ("first_name", "last_name")]
        parts = sorted(parts, key=lambda n: n != self.fields.get("first_name")) or [
            self.fields["name"]
        ]
        name = " ".join(self._cell(cells.text, number, row, n, "The name") or "" for n in parts)
        if not name.strip():
            self._report(self.grid.place(number, *parts), "The name is empty.", "Fill it in.")
        return name.strip()

    def _id(self, number: int, row: Sequence[Cell], kind: str) -> str:
        column = self.fields[kind]
        id_ = self._cell(cells.identifier, number, row, column, f"The {kind}'s id")
        if id_ == "":
            found = f"The row has no {kind} id."
            self._report(self.grid.place(number, column), found, "Fill it in, or clear the row.")
        return id_ or ""

    def _quantiles(
        self, number: int, row: Sequence[Cell], positions: list[int], whose: str
    ) -> list[float | None]:
        try:
            return [self.number(row[n]) for n in positions]
        except BadCell:
            for n in positions:
                self._cell(self.number, number, row, n, f"The answer of {whose}")
            # The rest of it would only cause further complaints.
            return [None] * len(positions)

    def _tell(
        self,
        kind: str,
        id_: str,
        names: Sequence[str],
        number: int,
        row: Sequence[Cell],
        listed: bool = False,
    ) -> None:
        given = {name: self.fields[name] for name in names if name in self.fields}
        # A long table repeats itself on every row.
        telling = (kind, id_, *(repr(row[n]) for n in given.values()))
        if not listed and telling in self._told:
            return
        self._told.add(telling)
        values = {
            name: self._cell(self._parser(name), number, row, n, f"{self.headers[n]} of {id_!r}")
            for name, n in given.items()
        }
        # ELICIPY gives its targets a realization of 0.
        if folded(values.pop("role", None) or "") == "target":
            values["realization"] = None
        known = {name: value for name, value in values.items() if value not in (None, "", ())}
        columns = (
            {**self.columns, "id": self.columns[kind]} if kind in self.columns else self.columns
        )
        facts = self.contents.experts if kind == "expert" else self.contents.items
        facts.append(Fact(id_, known, self.grid.source(number, columns), listed))

    def _parser(self, name: str) -> Any:
        if name in ("lower", "upper"):
            return lambda cell: (
                None if _NO_BOUND.fullmatch(str(cell).strip()) else self.number(cell)
            )
        if name in _NUMBER_FIELDS:
            return self.number
        return {"include": cells.flag, "scale": _scale, "groups": _groups}.get(name, cells.text)

    def _cell(self, parse: Any, number: int, row: Sequence[Cell], column: int, what: str) -> Any:
        try:
            return parse(row[column])
        except BadCell as bad:
            self._report(self.grid.place(number, column), f"{what} is {bad.what}.", bad.remedy)
            return None

    def _report(self, place: Place, found: str, remedy: str, severity: Severity = "error") -> None:
        self.contents.problems.append(Problem(place, found, remedy, severity))


def _owner(layout: Layout) -> str:
    """With no Expert column, a sheet or a file holds one expert, and is named after them."""
    grid = layout.grid
    unnamed = re.fullmatch(
        r"(sheet|blad|feuil|tabelle|hoja|foglio) ?\d*|answers|", folded(grid.sheet)
    )
    return PurePath(grid.file).stem if unnamed and grid.file else grid.sheet.strip()


def _scale(cell: Cell) -> str | None:
    if (scale := _SCALES.get(squeezed(written := cells.text(cell)))) is None and written:
        raise BadCell(repr(written), "Use uni or log.")
    return scale


def _groups(cell: Cell) -> tuple[str, ...]:
    return tuple(filter(None, (group.strip() for group in cells.text(cell).split(";"))))
