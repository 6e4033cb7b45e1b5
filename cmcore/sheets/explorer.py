"""The Explorer as users see it: a drop-down, the picked item's quantiles, and room for charts."""

from cmcore.sheets import explorer_items as columns
from cmcore.sheets import styles
from cmcore.sheets.explorer_data import MOST_EXPERTS, MOST_MAKERS, Row
from cmcore.sheets.explorer_formulas import (
    EXPLORER,
    FOUND_CELL,
    PICK_CELL,
    PLOTS_SHEET,
    VIEW_CELL,
    WHOLE,
    ZOOMED,
    Data,
    Term,
    choose,
    is_empty,
    joined,
)
from cmcore.sheets.layout import STATUS_CELL
from cmcore.sheets.page import Block, Cell, Page, Style

NO_RESULTS = "No results yet. A run fills these charts."
NO_ANSWER = "no answer"

LINES = MOST_MAKERS + MOST_EXPERTS
HEADER_ROW = 7
FIRST_LINE_ROW = HEADER_ROW + 1
_RANGES_COLUMN, _SIDE_COLUMN, _SCORES_ROW = 5, 7, FIRST_LINE_ROW + 10
_WIDTHS = [21, 12, 12, 12, 58, 2, 66]
_LINE_HEIGHT = 18
_HEADING = styles.HEADING._replace(size=11, align="left")

TABLE = Block(Style(), FIRST_LINE_ROW, 1, LINES, _RANGES_COLUMN)
# The cells that each chart covers. That of the ranges is see-through, and a line lies on each row.
RANGES_AREA = Block(Style(), HEADER_ROW, _RANGES_COLUMN, LINES + 1)
CURVES_AREA = Block(Style(), HEADER_ROW + 1, _SIDE_COLUMN, 10)
SCORES_AREA = Block(Style(), _SCORES_ROW + 1, _SIDE_COLUMN, 13)


def explorer_page(data: Data) -> Page:
    page = Page(EXPLORER, widths=[*_WIDTHS], tab=styles.NAVY, status_cell=STATUS_CELL)
    page.frozen = (HEADER_ROW, 0)
    _add_top(page, data)
    _add_table(page, data)
    page.rows[_SCORES_ROW - 1] = [
        *page.rows[_SCORES_ROW - 1],
        *[None] * 2,
        data.panel(Row.SCORES_HEADING).otherwise("").cell,
    ]
    page.blocks.append(Block(_HEADING, _SCORES_ROW, _SIDE_COLUMN))
    return page


def _add_top(page: Page, data: Data) -> None:
    across = len(_WIDTHS) - 1
    page.heights[page.add([EXPLORER], styles.TITLE)] = 26
    # A run in a workbook that cannot track its inputs leaves no status.
    status = choose(data.is_within(0, Row.ITEMS), data.at(2, 1).otherwise(""), NO_RESULTS)
    page.add([status.cell], styles.STATUS)
    page.add(["Pick an item and a view:", _warning(data).cell], Style(color=styles.GREY))
    page.blocks.append(Block(Style(bold=True, color=styles.FAULT.color), 3, 2))
    row = page.add([data.item(columns.ID).value, data.item(columns.QUESTION).otherwise("").cell])
    pick = Style(styles.TEXT_FORMAT, bold=True, align="left", vertical="center", wrap=True)
    question = Style(bold=True, wrap=True, align="left", vertical="center")
    page.blocks += [
        Block(pick.over(styles.INPUT), row),
        Block(question, row, 2, 1, across, merged=True),
    ]
    page.heights[row] = 32
    row = page.add([WHOLE, data.item(columns.CAPTION).otherwise("").cell])
    caption = Style(color=styles.GREY, align="left", vertical="center")
    page.blocks += [
        Block(caption, row, 2),
        Block(Style(align="left", vertical="center").over(styles.INPUT), row),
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
    return choose(data.is_within(0, Row.ITEMS), joined(unknown, data.panel(Row.NOTICE)), "")


def _add_table(page: Page, data: Data) -> None:
    levels = [data.item(columns.LEVELS + n).otherwise("").cell for n in range(3)]
    page.heights[page.add(["DM or expert", *levels], styles.HEADER)] = _LINE_HEIGHT
    for line in range(LINES):
        page.heights[page.add(_line_cells(data, line))] = _LINE_HEIGHT
    page.blocks += [
        Block(Style(align="left", vertical="center"), HEADER_ROW, 1, LINES + 1),
        Block(Style(align="right", vertical="center"), HEADER_ROW, 2, LINES + 1, 3),
    ]


def _line_cells(data: Data, line: int) -> list[Cell]:
    low, middle, high = (data.quantile(line, n) for n in range(3))
    blank = choose(data.is_within(line, Row.LINES), NO_ANSWER, "")
    name = data.panel(Row.NAMES, line).otherwise("")
    return [name.cell, low.cell, choose(is_empty(low), blank, middle).cell, high.cell]
