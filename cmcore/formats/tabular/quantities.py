"""What an item's numbers mean, seen together: their unit, percent signs and separators."""

import math
from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from statistics import median
from typing import Any, NamedTuple

from cmcore.formats.cells import NO_VALUES, EitherWay, Percentage
from cmcore.formats.tabular.register import Register
from cmcore.formats.tabular.rows import IN_THE_UNIT, Answer, Fact
from cmcore.formats.tabular.units import unit_key
from cmcore.problems import Place, Problem, doubt
from cmcore.study.study import Item, Source

_BOUNDS = ("lower", "upper")
# How many times further from an item's numbers one reading of 1.250 must be than the other.
_FAR = 30


class _Number(NamedTuple):
    """An answer's quantile, a realization or a bound. It is kept in `holder[key]`."""

    value: float
    source: Source
    field: Hashable
    holder: Any
    key: int | str

    @property
    def place(self) -> Place:
        return self.source.place(self.field)

    def become(self, value: float | None) -> None:
        self.holder[self.key] = value

    def __str__(self) -> str:
        value = self.value
        return f"{value.points:.12g}%" if isinstance(value, Percentage) else f"{value:.12g}"


def settle_quantities(items: Register, answers: Sequence[Answer]) -> list[Problem]:
    """Puts every number in its item's unit, in place, and returns what is doubtful."""
    answers_on = defaultdict(list)
    for answer in answers:
        answers_on[items.ids.get(answer.item)].append(answer)
    problems: list[Problem] = []
    left_empty: list[_Number] = []
    for item, facts in items.facts.items():
        problems += _settle_unit(item, facts)
        if not _needs_settling(facts, answers_on[item]):
            continue
        numbers = list(_numbers(facts, answers_on[item]))
        marks = [number for number in numbers if number.value in NO_VALUES]
        numbers = [number for number in numbers if number.value not in NO_VALUES]
        for mark in marks:
            if _may_be_a_value(mark, numbers):
                problems.append(_doubtful_mark(item, mark))
            else:
                left_empty.append(mark)
        problems += _separator_problems(item, numbers)
        problems += _settle_percentages(item, facts, numbers)
    for mark in left_empty:
        mark.become(None)
    if left_empty:
        found = "-999.5 and -999.6 are taken for no value, as in EXCALIBUR. "
        found += f"Cells like this one: {len(left_empty):,}."
        problems.append(Problem("no_value_marks", left_empty[0].place, found, severity="note"))
    return problems


def _needs_settling(facts: Sequence[Fact], answers: Sequence[Answer]) -> bool:
    values = [value for answer in answers for value in answer.values]
    values += [fact.values.get(name) for fact in facts for name in IN_THE_UNIT]
    kinds = set(map(type, values))
    if Percentage in kinds or not set(values).isdisjoint(NO_VALUES):
        return True
    sizes = (
        [abs(value) for value in values if value and math.isfinite(value)]
        if EitherWay in kinds
        else [1]
    )
    return max(sizes) > _FAR * min(sizes)


def _numbers(facts: Sequence[Fact], answers: Sequence[Answer]) -> Iterator[_Number]:
    for answer in answers:
        for n, value in enumerate(answer.values):
            if value is not None:
                yield _Number(value, answer.source, answer.levels[n], answer.values, n)
    for fact in facts:
        for name in IN_THE_UNIT:
            if abs(fact.values.get(name, math.inf)) < math.inf:
                yield _Number(fact.values[name], fact.source, name, fact.values, name)


def _settle_unit(item: str, facts: Sequence[Fact]) -> Iterator[Problem]:
    """No number is converted, so all must be in one unit. A header's serves if no cell has one."""
    stated = [
        (fact.values["unit"], fact.source.place("unit")) for fact in facts if "unit" in fact.values
    ]
    in_headers = [unit for fact in facts for unit in fact.header_units]
    stated += in_headers
    if stated:
        facts[0].values.setdefault("unit", stated[0][0])
    first_of: dict[str, tuple[str, Place]] = {}
    for unit, place in stated:
        if key := unit_key(unit):
            first_of.setdefault(key, (unit, place))
    units = list(first_of.values())
    for unit, place in units[1:]:
        found = f"Item {item!r} is in {unit!r} here, but in {units[0][0]!r}{_at(units[0][1])}."
        remedy = "Give all its numbers in one unit: none is converted."
        entry = f"header unit {unit}" if (unit, place) in in_headers else f"units of {item}"
        yield doubt("conflicting_units", place, found, remedy, entry)


def _at(place: Place) -> str:
    return f" at {place}" if place.row else " elsewhere"


def _may_be_a_value(mark: _Number, others: Sequence[_Number]) -> bool:
    """Only where the item's other numbers come near it, and never for a whole answer."""
    if isinstance(mark.holder, list) and mark.holder[1:] and {*mark.holder} <= {*NO_VALUES, None}:
        return False
    return any(other.value < -100 for other in others)


def _doubtful_mark(item: str, mark: _Number) -> Problem:
    found = f"Item {item!r} has {mark}, which may be a number or EXCALIBUR's mark for no value."
    return doubt(
        "doubtful_no_value", mark.place, found, "For no value, clear the cell.", f"{mark} on {item}"
    )


def _separator_problems(item: str, numbers: Sequence[_Number]) -> Iterator[Problem]:
    """Text such as 1.250, where the item's other numbers fit only its other reading."""
    sizes = [
        abs(number.value)
        for number in numbers
        if number.value and type(number.value) is float and number.field not in _BOUNDS
    ]
    if not sizes:
        return
    least, most = min(sizes), max(sizes)

    def times_outside(value: float) -> float:
        return max(least / abs(value), abs(value) / most, 1)

    for number in numbers:
        value = number.value
        if isinstance(value, EitherWay) and times_outside(value) > _FAR * times_outside(
            value.other
        ):
            decimal, whole = sorted([value, value.other], key=abs)
            found = f"Item {item!r} has the text {value.written!r}, which reads as {number}, "
            found += f"but its other numbers are near {value.other:g}."
            remedy = f"Write {whole:g}, or {value.written}0 if you mean {decimal:g}."
            yield Problem("doubtful_separator", number.place, found, remedy)


def _settle_percentages(
    item: str, facts: Sequence[Fact], numbers: Sequence[_Number]
) -> Iterator[Problem]:
    signed = [number for number in numbers if isinstance(number.value, Percentage)]
    plain = [n for n in numbers if n.value and not isinstance(n.value, Percentage)]
    if not signed:
        return
    unit = next((fact.values["unit"] for fact in facts if "unit" in fact.values), "")
    telling = [n for n in signed if n.value and n.field not in _BOUNDS]
    if not unit and _is_in_points(signed, plain):
        unit = facts[0].values["unit"] = "%"
        found = f"Item {item!r} gets the unit %: its answers are all percentages, "
        found += f"so its realization {plain[0]} is {plain[0]}%."
        yield Problem(
            "unit_from_answers", plain[0].place, found, severity="note", subject=repr(item)
        )
    if Item(item, unit=unit).unit_is_percent:
        for number in signed:
            number.become(Percentage(number.value).points)
        yield from _likely_fractions(item, plain, telling) if telling else ()
    else:
        facts[0].values["shown_as_percent"] = True
        telling = telling or [n for n in signed if n.value]
        yield from _likely_points(item, plain, telling) if telling else ()


def _is_in_points(signed: Sequence[_Number], plain: Sequence[_Number]) -> bool:
    """Only the realization lacks the sign, and with it, it lies among the answers."""
    points = [100 * number.value for number in signed if number.field not in IN_THE_UNIT]
    return bool(plain and points) and all(
        number.field == "realization"
        and min(points) <= number.value <= max(points)
        and number.value > max(1, max(points) / 10)
        for number in plain
    )


def _likely_fractions(
    item: str, plain: Sequence[_Number], signed: Sequence[_Number]
) -> Iterator[Problem]:
    """In the unit %, a plain 0.12 is 0.12%. Beside 12%, it has more likely lost its format."""
    sizes = defaultdict(list)
    for number in signed:
        sizes[number.field].append(100 * abs(number.value))
    usual = {field: median(own) for field, own in sizes.items()}
    overall = median(100 * abs(number.value) for number in signed)
    in_points = {id(n.holder) for n in plain if abs(n.value) > 1 and isinstance(n.holder, list)}
    for number in plain:
        size = abs(number.value)
        if size > 1 or id(number.holder) in in_points or number.field == "lower":
            continue
        if 10 * size < usual.get(number.field, overall):
            meant = Percentage(number.value).points
            found = f"Item {item!r} has {number} here, which is {number}% in its unit, "
            found += f"but {signed[0]}{_at(signed[0].place)}."
            remedy = f"For {meant:.12g}%, write that."
            yield doubt("mixed_percentages", number.place, found, remedy, f"percentages of {item}")


def _likely_points(
    item: str, plain: Sequence[_Number], signed: Sequence[_Number]
) -> Iterator[Problem]:
    """In any other unit, 12% is 0.12. The rarer way of writing gets the blame."""
    largest = max(abs(number.value) for number in signed)
    # A plain number passes if it is a fraction of about the same size.
    limit = min(max(1, 2 * largest), 10 * largest)
    has_fractions = largest >= 1 or any(abs(number.value) < 1 for number in plain)

    def is_large(number: _Number) -> bool:
        size = abs(number.value)
        if number.field in _BOUNDS:
            return size > max(limit, 1)
        return size > limit or (size == 1 and not has_fractions)

    large = list(filter(is_large, plain))
    odd, usual = sorted([large, list(signed)], key=len)
    for number in odd:
        found = f"Item {item!r} has {number} here, but {usual[0]}{_at(usual[0].place)}. "
        found += "Its unit is not %, so 5% is 0.05."
        remedy = "Give it the unit %, or write all its numbers as percentages, or none."
        yield doubt("mixed_percentages", number.place, found, remedy, f"percentages of {item}")
