"""Sweeps give the same results however they are run, and keep within bounds."""

import math
from concurrent.futures import ThreadPoolExecutor
from itertools import combinations

import numpy as np
import pytest
from distributed import Client

import cmcore
from cmcore.analyses import cross_validation
from cmcore.analyses import robustness as robustness_tables
from cmcore.analyses.run import analyse
from cmcore.kernel import sweep
from cmcore.kernel.sweep import Subsets
from tests.model.studies import made_up, typed

STUDY = made_up(experts=12, seeds=12, missing=0.1)


def all_sweeps(**how):
    return [
        cmcore.cross_validate(STUDY, **how).by_size,
        cmcore.robustness(STUDY, "experts", 5, weights="item", **how),
        cmcore.random_expert_test(STUDY, 2000, seed=3, **how).samples,
    ]


def assert_identical(**how):
    for ours, usual in zip(all_sweeps(**how), all_sweeps(), strict=True):
        assert ours.equals(usual)


@pytest.mark.parametrize(("workers", "chunk_size"), [(1, 1), (3, 2000), (2, 10**9)])
def test_workers_and_chunks_change_no_digit(workers, chunk_size):
    with ThreadPoolExecutor(workers) as executor:
        assert_identical(executor=executor, chunk_size=chunk_size)


def test_a_dask_cluster_runs_them_unchanged():
    local = {"host": "127.0.0.1", "dashboard_address": None}
    with Client(n_workers=2, threads_per_worker=1, **local) as client:
        assert_identical(executor=client.get_executor(), chunk_size=1)


def test_subsets_come_in_the_order_of_combinations():
    subsets = Subsets(7, [1, 3, 6])
    masks = np.hstack([subsets.masks(0, 10), subsets.masks(10, subsets.total)])
    expected = [chosen for size in (1, 3, 6) for chosen in combinations(range(7), size)]
    assert [tuple(np.flatnonzero(mask)) for mask in masks.T] == expected


def test_progress_counts_up_and_an_interrupt_stops_the_workers():
    seen, started = [], []
    cmcore.cross_validate(STUDY, progress=lambda *step: seen.append(step))
    assert len(seen) > 1 and seen == sorted(seen)
    assert seen[-1] == ("Cross-validation", 4094, 4094)

    def interrupt(*_):
        raise KeyboardInterrupt

    def work(start, stop):
        started.append(start)
        np.sort(np.random.default_rng(0).random(100_000))

    with pytest.raises(KeyboardInterrupt):
        list(sweep.sweep(work, 100_000, 1, "", progress=interrupt))
    assert len(started) < 1000


def test_too_many_splits_are_sampled_with_errors_that_cover_the_truth(monkeypatch):
    exact = cmcore.cross_validate(STUDY)
    monkeypatch.setattr(cross_validation, "MAX_EXHAUSTIVE", 1000)
    monkeypatch.setattr(cross_validation, "SAMPLES_PER_SIZE", 200)
    runs = [cmcore.cross_validate(STUDY, seed=seed) for seed in range(20)]
    assert (exact.sampled, exact.ratio_error) == (False, 0)
    assert "random sample" in runs[0].verdict and "standard error" in runs[0].verdict
    assert runs[0].by_size.splits.tolist() == [min(math.comb(12, k), 200) for k in range(1, 12)]
    assert runs[0].ratio == cmcore.cross_validate(STUDY, seed=0).ratio != runs[1].ratio
    for figure in ("ratio", "difference"):
        misses = [
            (getattr(run, figure) - getattr(exact, figure)) / getattr(run, f"{figure}_error")
            for run in runs
        ]
        assert 0.5 < np.sqrt(np.mean(np.square(misses))) < 1.6


def test_the_study_summary_and_chosen_sizes():
    whole, some = cmcore.cross_validate(STUDY), cmcore.cross_validate(STUDY, sizes=[8, 3])
    table = whole.by_size
    assert whole.ratio == pytest.approx(
        np.exp(np.log(table.combined / table.equal_combined).mean())
    )
    assert whole.difference == pytest.approx((table.combined - table.equal_combined).mean())
    assert whole.size_nearest_80 == 10
    assert ("beat" if whole.ratio > 1 else "lose to") in whole.verdict
    np.testing.assert_allclose(some.by_size, table.loc[[3, 8]], rtol=1e-12)


def test_cvm_skips_splits_with_one_seed_on_a_side():
    by_size = cmcore.cross_validate(made_up(), accuracy="cvm").by_size
    assert by_size.skipped.tolist() == [6, 0, 0, 0, 6]


def test_a_huge_robustness_request_is_refused_with_its_count():
    with pytest.raises(cmcore.StudyError, match="makes 2,369,935 cases"):
        cmcore.robustness(made_up(experts=50), "experts", 5)


def test_a_sheet_too_small_keeps_the_summary_and_the_extremes(monkeypatch):
    result = analyse(STUDY.with_settings(robustness_items=4)).robustness["items"]
    whole = robustness_tables.robustness_sheet(result)
    monkeypatch.setattr(robustness_tables, "MAX_LISTED_CASES", 30)
    cut = robustness_tables.robustness_sheet(result)
    assert cut.tables[0] == whole.tables[0]
    assert cut.tables[1].title == "The 30 most extreme of 793 cases"
    assert set(cut.tables[1].rows) < set(whole.tables[1].rows)
    for column, extreme in [(2, min), (2, max), (6, max)]:
        listed, every = ([row[column] for row in sheet.tables[1].rows] for sheet in (cut, whole))
        assert extreme(listed) == extreme(every)


@pytest.mark.parametrize("accuracy", ["chi2", "crps", "ad"])
def test_the_real_panel_of_the_random_expert_test_is_the_scored_one(accuracy):
    scores = cmcore.score_experts(STUDY, accuracy=accuracy)
    real = cmcore.random_expert_test(STUDY, 10, accuracy=accuracy).summary.real
    expected = scores[["calibration", "combined"]].agg(["mean", "std", "max", "min"])
    assert real.tolist() == pytest.approx(expected.to_numpy().T.ravel(), rel=1e-12)


def test_identical_experts_tie_with_every_scramble():
    study = typed([[[1, 2, 3]] * 4] * 3, [0.5, 1.5, 2.5, 2.7])
    summary = cmcore.random_expert_test(study, scrambles=50).summary
    assert (summary.share == 0).all() and (summary.p_value == 1).all()
