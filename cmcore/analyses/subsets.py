"""Subsets by number, so that a worker can make its own from a start and a stop."""

import math
from collections.abc import Iterable
from functools import lru_cache

import numpy as np


class Subsets:
    """The subsets of `n` things of the given sizes, each size in the order of `combinations`.

    With `at_most`, a size that has more subsets than that gets so many random ones instead.
    """

    def __init__(
        self, n: int, sizes: Iterable[int], at_most: float = math.inf, seed: int = 0
    ) -> None:
        self.n, self.seed = n, seed
        self.counts = {size: int(min(math.comb(n, size), at_most)) for size in sizes}
        self.total = sum(self.counts.values())

    def is_sampled(self, size: int) -> bool:
        return self.counts[size] < math.comb(self.n, size)

    def masks(self, start: int, stop: int) -> np.ndarray:
        """Things × subsets."""
        masks = np.zeros((self.n, stop - start), dtype=bool)
        first = 0
        for size, count in self.counts.items():
            low, high = max(start, first), min(stop, first + count)
            if low < high:
                members = self._members(size, low - first, high - first)
                masks[members, np.arange(low - start, high - start)] = True
            first += count
        return masks

    def _members(self, size: int, start: int, stop: int) -> np.ndarray:
        if self.is_sampled(size):
            draws = np.random.default_rng([self.seed, size, start]).random((self.n, stop - start))
            return draws.argsort(axis=0)[:size]
        # The combinatorial number system, counted from the end to give lexicographic order.
        rest = self.counts[size] - 1 - np.arange(start, stop)
        members = np.empty((size, stop - start), dtype=np.intp)
        for place, choose in enumerate(_binomials(self.n, size)):
            from_end = choose.searchsorted(rest, side="right") - 1
            rest -= choose[from_end]
            members[place] = self.n - 1 - from_end
        return members


@lru_cache(maxsize=64)
def _binomials(n: int, size: int) -> np.ndarray:
    rows = [[min(math.comb(m, k), 2**62) for m in range(n)] for k in range(size, 0, -1)]
    return np.array(rows, dtype=np.int64)
