"""Joining what the tables say into one study."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from cmcore.formats.cells import folded
from cmcore.formats.contents import Contents
from cmcore.formats.grid import Grid
from cmcore.formats.headers import Layout, find_layout, row_of_levels
from cmcore.formats.owners import owner_problems, owners
from cmcore.formats.percentages import percentage_problems
from cmcore.formats.register import Register
from cmcore.formats.settings import SettingsSheet
from cmcore.formats.tables import TableReader
from cmcore.model.limits import size_problems
from cmcore.model.origins import Origins, Source
from cmcore.model.study import Expert, Item, Study
from cmcore.problems import Place, Problem, Severity, errors_in, raise_errors
from cmcore.sheets.inputs import ASSESSMENTS, EXPERTS, ITEMS, SETTINGS

INPUT_SHEETS = tuple(map(folded, [EXPERTS.name, ITEMS.name, ASSESSMENTS.name, SETTINGS]))
_HEADERS_WANTED = "Give it headers such as Expert, Item, 5%, 50%, 95%; or Item, Realization."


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
    names = owners(layouts)
    contents.problems += owner_problems(layouts, names)
    for layout, owner in zip(layouts, names, strict=True):
        TableReader(layout, contents, owner).read(levels)
    problems = contents.problems + sheet.problems
    file = next(
        (layout.grid.file for layout in layouts if layout.answers), grids[0].file if grids else ""
    )
    if not contents.levels:
        missing = Problem(Place(file), "There is no table of answers.", _HEADERS_WANTED)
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
            is_meant = folded(grid.sheet) in INPUT_SHEETS or row_of_levels(grid) is not None
            severity: Severity = "error" if is_meant else "note"
            found_text = "The sheet holds no table that cmcore knows, and is not read."
            problems.append(Problem(grid.place(), found_text, _HEADERS_WANTED, severity))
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
