"""The tables among a study's sheets and files, and what is said of those that hold none."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from pathlib import PurePath

from cmcore.formats.cells import Cell, Grid, folded, is_blank
from cmcore.formats.tabular.choices import Unsettled
from cmcore.formats.tabular.headers import header_text, row_of_levels, top_rows
from cmcore.formats.tabular.layout import Layout, cell_at, expert_count, find_layout, rising_columns
from cmcore.formats.tabular.records import table_named
from cmcore.formats.tabular.roles import HEADERS_WANTED, likely_realizations, missing_role
from cmcore.formats.tabular.sheets import holds_settings, is_input_sheet
from cmcore.formats.tabular.vocabulary import MUST_AGREE, field_of, wide_columns
from cmcore.problems import Place, Problem, doubt
from cmcore.words import listed

_IDS = ("expert", "name", "first_name", "last_name", "item", "level", "round")


def find_tables(
    grids: Sequence[Grid], problems: list[Problem], may_stray: Collection[str]
) -> list[Layout]:
    found = list(zip(grids, _with_answer_settled(grids, problems), strict=True))
    has_answers = any(layout and layout.answers for _, layout in found)
    listed_items = _ids([own for _, own in found if own and not own.answers], "item")
    layouts = [
        own
        for _, own in found
        if own and not _lacks_a_role(own, has_answers, listed_items, problems)
    ]
    files_in_use = {layout.grid.file for _, layout in found if layout}
    others = [grid for grid, layout in found if not layout]
    strays = {grid.file for grid in others if grid.file in may_stray and has_answers} - files_in_use
    strays -= {grid.file for grid in others if strays and _may_be_part(grid, layouts)}
    if strays:
        said = f"Passed over, as no part of the study: {listed(sorted(strays), 5)}."
        problems.append(Problem("files_passed_over", Place(), said, severity="note"))
    for grid in (grid for grid in others if grid.file not in strays):
        is_input = is_input_sheet(grid.sheet) and not table_named(grid)
        is_needed = is_input or row_of_levels(grid) is not None
        is_filled = any(cell is not None for row in grid.rows for cell in row)
        if grid.file not in files_in_use:
            is_one_sheet = len(grids) == 1 and grid.sheet
            place = grid.place() if is_one_sheet else Place(grid.file)
            said = f"The {'sheet' if is_one_sheet else 'file'} holds no table of a study."
            plain = Problem("no_table", place, said, HEADERS_WANTED)
            problems.append(missing_role(grid, _ids(layouts, "item")) or plain)
        elif not is_needed and not grid.hidden and _may_hold_answers(grid, layouts):
            said = "The sheet looks like answers, but has no headers that cmcore knows."
            entry = "pass over sheets without headers"
            bare = Unsettled("sheet_not_read", grid.place(), said, HEADERS_WANTED)
            told = missing_role(grid, (), said) or bare
            problem = doubt(told.code, told.place, told.found, told.remedy, entry)
            problems.append(Unsettled(**vars(problem), pairs=told.pairs))
        elif is_filled:
            said = "The sheet holds no table that cmcore knows, and is not read."
            plain = Problem("sheet_not_read", grid.place(), said, HEADERS_WANTED)
            puzzle = (
                missing_role(grid, _ids(layouts, "item")) if is_needed or not has_answers else None
            )
            problems.append(puzzle or (plain if is_needed else replace(plain, severity="note")))
    if not any(map(_realization_columns, layouts)):
        for layout in [own for own in layouts if "item" in own.fields and own.unused][:1]:
            problems += likely_realizations(layout)
    return layouts


def _realization_columns(layout: Layout) -> list[int]:
    roles = [layout.fields, *layout.details.values()]
    return [own["realization"] for own in roles if "realization" in own]


def _with_answer_settled(grids: Sequence[Grid], problems: list[Problem]) -> Iterator[Layout | None]:
    """Each grid's layout. A column Answer must not make seeds of targets unawares.

    It is the user's own if the study has realizations elsewhere, and on one expert's table.
    """
    layouts = list(map(find_layout, grids))
    has_others = any(
        {*_realization_columns(own)} - {own.headed("answer")} for own in layouts if own
    )
    for layout in layouts:
        if not layout or layout.headed("answer") != layout.fields.get("realization", -1):
            yield layout
        elif has_others or layout.lacks_expert_column:
            del layout.fields["realization"]
            yield layout if len(layout.used) > 1 else None
        else:
            found = "The column Answer is taken for the realizations, so its items are seeds."
            remedy = "If it holds something else, give it another header."
            place = layout.grid.place(layout.row, layout.fields["realization"])
            problems.append(Problem("answer_as_realization", place, found, remedy, "note"))
            yield layout


def _lacks_a_role(
    layout: Layout, has_answers: bool, item_ids: Collection[str], problems: list[Problem]
) -> bool:
    """Answers whose experts are not found can pass for one expert's, or for a list of items."""
    is_suspect = not has_answers
    if (layout.lacks_expert_column and "item" in layout.fields) or "level" in layout.fields:
        ids = [n for role, n in layout.fields.items() if role in _IDS]
        who = layout.fields.get("expert")  # An empty one, as under a merged cell, is told later.
        named = (row for _, row in layout.body if who is None or not is_blank(cell_at(row, who)))
        rows = [tuple(cell_at(row, n) for n in ids) for row in named if any(row)]
        levels = layout.answers.get("", {}).values()
        is_suspect = len(rows) > 1.4 * len(set(rows)) or len({*map(repr, levels)}) < len(levels)
    puzzle = missing_role(layout.grid, item_ids) if is_suspect else None
    if puzzle and not {"expert", "level", "q1", "value"}.isdisjoint(dict(puzzle.pairs)):
        problems.append(puzzle)
        return True
    return False


def is_like_a_study(grid: Grid) -> bool:
    """By itself: it has levels or rising numbers, settings, or a header that changes results."""
    rows = [headers for _, headers in top_rows(grid)]
    return (
        row_of_levels(grid) is not None
        or bool(rising_columns(grid))
        or holds_settings(grid)
        or any(wide_columns(row) or MUST_AGREE.intersection(map(field_of, row)) for row in rows)
    )


def _may_be_part(grid: Grid, layouts: Sequence[Layout]) -> bool:
    """Among files of one expert each, any other of their type may be one more."""
    types = {PurePath(own.grid.file).suffix.lower() for own in layouts if expert_count(own) == 1}
    known = _ids(layouts, "expert", "item", "name", "last_name")
    return (
        PurePath(grid.file).suffix.lower() in types
        or is_like_a_study(grid)
        or any(folded(header_text(cell)) in known for row in grid.rows for cell in row)
    )


def _may_hold_answers(grid: Grid, layouts: Sequence[Layout]) -> bool:
    """Measurements and budgets have rising numbers too, but not the study's experts or items."""
    if not rising_columns(grid):
        return False
    if any(layout.lacks_expert_column for layout in layouts):
        return True  # One more expert, who may have called the items otherwise.
    known = _ids(layouts, "expert", "item", "name")
    return any(folded(header_text(cell)) in known for row in grid.rows for cell in row[:4])


def _ids(layouts: Sequence[Layout], *roles: str) -> set[str]:
    ids: list[Cell] = [label for own in layouts if own.across in roles for label in own.answers]
    for layout in layouts:
        for role in layout.fields.keys() & roles:
            ids += layout.filled(layout.fields[role])
    return {folded(header_text(id_)) for id_ in set(ids)} - {""}
