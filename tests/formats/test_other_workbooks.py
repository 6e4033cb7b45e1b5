"""What LibreOffice saves as .ods or .xls reads as the .xlsx that it was. Stand-ins do not."""

import datetime
import struct
import subprocess

import odfdo
import openpyxl
import pytest
import xlsxwriter
import xlwt

import cmcore
from cmcore.formats.cells import UNSTORED_FORMULA, Unreadable
from cmcore.formats.files import load_grids
from cmcore.formats.reading import load
from tests.formats.samples import ANSWERS, ITEMS, refusal, rows_of
from tests.formats.test_slips import styled
from tests.needs import ROOT, libreoffice


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("workbooks")
    answers = rows_of(ANSWERS)
    answers[1][2:] = 0.12, datetime.date(2020, 1, 2), "=1/0"
    answers[2][2:] = "=NA()", "=2*617", '=""'
    sheets = {"Data": answers, "Truth": ITEMS, "Old": ANSWERS}
    sheets["Text"] = [["two  spaces\nand a line", 7, 7, 7, 0.5], [], [], [None, "x"]]
    path = styled(folder, sheets, hidden=["Old"], struck=["Data!C4"], hidden_rows=[("Data", 5)])
    book = openpyxl.load_workbook(path)
    book["Data"]["C2"].number_format = book["Text"]["E1"].number_format = "0.0%"
    book["Text"]["A1"].comment = openpyxl.comments.Comment("A comment", "E1")
    book.save(path)
    profile = f"-env:UserInstallation={(folder / 'profile').as_uri()}"
    for suffix, more in [("ods", [ROOT / "templates" / "example.xlsx"]), ("xls", [])]:
        command = [libreoffice(), profile, "--headless", "--convert-to", suffix, "--outdir", folder]
        subprocess.run([*command, path, *more], check=True, capture_output=True, timeout=300)
    return folder


@pytest.mark.parametrize("suffix", ["ods", "xls"])
def test_errors_dates_and_marks_are_told(folder, suffix):
    told = "\n".join(map(str, load(folder / f"s.{suffix}").problems))
    for message in [
        "Data!D2: The answer of 'A' on 'depth' is the date or time 2020-01-02.",
        "Data!E2: The answer of 'A' on 'depth' is the error #DIV/0!.",
        "Data!C3: The answer of 'A' on 'débit' is the error #N/A.",
        "Data!C4: This is struck through",
        "Data, row 5: Hidden rows count",
        "Old: The sheet is hidden",
    ]:
        assert message in told


@pytest.mark.parametrize("suffix", ["ods", "xls"])
def test_cells_are_what_they_show(folder, suffix):
    data, *_, text = load_grids(folder / f"s.{suffix}")
    assert data.rows[2][3:] == [1234]
    assert list(map(list, text.rows)) == [
        ["two  spaces\nand a line", 7, 7, 7, 0.5],
        [],
        [],
        [None, "x"],
    ]
    assert text.rows[0][4].points == 50


def test_an_error_that_another_program_stored_as_0(tmp_path):
    document, cell = odfdo.Document("spreadsheet"), odfdo.Cell(0, text="#DIV/0!", formula="of:=1/0")
    document.body.tables[0].set_cell("A1", cell)
    document.save(tmp_path / "s.ods")
    assert load_grids(tmp_path / "s.ods")[0].rows == [[Unreadable("#DIV/0!")]]


def test_our_own_workbook_as_ods(folder):
    assert cmcore.read(folder / "example.ods") == cmcore.read(ROOT / "templates" / "example.xlsx")


def with_formula(path, formula):
    """A study whose one realization is a formula, as the library for this suffix writes it."""
    is_old = path.suffix == ".xls"
    book = xlwt.Workbook() if is_old else xlsxwriter.Workbook(path)
    items = [["Item", "Realization"], ["depth", xlwt.Formula(formula) if is_old else f"={formula}"]]
    for name, rows in [("Assessments", rows_of(ANSWERS)), ("Items", [*items, ["débit"]])]:
        sheet = book.add_sheet(name) if is_old else book.add_worksheet(name)
        for r, row in enumerate(rows):
            for c, cell in enumerate(row):
                sheet.write(r, c, cell)
    book.save(path) if is_old else book.close()
    return path


@pytest.mark.parametrize("suffix", ["xls", "xlsx"])
def test_a_formula_that_a_library_wrote_is_no_empty_cell_and_no_zero(tmp_path, suffix):
    assert refusal(with_formula(tmp_path / f"s.{suffix}", "5/2")).endswith(
        "Items!B2: Realization of 'depth' is a formula with no stored value. Open the file in "
        "Excel or LibreOffice, recalculate (Ctrl+Shift+F9 in LibreOffice), and save it."
    )


def stored(value, flags):
    """The result and flags of a formula's record."""
    return struct.pack("<dH", value, flags)


@pytest.mark.parametrize(
    ("value", "flags", "is_read"),
    [(0, 2, False), (4, 2, False), (0, 3, False), (2.5, 0, True), (0, 0, True)],
    ids=["POI", "JExcelApi", "WriteExcel", "WriteExcel with a value", "WriteExcel with a zero"],
)
def test_what_other_libraries_store(tmp_path, value, flags, is_read):
    path = with_formula(tmp_path / "s.xls", "5/2")
    path.write_bytes(path.read_bytes().replace(b"\3\0\0\0\0\0\xff\xff\0\0", stored(value, flags)))
    cell = load_grids(path)[1].rows[1][1]
    assert cell == (value if is_read else Unreadable(UNSTORED_FORMULA))


@pytest.mark.parametrize(("value", "is_read"), [(0, False), (1234, True)])
def test_a_formula_that_asks_to_be_calculated_in_a_calculated_workbook(
    folder, tmp_path, value, is_read
):
    data = (folder / "s.xls").read_bytes()
    assert data.count(stored(1234, 0)) == 1
    (path := tmp_path / "s.xls").write_bytes(data.replace(stored(1234, 0), stored(value, 2)))
    assert load_grids(path)[0].rows[2][3] == (value if is_read else Unreadable(UNSTORED_FORMULA))
