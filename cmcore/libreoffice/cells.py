"""Between cmcore's grids and pages, and the plain data that the extension carries.

A box is `[top, left, bottom, right]`, from 0 and with both ends.
"""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime, timedelta
from itertools import groupby, pairwise, product
from typing import Any

from cmcore.formats.cells import Cell, Grid, Percentage, Unreadable
from cmcore.sheets import styles
from cmcore.sheets.freshness import OUT_OF_DATE
from cmcore.sheets.inputs import storable
from cmcore.sheets.page import Area, Content, ContentRows, Formula, Page, Style

Box = Sequence[int]
# A box, its values, and its formulas with their rows and columns.
Block = tuple[Box, list[Any], list[Any]]

# A formula that a cell function may not ask for its value.
UNREAD = Unreadable("of a formula outside the range")

# LibreOffice measures in hundredths of a millimetre.
_CHARACTER, _POINT, _STANDARD_POINTS = 196, 2540 / 72, 15.0
_ERRORS = {
    503: "#NUM!",
    519: "#VALUE!",
    521: "#NULL!",
    524: "#REF!",
    525: "#NAME?",
    532: "#DIV/0!",
    32767: "#N/A",
}
_VERTICAL = {"top": 1, "center": 2, "bottom": 3}
_FORMULA_KINDS = {Formula, bool}
# The head ends with the status line.
_HEAD_ROWS, _MANY_ROWS = 2, 2000


def grid_of(snapshot: Mapping[str, Any]) -> Grid:
    """Its first cell is the first of the snapshot's box."""
    top, left, bottom, right = snapshot["box"]
    rows: list[list[Cell]] = [[None] * (right - left + 1) for _ in range(top, bottom + 1)]

    def places(boxes: Sequence[Box]) -> Iterator[tuple[int, int]]:
        for box in boxes:
            down, across = range(box[0], box[2] + 1), range(box[1], box[3] + 1)
            yield from product((r - top for r in down), (c - left for c in across))

    for r, c in places(snapshot["unread"]):
        rows[r][c] = UNREAD
    for box, block in snapshot["blocks"]:
        for r, values in enumerate(block, box[0] - top):
            rows[r][box[1] - left : box[3] - left + 1] = _emptied(values)
    for r, c, code in snapshot["errors"]:
        rows[r - top][c - left] = Unreadable(_ERRORS.get(code, f"Err:{code}"))
    struck: set[tuple[int, int]] = set()
    day_zero = datetime(*snapshot["day_zero"])
    for look, boxes in snapshot["looks"]:
        if look == "struck":
            struck.update(places(boxes))
            continue
        for r, c in places(boxes):
            if type(number := rows[r][c]) is float:
                rows[r][c] = as_shown(number, look, day_zero)
    visible = {r - top for box in snapshot["visible"] for r in range(box[0], box[2] + 1)}
    hidden = set(range(len(rows))) - visible if visible else set()
    name, is_hidden = snapshot["sheet"], snapshot["hidden"]
    return Grid("", name, rows, struck_cells=struck, hidden_rows=hidden, hidden=is_hidden)


def _emptied(values: list[Cell]) -> list[Cell]:
    return [None if value == "" else value for value in values] if "" in values else values


def as_shown(number: float, look: str, day_zero: datetime) -> Cell:
    """To LibreOffice, TRUE and dates are numbers with a format, as percentages are."""
    if look == "percentage":
        return Percentage(number)
    if look == "logical":
        return bool(number)
    try:
        moment = day_zero + timedelta(seconds=round(number * 86400))
    except OverflowError:
        return Unreadable("#VALUE!")
    return moment.time() if look == "time" and 0 <= number < 1 else moment


def blocks_of(page: Page) -> list[Block]:
    """The head, then the rest. A block is a rectangle, so a long and narrow foot gets its own."""
    rows = page.rows or [[]]
    edges = {0, min(_HEAD_ROWS, len(rows)), len(rows)}
    if len(rows) > _MANY_ROWS:
        narrow = max(map(len, rows[len(rows) // 2 :]))
        edges.add(max([_HEAD_ROWS, *(n for n, row in enumerate(rows, 1) if len(row) > narrow)]))
    return [as_written(rows[top:end], top, 0) for top, end in pairwise(sorted(edges))]


def as_written(rows: ContentRows, top: int, left: int) -> Block:
    width = max(1, *map(len, rows))
    values = [[*map(as_value, row), *[""] * (width - len(row))] for row in rows]
    formulas = [
        (r, c, cell.text if isinstance(cell, Formula) else f"={cell}()".upper())
        for r, row in enumerate(rows, top)
        if not _FORMULA_KINDS.isdisjoint(map(type, row))
        for c, cell in enumerate(row, left)
        if type(cell) in _FORMULA_KINDS
    ]
    return [top, left, top + len(rows) - 1, left + width - 1], values, formulas


def as_value(cell: Content) -> str | float:
    """LibreOffice keeps text as text, and takes empty text for an empty cell."""
    if isinstance(cell, float):
        return float(cell) if math.isfinite(cell) else "" if math.isnan(cell) else str(cell)
    if isinstance(cell, str):
        return storable(cell)
    return "" if cell is None or isinstance(cell, Formula) else float(cell)


def status_box(page: Page) -> Box | None:
    if not page.status_cell:
        return None
    return [int(page.status_cell[1:]) - 1, ord(page.status_cell[0]) - ord("A")] * 2


def looks_of(page: Page) -> dict[str, Any]:
    """For `Edit.paint` in the extension."""
    is_stale = f'LEFT(${page.status_cell};{len(OUT_OF_DATE)})="{OUT_OF_DATE}"'
    standard = dict.fromkeys(range(1, len(page.rows) + 1), _STANDARD_POINTS) if page.heights else {}
    status = status_box(page)
    return {
        "styles": [(_properties(style), boxes) for style, boxes in _by_style(page.areas).items()],
        "merged": [_box(area) for area in page.areas if area.merged],
        "widths": _runs([round(width * _CHARACTER) for width in page.widths]),
        "heights": height_runs(standard | page.heights),
        "alarm": status and (status, is_stale, int(str(styles.FAULT.color), 16)),
        "frozen": page.frozen,
    }


def looks_of_areas(areas: Sequence[Area], widths: Mapping[int, float]) -> dict[str, Any]:
    """As `looks_of`, for a sheet whose other looks stay."""
    columns = [(n - 1, n - 1, round(width * _CHARACTER)) for n, width in widths.items()]
    return looks_of(Page("", areas=list(areas))) | {"widths": columns}


def height_runs(heights: Mapping[int, float]) -> list[tuple[int, int, int]]:
    """For rows without gaps, which count from 1."""
    top = min(heights, default=1) - 1
    runs = _runs([round(heights[row] * _POINT) for row in sorted(heights)])
    return [(top + first, top + last, height) for first, last, height in runs]


def _box(area: Area) -> Box:
    top, left = area.row - 1, area.column - 1
    return [top, left, top + area.height - 1, left + area.width - 1]


def _runs(values: Sequence[Any]) -> list[tuple[int, int, Any]]:
    """The first and last index of each run of equal values, and the value."""
    runs, first = [], 0
    for value, equal in groupby(values):
        runs.append((first, (after := first + len(list(equal))) - 1, value))
        first = after
    return runs


def _by_style(areas: Sequence[Area]) -> dict[Style, list[Box]]:
    """Each cell once, in the style that it ends up with: every call to LibreOffice is slow."""
    starting = defaultdict(list)
    for order, area in enumerate(areas):
        starting[area.row].append((order, area))
    edges = sorted({*starting, *(area.row + area.height for area in areas)})
    width = max((area.column + area.width - 1 for area in areas), default=0)
    found: dict[Style, list[Box]] = defaultdict(list)
    active: list[tuple[int, Area]] = []
    for row, after in pairwise(edges):
        active = sorted(each for each in [*active, *starting[row]] if _box(each[1])[2] >= row - 1)
        across = [Style()] * width
        for _, area in active:
            span = slice(area.column - 1, area.column - 1 + area.width)
            painted = {below: area.style.over(below) for below in set(across[span])}
            across[span] = [painted[below] for below in across[span]]
        for first, last, style in _runs(across):
            found[style].append([row - 1, first, after - 2, last])
    found.pop(Style(), None)
    return found


def _properties(style: Style) -> dict[str, Any]:
    """By LibreOffice's names. A list is one of its enumerations, and a value of that."""
    found: dict[str, Any] = {}
    for name, value in style._asdict().items():
        match name, value:
            case _, None:
                pass
            case "number_format", _:
                found["NumberFormat"] = value
            case "bold", _:
                found["CharWeight"] = 150.0 if value else 100.0
            case "italic", _:
                found["CharPosture"] = ["com.sun.star.awt.FontSlant", "ITALIC" if value else "NONE"]
            case "size", _:
                found["CharHeight"] = float(value)
            case "color", _:
                found["CharColor"] = int(value, 16)
            case "fill", _:
                found["CellBackColor"] = int(value, 16)
            case "align", _:
                found["HoriJustify"] = ["com.sun.star.table.CellHoriJustify", value.upper()]
            case "vertical", _:
                found["VertJustify"] = _VERTICAL[value]
            case "wrap", _:
                found["IsTextWrapped"] = value
            case "rule", _:
                sides = ("Top", "Bottom", "Left", "Right")
                found |= {f"{side}Border": int(value, 16) for side in sides}
    return found
