"""Rationales stand in the report, and nowhere else unless names are asked for."""

from dataclasses import replace

import numpy as np
import pytest
from bs4 import BeautifulSoup

from cmcore import analyse, read, write
from cmcore.report.rationales import rationale_tables
from cmcore.results.privacy import shareable
from cmcore.study.settings import Rule
from cmcore.study.study import Expert, Reply
from tests.commands import cmcore
from tests.report.studies import NO_ROBUSTNESS, random_study
from tests.test_privacy import every_byte


def with_reasons(first, name="Secret Person"):
    """E0 gives a reason in each of two rounds, and E1 one in round 1. E3 is excluded."""
    study = random_study(4, 1, 2, decision_makers=(Rule("Equal", "equal"),), **NO_ROBUSTNESS)
    study = replace(study, experts=(*study.experts[:3], Expert("E3", name, include=False)))
    (own,), (other,) = study.replies("E0", "Q1"), study.replies("E1", "Q1")
    later = Reply(2, (-1.0, 0.0, 1.0), "Reason <b>two</b>")
    return study.with_replies(
        {
            ("E0", "Q1"): [replace(own, rationale=first), later],
            ("E1", "Q1"): [replace(other, rationale="=Reason three")],
        }
    )


@pytest.fixture
def path(tmp_path):
    write(with_reasons("Reason one, as Secret Person said"), tmp_path / "s.xlsx")
    return tmp_path / "s.xlsx"


def test_they_stand_as_text_under_their_target(path):
    assert "--no-rationales" in cmcore("report", path).output
    page = BeautifulSoup(path.with_suffix(".report.html").read_bytes(), "html.parser")
    assert page.header.p.text.endswith("holds the experts' rationales, which may name people.")
    (table,) = page.select("table.rationales")
    assert [[cell.text for cell in row("td")] for row in table.tbody("tr")] == [
        ["E0", "1", "Reason one, as [name] said"],
        ["E0", "2", "Reason <b>two</b>"],
        ["E1", "1", "=Reason three"],
    ]
    assert table.find_previous("figure").find("text", string="Q1")
    assert table.find_next("figure").find("text", string="Q2")
    assert page.find("h2", string="Rounds").find_next("figure").find("text", string="Who moved")


def test_no_other_output_has_them_unless_names_are_asked_for(path, tmp_path):
    out = tmp_path / "out"
    printed = cmcore("run", path, "-o", out / "r.xlsx", "--json").output
    printed += cmcore("batch", path, "-o", out / "batch").output
    printed += cmcore("report", path, "--expert", "E2", "-o", out / "f.html").output
    printed += cmcore("report", path, "--no-rationales", "-o", out / "r.html").output
    texts = dict(every_byte(out))
    assert len(texts) >= 5
    for where, text in {**texts, "printed": printed}.items():
        assert "Reason" not in text and "holds the experts'" not in text, where
    copied = read(out / "r.xlsx")
    for number in (1, 2):
        assert np.allclose(copied.as_of(number).values, read(path).as_of(number).values)
    cmcore("run", path, "-o", out / "r.xlsx", "--names")
    assert read(out / "r.xlsx").history == read(path).history


def test_an_earlier_round_has_only_its_own():
    tables = rationale_tables(with_reasons("First").with_settings(round=1).included())
    assert tables["Q1"].rows == [("E0", None, "First"), ("E1", None, "=Reason three")]


@pytest.mark.parametrize(
    ("name", "text", "shown"),
    [
        ("Dr. Will van Berg", "Berg's data, will van berg, BERG", "[name]'s data, [name], [name]"),
        (
            "Dr. Will van Berg",
            "Will says an iceberg will hit a van",
            "[name] says an iceberg will hit a van",
        ),
        ("Müller, Zoë", "muller and Zoe\u0308; Zoe", "[name] and [name]; [name]"),
        ("ada lind", "Ada wrote from ada.lind@x", "[name] wrote from [name]@x"),
        ("Ann McLeod-Roy (a+b)", "Per McLeod", "Per [name]"),
        ("山田 太郎", "山田さんの意見", "[name]さんの意見"),
        ("E3", "As E3 said", "As E3 said"),
        ("7", "7 days", "7 days"),
    ],
)
def test_listed_names_are_taken_out(name, text, shown):
    study = shareable(analyse(with_reasons(text, name)), rationales=True).study
    assert rationale_tables(study)["Q1"].rows[0][2] == shown
