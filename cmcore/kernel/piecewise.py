"""Distributions that are uniform between their range's ends and their quantiles.

Everywhere `quantiles` has the levels on its first axis, and the rest broadcasts.
"""

import math
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import pairwise

import numpy as np
from numpy.typing import ArrayLike

from cmcore.study.answers import quietly

# Divergences below this are rounding, and are reported as 0.
_NO_DIVERGENCE = 1e-13


@lru_cache
def bin_probabilities(levels: tuple[float, ...]) -> tuple[float, ...]:
    return tuple(high - low for low, high in pairwise((0.0, *levels, 1.0)))


@lru_cache
def _entropy(levels: tuple[float, ...]) -> float:
    return -sum(p * math.log(p) for p in bin_probabilities(levels))


def normal_grid(reach: float, count: int) -> np.ndarray:
    """The probabilities at evenly spaced normal scores, which lie closer together in the tails."""
    return np.array([math.erfc(-z / math.sqrt(2)) / 2 for z in np.linspace(-reach, reach, count)])


def information(
    quantiles: np.ndarray, lower: np.ndarray, upper: np.ndarray, levels: tuple[float, ...]
) -> np.ndarray:
    """ln(U − L) + Σ p ln(p / width)."""
    probabilities = bin_probabilities(levels)
    # The inner pieces are the same on every range, so they are summed before broadcasting.
    inner = weighted_sum(probabilities[1:-1], np.log(quantiles[1:] - quantiles[:-1]))
    total = np.log(quantiles[0] - lower) * -probabilities[0]
    total -= probabilities[-1] * np.log(upper - quantiles[-1])
    total -= inner
    total += np.log(upper - lower) - _entropy(levels)
    return np.maximum(total, 0, out=total)


def weighted_sum(weights: tuple[float, ...], values: np.ndarray) -> np.ndarray:
    """Σ weights[j] × values[j], over the first axis."""
    return np.einsum("j,j...->...", weights, values)


def cdf(
    x: np.ndarray,
    quantiles: np.ndarray,
    lower: np.ndarray,
    upper: np.ndarray,
    levels: tuple[float, ...],
) -> np.ndarray:
    probabilities = bin_probabilities(levels)
    # The inner pieces are the same on every range, so they are summed before broadcasting.
    inner = unit_clip((x - quantiles[:-1]) / (quantiles[1:] - quantiles[:-1]))
    total = probabilities[0] * unit_clip((x - lower) / (quantiles[0] - lower))
    total += weighted_sum(probabilities[1:-1], inner)
    total += probabilities[-1] * unit_clip((x - quantiles[-1]) / (upper - quantiles[-1]))
    return total


def mixture(
    quantiles: np.ndarray, shares: np.ndarray, lower: float, upper: float, levels: tuple[float, ...]
) -> tuple[np.ndarray, np.ndarray]:
    """The knots of one item's mixture, and its CDF there. `quantiles` is levels × experts."""
    edges = np.empty((len(levels) + 2, len(shares)))
    edges[0], edges[1:-1], edges[-1] = lower, quantiles, upper
    knots = np.sort(edges, axis=None)
    knots = knots[np.append(True, knots[1:] > knots[:-1])]
    widths = (edges[1:] - edges[:-1]).reshape(-1, 1)
    # Pieces × knots: how much of each piece lies below the knot.
    passed = knots - edges[:-1].reshape(-1, 1)
    passed /= widths
    return knots, np.outer(bin_probabilities(levels), shares).ravel() @ unit_clip(passed)


def unit_clip(share: np.ndarray) -> np.ndarray:
    """Clip to [0, 1], in place."""
    return share.clip(0.0, 1.0, out=share)


def divergence(
    quantiles: np.ndarray,
    reference: np.ndarray,
    lower: np.ndarray,
    upper: np.ndarray,
    levels: tuple[float, ...],
) -> np.ndarray:
    """KL(quantiles ‖ reference) = ∫ f ln f − ∫ f ln g, f and g being their densities.

    ln g is a step function that jumps at the reference's quantiles. Integrated by parts, the
    second term needs only those jumps and the CDF of f at them, so no knots have to be merged.
    """
    probabilities = bin_probabilities(levels)
    log_widths = np.log(np.diff([lower, *reference, upper], axis=0))
    jumps = np.diff(np.log(probabilities)[:, None, None] - log_widths, axis=0)
    total = weighted_sum(probabilities, log_widths) - weighted_sum(levels, jumps)
    for p, (low, high) in zip(probabilities, pairwise([lower, *quantiles, upper]), strict=True):
        width = high - low
        passed = unit_clip((reference - low) / width)
        passed *= jumps
        total = total + p * (np.add.reduce(passed) - np.log(width))
    return np.where(total < _NO_DIVERGENCE, 0, total)


def mean_where(values: np.ndarray, used: np.ndarray | bool = True) -> np.ndarray:
    """The mean over the first axis of the values that are used and known; NaN if there is none."""
    return np.divide(*sum_where(values, used))


def sum_where(values: np.ndarray, used: np.ndarray | bool = True) -> tuple[np.ndarray, np.ndarray]:
    """The sum and the count of the values that are used and not NaN. None may be negative."""
    known = values == values
    if used is not True:
        known = known & used
    # Multiply by the mask: np.where is slower on an irregular one. fmax turns NaN into 0.
    return np.add.reduce(np.fmax(values * known, 0)), count_true(known).astype(float)


def count_true(flags: np.ndarray, axis: int = 0) -> np.ndarray:
    """`flags.sum(axis)`, many times faster: NumPy would first widen each flag to 64 bits."""
    counter = np.uint8 if flags.shape[axis] < 256 else np.uint16
    return np.add.reduce(flags.view(np.uint8), axis=axis, dtype=counter)


@dataclass(frozen=True)
class Curve:
    """A CDF through the points (`x`, `p`): linear between them in x, or in ln x on a log item.

    `x` is in the item's unit.
    """

    x: np.ndarray
    p: np.ndarray
    is_log: bool

    @quietly
    def cdf(self, x: ArrayLike) -> np.ndarray:
        if self.is_log:
            return np.interp(np.log(np.maximum(x, self.x[0])), np.log(self.x), self.p)
        return np.interp(np.asarray(x, dtype=float), self.x, self.p)

    def ppf(self, p: ArrayLike) -> np.ndarray:
        p = np.asarray(p, dtype=float)
        if not self.is_log:
            return np.interp(p, self.p, self.x)
        # exp(ln x) is not exactly x. Scaling the knot before returns each knot exactly.
        logs = np.log(self.x)
        before = np.searchsorted(self.p, p, side="right") - 1
        return self.x[before] * np.exp(np.interp(p, self.p, logs) - logs[before])

    @property
    def mean(self) -> float:
        return self.moments[0]

    @property
    def sd(self) -> float:
        return self.moments[1]

    @cached_property
    def moments(self) -> tuple[float, float]:
        """The mean and the standard deviation."""
        (means, sds), masses = self._pieces(), self.p[1:] - self.p[:-1]
        mean = masses @ means
        # As shares of the range, or the squares of large values would overflow.
        width = (self.x[-1] - self.x[0]) or 1
        variances = ((means - mean) / width) ** 2 + (sds / width) ** 2
        return float(mean), float(width * math.sqrt(masses @ variances))

    def _pieces(self) -> tuple[np.ndarray, np.ndarray]:
        """The mean and the standard deviation of each piece between knots."""
        starts, widths = self.x[:-1], self.x[1:] - self.x[:-1]
        if not self.is_log:
            return starts + widths / 2, widths / math.sqrt(12)
        half = np.diff(np.log(self.x)) / 2
        # Where a piece is narrow, the exact expressions lose their digits.
        is_narrow, wide = half < 1e-4, np.maximum(half, 1e-4)
        means = np.where(is_narrow, starts + widths * (0.5 - half / 6), widths / (2 * wide))
        return means, means * np.sqrt(np.where(is_narrow, half**2 / 3, wide / np.tanh(wide) - 1))

    @property
    def density(self) -> np.ndarray:
        """On each piece between knots; per unit of ln x on a log item."""
        return np.diff(self.p) / np.diff(np.log(self.x) if self.is_log else self.x)
