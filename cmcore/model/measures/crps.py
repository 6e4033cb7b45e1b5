"""The CRPS accuracy score of Nane and Cooke (2024): the tail of a sum of squared uniforms.

The closed form is an alternating sum that cancels in the tail. This adds one uniform at a time,
T_n(s) = ∫₀¹ T_{n−1}(s − u²) du, in which every term is positive. T_n has a kink at each whole
number k, and between two of them is smooth in t = √(s − k); so piece k is held as a function of t.
"""

from functools import cache, lru_cache

import numpy as np
from numpy.polynomial.legendre import leggauss

from cmcore.model.measures.lookup import NODES, Lookup, interpolation, log_sum, restored

# By n, pieces × nodes: ln(T_n(s) / (n − s)ⁿ). A new n starts from the nearest below it.
_reduced_tails = {0: np.empty((0, len(NODES)))}


def tail(statistic: np.ndarray, n: int) -> np.ndarray:
    """P(U₁² + … + Uₙ² > statistic), for independent uniforms on [0, 1]."""
    total = np.clip(statistic, 0.0, n)
    piece = np.floor(total)
    return restored(_lookup(n)(piece + np.sqrt(total - piece)), n - total, n)


@lru_cache(maxsize=128)
def _lookup(n: int) -> Lookup:
    reduced = _reduced_tails[max(known for known in list(_reduced_tails) if known <= n)]
    while len(reduced) < n:
        reduced = _add_uniform(reduced)
    _reduced_tails[n] = reduced
    return Lookup(reduced)


def _add_uniform(reduced: np.ndarray) -> np.ndarray:
    n = len(reduced) + 1
    t, log_weights, to_points = _quadrature()
    gap = np.arange(n - 1, 0, -1).reshape(-1, 1, 1, 1) - t**2
    before = (reduced @ to_points).reshape(gap.shape) + (n - 1) * np.log(gap)
    terms = np.zeros((n, *t.shape))
    # Beyond its last piece the tail of one uniform fewer is 0, and before its first it is 1.
    terms[-1, :, 0] = -np.inf
    terms[:-1, :, 0] = before[:, :, 0]
    terms[1:, :, 1] = before[:, :, 1]
    logs = log_sum((terms + log_weights).reshape(n, len(NODES), -1))
    return logs - n * np.log(np.arange(n, 0, -1)[:, None] - NODES**2)


@cache
def _quadrature() -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Nodes × 2 × points: where s − u² falls in the same piece and the one before, and weights.

    There u² + t² is a constant r², and over the angle of that arc the integrand is smooth.
    """
    slope = np.arctan(NODES)
    radius = np.stack([NODES, np.hypot(1, NODES)], axis=1)[:, :, None]
    first_angle = np.stack([np.zeros_like(slope), slope], axis=1)[:, :, None]
    half_arc = np.pi / 4 - first_angle
    points, weights = leggauss(24)
    t = radius * np.cos(np.pi / 4 + half_arc * points)
    return t, np.log(t * half_arc * weights), interpolation(t)
