"""Several targets and quantities side by side."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np
from matplotlib.axes import Axes

from cmcore.analyses.outcomes import JUDGED, Outcome, decimals_for
from cmcore.analyses.run import Results
from cmcore.display import style
from cmcore.display.graph import Graph, Line, Scale
from cmcore.display.naming import estimate, question_label
from cmcore.display.text import label, rounded_row
from cmcore.plot.items import add_ranges
from cmcore.problems import refusal
from cmcore.study.settings import require_choice
from cmcore.study.study import level_label

MOST_MAKERS = 5
# A quantity has no scale of its own. It is drawn on a log axis if it spans this factor.
_WIDE = 100
_LONGEST_LINE = 30


def side_by_side(
    results: Results,
    ids: Sequence[str] | None = None,
    ax: Axes | None = None,
    *,
    decision_makers: Sequence[str] | None = None,
) -> Axes:
    """Each decision maker's 5%, 50% and 95% on these targets and quantities, or on all.

    Those with one unit share an axis. Otherwise each has its own, from its least value to its
    greatest. Shares are drawn as they are scaled to add up. Where the experts gave narrower levels,
    the bars reach only those. `decision_makers` are the names of those to draw.
    """
    return side_by_side_graph(results, ids, decision_makers).draw(ax)


def side_by_side_graph(
    results: Results, ids: Sequence[str] | None, decision_makers: Sequence[str] | None
) -> Graph:
    every = results.exact_outcomes | results.derived_outcomes
    ids = list(every if ids is None else map(str, ids))
    if not ids:
        raise refusal("nothing_to_draw", "There are no targets to draw.", "Name at least one.")
    if unknown := [id_ for id_ in ids if id_ not in every]:
        found = f"The study has no included target or quantity {unknown[0]!r}."
        raise refusal("unknown_item", found, "Check its id.")
    chosen = decision_makers or list(results.decision_makers)[:MOST_MAKERS]
    for name in chosen:
        require_choice("A decision maker", name, results.decision_makers)
    makers = [look for look in style.looks(results.decision_makers) if look[1].rule.name in chosen]
    rows = [[every[id_][dm.rule.name] for _, dm, *_ in makers] for id_ in ids]
    levels = told_levels(row[0] for row in rows)
    # Rows × decision makers × quantiles.
    values = np.array([[outcome.quantiles(levels) for outcome in row] for row in rows])
    items = [row[0].item for row in rows]
    graph = Graph("", y=Scale.of_rows([question_label(item) for item in items]))
    graph.height = 1.2 + len(rows) * max(0.4, 0.13 * len(makers))
    key = f"Bars: {level_label(levels[0])} to {level_label(levels[-1])}; dots: 50%"
    if items[0].unit and len({(item.unit, item.shown_as_percent) for item in items}) == 1:
        is_log = _suits_logs(values, [row[0] for row in rows])
        graph.x = Scale.of(replace(items[0], scale="log" if is_log else "uni"))
        graph.x.label += f". {key}"
        logs = [False] * len(rows)
    else:
        logs = [_suits_logs(own, row[:1]) for own, row in zip(values, rows, strict=True)]
        values = np.array(list(map(_from_0_to_1, values, logs)))
        graph.x = Scale(f"Each row has its own scale. {key}", (-0.03, 1.03), {})
    for n, ((first, *_), is_log) in enumerate(zip(rows, logs, strict=True)):
        if first.curve:
            short = replace(first.item, unit=label(first.item.unit, 14))
            words = estimate(rounded_quantiles(first, levels), short) + ", log" * is_log
            graph.beside[n] = words.replace(" (", "\n(", len(words) > _LONGEST_LINE)
    step = 0.6 / len(makers)
    for n, (name, _, colour, _) in enumerate(makers):
        add_ranges(graph, values[:, n], levels, (n - (len(makers) - 1) / 2) * step, colour)
        graph.legend.append((Line("", [], [], colour, width=1.5, marker="o"), label(name, 16)))
    return graph


def told_levels(outcomes: Iterable[Outcome]) -> list[float]:
    """5%, 50% and 95%, but no further out than the experts went on any of these."""
    lows, highs = zip(JUDGED[::2].tolist(), *(own.outer for own in outcomes), strict=True)
    return [min(max(lows), 0.5), 0.5, max(min(highs), 0.5)]


def rounded_quantiles(outcome: Outcome, levels: Sequence[float]) -> list[str]:
    decimals, percent = decimals_for([outcome], levels), outcome.item.shown_as_percent
    return rounded_row(outcome.quantiles(levels).tolist(), decimals, percent)


def _suits_logs(values: np.ndarray, outcomes: Sequence[Outcome]) -> bool:
    least, most = np.fmin.reduce(values, axis=None), np.fmax.reduce(values, axis=None)
    is_wide = most > _WIDE * least and np.nanmedian(values) < most / 10
    return bool(least > 0 and (is_wide or all(own.item.scale == "log" for own in outcomes)))


def _from_0_to_1(values: np.ndarray, is_log: bool) -> np.ndarray:
    working = np.log(values) if is_log else values
    low, high = np.fmin.reduce(working, axis=None), np.fmax.reduce(working, axis=None)
    return (working - low) / (high - low) if high > low else working * 0 + 0.5
