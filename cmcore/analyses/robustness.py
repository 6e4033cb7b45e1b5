"""How far a decision maker depends on any few seeds or experts."""

from collections.abc import Iterator
from concurrent.futures import Executor
from dataclasses import dataclass
from functools import partial
from itertools import chain, combinations
from typing import TYPE_CHECKING, Any

import numpy as np

from cmcore.analyses.options import panel_and_recipe, require_count
from cmcore.analyses.results import data_frame
from cmcore.analyses.subsets import Subsets
from cmcore.analyses.sweep import Progress, batch_size, sweep
from cmcore.model.decision import Decision
from cmcore.model.kernel import Batch
from cmcore.model.panel import Panel
from cmcore.model.piecewise import divergence, sum_where
from cmcore.model.pooling import Pool
from cmcore.model.rules import Recipe, rule_problem
from cmcore.model.settings import Rule
from cmcore.model.study import Study
from cmcore.model.ties import respread
from cmcore.problems import Problem, raise_errors, refusal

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
        raise refusal(f"leave_out is {leave_out!r}.", "Use items or experts.")
    require_count("up_to", up_to)
    if scale_power and leave_out == "experts":
        raise refusal("scale_power does not apply to leaving out experts.", "Leave it out.")
    panel, recipe = panel_and_recipe(study.with_settings(scale_power=scale_power), options)
    raise_errors(robustness_problems(panel, recipe.rule, leave_out, up_to))
    how = {"executor": executor, "progress": progress, "chunk_size": chunk_size}
    return leave_out_each(Decision(panel, recipe), leave_out, up_to, **how).to_frame()


def robustness_problems(panel: Panel, rule: Rule, leave_out: str, up_to: int) -> list[Problem]:
    study, setting = panel.study, f"robustness_{leave_out}"
    if rule.weights == "bayes":
        found = "robustness does not apply to bayes weights."
        remedy = "Test another decision maker, or set robustness_items and robustness_experts to 0."
        return [rule_problem(study, rule, "weights", found, remedy)]
    if (cases := _plan(panel, leave_out, up_to)[1].total) > MAX_CASES:
        found = f"Leaving out up to {up_to} {leave_out} makes {cases:,} cases."
        remedy = f"The limit is {MAX_CASES:,}: leave out fewer."
        return [Problem(study.origins.setting(setting), found, remedy)]
    return []


def leave_out_each(original: Decision, leave_out: str, up_to: int, **how: Any) -> Robustness:
    """`how` is passed on to `sweep`."""
    panel, recipe = original.panel, original.recipe
    ids, subsets = _plan(panel, leave_out, up_to)
    reference = [part.quantiles for part in original.blocks]
    leave = _without_seeds if leave_out == "items" else _without_experts
    work = partial(leave, panel, recipe, reference, subsets)
    rows = np.empty((len(COLUMNS), subsets.total + 1))
    scores = original.calibration, original.information_all, original.information_seed
    rows[:, 0] = *scores, scores[0] * scores[2], original.alpha, 0, 0 * scores[2]
    done = 1
    label = f"Robustness on {leave_out}"
    for part in sweep(work, subsets.total, batch_size(panel, recipe.rule), label, **how):
        rows[:, done : done + part.shape[1]] = part
        done += part.shape[1]
    return Robustness(recipe.rule, leave_out, ids, subsets, dict(zip(COLUMNS, rows, strict=True)))


def _plan(panel: Panel, leave_out: str, up_to: int) -> tuple[tuple[str, ...], Subsets]:
    """At least one seed or expert always stays."""
    study = panel.study
    seeds = tuple(study.items[position].id for position in panel.seeds.items)
    ids = seeds if leave_out == "items" else study.expert_ids
    return ids, Subsets(len(ids), range(1, min(up_to, len(ids) - 1) + 1))


def _without_seeds(
    panel: Panel, recipe: Recipe, reference: list[np.ndarray], subsets: Subsets, *span: int
) -> np.ndarray:
    kept = ~subsets.masks(*span)
    share = kept.mean(axis=0) if panel.settings.scale_power else 1.0
    return _outcomes(panel, Batch(panel, seeds=kept, power_share=share), recipe, reference)


def _without_experts(
    panel: Panel, recipe: Recipe, reference: list[np.ndarray], subsets: Subsets, *span: int
) -> np.ndarray:
    kept = ~subsets.masks(*span)
    if not panel.settings.spread_ties:
        return _outcomes(panel, Batch(panel, experts=kept), recipe, reference)
    rows = np.empty((len(COLUMNS), kept.shape[1]))
    for cases, values in respread(panel.answers, kept):
        batch = Batch(Panel(panel.given, panel.answers, values), experts=kept[:, cases])
        rows[:, cases] = _outcomes(panel, batch, recipe, reference)
    return rows


def _outcomes(
    panel: Panel, batch: Batch, recipe: Recipe, reference: list[np.ndarray]
) -> np.ndarray:
    """The `COLUMNS` × cases. `panel` has the original ranges, and `reference` the original DM."""
    seeds, alpha = batch.weigh(recipe)
    calibration = batch.score(seeds)[0]
    pools = chain(
        [seeds], (Pool(batch.frame_of(b), recipe.rule, seeds.weights) for b in batch.panel.targets)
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
