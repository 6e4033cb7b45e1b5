"""Finding the table in a grid, and giving each of its columns a role.

Each number of an answer has an expert, an item and a level. Each of the three comes from the
number's row or from its header, or else from the name of its sheet or file. A layout says which.
"""

import math
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from operator import le
from pathlib import PurePath
from typing import Literal

from cmcore.formats.cells import BadCell, Cell, Grid, Numbers, folded, is_blank, looks_numeric
from cmcore.formats.tabular.headers import (
    ROWS_SEARCHED,
    header_text,
    row_of_levels,
    stacked_headers,
    top_rows,
    with_like_named,
)
from cmcore.formats.tabular.units import without_unit
from cmcore.formats.tabular.vocabulary import (
    EXPERT_FIELDS,
    ITEM_FIELDS,
    NEWER_COLUMNS,
    SCALES,
    Columns,
    Written,
    asks_confidence,
    field_columns,
    field_of,
    first_gap,
    is_borrowed,
    is_full_set,
    long_columns,
    role_of,
    wide_columns,
    written_level,
)
from cmcore.study.inputs import ANSWER_DETAILS, INPUT_TABLES
from cmcore.words import squeezed

EXCLUDE = ("exclude", "excluded")
# Other headers that may say which rows count. They could as well be a column of remarks.
CHOOSING = (
    *("use", "used", "keep", "active", "valid", "selected"),
    *("omit", "drop", "dropped", "ignore", "skip", "withdrawn", "leaveout"),
    *("meenemen", "uitsluiten", "inclure", "exclure", "incluir", "excluir", "verwenden"),
)
Fields = dict[str, int]
_NAMES = ("expert", "last_name", "first_name", "name")
_LEVEL_OF_ROW = Written(math.nan, False)


@dataclass
class Layout:
    """Columns count from 0. `fields` has the column of each role that the rows hold.

    `answers` has the columns of numbers, by the item or expert that their headers name, as `across`
    says; or under "" if they name none. `details` has that name's other columns, by role.
    `from_name` is the role that the name of the sheet or file has, if any.
    It `is_current` if it is an input sheet that has no columns of the user's under newer headers.
    """

    grid: Grid
    row: int
    kind: Literal["answers", "items", "experts", "further"]
    headers: list[str]
    fields: Fields
    answers: dict[str, Columns] = field(default_factory=dict)
    across: str = ""
    from_name: str = ""
    details: dict[str, Fields] = field(default_factory=dict)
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
        answers = (n for own in self.answers.values() for n in own)
        details = (n for own in self.details.values() for n in own.values())
        return sorted({*self.fields.values(), *answers, *details})

    @property
    def body(self) -> Iterator[tuple[int, Sequence[Cell]]]:
        """The rows under the headers, with their numbers."""
        return enumerate(self.grid.rows[self.row + 1 :], self.row + 1)

    @property
    def lacks_expert_column(self) -> bool:
        """Then its sheet or its file holds one expert."""
        return self.from_name == "expert"

    def filled(self, column: int) -> list[Cell]:
        """The cells under a header, without the empty ones."""
        rows = self.grid.rows[self.row + 1 :]
        return [row[column] for row in rows if column < len(row) and not is_blank(row[column])]

    def has_numbers(self, column: int) -> bool:
        return any(map(looks_numeric, self.filled(column)[:ROWS_SEARCHED]))

    def headed(self, role: str) -> int | None:
        """The column for a role that only some tables need. The user's choice goes first."""
        columns = [n for n, header in enumerate(self.headers) if role_of(header) == role]
        return min(columns, key=lambda n: n not in self.grid.former_headers, default=None)


def cell_at(row: Sequence[Cell], column: int) -> Cell:
    return row[column] if column < len(row) else None


def find_layout(grid: Grid) -> Layout | None:
    """The first row that heads answers. Failing that the fullest list, as a title may seem one."""
    lists = []
    for row, headers in top_rows(grid):
        stacked = stacked_headers(grid, row)
        if stacked != headers and (layout := _answers(grid, row, stacked)):
            levels = layout.answers.get("")
            if not levels or is_full_set(levels) or "level" in layout.fields:
                return layout
        if any(map(field_of, headers)) or grid.across:
            if layout := _answers(grid, row, headers):
                return layout
            lists += [_items(grid, row, headers), _experts(grid, row, headers)]
    fullest = max(filter(None, lists), key=lambda layout: len(layout.fields), default=None)
    return fullest or _matrix(grid) or _realizations_across(grid)


def _answers(grid: Grid, row: int, headers: list[str]) -> Layout | None:
    across = next((role for role in ("expert", "item") if role in grid.across), "")
    long = _long(grid, row, headers)
    if long and across and across not in long.fields:
        long = None
    layout = long or _across(grid, row, headers, across) or _row_per_level(grid, row, headers)
    if layout:
        _take_details(layout)
    return layout


def _long(grid: Grid, row: int, headers: list[str]) -> Layout | None:
    """Only the levels are in the headers."""
    if not (levels := long_columns(headers)):
        return None
    fields = _fields_of_table(headers, first_gap(headers, max(levels)))
    stated = any(level.is_stated for level in levels.values())
    about_items = "realization" in fields or len(levels) == 2
    if not stated and about_items and not fields.keys() & {"expert", "id"}:
        return None  # A list of items, with columns such as `min` and `max`.
    layout = Layout(grid, row, "answers", headers, fields, {"": levels})
    _take_answer_as_realization(layout)
    return _with_ids_in_rows(layout)


def _row_per_level(grid: Grid, row: int, headers: list[str]) -> Layout | None:
    """Nothing is in the headers, and one column has all the numbers."""
    layout = Layout(grid, row, "items", headers, {})
    value = layout.headed("answer") if layout.headed("value") is None else layout.headed("value")
    if value is None or (level := layout.headed("level")) is None:
        return None
    fields = _fields_of_table(headers, first_gap(headers, max(value, level))) | {"level": level}
    layout = Layout(grid, row, "answers", headers, fields, {"": {value: _LEVEL_OF_ROW}})
    return layout if _with_ids_in_rows(layout) and _has_levels_down(layout, "item") else None


def _with_ids_in_rows(layout: Layout) -> Layout | None:
    fields = layout.fields
    if "expert" not in fields and (column := _stand_in_for_expert(layout)):
        fields["expert"] = fields.pop(column)
    _stand_in(fields, "item", "id", "question")
    layout.from_name = "" if "expert" in fields else "expert"
    return layout if "item" in fields else None


def _across(grid: Grid, row: int, headers: list[str], chosen: str) -> Layout | None:
    """The headers name items. They may as well name rounds or methods as experts, so those only
    run across if that is `chosen`.
    """
    across, fields = chosen or "item", field_columns(dict(enumerate(headers)))
    down, names = ("expert", _NAMES) if across == "item" else ("item", ("item",))
    _stand_in(fields, down, "id", *["question"] * (down == "item"))
    has_ids = not fields.keys().isdisjoint(names)
    if across in fields or not (has_ids or chosen):
        return None
    layout = Layout(grid, row, "items", headers, {})
    if len(set(headers)) < len(headers):
        numeric = [
            headers.count(own) > 1 and layout.has_numbers(n) for n, own in enumerate(headers)
        ]
        headers = with_like_named(headers, numeric)
    answers = wide_columns(headers)
    if not answers and (level := layout.headed("level")) is not None:
        # An item may well be called Scale or Share.
        fields = {k: n for k, n in fields.items() if not _may_be_an_item(layout, k, n, across)}
        fields["level"] = level
        free = [
            n
            for n, header in enumerate(headers)
            if header and n not in fields.values() and role_of(header) != "confidence"
            if layout.has_numbers(n)
        ]
        # Among the ids and levels stand the likes of a year or a row number.
        last = max(fields.get(name, 0) for name in (down, "level"))
        for n in [n for n in free if n > last] or free:
            answers.setdefault(without_unit(headers[n])[0], {})[n] = _LEVEL_OF_ROW
        if "value" in map(role_of, answers):
            return None
    layout = Layout(grid, row, "answers", headers, fields, answers, across, down * (not has_ids))
    if "level" in fields and not _has_levels_down(layout, *names):
        return None
    return layout if answers else None


def _may_be_an_item(layout: Layout, name: str, column: int, across: str) -> bool:
    is_text = name in ("scale", "unit", "shares", "section", "background", "question")
    return across == "item" and is_text and all(map(looks_numeric, layout.filled(column)))


def _has_levels_down(layout: Layout, *ids: str) -> bool:
    """A list of experts may have a column Level too, but its ids do not come again."""
    levels = list(map(header_text, layout.filled(layout.fields["level"])))
    columns = (layout.filled(layout.fields[name]) for name in ids if name in layout.fields)
    repeats = all(len(set(own)) < max(len(own), len(levels)) for own in columns)
    return repeats and sum(written_level(level) is not None for level in set(levels)) > 1


def _take_details(layout: Layout) -> None:
    """`depth_rationale`; and the confidence of a four-point answer, of one item or of a row."""
    written = [level for own in layout.answers.values() for level in own.values()]
    has_three = all(len(own) == 3 for own in layout.answers.values())
    is_four_point = has_three and all(level.rank is not None for level in written)
    used, labels = set(layout.used), sorted(layout.answers, key=len, reverse=True)
    for n, header in enumerate(map(folded, layout.headers)):
        if n in used or not header:
            continue
        label = next(
            (own for own in labels if re.match(rf"{re.escape(folded(own))}[\W_]", header)), ""
        )
        rest = header[len(folded(label)) :]
        fields = layout.details.setdefault(label, {}) if label else layout.fields
        if label and field_of(rest) == "rationale":
            fields.setdefault("rationale", n)
        elif asks_confidence(rest) and (
            (has_three and n in layout.grid.former_headers)
            or (is_four_point and confidences(layout.filled(n), 0))
        ):
            fields.setdefault("confidence", n)


def confidences(cells: Sequence[Cell], share: float) -> list[float]:
    """In percent, from 80, 80% or 0.8, if over that `share` are such. A rating is none."""
    numbers = [number for number in map(number_or_nan, cells) if not math.isnan(number)]
    are_fractions = any(0 < number < 1 for number in numbers)
    percents = [100 * number if are_fractions and number <= 1 else number for number in numbers]
    likely = [percent for percent in percents if 30 <= percent <= 100]
    return likely if len(likely) > share * len(numbers) else []


def _take_answer_as_realization(layout: Layout) -> None:
    """Our own sheets have the header Realization, so an Answer on them is the user's."""
    column = layout.headed("answer")
    is_ours = folded(layout.grid.sheet) in map(folded, INPUT_TABLES)
    if column is not None and not is_ours and layout.has_numbers(column):
        layout.fields.setdefault("realization", column)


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


def _items(grid: Grid, row: int, headers: list[str]) -> Layout | None:
    layout = Layout(grid, row, "items", headers, field_columns(dict(enumerate(headers))))
    _take_answer_as_realization(layout)
    fields = layout.fields
    about_items = fields.keys() & ITEM_FIELDS
    if about_items - NEWER_COLUMNS.keys():
        _stand_in(fields, "item", "id", "question")
    if "realization" in fields and "item" not in fields:
        _take_unnamed_ids(layout, fields["realization"])
        if not layout.headers[0]:
            fields.setdefault("item", 0)
    is_list = about_items or _chooses(layout) or folded(grid.sheet) == "items"
    return layout if is_list and _lists_only(layout, "item", "expert") else None


def _experts(grid: Grid, row: int, headers: list[str]) -> Layout | None:
    layout = Layout(grid, row, "experts", headers, field_columns(dict(enumerate(headers))))
    fields = layout.fields
    details = fields.keys() & EXPERT_FIELDS
    is_list = "user_weight" in details or _chooses(layout) or folded(grid.sheet) == "experts"
    _stand_in(fields, "expert", "id", *(["name"] if is_list else []))
    return layout if (is_list or details) and _lists_only(layout, "expert", "item") else None


def _lists_only(layout: Layout, kind: str, other: str) -> bool:
    """On our own sheet, another program's word for the `other`, such as SME, is the user's."""
    fields = layout.fields
    is_ours = folded(layout.grid.sheet) == f"{kind}s"
    if is_ours and other in fields and is_borrowed(layout.headers[fields[other]]):
        del fields[other]
    return kind in fields and other not in fields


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
    layout = Layout(grid, row, "answers", headers, fields, {"": levels}, from_name="expert")
    _take_unnamed_ids(layout, min(levels))
    return layout if "item" in layout.fields and "expert" not in layout.fields else None


def _realizations_across(grid: Grid) -> Layout | None:
    """One row of numbers under the items. It could be anything, so something must say what."""
    rows = [n for n, headers in top_rows(grid) if any(headers)]
    if len(rows) != 2:
        return None
    headers, corner = list(map(header_text, grid.rows[rows[0]])), header_text(grid.rows[rows[1]][0])
    is_labelled = field_of(corner) == "realization"
    words = re.split(r"[\W_]+", name := grid.sheet or PurePath(grid.file).stem)
    is_named = "realization" in map(field_of, [name, *words])
    if not (is_labelled or is_named or "realization" in grid.across):
        return None
    layout = Layout(grid, rows[0], "items", headers, {})
    for n, header in list(enumerate(headers))[is_labelled:]:
        if (
            header
            and layout.details.setdefault(without_unit(header)[0], own := {"realization": n}) != own
        ):
            return None
    return layout if any(map(layout.has_numbers, layout.used)) else None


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
    if layout.across == "expert":
        return len(layout.answers)
    return len(set(layout.filled(next(layout.fields[n] for n in _NAMES if n in layout.fields))))


def has_realizations(layout: Layout) -> bool:
    return "realization" in layout.fields and bool(layout.filled(layout.fields["realization"]))


def study_sheets(grids: Sequence[Grid]) -> list[str]:
    """Where several sheets each hold a whole study: those, and any that is meant to."""
    layouts = [find_layout(grid) for grid in grids] if len(grids) > 1 else []
    whole = [own for own in layouts if own and has_realizations(own) and expert_count(own) > 1]
    if len(whole) < 2:
        return []
    return [grid.sheet for grid, own in zip(grids, layouts, strict=True) if _is_meant(grid, own)]


def _is_meant(grid: Grid, layout: Layout | None) -> bool:
    if layout and layout.answers:
        if not layout.lacks_expert_column:
            return expert_count(layout) > 0
        # Items that come again and again have experts, under a header that is not known.
        items = layout.filled(layout.fields["item"]) if "item" in layout.fields else []
        return len(set(items)) < len(items) or has_realizations(layout)
    return row_of_levels(grid) is not None or (not layout and bool(rising_columns(grid)))


def rising_columns(grid: Grid, size: int = 3) -> range:
    """Those in which, whatever the headers, nearly every row has so many numbers that rise."""
    rows = [row for row in grid.rows[:ROWS_SEARCHED] if sum(not is_blank(c) for c in row) > 3]
    starts = Counter[int]()
    for row in rows:
        numbers = list(map(number_or_nan, row[:30]))
        # An id stands before them, and two before a long run, of which they could be the start.
        runs = ((n, numbers[n : n + size]) for n in range(1 + (size > 3), len(numbers) - size + 1))
        starts.update(n for n, own in runs if own[0] < own[-1] and all(map(le, own, own[1:])))
    # Numbered ids may rise into the answers, so of two such runs the later is the likelier.
    count, start = max(((count, n) for n, count in starts.items()), default=(0, 0))
    return range(start, start + size * (count >= max(3, 0.8 * (len(rows) - 1))))


def number_or_nan(cell: Cell) -> float:
    with suppress(BadCell):
        if (number := Numbers()(cell)) is not None:
            return number
    return math.nan
