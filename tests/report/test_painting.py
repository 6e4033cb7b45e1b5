"""Graphs drawn without axes: each mark stands where its axis says, in every format."""

import io
import re
from xml.etree import ElementTree

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from cmcore.display.graph import Graph, Line, Scale
from cmcore.display.tables import Drawing
from cmcore.report.drawing import FORMATS, pictures
from tests.report.studies import described, small_study

RED, SVG = "#ff0000", "{http://www.w3.org/2000/svg}"
PLAIN = str.maketrans("−", "-", ",")


def picture(graph, file_format):
    return pictures([Drawing("d", "", (), 2, 4, lambda: [graph])], file_format, 144)[0]


def ticks(svg):
    """By value, the place of each number under the axis."""
    texts = [text for text in svg.iter(f"{SVG}text") if "middle" in text.get("style")]
    numbers = [text for text in texts if re.fullmatch(r"[−\d.,]+", text.text)]
    return {float(text.text.translate(PLAIN)): float(text.get("x")) for text in numbers}


def strokes(svg, colour):
    """The points of each path."""
    paths = [p.get("d") for p in svg.iter(f"{SVG}path") if colour in p.get("style", "")]
    return [np.array(re.findall(r"-?[\d.]+", d), float).reshape(-1, 2) for d in paths]


def read_off(svg, places, log):
    scale = np.log if log else np.asarray
    values, xs = zip(*ticks(svg).items(), strict=True)
    found = np.polyval(np.polyfit(xs, scale(values), 1), places)
    return np.exp(found) if log else found


@settings(max_examples=30, derandomize=True, deadline=None)
@given(st.floats(0.01, 100), st.floats(1.1, 1000), st.booleans())
def test_a_line_can_be_read_off_the_axis(low, factor, log):
    ends = [low, low * factor]
    graph = Graph("", Scale(log=log), Scale.of_rows(["row"]), [Line("", ends, [0, 0], RED)])
    svg = ElementTree.fromstring(picture(graph, "svg"))
    (points,) = strokes(svg, RED)
    assert read_off(svg, points[:, 0], log) == pytest.approx(ends, 1e-3, 1e-3 * ends[1] * (not log))


def test_each_median_of_a_report_stands_by_its_experts_id():
    study = small_study()
    (drawing,) = (d for d in described(study).drawings if d.name.endswith("S09"))
    svg = ElementTree.fromstring(pictures([drawing], "svg")[0])
    dots = strokes(svg, "stroke: #666666; stroke-width: 5")[0][::2]
    given = {e: m for e, m in zip(study.expert_ids, study.values[:, 3, 1], strict=True) if m > 0}
    assert read_off(svg, dots[:, 0], False) == pytest.approx(list(given.values()), abs=1e-3)
    baselines = {text.text: float(text.get("y")) for text in svg.iter(f"{SVG}text")}
    assert dots[:, 1] + 2.7 == pytest.approx([baselines[id_] for id_ in given], abs=0.01)
    assert baselines["no answer"] == baselines["E6"]


@pytest.mark.parametrize("marker", ["o", "|", "D"])
def test_a_png_has_its_marks_and_labels_where_the_svg_has_them(marker):
    line = Line("", [3], [1], RED, "", marker=marker)
    x, y = Scale(limits=(0, 10), ticks={}), Scale.of_rows(["", "HHH", "", ""])
    graph = Graph("", x, y, [line])
    pixels = np.array(Image.open(io.BytesIO(picture(graph, "png"))).convert("RGB"), int)
    svg = ElementTree.fromstring(picture(graph, "svg"))
    # At 144 dpi a point is two pixels.
    down, across = (np.nonzero(pixels[..., 0] - pixels[..., 1] > 100) + np.array(0.5)) / 2
    uses = [(float(use.get("x")), float(use.get("y"))) for use in svg.iter(f"{SVG}use")]
    centre = uses[0] if uses else strokes(svg, RED)[0].mean(axis=0)
    assert (across.mean(), down.mean()) == pytest.approx(tuple(centre), abs=0.6)
    down, across = np.array(np.nonzero(pixels.max(axis=2) < 100)) / 2
    (text,) = svg.iter(f"{SVG}text")
    place = float(text.get("x")), float(text.get("y"))
    assert (across.max(), down.max()) == pytest.approx(place, abs=1.6)


@pytest.mark.parametrize("file_format", FORMATS)
def test_a_figure_keeps_nothing_of_those_before_it(file_format):
    def drawing(name, height):
        graph = Graph(name, y=Scale.of_rows([name]), lines=[Line("", [1, len(name)], [0, 0], RED)])
        return Drawing(name, "", (), height, 2, lambda: [graph])

    drawings = [drawing("x" * n, 1 + n // 4) for n in range(2, 8)]
    alone = [pictures([own], file_format, 50)[0] for own in drawings]
    assert pictures(drawings, file_format, 50) == alone


def test_each_label_of_a_report_stands_by_its_score():
    study = small_study()
    (drawing,) = (d for d in described(study).drawings if d.name == "calibration-information")
    svg = ElementTree.fromstring(pictures([drawing], "svg")[0])
    labels = drawing.graphs()[0].labels
    texts = {text.text: float(text.get("x")) for text in svg.iter(f"{SVG}text")}
    assert set(study.expert_ids) < set(labels.texts)
    found = read_off(svg, [texts[text] for text in labels.texts], False)
    assert found == pytest.approx(labels.points[:, 0], abs=0.15 * labels.points[:, 0].max())
