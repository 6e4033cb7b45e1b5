"""A study and its results, held against what was stored when its format was released."""

from dataclasses import asdict

import numpy as np
import pytest


def assert_holds(found, expected, where="", rel=1e-8):
    """Later versions may add fields, but not change or drop one."""
    if isinstance(expected, dict):
        for key, value in expected.items():
            assert_holds(found[key], value, f"{where}/{key}", rel)
    elif isinstance(expected, list):
        assert len(found) == len(expected), where
        for n, value in enumerate(expected):
            assert_holds(found[n], value, f"{where}/{n}", rel)
    elif isinstance(expected, float):
        assert found == pytest.approx(expected, rel=rel, abs=1e-12), where
    else:
        assert found == expected, where


def as_plain(study):
    values = np.where(np.isnan(study.values), None, study.values).tolist()
    return {
        "experts": list(map(asdict, study.experts)),
        "items": list(map(asdict, study.items)),
        "settings": [asdict(study.settings)],
        "answers": [dict(zip(study.item_ids, own, strict=True)) for own in values],
        "replies": [
            [*pair, reply.round, reply.values, reply.rationale]
            for pair, replies in study.history.items()
            for reply in replies
        ],
        **{name: [dict(row.values) for row in rows] for name, rows in study.records.items()},
    }
