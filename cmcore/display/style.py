"""What all figures share. It is set on each axes, so that matplotlib's own settings stay."""

import math
from collections.abc import Mapping, Sequence
from functools import cache
from itertools import cycle
from typing import TYPE_CHECKING, TypeAlias

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import Axis, XAxis
from matplotlib.ticker import Formatter, Locator, LogLocator, MaxNLocator, NullLocator

from cmcore.display.naming import maker_label
from cmcore.display.text import LITERAL, label, numbers, width_in_ems
from cmcore.problems import refusal
from cmcore.study.study import Item, Study

if TYPE_CHECKING:
    from cmcore.analyses.decision_maker import DecisionMaker

# Okabe and Ito's colours, which stay apart under every common colour blindness.
BLUE, ORANGE, GREEN, PURPLE, SKY, RED = (
    *("#0072B2", "#E69F00", "#009E73"),
    *("#CC79A7", "#56B4E9", "#D55E00"),
)
INK, GREY, FAINT, GRID = "#222222", "#666666", "#AAAAAA", "#E6E6E6"
PALE_BLUE = "#BBE1F6"
_COLOURS = (BLUE, ORANGE, GREEN, PURPLE, SKY)
_DASHES = ("-", "--", "-.", ":")

Makers: TypeAlias = "DecisionMaker | Mapping[str, DecisionMaker] | None"


def named(makers: Makers) -> Mapping[str, "DecisionMaker"]:
    if makers is None or isinstance(makers, Mapping):
        return makers or {}
    return {makers.rule.name: makers}


def looks(makers: Makers) -> list[tuple[str, "DecisionMaker", str, str]]:
    """Each decision maker's label, itself, colour and dash: the same in every figure."""
    styles = zip(named(makers).items(), cycle(_COLOURS), cycle(_DASHES))
    return [
        (maker_label(dm.rule, dm.study) if name == dm.rule.name else name, dm, colour, dash)
        for (name, dm), colour, dash in styles
    ]


def prepared(ax: Axes | None, title: str, height: float = 4.0) -> Axes:
    if ax is None:
        from matplotlib import pyplot

        ax = pyplot.subplots(figsize=(7, height), layout="constrained")[1]
    ax.spines[["top", "right"]].set_visible(False)
    ax.spines[["left", "bottom"]].set_color(FAINT)
    ax.tick_params(color=FAINT)
    ax.set_axisbelow(True)
    # A given y spares matplotlib a measurement of every tick label.
    ax.set_title(title, loc="left", y=1, fontweight="bold", fontsize="medium", **LITERAL)
    return ax


def legend(ax: Axes, entries: Sequence[tuple[Artist, str]], columns: int = 3) -> None:
    """Below the axes, where it covers no data."""
    # matplotlib drops an entry whose label starts with `_`, so the texts go in afterwards.
    box = ax.legend(
        [artist for artist, _ in entries],
        [""] * len(entries),
        loc="upper center",
        bbox_to_anchor=(0.5, 0),
        borderaxespad=3.6,
        ncols=columns,
        frameon=False,
        columnspacing=1.2,
        handletextpad=0.5,
    )
    for text, (_, words) in zip(box.get_texts(), entries, strict=True):
        text.set(text=words, **LITERAL)


def say_instead(ax: Axes, words: str) -> Axes:
    """For a figure with nothing to show."""
    ax.text(0.5, 0.5, words, transform=ax.transAxes, ha="center", color=GREY, **LITERAL)
    ax.set(xticks=[], yticks=[])
    return ax


def position_of(kind: str, id_: str, study: Study) -> int:
    ids = study.item_ids if kind == "item" else study.expert_ids
    if str(id_) not in ids:
        some = ", ".join(ids[:10]) + (", ..." if len(ids) > 10 else "")
        raise refusal(
            f"unknown_{kind}", f"The study has no included {kind} {id_!r}.", f"Use one of: {some}."
        )
    return ids.index(str(id_))


def value_axis(ax: Axes, item: Item) -> None:
    """The x axis in an item's unit and on its scale."""
    number_axis(ax, "x", item.scale == "log", percent=item.shown_as_percent)
    ax.set_xlabel(value_label(item), **LITERAL)


def value_label(item: Item) -> str:
    return (label(item.unit, 32) or "Value") + (" (log scale)" if item.scale == "log" else "")


def number_axis(
    ax: Axes, which: str, log: bool = False, grid: bool = True, percent: bool = False
) -> None:
    axis: Axis = getattr(ax, f"{which}axis")
    if log:
        getattr(ax, f"set_{which}scale")("log")
    axis.set_major_locator(_Ticks(axis, log, percent))
    axis.set_major_formatter(_Numbers(percent))
    axis.set_minor_locator(NullLocator())
    if grid:
        axis.grid(color=GRID, linewidth=0.6)


class _Numbers(Formatter):
    """Whole values at every tick: an offset in the corner is easily missed."""

    def __init__(self, percent: bool) -> None:
        self.percent = percent

    def __call__(self, x: float, pos: int | None = None) -> str:
        return numbers([x], 6, self.percent)[0]

    def format_ticks(self, values: list[float]) -> list[str]:
        return tick_labels(values, self.percent)


class _Ticks(Locator):
    def __init__(self, axis: Axis, log: bool, percent: bool) -> None:
        self.own, self.log, self.percent = axis, log, percent

    def __call__(self) -> list[float]:
        low, high = sorted(self.own.get_view_interval())
        # Labels stand side by side only on the x axis, where one tick's space is 3 ems.
        ems = 3 * self.own.get_tick_space() if isinstance(self.own, XAxis) else np.inf
        return round_ticks(low, high, self.log, self.percent, ems)

    def nonsingular(self, v0: float, v1: float) -> tuple[float, float]:
        """Usable limits for no value or one, as matplotlib's own locators give them."""
        usual = LogLocator() if self.log else MaxNLocator()
        usual.set_axis(self.own)
        return usual.nonsingular(v0, v1)


def round_ticks(low: float, high: float, log: bool, percent: bool, ems: float) -> list[float]:
    """As many as have room for their labels on an axis of that length; two even if it is log."""
    scale = np.log if log else np.asarray
    choose = _log_ticks if log and high >= 10 * low else _linear_ticks
    for most in (7, 5, 4, 3, 2):
        ticks = [tick for tick in choose(low, high, most) if low <= tick <= high]
        widths = np.array([width_in_ems(text) + 0.6 for text in tick_labels(ticks, percent)])
        gaps = ems * np.diff(scale(ticks)) / (scale(high) - scale(low))
        if (gaps >= (widths[1:] + widths[:-1]) / 2).all():
            break
    return ticks


def tick_labels(values: Sequence[float], percent: bool) -> list[str]:
    return numbers(values, 12, percent)


def _linear_ticks(low: float, high: float, most: int) -> list[float]:
    return np.asarray(_locator(most).tick_values(low, high)).tolist()


@cache
def _locator(most: int) -> MaxNLocator:
    return MaxNLocator(most, steps=[1, 2, 5, 10])


def _log_ticks(low: float, high: float, most: int) -> list[float]:
    first, last = math.log10(low), math.log10(high)
    per_decade = (most - 1) / (last - first)
    factors = (1, 2, 5) if per_decade >= 3 else (1, 3) if per_decade >= 2 else (1,)
    step = math.ceil(1 / per_decade)
    powers = [n for n in range(math.floor(first), math.floor(last) + 1) if n % step == 0]
    return [factor * 10.0**power for power in powers for factor in factors]
