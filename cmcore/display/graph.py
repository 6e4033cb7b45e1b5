"""A graph of lines and markers as plain data, and how it goes on matplotlib's axes.

The report has hundreds of these, so `report.painting` also draws them without any axes.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np
from matplotlib import rcParams
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from numpy.typing import ArrayLike

from cmcore.display import style
from cmcore.display.labels import LABEL_SIZE, Labels
from cmcore.display.text import LITERAL
from cmcore.study.study import Item

NO_ANSWER = "no answer"
# Beyond the data, as a share of their span: matplotlib's default.
_MARGIN = 0.05


@dataclass(frozen=True)
class Line:
    """NaN makes a gap. Without `x` or `y`, it crosses the whole graph at the other's one value.

    `dash` and `marker` are matplotlib's; an empty one draws nothing. `fill` is inside the line.
    """

    gid: str
    x: ArrayLike | None
    y: ArrayLike | None
    colour: str
    dash: str = "-"
    width: float = 1.0
    marker: str = ""
    size: float = 4.0
    is_hollow: bool = False
    fill: str = ""


@dataclass
class Scale:
    """An axis. Without `ticks` it gets round numbers, and without `limits` room for all lines."""

    label: str = ""
    limits: tuple[float, float] | None = None
    ticks: Mapping[float, str] | None = None
    log: bool = False
    percent: bool = False
    grid: bool = False
    has_tick_marks: bool = True

    @staticmethod
    def of(item: Item) -> "Scale":
        is_log, percent = item.scale == "log", item.shown_as_percent
        return Scale(style.value_label(item), log=is_log, percent=percent, grid=True)

    @staticmethod
    def of_rows(names: list[str]) -> "Scale":
        """From the top down."""
        ticks: dict[float, str] = {row: name for row, name in enumerate(names) if name}
        return Scale(limits=(len(names) - 0.3, -0.7), ticks=ticks, has_tick_marks=False)

    def working(self, values: ArrayLike) -> np.ndarray:
        """Values as they are spaced along the axis."""
        return np.log(values) if self.log else np.asarray(values, dtype=float)

    def around(self, values: list[ArrayLike | None]) -> tuple[float, float]:
        """Its own limits, or else those that hold the values."""
        if self.limits:
            return self.limits
        every = self.working(np.hstack([np.nan, *(own for own in values if own is not None)]))
        low, high = np.nan_to_num([np.fmin.reduce(every), np.fmax.reduce(every)])
        margin = _MARGIN * (high - low or abs(high) or 1)
        ends = np.array([low - margin, high + margin])
        low, high = (np.exp(ends) if self.log else ends).tolist()
        return low, high


@dataclass
class Graph:
    """`height` is that of a figure of its own, in inches. A `message` stands for all the rest."""

    title: str
    x: Scale = field(default_factory=Scale)
    y: Scale = field(default_factory=Scale)
    lines: list[Line] = field(default_factory=list)
    legend: list[tuple[Line, str]] = field(default_factory=list)
    legend_columns: int = 3
    # In red, at the top right.
    corner: str = ""
    # Where on the y axis it says that there is no answer, and the words to the right of the graph.
    unanswered: list[float] = field(default_factory=list)
    beside: dict[float, str] = field(default_factory=dict)
    labels: Labels | None = None
    message: str = ""
    height: float = 4.0

    @property
    def x_limits(self) -> tuple[float, float]:
        return self.x.around([line.x for line in self.lines])

    @property
    def y_limits(self) -> tuple[float, float]:
        return self.y.around([line.y for line in self.lines])

    def draw(self, ax: Axes | None) -> Axes:
        ax = style.prepared(ax, self.title, self.height)
        if self.message:
            return style.say_instead(ax, self.message)
        for line in self.lines:
            _draw_line(ax, line)
        _set_scale(ax, "x", self.x)
        _set_scale(ax, "y", self.y)
        if self.corner:
            ax.set_title(self.corner, loc="right", y=1, color=style.RED, fontsize="medium")
        by_row = {"transform": ax.get_yaxis_transform(), "va": "center", **LITERAL}
        for row, words in self.beside.items():
            ax.text(1.01, row, words, **by_row)
        for row in self.unanswered:
            ax.text(0.02, row, NO_ANSWER, color=style.GREY, style="italic", **by_row)
        remark = _draw_labels(ax, self.labels) if self.labels else ""
        if self.legend:
            entries = [(Line2D([], [], **_look(own)), words + remark) for own, words in self.legend]
            style.legend(ax, entries, self.legend_columns)
        return ax


def _look(line: Line) -> dict:
    return {
        "color": line.colour,
        "linestyle": line.dash,
        "linewidth": line.width,
        "solid_capstyle": "butt",
        "marker": line.marker,
        "markersize": line.size,
        "markeredgewidth": line.width,
        "markerfacecolor": "none" if line.is_hollow else line.colour,
    }


def _draw_line(ax: Axes, line: Line) -> None:
    if line.x is None:
        ax.axhline(np.asarray(line.y).item(), gid=line.gid, **_look(line))
    elif line.y is None:
        ax.axvline(np.asarray(line.x).item(), gid=line.gid, **_look(line))
    else:
        if line.fill:
            ax.fill(line.x, line.y, color=line.fill, linewidth=0)
        # Arrows lie on the edge.
        ax.plot(line.x, line.y, gid=line.gid, clip_on=line.marker not in ("<", ">"), **_look(line))


def _draw_labels(ax: Axes, labels: Labels) -> str:
    """Returns the remark on those that found no room."""
    scale, size = 72 / ax.figure.dpi, LABEL_SIZE * rcParams["font.size"]
    positions = ax.transData.transform(labels.points) * scale
    line_at = ax.transData.transform((0, labels.line_at))[1] * scale
    placements = labels.placed(positions, [e * scale for e in ax.bbox.extents], line_at, size)
    leader = {"arrowstyle": "-", "color": style.FAINT, "lw": 0.6, "shrinkA": 0, "shrinkB": 3}
    for n, placed in enumerate(placements):
        if placed:
            ax.annotate(
                labels.texts[n],
                tuple(labels.points[n]),
                tuple(placed.centre - positions[n]),
                textcoords="offset points",
                # It lies inside the frame, so the layout need not measure it.
                in_layout=False,
                arrowprops=None if placed.leader_end is None else dict(leader),
                **{"ha": "center", "va": "center", "size": size, "color": style.INK, **LITERAL},
            )
    return labels.remark(placements)


def _set_scale(ax: Axes, which: str, scale: Scale) -> None:
    axis = getattr(ax, f"{which}axis")
    style.number_axis(ax, which, scale.log, scale.grid, scale.percent)
    if scale.ticks is not None:
        axis.set_tick_params(tick1On=scale.has_tick_marks)
        axis.set_ticks(list(scale.ticks), list(scale.ticks.values()), **LITERAL)
    axis.set_label_text(scale.label, **LITERAL)
    if scale.limits:
        ax.set(**{f"{which}lim": scale.limits})
