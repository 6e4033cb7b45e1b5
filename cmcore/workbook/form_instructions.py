"""The first sheet of a questionnaire."""

from collections.abc import Sequence

from cmcore.model.study import level_label
from cmcore.sheets import styles
from cmcore.sheets.page import Page, Style

INSTRUCTIONS = "Instructions"
_WIDTH = 96
_PARAGRAPH = Style(wrap=True, vertical="top")
_STEPS = (
    "1. Think first of the lowest and highest values, then of the middle.",
    "2. Type plain numbers in the unit shown. Where the unit is %, type 12 for 12%.",
    "3. Values must rise from left to right, and no two may be equal. "
    "The sheet refuses others, and turns them red if you paste them.",
    "4. Give every value of a question. If you cannot answer it at all, leave its row empty.",
    "5. Use Comment for your reasons, or for how you understood the question.",
    "6. Leave the questions and your id as they are. Save this file as .xlsx, and send it back.",
)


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
