"""What the report and the feedback page say, and what they keep to themselves."""

from dataclasses import replace

import numpy as np
import pytest
from bs4 import BeautifulSoup

import cmcore
from cmcore.jobs.report import write_report
from cmcore.problems import Place
from cmcore.report.document import html
from cmcore.results.record import fingerprint
from cmcore.study.settings import Rule
from cmcore.study.study import Expert
from tests.report.studies import (
    NO_ROBUSTNESS,
    awkward_study,
    described,
    random_study,
    small_study,
    with_answer,
)


@pytest.fixture
def page_of(tmp_path):
    def page_of(study, **options):
        write_report(study, tmp_path / "report.html", **options)
        return BeautifulSoup((tmp_path / "report.html").read_bytes(), "html.parser")

    return page_of


def rows(page, key):
    return [[cell.text for cell in row("td")] for row in page.select(f"table.{key} tbody tr")]


def undrawn(study, names=False):
    """The report without its pictures, which is much quicker."""
    page = described(study, names)
    text = html(page, {drawing.name: "" for drawing in page.drawings})
    return page, BeautifulSoup(text, "html.parser")


def with_names(study):
    return replace(study, experts=tuple(replace(e, name=f"Name of {e.id}") for e in study.experts))


def test_the_report_leads_with_the_answer_and_ends_with_the_fingerprint(page_of):
    study = with_names(small_study())
    page = page_of(study)
    first, *_, last = page("section")
    assert first.li.text.startswith("Yearly chance that the north dike fails by piping (T2): the")
    assert first.svg and not first.table
    ((item, question, *quantiles),) = rows(page, "answer")
    unit = quantiles.pop(3)
    assert (item, question, unit) == ("T2", study.items[-1].question, "per year")
    dm = cmcore.decision_maker(study)
    equal = cmcore.decision_maker(study, weights="equal")
    for texts, maker in (quantiles[1:3], dm), (quantiles[4:], equal):
        assert list(map(float, texts)) == pytest.approx(maker.quantiles.loc["T2"][1:], abs=5e-7)
    scores = cmcore.score_experts(study)
    shown = {row[0]: float(row[3]) for row in rows(page, "scores")[:8]}
    assert shown == pytest.approx(dict(scores.information_seed), abs=5e-4)
    assert ["Input fingerprint", fingerprint(study)] in [row[:2] for row in rows(last, "record")]
    assert "Name of" not in str(page)
    ids = [tag["id"] for tag in page.select("[id]")]
    assert len(ids) == len(set(ids))


def test_names_need_the_option():
    assert rows(undrawn(with_names(small_study()), names=True)[1], "names")[0] == [
        "E1",
        "Name of E1",
    ]


def test_file_names_and_the_readers_notes_stay_out(page_of, tmp_path):
    study = random_study(2, 1, 0, decision_makers=(Rule("Equal", "equal"),), **NO_ROBUSTNESS)
    note = cmcore.Problem(
        "columns_not_used", Place(), "These columns are not used: 'Private'.", severity="note"
    )
    study, files = replace(study, notes=(note,)), [tmp_path / "Private.csv", tmp_path / "items.csv"]
    report = str(page_of(study, inputs=files))
    assert "left out, as they may name people: 1." in report
    assert "Private" not in report + str(page_of(study, inputs=files[:1], expert="E0"))
    assert page_of(study, inputs=files[:1]).h1.text == "Private"


def test_users_text_stays_text(page_of):
    page = page_of(awkward_study())
    assert not page.select("script, img, b, i")
    assert page.title.text == page.h1.text == '</title><img src="x">'
    assert rows(page, "answer")[0][:2] == ["<i>T</i>", "<script>alert(1)</script> {{ 7 }}"]
    labels = {text.text for text in page.select("svg text")}
    assert {"<b>bold</b>", "$x^$", "_under", "专家", "</svg>", r"\$5", "_$DM$", "$ per $m"} < labels


def test_feedback_is_the_same_whoever_the_others_are(page_of):
    """So neither their ids, names, groups and order, nor any setting that names them, is in it."""
    study = with_names(small_study())
    order = [6, 2, 7, 0, 5, 1, 3, 4]
    others = [
        study.experts[n] if n == 1 else Expert(f"Other {n}", f"Someone {n}", (f"Group {n}",))
        for n in order
    ]
    disguised = replace(study, experts=tuple(others), values=study.values[order]).with_settings(
        decision_makers=(Rule("Mostly Other 4"), Rule("Own", "user", user_weights={"Other 0": 1}))
    )
    pages = [page_of(each, expert="E2", names=True) for each in (study, disguised)]
    texts = [
        str(page.html).replace(fingerprint(each), "")
        for page, each in zip(pages, (study, disguised), strict=True)
    ]
    assert texts[0] == texts[1]
    assert pages[0].h1.text == "Feedback for expert E2 (Name of E2)"
    assert len(pages[0]("svg")) == 7


def test_feedback_counts_the_experts_own_surprises(page_of):
    study = random_study(2, 3, 0)
    for item, answer in enumerate([[1, 2, 3], [0, 1, 2], [-2, -1, 0]]):
        study = with_answer(study, 0, item, answer)
    page = page_of(with_names(study), expert="E0")
    assert page("li")[1].text == (
        "1 of 3 realizations fell between your 5% and 95% quantiles, where about 3 should; "
        "2 fell below and 0 above."
    )
    assert rows(page, "answers")[2] == ["Q2", "−2", "−1", "0", "0"]
    assert "Name of" not in str(page)


def test_a_huge_study_gets_a_bounded_report_that_says_so():
    study = random_study(60, 40, 70, **NO_ROBUSTNESS, discrepancy=False)
    page, soup = undrawn(study.with_settings(decision_makers=(Rule("Equal", "equal"),)))
    of_items = [drawing for drawing in page.drawings if drawing.name.startswith("item")]
    assert len(of_items) == 100
    assert max(drawing.height for drawing in page.drawings) < 9.5
    assert "Only the first 67 of 70 targets are drawn. Only the 50 experts" in soup.text
    assert (len(rows(soup, "answer")), len(rows(soup, "scores"))) == (70, 61)


ODD_STUDIES = {
    "no seeds": (random_study(3, 0, 1), "accuracy is unknown"),
    "one expert, one seed": (random_study(1, 1, 0), "has no targets"),
    "no median": (random_study(2, 1, 1, (0.1, 0.25, 0.75, 0.9)), "Bars: 10% to 90%"),
    "unanswered": (with_answer(random_study(2, 1, 1), slice(None), 1, np.nan), "no answer"),
    "bayes": (random_study(2, 2, 1, decision_makers=(Rule("B", "bayes"),)), "by a Bayesian rule"),
}


@pytest.mark.parametrize("name", ODD_STUDIES)
def test_odd_studies(page_of, name):
    study, words = ODD_STUDIES[name]
    assert words in page_of(study).text
    assert "nan" not in page_of(study, expert="E0").text.split()
