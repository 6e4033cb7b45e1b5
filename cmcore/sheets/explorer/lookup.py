"""The picked decision maker on the picked item: its weights, and its CDF in both directions.

Its curve is packed into text on the data sheet, where MATCH cannot follow. So a column of
helper cells finds the piece by bisection.
"""

from typing import NamedTuple

from cmcore.sheets.explorer import items as columns
from cmcore.sheets.explorer.data import DataRow, Detail
from cmcore.sheets.explorer.formulas import (
    EXPLORER,
    FOUND_CELL,
    MAKER_CELL,
    MAKER_NAMES_NAME,
    Data,
    Operand,
    Term,
    choose,
    in_own_cell,
    is_empty,
    joined,
    term,
)
from cmcore.sheets.page import Page

VALUE_CELL, PROBABILITY_CELL = "I4", "I5"
ASK_VALUE, ASK_PROBABILITY = "Type a value.", "Type a probability, such as 90%."
NOT_A_VALUE, NOT_A_PROBABILITY = "That is not a number.", "Use 0% to 100%."
UNANSWERED = "This DM has no answer here."
BEYOND = "Beyond the outer levels: this rests on the overshoot, not on the experts."
DRAWN = "From random draws, so not exact."

# Enough for a curve of 65,536 knots.
_HALVINGS = 16


class Answer(NamedTuple):
    """A number, or empty; and a remark on it."""

    number: Term
    remark: Term


class Lookup:
    """Adds its helper cells to `page`. A workbook opens with the first DM, and nothing typed."""

    def __init__(self, data: Data, page: Page) -> None:
        self._data, self._page = data, page
        names, picked = MAKER_NAMES_NAME, f"{EXPLORER}!{MAKER_CELL}"
        has_results = data.is_within(0, DataRow.ITEMS)
        # As in `Data.found`. The names start in the third column.
        place = f'SUMPRODUCT(MAX(EXACT({names},{picked})*({names}<>"")*(COLUMN({names})-2)))'
        found = self._cell(Term(place, int(has_results.value)))
        self.is_lost = Term(f'AND({picked}<>"",{found.text}=0)', False)
        name = Term(f"INDEX({names},1,MAX(1,{found.text}))", data.panel(DataRow.MAKERS, 1).value)
        self.maker = self._cell(choose(has_results, name, ""))
        makers = data.panel(DataRow.MAKERS)
        entry = Term(f"(MAX(1,{FOUND_CELL})-1)*{makers.text}+MAX(1,{found.text})-1", 0)
        self._start = self._cell(choose(has_results, data.detail(self._cell(entry)), 0))
        self._knots, self._low, self._high, self._drawn, self._percent = (
            self._cell(choose(has_results, self._part(part), 0))
            for part in (Detail.KNOTS, Detail.LOW, Detail.HIGH, Detail.IS_DRAWN, Detail.IS_PERCENT)
        )
        lines = data.panel(DataRow.LINES)
        # Nobody was asked for a quantity, so its table ends with the decision makers.
        self.lines = self._cell(_sum(0, choose(_is_one(self._drawn), makers, lines)))
        # Where the weight of the table's first line would be, if that were an expert's.
        less_makers = Term(f"-{makers.text}", -(makers.value or 0))
        self._weights = self._cell(_sum(self._start, Detail.WEIGHTS, less_makers))
        self._x = self._cell(_sum(self._weights, lines))
        self._p = self._cell(_sum(self._x, self._knots))
        self.probability, self.value = self._to_probability(), self._to_value()

    def shows(self, line: int) -> Term:
        """Whether the table has this line, from 0."""
        return Term(f"{self.lines.text}>{line}", self.lines.value > line)

    def weight(self, line: int) -> Term:
        """Of the expert on a line of the table, if the decision maker has weights."""
        weight = self._data.detail(_sum(self._weights, line))
        of_expert = choose(self.shows(line), weight, "")
        return choose(self._data.is_within(line, DataRow.MAKERS), "", of_expert)

    def _to_probability(self) -> Answer:
        """The typed cell is text: a cell that has once taken 12% would take 12 for 0.12."""
        typed = f"{EXPLORER}!{VALUE_CELL}"
        plain = f'IF({self._percent.text}=1,SUBSTITUTE({typed},"%",""),{typed})'
        value = self._idle(f'IF({typed}="","",IFERROR(VALUE({plain}),""))')
        x0, x1, p0, p1 = self._piece(self._x, value)
        share = self._scaled(f"LN({value}/{x0})/LN({x1}/{x0})", f"({value}-{x0})/({x1}-{x0})")
        inside = f"IF({value}>={x1},{p1},IF({value}<={x0},{p0},{p0}+({p1}-{p0})*{share}))"
        p = self._idle(f'IF({x0}="","",{inside})')
        read_as = Term(f'IF({self._percent.text}=1,"Read as "&{value}&"%. ","")', "")
        remark = self._remark(typed, value, p, ASK_VALUE, NOT_A_VALUE, read_as)
        return Answer(Term(p, ""), remark)

    def _to_value(self) -> Answer:
        typed = f"{EXPLORER}!{PROBABILITY_CELL}"
        p = self._idle(f'IF(ISNUMBER({typed}),IF(AND({typed}>=0,{typed}<=1),{typed},""),"")')
        x0, x1, p0, p1 = self._piece(self._p, p)
        share = f"(({p}-{p0})/({p1}-{p0}))"
        between = self._scaled(f"{x0}*({x1}/{x0})^{share}", f"{x0}+({x1}-{x0})*{share}")
        value = self._idle(f'IF({x0}="","",IF({p}>={p1},{x1},IF({p}<={p0},{x0},{between})))')
        remark = self._remark(typed, p, p, ASK_PROBABILITY, NOT_A_PROBABILITY, "")
        return Answer(Term(value, ""), remark)

    def _piece(self, first: Term, sought: str) -> list[str]:
        """Cells with both values and both probabilities of the piece that holds what is sought.

        `first` is the place of the first value, or of the first probability.
        """
        last = f"{self._knots.text}-2"
        piece = self._idle(f'IF(OR({sought}="",{last}<0),"",0)')

        def step(formula: str) -> str:
            return self._idle(f'IF({piece}="","",{formula})')

        for power in reversed(range(_HALVINGS)):
            further = f"MIN({piece}+{2**power},{last})"
            piece = step(f"IF({self._at(f'{first.text}+{further}')}<={sought},{further},{piece})")
        starts = self._x.text, self._p.text
        return [step(self._at(f"{start}+{piece}+{end}")) for start in starts for end in (0, 1)]

    def _remark(
        self, typed: str, read: str, p: str, prompt: str, fault: str, lead: Operand
    ) -> Term:
        beyond = Term(f"OR({p}<{self._low.text},{p}>{self._high.text})", False)
        caveat = choose(beyond, BEYOND, choose(_is_one(self._drawn), DRAWN, ""))
        answered = choose(Term(f"{self._knots.text}=0", False), UNANSWERED, joined(lead, caveat))
        given = choose(is_empty(Term(read, "")), fault, answered)
        asking = choose(is_empty(Term(typed, None)), prompt, given)
        return self._cell(choose(self._data.is_within(0, DataRow.ITEMS), asking, ""))

    def _scaled(self, if_log: str, otherwise: str) -> str:
        return f"IF({self._data.item(columns.IS_LOG).text}=1,{if_log},{otherwise})"

    def _part(self, part: Detail) -> Term:
        return self._data.detail(_sum(self._start, part))

    def _at(self, place: str) -> str:
        return self._data.detail(Term(place, 0)).text

    def _idle(self, formula: str) -> str:
        """The address of a new cell that is empty while nothing is typed."""
        return self._cell(Term(formula, "")).text

    def _cell(self, value: Term) -> Term:
        return in_own_cell(self._page, value)


def _is_one(flag: Term) -> Term:
    return Term(f"{flag.text}=1", flag.value == 1)


def _sum(*parts: Term | int) -> Term:
    terms = [term(part) for part in parts]
    return Term("+".join(t.text for t in terms), sum(t.value or 0 for t in terms))
