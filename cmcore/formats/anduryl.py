"""An Anduryl project, in JSON, as grids."""

import json
from typing import Any

from cmcore.formats.grid import Cell, Grid
from cmcore.problems import Place, StudyError, refusal
from cmcore.sheets.inputs import ASSESSMENTS, EXPERTS, ITEMS

_ITEM_HEADERS = [
    "Item",
    "Question",
    "Unit",
    "Scale",
    "Realization",
    "Lower bound",
    "Upper bound",
    "Overshoot",
]


def project_grids(text: str, file: str) -> list[Grid]:
    try:
        project = json.loads(text, object_pairs_hook=_without_repeats)
        tables = _tables(project, file)
    except StudyError:
        raise
    except json.JSONDecodeError as error:
        place = Place(file, row=error.lineno)
        raise refusal(f"The JSON is damaged: {error.msg}.", "Save it again.", place) from error
    except (LookupError, TypeError, ValueError, AttributeError, RecursionError) as error:
        found = f"The file is not an Anduryl project as expected ({type(error).__name__}: {error})."
        raise refusal(found, "Open it in Anduryl 1.2 and save it again.", Place(file)) from error
    return [Grid(file, name, rows, placed=False) for name, rows in tables.items()]


def _tables(project: Any, file: str) -> dict[str, list[Any]]:
    items = project["items"]
    levels = sorted({float(level) for item in items.values() for level in item["quantiles"]})
    answers: list[Any] = [["Expert", "Item", *levels]]
    for expert, own in project["assessments"].items():
        for item, values in own.items():
            if item not in items or len(values) != len(items[item]["quantiles"]):
                found = f"The answer of {expert!r} on {item!r} does not fit an item and its levels."
                raise refusal(found, "Correct it in Anduryl.", Place(file))
            given = dict(zip(map(float, items[item]["quantiles"]), values, strict=True))
            answers.append([expert, item, *(_cell(given.get(level)) for level in levels)])
    experts = [
        [id_, _cell(expert.get("name")), _cell(expert.get("user_weight"))]
        for id_, expert in project["experts"].items()
    ]
    return {
        EXPERTS.name: [["Expert", "Name", "User weight"], *experts],
        ITEMS.name: [_ITEM_HEADERS, *(_item_row(id_, item, file) for id_, item in items.items())],
        ASSESSMENTS.name: answers,
    }


def _item_row(id_: str, item: Any, file: str) -> list[Cell]:
    lower, upper = item.get("bounds") or (None, None)
    below, above = map(_cell, item.get("overshoots") or (None, None))
    if below != above:
        found = f"Item {id_!r} has an overshoot of {below} below and {above} above."
        raise refusal(found, "cmcore has one for both sides: make them equal.", Place(file))
    fields = [item.get(name) for name in ("question", "unit", "scale", "realization")]
    return [id_, *map(_cell, [*fields, lower, upper]), below]


def _cell(value: Any) -> Cell:
    """Anduryl writes a bare NaN for "no value"."""
    if value != value:
        return None
    return value if isinstance(value, str | int | float | None) else json.dumps(value)


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """JSON would keep only the last of two experts or items with one id."""
    found: dict[str, Any] = {}
    for key, value in pairs:
        if key in found:
            raise ValueError(f"{key!r} stands twice")
        found[key] = value
    return found
