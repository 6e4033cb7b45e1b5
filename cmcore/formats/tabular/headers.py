"""A header for each column, from the one or two rows that head a table."""

from collections.abc import Collection, Iterator, Sequence
from itertools import groupby

from cmcore.formats.cells import Cell, Grid, Percentage, Unreadable, folded, looks_numeric, text
from cmcore.formats.tabular.units import is_known_unit, without_unit
from cmcore.formats.tabular.vocabulary import (
    is_full_set,
    level_in,
    long_columns,
    role_of,
    wide_columns,
    written_level,
)

ROWS_SEARCHED = 60


def header_text(cell: Cell) -> str:
    if isinstance(cell, Percentage):
        return f"{100 * cell:.12g}%"
    if isinstance(cell, int | float) and not isinstance(cell, bool) and abs(cell) < 1e300:
        return f"{cell:.12g}"
    return cell.strip()[:1000] if isinstance(cell, str) else ""


def shown(cell: Cell) -> str:
    """As `header_text`, which has nothing for an error, a date or TRUE."""
    return cell.text if isinstance(cell, Unreadable) else header_text(cell) or text(cell)


def top_rows(grid: Grid) -> Iterator[tuple[int, list[str]]]:
    for number, row in enumerate(grid.rows[:ROWS_SEARCHED]):
        yield number, [header_text(cell) for cell in row]


def row_of_levels(grid: Grid) -> int | None:
    """A row that heads quantiles, whatever its other headers are."""
    return next((row for row, own in top_rows(grid) if is_full_set(long_columns(own))), None)


def likeliest_row(grid: Grid, names: Collection[str] = ()) -> int:
    """The header row of a table that is not understood. `names` are known as well, folded."""
    scores, numeric_rows = [], 0
    for _, headers in top_rows(grid):
        words = [header for header in headers if header and not looks_numeric(header)]
        known = sum(bool(role_of(own) or folded(own) in names) for own in words)
        known += 3 * (is_full_set(long_columns(headers)) or bool(wide_columns(headers)))
        scores.append((known, len(words)))
        # The first row with numbers may yet be the upper of two headers.
        numeric_rows += sum(map(looks_numeric, headers)) > 1 and sum(map(bool, headers)) > 3
        if numeric_rows > 1:
            break
    return scores.index(max(scores)) if scores else 0


def stacked_headers(grid: Grid, row: int, names: Collection[str] = ()) -> list[str]:
    """With what the row above adds. A merged cell has its text in its first column or row only.

    That is a role where this row has nothing, and a name over each set of levels: `depth - 5%`.
    A row of units may stand between the two.
    """
    headers = [header_text(cell) for cell in grid.rows[row]]
    above = [header_text(cell) for cell in grid.rows[row - 1]] if row else []
    for n, upper in enumerate(above):
        if not any(headers[n : n + 1]) and (role_of(upper) or folded(upper) in names):
            headers += [""] * (n + 1 - len(headers))
            headers[n] = upper
    starts = [n for n, upper in enumerate(above) if written_level(upper)]
    names_below = headers[starts[0] : starts[1]] if len(starts) > 1 else []
    size = len(names_below)
    repeats = all(headers[n : n + size] == names_below for n in starts)
    if size > 1 and repeats and all(own and not written_level(own) for own in names_below):
        # The other way round, as a pivot table has it: a level over each set of names.
        for n in starts:
            headers[n : n + size] = [_joined(name, above[n]) for name in names_below]
        return headers
    blocks = _blocks(headers) if any(above) else []
    labels = _labels(above, blocks)
    if row > 1 and labels and all(map(is_known_unit, labels)):
        names = _labels(list(map(header_text, grid.rows[row - 2])), blocks)
        labels = [f"{name} ({unit})" for name, unit in zip(names, labels, strict=False)] or labels
    for block, label in zip(blocks, labels, strict=False):
        for n in block:
            headers[n] = _joined(label, headers[n])
    return headers


def _labels(above: Sequence[str], blocks: Sequence[list[int]]) -> list[str]:
    """The one text over each block. None at all, unless each has one."""
    texts = [{above[n] for n in block if n < len(above)} - {""} for block in blocks]
    return [own.pop() for own in texts] if all(len(own) == 1 for own in texts) else []


def _blocks(headers: Sequence[str]) -> list[list[int]]:
    """The columns of each answer, if the same levels come again and again."""
    columns = [
        n
        for n, header in enumerate(headers)
        if written_level(header) or role_of(header) in ("confidence", "rationale")
    ]
    words = [folded(headers[n]) for n in columns]
    size = len(set(words))
    if size < 2 or size == len(words) or words != words[:size] * (len(words) // size):
        return []
    return [columns[n : n + size] for n in range(0, len(columns), size)]


def with_like_named(headers: Sequence[str], numeric: Sequence[bool]) -> list[str]:
    """`mass, mass, mass` have the levels that the other items all have, or else only ranks."""
    others: dict[str, list[str]] = {}
    for label, level in filter(None, map(level_in, headers)):
        others.setdefault(folded(label), []).append(level)
    sets = {tuple(own) for own in others.values()} or {("q1", "q2", "q3")}
    levels = sets.pop() if len(sets) == 1 else ()
    named = list(headers)
    for header, run in groupby(range(len(headers)), headers.__getitem__):
        columns = list(run)
        is_answer = len(columns) == len(levels) > 1 and any(numeric[n] for n in columns)
        if is_answer and header and not level_in(header):
            for n, level in zip(columns, levels, strict=True):
                named[n] = _joined(header, level)
    return named


def _joined(label: str, level: str) -> str:
    name, unit = without_unit(label)
    return f"{name} - {level} [{unit}]" if unit else f"{name} - {level}"
