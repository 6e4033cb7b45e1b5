"""An analysis or an input table is added in one place, as docs/architecture.md says.

Each test edits a copy of the package, and uses that copy as a user would.
"""

import json
import os
import re
import shutil
import subprocess
import sys

import openpyxl
import pytest

from tests.needs import ROOT

TOY_TABLE = """= (QUANTITIES, DEPENDENCE,
    InputTable("Sites", (
        InputColumn("id", "Site", "id", 12, "A short id.", "location"),
        InputColumn("depth", "Depth", "number", 12, "In metres."),
    )),
)"""


@pytest.fixture
def copy(tmp_path):
    for folder in "cmcore", "addin":
        shutil.copytree(ROOT / folder, tmp_path / "source" / folder)
    shutil.copy(ROOT / "tests/released/format-1.xlsx", tmp_path / "study.xlsx")
    return tmp_path / "source" / "cmcore"


def edit(path, old, new):
    text = path.read_text("utf-8")
    assert text.count(old) == 1
    path.write_text(text.replace(old, new), "utf-8")


def run(package, *arguments, exits=0):
    done = subprocess.run(
        [sys.executable, "-m", "cmcore", *arguments],
        cwd=package.parent.parent,
        env=os.environ | {"PYTHONPATH": str(package.parent)},
        capture_output=True,
        text=True,
    )
    assert done.returncode == exits, done.stderr
    return done


def rows(path, sheet):
    return [
        tuple(cell for cell in row if cell is not None)
        for row in openpyxl.load_workbook(path)[sheet].values
    ]


def test_an_analysis_takes_one_module_and_one_line(copy, tmp_path):
    """The module is the one that the manual shows."""
    manual = (ROOT / "docs/architecture.md").read_text("utf-8")
    module = re.search(r"^```py\n(.*?)^```", manual, re.M | re.S)[1]
    (copy / "analyses/head_count.py").write_text(module, "utf-8")
    edit(copy / "analyses/catalogue.py", '"random_experts",\n', '"random_experts", "head_count",\n')
    sentence = "The panel has 5 experts."

    assert "head_count" not in json.loads(run(copy, "run", "study.xlsx", "--json").stdout)
    printed = json.loads(run(copy, "run", "study.xlsx", "--head-count", "--json").stdout)
    assert printed["head_count"] == [{"experts": 5}]
    assert printed["headline"][-1] == sentence

    results = tmp_path / "study.results.xlsx"
    assert rows(results, "Head count")[-2:] == [("Experts",), (5,)]
    assert ("head_count", "yes", "Count the experts.") in rows(results, "Settings")
    assert any(sentence in str(row) for row in rows(results, "Start"))

    run(copy, "report", results.name, "-o", "report.html", "--figures", "figures")
    page = (tmp_path / "report.html").read_text("utf-8")
    assert "<h2>Head count</h2>" in page and f"<li>{sentence}</li>" in page
    assert (tmp_path / "figures/head-count.svg").exists()


def test_an_input_table_takes_one_description(copy, tmp_path):
    before = json.loads(run(copy, "run", "study.xlsx", "--json").stdout)
    edit(copy / "study/inputs.py", "= (QUANTITIES, DEPENDENCE)", TOY_TABLE)
    # The earlier workbook lacks the table, and the earlier results are still known as ours.
    assert json.loads(run(copy, "run", "study.xlsx", "--json").stdout) == before

    run(copy, "new", "new.xlsx", "--example")
    assert rows(tmp_path / "new.xlsx", "Sites") == [("Site", "Depth")]
    book = openpyxl.load_workbook(tmp_path / "new.xlsx")
    book["Sites"]["A1"] = "Location"
    book["Sites"].append(["north", "deep"])
    book.save(tmp_path / "new.xlsx")
    assert "Sites!B2: Depth of" in run(copy, "run", "new.xlsx", exits=1).stderr

    book["Sites"]["B2"] = "2,5"
    book.save(tmp_path / "new.xlsx")
    run(copy, "run", "new.xlsx")
    assert rows(tmp_path / "new.results.xlsx", "Sites") == [("Site", "Depth"), ("north", 2.5)]
    assert "no place for Sites" in run(copy, "convert", "new.xlsx", "new.csv").stderr
