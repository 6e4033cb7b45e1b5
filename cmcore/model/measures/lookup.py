"""A costly function that is smooth between whole numbers, made cheap to evaluate."""

import numpy as np
from numpy.polynomial.chebyshev import chebpts1, chebvander
from numpy.polynomial.polynomial import polyvander

# Where each piece is sampled. Chebyshev points make the polynomial through them converge.
NODES = (chebpts1(28) + 1) / 2
_CELLS = 128
# A cell's cubic passes through both of its ends, so that neighbours join.
_IN_CELL = np.array([0, 0.25, 0.75, 1])
# The error of a look-up, with a margin. Nearer to 1 than this, a tail would wobble instead of fall.
_AS_GOOD_AS_ONE = 1 - 1e-9


def interpolation(points: np.ndarray) -> np.ndarray:
    """The matrix that takes a piece's values at `NODES` to its values at `points` in [0, 1]."""
    at_nodes, at_points = (chebvander(2 * x.ravel() - 1, len(NODES) - 1) for x in (NODES, points))
    return np.linalg.solve(at_nodes.T, at_points.T)


_TO_CELLS = interpolation((np.arange(_CELLS)[:, None] + _IN_CELL) / _CELLS)
_TO_CUBIC = np.linalg.inv(polyvander(_IN_CELL, 3))


class Lookup:
    """The function on [0, pieces] whose value at `k + NODES[j]` is `samples[k, j]`."""

    def __init__(self, samples: np.ndarray) -> None:
        self._cubics = _TO_CUBIC @ (samples @ _TO_CELLS).reshape(-1, len(_IN_CELL)).T

    def __call__(self, position: np.ndarray) -> np.ndarray:
        within = position * _CELLS
        # Unlike minimum, fmin gives NaN a cell. It stays NaN through `within`.
        cell = np.fmin(within, self._cubics.shape[1] - 1).astype(np.intp)
        within -= cell
        value = self._cubics[-1].take(cell)
        for coefficient in self._cubics[-2::-1]:
            value *= within
            value += coefficient.take(cell)
        return value


def log_sum(logs: np.ndarray) -> np.ndarray:
    """ln Σ exp over the last axis, for terms far below the smallest float."""
    largest = logs.max(axis=-1)
    return largest + np.log(np.exp(logs - largest[..., None]).sum(axis=-1))


def capped(tail: np.ndarray) -> np.ndarray:
    return np.where(tail > _AS_GOOD_AS_ONE, 1.0, tail)


def restored(reduced: np.ndarray, gap: np.ndarray, n: int) -> np.ndarray:
    """The tail from its reduced form, ln(tail / gapⁿ), `gap` being the way to the support's end.

    The CRPS and KS tails vanish as gapⁿ. Without that factor their logarithm is smooth to the very
    end, so 1e-200 is looked up with the same relative accuracy as 0.5.
    """
    with np.errstate(divide="ignore"):
        return capped(np.exp(reduced + n * np.log(gap)))
