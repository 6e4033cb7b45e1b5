"""CSV files whose text no spreadsheet runs as a formula, and that read back as the same text."""

import csv
import re
from collections.abc import Iterable
from pathlib import Path

from cmcore.tables.table import Value

# Where lists are separated by semicolons, Excel starts a new cell at each one, quoted or not.
_CELL_START = r"(?:^|(?<=;))"
# Text that has apostrophes there already gets one more, so that taking one off is always right.
_RUNS = r"(?=['\"\s]*[=+\-@])"
_UNGUARDED, _GUARD = re.compile(_CELL_START + _RUNS), re.compile(f"{_CELL_START}'{_RUNS}")


def write_rows(path: Path, rows: Iterable[Iterable[Value]]) -> None:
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
