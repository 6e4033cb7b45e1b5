"""The first sheet of a questionnaire: the study's briefing, what is asked, and an example."""

import math
from collections.abc import Iterable, Iterator, Sequence
from statistics import NormalDist

from cmcore.sheets import styles
from cmcore.sheets.page import Page, Style
from cmcore.study.inputs import FORM_SHEETS
from cmcore.study.study import level_label

INSTRUCTIONS = FORM_SHEETS[0]
# Every release ends the sheet with this step, so what stands below it is the expert's own.
LAST_STEP = "Leave the questions and your id as they are."

_WIDTH = 96
_PARAGRAPH = Style(wrap=True, vertical="top")
_SHADED = Style(fill=styles.INPUT.fill, align="left").over(_PARAGRAPH)
_SCORED = (
    "Your answers are scored. Some questions have a true value that we know, or will know. On "
    "those we measure whether your ranges catch it as often as they should, and how narrow they "
    "are. The first counts for most. The scores may decide how much weight your other answers "
    "get. Your best course is to state what you really believe."
)
_AGAIN = (
    "Under each question stands your own last answer and, if enough others answered, the whole "
    "panel's. That is all answers pooled with equal weights, and does not show who said what.",
    "You need not agree with the panel. Change an answer only if you now believe otherwise. If "
    "you do, give all its values again. If you leave a row empty, your last answer stands.",
    "Your first answers are scored against true values, and that may decide your weight. We know "
    "the true value of no question in this round.",
)
_STEPS = (
    "Think first of the lowest and highest values, then of the middle.",
    "Type numbers in the unit shown. Where the unit is %, type 12 for 12%. Where it is not, "
    "and you mean a percentage, type its sign too: 12%, which is 0.12.",
    "Values must rise from left to right, and no two may be equal. "
    "The sheet refuses others, and turns them red if you paste them.",
    "Give every value of a question, and read what they say beside them. If you cannot answer "
    "it at all, leave its row empty.",
    "Give your reasons under Rationale. They may be quoted in the report, under your id. "
    "Comment is for the analyst only, such as how you understood the question.",
    f"{LAST_STEP} Save this file as .xlsx, and send it back.",
)


def instructions_page(
    title: str, briefing: str, opening: str, levels: Sequence[float], *, again: bool
) -> Page:
    """`again` is for a form that shows the answers of an earlier round."""
    page = Page(INSTRUCTIONS, widths=[_WIDTH])
    title = title or "Questionnaire"
    row = page.add([title], styles.TITLE._replace(wrap=True))
    page.heights[row] = 1.6 * styles.text_height(title, _WIDTH / 1.6)
    opening += " If the file opens in Protected View, choose Enable Editing. It holds no macros."
    _add_paragraphs(page, [opening], _PARAGRAPH)
    for heading, paragraphs, style in [
        ("About this study", list(in_paragraphs(briefing)), _PARAGRAPH),
        ("This round", _AGAIN if again else (), _PARAGRAPH),
        ("What we ask", _meaning(levels), _PARAGRAPH),
        ("An example", _example(levels), _SHADED),
        ("Scoring", () if again else [_SCORED], _PARAGRAPH),
        ("How to answer", [f"{n}. {step}" for n, step in enumerate(_STEPS, 1)], _PARAGRAPH),
    ]:
        if paragraphs:
            page.heights[page.add([heading], styles.HEADING)] = 28
            _add_paragraphs(page, paragraphs, style)
    return page


def in_paragraphs(text: str, longest: int = 1500) -> Iterator[str]:
    """A row each, and a very long one in several: a row can only be so tall."""
    for paragraph in filter(None, map(str.strip, text.splitlines())):
        while len(paragraph) > longest:
            cut = paragraph.rfind(" ", 1, longest) + 1 or longest
            yield paragraph[:cut].rstrip()
            paragraph = paragraph[cut:]
        yield paragraph


def sayings(levels: Sequence[float]) -> dict[int, str]:
    """The words that lead up to a value, by the position of its level: the ends and the median."""
    said = {0, len(levels) - 1, *(n for n, level in enumerate(levels) if level == 0.5)}
    return {n: _saying(levels[n]) for n in sorted(said)}


def _saying(level: float) -> str:
    if level == 0.5:
        return "As likely above as below "
    tail, side = (level, "below") if level < 0.5 else (1 - level, "above")
    is_whole = math.isclose(1 / tail, round(1 / tail))
    chance = f"1 chance in {round(1 / tail)}" if is_whole else f"{level_label(tail)} chance"
    return f"{chance} of being {side} "


def _add_paragraphs(page: Page, paragraphs: Iterable[str], style: Style) -> None:
    for text in paragraphs:
        page.heights[page.add([text], style)] = styles.text_height(text, _WIDTH) + 2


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


def _example(levels: Sequence[float]) -> list[str]:
    minutes = [45 * math.exp(0.3 * NormalDist().inv_cdf(level)) for level in levels]
    are_apart = len(set(map(round, minutes))) == len(levels)
    values = [f"{value:.{0 if are_apart else 2}f}" for value in minutes]
    typed = (f"{v} under {level_label(level)}" for level, v in zip(levels, values, strict=True))
    said = (f"{words}{values[n]}." for n, words in sayings(levels).items())
    return [
        "Question: How many minutes will your next drive to the airport take?",
        f"Answer: {', '.join(typed)}.",
        f"This says: {' '.join(said)}",
        "Rationale: It is usually three quarters of an hour. An empty road saves a little, and "
        "a jam costs a lot.",
    ]
