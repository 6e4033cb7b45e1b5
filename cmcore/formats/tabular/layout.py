"""Finding the table in a grid: its header row, and what each column holds."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Literal

from cmcore.formats.cells import BadCell, Cell, Grid, Numbers, Percentage, folded, is_blank
from cmcore.formats.tabular.vocabulary import (
    EXPERT_FIELDS,
    ITEM_FIELDS,
    NEWER_COLUMNS,
    SCALES,
    Columns,
    field_columns,
    field_of,
    first_gap,
    is_full_set,
    long_columns,
    squeezed,
    wide_columns,
)
from cmcore.study.inputs import ANSWER_DETAILS

ROWS_SEARCHED = 60
EXCLUDE = ("exclude", "excluded")
# Other headers that may say which rows count. They could as well be a column of remarks.
CHOOSING = (
    *("use", "used", "keep", "active", "valid", "selected"),
    *("omit", "drop", "dropped", "ignore", "skip", "withdrawn", "leaveout"),
    *("meenemen", "uitsluiten", "inclure", "exclure", "incluir", "excluir", "verwenden"),
)
Fields = dict[str, int]


@dataclass
class Layout:
    """Columns count from 0. `answers` has each item's level columns: under "" in a long table.

    The headers are `stacked` if some stand one row higher, as cells merged over two rows do.
    It `is_current` if it is an input sheet that has no columns of the user's under newer headers.
    """

    grid: Grid
    row: int
    kind: Literal["long", "wide", "items", "experts", "further"]
    fields: Fields
    answers: dict[str, Columns] = field(default_factory=dict)
    stacked: bool = False
    is_current: bool = False

    def __post_init__(self) -> None:
        if "background" in self.fields and "scale" not in self.fields:
            # EXCALIBUR's word for the scale is the background measure. A mere "Linear" is prose.
            words = [squeezed(str(cell)) for cell in self.filled(self.fields["background"])]
            scales = [word for word in words if word in SCALES]
            if 2 * len(scales) >= len(words) and set(scales) - {"linear", "uniform"}:
                self.fields["scale"] = self.fields.pop("background")
        if not self.answers:
            self.fields = {k: n for k, n in self.fields.items() if k not in ANSWER_DETAILS}
        elif len(self.answers) > 1:
            self.fields.pop("rationale", None)  # It could be about any of the row's items.

    @property
    def unused(self) -> list[int]:
        """The columns that hold something, and have no role."""
        width, used = max(map(len, self.grid.rows[self.row :])), set(self.used)
        return [n for n in range(width) if n not in used and self.filled(n)]

    def header(self, column: int) -> str:
        return "".join(self.headers[column : column + 1])

    @property
    def used(self) -> list[int]:
        return sorted({*self.fields.values(), *(n for own in self.answers.values() for n in own)})

    @property
    def headers(self) -> list[str]:
        if self.stacked:
            return _stacked_headers(self.grid, self.row)
        return [header_text(cell) for cell in self.grid.rows[self.row]]

    @property
    def body(self) -> Iterator[tuple[int, Sequence[Cell]]]:
        """The rows under the headers, with their numbers."""
        return enumerate(self.grid.rows[self.row + 1 :], self.row + 1)

    @property
    def lacks_expert_column(self) -> bool:
        """Then its sheet or its file holds one expert."""
        return self.kind == "long" and "expert" not in self.fields

    def filled(self, column: int) -> list[Cell]:
        """The cells under a header, without the empty ones."""
        rows = self.grid.rows[self.row + 1 :]
        return [row[column] for row in rows if column < len(row) and not is_blank(row[column])]


def header_text(cell: Cell) -> str:
    if isinstance(cell, Percentage):
        return f"{100 * cell:.12g}%"
    if isinstance(cell, int | float) and not isinstance(cell, bool) and abs(cell) < 1e300:
        return f"{cell:.12g}"
    return cell.strip()[:1000] if isinstance(cell, str) else ""


def find_layout(grid: Grid) -> Layout | None:
    """The first row that heads answers. Failing that the fullest list, as a title may seem one."""
    lists = []
    for row, headers in top_rows(grid):
        stacked = _stacked_headers(grid, row)
        if stacked != headers and (layout := _long(grid, row, stacked, stacked=True)):
            return layout
        if layout := _layout_under(grid, row, headers):
            if layout.answers:
                return layout
            lists.append(layout)
    return max(lists, key=lambda layout: len(layout.fields), default=None) or _matrix(grid)


def row_of_levels(grid: Grid) -> int | None:
    """A row that heads quantiles, whatever its other headers are."""
    return next((row for row, headers in top_rows(grid) if _states_levels(headers)), None)


def top_rows(grid: Grid) -> Iterator[tuple[int, list[str]]]:
    for number, row in enumerate(grid.rows[:ROWS_SEARCHED]):
        yield number, [header_text(cell) for cell in row]


def _stacked_headers(grid: Grid, row: int) -> list[str]:
    """With the name of a field from the row above, where this row has nothing."""
    headers = [header_text(cell) for cell in grid.rows[row]]
    for n, above in enumerate(grid.rows[row - 1] if row else ()):
        if isinstance(above, str) and not any(headers[n : n + 1]) and field_of(above):
            headers += [""] * (n + 1 - len(headers))
            headers[n] = header_text(above)
    return headers


def _states_levels(headers: Sequence[str]) -> bool:
    return is_full_set(long_columns(headers))


def _layout_under(grid: Grid, row: int, headers: Sequence[str]) -> Layout | None:
    if not (fields := field_columns(dict(enumerate(headers)))):
        return None
    return (
        _long(grid, row, headers)
        or _wide(grid, row, headers, dict(fields))
        or _items(grid, row, dict(fields))
        or _experts(grid, row, dict(fields))
    )


def _long(grid: Grid, row: int, headers: Sequence[str], stacked: bool = False) -> Layout | None:
    if not (levels := long_columns(headers)) or (stacked and not is_full_set(levels)):
        return None
    fields = _fields_of_table(headers, first_gap(headers, max(levels)))
    stated = any(level.is_stated for level in levels.values())
    about_items = "realization" in fields or len(levels) == 2
    if not stated and about_items and not fields.keys() & {"expert", "id"}:
        return None  # A list of items, with columns such as `min` and `max`.
    layout = Layout(grid, row, "long", fields, {"": levels}, stacked)
    if "expert" not in fields and (column := _stand_in_for_expert(layout)):
        fields["expert"] = fields.pop(column)
    _stand_in(fields, "item", "id", "question")
    return layout if "item" in fields else None


def _fields_of_table(headers: Sequence[str], gap: int) -> Fields:
    """Beyond an empty header stand further columns, or else a table with ids of its own."""
    numbered = list(enumerate(headers))
    own, beyond = field_columns(dict(numbered[:gap])), field_columns(dict(numbered[gap:]))
    ids = {"expert", "item", "id", "question"}
    has_own_ids = bool(beyond.keys() & ids & own.keys()) or (
        "item" in beyond and bool(own.keys() & {"id", "question"})
    )
    return own if has_own_ids else beyond | own


def _stand_in_for_expert(layout: Layout) -> str | None:
    """`ID` or `Name`, unless it only numbers or names the items of one expert's table."""
    fields = layout.fields
    if (item := fields.get("item", fields.get("question"))) is None:
        return "name" if {"name", "id"} <= fields.keys() else None
    for name in ("id", "name"):
        if name in fields:
            own, items = layout.filled(fields[name]), layout.filled(item)
            if len(own) < 2 or len(set(own)) < len(own) or len(set(items)) < len(items):
                return name
    return None


def _wide(grid: Grid, row: int, headers: Sequence[str], fields: Fields) -> Layout | None:
    _stand_in(fields, "expert", "id")
    if "item" in fields or not fields.keys() & {"expert", "name", "first_name", "last_name"}:
        return None
    columns = wide_columns(headers)
    return Layout(grid, row, "wide", fields, columns) if columns else None


def _items(grid: Grid, row: int, fields: Fields) -> Layout | None:
    about_items = fields.keys() & ITEM_FIELDS
    if about_items - NEWER_COLUMNS.keys():
        _stand_in(fields, "item", "id", "question")
    layout = Layout(grid, row, "items", fields)
    fields = layout.fields
    if "realization" in fields and "item" not in fields:
        _take_unnamed_ids(layout, fields["realization"])
        if not layout.headers[0]:
            fields.setdefault("item", 0)
    is_list = about_items or _chooses(layout) or folded(grid.sheet) == "items"
    has_ids = "item" in fields and "expert" not in fields
    return layout if is_list and has_ids else None


def _experts(grid: Grid, row: int, fields: Fields) -> Layout | None:
    layout = Layout(grid, row, "experts", fields)
    fields = layout.fields
    details = fields.keys() & EXPERT_FIELDS
    is_list = "user_weight" in details or _chooses(layout) or folded(grid.sheet) == "experts"
    _stand_in(fields, "expert", "id", *(["name"] if is_list else []))
    has_ids = "expert" in fields and "item" not in fields
    return layout if (is_list or details) and has_ids else None


def _chooses(layout: Layout) -> bool:
    """It has a column that says who or what is to be left out."""
    headers = set(map(squeezed, layout.headers))
    return "include" in layout.fields or not headers.isdisjoint(EXCLUDE + CHOOSING)


def _matrix(grid: Grid) -> Layout | None:
    """One expert's items down and levels across, with anything or nothing in the corner."""
    if (row := row_of_levels(grid)) is None:
        return None
    levels = long_columns(headers := list(map(header_text, grid.rows[row])))
    fields = _fields_of_table(headers, first_gap(headers, max(levels)))
    layout = Layout(grid, row, "long", fields, {"": levels})
    _take_unnamed_ids(layout, min(levels))
    return layout if "item" in layout.fields and "expert" not in layout.fields else None


def _take_unnamed_ids(layout: Layout, before: int) -> None:
    """If just one column on the left is filled and not known, it names the items."""
    left = [n for n in range(before) if n not in layout.used and layout.filled(n)]
    if len(left) == 1:
        layout.fields["item"] = left[0]


def _stand_in(fields: Fields, name: str, *others: str) -> None:
    for other in others:
        if name not in fields and other in fields:
            fields[name] = fields.pop(other)


def expert_count(layout: Layout) -> int:
    if not layout.answers:
        return 0
    if layout.lacks_expert_column:
        return 1
    names = ("expert", "last_name", "first_name", "name")
    return len(set(layout.filled(next(layout.fields[n] for n in names if n in layout.fields))))


def has_realizations(layout: Layout) -> bool:
    return "realization" in layout.fields and bool(layout.filled(layout.fields["realization"]))


def study_sheets(grids: Sequence[Grid]) -> list[str]:
    """Where several sheets each hold a whole study: those, and any that is meant to."""
    layouts = [find_layout(grid) for grid in grids] if len(grids) > 1 else []
    whole = [own for own in layouts if own and expert_count(own) > 1 and has_realizations(own)]
    if len(whole) < 2:
        return []
    return [grid.sheet for grid, own in zip(grids, layouts, strict=True) if _is_meant(grid, own)]


def _is_meant(grid: Grid, layout: Layout | None) -> bool:
    if layout and layout.answers:
        if not layout.lacks_expert_column:
            return expert_count(layout) > 0
        # Items that come again and again have experts, under a header that is not known.
        items = layout.filled(layout.fields["item"])
        return len(set(items)) < len(items) or has_realizations(layout)
    return row_of_levels(grid) is not None or (not layout and has_rising_rows(grid))


def has_rising_rows(grid: Grid) -> bool:
    """Whatever its headers, nearly every row has an id and then three numbers that rise."""
    rows = [row for row in grid.rows[:ROWS_SEARCHED] if sum(not is_blank(c) for c in row) > 3]
    starts = Counter[int]()
    for row in rows:
        numbers = list(map(number_or_nan, row[:30]))
        triples = enumerate(zip(numbers[1:], numbers[2:], numbers[3:], strict=False))
        starts.update(n for n, (a, b, c) in triples if a <= b <= c and a < c)
    return max(starts.values(), default=0) >= max(3, 0.8 * (len(rows) - 1))


def number_or_nan(cell: Cell) -> float:
    with suppress(BadCell):
        if (number := Numbers()(cell)) is not None:
            return number
    return math.nan
