"""Joining what the tables say into one study."""

import re
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import PurePath
from typing import Any, NamedTuple

import numpy as np

from cmcore.formats.cells import Grid, Percentage, folded
from cmcore.formats.settings import SettingsSheet
from cmcore.formats.tabular.layout import Layout, find_layout, row_of_levels
from cmcore.formats.tabular.register import Register
from cmcore.formats.tabular.rows import Contents, TableReader, read_records
from cmcore.problems import Place, Problem, Severity, errors_in, raise_errors, with_confirmed
from cmcore.study.checks import size_problems
from cmcore.study.inputs import FURTHER_TABLES, INPUT_SHEETS, SETTINGS
from cmcore.study.study import Expert, Item, Origins, Source, Study
from cmcore.words import listed

_HEADERS_WANTED = "Give it headers such as Expert, Item, 5%, 50%, 95%; or Item, Realization."

_UNNAMED = re.compile(r"(sheet|blad|feuil|tabelle|hoja|foglio) ?\d*|answers|")


@dataclass(frozen=True)
class Reading:
    """The study as far as it could be read, and the reader's own errors and notes."""

    study: Study | None
    problems: list[Problem]

    def under(self, **settings: Any) -> "Reading":
        """With these settings changed. What they confirm is a note, and the study has the notes."""
        if self.study is None:
            return self
        study = self.study.with_settings(**settings)
        problems = with_confirmed(self.problems, study.settings.confirmed)
        notes = tuple(problem for problem in problems if problem.severity == "note")
        return Reading(study if notes == study.notes else replace(study, notes=notes), problems)


def is_input_sheet(name: str) -> bool:
    return folded(name) in map(folded, INPUT_SHEETS)


def assemble(grids: Sequence[Grid], levels: Sequence[float] | None) -> Reading:
    """Raises `StudyError` only where going on makes no sense."""
    contents, sheet = Contents(), SettingsSheet()
    further = {folded(table.name): table for table in FURTHER_TABLES}
    records, others = {}, []
    for grid in grids:
        if folded(grid.sheet) == folded(SETTINGS):
            sheet.read(grid)
        elif table := further.get(folded(grid.sheet)):
            records[table.name] = read_records(grid, table, contents.problems)
        else:
            others.append(grid)
    layouts = _layouts(others, contents.problems)
    names = owners(layouts)
    contents.problems += owner_problems(layouts, names)
    for layout, owner in zip(layouts, names, strict=True):
        TableReader(layout, contents, owner).read(levels)
    problems = contents.problems + sheet.problems
    file = next(
        (layout.grid.file for layout in layouts if layout.answers), grids[0].file if grids else ""
    )
    if not contents.levels:
        missing = Problem(
            "no_answers_table", Place(file), "There is no table of answers.", _HEADERS_WANTED
        )
        return Reading(None, problems if errors_in(problems) else [*problems, missing])
    pairs = [(answer.expert, answer.item) for answer in contents.answers]
    experts = Register("expert", contents.experts, pairs, problems)
    items = Register("item", contents.items, [pair[::-1] for pair in pairs], problems)
    raise_errors(size_problems(len(experts.values), len(items.values), len(contents.levels)))
    all_levels = tuple(sorted(contents.levels))
    values, sources = _values(contents, experts, items, all_levels, problems)
    problems = list(dict.fromkeys([*problems, *percentage_problems(contents, items.ids)]))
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
        records={name: rows for name, rows in records.items() if rows},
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
                Problem(
                    "no_table",
                    Place(grid.file),
                    "The file holds no table of a study.",
                    _HEADERS_WANTED,
                )
            )
        elif any(cell is not None for row in grid.rows for cell in row):
            is_meant = is_input_sheet(grid.sheet) or row_of_levels(grid) is not None
            severity: Severity = "error" if is_meant else "note"
            found_text = "The sheet holds no table that cmcore knows, and is not read."
            problems.append(
                Problem("sheet_not_read", grid.place(), found_text, _HEADERS_WANTED, severity)
            )
    return [layout for _, layout in found if layout]


def _values(
    contents: Contents,
    experts: Register,
    items: Register,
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
            problems.append(
                Problem("answered_twice", place, found, "Delete one, or correct its ids.")
            )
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


def owners(layouts: Sequence[Layout]) -> list[str]:
    """For each layout; empty for those that name their experts."""
    grids = [layout.grid for layout in layouts if layout.lacks_expert_column]
    in_file = Counter(grid.file for grid in grids)
    with_name = Counter(folded(grid.sheet) for grid in grids)

    def owner(file: str, sheet: str) -> str:
        says_nothing = in_file[file] == 1 and _UNNAMED.fullmatch(folded(sheet))
        is_of_a_template = with_name[folded(sheet)] > 1
        names = [sheet.strip(), PurePath(file).stem]
        if says_nothing or is_of_a_template:
            names.reverse()
        return names[0] or names[1] or "Expert"

    return [
        owner(layout.grid.file, layout.grid.sheet) if layout.lacks_expert_column else ""
        for layout in layouts
    ]


def owner_problems(layouts: Sequence[Layout], names: Sequence[str]) -> Iterator[Problem]:
    """Beside a table of all experts, one without any is as likely to hold their pooled answers."""
    has_experts = any(layout.answers and not layout.lacks_expert_column for layout in layouts)
    for layout, name in zip(layouts, names, strict=True):
        if name and has_experts:
            found = "This table of answers has no Expert column, and others have."
            remedy = f"Add one if {name!r} is an expert; if not, move the table elsewhere."
            yield Problem("no_expert_column", layout.grid.place(layout.row), found, remedy)
    if any(names):
        experts = listed(map(repr, dict.fromkeys(filter(None, names))), 30)
        found = f"The experts are named after their sheets or files: {experts}."
        yield Problem("experts_from_file_names", Place(), found, severity="note")


class _Number(NamedTuple):
    value: float
    source: Source
    field: Hashable

    def __str__(self) -> str:
        is_percentage = isinstance(self.value, Percentage)
        return f"{100 * self.value:.12g}%" if is_percentage else f"{self.value:.12g}"


def percentage_problems(contents: Contents, item_ids: Mapping[str, str]) -> Iterator[Problem]:
    """Whichever way of writing is the rarer on an item gets the blame."""
    for item, numbers in _items_with_percentages(contents, item_ids).items():
        percentages = [number for number in numbers if isinstance(number.value, Percentage)]
        largest = max(abs(number.value) for number in percentages)
        # A plain number that passes for a fraction of the same size is one.
        limit = min(max(1, 2 * largest), 10 * largest)
        plain = [number for number in numbers if abs(number.value) > limit]
        odd, usual = sorted([plain, percentages], key=len)
        for number in odd:
            found = f"Item {item!r} has {number} here, but {usual[0]} at "
            found += f"{usual[0].source.place(usual[0].field)}. A cell that shows 5% holds 0.05."
            remedy = "Write all of the item's numbers as percentages, or none."
            yield Problem("mixed_percentages", number.source.place(number.field), found, remedy)


def _items_with_percentages(
    contents: Contents, item_ids: Mapping[str, str]
) -> dict[str, list[_Number]]:
    def every_number() -> Iterator[tuple[str, float | None, Source, Hashable]]:
        for answer in contents.answers:
            for level, value in zip(answer.levels, answer.values, strict=True):
                yield answer.item, value, answer.source, level
        for fact in contents.items:
            yield fact.id, fact.values.get("realization"), fact.source, "realization"

    wanted = {
        item_ids.get(typed)
        for typed, value, _, _ in every_number()
        if isinstance(value, Percentage) and value
    }
    numbers = defaultdict(list)
    for typed, value, source, field in every_number() if wanted else ():
        if value and typed in item_ids and item_ids[typed] in wanted:
            numbers[item_ids[typed]].append(_Number(value, source, field))
    return numbers
