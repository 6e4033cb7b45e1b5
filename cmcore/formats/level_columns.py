"""Which columns of a header row hold quantiles."""

import math
import re
from collections.abc import Sequence

from cmcore.formats.cells import folded
from cmcore.formats.levels import LEVEL, Written, fractions, written_level
from cmcore.formats.vocabulary import split_remark

Columns = dict[int, Written]

# An item, a level, and perhaps ELICIPY's "(0;100) [%]".
_WIDE = re.compile(
    rf"(?P<item>.*?\S)(?: [-–] |[ _:(\[-]+)(?P<level>{LEVEL})[)\]]?(?: \([^()]*\))?(?: \[.*\])?",
    re.IGNORECASE,
)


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


def wide_columns(headers: Sequence[str]) -> dict[str, Columns]:
    """By item, for headers such as `depth_5%`."""
    items: dict[str, Columns] = {}
    spellings: dict[str, str] = {}
    for n, header in enumerate(headers):
        match = _WIDE.fullmatch(" ".join(header.split()))
        if match and (level := written_level(match["level"])):
            item = spellings.setdefault(folded(match["item"]), match["item"])
            items.setdefault(item, {})[n] = level
    return items if any(len(columns) > 1 for columns in items.values()) else {}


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
