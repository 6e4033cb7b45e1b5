"""The hidden sheet that feeds the Explorer: plain values, and all that a run writes for it.

First come the rows of `DataRow`, which describe the panel and the plot of its scores. A row for
each item follows. Then come the `Detail`s, as one long list of numbers that runs on from row to
row. They are packed into text, since a click takes its time by the cell.

A workbook keeps the Explorer of the release that made it. So a cell of the first two parts never
moves, and an item's row ends with its last curve: anything after that would be drawn as another.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import IntEnum, auto

import numpy as np

from cmcore.analyses.experts import SIGNIFICANCE
from cmcore.analyses.run import Results
from cmcore.display.labels import place_labels
from cmcore.display.tables import ResultSheet, Value
from cmcore.sheets.explorer.items import SCALED, Axis, Shown, Tick, item_row, shortened
from cmcore.sheets.layout import result_page
from cmcore.sheets.page import Page

DATA_SHEET = "Explorer data"
# The Explorer's formulas read so many of its columns.
DATA_COLUMNS = 1024
# The charts are built before any run, so they have room for a fixed number of each.
MOST_EXPERTS, MOST_MAKERS, MOST_LABELS = 60, 6, 24
# In characters.
_LONGEST_NAME, _LONGEST_LABEL = 18, 30

# Calibration scores below 10⁻⁷ share the bottom line, or they would squeeze those that matter.
_MOST_DECADES = 7
# The plot of scores, in pixels. Labels may reach a little beyond its axes.
_PLOT_SIZE = (370, 235)
_LABEL_FRAME = (0, -7.5, 382, 257.5)
_LETTER_WIDTH, _LINE_HEIGHT, _MARKER_RADIUS = 6.5, 13, 4.5
_RELATIVE_WIDTHS = dict.fromkeys(" ,.fijlrtI", 0.6) | dict.fromkeys("mwMW…", 1.7)
# Points fewer pixels apart than this share one label.
_SAME_SPOT = 5

# A packed number has so many characters, and a cell so many of them: VBA is safest under 256.
PACKED_LENGTH, PACKED_PER_CELL = 21, 12
# Packing takes ten times the memory of its numbers.
_PACKED_AT_ONCE = 1000 * PACKED_PER_CELL

Point = tuple[float, float]


class DataRow(IntEnum):
    """A row's number. It has its name in column A and its values from B on.

    A point takes two cells, x and y; a tick takes two, its position and its label.
    """

    ITEMS = 5  # how many; then how many cells a row of details has
    LINES = auto()  # how many lines the table has: decision makers, then experts
    MAKERS = auto()  # how many of those are decision makers; then their whole names
    NOTICE = auto()  # who was left out for lack of room
    NAMES = auto()  # by line
    SCORES_HEADING = auto()
    SCORES = auto()  # a point for each line
    LABELS = auto()
    LABEL_CENTRES = auto()
    INFORMATION_TICKS = auto()
    CALIBRATION_TICKS = auto()
    THRESHOLD = auto()


FIRST_ITEM_ROW = max(DataRow) + 1


class Detail(IntEnum):
    """The numbers that hold one decision maker's whole answer on one item, counted from 0."""

    KNOTS = 0  # how many
    LOW = auto()  # the outer levels
    HIGH = auto()
    IS_DRAWN = auto()
    IS_PERCENT = auto()
    WEIGHTS = auto()  # one for each expert; then each knot's value, and then each one's probability


def data_page(results: Results | None, stamp: float | None = None) -> Page:
    """Without results, the sheet as it is before any run."""
    note = "The Explorer reads these cells by their position. Leave them as they are."
    page = result_page(ResultSheet(DATA_SHEET, DATA_SHEET, note, ()), stamp)
    # Freezing panes would have Excel show the sheet.
    page.frozen = (0, 0)
    if results:
        experts = _shown_experts(results)
        levels = results.study.levels
        items = [shown.in_points() for shown in _shown_items(results, experts)]
        rows, details = [item_row(shown, levels) for shown in items], _details(items, levels)
        # A spreadsheet is written as a rectangle, so the details fill rows as long as the items'.
        width = len(rows[0])
        panel = _panel_rows(results, experts) | {DataRow.ITEMS: [len(rows), width]}
        page.rows += [[row.name.lower(), *panel.get(row, ())] for row in DataRow]
        page.rows += rows
        page.rows += [details[start : start + width] for start in range(0, len(details), width)]
    return page


def _shown_experts(results: Results) -> list[int]:
    """Those with the highest combined scores, in the user's order."""
    best_first = np.argsort(-results.experts.combined, kind="stable")
    return sorted(best_first[:MOST_EXPERTS].tolist())


def _panel_rows(results: Results, experts: list[int]) -> dict[DataRow, Sequence[Value]]:
    makers = dict(list(results.decision_makers.items())[:MOST_MAKERS])
    ids = [*makers, *(results.experts.ids[n] for n in experts)]
    names = [shortened(id_, _LONGEST_NAME) for id_ in ids]
    information, calibration = (
        np.hstack(
            [[getattr(dm, key) for dm in makers.values()], getattr(results.experts, key)[experts]]
        )
        for key in ("information_seed", "calibration")
    )
    return {
        DataRow.LINES: [len(names)],
        DataRow.MAKERS: [len(makers), *makers],
        DataRow.NOTICE: [_notice(results)],
        DataRow.NAMES: names,
        **_score_rows(names, len(makers), information, calibration),
    }


def _notice(results: Results) -> str | None:
    experts, makers = len(results.experts.ids), len(results.decision_makers)
    parts = []
    if experts > MOST_EXPERTS:
        which = "highest combined scores" if results.experts.n else "first places on Experts"
        parts.append(f"the {MOST_EXPERTS} of {experts:,} experts with the {which}")
    if makers > MOST_MAKERS:
        parts.append(f"the first {MOST_MAKERS} of {makers} decision makers")
    return f"There is room only for {' and '.join(parts)}." if parts else None


def _score_rows(
    names: list[str], makers: int, information: np.ndarray, calibration: np.ndarray
) -> dict[DataRow, Sequence[Value]]:
    plot = _score_plot(information, calibration)
    if plot is None:
        return {DataRow.SCORES_HEADING: ["Without seeds there are no scores to plot"]}
    best_first = np.argsort(-(information * calibration)[makers:], kind="stable") + makers
    order = [*range(makers), *best_first.tolist()]
    named = [(names[n], point) for n in order if (point := plot.points[n])]
    labels, are_all = _labels(named, plot.threshold)
    crowded = "" if are_all else " (crowded points are unnamed: see Scores)"
    return {
        DataRow.SCORES_HEADING: [f"Scores on all seeds{crowded}"],
        DataRow.SCORES: _flat([point or (None, None) for point in plot.points]),
        DataRow.LABELS: [text for text, _ in labels],
        DataRow.LABEL_CENTRES: _flat([centre for _, centre in labels]),
        DataRow.INFORMATION_TICKS: _flat(plot.information_ticks),
        DataRow.CALIBRATION_TICKS: _flat(plot.calibration_ticks),
        DataRow.THRESHOLD: [plot.threshold],
    }


def _flat(pairs: Sequence[Tick | tuple[Value, Value]]) -> list[Value]:
    return [part for pair in pairs for part in pair]


@dataclass(frozen=True)
class _ScorePlot:
    """Calibration against information, as positions from 0 to 1. No scores give no point."""

    points: list[Point | None]
    information_ticks: list[Tick]
    calibration_ticks: list[Tick]
    threshold: float


def _score_plot(information: np.ndarray, calibration: np.ndarray) -> _ScorePlot | None:
    scored = np.isfinite(information) & np.isfinite(calibration)
    if not scored.any():
        return None
    least = float(calibration[scored].min())
    decades = max(2, math.ceil(-math.log10(max(least, 10.0**-_MOST_DECADES)) - 1e-9))
    floor = 10.0**-decades
    up = Axis.around([floor, 1], is_log=True)
    across = Axis.around([0, 1.08 * information[scored].max() or 1])
    x, y = across.position(information), up.position(np.maximum(calibration, floor))
    labels = [f"{10.0**-n:g}" if n < 4 else f"1e-{n}" for n in range(decades, -1, -1)]
    labels[0] = f"≤{labels[0]}" if least < floor else labels[0]
    return _ScorePlot(
        [(float(x[n]), float(y[n])) if scored[n] else None for n in range(len(scored))],
        across.ticks(),
        [(n / decades, label) for n, label in enumerate(labels)],
        float(up.position(SIGNIFICANCE)),
    )


def _labels(
    named: Sequence[tuple[str, Point]], threshold: float
) -> tuple[list[tuple[str, Point]], bool]:
    """Each label that finds room, with its centre, and whether all did. Earlier ones go first."""
    width, height = _PLOT_SIZE
    spots: dict[Point, list[str]] = {}
    for name, (x, y) in named:
        spot = x * width, y * height
        same = (other for other in spots if math.dist(spot, other) < _SAME_SPOT)
        spots.setdefault(next(same, spot), []).append(name)
    texts = [_shared_label(names) for names in spots.values()]
    placements = place_labels(
        np.array([*spots]),
        np.array([(_text_width(text), _LINE_HEIGHT) for text in texts]),
        _LABEL_FRAME,
        threshold * height,
        marker_radius=_MARKER_RADIUS,
        leaders=False,
    )
    labels = [
        (text, (float(placed.centre[0]) / width, float(placed.centre[1]) / height))
        for text, placed in zip(texts, placements, strict=True)
        if placed
    ][:MOST_LABELS]
    return labels, len(labels) == len(spots)


def _shared_label(names: list[str]) -> str:
    text = ", ".join(names)
    return text if len(text) <= _LONGEST_LABEL else f"{names[0]} and {len(names) - 1} more"


def _text_width(text: str) -> float:
    return _LETTER_WIDTH * sum(_RELATIVE_WIDTHS.get(letter, 1) for letter in text)


def _shown_items(results: Results, experts: list[int]) -> list[Shown]:
    """The targets first, as they are what a study is for; then the quantities, and the seeds."""
    study, makers = results.study, list(results.decision_makers.values())[:MOST_MAKERS]
    answers = np.concatenate([*(dm.quantile_array[None] for dm in makers), study.values[experts]])
    weights = np.array([dm.weight_array[:, experts] for dm in makers])
    items = [
        Shown(item, answers[:, n], [dm.curve(item.id) for dm in makers], weights[:, n])
        for n, item in enumerate(study.items)
    ]
    drawn = _drawn_items(results, len(experts))
    targets = [
        each
        for shown in items
        if shown.item.realization is None
        for each in (shown, drawn.pop(shown.item.id, None))
        if each
    ]
    return [*targets, *drawn.values(), *(s for s in items if s.item.realization is not None)]


def _drawn_items(results: Results, experts: int) -> dict[str, Shown]:
    """Each quantity, and each share as it is once scaled to add up."""
    levels, drawn = results.study.levels, {}
    for id_, by_maker in results.derived_outcomes.items():
        outcomes = list(by_maker.values())[:MOST_MAKERS]
        answers = np.full((len(outcomes) + experts, len(levels)), np.nan)
        for line, outcome in zip(answers, outcomes, strict=False):
            low, high = outcome.outer
            asked = [low <= level <= high for level in levels]
            line[asked] = outcome.quantiles(levels)[asked]
        item = outcomes[0].item
        item = replace(item, id=f"{id_} {SCALED}" if item.shares else id_, scale="uni")
        curves, weights = [o.curve for o in outcomes], np.full((len(outcomes), experts), np.nan)
        drawn[id_] = Shown(item, answers, curves, weights, is_drawn=True)
    return drawn


def _details(items: Sequence[Shown], levels: Sequence[float]) -> list[Value]:
    """First the place of each `Detail`, by item and then by decision maker; then all of them."""
    details = []
    for shown in items:
        low, _, high = (levels[n] for n in shown.three_levels(levels))
        flags = int(shown.is_drawn), int(shown.item.unit_is_percent)
        for curve, weights in zip(shown.curves, shown.weights, strict=True):
            x, p = (curve.x, curve.p) if curve else ((), ())
            details.append(np.concatenate([(len(x), low, high, *flags), weights, x, p]))
    places = np.cumsum([len(details), *map(len, details)])[:-1]
    numbers, length = np.concatenate([places, *details]), PACKED_PER_CELL * PACKED_LENGTH
    cells: list[Value] = []
    for first in range(0, len(numbers), _PACKED_AT_ONCE):
        packed = _packed(numbers[first : first + _PACKED_AT_ONCE])
        cells += (packed[start : start + length] for start in range(0, len(packed), length))
    return cells


def _packed(numbers: np.ndarray) -> str:
    """Each as 0150000000000000E-014 is 1.5: a spreadsheet's 15 digits, and no decimal point,
    which VALUE would read by the locale. NaN is a row of x."""
    sizes = np.abs(np.nan_to_num(numbers))
    # Below this, a spreadsheet holds only 0.
    sizes[sizes < 1e-290] = 0
    exponents = np.floor(np.log10(sizes + (sizes == 0))).astype(int) - 14
    digits = (sizes / 10.0**exponents).round().astype(np.int64).clip(max=10**15 - 1)
    letters = np.full((PACKED_LENGTH, len(numbers)), ord("0"), np.uint8)
    for whole, places in (digits, range(15, 0, -1)), (np.abs(exponents), range(20, 17, -1)):
        for place in places:
            rest = whole // 10
            letters[place], whole = whole - 10 * rest + ord("0"), rest
    letters[0, numbers < 0], letters[16] = ord("-"), ord("E")
    letters[17] = np.where(exponents < 0, ord("-"), ord("+"))
    letters[:, np.isnan(numbers)] = ord("x")
    return letters.T.tobytes().decode()
