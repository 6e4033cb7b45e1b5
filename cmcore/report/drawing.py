"""A `Drawing` as an SVG, PDF or PNG file."""

import io
import math
import re
import warnings
from collections.abc import Hashable
from typing import Any

from matplotlib import style
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from cmcore.display.tables import Drawing
from cmcore.display.text import width_in_ems

FONT_POINTS = 7.5
_EM = FONT_POINTS / 72
_SETTINGS = {"font.size": FONT_POINTS, "axes.linewidth": 0.7}
# Without dates, the same study gives the same bytes.
_METADATA: dict[str, Any] = {
    "svg": dict.fromkeys(["Creator", "Date", "Format", "Type"]),
    "pdf": {"CreationDate": None},
    "png": {},
}
FORMATS = tuple(_METADATA)


class FigureWriter:
    """Draws and saves figures.

    Item figures are many, so they get a plain layout and take turns on the same axes: most of
    matplotlib's time would go to making axes and ticks, and to measuring them.
    """

    def __init__(self) -> None:
        self._used: dict[Hashable, Figure] = {}

    def saved(self, drawing: Drawing, file_format: str, dpi: int = 300) -> bytes:
        settings = {**_SETTINGS, "svg.hashsalt": drawing.name, "pdf.fonttype": 42}
        settings["svg.fonttype"] = "none" if file_format == "svg" else "path"
        with style.context(["default", settings]), warnings.catch_warnings():
            # An SVG holds the text itself, and the reader's fonts will draw it.
            warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not")
            figure, file = self._blank(drawing), io.BytesIO()
            for panel, ax in zip(drawing.panels, figure.axes, strict=True):
                panel(ax=ax)
            if drawing.kind:
                _place_item_panels(figure)
            figure.savefig(file, format=file_format, dpi=dpi, metadata=_METADATA[file_format])
        return file.getvalue()

    def _blank(self, drawing: Drawing) -> Figure:
        size = drawing.width, drawing.height
        if figure := self._used.get((drawing.kind, size)):
            for ax in figure.axes:
                _wipe(ax)
            return figure
        figure = Figure(size, layout=None if drawing.kind else "constrained")
        figure.subplots(1, len(drawing.panels))
        if drawing.kind:
            self._used[drawing.kind, size] = figure
        return figure


def inline(svg: bytes) -> str:
    """Without the XML prologue, and the groups' ids, which every figure would repeat."""
    text = svg.decode()
    text = re.sub(r'<g id="[^"]*"', "<g", text[text.index("<svg") :])
    return re.sub(r"\n\s*", " ", text).replace("<svg", '<svg role="img"', 1)


def _wipe(ax: Axes) -> None:
    for artist in filter(None, [*ax.lines, *ax.texts, ax.get_legend()]):
        artist.remove()
    ax.set_title("", loc="right", y=1)
    ax.relim()
    ax.set_autoscale_on(True)


def _place_item_panels(figure: Figure) -> None:
    """A range graph, and perhaps its CDFs or a closer look to its right."""
    axes = figure.axes
    first, last = axes[0], axes[-1]
    if last is not first:
        # The id stands above the one, and the realization above the other.
        first.set_title("", loc="right", y=1)
        last.set_title("", loc="left", y=1)
    if last.get_legend():
        limits = (*first.get_xlim(), *last.get_xlim())
        for ax in axes:
            ax.set_xlim(min(limits), max(limits))
    width, height = figure.get_size_inches() / _EM
    share = width / len(axes)
    for n, ax in enumerate(axes):
        left, bottom = _margins(ax)
        across, up = share - left - 3, height - bottom - 2.2
        ax.set_position(((n * share + left) / width, bottom / height, across / width, up / height))
        ax.xaxis.set_label_coords(0.5, -2.2 / up)
        ax.yaxis.set_label_coords(-3.4 / across, 0.5)


def _margins(ax: Axes) -> tuple[float, float]:
    """To the left and below, in ems."""
    if box := ax.get_legend():
        return 5, 4.6 + 1.6 * math.ceil(len(box.get_texts()) / 2)
    names = ax.yaxis.get_major_formatter().format_ticks(ax.get_yticks().tolist())
    return max([2, *map(width_in_ems, names)]) + 1.5, 5.2
