"""One expert's questionnaire. It is given only what the expert may see, and hides nothing."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from openpyxl.worksheet.datavalidation import DataValidation

from cmcore.problems import column_letters
from cmcore.sheets import styles
from cmcore.sheets.inputs import level_headers, percent_areas
from cmcore.sheets.page import Area, Content, Page, Style
from cmcore.study.inputs import FORM_SHEETS
from cmcore.study.study import level_label
from cmcore.xlsx.guidance import redden_disorder
from cmcore.xlsx.pages import add_page, new_workbook

INSTRUCTIONS, QUESTIONS = FORM_SHEETS
EXPERT, NUMBER, QUESTION, UNIT, COMMENT = "Expert", "No.", "Question", "Unit", "Comment"
MORE_THAN, LESS_THAN = "More than", "Less than"
# Above the questions. The second is for a study that shows fractions as percentages. It does not
# say on which items: before any answers only a realization shows that, so they would be the seeds.
HINTS = (
    "Fill in the yellow cells: plain numbers in the unit shown, rising from left to right.",
    "Fill in the yellow cells, rising from left to right. Type a percentage with its sign: 12%.",
)

_HEADER_ROW, _FIRST_ROW = 3, 4
_WIDTHS = {NUMBER: 8, QUESTION: 66, UNIT: 14, COMMENT: 34}
_NUMBER_WIDTH = 12
_FIXED = Style(vertical="top", rule=styles.LINE, wrap=True, align="left")

_WIDTH = 96
_PARAGRAPH = Style(wrap=True, vertical="top")
_STEPS = (
    "1. Think first of the lowest and highest values, then of the middle.",
    "2. Type numbers in the unit shown. Where the unit is %, type 12 for 12%. Where it is not, "
    "and you mean a percentage, type its sign too: 12%, which is 0.12.",
    "3. Values must rise from left to right, and no two may be equal. "
    "The sheet refuses others, and turns them red if you paste them.",
    "4. Give every value of a question. If you cannot answer it at all, leave its row empty.",
    "5. Use Comment for your reasons, or for how you understood the question.",
    "6. Leave the questions and your id as they are. Save this file as .xlsx, and send it back.",
)


class Question(NamedTuple):
    text: str
    unit: str
    more_than: float | None
    less_than: float | None


def write_form(
    path: Path,
    title: str,
    expert: str,
    questions: Sequence[Question],
    levels: Sequence[float],
    *,
    percentages: bool = False,
) -> None:
    page = _questions_page(expert, questions, levels, HINTS[percentages])
    with new_workbook(path) as book:
        add_page(book, instructions_page(title, expert, len(questions), levels))
        _guard(add_page(book, page), page, levels)


def _questions_page(
    expert: str, questions: Sequence[Question], levels: Sequence[float], hint: str
) -> Page:
    fixed = _fixed_columns(questions)
    headers: list[str | float] = [*fixed, *level_headers(levels), COMMENT]
    widths: list[float] = [_WIDTHS.get(str(header), _NUMBER_WIDTH) for header in headers]
    page = Page(QUESTIONS, widths=widths, frozen=(_HEADER_ROW, 0), header_row=_HEADER_ROW)
    page.heights[page.add([EXPERT, expert], styles.HEADING._replace(align="left"))] = 20
    page.heights[page.add([None, hint], styles.NOTE._replace(wrap=None, align="left"))] = 22
    page.heights[page.add(headers, styles.HEADER._replace(align="left"))] = 22
    page.rows += zip(*fixed.values(), strict=True)
    wrapping = {n: widths[n] for n in (1, 2)}
    page.heights |= dict.fromkeys(range(_FIRST_ROW, len(page.rows) + 1), 20)
    page.heights |= styles.wrapped_heights(page.rows[_HEADER_ROW:], wrapping, _FIRST_ROW)
    count, right = len(questions), Style(align="right")
    comment = Style(styles.TEXT_FORMAT, wrap=True, align="left").over(styles.INPUT)
    page.areas += [
        Area(_FIXED, _FIRST_ROW, 1, count, len(fixed)),
        Area(styles.INPUT, _FIRST_ROW, len(fixed) + 1, count, len(levels)),
        Area(comment, _FIRST_ROW, len(headers), count),
        Area(right, _HEADER_ROW, 4, count + 1, len(headers) - 4),
        *percent_areas(page.rows[:_HEADER_ROW]),
    ]
    return page


def _fixed_columns(questions: Sequence[Question]) -> dict[str, Sequence[Content]]:
    texts, units, lows, highs = zip(*questions, strict=True)
    limits = {MORE_THAN: lows, LESS_THAN: highs}
    return {
        NUMBER: range(1, len(questions) + 1),
        QUESTION: texts,
        UNIT: [unit or None for unit in units],
        **{header: cells for header, cells in limits.items() if set(cells) != {None}},
    }


def _guard(sheet: Any, page: Page, levels: Sequence[float]) -> None:
    headers, last_row = page.rows[_HEADER_ROW - 1], len(page.rows)
    letters = {header: column_letters(n) for n, header in enumerate(headers, 1)}
    first = len(headers) - len(levels)
    row = [f"{letters[level]}{_FIRST_ROW}" for level in levels]
    limits = {
        sign: f"${letters[header]}{_FIRST_ROW}"
        for sign, header in [(">", MORE_THAN), ("<", LESS_THAN)]
        if header in letters
    }
    error = "Enter a plain number, greater than your values to its left and less than those to "
    error += "its right, and within the limits if any are shown. To move all, clear them first."
    for n, level in enumerate(levels):
        prompt = f"You give a {level_label(level)} chance that the true value is below this number."
        cells = f"{row[n]}:{column_letters(first + n)}{last_row}"
        _refuse_unless(sheet, cells, _in_order(row, n, limits), error, prompt)
    fixed = (
        f"A1:{letters[COMMENT]}{_HEADER_ROW} A{_FIRST_ROW}:{column_letters(first - 1)}{last_row}"
    )
    error = "Please leave this cell as it is: it tells whose answers these are, and to what."
    _refuse_unless(sheet, fixed, "1=0", error)
    # Pasting passes any validation.
    redden_disorder(sheet, first, len(headers) - 1, top=_FIRST_ROW)


def _in_order(row: Sequence[str], n: int, limits: dict[str, str]) -> str:
    """The formula that the `n`th cell of a row must meet, in whatever order they are filled."""
    cell = row[n]
    tests = [f"ISNUMBER({cell})"]
    for others, comparison in [(row[:n], ">MAX"), (row[n + 1 :], "<MIN")]:
        if others:
            span = f"{others[0]}:{others[-1]}"
            tests.append(f"OR(COUNT({span})=0,{cell}{comparison}({span}))")
    tests += [f"OR(COUNT({limit})=0,{cell}{sign}{limit})" for sign, limit in limits.items()]
    return f"AND({','.join(tests)})"


def _refuse_unless(sheet: Any, cells: str, formula: str, error: str, prompt: str = "") -> None:
    # With "ignore blank" on, Excel may accept anything while a cell that the rule names is empty.
    rule = DataValidation("custom", formula, sqref=cells, allow_blank=False)
    rule.showErrorMessage, rule.errorStyle, rule.error = True, "stop", error
    rule.showInputMessage, rule.prompt = bool(prompt), prompt or None
    sheet.data_validations.append(rule)


def instructions_page(title: str, expert: str, count: int, levels: Sequence[float]) -> Page:
    page = Page(INSTRUCTIONS, widths=[_WIDTH])
    title = title or "Questionnaire"
    row = page.add([title], styles.TITLE._replace(wrap=True))
    page.heights[row] = 1.6 * styles.text_height(title, _WIDTH / 1.6)
    opening = (
        f"This form is for expert {expert}. The sheet Questions has {count} to answer, "
        "in no particular order. If the file opens in Protected View, choose Enable Editing. "
        "It holds no macros."
    )
    _add_paragraph(page, opening)
    for heading, paragraphs in [("What we ask", _meaning(levels)), ("How to answer", _STEPS)]:
        page.heights[page.add([heading], styles.HEADING)] = 28
        for paragraph in paragraphs:
            _add_paragraph(page, paragraph)
    return page


def _add_paragraph(page: Page, text: str) -> None:
    page.heights[page.add([text], _PARAGRAPH)] = styles.text_height(text, _WIDTH) + 2


def _meaning(levels: Sequence[float]) -> list[str]:
    lines = ["Each question is about an uncertain quantity. Tell us how sure you are of its value:"]
    for level in levels:
        below, above = level_label(level), level_label(1 - level)
        lines.append(
            f"Under {below}, the number that the true value has a {below} chance to be below, "
            f"and a {above} chance to be above."
        )
    if len(levels) > 1:
        low, high = map(level_label, (levels[0], levels[-1]))
        lines.append(
            f"So over many questions, about {level_label(levels[-1] - levels[0])} of the true "
            f"values should fall between your {low} and {high} values. Most people set these too "
            "close together. A wide range is the right answer when you know little."
        )
    return lines
