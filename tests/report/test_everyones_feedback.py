"""report --expert all, and feedback between rounds."""

import re
from dataclasses import replace

import numpy as np
import pytest
from bs4 import BeautifulSoup

from cmcore import analyse, write
from cmcore.jobs.report import write_feedback, write_report
from cmcore.report.feedback import FeedbackPages
from cmcore.study.study import Expert
from tests.commands import cmcore
from tests.report.studies import random_study, with_answer


def with_ids(study, *ids):
    return replace(study, experts=tuple(Expert(id_, f"Name of {id_}") for id_ in ids))


def test_everyone_who_answered_gets_the_page_that_they_would_get_alone(tmp_path):
    ids = "all", "Xavier", "Yvonne", "Zelig"
    study = with_answer(with_ids(random_study(4, 1, 1), *ids), 3, slice(None), np.nan)
    write(study.with_settings(confirmed="expert all"), tmp_path / "s.xlsx")
    printed = cmcore("report", tmp_path / "s.xlsx", "--expert", "all", "-o", tmp_path / "out")
    assert "Expert 'Zelig' has not answered yet, and got no page." in printed.output
    pages = {file.name: file.read_text("utf-8") for file in (tmp_path / "out").iterdir()}
    assert sorted(pages) == sorted(f"s.expert-{id_}.html" for id_ in ids[:3])
    assert set(re.findall("Xavier|Yvonne|Zelig|Name of", pages["s.expert-Yvonne.html"])) == {
        "Yvonne"
    }
    for id_ in ("all", "Yvonne"):
        cmcore("report", tmp_path / "s.xlsx", "--expert", id_, "-o", tmp_path / "one.html")
        assert (tmp_path / "one.html").read_text("utf-8") == pages[f"s.expert-{id_}.html"]
    named = [tag["id"] for tag in BeautifulSoup(pages["s.expert-all.html"], "html.parser")(id=True)]
    assert len(named) == len(set(named))


def test_what_is_refused_writes_nothing(tmp_path):
    study, kept = tmp_path / "s.xlsx", tmp_path / "s.expert-E2.html"
    write(random_study(3, 1, 0), study)
    kept.write_text("my notes")
    for options, words in [
        ((), "may hold someone's work"),
        (("-o", tmp_path / "one.html"), "a page for each expert"),
        (("-o", kept), "not a folder"),
        (("--only", "targets"), "No expert has answered any target yet."),
    ]:
        assert words in cmcore("report", study, "--expert", "all", *options, exits=1).stderr
    assert "needs --expert" in cmcore("report", study, "--only", "targets", exits=2).stderr
    assert (sorted(tmp_path.iterdir()), kept.read_text()) == ([kept, study], "my notes")


def test_ids_that_differ_in_capitals_get_files_that_windows_keeps_apart(tmp_path):
    files = write_feedback(with_ids(random_study(3, 0, 1), "a", "A", "b"), tmp_path).files
    assert len({file.name.lower() for file in files.values()}) == 3
    assert files["b"] == tmp_path / "study.expert-b.html"


def test_feedback_without_seeds_is_the_same_whatever_the_seeds_are(tmp_path):
    study = random_study(3, 2, 1)
    seeds = tuple(replace(item, question="Secret", realization=1.25) for item in study.items[:2])
    other = with_answer(replace(study, items=(*seeds, study.items[2])), 0, 0, [-2, 0.5, 3])
    first, second = (
        write_feedback(each, tmp_path / name, seeds=False).files["E0"].read_text("utf-8")
        for name, each in [("first", study), ("second", other)]
    )
    assert first == second
    assert first.count("<svg") == 1


@pytest.mark.parametrize(
    ("left", "sections"), [([0], ["Targets"]), ([1], ["Your scores", "Seeds"])]
)
def test_a_part_that_the_expert_has_not_begun_is_not_shown(tmp_path, left, sections):
    write_report(
        with_answer(random_study(4, 1, 1), 0, left, np.nan), tmp_path / "f.html", expert="E0"
    )
    page = BeautifulSoup((tmp_path / "f.html").read_bytes(), "html.parser")
    assert [title.text for title in page("h2")] == [*sections, "Your answers"]


def test_an_experts_own_far_answer_is_marked_in_the_closer_look():
    """With more experts than are drawn."""
    study = with_answer(random_study(60, 0, 2), 1, 0, [-50, 300, 900])
    pages = FeedbackPages(analyse(with_answer(study, 2, 1, np.nan)), "", names=False)
    for expert, is_far in ("E0", False), ("E1", True):
        whole, closer = pages.page(expert).drawings[0].graphs()
        cut = {row for line in closer.lines if line.gid == "beyond" for row in line.y}
        assert (0 in cut) == is_far
        assert not is_far or whole.x_limits[1] > 900
    assert pages.page("E2").drawings[1].graphs()[0].unanswered == [0]
