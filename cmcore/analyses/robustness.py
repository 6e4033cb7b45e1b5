"""How far a decision maker depends on any few seeds or experts."""

from collections.abc import Iterator
from concurrent.futures import Executor
from dataclasses import dataclass
from functools import partial
from itertools import chain, combinations, compress, islice
from typing import TYPE_CHECKING, Any

import numpy as np

from cmcore.analyses.options import panel_and_weighting
from cmcore.display.tables import (
    ALPHA,
    CALIBRATION,
    COMBINED,
    INFORMATION_ALL,
    INFORMATION_SEED,
    Column,
    ResultSheet,
    Table,
    data_frame,
    plain_values,
    table_of,
)
from cmcore.kernel.batch import Batch
from cmcore.kernel.panel import Panel
from cmcore.kernel.piecewise import divergence, sum_where
from cmcore.kernel.pooled import PooledItems
from cmcore.kernel.pooling import Pool
from cmcore.kernel.sweep import Progress, Subsets, batch_size, sweep
from cmcore.kernel.weighting import Weighting, rule_problem
from cmcore.problems import Problem, raise_errors, refusal
from cmcore.study.answers import quietly, respread
from cmcore.study.settings import Rule, require_count
from cmcore.study.study import Study

if TYPE_CHECKING:
    import pandas as pd


MAX_CASES = 2_000_000
COLUMNS = (
    "calibration",
    "information_all",
    "information_seed",
    "combined",
    "alpha",
    "divergence_all",
    "divergence_seed",
)

MAX_LISTED_CASES = 100_000
_FIGURES = (
    CALIBRATION,
    INFORMATION_ALL,
    INFORMATION_SEED,
    COMBINED,
    Column("divergence_all", "Divergence (all)", "score"),
    Column("divergence_seed", "Divergence (seeds)", "score"),
    ALPHA,
)
NUMBER_LEFT_OUT = Column("number_left_out", "Number left out", "count")
_STATISTICS = ("Minimum", "Lower quartile", "Median", "Upper quartile", "Maximum", "Geometric mean")


@dataclass(frozen=True)
class Robustness:
    """`columns` hold a number for each case; the first case leaves nothing out."""

    rule: Rule
    leave_out: str
    ids: tuple[str, ...]
    subsets: Subsets
    columns: dict[str, np.ndarray]

    @property
    def sizes(self) -> np.ndarray:
        """How many each case leaves out."""
        counts = self.subsets.counts
        return np.repeat([0, *counts], [1, *counts.values()])

    def left_out(self) -> Iterator[tuple[str, ...]]:
        """The ids that each case leaves out."""
        return chain.from_iterable(combinations(self.ids, k) for k in (0, *self.subsets.counts))

    def to_frame(self) -> "pd.DataFrame":
        left_out = np.fromiter(self.left_out(), dtype=object, count=self.subsets.total + 1)
        return data_frame({"left_out": left_out, **self.columns})


def robustness(
    study: Study,
    leave_out: str = "items",
    up_to: int = 1,
    *,
    scale_power: bool | None = None,
    executor: Executor | None = None,
    progress: Progress | None = None,
    chunk_size: int | None = None,
    **options: Any,
) -> "pd.DataFrame":
    """Redo the analysis without every set of 1 to `up_to` seeds (`"items"`) or `"experts"`.

    A row for each case: `left_out`, the decision maker's scores and alpha, and the mean
    KL(its distribution ‖ the original's). Other options are those of `decision_maker`.

    >>> cmcore.robustness(study, leave_out="experts", up_to=2, weights="item")
    """
    if leave_out not in ("items", "experts"):
        raise refusal("bad_option", f"leave_out is {leave_out!r}.", "Use items or experts.")
    require_count("up_to", up_to)
    if scale_power and leave_out == "experts":
        raise refusal(
            "option_not_applicable",
            "scale_power does not apply to leaving out experts.",
            "Leave it out.",
        )
    panel, weighting = panel_and_weighting(study.with_settings(scale_power=scale_power), options)
    raise_errors(robustness_problems(panel, weighting.rule, leave_out, up_to))
    how = {"executor": executor, "progress": progress, "chunk_size": chunk_size}
    return leave_out_each(PooledItems(panel, weighting), leave_out, up_to, **how).to_frame()


def robustness_problems(panel: Panel, rule: Rule, leave_out: str, up_to: int) -> list[Problem]:
    study, setting = panel.study, f"robustness_{leave_out}"
    if rule.weights == "bayes":
        found = "robustness does not apply to bayes weights."
        remedy = "Test another decision maker, or set robustness_items and robustness_experts to 0."
        return [rule_problem("weights_not_applicable", study, rule, "weights", found, remedy)]
    if (cases := _plan(panel, leave_out, up_to)[1].total) > MAX_CASES:
        found = f"Leaving out up to {up_to} {leave_out} makes {cases:,} cases."
        remedy = f"The limit is {MAX_CASES:,}: leave out fewer."
        return [Problem("too_many_cases", study.origins.setting(setting), found, remedy)]
    return []


def leave_out_each(original: PooledItems, leave_out: str, up_to: int, **how: Any) -> Robustness:
    """`how` is passed on to `sweep`."""
    panel, weighting = original.panel, original.weighting
    ids, subsets = _plan(panel, leave_out, up_to)
    reference = [part.quantiles for part in original.blocks]
    leave = _without_seeds if leave_out == "items" else _without_experts
    work = partial(leave, panel, weighting, reference, subsets)
    rows = np.empty((len(COLUMNS), subsets.total + 1))
    scores = original.calibration, original.information_all, original.information_seed
    rows[:, 0] = *scores, scores[0] * scores[2], original.alpha, 0, 0 * scores[2]
    done = 1
    label = f"Robustness on {leave_out}"
    for part in sweep(work, subsets.total, batch_size(panel, weighting.rule), label, **how):
        rows[:, done : done + part.shape[1]] = part
        done += part.shape[1]
    return Robustness(
        weighting.rule, leave_out, ids, subsets, dict(zip(COLUMNS, rows, strict=True))
    )


def _plan(panel: Panel, leave_out: str, up_to: int) -> tuple[tuple[str, ...], Subsets]:
    """At least one seed or expert always stays."""
    study = panel.study
    seeds = tuple(study.items[position].id for position in panel.seeds.items)
    ids = seeds if leave_out == "items" else study.expert_ids
    return ids, Subsets(len(ids), range(1, min(up_to, len(ids) - 1) + 1))


def _without_seeds(
    panel: Panel, weighting: Weighting, reference: list[np.ndarray], subsets: Subsets, *span: int
) -> np.ndarray:
    kept = ~subsets.masks(*span)
    share = kept.mean(axis=0) if panel.settings.scale_power else 1.0
    return _outcomes(panel, Batch(panel, seeds=kept, power_share=share), weighting, reference)


def _without_experts(
    panel: Panel, weighting: Weighting, reference: list[np.ndarray], subsets: Subsets, *span: int
) -> np.ndarray:
    kept = ~subsets.masks(*span)
    if not panel.settings.spread_ties:
        return _outcomes(panel, Batch(panel, experts=kept), weighting, reference)
    rows = np.empty((len(COLUMNS), kept.shape[1]))
    for cases, values in respread(panel.answers, kept):
        batch = Batch(Panel(panel.given, panel.answers, values), experts=kept[:, cases])
        rows[:, cases] = _outcomes(panel, batch, weighting, reference)
    return rows


def _outcomes(
    panel: Panel, batch: Batch, weighting: Weighting, reference: list[np.ndarray]
) -> np.ndarray:
    """The `COLUMNS` × cases. `panel` has the original ranges, and `reference` the original DM."""
    seeds, alpha = batch.weigh(weighting)
    calibration = batch.score(seeds)[0]
    pools = chain(
        [seeds],
        (Pool(batch.ranged_block(b), weighting.rule, seeds.weights) for b in batch.panel.targets),
    )
    information, apart = [], []
    for pool, original, quantiles in zip(pools, panel.blocks, reference, strict=True):
        used = batch.seeds if pool is seeds else np.ones(len(alpha), dtype=bool)
        information.append(sum_where(pool.information, used))
        distance = divergence(pool.quantiles, quantiles, *original.range, original.levels)
        apart.append(sum_where(distance, used))
    information_all, information_seed = (
        np.divide(*np.sum(information, axis=0)),
        np.divide(*information[0]),
    )
    return np.array(
        [
            calibration,
            information_all,
            information_seed,
            calibration * information_seed,
            np.where(np.isnan(information_all), np.nan, alpha),
            np.divide(*np.sum(apart, axis=0)),
            np.divide(*apart[0]),
        ]
    )


def summary_table(robustness: Robustness) -> Table:
    """Its figures stand in the same columns as those of the cases."""
    figures = np.array([robustness.columns[column.key] for column in _FIGURES])
    rows = [("Original", 0, *plain_values(figures[:, 0]), None, None)]
    sizes = robustness.sizes
    for size, cases in robustness.subsets.counts.items():
        chosen = figures[:, sizes == size]
        without_dm = int(np.isnan(chosen[1]).sum())
        statistics = plain_values(np.transpose([summarise(values) for values in chosen]))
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


def sensitivity_sentence(robustness: Robustness) -> str:
    """About leaving out one at a time."""
    what = "seed" if robustness.leave_out == "items" else "expert"
    singles = slice(1, len(robustness.ids) + 1)
    apart = robustness.columns["divergence_all"][singles]
    name = robustness.rule.name
    case = int(np.argmax(apart))
    (id_,) = next(islice(robustness.left_out(), case + 1, None))
    if np.isnan(apart[case]):
        return f"Without {what} {id_}, {name} cannot be formed."
    if not apart[case]:
        return (
            f"Leaving out any one {what} does not move {name} on the items that it still answers."
        )
    calibration = robustness.columns["calibration"][case + 1]
    then = "" if np.isnan(calibration) else f", calibration then {calibration:.3g}"
    return (
        f"Of the {what}s, leaving out {id_} moves {name} most (divergence {apart[case]:.2g}{then})."
    )
