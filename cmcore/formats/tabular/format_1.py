"""Format 2 gave a meaning to headers and sheet names that a user may have had already.

A workbook of format 1 must still open, and give its numbers. So what is new is read there only if
it is plainly meant, and changes none of them.
"""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace

from cmcore.formats.cells import Grid, Unreadable, folded
from cmcore.formats.tabular.headers import header_text
from cmcore.formats.tabular.layout import Layout
from cmcore.formats.tabular.records import records_layout
from cmcore.formats.tabular.rows import TableBody
from cmcore.formats.tabular.sheets import is_input_sheet
from cmcore.formats.tabular.vocabulary import NEWER_COLUMNS
from cmcore.problems import Place, Problem
from cmcore.study.inputs import FORMAT_SETTING, FORMAT_VERSION, InputTable
from cmcore.study.study import Study

_UPGRADE = f"To have it read, set {FORMAT_SETTING} to {FORMAT_VERSION} on Settings."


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
        for name in [] if layout.is_current else [n for n in layout.fields if n in NEWER_COLUMNS]:
            why, remedy = "", _UPGRADE
            if name == "shares" and is_format_1:
                why = "it would change the results of a workbook of format 1"
            elif name == "panel" and not has_groups:
                why, remedy = "no expert has a Group", "To have it read, give the experts groups."
            elif is_format_1 and (faults := _faults(layout, name)):
                why, remedy = f"{faults[0].place.cells} does not fit it", faults[0].remedy
            if why and layout.filled(column := layout.fields.pop(name)):
                place = layout.grid.place(layout.row, column)
                yield own_note(place, f"The column {NEWER_COLUMNS[name].header}", why, remedy)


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
