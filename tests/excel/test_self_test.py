"""Self-test: its report in a sound Excel, on Windows and Mac, and in a faulty one."""

import getpass
from zipfile import ZipFile

import pytest
from pyopenvba.interpreter import _values as vba

import cmcore
from cmcore.excel import adapter
from cmcore.live import self_test
from tests.live.studies import saved, small_study
from tests.rig.excel import Excel
from tests.rig.mac import MacExcel

CHECKS = [
    "Compute equals headless mode",
    "Error cells",
    "Long text",
    "Numbers to the last digit",
    "Number formats and percentages",
    "Struck cells and hidden rows",
    "A cell function",
    "A cell function on whole columns",
    "OneDrive and SharePoint",
    "The status line, before and after an edit",
    "A results workbook of cmcore run",
    "A file in your own folder",
]


@pytest.fixture
def documents(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path / "Private name 1"))
    monkeypatch.setattr(getpass, "getuser", lambda: "pname1")
    (folder := tmp_path / "Private name 1/Documents").mkdir(parents=True)
    return folder


@pytest.fixture
def small_example(monkeypatch):
    monkeypatch.setattr(self_test, "example_study", lambda: small_study("ABCD"))


def report_of(excel):
    header, *rows = excel.active.rows("Self-test")[3:]
    assert header == ["Check", "Result", "Detail"]
    assert [row[0] for row in rows] == CHECKS
    return {check: rest for check, *rest in rows}


def assert_nothing_private(path):
    with ZipFile(path) as package:
        text = "".join(package.read(name).decode() for name in package.namelist()).lower()
    assert "status line" in text
    for word in ("private name", "pname1", "dike breach", "documents", "pytest"):
        assert word not in text


def test_on_windows_it_passes_and_leaves_only_its_report(excel, documents):
    (documents / "cmcore self-test.xlsx").write_text("an earlier one")
    excel.open(saved(small_study(), documents.parent, "Dike breach.xlsx"))
    excel.paints = True
    excel.click("Self-test")
    report = documents / "cmcore self-test 2.xlsx"
    assert {check: rest for check, rest in report_of(excel).items() if rest != ["passed"]} == {
        "OneDrive and SharePoint": [
            "not tried",
            "To try it, open a workbook from there, and click again.",
        ]
    }
    first, where, setup = excel.messages[0].split("\n\n")
    assert first == "Self-test passed 11 checks, and 1 could not be tried. Cell functions work."
    assert where == (
        f"The report is at {report}. It holds no personal data, so you can send it as it is."
    )
    assert setup.startswith(f"cmcore {cmcore.__version__} with xlwings")
    assert "(writes 1.5 and SUM(1,2))" in setup
    assert excel.active.get("Self-test", "A2") == setup
    assert [book.name for book in excel.host.workbooks()][1:] == ["Dike breach.xlsx", report.name]
    assert sorted(documents.iterdir()) == [report, documents / "cmcore self-test.xlsx"]
    assert (documents / "cmcore self-test.xlsx").read_text() == "an earlier one"
    assert_nothing_private(report)


@pytest.mark.usefixtures("documents", "small_example")
def test_on_mac_it_passes_without_cell_functions(addin_for):
    excel = MacExcel(addin_for(MacExcel))
    excel.paints = True
    excel.click("Self-test")
    report = report_of(excel)
    assert report["A cell function"] == ["not tried", "Cell functions need Excel for Windows."]
    assert excel.messages[0].startswith("Self-test passed 9 checks, and 3 could not"), report


@pytest.mark.usefixtures("small_example")
def test_in_a_faulty_excel_each_check_fails_and_no_error_gives_a_name_away(
    addin, documents, monkeypatch
):
    excel = Excel(addin)
    excel.open(saved(small_study(), documents.parent, "Dike breach.xlsx"))
    typed, cell, open_ = adapter._as_typed, adapter._com_cell, adapter.Excel.open

    def mangled(content):
        if isinstance(content, float):
            return "" if content == -1.5 else float(f"{content:.15g}")
        if content == "007":
            return content
        return typed(content[:255] if "専" in str(content) else content)

    def no_server():
        raise vba.error(1, r"PNAME1 in Dike breach.xlsx may not load C:\Users\Private name 1\a.dll")

    def refusing(self, path):
        if "results" in path.name or "é" in path.name:
            raise OSError(f"Excel cannot open '{path}'")
        return open_(self, path)

    usual = excel.stand_ins()
    excel.stand_ins = lambda: usual | {"sheetlooks": lambda _: ""}
    excel.function_server = no_server
    monkeypatch.setattr(adapter, "_as_typed", mangled)
    monkeypatch.setattr(adapter, "_com_cell", lambda v: None if type(v) is int else cell(v))
    monkeypatch.setattr(adapter.Excel, "open", refusing)
    excel.click("Self-test")
    report = report_of(excel)
    failed = [check for check in CHECKS if check != "OneDrive and SharePoint"]
    assert [check for check in CHECKS if report[check][0] == "FAILED"] == failed
    assert excel.warnings[0].startswith(f"Self-test FAILED: {'; '.join(failed)}. Use cmcore run")
    assert "is 7.0, not '007'" in report["Compute equals headless mode"][1]
    assert report["A cell function"][1].endswith(
        "doctor. [left out] in [left out].xlsx may not load [left out]"
    )
    assert report["A file in your own folder"][1] == "OSError: Excel cannot open '[left out]"
    assert_nothing_private(documents / "cmcore self-test.xlsx")
