"""All that the Explorer shows of one item, as one row of values.

A formula cannot rescale a chart, so every chart runs from 0 to 1, and the row holds its axes.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any

import numpy as np

from cmcore.display.tables import Percentage, Value
from cmcore.kernel.piecewise import Curve
from cmcore.study.answers import quietly
from cmcore.study.study import Item, level_label

# What the charts have room for, on an axis and on a decision maker's curve.
MOST_TICKS, CURVE_POINTS = 8, 50

# The columns of an item's row, from 1. The whole axis starts at START, and the zoomed one
# AXIS_WIDTH further on. Then come three quantiles for each line of the Explorer's table, and
# CURVE_POINTS pairs of a value and a probability for each decision maker.
ID, QUESTION, CAPTION, SCALE, IS_LOG, REALIZATION, LEVELS = range(1, 8)
START, SPAN, TICKS = range(LEVELS + 3, LEVELS + 6)
AXIS_WIDTH = 2 + 2 * MOST_TICKS
QUANTILES = START + 2 * AXIS_WIDTH

# In characters: a question, and what fits along the narrowest axis.
_LONGEST_QUESTION, _AXIS_LENGTH = 300, 58
# Significant digits of the quantiles in the table.
_MAKER_DIGITS, _EXPERT_DIGITS = 4, 6

# Follows the id of a share whose draws are scaled to add up.
SCALED = "(scaled)"

# Its position from 0 to 1, and its label.
Tick = tuple[float, str]


@dataclass(frozen=True)
class Shown:
    """An item, or a quantity that `is_drawn`, with a curve for each decision maker.

    `answers` is lines × levels: a line for each curve, then one for each expert.
    `weights` is decision makers × experts.
    """

    item: Item
    answers: np.ndarray
    curves: Sequence[Curve | None]
    weights: np.ndarray
    is_drawn: bool = False

    def in_points(self) -> "Shown":
        """The Explorer's cells have one format for every item, so a % sign goes with the unit."""
        if not (item := self.item).shown_as_percent:
            return self
        realization = item.realization and Percentage(item.realization).points
        item = replace(item, unit=f"% {item.unit}".strip(), realization=realization)
        curves = [curve and replace(curve, x=100 * curve.x) for curve in self.curves]
        return replace(self, item=item, answers=100 * self.answers, curves=curves)

    def three_levels(self, levels: Sequence[float]) -> list[int]:
        """The positions of its lowest level, the one nearest to the median, and its highest."""
        asked = np.flatnonzero(np.isfinite(self.answers).any(axis=0)).tolist()
        asked = asked or list(range(len(levels)))
        return [asked[0], min(asked[1:-1] or asked, key=lambda n: abs(levels[n] - 0.5)), asked[-1]]


def item_row(shown: Shown, levels: Sequence[float]) -> list[Value]:
    item, answers, curves = shown.item, shown.answers, shown.curves
    three = shown.three_levels(levels)
    quantiles = answers[:, three]
    quantiles[~np.isfinite(quantiles).all(axis=1)] = np.nan
    digits = [_MAKER_DIGITS] * len(curves) + [_EXPERT_DIGITS] * (len(answers) - len(curves))
    quantiles = _rounded(quantiles, np.array(digits))
    axes = _axes(item, quantiles, curves)
    labels = [level_label(levels[n]) for n in three]
    return [
        item.id,
        shortened(f"{item.id}: {item.question}" if item.question else item.id, _LONGEST_QUESTION),
        _caption(shown, labels),
        _scale(item),
        int(item.scale == "log"),
        item.realization,
        *labels,
        *(cell for axis in axes for cell in _axis_cells(axis)),
        *(value if value == value else None for value in quantiles.ravel().tolist()),
        *(cell for curve in curves for cell in _curve_cells(curve, *axes)),
    ]


@quietly
def _rounded(lines: np.ndarray, digits: np.ndarray) -> np.ndarray:
    """To these significant digits, and more where the values are close, as 1001 and 1002 are."""
    closeness = np.abs(lines).max(axis=1) / (lines[:, -1] - lines[:, 0])
    digits = digits + np.floor(np.log10(closeness)).clip(0)
    decimals = digits[:, None] - 1 - np.floor(np.log10(np.abs(lines)))
    # Only a whole power of ten is exact.
    up, down = 10 ** decimals.clip(0), 10 ** (-decimals).clip(0)
    rounded = np.rint(lines * up / down) * down / up
    return np.where(np.isfinite(rounded), rounded, lines)


def _caption(shown: Shown, labels: Sequence[str]) -> str:
    item = shown.item
    key = f"Lines run from {labels[0]} to {labels[2]}, with a dot at {labels[1]}."
    if item.shares and item.realization is None:
        if shown.is_drawn:
            return f"A share, from random draws that are each scaled to add up with its set. {key}"
        return f"A share, as it was asked. Its set adds up only in the item marked {SCALED}. {key}"
    if shown.is_drawn:
        return f"A quantity, from random draws of the targets: no expert was asked for it. {key}"
    if item.realization is None:
        return f"A target: it has no realization. {key}"
    value = f"{item.realization:,.15g} {shortened(item.unit, 40)}".strip()
    return f"A seed: the dashed red line is its realization, {value}. {key}"


def _scale(item: Item) -> str:
    parts = [shortened(item.unit, 40), "log scale" if item.scale == "log" else ""]
    return f" ({', '.join(filter(None, parts))})" if any(parts) else ""


def shortened(text: str, most: int) -> str:
    """On one line of at most `most` characters. A short text keeps its end, where ids differ."""
    text = " ".join(text.split())
    tail = min(most // 3, 5) if most < 40 else 0
    return text if len(text) <= most else f"{text[: most - tail - 1]}…{text[len(text) - tail :]}"


@dataclass(frozen=True)
class Axis:
    """Maps values to positions from 0 to 1.

    `start` and `span` are in the item's unit, or in its natural logarithm.
    """

    start: float
    span: float
    is_log: bool = False

    @staticmethod
    def around(values: Any, is_log: bool = False) -> "Axis":
        working = np.log(values) if is_log else np.asarray(values, dtype=float)
        working = working[np.isfinite(working)]
        low, high = (float(working.min()), float(working.max())) if working.size else (0.0, 1.0)
        if low == high:
            low, high = low - (abs(low) or 1) / 2, high + (abs(high) or 1) / 2
        return Axis(low, high - low, is_log)

    def position(self, values: Any) -> Any:
        return ((np.log(values) if self.is_log else values) - self.start) / self.span

    def ticks(self) -> list[Tick]:
        """The finest round values whose labels stay apart."""
        for values in self._tick_choices():
            inside = [value for value in values if -1e-9 <= self.position(value) <= 1 + 1e-9]
            if len(inside) <= MOST_TICKS:
                ticks = list(
                    zip(map(float, map(self.position, inside)), _tick_labels(inside), strict=True)
                )
                if _stay_apart(ticks):
                    return ticks
        return []

    def _tick_choices(self) -> Iterator[list[float]]:
        """Sets of round values that cover the axis, the finest first."""
        ends = self.start, self.start + self.span
        if not self.is_log:
            yield from _even_steps(*ends)
            return
        low, high = (end / math.log(10) for end in ends)
        if high - low < 1:
            yield from ([v for v in values if v > 0] for values in _even_steps(10**low, 10**high))
        # Floats end at about 1e±308.
        powers = range(max(math.floor(low), -307), min(math.ceil(high), 307) + 1)
        for leads in ("125", "13") if high - low < 4 else ():
            yield [float(f"{lead}e{power}") for power in powers for lead in leads]
        for step in (1, 2, 3, 5, 10, 20, 50, 100):
            yield [float(f"1e{power}") for power in powers if power % step == 0]


def _even_steps(low: float, high: float) -> Iterator[list[float]]:
    finest = math.floor(math.log10((high - low) / MOST_TICKS))
    for power in range(finest, finest + 3):
        for lead in (1, 2, 5):
            step = float(f"{lead}e{power}")
            counts = range(math.floor(low / step), math.ceil(high / step) + 1)
            # All but the outer two lie on the axis.
            if len(counts) <= MOST_TICKS + 2:
                yield [float(f"{count * lead}e{power}") for count in counts]


def _tick_labels(values: list[float]) -> list[str]:
    """Either all are written plainly, or all with an exponent."""
    plain = [f"{value:,.15g}" for value in values]
    scientific = [
        np.format_float_scientific(value, trim="-", exp_digits=1).replace("+", "") if value else "0"
        for value in values
    ]
    longest, otherwise = (max(map(len, labels), default=0) for labels in (plain, scientific))
    is_plain = longest <= max(7, otherwise) and "e" not in "".join(plain)
    return plain if is_plain else scientific


def _stay_apart(ticks: list[Tick]) -> bool:
    return all(
        (right - left) * _AXIS_LENGTH >= (len(first) + len(second)) / 2 + 2
        for (left, first), (right, second) in pairwise(ticks)
    )


def _axes(item: Item, quantiles: np.ndarray, curves: Sequence[Curve | None]) -> tuple[Axis, Axis]:
    """The whole axis, and a zoomed one that ignores the outer quarter of experts on each side."""
    is_log = item.scale == "log"
    realization = [] if item.realization is None else [item.realization]
    ends = [curve.x[[0, -1]] for curve in curves if curve]
    whole = Axis.around(np.hstack([quantiles.ravel(), *ends, realization]), is_log)
    experts = quantiles[len(curves) :]
    lows, _, highs = np.sort(experts[np.isfinite(experts[:, 0])], axis=0).T
    if not len(lows):
        return whole, whole
    outlying = (len(lows) + 1) // 4
    return whole, Axis.around([lows[outlying], highs[-1 - outlying], *realization], is_log)


def _axis_cells(axis: Axis) -> list[Value]:
    ticks: list[Value] = [part for tick in axis.ticks() for part in tick]
    return _padded([axis.start, axis.span, *ticks], AXIS_WIDTH)


def _curve_cells(curve: Curve | None, whole: Axis, zoomed: Axis) -> list[Value]:
    if curve is None:
        return _padded([], 2 * CURVE_POINTS)
    # Both views count when choosing the knots to keep.
    across = whole.position(curve.x) + zoomed.position(curve.x).clip(-0.1, 1.1)
    knots = _thinned(np.array([across, curve.p, curve.x]))
    return _padded(knots[[2, 1]].T.ravel().tolist(), 2 * CURVE_POINTS)


def _thinned(knots: np.ndarray) -> np.ndarray:
    """At most `CURVE_POINTS` columns. The first two rows are drawn, and least bends go first."""
    while (excess := (count := knots.shape[1]) - CURVE_POINTS) > 0:
        across, up = knots[:2, 1:] - knots[:2, :-1]
        # Twice the area of the triangle that each knot makes with its neighbours.
        areas = np.abs(across[:-1] * up[1:] - up[:-1] * across[1:])
        # Only every other knot may go in one pass: dropping two neighbours could cut off a corner.
        first, stays = count % 2, np.ones(count, bool)
        stays[1 + first :: 2][areas[first::2].argsort()[: min(excess, count // 6)]] = False
        knots = knots.compress(stays, axis=1)
    return knots


def _padded(cells: list[Value], width: int) -> list[Value]:
    return cells + [None] * (width - len(cells))
