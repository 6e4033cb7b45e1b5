"""Robustness, cross-validation and the random expert test."""

from collections.abc import Collection
from typing import TYPE_CHECKING

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from cmcore.analyses.cross_validation import CrossValidation
from cmcore.analyses.random_experts import STATISTICS, RandomExpertTest, random_experts_table
from cmcore.analyses.robustness import Robustness, summarise
from cmcore.display import style
from cmcore.display.style import BLUE, GREEN, INK, RED, SKY
from cmcore.display.tables import CALIBRATION, COMBINED, INFORMATION_ALL, INFORMATION_SEED
from cmcore.display.text import number
from cmcore.problems import refusal

if TYPE_CHECKING:
    import pandas as pd


_SCORES = (CALIBRATION, INFORMATION_ALL, INFORMATION_SEED, COMBINED)
_ROBUSTNESS_SCORES = {
    **{column.key: column.header for column in _SCORES},
    "divergence_all": "Divergence (all)",
    "divergence_seed": "Divergence (seeds)",
}


def robustness(
    cases: "pd.DataFrame | Robustness", score: str = "calibration", ax: Axes | None = None
) -> Axes:
    """A box plot of one column of `cmcore.robustness` for each number left out.

    Boxes hold the middle half of the cases, and whiskers reach the least and the greatest.
    """
    _check("score", score, _ROBUSTNESS_SCORES)
    if isinstance(cases, Robustness):
        sizes, values = cases.sizes, cases.columns[score]
        what = "Seeds" if cases.leave_out == "items" else "Experts"
    else:
        sizes, values = cases["left_out"].map(len).to_numpy(), cases[score].to_numpy()
        what = "Number"
    ax = style.prepared(ax, _ROBUSTNESS_SCORES[score])
    counts = np.unique(sizes[sizes > 0])
    summaries = np.array([summarise(values[sizes == count]) for count in counts])
    if np.isnan(summaries).all():
        return style.say_instead(ax, "No case has this score")
    parts = ("whislo", "q1", "med", "q3", "whishi")
    ax.bxp(
        [dict(zip(parts, summary, strict=False)) for summary in summaries],
        counts,
        widths=0.5,
        showfliers=False,
        patch_artist=True,
        boxprops={"facecolor": SKY + "66", "edgecolor": BLUE},
        medianprops={"color": BLUE, "linewidth": 1.6, "gid": "median"},
        whiskerprops={"color": BLUE, "gid": "whisker"},
        capprops={"color": BLUE},
    )
    (means,) = ax.plot(counts, summaries[:, -1], "D", color=INK, markersize=4, gid="mean")
    entries = [(means, "Geometric mean")]
    for original in values[sizes == 0]:
        line = ax.axhline(original, color=RED, linestyle="--", linewidth=1.2, gid="original")
        entries.append((line, "Original"))
    style.number_axis(ax, "y")
    top = np.nanmax(values, where=np.isfinite(values), initial=0) or 1
    ax.set(xlabel=f"{what} left out", ylim=(-0.03 * top, 1.06 * top))
    style.legend(ax, entries, 1)
    return ax


def cross_validation(cv: CrossValidation, score: str = "combined", ax: Axes | None = None) -> Axes:
    """The mean `combined`, `calibration` or `information` on the test seeds, by training size."""
    _check("score", score, ("combined", "calibration", "information"))
    ax = style.prepared(ax, f"{score.capitalize()}, out of sample")
    lines = [(score, "Performance", BLUE, "o-"), (f"equal_{score}", "Equal", GREEN, "s-.")]
    entries = [
        (ax.plot(cv.sizes, cv.columns[key], look, color=colour, ms=3, gid=key)[0], f"{who} weights")
        for key, who, colour, look in lines
    ]
    style.number_axis(ax, "y")
    ax.xaxis.set_major_locator(MaxNLocator(6, integer=True, min_n_ticks=1))
    ax.update_datalim([(cv.sizes[0], 0)])
    ax.set(xlabel=f"Training seeds, of {cv.seeds}", ylim=(0, None))
    style.legend(ax, entries, 1)
    return ax


def random_experts(
    test: RandomExpertTest, statistic: str = "mean_calibration", ax: Axes | None = None
) -> Axes:
    """A histogram of one statistic over the scrambled panels, with the real panel marked."""
    _check("statistic", statistic, STATISTICS)
    row = STATISTICS.index(statistic)
    scrambled, real = test.scrambled[row], test.real[row]
    name = str(random_experts_table(test).rows[row][0])
    ax = style.prepared(ax, f"Scrambled panels: p = {number(test.columns['p_value'][row], 2)}")
    low, high = min(scrambled.min(), real), max(scrambled.max(), real)
    # Scrambles that all give the same value still need a bar of some width.
    margin = max(0.02 * (high - low), 1e-3 * high) or 1e-3
    counts, edges = np.histogram(scrambled, bins=40, range=(low - margin, high + margin))
    bars = ax.stairs(counts, edges, fill=True, color=SKY, gid="scrambles")
    line = ax.axvline(real, color=RED, linestyle="--", linewidth=1.4, gid="real")
    style.number_axis(ax, "x", grid=False)
    style.number_axis(ax, "y")
    ax.set(xlabel=name, ylabel="Scrambles")
    style.legend(ax, [(bars, "Scrambled"), (line, f"Real panel: {number(real, 3)}")])
    return ax


def _check(option: str, value: str, allowed: Collection[str]) -> None:
    if value not in allowed:
        raise refusal("bad_option", f"{option} is {value!r}.", f"Use one of: {', '.join(allowed)}.")
