"""What a cell function shows: numbers, a table, or the cause of an error."""

import functools
from collections.abc import Callable, Sequence
from typing import ParamSpec

import numpy as np

from cmcore.problems import StudyError
from cmcore.tables.table import Table, Value

Shown = Value | Sequence[Sequence[Value]]
Arguments = ParamSpec("Arguments")

ERROR_MARK = "#cmcore: "


def cell_function(function: Callable[Arguments, Shown]) -> Callable[Arguments, Shown]:
    """Bad input shows its cause as text, which no formula can take for a number."""

    @functools.wraps(function)
    def showing_errors(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Shown:
        try:
            return function(*args, **kwargs)
        except StudyError as error:
            first, *more = error.problems
            return f"{ERROR_MARK}{first}" + (f" And {len(more):,} more." if more else "")

    return showing_errors


def spilled(table: Table) -> Shown:
    """Excel would show an empty value as 0."""
    body = [["" if value is None else value for value in row] for row in table.rows]
    return [[column.header for column in table.columns], *body]


def in_shape(values: np.ndarray) -> Shown:
    return values.item() if values.size == 1 else values.tolist()
