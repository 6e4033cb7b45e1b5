"""Who has weight on which item."""

import math
from collections.abc import Sequence

import numpy as np
from matplotlib import colormaps, rcParams
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap
from matplotlib.ticker import PercentFormatter

from cmcore.analyses.decision_maker import DecisionMaker
from cmcore.plot import style
from cmcore.plot.text import LITERAL, label, width_in_ems

# Above this, the cells of a vector file become one picture.
_MOST_CELLS = 3000
_BLUES = ListedColormap(colormaps["Blues"](np.linspace(0.12, 1, 256)))


def item_weights(dm: DecisionMaker, ax: Axes | None = None) -> Axes:
    """A heat map of items × experts. White is no weight at all; grey, an item with no answer."""
    weights, study = dm.weight_array, dm.study
    height = min(12, 2 + 0.2 * len(study.items))
    ax = style.prepared(ax, f"Weights of {label(dm.rule.name)} on each item", height)
    if np.isnan(weights).all():
        return style.say_instead(ax, "This decision maker does not weigh experts")
    colours = _BLUES.with_extremes(under="white", bad=style.FAINT)
    cells = ax.pcolormesh(weights, cmap=colours, vmin=1e-12, vmax=np.nanmax(weights))
    cells.set_rasterized(weights.size > _MOST_CELLS)
    shares = PercentFormatter(1)
    bar = ax.figure.colorbar(cells, ax=ax, format=shares, fraction=0.03, pad=0.03, aspect=30)
    bar.set_label("Weight (white: none)")
    bar.ax.spines[:].set_visible(False)
    ax.spines[:].set(visible=True, color=style.FAINT)
    ax.invert_yaxis()

    across, down = np.array(ax.bbox.size) * 72 / ax.figure.dpi / rcParams["font.size"]
    ax.set_yticks(*_ticks(study.item_ids, down), **LITERAL)
    places, names = _ticks(study.expert_ids, across)
    upright = (max(map(width_in_ems, names)) + 0.6) * len(names) < 0.85 * across
    ax.set_xticks(places, names, rotation=0 if upright else 90, **LITERAL)
    ax.set_xlabel("Expert" + ("" if len(names) == len(study.experts) else " (not all are named)"))
    return ax


def _ticks(ids: Sequence[str], ems: float) -> tuple[np.ndarray, list[str]]:
    """Every so many, where not all fit."""
    step = math.ceil(len(ids) / max(1, ems / 1.05))
    return np.arange(0, len(ids), step) + 0.5, [label(id_) for id_ in ids[::step]]
