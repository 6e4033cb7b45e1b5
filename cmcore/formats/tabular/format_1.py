"""Format 2 gave a meaning to headers and sheet names that a user may have had already.

A workbook of format 1 must still open, and give its numbers. So what is new is read there only if
it is plainly meant, and changes none of them.
"""

import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace

from cmcore.formats.cells import Grid, Unreadable, folded
from cmcore.formats.tabular.headers import header_text
from cmcore.formats.tabular.layout import Layout
from cmcore.formats.tabular.records import records_layout, table_named
from cmcore.formats.tabular.rows import TableBody
from cmcore.formats.tabular.sheets import is_input_sheet
from cmcore.formats.tabular.vocabulary import NEWER_COLUMNS, field_of, split_remark, squeezed
from cmcore.problems import Place, Problem, errors_in
from cmcore.study.dependence import Dependence
from cmcore.study.inputs import FORMAT_SETTING, FORMAT_VERSION, QUANTITIES, InputTable
from cmcore.study.quantities import Derivation
from cmcore.study.study import Study

_UPGRADE = f"To have it read, set {FORMAT_SETTING} to {FORMAT_VERSION} on Settings."
# Doubts about a column or a sheet that is not read.
_ABOUT_OWN = ("qualifier_not_read", "choice_not_read", "table_passed_over")


def own_note(place: Place, what: str, why: str, remedy: str = _UPGRADE) -> Problem:
    found = f"{what} is taken to be your own, and is not read: {why}."
    return Problem("taken_as_own", place, found, remedy, "note")


def pass_over_own_columns(layouts: Sequence[Layout], is_format_1: bool) -> Iterator[Problem]:
    """Takes their roles away. Another program's table has no format, and is judged by its cells."""
    has_groups = any(own.filled(own.fields["groups"]) for own in layouts if "groups" in own.fields)
    for layout in layouts:
        layout.is_current = is_input_sheet(layout.grid.sheet) and not is_format_1
        if is_format_1:
            layout.fields.pop("confidence", None)  # It is then asked about, as any other.
            yield from _pass_over_own_units(layout, layouts)
        for name in [] if layout.is_current else [n for n in layout.fields if n in NEWER_COLUMNS]:
            why, remedy = "", _UPGRADE
            if name == "shares" and is_format_1:
                why = "it would change the results of a workbook of format 1"
            elif name == "panel" and not has_groups:
                why, remedy = "no expert has a Group", "To have it read, give the experts groups."
            elif is_format_1 and (faults := _faults(layout, name)):
                why, remedy = f"{faults[0].place.cells} does not fit it", faults[0].remedy
            elif is_format_1 and _stands_twice(layout, name):
                why, remedy = "its header stands twice", "To have one read, rename the other."
            if why and layout.filled(column := layout.fields.pop(name)):
                place = layout.grid.place(layout.row, column)
                yield own_note(place, f"The column {NEWER_COLUMNS[name].header}", why, remedy)


def _pass_over_own_units(layout: Layout, layouts: Sequence[Layout]) -> Iterator[Problem]:
    """Beside a column Unit, one under a newer spelling such as UoM could only contradict it."""
    headers = {id(own): own.header(own.fields["unit"]) for own in layouts if "unit" in own.fields}
    plain = {n for n, own in headers.items() if squeezed(split_remark(own)[0]) in ("unit", "units")}
    if plain and id(layout) in headers.keys() - plain:
        place = layout.grid.place(layout.row, layout.fields.pop("unit"))
        yield own_note(place, "This column of units", "the workbook has a column Unit")


def _stands_twice(layout: Layout, name: str) -> bool:
    return list(map(field_of, layout.headers)).count(name) > 1


def with_own_as_notes(problems: Iterable[Problem], files: Collection[str]) -> Iterator[Problem]:
    """Format 1 left a user's own columns and sheets alone, whatever they seemed to say."""
    for problem in problems:
        is_marked_by_column = problem.code == "summary_row" and vars(problem).get("pairs")
        is_own = (problem.code in _ABOUT_OWN or is_marked_by_column) and problem.place.file in files
        yield replace(problem, severity="note") if is_own else problem


def may_be_notes(grid: Grid, table: InputTable) -> bool:
    """A sheet with such a name and such headers may still be the user's notes, in prose.

    Not with a column of correlations: were those passed over, sums would come out too narrow.
    """
    layout = records_layout(grid, table)
    return not (layout and layout.fields.keys() & {"rank_correlation", "concordance"})


def without_faulty_tables(study: Study, grids: Sequence[Grid], problems: list[Problem]) -> Study:
    for grid in grids:
        table = table_named(grid)
        if not (table and table.name in study.records and may_be_notes(grid, table)):
            continue
        faults = errors_in((Derivation if table is QUANTITIES else Dependence)(study).problems)
        if fault := next((fault for fault in faults if not fault.confirmation), None):
            problems.append(faulty_table_note(table, fault))
            records = {name: rows for name, rows in study.records.items() if name != table.name}
            study = replace(study, records=records)
    return study


def faulty_table_note(table: InputTable, fault: Problem) -> Problem:
    sheet, why = Place(fault.place.file, fault.place.sheet), f"{fault.place.cells} does not fit it"
    return own_note(sheet, f"The sheet {table.name}", why, f"{fault.found} {fault.remedy}")


def _faults(layout: Layout, name: str) -> list[Problem]:
    body = TableBody(layout, problems := list[Problem]())
    for row in body:
        body.field(row, name, "")
    return [problem for problem in problems if problem.code == "bad_cell"]


def without_own_fields(study: Study, problems: list[Problem]) -> Study:
    """Those that only the whole study shows to be doubtful."""
    groups = {group for expert in study.experts for group in expert.groups}
    answered = (study.values == study.values).any(axis=2).T
    misfits = [
        item
        for item, flags in zip(study.items, answered.tolist(), strict=True)
        if item.panel
        if item.realization is not None
        or not groups.issuperset(item.panel)
        or any(did and not item.is_asked_of(e) for e, did in zip(study.experts, flags, strict=True))
    ]
    telling = [item for item in study.items if item.background and item.realization is not None]
    for name, items, empty, why in [
        ("panel", misfits, (), "it could change the results of a workbook of format 1"),
        ("background", telling, "", "on the forms, it could give a seed's true value away"),
    ]:
        if items:
            place = study.origins.item(items[0].id, name)
            problems.append(own_note(place, f"The column {NEWER_COLUMNS[name].header}", why))
            cleared = (replace(item, **{name: empty}) for item in study.items)  # type: ignore[arg-type]
            study = replace(study, items=tuple(cleared))
    return study


def is_meant(grid: Grid, table: InputTable, item_ids: Collection[str]) -> bool:
    """It has the table's headers, and speaks of an item or has a formula that tried to."""
    if not (layout := records_layout(grid, table)):
        return not any(cell is not None for row in grid.rows for cell in row)
    cells = layout.filled(layout.fields.get("formula", layout.fields[table.columns[0].field]))
    if not cells or all(cell == 0 or isinstance(cell, Unreadable) for cell in cells):
        return True
    written = folded(" ".join(map(header_text, cells)))
    return any(re.search(rf"(?<!\w){re.escape(folded(id_))}(?!\w)", written) for id_ in item_ids)
