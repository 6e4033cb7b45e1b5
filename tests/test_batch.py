import multiprocessing
import subprocess
import sys
from concurrent.futures.process import BrokenProcessPool

import pytest
from openpyxl import Workbook

import cmcore
from cmcore.jobs.example import example_study
from cmcore.jobs.workers import in_processes
from tests.commands import cmcore as command
from tests.needs import shared
from tests.office import edited, sheet_rows
from tests.report.studies import NO_ROBUSTNESS, small_study

STUDY = small_study().with_settings(**NO_ROBUSTNESS)


def summary(folder):
    header, *rows = sheet_rows(folder / "summary.xlsx", "Summary")[4:]
    return {row[0]: dict(zip(header, row, strict=True)) for row in rows}


def test_all_real_studies(tmp_path):
    command("batch", shared("studies"), "-o", tmp_path, "--workers", 2)
    rows, carps = summary(tmp_path), cmcore.read(shared("studies", "Erie Carps.dtt"))
    assert len(rows) == len(list(tmp_path.glob("*.results.xlsx"))) == 42
    row = rows["Erie Carps"]
    assert (row["Experts"], row["Seeds"]) == (len(carps.experts), len(carps.seed_ids))
    assert row["Best expert"] == cmcore.score_experts(carps).combined.idxmax()
    assert row["Item: Combined"] == pytest.approx(
        cmcore.decision_maker(carps, weights="item").combined
    )


def test_a_bad_study_stops_no_other(tmp_path):
    cmcore.write(STUDY, tmp_path / "good.json")
    (tmp_path / "bad.csv").write_text(
        "Expert,Item,5%,50%,95%,Realization\nA,p,3,2,4,2\nB,p,1,2,4,2\n"
    )
    result = command("batch", tmp_path, tmp_path / "gone.dtt", "-o", tmp_path / "out", exits=1)
    rows = summary(tmp_path / "out")
    statuses = {name: row["Status"] for name, row in rows.items()}
    assert statuses == {"bad": "failed", "Study 2": "failed", "good": "done"}
    assert "out of order" in rows["bad"]["Cause of failure"]
    assert "out of order" in result.stderr


def test_namesakes_keep_their_own_results(tmp_path):
    paths = [tmp_path / name for name in ("a/s.json", "b/S.json", "b/s.csv")]
    for n, path in enumerate(paths):
        cmcore.write(STUDY.without(experts=STUDY.expert_ids[:n]), path)
    command("batch", *paths, "-o", tmp_path / "out")
    rows = summary(tmp_path / "out").values()
    assert len({row["Results"].lower() for row in rows}) == 3
    assert [len(cmcore.read(tmp_path / "out" / row["Results"]).experts) for row in rows] == [
        8,
        7,
        6,
    ]


def test_one_study_per_sheet(tmp_path):
    book = Workbook()
    book.active.append(["Only a remark"])
    for name in ("North", "South"):
        sheet = book.create_sheet(name)
        sheet.append(["Expert ID", "LabelQuestion", "5%", "50%", "95%", "realization"])
        for row in [
            ("A", 1, 1, 2, 3, 2.5),
            ("A", 2, 1, 2, 3, 1.5),
            ("B", 1, 2, 3, 4),
            ("B", 2, 1, 3, 4),
        ]:
            sheet.append(row)
    book.save(tmp_path / "all.xlsx")
    command("batch", tmp_path / "all.xlsx", "-o", tmp_path)
    assert list(summary(tmp_path)) == ["North", "South"]


@pytest.mark.parametrize("output", [".", "out"])
def test_a_second_run_replaces_only_its_own_untouched_outputs(output, tmp_path):
    cmcore.write(STUDY, tmp_path / "s.xlsx")
    command("forms", tmp_path / "s.xlsx", "-o", tmp_path / "forms")
    folder = tmp_path / output
    command("batch", tmp_path, "-o", folder)
    command("batch", tmp_path, "-o", folder, "--weights", "equal")
    assert list(summary(folder)) == ["s"]
    assert "Global: Combined" not in summary(folder)["s"]
    results = edited(folder / "s.results.xlsx", folder / "s.results.xlsx", {"Items!E2": 2900})
    command("batch", tmp_path, "-o", folder, exits=1)
    assert cmcore.read(results).items[0].realization == 2900


def test_someone_elses_summary_stays(tmp_path):
    cmcore.write(STUDY, tmp_path / "s.json")
    (tmp_path / "summary.xlsx").write_text("mine")
    command("batch", tmp_path / "s.json", "-o", tmp_path, exits=1)
    assert (tmp_path / "summary.xlsx").read_text() == "mine"


def test_a_note_typed_in_the_summary_stays(tmp_path):
    cmcore.write(STUDY, tmp_path / "s.json")
    command("batch", tmp_path, "-o", tmp_path)
    path = edited(tmp_path / "summary.xlsx", tmp_path / "summary.xlsx", {"Summary!A9": "Redo s"})
    assert "may hold someone's work" in command("batch", tmp_path, "-o", tmp_path, exits=1).stderr
    assert sheet_rows(path, "Summary")[8][0] == "Redo s"
    command("batch", tmp_path, "-o", tmp_path, "--force")
    assert list(summary(tmp_path)) == ["s"]


def test_converting_twice_gives_the_same_files(tmp_path):
    cmcore.write(example_study(), tmp_path / "s.xlsx")
    for _ in range(2):
        result = command("batch", tmp_path, "-o", tmp_path / "out", "--to", "dtt", "--force")
        assert sorted(path.name for path in (tmp_path / "out").iterdir()) == ["s.dtt", "s.rls"]
    assert "no Lower bound" in result.stderr
    assert (
        "also an input" in command("batch", tmp_path, "-o", tmp_path, "--to", "csv", exits=1).stderr
    )


def test_a_process_that_dies_costs_only_its_own_task():
    results = dict(in_processes(eval, ["1", "__import__('os')._exit(1)", "1/0", "4", "5"], 2))
    assert [type(results[n]) for n in range(5)] == [
        int,
        BrokenProcessPool,
        ZeroDivisionError,
        int,
        int,
    ]


SLEEPERS = """
import multiprocessing, os, sys, time
from cmcore.jobs.workers import in_processes

def work(seconds):
    os.write(1, b"started\\n")
    time.sleep(seconds)

if __name__ == "__main__":
    multiprocessing.set_start_method(sys.argv[1])
    list(in_processes(work, [60, 60, 0], 3))
"""


@pytest.mark.parametrize("start", multiprocessing.get_all_start_methods())
@pytest.mark.parametrize("end", ["terminate", "kill"])
def test_busy_and_idle_workers_end_with_the_batch(tmp_path, start, end):
    (script := tmp_path / "sleepers.py").write_text(SLEEPERS)
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    batch = subprocess.Popen([sys.executable, script, start], **pipes)
    assert [batch.stdout.readline().strip() for _ in range(3)] == [b"started"] * 3
    getattr(batch, end)()
    # The pipe closes only when the last process that shares it has ended.
    assert batch.communicate(timeout=30)[0] == b""
