"""An Explorer as its user reads it: by the table, the charts' points and their tick labels."""

import re
from typing import NamedTuple
from xml.etree.ElementTree import fromstring
from zipfile import ZipFile

import numpy as np
import pytest
from openpyxl import load_workbook

from cmcore.sheets.explorer.formulas import PARKED
from cmcore.sheets.explorer.page import FIRST_LINE_ROW, HEADER_ROW

SHEETS = ("Explorer", "Explorer plots", "Explorer data")


def cells_of(path):
    book = load_workbook(path, read_only=True, data_only=True)
    cells = {
        name: {
            (row, column): cell
            for row, values in enumerate(book[name].values, 1)
            for column, cell in enumerate(values, 1)
            if cell not in (None, "")
        }
        for name in SHEETS
    }
    book.close()
    return cells


def chart_parts(path):
    with ZipFile(path) as file:
        names = sorted(n for n in file.namelist() if re.fullmatch(r"xl/charts/chart\d+\.xml", n))
        return [file.read(name) for name in names]


class Series(NamedTuple):
    name: str
    kind: str
    points: np.ndarray


class Chart:
    """The series that the chart's own XML points at, without the points that are not in use."""

    def __init__(self, xml, cells):
        self.series, self.nameless, chart = [], [], fromstring(xml)
        foot = float(chart.findall(".//{*}scaling/{*}min")[1].get("val"))
        for element in chart.iterfind(".//{*}ser"):
            name, x, y = (_values(f.text, cells) for f in element.iterfind(".//{*}f"))
            points = [point for point in zip(x, y, strict=True) if None not in point]
            points = [(x, y) for x, y in points if x != PARKED and y >= foot]
            kind = "line" if element.find(".//{*}symbol").get("val") == "none" else "dots"
            if (side := element.find(".//{*}dLblPos")) is not None:
                kind = f"label {side.get('val')}"
            if points:
                found = self.series if name[0].strip() else self.nameless
                found.append(Series(name[0], kind, np.array(points)))

    def points(self, name, kind):
        found = [s.points for s in self.series if (s.name, s.kind) == (name, kind)]
        return found[0] if found else np.empty((0, 2))

    def labels(self, side):
        return [(s.name, *s.points[0]) for s in self.series if s.kind == f"label {side}"]


def _values(reference, cells):
    sheet, letter, first, last = re.fullmatch(
        r"'(.+)'!\$([A-Z])\$(\d+)(?::\$\2\$(\d+))?", reference
    ).groups()
    rows = range(int(first), int(last or first) + 1)
    return [cells[sheet].get((row, ord(letter) - 64)) for row in rows]


def ruler(ticks, is_log=False):
    """From a position to the value that the (label, position) pairs give it."""
    values = np.array([float(label.replace(",", "").lstrip("≤")) for label, _ in ticks])
    working, positions = np.log(values) if is_log else values, [at for _, at in ticks]
    assert len(ticks) >= 2
    line = np.poly1d(np.polyfit(positions, working, 1))
    assert line(positions) == pytest.approx(working, abs=1e-9 * np.ptp(working))
    return (lambda at: np.exp(line(at))) if is_log else line


class Explorer:
    """`charts` is the file as cmcore wrote it, and `calculated` holds the cells' values."""

    def __init__(self, charts, calculated):
        self.cells = cells_of(calculated)
        self.ranges, self.curves, self.scores = (Chart(x, self.cells) for x in chart_parts(charts))
        shown = self.cells["Explorer"]
        self.status, self.warning = shown.get((2, 1)), shown.get((3, 2), "")
        self.question, self.caption = shown.get((4, 2)), shown.get((5, 2))
        self.levels = [shown.get((HEADER_ROW, column)) for column in (2, 3, 4)]
        self.table = {
            name: [shown.get((row, n)) for n in (2, 3, 4)]
            for (row, column), name in shown.items()
            if row >= FIRST_LINE_ROW and column == 1
        }
        self.weights = {
            name: shown[row, 5] for row, name in enumerate(self.table, 8) if (row, 5) in shown
        }
        # Each look-up's number and remark.
        self.chance, self.value = ((shown.get((n, 10)), shown.get((n, 11), "")) for n in (4, 5))
