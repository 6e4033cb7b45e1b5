"""CSV files: any table in, and one long table out.

No spreadsheet runs the text that we write as a formula, and it reads back as the same text.
"""

import csv
import io
import math
import re
from collections import UserString
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from cmcore.analyses.catalogue import Settings
from cmcore.display.tables import Value
from cmcore.formats.cells import Cell, Grid, unambiguous
from cmcore.formats.draft import Draft, Files, fit_cells
from cmcore.formats.tabular.headers import ROWS_SEARCHED
from cmcore.formats.tabular.layout import find_layout
from cmcore.formats.tabular.rows import IN_THE_UNIT
from cmcore.problems import Place, refusal
from cmcore.sheets.inputs import ValueRows, assessment_rows, study_rows
from cmcore.study.inputs import ASSESSMENTS, DETAILS, EXPERTS, FURTHER_TABLES, ITEMS, InputTable
from cmcore.study.study import Study, level_label

_DELIMITERS = ",;\t|"
_HEAD = 200_000

# Where lists are separated by semicolons, Excel starts a new cell at each one, quoted or not.
_CELL_START = r"(?:^|(?<=;))"
# Text that has apostrophes there already gets one more, so that taking one off is always right.
_RUNS = r"(?=['\"\s]*[=+\-@])"
_UNGUARDED, _GUARD = re.compile(_CELL_START + _RUNS), re.compile(f"{_CELL_START}'{_RUNS}")


class _Digits(UserString):
    """A number as it is to be written. It is no `str`, so a minus sign gets no apostrophe."""


def csv_grid(text: str, file: str) -> Grid:
    """The delimiter is the one under which most headers make sense, or else most lines split."""

    def headers_understood(delimiter: str) -> tuple[int, bool]:
        top = _grid(text[:_HEAD], file, delimiter, rows_wanted=ROWS_SEARCHED)
        if layout := find_layout(top):
            return len(layout.used), False
        # A comma also splits decimals, so any other goes first.
        widths = [len(row) for row in top.rows if row]
        return 0, delimiter != "," and 2 * widths.count(1) < len(widths)

    return _grid(text, file, max(_DELIMITERS, key=headers_understood))


def _grid(text: str, file: str, delimiter: str, rows_wanted: int | None = None) -> Grid:
    lines = io.StringIO(text, newline="")
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=False)
    rows: list[Sequence[Cell]] = []
    try:
        for row in reader:
            # A quote that is never closed swallows the rest of the file into one field.
            if rows_wanted is None and any(_swallowed(cell, delimiter, len(row)) for cell in row):
                raise csv.Error("a quote is not closed")
            rows.append([unguarded(cell) for cell in row])
            # A field may hold line breaks, and a row's number must stay that of its first line.
            rows += [()] * (reader.line_num - len(rows))
            if rows_wanted and len(rows) > rows_wanted:
                break
    except csv.Error as error:
        if rows_wanted is None:
            place = Place(file, row=len(rows) + 1)
            raise refusal(
                "unreadable_line", f"The line cannot be read: {error}.", "Check its quotes.", place
            ) from error
    return Grid(file, "", rows, delimiter)


def _swallowed(cell: str, delimiter: str, width: int) -> bool:
    if "\n" not in cell:
        return False
    whole_lines = [line for line in cell.split("\n")[1:] if line.strip()]
    looks_like_row = (
        line.count(delimiter) >= max(width - 1, 2) and line.count(delimiter) >= line.count(" ")
        for line in whole_lines
    )
    return any(looks_like_row)


def companions(path: Path) -> dict[str, Path]:
    """Where a CSV file's further tables are, by name: `dikes.csv` has `dikes.quantities.csv`."""
    tables = FURTHER_TABLES if path.suffix.lower() == ".csv" else ()
    return {table.name: path.with_suffix(f".{table.name.lower()}.csv") for table in tables}


def csv_files(draft: Draft) -> Files:
    draft.keep_only_data(lacking=())
    fit_cells(draft)
    # Every pair has a row, even if it was not asked, so that each id is there and in its order.
    study = replace(draft.study, settings=Settings())
    everyone = replace(study, items=tuple(replace(item, panel=()) for item in study.items))
    sheets = study_rows(study) | {ASSESSMENTS.name: assessment_rows(everyone)}
    files: Files = {draft.path: partial(write_rows, rows=_rows(study, sheets))}
    for name, path in companions(draft.path).items():
        # One from an earlier study would be read with this one, so it is emptied.
        if name in study.records or path.exists():
            files[path] = partial(write_rows, rows=sheets[name])
            found = f"The table has no place for {name}, so that is in {path.name}."
            draft.note("table_beside", found, "Keep the files together.")
    return files


def _rows(study: Study, sheets: dict[str, ValueRows]) -> Iterator[list[Value | _Digits]]:
    header, *answers = sheets[ASSESSMENTS.name]
    levels = header[2 : 2 + len(study.levels)] = list(map(level_label, study.levels))
    item_header, *items = _used_columns(ITEMS, sheets[ITEMS.name])
    expert_header, *experts = _used_columns(EXPERTS, sheets[EXPERTS.name])
    yield [*header, *item_header, *expert_header]
    in_the_unit = [*levels, *(DETAILS[name].header for name in IN_THE_UNIT)]
    is_quantity = [name in in_the_unit for name in header + item_header]
    expert_at = {id_: n for n, id_ in enumerate(study.expert_ids)}
    item_at = {id_: n for n, id_ in enumerate(study.item_ids)}
    for answer in answers:
        expert, n = expert_at[str(answer[0])], item_at[str(answer[1])]
        item = study.items[n]
        as_percent = item.shown_as_percent and not item.unit_is_percent
        cells = zip(answer + items[n], is_quantity, strict=True)
        yield [
            *(
                _Digits(unambiguous(float(cell), as_percent and math.isfinite(cell)))
                if quantity and isinstance(cell, int | float)
                else cell
                for cell, quantity in cells
            ),
            *experts[expert],
        ]


def _used_columns(sheet: InputTable, rows: ValueRows) -> ValueRows:
    used = [
        n
        for n, column in enumerate(sheet.columns)
        if column.field not in ("id", "include")
        and (column.field == "realization" or any(row[n] is not None for row in rows[1:]))
    ]
    return [[row[n] for n in used] for row in rows]


def write_rows(path: Path, rows: Iterable[Iterable[Value | _Digits]]) -> None:
    """With a byte-order mark, without which Excel takes UTF-8 for Windows-1252."""
    with path.open("w", encoding="utf-8-sig", errors="replace", newline="") as file:
        csv.writer(file).writerows(
            [guarded(cell) if isinstance(cell, str) else cell for cell in row] for row in rows
        )


def guarded(text: str) -> str:
    """`=1+1` is `'=1+1`."""
    return _UNGUARDED.sub("'", text)


def unguarded(text: str) -> str:
    """The inverse of `guarded`."""
    return _GUARD.sub("", text) if "'" in text else text
