"""A cell function's call: its arguments as the cells show them, and its result as rows.

LibreOffice hands over a table as a reference, but every other argument as bare values: 12% comes
as 0.12, TRUE as 1 and a lone empty cell as 0. Nor does it say which cell is calling. So the
workbook's formulas are searched for the cells that such values can have come from.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import datetime
from functools import cache
from itertools import chain, product
from typing import Any

from openpyxl.utils.cell import range_boundaries

from cmcore.formats.cells import Cell
from cmcore.libreoffice.adapter import Line
from cmcore.libreoffice.cells import UNREAD, Box, as_shown, as_value, grid_of
from cmcore.live.functions import ERROR_MARK, FUNCTIONS, Shown
from cmcore.live.host import Range, Rows
from cmcore.live.spelling import arguments_of
from cmcore.sheets.freshness import SHEET_ROWS

Values = tuple[tuple[Any, ...], ...]
# Row, column and look of each cell that is more than its bare value.
Looks = frozenset[tuple[int, int, str]]

_PLAIN: Looks = frozenset()
_SHEET = r"\$?(?:'((?:[^']|'')+)'|([^\s.:;'()]+))\."
_REFERENCE = re.compile(rf"(?:{_SHEET})?([$A-Z]+[$\d]*)(?::(?:{_SHEET})?([$A-Z]+[$\d]*))?")
_EMPTY: Looks = frozenset([(0, 0, "empty")])
# A name, or a function that hands on a cell and not a number that it has worked out.
_ANY_CELL = re.compile(
    r"[\w.]+|[\w.]*\b(INDEX|OFFSET|INDIRECT|IFS?|IFERROR|IFNA|CHOOSE|SWITCH|[HVX]?LOOKUP)\(.*\)",
    re.DOTALL,
)
_UNCLEAR = (
    "LibreOffice does not say which cell is calling, and this value may be a plain number, or an "
    "empty cell or a percentage. Write it in one way in all formulas, and give any INDEX, IF or "
    "the like a cell of its own."
)


class Calls:
    """Keeps what it has read, until the extension numbers a call as of another reading."""

    def __init__(self, line: Line) -> None:
        self._ask, self._reading = line.ask, -1
        self._table, self._origins = cache(self._read_table), cache(self._find_origins)

    def answer(self, reading: int, name: str, given: Sequence[Any]) -> list[list[str | float]]:
        if reading != self._reading:
            self._reading = reading
            self._table.cache_clear()
            self._origins.cache_clear()
        function = FUNCTIONS[name]
        try:
            ways = [
                [self._table(*value)] if parameter.is_table else self._meanings(name, index, value)
                for index, (parameter, value) in enumerate(
                    zip(function.parameters, given, strict=True)
                )
            ]
            shown, *others = (function.call(*arguments) for arguments in product(*ways))
        except Exception as error:
            return [[f"{ERROR_MARK}{type(error).__name__}: {error}"]]
        return _as_rows(shown if all(o == shown for o in others) else ERROR_MARK + _UNCLEAR)

    def _read_table(self, sheet: int, top: int, left: int, bottom: int, right: int) -> Range:
        grid = grid_of(self._ask("table", sheet, top, left, bottom, right))
        return Range(grid, top, left, bottom - top + 1, right - left + 1)

    def _meanings(self, name: str, index: int, value: Any) -> list[Any]:
        if value is None:
            return [None]
        values = _trimmed(value if isinstance(value, list) else [[value]])
        if not any(isinstance(cell, float) for cell in chain.from_iterable(values)):
            ways = {_PLAIN}
        else:
            ways = self._origins(name)[index].looks_of(values)
        rows = value if isinstance(value, list) and len(value) < SHEET_ROWS else values
        return [_with_looks(rows, looks) for looks in ways]

    def _find_origins(self, name: str) -> Mapping[int, "_Origins"]:
        origins: dict[int, _Origins] = defaultdict(_Origins)
        references: dict[tuple[str, int], set[tuple[int, ...]]] = defaultdict(set)
        parameters, names = FUNCTIONS[name].parameters, self._ask("names")
        for sheet, formulas in self._ask("formulas", name):
            for texts in (each for text in set(formulas) for each in arguments_of(name, text)):
                for index, (parameter, text) in enumerate(zip(parameters, texts, strict=False)):
                    if parameter.is_table or not text or text.startswith('"'):
                        continue
                    if place := _reference(names.get(text, text).strip("()"), sheet):
                        references[place[0], index].add(place[1])
                    else:
                        origins[index].add_expression(text, has_unit=parameter.name == "value")
        for (sheet, index), boxes in references.items():
            tops, lefts, bottoms, rights = zip(*boxes, strict=True)
            around = [min(tops), min(lefts), max(bottoms), max(rights)]
            origins[index].add_cells(self._ask("constants", sheet, around), boxes)
        return origins


class _Origins:
    """What the workbook's formulas give for one argument of one function."""

    def __init__(self) -> None:
        self._constant: dict[Values, set[Looks]] = defaultdict(set)
        # Cells with formulas among them, which are UNREAD. None is an expression: any plain value.
        self._calculated: set[tuple[Values | None, Looks]] = set()
        self._may_hide_percentages = False

    def add_expression(self, text: str, has_unit: bool) -> None:
        """An argument `has_unit` if it is in that of an item, where 12% may be 12."""
        try:
            self._constant[((float(text),),)].add(_PLAIN)
        except ValueError:
            self._calculated.add((None, _PLAIN))
            if _ANY_CELL.fullmatch(text):
                self._constant[((0.0,),)] |= {_PLAIN, _EMPTY}
                self._may_hide_percentages |= has_unit

    def add_cells(self, snapshot: dict[str, Any], boxes: set[tuple[int, ...]]) -> None:
        top, left, *_ = snapshot["box"]
        rows = grid_of({**snapshot, "looks": []}).rows
        shown = {
            place: look
            for look, places in snapshot["looks"]
            for place in chain.from_iterable(map(_places, places))
            if look != "struck"
        }
        for box in boxes:
            inside = rows[box[0] - top : box[2] - top + 1]
            values = _trimmed([row[box[1] - left : box[3] - left + 1] for row in inside])
            filled = _places([box[0], box[1], box[0] + len(values) - 1, box[3]])
            looks = frozenset(
                (r - box[0], c - box[1], shown[r, c]) for r, c in filled if (r, c) in shown
            )
            if box[:2] == box[2:] and values == ((None,),):
                self._constant[((0.0,),)].add(_EMPTY)
            elif UNREAD in chain.from_iterable(values):
                self._calculated.add((values, looks))
            else:
                self._constant[values].add(looks)

    def looks_of(self, values: Values) -> set[Looks]:
        possible = (looks for known, looks in self._calculated if known and _fits(known, values))
        if values in self._constant:
            return self._constant[values]
        found = set(possible)
        if self._may_hide_percentages:
            cells = _places([0, 0, len(values) - 1, len(values[0]) - 1])
            found.add(frozenset((r, c, "percentage") for r, c in cells))
        return found | {_PLAIN} if not found or (None, _PLAIN) in self._calculated else found


def _fits(known: Values, values: Values) -> bool:
    """Formulas that give empty text may have been trimmed from the end of `values`."""
    if len(known) < len(values) or len(known[0]) != len(values[0]):
        return False
    return all(a in (UNREAD, b) for a, b in zip(chain(*known), chain(*values), strict=False))


def _places(box: Box) -> Iterator[tuple[int, int]]:
    return product(range(box[0], box[2] + 1), range(box[1], box[3] + 1))


def _reference(text: str, own_sheet: str) -> tuple[str, tuple[int, ...]] | None:
    """The sheet and box, if the text is a reference and no more."""
    if found := _REFERENCE.fullmatch(text):
        quoted, bare, first, _, _, last = found.groups()
        with suppress(ValueError):
            left, top, right, bottom = range_boundaries(f"{first}:{last or first}")
            if left and right and (last or top):
                sheet = quoted.replace("''", "'") if quoted else bare or own_sheet
                return sheet, ((top or 1) - 1, left - 1, (bottom or SHEET_ROWS) - 1, right - 1)
    return None


def _trimmed(rows: Rows) -> Values:
    """Without the empty rows at the end, but for the first."""
    last = next((n for n in reversed(range(len(rows))) if set(rows[n]) - {"", None}), 0)
    return tuple(tuple(None if c == "" else c for c in row) for row in rows[: last + 1]) or (
        (None,),
    )


def _with_looks(values: Rows, looks: Looks) -> Rows:
    rows: list[list[Cell]] = [[None if cell == "" else cell for cell in row] for row in values]
    for r, c, look in looks:
        if r < len(rows) and isinstance(number := rows[r][c], float):
            rows[r][c] = None if look == "empty" else as_shown(number, look, datetime(1899, 12, 30))
    return rows


def _as_rows(shown: Shown) -> list[list[str | float]]:
    if isinstance(shown, str) or not isinstance(shown, Sequence):
        return [[as_value(shown)]]
    return [list(map(as_value, row)) for row in shown]
