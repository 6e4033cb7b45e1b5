"""A column that is not read is named, and one that looks meant to be read is an error."""

import difflib
import re
from collections.abc import Iterator

from cmcore.formats.cells import folded, looks_numeric
from cmcore.formats.headers import Layout
from cmcore.formats.level_columns import first_gap, is_full_set, long_columns
from cmcore.formats.levels import written_level
from cmcore.formats.vocabulary import FIELDS, SCALES, field_of, split_remark, squeezed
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


def unused_column_problems(layout: Layout) -> Iterator[Problem]:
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


def _fault_of_unused(layout: Layout, headers: list[str], column: int) -> tuple[str, str] | None:
    """What was found and the remedy, if passing over this column may change the results."""
    header = headers[column]
    last_level = max((max(levels) for levels in layout.answers.values()), default=len(headers))
    gap = first_gap(headers, last_level)
    is_apart = column > gap
    if is_apart and _is_second_table(layout, headers[gap:], header):
        found = f"The column {header!r} belongs to a second table, beside the answers."
        return found, "Give that table a sheet or a file of its own."
    if _holds_scales(layout, column):
        return f"The column {header!r} holds uni and log, and is not read.", "Call it Scale."
    if is_apart:
        return None
    if squeezed(header) in ("exclude", "excluded") and "include" not in layout.fields:
        return f"The column {header!r} is not read.", "Call it Include, with no to leave one out."
    if _stands_twice(layout, headers, header):
        return f"The header {header!r} stands twice.", "Rename one."
    if meant := _near_miss(layout, header):
        found = f"The header {header!r} is not known, but is near to {meant!r}."
        return found, "Correct it, or rename the column if it is your own."
    if _may_be_a_level(layout, column, header):
        found = f"The header {header!r} stands with the levels, and is not one."
        return found, "Write it as, say, 95%, or move the column away."
    return None


def _is_second_table(layout: Layout, beyond: list[str], header: str) -> bool:
    """It has what the first lacks, or further answers."""
    if field_of(header) in {"realization", "scale"} - layout.fields.keys():
        return True
    if not (is_full_set(levels := long_columns(beyond)) and header == beyond[min(levels)]):
        return False
    return layout.lacks_expert_column or "expert" in map(field_of, beyond)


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
        elif re.search(r"\d.*%|^.?\d", header) or (
            written_level(header) and not is_full_set(levels)
        ):
            return True
        elif (not header and column > 0) or min(levels) < column < max(levels):
            numbers = sum(map(looks_numeric, layout.filled(column)))
            return 2 * numbers > len(layout.filled(min(levels)))
    return False
