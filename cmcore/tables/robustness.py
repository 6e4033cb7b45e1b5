"""Robustness: a summary for each number left out, and then the cases."""

from itertools import compress

import numpy as np

from cmcore.analyses.robustness import Robustness
from cmcore.model.piecewise import quietly
from cmcore.tables import cells
from cmcore.tables.cells import plain, table_of
from cmcore.tables.table import Column, ResultSheet, Table

MAX_LISTED_CASES = 100_000
_FIGURES = (
    cells.CALIBRATION,
    cells.INFORMATION_ALL,
    cells.INFORMATION_SEED,
    cells.COMBINED,
    Column("divergence_all", "Divergence (all)", "score"),
    Column("divergence_seed", "Divergence (seeds)", "score"),
    cells.ALPHA,
)
NUMBER_LEFT_OUT = Column("number_left_out", "Number left out", "count")
_STATISTICS = ("Minimum", "Lower quartile", "Median", "Upper quartile", "Maximum", "Geometric mean")


def summary_table(robustness: Robustness) -> Table:
    """Its figures stand in the same columns as those of the cases."""
    figures = np.array([robustness.columns[column.key] for column in _FIGURES])
    rows = [("Original", 0, *plain(figures[:, 0]), None, None)]
    sizes = robustness.sizes
    for size, cases in robustness.subsets.counts.items():
        chosen = figures[:, sizes == size]
        without_dm = int(np.isnan(chosen[1]).sum())
        statistics = plain(np.transpose([summarise(values) for values in chosen]))
        rows += [
            (name, size, *values, *((cases, without_dm) if name == "Minimum" else (None, None)))
            for name, values in zip(_STATISTICS, statistics, strict=True)
        ]
    columns = [
        Column("statistic", "Statistic", "text"),
        NUMBER_LEFT_OUT,
        *_FIGURES,
        Column("cases", "Cases", "count"),
        Column("no_dm", "Cases with no DM", "count"),
    ]
    return Table(f"robustness_{robustness.leave_out}_summary", "Summary", columns, rows, [0])


@quietly
def summarise(values: np.ndarray) -> np.ndarray:
    """Minimum, quartiles, maximum and geometric mean of the values that exist."""
    values = values[~np.isnan(values)]
    if not len(values):
        return np.full(len(_STATISTICS), np.nan)
    return np.append(np.quantile(values, [0, 0.25, 0.5, 0.75, 1]), np.exp(np.log(values).mean()))


def cases_table(robustness: Robustness) -> Table:
    listed = _most_extreme(robustness)
    left_out = [", ".join(ids) or "(none)" for ids in compress(robustness.left_out(), listed)]
    columns = [
        (Column("left_out", "Left out", "text"), left_out),
        (NUMBER_LEFT_OUT, robustness.sizes[listed]),
        *((column, robustness.columns[column.key][listed]) for column in _FIGURES),
    ]
    title = "Every case"
    if not listed.all():
        title = f"The {listed.sum() - 1:,} most extreme of {len(listed) - 1:,} cases"
    return table_of(f"robustness_{robustness.leave_out}", title, columns, [0])


def robustness_sheet(robustness: Robustness) -> ResultSheet:
    what = "seeds" if robustness.leave_out == "items" else "experts"
    note = (
        f"The whole analysis, redone as if some {what} had never been there. Divergence is how far "
        "the decision maker's distributions then move: compare it with Discrepancy. "
        "Empty scores mean that no decision maker could be formed."
    )
    if robustness.subsets.total > MAX_LISTED_CASES:
        note += " There are too many cases to list them all; the summary covers every one."
    title = f"Robustness of {robustness.rule.name}: leaving out {what}"
    tables = [summary_table(robustness), cases_table(robustness)]
    return ResultSheet(f"Robustness {robustness.leave_out}", title, note, tables)


def _most_extreme(robustness: Robustness) -> np.ndarray:
    """Flags the original, and the cases nearest to the worst or best of any figure."""
    count = robustness.subsets.total + 1
    if count - 1 <= MAX_LISTED_CASES:
        return np.ones(count, dtype=bool)
    columns = robustness.columns
    orders = [-columns["divergence_all"], -columns["divergence_seed"]]
    orders += [sign * columns[column.key] for column in _FIGURES[:4] for sign in (1, -1)]
    rank = np.full(count, count)
    for order in orders:
        cases = order.argsort(kind="stable")
        rank[cases] = np.minimum(rank[cases], np.arange(count))
    rank[0] = -1
    listed = np.zeros(count, dtype=bool)
    listed[rank.argsort(kind="stable")[: MAX_LISTED_CASES + 1]] = True
    return listed
