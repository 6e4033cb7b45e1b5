"""The buttons that prepare a study, and move it in and out."""

import re

import docx
import pytest
from openpyxl import load_workbook

import cmcore
from tests.live.studies import named_study, saved, small_study


def test_prepare_grid_adds_what_is_missing_and_touches_nothing_else(program, tmp_path):
    book = program.open(saved(small_study("AB", seeds=2), tmp_path))
    book.set("Assessments", "C3", "=NA()")
    book.set("Assessments", "A9", [["gone", "S01", 1.0, 2.0, 3.0]])
    book.set("Assessments", "H10", '=""')
    book.set("Experts", "A4", "'=1+1")
    before = book.rows("Assessments")
    for _ in range(2):
        program.click("Prepare grid")
        added = [["=1+1", item] for item in ("S01", "S02", "T1")]
        assert book.rows("Assessments") == [*before, [], *added]
    assert book.formula("Assessments", "H10") == '=""'
    assert "3, from row 11" in program.messages[0]
    assert "already" in program.messages[1]


@pytest.mark.parametrize("name", ["example", "Erie Carps"])
def test_export_and_import_equal_headless_mode(program, tmp_path, name):
    path = saved(named_study(name), tmp_path)
    first = program.open(path)
    program.click("Export", tmp_path / "out ü.csv")
    cmcore.write(cmcore.read(path), tmp_path / "headless.csv")
    assert (tmp_path / "out ü.csv").read_bytes() == (tmp_path / "headless.csv").read_bytes()
    program.click("Import", [str(tmp_path / "out ü.csv")], tmp_path / "in.xlsm")
    assert not program.warnings
    assert program.active.name != first.name
    assert cmcore.read(tmp_path / "in.xlsm") == cmcore.read(tmp_path / "headless.csv")


def test_no_button_replaces_a_file_or_acts_on_a_cancelled_dialog(program, tmp_path):
    path = saved(small_study(), tmp_path)
    program.open(path)
    (taken := tmp_path / "taken.xlsx").write_text("mine")
    (page := tmp_path / "taken.html").write_text("mine")
    for click in [("New study", taken), ("Export", taken), ("Import", [str(path)], taken)]:
        program.click(*click)
        assert program.warnings.pop().endswith("exists already. Choose another name.")
    program.click("Report", page)
    assert not re.search("--force| -o|Checks", program.warnings.pop())
    assert taken.read_text() == page.read_text() == "mine"
    before = [*program.messages], sorted(tmp_path.iterdir())
    for button in ("New study", "Import", "Export", "Forms", "Collect", "Next round", "Report"):
        program.click(button, False)
    program.click("Import", [str(path)], False)
    assert (program.messages, sorted(tmp_path.iterdir())) == before


def test_import_of_a_file_that_is_no_study_says_why(program, tmp_path):
    (tmp_path / "notes.csv").write_text("a,b\n1,2\n")
    program.click("Import", [str(tmp_path / "notes.csv")], tmp_path / "in.xlsx")
    assert "notes.csv" in program.warnings[0]
    (tmp_path / "a.csv").write_text("Expert,Vraag,5%,50%,95%\nA,x,1,2,3\nA,y,1,2,3\n")
    program.click("Import", [str(tmp_path / "a.csv")], tmp_path / "in.xlsx")
    assert "'Vraag' the header Item. Save that file, and import it again." in program.warnings[1]
    assert not (tmp_path / "in.xlsx").exists()


@pytest.mark.parametrize("name", ["example", "Erie Carps"])
def test_prepare_grid_lays_out_the_rows_of_headless_mode(program, tmp_path, name):
    book = program.open(saved(named_study(name), tmp_path))
    ids = [row[:2] for row in book.rows("Assessments")[1:]]
    book.clear("Assessments", f"A2:E{len(ids) + 1}")
    program.click("Prepare grid")
    assert book.rows("Assessments")[1:] == ids


def test_report_is_of_the_live_cells(program, tmp_path, pages_opened):
    book = program.open(saved(small_study(), tmp_path))
    book.set("Settings", "B2", "Typed and not saved")
    program.click("Report", tmp_path / "report")
    assert "Typed and not saved" in (tmp_path / "report.html").read_text(encoding="utf-8")
    assert pages_opened() == [(tmp_path / "report.html").as_uri()]


def test_a_report_for_word_is_not_opened_in_a_browser(program, tmp_path, pages_opened):
    program.open(saved(small_study("AB"), tmp_path))
    program.click("Report", tmp_path / "report.docx")
    assert docx.Document(tmp_path / "report.docx").paragraphs[2].text == "Findings"
    assert pages_opened() == []


def test_an_untitled_report_is_headed_by_the_workbooks_name(program, tmp_path, pages_opened):
    program.open(saved(small_study().with_settings(title=""), tmp_path, "Dike ring.xlsx"))
    program.click("Report", tmp_path / "report")
    assert "<title>Dike ring" in (tmp_path / "report.html").read_text(encoding="utf-8")


def test_remedies_name_no_option_of_the_command_line(program, tmp_path):
    (tmp_path / "a.csv").write_text("Expert,Item,Low,Best,High,Realization\nA,S1,1,2,3,2\n")
    program.click("Import", [str(tmp_path / "a.csv")], tmp_path / "in.xlsx")
    assert "Change each of these headers" in program.warnings.pop()
    book = program.open(saved(small_study("AB"), tmp_path))
    program.click("Forms", tmp_path / "forms")
    form = load_workbook(returned := tmp_path / "forms" / "A.xlsx")
    first = [cell.value for cell in form["Questions"][3]].index(0.05)
    for value, cell in enumerate(form["Questions"][4][first : first + 3], 1):
        cell.value = value
    form.save(returned)
    program.click("Collect", tmp_path / "forms")
    assert "type it on Assessments" in str(book.rows("Checks"))
    book.set("Assessments", "C1", [["Low", "Best", "High"]])
    program.click("Check")
    assert "Change each of these headers" in str(book.rows("Checks"))
