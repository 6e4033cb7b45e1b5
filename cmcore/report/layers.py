"""Figures that many pages share but for one mark: what is common to them is drawn only once."""

import io
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

from matplotlib import style
from matplotlib.axes import Axes
from matplotlib.backends.backend_svg import RendererSVG

from cmcore.display.tables import Drawing
from cmcore.report.drawing import FigureWriter

_POINTS_PER_INCH = 72


@dataclass(frozen=True)
class Layered:
    """A panel of a `Drawing`. `mark` adds only lines, and leaves the limits of the axes alone."""

    common: Callable[..., Axes]
    mark: Callable[[Axes], None]

    def __call__(self, ax: Axes) -> Axes:
        self.mark(self.common(ax=ax))
        return ax


def svgs_of(writer: FigureWriter, drawings: Sequence[Drawing]) -> Iterator[tuple[int, bytes]]:
    """Each drawing's position in the list and its SVG, in no particular order."""
    sharing: dict[Callable[..., Axes], dict[int, list[Layered]]] = {}
    for n, drawing in enumerate(drawings):
        if layered := [panel for panel in drawing.panels if isinstance(panel, Layered)]:
            sharing.setdefault(layered[0].common, {})[n] = layered
        else:
            yield n, writer.saved(drawing, "svg")
    for alike in sharing.values():
        svgs = _marked(writer, drawings[min(alike)], list(alike.values()))
        yield from zip(alike, svgs, strict=True)


def _marked(writer: FigureWriter, drawing: Drawing, versions: list[list[Layered]]) -> list[bytes]:
    axes: list[Axes] = []

    def draw_next(ax: Axes) -> Axes:
        axes.append(ax)
        return versions[0][len(axes) - 1].common(ax=ax)

    common = writer.saved(replace(drawing, panels=[draw_next] * len(drawing.panels)), "svg")
    start, end, rest = common.rpartition(b"</svg>")
    figure = axes[0].figure
    # An SVG is measured in points. Another salt keeps the marks' ids apart from the others.
    dpi, figure.dpi = figure.dpi, _POINTS_PER_INCH
    with style.context(["default", {"svg.hashsalt": f"{drawing.name} mark"}]):
        marks = [_marks(drawing, axes, panels) for panels in versions]
    figure.dpi = dpi
    return [start + mark + end + rest for mark in marks]


def _marks(drawing: Drawing, axes: list[Axes], panels: list[Layered]) -> bytes:
    """The SVG elements of one page's marks, which are then taken off the axes."""
    file = io.StringIO()
    size = drawing.width * _POINTS_PER_INCH, drawing.height * _POINTS_PER_INCH
    renderer = RendererSVG(*size, file)
    renderer.writer.flush()
    start = file.tell()
    for ax, panel in zip(axes, panels, strict=True):
        drawn = len(ax.lines)
        panel.mark(ax)
        for line in ax.lines[drawn:]:
            # The common part has groups of these names already.
            line.set_gid(None)
            line.draw(renderer)
            line.remove()
    renderer.finalize()
    return file.getvalue()[start:].rpartition("</svg>")[0].encode()
