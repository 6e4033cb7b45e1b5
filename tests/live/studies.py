"""Studies as workbooks, and what headless mode makes of them."""

from dataclasses import replace

import pytest
from openpyxl import load_workbook

import cmcore
from benchmarks.studies import made_up
from cmcore.jobs.example import example_study
from cmcore.jobs.run import run_study
from cmcore.results.sheets import RESULT_SHEET_NAMES
from cmcore.sheets.explorer.data import DATA_SHEET
from tests.needs import shared
from tests.rig.excel import trimmed

COMPARED = ("Start", DATA_SHEET, *RESULT_SHEET_NAMES)


def small_study(ids=("A", "B", "C"), seeds=4):
    """A corner of the example. The rig is slow, and most behaviour shows on little."""
    study = example_study()
    kept = (*study.seed_ids[:seeds], "T1")
    study = study.without(study.expert_ids[len(ids) :], set(study.item_ids) - set(kept))
    experts = (replace(expert, id=id_) for expert, id_ in zip(study.experts, ids, strict=True))
    return replace(study, experts=tuple(experts))


def long_study():
    """Its cross-validation takes minutes."""
    return made_up(experts=40, seeds=22, targets=1)


def named_study(name):
    if name == "example":
        return example_study()
    return cmcore.read(shared("studies", f"{name}.dtt"))


def saved(study, folder, name="my study.xlsx"):
    path = folder / "R&D's files" / name
    cmcore.write(study, path)
    return path


def headless(path, **settings):
    """The rows of each result sheet that `cmcore run` writes."""
    output = path.with_name("headless.xlsx")
    run_study(cmcore.read(path).with_settings(**settings), output, force=True)
    book = load_workbook(output, data_only=True, read_only=True)
    sheets = {name: trimmed(book[name].values) for name in COMPARED if name in book}
    book.close()
    # A button has no need to name the file in which a problem is.
    for row in sheets["Checks"]:
        row[1:2] = [where and where.removeprefix(f"{path.name}, ") for where in row[1:2]]
    return sheets


def nearly(rows):
    """A file keeps 16 digits."""
    return [[pytest.approx(c, 1e-12, 0) if type(c) is float else c for c in row] for row in rows]


def assert_same_results(book, expected):
    assert expected.keys() >= {"Start", "Scores", DATA_SHEET}
    for name in expected:
        for found, row in zip(book.rows(name), nearly(expected[name]), strict=True):
            assert found == row, name
