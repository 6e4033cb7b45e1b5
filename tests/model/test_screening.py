"""The shortcuts of a large sweep change no result."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import cmcore
from cmcore.kernel import accuracy, batch, narrowing, piecewise, pooling
from cmcore.kernel.panel import Panel
from cmcore.kernel.piecewise import mean_where
from cmcore.study.answers import quietly
from cmcore.study.settings import Rule
from tests.model.studies import LEVEL_SETS, made_up
from tests.needs import shared_studies


def sharpened(study, width):
    """With every other expert's answers on the linear seeds that much narrower."""
    values = study.values.copy()
    some = values[::2, ::3]
    some[:] = some[:, :, :1] + width * (some - some[:, :, :1])
    return replace(study, values=values)


awkward_studies = st.builds(
    sharpened,
    st.builds(
        made_up,
        seed=st.integers(0, 10_000),
        experts=st.integers(2, 30),
        seeds=st.integers(3, 8),
        targets=st.just(1),
        levels=st.sampled_from(LEVEL_SETS),
        missing=st.sampled_from([0, 0.4]),
    ),
    st.sampled_from([1, 1e-3, 1e-9]),
)


@quietly
def screened(study, weights):
    """The bounds and the exact mean, for weights that span 40 orders of magnitude."""
    seeds, random = Panel.of(study).seeds, np.random.default_rng(1)
    items, experts = seeds.answered.shape
    shape = experts, 60_000 // (items * experts) + 1
    merit = 10 ** -(random.random(shape) * random.choice([1, 8, 40], shape[1]))
    pool = pooling.Pool(pooling.RangedBlock(seeds), Rule(weights=weights), merit / merit.max(0))
    used = random.random((items, shape[1])) < 0.6
    used[0] = True
    return *pool.information_between(used), mean_where(pool.information, used)


@settings(max_examples=30)
@given(awkward_studies, st.sampled_from(["global", "item"]))
def test_the_bounds_hold_the_exact_information(study, weights):
    low, high, exact = screened(study, weights)
    assert (low < high).all() and (low <= exact).all() and (exact <= high).all()


def test_on_real_studies_they_hold_it_closely():
    gaps = []
    for path in shared_studies():
        low, high, exact = screened(cmcore.read(path), "global")
        assert (low <= exact).all() and (exact <= high).all(), path.stem
        gaps.append(np.median(high - low))
    assert 0 < np.median(gaps) < 0.01


@quietly
def followed(study, weights):
    """The same once each of the experts with the least weight is dropped in turn."""
    seeds, random = Panel.of(study).seeds, np.random.default_rng(1)
    items, experts = seeds.answered.shape
    merit = 10 ** -(random.random((experts, 40)) * random.choice([3, 8, 20], 40))
    merit /= merit.max(0)
    cuts = np.sort(merit, axis=0)[:: max(1, experts // 8)]
    dropped = merit[:, None] * (merit[:, None] < cuts)
    used = random.random((items, 40)) < 0.6
    used[0] = True
    ranged, rule = pooling.RangedBlock(seeds), Rule(weights=weights)
    low, high = pooling.Pool(ranged, rule, merit).information_without(dropped, used)
    each = pooling.Pool(ranged, rule, (merit[:, None] - dropped).reshape(experts, -1))
    exact = mean_where(each.information.reshape(items, *cuts.shape), used[:, None])
    known = np.isfinite(high)
    # The search itself rounds, most on narrow answers.
    return low[known] - 1e-9, high[known] + 1e-9, exact[known], dropped.sum(axis=0)[known]


@settings(max_examples=30)
@given(awkward_studies, st.sampled_from(["global", "item"]))
def test_the_tangent_bounds_hold_the_exact_information(study, weights):
    low, high, exact, _ = followed(study, weights)
    assert (low <= exact).all() and (exact <= high).all()


def test_on_real_studies_the_tangent_is_closer_than_the_change():
    gaps = []
    for path in shared_studies():
        low, high, exact, dropped = followed(cmcore.read(path), "global")
        assert (low <= exact).all() and (exact <= high).all(), path.stem
        is_tiny = (dropped > 1e-7) & (dropped < 1e-5)
        gaps += list((high - low)[is_tiny] / dropped[is_tiny])
    assert len(gaps) > 200 and np.median(gaps) < 0.1


def with_and_without_shortcuts(analyse):
    for threshold in 0, 10**12:
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(batch, "_LITTLE_WORK", threshold)
            patch.setattr(narrowing, "_WORTH_A_TANGENT", threshold)
            patch.setattr(narrowing, "_MANY_ALIKE", 1)
            patch.setattr(pooling, "_WORTH_SCREENING", threshold)
            patch.setattr(pooling, "_FEW_POOLS", threshold)
            patch.setattr(piecewise, "_FEW_NUMBERS", threshold)
            patch.setattr(accuracy, "_MANY", threshold)
            patch.setattr(accuracy, "_MANY_TAILS", threshold)
            yield analyse()


@pytest.mark.parametrize("weights", ["global", "item"])
def test_the_same_alpha_wins_among_experts_with_next_to_no_weight(weights):
    # With 20 seeds or more, the calibration scores span many orders of magnitude.
    studies = [s for s in map(cmcore.read, shared_studies()) if len(s.seed_ids) >= 20]
    assert len(studies) == 2
    for study in studies:
        quick, plain = with_and_without_shortcuts(
            lambda study=study: cmcore.robustness(study, up_to=2, weights=weights).iloc[:, 1:]
        )
        assert quick["alpha"].to_numpy() == pytest.approx(plain["alpha"], rel=1e-9, abs=0)
        assert quick.to_numpy() == pytest.approx(plain.to_numpy(), rel=1e-9)


@settings(max_examples=15)
@given(awkward_studies, st.sampled_from(["global", "item"]))
def test_targets_searched_with_the_seeds_are_as_those_searched_alone(study, weights):
    found = []
    for threshold in 0, 10**12:
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(batch, "_FEW_SEARCHES", threshold)
            patch.setattr(batch, "_LITTLE_WORK", 10**12)
            cases = cmcore.robustness(study, "experts", weights=weights).iloc[:, 1:]
            found.append([cases, cmcore.decision_maker(study, weights).quantiles])
    for alone, together in zip(*found, strict=True):
        assert together.values == pytest.approx(alone.values, rel=1e-6, abs=1e-9, nan_ok=True)


@settings(max_examples=15)
@given(awkward_studies, st.sampled_from(["global", "item"]))
def test_a_sweep_is_the_same_with_every_shortcut_and_with_none(study, weights):
    def analyse():
        cases = cmcore.robustness(study, up_to=7, weights=weights).drop(columns="left_out")
        return cases.to_numpy(), cmcore.cross_validate(study, weights).by_size.values

    for quick, plain in zip(*with_and_without_shortcuts(analyse), strict=True):
        assert quick == pytest.approx(plain, rel=1e-6, abs=1e-9, nan_ok=True)
