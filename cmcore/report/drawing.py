"""A `Drawing` as an SVG, PDF or PNG file."""

import io
import re
import warnings
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from typing import Any

import numpy as np
from matplotlib import rcParams, style
from matplotlib.backend_bases import get_registered_canvas_class
from matplotlib.figure import Figure
from PIL import Image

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
}
FORMATS = (*_METADATA, "png")
DPI = 300
_COMPRESSED_AT_ONCE = 3


def pictures(drawings: Iterable[Drawing], file_format: str, dpi: int = DPI) -> list[bytes]:
    """The file of each."""
    settings = {**_SETTINGS, "svg.fonttype": "none" if file_format == "svg" else "path"}
    with style.context(["default", settings]), warnings.catch_warnings():
        # An SVG holds the text itself, and the reader's fonts will draw it.
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not")
        canvases = _canvases(drawings, file_format, dpi)
        if file_format == "png":
            return _pngs(canvases)
        return [_printed(canvas, file_format) for canvas in canvases]


def _canvases(drawings: Iterable[Drawing], file_format: str, dpi: int) -> Iterator[Any]:
    """Each serves until the next is asked for: all graphs share a figure, which is slow to make."""
    canvas_of = get_registered_canvas_class(file_format)
    for_graphs = canvas_of(Figure(dpi=dpi, frameon=False))
    for drawing in drawings:
        # The ids in an SVG must differ from those of the page's other figures.
        rcParams["svg.hashsalt"] = drawing.name
        size = drawing.width, drawing.height
        if drawing.graphs:
            for_graphs.figure.set_size_inches(size, forward=False)
            for_graphs.figure.artists = [Painting(drawing.graphs(), *size)]
            yield for_graphs
        else:
            figure = Figure(size, dpi=dpi, layout="constrained")
            canvas = canvas_of(figure)
            figure.subplots(1, len(drawing.panels))
            for panel, ax in zip(drawing.panels, figure.axes, strict=True):
                panel(ax=ax)
            yield canvas


def _printed(canvas: Any, file_format: str) -> bytes:
    # savefig would draw everything twice, once just to lay it out.
    getattr(canvas, f"print_{file_format}")(file := io.BytesIO(), metadata=_METADATA[file_format])
    return file.getvalue()


def _pngs(canvases: Iterable[Any]) -> list[bytes]:
    """Compressing takes longer than drawing, and can go on beside it."""
    files: list[Future[bytes]] = []
    with ThreadPoolExecutor(_COMPRESSED_AT_ONCE) as threads:
        for canvas in canvases:
            canvas.draw()
            # Or the pixels of hundreds might be waiting.
            wait(files[-_COMPRESSED_AT_ONCE - 1 : -_COMPRESSED_AT_ONCE])
            pixels = Image.fromarray(np.asarray(canvas.buffer_rgba())).convert("RGB")
            files.append(threads.submit(_png, pixels, canvas.figure.dpi))
    return [file.result() for file in files]


def _png(pixels: Image.Image, dpi: float) -> bytes:
    pixels.save(file := io.BytesIO(), "png", dpi=(dpi, dpi), compress_level=3)
    return file.getvalue()


def inline(svg: bytes) -> str:
    """Without the XML prologue, and the groups' ids, which every figure would repeat."""
    text = svg.decode()
    text = re.sub(r'<g id="[^"]*"', "<g", text[text.index("<svg") :])
    return re.sub(r"\n\s*", " ", text).replace("<svg", '<svg role="img"', 1)
