"""The one computation: score, weigh and pool a batch of cases.

A case is a choice of seeds and experts. A single decision maker is a batch of one. The cases run
along the last axis of every array, and NaN marks a score or an answer that does not exist.
"""

import numpy as np

from cmcore.kernel import accuracy
from cmcore.kernel.lazy import lazy
from cmcore.kernel.panel import ItemBlock, Panel
from cmcore.kernel.piecewise import mean_where
from cmcore.kernel.pooling import Pool, RangedBlock, mix
from cmcore.kernel.weighting import Weighting
from cmcore.study.settings import PERFORMANCE_WEIGHTS, Rule

# Calibration scores this close, relatively, pass or fail together.
SAME_CALIBRATION = 1e-9
# Combined scores this close, relatively, are equal maxima.
_SAME_SCORE = 1e-12
# For so few candidates, the bound costs more than it saves.
_FEW = 64


def passes(calibration: np.ndarray, alpha: np.ndarray | float) -> np.ndarray:
    return calibration >= alpha * (1 - SAME_CALIBRATION)


class Batch:
    """`seeds` is seeds × cases and `experts` is experts × cases; None keeps them all."""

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
        self.answered = panel.seeds.answered.T @ self._mask
        if experts is not None:
            self.answered *= experts
        self.n = np.where(self.answered > 0, self.answered, np.inf).min(axis=0)
        self._effective_n = self.n * (panel.settings.power * power_share)

    def ranged_block(self, block: ItemBlock) -> RangedBlock:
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

    def calibrate(
        self, u: np.ndarray, used: np.ndarray, cases: np.ndarray | slice = slice(None)
    ) -> np.ndarray:
        """A decision maker's calibration, from its CDF at the realizations that it `used`."""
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
        """The weights before alpha. The largest is 1, so that tiny scores do not underflow."""
        merit = weighting.prior[:, None] * (1.0 if self.experts is None else self.experts)
        if weighting.rule.weights in PERFORMANCE_WEIGHTS:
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
        elif rule.weights in PERFORMANCE_WEIGHTS:
            if isinstance(rule.alpha, str):
                return self._optimal(rule, weights)
            alpha[:] = rule.alpha
            weights *= passes(self.calibration, alpha)
        return Pool(self.ranged, rule, weights), alpha

    def candidates(self, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each distinct alpha, falling (candidates × cases, padded with NaN), and its weights."""
        falling = -np.sort(np.where(weights > 0, -self.calibration, np.nan), axis=0)
        last_of_its_kind = ~np.isnan(falling)
        last_of_its_kind[:-1] &= ~passes(falling[1:], falling[:-1])
        ranks = last_of_its_kind.cumsum(axis=0) - 1
        alphas = np.full((max(ranks[-1].max() + 1, 1), falling.shape[1]), np.nan)
        alphas[ranks[last_of_its_kind], last_of_its_kind.nonzero()[1]] = falling[last_of_its_kind]
        return alphas, weights[:, None] * passes(self.calibration[:, None], alphas)

    def _optimal(self, rule: Rule, weights: np.ndarray) -> tuple[Pool, np.ndarray]:
        """Pools candidates in up to two rounds, and keeps what it found of the winners."""
        alphas, candidates = self.candidates(weights)
        combined = np.full(alphas.shape, -1.0)
        rounds: list[tuple[np.ndarray, np.ndarray, Pool]] = []

        def evaluate(chosen: np.ndarray, calibration: np.ndarray | None = None) -> None:
            ranks, cases = chosen.nonzero()
            if len(cases):
                pool = Pool(self.ranged.cases(cases), rule, candidates[:, ranks, cases])
                if calibration is None:
                    scores = self.score(pool, cases)
                else:
                    used = self.seeds.take(cases, axis=1)
                    scores = calibration[ranks, cases], mean_where(pool.information, used)
                combined[ranks, cases] = np.fmax(np.multiply(*scores), -1)
                rounds.append((ranks, cases, pool))

        if rule.range_from == "all" and rule.pool == "distributions" and alphas.size > _FEW:
            calibration, bound = self._bounds(rule, candidates)
            first = bound >= np.maximum(bound.max(axis=0), 0)
            evaluate(first, calibration)
            evaluate(~first & (bound >= np.maximum(combined.max(axis=0), 0)), calibration)
        else:
            evaluate(alphas > 0)
        best = combined >= np.maximum(combined.max(axis=0), 0) * (1 - _SAME_SCORE)
        alpha = np.fmin.reduce(np.where(best, alphas, np.nan), axis=0)
        winners = Pool(self.ranged, rule, weights * passes(self.calibration, alpha))
        shape = *self.panel.seeds.quantiles.shape[:2], len(alpha)
        winners.quantiles, winners.information = np.full(shape, np.nan), np.full(shape[1:], np.nan)
        for ranks, cases, pool in rounds:
            (won,) = (alphas[ranks, cases] == alpha[cases]).nonzero()
            winners.quantiles[:, :, cases[won]] = pool.quantiles.take(won, axis=2)
            winners.information[:, cases[won]] = pool.information.take(won, axis=1)
        return winners, alpha

    def _bounds(self, rule: Rule, candidates: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each candidate's calibration, and the most that its combined score can be, or -1.

        Calibration needs only the mixed CDF at the realizations, and a mixture's information is at
        most the weighted mean of its experts'. Neither needs a search for quantiles.
        """
        ranged = self.ranged
        say = ranged.say(rule)
        tables = np.broadcast_arrays(say, say * ranged.at_realization, say * ranged.information)
        total, u, most = mix(np.concatenate(tables), candidates).reshape(
            3, -1, *candidates.shape[1:]
        )
        used = self.seeds[:, None] & (total > 0)
        calibration = self.calibrate(np.divide(u, total, out=u), used)
        # The margin covers rounding, in the bound and in the score.
        information = mean_where(np.divide(most, total, out=most), used) + 1e-8
        return calibration, np.fmax(calibration * information, -1)
