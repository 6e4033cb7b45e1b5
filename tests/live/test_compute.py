"""The buttons that analyse."""

import pytest
from openpyxl import Workbook, load_workbook

from cmcore.live.workbook import AT_THE_CLICK, FAILED
from cmcore.sheets.freshness import FRESH, INPUT_SHEETS, STALE
from cmcore.sheets.start import STATUS_CELL
from tests.live.studies import (
    assert_same_results,
    headless,
    named_study,
    nearly,
    saved,
    small_study,
)
from tests.office import edited


@pytest.fixture
def path(tmp_path):
    return saved(small_study(), tmp_path)


def errors_on_checks(book):
    return [row[1:] for row in book.rows("Checks") if row[:1] == ["error"]]


@pytest.mark.parametrize("name", ["example", "Erie Carps"])
def test_each_analysis_button_equals_headless_mode(program, tmp_path, name):
    study = named_study(name).with_settings(
        robustness_items=0, robustness_experts=0, sizes=(2,), scrambles=50
    )
    path = saved(study, tmp_path)
    book = program.open(path)
    inputs = [book.rows(sheet) for sheet in INPUT_SHEETS]
    clicks = [
        ("Compute", "Findings", {}),
        ("Robustness", "Robustness items", {"robustness_items": 1, "robustness_experts": 1}),
        ("Cross-validation", "Cross-validation", {"cross_validation": True}),
        ("Random experts", "Random experts", {"random_experts": True}),
    ]
    # A click on a real study is slow, and the buttons differ only in what they switch on.
    for button, sheet, settings in clicks if name == "example" else clicks[1:2]:
        program.click(button)
        assert not program.messages
        assert book.active_sheet == sheet
        expected = headless(path, **settings)
        assert_same_results(book, expected)
    program.click("Check")
    assert program.messages[0].startswith("No errors.")
    assert book.rows("Checks") == expected["Checks"]
    assert [book.rows(sheet) for sheet in INPUT_SHEETS] == inputs


def test_a_second_run_with_fewer_experts_leaves_no_old_rows_and_keeps_formulas(program, path):
    book = program.open(path)
    program.click("Cross-validation")
    assert not program.messages
    book.add_sheet("Mine")
    book.set("Mine", "A1", '=VLOOKUP("C",Scores!A1:C50,2,FALSE)')
    program.click("Compute")
    assert book.get("Cross-validation", "A2") == FRESH
    book.set("Experts", "E2", "no")
    assert book.get("Scores", "A2") == book.get("Start", STATUS_CELL) == STALE
    program.click("Compute")
    expected = headless(edited(path, path.with_name("fewer.xlsx"), {"Experts!E2": "no"}))
    assert_same_results(book, expected)
    assert "No results yet" in book.rows("Cross-validation")[2][0]
    assert len(book.rows("Cross-validation")) == 4
    (row,) = [row for row in expected["Scores"] if row[:1] == ["C"]]
    assert book.get("Mine", "A1") == pytest.approx(row[1])


def test_check_lists_every_problem_and_computes_nothing(program, path):
    book = program.open(path)
    book.set("Items", "E3", "about 30")
    book.set("Assessments", "C4", 1e9)
    program.click("Check")
    assert {where.split(":")[0] for where, *_ in errors_on_checks(book)} == {
        "Items!E3",
        "Assessments!C4",
    }
    assert "No results yet" in book.get("Scores", "A3")


def test_a_users_own_sheets_are_never_written_to(program, path):
    own = Workbook()
    own.active.title = "Start"
    for name in ("SCORES", "Scores (cmcore)", "Checks", "Cross-validation", "notes.py"):
        own.create_sheet(name)
    own.create_sheet("cmcore.conf").append(["INTERPRETER_WIN", r"C:\other.exe"])
    for sheet in own:
        sheet["A2"] = sheet["B12"] = "mine"
    theirs = own.sheetnames
    for name in INPUT_SHEETS:
        sheet = own.create_sheet(name)
        for row in load_workbook(path)[name].values:
            sheet.append(row)
    own.save(mine := path.with_name("mine.xlsx"))
    book = program.open(mine)
    before = [book.rows(name) for name in theirs]
    program.click("Compute")
    names = book.sheet_names
    book.set("Items", "E2", "=NA()")
    program.click("Compute")
    assert book.get("Weights", "A2") == FAILED
    assert book.get("Checks (cmcore)", "A2") == AT_THE_CLICK
    assert book.sheet_names == names
    assert [book.rows(name) for name in theirs] == before
    assert book.rows("Scores (cmcore 2)")[2:] == nearly(headless(path)["Scores"][2:])


def test_a_workbook_that_is_no_study_is_left_alone(program, tmp_path):
    Workbook().save(tmp_path / "other.xlsx")
    book = program.open(tmp_path / "other.xlsx")
    program.click("Compute")
    assert "is not a study" in program.warnings[0]
    assert book.sheet_names == ["Sheet"]
