"""The correlation ratio Var(E[Y | X]) / Var(Y), from draws that come a batch at a time."""

import numpy as np

from cmcore.kernel.piecewise import normal_grid

# X is cut at these of its quantiles: finely in the tails, where a product has its variance.
_CUTS = normal_grid(3.2, 81)


def cuts_of(x: np.ndarray) -> np.ndarray:
    return np.unique(np.sort(x)[(_CUTS * len(x)).astype(int)])


class CorrelationRatio:
    """An analysis of variance of Y over the bins of X."""

    def __init__(self, bins: int) -> None:
        self._counts, self._sums, self._squares = np.zeros(bins), np.zeros(bins), 0.0

    def add(self, bins: np.ndarray, counts: np.ndarray, y: np.ndarray) -> None:
        """`counts` are those of `bins`. `y` should be about 0 ± 1, so that no digits are lost."""
        self._counts += counts
        self._sums += np.bincount(bins, y, len(counts))
        self._squares += float(np.einsum("i,i", y, y))

    @property
    def value(self) -> float:
        """NaN if Y does not vary."""
        counts, sums = self._counts[self._counts > 0], self._sums[self._counts > 0]
        draws, bins = counts.sum(), len(counts)
        of_mean = sums.sum() ** 2 / draws
        total, between = self._squares - of_mean, (sums**2 / counts).sum() - of_mean
        if not total > 1e-9 * draws or draws == bins:
            return np.nan
        # Chance alone would set the bins' means this far apart.
        by_chance = (bins - 1) * (total - between) / (draws - bins)
        return float(np.clip((between - by_chance) / total, 0, 1))
