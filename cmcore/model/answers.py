"""A study's numbers as arrays, on the scale that the model works on."""

import numpy as np

from cmcore.model.piecewise import quietly, widened
from cmcore.model.study import Study


class Answers:
    """Of the included experts and items; logarithms on log items. Faults are still in it."""

    @quietly
    def __init__(self, study: Study) -> None:
        self.study = study = study.included()
        self.is_log = np.array([item.scale == "log" for item in study.items], dtype=bool)
        numbers = np.array(
            [(item.realization, item.lower, item.upper, item.overshoot) for item in study.items],
            dtype=float,
        ).reshape(-1, 4)
        self.given = ~np.isnan(study.values)
        self.is_seed = ~np.isnan(numbers[:, 0])
        self.values = self._working(study.values)
        self.realization, floor, ceiling = self._working(numbers[:, :3]).T
        self.floor, self.ceiling = np.fmax(floor, -np.inf), np.fmin(ceiling, np.inf)
        self.own_overshoot = numbers[:, 3]
        self.responded = self.given.any(axis=2)
        self.givers = self.given.sum(axis=0)
        self.asked = 2 * self.givers > self.responded.sum(axis=0)[:, None]
        self.answered = (self.given | ~self.asked).all(axis=2) & self.responded

    @property
    def overshoot(self) -> np.ndarray:
        own = self.own_overshoot
        return np.where(np.isnan(own), self.study.settings.overshoot, own)

    @quietly
    def extent(self, present: np.ndarray | bool = True) -> tuple[np.ndarray, np.ndarray]:
        """Each item's least and greatest value, of the realization and these experts' answers."""
        values = np.where((self.answered.T & present).T[:, :, None], self.values, np.nan)
        low, high = np.fmin.reduce(values, axis=(0, 2)), np.fmax.reduce(values, axis=(0, 2))
        return np.fmin(low, self.realization), np.fmax(high, self.realization)

    @quietly
    def ranges(self, present: np.ndarray | bool = True) -> tuple[np.ndarray, np.ndarray]:
        return widened(*self.extent(present), self.overshoot, self.floor, self.ceiling)

    def _working(self, values: np.ndarray) -> np.ndarray:
        """`values` has the items on its last axis but one."""
        if not self.is_log.any():
            return values
        return np.where(self.is_log[:, None], np.log(values), values)


@quietly
def in_units(values: np.ndarray, is_log: np.ndarray | bool) -> np.ndarray:
    """Back from the working scale."""
    return np.where(is_log, np.exp(values), values)
