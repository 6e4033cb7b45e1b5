"""From a cell function's arguments to values."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np

from cmcore.formats import cells
from cmcore.formats.cells import BadCell, Cell, Numbers
from cmcore.formats.settings import OVERRIDES, as_settings, override_value
from cmcore.problems import refusal

Rows = Sequence[Sequence[Cell]]

# All that information and discrepancy depend on, or are stopped by.
RANGE_OPTIONS = ("overshoot", "spread_ties", "min_answered")


@contextmanager
def argument(name: str) -> Iterator[None]:
    """Says which argument a bad cell is in."""
    try:
        yield
    except BadCell as bad:
        raise refusal("bad_argument", f"{name} is {bad.what}.", bad.remedy) from None


def flat(rows: Rows | None) -> list[Cell]:
    return [cell for row in rows or () for cell in row]


def one_text(rows: Rows | None, name: str) -> str:
    """Empty if the argument is omitted or empty."""
    given = flat(rows) or [None]
    if len(given) > 1:
        raise refusal("bad_argument", f"{name} has {len(given)} cells.", "Give one.")
    with argument(name):
        return cells.identifier(given[0])


def numbers(rows: Rows, name: str) -> np.ndarray:
    # A value to look up may well be -999.5, so numbers do not go through the reader.
    with argument(name):
        values = [[c if isinstance(c, float) else Numbers()(c) for c in row] for row in rows]
    if any(value is None for row in values for value in row):
        raise refusal("bad_argument", f"{name} has an empty cell.", "Give only numbers.")
    return np.array(values, dtype=float)


def overrides(rows: Rows | None, allowed: Sequence[str] = tuple(OVERRIDES)) -> dict[str, Any]:
    """Settings from text such as `weights=item; alpha=0.05`, in one cell or several."""
    with argument("options"):
        pairs = ";".join(map(cells.text, flat(rows))).split(";")
    values = {}
    for pair in filter(str.strip, pairs):
        name, equals, text = pair.partition("=")
        if not equals or (name := name.strip().lower()) not in allowed or name in values:
            remedy = f"Write name=value, once, with ; between. Names: {', '.join(allowed)}."
            raise refusal(
                "option_not_applicable", f"The option {pair.strip()!r} does not apply.", remedy
            )
        with argument(name):
            values[name] = override_value(name, text)
    return as_settings(values)
