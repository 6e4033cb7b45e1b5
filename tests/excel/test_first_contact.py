"""Where real Excel is reported to differ from a kind one: on Mac, on OneDrive, and in starting."""

import json
import logging
import re
import sys
from datetime import datetime

import numpy as np
import pytest
from openpyxl import load_workbook
from pyopenvba.interpreter import _values as vba

import cmcore
from cmcore.formats.cells import Unreadable
from cmcore.live import buttons
from tests.live.studies import assert_same_results, headless, named_study, saved, small_study
from tests.rig.excel import Excel, ribbon_of
from tests.rig.mac import MacExcel

SYSTEMS = [Excel, MacExcel]
SITE = "https://firm.sharepoint.example/sites/Risk/Shared Documents"


@pytest.fixture
def path(tmp_path):
    return saved(small_study("AB"), tmp_path)


@pytest.fixture
def mac(addin_for):
    return MacExcel(addin_for(MacExcel))


def during_a_click(excel, monkeypatch, action):
    """`action` gets the `Click`, in the place of what Check does."""
    monkeypatch.setitem(buttons.BUTTONS, "check", buttons.BUTTONS["check"]._replace(action=action))
    excel.click("Check")


@pytest.mark.parametrize("system", SYSTEMS)
def test_compute_makes_under_100_calls_on_a_real_study(addin_for, tmp_path, system, monkeypatch):
    # Progress is shown by the clock, and the rig's is slow.
    monkeypatch.setattr("cmcore.live.click._SECONDS_BETWEEN_UPDATES", 1e9)
    excel, path = system(addin_for(system)), saved(named_study("Erie Carps"), tmp_path)
    book = excel.open(path)
    for _ in range(2):
        excel.meter.calls = 0
        excel.click("Compute")
        assert not excel.messages
        assert 10 < excel.meter.calls < 100
    assert_same_results(book, headless(path))


@pytest.mark.parametrize("system", SYSTEMS)
def test_cells_cross_both_ways_unchanged(addin_for, system, monkeypatch):
    rng = np.random.default_rng(14)
    numbers = (rng.normal(size=40) * 10.0 ** rng.integers(-300, 300, 40)).tolist()
    numbers += [0.0, -1.0, 0.1 + 0.2, 1e15, 2.0**53 - 1, 1 - 2.0**-53, 0.125, 1e-307, 9e307]
    texts = ["".join(rng.choice([*"a|\\0F \n\t\"'é専𝄞="], size)) for size in (1, 2, 9, 256, 3000)]
    rows = [[cell] for cell in [*numbers, *texts, True, False, None, "\\0041", "x" * 9000]]
    excel, found = system(addin_for(system)), []
    excel.host.add_workbook()

    def write_and_read(click):
        click.book.write("Sheet1", rows, 1, 1)
        found.extend(click.book.read("Sheet1").rows)

    during_a_click(excel, monkeypatch, write_and_read)
    assert not excel.messages
    # JSON spells 𝄞 as the two halves that VBA makes of it.
    assert json.dumps(excel.active.get("Sheet1", f"A1:A{len(rows)}")) == json.dumps(rows)
    assert [(type(cell), cell) for (cell,) in found] == [(type(cell), cell) for (cell,) in rows]


def test_on_mac_errors_dates_and_money_keep_their_places(mac, monkeypatch):
    mac.host.add_workbook()
    mac.active.set("Sheet1", "A1", [["=NA()", 1.0, "=1/0", 45000.75, 1.00004999, "end"]])
    mac.active.format("Sheet1", "D1", "yyyy-mm-dd hh:mm")
    mac.active.format("Sheet1", "E1", "$#,##0.00")
    found = []
    during_a_click(mac, monkeypatch, lambda click: found.extend(click.book.read("Sheet1").rows))
    day = datetime(2023, 3, 15, 18)
    assert found == [[Unreadable("#N/A"), 1, Unreadable("#DIV/0!"), day, 1.00004999, "end"]]
    assert not list(mac.container.iterdir())


@pytest.mark.parametrize("system", SYSTEMS)
def test_an_error_in_vba_is_a_message_and_no_debugger(addin_for, system, monkeypatch):
    excel = system(addin_for(system))
    excel.host.add_workbook()
    during_a_click(excel, monkeypatch, lambda click: click.book.read("Absent"))
    (warning,) = excel.warnings
    assert warning.startswith("cmcore could not finish.")
    assert re.search(r"ExcelError: .* \(9\)$", warning)


@pytest.mark.parametrize(
    ("button", "answers"),
    [
        ("New study", [f"{SITE}/new.xlsx"]),
        ("Import", [[f"{SITE}/old.dtt"], "new.xlsx"]),
        ("Export", [f"{SITE}/new.csv"]),
        ("Forms", [f"{SITE}/forms"]),
        ("Collect", [f"{SITE}/forms"]),
        ("Feedback", [f"{SITE}/pages"]),
        ("Report", [f"{SITE}/new.html"]),
    ],
)
def test_a_web_address_that_is_not_synced_is_refused(
    excel, path, tmp_path, monkeypatch, button, answers
):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("webbrowser.open", lambda _: True)
    excel.open(path)
    excel.click(button, *answers)
    (warning,) = excel.warnings
    assert warning.startswith(SITE)
    assert warning.endswith(
        " is on the web, and cmcore finds no synced copy of its folder on this computer. "
        "Choose a folder on this computer, or sync that one with OneDrive first."
    )
    assert list(tmp_path.iterdir()) == [path.parent]


def test_on_mac_the_addin_starts_and_describes_no_function(mac):
    mac.host.add_workbook()
    mac.run("cmcore.xlam!ThisWorkbook.Workbook_Open")
    assert not mac.wizard


def test_on_mac_files_keep_their_extensions_and_several_can_be_chosen(mac, path, tmp_path):
    mac.open(path)
    mac.click("Export", tmp_path / "Zoë.dtt")
    assert 'default name "exported study.dtt"' in mac.scripts[0]
    assert '"Export the study as (.dtt, .csv, .json, .xlsx)"' in mac.scripts[0]
    pair = [str(tmp_path / f"Zoë.{suffix}") for suffix in ("dtt", "rls")]
    mac.click("Import", pair, tmp_path / "back.xlsx")
    assert not mac.warnings
    assert mac.active.name == "back.xlsx"
    assert cmcore.read(tmp_path / "back.xlsx").seed_ids == small_study().seed_ids


def test_on_mac_cancelling_is_silent_and_a_dialog_that_fails_is_not(mac):
    mac.click("New study", False)
    assert not mac.messages
    mac.click("New study", OSError())
    assert mac.warnings[0].startswith("Excel could not show the dialog.")
    assert not mac.commands


def test_on_mac_a_librarys_remark_is_no_failure_but_a_crash_is(mac, monkeypatch):
    def remark(_):
        logging.lastResort.handle(logging.makeLogRecord({"msg": "Building the font cache"}))

    during_a_click(mac, monkeypatch, remark)
    assert not mac.messages
    monkeypatch.setitem(sys.modules, "cmcore.excel.adapter", None)
    mac.click("Check")
    assert mac.messages[0].startswith("Python stopped before cmcore could finish.")


@pytest.mark.parametrize("system", SYSTEMS)
def test_a_click_imports_nothing_from_the_current_folder(addin_for, system, monkeypatch):
    excel = system(addin_for(system))
    during_a_click(excel, monkeypatch, lambda _: None)
    assert excel.import_path == [folder for folder in sys.path if folder]


def test_a_function_server_that_cannot_start_is_waited_for_once(excel, monkeypatch):
    starts, clock = [], [datetime(2030, 1, 1, 9, 0)]

    def time_out():
        starts.append(1)
        raise vba.error(1000, "Could not activate Python COM server")

    usual = excel.stand_ins()
    excel.stand_ins = lambda: usual | {"now": lambda: vba.VBADate.from_datetime(clock[0])}
    excel.function_server = time_out
    excel.host.add_workbook()
    shown = {excel.call("CM_INFORMATION", [[1.0, 2.0, 3.0]]) for _ in range(3)}
    assert len(starts) == 1
    assert shown == {
        "#cmcore: Excel could not start Python. In a terminal, run: cmcore addin doctor. "
        "Could not activate Python COM server"
    }
    clock[0] = datetime(2030, 1, 1, 9, 11)
    excel.call("CM_INFORMATION", [[1.0, 2.0, 3.0]])
    assert len(starts) == 2
    del excel.function_server
    during_a_click(excel, monkeypatch, lambda _: None)
    assert excel.call("CM_INFORMATION", [[1.0, 2.0, 3.0]]) > 0


def test_a_formula_cannot_make_requests(excel, path):
    excel.open(path)
    excel.call("Serve", "save_copy", path.name, "", str(path.with_name("copy.xlsx")), "", "", "")
    assert list(path.parent.iterdir()) == [path]


@pytest.mark.parametrize("system", SYSTEMS)
def test_a_formula_cannot_start_a_program_or_a_script(addin_for, system):
    excel = system(addin_for(system))
    excel.host.add_workbook()
    excel.call("RunPython", "pass")
    excel.call("ExecuteWindows", False, "pass", excel.interpreter)
    excel.call("RunFrozenPython", excel.interpreter)
    if system is MacExcel:
        excel.call("AskFolder", "Any text")
        assert not excel.scripts
    assert not excel.commands and not excel.messages
    assert not excel.call("GetConfig", "INTERPRETER_WIN")


def test_excel_refusing_to_start_programs_is_named(excel):
    def refuse(_):
        raise vba.error(70, "Permission denied")

    excel.run_python = refuse
    excel.click("Compute")
    assert excel.warnings == [
        "Excel could not start Python. Security software may be stopping it. "
        "In a terminal, run: cmcore addin doctor\n\nPermission denied"
    ]


def test_the_ribbon_has_no_icon_that_mac_is_known_to_lack(addin):
    icons = {button.get("imageMso") for button in ribbon_of(addin).findall(".//{*}button")}
    assert len(icons) > 10
    assert not icons & {"TableInsert", "WebPagePreview", "AcceptInvitation"}


def test_charts_hold_their_points_for_viewers_that_do_not_calculate(path):
    headless(path)
    results = path.with_name("headless.xlsx")
    book = load_workbook(results, data_only=True)
    # openpyxl has no public list of a sheet's charts.
    series = [each for chart in book["Explorer"]._charts for each in chart.series]
    assert len(series) > 50
    for each in series:
        name = each.tx.strRef
        for formula, cache in [
            (name.f, name.strCache),
            *((axis.numRef.f, axis.numRef.numCache) for axis in (each.xVal, each.yVal)),
        ]:
            cells = book["Explorer plots"][formula.partition("!")[2].replace("$", "")]
            values = [row[0].value for row in cells] if isinstance(cells, tuple) else [cells.value]
            kind = str if formula == name.f else float
            assert cache.ptCount == len(values)
            assert {point.idx: kind(point.v) for point in cache.pt} == {
                n: kind(value) for n, value in enumerate(values) if value is not None
            }
