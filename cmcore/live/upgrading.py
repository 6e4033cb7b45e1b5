"""Giving an earlier workbook the sheets, columns and settings that it lacks. Nothing moves."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import takewhile

from cmcore.analyses.catalogue import SETTING_OPTIONS, Settings
from cmcore.formats.cells import Grid, is_blank
from cmcore.formats.settings import SettingsSheet
from cmcore.formats.tabular.layout import find_layout
from cmcore.live.click import Click, open_study
from cmcore.live.host import Tidying
from cmcore.problems import column_letters, raise_errors
from cmcore.sheets.inputs import SPARE_RULES, blank_table_page, settings_rows
from cmcore.study.inputs import (
    FORMAT_SETTING,
    FORMAT_VERSION,
    FURTHER_TABLES,
    ITEMS,
    QUANTITIES,
    SETTINGS,
)
from cmcore.study.settings import RULE_OPTIONS
from cmcore.words import listed, squeezed


def add_what_is_lacking(click: Click) -> str | None:
    study, grids = open_study(click), click.study.grids
    # With the new format's number, these would be read.
    remedy = f"Rename it, and try again. If it is to be read, set {FORMAT_SETTING} to "
    remedy += f"{FORMAT_VERSION} on {SETTINGS} first."
    own = (note for note in study.notes if note.code == "taken_as_own")
    raise_errors(replace(note, severity="error", remedy=remedy) for note in own)
    if SETTINGS in grids and isinstance(click.book, Tidying):
        click.book.set_drop_downs(grids[SETTINGS].sheet, dict(_drop_downs(grids[SETTINGS])))
    added = [*_add_sheets(click), *_add_columns(click), *_add_settings(click)]
    if added:
        click.study.mark_changed()
    shown = grids[QUANTITIES.name].sheet if QUANTITIES.name in grids else QUANTITIES.name
    click.book.bring_forward(shown)
    return f"Added {listed(added)}." if added else None


def _drop_downs(settings: Grid) -> Iterator[tuple[str, Sequence[str]]]:
    """Today's, by address. Those of an earlier workbook refuse the choices that came since."""
    (read := SettingsSheet()).read(settings)
    for name, place in read.places.items():
        if choices := SETTING_OPTIONS[name].choices:
            yield place.cells, choices
    if not (rules := list(read.rules.values())):
        return
    rows = [rule.row or 0 for rule in rules]
    # The rows that are kept free for more end at whatever stands below them.
    below = [*settings.rows[max(rows) :], *[()] * SPARE_RULES][:SPARE_RULES]
    last = max(rows) + len(list(takewhile(lambda row: all(map(is_blank, row)), below)))
    for name, option in RULE_OPTIONS.items():
        if option.kind == "choice" and (column := rules[0].columns.get(name)):
            letter = column_letters(column)
            yield f"{letter}{min(rows)}:{letter}{last}", option.choices


def _add_sheets(click: Click) -> Iterator[str]:
    for table in (table for table in FURTHER_TABLES if table.name not in click.study.grids):
        click.book.add_sheet(table.name)
        click.book.replace(table.name, blank_table_page(table))
        yield f"the sheet {table.name}"


def _add_columns(click: Click) -> Iterator[str]:
    grid = click.study.grids.get(ITEMS.name)
    if not grid or not (layout := find_layout(grid)):
        return
    taken = set(map(squeezed, layout.headers))
    headers = [c.header for c in ITEMS.columns if c.since > 1 and squeezed(c.header) not in taken]
    if headers:
        _, last = click.study.last_used(grid)
        click.book.write(grid.sheet, [headers], layout.row + 1, last + 1)
        yield f"the columns {', '.join(headers)} on {grid.sheet}"


def _add_settings(click: Click) -> Iterator[str]:
    """As a further table, below the rows that are kept free for decision makers."""
    if not (grid := click.study.grids.get(SETTINGS)):
        return
    places = {
        squeezed(cell): (row, column)
        for row, cells in enumerate(grid.rows, 1)
        for column, cell in enumerate(cells, 1)
        if isinstance(cell, str)
    }
    header, *options = settings_rows(Settings())[: len(SETTING_OPTIONS) + 2]
    lacking = [row for row in options if squeezed(str(row[0])) not in places]
    if not lacking:
        return
    if version := places.get(squeezed(FORMAT_SETTING)):
        # An earlier cmcore must refuse the workbook, and not pass over its new columns.
        click.book.write(grid.sheet, [[FORMAT_VERSION]], version[0], places["value"][1])
    top = click.study.last_used(grid)[0] + SPARE_RULES + 2
    click.book.write(grid.sheet, [header, *lacking], top, 1)
    yield f"further settings on {grid.sheet}, from row {top}"
