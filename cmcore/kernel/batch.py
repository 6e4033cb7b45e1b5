"""The one computation: score, weigh and pool a batch of cases.

A case is a choice of seeds and experts. A single decision maker is a batch of one. The cases run
along the last axis of every array, and NaN marks a score or an answer that does not exist.
"""

import numpy as np

from cmcore.kernel import accuracy, lazy
from cmcore.kernel.narrowing import SAME_SCORE, Narrowing
from cmcore.kernel.panel import ItemBlock, Panel
from cmcore.kernel.piecewise import count_true, mean_where
from cmcore.kernel.pooling import Pool, RangedBlock, Solution, mix
from cmcore.kernel.weighting import Weighting
from cmcore.study.settings import CALIBRATION_WEIGHTS, Rule

# Calibration scores this close, relatively, pass or fail together.
SAME_CALIBRATION = 1e-9
# Up to so many candidates × experts × seeds, bounding their scores costs more than it saves.
_LITTLE_WORK = 30_000
# Up to so many targets × candidates, searching them with the seeds beats a search of their own.
_FEW_SEARCHES = 300


def passes(calibration: np.ndarray, alpha: np.ndarray | float) -> np.ndarray:
    return calibration >= alpha * (1 - SAME_CALIBRATION)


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

    def score(self, pool: Pool) -> tuple[np.ndarray, np.ndarray]:
        """The calibration and information of a pool of the seeds, on each case's own seeds."""
        distinct, alike = pool.distinct
        information = distinct.information[:, alike]
        used = self.seeds & ~np.isnan(information)
        return self.calibrate(pool.at_realization, used), mean_where(information, used)

    def own_calibration(self, pool: Pool) -> np.ndarray:
        """Of a pool that this batch weighed."""
        return self.score(pool)[0] if pool.known is None else pool.known.calibration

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
            weights = (weights >= 1 - SAME_SCORE) * 1.0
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
        alphas = -np.sort(np.where(distinct, -falling, np.nan), axis=0)
        alphas = alphas[: max(count_true(distinct).max(), 1)]
        # Twice as fast as multiplying by the flags.
        left = passes(self.calibration[:, None], alphas).astype(float)
        return alphas, np.multiply(left, weights[:, None], out=left)

    def _optimal(self, rule: Rule, weights: np.ndarray) -> tuple[Pool, np.ndarray]:
        """Each case's decision maker at the alpha that maximises its combined score."""
        alphas, candidates = self.candidates(weights)
        bound_holds = rule.range_from == "all" and rule.pool == "distributions"
        if bound_holds and candidates.size * len(self.seeds) > _LITTLE_WORK:
            bounds = self._bounds(rule, candidates)
            scores = Narrowing(self.ranged, rule, self.seeds, candidates, *bounds).scores()
            alpha, known = _best_alpha(alphas, scores), None
        else:
            alpha, known = self._try_all(rule, alphas, candidates)
        return Pool(self.ranged, rule, weights * passes(self.calibration, alpha), known), alpha

    def _try_all(
        self, rule: Rule, alphas: np.ndarray, candidates: np.ndarray
    ) -> tuple[np.ndarray, Solution | None]:
        """The best alphas, and what was found for them, which saves searching for it again."""
        ranks, cases = (alphas > 0).nonzero()
        combined = np.full(alphas.shape, np.nan)
        if not len(cases):
            return combined[0], None
        block, seeds = self.panel.whole, len(self.seeds)
        if block is None or (len(block.items) - seeds) * len(cases) > _FEW_SEARCHES:
            block = self.panel.seeds
        pool = Pool(self.ranged_block(block).cases(cases), rule, candidates[:, ranks, cases])
        used = self.seeds.take(cases, axis=1) & ~np.isnan(pool.information[:seeds])
        calibration = self.calibrate(pool.at_realization[:seeds], used, cases)
        combined[ranks, cases] = calibration * mean_where(pool.information[:seeds], used)
        alpha = _best_alpha(alphas, combined)
        (won,) = (alphas == alpha)[ranks, cases].nonzero()
        if len(won) < len(alpha):
            return alpha, None
        won = won[cases[won].argsort()]
        found = pool.quantiles, pool.information, calibration
        quantiles, information, calibration = (each.take(won, axis=-1) for each in found)
        targets = Solution(quantiles[:, seeds:], information[seeds:], calibration)
        of_targets = targets if block is self.panel.whole else None
        return alpha, Solution(quantiles[:, :seeds], information[:seeds], calibration, of_targets)

    def _bounds(self, rule: Rule, candidates: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Candidates × cases: the calibration, and an upper bound on the information.

        Calibration needs only the mixed CDF at the realizations, and a mixture's information is at
        most the weighted mean of its experts'. Neither needs a search for quantiles.
        """
        ranged = self.ranged
        if (factor := ranged.uneven_factor(rule)) is None:
            # The shares are the same on every seed, so the means over the seeds can come first.
            total = candidates.sum(axis=0)
            u = mix(ranged.at_realization, candidates)
            u /= total
            information = np.einsum("ekc,ec->kc", candidates, np.nan_to_num(self.information))
            return self.calibrate(u, self.seeds[:, None] & (total > 0)), information / total
        # Three weighted sums over the experts, stacked into one matrix product.
        terms = factor, factor * ranged.at_realization, factor * ranged.information
        sums = mix(np.concatenate(np.broadcast_arrays(*terms)), candidates)
        total, u, information = sums.reshape(3, -1, *candidates.shape[1:])
        used = self.seeds[:, None] & (total > 0)
        # 0 on a seed that is not used.
        share = np.divide(used, np.maximum(total, np.finfo(float).tiny, out=total), out=total)
        u *= share
        information = np.einsum("ikc,ikc->kc", information, share) / count_true(used)
        return self.calibrate(u, used), information


def _best_alpha(alphas: np.ndarray, combined: np.ndarray) -> np.ndarray:
    """By case. Of equal maxima the lowest alpha wins. fmax and fmin skip NaN."""
    is_best = combined >= np.fmax.reduce(combined, axis=0) * (1 - SAME_SCORE)
    return np.fmin.reduce(np.where(is_best, alphas, np.nan), axis=0)
