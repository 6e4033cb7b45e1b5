"""The Explorer as users see it, in formulas that read its data sheet.

Each formula comes with the value that it gives on opening: Protected View and previews do not
calculate, and would show nothing. So formulas are built from `Term`s, which carry both. `Data`
gives the terms that refer to the data sheet, and `explorer_page` lays out the sheet.
"""

import math
from typing import Any, NamedTuple

from cmcore.problems import column_letters
from cmcore.sheets import styles
from cmcore.sheets.explorer import items as columns
from cmcore.sheets.explorer.data import (
    DATA_SHEET,
    FIRST_ITEM_ROW,
    MOST_EXPERTS,
    MOST_MAKERS,
    DataRow,
)
from cmcore.sheets.layout import STATUS_CELL
from cmcore.sheets.page import Area, Content, Formula, Page, Style

EXPLORER, PLOTS_SHEET = "Explorer", "Explorer plots"
PICK_CELL, VIEW_CELL = "A4", "A5"
WHOLE, ZOOMED = "Whole range", "Zoom in"
ITEMS_NAME, ROW_NAME = "cmcore_explorer_items", "cmcore_explorer_row"
MAKERS_NAME = "cmcore_explorer_makers"
# On PLOTS_SHEET: the position of the picked item in the list, or 0 if it is not there.
FOUND_CELL = "$A$2"
# A point that is not in use lies here, outside every chart. #N/A would look like a fault.
PARKED = -9

NO_RESULTS = "No results yet. A run fills these charts."
NO_ANSWER = "no answer"

# The table has a line for each decision maker, then one for each expert.
LINES = MOST_MAKERS + MOST_EXPERTS
HEADER_ROW = 7
FIRST_LINE_ROW = HEADER_ROW + 1
_RANGES_COLUMN, _SIDE_COLUMN, _SCORES_ROW = 5, 7, FIRST_LINE_ROW + 10
_WIDTHS = [21, 12, 12, 12, 58, 2, 66]
_LINE_HEIGHT = 18
_HEADING = styles.HEADING._replace(size=11, align="left")

TABLE = Area(Style(), FIRST_LINE_ROW, 1, LINES, _RANGES_COLUMN)
# The cells that each chart covers. The ranges' chart is transparent, with a bar on each table row.
RANGES_AREA = Area(Style(), HEADER_ROW, _RANGES_COLUMN, LINES + 1)
CURVES_AREA = Area(Style(), HEADER_ROW + 1, _SIDE_COLUMN, 10)
SCORES_AREA = Area(Style(), _SCORES_ROW + 1, _SIDE_COLUMN, 13)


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
    """The workbook's names for the list of items, the number of DMs and the picked item's row."""
    data = f"'{DATA_SHEET}'!"
    last = f"{FIRST_ITEM_ROW - 1}+MAX(1,{data}$B${DataRow.ITEMS})"
    row = f"{FIRST_ITEM_ROW - 1}+MAX(1,'{PLOTS_SHEET}'!{FOUND_CELL})"
    return {
        ITEMS_NAME: f"{data}$A${FIRST_ITEM_ROW}:INDEX({data}$A:$A,{last})",
        MAKERS_NAME: f"{data}$B${DataRow.MAKERS}",
        ROW_NAME: f"INDEX({data}$A:$AMJ,{row},0)",
    }


def explorer_page(data: Data) -> Page:
    page = Page(EXPLORER, widths=[*_WIDTHS], tab=styles.NAVY, status_cell=STATUS_CELL)
    page.frozen = (HEADER_ROW, 0)
    _add_top(page, data)
    _add_table(page, data)
    page.rows[_SCORES_ROW - 1] = [
        *page.rows[_SCORES_ROW - 1],
        *[None] * 2,
        data.panel(DataRow.SCORES_HEADING).otherwise("").cell,
    ]
    page.areas.append(Area(_HEADING, _SCORES_ROW, _SIDE_COLUMN))
    return page


def _add_top(page: Page, data: Data) -> None:
    """The title, the status line, the two drop-downs with their captions, and the headings."""
    across = len(_WIDTHS) - 1
    page.heights[page.add([EXPLORER], styles.TITLE)] = 26
    # A run in a workbook that cannot track its inputs leaves no status.
    status = choose(data.is_within(0, DataRow.ITEMS), data.at(2, 1).otherwise(""), NO_RESULTS)
    page.add([status.cell], styles.STATUS)
    page.add(["Pick an item and a view:", _warning(data).cell], Style(color=styles.GREY))
    page.areas.append(Area(Style(bold=True, color=styles.FAULT.color), 3, 2))
    row = page.add([data.item(columns.ID).value, data.item(columns.QUESTION).otherwise("").cell])
    pick = Style(styles.TEXT_FORMAT, bold=True, align="left", vertical="center", wrap=True)
    question = Style(bold=True, wrap=True, align="left", vertical="center")
    page.areas += [
        Area(pick.over(styles.INPUT), row),
        Area(question, row, 2, 1, across, merged=True),
    ]
    page.heights[row] = 32
    row = page.add([WHOLE, data.item(columns.CAPTION).otherwise("").cell])
    caption = Style(color=styles.GREY, align="left", vertical="center")
    page.areas += [
        Area(caption, row, 2),
        Area(Style(align="left", vertical="center").over(styles.INPUT), row),
    ]
    page.heights[row] = 20
    scale = data.item(columns.SCALE)
    cut = choose(Term(f'{VIEW_CELL}="{ZOOMED}"', False), ", cut off at the edges", "")
    ranges, curves = joined("Ranges", scale, cut), joined("Cumulative distributions", scale)
    headings = [*[None] * 4, ranges.cell, None, curves.cell]
    page.heights[page.add(headings, _HEADING)] = 24


def _warning(data: Data) -> Term:
    lost = Term(f"AND({PICK_CELL}<>\"\",'{PLOTS_SHEET}'!{FOUND_CELL}=0)", False)
    unknown = choose(lost, "These results have no such item, so the first is shown. ", "")
    return choose(data.is_within(0, DataRow.ITEMS), joined(unknown, data.panel(DataRow.NOTICE)), "")


def _add_table(page: Page, data: Data) -> None:
    levels = [data.item(columns.LEVELS + n).otherwise("").cell for n in range(3)]
    page.heights[page.add(["DM or expert", *levels], styles.HEADER)] = _LINE_HEIGHT
    for line in range(LINES):
        page.heights[page.add(_line_cells(data, line))] = _LINE_HEIGHT
    page.areas += [
        Area(Style(align="left", vertical="center"), HEADER_ROW, 1, LINES + 1),
        Area(Style(align="right", vertical="center"), HEADER_ROW, 2, LINES + 1, 3),
    ]


def _line_cells(data: Data, line: int) -> list[Content]:
    low, middle, high = (data.quantile(line, n) for n in range(3))
    blank = choose(data.is_within(line, DataRow.LINES), NO_ANSWER, "")
    name = data.panel(DataRow.NAMES, line).otherwise("")
    return [name.cell, low.cell, choose(is_empty(low), blank, middle).cell, high.cell]
