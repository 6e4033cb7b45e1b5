"""Whether inputs changed since a run: one checksum, as a native formula and in Python.

Start holds the formula. A run works out the same sum, and stamps it into the status formula of
each sheet that it writes. No copy of the inputs is kept. The sum takes in every number, and the
length and four characters of every text, each weighted by its position.
"""

import math
from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime, timedelta
from functools import lru_cache

from cmcore.sheets.page import Formula
from cmcore.study.inputs import INPUT_SHEETS

CHECKSUM_NAME = "cmcore_checksum"
FRESH = "Up to date: the inputs are as they were at this run."
# A status that starts with these words shows in red.
OUT_OF_DATE = "Out of date"
STALE = f"{OUT_OF_DATE}: the inputs have changed since this run. Run again."

# Counting filled cells finds the end of a table. These margins allow for gaps in it.
_SPARE_ROWS, _SPARE_COLUMNS = 200, 3
_ERROR_TERM = 0.77
_DAY_ZERO = datetime(1899, 12, 30)


def range_names() -> dict[str, str]:
    """The defined names that the checksum needs. They survive inserting and deleting cells."""
    names = {}
    for sheet in INPUT_SHEETS:
        whole = f"{sheet}!$1:$1048576"
        rows = f"COUNTA(INDEX({whole},0,1))+{_SPARE_ROWS}"
        columns = f"COUNTA(INDEX({whole},1,0))+{_SPARE_COLUMNS}"
        names[_range_name(sheet)] = f"INDEX({whole},1,1):INDEX({whole},{rows},{columns})"
    return names


def checksum_formula(value: float | None = None) -> Formula:
    sums = [_sum_formula(_range_name(sheet), n) for n, sheet in enumerate(INPUT_SHEETS)]
    return Formula("=" + "+".join(sums), array=True, value=value)


def status_formula(stamp: float) -> Formula:
    # Programs add in different orders, so the last digits of the sum differ.
    tolerance = 1e-8 + 1e-12 * abs(stamp)
    same = f"ABS({CHECKSUM_NAME}-({stamp:.15G}))<{tolerance:.1E}"
    return Formula(f'=IF(IFERROR({same},FALSE),"{FRESH}","{STALE}")', value=FRESH)


def checksum(sheets: Mapping[str, Sequence[Sequence[object]]]) -> float:
    """What the formula gives for these rows of cells from A1, by the name of each input sheet."""
    return math.fsum(
        _term(cell) * (2 + math.sin(1.1 * row + 2.3 * column + n))
        for n, sheet in enumerate(INPUT_SHEETS)
        for row, column, cell in _cells_in_range(sheets[sheet])
    )


def _range_name(sheet: str) -> str:
    return f"cmcore_{sheet.lower()}"


def _cells_in_range(rows: Sequence[Sequence[object]]) -> Iterable[tuple[int, int, object]]:
    height = sum(1 for cells in rows if cells and cells[0] is not None) + _SPARE_ROWS
    width = sum(cell is not None for cells in rows[:1] for cell in cells) + _SPARE_COLUMNS
    for row, cells in enumerate(rows[:height], 1):
        for column, cell in enumerate(cells[:width], 1):
            if cell is not None:
                yield row, column, cell


def _sum_formula(cells: str, n: int) -> str:
    def code(position: str) -> str:
        return f"_xlfn.UNICODE(MID({cells},{position},1))"

    length = f"LEN({cells})"
    text = (
        f"{length}/7+LN({code('1')}+2.1*{code(f'INT({length}/2)+1')}"
        f"+4.3*{code(f'{length}-({length}>1)')}+8.9*{code(length)})"
    )
    # On a log scale, a change to 1e-12 counts as much as a change to 1e12.
    number = f"SIGN({cells}+0)*(LN(ABS({cells}+0)+1E-300)+0.37)+1.9"
    # No IF: LibreOffice would find the range anew for each cell, which takes minutes on 100,000.
    term = (
        f"(IFERROR(ISTEXT({cells})*({text}),0)+ISERROR({cells})*{_ERROR_TERM}"
        f"+IFERROR((1-ISTEXT({cells})-ISBLANK({cells}))*({number}),0))"
    )
    return f"SUM({term}*(2+SIN(1.1*ROW({cells})+2.3*COLUMN({cells})+{n})))"


def _term(cell: object) -> float:
    if isinstance(cell, str):
        return _text_term(cell)
    if isinstance(cell, datetime):
        cell = (cell - _DAY_ZERO) / timedelta(days=1)
    if not isinstance(cell, int | float):
        return _ERROR_TERM
    return ((cell > 0) - (cell < 0)) * (math.log(abs(cell) + 1e-300) + 0.37) + 1.9


@lru_cache(maxsize=8192)
def _text_term(text: str) -> float:
    if not text:
        return 0
    first, middle, before_last, last = map(
        ord, (text[0], text[len(text) // 2], text[-2:][0], text[-1])
    )
    return len(text) / 7 + math.log(first + 2.1 * middle + 4.3 * before_last + 8.9 * last)
