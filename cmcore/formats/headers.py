"""Finding the table in a grid: its header row, and what each column holds."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

from cmcore.formats.cells import folded
from cmcore.formats.grid import Cell, Grid
from cmcore.formats.levels import LEVEL, Written, written_level

# Each field's headers, without case, spaces or punctuation; the earlier one wins.
_HEADERS = {
    "expert": "expert expertid expertnumber expertno assessor respondent respondentid participant",
    "item": "item itemid shortq labelquestion questionid questionlabel variable var varid label",
    "id": "id",
    "name": "name expertname fullname",
    "first_name": "firstname",
    "last_name": "lastname surname",
    "groups": "group groups",
    "user_weight": "userweight",
    "question": "question questiontext longqeng longq description",
    "unit": "unit units",
    "scale": "scale background",
    "realization": "realization realisation realizations realisations truevalue truth val",
    "lower": "lowerbound minval",
    "upper": "upperbound maxval",
    "overshoot": "overshoot",
    "include": "include included",
    "role": "questtype",
}
FIELDS = {header: name for name, headers in _HEADERS.items() for header in headers.split()}
EXPERT_FIELDS = ("name", "groups", "user_weight")
ITEM_FIELDS = ("question", "unit", "scale", "realization", "lower", "upper", "overshoot", "role")
_RANK = {header: n for n, header in enumerate(FIELDS)}
_ROWS_SEARCHED = 60
# An item, a level, and perhaps ELICIPY's "(0;100) [%]".
_WIDE = re.compile(
    rf"(?P<item>.*?\S)(?: [-–] |[ _:(\[-]+)(?P<level>{LEVEL})[)\]]?(?: \([^()]*\))?(?: \[.*\])?",
    re.IGNORECASE,
)


@dataclass
class Layout:
    """Columns count from 0. `answers` has each item's level columns: under "" in a long table."""

    grid: Grid
    row: int
    kind: Literal["long", "wide", "items", "experts"]
    fields: dict[str, int]
    answers: dict[str, dict[int, Written]] = field(default_factory=dict)

    @property
    def used(self) -> list[int]:
        return sorted({*self.fields.values(), *(n for own in self.answers.values() for n in own)})

    @property
    def headers(self) -> list[str]:
        return [header_text(cell) for cell in self.grid.rows[self.row]]


def squeezed(header: str) -> str:
    return re.sub(r"[\W_]", "", folded(unicodedata.normalize("NFKC", header)))


def header_text(cell: Cell) -> str:
    if isinstance(cell, int | float) and not isinstance(cell, bool) and abs(cell) < 1e300:
        return f"{cell:.12g}"
    return cell.strip()[:1000] if isinstance(cell, str) else ""


def find_layout(grid: Grid) -> Layout | None:
    """The first row that heads a table. A title may look like a list's head, so answers win."""
    lists = None
    for number, row in enumerate(grid.rows[:_ROWS_SEARCHED]):
        layout = _layout_under(grid, number, [header_text(cell) for cell in row])
        if layout and layout.answers:
            return layout
        if layout and len(layout.fields) > (len(lists.fields) if lists else 0):
            lists = layout
    return lists


def _layout_under(grid: Grid, row: int, headers: Sequence[str]) -> Layout | None:
    known = [
        (_RANK[key], n, FIELDS[key])
        for n, h in enumerate(headers)
        if (key := squeezed(h)) in FIELDS
    ]
    fields = {name: n for _, n, name in sorted(known, reverse=True)}
    levels = {n: level for n, header in enumerate(headers) if (level := written_level(header))}
    levels = _without_scratch(levels, headers)
    about_items = any(name in fields for name in ITEM_FIELDS)
    if "item" not in fields and (levels or about_items):
        _stand_in(
            fields,
            "item",
            ["id", "question"] if "expert" in fields or about_items else ["question", "id"],
        )
        if "item" not in fields and "realization" in fields and not headers[0]:
            fields["item"] = 0
    is_list_of_items = "realization" in fields and not fields.keys() & {"expert", "id"}
    stated = any(level.number == level.number for level in levels.values())
    if "item" in fields and levels and (stated or not is_list_of_items):
        _stand_in(fields, "expert", ["id", "name"])
        return Layout(grid, row, "long", fields, {"": levels})
    if "item" in fields and "expert" not in fields:
        named = about_items or "include" in fields or folded(grid.sheet) == "items"
        return Layout(grid, row, "items", fields) if named else None
    if "item" not in fields and (wide := _wide_columns(headers)):
        _stand_in(fields, "expert", ["id"])
        if fields.keys() & {"expert", "name", "first_name", "last_name"}:
            return Layout(grid, row, "wide", fields, wide)
    about_experts = fields.keys() & {*EXPERT_FIELDS, "include"} or folded(grid.sheet) == "experts"
    if about_experts and "item" not in fields:
        _stand_in(fields, "expert", ["id"])
        return Layout(grid, row, "experts", fields) if "expert" in fields else None
    return None


def _stand_in(fields: dict[str, int], name: str, others: Sequence[str]) -> None:
    for other in others:
        if name not in fields and other in fields:
            fields[name] = fields.pop(other)


def _without_scratch(levels: dict[int, Written], headers: Sequence[str]) -> dict[int, Written]:
    """Beside stated levels, `min`, a year, or what follows an empty header is scratch work."""
    levels = {n: level for n, level in levels.items() if not level.number > 100}
    stated = {n: level for n, level in levels.items() if level.number == level.number}
    if len(stated) < 2:
        return levels if len(levels) > 1 else stated
    second = sorted(stated)[1]
    gap = next((n for n in range(second, len(headers)) if not headers[n]), len(headers))
    before = [level for n, level in stated.items() if n < gap]
    return {
        n: level
        for n, level in stated.items()
        if n < gap or (level.is_percent and level not in before)
    }


def _wide_columns(headers: Sequence[str]) -> dict[str, dict[int, Written]]:
    items: dict[str, dict[int, Written]] = {}
    spellings: dict[str, str] = {}
    for n, header in enumerate(headers):
        if (match := _WIDE.fullmatch(" ".join(header.split()))) and (
            level := written_level(match["level"])
        ):
            item = spellings.setdefault(folded(match["item"]), match["item"])
            items.setdefault(item, {})[n] = level
    sizes = Counter(map(len, items.values()))
    return {} if set(sizes) <= {1} else items
