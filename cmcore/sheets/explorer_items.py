"""All that the Explorer shows of one item, as one row of values."""

import math
from collections.abc import Sequence

import numpy as np

from cmcore.model.curve import Curve
from cmcore.model.study import Item, level_label
from cmcore.sheets.explorer_axis import MOST_TICKS, Axis
from cmcore.tables.table import Value

CURVE_POINTS = 50

# The columns of an item's row, from 1. The whole axis starts at START, and the zoomed one
# AXIS_WIDTH further on. Then come three quantiles for each line of the Explorer's table, and
# CURVE_POINTS values and probabilities for each decision maker.
ID, QUESTION, CAPTION, SCALE, IS_LOG, REALIZATION, LEVELS = range(1, 8)
START, SPAN, TICKS = range(LEVELS + 3, LEVELS + 6)
AXIS_WIDTH = 2 + 2 * MOST_TICKS
QUANTILES = START + 2 * AXIS_WIDTH

_LONGEST_QUESTION = 300
_MAKER_DIGITS, _EXPERT_DIGITS = 4, 6


def item_row(
    item: Item, levels: Sequence[float], answers: np.ndarray, curves: Sequence[Curve | None]
) -> list[Value]:
    """`answers` is lines × levels: a line for each of the `curves`, then one for each expert."""
    asked = np.flatnonzero(np.isfinite(answers).any(axis=0)).tolist() or list(range(len(levels)))
    middle = min(asked[1:-1] or asked, key=lambda n: abs(levels[n] - 0.5))
    shown = [asked[0], middle, asked[-1]]
    quantiles = answers[:, shown]
    quantiles[~np.isfinite(quantiles).all(axis=1)] = np.nan
    digits = [_MAKER_DIGITS] * len(curves) + [_EXPERT_DIGITS] * (len(answers) - len(curves))
    quantiles = np.array([*map(_rounded, quantiles.tolist(), digits)])
    axes = _axes(item, quantiles, curves)
    labels = [level_label(levels[n]) for n in shown]
    return [
        item.id,
        shortened(f"{item.id}: {item.question}" if item.question else item.id, _LONGEST_QUESTION),
        _caption(item, labels),
        _scale(item),
        int(item.scale == "log"),
        item.realization,
        *labels,
        *(cell for axis in axes for cell in _axis_cells(axis)),
        *(value if value == value else None for value in quantiles.ravel().tolist()),
        *(cell for curve in curves for cell in _curve_cells(curve, *axes)),
    ]


def shortened(text: str, most: int) -> str:
    """On one line. Ids often differ only at their end, so that stays."""
    text = " ".join(text.split())
    tail = min(most // 3, 5) if most < 40 else 0
    return text if len(text) <= most else f"{text[: most - tail - 1]}…{text[len(text) - tail :]}"


def _axes(item: Item, quantiles: np.ndarray, curves: Sequence[Curve | None]) -> tuple[Axis, Axis]:
    """One that holds everything, and one that a few outlying experts cannot stretch."""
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


def _padded(cells: list[Value], width: int) -> list[Value]:
    return cells + [None] * (width - len(cells))


def _caption(item: Item, labels: Sequence[str]) -> str:
    key = f"Lines run from {labels[0]} to {labels[2]}, with a dot at {labels[1]}."
    if item.realization is None:
        return f"A target: it has no realization. {key}"
    value = f"{item.realization:,.15g} {shortened(item.unit, 40)}".strip()
    return f"A seed: the dashed red line is its realization, {value}. {key}"


def _scale(item: Item) -> str:
    parts = [shortened(item.unit, 40), "log scale" if item.scale == "log" else ""]
    return f" ({', '.join(filter(None, parts))})" if any(parts) else ""


def _rounded(values: list[float], digits: int) -> list[float]:
    """To these digits, and as many more as a range that is narrow for its size needs."""
    if not (width := values[-1] - values[0]) > 0:
        return values
    digits += max(0, math.floor(math.log10(max(map(abs, values)) / width)))
    return [float(f"{value:.{digits}g}") for value in values]


def _curve_cells(curve: Curve | None, whole: Axis, zoomed: Axis) -> list[Value]:
    if curve is None:
        return _padded([], 2 * CURVE_POINTS)
    # Both views count when choosing the knots to keep.
    across = whole.position(curve.x) + zoomed.position(curve.x).clip(-0.1, 1.1)
    kept = _telling_knots(np.column_stack([across, curve.p]))
    return _padded(np.column_stack([curve.x, curve.p])[kept].ravel().tolist(), 2 * CURVE_POINTS)


def _telling_knots(knots: np.ndarray) -> np.ndarray:
    """Their positions, after dropping those at which the curve bends least until the rest fit."""
    kept = np.arange(len(knots))
    while (excess := len(kept) - CURVE_POINTS) > 0:
        across, up = np.diff(knots[kept], axis=0).T
        areas = np.abs(across[:-1] * up[1:] - up[:-1] * across[1:])
        # Never two neighbours at once: together they may make a corner that neither does alone.
        first = len(kept) % 2
        least = np.argsort(areas[first::2])[: min(excess, len(kept) // 6)]
        kept = np.delete(kept, 1 + first + 2 * least)
    return kept
