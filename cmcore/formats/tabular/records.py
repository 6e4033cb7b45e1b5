"""The further input tables, such as Quantities: plain lists, each on a sheet or in a file."""

import difflib
from collections.abc import Hashable, Iterator
from pathlib import PurePath

from cmcore.formats.cells import Grid, folded, is_blank
from cmcore.formats.tabular.header_checks import unused_note
from cmcore.formats.tabular.headers import header_text, top_rows
from cmcore.formats.tabular.layout import Layout
from cmcore.formats.tabular.rows import TableBody, with_thresholds_in_unit
from cmcore.formats.tabular.vocabulary import field_of, split_remark
from cmcore.problems import Problem, doubt
from cmcore.study.inputs import FURTHER_TABLES, InputTable, spellings_of
from cmcore.study.study import Record
from cmcore.words import squeezed


def table_named(grid: Grid) -> InputTable | None:
    """By its sheet, or by a file's name such as `dikes.quantities.csv`."""
    name = grid.sheet or PurePath(grid.file).stem.rpartition(".")[2]
    return next((table for table in FURTHER_TABLES if folded(table.name) == folded(name)), None)


def records_layout(grid: Grid, table: InputTable) -> Layout | None:
    """Under the row with most of the table's headers: its first, any formula's, and one more."""
    known = {header: c.field for c in table.columns for header in spellings_of(c)}
    needed = {table.columns[0].field, *(c.field for c in table.columns if c.kind == "formula")}
    layouts = []
    for row, headers in top_rows(grid):
        keys = [squeezed(split_remark(header)[0]) for header in headers]
        fields = {known[key]: n for n, key in reversed(list(enumerate(keys))) if key in known}
        if needed <= fields.keys() and len(fields) > 1:
            layouts.append(Layout(grid, row, "further", headers, fields))
    return max(layouts, key=lambda layout: len(layout.fields), default=None)


def read_records(grid: Grid, table: InputTable, problems: list[Problem]) -> tuple[Record, ...]:
    if not (layout := records_layout(grid, table)):
        if any(not is_blank(cell) for row in grid.rows for cell in row):
            found = f"The sheet lacks headers of {table.name}."
            remedy = f"Put these above the table: {', '.join(c.header for c in table.columns)}."
            problems.append(Problem("missing_header", grid.place(), found, remedy))
        return ()
    body = TableBody(layout, problems, {column.field: column for column in table.columns})
    columns: dict[Hashable, int] = {name: n + 1 for name, n in layout.fields.items()}
    problems += _column_problems(layout, table)
    records = []
    for row in body:
        id_ = header_text(row.cells[layout.fields[table.columns[0].field]])
        values = {name: body.field(row, name, id_) for name in layout.fields}
        given = {c.field: values.get(c.field) for c in table.columns}
        known = {name: value for name, value in given.items() if value not in (None, "", ())}
        records.append(Record(with_thresholds_in_unit(known), grid.source(row.number, columns)))
        filled = [n for n in layout.used if not is_blank(row.cells[n])]
        if struck := [n for n in filled if {(row.number, n), (layout.row, n)} & grid.struck]:
            found = "This is struck through, but it would count."
            body.report("struck_through", row, struck, found, "Clear it, or take the line off.")
        if row.number in grid.hidden_rows:
            found = "This row is hidden, and counts like any other."
            body.report("hidden_rows", row, [], found, "To leave it out, delete it.", "note")
    for number, above in enumerate(grid.rows[: layout.row]):
        if sum(not is_blank(above[n]) for n in layout.used if n < len(above)) > 1:
            found = "This stands above the headers, and is not read."
            remedy = "If it is a row of the table, move it below them."
            problems.append(Problem("row_passed_over", grid.place(number), found, remedy, "note"))
    return tuple(records)


def _column_problems(layout: Layout, table: InputTable) -> Iterator[Problem]:
    """Nearly every column changes the results, so one that may be meant is never passed over."""
    known = {header: c for c in table.columns for header in spellings_of(c)}
    unused = []
    for n in layout.unused:
        header = layout.header(n)
        key = "expert" if field_of(header) == "expert" else squeezed(split_remark(header)[0])
        near = difflib.get_close_matches(key, known, 1, 0.75)
        near += [name for name in known if len(key) > 3 and key in name]
        if not near:
            unused.append(n)
            continue
        found = f"The header {header!r} is not read, but is near to {known[near[0]].header!r}."
        remedy = "Correct it, or rename the column if it is your own."
        yield Problem("doubtful_column", layout.grid.place(layout.row, n), found, remedy)
    yield from unused_note(layout, unused)


def misnamed_problems(grid: Grid) -> Iterator[Problem]:
    """A sheet such as Dependencies, which has a further table's headers and is not read."""
    for table in FURTHER_TABLES if not table_named(grid) else ():
        layout, name = records_layout(grid, table), squeezed(grid.sheet)
        is_near = bool(difflib.get_close_matches(name, [squeezed(table.name)], 1, 0.7))
        if layout and layout.filled(layout.used[0]) and (is_near or _computes(layout, table)):
            found = f"This looks like a table of {table.name}, and is not read."
            remedy = f"If it is to count, put its rows on a sheet called {table.name}."
            entry = f"pass over {grid.sheet or table.name}"
            yield doubt("table_passed_over", grid.place(layout.row), found, remedy, entry)


def _computes(layout: Layout, table: InputTable) -> bool:
    return any(c.kind in ("formula", "number") for c in table.columns if c.field in layout.fields)
