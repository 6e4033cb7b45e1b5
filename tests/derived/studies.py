"""Studies with quantities, dependence and shares."""

from dataclasses import replace

import pytest

import cmcore
from cmcore.study.study import Record
from tests.model.studies import typed


def deriving(study, formulas=None, dependence=(), **items):
    """`formulas` are by id: a text, or the row's fields. `items` has changes by item id."""
    rows = {
        "Quantities": [
            {"id": id_, **(row if isinstance(row, dict) else {"formula": row})}
            for id_, row in (formulas or {}).items()
        ],
        "Dependence": [
            row
            if isinstance(row, dict)
            else dict(zip(("first", "second", "rank_correlation", "expert"), row, strict=False))
            for row in dependence
        ],
    }
    return replace(
        study,
        items=tuple(replace(item, **items.get(item.id, {})) for item in study.items),
        records={name: tuple(map(Record, own)) for name, own in rows.items() if own},
    )


def two_experts(formulas=None, dependence=(), **items):
    """A is low on all of Q1, Q2 and Q3, and B is high. There are no seeds."""
    study = typed([[[10, 12, 14]] * 3, [[20, 23, 26]] * 3])
    return deriving(study, formulas, dependence, **items)


def errors_of(study):
    with pytest.raises(cmcore.StudyError) as caught:
        cmcore.analyse(study)
    return caught.value.problems
