"""Faults in a study or in options are refused by name, all at once."""

import numpy as np
import pytest

import cmcore
from cmcore.analyses.run import analyse, check_study
from cmcore.study.settings import Rule
from tests.model.studies import made_up, typed

FINE, NO = [1, 2, 3], [np.nan] * 3


def errors(study):
    return [str(problem) for problem in check_study(study) if problem.severity == "error"]


def notes(study):
    return " ".join(str(problem) for problem in analyse(study).notes)


@pytest.mark.parametrize(
    ("answer", "item", "message"),
    [
        ([1, 3, 2], {}, "gave 3 at 50% and 2 at 95% for item 'Q1', which is out of order"),
        ([1, 1, 2], {}, "set spread_ties"),
        ([0.5, 1, 2], {"lower": 0.5}, "gave 0.5 at 5% for item 'Q1', which ties"),
        ([0, 1, 2], {"scale": "log", "lower": 0}, "gave 0 at 5% for item 'Q1', on a log scale"),
        ([1, 2, 9], {"upper": 5}, "gave 9 at 95% for item 'Q1', outside the item's bounds"),
        ([1, 2, np.inf], {}, "too large"),
        (FINE, {"realization": 9, "upper": 5}, "the realization 9, outside its bounds"),
        (FINE, {"realization": -1, "scale": "log"}, "the realization -1 on a log scale"),
        (FINE, {"overshoot": 0}, "an overshoot of 0"),
        (FINE, {"scale": "linear"}, "the scale 'linear'"),
    ],
)
def test_a_fault_is_one_error(answer, item, message):
    study = typed([[answer], [FINE]], [2], items={"Q1": item})
    (error,) = errors(study)
    assert message in error
    with pytest.raises(cmcore.StudyError, match="Q1"):
        cmcore.score_experts(study)


def test_all_faults_come_at_once():
    rules = (Rule("U", "user"), Rule("Eq", "equal", alpha=0.1))
    found = errors(typed([[[3, 2, 1], [1, 1, 2]]], [2], decision_makers=rules))
    assert len(found) == 4
    assert "all zero or empty" in found[2]


def test_a_stray_level_is_named_and_a_lacking_one_counts_as_unanswered():
    two = [1, np.nan, 3]
    (error,) = errors(typed([[FINE, FINE], [FINE, two], [FINE, two]], [2]))
    assert "Expert 'A' gave 2 at 50% for item 'Q2', a level that half or fewer" in error
    study = typed([[FINE, FINE], [FINE, FINE], [FINE, two]], [2])
    assert "counts as unanswered" in notes(study)
    assert cmcore.decision_maker(study, "equal").weights.loc["Q2"].tolist() == [0.5, 0.5, 0]


def test_seeds_share_their_levels():
    (error,) = errors(typed([[FINE, FINE, [1, np.nan, 3]]], [2, 2, 2]))
    assert "'Q3' is a seed answered at 5% and 95%" in error


def test_too_few_seeds_is_an_error_but_none_is_a_note():
    study = typed([[FINE] * 4, [FINE, NO, NO, FINE], [NO, NO, NO, FINE]], [2, 2, 2])
    (error,) = errors(study)
    assert "'B' answered only 1 of 3 seeds" in error
    scores = cmcore.score_experts(study, min_answered=0.3)
    assert scores.calibration.isna().tolist() == [False, False, True]
    assert "'C' answered no seed" in notes(study.without(experts="B"))


@pytest.mark.parametrize(
    ("answer", "item", "moved"),
    [
        ([4, 4, 9], {}, [3.94, 4.06, 9]),
        ([4, 4, 4], {}, [3.94, 4, 4.06]),
        ([-1, -1, 9], {"lower": -1}, [-1 + 0.0605, -1 + 0.121, 9]),
        ([4, 5, 11], {"upper": 11}, [4, 5, 11 - 0.121]),
    ],
)
def test_spread_ties(answer, item, moved):
    study = typed([[answer], [[0, 5, 10]]], items={"Q1": item}, spread_ties=0.01)
    dm = cmcore.decision_maker(study, "user", user_weights={"A": 1})
    assert dm.quantiles.loc["Q1"].tolist() == pytest.approx(moved)
    assert "spread to" in notes(study)


def test_spreading_across_a_neighbour_is_an_error():
    (error,) = errors(typed([[[4, 4, 4.01]], [[0, 5, 10]]], spread_ties=0.01))
    assert "crossing a neighbour" in error


def test_a_range_that_only_the_overshoot_takes_past_a_limit_is_noted():
    study = typed([[[1, 50, 99], [-1, 50, 99]]], items={"Q1": {"unit": "%"}})
    assert "set its Lower bound to 0" in notes(study)
    assert "set its Upper bound to 100" in notes(study)
    assert "Q2" not in notes(study)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"alpha": 0.999}, "above every calibration score; the highest is 0."),
        ({"alpha": "best"}, "alpha is 'best'"),
        ({"weights": "globl"}, "weights is 'globl'"),
        ({"weights": "equal", "alpha": 0.05}, "alpha does not apply"),
        ({"weights": "best", "alpha": 0.0}, "alpha does not apply"),
        ({"user_weights": {"E0": 1}}, "user_weights does not apply"),
        ({"weights": "bayes", "range_from": "weighted"}, "range_from does not apply"),
        ({"pool": "quantiles", "range_from": "weighted"}, "range_from does not apply"),
        ({"weights": "bayes", "pool": "quantiles"}, "pool does not apply"),
        ({"accuracy": "ks", "power": 0.5}, "power does not apply"),
        ({"weights": "user", "user_weights": {"E0": -1}}, "user weight -1"),
        ({"weights": "user", "user_weights": {"E0": 0}}, "all zero"),
        ({"weights": "user", "user_weights": {"X": 1}}, "names 'X'"),
        ({"group": "c"}, "no included expert is in the group 'c'"),
        ({"power": 0}, "power is 0"),
        ({"overshoot": -0.1}, "overshoot is -0.1"),
    ],
)
def test_bad_options_are_refused_by_name(options, message):
    with pytest.raises(cmcore.StudyError, match=message):
        cmcore.decision_maker(made_up(), **options)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda s: cmcore.cross_validate(s, "equal"), "does not apply to equal"),
        (lambda s: cmcore.cross_validate(s, sizes=[6]), "Use sizes from 1 to 5"),
        (lambda s: cmcore.robustness(s, weights="bayes"), "does not apply to bayes"),
        (lambda s: cmcore.robustness(s, "experts", scale_power=True), "scale_power does not"),
        (lambda s: cmcore.robustness(s, "seeds"), "Use items or experts"),
        (lambda s: cmcore.decision_maker(s).ppf("S0", 50), "probability is 50"),
        (lambda s: s.without(experts=["E9"]), "no expert 'E9'"),
        (lambda s: analyse(s.with_settings(robustness_dm="X")), "no decision maker has that"),
        (lambda s: analyse(s.with_settings(decision_makers=(Rule("E0"),))), "Rename it"),
        (lambda s: analyse(s.without(experts=s.expert_ids)), "no answers"),
    ],
)
def test_requests_that_cannot_be_met(call, message):
    with pytest.raises(cmcore.StudyError, match=message):
        call(made_up())


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda s: cmcore.robustness(s, chunk_size=-5000), "chunk_size is -5000"),
        (lambda s: cmcore.decision_maker(s).sample(-1), "size is -1"),
        (lambda s: cmcore.decision_maker(s, np.ones(5)), "weights is array"),
        (lambda s: cmcore.decision_maker(s, alpha=np.ones(5)), "alpha is array"),
        (lambda s: cmcore.decision_maker(s, "user", user_weights=1), "is not 5 numbers"),
        (lambda s: cmcore.decision_maker(s, overshoot=1e-20), "at least 0.000001 and"),
        (
            lambda s: analyse(typed([[[1e-299, 1, 1e299]]], items={"Q1": {"scale": "log"}})),
            "beyond what a number can hold",
        ),
        (lambda s: s.without(experts=8), "no expert '8'"),
    ],
)
def test_values_of_the_wrong_kind(call, message):
    with pytest.raises(cmcore.StudyError, match=message):
        call(made_up())


def test_the_highest_score_that_an_error_quotes_is_an_alpha_that_works():
    for seed in range(8):
        with pytest.raises(cmcore.StudyError) as caught:
            cmcore.decision_maker(made_up(seed), alpha=1)
        quoted = float(caught.value.problems[0].found.split()[-1].rstrip("."))
        assert cmcore.decision_maker(made_up(seed), alpha=quoted).weights.any(axis=None)


def test_a_bayesian_answer_that_rests_on_fewer_seeds_is_noted():
    study = typed([[FINE] * 3, [NO, NO, FINE]], [1.5, 2.5], decision_makers=(Rule("M", "bayes"),))
    assert "On 'Q3', 'M' learns from only 0 of 2 seeds" in notes(study)


def test_an_option_that_a_function_lacks_is_not_ignored():
    with pytest.raises(TypeError, match="powr"):
        cmcore.decision_maker(made_up(), powr=0.5)
    with pytest.raises(TypeError, match="alpha"):
        cmcore.score_experts(made_up(), alpha=0.1)
