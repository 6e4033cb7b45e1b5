"""cmcore report: its files, and what it refuses."""

import subprocess
import sys
from xml.etree import ElementTree

import pytest
from PIL import Image

from cmcore import write
from cmcore.jobs.report import write_report
from cmcore.study.settings import Rule
from tests.commands import cmcore
from tests.report.studies import NO_ROBUSTNESS, awkward_study, random_study


@pytest.fixture
def study(tmp_path):
    path = tmp_path / "study.xlsx"
    write(random_study(2, 1, 1, decision_makers=(Rule("Equal", "equal"),), **NO_ROBUSTNESS), path)
    return path


def test_options_override_the_settings(study, tmp_path):
    cmcore("report", study, "--weights", "best", "--overshoot", "0.25")
    text = (tmp_path / "study.report.html").read_text("utf-8")
    assert "call it Best expert" in text
    assert ">0.25<" in text
    assert tmp_path.name not in text


def test_it_replaces_only_its_own_unedited_report(study, tmp_path):
    report = tmp_path / "out.html"
    cmcore("report", study, "-o", report)
    original = report.read_bytes()
    cmcore("report", study, "-o", report)
    assert report.read_bytes() == original
    for work in (original.replace(b"Findings", b"Results"), original + b"PS", b""):
        report.write_bytes(work)
        assert "--force" in cmcore("report", study, "-o", report, exits=1).stderr
        assert report.read_bytes() == work
    cmcore("report", study, "-o", report, "--force")
    assert report.read_bytes() == original


def test_figures_replace_only_their_own_unedited_files(study, tmp_path):
    folder, report = tmp_path / "figures", tmp_path / "study.report.html"
    cmcore("report", study, "--figures", folder)
    assert len(list(folder.glob("*.svg"))) == report.read_text("utf-8").count("<svg") == 7
    figure = folder / "item-002-Q1.svg"
    before = figure.read_bytes()
    cmcore("report", study, "--figures", folder, "--overshoot", "0.5")
    assert figure.read_bytes() != before
    figure.write_bytes(b"retouched")
    report.unlink()
    assert figure.name in cmcore("report", study, "--figures", folder, exits=1).stderr
    assert (figure.read_bytes(), report.exists()) == (b"retouched", False)
    cmcore("report", study, "--figures", folder, "--force")
    assert figure.read_bytes() == before


@pytest.mark.parametrize(("kind", "start"), [("pdf", b"%PDF"), ("png", b"\x89PNG")])
def test_other_figure_formats(study, tmp_path, kind, start):
    cmcore("report", study, "--expert", "E1", "--figures", tmp_path, "--figure-format", kind)
    assert (tmp_path / f"expert-E1.item-001-Q0.{kind}").read_bytes().startswith(start)
    assert (tmp_path / "study.expert-E1.html").exists()
    figure = tmp_path / f"expert-E1.item-001-Q0.{kind}"
    if kind == "png":
        Image.open(figure).verify()
    cmcore("report", study, "--expert", "E1", "--figures", tmp_path, "--figure-format", kind)


def test_ids_cannot_steer_file_names(tmp_path):
    folder = tmp_path / "a" / "figures"
    write_report(awkward_study(), tmp_path / "r.html", expert="</svg>", figures=folder)
    figures = list(tmp_path.rglob("*.svg"))
    assert [figure.parent for figure in figures] == [folder] * 7
    assert all(ElementTree.parse(figure).getroot().tag.endswith("svg") for figure in figures)


def test_every_problem_comes_at_once_and_nothing_is_written(study, tmp_path):
    arguments = "-o", tmp_path / "r.pdf", "--expert", "E9", "--robustness-dm", "Nobody"
    errors = cmcore("report", study, *arguments, exits=1).stderr
    assert all(words in errors for words in (".html", "'E9'", "E0, E1", "'Nobody'"))
    assert "not a folder" in cmcore("report", study, "--figures", study, exits=1).stderr
    cmcore("report", study, "--figure-format", "png", exits=2)
    assert list(tmp_path.iterdir()) == [study]


def test_only_the_report_imports_matplotlib(study):
    script = """
import sys
from cmcore.cli import app
for command in sys.argv[1:]:
    app(command.split(), standalone_mode=False)
    print("LOADED", *(name in sys.modules for name in ("matplotlib", "matplotlib.pyplot")))
"""
    commands = ["report --help", "new new.xlsx", "check study.xlsx", "run study.xlsx"]
    commands += ["convert study.xlsx study.dtt", "report study.xlsx"]
    printed = subprocess.check_output(
        [sys.executable, "-c", script, *commands], cwd=study.parent, text=True
    )
    loaded = [line for line in printed.splitlines() if line.startswith("LOADED")]
    assert loaded == ["LOADED False False"] * 5 + ["LOADED True False"]
