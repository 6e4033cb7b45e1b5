"""The buttons that analyse, from the built files."""

from dataclasses import replace

import pytest
from openpyxl import Workbook, load_workbook

from cmcore.excel import run_buttons, sources
from cmcore.excel.live_book import FAILED, UNTRACKED
from cmcore.excel.macro_workbook import add_buttons
from cmcore.sheets.freshness import FRESH, INPUT_SHEETS, STALE
from cmcore.sheets.start import STATUS_CELL
from tests.excel.studies import (
    assert_same_results,
    headless,
    named_study,
    nearly,
    saved,
    small_study,
)
from tests.office import edited
from tests.rig.excel import Excel
from tests.rig.mac import MacExcel

AWKWARD = ("1", "007", "1-2", "=1+1", "'quoted", "TRUE")
MANUAL, SEMIAUTOMATIC = -4135, 2


@pytest.fixture
def path(tmp_path):
    return saved(small_study(), tmp_path)


def errors_on_checks(book):
    return [row[1:] for row in book.rows("Checks") if row[:1] == ["error"]]


@pytest.mark.parametrize("name", ["example", "Erie Carps"])
def test_each_analysis_button_equals_headless_mode(excel, tmp_path, name):
    study = named_study(name).with_settings(
        robustness_items=0, robustness_experts=0, sizes=(2,), scrambles=50
    )
    path = saved(study, tmp_path)
    book = excel.open(path)
    inputs = [book.rows(sheet) for sheet in INPUT_SHEETS]
    for button, sheet, settings in [
        ("Compute", "Scores", {}),
        ("Robustness", "Robustness items", {"robustness_items": 1, "robustness_experts": 1}),
        ("Cross-validation", "Cross-validation", {"cross_validation": True}),
        ("Random experts", "Random experts", {"random_experts": True}),
    ]:
        excel.click(button)
        assert not excel.messages
        assert book.active_sheet == sheet
        expected = headless(path, **settings)
        assert_same_results(book, expected)
    excel.click("Check")
    assert excel.messages[0].startswith("No errors.")
    assert book.rows("Checks") == expected["Checks"]
    assert [book.rows(sheet) for sheet in INPUT_SHEETS] == inputs


@pytest.mark.parametrize("system", [Excel, MacExcel])
def test_awkward_ids_stay_text(addin_for, tmp_path, system):
    study = small_study(AWKWARD)
    study = replace(study, experts=tuple(replace(e, name="=1+1") for e in study.experts))
    excel, path = system(addin_for(system)), saved(study, tmp_path)
    book = excel.open(path)
    book.range("Experts", "A2").NumberFormat = "General"
    book.set("Experts", "A2", 1.0)
    excel.click("Compute")
    assert not excel.messages
    assert set(AWKWARD) <= {row[0] for row in book.rows("Scores") if row}
    assert_same_results(book, headless(path))


def test_a_second_run_with_fewer_experts_leaves_no_old_rows_and_keeps_formulas(excel, path):
    book = excel.open(path)
    excel.click("Cross-validation")
    assert not excel.messages
    book.add_sheet("Mine")
    book.set("Mine", "A1", '=VLOOKUP("C",Scores!A1:C50,2,FALSE)')
    excel.click("Compute")
    assert book.get("Cross-validation", "A2") == FRESH
    book.set("Experts", "E2", "no")
    assert book.get("Scores", "A2") == book.get("Start", STATUS_CELL) == STALE
    excel.click("Compute")
    expected = headless(edited(path, path.with_name("fewer.xlsx"), {"Experts!E2": "no"}))
    assert_same_results(book, expected)
    assert "No results yet" in book.rows("Cross-validation")[2][0]
    assert len(book.rows("Cross-validation")) == 4
    (row,) = [row for row in expected["Scores"] if row[:1] == ["C"]]
    assert book.get("Mine", "A1") == pytest.approx(row[1])


@pytest.mark.parametrize(
    ("system", "error", "shown"),
    [
        (Excel, "=NA()", "#N/A"),
        (Excel, "=SEQUENCE(2)", "#SPILL!"),
        (MacExcel, "=NA()", "#N/A"),
        (MacExcel, "=NA()", "#NV"),
    ],
)
def test_an_error_as_a_realization_fails_the_run_visibly(addin_for, path, system, error, shown):
    excel = system(addin_for(system))
    excel.error_text = shown
    book = excel.open(path)
    excel.click("Compute")
    book.range("Items", "E2").Formula2 = error
    excel.click("Compute")
    ((where, found, _),) = errors_on_checks(book)
    assert where == "Items!E2"
    assert shown in found
    assert book.active_sheet == "Checks"
    assert excel.warnings[0].startswith("The Checks sheet lists 1 error to mend.")
    assert book.get("Scores", "A2") == book.get("Start", STATUS_CELL) == FAILED


def test_check_lists_every_problem_and_computes_nothing(excel, path):
    book = excel.open(path)
    book.set("Items", "E3", "about 30")
    book.set("Assessments", "C4", 1e9)
    excel.click("Check")
    assert {where.split(":")[0] for where, *_ in errors_on_checks(book)} == {
        "Items!E3",
        "Assessments!C4",
    }
    assert "No results yet" in book.get("Scores", "A3")


def test_a_cell_in_a_currency_format_keeps_all_its_digits(excel, path):
    book = excel.open(path)
    book.set("Items", "E2", 2840.00004999)
    book.range("Items", "E2").NumberFormat = "$#,##0.00"
    assert book.get("Items", "E2") == 2840
    excel.click("Compute")
    exact = edited(path, path.with_name("exact.xlsx"), {"Items!E2": 2840.00004999})
    assert book.rows("Record") == headless(exact)["Record"]


def test_a_users_own_sheets_are_never_written_to(excel, path):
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
    book = excel.open(mine)
    before = [book.rows(name) for name in theirs]
    excel.click("Compute")
    names = book.sheet_names
    book.set("Items", "E2", "=NA()")
    excel.click("Compute")
    assert book.get("Weights", "A2") == FAILED
    assert book.get("Checks (cmcore)", "A2") == UNTRACKED
    assert book.sheet_names == names
    assert [book.rows(name) for name in theirs] == before
    assert book.rows("Scores (cmcore 2)")[2:] == nearly(headless(path)["Scores"][2:])


def test_a_workbook_that_is_no_study_is_left_alone(excel):
    excel.click("Compute")
    assert "is not a study" in excel.warnings[0]
    assert excel.active.sheet_names == ["Sheet1"]


@pytest.mark.parametrize("system", [Excel, MacExcel])
def test_state_comes_back_after_a_crash_with_no_traceback(addin_for, path, system, monkeypatch):
    excel = system(addin_for(system))
    book = excel.open(path)
    app = book.com.Application
    app.Calculation = SEMIAUTOMATIC
    excel.click("Compute")
    assert any(" of " in str(status) for status in excel.statuses)

    def crash(*_):
        assert (app.Calculation, app.ScreenUpdating) == (MANUAL, False)
        raise MemoryError("full")

    monkeypatch.setattr(run_buttons, "analyse", crash)
    excel.click("Compute")
    assert excel.warnings[0].endswith("MemoryError: full")
    assert (app.Calculation, app.ScreenUpdating, app.StatusBar) == (SEMIAUTOMATIC, True, False)
    assert book.get("Scores", "A2") == FAILED


def test_a_filter_on_a_result_sheet_leaves_no_old_or_hidden_row(excel, path):
    book = excel.open(path)
    excel.click("Compute")
    first = next(n for n, row in enumerate(book.rows("Scores"), 1) if row[:1] == ["A"])
    book.range("Scores", f"A{first - 1}:C{first + 2}").AutoFilter(1, "B")
    assert book.range("Scores", f"A{first}").EntireRow.Hidden
    book.set("Items", "E2", 1.0)
    excel.click("Compute")
    assert not book.range("Scores", f"A{first}").EntireRow.Hidden
    book.save(edited := path.with_name("edited.xlsx"))
    assert book.rows("Scores") == nearly(headless(edited)["Scores"])


def test_in_manual_mode_a_click_calculates_the_status_lines(excel, path, monkeypatch):
    book = excel.open(path)
    excel.click("Compute")
    assert book.get("Scores", "A2").startswith("Up to date")
    book.com.Application.Calculation = MANUAL
    monkeypatch.setattr(type(book.model.calculator), "automatic", False)
    book.set("Items", "E2", 1.0)
    assert book.get("Scores", "A2").startswith("Up to date")
    excel.click("Check")
    assert book.get("Scores", "A2").startswith("Out of date")


def test_state_comes_back_when_python_dies(excel, path):
    app = excel.open(path).com.Application

    def die(_):
        app.Calculation, app.ScreenUpdating = MANUAL, False
        excel.errors = "Traceback (most recent call last):\n  File 1\nImportError: no numpy\n"
        return 1

    excel.run_python = die
    excel.click("Compute")
    assert "cmcore addin doctor\n\nImportError: no numpy" in excel.warnings[0]
    assert "Traceback" not in excel.warnings[0]
    assert (app.Calculation, app.ScreenUpdating, app.StatusBar) == (-4105, True, False)


def test_what_stops_a_click_is_named(excel, path, monkeypatch):
    book = excel.open(path)
    monkeypatch.setattr(sources, "__version__", "9.9")
    excel.click("Compute")
    excel.open(saved(small_study(), path.parent, "alpha=0.xlsx"))
    excel.click("Compute")
    excel.files.clear()
    excel.click("Compute")
    newer, name, moved = excel.warnings
    assert "now has cmcore 9.9" in newer
    assert "cannot work with =" in name
    assert "no longer at" in moved
    assert "No results yet" in book.get("Scores", "A3")


def test_a_cell_function_says_when_it_cannot_work(addin, addin_for, path, monkeypatch):
    monkeypatch.setattr(sources, "__version__", "9.9")
    for excel, cause in [(Excel(addin), "9.9"), (MacExcel(addin_for(MacExcel)), "for Windows")]:
        book = excel.open(path)
        ranges = book.range("Assessments", "C2:E5"), book.range("Items", "E2:E5")
        assert cause in excel.call("CM_CALIBRATION", *ranges)


def test_sheet_buttons_go_through_the_addin_or_say_how_to_get_it(excel, path):
    add_buttons(path, with_buttons := path.with_suffix(".xlsm"))
    book = excel.open(with_buttons)
    book.press("Compute")
    assert_same_results(book, headless(path))
    ran = []
    excel.run_python = lambda code: ran.append(code.split("'")[-4]) or 0
    excel.answers += ["new.xlsm", ["in.dtt"], "in.xlsm", "out.csv"]
    for label in ("New study", "Import", "Prepare grid", "Check", "Robustness", "Export"):
        book.press(label)
    book.press("Self-test")
    assert " ".join(ran) == (
        "new_study import_study prepare_grid check robustness export_study self_test"
    )
    without = Excel()
    without.open(with_buttons).press("Compute")
    assert "cmcore addin install" in without.warnings[0]


def test_calls_into_excel_do_not_grow_with_the_study(addin, tmp_path, monkeypatch):
    # Progress is shown by the clock, not by the row.
    monkeypatch.setattr("cmcore.excel.click._SECONDS_BETWEEN_UPDATES", 1e9)
    calls = []
    for study in (small_study(), small_study("ABCDEFG", seeds=11)):
        excel = Excel(addin)
        excel.open(saved(study, tmp_path, f"{len(calls)}.xlsx"))
        excel.click("Compute")
        assert not excel.messages
        calls.append(excel.meter.calls)
    assert calls[0] == calls[1]


def test_results_look_as_they_do_in_headless_mode(excel, path):
    book, excel.paints = excel.open(path), True
    excel.click("Robustness")
    excel.click("Compute")
    assert not excel.messages
    assert all(text.startswith(excel.alarms["Scores", "$A$2"]) for text in (FAILED, STALE))
    headless(path)
    ours = load_workbook(book.save(path.with_name("clicked.xlsx")))
    theirs = load_workbook(path.with_name("headless.xlsx"))

    def looks(sheet):
        cells = [
            (c.coordinate, c.number_format, bool(c.font.b), c.fill.fgColor.rgb[2:])
            for row in sheet
            for c in row
            if c.value is not None
        ]
        return cells, sheet.freeze_panes, str(sheet.merged_cells)

    for name in ("Scores", "DM quantiles"):
        assert looks(ours[name]) == looks(theirs[name])


def test_a_percentage_among_plain_numbers_is_refused_as_in_headless_mode(excel, path):
    book = excel.open(path)
    book.set("Assessments", "C3", [[0.05, 0.1, 0.2]])
    book.range("Assessments", "C3:E3").NumberFormat = "0%"
    excel.click("Compute")
    errors = errors_on_checks(book)
    assert [error[0] for error in errors] == [f"Assessments!{column}3" for column in "CDE"]
    assert "A cell that shows 5% holds 0.05" in errors[0][1]
