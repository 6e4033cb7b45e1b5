"""Calibration against information: where each point, tick and label goes."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from cmcore.sheets.explorer_axis import Axis, Tick

MOST_LABELS = 24
THRESHOLD = 0.05
# Lower scores share the bottom line, or they would squeeze the ones that matter.
_MOST_DECADES = 7
# The plot, a letter and a marker, in pixels.
_WIDTH, _HEIGHT, _LETTER, _LINE, _MARKER = 370, 235, 6.5, 13, 9
_SAME_SPOT, _LONGEST_LABEL = 5, 30
_LETTER_WIDTHS = dict.fromkeys(" ,.fijlrtI", 0.6) | dict.fromkeys("mwMW…", 1.7)
_SIDES = ((1, 0), (-1, 0), (0, 1), (0, -1), (1, 1), (-1, 1), (1, -1), (-1, -1))

Point = tuple[float, float]
Box = tuple[float, float, float, float]


@dataclass(frozen=True)
class ScorePlot:
    """Positions from 0 to 1. A point is None for someone without scores."""

    points: list[Point | None]
    information_ticks: list[Tick]
    calibration_ticks: list[Tick]
    threshold: float


def score_plot(information: np.ndarray, calibration: np.ndarray) -> ScorePlot | None:
    scored = np.isfinite(information) & np.isfinite(calibration)
    if not scored.any():
        return None
    least = float(calibration[scored].min())
    decades = max(2, math.ceil(-math.log10(max(least, 10.0**-_MOST_DECADES)) - 1e-9))
    floor = 10.0**-decades
    up = Axis.around([floor, 1], is_log=True)
    across = Axis.around([0, 1.08 * information[scored].max() or 1])
    x, y = across.position(information), up.position(np.maximum(calibration, floor))
    labels = [f"{10.0**-n:g}" if n < 4 else f"1e-{n}" for n in range(decades, -1, -1)]
    labels[0] = f"≤{labels[0]}" if least < floor else labels[0]
    return ScorePlot(
        [(float(x[n]), float(y[n])) if scored[n] else None for n in range(len(scored))],
        across.ticks(),
        [(n / decades, label) for n, label in enumerate(labels)],
        float(up.position(THRESHOLD)),
    )


def placed_labels(
    named: Sequence[tuple[str, Point]], threshold: float
) -> tuple[list[tuple[str, Point]], bool]:
    """Each label that finds room, with its centre, and whether all did. Earlier ones go first."""
    spots: dict[Point, list[str]] = {}
    for name, (x, y) in named:
        spot = x * _WIDTH, y * _HEIGHT
        same = (other for other in spots if math.dist(spot, other) < _SAME_SPOT)
        spots.setdefault(next(same, spot), []).append(name)
    taken: list[Box] = [(x, y, _MARKER, _MARKER) for x, y in spots]
    taken.append((_WIDTH / 2, threshold * _HEIGHT, _WIDTH, 0))
    labels: list[tuple[str, Point]] = []
    for spot, names in spots.items():
        text = ", ".join(names)
        text = text if len(text) <= _LONGEST_LABEL else f"{names[0]} and {len(names) - 1} more"
        width = _LETTER * sum(_LETTER_WIDTHS.get(letter, 1) for letter in text)
        box = _free_box(spot, width, taken, [*spots])
        if box and len(labels) < MOST_LABELS:
            taken.append(box)
            labels.append((text, (box[0] / _WIDTH, box[1] / _HEIGHT)))
    return labels, len(labels) == len(spots)


def _free_box(spot: Point, width: float, taken: list[Box], spots: list[Point]) -> Box | None:
    """Beside the spot, over nothing else, and nearer to it than to any other."""
    for across, up in _SIDES:
        gap = _MARKER / 2 + (0.5 if across and up else 2.5)
        x, y = spot[0] + across * (width / 2 + gap), spot[1] + up * (_LINE / 2 + gap)
        box = x, y, width, _LINE
        inside = width / 2 <= x <= _WIDTH + 12 - width / 2 and -1 <= y <= _HEIGHT + 16
        if inside and not any(_overlap(box, other) for other in taken):
            reach = _distance(box, spot) + 1.5
            if all(_distance(box, other) > reach for other in spots if other != spot):
                return box
    return None


def _overlap(a: Box, b: Box) -> bool:
    return abs(a[0] - b[0]) < (a[2] + b[2]) / 2 and abs(a[1] - b[1]) < (a[3] + b[3]) / 2


def _distance(box: Box, point: Point) -> float:
    x, y, width, height = box
    return math.hypot(max(abs(point[0] - x) - width / 2, 0), max(abs(point[1] - y) - height / 2, 0))
