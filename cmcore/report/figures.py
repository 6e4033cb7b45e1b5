"""Which figures a page has, and how large. Their number and size are bounded for any study."""

import re
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from itertools import chain, islice

import numpy as np
from matplotlib.axes import Axes

from cmcore import plot
from cmcore.analyses.decision_maker import DecisionMaker
from cmcore.analyses.outcomes import Outcome
from cmcore.analyses.run import Results
from cmcore.display.naming import maker_label, titled
from cmcore.display.style import legend, looks, prepared
from cmcore.display.tables import HALF, WHOLE, Drawing
from cmcore.display.text import label, width_in_ems
from cmcore.plot.items import close_view, interpolation_gap
from cmcore.plot.outcomes import MOST_MAKERS
from cmcore.report.drawing import FONT_POINTS
from cmcore.study.study import Item, Study

MOST_ITEMS, MOST_EXPERTS = 100, 50
_MOST_SIDE_BY_SIDE, _MOST_GROUPS, _MOST_PANELS = 20, 3, 3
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
        panel = partial(plot.side_by_side, results, ids, decision_makers=names)
        height = 0.85 + 0.3 * len(ids)
        drawings.append(Drawing(f"side-by-side-{number}", f"{caption}.", [panel], height))
    return drawings


def equal_beside(results: Results) -> list[str]:
    """The name of the study's own decision maker that is the yardstick of the first, if any."""
    if len(results.study.experts) == 1:
        return []
    equal = results.equal_weights
    return [n for n, dm in results.decision_makers.items() if dm is equal is not results.first]


def of_item(
    study: Study,
    item: Item,
    makers: Mapping[str, DecisionMaker],
    experts: Sequence[str] | None,
    name_only: str | None = None,
) -> Drawing:
    """A range graph. Beside it, a target's distributions, or else a closer look if it helps."""
    ranges = partial(plot.item_ranges, study, item.id, makers, experts=experts, name_only=name_only)
    panels: list[Callable[..., Axes]] = [ranges]
    rows = min(len(experts or study.experts), MOST_EXPERTS)
    names = [look[0] for look in looks(makers)]
    names += [name_only] if name_only else experts or study.expert_ids
    height = 0.8 + _ROW * (len(makers) + (min(rows, 5 + rows**0.5 * 2) if name_only else rows))
    if item.realization is None and not name_only:
        panels.append(partial(plot.cdf, makers, item.id))
        height = max(height, 2.2)
    elif close_view(study, item.id):
        panels.append(partial(ranges, zoom=True))
    # The id and the realization share the line above the graph.
    ems = max(width_in_ems(label(name)) for name in names) + 1.15 * width_in_ems(label(item.id))
    width = HALF if len(panels) == 1 and ems < 19.5 else WHOLE
    name = file_name("item", f"{study.item_ids.index(item.id) + 1:03}", item.id)
    answered = any(dm.curve(item.id) for dm in makers.values())
    kind = item.scale, item.shown_as_percent, item.realization is None, len(panels), answered
    return Drawing(name, titled(item), panels, height, width, kind)


def of_expert(study: Study, expert: str, items: Sequence[str], name: str) -> list[Drawing]:
    caption = f"Expert {expert} on the seeds. A surprise is a realization outside the bar."
    starts = range(0, min(len(items), MOST_ITEMS), _ROWS_PER_FIGURE)
    runs = [items[start : start + _ROWS_PER_FIGURE] for start in starts]
    if len(items) > MOST_ITEMS:
        caption += f" Only the first {MOST_ITEMS} seeds are drawn."
    return [
        Drawing(
            file_name(name, "seeds", str(n)),
            caption,
            [partial(plot.expert_ranges, study, expert, items=run)],
            1.1 + _ROW * len(run),
        )
        for n, run in enumerate(runs, 1)
    ]


def of_scores(
    results: Results, makers: Mapping[str, DecisionMaker], name_only: str | None = None
) -> Drawing:
    panel = partial(plot.calibration_information, results.experts, makers, name_only=name_only)
    caption = "The scores on the seeds. Higher is more accurate; further right, more informative. "
    caption += "Dots are experts, and diamonds decision makers"
    caption += " of all panels together." if results.panel.is_divided else "."
    height = 5.5 if len(results.study.experts) > 20 and not name_only else 3.6
    return Drawing("calibration-information", caption, [panel], height)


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
    panels = [
        partial(_exact_and_interpolated, dm, item.id)
        for dm, gap in zip(makers, gaps[row], strict=True)
        if gap >= _VISIBLE_GAP
    ]
    caption = (
        f"{titled(item)}: the whole pooled distribution, which the findings use, and the line "
        "through its quantiles, which the information scores use. Of the items drawn they differ "
        f"most on this one: by up to {gaps.max():.2f} in probability."
    )
    return [Drawing("interpolation", caption, panels, 2.7, WHOLE if len(panels) > 1 else HALF)]


def _exact_and_interpolated(dm: DecisionMaker, item: str, ax: Axes) -> Axes:
    plot.cdf(dm, item, ax, through_quantiles=True)
    prepared(ax, label(maker_label(dm.rule, dm.study)))
    legend(
        ax, list(zip(ax.lines, ["Whole", "Through its quantiles", "Realization"], strict=False)), 1
    )
    return ax
