"""Which item a question on a returned form is, though the study's wording may have changed.

A reworded item cannot be told from a new one that took its place, and a key on the form would not
help: a new question is often typed over the old one, under the same id. One added word, such as
"child" before "deaths", makes another question. So only a change that cannot alter the meaning is
taken for the same, and any other waits for the analyst's word.
"""

import difflib
import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

from cmcore.formats.cells import folded
from cmcore.formats.tabular.units import is_known_unit, unit_key
from cmcore.forms.wording import asked, is_seed, wording
from cmcore.problems import Place, Problem, doubt, with_confirmed
from cmcore.study.study import Expert, Item, Study
from cmcore.words import listed

_MOST_COMPARED = 2500
# Numbers, words, a minus, and every sign that is not punctuation.
_WORD = re.compile(r"\d+(?:[.,]\d+)*|[^\W\d_]+|(?<!\w)-(?=\d)|[^\w\s.,;:?!'’‘\"“”()\[\]–—-]")
_COURTESIES = re.compile(
    r"\b(in your (best )?(view|opinion|judge?ment)|do you think"
    r"|(give )?your (best )?(estimate|guess|judge?ment))\b",
    re.IGNORECASE,
)
# Not "a", which may name a site.
_FILLERS = frozenset(
    {"the", "an", "of", "in", "at", "on", "for", "is", "are", "be", "there", "what", "which"}
    | {"please", "estimate", "give", "do", "does", "that"}
)


class Asked(NamedTuple):
    """A row of a form, in the form's words."""

    question: str
    unit: str


class Match(NamedTuple):
    """With no `item`, the `problem` says why. With one, it notes a rewording. It has no place."""

    item: Item | None
    problem: Problem | None = None


class Matcher:
    """For all forms of a study. They mostly ask the same, so a rewording is worked out once."""

    def __init__(self, study: Study) -> None:
        self._study = study
        self._by_wording: dict[str, list[Item]] = {}
        for item in study.items:
            self._by_wording.setdefault(wording(asked(item)), []).append(item)
        self._by_id = {wording(item.id): item for item in study.items}
        self._forms: dict[object, dict[Asked, Match]] = {}

    def knows(self, question: str) -> bool:
        return question in self._by_wording

    def matches(self, rows: Collection[Asked], expert: Expert) -> dict[Asked, Match]:
        """`rows` are all the questions of one form, answered or not."""
        if (key := (form := frozenset(rows), expert.groups)) not in self._forms:
            exact = {row: match for row in form if (match := self._exact(row))}
            rest = form - exact.keys()
            absent = self._absent([m.item for m in exact.values() if m.item], expert, len(rest))
            # A form of another study would cost a slow search for every row.
            suggest = len(rest) * len(absent) <= _MOST_COMPARED
            self._forms[key] = exact | {
                row: self._reworded(row, form, absent, suggest) for row in rest
            }
        return self._forms[key]

    def _absent(self, present: Sequence[Item], expert: Expert, unmatched: int) -> list[Item]:
        """The items that should be on the form, and are not. A form may lack seeds, or targets."""
        ids, kinds = {item.id for item in present}, set(map(is_seed, present))
        absent = [i for i in self._study.items if i.id not in ids and i.is_asked_of(expert)]
        counts = Counter(is_seed(item) for item in absent if item.include)
        return [i for i in absent if is_seed(i) in kinds or counts[is_seed(i)] <= unmatched]

    def _exact(self, row: Asked) -> Match | None:
        # A form shows the id of an item that had no question then.
        by_id = [self._by_id[row.question]] if row.question in self._by_id else []
        if not (alike := self._by_wording.get(row.question, by_id)):
            return None
        fitting = [item for item in alike if wording(item.unit) == row.unit]
        fitting = fitting or [item for item in alike if same_unit(item.unit, row.unit)]
        fitting = [item for item in fitting if item.include] or fitting
        if len(fitting) > 1:
            found = f"Items {listed(repr(item.id) for item in fitting)} all ask {row.question!r}."
            return _refused("same_question", found, "Reword those that the form did not ask.")
        return Match(fitting[0]) if fitting else _other_unit(row, alike[0])

    def _reworded(
        self, row: Asked, form: Collection[Asked], absent: Sequence[Item], suggest: bool
    ) -> Match:
        if not row.question:
            remedy = "Move them beside their question, or clear them if they are no answer."
            return _refused("unknown_question", "This row has numbers, but no question.", remedy)
        if item := self._confirmed(row, absent) or self._plainly_reworded(row, form, absent):
            if not same_unit(item.unit, row.unit):
                return _other_unit(row, item)
            found = f"{row.question!r} is taken for item {item.id!r}, now {asked(item)!r}."
            remedy = "If that is another question, clear these answers."
            return Match(item, Problem("reworded", Place(), found, remedy, "note"))
        near = {wording(asked(i)): i for i in absent if suggest and same_unit(i.unit, row.unit)}
        if nearest := difflib.get_close_matches(row.question, near, 1, 0):
            return Match(None, _unknown(row, near[nearest[0]]))
        return Match(None, _unknown(row))

    def _confirmed(self, row: Asked, absent: Sequence[Item]) -> Item | None:
        confirmed = self._study.settings.confirmed
        items = [item for item in absent if folded(f"{item.id} was ") in folded(confirmed)]
        settled = with_confirmed((_unknown(row, item) for item in items), confirmed)
        named = [item for item, own in zip(items, settled, strict=True) if own.severity == "note"]
        return named[0] if len(named) == 1 else None

    def _plainly_reworded(
        self, row: Asked, form: Collection[Asked], absent: Sequence[Item]
    ) -> Item | None:
        near = [item for item in self._study.items if _says_the_same(row.question, asked(item))]
        if len(near) != 1 or near[0] not in absent:
            return None
        rivals = (other for other in form if other != row)
        return None if any(_says_the_same(o.question, asked(near[0])) for o in rivals) else near[0]


@lru_cache(maxsize=1024)
def same_unit(one: str, other: str) -> bool:
    """However it is spelt. But a lone M may be millions or molar, where m is metres."""
    return unit_key(one) == unit_key(other) and (one.strip() == "M") == (other.strip() == "M")


def _refused(code: str, found: str, remedy: str) -> Match:
    return Match(None, Problem(code, Place(), found, remedy))


def _other_unit(row: Asked, item: Item) -> Match:
    found = f"The unit is {row.unit!r}, and item {item.id!r} has {item.unit!r}."
    return _refused("conflicting_units", found, "Give both the unit that the expert answered in.")


def _unknown(row: Asked, nearest: Item | None = None) -> Problem:
    found = f"No item has the question {row.question!r}."
    remedy = "If its item was deleted or replaced, list it again on Items, with Include set to no."
    if not nearest:
        remedy += " If it was reworded, put the old wording back to collect."
        return Problem("unknown_question", Place(), found, remedy)
    found += f" It may now be that of {nearest.id!r}, {asked(nearest)!r}."
    entry = f"{nearest.id} was {row.question}".replace('"', "'")
    problem = doubt("unknown_question", Place(), found, remedy, entry)
    same = f'If it asks the same, add "{problem.confirmation}" to the setting confirmed.'
    return replace(problem, remedy=f"{same} {remedy}")


@lru_cache(maxsize=8192)
def _words(question: str) -> tuple[str, ...]:
    """Capitals count only in a unit: mg, Mg."""
    words = _WORD.findall(_COURTESIES.sub(" ", question))
    return tuple(
        unit_key(word) if is_known_unit(word) else word.casefold()
        for word in words
        if word.casefold() not in _FILLERS
    )


def _says_the_same(one: str, other: str) -> bool:
    ours, theirs = _words(one), _words(other)
    return 0 < len(ours) == len(theirs) and all(map(_is_respelt, ours, theirs))


def _is_respelt(one: str, other: str) -> bool:
    """Two letters swapped, or one left out inside a long word.

    Any other difference may be meant: nitrate, nitrite; county, country; hospital, hospitals.
    """
    if one == other:
        return True
    if one[0] != other[0] or min(len(one), len(other)) < 5 or not (one + other).isalpha():
        return False
    shorter, longer = sorted((one, other), key=len)
    for n in range(1, len(longer) - 1):
        head, letter, after, tail = longer[:n], longer[n], longer[n + 1], longer[n + 2 :]
        if shorter == head + after + letter + tail:
            return True
        if shorter == head + after + tail and len(longer) >= 8:
            return True
    return False
