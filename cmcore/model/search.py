"""The quantiles of many mixtures at once: a search over each item's knots.

A quantile is the root of Σ w (F − level). Each expert's F − level is tabulated at every knot,
summed outward from that expert's own quantile so that nothing cancels, which keeps widths of
1e-12 beside ranges of 100. A matrix product with the weights then brackets every root.
"""

import math

import numpy as np

from cmcore.model.lazy import lazy
from cmcore.model.piecewise import bin_probabilities, count_true, unit_clip

_NUMBERS_PER_TABLE = 100_000
# Numbers in one matrix product: about what the processor's cache holds.
_NUMBERS_PER_PRODUCT = 130_000


def items_per_table(levels: int, experts: int) -> int:
    return max(1, _NUMBERS_PER_TABLE // (levels * experts) ** 2)


class KnotTable:
    """`quantiles` is levels × items × experts; the range's ends are items × 1."""

    def __init__(
        self, quantiles: np.ndarray, levels: tuple[float, ...], lower: np.ndarray, upper: np.ndarray
    ) -> None:
        self.quantiles = quantiles[:, :, :, None]
        self.probabilities = bin_probabilities(levels)
        self.range = lower, upper
        self.knots = np.sort(np.concatenate([lower, *quantiles], axis=1), axis=1)

    def search(
        self, weights: np.ndarray, ends: tuple[np.ndarray, np.ndarray] | None = None
    ) -> np.ndarray:
        """Levels × items × rows, for weights (items or 1) × experts × rows; NaN with no weight.

        `ends`, items × rows, replace the range. That changes only the slopes of the two outer
        pieces, so those become further weights on a table that holds the pieces apart.
        """
        if ends is not None:
            low, high = self._outer_slopes(*ends)
            stacked = np.empty((len(low), 3, *low.shape[1:]))
            stacked[:, 0] = weights
            np.multiply(weights, low, out=stacked[:, 1])
            np.multiply(weights, high, out=stacked[:, 2])
            weights = stacked.reshape(len(low), -1, low.shape[2])
        if self.quantiles.size * len(self.quantiles) * self.quantiles.shape[2] > _NUMBERS_PER_TABLE:
            return self._search_in_two_steps(weights, apart=ends is not None)
        table = self._whole if ends is None else self._apart
        return _roots(self.knots, *_brackets(table, weights))

    def _search_in_two_steps(self, weights: np.ndarray, apart: bool) -> np.ndarray:
        """For one item of a large panel: some knots first, then only the runs that matter."""
        count = self.knots.shape[1]
        marks = np.linspace(0, count - 1, math.isqrt(count) + 1).astype(int)
        runs = _brackets(self._tabulate(self.knots[:, marks], apart), weights)[0][0]
        by_row = np.ascontiguousarray(weights[0].T)
        roots = np.empty((len(runs), 1, len(by_row)))
        for level, level_runs in enumerate(runs):
            for run in np.unique(level_runs):
                rows = np.flatnonzero(level_runs == run)
                knots = self.knots[:, marks[run - 1] : marks[run] + 1]
                table = self._tabulate(knots, apart, [level])
                roots[level, 0, rows] = _roots(knots, *_brackets(table, by_row[rows].T[None]))[0, 0]
        return roots

    @lazy
    def _whole(self) -> np.ndarray:
        return self._tabulate(self.knots, apart=False)

    @lazy
    def _apart(self) -> np.ndarray:
        return self._tabulate(self.knots, apart=True)

    def _tabulate(
        self, knots: np.ndarray, apart: bool, levels: list[int] | None = None
    ) -> np.ndarray:
        """F − level: items × experts (three times over if `apart`) × levels × knots."""
        quantiles = self.quantiles
        levels = levels or list(range(len(quantiles)))
        past = knots[:, None, :] - quantiles
        below, above = np.minimum(past[0], 0), np.maximum(past[-1], 0)
        items, experts, count = below.shape
        table = np.zeros((items, 3 if apart else 1, experts, len(levels), count))
        for piece, p in enumerate(self.probabilities[1:-1]):
            slope = p / (quantiles[piece + 1] - quantiles[piece])
            risen, short = (past[piece] * slope).clip(0, p), (past[piece + 1] * slope).clip(-p, 0)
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


def _brackets(table: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Items × levels × rows: the first knot at or past the root, and the sums before and at it."""
    items, _, levels, knots = table.shape
    rows = weights.shape[2]
    table = table.reshape(items, -1, levels * knots).swapaxes(1, 2)
    step = max(1, _NUMBERS_PER_PRODUCT // (levels * knots * rows))
    starts = np.arange(min(step, items) * levels).reshape(-1, levels, 1) * (knots * rows)
    starts = starts + np.arange(-rows, 0)
    first = np.empty((items, levels, rows), dtype=np.intp)
    before, at = np.empty((2, items, levels, rows))
    for start in range(0, items, step):
        run = slice(start, start + step)
        sums = table[run] @ (weights[run] if len(weights) > 1 else weights)
        short = sums.reshape(-1, levels, knots, rows)[:, :, 1:-1] < 0
        np.add(count_true(short, axis=2), 1, out=first[run])
        cells = first[run] * rows
        cells += starts[: len(sums)]
        sums = sums.ravel()
        sums.take(cells, out=before[run], mode="clip")
        sums[rows:].take(cells, out=at[run], mode="clip")
    return first, before, at


def _roots(knots: np.ndarray, first: np.ndarray, before: np.ndarray, at: np.ndarray) -> np.ndarray:
    """Measured back from the knot, so that a root on a knot is that knot exactly."""
    first += np.arange(0, knots.size, knots.shape[1])[:, None, None]
    roots = knots.take(first)
    first -= 1
    back = unit_clip(at / (at - before))
    back *= roots - knots.take(first)
    roots -= back
    return roots.swapaxes(0, 1)
