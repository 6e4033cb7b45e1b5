"""Figures of scores and weights."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
from matplotlib import colormaps, rcParams
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.colors import ListedColormap
from matplotlib.ticker import PercentFormatter

from cmcore.analyses.decision_maker import DecisionMaker
from cmcore.analyses.experts import SIGNIFICANCE, ExpertScores
from cmcore.display import style
from cmcore.display.graph import Graph, Line, Scale
from cmcore.display.labels import Labels
from cmcore.display.naming import maker_label
from cmcore.display.style import BLUE, FAINT, GREEN, GREY, INK, ORANGE, RED, Makers
from cmcore.display.tables import CALIBRATION, COMBINED, INFORMATION_SEED
from cmcore.display.text import LITERAL, label, number, width_in_ems

if TYPE_CHECKING:
    import pandas as pd


# A log axis cannot show 0, and one score of 1e-200 would flatten all the others.
_FLOOR = 1e-20

# Above this, the cells of a vector file become one picture.
_MOST_CELLS = 3000
_BLUES = ListedColormap(colormaps["Blues"](np.linspace(0.12, 1, 256)))


def calibration_information(
    scores: "pd.DataFrame | ExpertScores",
    decision_makers: Makers = None,
    ax: Axes | None = None,
    *,
    name_only: str | None = None,
) -> Axes:
    """Calibration against information on seeds, from `score_experts`. Up and right is better.

    With `name_only`, the other experts are not named.
    """
    return scores_graph(scores, decision_makers, name_only).draw(ax)


def scores_graph(
    scores: "pd.DataFrame | ExpertScores", makers: Makers, name_only: str | None
) -> Graph:
    ids = np.array(scores.ids if isinstance(scores, ExpertScores) else scores.index, dtype=object)
    points = np.column_stack([scores.information_seed, scores.calibration])
    # By score: the best get their labels first, and the order of the points tells nothing.
    order = [n for n in np.lexsort(points.T)[::-1] if not np.isnan(points[n]).any()]
    ids, points = ids[order], points[order]
    is_named = np.array([name_only is None or id_ == name_only for id_ in ids], dtype=bool)
    graph = Graph("Calibration against information", height=5)
    if not order:
        return replace(graph, message="Nobody has a calibration score")

    groups = [
        (np.array([[dm.information_seed, dm.calibration]]), [label(name)], colour, "D")
        for name, dm, colour, _ in style.looks(makers)
        if not np.isnan(dm.calibration)
    ]
    groups += [
        (points[is_named], [label(id_) for id_ in ids[is_named]], INK if name_only else GREY, "o"),
        (points[~is_named], [""] * (~is_named).sum(), FAINT, "o"),
    ]
    every = np.vstack([group[0] for group in groups])
    floor = max(_FLOOR, np.min(every[:, 1], where=every[:, 1] > 0, initial=0.01))
    floor = floor if every[:, 1].all() else floor / 100
    graph.lines.append(threshold := Line("threshold", None, SIGNIFICANCE, RED, "--", 0.8))
    for xy, _, colour, marker in reversed(groups):
        (x, y), below = xy.T, xy[:, 1] < floor
        dots = Line("scores", x[~below], y[~below], colour, "", 1, marker, 4.5)
        # Hollow, since a decision maker of one expert lies on that expert.
        graph.lines += [
            replace(dots, size=7, width=1.5, is_hollow=True) if marker == "D" else dots,
            Line("below", x[below], [floor] * below.sum(), colour, "", 1, "v", 5),
        ]
    graph.x = Scale(INFORMATION_SEED.header, (0, 1.15 * every[:, 0].max() or 1), grid=True)
    limits = floor**1.07, min(9, floor**-0.09)
    graph.y = Scale("Calibration (log scale)", limits, log=True, grid=True)

    note = f"Accurate from {SIGNIFICANCE:g} up"
    if (every[:, 1] < floor).any():
        note += f"; ▼ is below {number(floor, 2)}"
    graph.legend.append((threshold, note))
    every[:, 1] = np.maximum(every[:, 1], floor)
    graph.labels = Labels(every, [text for group in groups for text in group[1]], SIGNIFICANCE)
    return graph


def score_by_alpha(dm: DecisionMaker, ax: Axes | None = None) -> Axes:
    """The scores that global or item weights give at each alpha, with the one in use."""
    scores = dm.scores_by_alpha
    ax = style.prepared(ax, f"{label(maker_label(dm.rule, dm.study))}, at each alpha")
    if not (known := scores["alpha"] > 0).any():
        return style.say_instead(ax, "Nobody has a calibration score above 0")
    alphas = scores["alpha"][known]
    # Experts far below the best have next to no weight, so the lines are flat to the left.
    left = min(max(alphas[0], alphas[-1] / 500), dm.alpha or 1) / 2
    entries: list[tuple[Artist, str]] = []
    lines = [(COMBINED, BLUE, "-"), (CALIBRATION, ORANGE, "--")]
    for column, colour, dash in [*lines, (INFORMATION_SEED, GREEN, "-.")]:
        x, y = np.r_[min(left, alphas[0]), alphas], scores[column.key][known]
        (line,) = ax.step(x, np.r_[y[0], y], dash + "o", where="pre", gid=column.key)
        line.set(color=colour, markersize=3, markevery=slice(1, None))
        entries.append((line, column.header))
    line = ax.axvline(dm.alpha or left / 1.05, color=INK, linestyle=":", linewidth=1.2, gid="alpha")
    entries.append(
        (line, f"Alpha in use: {number(dm.alpha, 3) if dm.alpha else '0, off the scale'}")
    )
    style.number_axis(ax, "x", log=True)
    style.number_axis(ax, "y")
    ax.update_datalim([(left, 0)])
    ax.set(xlabel="Alpha (log scale)", ylabel="Score", ylim=(0, None))
    ax.set_xlim(left / 1.05, alphas[-1] * 1.2)
    style.legend(ax, entries, 4)
    return ax


def item_weights(dm: DecisionMaker, ax: Axes | None = None) -> Axes:
    """A heat map of items × experts. White is no weight at all; grey, an item with no answer."""
    weights, study = dm.weight_array, dm.study
    height = min(12, 2 + 0.2 * len(study.items))
    ax = style.prepared(ax, f"{label(maker_label(dm.rule, dm.study))}: who counts where", height)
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
