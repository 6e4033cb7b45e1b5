"""One expert's questionnaire. It is given only what the expert may see, and hides nothing."""

import re
from collections.abc import Sequence
from itertools import groupby, pairwise
from pathlib import Path
from typing import Any, NamedTuple

from openpyxl.worksheet.datavalidation import DataValidation
from openpyxl.worksheet.pagebreak import Break

from cmcore.forms.instructions import in_paragraphs, instructions_page, sayings
from cmcore.problems import column_letters
from cmcore.sheets import styles
from cmcore.sheets.inputs import level_headers, percent_areas
from cmcore.sheets.page import Area, Content, Formula, Page, Style
from cmcore.study import inputs
from cmcore.study.study import PERCENT_UNIT, level_label
from cmcore.words import counted, listed
from cmcore.xlsx.guidance import redden_disorder
from cmcore.xlsx.pages import add_page, new_workbook

QUESTIONS = inputs.FORM_SHEETS[1]
EXPERT, ROUND, NUMBER, QUESTION, UNIT = "Expert", inputs.ROUND.header, "No.", "Question", "Unit"
MORE_THAN, LESS_THAN = "More than", "Less than"
SAID_BACK, RATIONALE, COMMENT = "What this says", inputs.RATIONALE.header, "Comment"
# In place of a number, these start the rows that ask nothing. Forms that are out have them.
SECTION, BACKGROUND, SUM, OWN, PANEL = "Section", "Background", "Sum", "You", "Panel"
# Above the questions. The second is for a study that shows fractions as percentages. It does not
# say on which items: before any answers only a realization shows that, so they would be the seeds.
HINTS = (
    "Fill in the yellow cells: plain numbers in the unit shown, rising from left to right.",
    "Fill in the yellow cells, rising from left to right. Type a percentage with its sign: 12%.",
)
_INCOMPLETE, _DISORDER = (
    "Please give a number in every cell.",
    "These must rise from left to right.",
)
IS_SAID_BACK = re.compile(
    rf"{_INCOMPLETE}|{_DISORDER}|((1 chance in \d+|\S+ chance) of being \w+ \S+\s*"
    r"|As likely above as below \S+\s*)+"
)

_HEADER_ROW, _FIRST_ROW = 3, 4
_WIDTHS = {NUMBER: 12, QUESTION: 42, UNIT: 10, SAID_BACK: 34, RATIONALE: 30, COMMENT: 14}
_NUMBER_WIDTH = 11
_FIXED = Style(vertical="top", rule=styles.LINE, wrap=True, align="left")
_ASIDE = Style(color=styles.GREY, size=10, fill="F2F2F2", wrap=True, vertical="top")
_HEADING = styles.HEADING._replace(fill=styles.EMPHASIS.fill, vertical="center", wrap=True)
# What a landscape page holds, in points of height for each character of the sheet's width.
_PAGE_SHAPE = 3.1


class Question(NamedTuple):
    """Those with the same `shares` add up to `whole`, and that name is not shown.

    `own` is the expert's last answer, and `panel` the pool of the panel's.
    """

    text: str
    unit: str
    more_than: float | None
    less_than: float | None
    section: str = ""
    background: str = ""
    shares: str = ""
    whole: float = 1
    own: Sequence[float | None] = ()
    panel: Sequence[float | None] = ()


class Form(NamedTuple):
    title: str
    briefing: str
    expert: str
    round: int
    questions: Sequence[Question]
    levels: Sequence[float]
    percentages: bool = False


def write_form(path: Path, form: Form) -> None:
    table = _QuestionsPage(form)
    in_round = f", in round {form.round}" if form.round > 1 else ""
    opening = (
        f"This form is for expert {form.expert}{in_round}. "
        f"It has {counted(len(form.questions), 'question')}, on the sheet {QUESTIONS}."
    )
    again = any(question.own or question.panel for question in form.questions)
    with new_workbook(path) as book:
        add_page(
            book, instructions_page(form.title, form.briefing, opening, form.levels, again=again)
        )
        sheet = add_page(book, table.page)
        _guard(sheet, table)
        _set_up_printing(sheet, table)


class _QuestionsPage:
    """`rows` has the row of each question, and `starts` those at which a printed page may start."""

    def __init__(self, form: Form) -> None:
        self.form, questions = form, form.questions
        self.limits = [
            header
            for header, field in [(MORE_THAN, "more_than"), (LESS_THAN, "less_than")]
            if any(getattr(question, field) is not None for question in questions)
        ]
        fixed = [NUMBER, QUESTION, UNIT, *self.limits]
        headers: list[Content] = [*fixed, *level_headers(form.levels)]
        self.first, self.last = len(fixed) + 1, len(headers)
        headers += [SAID_BACK, RATIONALE, COMMENT]
        widths: list[float] = [_WIDTHS.get(str(header), _NUMBER_WIDTH) for header in headers]
        # A cell would break a longer word of a unit anywhere.
        longest = max((len(word) for own in questions for word in own.unit.split()), default=0)
        widths[2] = min(max(widths[2], longest + 3), 24)
        self.page = Page(QUESTIONS, widths=widths, frozen=(_HEADER_ROW, 0), header_row=_HEADER_ROW)
        self.letters = [column_letters(n) for n in range(self.first, self.last + 1)]
        self.rows: list[int] = []
        self.starts: list[int] = []
        self._add_top(headers)
        self._add_questions()

    def _add_top(self, headers: Sequence[Content]) -> None:
        page, form = self.page, self.form
        whose: list[Content] = [EXPERT, form.expert, ROUND, form.round]
        hint = [None, HINTS[form.percentages]]
        page.heights[page.add(whose, styles.HEADING._replace(align="left"))] = 20
        page.heights[page.add(hint, styles.NOTE._replace(wrap=None, align="left"))] = 22
        page.heights[page.add(headers, styles.HEADER._replace(align="left"))] = 22
        numbers = Area(Style(align="right"), _HEADER_ROW, 4, 1, self.last - 3)
        page.areas += [numbers, *percent_areas(page.rows)]

    def _add_questions(self) -> None:
        questions, page = self.form.questions, self.page
        sets: dict[str, list[int]] = {}
        for n, question in enumerate(questions):
            sets.setdefault(question.shares, []).append(n)
        has_sections, section = any(question.section for question in questions), None
        said_back = {is_percent: self._said_back(is_percent) for is_percent in (False, True)}
        for n, question in enumerate(questions):
            self.starts.append(len(page.rows) + 1)
            if has_sections and question.section != section:
                section = question.section
                self._add_text(SECTION, section or "Other questions", _HEADING, 1.2)
            self._add_question(n + 1, question, said_back[bool(PERCENT_UNIT.search(question.unit))])
            for paragraph in in_paragraphs(question.background):
                self._add_text(BACKGROUND, paragraph, _ASIDE)
            if question.own:
                self._add_values(OWN, "Your last answer", question.own)
            if question.panel:
                self._add_values(PANEL, "All answers pooled, with equal weights", question.panel)
            if question.shares and sets[question.shares][-1] == n:
                self._add_sum(sets[question.shares])
        for top, bottom in self.runs:
            self._paint_questions(top, bottom - top + 1)

    @property
    def runs(self) -> list[tuple[int, int]]:
        """The first and last row of each run of questions."""
        runs = groupby(enumerate(self.rows), lambda pair: pair[1] - pair[0])
        return [(own[0][1], own[-1][1]) for own in (list(run) for _, run in runs)]

    def _add_question(self, number: int, question: Question, said_back: str) -> None:
        row = len(self.page.rows) + 1
        limits = {MORE_THAN: question.more_than, LESS_THAN: question.less_than}
        fixed = [number, question.text, question.unit or None, *map(limits.get, self.limits)]
        said = Formula(said_back.format(row=row), value="")
        self.rows.append(self.page.add([*fixed, *[None] * len(self.letters), said]))
        wrapped = styles.wrapped_heights([fixed], {n: self.page.widths[n] for n in (1, 2)}, row)
        self.page.heights[row] = max(wrapped.get(row, 0), 46)

    def _paint_questions(self, top: int, count: int) -> None:
        typed = Style(styles.TEXT_FORMAT, wrap=True, align="left", size=10).over(styles.INPUT)
        self.page.areas += [
            Area(_FIXED, top, 1, count, self.first - 1),
            Area(styles.INPUT, top, self.first, count, len(self.letters)),
            Area(Style(align="right"), top, 4, count, self.last - 3),
            Area(Style(color=styles.NAVY, size=10).over(_FIXED), top, self.last + 1, count),
            Area(typed, top, self.last + 2, count, 2),
        ]

    def _add_aside(self, cells: Sequence[Content], style: Style) -> int:
        row = self.page.add(cells)
        self.page.areas.append(Area(style._replace(align="left"), row, width=len(self.page.widths)))
        return row

    def _add_text(self, label: str, text: str | Formula, style: Style, size: float = 1) -> None:
        """Across the columns from the question to the answer."""
        row = self._add_aside([label, text], style)
        self.page.areas.append(Area(Style(), row, 2, 1, self.last - 1, merged=True))
        shown = str(text.value) if isinstance(text, Formula) else text
        width = sum(self.page.widths[1 : self.last])
        self.page.heights[row] = size * styles.text_height(shown, width / size)

    def _add_values(self, label: str, text: str, values: Sequence[float | None]) -> None:
        cells: list[Content] = [label, text, *[None] * (self.first - 3), *values]
        row = self._add_aside(cells, _ASIDE)
        self.page.areas.append(Area(Style(align="right"), row, self.first, 1, len(values)))
        self.page.areas += (area._replace(row=row) for area in percent_areas([cells]))
        self.page.heights[row] = 16

    def _add_sum(self, members: Sequence[int]) -> None:
        """Where a row is empty, the expert's last answer stands."""
        levels, whole = self.form.levels, self.form.questions[members[0]].whole
        middle = min(range(len(levels)), key=lambda n: abs(levels[n] - 0.5))
        terms, total = [], 0.0
        for n in members:
            cell, own = f"{self.letters[middle]}{self.rows[n]}", self.form.questions[n].own
            total += (last := float(own[middle] or 0) if own else 0)
            typed = f"{cell}*IF({_shows_percent(cell)},100,1)" if whole > 1 else cell
            terms.append(f"IF(ISNUMBER({cell}),{typed},{last:.15g})")
        numbers = [str(n + 1) for n in members]
        is_run = len(members) > 2 and members[-1] - members[0] == len(members) - 1
        which = f"{numbers[0]} to {numbers[-1]}" if is_run else listed(numbers)
        words = (
            f"The true values of questions {which} add up to {whole:g}. "
            f"Your {level_label(levels[middle])} values add up to "
        )
        # A text in a formula may have 255 letters.
        quoted = "&".join(f'"{words[n : n + 250]}"' for n in range(0, len(words), 250))
        formula = Formula(
            f'={quoted}&ROUND({"+".join(terms)},6)&"."', value=f"{words}{round(total, 6):g}."
        )
        self._add_text(SUM, formula, _ASIDE._replace(bold=True, color=styles.NAVY))

    def _said_back(self, in_percent: bool) -> str:
        """The formula beside an answer, with {row} for its row."""
        cells = [f"{letter}{{row}}" for letter in self.letters]
        sign = '&"%"' if in_percent else ""
        lines = "&CHAR(10)&".join(
            f'"{words}"&IF({_shows_percent(cells[n])},100*{cells[n]}&"%",{cells[n]}{sign})'
            for n, words in sayings(self.form.levels).items()
        )
        if rising := ",".join(f"{low}<{high}" for low, high in pairwise(cells)):
            lines = f'IF(AND({rising}),{lines},"{_DISORDER}")'
        span = f"{cells[0]}:{cells[-1]}"
        return f'=IF(COUNT({span})=0,"",IF(COUNT({span})<{len(cells)},"{_INCOMPLETE}",{lines}))'


def _shows_percent(cell: str) -> str:
    """A typed 12% is stored as 0.12. Excel on the web has no CELL("format")."""
    return f'IFERROR(LEFT(CELL("format",{cell}))="P",FALSE)'


def _set_up_printing(sheet: Any, table: _QuestionsPage) -> None:
    """One page wide, and a question stays with its heading and with what stands under it."""
    sheet.page_setup.fitToWidth, sheet.print_title_rows = 1, f"1:{_HEADER_ROW}"
    heights = table.page.heights
    room = _PAGE_SHAPE * sum(table.page.widths) - sum(heights[n] for n in range(1, _FIRST_ROW))
    used = 0.0
    for start, end in pairwise([*table.starts, len(table.page.rows) + 1]):
        height = sum(heights[row] for row in range(start, end))
        # Excel takes 1,026 breaks.
        if used and used + height > room and len(sheet.row_breaks) < 1000:
            sheet.row_breaks.append(Break(start - 1))
            used = 0
        used += height


def _guard(sheet: Any, table: _QuestionsPage) -> None:
    top, runs, foot = table.rows[0], table.runs, len(table.page.rows)
    row = [f"{letter}{top}" for letter in table.letters]
    limits = {
        ">" if header == MORE_THAN else "<": f"${column_letters(column)}{top}"
        for column, header in enumerate(table.limits, 4)
    }
    error = "Enter a plain number, greater than your values to its left and less than those to "
    error += "its right, and within the limits if any are shown. To move all, clear them first."
    # With no prompt: LibreOffice would lay it over the rest of the answer, and what that says.
    for n, letter in enumerate(table.letters):
        cells = " ".join(f"{letter}{first}:{letter}{last}" for first, last in runs)
        _refuse_unless(sheet, cells, _in_order(row, n, limits), error)
    said, edges = column_letters(table.last + 1), [(0, _HEADER_ROW), *runs, (foot + 1, 0)]
    fixed = [
        f"A1:{column_letters(len(table.page.widths))}{_HEADER_ROW}",
        f"A{_FIRST_ROW}:{column_letters(table.first - 1)}{foot}",
        f"{said}{_FIRST_ROW}:{said}{foot}",
        *(
            f"{table.letters[0]}{above + 1}:{table.letters[-1]}{below - 1}"
            for (_, above), (below, _) in pairwise(edges)
            if below - above > 1
        ),
    ]
    error = "Please leave this cell as it is, and answer in the yellow cells."
    _refuse_unless(sheet, " ".join(fixed), "1=0", error)
    # Pasting passes any validation.
    redden_disorder(sheet, table.first, table.last, top=_FIRST_ROW)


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


def _refuse_unless(sheet: Any, cells: str, formula: str, error: str) -> None:
    # With "ignore blank" on, Excel may accept anything while a cell that the rule names is empty.
    rule = DataValidation("custom", formula, sqref=cells, allow_blank=False)
    rule.showErrorMessage, rule.errorStyle, rule.error = True, "stop", error
    sheet.data_validations.append(rule)
