"""What is passed around names nobody, and no part of the input is written over."""

import zipfile

import pytest
from openpyxl import Workbook

from cmcore import write
from cmcore.jobs.example import example_study
from tests.commands import cmcore

HEADER = ["Expert", "Name", "Item", "5%", "50%", "95%", "Realization", "Remarks of Secret"]


def own_rows(expert):
    """With an unused column and an item left open, so that there are notes of both kinds."""
    answers = [["Q1", 1, 2, 3, 2.5], ["Q2", 1, 2, 4, 1.5], [f"T{expert}", 1, 2, 3, ""]]
    return [HEADER, *([expert, f"Secret {expert}", *answer, "none"] for answer in answers)]


@pytest.fixture(params=["files", "sheets"])
def panel(request, tmp_path):
    if request.param == "files":
        (folder := tmp_path / "panel").mkdir()
        for expert in "AB":
            lines = (",".join(map(str, row)) for row in own_rows(expert))
            (folder / f"Secret {expert}.csv").write_text("\n".join(lines))
        return folder
    book = Workbook()
    book.remove(book.active)
    for expert in "AB":
        sheet = book.create_sheet(f"Secret {expert}")
        for row in own_rows(expert):
            sheet.append(row)
    book.save(path := tmp_path / "panel.xlsx")
    return path


def unpacked(path):
    with zipfile.ZipFile(path) as archive:
        return b"".join(map(archive.read, archive.namelist())).decode()


def test_notes_name_nobody_unless_asked(panel, tmp_path):
    results = tmp_path / "panel.results.xlsx"
    run = cmcore("run", panel, "--json")
    cmcore("report", panel)
    assert "Remarks of Secret" in run.stderr
    for text in run.stdout, unpacked(results), (tmp_path / "panel.report.html").read_text("utf-8"):
        assert "did not answer" in text and "cmcore check" in text
        assert "Secret" not in text
    cmcore("run", panel, "--names")
    assert "Remarks of Secret" in unpacked(results)


@pytest.mark.parametrize(("command", "output"), [("run", "out.xlsx"), ("report", "out.html")])
@pytest.mark.parametrize("given", ["old/study.dtt", "old"])
def test_an_input_that_was_not_named_is_not_replaced(tmp_path, command, output, given):
    (tmp_path / "old").mkdir()
    write(example_study(), tmp_path / "old/study.dtt")
    realizations = tmp_path / "old/study.rls"
    before = realizations.read_bytes()
    (link := tmp_path / output).hardlink_to(realizations)
    assert "input" in cmcore(command, tmp_path / given, "-o", link, "--force", exits=1).stderr
    assert link.read_bytes() == realizations.read_bytes() == before
