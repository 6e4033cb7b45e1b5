"""Finding each case's best candidate for alpha, without working out the score of every one."""

import numpy as np

from cmcore.kernel.piecewise import count_true, mean_where
from cmcore.kernel.pooling import Pool, RangedBlock
from cmcore.study.settings import Rule

# Combined scores this close, relatively, are equal maxima.
SAME_SCORE = 1e-12
# Bounds this close, relatively, are the score itself.
_SAME_BOUND = 1e-14
# Candidates are alike if each lacks less than this of the weights, of which the largest is 1.
_TINY_WEIGHT = 1e-5
# Their tangent costs about as much as screening so many of them.
_MANY_ALIKE = 4
# In seeds × experts × cases.
_WORTH_A_TANGENT = 20_000


class Narrowing:
    """A `low` and a `high` bound on each combined score, candidates × cases.

    Each is narrowed only while it may yet be its case's highest. `candidates` is the weights,
    experts × candidates × cases, and `seeds` flags those of each case. `calibration` is exact, and
    `at_most` bounds the information.
    """

    def __init__(
        self,
        ranged: RangedBlock,
        rule: Rule,
        seeds: np.ndarray,
        candidates: np.ndarray,
        calibration: np.ndarray,
        at_most: np.ndarray,
    ) -> None:
        self.ranged, self.rule, self.seeds = ranged, rule, seeds
        self.candidates, self.calibration = candidates, calibration
        # The margin covers rounding, in the bound and in the score.
        self.low, self.high = calibration * 0, calibration * (at_most + 1e-8)
        self.is_rough = self.high >= 0
        # For one expert alone, the bound is the information itself.
        (alone,) = (count_true(candidates[:, 0] > 0) == 1).nonzero()
        self._settle(alone, at_most[0, alone], at_most[0, alone])

    def scores(self) -> np.ndarray:
        """The combined scores, or less where that makes the same candidate win."""
        if self.ranged.can_be_screened:
            self._follow_tangents()
        # The highest bound goes first, as its score may rule out the others.
        self._screen(self.is_rough & (self.high >= np.fmax.reduce(self.high)))
        self._screen(self.is_rough & self._may_win())
        is_left = self._may_win()
        is_unsure = self.low < self.high * (1 - _SAME_BOUND)
        if len(close := np.flatnonzero(is_left & is_unsure & (count_true(is_left) > 1))):
            pool, used = self._pool(close)
            self._settle(close, *[mean_where(pool.information, used)] * 2)
        return np.where(is_left, self.low, np.nan)

    def _may_win(self) -> np.ndarray:
        return self.high >= np.fmax.reduce(self.low) * (1 - SAME_SCORE)

    def _follow_tangents(self) -> None:
        """Experts with next to no weight make candidates that screening could not tell apart."""
        totals = self.candidates.sum(axis=0)
        is_alike = self.is_rough & self._may_win() & (totals > totals.max(axis=0) - _TINY_WEIGHT)
        (cases,) = (count_true(is_alike) >= _MANY_ALIKE).nonzero()
        if len(self.seeds) * len(self.candidates) * len(cases) <= _WORTH_A_TANGENT:
            return
        theirs = self.candidates.take(cases, axis=2)
        everyone = Pool(self.ranged, self.rule, theirs.max(axis=1))
        dropped = np.subtract(everyone.weights[:, None], theirs, out=theirs)
        found = everyone.information_without(dropped, self.seeds.take(cases, axis=1))
        ranks, among = (self.is_rough[:, cases] & (found[1] < np.inf)).nonzero()
        self._settle(ranks * totals.shape[1] + cases[among], *found[:, ranks, among])

    def _screen(self, flags: np.ndarray) -> None:
        if len(chosen := np.flatnonzero(flags)):
            pool, used = self._pool(chosen)
            self._settle(chosen, *pool.information_between(used))

    def _pool(self, chosen: np.ndarray) -> tuple[Pool, np.ndarray]:
        """With the seeds of each. `chosen` counts through candidates × cases, here and below."""
        cases = chosen % self.seeds.shape[1]
        weights = self.candidates.reshape(len(self.candidates), -1).take(chosen, axis=1)
        return Pool(self.ranged.cases(cases), self.rule, weights), self.seeds.take(cases, axis=1)

    def _settle(self, chosen: np.ndarray, low: np.ndarray, high: np.ndarray) -> None:
        """Take these bounds on the information."""
        calibration = self.calibration.take(chosen)
        # A calibration of 0 stays a score of 0, however high the bound.
        self.low.put(chosen, calibration * low.clip(0, 1e9))
        self.high.put(chosen, calibration * high.clip(0, 1e9))
        self.is_rough.put(chosen, False)
