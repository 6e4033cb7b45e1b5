"""The add-in and the workbook with buttons, as files."""

import inspect
import re
import subprocess
import zipfile
from xml.etree import ElementTree

import pyopenvba
import pytest
import pyvbaanalysis
from oletools.olevba import VBA_Parser
from openpyxl import load_workbook
from openpyxl.chart import BarChart, Reference
from pyvbaanalysis.conditional import ConditionalCompilationEnvironment

from cmcore.excel import source
from cmcore.excel.macro_workbook import SHEET_BUTTONS, add_buttons
from cmcore.jobs.new import create_workbook
from cmcore.live.buttons import BUTTONS
from cmcore.live.functions import FUNCTIONS
from tests.needs import ROOT, libreoffice
from tests.rig.excel import ribbon_of
from tests.rig.mac import MacExcel

TEMPLATE = ROOT / "templates" / "template.xlsm"


def parts(path):
    with zipfile.ZipFile(path) as package:
        return {name: package.read(name) for name in package.namelist()}


def macros(path):
    return {name: code for *_, name, code in VBA_Parser(str(path)).extract_macros()}


@pytest.mark.parametrize(("which", "on_mac"), [("addin", 0), ("addin", 1), ("template", 0)])
def test_static_checks(addin, which, on_mac):
    path = {"addin": addin, "template": TEMPLATE}[which]
    assert not pyopenvba.check_file(path).issues
    constants = ConditionalCompilationEnvironment(dict(MacExcel.constants) if on_mac else None)
    findings = pyvbaanalysis.analyze_office_file(path, conditional_compilation=constants)
    assert findings.keys() & {"Buttons", "SheetButtons"}
    theirs = findings.pop("xlwings", []) + findings.pop("Dictionary", [])
    assert not [finding for finding in theirs if finding.severity.value == "error"]
    assert not any(findings.values()), findings


def test_another_reader_finds_our_code_and_a_study_holds_no_path_or_version(addin):
    assert macros(addin)["Buttons.bas"].split() == source("Buttons.bas").split()
    code = "".join(macros(TEMPLATE).values())
    assert "cmcore.xlam" in code
    assert not re.search(r"xlwings|python|\d\.\d+\.\d", code, re.IGNORECASE)


def test_the_ribbon_has_every_button(addin):
    ribbon = ribbon_of(addin)
    assert sorted(b.get("id") for b in ribbon.findall(".//{*}button")) == sorted(BUTTONS)
    ids = [element.get("id") for element in ribbon.findall(".//*[@id]")]
    assert len(ids) == len(set(ids))


def test_libreoffice_opens_both_and_sees_the_buttons(addin, tmp_path):
    profile = f"-env:UserInstallation={(tmp_path / 'profile').as_uri()}"
    command = [libreoffice(), profile, "--headless", "--convert-to", "fods", "--outdir", tmp_path]
    # It does not know the extension .xlam, not even on xlwings' own add-in.
    command.append("--infilter=Calc MS Excel 2007 VBA XML")
    subprocess.run([*command, addin, TEMPLATE], check=True, capture_output=True, timeout=300)
    assert "INTERPRETER_WIN" in (tmp_path / "cmcore.fods").read_text()
    labels = re.findall(r'form:label="(.*?)"', (tmp_path / "template.fods").read_text())
    assert labels == list(SHEET_BUTTONS)


def test_buttons_change_nothing_else_in_a_workbook(tmp_path):
    plain, with_buttons = tmp_path / "a.xlsx", tmp_path / "a.xlsm"
    create_workbook(plain, example=True, add_buttons=add_buttons)
    book = load_workbook(plain)
    chart = BarChart()
    chart.add_data(Reference(book["Items"], 5, 2, 5, 9))
    book["Items"].add_chart(chart)
    book.save(plain)
    add_buttons(plain, with_buttons)
    before, after = parts(plain), parts(with_buttons)
    changed = {
        name for name in before if re.sub(rb' +codeName="\w+"', b"", after[name]) != before[name]
    }
    start = "xl/worksheets/sheet1.xml"
    assert changed <= {
        start,
        "xl/workbook.xml",
        "xl/_rels/workbook.xml.rels",
        "[Content_Types].xml",
    }
    for name, tags in [
        (start, ("cols", "sheetData", "conditionalFormatting")),
        ("xl/workbook.xml", ("sheets", "definedNames")),
    ]:
        for tag in tags:
            old, new = (
                ElementTree.fromstring(p[name]).find(f"{{*}}{tag}") for p in (before, after)
            )
            assert sorted(map(ElementTree.tostring, old)) == sorted(map(ElementTree.tostring, new))
    assert not pyopenvba.check_file(with_buttons).issues


def test_the_wizard_gets_its_help_once_a_workbook_is_visible(excel):
    excel.run("cmcore.xlam!ThisWorkbook.Workbook_Open")
    assert not excel.wizard
    book = excel.host.add_workbook()
    excel.run("cmcore.xlam!ThisWorkbook.host_WorkbookActivate", book)
    for function in (listed.function for listed in FUNCTIONS.values()):
        category, summary, arguments = excel.wizard[function.__name__]
        assert category == "Classical model"
        assert summary.split()[:3] == function.__doc__.split()[:3]
        assert len(arguments) == len(inspect.signature(function).parameters)
