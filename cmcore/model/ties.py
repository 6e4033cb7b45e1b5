"""Tied quantiles: finding them, and moving them apart when `spread_ties` allows it."""

from collections.abc import Iterator
from itertools import groupby

import numpy as np

from cmcore.model.answers import Answers


def tied_cells(answers: Answers) -> np.ndarray:
    """Experts × items × levels: the quantiles that equal another of the answer, or a bound."""
    values = answers.values
    tied = (values == answers.floor[:, None]) | (values == answers.ceiling[:, None])
    for distance in range(1, values.shape[2]):
        equal = values[:, :, distance:] == values[:, :, :-distance]
        tied[:, :, distance:] |= equal
        tied[:, :, :-distance] |= equal
    return tied & np.isfinite(values) & answers.answered[:, :, None]


def spread(answers: Answers, tied: np.ndarray, present: np.ndarray | bool = True) -> np.ndarray:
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


def respread(answers: Answers, kept: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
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
