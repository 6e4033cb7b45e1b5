"""What only LibreOffice has: Undo, .ods, its way with arguments, and formulas from Excel."""

import re

import pytest
from openpyxl import load_workbook

import cmcore
from benchmarks.studies import made_up
from cmcore.live.buttons import BUTTONS
from cmcore.live.functions import FUNCTIONS
from cmcore.live.spelling import LIBREOFFICE_PREFIX
from cmcore.sheets.explorer.data import DATA_SHEET
from cmcore.sheets.freshness import FRESH, STALE
from tests.libreoffice.from_excel import with_formulas
from tests.libreoffice.office import until
from tests.live.studies import assert_same_results, headless, named_study, saved, small_study

STUDY = "Assessments!A:Z,Items!A:I,Experts!A:E,Settings!A:F"


def median(study=None):
    return pytest.approx(cmcore.decision_maker(study or small_study()).ppf("T1", 0.5), rel=1e-12)


def everything(book):
    looks = ("CellBackColor", "CharWeight", "NumberFormat", "IsMerged")
    return (
        {sheet: book.rows(sheet) for sheet in book.sheet_names},
        [book.look("Scores", cell, look) for cell in ("A3", "A5", "B6") for look in looks],
    )


def test_the_menu_and_the_wizard_come_from_the_lists(libreoffice):
    assert list(libreoffice.ask("menu")) == [button.label for button in BUTTONS.values()]
    for function in FUNCTIONS.values():
        summary, arguments = libreoffice.ask("wizard", function.name)
        assert summary == function.help
        assert [each[:2] for each in arguments] == [[p.name, p.help] for p in function.parameters]


def test_self_test_passes(libreoffice):
    libreoffice.click("Self-test")
    (said,) = libreoffice.messages
    assert said.startswith("Self-test passed") and "Cell functions work." in said


def test_one_undo_takes_back_a_click(libreoffice, path):
    book = libreoffice.open(path)
    for button in ("Compute", "Cross-validation", "Prepare grid"):
        before = everything(book)
        libreoffice.click(button)
        assert (after := everything(book)) != before
        book.ask("undo")
        assert everything(book) == before
        book.ask("redo")
        assert everything(book) == after
        assert book.ask("about")["is_redrawn"]
        libreoffice.click("Compute")
        book.set("Weights", "M9", f"A note before {button}")
        book.set("Experts", "E2", "no")
        if button == "Cross-validation":
            book.set("Experts", "A5", "D")
    assert not libreoffice.warnings


def test_an_ods_has_the_buttons_and_keeps_its_formulas(libreoffice, path):
    book = libreoffice.open(path)
    book.add_sheet("Mine")
    book.set("Mine", "A1", f'=CM_QUANTILE("T1",0.5,{STUDY})')
    book.save(ods := path.with_suffix(".ods"))
    book = libreoffice.open(ods)
    book.ask("recalculate")
    assert book.get("Mine", "A1") == median()
    for _ in range(2):
        libreoffice.click("Compute")
    assert not libreoffice.messages
    assert_same_results(book, headless(path))


def test_the_whole_headline_has_room_on_start(libreoffice, tmp_path):
    study = named_study("Erie Carps").with_settings(random_experts=True, scrambles=50, sizes=(2,))
    book = libreoffice.open(saved(study, tmp_path))
    libreoffice.click("Cross-validation")
    lines = [book.get("Start", f"B{row}") for row in range(13, 18)]
    assert max(map(len, lines)) > 200
    for row, line in enumerate(lines, 13):
        # A line of text holds about 100 letters, and is 4.7 mm high.
        assert book.ask("height", "Start", row) >= 470 * -(-len(line) // 100)


def test_the_explorers_charts_follow_a_click(libreoffice, path):
    book = libreoffice.open(path)
    empty = book.ask("charted", "Explorer")
    libreoffice.click("Compute")
    drawn = book.ask("charted", "Explorer")
    book.ask("recalculate")
    assert empty != drawn == book.ask("charted", "Explorer")
    book.set("Experts", "E2", "no")
    libreoffice.click("Compute")
    again = book.ask("charted", "Explorer")
    book.ask("recalculate")
    assert drawn != again == book.ask("charted", "Explorer")


def test_a_protected_sheet_is_named(libreoffice, path):
    book = libreoffice.open(path)
    book.ask("protect", "Weights")
    libreoffice.click("Compute")
    assert "The sheet Weights is protected." in libreoffice.warnings[0]


def test_a_copy_that_could_not_be_made_is_not_announced(libreoffice, path):
    book = libreoffice.open(path)
    libreoffice.click("Compute")
    book.set("Scores", "Z9", "A note")
    book.ask("protect", "")
    libreoffice.click("Compute")
    (said,) = libreoffice.messages
    assert said.endswith("The workbook's structure is protected.")
    assert book.get("Scores", "Z9") == "A note"


def test_in_manual_mode_a_click_brings_status_lines_and_explorer_up_to_date(libreoffice, path):
    book = libreoffice.open(path)
    libreoffice.click("Compute")
    first = book.rows("Explorer")
    book.ask("calculate_manually")
    book.set("Experts", "E2", "no")
    libreoffice.click("Check")
    assert book.get("Scores", "A2") == STALE
    libreoffice.click("Compute")
    assert book.get("Scores", "A2") == FRESH
    shown, drawn = book.rows("Explorer"), book.ask("charted", "Explorer")
    book.ask("recalculate")
    assert first != shown == book.rows("Explorer")
    assert drawn == book.ask("charted", "Explorer")
    assert book.ask("calculates_manually")


def test_formulas_from_excel_work_after_one_click_and_go_back(libreoffice, path):
    call = f'CM_QUANTILE("T1",0.5,{STUDY})'
    stored = {
        "A1": f"=[1]!{call}",
        "A2": f"='C:\\Users\\a\\cmcore.xlam'!{call}",
        "A3": f"=2*{call}-_xludf.{call}",
        "A4": f'="CM_DM("&[1]!{call}*0',
        "A5": '=[1]!CM_QUANTILE("T1",0.5,Assessments!A:Z,Items!A:I,"","","")',
        "A6:B8": f"=[1]!CM_SCORES({STUDY})",
    }
    book = libreoffice.open(with_formulas(path, stored))
    libreoffice.click("Check")
    assert book.get("Mine", "A1:A5") == [[median()]] * 3 + [["CM_DM(0"], [median()]]
    assert [row[0] for row in book.get("Mine", "A6:B8")] == ["Expert or DM", "A", "B"]
    assert book.ask("about")["undo_steps"] == ["Classical model: Check"]
    book.save(again := path.with_name("again.xlsx"))
    sheet = load_workbook(again)["Mine"]
    assert sheet["A1"].value == f"={LIBREOFFICE_PREFIX}{call}"
    assert sheet["A6"].value.ref == "A6:B8"
    book = libreoffice.open(again)
    book.ask("recalculate")
    assert book.get("Mine", "A1") == median()


def test_a_formula_follows_each_edit_even_beside_its_table(libreoffice, path):
    book = libreoffice.open(path)
    book.set("Experts", "H1", [[f'=CM_QUANTILE("T1",0.5,{STUDY})', "=H1+1"]])
    assert book.get("Experts", "H1") == median()
    for row, expert in enumerate("AB", 2):
        book.set("Experts", f"E{row}", "no")
        assert book.get("Experts", "H1") == median(small_study().without(experts=[expert]))
        book.set("Experts", f"E{row}", "yes")


def test_goal_seek_can_move_an_answer(libreoffice, path):
    book = libreoffice.open(path)
    book.set("Assessments", "AB1", f'=CM_QUANTILE("T1",0.5,{STUDY},,"weights=equal")')
    start, goal = book.get("Assessments", "D6"), book.get("Assessments", "AB1") + 1
    book.set("Assessments", "D6", found := book.ask("goal_seek", "Assessments", "AB1", "D6", goal))
    assert found != start
    assert book.get("Assessments", "AB1") == pytest.approx(goal, abs=1e-3)


def test_a_row_typed_below_a_range_is_noticed(libreoffice, path):
    book = libreoffice.open(path)
    book.add_sheet("Mine")
    book.set("Mine", "A1", f'=CM_QUANTILE("T1",0.5,{STUDY.replace("A:E", "A1:E4")})')
    assert book.get("Mine", "A1") == median()
    book.set("Experts", "A5", "D")
    until(lambda: "leaves out part of its table" in str(book.get("Mine", "A1")), 10)


def test_an_empty_cell_is_not_taken_for_0_nor_true_for_1(libreoffice, path):
    book = libreoffice.open(path)
    book.add_sheet("Mine")
    book.set("Mine", "A1", f'=CM_QUANTILE("T1",C1,{STUDY},D9)')
    assert "probability has an empty cell" in book.get("Mine", "A1")
    book.set("Mine", "C1", 0.5)
    assert book.get("Mine", "A1") == median()
    book.format("Mine", "C1", "BOOLEAN")
    book.set("Mine", "C1", 1.0)
    assert "probability is TRUE" in book.get("Mine", "A1")


def test_an_empty_cell_that_a_function_hands_on_is_not_taken_for_0(libreoffice, path):
    book = libreoffice.open(path)
    book.add_sheet("Mine")
    for cell in ("INDEX(C1:C3,1)", "OFFSET(C2,-1,0)", "IF(1,C1)", "IFS(1,C1)", "(C1)"):
        book.clear("Mine", "C1")
        book.set("Mine", "A1", f'=CM_QUANTILE("T1",{cell},{STUDY})')
        assert re.match("#cmcore: .* empty cell", str(book.get("Mine", "A1"))), cell
        book.set("Mine", "C1", 0.5)
        assert book.get("Mine", "A1") == median()
    book.set("Mine", "A1", f'=CM_CDF("T1",C1-0.5,{STUDY})')
    assert book.get("Mine", "A1") == 0


def test_a_percentage_that_a_function_hands_on_is_not_taken_for_a_fraction(libreoffice, path):
    book = libreoffice.open(path)
    book.add_sheet("Mine")
    book.set("Mine", "C1", 25.5)
    book.format("Mine", "C1", "0%")
    book.set("Mine", "A1", f'=CM_CDF("T1",INDEX(C1:C2,1),{STUDY})')
    assert book.get("Mine", "A1") == 0
    book.set("Items", f"{'ABCDEFGHI'[book.rows('Items')[0].index('Unit')]}6", "%")
    assert "or a percentage" in str(book.get("Mine", "A1"))
    book.set("Mine", "A1", [[f'=CM_CDF("T1",B1,{STUDY})', "=INDEX(C1:C2,1)"]])
    book.format("Mine", "B1", "0%")
    book.ask("recalculate")
    expected = cmcore.decision_maker(small_study()).cdf("T1", 2550)
    assert 0 < book.get("Mine", "A1") == pytest.approx(expected)


def test_a_value_that_may_or_may_not_be_a_percentage_is_refused(libreoffice, path):
    book = libreoffice.open(path)
    book.add_sheet("Mine")
    book.set("Mine", "A1", [[5.0, 12.0, 20.0, 0.12, 0.12]])
    book.format("Mine", "E1", "0%")
    book.set("Mine", "A2", [["=CM_CALIBRATION(A1:C1,D1)", "=CM_CALIBRATION(A1:C1,E1)"]])
    assert re.match("#cmcore: LibreOffice does not say which cell", book.get("Mine", "B2"))


def test_a_long_study_is_written_whole_and_followed_after_each_click(libreoffice, tmp_path):
    path = saved(made_up(experts=70, seeds=2, targets=28), tmp_path)
    book = libreoffice.open(path)
    libreoffice.click("Compute")
    first = book.rows(DATA_SHEET)
    book.set("Assessments", "E2101", 1e6)
    assert book.get("Scores", "A2") == STALE
    libreoffice.click("Compute")
    assert book.get("Scores", "A2") == FRESH
    assert book.rows(DATA_SHEET)[2:] != first[2:]
    book.ask("undo")
    assert book.get("Scores", "A2") == STALE
    assert book.rows(DATA_SHEET)[2:] == first[2:]
    book.ask("redo")
    assert book.get("Scores", "A2") == FRESH
    book.set("Assessments", "E2101", 2e6)
    assert book.get("Scores", "A2") == STALE
    assert not libreoffice.messages
