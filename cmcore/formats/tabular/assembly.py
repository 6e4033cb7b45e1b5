"""Joining what the tables say into one study."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import groupby
from typing import Any

import numpy as np

from cmcore.formats.cells import Grid, folded
from cmcore.formats.settings import SettingsSheet
from cmcore.formats.tabular.choices import Choices, apply_choices
from cmcore.formats.tabular.experts import (
    copy_problems,
    give_plain_ids,
    join_by_name,
    join_forms_by_name,
    owner_problems,
    owners,
    row_number_problems,
    summary_problems,
)
from cmcore.formats.tabular.format_1 import (
    faulty_table_note,
    is_meant,
    may_be_notes,
    own_note,
    pass_over_own_columns,
    with_own_as_notes,
    without_faulty_tables,
    without_own_fields,
)
from cmcore.formats.tabular.four_point import stretch
from cmcore.formats.tabular.quantities import settle_quantities
from cmcore.formats.tabular.records import (
    misnamed_problems,
    read_records,
    records_layout,
    table_named,
)
from cmcore.formats.tabular.register import Register
from cmcore.formats.tabular.roles import HEADERS_WANTED, described
from cmcore.formats.tabular.rows import Answer, Contents, TableReader, with_thresholds_in_unit
from cmcore.formats.tabular.sheets import (
    hidden_problems,
    is_input_sheet,
    is_our_layout,
    passed_over_problems,
    struck_problems,
)
from cmcore.formats.tabular.tables import find_tables
from cmcore.problems import (
    Place,
    Problem,
    errors_in,
    raise_errors,
    with_confirmed,
    without_repeats,
)
from cmcore.study.checks import size_problems
from cmcore.study.inputs import SETTINGS
from cmcore.study.study import Expert, Item, Origins, Pair, Record, Reply, Source, Study


@dataclass(frozen=True)
class Reading:
    """The study as far as it could be read, and the reader's own errors and notes.

    `roles` gives lines that say what each table and column was taken for.
    """

    study: Study | None
    problems: list[Problem]
    roles: Callable[[], list[str]] = field(default=list, compare=False)

    def under(self, **settings: Any) -> "Reading":
        """With these settings changed. What they confirm is a note, and the study has the notes."""
        if self.study is None:
            return self
        study = self.study.with_settings(**settings)
        problems = with_confirmed(self.problems, study.settings.confirmed)
        notes = tuple(problem for problem in problems if problem.severity == "note")
        study = study if notes == study.notes else replace(study, notes=notes)
        return Reading(study, problems, self.roles)


def with_choices(
    grids: Sequence[Grid], choices: Choices, of_one_study: bool = True
) -> tuple[list[Grid], list[Problem]]:
    """They are not meant for Settings, the further tables, or sheets that are not read."""
    ours = {grid.file for grid in grids if is_our_layout([grid.sheet])}
    meant = [
        n
        for n, grid in enumerate(grids)
        if folded(grid.sheet) != folded(SETTINGS)
        if grid.file not in ours or (is_input_sheet(grid.sheet) and not table_named(grid))
    ]
    edited, problems = apply_choices([grids[n] for n in meant], choices, of_one_study)
    at = dict(zip(meant, edited, strict=True))
    return [at.get(n, grid) for n, grid in enumerate(grids)], problems


def assemble(
    grids: Sequence[Grid],
    levels: Sequence[float] | None,
    unread: Sequence[Grid] = (),
    may_stray: Collection[str] = (),
) -> Reading:
    """Raises `StudyError` only where going on is no use.

    `unread` are the sheets beside them. The files that `may_stray` just lay in the study's folder.
    """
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
    layouts = find_tables(others, contents.problems, may_stray)
    tables = (records_layout(grid, table) for grid in further if (table := table_named(grid)))
    roles = partial(described, [*layouts, *filter(None, tables)])
    contents.problems += join_forms_by_name(layouts)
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
            "no_answers_table", Place(file), "There is no table of answers.", HEADERS_WANTED
        )
        return Reading(None, problems if errors_in(problems) else [*problems, missing], roles)
    experts, items = _registers(contents, problems)
    records = _records(further, items, is_format_1, problems)
    in_use = {id(layout.grid) for layout in layouts}
    for grid in [*unread, *(grid for grid in others if id(grid) not in in_use)]:
        problems += misnamed_problems(grid)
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
        study = without_faulty_tables(without_own_fields(study, problems), further, problems)
        problems = list(with_own_as_notes(problems, ours))
    by_table = groupby(dict.fromkeys(problems), lambda own: (own.place.file, own.place.sheet))
    return Reading(study, [own for _, alike in by_table for own in without_repeats(alike)], roles)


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
            continue
        rows = read_records(grid, table, own := list[Problem]())
        if is_format_1 and (faults := errors_in(own)) and may_be_notes(grid, table):
            rows, own = (), [faulty_table_note(table, faults[0])]
        problems += own
        if rows:
            records[table.name] = records.get(table.name, ()) + rows
    return records


def _registers(contents: Contents, problems: list[Problem]) -> tuple[Register, Register]:
    join_by_name(contents)
    answers = contents.answers
    parts = [(own.round, own.levels) if own.is_part else own.round for own in answers]
    who, what = [own.expert for own in answers], [own.item for own in answers]
    experts = Register("expert", contents.experts, zip(who, what, parts, strict=True), problems)
    items = Register("item", contents.items, zip(what, who, parts, strict=True), problems)
    raise_errors(size_problems(len(experts.facts), len(items.facts), len(contents.levels)))
    problems += settle_quantities(items, contents.answers)
    experts.gather()
    items.gather()
    problems += stretch(answers, experts, items)
    return experts, items


def _whole_answers(
    answers: Sequence[Answer], experts: Register, items: Register
) -> Iterator[Answer]:
    """With the rows of each answer joined. A second row for one level stays apart."""
    begun: dict[tuple[Any, ...], Answer] = {}
    repeats = []
    for answer in answers:
        if not answer.is_part:
            yield answer
            continue
        key = experts.ids.get(answer.expert), items.ids.get(answer.item), answer.round
        if (whole := begun.setdefault(key, answer)) is answer:
            continue
        given = {k: v for k, v in zip(whole.levels, whole.values, strict=True) if v is not None}
        if answer.levels[0] in given:
            repeats.append(answer)
        else:
            reasons = dict.fromkeys(filter(None, [*whole.rationale.split("\n"), answer.rationale]))
            levels, values = (*given, *answer.levels), [*given.values(), *answer.values]
            begun[key] = whole._replace(levels=levels, values=values, rationale="\n".join(reasons))
    yield from [*begun.values(), *repeats]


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
    for answer in _whole_answers(contents.answers, experts, items):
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
