"""Cells out of a document. A box is `[top, left, bottom, right]`, from 0 and with both ends."""

from __future__ import annotations

from typing import Any

from com.sun.star.awt.FontStrikeout import DONTKNOW, NONE
from com.sun.star.sheet.CellFlags import DATETIME, FORMULA, STRING, VALUE
from com.sun.star.util.NumberFormat import DATE, LOGICAL, PERCENT, TIME

Box = list
_KINDS = ((PERCENT, "percentage"), (LOGICAL, "logical"), (DATE, "date"), (TIME, "time"))


def box_of(address: Any) -> Box:
    return [address.StartRow, address.StartColumn, address.EndRow, address.EndColumn]


def boxes(ranges: Any) -> list[Box]:
    return [box_of(address) for address in ranges.getRangeAddresses()]


def cells_in(sheet: Any, box: Box) -> Any:
    top, left, bottom, right = box
    return sheet.getCellRangeByPosition(left, top, right, bottom)


def used_box(sheet: Any, most_rows: int | None = None) -> Box:
    """From A1."""
    cursor = sheet.createCursor()
    cursor.gotoEndOfUsedArea(False)
    _, _, bottom, right = box_of(cursor.getRangeAddress())
    return [0, 0, min(bottom, most_rows - 1) if most_rows else bottom, right]


def overlap(one: Box, other: Box) -> Box | None:
    box = [*map(max, one[:2], other[:2]), *map(min, one[2:], other[2:])]
    return box if box[0] <= box[2] and box[1] <= box[3] else None


def formulas(sheet: Any, most_rows: int | None = None) -> list[tuple[int, int, str]]:
    """Row, column and text. Nothing is calculated for this."""
    found = []
    for box in boxes(cells_in(sheet, used_box(sheet, most_rows)).queryContentCells(FORMULA)):
        for row, texts in enumerate(cells_in(sheet, box).getFormulaArray(), box[0]):
            found += [(row, column, text) for column, text in enumerate(texts, box[1])]
    return found


def snapshot(document: Any, sheet: Any, box: Box, safe: Box | None) -> dict[str, Any]:
    """The values and looks of `box`. Only the formulas within `safe` are asked for their values.

    Asking calculates a formula. Inside a cell function, that is a circular reference if the
    formula depends on the calling cell.
    """
    cells, inside = cells_in(sheet, box), safe and overlap(box, safe)
    unread = [] if inside == box else boxes(cells.queryContentCells(FORMULA))
    parts = [box]
    if unread:
        parts = boxes(cells.queryContentCells(VALUE | DATETIME | STRING)) + [inside] * bool(inside)
    blocks = [(part, cells_in(sheet, part).getDataArray()) for part in parts]
    day_zero = document.NullDate
    return {
        "sheet": sheet.getName(),
        "box": box,
        "unread": unread,
        "blocks": blocks,
        "errors": [error for block in blocks for error in _errors(sheet, *block)],
        "looks": _looks(document, cells),
        "visible": boxes(cells.queryVisibleCells()),
        "hidden": not sheet.IsVisible,
        "day_zero": [day_zero.Year, day_zero.Month, day_zero.Day],
    }


def _errors(sheet: Any, box: Box, rows: Any) -> list[tuple[int, int, int]]:
    """An error comes as None, where an empty cell is empty text."""
    return [
        (row, column, sheet.getCellByPosition(column, row).getError())
        for row, values in enumerate(rows, box[0])
        if None in values
        for column, value in enumerate(values, box[1])
        if value is None
    ]


def _looks(document: Any, cells: Any) -> list[tuple[str, list[Box]]]:
    """Where cells are struck through, and where a format makes a number something else."""
    found, formats, groups = [], document.getNumberFormats(), cells.getUniqueCellFormatRanges()
    for index in range(groups.getCount()):
        alike = groups.getByIndex(index)
        strikeout, key = alike.getPropertyValues(("CharStrikeout", "NumberFormat"))
        kind = formats.getByKey(key).Type if key else 0
        looks = [name for bit, name in _KINDS if kind & bit][:1]
        looks += ["struck"] * (strikeout not in (NONE, DONTKNOW))
        found += [(look, boxes(alike)) for look in looks]
    return found
