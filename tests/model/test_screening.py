"""The shortcuts of a large sweep change no result."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import cmcore
from cmcore.kernel import accuracy, batch, pooling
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


@settings(max_examples=15)
@given(awkward_studies, st.sampled_from(["global", "item"]))
def test_a_sweep_is_the_same_with_every_shortcut_and_with_none(study, weights):
    found = []
    for threshold in 0, 10**12:
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(batch, "_LITTLE_WORK", threshold)
            patch.setattr(pooling, "_WORTH_SCREENING", threshold)
            patch.setattr(pooling, "_FEW_POOLS", threshold)
            patch.setattr(accuracy, "_MANY", threshold)
            cases = cmcore.robustness(study, up_to=7, weights=weights).drop(columns="left_out")
            found.append([cases.to_numpy(), cmcore.cross_validate(study, weights).by_size.values])
    for quick, plain in zip(*found, strict=True):
        assert quick == pytest.approx(plain, rel=1e-6, abs=1e-9, nan_ok=True)
