"""Whether performance weights beat equal weights on seeds that they were not fitted to."""

import math
from collections.abc import Iterable
from concurrent.futures import Executor
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

import numpy as np

from cmcore.analyses.options import panel_and_weighting
from cmcore.display.tables import (
    CALIBRATION,
    COMBINED,
    Column,
    ResultSheet,
    Table,
    data_frame,
    table_of,
)
from cmcore.kernel.batch import SAME_CALIBRATION, Batch
from cmcore.kernel.panel import Panel
from cmcore.kernel.pooling import Pool
from cmcore.kernel.sweep import Progress, Subsets, batch_size, sweep
from cmcore.kernel.weighting import Weighting, rule_problem
from cmcore.problems import Problem, raise_errors
from cmcore.study.answers import quietly
from cmcore.study.settings import PERFORMANCE_WEIGHTS, Rule
from cmcore.study.study import Study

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

_SPLITS = Column("splits", "Splits", "count")
_SKIPPED = Column("skipped", "Splits with no DM", "count")
_RATIO = Column("ratio", "Ratio", "score")
_DIFFERENCE = Column("difference", "Difference", "score")
_ERRORS = (
    Column("ratio_error", "Standard error of ratio", "score"),
    Column("difference_error", "Standard error of difference", "score"),
)
_BY_SIZE = (
    _SPLITS,
    _SKIPPED,
    _RATIO,
    _DIFFERENCE,
    Column("win_share", "Splits won", "share"),
    CALIBRATION,
    Column("information", "Information", "score"),
    COMBINED,
    Column("equal_calibration", "Equal: calibration", "probability"),
    Column("equal_information", "Equal: information", "score"),
    Column("equal_combined", "Equal: combined", "probability"),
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
    panel, weighting = panel_and_weighting(study, {"weights": weights, "alpha": alpha, **options})
    raise_errors(cross_validation_problems(panel, weighting.rule))
    return validate(panel, weighting, executor=executor, progress=progress, chunk_size=chunk_size)


def cross_validation_problems(panel: Panel, rule: Rule) -> list[Problem]:
    study, seeds = panel.study, len(panel.seeds.items)
    if rule.weights not in PERFORMANCE_WEIGHTS:
        found = f"cross-validation does not apply to {rule.weights} weights."
        return [
            rule_problem(
                "weights_not_applicable",
                study,
                rule,
                "weights",
                found,
                "Use global, item or best weights.",
            )
        ]
    if seeds < 2:
        found = f"Cross-validation needs at least 2 answered seeds, and the study has {seeds}."
        return [
            Problem(
                "too_few_seeds",
                study.origins.setting("cross_validation"),
                found,
                "Add realizations.",
            )
        ]
    return [
        Problem(
            "bad_training_size",
            study.origins.setting("sizes"),
            f"A training size of {size} leaves none of the {seeds} seeds to test on.",
            f"Use sizes from 1 to {seeds - 1}.",
        )
        for size in panel.settings.sizes
        if size >= seeds
    ]


def validate(panel: Panel, weighting: Weighting, **how: Any) -> CrossValidation:
    """`how` is passed on to `sweep`."""
    seeds = len(panel.seeds.items)
    sizes = sorted(set(map(int, panel.settings.sizes))) or range(1, seeds)
    subsets = Subsets(seeds, sizes)
    if subsets.total > MAX_EXHAUSTIVE:
        subsets = Subsets(seeds, sizes, SAMPLES_PER_SIZE, panel.settings.seed)
    work = partial(_sums_by_size, panel, weighting, subsets)
    parts = sweep(work, subsets.total, batch_size(panel, weighting.rule), "Cross-validation", **how)
    return CrossValidation(weighting.rule, subsets, sum(parts, np.zeros(())))


def _sums_by_size(panel: Panel, weighting: Weighting, subsets: Subsets, *span: int) -> np.ndarray:
    training = subsets.masks(*span)
    fit, test = Batch(panel, training), Batch(panel, ~training)
    own = test.score(fit.weigh(weighting)[0])
    equal = test.score(Pool(fit.ranged, Rule(weights="equal"), weighting.members[:, None] * 1.0))
    mine, theirs = np.multiply(*own), np.multiply(*equal)
    wins = mine > theirs * (1 + SAME_CALIBRATION)
    figures = [*own, mine, *equal, theirs, wins, mine**2, theirs**2, mine * theirs]
    scored = ~np.isnan(mine * theirs)
    by_size = training.sum(axis=0)[:, None] == np.arange(subsets.n)
    return np.where(scored, [scored, *figures], 0) @ by_size


def cross_validation_summary(cv: CrossValidation) -> Table:
    row = cv.sizes.tolist().index(cv.size_nearest_80)
    labels = ["The whole study", f"Nearest to 80% training: {cv.size_nearest_80} of {cv.seeds}"]
    counts = [(c, [cv.columns[c.key].sum(), cv.columns[c.key][row]]) for c in (_SPLITS, _SKIPPED)]
    figures = [
        (column, [getattr(cv, column.key), cv.columns[column.key][row]])
        for column in (_RATIO, _DIFFERENCE, *(_ERRORS if cv.sampled else ()))
    ]
    columns = [(Column("over", "Over", "text"), labels), *counts, *figures]
    return table_of("cross_validation_summary", "Summary", columns, [0])


def cross_validation_table(cv: CrossValidation) -> Table:
    columns = [(Column("training_size", "Training size", "count"), cv.sizes)]
    columns += [(c, cv.columns[c.key]) for c in (*_BY_SIZE, *(_ERRORS if cv.sampled else ()))]
    emphasis = [cv.sizes.tolist().index(cv.size_nearest_80)]
    return table_of("cross_validation", "By training size", columns, emphasis)


def cross_validation_sheet(cv: CrossValidation) -> ResultSheet:
    note = (
        f"{cv.verdict} Weights are fitted on the training seeds and scored on the others. "
        "Ratio and difference compare the mean combined scores; for the study they are the "
        "geometric mean and the mean over the sizes."
    )
    if cv.sampled:
        note += (
            f" There are more than {MAX_EXHAUSTIVE:,} splits, so each size is sampled, "
            f"{SAMPLES_PER_SIZE:,} times at most."
        )
    tables = [cross_validation_summary(cv), cross_validation_table(cv)]
    return ResultSheet("Cross-validation", f"Cross-validation of {cv.rule.name}", note, tables)
