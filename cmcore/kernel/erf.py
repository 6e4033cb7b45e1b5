"""Expected relative frequency: the probability that an answer gave to about the true value."""

import numpy as np

ERF_LEVELS = (0.05, 0.5, 0.95)
# A value is about the true one within this share of it.
_NEAR = 0.05
_TAIL = ERF_LEVELS[0]
_HALVINGS = 60


def mass_near(quantiles: np.ndarray, realization: np.ndarray) -> np.ndarray:
    """The mass within 5% of the realization, of the triangular distribution of each answer.

    The first axis of `quantiles` is the `ERF_LEVELS`. The middle one is taken as the mode.
    """
    low, mode, high = quantiles
    left = _mass_left_of_mode((mode - low) / (high - low))
    base = (high - low) / (_reach(left) + _reach(1 - left))
    reach = _NEAR * np.abs(realization)
    # From the mode, as shares of the base. The two sides then have the widths left and 1 − left.
    start, stop = ((realization + side * reach - mode) / base for side in (-1, 1))
    return _mass_on_side(-stop, -start, left) + _mass_on_side(start, stop, 1 - left)


def _reach(side: np.ndarray) -> np.ndarray:
    """From the mode to the outer quantile of a side with this mass, as a share of the base."""
    return side - np.sqrt(_TAIL * side)


def _mass_left_of_mode(position: np.ndarray) -> np.ndarray:
    """By bisection. `position` is the mode's place between the outer quantiles, from 0 to 1."""
    left, step = np.full(position.shape, 0.5), 0.5 - _TAIL
    for _ in range(_HALVINGS):
        step /= 2
        is_short = _reach(left) * (1 - position) < _reach(1 - left) * position
        left += np.where(is_short, step, -step)
    return left


def _mass_on_side(near: np.ndarray, far: np.ndarray, side: np.ndarray) -> np.ndarray:
    """Between two distances from the mode, where the density falls from 2 to 0 at `side`."""
    near, far = near.clip(0, side), far.clip(0, side)
    return (far - near) * (2 - (near + far) / side)
