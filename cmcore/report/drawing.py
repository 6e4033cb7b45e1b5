"""A `Drawing` as an SVG, PDF or PNG file."""

import io
import re
import warnings
from collections.abc import Iterable
from typing import Any

from matplotlib import rcParams, style
from matplotlib.backend_bases import get_registered_canvas_class
from matplotlib.figure import Figure

from cmcore.display.tables import Drawing
from cmcore.report.painting import FONT_POINTS, FONTS, Painting

_SETTINGS = {
    "font.size": FONT_POINTS,
    "font.sans-serif": FONTS,
    "axes.linewidth": 0.7,
    "pdf.fonttype": 42,
    # Hinting slows a PNG's text, and does little at 200 dpi.
    "text.hinting": "no_hinting",
}
# Without dates, the same study gives the same bytes.
_METADATA: dict[str, Any] = {
    "svg": dict.fromkeys(["Creator", "Date", "Format", "Type"]),
    "pdf": {"CreationDate": None},
    "png": {},
}
FORMATS = tuple(_METADATA)
DPI = 300


def pictures(drawings: Iterable[Drawing], file_format: str, dpi: int = DPI) -> list[bytes]:
    """The file of each."""
    settings = {**_SETTINGS, "svg.fonttype": "none" if file_format == "svg" else "path"}
    with style.context(["default", settings]), warnings.catch_warnings():
        # An SVG holds the text itself, and the reader's fonts will draw it.
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not")
        return [_picture(drawing, file_format, dpi) for drawing in drawings]


def _picture(drawing: Drawing, file_format: str, dpi: int) -> bytes:
    # The ids in an SVG must differ from those of the page's other figures.
    rcParams["svg.hashsalt"] = drawing.name
    size = drawing.width, drawing.height
    figure = Figure(size, dpi=dpi, layout=None if drawing.graphs else "constrained")
    canvas = get_registered_canvas_class(file_format)(figure)
    if drawing.graphs:
        figure.add_artist(Painting(drawing.graphs(), *size))
    else:
        figure.subplots(1, len(drawing.panels))
        for panel, ax in zip(drawing.panels, figure.axes, strict=True):
            panel(ax=ax)
    # savefig would draw everything twice, once just to lay it out.
    getattr(canvas, f"print_{file_format}")(file := io.BytesIO(), metadata=_METADATA[file_format])
    return file.getvalue()


def inline(svg: bytes) -> str:
    """Without the XML prologue, and the groups' ids, which every figure would repeat."""
    text = svg.decode()
    text = re.sub(r'<g id="[^"]*"', "<g", text[text.index("<svg") :])
    return re.sub(r"\n\s*", " ", text).replace("<svg", '<svg role="img"', 1)
