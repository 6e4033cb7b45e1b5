"""Graphs drawn straight on matplotlib's renderers, in any of their formats.

On axes, nine tenths of a graph's time go to making its ticks and texts, and to measuring them for
the layout. Here the layout follows from estimated widths, and each stroke is one call.
"""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import cache, lru_cache
from typing import Any

import numpy as np
from matplotlib import rcParams
from matplotlib.artist import Artist
from matplotlib.backend_bases import RendererBase
from matplotlib.backends.backend_agg import RendererAgg
from matplotlib.colors import to_rgba
from matplotlib.font_manager import FontProperties
from matplotlib.markers import MarkerStyle
from matplotlib.path import Path
from matplotlib.textpath import text_to_path
from matplotlib.transforms import Affine2D, Bbox

from cmcore.display.graph import NO_ANSWER, Graph, Line, Scale
from cmcore.display.labels import LABEL_SIZE, Labels
from cmcore.display.style import FAINT, GREY, GRID, INK, RED, round_ticks, tick_labels
from cmcore.display.text import label, width_in_ems

FONT_POINTS, FONTS = 7.5, ["DejaVu Sans", "Verdana"]
_SVG_FONTS = ",".join([*FONTS, "sans-serif"])
# Lengths are in ems from here on, but for the widths and sizes of a `Line`, which are in points.
_LINE, _TICK, _LEGEND_ROW, _KEY = 1.2, 0.45, 1.5, 2.0
# From the middle of a digit down to its baseline.
_HALF_DIGIT = 0.36
_DASHES = {"--": "dashed", "-.": "dashdot", ":": "dotted"}
_SHIFT = {"start": 0, "middle": 0.5, "end": 1}


class Painting(Artist):
    """Graphs side by side, which fill a figure of this size in inches."""

    def __init__(self, graphs: Sequence[Graph], width: float, height: float) -> None:
        super().__init__()
        self._graphs = graphs
        self._share, self._height = np.array([width / len(graphs), height]) * 72 / FONT_POINTS

    def draw(self, renderer: RendererBase) -> None:
        brush = _Brush(renderer)
        brush.paper(self._share * len(self._graphs), self._height)
        # The graphs' frames are level, whatever stands below each.
        bottom = max(_below(graph, self._share) for graph in self._graphs)
        for n, graph in enumerate(self._graphs):
            _paint(brush, graph, n * self._share, self._share, bottom, self._height - 2.2)


def _paint(
    brush: "_Brush", graph: Graph, start: float, share: float, bottom: float, top: float
) -> None:
    if graph.message:
        brush.text(start + 1, top + 0.8, graph.title, look="bold")
        brush.text(start + share / 2, (bottom + top) / 2, graph.message, "middle", GREY)
        return
    x_limits, y_limits = graph.x_limits, graph.y_limits
    y_ticks = _ticks(graph.y, y_limits, math.inf)
    names = max(map(_width, y_ticks.values()), default=0)
    left = start + max(names, 1) + 1.3 + 1.5 * bool(graph.y.label)
    # The last tick's label may stand out by half its width.
    widest = 6 if graph.x.ticks is None else max(map(_width, graph.x.ticks.values()), default=0)
    right = start + share - max([widest / 2, 1, *(_width(t) + 1 for t in graph.beside.values())])
    x_ticks = _ticks(graph.x, x_limits, right - left)
    across, up = _Ruler(graph.x, x_limits, left, right), _Ruler(graph.y, y_limits, bottom, top)

    xs, ys = across(list(x_ticks)), up(list(y_ticks))
    grid = [[(x, bottom), (x, top)] for x in xs if graph.x.grid]
    brush.strokes(grid + [[(left, y), (right, y)] for y in ys if graph.y.grid], GRID, 0.6)
    frame = [[(left, top), (left, bottom)], [(left, bottom), (right, bottom)]]
    frame += [[(x, bottom), (x, bottom - _TICK)] for x in xs]
    frame += [[(left, y), (left - _TICK, y)] for y in ys if graph.y.has_tick_marks]
    brush.strokes(frame, FAINT, 0.7)
    inside = brush.box(left, bottom, right, top)
    for line in graph.lines:
        points = np.empty((2 if line.x is None or line.y is None else np.size(line.x), 2))
        points[:, 0] = (left, right) if line.x is None else across(line.x)
        points[:, 1] = (bottom, top) if line.y is None else up(line.y)
        brush.line(line, points, inside)
    remark = _label(brush, graph.labels, across, up, (left, bottom, right, top))
    graph = replace(graph, legend=[(line, words + remark) for line, words in graph.legend])

    brush.text(left, top + 1.1, graph.title, look="bold")
    brush.text(right, top + 1.1, graph.corner, "end", RED)
    for x, text in zip(xs, x_ticks.values(), strict=True):
        brush.text(x, bottom - 1.3, text, "middle")
    for y, text in zip(ys, y_ticks.values(), strict=True):
        brush.text(left - 0.9, y, text, "end")
    for row, text in graph.beside.items():
        brush.text(right + 0.5, up(row).item(), text)
    for row in graph.unanswered:
        brush.text(left + 0.4, up(row).item(), NO_ANSWER, colour=GREY, look="italic")
    brush.text(left - names - 1.7, (bottom + top) / 2, graph.y.label, "middle", angle=90)

    def centre(width: float) -> float:
        """Under the frame, as far as the graph's share of the figure allows."""
        return min(max((left + right) / 2, start + width / 2), start + share - width / 2)

    name = "\n".join(_cut_to(share - 1, line) for line in graph.x.label.splitlines())
    brush.text(centre(_width(name)), bottom - 2.1 - _height(name) / 2, name, "middle")
    columns, column = _legend_columns(graph, share)
    for n, (line, words) in enumerate(graph.legend):
        x = centre(columns * column) + (n % columns - columns / 2) * column + 0.5
        y = bottom - 3.2 - _height(name) - n // columns * _LEGEND_ROW
        ends = np.array([(x, y), (x + _KEY, y)])
        brush.line(line, ends, marked=ends.mean(axis=0, keepdims=True))
        brush.text(x + _KEY + 0.5, y, words)


def _label(
    brush: "_Brush", labels: Labels | None, across: "_Ruler", up: "_Ruler", frame: Sequence[float]
) -> str:
    """Returns the remark on those that found no room."""
    if not labels:
        return ""
    em = FONT_POINTS
    points = np.column_stack([across(labels.points[:, 0]), up(labels.points[:, 1])]) * em
    line_at = up(labels.line_at).item() * em
    placements = labels.placed(points, [edge * em for edge in frame], line_at, LABEL_SIZE * em)
    leaders = []
    for text, point, placed in zip(labels.texts, points, placements, strict=True):
        if placed:
            x, y = placed.centre / em
            brush.text(x, y, text, "middle", INK, "small")
            if (end := placed.leader_end) is not None:
                leaders.append([point + (end - point) * 3 / math.dist(end, point), end])
    brush.strokes(np.divide(leaders, em), FAINT, 0.6)
    return labels.remark(placements)


def _below(graph: Graph, share: float) -> float:
    rows = math.ceil(len(graph.legend) / _legend_columns(graph, share)[0])
    return 2.7 + _height(graph.x.label) + rows * _LEGEND_ROW


def _legend_columns(graph: Graph, share: float) -> tuple[int, float]:
    """How many fit, and the width of each."""
    column = _KEY + 1.5 + max((_width(words) for _, words in graph.legend), default=0)
    return max(1, min(graph.legend_columns, len(graph.legend), int(share / column))), column


def _ticks(scale: Scale, limits: tuple[float, float], length: float) -> dict[float, str]:
    if scale.ticks is not None:
        return dict(scale.ticks)
    return _round_ticks(*limits, scale.log, scale.percent, length)


@lru_cache(maxsize=1024)
def _round_ticks(low: float, high: float, log: bool, percent: bool, ems: float) -> dict[float, str]:
    """An item has the same ones on every expert's page."""
    values = round_ticks(low, high, log, percent, ems)
    return dict(zip(values, tick_labels(values, percent), strict=True))


def _cut_to(width: float, text: str) -> str:
    letters = len(text)
    while _width(short := label(text, letters)) > width:
        letters -= 1
    return short


def _width(text: str) -> float:
    return max(map(width_in_ems, text.split("\n")))


def _height(text: str) -> float:
    return _LINE * len(text.splitlines())


class _Ruler:
    """From the values on an axis to places in the figure."""

    def __init__(self, scale: Scale, limits: tuple[float, float], start: float, end: float) -> None:
        self._working, self._start = scale.working, start
        self._low, high = scale.working(limits)
        self._factor = (end - start) / (high - self._low)

    def __call__(self, values: Any) -> np.ndarray:
        return self._start + (self._working(values) - self._low) * self._factor


class _Brush:
    """Takes places in ems from the figure's bottom left."""

    def __init__(self, renderer: Any) -> None:
        self._renderer, self._point = renderer, renderer.points_to_pixels(1.0)
        self._em = FONT_POINTS * self._point
        self._to_pixels = Affine2D().scale(self._em)
        self._height = renderer.get_canvas_width_height()[1]
        self._fonts, self._inks = cache(_font), cache(self._pen)

    def paper(self, width: float, height: float) -> None:
        sheet = Path([(0, 0), (width, 0), (width, height), (0, height), (0, 0)], closed=True)
        self._renderer.draw_path(self._pen("white", 0), sheet, self._to_pixels, (1, 1, 1, 1))

    def box(self, *edges: float) -> Bbox:
        return Bbox(np.reshape(edges, (2, 2)) * self._em)

    def text(
        self,
        x: float,
        y: float,
        text: str,
        align: str = "start",
        colour: str = "black",
        look: str = "",
        angle: int = 0,
    ) -> None:
        """`y` is the middle of all its lines. At an `angle` of 90, `x` is that of its one line."""
        lines = text.splitlines()
        write = self._text_element if rcParams["svg.fonttype"] == "none" else self._glyphs
        for n, words in enumerate(lines):
            down = _HALF_DIGIT + _LINE * (n - (len(lines) - 1) / 2)
            at = (x + down, y) if angle else (x, y - down)
            write(at[0] * self._em, at[1] * self._em, words, align, colour, look, angle)

    def _glyphs(
        self, x: float, y: float, words: str, align: str, colour: str, look: str, angle: int
    ) -> None:
        renderer = self._renderer
        shift = _SHIFT[align] and _SHIFT[align] * _measured(words, look) * self._point
        x, y = (x, y - shift) if angle else (x - shift, y)
        if isinstance(renderer, RendererAgg):
            # It would render each letter anew, which takes 25 times as long as a known outline.
            place = Affine2D().scale(self._point).rotate_deg(angle).translate(x, y)
            renderer.draw_path(self._inks(colour, 0), _outline(words, look), place, to_rgba(colour))
        else:
            renderer.draw_text(self._inks(colour, 1), x, y, words, self._fonts(look), angle)

    def _text_element(
        self, x: float, y: float, words: str, align: str, colour: str, look: str, angle: int
    ) -> None:
        """The reader's fonts will draw it, so an SVG must do the aligning itself."""
        place = {"x": f"{x:.2f}", "y": f"{self._height - y:.2f}"}
        if angle:
            place["transform"] = f"rotate({-angle} {place['x']} {place['y']})"
        font = f"{LABEL_SIZE * FONT_POINTS:g}" if look == "small" else f"{look} {FONT_POINTS}"
        css = f"font:{font}px {_SVG_FONTS};text-anchor:{align};fill:{colour}"
        self._renderer.writer.element("text", words, style=css, **place)

    def strokes(
        self, ends: Any, colour: str, width: float, clip: Bbox | None = None, cap: str = "butt"
    ) -> None:
        """Straight lines, each from one point to another, as one path."""
        if len(ends):
            pen = self._pen(colour, width, clip, cap)
            path = Path(np.reshape(ends, (-1, 2)), [Path.MOVETO, Path.LINETO] * len(ends))
            # It would join strokes that lie close together.
            path.should_simplify = False
            self._renderer.draw_path(pen, path, self._to_pixels)

    def line(
        self,
        line: Line,
        points: np.ndarray,
        clip: Bbox | None = None,
        marked: np.ndarray | None = None,
    ) -> None:
        """Its markers are on the `points`, unless others are to be `marked`."""
        if line.dash:
            pen = self._pen(line.colour, line.width, clip)
            if line.dash in _DASHES:
                pattern = rcParams[f"lines.{_DASHES[line.dash]}_pattern"]  # type: ignore[index]
                pen.set_dashes(0, [length * line.width for length in pattern])
            face = to_rgba(line.fill) if line.fill else None
            self._renderer.draw_path(pen, Path(points), self._to_pixels, face)
        if line.marker:
            marked = points if marked is None else marked
            self._markers(line, marked[~np.isnan(marked).any(axis=1)], clip)

    def _markers(self, line: Line, points: np.ndarray, clip: Bbox | None) -> None:
        # A range graph has hundreds of the first two, and a renderer writes markers one by one.
        if line.marker == "|":
            half = line.size / FONT_POINTS / 2
            self.strokes(points[:, None] + [(0, -half), (0, half)], line.colour, line.width, clip)
        elif line.marker == "o" and not line.is_hollow:
            ends = points[:, None] + [(-0.002, 0), (0.002, 0)]
            self.strokes(ends, line.colour, line.size + line.width, clip, "round")
        elif len(points):
            marker = MarkerStyle(line.marker)
            shape = (
                marker.get_path(),
                marker.get_transform() + Affine2D().scale(line.size * self._point),
            )
            face = None if line.is_hollow else to_rgba(line.colour)
            pen = self._pen(line.colour, line.width)
            self._renderer.draw_markers(pen, *shape, Path(points), self._to_pixels, face)

    def _pen(self, colour: str, width: float, clip: Bbox | None = None, cap: str = "butt") -> Any:
        pen = self._renderer.new_gc()
        pen.set_foreground(colour)
        pen.set_linewidth(width)
        pen.set_capstyle(cap)
        pen.set_snap(False)
        pen.set_clip_rectangle(clip)
        return pen


@lru_cache(maxsize=4096)
def _measured(words: str, look: str) -> float:
    """In points. The same ids stand in every figure."""
    return text_to_path.get_text_width_height_descent(words, _font(look), False)[0]


@lru_cache(maxsize=4096)
def _outline(words: str, look: str) -> Path:
    """In points."""
    font = _font(look)
    points, codes = text_to_path.get_text_path(font, words)
    return Path(np.multiply(points, font.get_size() / text_to_path.FONT_SCALE), codes)


def _font(look: str) -> FontProperties:
    weight = "bold" if look == "bold" else "normal"
    size = FONT_POINTS * (LABEL_SIZE if look == "small" else 1)
    slant: Any = "italic" if look == "italic" else "normal"
    return FontProperties(style=slant, weight=weight, size=size)
