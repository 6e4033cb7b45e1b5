"""An Anduryl project. It has a bare NaN for "no value", and Anduryl refuses any key of ours."""

import json
import math
from typing import Any

import numpy as np

from cmcore.formats.writers.draft import Draft, Files
from cmcore.model.study import Item, Study
from cmcore.words import listed

# Of the file's layout. Anduryl 1.2.2 opens only this one and an older one.
_VERSION = "1.2.1"


def files(draft: Draft) -> Files:
    draft.keep_only_data(lacking=["groups"])
    draft.fit_ids(str)
    draft.avoid_no_values(step=1e-6)
    logs = [item for item in draft.study.items if item.scale == "log"]
    if ids := [repr(item.id) for item in logs if (item.lower, item.upper) != (None, None)]:
        draft.note(
            "Anduryl 1.2.2 applies the bounds of a log item to its logarithms, so its scores "
            f"may differ because of {listed(ids, 8)}."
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
        "bounds": [_or_nan(item.lower), _or_nan(item.upper)],
        "overshoots": [_or_nan(item.overshoot)] * 2,
    }


def _or_nan(value: float | None) -> float:
    return math.nan if value is None else float(value)
