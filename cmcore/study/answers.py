"""A study's numbers as arrays on the scale that the model works on, and their ties."""

from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple

import numpy as np

from cmcore.study.study import Item, Study

# 0/0 marks "no answer" throughout the kernel, so it is no cause for a warning.
quietly = np.errstate(divide="ignore", invalid="ignore", over="ignore", under="ignore")


def widened(
    low: np.ndarray, high: np.ndarray, overshoot: np.ndarray, floor: np.ndarray, ceiling: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The intrinsic range: [low, high] with overshoot on each side, clipped to the bounds."""
    margin = overshoot * (high - low)
    return np.maximum(low - margin, floor), np.minimum(high + margin, ceiling)


class AnswerArrays:
    """Of the included experts and items; logarithms on log items. Faults are still in it."""

    @quietly
    def __init__(self, study: Study) -> None:
        self.study = study = study.included()
        self.is_log = np.array([item.scale == "log" for item in study.items], dtype=bool)
        numbers = np.array(
            [(item.realization, *item.bounds, item.overshoot) for item in study.items],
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


class Crossing(NamedTuple):
    """The `end` of a range, on the `side` where the item has no bound."""

    item: Item
    side: str
    bound: int
    end: float


def crossings(answers: AnswerArrays) -> Iterator[Crossing]:
    """Where the overshoot alone takes a range across 0, or across 100 for a percentage."""
    low, high = (in_units(end, answers.is_log) for end in answers.extent())
    lower, upper = (in_units(end, answers.is_log) for end in answers.ranges())
    for n, item in enumerate(answers.study.items):
        found = [Crossing(item, "lower", 0, lower[n])] if lower[n] < 0 <= low[n] else []
        for bound in (0, 100) if item.unit_is_percent else (0,):
            if high[n] <= bound * (1 + 1e-12) < upper[n]:
                found.append(Crossing(item, "upper", bound, upper[n]))
        for crossing in found:
            if getattr(item, crossing.side) is None and answers.answered[:, n].any():
                yield crossing


def tied_cells(answers: AnswerArrays) -> np.ndarray:
    """Experts × items × levels: the quantiles that equal another of the answer, or a bound."""
    values = answers.values
    tied = (values == answers.floor[:, None]) | (values == answers.ceiling[:, None])
    for distance in range(1, values.shape[2]):
        equal = values[:, :, distance:] == values[:, :, :-distance]
        tied[:, :, distance:] |= equal
        tied[:, :, :-distance] |= equal
    return tied & np.isfinite(values) & answers.answered[:, :, None]


def spread(
    answers: AnswerArrays, tied: np.ndarray, present: np.ndarray | bool = True
) -> np.ndarray:
    """The values with each tie moved apart, by a share of the range that `present` experts span."""
    lower, upper = answers.ranges(present)
    widths = answers.study.settings.spread_ties * (upper - lower)
    values = answers.values.copy()
    for expert, item in np.argwhere(tied.any(axis=2)):
        answer, width = values[expert, item], widths[item]
        cells = np.flatnonzero(tied[expert, item])
        for value, group in groupby(cells, answers.values[expert, item].__getitem__):
            run = list(group)
            inward = np.arange(1, len(run) + 1) / len(run) * width
            if value == answers.floor[item]:
                answer[run] = value + inward
            elif value == answers.ceiling[item]:
                answer[run] = value - inward[::-1]
            else:
                answer[run] = value + np.linspace(-width / 2, width / 2, len(run))
    return values


def respread(answers: AnswerArrays, kept: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Ties move apart by a share of the range, so leaving out experts changes the answers.

    `kept` is experts × cases. Yields the cases that have the same answers, and those answers.
    """
    tied = tied_cells(answers)
    items, first_spread = tied.any(axis=(0, 2)), spread(answers, tied)
    alike: dict[bytes, list[int]] = {}
    for case, present in enumerate(kept.T):
        ranges = np.array(answers.ranges(present))[:, items]
        alike.setdefault(ranges.tobytes() + present[tied.any(axis=(1, 2))].tobytes(), []).append(
            case
        )
    for cases in alike.values():
        present = kept[:, cases[0]]
        lower, upper = answers.ranges(present)
        # Those who are left out, and a range that has shrunk to nothing, keep what they had.
        anew = present[:, None] & (lower < upper)
        yield (
            np.array(cases),
            np.where(anew[:, :, None], spread(answers, tied, present), first_spread),
        )
