"""A workbook of format 1 reads whole, and gives the numbers that it gave when it was released."""

import json
from dataclasses import asdict
from pathlib import Path

import numpy as np
import pytest

from cmcore import read
from tests.commands import cmcore

WORKBOOK = Path(__file__).with_name("format-1.xlsx")
EXPECTED = json.loads(WORKBOOK.with_suffix(".json").read_text("utf-8"))


def assert_holds(found, expected, where=""):
    """Later versions may add fields, but not change or drop one."""
    if isinstance(expected, dict):
        for key, value in expected.items():
            assert_holds(found[key], value, f"{where}/{key}")
    elif isinstance(expected, list):
        assert len(found) == len(expected), where
        for n, value in enumerate(expected):
            assert_holds(found[n], value, f"{where}/{n}")
    elif isinstance(expected, float):
        assert found == pytest.approx(expected, rel=1e-8, abs=1e-12), where
    else:
        assert found == expected, where


def test_it_reads_whole():
    study = read(WORKBOOK)
    values = np.where(np.isnan(study.values), None, study.values).tolist()
    found = {
        "experts": list(map(asdict, study.experts)),
        "items": list(map(asdict, study.items)),
        "settings": [asdict(study.settings)],
        "answers": [dict(zip(study.item_ids, own, strict=True)) for own in values],
    }
    assert_holds(found, EXPECTED["study"])
    assert study.levels == (0.05, 0.5, 0.95)
    assert not study.notes


def test_it_gives_the_same_results(tmp_path):
    run = cmcore("run", WORKBOOK, "--json", "-o", tmp_path / "results.xlsx")
    assert_holds(json.loads(run.stdout), EXPECTED["results"])
