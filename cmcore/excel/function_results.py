"""What a cell function shows: numbers, a table, or the cause of an error."""

import functools
from collections.abc import Callable, Sequence
from typing import ParamSpec

import numpy as np

from cmcore.display.tables import Table, Value
from cmcore.problems import StudyError

Shown = Value | Sequence[Sequence[Value]]
Arguments = ParamSpec("Arguments")

ERROR_MARK = "#cmcore: "
# One longer text turns the whole array that a VBA function returns into #VALUE!.
LONGEST_TEXT = 255


def cell_function(function: Callable[Arguments, Shown]) -> Callable[Arguments, Shown]:
    """Bad input shows its cause as text, which no formula can take for a number."""

    @functools.wraps(function)
    def showing_errors(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Shown:
        try:
            return function(*args, **kwargs)
        except StudyError as error:
            first, *more = error.problems
            rest = f" And {len(more):,} more." if more else ""
            return _fitting(f"{ERROR_MARK}{first}{rest}")

    return showing_errors


def spilled(table: Table) -> Shown:
    rows = [[column.header for column in table.columns], *table.rows]
    return [list(map(_fitting, row)) for row in rows]


def in_shape(values: np.ndarray) -> Shown:
    return values.item() if values.size == 1 else values.tolist()


def _fitting(value: Value) -> Value:
    if isinstance(value, str) and len(value) > LONGEST_TEXT:
        return value[: LONGEST_TEXT - 1] + "…"
    # Excel would show an empty value as 0.
    return "" if value is None else value
