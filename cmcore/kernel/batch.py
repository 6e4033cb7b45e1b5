"""The one computation: score, weigh and pool a batch of cases.

A case is a choice of seeds and experts. A single decision maker is a batch of one. The cases run
along the last axis of every array, and NaN marks a score or an answer that does not exist.
"""

from typing import NamedTuple

import numpy as np

from cmcore.kernel import accuracy, lazy
from cmcore.kernel.panel import ItemBlock, Panel
from cmcore.kernel.piecewise import mean_where
from cmcore.kernel.pooling import Pool, RangedBlock, Solution, mix
from cmcore.kernel.weighting import Weighting
from cmcore.study.settings import CALIBRATION_WEIGHTS, Rule

# Calibration scores this close, relatively, pass or fail together.
SAME_CALIBRATION = 1e-9
# Combined scores this close, relatively, are equal maxima.
_SAME_SCORE = 1e-12
# Up to this many candidates for alpha, bounding their scores costs more than it saves.
_FEW_CANDIDATES = 64


def passes(calibration: np.ndarray, alpha: np.ndarray | float) -> np.ndarray:
    return calibration >= alpha * (1 - SAME_CALIBRATION)


class _Trial(NamedTuple):
    """Some candidates for alpha, pooled and scored. Each is a column of the pool."""

    ranks: np.ndarray  # which of its case's candidates each is
    cases: np.ndarray
    pool: Pool
    combined: np.ndarray


class Batch:
    """Many cases of one `Panel`: the experts' scores in each, and the weights that follow.

    The panel holds what no case changes; a batch holds what depends on who and what is left in.
    The masks `seeds` (seeds × cases) and `experts` (experts × cases) say that; None keeps all.
    `power_share` multiplies the calibration power, by case.
    """

    def __init__(
        self,
        panel: Panel,
        seeds: np.ndarray | None = None,
        experts: np.ndarray | None = None,
        power_share: np.ndarray | float = 1.0,
    ) -> None:
        self.panel, self.experts = panel, experts
        cases = 1 if experts is None else experts.shape[1]
        self.seeds = np.ones((len(panel.seeds.items), cases), bool) if seeds is None else seeds
        self.ranged = self._ranged(panel.seeds)
        self._mask = self.seeds.astype(float)
        # Experts × cases: the number of seeds answered. N is the smallest that is not 0.
        self.answered = panel.seeds.answered.T @ self._mask
        if experts is not None:
            self.answered *= experts
        self.n = np.where(self.answered > 0, self.answered, np.inf).min(axis=0)
        self._effective_n = self.n * (panel.settings.power * power_share)

    def ranged_block(self, block: ItemBlock) -> RangedBlock:
        """The block on the ranges that each case's experts span."""
        return self.ranged if block is self.panel.seeds else self._ranged(block)

    def _ranged(self, block: ItemBlock) -> RangedBlock:
        return RangedBlock(
            block, None if self.experts is None else block.range_of(self.experts, block.range)
        )

    @lazy
    def bin_counts(self) -> np.ndarray:
        """Bins × experts × cases."""
        return self.panel.seeds.bins.swapaxes(1, 2) @ self._mask

    @lazy
    def calibration(self) -> np.ndarray:
        """Experts × cases."""
        seeds, measure = self.panel.seeds, self.panel.settings.accuracy
        if measure == "chi2":
            scores = accuracy.chi2_calibration(self.bin_counts, seeds.levels, self._effective_n)
        else:
            used = self.seeds[:, None] & seeds.answered[:, :, None]
            scores = accuracy.uniformity(self.ranged.at_realization, used, measure)
        return np.where(self.answered > 0, scores, np.nan)

    @lazy
    def information(self) -> np.ndarray:
        """Experts × cases: the mean over the seeds answered."""
        totals = mix(self.ranged.information.swapaxes(0, 1), self._mask[:, None])
        return totals[:, 0] / self.answered

    @lazy
    def erf(self) -> np.ndarray:
        """Experts × cases: the expected relative frequency, a mean over the seeds answered."""
        totals = self.panel.erf_scores.T @ self._mask
        return np.where(self.answered > 0, totals / self.answered, np.nan)

    def calibrate(
        self, u: np.ndarray, used: np.ndarray, cases: np.ndarray | slice = slice(None)
    ) -> np.ndarray:
        """A decision maker's calibration, from its CDF `u` at the realizations that it `used`."""
        levels, measure = self.panel.seeds.levels, self.panel.settings.accuracy
        if measure != "chi2":
            return accuracy.uniformity(u, used, measure)
        counts = accuracy.bin_counts(u, used, levels)
        return accuracy.chi2_calibration(counts, levels, self._effective_n[cases])

    def score(
        self, pool: Pool, cases: np.ndarray | slice = slice(None)
    ) -> tuple[np.ndarray, np.ndarray]:
        """The calibration and information of a pool of the seeds, on each case's own seeds."""
        used = self.seeds[:, cases] & ~np.isnan(pool.information)
        calibration = self.calibrate(pool.at_realization, used, cases)
        return calibration, mean_where(pool.information, used)

    def merit(self, weighting: Weighting) -> np.ndarray:
        """Experts × cases: the weights before the cut at alpha.

        The largest is scaled to 1, so that tiny scores do not underflow.
        """
        merit = weighting.prior[:, None] * (1.0 if self.experts is None else self.experts)
        if weighting.rule.weights == "erf":
            merit = merit * self.erf
        if weighting.rule.weights in CALIBRATION_WEIGHTS:
            merit = merit * self.calibration
        if weighting.rule.weights in ("global", "best"):
            merit *= self.information
        return np.fmax(merit / np.fmax.reduce(merit, axis=0), 0)

    def weigh(self, weighting: Weighting) -> tuple[Pool, np.ndarray]:
        """Each case's decision maker on the seeds, and its alpha."""
        rule, weights = weighting.rule, self.merit(weighting)
        alpha = np.full(len(self.n), np.nan)
        if rule.weights == "best":
            weights = (weights >= 1 - _SAME_SCORE) * 1.0
        elif rule.weights in CALIBRATION_WEIGHTS:
            if isinstance(rule.alpha, str):
                return self._optimal(rule, weights)
            alpha[:] = rule.alpha
            weights *= passes(self.calibration, alpha)
        return Pool(self.ranged, rule, weights), alpha

    def candidates(self, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The alphas worth trying, and the weights that each leaves.

        The alphas are each case's distinct calibration scores, highest first: candidates × cases,
        padded with NaN. The weights are experts × candidates × cases.
        """
        falling = -np.sort(np.where(weights > 0, -self.calibration, np.nan), axis=0)
        # Of scores that are equal up to rounding, keep the last, which all of them pass.
        distinct = ~np.isnan(falling)
        distinct[:-1] &= ~passes(falling[1:], falling[:-1])
        ranks = distinct.cumsum(axis=0) - 1
        alphas = np.full((max(ranks[-1].max() + 1, 1), falling.shape[1]), np.nan)
        alphas[ranks[distinct], distinct.nonzero()[1]] = falling[distinct]
        return alphas, weights[:, None] * passes(self.calibration[:, None], alphas)

    def _optimal(self, rule: Rule, weights: np.ndarray) -> tuple[Pool, np.ndarray]:
        """Each case's decision maker at the alpha that maximises its combined score."""
        alphas, candidates = self.candidates(weights)
        bound_holds = rule.range_from == "all" and rule.pool == "distributions"
        if bound_holds and alphas.size > _FEW_CANDIDATES:
            trials = self._try_promising(rule, candidates)
        else:
            trials = self._try(rule, candidates, alphas > 0)
        combined = _combined_scores(trials, alphas.shape)
        # Of equal maxima the lowest alpha wins. fmax and fmin skip NaN.
        is_best = combined >= np.fmax.reduce(combined, axis=0) * (1 - _SAME_SCORE)
        alpha = np.fmin.reduce(np.where(is_best, alphas, np.nan), axis=0)
        solution = self._solution_of(trials, alphas == alpha)
        return Pool(self.ranged, rule, weights * passes(self.calibration, alpha), solution), alpha

    def _try_promising(self, rule: Rule, candidates: np.ndarray) -> list[_Trial]:
        """Try each case's candidate of highest bound, then those whose bound reaches its score."""
        calibration, bound = self._bounds(rule, candidates)
        is_highest = bound >= np.fmax.reduce(bound, axis=0)
        first = self._try(rule, candidates, is_highest, calibration)
        to_beat = np.fmax.reduce(_combined_scores(first, bound.shape), axis=0, initial=0)
        return first + self._try(rule, candidates, ~is_highest & (bound >= to_beat), calibration)

    def _bounds(self, rule: Rule, candidates: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Candidates × cases: the calibration, and an upper bound on the combined score.

        Calibration needs only the mixed CDF at the realizations, and a mixture's information is at
        most the weighted mean of its experts'. Neither needs a search for quantiles.
        """
        ranged = self.ranged
        factor = ranged.item_weight_factor(rule)
        # Three weighted sums over the experts, stacked into one matrix product.
        terms = factor, factor * ranged.at_realization, factor * ranged.information
        sums = mix(np.concatenate(np.broadcast_arrays(*terms)), candidates)
        total, u, information = sums.reshape(3, -1, *candidates.shape[1:])
        u /= total
        information /= total
        used = self.seeds[:, None] & (total > 0)
        calibration = self.calibrate(u, used)
        # The margin covers rounding, in the bound and in the score.
        return calibration, calibration * (mean_where(information, used) + 1e-8)

    def _try(
        self,
        rule: Rule,
        candidates: np.ndarray,
        chosen: np.ndarray,
        calibration: np.ndarray | None = None,
    ) -> list[_Trial]:
        """One trial of the `chosen` (candidates × cases), or none if nothing is chosen.

        `calibration`, of the same shape, saves working it out again.
        """
        ranks, cases = chosen.nonzero()
        if not len(cases):
            return []
        pool = Pool(self.ranged.cases(cases), rule, candidates[:, ranks, cases])
        if calibration is None:
            combined = np.multiply(*self.score(pool, cases))
        else:
            information = mean_where(pool.information, self.seeds.take(cases, axis=1))
            combined = calibration[ranks, cases] * information
        return [_Trial(ranks, cases, pool, combined)]

    def _solution_of(self, trials: list[_Trial], is_winner: np.ndarray) -> Solution:
        """What the trials found for each case's winner, which saves searching for it again."""
        levels, seeds = self.panel.seeds.quantiles.shape[:2]
        quantiles = np.full((levels, seeds, len(self.n)), np.nan)
        information = np.full((seeds, len(self.n)), np.nan)
        for ranks, cases, pool, _ in trials:
            (columns,) = is_winner[ranks, cases].nonzero()
            quantiles[:, :, cases[columns]] = pool.quantiles.take(columns, axis=2)
            information[:, cases[columns]] = pool.information.take(columns, axis=1)
        return Solution(quantiles, information)


def _combined_scores(trials: list[_Trial], shape: tuple[int, ...]) -> np.ndarray:
    """Candidates × cases; NaN for one that was not tried, or that has no score."""
    combined = np.full(shape, np.nan)
    for trial in trials:
        combined[trial.ranks, trial.cases] = trial.combined
    return combined
