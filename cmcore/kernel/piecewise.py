"""Distributions that are uniform between their range's ends and their quantiles.

Everywhere `quantiles` has the levels on its first axis, and the rest broadcasts.
"""

import math
from dataclasses import dataclass
from functools import cached_property, lru_cache, reduce
from itertools import pairwise
from operator import iadd

import numpy as np
from numpy.typing import ArrayLike

from cmcore.study.answers import quietly

# Divergences below this are rounding, and are reported as 0.
_NO_DIVERGENCE = 1e-13
# Up to so many, a call of NumPy costs more than its work.
_FEW_NUMBERS = 1000


@lru_cache
def bin_probabilities(levels: tuple[float, ...]) -> tuple[float, ...]:
    return tuple(high - low for low, high in pairwise((0.0, *levels, 1.0)))


@lru_cache
def bin_masses(levels: tuple[float, ...]) -> np.ndarray:
    """The same as an array."""
    return np.array(bin_probabilities(levels))


@lru_cache
def _entropy(levels: tuple[float, ...]) -> float:
    return -sum(p * math.log(p) for p in bin_probabilities(levels))


def normal_grid(reach: float, count: int) -> np.ndarray:
    """The probabilities at evenly spaced normal scores, which lie closer together in the tails."""
    return np.array([math.erfc(-z / math.sqrt(2)) / 2 for z in np.linspace(-reach, reach, count)])


def edges_of(
    quantiles: np.ndarray, lower: np.ndarray | float, upper: np.ndarray | float
) -> np.ndarray:
    """The quantiles, between the two ends of the range."""
    edges = np.empty((len(quantiles) + 2, *np.broadcast(quantiles[0], lower).shape))
    edges[0], edges[1:-1], edges[-1] = lower, quantiles, upper
    return edges


def _pieces(
    quantiles: np.ndarray, lower: np.ndarray, upper: np.ndarray, levels: tuple[float, ...]
) -> list[tuple[np.ndarray, np.ndarray, np.ndarray]]:
    """The masses, starts and ends of the uniform pieces, in groups along a first axis.

    The inner pieces are the same on every range, so in large arrays they are kept apart from the
    tails. Small ones are quicker in one group.
    """
    masses = bin_masses(levels)
    if np.broadcast(quantiles[0], lower).size > _FEW_NUMBERS:
        return [
            (masses[:1], lower[None], quantiles[:1]),
            (masses[1:-1], quantiles[:-1], quantiles[1:]),
            (masses[-1:], quantiles[-1:], upper[None]),
        ]
    edges = edges_of(quantiles, lower, upper)
    return [(masses, edges[:-1], edges[1:])]


def information(
    quantiles: np.ndarray, lower: np.ndarray, upper: np.ndarray, levels: tuple[float, ...]
) -> np.ndarray:
    """ln(U − L) + Σ p ln(p / width)."""
    logs = reduce(
        iadd,
        (
            weighted_sum(masses, np.log(ends - starts))
            for masses, starts, ends in _pieces(quantiles, lower, upper, levels)
        ),
    )
    total = np.subtract(np.log(upper - lower) - _entropy(levels), logs, out=logs)
    return np.maximum(total, 0.0, out=total)


def weighted_sum(weights: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Σ weights[j] × values[j], over the first axis."""
    return np.einsum("j,j...->...", weights, values)


def cdf(
    x: np.ndarray,
    quantiles: np.ndarray,
    lower: np.ndarray,
    upper: np.ndarray,
    levels: tuple[float, ...],
) -> np.ndarray:
    return reduce(
        iadd,
        (
            weighted_sum(masses, unit_clip((x - starts) / (ends - starts)))
            for masses, starts, ends in _pieces(quantiles, lower, upper, levels)
        ),
    )


def mixture(
    quantiles: np.ndarray, shares: np.ndarray, lower: float, upper: float, levels: tuple[float, ...]
) -> tuple[np.ndarray, np.ndarray]:
    """The knots of one item's mixture, and its CDF there. `quantiles` is levels × experts."""
    edges = edges_of(quantiles, lower, upper)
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
    own_information: np.ndarray | None = None,
) -> np.ndarray:
    """KL(quantiles ‖ reference) = ∫ f ln f − ∫ f ln g, f and g being their densities.

    The first term is the information on this range, which the caller may have at hand. ln g is a
    step function that jumps at the reference's quantiles. Integrated by parts, the second term
    needs only those jumps and the CDF of f at them, so no knots have to be merged.
    """
    if own_information is None:
        own_information = information(quantiles, lower, upper, levels)
    edges = edges_of(reference, lower, upper)
    heights = np.log(bin_masses(levels)[:, None, None] * (upper - lower) / (edges[1:] - edges[:-1]))
    at_jumps = cdf(reference, quantiles[:, None], lower, upper, levels)
    total = np.einsum("l...,l...->...", at_jumps, heights[1:] - heights[:-1])
    total += own_information - heights[-1]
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
    return np.add.reduce(np.fmax(values * known, 0.0)), count_true(known)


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
