"""What a table's header row must tell, and what may stand above it."""

from collections.abc import Iterator, Sequence

from cmcore.formats.cells import looks_numeric
from cmcore.formats.grid import is_blank
from cmcore.formats.headers import Layout
from cmcore.formats.levels import Written, fractions, places_in_order
from cmcore.formats.unused_columns import unused_column_problems
from cmcore.formats.vocabulary import split_remark
from cmcore.model.study import level_label
from cmcore.problems import Problem
from cmcore.words import listed


def header_problems(layout: Layout) -> Iterator[Problem]:
    yield from unused_column_problems(layout)
    yield from _remark_problems(layout, layout.headers)
    yield from _rows_above(layout)
    if layout.answers and "include" in layout.fields:
        place = layout.grid.place(layout.row, layout.fields["include"])
        remedy = "Put it on the table of experts or of items."
        yield Problem(place, "A table of answers has an Include column.", remedy)


def column_levels(
    layout: Layout,
    written: dict[int, Written],
    given: Sequence[float] | None,
    problems: list[Problem],
) -> tuple[float, ...] | None:
    """The level of each of these columns, or None after adding a problem."""
    levels, headers = fractions(list(written.values())), layout.headers
    if levels is None and given and len(given) == len(written):
        return tuple(given[n] for n in places_in_order([headers[n] for n in written]))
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
    found = f"The columns {listed(repr(headers[n]) for n in written)} {fault}."
    problems.append(Problem(layout.grid.place(layout.row, *written), found, remedy))
    return None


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
            yield Problem(layout.grid.place(number), found, "Move it below them, or clear it.")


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
