"""docs/papers.md: its commands run, and the papers' numbers are where it says."""

import re
import shlex
import shutil
from contextlib import chdir
from functools import cache
from io import BytesIO

import matplotlib
import pytest
from openpyxl import load_workbook

from tests.commands import cmcore as command
from tests.model.test_reference import reference
from tests.needs import ROOT, shared

PAGE = (ROOT / "docs" / "papers.md").read_text("utf-8")
PAPERS = {"anduril": "ANDURIL", "carp": "Asian carp"}
NUMBERED = r"(?:Table|Figure) \d+"
HEADERS = {
    "calibration": "Calibration",
    "information_all": "Information (all)",
    "information_seed": "Information (seeds)",
    "combined": "Combined",
    "lower": "Range from",
    "upper": "Range to",
    **{
        f"{figure}_{key}": f"{figure.capitalize()} ({word})"
        for figure in ("discrepancy", "divergence")
        for key, word in [("all", "all"), ("seed", "seeds")]
    },
}


def table_rows(heading):
    section = PAGE.split(f"\n## {heading}\n")[1].split("\n## ")[0]
    return [row.split("|")[1:-1] for row in re.findall(r"^\|.*", section, re.M)[2:]]


def promises(paper):
    """The files and the sheets of each table and figure."""
    return {
        name: [re.findall("`(.*?)`", cell) for cell in cells]
        for names, _, *cells in table_rows(PAPERS[paper])
        for name in re.findall(NUMBERED, names)
    }


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("papers")
    (folder / "studies").mkdir()
    for path in shared("studies").iterdir():
        if path.stem in ("puig-gdp", "Erie Carps"):
            shutil.copy(path, folder)
        elif path.stem in ("Daniela", "EffusiveErupt", "Arkansas"):
            shutil.copy(path, folder / "studies")
    matplotlib.use("Agg")
    with chdir(folder):
        for language, code in re.findall(r"^```(\w+)\n(.*?)^```", PAGE, re.M | re.S):
            if language == "py":
                exec(code, {})
            else:
                for program, *arguments in map(shlex.split, code.splitlines()):
                    assert program == "cmcore"
                    command(*arguments)
    matplotlib.pyplot.close("all")
    return folder


@cache
def workbook(path):
    return load_workbook(BytesIO(path.read_bytes()), read_only=True)


@cache
def rows_of(path, sheet):
    return list(workbook(path)[sheet].values)


def cell(path, sheets, labels, header):
    """Under the header, in the first row that starts with the labels."""
    for sheet in sheets:
        column = None
        for row in rows_of(path, sheet):
            if header in row[1:] and all(isinstance(text, str | None) for text in row):
                column = row.index(header, 1)
            elif column and list(row[: len(labels)]) == labels:
                return row[column]
    raise LookupError(path.name, sheets, labels, header)


def found(folder, paper, table, setup, row, figure, **_):
    files, sheets = promises(paper)[f"Table {table}"]
    (file,) = files if len(files) == 1 else set(files) & {f"{setup}.xlsx"}
    maker = {"DM2": "Item", "DM3": "Equal", "equal": "Equal", "DM5": "User"}.get(setup, "Global")
    labels, header = [maker if row == "DM" else row or "(none)"], HEADERS.get(figure, figure)
    if figure == "weight_with_dm":
        labels, header = ["The DM itself"], f"{maker}, with DM"
    elif figure.startswith("weight of "):
        labels, header = [maker, row], figure.removeprefix("weight of ")
    return cell(folder / file, sheets, labels, header)


@pytest.mark.parametrize(
    ("paper", "text"),
    [("anduril", "anduril-supplement.txt"), ("carp", "asian-carp-supplement.txt")],
)
def test_every_table_and_figure_is_made_or_explained(paper, text):
    mentioned = set(re.findall(NUMBERED, shared("papers", text).read_text("utf-8")))
    # These are slips for Figure 3 and Table 5.
    mentioned -= {"Figure 5", "Table 6"} if paper == "carp" else set()
    rows = table_rows("What cannot be made")
    explained = [which.strip() for whose, which, _ in rows if whose.strip() == PAPERS[paper]]
    assert sorted([*promises(paper), *explained]) == sorted(mentioned)


@pytest.mark.parametrize("paper", PAPERS)
def test_every_file_and_sheet_is_there(folder, paper):
    for files, sheets in promises(paper).values():
        assert files and all((folder / file).stat().st_size for file in files)
        for file in (file for file in files if file.endswith(".xlsx")):
            assert sheets and all(len(rows_of(folder / file, sheet)) > 6 for sheet in sheets)


def test_the_published_numbers_are_in_those_sheets(folder):
    rows = reference("papers.csv")
    assert len(rows) == 575
    for row in rows:
        published = pytest.approx(float(row["published"]), abs=float(row["tolerance"]))
        assert found(folder, **row) == published, row


@pytest.mark.parametrize(
    ("paper", "figure", "words"),
    [
        ("anduril", 3, ["infla_2000-201", "DM1", "DM5"]),
        ("anduril", 4, ["A20", "DM1", "DM5"]),
        ("anduril", 11, ["infla_2000-201", "DM1", "DM2", "DM3", "through its quantiles"]),
        ("anduril", 12, ["Calibration", "Seeds left out", "Geometric mean", "Original"]),
        ("anduril", 13, ["Information (seeds)"]),
        ("anduril", 14, ["Information (all)"]),
        ("carp", 2, ["Daniela (7)", "Performance weights win: 2", "Geometric mean: 1.13"]),
        ("carp", 3, ["Ratio, out of sample", "Difference, out of sample", "Below 0: 1"]),
    ],
)
def test_a_figure_shows_what_it_should(folder, paper, figure, words):
    drawn = (folder / promises(paper)[f"Figure {figure}"][0][0]).read_text("utf-8")
    assert [text for text in words if text not in drawn] == []
