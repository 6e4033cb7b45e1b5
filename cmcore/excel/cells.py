"""Live cells to the cells of a grid. An error never passes for an empty cell or a number."""

import sys
from datetime import datetime
from decimal import Decimal
from typing import Any

import xlwings

from cmcore.excel.sources import ADDIN_NAME
from cmcore.formats.cells import Cell, Grid, Percentage, Unreadable

# COM gives every number as a float, and an error as this plus Excel's number for it. xlwings knows
# only the first seven, and would hand on the others as numbers.
_FIRST_ERROR = -2146828288
_ERRORS = {
    2000: "#NULL!",
    2007: "#DIV/0!",
    2015: "#VALUE!",
    2023: "#REF!",
    2029: "#NAME?",
    2036: "#NUM!",
    2042: "#N/A",
    2045: "#SPILL!",
    2050: "#CALC!",
}


def read_sheet(sheet: xlwings.Sheet) -> Grid:
    rows, name, book = read_range(_from_a1(sheet)), sheet.name, sheet.book
    blocks = book.app.macro(f"'{ADDIN_NAME}'!PercentBlocks")(book.name, name) or ""
    for block in blocks.splitlines():
        top, left, height, width = map(int, block.split())
        span = slice(left - 1, left - 1 + width)
        for row in rows[top - 1 : top - 1 + height]:
            row[span] = [Percentage(cell) if type(cell) is float else cell for cell in row[span]]
    return Grid("", name, rows)


def last_filled_row(sheet: xlwings.Sheet) -> int:
    """A formula fills its cell even when it shows nothing."""
    formulas = _as_rows(_from_a1(sheet).formula)
    return max((number for number, row in enumerate(formulas, 1) if any(row)), default=0)


def read_range(cells: xlwings.Range) -> list[list[Cell]]:
    return _read_on_mac(cells) if sys.platform == "darwin" else _read_on_windows(cells)


def from_com(values: Any) -> list[list[Cell]]:
    return [[_com_cell(value) for value in row] for row in _as_rows(values)]


def _from_a1(sheet: xlwings.Sheet) -> xlwings.Range:
    return sheet.range(f"A1:{sheet.used_range.address.split(':')[-1]}")


def _read_on_windows(cells: xlwings.Range) -> list[list[Cell]]:
    rows = _as_rows(cells.raw_value)
    # A cell in a currency format comes rounded to four decimals. Value2 has them all, but would
    # also turn dates into numbers.
    if any(isinstance(value, Decimal) for row in rows for value in row):
        rows = [
            [
                exact if isinstance(value, Decimal) else value
                for value, exact in zip(*both, strict=True)
            ]
            for both in zip(rows, _as_rows(cells.api.Value2), strict=True)
        ]
    return from_com(rows)


def _read_on_mac(cells: xlwings.Range) -> list[list[Cell]]:
    """An error has no value there, only a text on show, in Excel's own language.

    xlwings' `err_to_str` looks at the same texts, but fails on a block and knows only English.
    """
    values = cells.options(ndim=2).value
    shown = _as_rows(cells.api.string_value.get())
    return [
        [
            Unreadable(text) if value is None and str(text).startswith("#") else value
            for value, text in zip(*both, strict=True)
        ]
        for both in zip(values, shown, strict=True)
    ]


def _as_rows(values: Any) -> Any:
    """One cell comes bare, and one row may come flat."""
    if not isinstance(values, list | tuple):
        return [[values]]
    return values if values and isinstance(values[0], list | tuple) else [values]


def _com_cell(value: Any) -> Cell:
    if type(value) is int and 2000 <= value - _FIRST_ERROR < 2100:
        return Unreadable(_ERRORS.get(value - _FIRST_ERROR, "#ERROR"))
    if isinstance(value, datetime):
        return datetime.combine(value.date(), value.time())
    return None if value == "" else value
