"""Reports in a real browser: no errors, no requests, and no text that overlaps or is cut off."""

from dataclasses import replace

import pytest
from playwright.sync_api import sync_playwright

import cmcore
from cmcore.jobs.report import write_report
from tests.needs import chromium, shared
from tests.report.browser import troubles
from tests.report.studies import awkward_study, small_study, with_answer

EVERY_ANALYSIS = {"cross_validation": True, "random_experts": True, "scrambles": 200}


@pytest.fixture(scope="module")
def browser():
    path = chromium()
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)


def real(name, items):
    study = cmcore.read(shared("studies", name))
    return study.without(items=study.item_ids[items:])


def with_wide_findings():
    study = awkward_study()
    target = replace(study.items[-1], question="洪水的概率" * 20, unit="W" * 30, upper=None)
    study = replace(study, items=(*study.items[:-1], target))
    return with_answer(study, slice(None), -1, study.values[:, -1] * 1e11)


@pytest.mark.parametrize(
    ("study", "expert"),
    [
        (lambda: small_study().with_settings(**EVERY_ANALYSIS), None),
        (with_wide_findings, None),
        (awkward_study, "$x^$"),
        (lambda: real("TdC.DTT", 19), None),
        (lambda: real("all_CDC.DTT", 4), None),
    ],
    ids=["example", "awkward", "feedback", "TdC", "all_CDC"],
)
def test_the_page_is_clean(browser, tmp_path, study, expert):
    write_report(study(), tmp_path / "report.html", expert=expert)
    assert troubles(browser, tmp_path / "report.html") == []


def test_these_checks_can_fail(browser, tmp_path):
    (tmp_path / "bad.html").write_text(
        '<img src="missing.png"><table class="t" width="3000"></table><svg width="99" height="50">'
        '<text y="20">one</text><text y="22">two</text><text x="90" y="45">three</text></svg>'
    )
    found = troubles(browser, tmp_path / "bad.html")
    assert {"overlap: one | two", "cut off: three", "wide: t"} < set(found)
    assert (tmp_path / "missing.png").as_uri() in found
    assert any(trouble.startswith("console") for trouble in found)
