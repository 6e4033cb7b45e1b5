"""The status formulas, calculated by real LibreOffice."""

from dataclasses import replace
from datetime import datetime

import pytest
from openpyxl import load_workbook

from cmcore.jobs.example import example_study
from cmcore.jobs.run import run_study
from cmcore.sheets import layout, start
from cmcore.sheets.freshness import FRESH, INPUT_SHEETS, STALE, checksum
from tests.office import edited, resaved

EDITS = {
    "sixth digit": {"Assessments!C2": 1800.001},
    "tiny value": {"Items!F7": 2e-12},
    "last row": {"Assessments!E137": 99},
    "sign": {"Experts!D2": -1},
    "emptied": {"Items!E2": None},
    "zero for empty": {"Items!F2": 0},
    "swapped": {"Experts!A3": "E3", "Experts!A4": "E2"},
    "same length": {"Items!D2": "log"},
    "id": {"Assessments!B2": "S11"},
    "row after a gap": {"Assessments!A150": "E9"},
    "new level": {"Assessments!F1": "99%"},
    "setting": {"Settings!B3": 0.2},
    "decision maker": {"Settings!F24": "Hydrology"},
    "odd cells": {"Items!H2": "#N/A", "Items!H3": True, "Items!H4": datetime(2020, 1, 2, 6)},
}


@pytest.fixture(scope="module")
def copies(tmp_path_factory):
    folder = tmp_path_factory.mktemp("freshness")
    study = example_study()
    experts = (
        replace(study.experts[0], name=" Ünï =1+1 _x0041_ 水 🌊", user_weight=1 / 3),
        *study.experts[1:],
    )
    items = tuple(replace(i, lower=1e-12) if i.id == "S06" else i for i in study.items)
    original = folder / "original.xlsx"
    run_study(replace(study, experts=experts, items=items), original, names=True)
    edits = {"unchanged": {}, "note on results": {"Scores!P9": "mine"}, **EDITS}
    files = [original, *(edited(original, folder / f"{n}.xlsx", e) for n, e in edits.items())]
    return {path.stem: path for path in resaved(files, folder / "saved")}


def statuses(book):
    ours = [sheet for sheet in book if sheet[layout.MARK_CELL].value == layout.MARK]
    assert len(ours) >= 9
    return {
        book[start.START][start.STATUS_CELL].value,
        *(s[layout.STATUS_CELL].value for s in ours),
    }


# One test, so that LibreOffice starts once however the tests are spread over processes.
def test_libreoffice_tells_edited_inputs_from_unchanged_ones(copies):
    for name, path in copies.items():
        book = load_workbook(path, data_only=True, read_only=True)
        assert statuses(book) == {STALE if name in EDITS else FRESH}, name
        if name != "odd cells":
            ours = checksum({sheet: list(book[sheet].values) for sheet in INPUT_SHEETS})
            assert book[start.START][start.CHECKSUM_CELL].value == pytest.approx(ours, abs=1e-9)
