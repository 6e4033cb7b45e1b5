"""A decision maker's exact distribution on one item."""

from collections.abc import Callable

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter

from cmcore.analyses.decision_maker import DecisionMaker
from cmcore.model.curve import Curve
from cmcore.model.study import Item
from cmcore.plot import style
from cmcore.plot.style import RED, Makers
from cmcore.plot.text import LITERAL, label
from cmcore.problems import refusal


def cdf(
    decision_makers: Makers, item: str, ax: Axes | None = None, *, through_quantiles: bool = False
) -> Axes:
    """The exact CDF of a decision maker, or of each in a dict by name.

    `through_quantiles` adds the line through its quantiles, which is what it is scored on.
    """
    ax, _ = _draw(decision_makers, item, ax, through_quantiles, lambda curve: (curve.x, curve.p))
    if ax.lines:
        ax.set(ylim=(-0.02, 1.02), yticks=[0.05, 0.5, 0.95], ylabel="Cumulative probability")
        ax.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
        ax.yaxis.grid(color=style.GRID, linewidth=0.6)
    return ax


def density(
    decision_makers: Makers, item: str, ax: Axes | None = None, *, through_quantiles: bool = False
) -> Axes:
    """The exact density, with the options of `cdf`. On a log item it is per unit of ln x."""
    ax, about = _draw(decision_makers, item, ax, through_quantiles, _steps)
    if ax.lines:
        style.number_axis(ax, "y", grid=False)
        per = "unit of ln x" if about.scale == "log" else label(about.unit) or "unit"
        ax.set_ylabel(f"Probability per {per}", **LITERAL)
        ax.set_ylim(bottom=0)
    return ax


def _draw(
    makers: Makers,
    item: str,
    ax: Axes | None,
    through_quantiles: bool,
    outline: Callable[[Curve], tuple[np.ndarray, np.ndarray]],
) -> tuple[Axes, Item]:
    if not (looks := style.looks(makers)):
        raise refusal("There is no decision maker to draw.", "Pass one, or a dict of them by name.")
    study = looks[0][1].study
    about = study.items[style.position_of("item", item, study)]
    ax = style.prepared(ax, label(about.id))
    entries: list[tuple[Artist, str]] = []
    for name, dm, colour, dash in looks:
        if curve := dm.curve(item):
            (line,) = ax.plot(*outline(curve), dash, color=colour, linewidth=1.5, gid="exact")
            entries.append((line, label(name, 16)))
            if through_quantiles:
                points = outline(_through_quantiles(dm, item, curve))
                (line,) = ax.plot(*points, ".:", color=colour, linewidth=0.9, gid="reduced")
                entries.append((line, f"{label(name, 16)}, through its quantiles"))
    if not entries:
        return style.say_instead(ax, "No answer on this item"), about
    if about.realization is not None:
        line = ax.axvline(about.realization, color=RED, linestyle="--", linewidth=1.2)
        entries.append((line, "Realization"))
    style.value_axis(ax, about)
    style.legend(ax, entries, 3 if max(len(words) for _, words in entries) < 12 else 2)
    return ax, about


def _through_quantiles(dm: DecisionMaker, item: str, exact: Curve) -> Curve:
    quantiles = dm.quantile_array[dm.study.item_ids.index(str(item))]
    asked = ~np.isnan(quantiles)
    x = np.r_[exact.x[0], quantiles[asked], exact.x[-1]]
    return Curve(x, np.r_[0, np.array(dm.study.levels)[asked], 1], exact.is_log)


def _steps(curve: Curve) -> tuple[np.ndarray, np.ndarray]:
    return curve.x.repeat(2), np.r_[0, curve.density.repeat(2), 0]
