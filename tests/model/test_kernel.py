"""Every shortcut of the kernel, against a plain computation."""

import subprocess
import sys
from itertools import combinations

import numpy as np
import pytest
from hypothesis import given, settings

import cmcore
from tests.model.plain import Plain, mean
from tests.model.studies import RULES, made_up, small_studies, typed

each_rule = pytest.mark.parametrize("rule", RULES, ids=str)


def near(expected):
    return pytest.approx(expected, rel=1e-7, abs=1e-9, nan_ok=True)


def assert_plain(study, rule):
    plain, dm = Plain(study), cmcore.decision_maker(study, **rule)
    pools, alpha = plain.pools(**rule)
    assert [dm.calibration, dm.information_seed] == near(list(plain.score(pools)))
    assert dm.information_all == near(plain.information_all(pools))
    assert np.isnan(dm.alpha) or dm.alpha == near(alpha)
    assert set(dm.quantiles.dropna(how="all").index) == set(pools)
    for item in study.items:
        if item.id in pools:
            quantiles, cdf = pools[item.id]
            back = np.exp if item.scale == "log" else np.array
            assert list(dm.quantiles.loc[item.id].dropna()) == near(list(back(quantiles)))
            points = np.linspace(*plain.questions[item.id].ends, 9)
            assert list(dm.cdf(item.id, back(points))) == near(list(cdf(points)))


@given(small_studies(power=0.7))
def test_expert_scores(study):
    plain, scores = Plain(study), cmcore.score_experts(study)
    assert dict(scores.calibration) == near(plain.calibration)
    assert dict(scores.information_seed) == near(plain.information)
    equal, _ = plain.pools("equal")
    for expert, discrepancy in cmcore.discrepancy(study).discrepancy_all.items():
        own = [q for q in plain.questions.values() if expert in q.answers]
        assert discrepancy == near(
            mean([q.divergence(q.answers[expert], equal[q.id][0]) for q in own])
        )
        information = mean([q.information(q.answers[expert]) for q in own])
        assert scores.information_all[expert] == near(information)


@each_rule
@settings(max_examples=10)
@given(study=small_studies())
def test_decision_makers(study, rule):
    assert_plain(study, rule)


@pytest.mark.parametrize("rule", RULES[:2], ids=str)
@settings(max_examples=8)
@given(study=small_studies(accuracy="ks"))
def test_another_measure_drives_the_weights(study, rule):
    assert_plain(study, rule)


@pytest.mark.parametrize("rule", [{}, {"weights": "item", "alpha": 0.0}, RULES[9]], ids=str)
def test_a_large_panel_is_searched_in_two_steps(rule):
    assert_plain(
        made_up(experts=130, seeds=2, targets=1, levels=(0.05, 0.25, 0.5, 0.75, 0.95)), rule
    )


def assert_row_is_a_fresh_run(study, leave_out, rule, row):
    rest = study.without(**{leave_out: row.left_out})
    kept = dict(rule)
    if "user_weights" in rule:
        kept["user_weights"] = {
            e: w for e, w in rule["user_weights"].items() if e in rest.expert_ids
        }
    try:
        fresh = cmcore.decision_maker(rest, **kept)
    except cmcore.StudyError:
        assert np.isnan([row.calibration, row.information_seed]).all()
        return None
    for figure in ["calibration", "information_all", "information_seed", "combined", "alpha"]:
        assert getattr(row, figure) == near(getattr(fresh, figure)), (figure, row.left_out)
    return fresh


@each_rule
@pytest.mark.parametrize("leave_out", ["items", "experts"])
@settings(max_examples=6)
@given(study=small_studies())
def test_a_robustness_row_is_a_fresh_run(study, leave_out, rule):
    table, plain = cmcore.robustness(study, leave_out, 2, **rule), Plain(study)
    original = cmcore.decision_maker(study, **rule).quantiles
    assert table.left_out[0] == ()
    for row in table.itertuples():
        if fresh := assert_row_is_a_fresh_run(study, leave_out, rule, row):
            apart = {}
            for item in fresh.study.items:
                scale = np.log if item.scale == "log" else np.array
                a, b = (
                    scale(q.loc[item.id].dropna().to_numpy()) for q in (fresh.quantiles, original)
                )
                if len(a) and len(b):
                    apart[item.id] = plain.questions[item.id].divergence(a, b)
            assert row.divergence_all == near(mean(list(apart.values())))
            assert row.divergence_seed == near(
                mean([apart[i] for i in apart if i in study.seed_ids])
            )


@pytest.mark.parametrize("leave_out", ["items", "experts"])
@pytest.mark.parametrize(
    ("study", "rule"),
    [
        (made_up(experts=170, seeds=4, targets=2, missing=0.1), {}),
        (made_up(experts=170, seeds=4, targets=2, missing=0.1), {"weights": "item"}),
        (made_up(experts=30, seeds=14, targets=150), {"weights": "item"}),
        (made_up(accuracy="crps"), {}),
        (made_up(accuracy="ks", missing=0.2), {"weights": "item"}),
        (made_up(accuracy="cvm"), {}),
        (made_up(accuracy="ad", missing=0.2), {}),
        (made_up(missing=0.2), {"weights": "erf"}),
        (made_up(seed=3), {"alpha": 0.3}),
    ],
)
def test_robustness_of_other_sizes_and_measures(study, rule, leave_out):
    table = cmcore.robustness(study, leave_out, **rule)
    for row in table[:: 1 + len(table) // 12].itertuples():
        assert_row_is_a_fresh_run(study, leave_out, rule, row)


def test_ties_are_spread_afresh_when_experts_are_left_out():
    study = made_up(spread_ties=0.001)
    values = study.values.copy()
    values[:2, :4, 1] = values[:2, :4, 0]
    study = cmcore.Study(study.experts, study.items, study.levels, values, study.settings)
    for row in cmcore.robustness(study, "experts", 2, alpha=0.0).itertuples():
        assert assert_row_is_a_fresh_run(study, "experts", {"alpha": 0.0}, row)


def test_scale_power_is_the_share_of_seeds_left():
    study = made_up(power=0.9)
    row = cmcore.robustness(study, "items", 2, scale_power=True).iloc[-1]
    fresh = cmcore.decision_maker(study.without(items=row.left_out), power=0.9 * 4 / 6)
    assert row.calibration == near(fresh.calibration)


@pytest.mark.parametrize("rule", [*RULES[:2], {"alpha": 0.4}, *RULES[6:8], *RULES[-2:]], ids=str)
@settings(max_examples=5)
@given(study=small_studies())
def test_cross_validation(study, rule):
    by_size = cmcore.cross_validate(study, **rule).by_size
    seeds = study.without(items=study.target_ids)
    for size, row in by_size.iterrows():
        scores = []
        for training in combinations(study.seed_ids, size):
            fit, test = Plain(seeds, training), Plain(seeds, set(study.seed_ids) - set(training))
            own = test.score(fit.pools(**rule)[0])
            equal = test.score(fit.pools("equal", group=rule.get("group"))[0])
            scores.append([*own, np.prod(own), *equal, np.prod(equal)])
        kept = [score for score in scores if not np.isnan(score).any()]
        assert (row.splits, row.skipped) == (len(scores), len(scores) - len(kept))
        means = [mean([score[n] for score in kept]) for n in range(6)]
        assert list(row["calibration":"equal_combined"]) == near(means)
        assert row.win_share == near(mean([s[2] > s[5] * (1 + 1e-9) for s in kept]))


def test_a_tie_on_a_bound_leaves_with_its_expert():
    answers = [[[0, 5, 9], [1, 2, 3]], [[np.nan] * 3, [1, 2, 4]]]
    study = typed(answers, [6, 2], items={"Q1": {"lower": 0}}, spread_ties=0.01)
    for row in cmcore.robustness(study, "experts", weights="item").itertuples():
        assert assert_row_is_a_fresh_run(study, "experts", {"weights": "item"}, row)


def test_importing_the_kernel_allocates_no_large_array():
    code = (
        "import tracemalloc, cmcore.study.checks; tracemalloc.start();"
        "import cmcore.kernel.pooled; print(tracemalloc.get_traced_memory()[1])"
    )
    assert int(subprocess.check_output([sys.executable, "-c", code])) < 10_000_000
