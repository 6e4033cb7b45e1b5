"""Levels as people write them: 5%, 0.05, P5, q05, 5th percentile."""

import math
import re
from collections.abc import Sequence
from typing import NamedTuple

from cmcore.formats.cells import BadCell, folded

_NUMBER = r"\d{1,3}(?:[.,]\d{1,12})?|[.,]\d{1,12}"
_WORD = r"percentile|perc|pctl?|quantile|centile"
LEVEL = (
    rf"(?:(?P<before>{_WORD}|[pq]) ?[_.]?)?(?P<number>{_NUMBER})"
    rf"(?P<after> ?(?:% ?-?(?:t?ile)?|st|nd|rd|th)?(?:[ _]?(?:{_WORD}))?)|(?P<median>median)"
)
_LEVEL = re.compile(rf"(?:{LEVEL})(?: \((?:median|low\w*|high|upper|best\b[^)]*)\))?", re.ASCII)
# Words that rank the quantiles without saying their levels, lowest first.
_RANKED = (
    ("min", "minimum"),
    ("low", "lower"),
    ("best", "best guess", "best estimate", "mid", "middle", "central", "most likely", "median"),
    ("high", "upper"),
    ("max", "maximum"),
)
_RANKS = {word: rank for rank, words in enumerate(_RANKED) for word in words}


class Written(NamedTuple):
    """A level's number, NaN for a word such as `low`; and whether it is surely a percentage."""

    number: float
    is_percent: bool

    @property
    def is_stated(self) -> bool:
        return not math.isnan(self.number)


def written_level(header: str) -> Written | None:
    header = folded(header)
    if header in _RANKS and header != "median":
        return Written(float("nan"), False)
    if not (match := _LEVEL.fullmatch(header)):
        return None
    if match["median"]:
        return Written(50, True)
    number = float(match["number"].replace(",", "."))
    is_percent = any(sign in match["after"] for sign in ("%", "th", "st", "nd", "rd", "perc"))
    return Written(number, is_percent)


def fractions(written: Sequence[Written]) -> list[float] | None:
    """None if the headers only rank the quantiles, as `q1, q2, q3` or `low, high` do."""
    bare = [level.number for level in written if not level.is_percent]
    if not all(level.is_stated for level in written):
        return None
    if len(bare) > 1 and sorted(bare) == list(range(1, len(bare) + 1)):
        return None
    if sorted(bare) == [1, 3] and len(written) == 3:  # Q1, Median, Q3.
        return None
    all_percent = any(number > 1 for number in bare)
    return [
        round(level.number / (100 if level.is_percent or all_percent else 1), 14)
        for level in written
    ]


def places_in_order(headers: Sequence[str]) -> list[int]:
    """Where each stands among headers that only rank: `best, low, high` gives 1, 0, 2."""
    words = [folded(header) for header in headers]
    numbered = [level.number for word in words if (level := written_level(word))]
    if all(word in _RANKS for word in words):
        ranks: Sequence[float] = [_RANKS[word] for word in words]
    elif len(numbered) == len(words) and not any(word in _RANKS for word in words):
        ranks = numbered
    else:
        ranks = range(len(words))
    order = sorted(range(len(words)), key=ranks.__getitem__)
    return [order.index(n) for n in range(len(words))]


def parse_levels(given: str | Sequence[float | str]) -> tuple[float, ...]:
    """From `5,50,95`, or a list of percentages or fractions."""
    words = re.split(r"[\s,;]+", given.strip()) if isinstance(given, str) else map(str, given)
    written = list(map(written_level, words))
    levels = fractions([level for level in written if level]) if all(written) else None
    if not levels or levels != sorted(set(levels)) or not 0 < levels[0] <= levels[-1] < 1:
        raise BadCell(repr(given), "Give increasing levels, such as 5,50,95.")
    return tuple(levels)
