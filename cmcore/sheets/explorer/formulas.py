"""Formulas that read the Explorer's data sheet.

Each formula comes with the value that it gives on opening: Protected View and previews do not
calculate, and would show nothing. So formulas are built from `Term`s, which carry both. `Data`
gives the terms that refer to the data sheet.
"""

import math
from typing import Any, NamedTuple

from cmcore.problems import column_letters
from cmcore.sheets.explorer import items as columns
from cmcore.sheets.explorer.data import (
    DATA_COLUMNS,
    DATA_SHEET,
    FIRST_ITEM_ROW,
    PACKED_LENGTH,
    PACKED_PER_CELL,
    DataRow,
)
from cmcore.sheets.page import Formula, Page

EXPLORER, PLOTS_SHEET = "Explorer", "Explorer plots"
PICK_CELL, VIEW_CELL, MAKER_CELL = "A4", "A5", "A6"
WHOLE, ZOOMED = "Whole range", "Zoom in"
ITEMS_NAME, ROW_NAME = "cmcore_explorer_items", "cmcore_explorer_row"
MAKERS_NAME, MAKER_NAMES_NAME = "cmcore_explorer_makers", "cmcore_explorer_maker_names"
# On PLOTS_SHEET: the position of the picked item in the list, or 0 if it is not there.
FOUND_CELL = "$A$2"
# A point that is not in use lies here, outside every chart. #N/A would look like a fault.
PARKED = -9
_COLUMNS = f"$A:${column_letters(DATA_COLUMNS)}"


class Term(NamedTuple):
    """Part of a formula: its text, and the value that it has when the workbook opens."""

    text: str
    value: Any

    @property
    def cell(self) -> Formula:
        return Formula(f"={self.text}", value=self.value)

    def otherwise(self, other: "Operand") -> "Term":
        """For a term that refers to a cell: `other` if that cell is empty."""
        return choose(is_empty(self), other, self)


Operand = Term | float | str


def term(operand: Operand) -> Term:
    if isinstance(operand, Term):
        return operand
    return Term(f'"{operand}"' if isinstance(operand, str) else f"{operand:.15G}", operand)


def choose(test: Term, if_so: Operand, if_not: Operand) -> Term:
    yes, no = term(if_so), term(if_not)
    return Term(f"IF({test.text},{yes.text},{no.text})", yes.value if test.value else no.value)


def is_empty(cell: Term) -> Term:
    return Term(f'{cell.text}=""', cell.value in (None, ""))


def joined(*parts: Operand) -> Term:
    terms = list(map(term, parts))
    return Term("&".join(t.text for t in terms), "".join(t.value or "" for t in terms))


def in_own_cell(page: Page, value: Term) -> Term:
    """A reference to a new cell with this term, which keeps the formulas that use it short."""
    return Term(f"'{page.name}'!$A${page.add([value.cell])}", value.value)


class Data:
    """Terms that read the data sheet. Their values are those with the first item picked."""

    def __init__(self, page: Page) -> None:
        self.rows = page.rows

    def at(self, row: int, column: int) -> Term:
        address = f"'{DATA_SHEET}'!${column_letters(column)}${row}"
        return Term(address, self._value(row, column))

    def panel(self, row: DataRow, n: int = 0) -> Term:
        """The n-th value, from 0, of a row that describes the panel."""
        return self.at(row, 2 + n)

    def item(self, column: int) -> Term:
        """A cell of the picked item's row."""
        return Term(f"INDEX({ROW_NAME},1,{column})", self._value(FIRST_ITEM_ROW, column))

    def axis(self, column: int) -> Term:
        """A cell of the picked item's axis: the whole or the zoomed one, as the user chose."""
        shift = f'{columns.AXIS_WIDTH}*({EXPLORER}!{VIEW_CELL}="{ZOOMED}")'
        return Term(f"INDEX({ROW_NAME},1,{column}+{shift})", self.item(column).value)

    def is_within(self, n: int, count: DataRow) -> Term:
        """Whether the index `n`, from 0, is below the number in the row `count`."""
        total = self.panel(count)
        return Term(f"{total.text}>{n}", (total.value or 0) > n)

    def quantile(self, line: int, n: int) -> Term:
        """The low, middle or high quantile (`n` = 0, 1, 2) on a line of the table, if any."""
        cell = self.item(columns.QUANTILES + 3 * line + n)
        return choose(self.is_within(line, DataRow.LINES), cell.otherwise(""), "")

    def curve(self, maker: int, point: int, part: int) -> Term:
        """The value (`part` 0) or probability (1) of a point on a decision maker's curve."""
        lines = self.panel(DataRow.LINES)
        offset = columns.QUANTILES + 2 * (maker * columns.CURVE_POINTS + point) + part
        value = self._value(FIRST_ITEM_ROW, offset + 3 * (lines.value or 0))
        return Term(f"INDEX({ROW_NAME},1,{offset}+3*{lines.text})", value)

    def detail(self, place: Term) -> Term:
        """The number at this place, from 0, among the details below the items; or empty."""
        items, width = self.panel(DataRow.ITEMS), self.panel(DataRow.ITEMS, 1)
        cell = f"INT(({place.text})/{PACKED_PER_CELL})"
        row = f"{FIRST_ITEM_ROW}+{items.text}+INT({cell}/{width.text})"
        packed = f"INDEX('{DATA_SHEET}'!{_COLUMNS},{row},1+MOD({cell},{width.text}))"
        first = f"1+{PACKED_LENGTH}*MOD({place.text},{PACKED_PER_CELL})"
        text = f'IFERROR(VALUE(MID({packed},{first},{PACKED_LENGTH})),"")'

        cells, before = divmod(int(place.value), PACKED_PER_CELL)
        down, across = divmod(cells, width.value or 1)
        held = self._value(FIRST_ITEM_ROW + (items.value or 0) + down, 1 + across) or ""
        own = held[before * PACKED_LENGTH :][:PACKED_LENGTH]
        return Term(text, float(own) if "E" in own else "")

    def position(self, value: Term) -> Term:
        """Where a value lies on the picked item's axis, from 0 to 1."""
        is_log = self.item(columns.IS_LOG)
        start, span = self.axis(columns.START), self.axis(columns.SPAN)
        text = f"(IF({is_log.text}=1,LN({value.text}),{value.text})-{start.text})/{span.text}"
        if is_empty(value).value:
            return choose(is_empty(value), PARKED, Term(text, None))
        working = math.log(value.value) if is_log.value else value.value
        return choose(is_empty(value), PARKED, Term(text, (working - start.value) / span.value))

    def found(self) -> Term:
        """The formula of `FOUND_CELL`. MATCH would take `a*` for a pattern, and `A` for `a`."""
        same = f'EXACT({ITEMS_NAME},{EXPLORER}!{PICK_CELL})*({ITEMS_NAME}<>"")'
        text = f"SUMPRODUCT(MAX({same}*(ROW({ITEMS_NAME})-{FIRST_ITEM_ROW - 1})))"
        return Term(text, int(self.is_within(0, DataRow.ITEMS).value))

    def _value(self, row: int, column: int) -> Any:
        cells = self.rows[row - 1] if row <= len(self.rows) else ()
        cell = cells[column - 1] if column <= len(cells) else None
        return cell.value if isinstance(cell, Formula) else cell


def defined_names() -> dict[str, str]:
    """The workbook's names for the items, the DMs, their number, and the picked item's row."""
    data = f"'{DATA_SHEET}'!"
    last = f"{FIRST_ITEM_ROW - 1}+MAX(1,{data}$B${DataRow.ITEMS})"
    row = f"{FIRST_ITEM_ROW - 1}+MAX(1,'{PLOTS_SHEET}'!{FOUND_CELL})"
    makers, count = DataRow.MAKERS, f"{data}$B${DataRow.MAKERS}"
    return {
        ITEMS_NAME: f"{data}$A${FIRST_ITEM_ROW}:INDEX({data}$A:$A,{last})",
        MAKERS_NAME: count,
        MAKER_NAMES_NAME: f"{data}$C${makers}:INDEX({data}{_COLUMNS},{makers},2+MAX(1,{count}))",
        ROW_NAME: f"INDEX({data}{_COLUMNS},{row},0)",
    }
