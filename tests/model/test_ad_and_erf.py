"""The accuracy measure ad and erf weights, wherever their siblings work."""

import json
from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from openpyxl import load_workbook
from scipy import optimize, stats

import cmcore
from cmcore.kernel.tails import ad_tail
from cmcore.results.sheets import result_sheets
from cmcore.study.settings import Rule
from tests.commands import cmcore as command
from tests.model.studies import LEVEL_SETS, made_up, typed
from tests.model.test_panels import as_group, divided
from tests.test_measures import ad_statistic

STUDY = made_up(missing=0.2)


def triangle(low, mode, high):
    def between(ends):
        left, right = np.exp(ends)
        return stats.triang(left / (left + right), mode - left, left + right)

    start = np.log([high - low] * 2)
    return between(
        optimize.fsolve(lambda ends: between(ends).ppf([0.05, 0.95]) - (low, high), start)
    )


def erf(study):
    return cmcore.decision_maker(study, "erf").erf


@settings(max_examples=15)
@given(
    mode=st.floats(-20, 20),
    sides=st.tuples(st.floats(0.5, 10), st.floats(0.5, 10)),
    miss=st.floats(-12, 12),
)
def test_a_score_is_the_triangles_mass_near_the_realization(mode, sides, miss):
    answer, truth = (mode - sides[0], mode, mode + sides[1]), mode + miss
    expected = abs(np.diff(triangle(*answer).cdf([0.95 * truth, 1.05 * truth]))[0])
    scores = erf(typed([[answer, (9, 10, 11)]], [truth, 10])).item()
    other = np.diff(triangle(9, 10, 11).cdf([9.5, 10.5]))[0]
    assert scores == pytest.approx((expected + other) / 2, abs=1e-7)


def test_erf_heeds_neither_the_scale_nor_further_levels():
    study = made_up(levels=LEVEL_SETS[2], targets=0)
    items = tuple(replace(item, scale="uni") for item in study.items)
    plain = replace(study, items=items, levels=LEVEL_SETS[0], values=study.values[:, :, ::2])
    assert erf(study).tolist() == pytest.approx(erf(plain).tolist(), rel=1e-10)


def test_the_weight_is_the_mean_over_the_seeds_answered():
    sharp, gap = (9.9, 10, 10.1), [np.nan] * 3
    study = typed([[sharp, gap, sharp], [sharp, (7, 8, 8.1), sharp], [gap, gap, sharp]], [10, 10])
    dm = cmcore.decision_maker(study, "erf")
    assert dm.erf.tolist() == pytest.approx([1, 0.5, np.nan], nan_ok=True)
    assert dm.weights.loc["Q3"].tolist() == pytest.approx([2 / 3, 1 / 3, 0])
    assert np.isnan(dm.alpha)


@pytest.mark.parametrize("how", [{}, {"pool": "quantiles"}, {"range_from": "weighted"}], ids=str)
def test_erf_weights_pool_as_any_others(how):
    by_hand = cmcore.decision_maker(STUDY, "user", user_weights=erf(STUDY), **how)
    np.testing.assert_allclose(
        cmcore.decision_maker(STUDY, "erf", **how).quantiles, by_hand.quantiles
    )


def test_a_target_gets_the_erf_weights_of_its_panel():
    study = divided()
    quantiles = cmcore.decision_maker(study, "erf").quantiles
    for target in study.target_ids:
        own = cmcore.decision_maker(as_group(study, target), "erf", group="own")
        np.testing.assert_allclose(quantiles.loc[target], own.quantiles.loc[target])


@pytest.mark.parametrize("accuracy", ["chi2", "ad"])
def test_cross_validation_fits_erf_weights_on_the_training_seeds_alone(accuracy):
    study, scores = made_up(seeds=4, accuracy=accuracy), []
    for training in combinations(study.seed_ids, 2):
        weights = erf(study.without(items=set(study.seed_ids) - set(training)))
        dm = cmcore.decision_maker(study.without(items=training), "user", user_weights=weights)
        scores.append(dm.combined)
    cv = cmcore.cross_validate(study, "erf", sizes=[2])
    assert cv.by_size.combined[2] == pytest.approx(np.mean(scores))
    assert "performance weights (erf)" in cv.verdict


@pytest.mark.parametrize("rule", [{}, {"weights": "item"}, {"weights": "equal"}], ids=str)
def test_a_decision_makers_ad_is_that_of_its_own_cdf(rule):
    dm = cmcore.decision_maker(made_up(), accuracy="ad", **rule)
    u = np.array([dm.cdf(item.id, item.realization) for item in dm.study.items[:6]])
    assert dm.calibration == pytest.approx(ad_tail(ad_statistic(u), 6))


FINE = [[(1, 2, 3)] * 2, [(1, 2, 4)] * 2]


@pytest.mark.parametrize(
    ("study", "options", "words"),
    [
        (STUDY, {"weights": "erf", "alpha": 0.05}, "alpha does not apply to .* erf weights"),
        (STUDY, {"accuracy": "ad", "power": 0.5}, "power does not apply to .* measure ad"),
        (
            made_up(levels=LEVEL_SETS[1]),
            {"weights": "erf"},
            "erf weights need the levels 5%, 50% and 95%, and the seeds have 10% and 90%",
        ),
        (typed(FINE), {"weights": "erf"}, "erf weights need seeds"),
        (typed(FINE, [6, 6]), {"weights": "erf"}, "any probability to within 5% of a realization"),
        (
            typed(FINE, [0, 2], items={"Q1": {"lower": 0}}),
            {"accuracy": "ad"},
            "'Q1' has its realization on a bound, so that the accuracy measure ad",
        ),
    ],
)
def test_what_cannot_be_done_is_refused_by_name(study, options, words):
    with pytest.raises(cmcore.StudyError, match=words):
        cmcore.decision_maker(study, **options)


def test_other_weights_have_no_erf_score():
    with pytest.raises(cmcore.StudyError, match=r"erf does not apply to .* global weights"):
        _ = cmcore.decision_maker(STUDY).erf


def test_without_seeds_a_run_skips_erf_weights():
    rules = Rule("ERF", "erf"), Rule("Equal", "equal")
    results = cmcore.analyse(typed(FINE, decision_makers=rules))
    assert list(results.decision_makers) == ["Equal"]
    assert any("'ERF' is skipped" in str(note) for note in results.notes)


def test_the_sheets_name_the_measure_and_explain_the_score():
    study = STUDY.with_settings(accuracy="ad", decision_makers=(Rule("ERF", "erf"),))
    notes = {sheet.name: sheet.note for sheet in result_sheets(cmcore.analyse(study))}
    assert "Calibration is by Anderson-Darling, on each one's own" in notes["Scores"]
    assert "within 5% of a realization" in notes["Weights"]


def test_a_whole_run_from_the_settings_sheet_and_the_command_line(tmp_path):
    path = tmp_path / "study.xlsx"
    command("new", path, "--example")
    book = load_workbook(path)
    lists = [str(rule.formula1) for rule in book["Settings"].data_validations.dataValidation]
    assert any(",erf" in text for text in lists) and any(",ad" in text for text in lists)
    sweeps = "--cross-validation", "--sizes", 9, "--random-experts", "--scrambles", 50, "--json"
    asked = command("run", path, "--weights", "erf", "--accuracy", "ad", *sweeps)
    found = json.loads(asked.stdout)
    assert [row["erf"] for row in found["weights"][:-1]] == erf(cmcore.read(path)).tolist()
    assert found["scores"][-1]["id"] == "ERF"
    assert {"robustness_items", "cross_validation", "random_experts"} <= set(found)
