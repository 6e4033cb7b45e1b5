"""The quantiles of many mixtures at once: a search over each item's knots.

A quantile is the root of Σ w (F − level). The experts' CDFs are tabulated at every knot, so one
matrix product with the weights brackets every root. Where widths of 1e-12 stand beside a range of
100, subtracting the level afterwards would lose them; such items get a table of F − level for each
level, summed outward from each expert's own quantile so that nothing cancels.
"""

import math
from itertools import accumulate

import numpy as np

from cmcore.kernel.lazy import lazy
from cmcore.kernel.piecewise import bin_probabilities, count_true, unit_clip

_NUMBERS_PER_TABLE = 100_000
_FEW_KNOTS, _KNOTS_IN_ONE_STEP = 20, 380
# Numbers in one matrix product: about what the processor's cache holds.
_NUMBERS_PER_PRODUCT = 100_000
# Subtracting afterwards misplaces a root by about 1e-15 of the range: 1e-9 of such a width.
_DELICATE_WIDTH = 1e-6


# Once it has freed a block this large, glibc keeps the kernel's arrays on its heap. Otherwise
# it maps each afresh, and page faults take a third of the time.
np.empty(30_000_000, dtype=np.uint8)


def items_per_table(levels: int, experts: int) -> int:
    if levels * experts >= _KNOTS_IN_ONE_STEP:
        return 1
    return max(1, _NUMBERS_PER_TABLE // (levels * experts**2))


def is_delicate(quantiles: np.ndarray, lower: np.ndarray, upper: np.ndarray) -> np.ndarray:
    """By item: whether some answer is so narrow that each level needs a table of its own."""
    widths = np.concatenate(
        [quantiles[0] - lower, *(quantiles[1:] - quantiles[:-1]), upper - quantiles[-1]], axis=1
    )
    return np.minimum.reduce(widths, axis=1) < _DELICATE_WIDTH * (upper - lower)[:, 0]


class KnotTable:
    """`quantiles` is levels × items × experts; the range's ends are items × 1."""

    def __init__(
        self,
        quantiles: np.ndarray,
        levels: tuple[float, ...],
        ends: tuple[np.ndarray, np.ndarray],
        delicate: bool,
    ) -> None:
        self.quantiles = quantiles[:, :, :, None]
        self.probabilities = bin_probabilities(levels)
        self.range, self.delicate = ends, delicate
        self.knots = np.sort(np.concatenate([ends[0], *quantiles], axis=1), axis=1)
        self.counts: list[int] | None = None
        if self.knots.shape[1] > _FEW_KNOTS:
            self.knots, self.counts = _distinct(self.knots)
        # Each level above the first, rounded as in the table, so that a root on a knot is exact.
        self.heights = np.array([0, *accumulate(self.probabilities[1:-1])])[:, None] * (
            not delicate
        )

    def search(
        self, weights: np.ndarray, ends: tuple[np.ndarray, np.ndarray] | None = None
    ) -> np.ndarray:
        """Levels × items × rows, for weights (items or 1) × experts × rows; NaN with no weight.

        `ends`, items × rows, replace the range. That changes only the slopes of the two outer
        pieces, so those become further weights on a table that holds the pieces apart.
        """
        total = np.ones((1, weights.shape[1])) @ weights
        goals = total * self.heights
        if ends is not None:
            low, high = self._outer_slopes(*ends)
            stacked = np.empty((len(low), 3, *low.shape[1:]))
            stacked[:, 0] = weights
            np.multiply(weights, low, out=stacked[:, 1])
            np.multiply(weights, high, out=stacked[:, 2])
            weights = stacked.reshape(len(low), -1, low.shape[2])
        if len(self.knots) == 1 and self.knots.size > _KNOTS_IN_ONE_STEP:
            roots = self._search_in_two_steps(weights, goals, apart=ends is not None)
        else:
            table = self._whole if ends is None else self._apart
            roots = _roots(self.knots, *_brackets(table, weights, goals, self.counts))
        return roots if total.all() else np.where(total[:, 0] > 0, roots, np.nan)

    def _search_in_two_steps(
        self, weights: np.ndarray, goals: np.ndarray, apart: bool
    ) -> np.ndarray:
        """For one item of a large panel: some knots first, then only the runs that matter."""
        count = self.knots.shape[1]
        marks = np.linspace(0, count - 1, math.isqrt(count) + 1).astype(int)
        runs = _brackets(self._tabulate(self.knots[:, marks], apart), weights, goals)[0][0]
        by_row = np.ascontiguousarray(weights[0].T)
        roots = np.empty((len(runs), 1, len(by_row)))
        for level, level_runs in enumerate(runs):
            for run in np.unique(level_runs):
                rows = np.flatnonzero(level_runs == run)
                knots = self.knots[:, marks[run - 1] : marks[run] + 1]
                table = self._tabulate(knots, apart, level)
                found = _brackets(table, by_row[rows].T[None], goals[:, level : level + 1, rows])
                roots[level, 0, rows] = _roots(knots, *found)[0, 0]
        return roots

    @lazy
    def _whole(self) -> np.ndarray:
        return self._tabulate(self.knots, apart=False)

    @lazy
    def _apart(self) -> np.ndarray:
        return self._tabulate(self.knots, apart=True)

    def _tabulate(self, knots: np.ndarray, apart: bool, only: int | None = None) -> np.ndarray:
        """F − level: items × experts (thrice if `apart`) × levels (or just the first) × knots."""
        quantiles = self.quantiles
        levels = range(len(quantiles)) if only is None else [only]
        levels = levels if self.delicate else [0]
        past = knots[:, None, :] - quantiles
        below, above = np.minimum(past[0], 0), np.maximum(past[-1], 0)
        items, experts, count = below.shape
        table = np.zeros((items, 3 if apart else 1, experts, len(levels), count))
        for piece, p in enumerate(self.probabilities[1:-1]):
            width = quantiles[piece + 1] - quantiles[piece]
            risen = unit_clip(past[piece] / width) * p if levels[0] <= piece else 0
            short = (past[piece + 1] / width).clip(-1.0, 0.0) * p if levels[-1] > piece else 0
            for n, level in enumerate(levels):
                table[:, 0, :, n] += risen if level <= piece else short
        if apart:
            table[:, 1], table[:, 2] = below[:, :, None], above[:, :, None]
        else:
            low, high = self._outer_slopes(*self.range)
            table[:, 0] += (below * low + above * high)[:, :, None]
        return table.reshape(items, -1, len(levels), count)

    def _outer_slopes(self, lower: np.ndarray, upper: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """An expert outside the range has no weight, but still needs a finite slope."""
        low, high = self.quantiles[0] - lower[:, None], upper[:, None] - self.quantiles[-1]
        for widths, p in [(low, self.probabilities[0]), (high, self.probabilities[-1])]:
            widths[widths == 0] = np.inf
            np.divide(p, widths, out=widths)
        return low, high


def _distinct(knots: np.ndarray) -> tuple[np.ndarray, list[int]]:
    """Each item's distinct knots first, and their number: round answers repeat a lot."""
    repeats = knots[:, 1:] == knots[:, :-1]
    knots[:, 1:] = np.where(repeats, knots[:, -1:], knots[:, 1:])
    knots.sort(axis=1)
    counts = (knots.shape[1] - count_true(repeats, axis=1).astype(int)).tolist()
    return knots[:, : max(counts)].copy(), counts


def _brackets(
    table: np.ndarray, weights: np.ndarray, goals: np.ndarray, counts: list[int] | None = None
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Items × levels × rows: the first knot to reach the goal, and the excess before and at it."""
    items, _, tabulated, knots = table.shape
    levels, rows = goals.shape[1:]
    table = table.transpose(0, 2, 3, 1)
    step = max(1, _NUMBERS_PER_PRODUCT // (tabulated * knots * rows))
    runs = np.arange(min(step, items) * tabulated).reshape(-1, tabulated, 1) * rows
    columns = np.arange(-rows, 0)
    first = np.empty((items, levels, rows), dtype=np.intp)
    before, at = np.empty((2, items, levels, rows))
    for start in range(0, items, step):
        run = slice(start, start + step)
        used = max(counts[run]) if counts else knots
        sums = table[run, :, :used] @ (weights[run] if len(weights) > 1 else weights)[:, None]
        short = sums[:, :, 1:-1] < (goals[run] if len(goals) > 1 else goals)[:, :, None]
        np.add(count_true(short, axis=2), 1, out=first[run])
        cells = first[run] * rows
        cells += runs[: len(sums)] * used + columns
        sums = sums.ravel()
        sums.take(cells, out=before[run], mode="clip")
        sums[rows:].take(cells, out=at[run], mode="clip")
    before -= goals
    at -= goals
    return first, before, at


def _roots(knots: np.ndarray, first: np.ndarray, before: np.ndarray, at: np.ndarray) -> np.ndarray:
    """Measured back from the knot, so that a root on a knot is that knot exactly."""
    first += np.arange(0, knots.size, knots.shape[1])[:, None, None]
    roots = knots.take(first)
    first -= 1
    # Where the sum is flat to the last digit the share is 0/0, and fmax takes the number.
    back = np.fmin(np.fmax(at / (at - before), 0), 1)
    back *= roots - knots.take(first)
    roots -= back
    return roots.swapaxes(0, 1)
