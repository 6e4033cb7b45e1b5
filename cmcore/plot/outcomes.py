"""Several targets and quantities side by side."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from cmcore.analyses.outcomes import JUDGED, Outcome, decimals_for
from cmcore.analyses.run import Results
from cmcore.display import style
from cmcore.display.text import LITERAL, label, rounded
from cmcore.plot.items import draw_ranges, name_rows
from cmcore.problems import refusal

MOST_MAKERS = 5
# A quantity has no scale of its own. It is drawn on a log axis if it spans this factor.
_WIDE = 100


def side_by_side(
    results: Results, ids: Sequence[str] | None = None, ax: Axes | None = None
) -> Axes:
    """Each decision maker's 5%, 50% and 95% on these targets and quantities, or on all.

    Those with one unit share an axis. Otherwise each has its own, from its least value to its
    greatest. Shares are drawn as they are scaled to add up.
    """
    every = results.exact_outcomes | results.derived_outcomes
    ids = list(every if ids is None else map(str, ids))
    if not ids:
        raise refusal("nothing_to_draw", "There are no targets to draw.", "Name at least one.")
    if unknown := [id_ for id_ in ids if id_ not in every]:
        found = f"The study has no included target or quantity {unknown[0]!r}."
        raise refusal("unknown_item", found, "Check its id.")
    makers = style.looks(dict(list(results.decision_makers.items())[:MOST_MAKERS]))
    rows = [[every[id_][name] for name, *_ in makers] for id_ in ids]
    # Rows × decision makers × quantiles.
    values = np.array([[outcome.quantiles(JUDGED) for outcome in row] for row in rows])
    items = [row[0].item for row in rows]
    ax = style.prepared(ax, "", 1.2 + 0.13 * values[:, :, 0].size)
    if items[0].unit and len({(item.unit, item.shown_as_percent) for item in items}) == 1:
        is_log = _suits_logs(values, [row[0] for row in rows])
        style.value_axis(ax, replace(items[0], scale="log" if is_log else "uni"))
        ax.set_xlabel(f"{ax.get_xlabel()}. Bars: 5% to 95%; dots: 50%", **LITERAL)
    else:
        values = _each_on_its_own(ax, values, rows)
    step, entries = 0.7 / len(makers), list[tuple[Artist, str]]()
    for n, (name, _, colour, _) in enumerate(makers):
        draw_ranges(ax, values[:, n], JUDGED.tolist(), (n - (len(makers) - 1) / 2) * step, colour)
        entries.append((Line2D([], [], color=colour, marker="o", markersize=4), label(name, 16)))
    name_rows(ax, list(map(label, ids)))
    style.legend(ax, entries, MOST_MAKERS)
    return ax


def _suits_logs(values: np.ndarray, outcomes: Sequence[Outcome]) -> bool:
    least, most = np.fmin.reduce(values, axis=None), np.fmax.reduce(values, axis=None)
    is_wide = most > _WIDE * least and np.nanmedian(values) < most / 10
    return bool(least > 0 and (is_wide or all(own.item.scale == "log" for own in outcomes)))


def _each_on_its_own(ax: Axes, values: np.ndarray, rows: Sequence[Sequence[Outcome]]) -> np.ndarray:
    """The values from 0 to 1 in each row. The first decision maker's stand beside it."""
    scaled = np.full(values.shape, np.nan)
    for n, (own, (first, *_)) in enumerate(zip(values, rows, strict=True)):
        if np.isnan(own).all():
            continue
        is_log = _suits_logs(own, [first])
        working = np.log(own) if is_log else own
        low, high = np.nanmin(working), np.nanmax(working)
        scaled[n] = (working - low) / (high - low) if high > low else working * 0 + 0.5
        if first.curve:
            percent, decimals = first.item.shown_as_percent, decimals_for([first], JUDGED)
            texts = [rounded(value, decimals, percent) for value in own[0].tolist()]
            words = f"{texts[1]} ({texts[0]} to {texts[2]}) {label(first.item.unit, 14)}".strip()
            place = ax.get_yaxis_transform()
            ax.text(1.01, n, words + ", log" * is_log, transform=place, va="center", **LITERAL)
    ax.set_xlim(-0.03, 1.03)
    ax.set_xticks([0, 1], ["Least", "Greatest"])
    ax.set_xlabel("Each row has its own scale. Bars: 5% to 95%; dots: 50%")
    return scaled
