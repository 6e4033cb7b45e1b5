"""A column that is not read is named, and one that looks meant to be read is an error."""

import difflib
import re
from collections.abc import Iterator, Sequence

from cmcore.formats.cells import folded
from cmcore.formats.headers import Layout
from cmcore.formats.level_columns import first_gap
from cmcore.formats.levels import Written, fractions
from cmcore.formats.vocabulary import FIELDS, SCALES, field_of, split_remark, squeezed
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
    grid, used = layout.grid, set(layout.used)
    headers = layout.headers
    headers += [""] * (max(map(len, grid.rows[layout.row :])) - len(headers))
    unused = []
    for n, header in enumerate(headers):
        if n in used or not layout.filled(n):
            continue
        if fault := _fault_of_unused(layout, headers, n):
            yield Problem(grid.place(layout.row, n), *fault)
        else:
            unused.append(repr(header) if header else column_letters(n + 1))
    if unused:
        yield Problem(grid.place(), f"These columns are not used: {listed(unused, 8)}.", "", "note")
    if layout.answers and "include" in layout.fields:
        place = grid.place(layout.row, layout.fields["include"])
        remedy = "Put it on the table of experts or of items."
        yield Problem(place, "A table of answers has an Include column.", remedy)
    yield from _remark_problems(layout, headers)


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


def _fault_of_unused(layout: Layout, headers: list[str], column: int) -> tuple[str, str] | None:
    """What was found and the remedy, if passing over this column may change the results."""
    header = headers[column]
    last_level = max((max(levels) for levels in layout.answers.values()), default=len(headers))
    is_apart = column > first_gap(headers, last_level)
    if is_apart and field_of(header) in {"realization", "scale"} - layout.fields.keys():
        found = f"The column {header!r} belongs to a second table, beside the answers."
        return found, "Give that table a sheet or a file of its own."
    if _holds_scales(layout, column):
        return f"The column {header!r} holds uni and log, and is not read.", "Call it Scale."
    if is_apart:
        return None
    if _stands_twice(layout, headers, header):
        return f"The header {header!r} stands twice.", "Rename one."
    if meant := _near_miss(layout, header):
        found = f"The header {header!r} is not known, but is near to {meant!r}."
        return found, "Correct it, or rename the column if it is your own."
    if _may_be_a_level(layout, column, header):
        found = f"The header {header!r} stands with the levels, and is not one."
        return found, "Write it as, say, 95%, or move the column away."
    return None


def _stands_twice(layout: Layout, headers: list[str], header: str) -> bool:
    """Or twice with a remark, as `Realization (m)` beside `Realization (ft)`."""
    name, remark = split_remark(header)
    for taken in (headers[n] for n in layout.fields.values()):
        taken_name, taken_remark = split_remark(taken)
        if squeezed(name) == squeezed(taken_name) != "" and bool(remark) == bool(taken_remark):
            return True
    return False


def _near_miss(layout: Layout, header: str) -> str | None:
    """A slip of the keyboard, or further words after the name."""
    for key in squeezed(header), squeezed(re.split(r"[\s(\[_,]", header)[0]):
        near = difflib.get_close_matches(key, FIELDS, 1, 0.8) if len(key) > 3 else []
        wanted = _MUST_NOT_MISS if key == squeezed(header) else ("realization", "scale")
        if near and FIELDS[near[0]] in wanted and FIELDS[near[0]] not in layout.fields:
            return near[0]
    return None


def _holds_scales(layout: Layout, column: int) -> bool:
    scales = {SCALES.get(folded(str(cell))) for cell in set(layout.filled(column))}
    return "scale" not in layout.fields and "log" in scales and None not in scales


def _may_be_a_level(layout: Layout, column: int, header: str) -> bool:
    """It stands next to an answer's columns, and its header or its numbers suggest one."""
    for item, levels in layout.answers.items():
        if not min(levels) - 1 <= column <= max(levels) + 1:
            continue
        if item:
            rest = folded(header).removeprefix(folded(item))
            if rest != folded(header) and re.match(r"[\W_]+.?\d", rest):
                return True
        elif re.search(r"\d.*%|^.?\d", header):
            return True
        elif (not header and column > 0) or min(levels) < column < max(levels):
            numbers = sum(
                bool(re.match(r"[\s+.-]*\d", str(cell))) for cell in layout.filled(column)
            )
            return 2 * numbers > len(layout.filled(min(levels)))
    return False


def _remark_problems(layout: Layout, headers: list[str]) -> Iterator[Problem]:
    """A remark in brackets is most often a unit, and no number is converted."""
    if "realization" not in layout.fields:
        return
    column = layout.fields["realization"]
    if not (remark := split_remark(headers[column])[1]):
        return
    place = layout.grid.place(layout.row, column)
    of_levels = {split_remark(headers[n])[1] for n in layout.answers.get("", ())}
    if len(of_levels) == 1 and (other := of_levels.pop()) not in ("", remark):
        found = f"The realizations are in {remark!r}, and the answers in {other!r}."
        yield Problem(place, found, "Give both in one unit.")
    else:
        found = (
            f"The column {headers[column]!r} is read as the realizations, in the answers' units."
        )
        yield Problem(place, found, severity="note")
