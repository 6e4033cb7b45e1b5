"""Joint draws, and what follows from them."""

import csv
from dataclasses import replace
from itertools import combinations, pairwise

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

import cmcore
from cmcore.jobs.example import worked_example
from cmcore.kernel.copula import completed
from tests.derived.studies import deriving, errors_of, two_experts
from tests.model.studies import RULES, made_up, typed
from tests.needs import shared

seeds = st.integers(0, 10_000)


def rank_correlation(draws, first, second):
    return stats.spearmanr(draws[first], draws[second]).statistic


@pytest.fixture(scope="module")
def ice_sheets():
    study = cmcore.read(shared("studies", "IceSheet2012.dtt"))
    ids = [id_ for id_ in study.item_ids if "3t21" in id_]
    total = {"Total": " + ".join(f"[{id_}]" for id_ in ids)}
    assert len(ids) == 9
    return lambda r: deriving(study, total, [(*pair, r) for pair in combinations(ids, 2) if r])


def test_the_reference_sums_of_ice_sheets(ice_sheets):
    with shared("reference", "quantities.csv").open() as file:
        rows = list(csv.DictReader(file))
    assert len(rows) == 12
    for row in rows:
        study = ice_sheets(float(row["rank_correlation"]))
        sim = cmcore.simulate(study, row["weights"], propagate=row["propagate"])
        found = sim.summary.loc["Total"]
        expected = [float(row[key]) for key in ("mean", "sd", "q05", "q50", "q95")]
        span = expected[4] - expected[2]
        assert found.iloc[:5].tolist() == pytest.approx(expected, abs=0.01 * span), row
        assert sim.exceedance("Total", 300) == pytest.approx(float(row["above_300"]), abs=0.005)
        assert found.iloc[5:8].max() < 0.005 * span


def test_experts_without_weight_set_the_tails_of_the_ice_sheets(ice_sheets):
    study = ice_sheets(0).with_settings(robustness_items=0, robustness_experts=0)
    simulations = cmcore.analyse(study).simulation
    narrower = simulations.on_weighted_range["Global"]["Total"]
    tops = [own.quantiles([0.95])[0] for own in (simulations["Global"].outcome("Total"), narrower)]
    assert tops == pytest.approx([611, 457], abs=5)


@pytest.mark.parametrize("rule", [*RULES, {"weights": "bayes"}], ids=str)
@settings(max_examples=4)
@given(seed=seeds, propagate=st.sampled_from(["experts", "pooled"]))
def test_each_items_draws_follow_the_cdf_and_means_add(rule, seed, propagate):
    study = deriving(
        made_up(seed, targets=4, missing=0.2),
        {"Sum": "T6 + T7 + T8"},
        [("T6", "T7", 0.6), ("T7", "T8", -0.4), ("T6", "T7", -0.9, "E1")],
    )
    sim = cmcore.simulate(study, **rule, propagate=propagate, draws=20_000, seed=seed)
    dm = cmcore.decision_maker(study, **rule)
    for item in study.target_ids:
        if dm.curve(item):
            # Exceeded once in 100,000 samples.
            assert stats.kstest(dm.cdf(item, sim.draws[item]), "uniform").statistic < 0.0175
        else:
            assert sim.draws[item].isna().all()
    parts, total = ["T6", "T7", "T8"], sim.summary.loc["Sum"]
    error = 5 * np.nan_to_num(total["sd"]) / 20_000**0.5
    assert total["mean"] == pytest.approx(dm.mean[parts].to_numpy().sum(), abs=error, nan_ok=True)


@given(seed=seeds, rule=st.sampled_from(RULES))
@settings(max_examples=15)
def test_the_mean_and_sd_are_those_of_the_exact_curve(seed, rule):
    dm = cmcore.decision_maker(made_up(seed), **rule)
    p = (np.arange(200_000) + 0.5) / 200_000
    for item in dm.study.target_ids:
        values = dm.ppf(item, p)
        assert dm.mean[item] == pytest.approx(values.mean(), abs=1e-4 * values.std())
        assert dm.sd[item] == pytest.approx(values.std(), rel=1e-4)


@pytest.mark.parametrize("size", [1e-200, 1e250])
@pytest.mark.parametrize("scale", ["uni", "log"])
def test_moments_keep_their_digits_at_any_size(size, scale):
    def moments(factor):
        values = np.array([[[1, 1 + 1e-7, 1 + 2e-7]]]) * factor
        dm = cmcore.decision_maker(typed(values, items={"Q1": {"scale": scale}}), "equal")
        return dm.mean["Q1"] / factor, dm.sd["Q1"] / factor

    assert moments(size) == pytest.approx(moments(1), rel=1e-5)
    assert moments(1) == pytest.approx((1 + 1e-7, 6.494e-8), rel=1e-3)


@given(seed=seeds, sign=st.sampled_from([1, -1]))
@settings(max_examples=10)
def test_quantiles_add_for_one_expert_at_rank_correlation_1(seed, sign):
    study = deriving(
        made_up(seed, experts=1),
        {"Sum": f"T6 + T7 {'+-'[sign < 0]} T8"},
        [("T6", "T7", 1), ("T8", "T7", sign)],
    )
    sim, dm = cmcore.simulate(study, draws=2000, seed=seed), cmcore.decision_maker(study)
    p = dm.cdf("T6", sim.draws["T6"].to_numpy())
    parts = dm.ppf("T6", p) + dm.ppf("T7", p) + sign * dm.ppf("T8", p if sign > 0 else 1 - p)
    assert sim.draws["Sum"].to_numpy() == pytest.approx(parts, rel=1e-6, abs=1e-6)


def test_by_default_disagreement_does_not_cancel_in_a_sum():
    study = two_experts({"Sum": "Q1 + Q2 + Q3"})
    by_expert, pooled = (cmcore.simulate(study, "equal", propagate=p) for p in (None, "pooled"))
    # Between A's sums, around 36, and B's, around 69.
    assert np.diff(by_expert.exceedance("Sum", [59, 46]))[0] < 0.12
    assert np.diff(pooled.exceedance("Sum", [59, 46]))[0] > 0.4
    assert by_expert.drivers("Sum").idxmax() == "Disagreement among experts"
    assert pooled.drivers("Sum").tolist() == pytest.approx([1 / 3] * 3, abs=0.01)


def test_the_best_experts_are_chosen_together():
    """B and C share Q3, and C has Q4 with A. In falling order of score, the best go together."""
    gap = [np.nan] * 3
    seeds = [[[0, 5, 10]] * 2, [[4, 5, 6]] * 2, [[2, 5, 8]] * 2]
    targets = [[gap, [10, 11, 12]], [[20, 21, 22], gap], [[30, 31, 32]] * 2]
    study = typed(np.hstack([seeds, targets]), [4.5, 5.5])
    assert cmcore.score_experts(study)["combined"].rank().tolist() == [1, 3, 2]
    draws = cmcore.simulate(study, "equal").draws
    # B (21) is before C on Q3, and C (31) before A on Q4.
    assert ((draws["Q3"] < 26) == (draws["Q4"] > 21)).mean() > 0.9


def test_rank_correlations_and_concordances_come_out_as_given():
    rows = [("Q1", "Q2", 0.6), {"first": "Q3", "second": "Q2", "concordance": 0.2}]
    study = two_experts(dependence=rows).without(experts=["B"])
    draws = cmcore.simulate(study, "equal").draws
    assert rank_correlation(draws, "Q1", "Q2") == pytest.approx(0.6, abs=0.01)
    assert ((draws["Q2"] > 12) == (draws["Q3"] > 12)).mean() == pytest.approx(0.2, abs=0.01)
    chained = 2 * np.sin(np.pi * 0.6 / 6) * np.sin(np.pi * -0.3)
    expected = 6 / np.pi * np.arcsin(chained / 2)
    assert rank_correlation(draws, "Q1", "Q3") == pytest.approx(expected, abs=0.01)


def test_an_experts_own_row_replaces_the_general_one():
    study = two_experts(dependence=[("Q1", "Q2", 0.8), ("Q2", "Q1", -0.5, "B")])
    study = replace(study, values=study.values + np.array([[0, 0, 0], [0, 0, 500]])[:, :, None])
    for weights, expected in [([1, 0], 0.8), ([0, 1], -0.5)]:
        draws = cmcore.simulate(study, "user", user_weights=weights).draws
        assert rank_correlation(draws, "Q1", "Q2") == pytest.approx(expected, abs=0.01)
    draws = cmcore.simulate(study, "equal").draws
    of_b = draws[draws["Q3"] > 519]
    assert rank_correlation(of_b, "Q1", "Q2") == pytest.approx(-0.5, abs=0.02)
    notes = cmcore.analyse(study.with_settings(propagate="pooled")).notes
    assert "dependence_not_used" in [note.code for note in notes]
    assert len(study.without(experts=["B"]).records["Dependence"]) == 1


@given(seed=seeds, size=st.integers(3, 9))
def test_a_completion_keeps_what_is_given_and_has_the_greatest_determinant(seed, size):
    random = np.random.default_rng(seed)
    truth = np.corrcoef(random.normal(size=(size, size + 3)))
    pairs = {pair: truth[pair] for pair in combinations(range(size), 2) if random.random() < 0.6}
    matrix = completed(size, pairs)
    inverse = np.linalg.inv(matrix)
    for pair in combinations(range(size), 2):
        if pair in pairs:
            assert matrix[pair] == pytest.approx(pairs[pair], abs=1e-5)
        else:
            assert inverse[pair] == pytest.approx(0, abs=1e-6)


@pytest.mark.parametrize("r", [0.5, 0.99, 0.999999, -0.9999])
def test_a_long_chain_has_the_products_of_its_links(r):
    matrix = completed(40, dict.fromkeys(pairwise(range(40)), r))
    assert matrix[0] == pytest.approx(r ** np.arange(40), abs=1e-4)


@pytest.mark.parametrize("r", [0.9, 1])
@pytest.mark.parametrize("ring", [["T6", "T7", "T8"], ["T6", "T7", "T8", "T9"]], ids=len)
def test_rows_that_cannot_all_hold_are_named_and_no_others(ring, r):
    rows = [(*pair, r) for pair in pairwise(ring)] + [(ring[0], ring[-1], -r)]
    rows += [("T6", "T10", 0.3), ("T10", "T11", 0.3)]
    (problem,) = errors_of(deriving(made_up(targets=6), {"Sum": "T6 + T7"}, rows))
    assert problem.found.startswith("These dependences cannot all hold: 'T6' with 'T7', 'T7' with")
    assert problem.found.count(" with ") == len(ring)


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([("Q1", "Q1", 0.5)], "'Q1' is paired with itself."),
        ([("Q1", "Q2")], "has neither a rank correlation nor a concordance"),
        ([("Q1", "Q2", 0.5), ("Q2", "Q1", 0.4)], "'Q1' and 'Q2' have two dependences"),
        ([("Q1", "Q2", 0.5, "Z")], "The study has no expert 'Z'."),
        ([{"first": "Q1", "second": "Q2", "concordance": 70}], "Concordance is 70."),
        ([{"first": "Q1", "concordance": 0.7}], "The row has no Second."),
    ],
)
def test_a_bad_row_of_dependence_is_told(rows, message):
    (problem,) = errors_of(two_experts(dependence=rows))
    assert message in problem.found


@given(
    seed=seeds, unit=st.sampled_from(["%", ""]), propagate=st.sampled_from(["experts", "pooled"])
)
@settings(max_examples=10)
def test_shares_add_up_to_the_whole(seed, unit, propagate):
    whole = 100 if unit else 1
    answers = np.sort(np.random.default_rng(seed).uniform(0.001, 0.999, (3, 4, 3))) * whole
    share = {"shares": "Sources", "unit": unit}
    formulas = {"Rest": {"formula": "Q2 + Q3 + Q4", "unit": unit}}
    study = deriving(typed(answers), formulas, Q1=share, Q2=share, Q3=share, Q4=share)
    sim = cmcore.simulate(study, "equal", propagate=propagate, draws=500)
    assert (sim.draws["Q1"] + sim.draws["Rest"]).to_numpy() == pytest.approx(whole)
    assert sim.draws.min().min() >= 0
    assert sim.summary["mean"].iloc[:4].sum() == pytest.approx(whole)
    assert sim.dm.ranges.to_numpy().min() >= 0 and sim.dm.ranges.to_numpy().max() <= whole


def test_an_expert_whose_shares_do_not_add_up_is_named():
    share = {"shares": "Sources", "unit": "%"}
    results = cmcore.analyse(two_experts(Q1=share, Q2=share, Q3={**share, "shares": "sources "}))
    assert [note.found for note in results.notes if note.code == "shares_do_not_add"] == [
        "The medians of expert 'A' on 'Sources' add up to 36% of the whole.",
        "The medians of expert 'B' on 'Sources' add up to 69% of the whole.",
    ]


@pytest.mark.parametrize(
    ("second", "message"),
    [
        ({"unit": "%", "shares": "Sorces"}, "has only 'Q1'"),
        ({"unit": "m", "shares": "Sources"}, "has targets in % and in another unit"),
        ({"unit": "%", "shares": "Sources", "realization": 13}, "has both seeds and targets"),
    ],
)
def test_a_bad_set_of_shares_is_told(second, message):
    study = two_experts(Q1={"unit": "%", "shares": "Sources"}, Q2=second)
    assert any(message in problem.found for problem in errors_of(study))


def test_drivers_are_the_shares_of_the_variance():
    formulas = {"Y": "Q1 + 2 * Q2", "Z": "Y + 0 * Q3", "Flat": "Q1 - Q1"}
    sim = cmcore.simulate(two_experts(formulas).without(experts=["B"]), "equal")
    expected = {"Q2": 0.8, "Q1": 0.2, "Q3": 0, "Disagreement among experts": 0}
    assert sim.drivers("Z").to_dict() == pytest.approx(expected, abs=0.01)
    assert list(sim.drivers("Y").index[:2]) == ["Q2", "Q1"]
    assert sim.drivers("Flat").isna().all()


def test_disagreement_is_the_variance_between_the_experts_means():
    study = two_experts({"Y": "Q1"})
    means = [cmcore.decision_maker(study, "user", user_weights=w).mean["Q1"] for w in np.eye(2)]
    sim = cmcore.simulate(study, "equal")
    expected = {"Q1": 1, "Disagreement among experts": np.var(means) / sim.dm.sd["Q1"] ** 2}
    assert sim.drivers("Y").to_dict() == pytest.approx(expected, abs=0.005)


def test_the_same_seed_gives_the_same_digits_whatever_else_is_drawn():
    study = worked_example()
    draws = cmcore.simulate(study, draws=25_000).draws
    assert cmcore.simulate(study, draws=100).draws.equals(draws[:100])
    fewer = cmcore.simulate(study.without(items=["T1", "T3"]), draws=25_000).draws
    assert fewer["Damage"].equals(draws["Damage"])
    assert not cmcore.simulate(study, draws=100, seed=2).draws["Damage"].equals(draws[:100])


def test_a_skewed_quantity_gets_the_draws_that_it_needs():
    summary = cmcore.simulate(worked_example()).summary.loc[["Damage", "Flooding"]]
    errors = summary[["5% error", "50% error", "95% error"]].max(axis=1)
    assert (errors < 0.005 * (summary["95%"] - summary["5%"])).all()
    assert summary["draws"]["Damage"] == 100_000 < summary["draws"]["Flooding"]


def test_the_sampling_error_is_the_spread_over_seeds():
    study = two_experts({"Y": "Q1 * Q2"})
    runs = [cmcore.simulate(study, "equal", draws=2000, seed=seed) for seed in range(150)]
    outcomes = [sim.outcome("Y") for sim in runs]
    for p in 0.05, 0.95:
        spread = np.std([outcome.quantiles([p])[0] for outcome in outcomes])
        assert np.mean([outcome.errors[p] for outcome in outcomes]) == pytest.approx(spread, 0.2)
