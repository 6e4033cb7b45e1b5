"""The experts' and decision makers' scores, weights and discrepancies."""

from collections.abc import Mapping, Sequence
from itertools import compress, pairwise
from typing import Any

import numpy as np

from cmcore.analyses.decision_maker import DecisionMaker
from cmcore.analyses.run import Analysis
from cmcore.model.study import level_label
from cmcore.tables import cells
from cmcore.tables.cells import plain, table_of
from cmcore.tables.table import Column, ResultSheet, Table
from cmcore.words import listed

_MEASURES = {"crps": "CRPS", "ks": "Kolmogorov-Smirnov", "cvm": "Cramér-von Mises"}


def scores_table(analysis: Analysis) -> Table:
    experts, makers = analysis.experts, list(analysis.decision_makers.values())

    def both(column: Column) -> tuple[Column, list[Any]]:
        return column, [*getattr(experts, column.key), *(getattr(dm, column.key) for dm in makers)]

    bins = np.array([*experts.bin_counts, *(dm.decision.bin_counts for dm in makers)], dtype=int)
    count = len(experts.ids)
    sets_n = ["yes" if sets else None for sets in experts.sets_n]
    columns = [
        (Column("id", "Expert or DM", "text"), [*experts.ids, *analysis.decision_makers]),
        *map(both, [cells.CALIBRATION, cells.INFORMATION_ALL, cells.INFORMATION_SEED]),
        both(cells.COMBINED),
        (cells.ALPHA, [np.nan] * count + [dm.alpha for dm in makers]),
        both(Column("median_error", "Median error", "share")),
        (Column("seeds_answered", "Seeds answered", "count"), bins.sum(axis=1)),
        (Column("sets_n", "Sets N", "text"), sets_n + [None] * len(makers)),
        *zip(_bin_columns(experts.seed_levels), bins.T, strict=True),
    ]
    return table_of("scores", "Scores", columns, range(count, count + len(makers)))


def scores_sheet(analysis: Analysis) -> ResultSheet:
    note = (
        "Calibration is statistical accuracy: below 0.05 is poor. Information is how concentrated "
        "the answers are. Combined is calibration × information on seeds. Median error is the mean "
        "miss of the median, as a share of the item's range. The last columns count the "
        f"realizations in each bin. {sample_size(analysis)}"
    )
    return ResultSheet(
        "Scores", "Scores of experts and decision makers", note, [scores_table(analysis)]
    )


def sample_size(analysis: Analysis) -> str:
    """What N is, and who sets it."""
    experts, measure = analysis.experts, analysis.study.settings.accuracy
    if not experts.n:
        return "There are no seeds yet, so nobody has a calibration score."
    if measure != "chi2":
        return f"Calibration is by {_MEASURES[measure]}, on each one's own number of seeds."
    setters = list(compress(experts.ids, experts.sets_n))
    if experts.n == experts.seeds_answered.max():
        return f"Everyone is scored on N = {experts.n} seeds."
    who = listed(setters, 5)
    return f"Everyone is scored as if on N = {experts.n} seeds, the fewest answered (expert {who})."


def weights_table(makers: Mapping[str, DecisionMaker], experts: Sequence[str]) -> Table:
    columns: list[tuple[Column, Any]] = [(cells.EXPERT, [*experts, "The DM itself"])]
    for name, dm in makers.items():
        columns += [
            (Column(f"weight {name}", name, "share"), [*dm.expert_weights, np.nan]),
            (Column(f"weight_with_dm {name}", f"{name}, with DM", "share"), dm.weights_with_dm),
        ]
    return table_of("weights", "By expert", columns, [len(experts)])


def item_weights_table(makers: Mapping[str, DecisionMaker], experts: Sequence[str]) -> Table:
    columns = [cells.DECISION_MAKER, cells.ITEM]
    columns += [Column(f"expert {expert}", expert, "share") for expert in experts]
    rows = [
        (name, item, *weights)
        for name, dm in makers.items()
        if dm.rule.weights != "bayes"
        for item, weights in zip(dm.study.item_ids, plain(dm.weight_array), strict=True)
    ]
    return Table("item_weights", "By item, with a column for each expert", columns, rows)


def weights_sheet(analysis: Analysis) -> ResultSheet:
    note = (
        "The weight of each expert in each decision maker (DM); for item weights, the mean over "
        "items. 'With DM' is the share of the combined scores when the DM joins the experts who "
        "pass alpha. On each item, weights are shared among those who answered it."
    )
    given = analysis.decision_makers, analysis.experts.ids
    return ResultSheet(
        "Weights", "Weights", note, [weights_table(*given), item_weights_table(*given)]
    )


def discrepancy_table(experts: Sequence[str], discrepancy: Mapping[str, np.ndarray]) -> Table:
    headers = {"discrepancy_all": "Discrepancy (all)", "discrepancy_seed": "Discrepancy (seeds)"}
    columns = [(Column(key, header, "score"), discrepancy[key]) for key, header in headers.items()]
    return table_of("discrepancy", "Discrepancy", [(cells.EXPERT, experts), *columns])


def discrepancy_sheet(experts: Sequence[str], discrepancy: Mapping[str, np.ndarray]) -> ResultSheet:
    note = (
        "How far each expert is from the equal-weight decision maker, as mean relative "
        "information. It is the yardstick for robustness: divergences well below these are small "
        "beside the disagreement among the experts."
    )
    return ResultSheet(
        "Discrepancy", "Discrepancy", note, [discrepancy_table(experts, discrepancy)]
    )


def _bin_columns(levels: tuple[float, ...]) -> list[Column]:
    labels = list(map(level_label, levels))
    between = [f"{low} to {high}" for low, high in pairwise(labels)]
    headers = [f"Up to {labels[0]}", *between, f"Above {labels[-1]}"]
    return [Column(f"bin_{n}", header, "count") for n, header in enumerate(headers, 1)]
