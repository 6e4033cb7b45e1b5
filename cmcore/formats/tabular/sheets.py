"""Which sheets of a workbook are read, and what a sheet shows beyond its values."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from typing import Any, Literal

from cmcore.formats.cells import Grid, Percentage, folded, is_blank
from cmcore.formats.tabular.headers import ROWS_SEARCHED
from cmcore.formats.tabular.layout import Layout, find_layout
from cmcore.formats.tabular.register import Register
from cmcore.formats.tabular.rows import Contents, Fact, TableReader
from cmcore.formats.tabular.units import unit_key
from cmcore.formats.tabular.vocabulary import MUST_AGREE, NEWER_COLUMNS, is_borrowed
from cmcore.problems import Place, Problem, doubt
from cmcore.results.sheets import RESULT_SHEET_NAMES
from cmcore.sheets.explorer.data import DATA_SHEET
from cmcore.sheets.explorer.formulas import EXPLORER, PLOTS_SHEET
from cmcore.sheets.freshness import COPY_SHEET
from cmcore.sheets.layout import KEPT_MARK, MARK, MARK_ROW
from cmcore.sheets.start import START
from cmcore.study.inputs import ASSESSMENTS, DETAILS, INPUT_SHEETS, OPTION_HEADERS, SETTINGS
from cmcore.study.study import Expert, Item, Source


def is_our_layout(sheet_names: Sequence[str]) -> bool:
    """Then only the input sheets are read. The others are results, or the user's own."""
    return folded(ASSESSMENTS.name) in map(folded, sheet_names)


def is_input_sheet(name: str) -> bool:
    return folded(name) in map(folded, INPUT_SHEETS)


def is_fixed_sheet(name: str) -> bool:
    """One that cmcore makes once for a workbook, and that no user is likely to name so."""
    return name in (START, EXPLORER, PLOTS_SHEET, DATA_SHEET, COPY_SHEET, "Cell functions")


def kind_of_sheet(
    name: str, has_mark: Callable[[str], bool]
) -> Literal["input", "written", "copy", "own"]:
    """Of a sheet in our layout. A user may well call their own Weights, so its mark decides.

    cmcore remakes what it has `written`. A `copy` of results is the user's, but holds no input.
    """
    if is_input_sheet(name):
        return "input"
    if is_fixed_sheet(name) or (name in RESULT_SHEET_NAMES and has_mark(MARK)):
        return "written"
    return "copy" if has_mark(MARK) or has_mark(KEPT_MARK) else "own"


def is_users_own(top: Grid) -> bool:
    marks = [cell for row in top.rows[MARK_ROW - 1 : MARK_ROW] for cell in row[:1]]
    return kind_of_sheet(top.sheet, marks.__contains__) == "own"


def holds_a_list(grid: Grid) -> bool:
    """Of experts or of items."""
    layout = find_layout(grid)
    return layout is not None and not layout.answers


def passed_over_problems(
    grids: Sequence[Grid], experts: Register, items: Register, is_format_1: bool
) -> Iterator[Problem]:
    """These sheets are not read. A list on one is harmless only while it agrees with the study."""
    for grid in filter(holds_settings, grids):
        found = "The sheet holds settings, which are not read."
        remedy = f"If they are to count, move them to a sheet called {SETTINGS}."
        yield Problem("settings_passed_over", grid.place(), found, remedy, "note")
    for layout in filter(None, map(find_layout, grids)):
        grid = layout.grid
        if layout.answers:
            found = "The sheet holds a table of answers, which is not read."
            remedy = f"If they are to count, move them to {ASSESSMENTS.name}."
            yield Problem("answers_passed_over", grid.place(), found, remedy, "note")
            continue
        if is_format_1:
            ids = layout.fields.get(layout.kind.removesuffix("s"))
            if ids is None or is_borrowed(layout.header(ids)):
                continue  # It was no list to the version that saved the workbook.
            newer = layout.headed("answer"), *map(layout.fields.get, NEWER_COLUMNS)
            layout.fields = {k: n for k, n in layout.fields.items() if n not in newer}
        TableReader(layout, contents := Contents()).read(None)
        register = experts if layout.kind == "experts" else items
        facts = [(f, register.id_of(f.id)) for f in contents.experts + contents.items]
        signs = [
            (fact.source.place(name), f"gives {id_!r} another {DETAILS[name].header}")
            for fact, id_ in facts
            if id_
            for name in _differences(fact, register, id_)
        ]
        signs += [
            (fact.source.place("id"), f"strikes out {id_!r}, which would still count")
            for fact, id_ in facts
            if id_ and register.values[id_].get("include", True) and _is_struck(fact, grid)
        ]
        if any(id_ for _, id_ in facts):
            signs += [
                (problem.place, "has a column that may change the results")
                for problem in contents.problems
                if problem.code in ("doubtful_column", "choice_not_read")
            ]
        for place, sign in signs[:1]:
            found = f"This table of {layout.kind} is not read, and it {sign}."
            remedy = f"Put what should count on a sheet called {layout.kind.capitalize()}, "
            remedy += "or with the study's own table, and remove it here."
            yield doubt("table_passed_over", place, found, remedy, f"pass over {grid.sheet}")


def holds_settings(grid: Grid) -> bool:
    wanted = set(map(folded, OPTION_HEADERS[:2]))
    rows = grid.rows[:ROWS_SEARCHED]
    return any(wanted <= {folded(cell) for cell in row if isinstance(cell, str)} for row in rows)


def _is_struck(fact: Fact, grid: Grid) -> bool:
    row, column = fact.source.row or 0, fact.source.columns.get("id", 0)
    return (row - 1, column - 1) in grid.struck_cells


def _differences(fact: Fact, register: Register, id_: str) -> Iterator[str]:
    record = (Expert if register.kind == "expert" else Item)(id_, **register.values[id_])
    for name, value in fact.values.items():
        held: Any = getattr(record, name)
        readings = [value, value.points] if isinstance(value, Percentage) else [value]
        is_other_unit = name == "unit" and held and unit_key(held) != unit_key(value)
        if is_other_unit or (name in MUST_AGREE and held not in readings):
            yield name


def hidden_problems(layouts: Sequence[Layout]) -> Iterator[Problem]:
    for layout in layouts:
        grid = layout.grid
        if grid.hidden and layout.answers and not is_input_sheet(grid.sheet):
            found = "The sheet is hidden, and its answers would count."
            remedy = "Unhide it, and delete it if it is a copy or out of date."
            yield doubt("hidden_sheet", grid.place(), found, remedy, "hidden sheets")
        hidden = set(grid.hidden_rows)
        rows = [n for n, row in layout.body if n in hidden and not all(map(is_blank, row))]
        if rows:
            found = f"Hidden rows count like any other. This is the first of {len(rows):,}."
            remedy = "To leave out an expert or an item, give it Include = no."
            yield Problem("hidden_rows", grid.place(rows[0]), found, remedy, "note")


def struck_problems(
    layouts: Sequence[Layout], contents: Contents, experts: Register, items: Register
) -> Iterator[Problem]:
    """What is struck through would count, unless it is also excluded."""
    # By file and sheet, then by row, counted from 1 as a `Source` does.
    struck: dict[tuple[str, str], dict[int | None, set[int]]] = {}
    for layout in layouts:
        grid, own = layout.grid, defaultdict[int | None, set[int]](set)
        for row, column in grid.struck_cells:
            cells = grid.rows[row] if row < len(grid.rows) else ()
            if column < len(cells) and not is_blank(cells[column]):
                # A struck header, kept under None, strikes its whole column.
                own[None if row == layout.row else row + grid.first_line].add(column + 1)
        if own:
            struck[grid.file, grid.sheet] = own
    if not struck:
        return
    counted: list[Source] = [
        answer.source
        for answer in contents.answers
        if experts.includes(answer.expert) and items.includes(answer.item)
        if any(value is not None for value in answer.values)
    ]
    for register, facts in [(experts, contents.experts), (items, contents.items)]:
        counted += [fact.source for fact in facts if fact.listed and register.includes(fact.id)]
    found = "This is struck through, but it would count."
    remedy = "Give the expert or the item Include = no, or delete it, or take the line off."
    header_rows = {
        (own.grid.file, own.grid.sheet): own.row + own.grid.first_line for own in layouts
    }
    for source in counted:
        table = source.file, source.sheet
        for line in (source.row, None) if table in struck else ():
            if columns := struck[table].get(line, set()) & {*source.columns.values()}:
                place = Place(*table, line or header_rows[table], tuple(sorted(columns)))
                yield Problem("struck_through", place, found, remedy)
