"""The buttons that prepare a study, move it in and out, and test Excel."""

import re
import webbrowser
from dataclasses import replace

import numpy as np
import pytest
from openpyxl import load_workbook
from pyopenvba.interpreter import _values as vba

import cmcore
from cmcore.excel import pages
from cmcore.sheets.freshness import INPUT_SHEETS
from cmcore.study.study import Item
from tests.excel.studies import headless, named_study, nearly, saved, small_study
from tests.rig.mac import MacExcel
from tests.rig.windows import FunctionServer


def test_from_an_empty_excel_to_results(excel, tmp_path):
    excel.click("New study", tmp_path / "new v1.2")
    book, study = excel.active, small_study(("1", "007", "1-2"))
    study = replace(study, items=tuple(Item(i.id, realization=i.realization) for i in study.items))
    assert book.model.name == "new v1.2.xlsm"
    book.set("Experts", "A2", [[id_] for id_ in study.expert_ids])
    book.set("Items", "A2", [[i.id, None, None, None, i.realization] for i in study.items])
    book.press("Prepare grid")
    pairs = [[expert, item] for expert in study.expert_ids for item in study.item_ids]
    assert book.rows("Assessments")[1:] == pairs
    book.set("Assessments", "C2", study.values.reshape(-1, 3).tolist())
    book.press("Compute")
    assert not excel.warnings
    expected = headless(saved(study, tmp_path))["Scores"]
    assert book.rows("Scores") == nearly(expected)


def test_prepare_grid_adds_what_is_missing_and_touches_nothing_else(excel, tmp_path):
    book = excel.open(saved(small_study("AB", seeds=2), tmp_path))
    book.set("Assessments", "C3", "=NA()")
    book.set("Assessments", "A9", [["gone", "S01", 1.0, 2.0, 3.0]])
    book.set("Assessments", "H10", '=""')
    book.set("Experts", "A4", "'=1+1")
    before = book.rows("Assessments")
    for _ in range(2):
        excel.click("Prepare grid")
        added = [["=1+1", item] for item in ("S01", "S02", "T1")]
        assert book.rows("Assessments") == [*before, [], *added]
    assert book.range("Assessments", "H10").Formula == '=""'
    assert "3, from row 11" in excel.messages[0]
    assert "already" in excel.messages[1]


@pytest.mark.parametrize("name", ["example", "Erie Carps"])
def test_export_and_import_equal_headless_mode(excel, tmp_path, name):
    path = saved(named_study(name), tmp_path)
    first = excel.open(path)
    excel.click("Export", tmp_path / "out ü.csv")
    cmcore.write(cmcore.read(path), tmp_path / "headless.csv")
    assert (tmp_path / "out ü.csv").read_bytes() == (tmp_path / "headless.csv").read_bytes()
    excel.click("Import", [str(tmp_path / "out ü.csv")], tmp_path / "in.xlsm")
    assert not excel.warnings
    assert excel.active.model is not first.model
    assert cmcore.read(tmp_path / "in.xlsm") == cmcore.read(tmp_path / "headless.csv")


def test_no_button_replaces_a_file_or_acts_on_a_cancelled_dialog(excel, tmp_path):
    path = saved(small_study(), tmp_path)
    excel.open(path)
    (taken := tmp_path / "taken.xlsx").write_text("mine")
    (page := tmp_path / "taken.html").write_text("mine")
    for click in [("New study", taken), ("Export", taken), ("Import", [str(path)], taken)]:
        excel.click(*click)
        assert excel.warnings.pop().endswith("exists already. Choose another name.")
    excel.click("Report", page)
    assert not re.search("--force| -o|Checks", excel.warnings.pop())
    assert taken.read_text() == page.read_text() == "mine"
    excel.commands.clear()
    for button in ("New study", "Import", "Export", "Forms", "Collect", "Report"):
        excel.click(button, False)
    excel.click("Import", [str(path)], False)
    assert not excel.commands


def test_import_of_a_file_that_is_no_study_says_why(excel, tmp_path):
    (tmp_path / "notes.csv").write_text("a,b\n1,2\n")
    excel.click("Import", [str(tmp_path / "notes.csv")], tmp_path / "in.xlsx")
    assert "notes.csv" in excel.warnings[0]
    assert not (tmp_path / "in.xlsx").exists()


@pytest.mark.parametrize("name", ["example", "Erie Carps"])
def test_prepare_grid_lays_out_the_rows_of_headless_mode(excel, tmp_path, name):
    book = excel.open(saved(named_study(name), tmp_path))
    ids = [row[:2] for row in book.rows("Assessments")[1:]]
    book.range("Assessments", f"A2:E{len(ids) + 1}").ClearContents()
    excel.click("Prepare grid")
    assert book.rows("Assessments")[1:] == ids


@pytest.mark.parametrize("name", ["example", "Erie Carps"])
def test_forms_go_out_and_answers_come_into_a_new_workbook(excel, tmp_path, name):
    study = named_study(name)
    study = study.without(study.expert_ids[2:])
    silent, answering = study.expert_ids
    book = excel.open(saved(replace(study, values=study.values * np.nan), tmp_path))
    before = [book.rows(name) for name in INPUT_SHEETS]
    excel.click("Forms", tmp_path / "forms")
    form = load_workbook(returned := tmp_path / "forms" / f"{answering}.xlsx")
    answers = dict(zip((item.question for item in study.items), study.values[1], strict=True))
    _, _, headers, *rows = form["Questions"]
    first = [cell.value for cell in headers].index("5%")
    for row in rows:
        for cell, value in zip(row[first:], answers[row[1].value], strict=False):
            cell.value = value
    form.save(returned)
    excel.click("Collect", tmp_path / "forms", tmp_path / "collected.xlsx")
    assert f"Still missing: {silent}" in excel.messages[-1]
    assert excel.active.model.name == "collected.xlsx"
    assert np.array_equal(cmcore.read(tmp_path / "collected.xlsx").values[1], study.values[1])
    assert [book.rows(name) for name in INPUT_SHEETS] == before


def test_report_is_of_the_live_cells(excel, tmp_path, monkeypatch):
    opened = []
    monkeypatch.setattr(webbrowser, "open", opened.append)
    book = excel.open(saved(small_study(), tmp_path))
    book.set("Settings", "B2", "Typed and not saved")
    excel.click("Report", tmp_path / "report")
    assert "Typed and not saved" in (tmp_path / "report.html").read_text(encoding="utf-8")
    assert opened == [(tmp_path / "report.html").as_uri()]


def test_an_untitled_report_is_headed_by_the_workbooks_name(excel, tmp_path, monkeypatch):
    monkeypatch.setattr(webbrowser, "open", lambda _: None)
    excel.open(saved(small_study().with_settings(title=""), tmp_path, "Dike ring.xlsx"))
    excel.click("Report", tmp_path / "report")
    assert "<title>Dike ring" in (tmp_path / "report.html").read_text(encoding="utf-8")


def test_remedies_name_no_option_of_the_command_line(excel, tmp_path):
    (tmp_path / "a.csv").write_text("Expert,Item,Low,Best,High,Realization\nA,S1,1,2,3,2\n")
    excel.click("Import", [str(tmp_path / "a.csv")], tmp_path / "in.xlsx")
    assert "Change each of these headers" in excel.warnings.pop()
    book = excel.open(saved(small_study("AB"), tmp_path))
    excel.click("Forms", tmp_path / "forms")
    form = load_workbook(returned := tmp_path / "forms" / "A.xlsx")
    first = [cell.value for cell in form["Questions"][3]].index("5%")
    for value, cell in enumerate(form["Questions"][4][first : first + 3], 1):
        cell.value = value
    form.save(returned)
    excel.click("Collect", tmp_path / "forms", tmp_path / "collected.xlsx")
    assert "type it on Assessments" in str(excel.active.rows("Checks"))
    book.set("Assessments", "C1", [["Low", "Best", "High"]])
    book.com.Activate()
    excel.click("Check")
    assert "Change each of these headers" in str(book.rows("Checks"))


def no_dll(*_):
    raise vba.error(1, "Could not load the DLL")


def test_self_test_passes_and_fails_when_excel_mangles_text(excel, monkeypatch):
    excel.click("Self-test")
    assert excel.messages[0].startswith("Self-test passed"), excel.messages
    assert f"cmcore {cmcore.__version__} with xlwings" in excel.messages[0]
    assert "Cell functions work." in excel.messages[0]
    assert len(excel.host.workbooks()) == 2
    typed = pages._as_typed
    monkeypatch.setattr(pages, "_as_typed", lambda cell: cell if cell == "007" else typed(cell))
    monkeypatch.setattr(FunctionServer, "vba_get", no_dll)
    excel.click("Self-test")
    assert "cell functions FAILED" in excel.warnings[0]
    assert "Self-test FAILED" in excel.warnings[0]
    assert "is 7.0, not '007'" in excel.warnings[0]


def test_on_mac_a_chosen_folder_reaches_python(addin_for, tmp_path):
    excel = MacExcel(addin_for(MacExcel))
    excel.open(saved(small_study("AB"), tmp_path))
    excel.click("Forms", tmp_path / "my forms")
    assert sorted(path.name for path in (tmp_path / "my forms").iterdir()) == ["A.xlsx", "B.xlsx"]
    excel.open(saved(small_study(), tmp_path, "$(date).xlsx"))
    excel.click("Compute")
    assert "cannot work with $" in excel.warnings[0]
    assert len(excel.commands) == 1
