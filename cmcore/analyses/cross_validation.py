"""Whether performance weights beat equal weights on seeds that they were not fitted to."""

import math
from collections.abc import Iterable
from concurrent.futures import Executor
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

import numpy as np

from cmcore.analyses.options import panel_and_recipe
from cmcore.analyses.results import data_frame
from cmcore.analyses.subsets import Subsets
from cmcore.analyses.sweep import Progress, batch_size, sweep
from cmcore.model.kernel import SAME_CALIBRATION, Batch
from cmcore.model.panel import Panel
from cmcore.model.piecewise import quietly
from cmcore.model.pooling import Pool
from cmcore.model.rules import Recipe, rule_problem
from cmcore.model.settings import PERFORMANCE_WEIGHTS, Rule
from cmcore.model.study import Study
from cmcore.problems import Problem, raise_errors

if TYPE_CHECKING:
    import pandas as pd

MAX_EXHAUSTIVE = 2**22
SAMPLES_PER_SIZE = 10_000
_MEANS = (
    "calibration",
    "information",
    "combined",
    "equal_calibration",
    "equal_information",
    "equal_combined",
    "win_share",
)


class CrossValidation:
    """`ratio` is the geometric mean over training sizes, and `difference` the mean.

    Standard errors are those of sampling, so they are 0 where every split was run.
    """

    @quietly
    def __init__(self, rule: Rule, subsets: Subsets, sums: np.ndarray) -> None:
        self.rule, self.seeds, self.splits = rule, subsets.n, subsets.total
        self.sizes = np.array(list(subsets.counts))
        sampled = np.array([subsets.is_sampled(size) for size in subsets.counts])
        self.sampled = bool(sampled.any())
        scored, *totals = sums[:, self.sizes]
        *means, own_square, equal_square, product = np.array(totals) / scored
        columns = dict(zip(_MEANS, means, strict=True))
        own, equal = columns["combined"], columns["equal_combined"]
        ratio = own / equal

        def error(factor: np.ndarray | float) -> np.ndarray:
            """Of the mean of own − factor × equal."""
            square = own_square - 2 * factor * product + factor**2 * equal_square
            variance = np.maximum(square - (own - factor * equal) ** 2, 0)
            return np.where(sampled, np.sqrt(variance / (scored - 1)), 0)

        splits = np.array(list(subsets.counts.values()))
        self.columns: dict[str, np.ndarray] = {
            "splits": splits,
            "skipped": splits - scored.astype(int),
            **columns,
            "ratio": ratio,
            "difference": own - equal,
            "ratio_error": error(ratio) / equal,
            "difference_error": error(1.0),
        }
        known = np.isfinite(ratio)
        count = np.float64(known.sum())
        self.ratio = float(np.exp(np.log(ratio[known]).sum() / count))
        self.difference = float((own - equal)[known].sum() / count)
        relative = (self.columns["ratio_error"] / ratio)[known]
        self.ratio_error = float(self.ratio * np.sqrt(np.nansum(relative**2)) / count)
        self.difference_error = float(np.sqrt(np.nansum(error(1.0)[known] ** 2)) / count)
        self.size_nearest_80 = int(self.sizes[np.abs(self.sizes - 0.8 * self.seeds).argmin()])

    @cached_property
    def by_size(self) -> "pd.DataFrame":
        return data_frame(self.columns, self.sizes.tolist(), "training_size")

    @property
    def verdict(self) -> str:
        if math.isnan(self.ratio):
            return "No split gave a decision maker that could be scored, so there is no verdict."
        if abs(self.ratio - 1) <= max(2 * self.ratio_error, 0.005):
            outcome = "do as well as"
        else:
            outcome = "beat" if self.ratio > 1 else "lose to"
        error = f" (standard error {self.ratio_error:.2g})" if self.sampled else ""
        kind = ", ".join(filter(None, [self.rule.weights, self.rule.group]))
        kind += ", averaged quantiles" if self.rule.pool == "quantiles" else ""
        basis = "a random sample of" if self.sampled else "all"
        chosen = " of the chosen sizes" if len(self.sizes) < self.seeds - 1 else ""
        skipped = self.columns["skipped"].sum()
        but = f" but for {skipped:,} that gave no score" if skipped else ""
        verdict = (
            f"Out of sample, performance weights ({kind}) {outcome} equal weights: their combined "
            f"score is {self.ratio:.3g} times as high{error}, "
            f"over {basis} {self.splits:,} splits{chosen}{but}."
        )
        at_80 = self.columns["ratio"][self.sizes == self.size_nearest_80][0]
        if (at_80 - 1) * (self.ratio - 1) < 0:
            verdict += f" But trained on {self.size_nearest_80} seeds it is {at_80:.3g} times."
        return verdict

    def __repr__(self) -> str:
        return f"<{self.verdict}>"


def cross_validate(
    study: Study,
    weights: str = "global",
    alpha: float | str = "optimal",
    *,
    sizes: Iterable[int] | None = None,
    seed: int | None = None,
    executor: Executor | None = None,
    progress: Progress | None = None,
    chunk_size: int | None = None,
    **options: Any,
) -> CrossValidation:
    """Fit weights on every training set of seeds, and score them on the remaining seeds.

    Above 2²² splits, each training size is sampled. Other options are those of `decision_maker`.

    >>> print(cmcore.cross_validate(study, sizes=[6, 8]).verdict)
    """
    study = study.with_settings(sizes=sizes, seed=seed)
    panel, recipe = panel_and_recipe(study, {"weights": weights, "alpha": alpha, **options})
    raise_errors(cross_validation_problems(panel, recipe.rule))
    return validate(panel, recipe, executor=executor, progress=progress, chunk_size=chunk_size)


def cross_validation_problems(panel: Panel, rule: Rule) -> list[Problem]:
    study, seeds = panel.study, len(panel.seeds.items)
    if rule.weights not in PERFORMANCE_WEIGHTS:
        found = f"cross-validation does not apply to {rule.weights} weights."
        return [rule_problem(study, rule, "weights", found, "Use global, item or best weights.")]
    if seeds < 2:
        found = f"Cross-validation needs at least 2 answered seeds, and the study has {seeds}."
        return [Problem(study.origins.setting("cross_validation"), found, "Add realizations.")]
    return [
        Problem(
            study.origins.setting("sizes"),
            f"A training size of {size} leaves none of the {seeds} seeds to test on.",
            f"Use sizes from 1 to {seeds - 1}.",
        )
        for size in panel.settings.sizes
        if size >= seeds
    ]


def validate(panel: Panel, recipe: Recipe, **how: Any) -> CrossValidation:
    """`how` is passed on to `sweep`."""
    seeds = len(panel.seeds.items)
    sizes = sorted(set(map(int, panel.settings.sizes))) or range(1, seeds)
    subsets = Subsets(seeds, sizes)
    if subsets.total > MAX_EXHAUSTIVE:
        subsets = Subsets(seeds, sizes, SAMPLES_PER_SIZE, panel.settings.seed)
    work = partial(_sums_by_size, panel, recipe, subsets)
    parts = sweep(work, subsets.total, batch_size(panel, recipe.rule), "Cross-validation", **how)
    return CrossValidation(recipe.rule, subsets, sum(parts, np.zeros(())))


def _sums_by_size(panel: Panel, recipe: Recipe, subsets: Subsets, *span: int) -> np.ndarray:
    training = subsets.masks(*span)
    fit, test = Batch(panel, training), Batch(panel, ~training)
    own = test.score(fit.weigh(recipe)[0])
    equal = test.score(Pool(fit.frame, Rule(weights="equal"), recipe.members[:, None] * 1.0))
    mine, theirs = np.multiply(*own), np.multiply(*equal)
    wins = mine > theirs * (1 + SAME_CALIBRATION)
    figures = [*own, mine, *equal, theirs, wins, mine**2, theirs**2, mine * theirs]
    scored = ~np.isnan(mine * theirs)
    by_size = training.sum(axis=0)[:, None] == np.arange(subsets.n)
    return np.where(scored, [scored, *figures], 0) @ by_size
