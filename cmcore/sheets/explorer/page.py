"""The Explorer as users see it: where its drop-downs, its table and its charts stand."""

from cmcore.sheets import styles
from cmcore.sheets.explorer import items as columns
from cmcore.sheets.explorer.data import MOST_EXPERTS, MOST_MAKERS, DataRow
from cmcore.sheets.explorer.formulas import (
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
from cmcore.sheets.explorer.lookup import Answer, Lookup
from cmcore.sheets.layout import STATUS_CELL
from cmcore.sheets.page import Area, Content, Page, Style

NO_RESULTS = "No results yet. A run fills these charts."
NO_ANSWER = "no answer"

# The table has a line for each decision maker, then one for each expert.
LINES = MOST_MAKERS + MOST_EXPERTS
HEADER_ROW = 7
FIRST_LINE_ROW = HEADER_ROW + 1
_RANGES_COLUMN, _SIDE_COLUMN, _SCORES_ROW = 6, 8, FIRST_LINE_ROW + 10
_WIDTHS = [21, 12, 12, 12, 9, 52, 2, 13, 11, 10, 34]
_SIDE_WIDTH, _LINE_HEIGHT = 4, 18
_HEADING = styles.HEADING._replace(size=11, align="left")
_MIDDLE = Style(align="left", vertical="center")
_REMARK = _MIDDLE._replace(color=styles.GREY, wrap=True)
_CHANCE = "[=0]0%;[<0.0001]0.0E+00;0.00%"

TABLE = Area(Style(), FIRST_LINE_ROW, 1, LINES, _RANGES_COLUMN)
# The cells that each chart covers. The ranges' chart is transparent, with a bar on each table row.
RANGES_AREA = Area(Style(), HEADER_ROW, _RANGES_COLUMN, LINES + 1)
CURVES_AREA = Area(Style(), HEADER_ROW + 1, _SIDE_COLUMN, 10, _SIDE_WIDTH)
SCORES_AREA = Area(Style(), _SCORES_ROW + 1, _SIDE_COLUMN, 13, _SIDE_WIDTH)


def explorer_page(data: Data, lookup: Lookup) -> Page:
    page = Page(EXPLORER, widths=[*_WIDTHS], tab=styles.NAVY, status_cell=STATUS_CELL)
    page.frozen = (HEADER_ROW, 0)
    _add_top(page, data, lookup)
    _add_table(page, data, lookup)
    _add_side(page, data, lookup)
    return page


def _add_top(page: Page, data: Data, lookup: Lookup) -> None:
    """The title, the status line, and the three drop-downs with their captions."""
    page.heights[page.add([EXPLORER], styles.TITLE)] = 26
    has_results = data.is_within(0, DataRow.ITEMS)
    # A run in a workbook that cannot track its inputs leaves no status.
    status = choose(has_results, data.at(2, 1).otherwise(""), NO_RESULTS)
    page.add([status.cell], styles.STATUS)
    warning = choose(has_results, _warning(data, lookup), "")
    page.add(["Pick item, view and DM:", warning.cell], Style(color=styles.GREY))
    page.areas.append(Area(Style(bold=True, color=styles.FAULT.color), 3, 2))

    question = Style(bold=True, wrap=True).over(_MIDDLE)
    for picked, caption, look in [
        (data.item(columns.ID).value, data.item(columns.QUESTION), question),
        (WHOLE, data.item(columns.CAPTION), _REMARK),
    ]:
        row = page.add([picked, caption.otherwise("").cell])
        page.areas.append(Area(look, row, 2, 1, _RANGES_COLUMN - 1, merged=True))
    whose = choose(has_results, joined("Weights and look-ups: ", lookup.maker), "")
    cut = choose(Term(f'{VIEW_CELL}="{ZOOMED}"', False), ", cut off at the edges", "")
    ranges = joined("Ranges", data.item(columns.SCALE), cut)
    page.add([data.panel(DataRow.MAKERS, 1).value, whose.cell, *[None] * 3, ranges.cell])
    pick = Style(styles.TEXT_FORMAT, wrap=True).over(_MIDDLE).over(styles.INPUT)
    page.areas += [
        Area(pick, 4, 1, 3),
        Area(Style(bold=True), 4),
        Area(_REMARK._replace(wrap=False), 6, 2),
        Area(_HEADING, 6, _RANGES_COLUMN),
    ]
    page.heights |= {4: 45, 5: 32, 6: 24}


def _warning(data: Data, lookup: Lookup) -> Term:
    lost = Term(f"AND({PICK_CELL}<>\"\",'{PLOTS_SHEET}'!{FOUND_CELL}=0)", False)
    return joined(
        choose(lost, "These results have no such item, so the first is shown. ", ""),
        choose(lookup.is_lost, "There is no such DM, so the first is used. ", ""),
        data.panel(DataRow.NOTICE),
    )


def _add_table(page: Page, data: Data, lookup: Lookup) -> None:
    levels = [data.item(columns.LEVELS + n).otherwise("").cell for n in range(3)]
    page.heights[page.add(["DM or expert", *levels, "Weight"], styles.HEADER)] = _LINE_HEIGHT
    for line in range(LINES):
        page.heights[page.add(_line_cells(data, lookup, line))] = _LINE_HEIGHT
    page.areas += [
        Area(_MIDDLE, HEADER_ROW, 1, LINES + 1),
        Area(Style(align="right", vertical="center"), HEADER_ROW, 2, LINES + 1, 4),
        Area(Style("[=0]0%;0.0%"), FIRST_LINE_ROW, 5, LINES),
    ]


def _line_cells(data: Data, lookup: Lookup, line: int) -> list[Content]:
    low, middle, high = (data.quantile(line, n) for n in range(3))
    middle = choose(is_empty(low), choose(lookup.shows(line), NO_ANSWER, ""), middle)
    name = choose(lookup.shows(line), data.panel(DataRow.NAMES, line), "")
    return [term.cell for term in (name, low, middle, high, lookup.weight(line))]


def _add_side(page: Page, data: Data, lookup: Lookup) -> None:
    """The two look-ups, and the headings of the charts below them."""
    scale = data.item(columns.SCALE)
    title = choose(is_empty(lookup.maker), "Look up", joined("Look up in ", lookup.maker, scale))
    for row, heading in [
        (3, title),
        (HEADER_ROW - 1, joined("Cumulative distributions", scale)),
        (_SCORES_ROW, data.panel(DataRow.SCORES_HEADING).otherwise("")),
    ]:
        _put_beside(page, row, [heading.cell])
        page.areas.append(Area(_HEADING, row, _SIDE_COLUMN))
    _add_lookup(page, 4, "Chance of at most", lookup.probability, styles.TEXT_FORMAT, _CHANCE)
    _add_lookup(page, 5, "Value at probability", lookup.value, "0.0##%", "General")


def _add_lookup(page: Page, row: int, label: str, answer: Answer, typed: str, shown: str) -> None:
    """`typed` and `shown` are the number formats of the question and of its answer."""
    _put_beside(page, row, [label, None, answer.number.cell, answer.remark.cell])
    number = Style(align="center", vertical="center")
    looks = [
        _MIDDLE._replace(wrap=True),
        Style(typed).over(number).over(styles.INPUT),
        Style(shown, bold=True).over(number),
        _REMARK._replace(size=9),
    ]
    page.areas += [Area(look, row, column) for column, look in enumerate(looks, _SIDE_COLUMN)]


def _put_beside(page: Page, row: int, cells: list[Content]) -> None:
    left = page.rows[row - 1]
    page.rows[row - 1] = [*left, *[None] * (_SIDE_COLUMN - 1 - len(left)), *cells]
