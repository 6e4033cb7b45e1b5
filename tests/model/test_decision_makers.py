"""Worked cases, and the conventions that change a number."""

import math
from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

import cmcore
from cmcore.analyses.run import analyse
from cmcore.kernel.accuracy import chi2_calibration
from cmcore.study.settings import Rule
from tests.model.studies import made_up, typed
from tests.needs import shared

NO = [np.nan] * 3


def test_a_worked_expert():
    scores = cmcore.score_experts(typed([[[0, 4, 10]]], [7])).loc["A"]
    widths = [0.05 / 1, 0.45 / 4, 0.45 / 6, 0.05 / 1]
    information = math.log(12) + np.dot([0.05, 0.45, 0.45, 0.05], np.log(widths))
    assert scores.information_seed == pytest.approx(information)
    assert scores.calibration == pytest.approx(stats.chi2.sf(2 * math.log(1 / 0.45), 3))
    assert scores.median_error == pytest.approx(3 / 12)


def test_a_realization_on_a_quantile_falls_below_it():
    analysis = analyse(typed([[[1, 2, 3]] * 3], [1, 2, 3]))
    assert analysis.experts.bin_counts.tolist() == [[1, 1, 1, 0]]
    assert analysis.decision_makers["Global"].pooled.bin_counts.tolist() == [1, 1, 1, 0]


@pytest.mark.parametrize("levels", range(1, 12))
def test_the_chi_square_tail_is_exact_far_out(levels):
    p = np.full(levels + 1, 1 / (levels + 1))
    counts = np.eye(levels + 1)[:, :1] * np.arange(0, 120.0, 7) + 1
    n = counts.sum(axis=0)
    expected = stats.chi2.sf(2 * n * stats.entropy(counts / n, p[:, None]), levels)
    ours = chi2_calibration(counts, tuple(p.cumsum()[:-1]), n)
    assert expected.min() < 1e-18
    np.testing.assert_allclose(ours[1:], expected[1:], rtol=1e-10)


def test_mirrored_bin_counts_pass_alpha_together():
    low, high = [[1, 2, 3]] * 2 + [[-3, -2, 1]], [[-3, -2, -1]] * 2 + [[-1, 2, 3]]
    study = typed([low, high], [0, 0, 0])
    alpha = cmcore.score_experts(study).calibration.max()
    assert (cmcore.decision_maker(study, alpha=alpha).weights > 0).all(axis=None)


def test_tiny_widths_survive_beside_a_wide_range():
    study = typed([[[1e-12, 2e-12, 3e-12]], [[2e-12, 4e-12, 6e-12]], [[10, 50, 100]]])
    dm = cmcore.decision_maker(study, "user", user_weights=[1, 1, 0])
    assert dm.quantiles.loc["Q1", 0.95] == pytest.approx(6e-12, rel=1e-9, abs=0)
    assert dm.quantiles.loc["Q1", 0.5] == pytest.approx(8e-12 / 3, rel=1e-9, abs=0)
    assert dm.ppf("Q1", 0.95) == dm.quantiles.loc["Q1", 0.95]


def test_samples_repeat_with_a_seed_and_follow_the_cdf():
    dm = cmcore.decision_maker(made_up(), "equal")
    draws = dm.sample(4000, seed=1)
    assert draws.equals(dm.sample(4000, seed=1))
    assert not draws.equals(dm.sample(4000, seed=2))
    for item in draws:
        assert stats.kstest(dm.cdf(item, draws[item]), "uniform").pvalue > 0.001


def test_an_item_that_no_weighted_expert_answered_has_no_answer():
    study = typed([[[1, 2, 3], NO, NO], [[5, 6, 7], [1, 2, 3], NO]], [2])
    dm = cmcore.decision_maker(study, "best")
    assert dm.quantiles.loc[["Q2", "Q3"]].isna().all(axis=None)
    assert dm.sample(3, seed=1).Q2.isna().all()
    with pytest.raises(cmcore.StudyError, match="no answer on item 'Q2'"):
        dm.ppf("Q2", 0.5)
    notes = analyse(study.with_settings(decision_makers=(Rule("Best", "best"),))).notes
    assert any("'Best' has no answer on item 'Q2'" in note.found for note in notes)


def test_with_no_seeds_a_run_gives_the_equal_weights_and_says_why():
    study = made_up(seeds=0)
    analysis = analyse(study)
    assert list(analysis.decision_makers) == ["Equal"]
    assert sum("is skipped: no answered item" in note.found for note in analysis.notes) == 2
    assert analysis.robustness["experts"].columns["divergence_all"][1:].min() > 0
    with pytest.raises(cmcore.StudyError, match="global weights need seeds"):
        cmcore.decision_maker(study)
    with pytest.raises(cmcore.StudyError, match="global weights need seeds"):
        analyse(study.with_settings(decision_makers=(Rule("Only"),)))


def test_a_group_is_pooled_on_the_whole_panels_ranges():
    study = made_up()
    group, whole = (cmcore.decision_maker(study, "equal", group=g) for g in ("b", None))
    assert group.ranges.equals(whole.ranges)
    assert group.weights.iloc[0].tolist() == [0, 0.5, 0, 0.5, 0]


def test_the_best_expert_has_the_highest_combined_score():
    study = made_up(seed=4)
    scores, dm = cmcore.score_experts(study), cmcore.decision_maker(study, "best")
    best = scores.loc[scores.combined.idxmax()]
    assert [dm.combined, dm.median_error] == pytest.approx([best.combined, best.median_error])


def test_quantiles_of_a_log_item_are_averaged_as_logarithms():
    study = typed([[[1, 10, 100]], [[100, 1000, 10000]]], items={"Q1": {"scale": "log"}})
    dm = cmcore.decision_maker(study, "equal", pool="quantiles")
    assert dm.quantiles.loc["Q1"].tolist() == pytest.approx([10, 100, 1000])


def test_the_optimal_alpha_tops_the_curve_of_scores():
    dm = cmcore.decision_maker(made_up(experts=9, seeds=12))
    curve = dm.scores_by_alpha
    assert curve["alpha"][curve["combined"].argmax()] == dm.alpha
    assert curve["combined"].max() == pytest.approx(dm.combined)


def test_mendel_sheridan_gives_the_example_of_the_r_package_expert():
    answers = [
        [[0.14, 0.22, 0.28], [130000, 150000, 200000], [350000, 400000, 525000]],
        [[0.2, 0.3, 0.4], [165000, 205000, 250000], [550000, 600000, 650000]],
        [[0.2, 0.4, 0.52], [200000, 400000, 500000], [625000, 700000, 800000]],
    ]
    dm = cmcore.decision_maker(typed(answers, [0.27, 210000], (0.1, 0.5, 0.9)), "bayes")
    assert dm.cdf("Q3", 650000) - dm.cdf("Q3", 625000) == pytest.approx(0.53636155, abs=1e-8)
    curve = dm.curve("Q3")
    assert np.trapezoid(curve.x, curve.p) == pytest.approx(607875.2294, abs=1e-4)


def test_a_seed_is_left_out_of_its_own_bayesian_fit():
    study = made_up(experts=2, seeds=9, targets=0)
    as_target = replace(study, items=(replace(study.items[0], realization=None), *study.items[1:]))
    seed, target = (cmcore.decision_maker(s, "bayes").curve("S0") for s in (study, as_target))
    np.testing.assert_allclose([seed.x, seed.p], [target.x, target.p])


def test_bayesian_masses_of_48_experts_are_finite_and_sum_to_1():
    study = cmcore.read(shared("studies", "all_CDC.DTT"))
    study = replace(study, items=(replace(study.items[0], realization=None), *study.items[1:]))
    masses = np.diff(cmcore.decision_maker(study, "bayes").curve(study.item_ids[0]).p)
    assert len(study.experts) == 48
    assert np.isfinite(masses).all() and (masses >= 0).all()
    assert masses.sum() == pytest.approx(1, abs=1e-12)
