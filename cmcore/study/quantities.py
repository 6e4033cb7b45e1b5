"""What is derived from the targets, checked: the rows of Quantities, and the sets of shares."""

import difflib
import math
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from graphlib import CycleError, TopologicalSorter

import numpy as np

from cmcore.problems import Place, Problem, doubt, with_confirmed
from cmcore.study import formulas
from cmcore.study.answers import AnswerArrays, crossings
from cmcore.study.formulas import COMPARISONS, BadFormula, Step, Steps, fold, ids_in
from cmcore.study.inputs import QUANTITIES
from cmcore.study.study import Item, Record, Study
from cmcore.words import listed

MAX_QUANTITIES = 1_000
# An expert whose medians add up to less or more than these shares of the whole is named.
_PLAUSIBLE_SUM = (0.7, 1.3)
_NUMBER_ID = r"[\d.]+"
_NONLINEAR = {"*": "multiplies", "/": "divides", "^": "takes a power of"}
_NONLINEAR |= {"SQRT": "takes the root of", "LN": "takes the logarithm of"}


@dataclass(frozen=True)
class Quantity:
    """`item` has its id, question, unit and thresholds. The ids in `steps` are as listed."""

    item: Item
    formula: str
    steps: Steps
    place: Place


class Derivation:
    """Of a study with its excluded items. Use the rest only if `problems` has no error.

    `quantities` are in the sheet's order, and `order` has each after those that it uses.
    `share_sets` has the included targets of each set, by its name.
    """

    def __init__(self, study: Study) -> None:
        self.study = study
        self.problems: list[Problem] = []
        self.items = {item.id: item for item in study.items}
        self.share_sets = dict(self._share_sets())
        self.set_of = {id_: name for name, ids in self.share_sets.items() for id_ in ids}
        rows = self._rows()
        self.items |= {id_: _described(row) for id_, row in rows.items()}
        self._ids = IdFinder(self.items)
        self._odd_ids = [id_ for id_ in self.items if _needs_brackets(id_)]
        self.quantities = {id_: q for id_, row in rows.items() if (q := self._quantity(id_, row))}
        self.order = self._order()
        doubts = [
            problem
            for quantity in self.quantities.values()
            for problem in [*_percent_problems(quantity, self.items)]
            or _limit_problems(quantity, study)
        ]
        self.problems += with_confirmed(doubts, study.settings.confirmed)

    @staticmethod
    def of(study: Study) -> "Derivation":
        return study.once(Derivation)

    def needed_for(self, ids: Iterable[str]) -> set[str]:
        """These, and every quantity and target that they rest on. A share rests on its set."""
        needed = set[str]().union(*(self._used_by.get(id_, {id_}) for id_ in ids))
        sets = {self.set_of[id_] for id_ in needed if id_ in self.set_of}
        return needed.union(*(self.share_sets[name] for name in sets))

    def targets_behind(self, id_: str) -> set[str]:
        return {own for own in self.needed_for([id_]) if own not in self.quantities}

    def inputs_of(self, quantity: str) -> list[str]:
        """The targets that its formula names, or that of a quantity in it."""
        return [id_ for id_ in self.study.item_ids if id_ in self._used_by[quantity]]

    @cached_property
    def _used_by(self) -> dict[str, set[str]]:
        """Each quantity with all that it uses, at any remove."""
        used: dict[str, set[str]] = {}
        for id_ in self.order:
            direct = ids_in(self.quantities[id_].steps)
            used[id_] = {id_}.union(*(used.get(own, {own}) for own in direct))
        return used

    def _share_sets(self) -> Iterator[tuple[str, list[str]]]:
        sets: dict[str, list[Item]] = {}
        for item in (item for item in self.study.items if item.shares):
            sets.setdefault(_loosely(item.shares), []).append(item)
        for listed_items in sets.values():
            name, items = listed_items[0].shares, [item for item in listed_items if item.include]
            targets = [item for item in items if item.realization is None]
            if not targets:
                continue
            place = self.study.origins.item(targets[0].id, "shares")
            if fault := _fault_of_set(items, targets, self.study):
                found = f"The set of shares {name!r} {fault[0]}."
                self.problems.append(Problem("bad_shares", place, found, fault[1]))
            elif left_out := [repr(item.id) for item in listed_items if not item.include]:
                found = f"Without {listed(left_out, 8)}, the rest of {name!r} make up the whole."
                self.problems.append(Problem("share_left_out", place, found, severity="note"))
            yield name, [item.id for item in targets]

    def _rows(self) -> dict[str, Record]:
        rows: dict[str, Record] = {}
        taken = {_loosely(id_): "an item" for id_ in self.items}
        records = self.study.records.get(QUANTITIES.name, ())
        for record in records[:MAX_QUANTITIES]:
            id_, place = record.values.get("id", ""), record.place("id")
            if not id_:
                found, remedy = "The row has no quantity id.", "Fill it in, or clear the row."
                self.problems.append(Problem("missing_id", place, found, remedy))
            elif owner := taken.get(_loosely(id_)):
                found = f"Quantity {id_!r} has the id of {owner}."
                self.problems.append(Problem("listed_twice", place, found, "Rename it."))
            else:
                taken[_loosely(id_)], rows[id_] = "another quantity", record
        if len(records) > MAX_QUANTITIES:
            found = f"There are {len(records):,} quantities, and the limit is {MAX_QUANTITIES:,}."
            place = records[MAX_QUANTITIES].place("id")
            self.problems.append(Problem("too_large", place, found, "Split the study."))
        return rows

    def _quantity(self, id_: str, row: Record) -> Quantity | None:
        text, place = row.values.get("formula", ""), row.place("formula")
        try:
            if not text:
                raise BadFormula("is empty", "Enter one such as T1 + T2, or clear the row.")
            self._require_brackets(text[: formulas.LONGEST_FORMULA])
            steps = tuple(map(self._as_listed, formulas.parse(text)))
            self._require_clear_numbers(steps)
            if not ids_in(steps):
                remedy = "Enter one such as T1 + T2, without = in front."
                raise BadFormula("uses no target", remedy)
        except BadFormula as bad:
            found = f"The formula of {id_!r} {bad.found}."
            self.problems.append(Problem("bad_formula", place, found, bad.remedy))
            return None
        return Quantity(self.items[id_], text, steps, place)

    def _require_brackets(self, text: str) -> None:
        """Without them, the id A-1 would be read as A less 1."""
        outside = re.sub(formulas.BRACKETED, "[]", text).casefold()
        for id_ in (id_ for id_ in self._odd_ids if id_.casefold() in outside):
            if re.search(rf"(?<![\w.]){re.escape(id_.casefold())}(?![\w.])", outside):
                found = f"has the id {id_!r}, which is not a plain word"
                raise BadFormula(found, f"Write it as [{id_.replace(']', ']]')}].")

    def _require_clear_numbers(self, steps: Steps) -> None:
        """Questions are often numbered. Whoever brackets one such id has shown what they mean."""
        if any(re.fullmatch(_NUMBER_ID, id_) for id_ in ids_in(steps)):
            return
        for text in (step.text for step in steps if step.action == "number"):
            if (item := self.items.get(text)) and item.realization is None and item.include:
                number = f"{text}0" if "." in text else f"{text}.0"
                found = f"has {text}, which is both a number and an id"
                raise BadFormula(found, f"Write [{text}] for the id, or {number} for the number.")

    def _as_listed(self, step: Step) -> Step:
        if step.action != "id":
            return step
        if (id_ := self._ids.find(step.text)) is None:
            found = f"has {step.text[:60]!r}, which is no target or quantity"
            raise BadFormula(found, self._ids.advice(step.text, "Items or Quantities"))
        if self.items[id_].realization is not None:
            raise BadFormula(f"has the seed {id_!r}", "Use its realization, as a number.")
        if not self.items[id_].include:
            remedy = "Set its Include to yes, or take it out of the formula."
            raise BadFormula(f"has {id_!r}, which is left out of the study", remedy)
        return step._replace(text=id_)

    def _order(self) -> list[str]:
        uses = {id_: ids_in(quantity.steps) for id_, quantity in self.quantities.items()}
        try:
            return [id_ for id_ in TopologicalSorter(uses).static_order() if id_ in uses]
        except CycleError as error:
            first, *between, _ = reversed(error.args[1])
            through = f", through {listed(map(repr, between), 8)}" if between else ""
            found = f"The formula of {first!r} uses itself{through}."
            place = self.quantities[first].place
            self.problems.append(Problem("circular_formula", place, found, "Break the circle."))
            return []


class IdFinder:
    """Ids as people type them: case and spaces count only where they tell two apart."""

    def __init__(self, ids: Iterable[str]) -> None:
        self._alike: dict[str, list[str]] = {}
        for id_ in ids:
            self._alike.setdefault(_loosely(id_), []).append(id_)

    def find(self, typed: str) -> str | None:
        alike = self._alike.get(_loosely(typed), [])
        return typed if typed in alike else alike[0] if len(alike) == 1 else None

    def advice(self, typed: str, sheets: str) -> str:
        near = difflib.get_close_matches(_loosely(typed), self._alike, 1, 0.75)
        return f"Use an id from {sheets}" + (
            f", such as {self._alike[near[0]][0]!r}." if near else "."
        )


def _loosely(text: str) -> str:
    return " ".join(text.split()).casefold()


def _needs_brackets(id_: str) -> bool:
    """Ids such as 2 or 1.5 are left alone: a formula may well mean the number."""
    return not re.fullmatch(rf"{formulas.PLAIN_WORD}|{_NUMBER_ID}|\W", id_)


def _described(row: Record) -> Item:
    return Item(**{name: value for name, value in row.values.items() if name != "formula"})


def _fault_of_set(items: list[Item], targets: list[Item], study: Study) -> tuple[str, str] | None:
    if len(targets) < len(items):
        return "has both seeds and targets", "Clear Shares on its seeds, or on all of it."
    if len(items) == 1:
        return f"has only {items[0].id!r}", "Give each of its targets the same name under Shares."
    if len({item.whole for item in items}) > 1:
        return "has targets in % and in another unit", "Give them all the same unit."
    answers = study.values[:, [study.item_ids.index(item.id) for item in items]]
    if items[0].whole == 1 and np.mean(answers > 1) > np.mean(answers <= 1):
        return "adds up to 1, and most answers are above that", "Give its targets the unit %."
    return None


def _percent_problems(quantity: Quantity, items: Mapping[str, Item]) -> Iterator[Problem]:
    """In the unit %, 58% is the number 58. A formula that forgets so is wrong by a factor 100."""
    id_, inputs = quantity.item.id, [items[id_] for id_ in ids_in(quantity.steps)]
    in_points = [item.id for item in inputs if item.unit_is_percent]
    signed = [step.text for step in quantity.steps if step.text.endswith("%") and step.number]
    if not in_points and not any(item.shown_as_percent for item in inputs):
        return
    powers = fold(quantity.steps, lambda step, of: _powers_of_100(step, of, items))
    if in_points and signed:
        found = f"The formula of {id_!r} has {signed[0]}, which is a fraction, and "
        found += f"{in_points[0]!r}, which is in %."
        remedy = f"Write {signed[0].rstrip(' %')} to compare them, or the fraction to multiply."
    elif int(quantity.item.unit_is_percent) in powers:
        return
    elif in_points:
        found = f"The formula of {id_!r} seems off by a factor 100: {in_points[0]!r} is in %, "
        found += "so 58% is the number 58."
        remedy = "Divide it by 100 to get a fraction. If the result is in %, give it that unit."
    else:
        found = f"Quantity {id_!r} is in %, and its formula gives a fraction: 58% is 0.58 there."
        remedy = "Multiply it by 100, or clear the unit."
    yield doubt("mixed_percentages", quantity.place, found, remedy, f"percentages of {id_}")


def _limit_problems(quantity: Quantity, study: Study) -> Iterator[Problem]:
    """A percentage that is held against 0.3 where its answers are about 30, or the reverse."""
    steps, id_ = quantity.steps, quantity.item.id
    for *pair, last in zip(steps, steps[1:], steps[2:], strict=False):
        target, limit = sorted(pair, key=lambda step: step.action)
        is_held = last.action in (*COMPARISONS, "MIN", "MAX") and last.takes == 2
        if not is_held or limit.action != "number" or target.action != "id":
            continue
        if target.text not in study.item_ids:
            continue
        position, number = study.item_ids.index(target.text), limit.number
        item, answers = study.items[position], study.values[:, position]
        if item.unit_is_percent:
            meant, is_far = 100 * number, 0 < number < 1 and not (answers <= number).any()
        else:
            meant, is_far = number / 100, item.shown_as_percent and number > 1
            is_far &= not (answers >= number).any()
        if is_far:
            found = f"The formula of {id_!r} compares {item.id!r} with {limit.text}, "
            found += "which lies outside all its answers."
            remedy = f"For {max(meant, number):g}%, write {meant:g}."
            yield doubt("mixed_percentages", quantity.place, found, remedy, f"percentages of {id_}")


class _Powers(frozenset[float]):
    """How many factors 100 a part of a formula may hold. A constant has its `number` too."""

    number: float | None = None


def _powers_of_100(step: Step, of: list[_Powers], items: Mapping[str, Item]) -> _Powers:
    if step.action == "id":
        return _Powers([int(items[step.text].unit_is_percent)])
    if step.action == "number":
        power = math.log10(step.number) / 2 if 0 < step.number < math.inf else 0.0
        constant = _Powers([0, power] if power.is_integer() else [0])
        constant.number = step.number
        return constant
    if step.action == "negate":
        return of[0]
    if step.action in ("*", "/"):
        sign = 1 if step.action == "*" else -1
        return _Powers(left + sign * right for left in of[0] for right in of[1])
    if step.action in ("^", "SQRT"):
        exponent = 0.5 if step.action == "SQRT" else of[1].number
        return _Powers(of[0] & {0} if exponent is None else (exponent * own for own in of[0]))
    if step.action in (*COMPARISONS, "EXP", "LN"):
        return _Powers([0, 1] if step.action == "LN" else [0])
    terms = of[1:] if step.action == "IF" else of
    # A constant takes the unit of what it is added to, but for the 1 of 1 - p.
    is_complement = step.action in ("+", "-") and of[0].number == 1
    varying = [own for own in terms if own.number is None or is_complement]
    return _Powers(frozenset.intersection(*varying) if varying else [0, 1])


def sign_problems(derivation: Derivation, answers: AnswerArrays) -> Iterator[Problem]:
    """The overshoot may cross 0 where no answer does. In a sum that is harmless."""
    crossed = list(crossings(answers))
    reaches = {crossing.item.id: {crossing.item.id} for crossing in crossed}
    first_use: dict[str, str] = {}

    def following(quantity: str) -> Callable[[Step, list[set[str]]], set[str]]:
        def take(step: Step, of: list[set[str]]) -> set[str]:
            if step.action == "id":
                return reaches.get(step.text, set())
            reached = set[str]().union(*of[step.action == "IF" :])
            for id_ in sorted(reached) if step.action in _NONLINEAR else ():
                first_use.setdefault(id_, f"the formula of {quantity!r} {_NONLINEAR[step.action]}")
            return set() if step.action in COMPARISONS else reached

        return take

    for id_ in derivation.order:
        reaches[id_] = fold(derivation.quantities[id_].steps, following(id_))
    for item, side, bound, end in crossed:
        if use := first_use.get(id_ := item.id):
            yield Problem(
                "bound_needed",
                answers.study.origins.item(id_, side),
                f"The range of item {id_!r} reaches {end:.4g}, though no answer crosses {bound}, "
                f"and {use} it.",
                f"Set its {side.capitalize()} bound: to {bound}, or to none if it may cross that.",
            )


def share_notes(derivation: Derivation, answers: AnswerArrays) -> Iterator[Problem]:
    """On each expert whose medians are far from adding up to the whole."""
    study = answers.study
    for name, ids in derivation.share_sets.items():
        whole = derivation.items[ids[0]].whole
        for expert, total in zip(study.expert_ids, median_sums(answers, ids), strict=True):
            if total < _PLAUSIBLE_SUM[0] * whole or total > _PLAUSIBLE_SUM[1] * whole:
                share = f"{total / whole:.0%}"
                yield Problem(
                    "shares_do_not_add",
                    study.origins.answer(expert, ids[0], *study.levels),
                    f"The medians of expert {expert!r} on {name!r} add up to {share} of the whole.",
                    "Each draw is scaled to add up, but ask whether they read the questions so.",
                    "note",
                    subject=f"{expert!r} on {name!r} ({share})",
                )


def median_sums(answers: AnswerArrays, ids: Iterable[str]) -> np.ndarray:
    """By expert; NaN unless they answered all these items."""
    study, total = answers.study, np.zeros(len(answers.study.experts))
    for item in map(study.item_ids.index, ids):
        asked = answers.asked[item]
        levels, given = np.array(study.levels)[asked], study.values[:, item, asked]
        medians = [np.interp(0.5, levels, own) if len(own) else np.nan for own in given]
        total += np.where(answers.answered[:, item], medians, np.nan)
    return total
