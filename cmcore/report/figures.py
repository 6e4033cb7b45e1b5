"""Which figures a page has, and how large. Their number and size are bounded for any study."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain, compress, islice

import numpy as np

from cmcore import plot
from cmcore.analyses.decision_maker import DecisionMaker
from cmcore.analyses.outcomes import Outcome
from cmcore.analyses.run import Results
from cmcore.display.graph import Graph
from cmcore.display.naming import maker_label, titled
from cmcore.display.style import looks
from cmcore.display.tables import HALF, WHOLE, Drawing
from cmcore.display.text import label, width_in_ems
from cmcore.plot.items import Rows, cdf_graph, closer, expert_graph, interpolation_gap, range_graph
from cmcore.plot.outcomes import MOST_MAKERS, side_by_side_graph
from cmcore.plot.scores import scores_graph
from cmcore.report.painting import FONT_POINTS
from cmcore.study.answers import AnswerArrays
from cmcore.study.study import Item, Study

MOST_ITEMS, MOST_EXPERTS = 100, 50
_MOST_SIDE_BY_SIDE, _MOST_GROUPS, _MOST_PANELS = 12, 3, 3
# In probability.
_VISIBLE_GAP = 0.01
_ROW = 0.135  # inches
_ROWS_PER_FIGURE = 50


def file_name(*words: str) -> str:
    """Safe on any system. Callers add a number where two ids might come out alike."""
    return "-".join(re.sub("[^A-Za-z0-9]+", "-", word).strip("-")[:30] or "x" for word in words)


def shown_makers(results: Results) -> dict[str, DecisionMaker]:
    return dict(islice(results.decision_makers.items(), MOST_MAKERS))


def shown_items(study: Study) -> tuple[list[Item], list[Item]]:
    """The targets and the seeds. When there are too many, neither crowds out the other."""
    seeds = [item for item in study.items if item.realization is not None]
    targets = [item for item in study.items if item.realization is None]
    seeds = seeds[: max(MOST_ITEMS - len(targets), MOST_ITEMS // 3)]
    return targets[: MOST_ITEMS - len(seeds)], seeds


def shown_experts(results: Results) -> list[str]:
    """Those with most weight, and then the best scores; in the study's order."""
    merit = np.nan_to_num([results.experts.combined, results.first.expert_weights])
    return [results.experts.ids[n] for n in sorted(np.lexsort(-merit)[:MOST_EXPERTS])]


def side_by_side(results: Results, outcomes: Sequence[Outcome]) -> list[Drawing]:
    """A figure for each set of shares, for each unit that several have, and for the rest."""
    groups: dict[tuple[str, str], list[str]] = {}
    for outcome in outcomes:
        groups.setdefault((outcome.item.shares.casefold(), outcome.item.unit), []).append(
            outcome.id
        )
    alike = [ids for key, ids in groups.items() if any(key) and len(ids) > 2][:_MOST_GROUPS]
    items, grouped = {own.id: own.item for own in outcomes}, set(chain(*alike))
    rest = [id_ for id_ in items if id_ not in grouped]
    names = list(dict.fromkeys([results.first.rule.name, *equal_beside(results)]))
    drawings = []
    for number, ids in enumerate(filter(None, [*alike, rest]), 1):
        first = items[ids[0]]
        if len(ids) == 1:
            caption = titled(first)
        elif ids is rest:
            caption = "The other findings" if alike else "The findings"
        elif first.shares:
            caption = f"The shares of {first.shares}, scaled to add up"
        else:
            caption = f"The findings in {first.unit}"
        if len(ids) > _MOST_SIDE_BY_SIDE:
            caption += f": the first {_MOST_SIDE_BY_SIDE} of {len(ids):,}"
        if len(names) > 1:
            caption += ". The numbers are those of the upper bar; the lower has equal weights"
        ids = ids[:_MOST_SIDE_BY_SIDE]
        graphs = _one(side_by_side_graph, results, ids, names)
        name, height = f"side-by-side-{number}", 0.9 + 0.3 * len(ids)
        drawings.append(Drawing(name, f"{caption}.", (), height, graphs=graphs))
    return drawings


def _one(graph: Callable[..., Graph], *arguments: object) -> Callable[[], list[Graph]]:
    return lambda: [graph(*arguments)]


def equal_beside(results: Results) -> list[str]:
    """The name of the study's own decision maker that is the yardstick of the first, if any."""
    if len(results.study.experts) == 1:
        return []
    equal = results.equal_weights
    return [n for n, dm in results.decision_makers.items() if dm is equal is not results.first]


def of_item(
    answers: AnswerArrays,
    position: int,
    experts: Sequence[Rows],
    makers: Mapping[str, DecisionMaker],
    *,
    view: tuple[float, float] | None,
    with_cdfs: bool,
) -> Drawing:
    """A range graph. Beside it the distributions, or else a closer look at any `view`."""
    item, levels = answers.study.items[position], answers.study.levels

    def graphs() -> list[Graph]:
        ranges = range_graph(item, levels, answers.asked[position], experts, makers)
        if with_cdfs:
            second = cdf_graph(makers, item.id)
            limits = ranges.x.around([line.x for line in (*ranges.lines, *second.lines)])
            ranges.x.limits = second.x.limits = limits
        elif view:
            second = closer(ranges, view)
        else:
            return [ranges]
        # The id stands above the one, and the realization above the other.
        return [replace(ranges, corner=""), replace(second, title="")]

    names = [name for group in experts for name in group.names]
    named = [*filter(None, names), *(look[0] for look in looks(makers))]
    # Rows without a name may stand closer together.
    rows = len(named) + min(unnamed := names.count(""), 4 + unnamed**0.5 * 2)
    height = max(0.95 + _ROW * rows, 2.2 * with_cdfs)
    # The id and the realization share the line above the graph.
    ems = max(width_in_ems(label(name)) for name in named) + 1.15 * width_in_ems(label(item.id))
    width = WHOLE if with_cdfs or view or ems >= 19.5 else HALF
    name = file_name("item", f"{position + 1:03}", item.id)
    return Drawing(name, titled(item), (), height, width, graphs)


def of_expert(study: Study, expert: str, items: Sequence[str], name: str) -> list[Drawing]:
    caption = f"Expert {expert} on the seeds. A surprise is a realization outside the bar."
    starts = range(0, min(len(items), MOST_ITEMS), _ROWS_PER_FIGURE)
    runs = [items[start : start + _ROWS_PER_FIGURE] for start in starts]
    if len(items) > MOST_ITEMS:
        caption += f" Only the first {MOST_ITEMS} seeds are drawn."

    def graph(run: Sequence[str]) -> Graph:
        return expert_graph(AnswerArrays(study.without(items={*study.item_ids} - {*run})), expert)

    return [
        Drawing(
            file_name(name, "seeds", str(n)),
            caption,
            (),
            1.1 + _ROW * len(run),
            graphs=_one(graph, run),
        )
        for n, run in enumerate(runs, 1)
    ]


def of_scores(
    results: Results, makers: Mapping[str, DecisionMaker], name_only: str | None = None
) -> Drawing:
    graphs = _one(scores_graph, results.experts, makers, name_only)
    caption = "The scores on the seeds. Higher is more accurate; further right, more informative. "
    caption += "Dots are experts, and diamonds decision makers"
    caption += " of all panels together." if results.panel.is_divided else "."
    height = 5.5 if len(results.study.experts) > 20 and not name_only else 3.6
    return Drawing("calibration-information", caption, (), height, graphs=graphs)


def of_alpha(dm: DecisionMaker) -> list[Drawing]:
    """None if alpha has nothing to choose between."""
    if dm.rule.weights not in ("global", "item") or (dm.scores_by_alpha["alpha"] > 0).sum() < 2:
        return []
    caption = f"{maker_label(dm.rule, dm.study)}: the scores if only experts with a calibration "
    caption += "of at least alpha count."
    panel = partial(plot.score_by_alpha, dm)
    return [Drawing(file_name("alpha", "1", dm.rule.name), caption, [panel], 2.7)]


def weights_vary(dm: DecisionMaker) -> bool:
    """Whether several experts have weight, and not the same on every item."""
    answered = dm.weight_array[~np.isnan(dm.weight_array).all(axis=1)]
    return bool(len(answered) and np.ptp(answered, axis=0).max() > 1e-9)


def of_weights(number: int, dm: DecisionMaker) -> Drawing:
    caption = f"{maker_label(dm.rule, dm.study)}: the share of each expert, item by item."
    # The experts' ids may stand on end below the cells.
    ids = max(width_in_ems(label(id_)) for id_ in dm.study.expert_ids) * FONT_POINTS / 72
    height = min(9.0, 1.5 + ids + 0.12 * len(dm.study.items))
    panel = partial(plot.item_weights, dm)
    return Drawing(file_name("weights", str(number), dm.rule.name), caption, [panel], height)


def of_interpolation(results: Results, items: Sequence[Item]) -> list[Drawing]:
    """Of the item on which a distribution is furthest from the line through its quantiles."""
    makers = list(results.decision_makers.values())[:_MOST_PANELS]
    gaps = np.array([[interpolation_gap(dm, item.id) for dm in makers] for item in items])
    if gaps.max(initial=0) < _VISIBLE_GAP:
        return []
    row = int(gaps.max(axis=1).argmax())
    item = items[row]
    drawn = list(compress(makers, gaps[row] >= _VISIBLE_GAP))
    caption = (
        f"{titled(item)}: a decision maker's whole distribution, and the line through its "
        "quantiles, which only its information scores use. Of the items drawn they differ "
        f"most on this one: by up to {gaps.max():.2f} in probability."
    )
    graphs = partial(_exact_and_interpolated, drawn, item.id)
    return [Drawing("interpolation", caption, (), 2.7, WHOLE if drawn[1:] else HALF, graphs)]


def _exact_and_interpolated(makers: Sequence[DecisionMaker], item: str) -> list[Graph]:
    graphs, words = [], ["Whole", "Through its quantiles", "Realization"]
    for dm in makers:
        graph = cdf_graph(dm, item, through_quantiles=True)
        title, legend = label(maker_label(dm.rule, dm.study)), zip(graph.lines, words, strict=False)
        graphs.append(replace(graph, title=title, legend=list(legend), legend_columns=1))
    return graphs
