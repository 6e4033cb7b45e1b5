"""new, run, check and convert."""

import json
import subprocess
import sys
from dataclasses import replace
from zipfile import ZipFile

import pytest
from openpyxl import load_workbook

from cmcore import __version__, decision_maker, read
from cmcore.analyses.catalogue import SETTING_OPTIONS
from cmcore.jobs.example import example_study, worked_example
from cmcore.sheets.styles import FAULT
from cmcore.xlsx.workbook import write_workbook
from tests.commands import cmcore
from tests.needs import shared
from tests.office import edited, sheet_rows


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    cmcore("new", "study.xlsx", "--example")
    return tmp_path


def scores(*arguments):
    return {
        row["id"]: row for row in json.loads(cmcore("run", *arguments, "--json").stdout)["scores"]
    }


def test_erie_carps():
    cmcore("convert", shared("studies", "Erie Carps.dtt"), "carp.xlsx")
    assert "Global gives expert 4 all the weight" in cmcore("run", "carp.xlsx").stdout
    rows = {row[0]: row for row in sheet_rows("carp.results.xlsx", "Scores")}
    found = dict(zip(rows["Expert or DM"], rows["Global"], strict=True))
    assert found["Calibration"] == pytest.approx(0.7605, abs=5e-5)
    assert found["Information (seeds)"] == pytest.approx(0.8562, abs=5e-5)
    assert next(row[1] for row in sheet_rows("carp.results.xlsx", "Weights") if row[0] == "4") == 1


def test_run_prints_the_scores_and_leaves_its_input_alone(folder):
    before = (folder / "study.xlsx").read_bytes()
    result = cmcore("run", "study.xlsx")
    dm = decision_maker(worked_example())
    line = next(line for line in result.stdout.splitlines() if line.startswith("Global  "))
    assert line.split()[1:3] == [f"{dm.calibration:.4f}", f"{dm.information_all:.4f}"]
    assert "study.results.xlsx" in result.stderr
    cmcore("run", "study.xlsx", "-o", "study.xlsx", "--force", exits=1)
    cmcore("convert", "study.xlsx", "study.xlsx", "--force", exits=1)
    cmcore("new", "study.xlsx", exits=1)
    assert (folder / "study.xlsx").read_bytes() == before


def test_a_study_workbook_is_not_taken_for_results():
    cmcore("new", "other.xlsx", "--example")
    assert "--force" in cmcore("run", "study.xlsx", "-o", "other.xlsx", exits=1).stderr


@pytest.mark.parametrize(
    ("options", "name", "same"),
    [
        ("--overshoot 0.3 --power 0.5", "Global", {"overshoot": 0.3, "power": 0.5}),
        ("--accuracy ks", "Global", {"accuracy": "ks"}),
        ("--weights item --alpha 0.05", "Item", {"weights": "item", "alpha": 0.05}),
        ("--range-from weighted", "Global", {"range_from": "weighted"}),
        (
            "--pool quantiles --group Hydrology",
            "Global",
            {"pool": "quantiles", "group": "Hydrology"},
        ),
        (
            "--user-weights E1=1,E2=3",
            "User",
            {"weights": "user", "user_weights": {"E1": 1, "E2": 3}},
        ),
    ],
)
def test_options_override_settings_and_the_results_run_again_to_the_same(options, name, same):
    found = scores("study.xlsx", *options.split())
    assert found[name]["combined"] == pytest.approx(
        decision_maker(example_study(), **same).combined
    )
    assert scores("study.results.xlsx") == found


def test_analyses_switch_on_and_off():
    options = "--cross-validation --sizes 2,11 --random-experts --scrambles 20 --seed 3"
    cmcore("run", "study.xlsx", *options.split(), "--no-discrepancy", "--robustness-items", "0")
    sheets = set(load_workbook("study.results.xlsx").sheetnames)
    assert {"Cross-validation", "Random experts", "Robustness experts"} <= sheets
    assert not {"Discrepancy", "Robustness items"} & sheets
    settings = read("study.results.xlsx").settings
    assert (settings.sizes, settings.scrambles, settings.seed) == ((2, 11), 20, 3)


@pytest.mark.parametrize(
    "options",
    [
        "--power 2",
        "--weights heavy",
        "--sizes x",
        "--user-weights E1",
        "--user-weights E1=1,E1=2",
        "--levels x",
    ],
)
def test_a_mistyped_option_is_bad_usage(options):
    assert options.split()[0] in cmcore("run", "study.xlsx", *options.split(), exits=2).stderr


def test_names_are_copied_only_when_asked(folder):
    edited("study.xlsx", "named.xlsx", {"Experts!B2": "Secret Name"})
    for options in ([], ["--names"]):
        printed = cmcore("run", "named.xlsx", "--json", *options).output
        with ZipFile(folder / "named.results.xlsx") as file:
            assert any(b"Secret" in file.read(part) for part in file.namelist()) == bool(options)
        assert "Secret" not in printed


def test_an_id_cannot_steer_the_terminal(folder):
    study = example_study()
    experts = (replace(study.experts[0], id="[red]x\x9b2J"), *study.experts[1:])
    write_workbook(folder / "odd.xlsx", replace(study, experts=experts))
    printed = cmcore("run", "odd.xlsx").output
    assert "[red]x" in printed
    assert "\x9b" not in printed


def test_check_counts_and_writes_nothing(folder):
    result = cmcore("check", "study.xlsx")
    assert result.stdout == "Ready to run: 8 experts, 12 seeds, 13 targets; 0 errors, 1 note.\n"
    assert "S09" in result.stderr
    assert [path.name for path in folder.iterdir()] == ["study.xlsx"]


def test_a_study_with_faults_converts_with_its_cells_marked(folder):
    edited("study.xlsx", "bad.xlsx", {"Assessments!C3": 999})
    assert "999" in cmcore("convert", "bad.xlsx", "mend.xlsx").stderr
    sheet = load_workbook("mend.xlsx")["Assessments"]
    marked = {c.coordinate for row in sheet for c in row if c.fill.fgColor.rgb[2:] == FAULT.fill}
    assert {"C3"} <= marked <= {"C3", "D3", "E3"}
    assert any(
        str(row[1]).startswith("Assessments!C3") for row in sheet_rows("mend.xlsx", "Checks")
    )
    edited("mend.xlsx", "mend.xlsx", {"Assessments!C3": 19})
    cmcore("run", "mend.xlsx")


def test_a_cell_that_cannot_be_read_is_not_converted_to_an_empty_one(folder):
    edited("study.xlsx", "bad.xlsx", {"Items!E2": "#N/A"})
    assert "Items!E2" in cmcore("convert", "bad.xlsx", "out.xlsx", exits=1).stderr
    assert not (folder / "out.xlsx").exists()


def test_ctrl_c_while_writing_leaves_nothing(folder, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr("cmcore.xlsx.pages.sheet_data", interrupt)
    assert "Stopped" in cmcore("run", "study.xlsx", exits=130).stderr
    assert [path.name for path in folder.iterdir()] == ["study.xlsx"]


def test_progress_goes_to_standard_error(monkeypatch):
    monkeypatch.setattr(sys.modules["cmcore.cli.terminal"], "_QUIET_SECONDS", 0)
    result = cmcore("run", "study.xlsx", "--json", "--random-experts", "--scrambles", "77")
    assert "77/77" in result.stderr
    assert "scores" in json.loads(result.stdout)


@pytest.mark.parametrize("option", ["--help", "--version"])
def test_help_and_version_load_nothing_heavy(option):
    command = [sys.executable, "-X", "importtime", "-m", "cmcore", option]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert not {"numpy", "openpyxl", "pandas", "rich"} & set(done.stderr.split())


def test_the_version_is_shown():
    assert cmcore("--version").stdout == f"cmcore {__version__}\n"


def test_every_setting_has_an_option():
    shown = cmcore("run", "--help").stdout
    assert all(f"--{name.replace('_', '-')} " in shown for name in SETTING_OPTIONS)
