"""Where each part of a study was read from, so that any later check can name the cell."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from cmcore.problems import Place


class Source(NamedTuple):
    """One row of input. `columns` maps a field's name, or a level, to its column."""

    file: str
    sheet: str
    row: int | None
    columns: Mapping[Hashable, int]

    def place(self, *fields: Hashable) -> Place:
        columns = tuple(self.columns[name] for name in fields if name in self.columns)
        return Place(self.file, self.sheet, self.row, columns)


@dataclass(frozen=True)
class Origins:
    """Keyed by id, so that they outlive `Study.without`. What is missing points at the file."""

    file: str = ""
    experts: Mapping[str, Source] = field(default_factory=dict)
    items: Mapping[str, Source] = field(default_factory=dict)
    answers: Mapping[tuple[str, str], Source] = field(default_factory=dict)
    # Only where a realization stands apart from its item's row, as in an .rls file.
    realizations: Mapping[str, Source] = field(default_factory=dict)
    rules: Mapping[str, Source] = field(default_factory=dict)
    settings: Mapping[str, Place] = field(default_factory=dict)

    def expert(self, expert: str, *fields: str) -> Place:
        return self._place(self.experts.get(expert), *fields)

    def item(self, item: str, *fields: str) -> Place:
        apart = self.realizations.get(item) if fields == ("realization",) else None
        return self._place(apart or self.items.get(item), *fields)

    def answer(self, expert: str, item: str, *levels: float) -> Place:
        return self._place(self.answers.get((expert, item)), *levels)

    def rule(self, name: str, *fields: str) -> Place:
        return self.rules[name].place(*fields) if name in self.rules else Place()

    def setting(self, name: str) -> Place:
        return self.settings.get(name, Place())

    def _place(self, source: Source | None, *fields: Hashable) -> Place:
        return source.place(*fields) if source else Place(self.file)
