"""An item whose cells show percentages has results that show percentages."""

import json

import pytest
from bs4 import BeautifulSoup
from openpyxl import Workbook, load_workbook

from tests.commands import cmcore

ANSWERS = {"A": [0.1, 0.25, 0.405], "B": [0.2, 0.3, 0.5]}
ONLY_A = "--user-weights", "A=1", "--robustness-experts", 0


@pytest.fixture(params=["", "of the dike's length"])
def study(tmp_path, request):
    book = Workbook()
    book.active.append(["Expert", "Item", "5%", "50%", "95%", "Unit", "Realization"])
    for expert, values in ANSWERS.items():
        book.active.append([expert, "share", *values, request.param])
        for cell in book.active[book.active.max_row][2:5]:
            cell.number_format = "0.0%"
        book.active.append([expert, "depth", *(100 * value for value in values), "m", 26])
    book.save(tmp_path / "study.xlsx")
    return tmp_path / "study.xlsx"


def test_the_results_workbook_shows_them_and_reads_back_the_same(study):
    first = json.loads(cmcore("run", study, "--json", *ONLY_A).stdout)
    assert first["quantiles"][0]["50%"] == 0.25
    results = study.with_suffix(".results.xlsx")
    book = load_workbook(results)
    shown = {row[0].value: row[3] for row in book["DM quantiles"].iter_rows(min_row=6)}
    assert (shown["share"].value, shown["share"].number_format) == (0.25, "#,##0.0%")
    assert "%" not in shown["depth"].number_format
    assert book["DM distributions"]["C6"].number_format.endswith("%")
    assert [book["Assessments"][cell].number_format for cell in ("E2", "E3")] == ["0.0%", "General"]
    share = next(row for row in book["Explorer data"].values if row[0] == "share")
    assert share[3].startswith(" (%") and 40.5 in share

    cmcore("run", results, "-o", study.with_name("again.xlsx"))
    assert (
        load_workbook(study.with_name("again.xlsx"))["DM quantiles"]["D6"].number_format[-1] == "%"
    )


def test_the_report_shows_them_with_equal_weights_beside(study):
    """With equal weights the median solves (0.45/0.155 + 0.45/0.1)(x − 0.25) = 0.225: 28.04%."""
    cmcore("report", study, *ONLY_A)
    page = BeautifulSoup(study.with_suffix(".report.html").read_text("utf-8"), "html.parser")
    table = page.select_one("table.answer")
    assert (
        table.caption.text
        == "Table 1. The pooled answer, and beside it the answer with equal weights"
    )
    row = {th.text: td.text for th, td in zip(table("th"), table("td"), strict=True)}
    assert [row[key] for key in ("5%", "50%", "95%", "Equal 50%")] == [
        *("10.0%", "25.0%", "40.5%"),
        "28.0%",
    ]
    assert {"20%", "40%"} <= {text.text for text in page.select("svg text")}
