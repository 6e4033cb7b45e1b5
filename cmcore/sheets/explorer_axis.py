"""The Explorer's axes. A formula cannot rescale a chart, so every chart runs from 0 to 1."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np

MOST_TICKS = 8
# Characters that fit along the narrowest axis.
_ROOM = 58

Tick = tuple[float, str]


@dataclass(frozen=True)
class Axis:
    """`start` and `span` are in the item's unit, or in its natural logarithm."""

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
        for values in self._ever_coarser():
            inside = [value for value in values if -1e-9 <= self.position(value) <= 1 + 1e-9]
            if len(inside) <= MOST_TICKS:
                ticks = list(
                    zip(map(float, map(self.position, inside)), _labels(inside), strict=True)
                )
                if _stay_apart(ticks):
                    return ticks
        return []

    def _ever_coarser(self) -> Iterator[list[float]]:
        ends = self.start, self.start + self.span
        if not self.is_log:
            yield from _even_steps(*ends)
            return
        low, high = (end / math.log(10) for end in ends)
        if high - low < 1:
            yield from ([v for v in values if v > 0] for values in _even_steps(10**low, 10**high))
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
            yield [float(f"{count * lead}e{power}") for count in counts]


def _labels(values: list[float]) -> list[str]:
    """All plain or all with an exponent."""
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
        (right - left) * _ROOM >= (len(first) + len(second)) / 2 + 2
        for (left, first), (right, second) in pairwise(ticks)
    )
