"""The benchmark's own checks must be able to fail. Nothing here is timed."""

import numpy as np
import pytest

import cmcore
from benchmarks.agreement import compare
from benchmarks.markdown import fill
from benchmarks.studies import made_up
from benchmarks.targets import Target, targets_table
from benchmarks.timing import process, python


def test_a_table_is_replaced_between_its_markers_only(tmp_path):
    page = tmp_path / "page.md"
    page.write_text("Before\n<!-- a -->\nold\n<!-- /a -->\nAfter\n")
    fill(page, "a", "first")
    fill(page, "a", "second")
    with pytest.raises(SystemExit, match="lacks <!-- b -->"):
        fill(page, "b", "third")
    assert page.read_text() == "Before\n<!-- a -->\n\nsecond\n\n<!-- /a -->\nAfter\n"


def test_an_unexplained_difference_from_anduryl_stops_the_benchmark():
    ours, same, other = np.ones((2, 3)), [1, 1, 1], [1, 1, 1.001]
    cases = [("A",), ("B",)]
    assert compare("S", cases, ours, {"scores": [same, other], "aligned": [same, same]}) == (1, 1)
    with pytest.raises(SystemExit, match=r"without \('B',\)"):
        compare("S", cases, ours, {"scores": [same, other], "aligned": [same, other]})


def test_a_missed_target_is_shown_as_missed():
    rows = targets_table([Target("a", "b", 2, 1, 2.5), Target("a", "b", 3, 1, 2.5)]).splitlines()
    assert rows[2].endswith("| 2× | 2.5×: met |")
    assert rows[3].endswith("| 3× | 2.5×: **missed** |")


def test_a_failing_command_is_not_timed():
    with pytest.raises(SystemExit, match="broken"):
        process(python("-c", "raise SystemExit('bro' + 'ken')"))


def test_peak_memory_is_the_commands_own():
    assert process(python("-c", "pass")).megabytes < 40
    assert 100 < process(python("-c", "b'x' * 100_000_000")).megabytes < 140


def test_the_made_up_study_is_valid():
    study = made_up(experts=20, seeds=10, targets=30)
    assert cmcore.decision_maker(study).quantiles.notna().to_numpy().sum() == 40 * 3
