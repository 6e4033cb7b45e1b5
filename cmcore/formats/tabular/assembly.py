"""Joining what the tables say into one study."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from typing import Any

import numpy as np

from cmcore.formats.cells import Cell, Grid, folded
from cmcore.formats.settings import SettingsSheet
from cmcore.formats.tabular.experts import (
    copy_problems,
    give_plain_ids,
    join_by_name,
    owner_problems,
    owners,
    row_number_problems,
    summary_problems,
)
from cmcore.formats.tabular.format_1 import (
    is_meant,
    own_note,
    pass_over_own_columns,
    without_own_fields,
)
from cmcore.formats.tabular.layout import (
    Layout,
    find_layout,
    has_rising_rows,
    header_text,
    row_of_levels,
)
from cmcore.formats.tabular.quantities import settle_quantities
from cmcore.formats.tabular.records import (
    misnamed_problems,
    read_records,
    records_layout,
    table_named,
)
from cmcore.formats.tabular.register import Register
from cmcore.formats.tabular.rows import Contents, TableReader, with_thresholds_in_unit
from cmcore.formats.tabular.sheets import (
    hidden_problems,
    is_input_sheet,
    is_our_layout,
    passed_over_problems,
    struck_problems,
)
from cmcore.problems import (
    Place,
    Problem,
    Severity,
    doubt,
    errors_in,
    raise_errors,
    with_confirmed,
    without_repeats,
)
from cmcore.study.checks import size_problems
from cmcore.study.inputs import SETTINGS
from cmcore.study.study import Expert, Item, Origins, Pair, Record, Reply, Source, Study

_HEADERS_WANTED = "Give it headers such as Expert, Item, 5%, 50%, 95%; or Item, Realization."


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


def assemble(
    grids: Sequence[Grid], levels: Sequence[float] | None, unread: Sequence[Grid] = ()
) -> Reading:
    """`unread` are the sheets beside them. Raises `StudyError` only where going on is no use."""
    contents, sheet = Contents(), SettingsSheet()
    further, others = [], []
    ours = {grid.file for grid in grids if is_our_layout([grid.sheet])}
    for grid in grids:
        if folded(grid.sheet) == folded(SETTINGS):
            sheet.read(grid)
        elif (table := table_named(grid)) and (grid.file in ours or records_layout(grid, table)):
            further.append(grid)
        else:
            others.append(grid)
    is_format_1 = sheet.format_version == 1
    layouts = _layouts(others, contents.problems)
    contents.problems += pass_over_own_columns(layouts, is_format_1)
    names = owners(layouts)
    contents.problems += owner_problems(layouts, names)
    for layout, owner in zip(layouts, names, strict=True):
        TableReader(layout, contents, owner).read(levels)
    contents.drop_footnotes()
    problems = contents.problems + sheet.problems
    file = next(
        (layout.grid.file for layout in layouts if layout.answers), grids[0].file if grids else ""
    )
    if not contents.levels:
        missing = Problem(
            "no_answers_table", Place(file), "There is no table of answers.", _HEADERS_WANTED
        )
        return Reading(None, problems if errors_in(problems) else [*problems, missing])
    experts, items = _registers(contents, problems)
    records = _records(further, items, is_format_1, problems)
    in_use = {id(layout.grid) for layout in layouts}
    for grid in [*unread, *(grid for grid in others if id(grid) not in in_use)]:
        for problem in misnamed_problems(grid):
            problems.append(replace(problem, severity="note") if is_format_1 else problem)
    problems += [
        *hidden_problems(layouts),
        *struck_problems(layouts, contents, experts, items),
        *passed_over_problems(unread, experts, items, is_format_1),
        *row_number_problems(layouts),
        *copy_problems(contents, names, experts),
    ]
    problems += give_plain_ids(experts)
    problems += summary_problems(layouts, experts)
    all_levels = tuple(sorted(contents.levels))
    values, sources, replies = _values(contents, experts, items, all_levels, problems)
    origins = Origins(
        file, experts.sources, items.sources, sources, items.realizations, sheet.rules, sheet.places
    )
    study = Study(
        tuple(Expert(id_, **fields) for id_, fields in experts.values.items()),
        tuple(Item(id_, **with_thresholds_in_unit(own)) for id_, own in items.values.items()),
        all_levels,
        values,
        sheet.settings,
        origins,
        records=records,
    ).with_replies(replies)
    if is_format_1:
        study = without_own_fields(study, problems)
    by_table = groupby(dict.fromkeys(problems), lambda own: (own.place.file, own.place.sheet))
    return Reading(study, [own for _, alike in by_table for own in without_repeats(alike)])


def _records(
    grids: Sequence[Grid], items: Register, is_format_1: bool, problems: list[Problem]
) -> dict[str, tuple[Record, ...]]:
    records: dict[str, tuple[Record, ...]] = {}
    for grid in grids:
        table = table_named(grid)
        assert table
        if is_format_1 and not is_meant(grid, table, items.values):
            why = "it lacks the headers, or speaks of no item"
            problems.append(own_note(grid.place(), f"The sheet {table.name}", why))
        elif rows := read_records(grid, table, problems):
            records[table.name] = records.get(table.name, ()) + rows
    return records


def _registers(contents: Contents, problems: list[Problem]) -> tuple[Register, Register]:
    join_by_name(contents)
    pairs = [(answer.expert, answer.item) for answer in contents.answers]
    experts = Register("expert", contents.experts, pairs, problems)
    items = Register("item", contents.items, [pair[::-1] for pair in pairs], problems)
    raise_errors(size_problems(len(experts.facts), len(items.facts), len(contents.levels)))
    problems += settle_quantities(items, contents.answers)
    experts.gather()
    items.gather()
    return experts, items


def _layouts(grids: Sequence[Grid], problems: list[Problem]) -> list[Layout]:
    found = [(grid, find_layout(grid)) for grid in grids]
    layouts = [layout for _, layout in found if layout]
    files_in_use = {layout.grid.file for layout in layouts}
    for grid, layout in found:
        if layout:
            continue
        if grid.file not in files_in_use:
            is_one_sheet = len(grids) == 1 and grid.sheet
            place = grid.place() if is_one_sheet else Place(grid.file)
            found_text = f"The {'sheet' if is_one_sheet else 'file'} holds no table of a study."
            problems.append(Problem("no_table", place, found_text, _HEADERS_WANTED))
            continue
        is_input = is_input_sheet(grid.sheet) and not table_named(grid)
        is_needed = is_input or row_of_levels(grid) is not None
        is_headless = not is_needed and not grid.hidden and has_rising_rows(grid)
        if is_headless and _may_belong(grid, layouts):
            found_text = "The sheet looks like answers, but has no headers that cmcore knows."
            entry = "pass over sheets without headers"
            problems.append(
                doubt("sheet_not_read", grid.place(), found_text, _HEADERS_WANTED, entry)
            )
        elif any(cell is not None for row in grid.rows for cell in row):
            severity: Severity = "error" if is_needed else "note"
            found_text = "The sheet holds no table that cmcore knows, and is not read."
            problems.append(
                Problem("sheet_not_read", grid.place(), found_text, _HEADERS_WANTED, severity)
            )
    return layouts


def _may_belong(grid: Grid, layouts: Sequence[Layout]) -> bool:
    """Measurements and budgets have rising numbers too, but not the study's experts or items."""
    if any(layout.lacks_expert_column for layout in layouts):
        return True  # One more expert, who may have called the items otherwise.
    ids: list[Cell] = [item for layout in layouts for item in layout.answers]
    for layout in layouts:
        for name in layout.fields.keys() & {"expert", "item", "name"}:
            ids += layout.filled(layout.fields[name])
    known = {folded(header_text(id_)) for id_ in set(ids)} - {""}
    return any(folded(header_text(cell)) in known for row in grid.rows for cell in row[:4])


def _values(
    contents: Contents,
    experts: Register,
    items: Register,
    levels: tuple[float, ...],
    problems: list[Problem],
) -> tuple[np.ndarray, dict[Pair, Source], dict[Pair, list[Reply]]]:
    """The first round's answers, and all replies of the pairs that have more than that."""
    expert_at, item_at = ({id_: n for n, id_ in enumerate(r.values)} for r in (experts, items))
    sources: dict[Pair, Source] = {}
    by_levels = defaultdict(list)
    filled: dict[tuple[Pair, int], Source] = {}
    replies: dict[Pair, list[Reply]] = {
        (experts.ids[answer.expert], items.ids[answer.item]): []
        for answer in contents.answers
        if answer.round > 1 or answer.rationale
        if answer.expert in experts.ids and answer.item in items.ids
    }
    for answer in contents.answers:
        if answer.expert not in experts.ids or answer.item not in items.ids:
            continue
        expert, item = pair = experts.ids[answer.expert], items.ids[answer.item]
        if answer.values.count(None) == len(answer.values) and not answer.rationale:
            sources.setdefault(pair, answer.source)
        elif (first := filled.setdefault((pair, answer.round), answer.source)) is not answer.source:
            found = f"Expert {expert!r} answers item {item!r} twice: also at {first.place()}."
            place = answer.source.place("expert", "item")
            remedy = "Delete one, correct its ids, or give each its Round."
            problems.append(Problem("answered_twice", place, found, remedy))
        elif pair in replies:
            sources[pair] = answer.source
            given = dict(zip(answer.levels, answer.values, strict=True))
            own = tuple(None if (v := given.get(level)) is None else float(v) for level in levels)
            replies[pair].append(Reply(answer.round, own, answer.rationale, answer.source))
        else:
            sources[pair] = answer.source
            by_levels[answer.levels].append((expert_at[expert], item_at[item], *answer.values))
    values = np.full((len(expert_at), len(item_at), len(levels)), np.nan)
    for own_levels, rows in by_levels.items():
        numbers = np.array(rows, dtype=float)
        expert_rows, item_rows = numbers[:, :2].T.astype(int)[:, :, None]
        values[expert_rows, item_rows, np.searchsorted(levels, own_levels)] = numbers[:, 2:]
    return values, sources, replies
