"""The hidden sheet that feeds the Explorer: plain values, and all that a run writes for it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum, auto

import numpy as np

from cmcore.analyses.run import Results
from cmcore.display.tables import ResultSheet, Value
from cmcore.sheets.explorer.items import Axis, Tick, item_row, shortened
from cmcore.sheets.layout import result_page
from cmcore.sheets.page import Page

MOST_LABELS = 24
THRESHOLD = 0.05
# Lower scores share the bottom line, or they would squeeze the ones that matter.
_MOST_DECADES = 7
# The plot, a letter and a marker, in pixels.
_WIDTH, _HEIGHT, _LETTER, _LINE_HEIGHT, _MARKER = 370, 235, 6.5, 13, 9
_SAME_SPOT, _LONGEST_LABEL = 5, 30
_LETTER_WIDTHS = dict.fromkeys(" ,.fijlrtI", 0.6) | dict.fromkeys("mwMW…", 1.7)
_SIDES = ((1, 0), (-1, 0), (0, 1), (0, -1), (1, 1), (-1, 1), (1, -1), (-1, -1))

Point = tuple[float, float]
Box = tuple[float, float, float, float]

DATA_SHEET = "Explorer data"
MOST_EXPERTS, MOST_MAKERS = 60, 6
_LONGEST_NAME = 18


@dataclass(frozen=True)
class ScorePlot:
    """Positions from 0 to 1. A point is None for someone without scores."""

    points: list[Point | None]
    information_ticks: list[Tick]
    calibration_ticks: list[Tick]
    threshold: float


def score_plot(information: np.ndarray, calibration: np.ndarray) -> ScorePlot | None:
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
    return ScorePlot(
        [(float(x[n]), float(y[n])) if scored[n] else None for n in range(len(scored))],
        across.ticks(),
        [(n / decades, label) for n, label in enumerate(labels)],
        float(up.position(THRESHOLD)),
    )


def placed_labels(
    named: Sequence[tuple[str, Point]], threshold: float
) -> tuple[list[tuple[str, Point]], bool]:
    """Each label that finds room, with its centre, and whether all did. Earlier ones go first."""
    spots: dict[Point, list[str]] = {}
    for name, (x, y) in named:
        spot = x * _WIDTH, y * _HEIGHT
        same = (other for other in spots if math.dist(spot, other) < _SAME_SPOT)
        spots.setdefault(next(same, spot), []).append(name)
    taken: list[Box] = [(x, y, _MARKER, _MARKER) for x, y in spots]
    taken.append((_WIDTH / 2, threshold * _HEIGHT, _WIDTH, 0))
    labels: list[tuple[str, Point]] = []
    for spot, names in spots.items():
        text = ", ".join(names)
        text = text if len(text) <= _LONGEST_LABEL else f"{names[0]} and {len(names) - 1} more"
        width = _LETTER * sum(_LETTER_WIDTHS.get(letter, 1) for letter in text)
        box = _free_box(spot, width, taken, [*spots])
        if box and len(labels) < MOST_LABELS:
            taken.append(box)
            labels.append((text, (box[0] / _WIDTH, box[1] / _HEIGHT)))
    return labels, len(labels) == len(spots)


def _free_box(spot: Point, width: float, taken: list[Box], spots: list[Point]) -> Box | None:
    """Beside the spot, over nothing else, and nearer to it than to any other."""
    for across, up in _SIDES:
        gap = _MARKER / 2 + (0.5 if across and up else 2.5)
        x, y = spot[0] + across * (width / 2 + gap), spot[1] + up * (_LINE_HEIGHT / 2 + gap)
        box = x, y, width, _LINE_HEIGHT
        inside = width / 2 <= x <= _WIDTH + 12 - width / 2 and -1 <= y <= _HEIGHT + 16
        if inside and not any(_overlap(box, other) for other in taken):
            reach = _distance(box, spot) + 1.5
            if all(_distance(box, other) > reach for other in spots if other != spot):
                return box
    return None


def _overlap(a: Box, b: Box) -> bool:
    return abs(a[0] - b[0]) < (a[2] + b[2]) / 2 and abs(a[1] - b[1]) < (a[3] + b[3]) / 2


def _distance(box: Box, point: Point) -> float:
    x, y, width, height = box
    return math.hypot(max(abs(point[0] - x) - width / 2, 0), max(abs(point[1] - y) - height / 2, 0))


class DataRow(IntEnum):
    """Each has its name in column A, and its values from B on. Points are pairs of cells."""

    ITEMS = 5
    LINES = auto()
    MAKERS = auto()
    NOTICE = auto()
    NAMES = auto()
    SCORES_HEADING = auto()
    SCORES = auto()
    LABELS = auto()
    LABEL_CENTRES = auto()
    INFORMATION_TICKS = auto()
    CALIBRATION_TICKS = auto()
    THRESHOLD = auto()


FIRST_ITEM_ROW = max(DataRow) + 1


def data_page(results: Results | None, stamp: float | None = None) -> Page:
    """Without an analysis, the sheet as it is before any run."""
    note = "The Explorer reads these cells by their position. Leave them as they are."
    page = result_page(ResultSheet(DATA_SHEET, DATA_SHEET, note, ()), stamp)
    # Freezing panes would have Excel show the sheet.
    page.frozen = (0, 0)
    if results:
        experts = _shown_experts(results)
        panel = _panel_rows(results, experts)
        page.rows += [[row.name.lower(), *panel.get(row, ())] for row in DataRow]
        page.rows += _item_rows(results, experts)
    return page


def _shown_experts(results: Results) -> list[int]:
    """Those with the highest combined scores, in the user's order."""
    best_first = np.argsort(-results.experts.combined, kind="stable")
    return sorted(best_first[:MOST_EXPERTS].tolist())


def _item_rows(results: Results, experts: list[int]) -> list[list[Value]]:
    study, makers = results.study, list(results.decision_makers.values())[:MOST_MAKERS]
    answers = np.concatenate([*(dm.quantile_array[None] for dm in makers), study.values[experts]])
    return [
        item_row(item, study.levels, answers[:, n], [dm.curve(item.id) for dm in makers])
        for n, item in enumerate(study.items)
    ]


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
        DataRow.ITEMS: [len(results.study.items)],
        DataRow.LINES: [len(names)],
        DataRow.MAKERS: [len(makers)],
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
    plot = score_plot(information, calibration)
    if plot is None:
        return {DataRow.SCORES_HEADING: ["Without seeds there are no scores to plot"]}
    best_first = np.argsort(-(information * calibration)[makers:], kind="stable") + makers
    order = [*range(makers), *best_first.tolist()]
    named = [(names[n], point) for n in order if (point := plot.points[n])]
    labels, are_all = placed_labels(named, plot.threshold)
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
