"""What is passed around names nobody, and no part of the input is written over."""

import json
import re
import zipfile
from dataclasses import replace
from pathlib import Path

import pytest
from openpyxl import Workbook, load_workbook

from cmcore import write
from cmcore.jobs.example import example_study
from tests.commands import cmcore
from tests.office import sheet_rows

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


def every_byte(folder):
    """The names and the contents of all that is in it, with workbooks unpacked."""
    for path in filter(Path.is_file, folder.rglob("*")):
        content = unpacked(path) if path.suffix == ".xlsx" else path.read_text("utf-8")
        yield path, f"{path.relative_to(folder)} {content}"


@pytest.mark.parametrize("word", ["Secret", "Prívate name"])
def test_no_output_has_a_name_or_a_path(tmp_path, word):
    """Names are in a column, a header, file names, a bad cell and the setting confirmed."""
    home, out = tmp_path / "Telling folder", tmp_path / "out"
    for name in ("panel", "broken", "strays"):
        (home / name).mkdir(parents=True)
        for expert in "AB":
            lines = "\n".join(",".join(map(str, row)) for row in own_rows(expert))
            if name == "broken":
                lines = lines.replace("Q1,1", "Q1,ask Secret")
            if name != "strays" or expert == "A":
                file = home / name / f"{word} {expert}.csv"
                file.write_text(lines.replace("Secret", word), "utf-8")
    (home / "panel" / f"{word} C.xls").write_text("an old workbook")
    files = sorted((home / "panel").glob("*.csv"))
    options = "--confirmed", f"sheet {word} A", "--weights", "equal"
    cmcore("batch", home, "-o", out / "batch", *options, exits=1)
    (out / "run.json").write_text(cmcore("run", *files, "--json", *options).stdout, "utf-8")
    cmcore("report", *files, "--figures", out / "figures", *options)
    cmcore("report", files[0], "-o", out / "one.html", *options)
    cmcore("report", *files, "--expert", "B", *options)
    for name in ("results.xlsx", "report.html", "expert-B.html"):
        (home / "panel" / f"study.{name}").rename(out / name)
    texts = dict(every_byte(out))
    assert len(texts) > 10
    for path, text in texts.items():
        for private in (word, ascii(word)[1:-1], "vate name", "Telling", tmp_path.name):
            assert private not in text, path
    rows = sheet_rows(out / "batch/summary.xlsx", "Summary")[5:]
    assert sorted((row[0].split()[0], row[1]) for row in rows) == [
        ("Study", "done"),
        ("Study", "failed"),
        ("broken", "failed"),
        ("panel", "done"),
    ]
    cmcore("batch", home, "-o", tmp_path / "named", "--names", *options, exits=1)
    assert f"{word} A.csv" in unpacked(tmp_path / "named/summary.xlsx")


@pytest.mark.parametrize(
    "text", ["Q,lo,mid,hi\nQ1,1,2,3", *(f"Item,5%,50%,95%\n{r}" for r in ("Q1,a,b,c", "Q1,,,", ""))]
)
@pytest.mark.parametrize("files", [1, 2])
def test_files_of_which_none_can_be_read_are_not_named_in_the_summary(tmp_path, text, files):
    (home := tmp_path / "in").mkdir()
    for number in range(files):
        (home / f"Private name {number}.csv").write_text(text)
    said = cmcore("batch", home, "-o", tmp_path / "out", "--workers", 1, exits=1).stderr
    assert "Private name 0" in said
    assert "Private" not in unpacked(tmp_path / "out/summary.xlsx")


@pytest.mark.parametrize("stem", ["private name 1", "PRIVATE_NAME-1 checked"])
def test_an_experts_name_is_known_in_a_files_name_however_it_is_written(tmp_path, stem):
    rows = [f"Private name {n},Q{q},1,{2 + n},9,{q}" for n in (1, 2) for q in (2, 5)]
    file = tmp_path / f"{stem}.csv"
    file.write_text("\n".join(["Name,Item,5%,50%,95%,Realization", *rows]))
    cmcore("run", file)
    assert [path.name for path in tmp_path.glob("*.xlsx")] == ["study.results.xlsx"]


def test_the_checks_of_a_converted_study_name_no_file(panel, tmp_path):
    cmcore("convert", panel, output := tmp_path / "converted.xlsx")
    checks = str(sheet_rows(output, "Checks"))
    assert "did not answer" in checks
    assert "Secret" not in checks and "panel" not in checks
    assert tmp_path.name not in unpacked(output)
    assert sheet_rows(output, "Experts")[1][:2] == ("A", "Secret A"), "a study keeps its names"


def test_a_note_that_quotes_no_name_is_not_withheld(tmp_path):
    write(example_study(), path := tmp_path / "study.xlsx")
    book = load_workbook(path)
    book["Assessments"].row_dimensions[3].hidden = True
    book.save(path)
    checks = json.loads(cmcore("run", path, "--json").stdout)["checks"]
    told = [note["place"] for note in checks if note["found"].startswith("Hidden rows count")]
    assert told == ["Assessments, row 3"]


def test_results_keep_the_confirmations_that_they_need_to_run_again(tmp_path):
    study = example_study()
    items = tuple(replace(i, realization=99999.0) if i.id == "T1" else i for i in study.items)
    write(replace(study, items=items), path := tmp_path / "study.xlsx", problems=[])
    entries = re.findall(r'add "(.*?)" to the setting', cmcore("run", path, exits=1).stderr)
    assert entries
    cmcore("run", path, "--confirmed", "; ".join([*entries, "sheet Secret"]), "--weights", "equal")
    results = tmp_path / "study.results.xlsx"
    assert "Secret" not in unpacked(results)
    cmcore("check", results)
