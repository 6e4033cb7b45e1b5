"""Four-point answers: lowest, best and highest, with the expert's confidence in that interval."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from fractions import Fraction
from typing import Any, NamedTuple

from cmcore.formats.tabular.register import Register
from cmcore.formats.tabular.rows import Answer
from cmcore.problems import Problem, doubt
from cmcore.study.study import Item, level_label


class _End(NamedTuple):
    """The lowest or highest value of an answer."""

    answer: Answer
    level: float
    typed: float
    stretched: float

    def problem(self, limit: str, other_remedy: str = "") -> Problem:
        answer, span = self.answer, _span(self.answer)
        found = (
            f"Expert {answer.expert!r} gave {self.typed:.12g} on item {answer.item!r}, with "
            f"{level_label(answer.confidence or 0)} confidence. Stretched to {span}, that becomes "
            f"{self.stretched:.6g}, which is {limit}."
        )
        remedy = f"Enter the interval that the expert would give {span}, with that confidence"
        place = answer.source.place(self.level)
        return Problem("stretched_too_far", place, found, f"{remedy}{other_remedy}.")


def stretch(answers: Sequence[Answer], experts: Register, items: Register) -> Iterator[Problem]:
    """In place, from each one's own confidence to that of the outer levels."""
    whole = []
    for answer in (answer for answer in answers if answer.confidence):
        if None not in answer.values:
            whole.append(answer)
        elif {*answer.values} != {None}:
            found = "This answer has a confidence, and lacks one of its three values."
            yield Problem("bad_cell", answer.source.place(*answer.levels), found, "Fill it in.")
    if not whole:
        return
    found = "Each interval is stretched linearly about its best guess, from its own confidence "
    found += f"to the {_span(whole[0])} that lies between the outer levels."
    yield Problem(
        "intervals_stretched", whole[0].source.place("confidence"), found, severity="note"
    )
    # By item and expert, the ends of the latest answer. No other reaches the results.
    counted: dict[str, dict[str, list[_End]]] = defaultdict(dict)
    for answer in sorted(whole, key=lambda answer: answer.round):
        ends = list(_stretched_ends(answer))
        if experts.includes(answer.expert) and items.includes(answer.item):
            counted[items.ids[answer.item]][experts.ids[answer.expert]] = ends
    for id_, by_expert in counted.items():
        ends = [end for own in by_expert.values() for end in own]
        yield from _beyond_limits(Item(id_, **items.values[id_]), ends)


def _stretched_ends(answer: Answer) -> Iterator[_End]:
    values: Any = answer.values
    low, best, high = sorted(range(3), key=answer.levels.__getitem__)
    factor = (_exact(answer.levels[high]) - _exact(answer.levels[low])) / _exact(answer.confidence)
    for n in low, high:
        typed = values[n]
        values[n] = float(_exact(values[best]) * (1 - factor) + _exact(typed) * factor)
        yield _End(answer, answer.levels[n], typed, values[n])


def _beyond_limits(item: Item, ends: Sequence[_End]) -> Iterator[Problem]:
    """Cutting an end off at a bound would make up an answer, and an infinitely informative one."""
    low, high = item.bounds
    for end in (end for end in ends if low <= end.typed <= high):
        if item.scale == "log" and end.stretched <= 0 < end.typed:
            yield end.problem("not above 0, as a log item must be")
        elif not low <= end.stretched <= high:
            limit = f"beyond the item's bound of {low if end.stretched < low else high:.12g}"
            yield end.problem(limit, ", or correct the bound")
        else:
            continue
        # The study's own checks would blame the expert for a number that they never gave.
        end.answer.values[:] = None, None, None
    # Where no bound is stated, one that every typed value respects is likely.
    is_percent = item.unit_is_percent or item.shown_as_percent
    if item.lower is None and low == -math.inf and item.scale != "log":
        yield from _beyond_likely_bound(item, ends, "Lower", 0, is_percent)
    if item.upper is None and high == math.inf and is_percent:
        yield from _beyond_likely_bound(item, ends, "Upper", item.whole, is_percent)


def _beyond_likely_bound(
    item: Item, ends: Sequence[_End], side: str, bound: float, is_percent: bool
) -> Iterator[Problem]:
    """Of a plain number, nothing says that it cannot be below 0. So that is only a note."""
    sign = -1 if side == "Lower" else 1
    if any(sign * (end.typed - bound) > 0 for end in ends):
        return
    limit = f"{'below 0' if sign < 0 else 'above 100%'}, unlike any typed value"
    for end in (end for end in ends if sign * (end.stretched - bound) > 0):
        own = end.problem(limit, f", or set the item's {side} bound to none")
        entry = f"stretch of {item.id}"
        yield (
            doubt(own.code, own.place, own.found, own.remedy, entry)
            if is_percent
            else replace(own, severity="note", subject=f"{end.answer.expert!r} on {item.id!r}")
        )


def _span(answer: Answer) -> str:
    return level_label(max(answer.levels) - min(answer.levels))


def _exact(number: float | None) -> Fraction:
    """As it was typed. In floats, an end that is stretched to 0 would miss it, and so a bound."""
    return Fraction(f"{number:.15g}")
