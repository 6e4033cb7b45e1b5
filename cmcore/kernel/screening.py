"""Close bounds on the information of many mixtures, to rule out candidates for alpha.

It is the search of `search.py`, but only on the seeds that each mixture is scored on. It only
chooses among candidates: the winner, and all that the bounds cannot tell apart, are searched there.

- Most candidates differ enough to be told apart in single precision.
- Those that differ only in experts with next to no weight are told apart by one search for all,
  and the derivatives there.
"""

from itertools import accumulate, pairwise
from typing import NamedTuple

import numpy as np

from cmcore.kernel.piecewise import bin_masses, cdf, count_true
from cmcore.kernel.search import (
    ILL_CONDITIONED_WIDTH,
    NUMBERS_PER_PRODUCT,
    Brackets,
    bracket,
    knots_of,
)

# Added to every weight, as a smaller one would be slow to multiply. The largest weight is 1.
_LEAST_WEIGHT = 1e-20
# From this total on, what was added is less than the rounding.
_ENOUGH_WEIGHT = 1e-9
# Of a mean of logarithms, in single precision.
_SINGLE_ROUNDING = 1e-5
# Of a sum of weights, in double precision.
_ROUNDING = 1e-13


class _Found(NamedTuple):
    """A column for each item and each pool that used it, in the order of the items."""

    pools: np.ndarray
    spans: list[slice]  # the columns of each item
    brackets: Brackets
    widths: np.ndarray  # between the quantiles: bins × columns
    top_goal: np.ndarray


class Screen:
    """The experts' CDFs at every knot of the seeds, each on a range from 0 to 1.

    `edges` are those of a `KnotTable`, and `factor`, items × experts, multiplies the weights.
    """

    def __init__(self, edges: np.ndarray, levels: tuple[float, ...], factor: np.ndarray) -> None:
        knots, self._counts = knots_of(edges)
        lower, upper = edges[0, :, :1], edges[-1, :, :1]
        quantiles = edges[1:-1, :, None]
        table = cdf(knots[..., None], quantiles, lower[:, None], upper[:, None], levels)
        # Only the ratios on one item matter, and the bounds need a factor of at most 1.
        factor = (factor / factor.max(axis=1, keepdims=True))[:, None]
        self._table, self._goals = table * factor, np.array(levels)[:, None] * factor
        self._knots = ((knots - lower) / (upper - lower)).reshape(-1)
        self._p = bin_masses(levels)

    def information(self, weights: np.ndarray, used: np.ndarray) -> np.ndarray:
        """Below and above each pool's mean information over the items that it `used`: 2 × pools.

        `weights` is experts × pools, and `used` is items × pools.
        """
        by_pool = weights.T.astype(np.float32, order="C")
        by_pool += _LEAST_WEIGHT
        pools, _, _, widths, top_goal = self._search(by_pool, used)
        # A sum and its goal each round by 2⁻²⁴ of the level a term. No density is below the least
        # probability, which bounds how far that moves each end of a width.
        terms = count_true(weights > 0) + 4.0
        levels = np.append(self._p.cumsum()[:-1], 0)
        slack = (levels + np.roll(levels, 1)) * (2 / 2**24 / self._p.min())
        widths -= slack.astype(np.float32)[:, None] * terms.astype(np.float32).take(pools)

        def mean(factors: np.ndarray, values: np.ndarray) -> np.ndarray:
            return np.bincount(pools, factors.astype(np.float32) @ values, len(terms)) / seeds

        seeds = count_true(used)
        high = self._p @ np.log(self._p) - mean(self._p, np.log(widths)) + _SINGLE_ROUNDING
        # ln(width + 2 slack) is at most ln(width) + 2 slack / width.
        low = high - 2 * (terms * mean(self._p * slack, 1 / widths) + _SINGLE_ROUNDING)
        is_sure = np.isfinite(low)
        is_sure[pools[top_goal < _ENOUGH_WEIGHT]] = False
        return _or_unknown(is_sure, low, high)

    def information_without(
        self, weights: np.ndarray, dropped: np.ndarray, used: np.ndarray
    ) -> np.ndarray:
        """The same bounds, 2 × variants × pools, once `dropped` is taken off the weights.

        That is experts × variants × pools. Say it sums to t. While no root passes a knot, the
        information is a smooth function of the weights, and its tangent is off by a multiple of t².
        A variant that drops too much for that gets the bounds 0 and infinity.
        """
        pools, spans, found, widths, _ = self._search(weights.T.copy(), used)
        p, seeds, count = self._p[:, None], count_true(used), weights.shape[1]

        def mean(values: np.ndarray) -> np.ndarray:
            return np.bincount(pools, values.sum(axis=0), count) / seeds

        # Dropping t moves a root by at most t × travel at first order, and by twice that in all.
        travel = np.diff(self._knots).take(found.knot) / found.rise
        # The information gained for each unit that the sum at a root falls.
        gain = np.diff(p / widths, axis=0) * travel
        on_left = gain * found.excess / found.rise
        parts, rows = np.vstack([on_left, gain - on_left]), np.vstack([found.knot, found.knot + 1])
        table, slopes = self._table.reshape(-1, len(weights)), np.zeros((count, len(weights)))
        for goals, span in zip(self._goals, spans, strict=True):
            at_roots = np.einsum("kn,kne->ne", parts[:, span], table.take(rows[:, span], axis=0))
            slopes[pools[span]] += at_roots - gain[:, span].T @ goals
        tangent = np.einsum("ekc,ce->kc", dropped, slopes) / seeds + mean(p * np.log(p / widths))

        stretch = np.pad(travel, [(1, 0), (0, 0)]) + np.pad(travel, [(0, 1), (0, 0)])
        curvature = mean(4 * p * (stretch / widths) ** 2) + mean(2 * abs(gain) / found.rise)
        # No width may shrink or grow by more than half, and no root may pass a knot.
        reach = np.sqrt(p.min() / (4 * curvature * seeds))
        margins = np.minimum(found.excess, found.rise - found.excess).min(axis=0) - _ROUNDING
        np.minimum.at(reach, pools, margins * (widths.min(axis=0) > ILL_CONDITIONED_WIDTH))
        total = dropped.sum(axis=0)
        error = curvature * total**2
        return _or_unknown(total < reach, tangent - error, tangent + error)

    def _search(self, by_pool: np.ndarray, used: np.ndarray) -> _Found:
        """In the precision of the weights, which are pools × experts."""
        precision, levels = by_pool.dtype, len(self._p) - 1
        table = np.concatenate([self._goals, self._table], axis=1, dtype=precision)
        by_item = [flags.nonzero()[0] for flags in used]
        pools, lengths = np.concatenate(by_item), list(map(len, by_item))
        spans = [slice(*ends) for ends in pairwise(accumulate(lengths, initial=0))]
        shape = levels, len(pools)
        found = Brackets(np.empty(shape, np.intp), *np.empty((2, *shape), precision))
        top_goal = np.empty(len(pools), precision)
        step = max(1, NUMBERS_PER_PRODUCT // (table.shape[1] * max(*lengths, 1)))
        for first in range(0, len(spans), step):
            some = slice(first, first + step)
            start, stop = spans[first].start, spans[some][-1].stop
            sums = np.empty((levels + max(self._counts[some]), stop - start), precision)
            weights = by_pool.take(pools[start:stop], axis=0).T
            for own, span in zip(table[some], spans[some], strict=True):
                columns = np.s_[:, span.start - start : span.stop - start]
                np.matmul(own[: len(sums)], weights[columns], out=sums[columns])
            top_goal[start:stop] = sums[levels - 1]
            bracket(sums[levels:], sums[:levels], *(field[:, start:stop] for field in found))
        found.knot[:] += np.repeat(np.arange(len(spans)) * self._table.shape[1], lengths)
        roots = found.roots(self._knots.astype(precision))
        widths = np.empty((levels + 1, shape[1]), precision)
        widths[0] = roots[0]
        np.subtract(roots[1:], roots[:-1], out=widths[1:-1])
        np.subtract(1, roots[-1], out=widths[-1])
        return _Found(pools, spans, found, widths, top_goal)


def _or_unknown(holds: np.ndarray, low: np.ndarray, high: np.ndarray) -> np.ndarray:
    return np.array([np.where(holds, low, 0), np.where(holds, high, np.inf)])
