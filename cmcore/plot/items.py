"""Figures of answers: range graphs, and a decision maker's exact distribution on an item."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes

from cmcore.analyses.decision_maker import DecisionMaker
from cmcore.display import style
from cmcore.display.graph import Graph, Line, Scale
from cmcore.display.style import BLUE, FAINT, GREY, INK, RED, Makers
from cmcore.display.text import label, numbers
from cmcore.kernel.piecewise import Curve
from cmcore.problems import raise_errors, refusal
from cmcore.study.answers import AnswerArrays, in_units, quietly
from cmcore.study.checks import data_problems
from cmcore.study.study import Item, Study, level_label

MOST_UNNAMED = 50


class Rows(NamedTuple):
    """Bars of one colour. `quantiles` is rows × levels, NaN where not given."""

    names: Sequence[str]
    quantiles: np.ndarray
    colour: str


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
    answers = _answers(study, [style.position_of("item", item, study.included())])
    study, (about,), values = answers.study, answers.study.items, whole_answers(answers, 0)
    ids = study.expert_ids if experts is None else experts
    rows = [style.position_of("expert", id_, study) for id_ in ids]
    if name_only is None:
        groups = [Rows(list(map(str, ids)), values[rows], GREY)]
    else:
        own = style.position_of("expert", name_only, study)
        others = values[[row for row in rows if row != own and answers.answered[row, 0]]]
        groups = [Rows([str(name_only)], values[[own]], INK), unnamed_rows(others)]
    graph = range_graph(about, study.levels, answers.asked[0], groups, decision_makers)
    if zoom and (view := close_view(about, values)):
        graph = closer(graph, view)
    return graph.draw(ax)


def whole_answers(answers: AnswerArrays, item: int) -> np.ndarray:
    """Experts × levels, as typed. An incomplete answer is all NaN."""
    is_shown = answers.answered[:, item, None] & answers.asked[item]
    return np.where(is_shown, answers.study.values[:, item], np.nan)


def range_graph(
    item: Item, levels: Sequence[float], asked: np.ndarray, experts: Sequence[Rows], makers: Makers
) -> Graph:
    groups = list(experts)
    for name, dm, colour, _ in style.looks(makers):
        quantiles = dm.quantile_array[[style.position_of("item", item.id, dm.study)]]
        groups.append(Rows([name], quantiles, colour))
    names = [label(name) for group in groups for name in group.names]
    graph = Graph(label(item.id), Scale.of(item), Scale.of_rows(names))
    graph.height = 1.2 + 0.2 * len(names)
    graph.x.label += f"\n{_key(levels, asked)}"
    first = 0
    for _, quantiles, colour in groups:
        add_ranges(graph, quantiles, levels, first, colour)
        first += len(quantiles)
    if item.realization is not None:
        graph.lines.append(_realization(item.realization))
        graph.corner = f"Realization {numbers([item.realization], 6, item.shown_as_percent)[0]}"
    return graph


def _realization(value: float) -> Line:
    return Line("realization", value, None, RED, "--", 1.2)


@quietly
def close_view(item: Item, answers: np.ndarray) -> tuple[float, float] | None:
    """The span of most answers and the realization, if it is a small part of that of all."""
    is_log = item.scale == "log"
    working = Scale(log=is_log).working
    lows, highs = (end.reduce(working(answers), axis=1) for end in (np.fmin, np.fmax))
    lows, highs = np.sort(lows[~np.isnan(lows)]), np.sort(highs[~np.isnan(highs)])
    if not len(lows):
        return None
    outliers = int(0.15 * (len(lows) - 1))
    realization = np.nan if item.realization is None else working(item.realization)
    low, high = np.fmin(lows[outliers], realization), np.fmax(highs[-1 - outliers], realization)
    if not 0 < high - low < (highs[-1] - lows[0]) / 8:
        return None
    margin = 0.1 * (high - low)
    left, right = in_units(np.array([low - margin, high + margin]), is_log)
    return left, right


def closer(graph: Graph, view: tuple[float, float]) -> Graph:
    """A range graph with its axis cut."""
    bars = np.hstack([np.array([own.x, own.y]) for own in graph.lines if own.gid == "ranges"])
    lines = list(graph.lines)
    for edge, marker, beyond in [(0, "<", bars[0] < view[0]), (1, ">", bars[0] > view[1])]:
        if len(rows := np.unique(bars[1, beyond])):
            lines.append(Line("beyond", [view[edge]] * len(rows), rows, INK, "", 1, marker, 3.5))
    scale = graph.x.label.partition("\n")[0]
    x = replace(graph.x, limits=view, label=f"{scale}\nCloser look; arrows mark cut bars")
    return replace(graph, x=x, lines=lines)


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
    return expert_graph(_answers(study, positions), expert).draw(ax)


@quietly
def expert_graph(answers: AnswerArrays, expert: str) -> Graph:
    study = answers.study
    own = style.position_of("expert", expert, study)
    shown = answers.answered[own, :, None] & answers.asked
    low, high = answers.extent()
    width = np.where(high > low, high - low, 1)
    scaled = np.where(shown, (answers.values[own] - low[:, None]) / width[:, None], np.nan)
    realization = (answers.realization - low) / width

    key = f"Among all values on the item. {_key(study.levels, answers.asked.any(axis=0))}"
    x = Scale(key, (-0.03, 1.03), {0: "Least", 1: "Greatest"})
    graph = Graph(f"Expert {label(str(expert))}", x, Scale.of_rows([*map(label, study.item_ids)]))
    graph.height = 1.6 + 0.2 * len(study.items)
    add_ranges(graph, scaled, study.levels, 0, BLUE)
    # As in calibration, a realization on a quantile counts as below it.
    missed = realization <= np.fmin.reduce(scaled, axis=1)
    missed |= realization > np.fmax.reduce(scaled, axis=1)
    marks = [("Realization", answers.is_seed & ~missed, "d", INK), ("Surprise", missed, "x", RED)]
    for words, chosen, marker, colour in marks:
        if len(rows := np.flatnonzero(chosen)):
            line = Line(words.lower(), realization[rows], rows, colour, "", 1.3, marker, 6, True)
            graph.lines.append(line)
            graph.legend.append((line, words))
    for row, item in enumerate(study.items):
        if len(given := study.values[own, row, shown[row]]):
            words = " to ".join(numbers([given[0], given[-1]], 3, item.shown_as_percent))
            words += f" {label(item.unit, 14)}"
            graph.beside[row] = words.strip() + (" (log)" if answers.is_log[row] else "")
    return graph


def _answers(study: Study, positions: list[int]) -> AnswerArrays:
    """Of these included items only. Ties can be drawn; reversed quantiles would mislead."""
    study = study.included()
    kept = {study.items[position].id for position in positions}
    study = study.without(items=[id_ for id_ in study.item_ids if id_ not in kept])
    answers = AnswerArrays(study)
    if answers.given.any():
        raise_errors(data_problems(study))
    return answers


def unnamed_rows(answers: np.ndarray) -> Rows:
    """From low to high, so that a row tells nobody's place; an even spread of a large panel."""
    order = np.lexsort([*answers.T, np.nanmedian(answers, axis=1)])
    spread = np.linspace(0, len(order) - 1, min(len(order), MOST_UNNAMED)).round().astype(int)
    return Rows([""] * len(spread), answers[order[spread]], FAINT)


def add_ranges(
    graph: Graph, quantiles: np.ndarray, levels: Sequence[float], first: float, colour: str
) -> None:
    """Rows × levels, NaN where not given. All rows share each line: lines are the cost."""
    rows = first + np.arange(len(quantiles))
    is_median = np.array(levels) == 0.5
    low, high = np.fmin.reduce(quantiles, axis=1), np.fmax.reduce(quantiles, axis=1)
    ends = np.array([low, high, low * np.nan]).T.ravel()
    graph.lines.append(Line("ranges", ends, rows.repeat(3), colour, width=1.6))
    for gid, chosen, marker, size in [
        ("quantiles", ~is_median, "|", 5),
        ("medians", is_median, "o", 4),
    ]:
        x, y = quantiles[:, chosen].ravel(), rows.repeat(chosen.sum())
        graph.lines.append(Line(gid, x, y, colour, "", 1, marker, size))
    graph.unanswered += rows[np.isnan(low)].tolist()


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
    return cdf_graph(decision_makers, item, through_quantiles).draw(ax)


def cdf_graph(makers: Makers, item: str, through_quantiles: bool = False) -> Graph:
    graph, _ = _curves(makers, item, through_quantiles, lambda curve: (curve.x, curve.p))
    ticks = {0.05: "5%", 0.5: "50%", 0.95: "95%"}
    return replace(graph, y=Scale("Cumulative probability", (-0.02, 1.02), ticks, grid=True))


def density(
    decision_makers: Makers, item: str, ax: Axes | None = None, *, through_quantiles: bool = False
) -> Axes:
    """The exact density, with the options of `cdf`. On a log item it is per unit of ln x."""
    graph, about = _curves(decision_makers, item, through_quantiles, _steps)
    per = "unit of ln x" if about.scale == "log" else label(about.unit) or "unit"
    return replace(graph, y=Scale(f"Probability per {per}", (0, graph.y_limits[1]))).draw(ax)


def _curves(
    makers: Makers,
    item: str,
    through_quantiles: bool,
    outline: Callable[[Curve], tuple[np.ndarray, np.ndarray]],
) -> tuple[Graph, Item]:
    if not (looks := style.looks(makers)):
        raise refusal(
            "nothing_to_draw",
            "There is no decision maker to draw.",
            "Pass one, or a dict of them by name.",
        )
    study = looks[0][1].study
    about = study.items[style.position_of("item", item, study)]
    entries: list[tuple[Line, str]] = []
    for name, dm, colour, dash in looks:
        if curve := dm.curve(item):
            entries.append((Line("exact", *outline(curve), colour, dash, 1.5), label(name, 16)))
            if through_quantiles:
                points = outline(_through_quantiles(dm, item, curve))
                line = Line("reduced", *points, colour, ":", 0.9, "o", 3)
                entries.append((line, f"{label(name, 16)}, through its quantiles"))
    if not entries:
        return Graph(label(about.id), message="No answer on this item"), about
    if about.realization is not None:
        entries.append((_realization(about.realization), "Realization"))
    graph = Graph(label(about.id), Scale.of(about), lines=[line for line, _ in entries])
    columns = 3 if max(len(words) for _, words in entries) < 12 else 2
    return replace(graph, legend=entries, legend_columns=columns), about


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
