"""The quantiles of many mixtures at once.

On an item, every expert's CDF F is linear between the knots: the experts' quantiles and the ends
of the range. So is the mixture with weights w, whose quantile at a level is the root of
Σ w (F − level). Three steps find it:

1. Tabulate each expert's F − level at every knot, once (`KnotTable`).
2. Multiply that table by the weights, and find the knots on either side of the root (`bracket`).
3. Interpolate between them (`Brackets.roots`).

Usually the table is made for the first level alone, and a higher level is reached where the sum
is Σ w × (level − first level): its goal. That loses widths of 1e-12 beside a range of 100. Such an
ill-conditioned item gets a table for each level, and all its goals are 0.
"""

import math
from functools import lru_cache
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from cmcore.kernel import lazy
from cmcore.kernel.piecewise import bin_probabilities, count_true, unit_clip

# About what the processor's cache holds.
_NUMBERS_PER_TABLE = 100_000
# More than that, as threads lose less in a few long calls than in many short ones.
NUMBERS_PER_PRODUCT = 500_000
# Up to this many knots, dropping the repeated ones costs more than it saves.
_FEW_KNOTS = 20
# Above this many knots, an item is searched coarsely first.
KNOTS_IN_ONE_STEP = 380
# As a share of the range. One table for all levels misplaces a root by about 1e-15 of the range,
# which is 1e-9 of this width.
ILL_CONDITIONED_WIDTH = 1e-6


def items_per_table(levels: int, experts: int) -> int:
    if levels * experts >= KNOTS_IN_ONE_STEP:
        return 1
    return max(1, _NUMBERS_PER_TABLE // (levels * experts**2))


def is_ill_conditioned(edges: np.ndarray) -> np.ndarray:
    """By item: whether some answer is so narrow that each level needs a table of its own."""
    narrowest = np.minimum.reduce(edges[1:] - edges[:-1], axis=(0, 2))
    return narrowest < ILL_CONDITIONED_WIDTH * (edges[-1, :, 0] - edges[0, :, 0])


@lru_cache
def _pieces_around(
    levels: tuple[float, ...], level: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Of each piece of a CDF: its edge that is nearer to this level, the other, and its mass.

    The mass is negative below the level.
    """
    piece = np.arange(len(levels) + 1)
    is_below = piece <= level
    masses = np.where(is_below, -1, 1) * bin_probabilities(levels)
    return piece + is_below, piece + ~is_below, masses[:, None, None, None]


@lru_cache
def _above_first(levels: tuple[float, ...]) -> np.ndarray:
    # Summed in the same order as the table, so that a root on a knot is found exactly.
    return np.array([0, *accumulate(bin_probabilities(levels)[1:-1])])[:, None]


class KnotTable:
    """The experts' CDFs at every knot of some items.

    `edges` is the range's lower end, the quantiles and its upper end × items × experts.
    """

    def __init__(self, edges: np.ndarray, levels: tuple[float, ...], ill_conditioned: bool) -> None:
        self.edges, self.levels, self.ill_conditioned = edges[..., None], levels, ill_conditioned
        self.knots, self.knot_counts = knots_of(edges)
        self.unit_goals = _above_first(levels) * 0 if ill_conditioned else _above_first(levels)

    def search(
        self,
        weights: np.ndarray,
        factor: np.ndarray | None = None,
        ends: tuple[np.ndarray, np.ndarray] | None = None,
    ) -> np.ndarray:
        """Levels × items × pools, for weights experts × pools; NaN with no weight.

        `factor`, items × experts × (pools or 1), multiplies the weights.

        `ends`, each items × pools, give every pool its own range. That changes only the slopes of
        each expert's two tails. So the table then holds the tails separately, at a slope of 1,
        and their weights are multiplied by the slopes.
        """
        separate_tails = ends is not None
        in_two_steps = len(self.knots) == 1 and self.knots.size > KNOTS_IN_ONE_STEP
        # A factor that all pools share can multiply the table instead, where that is the smaller.
        spares_weights = weights.shape[1] > self.knots.shape[1] and not in_two_steps
        if factor is not None and factor.shape[2] == 1 and spares_weights and ends is None:
            by_item = factor.swapaxes(1, 2)
            total, goals = by_item @ weights, (by_item * self.unit_goals) @ weights
            roots = self._search(self._table * factor[..., None], weights[None], goals)
        else:
            weights = weights[None] if factor is None else factor * weights
            total = np.add.reduce(weights, axis=1, keepdims=True)
            # A product like the table's rounds like it, so a quantile that all share is met.
            goals = self.unit_goals.repeat(weights.shape[1], axis=1) @ weights
            if ends is not None:
                weights = self._with_tail_weights(weights, *ends)
            if in_two_steps:
                roots = self._search_in_two_steps(weights, goals, separate_tails)
            else:
                table = self._table_with_separate_tails if separate_tails else self._table
                roots = self._search(table, weights, goals)
        return roots if total.all() else np.where(total[:, 0] > 0, roots, np.nan)

    def _search(self, table: np.ndarray, weights: np.ndarray, goals: np.ndarray) -> np.ndarray:
        return _roots(self.knots, _brackets(table, weights, goals, self.knot_counts))

    def _with_tail_weights(
        self, weights: np.ndarray, lower: np.ndarray, upper: np.ndarray
    ) -> np.ndarray:
        """Items × 3·experts × pools: the weights of the middles, lower tails and upper tails."""
        low, high = self.edges[1] - lower[:, None], upper[:, None] - self.edges[-2]
        items, experts, pools = low.shape
        stacked = np.empty((items, 3, experts, pools))
        stacked[:, 0] = weights
        for n, widths, mass in (1, low, self.levels[0]), (2, high, 1 - self.levels[-1]):
            # An expert without weight may lie on the range's end, and 0 × inf would be NaN.
            widths[widths == 0] = np.inf
            np.multiply(weights, np.divide(mass, widths, out=widths), out=stacked[:, n])
        return stacked.reshape(items, 3 * experts, pools)

    def _search_in_two_steps(
        self, weights: np.ndarray, goals: np.ndarray, separate_tails: bool
    ) -> np.ndarray:
        """For one item with k knots: bracket each root among √k of them, then search only there."""
        count = self.knots.shape[1]
        coarse = np.linspace(0, count - 1, math.isqrt(count) + 1).astype(int)
        coarse_table = self._tabulate(self.knots[:, coarse], separate_tails)
        intervals = _brackets(coarse_table, weights, goals).knot[0]
        by_pool = np.ascontiguousarray(weights[0].T)
        roots = np.empty((len(intervals), 1, len(by_pool)))
        for level, interval_of_pool in enumerate(intervals):
            for interval in np.unique(interval_of_pool):
                pools = np.flatnonzero(interval_of_pool == interval)
                knots = self.knots[:, coarse[interval] : coarse[interval + 1] + 1]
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
        edges, knots = self.edges, knots[:, None]
        levels = range(len(self.levels)) if only_level is None else [only_level]
        levels = levels if self.ill_conditioned else [0]
        items, experts, count = *edges.shape[1:3], knots.shape[2]
        table = np.empty((items, 3 if separate_tails else 1, experts, len(levels), count))
        pieces = slice(1, -1) if separate_tails else slice(None)
        for n, level in enumerate(levels):
            near, far, masses = (each[pieces] for each in _pieces_around(self.levels, level))
            start = edges.take(near, axis=0)
            passed = knots - start
            passed /= edges.take(far, axis=0) - start
            table[:, 0, :, n] = np.add.reduce(np.multiply(unit_clip(passed), masses, out=passed))
        if separate_tails:
            table[:, 1] = np.minimum(knots - edges[1], 0)[:, :, None]
            table[:, 2] = np.maximum(knots - edges[-2], 0)[:, :, None]
        return table.reshape(items, -1, len(levels), count)


def knots_of(edges: np.ndarray) -> tuple[np.ndarray, list[int]]:
    """Each item's knots in order, padded with its last, and their number.

    No root lies above the highest quantile, so the upper end is left out. Experts give round
    numbers, so many knots are repeated: those are dropped too.
    """
    knots = np.concatenate([edges[0, :, :1], *edges[1:-1]], axis=1)
    knots.sort(axis=1)
    if knots.shape[1] <= _FEW_KNOTS:
        return knots, [knots.shape[1]] * len(knots)
    repeats = knots[:, 1:] == knots[:, :-1]
    knots[:, 1:] = np.where(repeats, knots[:, -1:], knots[:, 1:])
    knots.sort(axis=1)
    counts = (knots.shape[1] - count_true(repeats, axis=1).astype(int)).tolist()
    return knots[:, : max(counts)].copy(), counts


class Brackets(NamedTuple):
    """The two neighbouring knots that enclose each root. All are (items ×) levels × pools."""

    knot: np.ndarray  # the index of the last knot at which the sum is below its goal
    rise: np.ndarray  # of the sum, from there to the next knot
    excess: np.ndarray  # the sum less its goal, at that next knot

    def roots(self, knots: np.ndarray) -> np.ndarray:
        """`knots` is flat. Measured back from the right, so that a root on a knot is exact."""
        # Where the sum is flat this share would be 0/0.
        back = self.rise + np.finfo(knots.dtype).smallest_subnormal
        unit_clip(np.divide(self.excess, back, out=back))
        back *= (knots[1:] - knots[:-1]).take(self.knot)
        return np.subtract(knots[1:].take(self.knot), back, out=back)


def _brackets(
    table: np.ndarray, weights: np.ndarray, goals: np.ndarray, knot_counts: list[int] | None = None
) -> Brackets:
    """`goals` is (items or 1) × levels × pools. The items are taken a few at a time."""
    items, _, tabulated_levels, knots = table.shape
    shape = items, *goals.shape[1:]
    table = table.transpose(0, 2, 3, 1)
    step = max(1, NUMBERS_PER_PRODUCT // (tabulated_levels * knots * shape[2]))
    found = Brackets(np.empty(shape, np.intp), np.empty(shape), np.empty(shape))
    for start in range(0, items, step):
        some = slice(start, start + step)
        used = max(knot_counts[some]) if knot_counts else knots
        # Items × tabulated levels × knots × pools.
        sums = table[some, :, :used] @ (weights[some] if len(weights) > 1 else weights)[:, None]
        own_goals = goals[some] if len(goals) > 1 else goals
        bracket(sums, own_goals, found.knot[some], found.rise[some], found.excess[some])
    return found


def bracket(
    sums: np.ndarray, goals: np.ndarray, knot: np.ndarray, rise: np.ndarray, excess: np.ndarray
) -> None:
    """Fill in the fields of `Brackets`. `sums` is (items × levels ×) knots × pools."""
    knots, pools = sums.shape[-2:]
    # The sums rise with the knots, so counting those below the goal finds the crossing.
    # Skipping the first and last knot keeps it between them, whatever the rounding.
    knot[:] = count_true(sums[..., 1:-1, :] < goals[..., None, :], axis=-2)
    # One index into the flattened array is faster than np.take_along_axis.
    index = knot * pools
    index += np.arange(pools)
    if sums.size > knots * pools:
        index += np.arange(0, sums.size, knots * pools).reshape(*sums.shape[:-2], 1)
    flat = sums.reshape(-1)
    right = flat[pools:].take(index)
    np.subtract(right, flat.take(index), out=rise)
    np.subtract(right, goals, out=excess)


def _roots(knots: np.ndarray, brackets: Brackets) -> np.ndarray:
    """Levels × items × pools."""
    brackets.knot[:] += np.arange(0, knots.size, knots.shape[1])[:, None, None]
    return brackets.roots(knots.reshape(-1)).swapaxes(0, 1)
