"""The exact two-sided Kolmogorov-Smirnov p-value: a polynomial between multiples of 1/(2n)."""

import math
from functools import lru_cache

import numpy as np

from cmcore.model.measures.lookup import NODES, Lookup, log_sum, restored

# Beyond this n·d², crossing both bands is under 1e-10 of the chance of crossing either.
_ONE_BAND_ONLY = 4


def tail(statistic: np.ndarray, n: int) -> np.ndarray:
    """P(D ≥ statistic), D being the largest distance between n uniforms' CDF and the diagonal."""
    distance = np.clip(statistic, 0.0, 1.0)
    return restored(_lookup(n)(2 * n * distance), 1 - distance, n)


@lru_cache(maxsize=128)
def _lookup(n: int) -> Lookup:
    pieces = (np.arange(2 * n)[:, None] + NODES) / (2 * n)
    log_factorials = np.array([math.lgamma(k + 1) for k in range(n + 1)])
    logs = [
        math.log(2) + _log_one_sided(d, n, log_factorials)
        if d[0] > 0.5 or n * d[0] ** 2 > _ONE_BAND_ONLY
        else np.log1p(-_within_bands(d, n, log_factorials))
        for d in pieces
    ]
    return Lookup(np.array(logs) - n * np.log1p(-pieces))


def _log_one_sided(d: np.ndarray, n: int, log_factorials: np.ndarray) -> np.ndarray:
    """ln P(D⁺ ≥ d) on one piece, by the positive sum of Birnbaum and Tingey (1951)."""
    j = np.arange(math.ceil(n * (1 - d[0])))
    reach = d[:, None] + j / n
    log_choose = log_factorials[n] - log_factorials[j] - log_factorials[n - j]
    return np.log(d) + log_sum(log_choose + (n - j) * np.log1p(-reach) + (j - 1) * np.log(reach))


def _within_bands(d: np.ndarray, n: int, log_factorials: np.ndarray) -> np.ndarray:
    """P(D < d) on one piece, by Durbin's matrix as in Marsaglia, Tsang and Wang (2003)."""
    k = math.ceil(n * d[0])
    size, h = 2 * k - 1, k - n * d
    jump = np.arange(1, size + 1)[:, None] - np.arange(size)
    steps = np.ones((len(d), size, size))
    overhang = h[:, None] ** np.arange(1, size + 1)
    steps[:, :, 0] -= overhang
    steps[:, -1, :] -= overhang[:, ::-1]
    steps[:, -1, 0] += np.maximum(2 * h - 1, 0) ** size
    # Dividing by e makes each step a Poisson probability, whose powers cannot overflow.
    steps *= np.where(jump >= 0, np.exp(-1 - log_factorials[np.abs(jump)]), 0)
    stays = np.linalg.matrix_power(steps, n)[:, k - 1, k - 1]
    return stays * math.exp(log_factorials[n] + n - n * math.log(n))
