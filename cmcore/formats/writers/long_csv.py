"""One long table: a row per expert and item, with all that is known of each beside it."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from cmcore.formats.writers.draft import Draft, Files
from cmcore.formats.writers.workbook import fit_cells
from cmcore.model.settings import Settings
from cmcore.model.study import Study
from cmcore.sheets.inputs import ASSESSMENTS, EXPERTS, ITEMS, InputSheet
from cmcore.sheets.study_rows import ValueRows, study_rows
from cmcore.tables.table import Value
from cmcore.workbook.csv_file import write_rows


def files(draft: Draft) -> Files:
    draft.keep_only_data(lacking=())
    fit_cells(draft)
    return {draft.path: partial(write_rows, rows=_rows(draft.study))}


def _rows(study: Study) -> Iterator[list[Value]]:
    sheets = study_rows(replace(study, settings=Settings()))
    header, *answers = sheets[ASSESSMENTS.name]
    item_header, *items = _used_columns(ITEMS, sheets[ITEMS.name])
    expert_header, *experts = _used_columns(EXPERTS, sheets[EXPERTS.name])
    yield header + item_header + expert_header
    for n, answer in enumerate(answers):
        yield answer + items[n % len(items)] + experts[n // len(items)]


def _used_columns(sheet: InputSheet, rows: ValueRows) -> ValueRows:
    used = [
        n
        for n, column in enumerate(sheet.columns)
        if column.field not in ("id", "include")
        and (column.field == "realization" or any(row[n] is not None for row in rows[1:]))
    ]
    return [[row[n] for n in used] for row in rows]
