"""The Cramér-von Mises p-value that SciPy gives: the expansion of Csörgő and Faraway (1996).

SciPy sums it as a series of Bessel functions and subtracts that from 1. This inverts the Laplace
transform of the same expansion's tail, which is shorter and leaves no rounding noise.
"""

from functools import lru_cache

import numpy as np

from cmcore.model.measures.lookup import NODES, Lookup, capped

# Below this SciPy's value is mostly the error of its series, and ours is 0.
SMALLEST = 1e-9
# For every n, the tail is below SMALLEST from here on.
_LARGEST_STATISTIC = 4.0
_PIECES = 32
# The tail falls about as exp(−_DECAY · W²). The look-up holds what is left, against √W².
_DECAY = np.pi**2 / 2
_CONTOUR_POINTS = 28


def tail(statistic: np.ndarray, n: int) -> np.ndarray:
    """P(W² ≥ statistic) for n ≥ 2 uniforms, to order 1/n. W² lies between 1/(12n) and n/3."""
    w2 = np.clip(statistic, 0.0, _LARGEST_STATISTIC)
    p = _lookup(n)(_PIECES * np.sqrt(w2 / _LARGEST_STATISTIC)) * np.exp(-_DECAY * w2)
    p[(p < SMALLEST) | (w2 >= n / 3)] = 0
    p[w2 <= 1 / (12 * n)] = 1
    return capped(p)


@lru_cache(maxsize=128)
def _lookup(n: int) -> Lookup:
    """Talbot's inversion, on the contour of Trefethen, Weideman and Schmelzer (2006)."""
    w2 = _LARGEST_STATISTIC * ((np.arange(_PIECES)[:, None] + NODES) / _PIECES) ** 2
    angle = np.arange(1, _CONTOUR_POINTS, 2) * np.pi / _CONTOUR_POINTS
    bent = 0.6407 * angle
    contour = _CONTOUR_POINTS * (0.5017 * angle / np.tan(bent) - 0.6122 + 0.2645j * angle)
    direction = 0.5017 * (1 / np.tan(bent) - bent / np.sin(bent) ** 2) + 0.2645j
    s = contour / w2[:, :, None] - _DECAY
    terms = np.exp(contour) * direction * (1 - _transform(s, n)) / s
    return Lookup(2 * terms.imag.sum(axis=2) / w2)


def _transform(s: np.ndarray, n: int) -> np.ndarray:
    """E exp(−s W²), to order 1/n."""
    z = np.sqrt(2 * s)
    fall = np.exp(-2 * z)
    # √(z / sinh z), in factors that neither overflow nor cross a branch cut.
    limit = np.sqrt(2 * z) * np.exp(-z / 2) / np.sqrt(1 - fall)
    z_coth = z * (1 + fall) / (1 - fall)
    correction = 1 / 12 - z**2 / 144 - limit**2 / 36 - limit**4 / 32 - 7 * z_coth / 288
    return limit * (1 + correction / n)
