"""Files of format 1 read whole, and give the numbers that they gave when they were released."""

import json
from dataclasses import replace
from pathlib import Path

import pytest
from openpyxl import load_workbook

from cmcore import read
from cmcore.forms.merging import merge_forms
from cmcore.forms.wording import wording_problems
from tests.commands import cmcore
from tests.released.expecting import as_plain, assert_holds

WORKBOOK = Path(__file__).with_name("format-1.xlsx")
EXPECTED = json.loads(WORKBOOK.with_suffix(".json").read_text("utf-8"))
# The same study with its results, a hidden copy of its inputs, and numbers as level headers.
COMPUTED = WORKBOOK.with_name("format-1-computed.xlsx")
either_workbook = pytest.mark.parametrize("path", [WORKBOOK, COMPUTED], ids=lambda path: path.stem)


@either_workbook
def test_it_reads_whole(path):
    study = read(path)
    assert_holds(as_plain(study), EXPECTED["study"])
    assert study.levels == (0.05, 0.5, 0.95)
    assert not study.notes
    assert not list(wording_problems(study))


@either_workbook
def test_it_gives_the_same_results(path, tmp_path):
    run = cmcore("run", path, "--json", "-o", tmp_path / "results.xlsx")
    assert_holds(json.loads(run.stdout), EXPECTED["results"])


@pytest.mark.parametrize("name", ["form-text-levels.xlsx", "form-number-levels.xlsx"])
def test_a_questionnaire_that_is_out_still_collects(name, tmp_path):
    form = load_workbook(WORKBOOK.with_name(name))
    (row,) = (row for row in form["Questions"] if "Share of residents" in str(row[1].value))
    for cell, value in zip(row[-4:-1], [11, 22, 33], strict=True):
        cell.value = value
    form.save(tmp_path / "returned.xlsx")
    output = tmp_path / "answered.xlsx"
    old = read(WORKBOOK)
    described = replace(old, items=tuple(replace(i, background="In town.") for i in old.items))
    notes = merge_forms(described, [tmp_path / "returned.xlsx"]).notes
    assert "no background here, and item 'T5' has one now" in str(notes)
    cmcore("collect", WORKBOOK, tmp_path / "returned.xlsx", "-o", output, "--replace")
    study = read(output)
    answer = study.values[study.expert_ids.index("E2"), study.item_ids.index("T5")]
    assert answer.tolist() == [11, 22, 33]
