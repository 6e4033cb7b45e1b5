"""All that the Explorer shows of one item, as one row of values."""

import math
from collections.abc import Sequence

import numpy as np

from cmcore.model.curve import Curve
from cmcore.model.study import Item, level_label
from cmcore.sheets.explorer_axis import MOST_TICKS, Axis
from cmcore.tables.table import Value

CURVE_POINTS = 50

# The columns of an item's row, from 1. After TICKS come three quantiles for each line of the
# Explorer's table, then CURVE_POINTS positions and probabilities for each decision maker.
ID, QUESTION, CAPTION, SCALE, IS_LOG, START, SPAN, REALIZATION, LEVELS = range(1, 10)
TICKS = LEVELS + 3
QUANTILES = TICKS + 2 * MOST_TICKS

_LONGEST_QUESTION = 330


def item_row(
    item: Item, levels: Sequence[float], answers: np.ndarray, curves: Sequence[Curve | None]
) -> list[Value]:
    """`answers` is lines × levels: a line for each of the `curves`, then one for each expert."""
    asked = np.flatnonzero(np.isfinite(answers).any(axis=0)).tolist() or list(range(len(levels)))
    middle = min(asked[1:-1] or asked, key=lambda n: abs(levels[n] - 0.5))
    shown = [asked[0], middle, asked[-1]]
    quantiles = answers[:, shown]
    quantiles[~np.isfinite(quantiles).all(axis=1)] = np.nan
    quantiles[: len(curves)] = np.reshape([*map(_rounded, quantiles[: len(curves)])], (-1, 3))
    ends = [curve.x[[0, -1]] for curve in curves if curve]
    realization = [] if item.realization is None else [item.realization]
    axis = Axis.around(np.hstack([quantiles.ravel(), *ends, realization]), item.scale == "log")
    labels = [level_label(levels[n]) for n in shown]
    ticks = axis.ticks() if np.isfinite(quantiles).any() else []
    return [
        item.id,
        shortened(f"{item.id}: {item.question}" if item.question else item.id, _LONGEST_QUESTION),
        _caption(item, labels),
        _scale(item),
        int(axis.is_log),
        axis.start,
        axis.span,
        float(axis.position(realization[0])) if realization and ticks else None,
        *labels,
        *(part for tick in ticks for part in tick),
        *[None] * (2 * (MOST_TICKS - len(ticks))),
        *(value if value == value else None for value in quantiles.ravel().tolist()),
        *(value for curve in curves for value in _curve_cells(curve, axis)),
    ]


def shortened(text: str, most: int) -> str:
    """On one line. Ids often differ only at their end, so that stays."""
    text = " ".join(text.split())
    tail = min(most // 3, 5) if most < 40 else 0
    return text if len(text) <= most else f"{text[: most - tail - 1]}…{text[len(text) - tail :]}"


def _caption(item: Item, labels: Sequence[str]) -> str:
    key = f"Lines run from {labels[0]} to {labels[2]}, with a dot at {labels[1]}."
    if item.realization is None:
        return f"A target: it has no realization. {key}"
    value = f"{item.realization:,.15g} {shortened(item.unit, 40)}".strip()
    return f"A seed: the dashed red line is its realization, {value}. {key}"


def _scale(item: Item) -> str:
    parts = [shortened(item.unit, 40), "log scale" if item.scale == "log" else ""]
    return f" ({', '.join(filter(None, parts))})" if any(parts) else ""


def _rounded(quantiles: np.ndarray) -> list[float]:
    """To four digits, or as many more as it takes to keep the width of the range."""
    values = quantiles.tolist()
    if not (width := values[-1] - values[0]) > 0:
        return values
    digits = 4 + max(0, math.floor(math.log10(max(map(abs, values)) / width)))
    return [float(f"{value:.{digits}g}") for value in values]


def _curve_cells(curve: Curve | None, axis: Axis) -> list[Value]:
    if curve is None:
        return [None] * (2 * CURVE_POINTS)
    points = _thinned(np.column_stack([axis.position(curve.x), curve.p]))
    return [*points.round(5).ravel().tolist(), *[None] * (2 * (CURVE_POINTS - len(points)))]


def _thinned(points: np.ndarray) -> np.ndarray:
    """Drop the knots at which the curve bends least, until the rest fit."""
    while (excess := len(points) - CURVE_POINTS) > 0:
        before, after = (points[1:-1] - points[:-2]).T, (points[2:] - points[1:-1]).T
        areas = np.abs(before[0] * after[1] - before[1] * after[0])
        # Never two neighbours at once: together they may make a corner that neither does alone.
        first = len(points) % 2
        least = np.argsort(areas[first::2])[: min(excess, len(points) // 6)]
        points = np.delete(points, 1 + first + 2 * least, axis=0)
    return points
