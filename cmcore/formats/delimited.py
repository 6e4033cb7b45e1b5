"""A CSV file as a grid."""

import csv
import io
from collections.abc import Sequence

from cmcore.formats.grid import Cell, Grid
from cmcore.formats.headers import ROWS_SEARCHED, find_layout
from cmcore.problems import Place, refusal
from cmcore.workbook.csv_file import unguarded

_DELIMITERS = ",;\t|"
_HEAD = 200_000


def csv_grid(text: str, file: str) -> Grid:
    """The delimiter is the one under which most headers make sense."""

    def headers_understood(delimiter: str) -> int:
        layout = find_layout(_grid(text[:_HEAD], file, delimiter, rows_wanted=ROWS_SEARCHED))
        return len(layout.fields) + sum(map(len, layout.answers.values())) if layout else 0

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
                f"The line cannot be read: {error}.", "Check its quotes.", place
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
