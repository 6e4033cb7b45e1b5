"""A workbook whose cell functions LibreOffice has saved."""

from openpyxl import load_workbook

from tests.live.studies import saved, small_study


def test_a_click_mends_the_spelling_in_formulas_and_not_in_text(excel, tmp_path):
    file = load_workbook(path := saved(small_study(), tmp_path))
    call = "ORG.CMCORE.FUNCTIONS.CM_CALIBRATION(Assessments!C2:E5,Items!E2:E5)"
    file.create_sheet("Mine").append([f"={call}", call])
    file.save(path)
    book = excel.open(path)
    excel.click("Compute")
    assert not excel.messages
    assert book.com.Application.DisplayAlerts is True
    assert book.formula("Mine", "A1") == "=CM_CALIBRATION(Assessments!C2:E5,Items!E2:E5)"
    assert book.get("Mine", "B1") == call
