"""Joining what the tables say into one study."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from cmcore.formats.cells import folded
from cmcore.formats.grid import Grid
from cmcore.formats.headers import Layout, find_layout
from cmcore.formats.settings import SettingsSheet
from cmcore.formats.tables import Contents, Fact, TableReader
from cmcore.model.limits import size_problems
from cmcore.model.origins import Origins, Source
from cmcore.model.study import Expert, Item, Study
from cmcore.problems import Place, Problem, errors_in, raise_errors
from cmcore.sheets.inputs import ASSESSMENTS, EXPERTS, ITEMS, SETTINGS
from cmcore.words import listed

INPUT_SHEETS = tuple(map(folded, [EXPERTS.name, ITEMS.name, ASSESSMENTS.name, SETTINGS]))
_HEADERS_WANTED = "Give it headers such as Expert, Item, 5%, 50%, 95%; or Item, Realization."
# Wording may differ from row to row. These change numbers, so they may not.
_MUST_AGREE = (
    "realization",
    "scale",
    "lower",
    "upper",
    "overshoot",
    "include",
    "user_weight",
    "groups",
)


@dataclass(frozen=True)
class Reading:
    """The study as far as it could be read, and the reader's own errors and notes."""

    study: Study | None
    problems: list[Problem]


def assemble(grids: Sequence[Grid], levels: Sequence[float] | None) -> Reading:
    """Raises `StudyError` only where going on makes no sense."""
    contents, sheet = Contents(), SettingsSheet()
    for grid in grids:
        if folded(grid.sheet) == folded(SETTINGS):
            sheet.read(grid)
    layouts = _layouts([g for g in grids if folded(g.sheet) != folded(SETTINGS)], contents.problems)
    for layout in layouts:
        TableReader(layout, contents, levels).read()
    problems = contents.problems + sheet.problems
    file = next(
        (layout.grid.file for layout in layouts if layout.answers), grids[0].file if grids else ""
    )
    if not contents.levels:
        missing = Problem(Place(file), "There is no table of answers.", _HEADERS_WANTED)
        return Reading(None, problems if errors_in(problems) else [*problems, missing])
    pairs = [(answer.expert, answer.item) for answer in contents.answers]
    experts = _Register("expert", contents.experts, pairs, problems)
    items = _Register("item", contents.items, [pair[::-1] for pair in pairs], problems)
    raise_errors(size_problems(len(experts.values), len(items.values), len(contents.levels)))
    all_levels = tuple(sorted(contents.levels))
    values, sources = _values(contents, experts, items, all_levels, problems)
    problems = list(dict.fromkeys(problems))
    origins = Origins(
        file, experts.sources, items.sources, sources, items.realizations, sheet.rules, sheet.places
    )
    study = Study(
        tuple(Expert(id_, **fields) for id_, fields in experts.values.items()),
        tuple(Item(id_, **fields) for id_, fields in items.values.items()),
        all_levels,
        values,
        sheet.settings,
        origins,
        tuple(problem for problem in problems if problem.severity == "note"),
    )
    return Reading(study, problems)


def _layouts(grids: Sequence[Grid], problems: list[Problem]) -> list[Layout]:
    found = [(grid, find_layout(grid)) for grid in grids]
    files_in_use = {grid.file for grid, layout in found if layout}
    for grid, layout in found:
        if layout:
            continue
        if grid.file not in files_in_use:
            problems.append(
                Problem(Place(grid.file), "The file holds no table of a study.", _HEADERS_WANTED)
            )
        elif any(cell is not None for row in grid.rows for cell in row):
            severity: Any = "error" if folded(grid.sheet) in INPUT_SHEETS else "note"
            found_text = "The sheet holds no table that cmcore knows, and is not read."
            problems.append(Problem(grid.place(), found_text, _HEADERS_WANTED, severity))
    return [layout for _, layout in found if layout]


class _Register:
    """The experts, or the items: their fields and sources by id, and the id of each spelling."""

    def __init__(
        self, kind: str, facts: list[Fact], pairs: list[tuple[str, str]], problems: list[Problem]
    ) -> None:
        self.kind, self.problems = kind, problems
        self.values: dict[str, dict[str, Any]] = {}
        self.sources: dict[str, Source] = {}
        self.realizations: dict[str, Source] = {}
        rows = [fact for fact in facts if fact.listed]
        self._check_duplicates(rows)
        self.ids = self._spellings([fact.id for fact in rows], pairs)
        # A file of realizations names only the seeds. Any other list names everything.
        self.is_complete = bool(rows) and not all(map(_is_realization, rows))
        on_list = {fact.id for fact in rows}
        used = [fact for fact in facts if not fact.listed]
        if self.is_complete:
            self.ids = {typed: id_ for typed, id_ in self.ids.items() if id_ in on_list}
            self._check_known([fact for fact in used if fact.id not in self.ids], rows)
            used = [fact for fact in used if fact.id in self.ids]
        elif (answered := {self.ids[fact.id] for fact in used}) - on_list:
            self._check_joined(
                [f for f in rows if f.id not in answered and "realization" in f.values]
            )
        for fact in rows + used if self.is_complete else used + rows:
            self._take(self.ids[fact.id], fact)

    def _take(self, id_: str, fact: Fact) -> None:
        values = self.values.setdefault(id_, {})
        self.sources.setdefault(id_, fact.source)
        for name, value in fact.values.items():
            if values.setdefault(name, value) != value and name in _MUST_AGREE:
                found = f"{self.kind.capitalize()} {id_!r} has two different values of {name}: "
                found += f"{values[name]!r} and {value!r}."
                self.problems.append(Problem(fact.source.place(name), found, "Keep the right one."))
        if "realization" in fact.values:
            self.realizations.setdefault(id_, fact.source)

    def _spellings(self, on_list: list[str], pairs: list[tuple[str, str]]) -> dict[str, str]:
        """Ids that differ in case or spaces are one, unless they are listed or answered apart."""
        partners = defaultdict(set)
        for own, other in pairs:
            partners[own].add(other)
        alike, counts = defaultdict(list), Counter(own for own, _ in pairs)
        for typed in dict.fromkeys([*on_list, *partners]):
            alike[folded(typed)].append(typed)
        ids: dict[str, str] = {}
        declared = set(on_list)
        for spellings in alike.values():
            listed_ones = [typed for typed in spellings if typed in declared]
            others = [other for typed in spellings for other in partners[typed]]
            if (
                len(spellings) == 1
                or len(listed_ones) > 1
                or (not listed_ones and len(set(others)) < len(others))
            ):
                ids |= {typed: typed for typed in spellings}
                continue
            id_ = listed_ones[0] if listed_ones else max(spellings, key=counts.__getitem__)
            ids |= dict.fromkeys(spellings, id_)
            found = f"{listed(map(repr, spellings))} are taken to be the one {self.kind} {id_!r}."
            self.problems.append(Problem(Place(), found, severity="note"))
        return ids

    def _check_duplicates(self, rows: Iterable[Fact]) -> None:
        first: dict[tuple[str, ...], Source] = {}
        for fact in rows:
            source = fact.source
            if (earlier := first.setdefault((fact.id, *source[:2]), source)) is not source:
                found = f"{self.kind.capitalize()} {fact.id!r} is listed twice: also at "
                found += f"{earlier.place('id').cells or 'another place'}."
                self.problems.append(Problem(source.place("id"), found, "Rename or delete one."))

    def _check_known(self, strangers: Iterable[Fact], rows: Sequence[Fact]) -> None:
        home = rows[0].source.sheet or rows[0].source.file
        known = listed((repr(fact.id) for fact in rows), 8)
        for fact in strangers:
            found = f"{self.kind.capitalize()} {fact.id!r} is unknown: {home} lists {known}."
            self.problems.append(
                Problem(fact.source.place("id"), found, "Correct it, or add it there.")
            )

    def _check_joined(self, unanswered: Iterable[Fact]) -> None:
        """A mistyped id would turn a seed into a target."""
        for fact in unanswered:
            found = f"Item {fact.id!r} has a realization, but no answer has that id."
            remedy = "Correct the id, or delete this realization."
            self.problems.append(Problem(fact.source.place("id"), found, remedy))


def _is_realization(fact: Fact) -> bool:
    source = fact.source
    if folded(source.sheet) == folded(ITEMS.name) or source.row is None:
        return False
    return "realization" in source.columns and (
        "realization" in fact.values or not source.columns.keys() & {"unit", "include"}
    )


def _values(
    contents: Contents,
    experts: _Register,
    items: _Register,
    levels: tuple[float, ...],
    problems: list[Problem],
) -> tuple[np.ndarray, dict[tuple[str, str], Source]]:
    expert_at, item_at = ({id_: n for n, id_ in enumerate(r.values)} for r in (experts, items))
    sources: dict[tuple[str, str], Source] = {}
    by_levels = defaultdict(list)
    filled = set()
    for answer in contents.answers:
        if answer.expert not in experts.ids or answer.item not in items.ids:
            continue
        expert, item = pair = experts.ids[answer.expert], items.ids[answer.item]
        if answer.values.count(None) == len(answer.values):
            sources.setdefault(pair, answer.source)
        elif pair in filled:
            found = (
                f"Expert {expert!r} answers item {item!r} twice: also at {sources[pair].place()}."
            )
            place = answer.source.place("expert", "item")
            problems.append(Problem(place, found, "Delete one, or correct its ids."))
        else:
            filled.add(pair)
            sources[pair] = answer.source
            by_levels[answer.levels].append((expert_at[expert], item_at[item], *answer.values))
    values = np.full((len(expert_at), len(item_at), len(levels)), np.nan)
    for own_levels, rows in by_levels.items():
        numbers = np.array(rows, dtype=float)
        expert_rows, item_rows = numbers[:, :2].T.astype(int)[:, :, None]
        values[expert_rows, item_rows, np.searchsorted(levels, own_levels)] = numbers[:, 2:]
    return values, sources
