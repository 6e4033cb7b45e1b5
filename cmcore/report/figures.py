"""Which figures a page has, and how large. Their number and size are bounded for any study."""

import re
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from itertools import islice

import numpy as np
from matplotlib.axes import Axes

from cmcore import plot
from cmcore.analyses.decision_maker import DecisionMaker
from cmcore.analyses.run import Results
from cmcore.display.tables import HALF, WHOLE, Drawing
from cmcore.display.text import label, width_in_ems
from cmcore.plot.items import close_view
from cmcore.plot.outcomes import MOST_MAKERS
from cmcore.report.drawing import FONT_POINTS
from cmcore.study.study import Item, Study

MOST_ITEMS, MOST_EXPERTS = 100, 50
_MOST_SIDE_BY_SIDE, _MOST_GROUPS = 20, 6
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


def side_by_side(results: Results) -> list[Drawing]:
    """A figure for each set of shares, for each unit that several have, and for the rest."""
    exact = results.exact_outcomes
    every = {k: own for k, own in results.derived_outcomes.items() if k not in exact} | exact
    groups: dict[tuple[str, str], list[str]] = {}
    for id_, by_maker in every.items():
        item = next(iter(by_maker.values())).item
        groups.setdefault((item.shares.casefold(), item.unit), []).append(id_)
    alike = {key: ids for key, ids in groups.items() if any(key) and len(ids) > 2}
    grouped = {id_ for ids in alike.values() for id_ in ids}
    rest = [id_ for id_ in every if id_ not in grouped]
    captions = [
        f"The shares of {every[ids[0]][results.first.rule.name].item.shares}"
        if shares
        else f"All that is in {unit}"
        for (shares, unit), ids in alike.items()
    ]
    chosen = list(zip(captions, alike.values(), strict=True))[:_MOST_GROUPS]
    chosen += [("The others" if alike else "The targets", rest)] * bool(rest and len(every) > 1)
    drawings = []
    for number, (caption, ids) in enumerate(chosen, 1):
        cut = f": the first {_MOST_SIDE_BY_SIDE} of {len(ids):,}" * (len(ids) > _MOST_SIDE_BY_SIDE)
        ids = ids[:_MOST_SIDE_BY_SIDE]
        height = 1.1 + len(ids) * (0.1 + 0.08 * len(shown_makers(results)))
        panel = partial(plot.side_by_side, results, ids)
        name, caption = f"side-by-side-{number}", f"{caption}, side by side{cut}."
        drawings.append(Drawing(name, caption, [panel], height))
    return drawings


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
    names = [*makers, *([name_only] if name_only else experts or study.expert_ids)]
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
    caption = f"{item.id}: {item.question}" if item.question else ""
    answered = any(dm.curve(item.id) for dm in makers.values())
    kind = item.scale, item.shown_as_percent, item.realization is None, len(panels), answered
    return Drawing(name, caption, panels, height, width, kind)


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
    caption = "Higher is more accurate; further right, more informative. "
    caption += "Dots are experts, and diamonds decision makers."
    height = 5.5 if len(results.study.experts) > 20 and not name_only else 3.6
    return Drawing("calibration-information", caption, [panel], height)


def of_alpha(number: int, name: str, dm: DecisionMaker) -> Drawing:
    caption = f"The scores of {name} if only experts with a calibration of at least alpha count."
    panel = partial(plot.score_by_alpha, dm)
    return Drawing(file_name("alpha", str(number), name), caption, [panel], 2.7)


def of_weights(number: int, name: str, dm: DecisionMaker) -> Drawing:
    caption = f"The share of each expert in {name}, item by item."
    # The experts' ids may stand on end below the cells.
    ids = max(width_in_ems(label(id_)) for id_ in dm.study.expert_ids) * FONT_POINTS / 72
    height = min(9.0, 1.5 + ids + 0.12 * len(dm.study.items))
    panel = partial(plot.item_weights, dm)
    return Drawing(file_name("weights", str(number), name), caption, [panel], height)
