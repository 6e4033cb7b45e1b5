"""The Start sheet: what to do, the last run's headline, and room for the buttons."""

from collections.abc import Sequence

from cmcore.sheets import styles
from cmcore.sheets.freshness import status_formula
from cmcore.sheets.layout import seal_of, sealed
from cmcore.sheets.page import Area, Content, Page, Style

START = "Start"
NOT_RUN = "Not run yet."

# A run writes `last_run_cells` downwards from STATUS_CELL, and nothing else on this sheet.
STATUS_ROW = 12
STATUS_CELL = f"B{STATUS_ROW}"
HEADLINE_LINES = 5
# Column D is free for buttons, from this cell down. It is about 150 points wide.
BUTTONS_CELL = "D4"

_TEXT_WIDTH = 92
_WRAPPED = Style(wrap=True, vertical="top")
_STEPS = (
    "On Experts, give each expert a short id.",
    "On Items, list the questions. An item with a Realization (its true value) is a seed, and "
    "scores the experts. An item without one is a target.",
    "On Assessments, enter a row of quantiles for each expert and item. Where an expert gave "
    "no answer, leave the cells empty. Or send out questionnaires and collect them, with the "
    "add-in's buttons or with cmcore forms and cmcore collect.",
    "On Settings, choose the decision makers and the analyses, or keep the defaults.",
    "With the add-in, press Compute on Excel's Classical model tab. In LibreOffice, use the "
    "Classical model menu: buttons on this sheet work only in Excel. Without the add-in, save, and "
    "in a terminal type cmcore run and this file's name: results go to a new workbook.",
)
_KEY = (
    (styles.INPUT, "Yours to fill in. Select a column's header to see what it takes."),
    (styles.FAULT, "Needs mending, such as quantiles that do not rise from left to right."),
    (styles.EMPHASIS, "Stands out among the results, such as a decision maker among the experts."),
)


def last_run_cells(headline: Sequence[str], stamp: float | None) -> list[Content]:
    """The status, then exactly HEADLINE_LINES cells. Further lines share the last."""
    last = " ".join(headline[HEADLINE_LINES - 1 :]) or None
    lines: list[Content] = [*headline[: HEADLINE_LINES - 1], last, *[None] * HEADLINE_LINES]
    del lines[HEADLINE_LINES:]
    return [NOT_RUN if stamp is None else sealed(status_formula(stamp), seal_of([lines])), *lines]


def headline_heights(headline: Sequence[str]) -> dict[int, float]:
    """By row. An empty one has room for two lines."""
    _, *lines = last_run_cells(headline, None)
    heights = (styles.text_height(str(line or ""), _TEXT_WIDTH) for line in lines)
    return {row: max(height, 33) for row, height in enumerate(heights, STATUS_ROW + 1)}


def start_page(title: str = "", headline: Sequence[str] = (), stamp: float | None = None) -> Page:
    page = Page(START, widths=[4, _TEXT_WIDTH, 3, 28], status_cell=STATUS_CELL)
    page.add([title or "Expert judgment study"])
    page.areas.append(Area(styles.TITLE, 1))
    page.heights[1] = 30
    page.add(["Cooke's classical model of structured expert judgment"], Style(color=styles.GREY))
    _add_heading(page, "What to do")
    for number, step in enumerate(_STEPS, 1):
        row = page.add([number, step], _WRAPPED)
        page.areas.append(Area(Style(bold=True, color=styles.NAVY, align="center"), row))
        page.heights[row] = styles.text_height(step, _TEXT_WIDTH)
    _add_heading(page, "Last run")
    status, *lines = last_run_cells(headline, stamp)
    page.heights[page.add([None, status], styles.STATUS)] = 21
    for line in lines:
        page.add([None, line], _WRAPPED)
    page.heights |= headline_heights(headline)
    _add_heading(page, "Colours")
    for style, meaning in _KEY:
        page.areas.append(Area(style, page.add([None, f" {meaning}"])))
    return page


def _add_heading(page: Page, heading: str) -> None:
    page.add()
    page.heights[page.add([heading, None], styles.EMPHASIS.over(styles.HEADING))] = 18
