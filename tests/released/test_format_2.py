"""A workbook of format 2, with its results: rounds, a panel, quantities, dependence and shares."""

import json
from pathlib import Path

from cmcore import read
from tests.commands import cmcore
from tests.released.expecting import as_plain, assert_holds

WORKBOOK = Path(__file__).with_name("format-2.xlsx")
EXPECTED = json.loads(WORKBOOK.with_suffix(".json").read_text("utf-8"))


def test_it_reads_whole():
    study = read(WORKBOOK)
    assert_holds(as_plain(study), EXPECTED["study"])
    assert not study.notes


def test_it_gives_the_same_results(tmp_path):
    run = cmcore("run", WORKBOOK, "--json", "--no-fits", "-o", tmp_path / "results.xlsx")
    assert_holds(json.loads(run.stdout), EXPECTED["results"])
    # NumPy does not promise the same draws in every version.
    assert_holds(json.loads(run.stdout), EXPECTED["drawn"], rel=0.03)
