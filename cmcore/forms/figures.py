"""The figures in a text, and whether one is a seed's realization, as it is or rounded.

Texts are full of numbers, and one in a hundred shares two digits with any seed. So the fewer digits
a figure has, the more must speak for it: its place, its unit, its subject, or a word such as about.
"""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from decimal import Decimal
from functools import lru_cache
from typing import NamedTuple

from cmcore.formats.tabular.units import is_known_unit, unit_key
from cmcore.study.study import PERCENT_UNIT, Item

_POWERS = {"hundred": 2, "thousand": 3, "k": 3, "million": 6, "mln": 6, "mn": 6, "m": 6}
_POWERS |= {"billion": 9, "bn": 9, "trillion": 12}
_TIMES = r"(?:hundred|thousand|million|billion|trillion)s?|mln|mn|bn|k|(?-i:M)"
_FIGURE = re.compile(
    r"(?P<odds>\b(?:1|one) (?:in|out of) )?(?P<currency>[€$£] ?)?"
    r"(?P<digits>\d{1,3}(?:[ '’]\d{3}\b)+(?:[.,]\d+)?|\d+(?:[.,]\d+)*|(?<![\w.])\.\d+)"
    r"(?:(?:e| ?[x×*·] ?10\^?)(?P<exponent>[-+−]?\d{1,2})(?!\d))?"
    rf"(?: ?(?P<times>{_TIMES})\b)?",
    re.IGNORECASE,
)
_UNIT = re.compile(r"[ -]?(per ?cent|[%€$£]|°?[^\W\d_][\w/^]*)", re.IGNORECASE)
_HEDGE = re.compile(
    r"(\b(about|around|roughly|approx(imately|\.)?|nearly|almost|some|circa|ca?\.|close to"
    r"|just (over|under)|estimated( at)?|order of) |[~≈] ?)$",
    re.IGNORECASE,
)
_LIMIT = re.compile(
    r"\b(over|above|under|below|(more|less|fewer) than|at (least|most)|within|exceeds?) $",
    re.IGNORECASE,
)
_PLURAL = re.compile(r" [a-z]{3,}[^\Wsuia]s\b")
_REFERENCE = re.compile(
    r"((?<!this )(?<!that )\b(questions?|items?|tables?|figures?|fig\.|sections?|parts?|pages?"
    r"|p\.|no\.|nr\.|annex|appendix|chapter|scenario|case|round|version) |[#§] ?|\bQ)$",
    re.IGNORECASE,
)
_MONTH = "(jan|febr?)(uary)?|march|april|june|july|august|(sept|nov|dec)ember|october|(?-i:May)"
# Around a number that names something: PM10, per 1,000, 12th, 12 March, 9:30, age 65, 0-18.
_BEFORE_A_NAME = re.compile(rf"([^\W\d]-?|\d[-–/:]|\b(per|aged?|{_MONTH}) )$", re.IGNORECASE)
_AFTER_A_NAME = re.compile(rf"(st|nd|rd|th|s)\b|[-–/:]\d|-[^\W\d]| ({_MONTH})\b", re.IGNORECASE)
_YEAR = re.compile(r"(1[5-9]|2[01])\d\d")
_METRIC = re.compile(r"([kcm]?)([mgl])")
_PREFIXES = {"k": 3, "": 0, "c": -2, "m": -3}
_WORD = re.compile(r"[^\W\d_]{4,}")
_COMMON_WORDS = frozenset(
    {"what", "which", "many", "much", "were", "have", "will", "would", "does", "that", "this"}
    | {"with", "from", "than", "there", "their", "they", "been", "about", "your", "year", "when"}
)
_SENTENCE_END = re.compile(r"(?<=[.?!])\s+(?=[A-Z])|\n")


class Figure(NamedTuple):
    """One reading of a number in a text. `bare` is its `value` without a word such as million.

    `is_loose` after a word such as about, and `is_limit` after one such as over. It
    `is_count` before a plural, and `is_name` as a year is. `words` are those of its sentence.
    """

    written: str
    value: Decimal
    bare: Decimal
    unit: str
    is_loose: bool
    is_limit: bool
    is_count: bool
    is_name: bool
    words: frozenset[str]


class Telling(NamedTuple):
    """`rounded` is the figure as it is written, unless it is the very realization."""

    seed: Item
    rounded: str


class Realizations:
    """Those of a study's seeds, to look for in its texts."""

    def __init__(self, items: Sequence[Item]) -> None:
        # A word that many questions have says nothing of which one a sentence is about.
        counts = Counter(word for item in items for word in _words(item.question))
        common = {word for word, count in counts.items() if count > max(3, len(items) / 5)}
        self._by_start: dict[str, list[_Seed]] = {}
        for seed in (_Seed(item, common) for item in items if item.realization is not None):
            for start in seed.starts:
                self._by_start.setdefault(start, []).append(seed)

    def found_in(self, text: str, own: Sequence[Item], is_question: bool = False) -> Telling | None:
        """`own` are the items that the text stands with. One of those is named before any other."""
        ids = {item.id for item in own}
        found = [
            Telling(seed.item, "" if seed.is_exactly(figure) else figure.written)
            for figure in _figures(text)
            for seed in self._by_start.get(_digits(figure.value)[:1], ())
            if seed.is_told_by(figure, seed.item.id in ids, is_question)
        ]
        return min(found, key=lambda telling: telling.seed.id not in ids, default=None)


class _Seed:
    def __init__(self, item: Item, common_words: set[str]) -> None:
        self.item, self.size = item, abs(Decimal(f"{item.realization:.15g}"))
        self.words = _words(item.question) - common_words
        # A converted study has its units only in its questions.
        parts = _UNIT.findall(item.unit or item.question)
        self.units = {unit_key(part) for part in parts if item.unit or _is_measure(part)}
        self.units |= {"%"} if item.shown_as_percent else set()
        times = re.search(rf"\b({_TIMES})\b", item.unit or item.question, re.IGNORECASE)
        self.in_full = self.size.scaleb(_power(times[1])) if times else self.size
        # Such as a chance, or a chance per year.
        self.has_measure = any(map(_is_measure, _UNIT.findall(re.split(r"/|\bper ", item.unit)[0])))
        is_plain = not (self.has_measure or item.unit_is_percent)
        self.is_fraction = item.shown_as_percent or (self.size < 1 and is_plain)

    @property
    def starts(self) -> set[str]:
        """The first digits that a figure near it can have, in any unit."""
        return {_digits(self.size * percent)[:1] for percent in range(70, 135, 5)}

    def is_exactly(self, figure: Figure) -> bool:
        is_in_points = self.item.shown_as_percent and figure.bare == 100 * self.size
        return figure.bare == self.size or is_in_points

    def is_told_by(self, figure: Figure, is_own: bool, is_question: bool) -> bool:
        if self.is_exactly(figure):
            digits = len(_digits(self.size))
            # Beyond a seed's own wording, a number as plain as 5 or 20 is there by chance. And
            # questions are full of years and sizes, so there it needs three digits or the unit.
            is_precise = digits > 2 and not _YEAR.fullmatch(f"{self.size:f}")
            if is_own or (digits > 1 and (is_precise or not is_question or self._has_unit(figure))):
                return True
        return any(
            self._is_rounded_to(figure, value, size, has_unit, is_own, is_question)
            for value, size, has_unit in self._comparisons(figure)
        )

    def _has_unit(self, figure: Figure) -> bool:
        return bool(self.item.unit) and figure.unit in self.units

    def _comparisons(self, figure: Figure) -> Iterator[tuple[Decimal, Decimal, bool]]:
        """The figure and the realization in one unit, and whether the text gives that unit."""
        unit, value = figure.unit, figure.value
        if unit == "%" and self.is_fraction:
            yield value, 100 * self.size, True
        if unit in self.units or not (_is_measure(unit) and self.item.unit):
            yield value, self.size, unit in self.units
            yield value, self.in_full, unit in self.units
            if not _is_measure(unit) and value < 1 and "%" in self.units:
                yield 100 * value, self.size, False
        else:
            theirs, ours = map(_METRIC.fullmatch, (unit, unit_key(self.item.unit)))
            if theirs and ours and theirs[2] == ours[2]:
                yield value.scaleb(_PREFIXES[theirs[1]] - _PREFIXES[ours[1]]), self.size, True

    def _is_rounded_to(
        self,
        figure: Figure,
        value: Decimal,
        size: Decimal,
        has_unit: bool,
        is_own: bool,
        is_question: bool,
    ) -> bool:
        if not value or (figure.is_name and not has_unit):
            return False
        if figure.is_count and self.has_measure and not (has_unit or is_own):
            return False
        digits, miss = _digits(value), abs(value - size)
        step = Decimal(1).scaleb(value.adjusted() - len(digits) + 1)
        if figure.is_loose and is_own:
            return miss <= max(size / 10, min(step / 2, size / 4))
        # Questions on one subject share their words and their sizes: "of 1,000 such cases".
        shares_word = bool(figure.words & self.words)
        has_subject = not is_question and (is_own or shares_word)
        if len(digits) == 1:
            is_meant = (has_unit or has_subject) if is_own else has_unit and has_subject
            return miss <= size / 20 and is_meant
        # Over 1,200 may be 1,290, and about 1,250 may be 1,234.
        reach = step if figure.is_loose or (figure.is_limit and is_own) else step / 2
        if miss > (5 * step / 2 if figure.is_loose and digits.endswith("5") else reach):
            return False
        if is_own or len(digits) > 2:
            return True
        is_rounded = figure.is_loose or figure.value != figure.bare
        if has_subject or (is_rounded and (has_unit or not _is_measure(figure.unit))):
            return True
        # A threshold is the analyst's choice, and so are a question's "12 hours".
        is_stated = not figure.is_limit and (not is_question or figure.unit == "%")
        return has_unit and (is_stated or shares_word)


def _figures(text: str) -> Iterator[Figure]:
    for sentence in _SENTENCE_END.split(text):
        sentence = " ".join(sentence.split())
        for match in _FIGURE.finditer(sentence):
            before = sentence[max(0, match.start() - 30) : match.start()]
            yield from _readings(match, before, sentence[match.end() :], _words(sentence))


def _readings(
    match: re.Match[str], before: str, after: str, words: frozenset[str]
) -> Iterator[Figure]:
    word = _UNIT.match(after)
    unit = unit_key(match["currency"] or (word[1] if word else ""))
    hedge, is_limit = _HEDGE.search(before), bool(_LIMIT.search(before))
    is_name = bool(
        _REFERENCE.search(before)
        or _BEFORE_A_NAME.search(before)
        or _AFTER_A_NAME.match(after)
        or (_YEAR.fullmatch(match[0]) and not hedge)
        or (not before and re.match(r"[.):]( |$)", after))
    )
    is_count = bool(_PLURAL.match(after))
    sign = word[0] if word and PERCENT_UNIT.fullmatch(word[1]) else ""
    written = f"{hedge[0] if hedge else ''}{match[0]}{sign}"
    for number in _numbers(match["digits"]):
        bare = number.scaleb(int((match["exponent"] or "0").replace("−", "-")))
        value = bare.scaleb(_power(match["times"] or ""))
        yield Figure(written, value, bare, unit, bool(hedge), is_limit, is_count, is_name, words)
        if match["odds"] and value > 1:
            # One in eight is anything from 12% to 13%.
            chance = Decimal(f"{100 / value:.2g}")
            yield Figure(written, chance, chance, "%", True, False, False, False, words)
    for part in _parts(match["digits"]):
        for number in filter(None, _numbers(part)):
            yield Figure(part, number, number, "", False, False, False, True, words)


def _parts(digits: str) -> list[str]:
    """What marks thousands may also part numbers: "in week 12 345 m broke", or "120,345,560"."""
    if re.fullmatch(r"\d+(,[1-9]\d\d){2,}(\.\d+)?", digits):
        return digits.split(",")
    return digits.split() if " " in digits else []


def _numbers(digits: str) -> set[Decimal]:
    """Under either decimal mark. What is a number under neither is a list, or a date."""
    plain = re.sub(r"[ '’]", "", digits)
    found = {
        Decimal(plain.replace(between, "").replace(mark, "."))
        for mark, between in (".,", ",.")
        if re.fullmatch(rf"(\d*|[1-9]\d{{0,2}}([{between}]\d{{3}})+)([{mark}]\d+)?", plain)
    }
    return found or set(map(Decimal, re.findall(r"\d+(?:\.\d+)?", digits)))


def _power(word: str) -> int:
    return _POWERS.get(word.casefold().removesuffix("s"), 0)


def _digits(number: Decimal) -> str:
    return "".join(map(str, number.as_tuple().digits)).strip("0")


@lru_cache(maxsize=4096)
def _is_measure(word: str) -> bool:
    """Of days or metres, say. The inch is left out, and what only multiplies."""
    is_ordinary = re.fullmatch(rf"in|x|fraction|{_TIMES}", word, re.IGNORECASE)
    return is_known_unit(word) and not is_ordinary


@lru_cache(maxsize=4096)
def _words(text: str) -> frozenset[str]:
    """By their first five letters, so that breach and breaches are one. Units are no subject."""
    words = set(_WORD.findall(text.casefold())) - _COMMON_WORDS
    return frozenset(word[:5] for word in words if not is_known_unit(word))
