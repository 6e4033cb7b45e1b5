"""The quantiles of many mixtures at once.

On an item, every expert's CDF F is linear between the knots: the experts' quantiles and the ends
of the range. So is the mixture with weights w, whose quantile at a level is the root of
Σ w (F − level). Three steps find it:

1. Tabulate each expert's F − level at every knot, once (`KnotTable`).
2. Multiply that table by the weights, and find the knots on either side of the root (`_brackets`).
3. Interpolate between them (`_roots`).

Usually the table is made for the first level alone, and a higher level is reached where the sum
is Σ w × (level − first level): its goal. That loses widths of 1e-12 beside a range of 100. Such an
ill-conditioned item gets a table for each level, and all its goals are 0.
"""

import math
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from cmcore.kernel import lazy
from cmcore.kernel.piecewise import bin_probabilities, count_true, unit_clip

# The sizes of a table and of a matrix product: about what the processor's cache holds.
_NUMBERS_PER_TABLE = _NUMBERS_PER_PRODUCT = 100_000
# Up to this many knots, dropping the repeated ones costs more than it saves.
_FEW_KNOTS = 20
# Above this many knots, an item is searched coarsely first.
KNOTS_IN_ONE_STEP = 380
# As a share of the range. One table for all levels misplaces a root by about 1e-15 of the range,
# which is 1e-9 of this width.
_ILL_CONDITIONED_WIDTH = 1e-6


def items_per_table(levels: int, experts: int) -> int:
    if levels * experts >= KNOTS_IN_ONE_STEP:
        return 1
    return max(1, _NUMBERS_PER_TABLE // (levels * experts**2))


def is_ill_conditioned(quantiles: np.ndarray, lower: np.ndarray, upper: np.ndarray) -> np.ndarray:
    """By item: whether some answer is so narrow that each level needs a table of its own."""
    widths = np.concatenate(
        [quantiles[0] - lower, *(quantiles[1:] - quantiles[:-1]), upper - quantiles[-1]], axis=1
    )
    return np.minimum.reduce(widths, axis=1) < _ILL_CONDITIONED_WIDTH * (upper - lower)[:, 0]


class KnotTable:
    """The experts' CDFs at every knot of some items.

    `quantiles` is levels × items × experts, and each of the range's `ends` is items × 1.
    """

    def __init__(
        self,
        quantiles: np.ndarray,
        levels: tuple[float, ...],
        ends: tuple[np.ndarray, np.ndarray],
        ill_conditioned: bool,
    ) -> None:
        self.quantiles = quantiles[:, :, :, None]
        self.probabilities = bin_probabilities(levels)
        self.range, self.ill_conditioned = ends, ill_conditioned
        # Items × knots. No root lies above the highest quantile, so the upper end is left out.
        self.knots = np.sort(np.concatenate([ends[0], *quantiles], axis=1), axis=1)
        self.knot_counts: list[int] | None = None
        if self.knots.shape[1] > _FEW_KNOTS:
            self.knots, self.knot_counts = distinct_knots(self.knots)
        # Summed in the same order as the table, so that a root on a knot is found exactly.
        above_first = np.array([0, *accumulate(self.probabilities[1:-1])])[:, None]
        self.unit_goals = np.zeros(above_first.shape) if ill_conditioned else above_first

    def search(
        self, weights: np.ndarray, ends: tuple[np.ndarray, np.ndarray] | None = None
    ) -> np.ndarray:
        """Levels × items × pools, for weights (items or 1) × experts × pools; NaN with no weight.

        `ends`, each items × pools, give every pool its own range. That changes only the slopes of
        each expert's two tails. So the table then holds the tails separately, at a slope of 1,
        and their weights are multiplied by the slopes.
        """
        total = np.ones((1, weights.shape[1])) @ weights
        goals = total * self.unit_goals
        separate_tails = ends is not None
        if ends is not None:
            weights = self._with_tail_weights(weights, *ends)
        if len(self.knots) == 1 and self.knots.size > KNOTS_IN_ONE_STEP:
            roots = self._search_in_two_steps(weights, goals, separate_tails)
        else:
            table = self._table_with_separate_tails if separate_tails else self._table
            roots = _roots(self.knots, _brackets(table, weights, goals, self.knot_counts))
        return roots if total.all() else np.where(total[:, 0] > 0, roots, np.nan)

    def _with_tail_weights(
        self, weights: np.ndarray, lower: np.ndarray, upper: np.ndarray
    ) -> np.ndarray:
        """Items × 3·experts × pools: the weights of the middles, lower tails and upper tails."""
        low, high = self._tail_slopes(lower, upper)
        items, experts, pools = low.shape
        stacked = np.empty((items, 3, experts, pools))
        stacked[:, 0] = weights
        np.multiply(weights, low, out=stacked[:, 1])
        np.multiply(weights, high, out=stacked[:, 2])
        return stacked.reshape(items, 3 * experts, pools)

    def _search_in_two_steps(
        self, weights: np.ndarray, goals: np.ndarray, separate_tails: bool
    ) -> np.ndarray:
        """For one item with k knots: bracket each root among √k of them, then search only there."""
        count = self.knots.shape[1]
        coarse = np.linspace(0, count - 1, math.isqrt(count) + 1).astype(int)
        coarse_table = self._tabulate(self.knots[:, coarse], separate_tails)
        intervals = _brackets(coarse_table, weights, goals).right_knot[0]
        by_pool = np.ascontiguousarray(weights[0].T)
        roots = np.empty((len(intervals), 1, len(by_pool)))
        for level, interval_of_pool in enumerate(intervals):
            for interval in np.unique(interval_of_pool):
                pools = np.flatnonzero(interval_of_pool == interval)
                knots = self.knots[:, coarse[interval - 1] : coarse[interval] + 1]
                table = self._tabulate(knots, separate_tails, level)
                found = _brackets(table, by_pool[pools].T[None], goals[:, level : level + 1, pools])
                roots[level, 0, pools] = _roots(knots, found)[0, 0]
        return roots

    @lazy
    def _table(self) -> np.ndarray:
        return self._tabulate(self.knots, separate_tails=False)

    @lazy
    def _table_with_separate_tails(self) -> np.ndarray:
        return self._tabulate(self.knots, separate_tails=True)

    def _tabulate(
        self, knots: np.ndarray, separate_tails: bool, only_level: int | None = None
    ) -> np.ndarray:
        """F − level: items × experts (3·experts with separate tails) × tabulated levels × knots.

        It is summed piece by piece, outward from the expert's own quantile at the level. All the
        terms then have the same sign, and nothing cancels.
        """
        quantiles = self.quantiles
        levels = range(len(quantiles)) if only_level is None else [only_level]
        levels = levels if self.ill_conditioned else [0]
        past = knots[:, None, :] - quantiles
        below, above = np.minimum(past[0], 0), np.maximum(past[-1], 0)
        items, experts, count = below.shape
        table = np.zeros((items, 3 if separate_tails else 1, experts, len(levels), count))
        for piece, p in enumerate(self.probabilities[1:-1]):
            width = quantiles[piece + 1] - quantiles[piece]
            # A piece above the level adds its mass to the left of the knot. One below the level
            # subtracts its mass to the right.
            added = unit_clip(past[piece] / width) * p if levels[0] <= piece else 0
            subtracted = (past[piece + 1] / width).clip(-1.0, 0.0) * p if levels[-1] > piece else 0
            for n, level in enumerate(levels):
                table[:, 0, :, n] += added if level <= piece else subtracted
        if separate_tails:
            table[:, 1], table[:, 2] = below[:, :, None], above[:, :, None]
        else:
            low, high = self._tail_slopes(*self.range)
            table[:, 0] += (below * low + above * high)[:, :, None]
        return table.reshape(items, -1, len(levels), count)

    def _tail_slopes(self, lower: np.ndarray, upper: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each expert's density below their lowest quantile, and above their highest."""
        low, high = self.quantiles[0] - lower[:, None], upper[:, None] - self.quantiles[-1]
        for widths, p in [(low, self.probabilities[0]), (high, self.probabilities[-1])]:
            # An expert without weight may lie on the range's end, and 0 × inf would be NaN.
            widths[widths == 0] = np.inf
            np.divide(p, widths, out=widths)
        return low, high


def distinct_knots(knots: np.ndarray) -> tuple[np.ndarray, list[int]]:
    """Each item's distinct knots, padded with its last, and their number.

    Experts give round numbers, so many knots are repeated.
    """
    repeats = knots[:, 1:] == knots[:, :-1]
    knots[:, 1:] = np.where(repeats, knots[:, -1:], knots[:, 1:])
    knots.sort(axis=1)
    counts = (knots.shape[1] - count_true(repeats, axis=1).astype(int)).tolist()
    return knots[:, : max(counts)].copy(), counts


class _Brackets(NamedTuple):
    """The two neighbouring knots that enclose each root. All are items × levels × pools."""

    right_knot: np.ndarray  # the index of the first knot at which the sum reaches its goal
    left_excess: np.ndarray  # the sum less its goal, at the knot before that
    right_excess: np.ndarray  # and at that knot


def _brackets(
    table: np.ndarray, weights: np.ndarray, goals: np.ndarray, knot_counts: list[int] | None = None
) -> _Brackets:
    """`goals` is (items or 1) × levels × pools. The items are taken a few at a time."""
    items, _, tabulated_levels, knots = table.shape
    levels, pools = goals.shape[1:]
    table = table.transpose(0, 2, 3, 1)
    step = max(1, _NUMBERS_PER_PRODUCT // (tabulated_levels * knots * pools))
    right_knot = np.empty((items, levels, pools), dtype=np.intp)
    left, right = np.empty((2, items, levels, pools))
    for start in range(0, items, step):
        some = slice(start, start + step)
        used = max(knot_counts[some]) if knot_counts else knots
        # Items × tabulated levels × knots × pools.
        sums = table[some, :, :used] @ (weights[some] if len(weights) > 1 else weights)[:, None]
        own_goals = goals[some] if len(goals) > 1 else goals
        right_knot[some], left[some], right[some] = brackets_of(sums, own_goals)
    left -= goals
    right -= goals
    return _Brackets(right_knot, left, right)


def brackets_of(sums: np.ndarray, goals: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The first knot at which each sum reaches its goal; the sum at the knot before, and there.

    `sums` is items × (levels or 1) × knots × pools, and the results are items × levels × pools.
    """
    items, levels, knots, pools = sums.shape
    # The sums rise with the knots, so counting those below the goal finds the crossing.
    # Skipping the first and last knot keeps it between them, whatever the rounding.
    before = count_true(sums[:, :, 1:-1] < goals[:, :, None], axis=2).astype(np.intp)
    # One index into the flattened array is faster than np.take_along_axis.
    index = before * pools
    index += np.arange(0, sums.size, knots * pools).reshape(items, levels, 1) + np.arange(pools)
    flat = sums.reshape(-1)
    return before + 1, flat.take(index), flat[pools:].take(index)


def _roots(knots: np.ndarray, brackets: _Brackets) -> np.ndarray:
    """Levels × items × pools."""
    right_knot, *excess = brackets
    index = right_knot + np.arange(0, knots.size, knots.shape[1])[:, None, None]
    return roots_between(knots, index, *excess).swapaxes(0, 1)


def roots_between(
    knots: np.ndarray, index: np.ndarray, left_excess: np.ndarray, right_excess: np.ndarray
) -> np.ndarray:
    """`index` is that of the right knot among all of them.

    Measured back from there, so that a root on a knot is exact.
    """
    roots = knots.take(index)
    # Where the sum is flat this share is 0/0. Unlike clip, fmax turns that NaN into 0.
    back = np.fmin(np.fmax(right_excess / (right_excess - left_excess), 0), 1)
    back *= roots - knots.take(index - 1)
    roots -= back
    return roots
