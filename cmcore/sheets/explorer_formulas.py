"""Formulas that read the Explorer's data, each with the value that it gives on opening.

Protected View and previews do not calculate: without stored values they would show nothing.
"""

import math
from typing import Any, NamedTuple

from cmcore.problems import column_letters
from cmcore.sheets import explorer_items as columns
from cmcore.sheets.explorer_data import DATA_SHEET, FIRST_ITEM_ROW, Row
from cmcore.sheets.page import Formula, Page

EXPLORER, PLOTS_SHEET = "Explorer", "Explorer plots"
PICK_CELL, VIEW_CELL = "A4", "A5"
WHOLE, ZOOMED = "Whole range", "Zoom in"
ITEMS_NAME, ROW_NAME = "cmcore_explorer_items", "cmcore_explorer_row"
MAKERS_NAME = "cmcore_explorer_makers"
# The place of the picked item in the list, or 0. On PLOTS_SHEET.
FOUND_CELL = "$A$2"
# A point that is not in use lies here, outside every chart. #N/A would look like a fault.
PARKED = -9


class Term(NamedTuple):
    """Part of a formula, and its value."""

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


def defined_names() -> dict[str, str]:
    data = f"'{DATA_SHEET}'!"
    last = f"{FIRST_ITEM_ROW - 1}+MAX(1,{data}$B${Row.ITEMS})"
    row = f"{FIRST_ITEM_ROW - 1}+MAX(1,'{PLOTS_SHEET}'!{FOUND_CELL})"
    return {
        ITEMS_NAME: f"{data}$A${FIRST_ITEM_ROW}:INDEX({data}$A:$A,{last})",
        MAKERS_NAME: f"{data}$B${Row.MAKERS}",
        ROW_NAME: f"INDEX({data}$A:$AMJ,{row},0)",
    }


class Data:
    """The data sheet, with its first item picked."""

    def __init__(self, page: Page) -> None:
        self.rows = page.rows

    def at(self, row: int, column: int) -> Term:
        address = f"'{DATA_SHEET}'!${column_letters(column)}${row}"
        return Term(address, self._value(row, column))

    def panel(self, row: Row, n: int = 0) -> Term:
        return self.at(row, 2 + n)

    def item(self, column: int) -> Term:
        return Term(f"INDEX({ROW_NAME},1,{column})", self._value(FIRST_ITEM_ROW, column))

    def axis(self, column: int) -> Term:
        """Of the picked item, in the picked view."""
        shift = f'{columns.AXIS_WIDTH}*({EXPLORER}!{VIEW_CELL}="{ZOOMED}")'
        return Term(f"INDEX({ROW_NAME},1,{column}+{shift})", self.item(column).value)

    def is_within(self, n: int, count: Row) -> Term:
        """Whether there is an n-th, from 0."""
        total = self.panel(count)
        return Term(f"{total.text}>{n}", (total.value or 0) > n)

    def quantile(self, line: int, n: int) -> Term:
        cell = self.item(columns.QUANTILES + 3 * line + n)
        return choose(self.is_within(line, Row.LINES), cell.otherwise(""), "")

    def curve(self, maker: int, point: int, part: int) -> Term:
        lines = self.panel(Row.LINES)
        offset = columns.QUANTILES + 2 * (maker * columns.CURVE_POINTS + point) + part
        value = self._value(FIRST_ITEM_ROW, offset + 3 * (lines.value or 0))
        return Term(f"INDEX({ROW_NAME},1,{offset}+3*{lines.text})", value)

    def position(self, value: Term) -> Term:
        """On the picked item's axis."""
        is_log = self.item(columns.IS_LOG)
        start, span = self.axis(columns.START), self.axis(columns.SPAN)
        text = f"(IF({is_log.text}=1,LN({value.text}),{value.text})-{start.text})/{span.text}"
        if is_empty(value).value:
            return choose(is_empty(value), PARKED, Term(text, None))
        working = math.log(value.value) if is_log.value else value.value
        return choose(is_empty(value), PARKED, Term(text, (working - start.value) / span.value))

    def found(self) -> Term:
        """EXACT, as MATCH would take `a*` for a pattern and `A` for `a`."""
        same = f'EXACT({ITEMS_NAME},{EXPLORER}!{PICK_CELL})*({ITEMS_NAME}<>"")'
        text = f"SUMPRODUCT(MAX({same}*(ROW({ITEMS_NAME})-{FIRST_ITEM_ROW - 1})))"
        return Term(text, int(self.is_within(0, Row.ITEMS).value))

    def _value(self, row: int, column: int) -> Any:
        cells = self.rows[row - 1] if row <= len(self.rows) else ()
        cell = cells[column - 1] if column <= len(cells) else None
        return cell.value if isinstance(cell, Formula) else cell
