"""What must hold for any study."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import cmcore
from tests.model.studies import RULES, small_studies

rules = st.sampled_from([*RULES, {"weights": "bayes"}])


def scores(study, rule):
    dm = cmcore.decision_maker(study, **rule)
    experts = cmcore.score_experts(study).join(cmcore.discrepancy(study)).sort_index()
    own = [dm.calibration, dm.information_all, dm.information_seed, dm.alpha, dm.median_error]
    return np.array([*own, *experts.to_numpy().ravel()])


@given(small_studies(), rules, st.randoms(use_true_random=False))
def test_order_changes_no_score(study, rule, random):
    experts, items = (random.sample(range(n), n) for n in study.values.shape[:2])
    shuffled = replace(
        study,
        experts=tuple(study.experts[n] for n in experts),
        items=tuple(study.items[n] for n in items),
        values=study.values[experts][:, items],
    )
    np.testing.assert_allclose(scores(shuffled, rule), scores(study, rule), rtol=1e-9, atol=1e-12)


@given(small_studies(), rules, st.sampled_from([1e-9, 0.3048, 1e12]), st.integers(0, 1))
def test_units_change_no_score(study, rule, factor, index):
    item = study.items[index]

    def converted(x):
        return None if x is None else x * factor + (32 * factor if item.scale == "uni" else 0)

    values, items = study.values.copy(), list(study.items)
    values[:, index] = converted(values[:, index])
    items[index] = replace(
        item, realization=converted(item.realization), lower=converted(item.lower)
    )
    other = replace(study, items=tuple(items), values=values)
    np.testing.assert_allclose(scores(other, rule), scores(study, rule), rtol=1e-8, atol=1e-10)


@given(small_studies(), rules)
def test_a_cdf_rises_from_0_to_1_through_the_quantiles(study, rule):
    dm = cmcore.decision_maker(study, **rule)
    for item, (lower, upper) in dm.ranges.dropna().iterrows():
        p = dm.cdf(item, np.linspace(lower, upper, 50))
        assert (p[0], p[-1]) == (0, 1)
        assert (np.diff(p) > 0).all()
        assert (dm.cdf(item, lower - 1), dm.cdf(item, upper + 1)) == (0, 1)
        assert dm.cdf(item, dm.ppf(item, p)) == pytest.approx(p, abs=1e-9)
        quantiles = dm.quantiles.loc[item].dropna()
        assert list(dm.ppf(item, quantiles.index)) == list(quantiles)


@given(small_studies(), st.sampled_from(["distributions", "quantiles"]))
def test_a_pool_of_one_is_that_expert_to_the_last_digit(study, pool):
    dm = cmcore.decision_maker(study, "user", user_weights={"E0": 0.3}, pool=pool)
    np.testing.assert_array_equal(dm.quantiles, study.values[0])
    assert dm.calibration == cmcore.score_experts(study).calibration["E0"]


@given(small_studies())
def test_switching_include_off_is_leaving_out(study):
    experts = (*study.experts[:-1], replace(study.experts[-1], include=False))
    items = (replace(study.items[0], include=False), *study.items[1:])
    rest = study.without(experts=[experts[-1].id], items=[items[0].id])
    switched = replace(study, experts=experts, items=items)
    np.testing.assert_array_equal(scores(switched, {}), scores(rest, {}))
