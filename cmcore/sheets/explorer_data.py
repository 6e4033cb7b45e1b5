"""The hidden sheet that feeds the Explorer: plain values, and all that a run writes for it."""

from collections.abc import Sequence
from enum import IntEnum, auto

import numpy as np

from cmcore.analyses.run import Analysis
from cmcore.sheets.explorer_axis import Tick
from cmcore.sheets.explorer_items import item_row, shortened
from cmcore.sheets.explorer_scores import placed_labels, score_plot
from cmcore.sheets.layout import result_page
from cmcore.sheets.page import Page
from cmcore.tables.table import ResultSheet, Value

DATA_SHEET = "Explorer data"
MOST_EXPERTS, MOST_MAKERS = 60, 6
_LONGEST_NAME = 18


class Row(IntEnum):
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


FIRST_ITEM_ROW = max(Row) + 1


def data_page(analysis: Analysis | None, stamp: float | None = None) -> Page:
    """Without an analysis, the sheet as it is before any run."""
    note = "The Explorer reads these cells by their position. Leave them as they are."
    page = result_page(ResultSheet(DATA_SHEET, DATA_SHEET, note, ()), stamp)
    # Freezing panes would have Excel show the sheet.
    page.frozen = (0, 0)
    if analysis:
        experts = _shown_experts(analysis)
        panel = _panel_rows(analysis, experts)
        page.rows += [[row.name.lower(), *panel.get(row, ())] for row in Row]
        page.rows += _item_rows(analysis, experts)
    return page


def _shown_experts(analysis: Analysis) -> list[int]:
    """Those with the highest combined scores, in the user's order."""
    best_first = np.argsort(-analysis.experts.combined, kind="stable")
    return sorted(best_first[:MOST_EXPERTS].tolist())


def _item_rows(analysis: Analysis, experts: list[int]) -> list[list[Value]]:
    study, makers = analysis.study, list(analysis.decision_makers.values())[:MOST_MAKERS]
    answers = np.concatenate([*(dm.quantile_array[None] for dm in makers), study.values[experts]])
    return [
        item_row(item, study.levels, answers[:, n], [dm.curve(item.id) for dm in makers])
        for n, item in enumerate(study.items)
    ]


def _panel_rows(analysis: Analysis, experts: list[int]) -> dict[Row, Sequence[Value]]:
    makers = dict(list(analysis.decision_makers.items())[:MOST_MAKERS])
    ids = [*makers, *(analysis.experts.ids[n] for n in experts)]
    names = [shortened(id_, _LONGEST_NAME) for id_ in ids]
    information, calibration = (
        np.hstack(
            [[getattr(dm, key) for dm in makers.values()], getattr(analysis.experts, key)[experts]]
        )
        for key in ("information_seed", "calibration")
    )
    return {
        Row.ITEMS: [len(analysis.study.items)],
        Row.LINES: [len(names)],
        Row.MAKERS: [len(makers)],
        Row.NOTICE: [_notice(analysis)],
        Row.NAMES: names,
        **_score_rows(names, len(makers), information, calibration),
    }


def _notice(analysis: Analysis) -> str | None:
    experts, makers = len(analysis.experts.ids), len(analysis.decision_makers)
    parts = []
    if experts > MOST_EXPERTS:
        which = "highest combined scores" if analysis.experts.n else "first places on Experts"
        parts.append(f"the {MOST_EXPERTS} of {experts:,} experts with the {which}")
    if makers > MOST_MAKERS:
        parts.append(f"the first {MOST_MAKERS} of {makers} decision makers")
    return f"There is room only for {' and '.join(parts)}." if parts else None


def _score_rows(
    names: list[str], makers: int, information: np.ndarray, calibration: np.ndarray
) -> dict[Row, Sequence[Value]]:
    plot = score_plot(information, calibration)
    if plot is None:
        return {Row.SCORES_HEADING: ["Without seeds there are no scores to plot"]}
    best_first = np.argsort(-(information * calibration)[makers:], kind="stable") + makers
    order = [*range(makers), *best_first.tolist()]
    named = [(names[n], point) for n in order if (point := plot.points[n])]
    labels, are_all = placed_labels(named, plot.threshold)
    crowded = "" if are_all else " (crowded points are unnamed: see Scores)"
    return {
        Row.SCORES_HEADING: [f"Scores on all seeds{crowded}"],
        Row.SCORES: _flat([point or (None, None) for point in plot.points]),
        Row.LABELS: [text for text, _ in labels],
        Row.LABEL_CENTRES: _flat([centre for _, centre in labels]),
        Row.INFORMATION_TICKS: _flat(plot.information_ticks),
        Row.CALIBRATION_TICKS: _flat(plot.calibration_ticks),
        Row.THRESHOLD: [plot.threshold],
    }


def _flat(pairs: Sequence[Tick | tuple[Value, Value]]) -> list[Value]:
    return [part for pair in pairs for part in pair]
