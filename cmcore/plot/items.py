"""Figures of answers: range graphs, and a decision maker's exact distribution on an item."""

from collections.abc import Callable, Sequence

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter

from cmcore.analyses.decision_maker import DecisionMaker
from cmcore.display import style
from cmcore.display.style import BLUE, FAINT, GREY, INK, RED, Makers
from cmcore.display.text import LITERAL, label, numbers
from cmcore.kernel.piecewise import Curve
from cmcore.problems import raise_errors, refusal
from cmcore.study.answers import AnswerArrays, in_units, quietly
from cmcore.study.checks import data_problems
from cmcore.study.study import Item, Study, level_label

MOST_UNNAMED = 50


def item_ranges(
    study: Study,
    item: str,
    decision_makers: Makers = None,
    ax: Axes | None = None,
    *,
    experts: Sequence[str] | None = None,
    name_only: str | None = None,
    zoom: bool = False,
) -> Axes:
    """Each expert's and decision maker's quantiles on an item, with its realization.

    `experts` chooses the rows. With `name_only`, that expert comes first and up to 50 others follow
    unnamed, in the order of their answers. `zoom` cuts the axis where a few far answers would
    squeeze all the others.
    """
    position = style.position_of("item", item, study.included())
    answers = _answers(study, [position])
    study, (about,) = answers.study, answers.study.items
    values = np.where(answers.answered & answers.asked, study.values[:, 0], np.nan)
    ids = study.expert_ids if experts is None else experts
    rows = [style.position_of("expert", id_, study) for id_ in ids]
    if name_only is None:
        groups = [([label(str(id_)) for id_ in ids], values[rows], GREY)]
    else:
        own = style.position_of("expert", name_only, study)
        others = _unnamed(values[[row for row in rows if row != own and answers.answered[row, 0]]])
        groups = [
            ([label(str(name_only))], values[[own]], INK),
            ([""] * len(others), others, FAINT),
        ]
    for name, dm, colour, _ in style.looks(decision_makers):
        quantiles = dm.quantile_array[[style.position_of("item", item, dm.study)]]
        groups.append(([label(name)], quantiles, colour))

    names = [name for group in groups for name in group[0]]
    ax = style.prepared(ax, label(about.id), 1.2 + 0.2 * len(names))
    style.value_axis(ax, about)
    ax.set_xlabel(f"{ax.get_xlabel()}\n{_key(study.levels, answers.asked[0])}", **LITERAL)
    first = 0
    for _, quantiles, colour in groups:
        draw_ranges(ax, quantiles, study.levels, first, colour)
        first += len(quantiles)
    name_rows(ax, names)
    if about.realization is not None:
        ax.axvline(about.realization, color=RED, linestyle="--", linewidth=1.2, gid="realization")
        words = f"Realization {numbers([about.realization], 6, about.shown_as_percent)[0]}"
        ax.set_title(words, loc="right", y=1, color=RED, fontsize="medium")
    if zoom and (view := close_view(study, item)):
        cut_axis(ax, view, np.vstack([group[1] for group in groups]))
    return ax


@quietly
def close_view(study: Study, item: str) -> tuple[float, float] | None:
    """The span of most answers and the realization, if it is a small part of that of all."""
    answers = _answers(study, [style.position_of("item", item, study.included())])
    values = answers.values[answers.answered[:, 0], 0][:, answers.asked[0]]
    if not values.size:
        return None
    low = np.fmin(np.quantile(values[:, 0], 0.15, method="lower"), answers.realization[0])
    high = np.fmax(np.quantile(values[:, -1], 0.85, method="higher"), answers.realization[0])
    if not 0 < high - low < np.ptp(values) / 8:
        return None
    margin = 0.1 * (high - low)
    left, right = in_units(np.array([low - margin, high + margin]), answers.is_log[0])
    return left, right


@quietly
def expert_ranges(
    study: Study, expert: str, ax: Axes | None = None, *, items: Sequence[str] | None = None
) -> Axes:
    """One expert's quantiles on each item, or on `items`, with the realizations.

    Each row runs from the least to the greatest value on its item, in logarithms on a log item.
    """
    included = study.included()
    ids = included.item_ids if items is None else items
    positions = sorted({style.position_of("item", id_, included) for id_ in ids})
    if not positions:
        raise refusal("nothing_to_draw", "There are no items to draw.", "Name at least one.")
    answers = _answers(study, positions)
    study = answers.study
    own = style.position_of("expert", expert, study)
    shown = answers.answered[own, :, None] & answers.asked
    low, high = answers.extent()
    width = np.where(high > low, high - low, 1)
    scaled = np.where(shown, (answers.values[own] - low[:, None]) / width[:, None], np.nan)
    realization = (answers.realization - low) / width

    ax = style.prepared(ax, f"Expert {label(str(expert))}", 1.6 + 0.2 * len(positions))
    draw_ranges(ax, scaled, study.levels, 0, BLUE)
    name_rows(ax, [label(item.id) for item in study.items])
    # As in calibration, a realization on a quantile counts as below it.
    missed = realization <= np.fmin.reduce(scaled, axis=1)
    missed |= realization > np.fmax.reduce(scaled, axis=1)
    marks = [("Realization", answers.is_seed & ~missed, "d", INK), ("Surprise", missed, "x", RED)]
    entries = []
    for words, chosen, marker, colour in marks:
        if len(rows := np.flatnonzero(chosen)):
            (line,) = ax.plot(realization[rows], rows, marker, color=colour, gid=words.lower())
            line.set(markeredgewidth=1.3, markersize=6, markerfacecolor="none")
            entries.append((line, words))
    if entries:
        style.legend(ax, entries)
    for row, item in enumerate(study.items):
        if len(given := study.values[own, row, shown[row]]):
            words = " to ".join(numbers([given[0], given[-1]], 3, item.shown_as_percent))
            words += f" {label(item.unit, 14)}"
            words = words.strip() + (" (log)" if answers.is_log[row] else "")
            ax.text(1.01, row, words, transform=ax.get_yaxis_transform(), va="center", **LITERAL)
    ax.set_xlim(-0.03, 1.03)
    ax.set_xticks([0, 1], ["Least", "Greatest"])
    ax.set_xlabel(f"Among all values on the item. {_key(study.levels, answers.asked.any(axis=0))}")
    return ax


def _answers(study: Study, positions: list[int]) -> AnswerArrays:
    """Of these included items only. Ties can be drawn; reversed quantiles would mislead."""
    study = study.included()
    kept = {study.items[position].id for position in positions}
    study = study.without(items=[id_ for id_ in study.item_ids if id_ not in kept])
    answers = AnswerArrays(study)
    if answers.given.any():
        raise_errors(data_problems(study))
    return answers


def _unnamed(answers: np.ndarray) -> np.ndarray:
    """From low to high, so that a row tells nobody's place; an even spread of a large panel."""
    order = np.lexsort([*answers.T, np.nanmedian(answers, axis=1)])
    spread = np.linspace(0, len(order) - 1, min(len(order), MOST_UNNAMED)).round().astype(int)
    return answers[order[spread]]


def draw_ranges(
    ax: Axes, quantiles: np.ndarray, levels: Sequence[float], first: float, colour: str
) -> None:
    """Rows × levels, NaN where not given. All rows share each line: artists are the cost."""
    rows = first + np.arange(len(quantiles))
    is_median = np.array(levels) == 0.5
    low, high = np.fmin.reduce(quantiles, axis=1), np.fmax.reduce(quantiles, axis=1)
    ends = np.column_stack([low, high, low * np.nan]).ravel()
    ax.plot(ends, rows.repeat(3), color=colour, lw=1.6, solid_capstyle="butt", gid="ranges")
    for gid, chosen, marker in [("quantiles", ~is_median, "|"), ("medians", is_median, "o")]:
        x, y = quantiles[:, chosen].ravel(), rows.repeat(chosen.sum())
        ax.plot(x, y, marker, color=colour, markersize=4 if marker == "o" else 5, gid=gid)
    for row in rows[np.isnan(low)]:
        place = ax.get_yaxis_transform()
        ax.text(0.02, row, "no answer", transform=place, va="center", color=GREY, style="italic")


def cut_axis(ax: Axes, view: tuple[float, float], quantiles: np.ndarray) -> None:
    ax.set_xlim(view)
    for edge, marker, beyond in [(0, "<", quantiles < view[0]), (1, ">", quantiles > view[1])]:
        if len(rows := np.flatnonzero(beyond.any(axis=1))):
            (arrows,) = ax.plot([view[edge]] * len(rows), rows, marker, gid="beyond")
            arrows.set(color=INK, markersize=3.5, clip_on=False)
    scale = ax.get_xlabel().partition("\n")[0]
    ax.set_xlabel(f"{scale}\nCloser look; arrows mark cut bars", **LITERAL)


def name_rows(ax: Axes, names: Sequence[str]) -> None:
    rows = [row for row, name in enumerate(names) if name]
    ax.tick_params(axis="y", left=False)
    ax.set_yticks(rows, [names[row] for row in rows], **LITERAL)
    ax.set_ylim(len(names) - 0.3, -0.7)


def _key(levels: Sequence[float], asked: np.ndarray) -> str:
    shown = np.array(levels)[asked].tolist()
    if not shown:
        return ""
    span = f"Bars: {level_label(shown[0])} to {level_label(shown[-1])}"
    return span + ("; dots: 50%" if 0.5 in shown else "")


def cdf(
    decision_makers: Makers, item: str, ax: Axes | None = None, *, through_quantiles: bool = False
) -> Axes:
    """The exact CDF of a decision maker, or of each in a dict by name.

    `through_quantiles` adds the line through its quantiles, which is what it is scored on.
    """
    ax, _ = _draw(decision_makers, item, ax, through_quantiles, lambda curve: (curve.x, curve.p))
    if ax.lines:
        ax.set(ylim=(-0.02, 1.02), yticks=[0.05, 0.5, 0.95], ylabel="Cumulative probability")
        ax.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
        ax.yaxis.grid(color=style.GRID, linewidth=0.6)
    return ax


def density(
    decision_makers: Makers, item: str, ax: Axes | None = None, *, through_quantiles: bool = False
) -> Axes:
    """The exact density, with the options of `cdf`. On a log item it is per unit of ln x."""
    ax, about = _draw(decision_makers, item, ax, through_quantiles, _steps)
    if ax.lines:
        style.number_axis(ax, "y", grid=False)
        per = "unit of ln x" if about.scale == "log" else label(about.unit) or "unit"
        ax.set_ylabel(f"Probability per {per}", **LITERAL)
        ax.set_ylim(bottom=0)
    return ax


def _draw(
    makers: Makers,
    item: str,
    ax: Axes | None,
    through_quantiles: bool,
    outline: Callable[[Curve], tuple[np.ndarray, np.ndarray]],
) -> tuple[Axes, Item]:
    if not (looks := style.looks(makers)):
        raise refusal(
            "nothing_to_draw",
            "There is no decision maker to draw.",
            "Pass one, or a dict of them by name.",
        )
    study = looks[0][1].study
    about = study.items[style.position_of("item", item, study)]
    ax = style.prepared(ax, label(about.id))
    entries: list[tuple[Artist, str]] = []
    for name, dm, colour, dash in looks:
        if curve := dm.curve(item):
            (line,) = ax.plot(*outline(curve), dash, color=colour, linewidth=1.5, gid="exact")
            entries.append((line, label(name, 16)))
            if through_quantiles:
                points = outline(_through_quantiles(dm, item, curve))
                (line,) = ax.plot(*points, ".:", color=colour, linewidth=0.9, gid="reduced")
                entries.append((line, f"{label(name, 16)}, through its quantiles"))
    if not entries:
        return style.say_instead(ax, "No answer on this item"), about
    if about.realization is not None:
        line = ax.axvline(about.realization, color=RED, linestyle="--", linewidth=1.2)
        entries.append((line, "Realization"))
    style.value_axis(ax, about)
    style.legend(ax, entries, 3 if max(len(words) for _, words in entries) < 12 else 2)
    return ax, about


def interpolation_gap(dm: DecisionMaker, item: str) -> float:
    """The most by which the exact CDF differs from the line through its quantiles."""
    if not (exact := dm.curve(item)):
        return 0.0
    return float(np.abs(_through_quantiles(dm, item, exact).cdf(exact.x) - exact.p).max())


def _through_quantiles(dm: DecisionMaker, item: str, exact: Curve) -> Curve:
    quantiles = dm.quantile_array[dm.study.item_ids.index(str(item))]
    asked = ~np.isnan(quantiles)
    x = np.r_[exact.x[0], quantiles[asked], exact.x[-1]]
    return Curve(x, np.r_[0, np.array(dm.study.levels)[asked], 1], exact.is_log)


def _steps(curve: Curve) -> tuple[np.ndarray, np.ndarray]:
    return curve.x.repeat(2), np.r_[0, curve.density.repeat(2), 0]
