"""Close bounds on the information of many mixtures, to rule out candidates for alpha.

It is the search of `search.py` in single precision, and only on the seeds that each mixture is
scored on. No result rests on its digits: all that it cannot rule out is searched exactly.
"""

from itertools import accumulate, pairwise

import numpy as np

from cmcore.kernel.piecewise import bin_probabilities, cdf, count_true
from cmcore.kernel.search import brackets_of, distinct_knots, roots_between

# A weight below this is dropped, as it would be slow to multiply. The largest weight is 1.
_NO_WEIGHT = 1e-20
# From this total on, what was dropped is less than the rounding.
_ENOUGH_WEIGHT = 1e-9


class Screen:
    """The experts' CDFs at every knot of the seeds, each on a range from 0 to 1.

    `quantiles` is levels × items × experts, each of `ends` is items × 1, and `factor`, items ×
    experts, multiplies the weights.
    """

    def __init__(
        self,
        quantiles: np.ndarray,
        levels: tuple[float, ...],
        ends: tuple[np.ndarray, np.ndarray],
        factor: np.ndarray,
    ) -> None:
        lower, upper = ends
        knots, self._counts = distinct_knots(np.sort(np.hstack([lower, *quantiles]), axis=1))
        table = cdf(knots[..., None], quantiles[:, :, None], lower[:, None], upper[:, None], levels)
        self._table = (table * factor[:, None]).astype(np.float32)
        self._knots = ((knots - lower) / (upper - lower)).astype(np.float32)
        self._goals = (np.array(levels)[:, None] * factor[:, None]).astype(np.float32)
        self._p = np.array(bin_probabilities(levels), np.float32)

    def information(self, weights: np.ndarray, used: np.ndarray) -> np.ndarray:
        """Below and above each pool's mean information over the items that it `used`: 2 × pools.

        `weights` is experts × pools, and `used` is items × pools.
        """
        by_pool = (weights * (weights > _NO_WEIGHT)).T.astype(np.float32, order="C")
        by_item = [flags.nonzero()[0] for flags in used]
        pools = np.concatenate(by_item)
        shape = len(self._p) - 1, len(pools)
        right_knot, (left, right, goals) = np.empty(shape, np.intp), np.empty((3, *shape), "f")
        for item, ends in enumerate(pairwise(accumulate(map(len, by_item), initial=0))):
            if not len(own := by_pool.take(by_item[item], axis=0)):
                continue
            span = np.s_[:, ends[0] : ends[1]]
            goals[span] = self._goals[item] @ own.T
            sums = self._table[item, : self._counts[item]] @ own.T
            knot, left[span], right[span] = brackets_of(sums[None, None], goals[span][None])
            right_knot[span] = knot + item * self._knots.shape[1]
        edges = np.empty((len(self._p) + 1, len(pools)), np.float32)
        edges[0], edges[-1] = 0, 1
        edges[1:-1] = roots_between(self._knots, right_knot, left - goals, right - goals)
        widths = edges[1:] - edges[:-1]
        # A sum and its goal each round by 2⁻²⁴ a term. No density is below the least probability,
        # which bounds how far that moves each end of a width.
        terms = count_true(weights > 0).astype(np.float32) + 4
        slack = (terms * (4 / 2**24 / self._p.min())).take(pools)
        logs = (self._p @ np.log(np.maximum(widths + s, np.float32(0))) for s in (slack, -slack))
        bounds = np.array([np.bincount(pools, each, len(by_pool)) for each in logs])
        bounds = self._p @ np.log(self._p) - bounds / count_true(used)
        bounds[:, pools[goals[-1] < _ENOUGH_WEIGHT]] = [[0], [np.inf]]
        return bounds
