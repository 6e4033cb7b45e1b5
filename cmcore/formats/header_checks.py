"""A column that is not read is named, and one that looks meant to be read is an error."""

import difflib
import re
from collections.abc import Iterator, Sequence

from cmcore.formats.grid import is_blank
from cmcore.formats.headers import FIELDS, Layout, squeezed
from cmcore.formats.levels import Written, fractions
from cmcore.model.study import level_label
from cmcore.problems import Problem, column_letters
from cmcore.words import listed

# Passing over one of these would change the results.
_MUST_NOT_MISS = (
    "realization",
    "lower",
    "upper",
    "overshoot",
    "user_weight",
    "scale",
    "include",
    "groups",
    "expert",
)


def header_problems(layout: Layout) -> Iterator[Problem]:
    grid, headers, used = layout.grid, layout.headers, set(layout.used)
    body = grid.rows[layout.row + 1 :]
    taken = {squeezed(headers[n]) for n in layout.fields.values()}
    unused = []
    for n in range(max(map(len, grid.rows[layout.row :]))):
        if n in used or all(is_blank(row[n]) for row in body if n < len(row)):
            continue
        header = headers[n] if n < len(headers) else ""
        place, key = grid.place(layout.row, n), squeezed(header)
        if key and key in taken:
            yield Problem(place, f"The header {header!r} stands twice.", "Rename one.")
        elif meant := _near_miss(layout, header):
            found = f"The header {header!r} is not known, but is near to {meant!r}."
            yield Problem(place, found, "Correct it, or rename the column if it is your own.")
        elif _may_be_a_level(layout, n, header):
            found = f"The header {header!r} stands with the levels, and is not one."
            yield Problem(place, found, "Write it as, say, 95%, or move the column away.")
        else:
            unused.append(repr(header) if header else column_letters(n + 1))
    if unused:
        yield Problem(grid.place(), f"These columns are not used: {listed(unused, 8)}.", "", "note")
    if layout.answers and "include" in layout.fields:
        place = grid.place(layout.row, layout.fields["include"])
        remedy = "Put it on the table of experts or of items."
        yield Problem(place, "A table of answers has an Include column.", remedy)


def column_levels(
    layout: Layout,
    written: dict[int, Written],
    given: Sequence[float] | None,
    problems: list[Problem],
) -> tuple[float, ...] | None:
    """The level of each of these columns, or None after adding a problem."""
    levels = fractions(list(written.values()))
    if levels is None and given and len(given) == len(written):
        return tuple(given)
    if levels is None:
        fault = "do not say which levels they hold"
        remedy = f"Give the {len(written)} levels with --levels, or use headers such as 5%."
    elif len(set(levels)) < len(levels) or not all(0 < level < 1 for level in levels):
        fault = "are not distinct levels between 0% and 100%"
        remedy = "Correct the headers. Bounds go with the items."
    elif given and not set(levels) <= set(given):
        fault, remedy = f"are not {listed(map(level_label, given))}", "Leave out --levels."
    else:
        return tuple(levels)
    headers = layout.headers
    found = f"The columns {listed(repr(headers[n]) for n in written)} {fault}."
    problems.append(Problem(layout.grid.place(layout.row, *written), found, remedy))
    return None


def _near_miss(layout: Layout, header: str) -> str | None:
    """A slip of the keyboard, or a remark in brackets after the name."""
    key = squeezed(re.sub(r"[(\[].*", "", header))
    near = difflib.get_close_matches(key, FIELDS, 1, 0.8) if len(key) > 3 else []
    missed = near and FIELDS[near[0]] in _MUST_NOT_MISS and FIELDS[near[0]] not in layout.fields
    return near[0] if missed else None


def _may_be_a_level(layout: Layout, column: int, header: str) -> bool:
    if not (levels := sorted(layout.answers.get("", ()))):
        return False
    if not header:
        rows = layout.grid.rows[layout.row + 1 :]
        filled = sum(not is_blank(row[column]) for row in rows if column < len(row))
        return levels[0] - 1 <= column <= levels[-1] + 1 and column > 0 and 2 * filled > len(rows)
    return levels[0] - 1 <= column <= levels[-1] + 1 and bool(re.search(r"\d.*%|^.?\d", header))
