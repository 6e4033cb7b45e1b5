"""A workbook of format 1 gives its old numbers by button, and gains the sheets of format 2."""

import shutil

import pytest
from openpyxl import load_workbook

import cmcore
from cmcore.jobs.example import worked_example
from cmcore.sheets.freshness import FRESH, STALE
from tests.live.studies import assert_same_results, headless, saved, small_study
from tests.office import edited
from tests.released.test_format_1 import COMPUTED, EXPECTED


def test_a_format_1_workbook_gains_the_new_sheets(program, tmp_path):
    book = program.open(shutil.copy(COMPUTED, tmp_path / "old.xlsx"))
    program.click("Compute")
    assert not program.messages
    assert (book.active_sheet, book.get("Findings", "A2")) == ("Findings", FRESH)
    scores = {row[0]: row[1] for row in book.rows("Scores")[5:]}
    for row in EXPECTED["results"]["scores"]:
        assert scores[row["id"]] == pytest.approx(row["calibration"], rel=1e-8)

    before = {sheet: book.rows(sheet) for sheet in ("Items", "Settings")}
    program.click("Quantities")
    assert program.messages.pop().startswith(
        "Added the sheet Quantities, the sheet Dependence, "
        "the columns Thresholds, Shares, Panel, Section, Background on Items and further settings"
    )
    assert (book.active_sheet, book.get("Findings", "A2")) == ("Quantities", STALE)
    assert book.rows("Items")[1:] == before["Items"][1:]
    changed = zip(before["Settings"], book.rows("Settings"), strict=False)
    assert [new[:2] for old, new in changed if old != new] == [["format_version", 2]]
    program.click("Quantities")
    assert not program.messages

    book.set("Quantities", "A2", [["Sum", "Both", "per year", "T2 * T5 / 100", "0.001; 0.002"]])
    book.set("Dependence", "A2", [["T2", "T5", 0.5]])
    program.click("Compute")
    assert not program.messages
    assert ["Sum", "Both", "per year", "Global"] in [row[:4] for row in book.rows("Findings")]
    book.save(path := tmp_path / "saved.xlsx")
    expected = headless(path)
    assert book.rows("Drivers")[5:] and expected.keys() >= {"Findings", "Drivers"}
    assert_same_results(
        book, {k: v for k, v in expected.items() if k != "Start"} | {"Start": book.rows("Start")}
    )

    program.click("Sample", tmp_path / "draws.csv")
    assert "10,000 draws of the decision maker Global" in program.messages.pop()
    lines = (tmp_path / "draws.csv").read_text("utf-8").splitlines()
    assert len(lines) == 10_001 and lines[0].endswith(",Sum")


def test_a_formula_that_the_spreadsheet_took_for_its_own_says_what_to_do(program, tmp_path):
    book = program.open(saved(small_study(), tmp_path))
    book.set("Quantities", "A2", "Twice")
    book.format("Quantities", "D2", "0.00000")
    book.set("Quantities", "D2", "=T1+T1")
    program.click("Compute")
    assert "Quantities!D2" in program.warnings[0]
    assert "without the = in front" in program.warnings[0]


def test_the_nine_columns_of_format_1_serve_while_shares_change_no_range(excel, tmp_path):
    def formula(options):
        study = "Assessments!A:Z, Items!A:I, Experts!A:E, Settings!A:F"
        return f'=CM_QUANTILE("Other", 0.01, {study}, "Global", "{options}")'

    book = excel.open(saved(worked_example(), tmp_path))
    assert book.evaluate(formula("")) == cmcore.decision_maker(worked_example()).ppf("Other", 0.01)
    assert "Give the whole columns A:N" in book.evaluate(formula("overshoot=0.5"))


def test_a_column_of_the_users_own_is_not_given_a_meaning_by_the_button(excel, tmp_path):
    own = {"Items!J1": "Shares", "Items!J2": "with the port authority"}
    book = excel.open(edited(COMPUTED, tmp_path / "old.xlsx", own))
    before = book.rows("Settings"), book.sheet_names
    excel.click("Quantities")
    assert "Items!J1: The column Shares is taken to be your own" in excel.warnings[0]
    assert (book.rows("Settings"), book.sheet_names) == before


def test_the_hidden_copy_holds_no_rationale(excel, tmp_path):
    book = excel.open(saved(small_study(), tmp_path))
    book.set("Assessments", "F1", [["Rationale"], ["As a colleague told me"]])
    excel.click("Compute")
    assert not excel.messages
    copy = str(book.rows("cmcore last run"))
    assert "Rationale" in copy and "colleague" not in copy


def test_an_earlier_workbook_gets_todays_drop_downs(program, tmp_path):
    program.paints = True  # Excel's stand-in would skip them.
    book = program.open(shutil.copy(COMPUTED, tmp_path / "old.xlsx"))
    program.click("Quantities")
    assert program.messages.pop().startswith("Added")
    book.save(path := tmp_path / "saved.xlsx")
    lists = load_workbook(path)["Settings"].data_validations.dataValidation
    for cell, choice in [("B5", "ad"), ("B23", "erf"), ("B33", "erf")]:
        (rule,) = (rule for rule in lists if cell in rule)
        assert choice in rule.formula1.strip('"').split(",") and choice in rule.error
    assert not any("B34" in rule for rule in lists)
