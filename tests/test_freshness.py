"""The status formulas, calculated by real LibreOffice."""

from dataclasses import replace
from datetime import datetime

import pytest
from openpyxl import load_workbook

from cmcore.formats.cells import Unreadable
from cmcore.jobs.example import example_study
from cmcore.jobs.run import run_study
from cmcore.sheets import layout, start
from cmcore.sheets.freshness import FRESH, STALE, copy_page
from cmcore.sheets.inputs import RULES_ROW
from cmcore.sheets.page import Page
from cmcore.study.inputs import INPUT_SHEETS
from cmcore.xlsx.pages import add_page, new_workbook
from tests.office import edited, resaved, sheet_rows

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
    "decision maker": {f"Settings!F{RULES_ROW + 2}": "Hydrology"},
    "middle letters swapped": {"Items!B2": "RCP85_2100", "Items!B3": "RCP45_2100"},
    "small step on a large number": {"Items!G2": 1e9 + 12.5},
    "fourteenth digit": {"Experts!D2": 0.33333333333334},
    "letter case": {"Items!B2": "rcp45_2100"},
    "other emoji": {"Items!B4": "Ünï =1+1 水 🌋"},
    "text for a number": {"Assessments!C2": "1800"},
    "trailing space": {"Assessments!B2": "S01 "},
    "far below": {"Assessments!A5000": "E9"},
    "far right": {"Items!Z1": "Include"},
    "name added": {"Experts!B9": "Private name 2"},
    "odd cells": {"Items!H2": "#N/A", "Items!H3": True, "Items!H4": datetime(2020, 1, 2, 6)},
}
FEW_SHEETS = ("Start", *INPUT_SHEETS, "Scores", "cmcore last run")
MOVES = {
    "row inserted": lambda sheet: sheet.insert_rows(5),
    "row deleted": lambda sheet: sheet.delete_rows(137),
    "copy deleted": lambda sheet: sheet.parent.remove(sheet.parent["cmcore last run"]),
}


@pytest.fixture(scope="module")
def copies(tmp_path_factory):
    folder = tmp_path_factory.mktemp("freshness")
    study = example_study()
    experts = (
        replace(study.experts[0], name="Private name 1", user_weight=1 / 3),
        *study.experts[1:],
    )
    items = tuple(replace(i, lower=1e-12) if i.id == "S06" else i for i in study.items)
    questions = ("RCP45_2100", "RCP85_2100", "Ünï =1+1 水 🌊", " two\nlines ")
    asked = [replace(item, question=text) for item, text in zip(items, questions, strict=False)]
    items = (replace(asked[0], upper=1e9 + 7.5), *asked[1:], *items[len(asked) :])
    original = folder / "original.xlsx"
    run_study(replace(study, experts=experts, items=items), original, names=True)
    # The other result sheets would take most of the time, in each of the copies.
    book = load_workbook(original)
    for name in set(book.sheetnames) - {*FEW_SHEETS}:
        book.remove(book[name])
    book.defined_names.clear()
    book.save(few := folder / "few sheets.xlsx")
    edits = {"unchanged": {}, "note on results": {"Scores!P9": "mine"}, **EDITS}
    files = [original, *(edited(few, folder / f"{n}.xlsx", e) for n, e in edits.items())]
    for name, change in MOVES.items():
        book = load_workbook(few)
        change(book["Assessments"])
        book.save(folder / f"{name}.xlsx")
        files.append(folder / f"{name}.xlsx")
    return {path.stem: path for path in resaved(files, folder / "saved")}


def statuses(book):
    ours = [sheet for sheet in book if sheet[layout.MARK_CELL].value == layout.MARK]
    assert ours
    return {
        book[start.START][start.STATUS_CELL].value,
        *(s[layout.STATUS_CELL].value for s in ours),
    }


# One test, so that LibreOffice starts once however the tests are spread over processes.
def test_libreoffice_tells_edited_inputs_from_unchanged_ones(copies):
    for name, path in copies.items():
        book = load_workbook(path, data_only=True, read_only=True)
        assert statuses(book) == {STALE if name in EDITS | MOVES else FRESH}, name


def test_libreoffice_compares_dates_errors_and_odd_text_and_sees_a_sheet_added(tmp_path):
    """Only a live workbook has such cells among its inputs when the copy is made."""
    cells = [datetime(2020, 1, 2, 6), "#N/A", True, "a\tb", '=""', 0.0, "Ab"]
    seen = [*cells[:1], Unreadable("#N/A"), *cells[2:4], None, *cells[5:]]
    page = copy_page({"Assessments": [seen]}, 77)
    with new_workbook(original := tmp_path / "original.xlsx") as book:
        add_page(book, Page("Assessments"))
        add_page(book, page)
    same = {f"Assessments!{column}1": cell for column, cell in zip("ABCDEFG", cells, strict=True)}
    changes = [{}, {"A1": datetime(2020, 1, 2, 7)}, {"B1": 1}, {"C1": False}, {"F1": None}]
    changes += [{"E1": 0}, {"G1": "ab"}, {"F1": "#N/A"}]
    files = [
        edited(
            original, tmp_path / f"{n}.xlsx", same | {f"Assessments!{k}": v for k, v in c.items()}
        )
        for n, c in enumerate(changes)
    ]
    book = load_workbook(files[0])
    book.create_sheet("Experts")
    book.save(added := tmp_path / "added.xlsx")
    saved = resaved([*files, added], tmp_path / "saved")
    assert [sheet_rows(path, page.name)[1][0] for path in saved] == [77] + [0] * len(changes)


@pytest.mark.parametrize("names", [False, True])
def test_the_hidden_copy_holds_no_name(tmp_path, names):
    study = example_study()
    experts = tuple(replace(e, name=f"Private name {n}") for n, e in enumerate(study.experts))
    run_study(replace(study, experts=experts), path := tmp_path / "out.xlsx", names=names)
    assert load_workbook(path)["cmcore last run"].sheet_state == "hidden"
    copy = str(sheet_rows(path, "cmcore last run"))
    assert "1800" in copy and "Private name" not in copy
