"""A figure of a page: described first, so that its name is known, and drawn on demand."""

import io
import re
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from matplotlib import style
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from cmcore.plot.text import width_in_ems

# In inches.
WHOLE, HALF = 7.2, 3.56
FONT_POINTS = 7.5
_EM = FONT_POINTS / 72
_SETTINGS = {"font.size": FONT_POINTS, "axes.linewidth": 0.7, "savefig.dpi": 300}
# Without dates, the same study gives the same bytes.
_METADATA: dict[str, Any] = {
    "svg": dict.fromkeys(["Creator", "Date", "Format", "Type"]),
    "pdf": {"CreationDate": None},
    "png": {},
}
FORMATS = tuple(_METADATA)


@dataclass(frozen=True)
class Drawing:
    """`panels` stand side by side; each draws on the axes that it is given as `ax`."""

    name: str
    caption: str
    panels: Sequence[Callable[..., Axes]]
    height: float
    width: float = WHOLE
    # Item figures are many, and matplotlib's own layout would double their time.
    is_of_item: bool = False

    @property
    def is_half(self) -> bool:
        return self.width == HALF

    def saved(self, file_format: str) -> bytes:
        settings = {**_SETTINGS, "svg.hashsalt": self.name, "pdf.fonttype": 42}
        settings["svg.fonttype"] = "none" if file_format == "svg" else "path"
        with style.context(["default", settings]), warnings.catch_warnings():
            # An SVG holds the text itself, and the reader's fonts will draw it.
            warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not")
            file = io.BytesIO()
            self.figure().savefig(file, format=file_format, metadata=_METADATA[file_format])
        return file.getvalue()

    def figure(self) -> Figure:
        figure = Figure(
            (self.width, self.height), layout=None if self.is_of_item else "constrained"
        )
        axes = figure.subplots(1, len(self.panels), squeeze=False)[0]
        for panel, ax in zip(self.panels, axes, strict=True):
            panel(ax=ax)
        if self.is_of_item:
            _place_item_panels(figure, axes)
        return figure


def inline(svg: bytes) -> str:
    """Without the XML prologue, and the groups' ids, which every figure would repeat."""
    text = svg.decode()
    text = re.sub(r'<g id="[^"]*"', "<g", text[text.index("<svg") :])
    return re.sub(r"\n\s*", " ", text).replace("<svg", '<svg role="img"', 1)


def _place_item_panels(figure: Figure, axes: Sequence[Axes]) -> None:
    """A range graph, and perhaps a CDF on the same x range to its right."""
    width, height = figure.get_size_inches()
    share = width / len(axes)
    for n, ax in enumerate(axes):
        box = ax.get_legend()
        if n == 0:
            names = ax.yaxis.get_major_formatter().format_ticks(ax.get_yticks().tolist())
            left, bottom = max(map(width_in_ems, names), default=1) + 1.5, 5.2
        else:
            rows = len(box.get_texts()) if box else 0
            left, bottom = 5.0, 4.6 + 1.6 * -(-rows // 2)
            ax.set_title("", loc="left", y=1)
            if box:
                limits = (*axes[0].get_xlim(), *ax.get_xlim())
                for each in axes:
                    each.set_xlim(min(limits), max(limits))
        left, bottom = max(left, 3.5) * _EM, bottom * _EM
        inches = n * share + left, bottom, share - left - 3 * _EM, height - bottom - 2.2 * _EM
        ax.set_position(tuple(inches / figure.get_size_inches()[[0, 1, 0, 1]]))
        ax.xaxis.set_label_coords(0.5, -2.2 * _EM / inches[3])
        ax.yaxis.set_label_coords(-3.4 * _EM / inches[2], 0.5)
