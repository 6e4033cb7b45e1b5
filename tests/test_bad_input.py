"""Bad input through the command line: exit 1, the cell named, and no results file."""

import os
import shutil
from datetime import datetime

import pytest

from cmcore.sheets.inputs import RULES_ROW
from tests.commands import cmcore
from tests.office import edited

ALPHA, WEIGHTS = f"Settings!C{RULES_ROW + 1}", f"Settings!B{RULES_ROW + 3}"
VERSION = f"Settings!B{RULES_ROW - 2}"

# The cells to change in the example, then the place and the words that the message must have.
CASES = {
    "reversed": ({"Assessments!C2": 99999}, "Assessments!C2", "99999"),
    "tied": ({"Assessments!C2": 7, "Assessments!D2": 7}, "Assessments!C2", "spread_ties"),
    "text": ({"Assessments!D3": "about 30"}, "Assessments!D3", "about 30"),
    "date": ({"Assessments!D4": datetime(2024, 3, 1)}, "Assessments!D4", "date"),
    "TRUE": ({"Items!E2": True}, "Items!E2", "TRUE"),
    "error cell": ({"Items!E3": "#N/A"}, "Items!E3", "#N/A"),
    "formula with no value": ({"Items!E4": "=90+4"}, "Items!E4", "formula"),
    "not positive on log": ({"Assessments!C7": 0}, "Assessments!C7", "log"),
    "unknown expert": ({"Assessments!A20": "E99"}, "Assessments!A20", "E99"),
    "unknown item": ({"Assessments!B21": "S99"}, "Assessments!B21", "S99"),
    "duplicate expert": ({"Experts!A10": "E1"}, "Experts!A10", "E1"),
    "duplicate item": ({"Items!A19": "T1"}, "Items!A19", "T1"),
    "duplicate answer": ({"Assessments!B10": "S01"}, "Assessments", "S01"),
    "alpha above every score": ({ALPHA: 0.99}, ALPHA, "0.99"),
    "zero user weights": ({WEIGHTS: "user", "Experts!D2": 0}, WEIGHTS, "zero"),
    "too few seeds": (
        {f"Assessments!{column}{row}": None for column in "CDE" for row in range(2, 12)},
        "Experts!A2",
        "E1",
    ),
    "stray level": ({"Assessments!F1": "99%", "Assessments!F5": 999}, "Assessments!F5", "99%"),
    "bad setting": ({"Settings!B4": 7}, "Settings!B4", "power"),
    "newer format": ({VERSION: 99}, VERSION, "99"),
}


@pytest.fixture(scope="module")
def example(tmp_path_factory):
    cmcore("new", path := tmp_path_factory.mktemp("example") / "example.xlsx", "--example")
    return path


def errors_of(path):
    before = set(path.parent.iterdir())
    run, check = cmcore("run", path, exits=1), cmcore("check", path, exits=1)
    assert (run.stdout, set(path.parent.iterdir())) == ("", before)
    assert set(run.stderr.splitlines()) <= set(check.stderr.splitlines())
    return run.stderr.splitlines()


def has(errors, place, words):
    return any(place in error and words in error for error in errors)


@pytest.mark.parametrize("case", CASES)
def test_each_kind_of_bad_input(example, tmp_path, case):
    changes, place, words = CASES[case]
    errors = errors_of(edited(example, tmp_path / "bad.xlsx", changes))
    assert has(errors, place, words), errors


def test_every_problem_comes_at_once(example, tmp_path):
    cases = [CASES[name] for name in ("reversed", "text", "error cell", "zero user weights")]
    changes = {cell: value for case in cases for cell, value in case[0].items()}
    errors = errors_of(edited(example, tmp_path / "bad.xlsx", changes))
    assert all(has(errors, place, words) for _, place, words in cases), errors


def test_files_that_cannot_be_read(example, tmp_path):
    (tmp_path / "cut.xlsx").write_bytes(example.read_bytes()[:5000])
    (tmp_path / "empty.xlsx").touch()
    cmcore("new", tmp_path / "blank.xlsx")
    for name in ("cut.xlsx", "empty.xlsx", "absent.xlsx", "blank.xlsx"):
        assert has(errors_of(tmp_path / name), name, "Error")


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX permissions")
def test_a_locked_file(example, tmp_path, monkeypatch):
    cmcore("check", example)  # Imports what it needs, while it may still read everything.
    shutil.copy(example, locked := tmp_path / "locked.xlsx")
    locked.chmod(0)
    tmp_path.chmod(0o777)
    monkeypatch.chdir(tmp_path)
    user = os.geteuid()
    os.seteuid(user or 65534)  # Root may read anything, so it reads as nobody.
    try:
        message = cmcore("check", locked.name, exits=1).stderr
    finally:
        os.seteuid(user)
    assert "locked.xlsx" in message and "Permission denied" in message
