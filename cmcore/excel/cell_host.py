"""Where every cell function's VBA wrapper arrives, in xlwings' long-lived Python process."""

import inspect
from typing import Any

import xlwings
from xlwings.conversion import Accessor, Pipeline

from cmcore.excel.cells import from_com, read_range
from cmcore.excel.function_results import ERROR_MARK
from cmcore.excel.functions import FUNCTIONS
from cmcore.excel.sources import require_same_versions
from cmcore.problems import StudyError

_BY_NAME = {f.__name__: (f, list(inspect.signature(f).parameters)) for f in FUNCTIONS}
# A range this long is probably whole columns, which are slow to fetch and nearly all empty.
_LONG = 20_000
_IN_PARTS = object()


class _AsRows(Accessor):
    """Any argument as rows of cells, by the reader that the buttons use."""

    @classmethod
    def reader(cls, options: Any) -> Pipeline:
        return Pipeline().append_stage(cls._read)

    @staticmethod
    def _read(context: Any) -> None:
        cells = context.range
        if cells is None:
            context.value = from_com(context.value)
        else:
            # Of (A1:C9,G1:I9), Excel would hand over only the first part.
            context.value = _IN_PARTS if cells.api.Areas.Count > 1 else read_range(_trimmed(cells))


def _trimmed(cells: xlwings.Range) -> xlwings.Range:
    height = cells.api.Rows.Count
    if height < _LONG:
        return cells
    used = cells.sheet.used_range.last_cell.row - cells.row + 1
    return cells.resize(row_size=max(1, min(height, used)))


@xlwings.func
@xlwings.arg("arguments", _AsRows)
def call(built_for, name, *arguments):  # type: ignore[no-untyped-def]
    # xlwings would take annotations here for converters. An omitted argument arrives as None.
    try:
        require_same_versions(built_for)
    except StudyError as error:
        return f"{ERROR_MARK}{error}"
    function, parameters = _BY_NAME[name]
    given = {key: rows for key, rows in zip(parameters, arguments, strict=True) if rows is not None}
    for key, rows in given.items():
        if rows is _IN_PARTS:
            return f"{ERROR_MARK}{key} has several separate ranges. Give one, or use HSTACK."
    return function(**given)
