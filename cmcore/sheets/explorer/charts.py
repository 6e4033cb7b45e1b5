"""What the Explorer's charts draw, and the hidden sheet of formulas that holds their points.

Ticks, labels and keys are points too, so that they follow the cells in every spreadsheet program.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from cmcore.sheets import styles
from cmcore.sheets.explorer import items as columns
from cmcore.sheets.explorer.data import MOST_LABELS, MOST_MAKERS, DataRow
from cmcore.sheets.explorer.formulas import (
    PARKED,
    PLOTS_SHEET,
    Data,
    Operand,
    Term,
    choose,
    in_own_cell,
    term,
)
from cmcore.sheets.explorer.items import MOST_TICKS
from cmcore.sheets.explorer.lookup import Lookup
from cmcore.sheets.explorer.page import CURVES_AREA, LINES, RANGES_AREA, SCORES_AREA
from cmcore.sheets.page import Area, Content, Page

# Okabe and Ito's colours, which stay apart under every common colour blindness.
_COLOURS = ("0072B2", "E69F00", "009E73", "CC79A7", "56B4E9", "000000")
_DASHES = ("solid", "sysDash", "sysDot", "sysDashDot", "dash", "sysDashDotDot")
# The first two curves often coincide, so their widths differ enough for both to show.
_CURVE_WIDTHS = (1.5, 3.25, 2.25, 2, 2, 2)
_RED = "C00000"
# The grid's colour. It is translucent because LibreOffice, unlike Excel, draws it over the data.
FAINT = "faint"

Point = tuple[Operand, Operand]
# None breaks the line.
Points = Iterable[Point | None]


class Look(NamedTuple):
    """How a series is drawn.

    A `width` gives it a line and a `marker` dots. A `side` shows its name there, as a label.
    """

    color: str
    width: float = 0
    dash: str = "solid"
    marker: str | None = None
    side: str | None = None


class Series(NamedTuple):
    """One series of a chart. `name`, `x` and `y` are references to cells on PLOTS_SHEET."""

    name: str
    x: str
    y: str
    look: Look


@dataclass
class Plot:
    """One chart: the cells that it covers, its fixed axes and its series."""

    title: str
    area: Area
    x_range: tuple[float, float]
    y_range: tuple[float, float]
    series: list[Series] = field(default_factory=list)


_GRID, _REALIZATION = Look(FAINT, 0.75), Look(_RED, 1.5, "dash")
_EXPERT_DOT = Look(styles.GREY, marker="circle")


class Plots:
    """The three charts, and the page with a name, x and y for each of their series."""

    def __init__(self, data: Data) -> None:
        self.data = data
        self.page = Page(PLOTS_SHEET, widths=[30, 12, 12])
        self.page.add(["The points of the Explorer's charts. Leave them as they are."])
        self.page.add([data.found().cell])
        self.lookup = Lookup(data, self.page)
        self.ranges = Plot("Ranges", RANGES_AREA, (-0.08, 1.08), (-LINES, 1))
        self.curves = Plot("Distributions", CURVES_AREA, (-0.03, 1.06), (0, 1.24))
        self.scores = Plot("Scores", SCORES_AREA, (-0.13, 1.04), (-0.11, 1.11))
        self._draw_ranges()
        self._draw_curves()
        self._draw_scores()

    def _draw_ranges(self) -> None:
        """A bar and a dot for each line of the table. Line n lies at y = −n − ½."""
        data, plot = self.data, self.ranges
        lines = self.lookup.lines
        foot = Term(f"0-{lines.text}", -lines.value)
        self._item_axis(plot, 0, foot, label_at=0.5, side="ctr")
        quantiles = [
            [in_own_cell(self.page, data.quantile(line, n)) for n in range(3)]
            for line in range(LINES)
        ]
        experts = [
            [choose(data.is_within(line, DataRow.MAKERS), PARKED, data.position(q)) for q in three]
            for line, three in enumerate(quantiles)
        ]
        self._add_bars("Experts", dict(enumerate(experts)), Look(styles.GREY, 1.5), _EXPERT_DOT)
        for n in range(MOST_MAKERS):
            is_maker = data.is_within(n, DataRow.MAKERS)
            three = [choose(is_maker, data.position(q), PARKED) for q in quantiles[n]]
            self._add_bars(self._maker_name(n), {n: three}, Look(_COLOURS[n], 3), _maker_dot(n))

    def _add_bars(self, name: Operand, lines: dict[int, list[Term]], line: Look, dot: Look) -> None:
        bars = (((low, -n - 0.5), (high, -n - 0.5)) for n, (low, _, high) in lines.items())
        self._add(self.ranges, name, _separate_lines(bars), line)
        self._add(self.ranges, name, [(x[1], -n - 0.5) for n, x in lines.items()], dot)

    def _draw_curves(self) -> None:
        """The decision makers' CDFs, with their key above them in rows of three."""
        data, plot = self.data, self.curves
        self._add(plot, "Grid", _separate_lines(((0, p / 4), (1, p / 4)) for p in range(5)), _GRID)
        self._item_axis(plot, 0, 1, label_at=0, side="b")
        for n in range(MOST_MAKERS):
            look = Look(_COLOURS[n], _CURVE_WIDTHS[n], _DASHES[n])
            self._add(plot, self._maker_name(n), self._curve(n), look)
            x, y = n % 3 * 0.36, 1.19 - n // 3 * 0.11
            ends = [choose(data.is_within(n, DataRow.MAKERS), x + dx, PARKED) for dx in (0, 0.075)]
            self._add(plot, "Key", [(end, y) for end in ends], look)
            self._label(plot, self._maker_name(n), (ends[1], y), "r")

    def _curve(self, maker: int) -> list[Point]:
        """The points of a decision maker's CDF. Those left over repeat its last knot."""
        value, probability = term(""), term(0)
        points: list[Point] = []
        for n in range(columns.CURVE_POINTS):
            value = in_own_cell(self.page, self.data.curve(maker, n, 0).otherwise(value))
            probability = in_own_cell(
                self.page, self.data.curve(maker, n, 1).otherwise(probability)
            )
            points.append((self.data.position(value), probability))
        return points

    def _draw_scores(self) -> None:
        """Calibration against information. It is the same for every item."""
        data, plot = self.data, self.scores
        across, up = (
            [data.panel(row, n) for n in range(2 * MOST_TICKS)]
            for row in (DataRow.INFORMATION_TICKS, DataRow.CALIBRATION_TICKS)
        )
        self._ticks_across(plot, across, 0, 1, label_at=-0.07, side="ctr")
        self._add(plot, "Grid", _separate_lines(((0, y), (1, y)) for y, _ in _ticks(up)), _GRID)
        threshold = data.panel(DataRow.THRESHOLD).otherwise(PARKED)
        self._add(plot, "Threshold", [(0, threshold), (1, threshold)], Look("7F7F7F", 1, "dash"))
        for y, label in _ticks(up):
            self._label(plot, label, (0, y), "l")
        points = [self._pair(DataRow.SCORES, line) for line in range(LINES)]
        experts = [
            (choose(data.is_within(line, DataRow.MAKERS), PARKED, x), y)
            for line, (x, y) in enumerate(points)
        ]
        self._add(plot, "Experts", experts, _EXPERT_DOT)
        for n, (x, y) in reversed(list(enumerate(points[:MOST_MAKERS]))):
            point = choose(data.is_within(n, DataRow.MAKERS), x, PARKED), y
            self._add(plot, self._maker_name(n), [point], _maker_dot(n))
        for n in range(MOST_LABELS):
            text = data.panel(DataRow.LABELS, n).otherwise(" ")
            self._label(plot, text, self._pair(DataRow.LABEL_CENTRES, n), "ctr")

    def _item_axis(self, plot: Plot, y: float, to: Operand, label_at: float, side: str) -> None:
        """The picked item's ticks and realization, as vertical lines from `y` to `to`."""
        cells = [self.data.axis(columns.TICKS + n) for n in range(2 * MOST_TICKS)]
        self._ticks_across(plot, cells, y, to, label_at, side)
        x = self.data.position(self.data.item(columns.REALIZATION))
        self._add(plot, "Realization", [(x, y), (x, to)], _REALIZATION)

    def _ticks_across(
        self, plot: Plot, cells: Sequence[Term], y: float, to: Operand, label_at: float, side: str
    ) -> None:
        ticks = _ticks(cells)
        self._add(plot, "Grid", _separate_lines(((x, y), (x, to)) for x, _ in ticks), _GRID)
        for x, label in ticks:
            self._label(plot, label, (x, label_at), side)

    def _pair(self, row: DataRow, n: int) -> Point:
        x, y = (self.data.panel(row, 2 * n + part).otherwise(PARKED) for part in (0, 1))
        return x, y

    def _maker_name(self, n: int) -> Term:
        return choose(
            self.data.is_within(n, DataRow.MAKERS), self.data.panel(DataRow.NAMES, n), " "
        )

    def _label(self, plot: Plot, text: Operand, point: Point, side: str) -> None:
        self._add(plot, text, [point], Look("404040", side=side))

    def _add(self, plot: Plot, name: Operand, points: Points, look: Look) -> None:
        """Write a series to the page, a point to a row, and add it to the plot."""
        first = len(self.page.rows) + 1
        for n, point in enumerate(points):
            self.page.add([None if n else _cell(name), *map(_cell, point or ())])
        sheet, last = f"'{PLOTS_SHEET}'!", len(self.page.rows)
        x, y = (f"{sheet}${letter}${first}:${letter}${last}" for letter in "BC")
        plot.series.append(Series(f"{sheet}$A${first}", x, y, look))


def _maker_dot(n: int) -> Look:
    return Look(_COLOURS[n], marker="diamond")


def _ticks(cells: Sequence[Term]) -> list[tuple[Term, Term]]:
    pairs = zip(cells[::2], cells[1::2], strict=True)
    return [(position.otherwise(PARKED), label.otherwise(" ")) for position, label in pairs]


def _separate_lines(lines: Iterable[Sequence[Point]]) -> list[Point | None]:
    return [point for line in lines for point in (None, *line)][1:]


def _cell(operand: Operand) -> Content:
    return operand.cell if isinstance(operand, Term) else operand
