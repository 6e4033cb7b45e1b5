"""Who has weight on which item."""

from collections.abc import Sequence

import numpy as np
from matplotlib import colormaps, rcParams
from matplotlib.axes import Axes
from matplotlib.axis import Axis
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
    items, experts = list(map(label, study.item_ids)), list(map(label, study.expert_ids))
    # Long names on one axis will take room from the other.
    across -= max(0, max(map(width_in_ems, items)) - 5)
    widest = max(map(width_in_ems, experts))
    if (widest + 0.6) * len(experts) > across:
        down -= max(0, widest - 5)
        ax.tick_params(axis="x", labelrotation=90)
    _name_cells(ax.yaxis, "Item", items, down, np.zeros(len(items)))
    _name_cells(ax.xaxis, "Expert", experts, across, np.nansum(weights, axis=0))
    return ax


def _name_cells(
    axis: Axis, what: str, names: Sequence[str], ems: float, priority: np.ndarray
) -> None:
    """Smaller where they are many. Where even that fails, those of the highest priority."""
    room = max(ems, 1) / len(names) / 1.2
    scale = float(np.clip(room, 0.7, 1))
    named: list[int] = []
    for cell in np.argsort(-priority, kind="stable").tolist():
        if all(abs(cell - other) * room >= scale for other in named):
            named.append(cell)
    named.sort()
    size = scale * rcParams["font.size"]
    axis.set_ticks(np.add(named, 0.5), [names[cell] for cell in named], fontsize=size, **LITERAL)
    axis.set_label_text(what + ("" if len(named) == len(names) else " (not all are named)"))
