"""A decision maker's exact distribution on one item."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from cmcore.model.piecewise import quietly


@dataclass(frozen=True)
class Curve:
    """A CDF through (`x`, `p`), `x` in the item's unit; straight between them, or in ln x."""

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
        # As a factor on the knot before, so that a knot comes back to the last digit.
        logs = np.log(self.x)
        before = np.searchsorted(self.p, p, side="right") - 1
        return self.x[before] * np.exp(np.interp(p, self.p, logs) - logs[before])

    @property
    def density(self) -> np.ndarray:
        """On each piece between knots; per unit of ln x on a log item."""
        return np.diff(self.p) / np.diff(np.log(self.x) if self.is_log else self.x)
