"""Whether the inputs changed since a run: a hidden copy of them, and a formula that compares.

A run's stamp is a number made from its inputs. The copy shows its stamp while the inputs equal
it, and each result sheet's status asks for the stamp of its own run. The formulas need no array
entry, and no function later than Excel 2007.
"""

import hashlib
import re
from collections.abc import Mapping, Sequence
from datetime import date, datetime, time, timedelta

from cmcore.display.tables import Value
from cmcore.sheets.inputs import storable
from cmcore.sheets.page import Area, Content, Formula, Page, Style
from cmcore.study.inputs import ASSESSMENTS, DETAILS, EXPERTS, INPUT_SHEETS, RATIONALE, spellings_of
from cmcore.words import squeezed

FRESH = "Up to date: the inputs hold the same values as at this run."
# A status that starts with these words shows in red.
OUT_OF_DATE = "Out of date"
STALE = f"{OUT_OF_DATE}: the inputs have changed since this run. Run again."

COPY_SHEET = "cmcore last run"
SHEET_ROWS, SHEET_COLUMNS = 1_048_576, 16_384
_NOTE = "A copy of the inputs at the last run. The status lines compare the inputs with it."
# The note, then the row that compares, stand above the copy.
_FIRST_ROW = 3

# What the copy holds for a cell that it cannot or must not repeat, and the test of such a cell.
_NAME, _ERROR, _DATE, _TEXT = "#name", "#error", "#date ", "#text "
_TESTS = {
    _NAME: '{copy}="#name"',
    _ERROR: 'ISERROR({cells})*({copy}="#error")',
    _DATE: '{copy}="#date "&ROUND({cells}*86400,0)',
    _TEXT: 'EXACT({copy},"#text "&CLEAN({cells}))',
}
# EXACT tells a from A, and 0 from an empty cell. = tells the number 1 from the text 1.
# LibreOffice's EXACT finds no two numbers in arrays the same, so those pass by ISNUMBER.
_SAME = "(EXACT({cells},{copy})+ISNUMBER({cells})*ISNUMBER({copy})>0)*({cells}={copy})"
_PRIVATE = {EXPERTS.name: DETAILS["name"], ASSESSMENTS.name: RATIONALE}
# No header is looked for below these.
_HEADER_ROWS = 100
_DAY_ZERO = datetime(1899, 12, 30)

Rows = Sequence[Sequence[object]]


def stamp_of(inputs: Mapping[str, Rows]) -> int:
    """Of the rows of each input sheet that there is, alike from a study and from its live cells.

    It has 14 digits, so that a cell holds it exactly.
    """
    digest = hashlib.blake2b(digest_size=8)
    for sheet in filter(inputs.__contains__, INPUT_SHEETS):
        lines = ("\x01".join(map(_spelled, row)).rstrip("\x01") for row in inputs[sheet])
        text = "\x02".join([sheet, *lines]).rstrip("\x02")
        digest.update(text.encode(errors="surrogatepass"))
    return 10**13 + int.from_bytes(digest.digest()) % (9 * 10**13)


def _spelled(cell: object) -> str:
    if type(cell) in (float, int):
        return f"{cell:.15g}"
    if isinstance(cell, float):
        return f"{cell:.15g}%"
    return "" if cell is None or cell == "" else f"'{cell}"


def status_formula(stamp: float) -> Formula:
    same = f"'{COPY_SHEET}'!$A$2={stamp:.0f}"
    return Formula(f'=IF(IFERROR({same},FALSE),"{FRESH}","{STALE}")', value=FRESH)


def copy_page(inputs: Mapping[str, Rows], stamp: int) -> Page:
    """The input sheets side by side. Row 2 has the stamp or 0, the stamp, and the comparison."""
    rows: list[list[Content]] = []
    tests, left = [], 0
    # The longest first, or each of its rows would start with the others' empty cells.
    for sheet, cells in sorted(inputs.items(), key=lambda each: -len(each[1])):
        # Whatever does not fit counts as a change.
        cells = cells[: SHEET_ROWS - _FIRST_ROW] or [[]]
        width = min(max(1, *map(len, cells)), SHEET_COLUMNS // len(inputs))
        odd: set[str] = set()
        names = _private_texts(inputs, sheet)
        rows += ([] for _ in range(len(cells) - len(rows)))
        for row, own in zip(rows, cells, strict=False):
            row += [None] * (left - len(row))
            row += [c if type(c) is float else _copied(c, names, odd) for c in own[:width]]
        copy = Area(Style(), _FIRST_ROW, left + 1, len(cells), width)
        tests.append(_comparison(sheet, copy, odd))
        left += width
    same = Formula(f"=IFERROR(1*AND({','.join(tests)}),0)", value=1)
    # INDIRECT is worked out after every edit, so it stays out of the slow comparison.
    absent = (name for name in INPUT_SHEETS if name not in inputs)
    still_absent = "".join(f"*(1-ISREF(INDIRECT(\"'{name}'!A1\")))" for name in absent)
    shown = Formula(f"=B2*C2{still_absent}", value=stamp)
    return Page(COPY_SHEET, [[_NOTE], [shown, stamp, same], *rows])


def _comparison(sheet: str, copy: Area, odd: set[str]) -> str:
    """Found by INDEX, the range stays where it is when cells are inserted, deleted or moved."""
    whole = f"'{sheet}'!$1:${SHEET_ROWS}"
    cells = f"INDEX({whole},1,1):INDEX({whole},{copy.height},{copy.width})"
    # No IF: LibreOffice would find the range anew for each cell.
    matches = _SAME
    if odd:
        ways = [_SAME, *(_TESTS[kind] for kind in sorted(odd))]
        matches = f"SIGN({'+'.join(f'ISNUMBER(1/({way}))' for way in ways)})"
    count = f"SUMPRODUCT({matches.format(cells=cells, copy=copy.address)})"
    return f"{count}={copy.height * copy.width},COUNTA({whole})=COUNTA({cells})"


def _private_texts(inputs: Mapping[str, Rows], sheet: str) -> set[object]:
    """The names on Experts, or the rationales, unless an answer or an id goes by the same text.

    They are not copied: whoever clears them to pass the workbook on must not leave them behind.
    """
    if not (declared := _PRIVATE.get(sheet)):
        return set()
    rows, spellings = inputs[sheet], spellings_of(declared)
    headed = (
        (r, c)
        for r, row in enumerate(rows[:_HEADER_ROWS])
        for c, cell in enumerate(row)
        if isinstance(cell, str) and squeezed(cell) in spellings
    )
    if not (found := next(headed, None)):
        return set()
    top, column = found
    private = {row[column] for row in rows[top + 1 :] if len(row) > column}
    others: list[Sequence[object]] = [[*row[:column], *row[column + 1 :]] for row in rows]
    others += inputs[ASSESSMENTS.name] if sheet == EXPERTS.name else ()
    in_use = set(map(squeezed, {cell for row in others for cell in row if isinstance(cell, str)}))
    return {text for text in private if isinstance(text, str) and squeezed(text) not in in_use}


def _copied(cell: object, names: set[object], odd: set[str]) -> Value:
    """Adds to `odd` the kind of a cell that needs a test of its own."""
    if cell is None or isinstance(cell, int | float):
        return cell
    if cell in names:
        kind, rest = _NAME, ""
    elif isinstance(cell, str):
        if cell.isprintable() or storable(cell) == cell:
            return cell
        kind, rest = _TEXT, re.sub("[\x00-\x1f]", "", cell)
    elif isinstance(cell, date | time | timedelta):
        kind, rest = _DATE, str(round(_since_day_zero(cell).total_seconds()))
    else:
        kind, rest = _ERROR, ""
    odd.add(kind)
    return kind + rest


def _since_day_zero(moment: date | time | timedelta) -> timedelta:
    if isinstance(moment, timedelta):
        return moment
    if isinstance(moment, time):
        return datetime.combine(_DAY_ZERO, moment) - _DAY_ZERO
    if isinstance(moment, datetime):
        return moment - _DAY_ZERO
    return moment - _DAY_ZERO.date()
