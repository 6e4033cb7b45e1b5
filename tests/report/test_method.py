"""The methods paragraph says what was run, and cites only what it uses."""

from dataclasses import replace
from typing import get_args

import pytest

from cmcore.jobs.example import worked_example
from cmcore.report.method import TESTS, WEIGHTINGS
from cmcore.study.settings import WEIGHTS, Accuracy, Rule
from cmcore.study.study import Reply
from cmcore.version import __version__
from tests.report.studies import NO_ROBUSTNESS, around_ten, described, parts_of, random_study

STUDY = around_ten(random_study(3, 6, 1, decision_makers=(Rule("Global"),), **NO_ROBUSTNESS))


def method(study):
    page = described(study)
    return parts_of(page, "Method")[0], " ".join(parts_of(page, "References"))


def test_every_measure_and_weighting_has_its_words():
    assert (set(TESTS), set(WEIGHTINGS)) == (set(get_args(Accuracy)), set(WEIGHTS))


def test_a_plain_run():
    text, references = method(STUDY)
    assert text.startswith(
        "We used Cooke's classical model of structured expert judgment (Cooke, 1991). 3 experts "
        "gave 5%, 50% and 95% quantiles for 6 seed variables with known values and 1 target"
    )
    assert "overshoot of 10%" in text and "N = 6." in text
    assert not any(
        word in text for word in ("Robustness", "cross-valid", "draws", " round", "tied")
    )
    assert references.startswith("Cooke (1991).") and "ANDURIL" not in references
    assert f"cmcore, version {__version__}" in references


def only(**rule):
    return {"decision_makers": (Rule("DM", **rule),)}


@pytest.mark.parametrize(
    ("changes", "words", "cited"),
    [
        ({"accuracy": "ad"}, "Anderson-Darling test (Marsaglia and", "Marsaglia (2004)"),
        ({"accuracy": "crps"}, "on each expert's own number of seeds", "Nane and Cooke (2024)"),
        (only(weights="erf"), "expected relative frequency (", "Flandoli et al. (2011)"),
        (only(weights="bayes"), "scored with each seed left out of its own fit", ""),
        (only(alpha=0.01), "(alpha) fixed at 0.01", ""),
        (only(pool="quantiles"), "averages their quantiles", ""),
        (only(range_from="weighted"), "only by the answers of the experts with weight.", ""),
        ({"power": 0.5, "overshoot": 0.25}, "calibration power of 0.5", ""),
        ({"overshoot": 0.07}, "overshoot of 7%.", ""),
        ({"spread_ties": 0.001}, "moved apart to 0.1% of the range", ""),
        ({"robustness_items": 2}, "without every set of up to 2 seeds (", "ANDURIL (2018)"),
        ({"cross_validation": True}, "on all 62 splits", "Eggstaff et al. (2013)"),
        ({"cross_validation": True, "sizes": (5,)}, "6 splits of the seeds into", ""),
        ({"random_experts": True, "scrambles": 20}, "with 20 random panels", ""),
    ],
)
def test_a_setting_is_told_and_cited(changes, words, cited):
    text, references = method(STUDY.with_settings(**changes))
    assert words in text and cited in references


def test_who_and_what_was_excluded_is_told():
    experts = (replace(STUDY.experts[0], include=False), *STUDY.experts[1:])
    items = (*(replace(item, include=False) for item in STUDY.items[:2]), *STUDY.items[2:])
    assert (
        "2 experts gave 5%, 50% and 95% quantiles for 4 seed variables with known values and 1 "
        "target variable. That does not count 1 expert and 2 seed variables, which we excluded"
    ) in method(replace(STUDY, experts=experts, items=items))[0]
    assert "excluded" not in method(STUDY)[0]


def test_the_round_is_told():
    first = STUDY.replies("E0", "Q6")[0]
    study = STUDY.with_replies({("E0", "Q6"): [first, Reply(2, (1.0, 2.0, 3.0))]})
    assert "as they stood after round 2." in method(study)[0]
    assert "as they stood after round 1." in method(study.with_settings(round=1))[0]


def test_quantities_and_their_dependence_are_told():
    study = worked_example().with_settings(draws=1000, **NO_ROBUSTNESS)
    assert "1,000 Monte Carlo draws, each following one expert" in (text := method(study)[0])
    assert "Gaussian copula" in text and "Derived quantities and scaled shares came" in text
    assert "Scaled shares came from" in method(replace(study, records={}))[0]
    apart = replace(study, records={"Quantities": study.records["Quantities"]})
    text, _ = method(apart.with_settings(propagate="pooled"))
    assert "draws, from the pool, with the targets independent." in text


def test_the_record_has_only_the_settings_that_were_changed():
    page = described(STUDY.with_settings(overshoot=0.2))
    (record,) = (table for table in page.tables if table.key == "record")
    changed = {name: value for _, value, name in record.rows if name}
    assert changed == {"overshoot": "0.2", "robustness_items": "0", "robustness_experts": "0"}
