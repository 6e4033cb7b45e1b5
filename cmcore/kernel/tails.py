"""The tail probabilities behind the accuracy measures `crps`, `ks`, `cvm` and `ad`.

A sweep needs millions of them, so each distribution is worked out once for each number of seeds
`n`, and then looked up. The look-up comes first below, then a section for each measure.

SciPy has `ks` and `cvm`, and the tests compare ours with them. They are not used here because
`scipy.stats` is slow to import and they are slow to call; each section gives its further reasons.
"""

import math
from functools import cache, lru_cache

import numpy as np
from numpy.polynomial.chebyshev import chebpts1, chebvander
from numpy.polynomial.legendre import leggauss
from numpy.polynomial.polynomial import polyval, polyvander

# The look-up
#
# A tail is cut into pieces on which it is smooth, and computed at `_NODES` on each. The polynomial
# through those values is accurate but slow, so it is replaced by a cubic on each of `_CELLS` cells.

# Chebyshev points on [0, 1], through which polynomial interpolation converges.
_NODES = (chebpts1(28) + 1) / 2
_CELLS = 128
# Where a cell's cubic is fitted. Both ends are among them, so that neighbouring cubics join.
_IN_CELL = np.array([0, 0.25, 0.75, 1])
# Nearer to 1 than this, the look-up's error could make a tail rise where it should fall.
_AS_GOOD_AS_ONE = 1 - 1e-9


class _Lookup:
    """The function on [0, pieces] whose value at `k + _NODES[j]` is `samples[k, j]`."""

    def __init__(self, samples: np.ndarray) -> None:
        to_cells, to_cubic = _cell_matrices()
        # Powers × cells: the coefficients.
        self._cubics = to_cubic @ (samples @ to_cells).reshape(-1, len(_IN_CELL)).T

    def __call__(self, position: np.ndarray) -> np.ndarray:
        within = position * _CELLS
        # fmin gives a NaN position a valid cell. The result is still NaN, through `within`.
        cell = np.fmin(within, self._cubics.shape[1] - 1).astype(np.intp)
        within -= cell
        # Horner's rule.
        value = self._cubics[-1].take(cell)
        for coefficient in self._cubics[-2::-1]:
            value *= within
            value += coefficient.take(cell)
        return value


@cache
def _cell_matrices() -> tuple[np.ndarray, np.ndarray]:
    """From values at `_NODES` to values in each cell, and from those to a cubic's coefficients."""
    points = (np.arange(_CELLS)[:, None] + _IN_CELL) / _CELLS
    return _interpolation(points), np.linalg.inv(polyvander(_IN_CELL, 3))


def _interpolation(points: np.ndarray) -> np.ndarray:
    """The matrix that takes a piece's values at `_NODES` to its values at `points` in [0, 1]."""
    at_nodes, at_points = (chebvander(2 * x.ravel() - 1, len(_NODES) - 1) for x in (_NODES, points))
    return np.linalg.solve(at_nodes.T, at_points.T)


def _from_reduced(reduced: np.ndarray, gap: np.ndarray, n: int) -> np.ndarray:
    """The tail from its reduced form ln(tail / gapⁿ), with gap = largest statistic − statistic.

    The CRPS and KS tails vanish as gapⁿ. Without that factor their logarithm is smooth to the very
    end, so 1e-200 is looked up with the same relative accuracy as 0.5.
    """
    with np.errstate(divide="ignore"):
        return _rounded_to_one(np.exp(reduced + n * np.log(gap)))


def _rounded_to_one(tail: np.ndarray) -> np.ndarray:
    return np.where(tail > _AS_GOOD_AS_ONE, 1.0, tail)


def _log_sum_exp(logs: np.ndarray) -> np.ndarray:
    """ln Σ exp over the last axis, for terms far below the smallest float."""
    largest = logs.max(axis=-1)
    return largest + np.log(np.exp(logs - largest[..., None]).sum(axis=-1))


# The CRPS accuracy score of Nane and Cooke (2024): the tail of a sum of squared uniforms.
#
# The closed form is an alternating sum that cancels in the tail. This adds one uniform at a time,
# T_n(s) = ∫₀¹ T_{n−1}(s − u²) du, in which every term is positive. T_n has a kink at each whole
# number k, and between two is smooth in t = √(s − k); so piece k is held as a function of t.

# By n, pieces × nodes: ln(T_n(s) / (n − s)ⁿ). A new n starts from the nearest below it.
_reduced_tails = {0: np.empty((0, len(_NODES)))}


def crps_tail(statistic: np.ndarray, n: int) -> np.ndarray:
    """P(U₁² + … + Uₙ² > statistic), for independent uniforms on [0, 1]."""
    total = np.clip(statistic, 0.0, n)
    piece = np.floor(total)
    return _from_reduced(_crps_lookup(n)(piece + np.sqrt(total - piece)), n - total, n)


@lru_cache(maxsize=128)
def _crps_lookup(n: int) -> _Lookup:
    reduced = _reduced_tails[max(known for known in list(_reduced_tails) if known <= n)]
    while len(reduced) < n:
        reduced = _add_uniform(reduced)
    _reduced_tails[n] = reduced
    return _Lookup(reduced)


def _add_uniform(reduced: np.ndarray) -> np.ndarray:
    """The reduced tail for n uniforms, from that for n − 1."""
    n = len(reduced) + 1
    t, log_weights, to_points = _quadrature()
    gap = np.arange(n - 1, 0, -1).reshape(-1, 1, 1, 1) - t**2
    before = (reduced @ to_points).reshape(gap.shape) + (n - 1) * np.log(gap)
    terms = np.zeros((n, *t.shape))
    # These are logarithms: T_{n−1} is 0 beyond its last piece, and 1 before its first.
    terms[-1, :, 0] = -np.inf
    terms[:-1, :, 0] = before[:, :, 0]
    terms[1:, :, 1] = before[:, :, 1]
    logs = _log_sum_exp((terms + log_weights).reshape(n, len(_NODES), -1))
    return logs - n * np.log(np.arange(n, 0, -1)[:, None] - _NODES**2)


@cache
def _quadrature() -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The Gauss-Legendre rule for the integral over u: its t, log weights and interpolation to t.

    The first two are nodes × 2 × points, since s − u² falls in the piece of s or in the one
    before. In each, u² + t² is constant, and the integrand is smooth in the angle along that arc.
    """
    slope = np.arctan(_NODES)
    radius = np.stack([_NODES, np.hypot(1, _NODES)], axis=1)[:, :, None]
    first_angle = np.stack([np.zeros_like(slope), slope], axis=1)[:, :, None]
    half_arc = np.pi / 4 - first_angle
    points, weights = leggauss(24)
    t = radius * np.cos(np.pi / 4 + half_arc * points)
    return t, np.log(t * half_arc * weights), _interpolation(t)


# The two-sided Kolmogorov-Smirnov test, exact for every n. Its tail has a kink at each multiple
# of 1/(2n), so those cut it into pieces.
#
# `scipy.stats.kstwo` could fill the look-up, but takes 20 to 50 times as long, approximates above
# n = 140, and underflows to 0 where the look-up needs a logarithm.

# Beyond this n·d², crossing both bands is under 1e-10 of the chance of crossing either.
_ONE_BAND_ONLY = 4


def ks_tail(statistic: np.ndarray, n: int) -> np.ndarray:
    """P(D ≥ statistic), D being the largest distance between n uniforms' CDF and the diagonal."""
    distance = np.clip(statistic, 0.0, 1.0)
    return _from_reduced(_ks_lookup(n)(2 * n * distance), 1 - distance, n)


@lru_cache(maxsize=128)
def _ks_lookup(n: int) -> _Lookup:
    pieces = (np.arange(2 * n)[:, None] + _NODES) / (2 * n)
    log_factorials = np.array([math.lgamma(k + 1) for k in range(n + 1)])
    logs = [
        math.log(2) + _log_one_sided(d, n, log_factorials)
        if d[0] > 0.5 or n * d[0] ** 2 > _ONE_BAND_ONLY
        else np.log1p(-_within_bands(d, n, log_factorials))
        for d in pieces
    ]
    return _Lookup(np.array(logs) - n * np.log1p(-pieces))


def _log_one_sided(d: np.ndarray, n: int, log_factorials: np.ndarray) -> np.ndarray:
    """ln P(D⁺ ≥ d) on one piece, by the positive sum of Birnbaum and Tingey (1951)."""
    j = np.arange(math.ceil(n * (1 - d[0])))
    reach = d[:, None] + j / n
    log_choose = log_factorials[n] - log_factorials[j] - log_factorials[n - j]
    return np.log(d) + _log_sum_exp(
        log_choose + (n - j) * np.log1p(-reach) + (j - 1) * np.log(reach)
    )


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


# The Cramér-von Mises p-value that SciPy gives: the expansion of Csörgő and Faraway (1996).
#
# `scipy.stats.cramervonmises` takes a sample, not a statistic, so it cannot fill a look-up. It also
# subtracts a series from 1, which leaves errors of about 1e-9 that grow with the statistic and
# would rank a worse expert higher. This inverts the Laplace transform of the same expansion's tail.

# Below this SciPy's value is mostly the error of its series, and ours is 0.
_SMALLEST_TAIL = 1e-9
# For every n, the tail is below _SMALLEST_TAIL from here on.
_LARGEST_STATISTIC = 4.0
_PIECES = 32
# The tail falls about as exp(−_DECAY · W²). The look-up holds what is left, against √W².
_DECAY = np.pi**2 / 2
_CONTOUR_POINTS = 28


def cvm_tail(statistic: np.ndarray, n: int) -> np.ndarray:
    """P(W² ≥ statistic) for n ≥ 2 uniforms, to order 1/n. W² lies between 1/(12n) and n/3."""
    w2 = np.clip(statistic, 0.0, _LARGEST_STATISTIC)
    p = _cvm_lookup(n)(_PIECES * np.sqrt(w2 / _LARGEST_STATISTIC)) * np.exp(-_DECAY * w2)
    p[(p < _SMALLEST_TAIL) | (w2 >= n / 3)] = 0
    p[w2 <= 1 / (12 * n)] = 1
    return _rounded_to_one(p)


@lru_cache(maxsize=128)
def _cvm_lookup(n: int) -> _Lookup:
    """Talbot's inversion, on the contour of Trefethen, Weideman and Schmelzer (2006)."""
    w2 = _LARGEST_STATISTIC * ((np.arange(_PIECES)[:, None] + _NODES) / _PIECES) ** 2
    # The four decimal constants are the paper's. The contour is symmetric, so half of it will do.
    angle = np.arange(1, _CONTOUR_POINTS, 2) * np.pi / _CONTOUR_POINTS
    bent = 0.6407 * angle
    contour = _CONTOUR_POINTS * (0.5017 * angle / np.tan(bent) - 0.6122 + 0.2645j * angle)
    direction = 0.5017 * (1 / np.tan(bent) - bent / np.sin(bent) ** 2) + 0.2645j
    s = contour / w2[:, :, None] - _DECAY
    terms = np.exp(contour) * direction * (1 - _transform(s, n)) / s
    return _Lookup(2 * terms.imag.sum(axis=2) / w2)


def _transform(s: np.ndarray, n: int) -> np.ndarray:
    """E exp(−s W²), to order 1/n."""
    z = np.sqrt(2 * s)
    fall = np.exp(-2 * z)
    # √(z / sinh z), in factors that neither overflow nor cross a branch cut.
    limit = np.sqrt(2 * z) * np.exp(-z / 2) / np.sqrt(1 - fall)
    z_coth = z * (1 + fall) / (1 - fall)
    correction = 1 / 12 - z**2 / 144 - limit**2 / 36 - limit**4 / 32 - 7 * z_coth / 288
    return limit * (1 + correction / n)


# The Anderson-Darling p-value of Marsaglia and Marsaglia (2004): a fit to the limit for large n,
# plus a fit to what n changes. The decimal constants are theirs.
#
# Their fit is good to a few decimals, not digits: it never falls below 0.0006/n, which would give
# every very poor expert the same score. So that floor is taken off, and the far tail is continued
# by its own law: e^−A² / √A² while A² is small beside n, and then a constant times e^−A².

_FAR_TAIL_FROM = 6.0
# Up to there it is tabulated, which lets the small steps between the fit's pieces be levelled.
_AD_GRID = np.linspace(0, math.sqrt(_FAR_TAIL_FROM), 2001) ** 2
# The two laws of the far tail, √(3/(πA²)) e^−A² and √(2/(πn)) e^−A², meet at this multiple of n.
_LAWS_MEET = 1.5


def ad_tail(statistic: np.ndarray, n: int) -> np.ndarray:
    """P(A² ≥ statistic) for n uniforms."""
    if n == 1:
        # Exact, as A² = −1 − ln(u (1 − u)). This is 1 − √(1 − x) without its cancellation.
        x = np.minimum(4 * np.exp(-1 - statistic), 1)
        return x / (1 + np.sqrt(1 - x))
    far = np.maximum(statistic, _FAR_TAIL_FROM)
    slowed = np.minimum(far, max(_LAWS_MEET * n, _FAR_TAIL_FROM))
    decay = np.exp(_FAR_TAIL_FROM - far) * np.sqrt(_FAR_TAIL_FROM / slowed)
    return np.interp(statistic, _AD_GRID, _ad_table(n)) * decay


@lru_cache(maxsize=128)
def _ad_table(n: int) -> np.ndarray:
    z = _AD_GRID[1:]
    small = polyval(z, (2.00012, 0.247105, -0.0649821, 0.0347962, -0.011672, 0.00168691))
    large = polyval(z, (1.0776, -2.30695, 0.43424, -0.082433, 0.008056, -0.0003146))
    limit = np.where(z < 2, np.exp(-1.2337141 / z) / np.sqrt(z) * small, np.exp(-np.exp(large)))
    tail = 1 - limit - _ad_correction(limit, n)
    return np.minimum.accumulate(np.concatenate([[1], tail]))


def _ad_correction(limit: np.ndarray, n: int) -> np.ndarray:
    """What to add to the limiting CDF, as a function of it."""
    cut = 0.01265 + 0.1757 / n
    t = limit / cut
    low = np.sqrt(t) * (1 - t) * (49 * t - 102) * (0.0037 / n**3 + 0.00078 / n**2 + 0.00006 / n)
    t = (limit - cut) / (0.8 - cut)
    middle = polyval(t, (-0.00022633, 6.54034, -14.6538, 14.458, -8.259, 1.91864))
    middle *= 0.04213 / n + 0.01365 / n**2
    upper = (-130.2137, 745.2337, -1705.091, 1950.646, -1116.360, 255.7844)
    # The floor goes gradually, so that the pieces still join at 0.8.
    high = (polyval(limit, upper) - sum(upper) * (limit - 0.8) / 0.2) / n
    return np.select([limit < cut, limit <= 0.8], [low, middle], high)
