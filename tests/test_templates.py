"""The committed workbooks are those that `cmcore new` makes today."""

from xml.etree.ElementTree import canonicalize
from zipfile import ZipFile

from openpyxl import load_workbook
from pyopenvba import ExcelFile

from cmcore.results.sheets import RESULT_SHEET_NAMES
from cmcore.sheets import layout
from templates.regenerate import TEMPLATES, regenerate
from tests.needs import ROOT


def contents(path):
    """Without what differs with the time, or with the version of the library that stores macros."""
    with ZipFile(path) as file:
        if path.suffix == ".xlsx":
            names = [name for name in file.namelist() if not name.startswith("docProps/")]
            return {name: canonicalize(file.read(name).decode()) for name in names}
        parts = sorted(file.namelist())
    with ExcelFile(path) as book:
        macros = book.get_module("SheetButtons")
    sheets = {sheet.title: list(sheet.values) for sheet in load_workbook(path, data_only=True)}
    return parts, macros, sheets


def test_templates_are_current(tmp_path):
    regenerate(tmp_path)
    stale = [n for n in TEMPLATES if contents(tmp_path / n) != contents(ROOT / "templates" / n)]
    assert not stale, "Run: python templates/regenerate.py"


def test_the_template_has_every_result_sheet_marked_as_ours():
    book = load_workbook(ROOT / "templates" / "template.xlsx")
    marked = [sheet.title for sheet in book if sheet[layout.MARK_CELL].value == layout.MARK]
    assert set(marked) >= set(RESULT_SHEET_NAMES)
    assert book.sheetnames[:7] == [
        "Start",
        "Experts",
        "Items",
        "Assessments",
        "Quantities",
        "Dependence",
        "Settings",
    ]
