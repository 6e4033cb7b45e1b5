"""What a header row must tell, what may stand above it, and the columns that are not read."""

import difflib
import math
import re
from collections.abc import Collection, Iterator, Sequence

from cmcore.formats.cells import folded, is_blank, looks_numeric
from cmcore.formats.tabular.headers import shown
from cmcore.formats.tabular.layout import CHOOSING, EXCLUDE, Layout, cell_at, confidences
from cmcore.formats.tabular.vocabulary import (
    CONFIDENCE,
    FIELDS,
    MUST_AGREE,
    NEWER_COLUMNS,
    SCALES,
    Written,
    field_of,
    first_gap,
    fractions,
    is_full_set,
    level_in,
    long_columns,
    places_in_order,
    split_remark,
    written_level,
)
from cmcore.problems import Place, Problem, column_letters, doubt
from cmcore.study.study import level_label
from cmcore.words import listed, squeezed

# Columns that tell one set of answers from another.
_VERSION = re.compile(
    r"(elicitation|delphi|survey)?(round|phase|stage|wave|iteration|revision|version|scenario)"
    r"(no|nr|number|id)?|ronde|runde|ronda"
)
# What a column Status may say of answers. It may as well say Professor, or seed.
_NOT_FINAL = re.compile(
    r"final|valid|withdr|draft|old\b|supersede|revis|drop|exclu|reject|delet|remov|cancel|inactive"
    r"|incomplete|partial|progress|preview|spam|test|duplicate"
)
_YES_OR_NO = {
    *("yes", "no", "y", "n", "true", "false", "1", "0", "x", "✓", "invalid"),
    *("ja", "nee", "nein", "oui", "non", "si", "sí"),
}


def header_problems(layout: Layout) -> Iterator[Problem]:
    yield from unused_column_problems(layout)
    yield from _rows_above(layout)
    yield from _choice_problems(layout)
    labels = list(layout.answers) if layout.across not in layout.grid.across else []
    if labels and all(_VERSION.fullmatch(squeezed(own).rstrip("0123456789")) for own in labels):
        found = f"{listed(map(repr, labels), 4)} would be items, but look like sets of answers."
        remedy = "Give each set its own rows, with columns Item and Round."
        yield doubt("versions_across", layout.grid.place(layout.row), found, remedy, "items across")
    if layout.across == "item" and len(layout.answers) > 1 and "realization" in layout.fields:
        place = layout.grid.place(layout.row, layout.fields["realization"])
        found = "This column of realizations stands beside several items, and would go to each."
        remedy = "Put the realizations in a table of their own, headed Item and Realization."
        yield Problem("doubtful_column", place, found, remedy)
    if layout.answers and "include" in layout.fields:
        place = layout.grid.place(layout.row, layout.fields["include"])
        remedy = "Put it on the table of experts or of items."
        yield Problem(
            "include_among_answers", place, "A table of answers has an Include column.", remedy
        )


def column_levels(
    written: Sequence[Written],
    given: Sequence[float] | None,
    names: Sequence[str],
    place: Place,
    problems: list[Problem],
) -> tuple[float, ...] | None:
    """The level that each of these `names` stands for, or None after adding a problem."""
    levels = fractions(written)
    if levels is None and given and len(given) == len(written):
        return tuple(given[n] for n in places_in_order(written))
    if levels is None:
        code, fault = "unstated_levels", "do not say which levels they hold"
        remedy = "Change each of these headers to its level, such as 5%, and try again."
    elif len(set(levels)) < len(levels) or not all(0 < level < 1 for level in levels):
        code, fault = "bad_levels", "are not distinct levels between 0% and 100%"
        remedy = "Correct the headers. Bounds go with the items."
    elif given and not set(levels) <= set(given):
        code, fault = "contradicted_levels", f"are not {listed(map(level_label, given))}"
        remedy = "Do not give the levels."
    else:
        return tuple(levels)
    what = "columns" if len(place.columns) == len(names) else "levels in this column,"
    problems.append(
        Problem(code, place, f"The {what} {listed(map(repr, names), 12)} {fault}.", remedy)
    )
    return None


def qualifier_problems(layout: Layout, levels: Collection[float]) -> Iterator[Problem]:
    """Columns that are not read, though they say that the answers are not all alike."""
    headers, used = layout.headers, set(layout.used)
    covered = 100 * (max(levels) - min(levels))
    for n, header in enumerate(headers[: first_gap(headers, max(used))]):
        if n in used:
            continue
        name = squeezed(split_remark(header)[0])
        if name in ("status", "multiplier") or _VERSION.fullmatch(name):
            values = dict.fromkeys(map(shown, layout.filled(n)))
            values.pop(header, None)
            if len(set(map(folded, values))) < 2:
                continue
            if name == "status" and not _NOT_FINAL.search(folded(" ".join(values))):
                continue
            if _VERSION.fullmatch(name) and _describes_items(layout, n):
                continue
            found = f"The column {header!r} holds {listed(map(repr, values), 4)}, and is not read"
            found += ": all these rows would be pooled alike."
            remedy, entry = "Keep only the rows that are to count.", f"ignore {header}"
        elif CONFIDENCE.search(folded(header)):
            if all(math.isclose(own, covered) for own in confidences(layout.filled(n), 0.7)):
                continue
            found = f"The column {header!r} gives each interval its own confidence, and is not "
            found += f"read: every interval would count as one of {covered:.10g}%."
            remedy = f"Rescale the intervals to {covered:.10g}%, and delete the column. Or, for "
            remedy += "four-point answers, use the headers Lowest, Best, Highest and Confidence."
            entry = "ignore confidence"
        else:
            continue
        yield doubt("qualifier_not_read", layout.grid.place(layout.row, n), found, remedy, entry)


def _describes_items(layout: Layout, column: int) -> bool:
    """Each item has one value, as the scenario that it asks about."""
    if (item := layout.fields.get("item")) is None:
        return False
    rows = (row for _, row in layout.body if len(row) > max(item, column))
    pairs = {(row[item], row[column]) for row in rows if not is_blank(row[column])}
    return len(pairs) == len(dict(pairs))


def _choice_problems(layout: Layout) -> Iterator[Problem]:
    """A column such as Use or Drop, with yes or no, or with a cross on some rows."""
    used = layout.used
    for n, header in enumerate(layout.headers):
        if n in used or squeezed(header) not in CHOOSING or "include" in layout.fields:
            continue
        marks = {folded(shown(cell_at(row, n))) for _, row in layout.body if any(map(shown, row))}
        if len(marks - {folded(header)}) > 1 and marks & _YES_OR_NO:
            found = f"The column {header!r} seems to leave rows out, and is not read: all count."
            remedy = "Call it Include, with no to leave one out."
            if layout.answers:
                remedy = "Keep only the rows that are to count."
            place = layout.grid.place(layout.row, n)
            yield doubt("choice_not_read", place, found, remedy, f"ignore {header}")


def _rows_above(layout: Layout) -> Iterator[Problem]:
    """Sorting a table along with its header leaves some of its rows where titles stand."""
    ids = [n for name, n in layout.fields.items() if name in ("expert", "item")]
    numbers = list(next(iter(layout.answers.values()), ()))
    if not numbers and "realization" in layout.fields:
        numbers = [layout.fields["realization"]]
    for number, row in enumerate(layout.grid.rows[: layout.row] if numbers else ()):
        has_ids = len(row) > max(ids + numbers) and not any(is_blank(row[n]) for n in ids)
        if has_ids and all(looks_numeric(row[n]) for n in numbers):
            found = "This looks like a row of the table, but it stands above the headers."
            remedy = "Move it below them, or clear it."
            yield Problem("row_above_headers", layout.grid.place(number), found, remedy)


def unused_column_problems(layout: Layout) -> Iterator[Problem]:
    headers, unused = list(layout.headers), []
    headers += [""] * (max(map(len, layout.grid.rows[layout.row :])) - len(headers))
    for n in layout.unused:
        if fault := _fault_of_unused(layout, headers, n):
            yield Problem("doubtful_column", layout.grid.place(layout.row, n), *fault)
        else:
            unused.append(n)
    yield from unused_note(layout, unused)


def unused_note(layout: Layout, columns: Sequence[int]) -> Iterator[Problem]:
    if columns:
        names = (repr(own) if (own := layout.header(n)) else column_letters(n + 1) for n in columns)
        found = f"These columns are not used: {listed(names, 8)}."
        yield Problem("columns_not_used", layout.grid.place(), found, severity="note")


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
    if squeezed(header) in EXCLUDE and "include" not in layout.fields:
        return f"The column {header!r} is not read.", "Call it Include, with no to leave one out."
    if _stands_twice(layout, headers, header):
        return f"The header {header!r} stands twice.", "Rename one."
    if meant := _near_miss(layout, header):
        found = f"The header {header!r} is not known, but is near to {meant!r}."
        return found, "Correct it, or rename the column if it is your own."
    if _may_be_a_level(layout, column, header):
        what = f"The header {header!r}" if header else f"Column {column_letters(column + 1)}"
        found = f"{what} stands with the levels, and is not one."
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
        if not layout.is_current and field_of(taken) in NEWER_COLUMNS.keys() - {"round"}:
            continue
        if squeezed(name) == squeezed(taken_name) != "" and bool(remark) == bool(taken_remark):
            return True
    return False


def _near_miss(layout: Layout, header: str) -> str | None:
    """A slip of the keyboard, or further words after the name."""
    for key in squeezed(header), squeezed(re.split(r"[\s(\[_,]", header)[0]):
        near = difflib.get_close_matches(key, FIELDS, 1, 0.8) if len(key) > 3 else []
        wanted = ("expert", *MUST_AGREE) if key == squeezed(header) else ("realization", "scale")
        if near and FIELDS[near[0]] in wanted and FIELDS[near[0]] not in layout.fields:
            return near[0] if layout.is_current or FIELDS[near[0]] not in NEWER_COLUMNS else None
    return None


def _holds_scales(layout: Layout, column: int) -> bool:
    scales = {SCALES.get(folded(str(cell))) for cell in set(layout.filled(column))}
    return "scale" not in layout.fields and "log" in scales and None not in scales


def _may_be_a_level(layout: Layout, column: int, header: str) -> bool:
    """It stands next to an answer's columns, and its header or its numbers suggest one."""
    for item, levels in layout.answers.items() if "level" not in layout.fields else ():
        if not min(levels) - 1 <= column <= max(levels) + 1:
            continue
        if item:
            is_inside = min(levels) < column < max(levels) and bool(level_in(header))
            rest = folded(header).removeprefix(folded(item))
            if rest != folded(header) and (re.match(r"[\W_]+.?\d", rest) or is_inside):
                return True
        elif re.search(r"\d.*%|^.?\d", header) or (
            written_level(header) and not is_full_set(levels)
        ):
            return True
        elif (not header and column > 0) or min(levels) < column < max(levels):
            numbers = sum(map(looks_numeric, layout.filled(column)))
            return 2 * numbers > len(layout.filled(min(levels)))
    return False
