"""Anduryl's JSON, in and out. A bare NaN is no value, and Anduryl refuses any key of ours."""

import json
import math
from typing import Any

import numpy as np

from cmcore.formats.cells import Cell, Grid
from cmcore.formats.draft import KEEP_WORKBOOK, NEWER_FIELDS, Draft, Files
from cmcore.problems import Place, StudyError, refusal
from cmcore.study.inputs import ASSESSMENTS, EXPERTS, ITEMS
from cmcore.study.study import Item, Study
from cmcore.words import listed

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

# Of the file's layout. Anduryl 1.2.2 opens only this one and an older one.
_VERSION = "1.2.1"


def project_grids(text: str, file: str) -> list[Grid]:
    try:
        project = json.loads(text, object_pairs_hook=_without_repeats)
        if not isinstance(project, dict) or not project.keys() & {"experts", "assessments"}:
            return [Grid(file, "", [])]
        tables = _tables(project, file)
    except StudyError:
        raise
    except json.JSONDecodeError as error:
        place = Place(file, row=error.lineno)
        raise refusal(
            "damaged_file", f"The JSON is damaged: {error.msg}.", "Save it again.", place
        ) from error
    except (LookupError, TypeError, ValueError, AttributeError, RecursionError) as error:
        found = f"The file is not an Anduryl project as expected ({type(error).__name__}: {error})."
        raise refusal(
            "damaged_file", found, "Open it in Anduryl 1.2 and save it again.", Place(file)
        ) from error
    return [Grid(file, name, rows, placed=False) for name, rows in tables.items()]


def _tables(project: Any, file: str) -> dict[str, list[Any]]:
    items = project["items"]
    levels = sorted({float(level) for item in items.values() for level in item["quantiles"]})
    answers: list[Any] = [["Expert", "Item", *levels]]
    for expert, own in project["assessments"].items():
        for item, values in own.items():
            if item not in items or len(values) != len(items[item]["quantiles"]):
                found = f"The answer of {expert!r} on {item!r} does not fit an item and its levels."
                raise refusal("answer_misfit", found, "Correct it in Anduryl.", Place(file))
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
        raise refusal(
            "uneven_overshoot",
            found,
            "cmcore has one for both sides: make them equal.",
            Place(file),
        )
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


def project_files(draft: Draft) -> Files:
    draft.keep_only_data(lacking=["groups", *NEWER_FIELDS])
    draft.note_fractions()
    draft.fit_ids(str)
    draft.avoid_no_values(step=1e-6)
    unbounded = (i for i in draft.study.items if {i.lower, i.upper} & {-math.inf, math.inf})
    if ids := [repr(item.id) for item in unbounded]:
        found = f"The format has no bound 'none', so it is left empty for {listed(ids, 8)}."
        draft.note("field_left_out", found, KEEP_WORKBOOK)
    logs = [item for item in draft.study.items if item.scale == "log"]
    if ids := [repr(item.id) for item in logs if np.isfinite(item.bounds).any()]:
        draft.note(
            "read_otherwise",
            "Anduryl 1.2.2 applies the bounds of a log item to its logarithms, so its scores "
            f"may differ because of {listed(ids, 8)}.",
        )
    # Plain ASCII, since Anduryl reads in whatever encoding the computer is set to.
    text = json.dumps(_project(draft.study), indent=1, ensure_ascii=True)
    return {draft.path: lambda path: path.write_text(text + "\n", encoding="ascii")}


def _project(study: Study) -> dict[str, Any]:
    given = ~np.isnan(study.values).all(axis=0)
    asked = given | ~given.any(axis=1, keepdims=True)
    items = list(zip(study.items, asked, strict=True))
    return {
        "version": _VERSION,
        "experts": {
            expert.id: {"name": expert.name, "user_weight": _or_nan(expert.user_weight)}
            for expert in study.experts
        },
        "items": {item.id: _item(item, np.array(study.levels)[at]) for item, at in items},
        "assessments": {
            expert: {item.id: answers[n, at].tolist() for n, (item, at) in enumerate(items)}
            for expert, answers in zip(study.expert_ids, study.values, strict=True)
        },
    }


def _item(item: Item, levels: np.ndarray) -> dict[str, Any]:
    return {
        "realization": _or_nan(item.realization),
        "scale": item.scale,
        "question": item.question,
        "quantiles": levels.tolist(),
        "unit": item.unit,
        "bounds": [_or_nan(bound) for bound in item.bounds],
        "overshoots": [_or_nan(item.overshoot)] * 2,
    }


def _or_nan(value: float | None) -> float:
    return math.nan if value is None or math.isinf(value) else float(value)
