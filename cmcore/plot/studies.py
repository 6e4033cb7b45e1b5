"""Many studies side by side: how performance weights did in each, out of sample."""

import math
from collections.abc import Mapping
from functools import partial

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes

from cmcore.analyses.across_studies import mean_difference, mean_ratio
from cmcore.analyses.cross_validation import CrossValidation
from cmcore.display import style
from cmcore.display.tables import Drawing
from cmcore.display.text import LITERAL, label, number
from cmcore.study.settings import require_choice

# Of each score: its title, its axis, and its value when neither kind of weights is ahead.
_SCORES = {
    "ratio": ("Ratio, out of sample", "Performance ÷ equal (log scale)", 1.0),
    "difference": ("Difference, out of sample", "Performance − equal", 0.0),
}
_COLOURS = {
    **dict.fromkeys(["Performance weights win", "Above 0"], style.BLUE),
    **dict.fromkeys(["Draw", "At 0"], style.GREY),
    **dict.fromkeys(["Equal weights win", "Below 0"], style.ORANGE),
}
_MOST_NAMED = 100


def across_studies(
    validations: Mapping[str, CrossValidation],
    score: str = "ratio",
    ax: Axes | None = None,
    *,
    named: bool = True,
) -> Axes:
    """The `ratio` or `difference` of combined scores in each study, from few seeds to many.

    `validations` are results of `cmcore.cross_validate`, by the study's name.
    """
    require_choice("score", score, _SCORES)
    title, axis, even = _SCORES[score]
    ax = style.prepared(ax, title, _height(len(validations)))
    if not any(cv.outcome for cv in validations.values()):
        return style.say_instead(ax, "No study has a cross-validation that could be scored")
    names = sorted(validations, key=lambda name: validations[name].seeds)
    studies = [validations[name] for name in names]
    values = np.array([getattr(cv, score) for cv in studies])
    is_ratio = score == "ratio"
    style.number_axis(ax, "x", log=is_ratio)
    ends = _ends(values, is_ratio)
    entries = _stems(ax, values, [_side(cv, is_ratio) for cv in studies], even, ends)
    ax.axvline(even, color=style.INK, linewidth=0.8)
    if (mean := (mean_ratio if is_ratio else mean_difference)(studies)) is not None:
        line = ax.axvline(mean, color=style.INK, linestyle="--", linewidth=1, gid="mean")
        entries.append((line, f"{'Geometric mean' if is_ratio else 'Mean'}: {number(mean, 3)}"))
    ax.set(xlim=ends, ylim=(len(names) - 0.4, -0.6), xlabel=axis, yticks=[])
    if named and len(names) <= _MOST_NAMED:
        labels = [f"{label(name, 28)} ({validations[name].seeds})" for name in names]
        ax.set_yticks(range(len(names)), labels, **LITERAL)
        ax.set_ylabel("Study (seeds)")
    elif named:
        ax.set_ylabel(f"Studies, from {studies[0].seeds} seeds at the top to {studies[-1].seeds}")
    style.legend(ax, entries, 1)
    return ax


def _side(cv: CrossValidation, is_ratio: bool) -> str:
    """A study's difference and its ratio, which decides the winner, can lie on different sides."""
    if not cv.outcome:
        return ""
    if is_ratio:
        winners = {"beat": "Performance weights win", "lose to": "Equal weights win"}
        return winners.get(cv.outcome, "Draw")
    return "Above 0" if cv.difference > 0 else "Below 0" if cv.difference < 0 else "At 0"


def _ends(values: np.ndarray, is_ratio: bool) -> tuple[float, float]:
    """Of the axis: around all that can be drawn and the line of a draw, with a margin."""
    scaled = np.log(values[values > 0]) if is_ratio else values
    scaled = np.append(scaled[np.isfinite(scaled)], 0)
    margin = 0.08 * np.ptp(scaled) or 0.1
    low, high = scaled.min() - margin, scaled.max() + margin
    return (math.exp(low), math.exp(high)) if is_ratio else (low, high)


def _stems(
    ax: Axes, values: np.ndarray, sides: list[str], even: float, ends: tuple[float, float]
) -> list[tuple[Artist, str]]:
    """A ratio of 0 or infinity runs to the edge, and ends in an arrow."""
    entries: list[tuple[Artist, str]] = []
    shown = values.clip(*ends)
    marks = {"o": shown == values, "<": shown > values, ">": shown < values}
    for side, colour in _COLOURS.items():
        chosen = np.array(sides) == side
        if not chosen.any():
            continue
        stems = ax.hlines(np.flatnonzero(chosen), even, shown[chosen], colour, linewidth=1.6)
        entries.append((stems, f"{side}: {chosen.sum():,}"))
        for marker, is_so in marks.items():
            if len(rows := np.flatnonzero(chosen & is_so)):
                ax.plot(shown[rows], rows, marker, color=colour, ms=4, clip_on=False, gid=side)
    for row in np.flatnonzero(np.isnan(values)).tolist():
        words = "no ratio" if sides[row] else "no score"
        ax.annotate(words, (even, row), (4, 0), textcoords="offset points", va="center")
    return entries


def _height(studies: int) -> float:
    return 1.8 + 0.135 * min(max(studies, 4), _MOST_NAMED)


def drawings(validations: Mapping[str, CrossValidation]) -> list[Drawing]:
    """As Figures 2 and 3 of the Asian carp study's supplement."""
    ratios, height = partial(across_studies, validations), _height(len(validations))
    differences = partial(across_studies, validations, "difference", named=False)
    return [
        Drawing("ratios", "The ratio in each study.", [ratios], height),
        Drawing("ratios-and-differences", "Beside the difference.", [ratios, differences], height),
    ]
