"""The words that people head their columns with: fields, and levels such as 5%, 0.05 or P5."""

import math
import re
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from cmcore.formats.cells import BadCell, folded
from cmcore.study.inputs import ANSWER_DETAILS, DETAILS, EXPERTS, ITEMS, InputTable, spellings_of
from cmcore.words import squeezed

SCALES = {"uni": "uni", "uniform": "uni", "lin": "uni", "linear": "uni"}
SCALES |= {"log": "log", "loguniform": "log", "logarithmic": "log"}
_REMARK = re.compile(r"(.*?\S)\s*[(\[]([^()\[\]]*)[)\]]", re.DOTALL)

_NUMBER = r"\d(?:[.,]\d{1,20})?e-0?\d|\d{1,3}(?:[.,]\d{1,20})?|[.,]\d{1,20}"
_WORD = r"percentile|perc|pctl?|quantile|centile"
LEVEL = (
    rf"(?:(?P<before>{_WORD}|[pq]) ?[_.]?)?(?P<number>{_NUMBER})"
    rf"(?P<after> ?(?:% ?-?(?:t?ile)?|st|nd|rd|th)?(?:[ _]?(?:{_WORD}))?)|(?P<median>median)"
)
_LEVEL = re.compile(rf"(?:{LEVEL})(?: \((?:median|low\w*|high|upper|best\b[^)]*)\))?", re.ASCII)
# Words that rank the quantiles without saying their levels, lowest first.
_RANKED = (
    ("min", "minimum"),
    ("low", "lower", "lowest", "lowest plausible", "lowest plausible value"),
    ("best", "best guess", "best estimate", "mid", "middle", "central", "most likely", "median"),
    ("high", "upper", "highest", "highest plausible", "highest plausible value"),
    ("max", "maximum"),
)
_RANKS = {word: rank for rank, words in enumerate(_RANKED) for word in words}

# An item, a level, and perhaps ELICIPY's "(0;100) [%]".
_WIDE = re.compile(
    rf"(?P<item>.*?\S)(?: [-–] |[ _:(\[-]+)(?P<level>{LEVEL}|{'|'.join(_RANKS)})"
    r"[)\]]?(?: \([^()]*\))?(?: \[.*\])?",
    re.IGNORECASE,
)
CONFIDENCE = re.compile(
    r"confiden(ce|t\b|za)|confian[cz]|konfidenz|coverage|credib|betrouwbaarheid"
    r"|(\b|_)(conf|sure|ci|certainty|certitude|zekerheid|sicherheit)(\b|_)"
)


def _details_of(table: InputTable) -> tuple[str, ...]:
    """Include is left out, as it does not tell a table of experts from one of items."""
    return tuple(c.field for c in table.columns if c.field not in ("id", "include"))


EXPERT_FIELDS = _details_of(EXPERTS)
ITEM_FIELDS = (*_details_of(ITEMS), "role")
# Wording may differ from row to row. These change numbers, so they may not, nor be passed over.
MUST_AGREE = {name for name, column in DETAILS.items() if column.changes_results}
NEWER_COLUMNS = {name: c for name, c in (DETAILS | ANSWER_DETAILS).items() if c.since > 1}
# Other programs' words for the ids.
_BORROWED = {"expert": ["sme"], "item": ["qid", "calibrationid"]}
# Each field's headers; of two in one table, the earlier wins. The last are other programs' only.
_HEADERS = {
    "expert": [*spellings_of(EXPERTS.columns[0]), *_BORROWED["expert"]],
    "item": [*spellings_of(ITEMS.columns[0]), *_BORROWED["item"]],
    **{name: spellings_of(column) for name, column in DETAILS.items()},
    **{name: spellings_of(column) for name, column in ANSWER_DETAILS.items()},
    "id": ["id"],
    "first_name": ["firstname"],
    "last_name": ["lastname", "surname"],
    "role": ["questtype"],
}
FIELDS = {header: name for name, headers in _HEADERS.items() for header in headers}
_RANK = {header: n for n, header in enumerate(FIELDS)}
# These are roles only in a table that needs them. Elsewhere they head the user's own columns.
_ROLES_IF_NEEDED = {
    **dict.fromkeys(["level", "quantile", "percentile", "probability", "outputtypeid"], "level"),
    **dict.fromkeys(["value", "estimate"], "value"),
    **dict.fromkeys(["answer", "correctanswer", "trueanswer"], "answer"),
    **dict.fromkeys(["confidence", "conf"], "confidence"),
}


def split_remark(header: str) -> tuple[str, str]:
    """`Realization (m)` is `Realization` and `m`."""
    match = _REMARK.fullmatch(header)
    return (match[1], match[2].strip()) if match else (header, "")


def field_of(header: str) -> str | None:
    return FIELDS.get(squeezed(header)) or FIELDS.get(squeezed(split_remark(header)[0]))


def is_borrowed(header: str) -> bool:
    return any(squeezed(split_remark(header)[0]) in own for own in _BORROWED.values())


def asks_confidence(header: str) -> bool:
    """That of an interval. `CI width` and `Confidence in the data` only mention the word."""
    others = set(re.findall(r"[^\W_]+", CONFIDENCE.sub(" ", header))) - {"level", "in", "pct"}
    is_bare = bool(CONFIDENCE.search(header)) and all(len(word) < 2 for word in others)
    return is_bare or bool(re.search(r"how (sure|confident)", header))


def role_of(header: str) -> str | None:
    return field_of(header) or _ROLES_IF_NEEDED.get(squeezed(split_remark(header)[0]))


def field_columns(headers: dict[int, str]) -> dict[str, int]:
    """Of several columns for a field, one without a remark wins, then the commoner header."""

    def rank(column: int) -> tuple[int, int]:
        exact, bare = squeezed(headers[column]), squeezed(split_remark(headers[column])[0])
        return _RANK[exact] if exact in _RANK else len(_RANK) + _RANK[bare], column

    known = {n: name for n, header in headers.items() if (name := field_of(header))}
    return {known[n]: n for n in sorted(known, key=rank, reverse=True)}


class Written(NamedTuple):
    """A level's number, NaN for a word such as `low`; and whether it is surely a percentage.

    `rank` is that of a word.
    """

    number: float
    is_percent: bool
    rank: int | None = None

    @property
    def is_stated(self) -> bool:
        return not math.isnan(self.number)


@lru_cache(4096)
def written_level(header: str) -> Written | None:
    header = folded(header)
    if header in _RANKS and header != "median":
        return Written(math.nan, False, _RANKS[header])
    if not (match := _LEVEL.fullmatch(header)):
        return None
    if match["median"]:
        return Written(50, True, _RANKS["median"])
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


def places_in_order(written: Sequence[Written]) -> list[int]:
    """Where each stands among levels that are only ranked: `best, low, high` gives 1, 0, 2."""
    words: list[float] = [level.rank for level in written if level.rank is not None]
    ranks = words or [level.number for level in written]
    places = range(len(written))
    order = sorted(places, key=ranks.__getitem__) if len(ranks) == len(places) else places
    return [order.index(n) for n in places]


def parse_levels(given: str | Sequence[float | str]) -> tuple[float, ...]:
    """From `5,50,95`, or a list of percentages or fractions."""
    words = re.split(r"[\s,;]+", given.strip()) if isinstance(given, str) else map(str, given)
    written = list(map(written_level, words))
    levels = fractions([level for level in written if level]) if all(written) else None
    if not levels or levels != sorted(set(levels)) or not 0 < levels[0] <= levels[-1] < 1:
        raise BadCell(repr(given), "Give increasing levels, such as 5,50,95.")
    return tuple(levels)


Columns = dict[int, Written]


def long_columns(headers: Sequence[str]) -> Columns:
    """The columns that a level heads, less the scratch work that looks like one."""
    levels = _levels_in(headers)
    if not is_full_set(levels):
        remarked = _levels_in(list(map(_level_part, headers)))
        levels = remarked if not levels or is_full_set(remarked) else levels
    stated = {n: level for n, level in levels.items() if level.is_stated}
    if len(stated) < 2:
        return levels if len(levels) > 1 else stated
    # Beside stated levels, `min` and `max` are scratch work.
    return _without_stray_numbers(_before_gap(stated, headers))


def level_in(header: str) -> tuple[str, str] | None:
    """`depth_5%` is `depth` and `5%`."""
    match = _WIDE.fullmatch(" ".join(header.split()))
    return (match["item"], match["level"]) if match else None


def wide_columns(headers: Sequence[str]) -> dict[str, Columns]:
    """By item, for headers such as `depth_5%` or `depth_low`."""
    items: dict[str, Columns] = {}
    spellings: dict[str, str] = {}
    for n, parts in enumerate(map(level_in, headers)):
        if parts and (level := written_level(parts[1])):
            items.setdefault(spellings.setdefault(folded(parts[0]), parts[0]), {})[n] = level
    stated = {
        item: own
        for item, columns in items.items()
        if (own := {n: level for n, level in columns.items() if level.is_stated})
    }
    # Beside stated levels, `depth_min` is scratch work. So is a lone `age_min` with `age_max`.
    if any(len(columns) > 1 for columns in stated.values()):
        return stated
    is_ranked = sum(len(own) for own in items.values() if len(own) > 1) > 2
    return items if is_ranked else {}


def is_full_set(columns: Columns) -> bool:
    """Levels that mirror each other, as 5%, 50% and 95% do: none seems to be missing."""
    levels = sorted(fractions(list(columns.values())) or ())
    pairs = zip(levels, reversed(levels), strict=True)
    return len(set(levels)) > 2 and all(math.isclose(low + high, 1) for low, high in pairs)


def first_gap(headers: Sequence[str], start: int) -> int:
    return next((n for n in range(start, len(headers)) if not headers[n]), len(headers))


def _levels_in(headers: Sequence[str]) -> Columns:
    """A number above 100 is a year, or a count."""
    written = enumerate(map(written_level, headers))
    return {n: level for n, level in written if level and not level.number > 100}


def _level_part(header: str) -> str:
    """`5%` of both `5% (m)` and `Lower (5%)`."""
    name, remark = split_remark(header)
    named, remarked = written_level(name), written_level(remark)
    return remark if named and not named.is_stated and remarked and remarked.is_percent else name


def _before_gap(columns: Columns, headers: Sequence[str]) -> Columns:
    """What follows an empty header is scratch work, unless the levels go on there."""
    gap = first_gap(headers, sorted(columns)[1])
    before = {n: level for n, level in columns.items() if n < gap}
    if is_full_set(before):
        return before
    return before | {n: level for n, level in columns.items() if level not in before.values()}


def _without_stray_numbers(columns: Columns) -> Columns:
    """Beside 5%, 50% and 95%, a bare number is a calculation that starts in the header row."""
    worded = {n: level for n, level in columns.items() if level.is_percent}
    others = {n: level for n, level in columns.items() if not level.is_percent}
    return worded if is_full_set(worded) and not is_full_set(worded | others) else columns
