"""Whether performance weights beat equal weights on seeds that they were not fitted to."""

import math
from collections.abc import Iterable
from concurrent.futures import Executor
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, cast

import numpy as np

from cmcore.analyses.declaration import Analysis, Basis, ButtonFace, panel_and_weighting
from cmcore.display.naming import maker_label
from cmcore.display.tables import (
    CALIBRATION,
    COMBINED,
    Column,
    Drawing,
    ResultSheet,
    Section,
    Table,
    data_frame,
    table_of,
)
from cmcore.kernel.batch import SAME_CALIBRATION, Batch
from cmcore.kernel.panel import Panel
from cmcore.kernel.piecewise import mean_where
from cmcore.kernel.pooling import Pool
from cmcore.kernel.sweep import Progress, Subsets, batch_size, sweep
from cmcore.kernel.weighting import Weighting, rule_problem
from cmcore.problems import Problem, raise_errors
from cmcore.study.answers import quietly
from cmcore.study.settings import (
    PERFORMANCE_WEIGHTS,
    Accuracy,
    Alpha,
    Pooling,
    RangeFrom,
    Rule,
    UserWeights,
    Weights,
    option,
    require_choice,
)
from cmcore.study.study import Study

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes


MAX_EXHAUSTIVE = 2**22
SAMPLES_PER_SIZE = 10_000
_SHEET = "Cross-validation"
_PLOTTED = ("combined", "calibration", "information")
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


@dataclass(frozen=True, kw_only=True)
class CrossValidationSettings:
    cross_validation: bool = option(
        False, "flag", "Test out of sample whether performance weights beat equal weights."
    )
    cross_validation_dm: str = option(
        "",
        "text",
        "The decision maker to cross-validate. Empty: the first weighted by performance.",
        names_dm=True,
    )
    sizes: tuple[int, ...] = option(
        (), "counts", "Training sizes to cross-validate, such as 4 6 8. Empty: all.", low=1
    )


class CrossValidation:
    """`ratio` is the geometric mean over training sizes, and `difference` the mean.

    Standard errors are those of sampling, so they are 0 where every split was run.
    Where targets have a Panel, a split's scores are the means over that many `panels`.
    """

    @quietly
    def __init__(self, rule: Rule, subsets: Subsets, sums: np.ndarray, panels: int = 0) -> None:
        self.panels = panels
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
        # A size at which both score 0 has a difference, but no ratio.
        ratios, differences = (~np.isnan(ratio)).sum(), (scored > 0).sum()
        self.ratio = float(np.exp(np.log(ratio[~np.isnan(ratio)]).sum() / ratios))
        self.difference = float(np.nansum(own - equal) / differences)
        relative = self.columns["ratio_error"] / ratio
        self.ratio_error = float(self.ratio * np.sqrt(np.nansum(relative**2)) / ratios)
        self.difference_error = float(np.sqrt(np.nansum(error(1.0) ** 2)) / differences)
        self.size_nearest_80 = int(self.sizes[np.abs(self.sizes - 0.8 * self.seeds).argmin()])

    @cached_property
    def by_size(self) -> "pd.DataFrame":
        return data_frame(self.columns, self.sizes.tolist(), "training_size")

    @property
    def has_ratio(self) -> bool:
        """Not if either kind of weights scores 0 at some size, as it can by cvm."""
        return 0 < self.ratio < math.inf

    @property
    def outcome(self) -> str:
        """What performance weights do to equal weights. Empty if no split could be scored."""
        if math.isnan(self.difference):
            return ""
        lead, margin = self.difference, 2 * self.difference_error
        if self.has_ratio:
            lead, margin = self.ratio - 1, max(2 * self.ratio_error, 0.005)
        if abs(lead) <= margin:
            return "do as well as"
        return "beat" if lead > 0 else "lose to"

    @property
    def verdict(self) -> str:
        if not (outcome := self.outcome):
            return "No split gave a decision maker that could be scored, so there is no verdict."
        size, error = f"is {self.ratio:.3g} times as high", self.ratio_error
        if not self.has_ratio:
            size, error = f"differs by {self.difference:.3g}", self.difference_error
        size += f" (standard error {error:.2g})" if self.sampled else ""
        kind = ", ".join(filter(None, [self.rule.weights, self.rule.group]))
        kind += ", averaged quantiles" if self.rule.pool == "quantiles" else ""
        basis = "a random sample of" if self.sampled else "all"
        chosen = " of the chosen sizes" if len(self.sizes) < self.seeds - 1 else ""
        skipped = self.columns["skipped"].sum()
        but = f" but for {skipped:,} that gave no score" if skipped else ""
        within = ""
        if self.panels:
            within = (
                " in the targets' panel"
                if self.panels == 1
                else f" in the mean of {self.panels} panels"
            )
        verdict = (
            f"Out of sample, performance weights ({kind}) {outcome} equal weights{within}: "
            f"their combined score {size}, "
            f"over {basis} {self.splits:,} splits{chosen}{but}."
        )
        if not self.has_ratio:
            return f"{verdict} A score of 0 at some training size leaves no usable ratio."
        at_80 = self.columns["ratio"][self.sizes == self.size_nearest_80][0]
        if (at_80 - 1) * (self.ratio - 1) < 0:
            verdict += f" But trained on {self.size_nearest_80} seeds it is {at_80:.3g} times."
        return verdict

    def __repr__(self) -> str:
        return f"<{self.verdict}>"


def cross_validate(
    study: Study,
    weights: Weights = "global",
    alpha: Alpha = "optimal",
    *,
    sizes: Iterable[int] | None = None,
    seed: int | None = None,
    user_weights: UserWeights | None = None,
    range_from: RangeFrom = "all",
    pool: Pooling = "distributions",
    group: str = "",
    overshoot: float | None = None,
    power: float | None = None,
    accuracy: Accuracy | None = None,
    spread_ties: float | None = None,
    min_answered: float | None = None,
    executor: Executor | None = None,
    progress: Progress | None = None,
    chunk_size: int | None = None,
) -> CrossValidation:
    """Fit weights on every training set of seeds, and score them on the remaining seeds.

    For each training size, the ratio is the mean combined score of performance weights over that
    of equal weights. The study's ratio is the geometric mean of those.
    Source: Eggstaff and others (2013), as summarised in the Asian carp study.

    `sizes` are the training sizes; the default is all. Above 2²² splits each size is sampled, from
    `seed`. The other options are those of `robustness`.

    >>> cv = cmcore.cross_validate(study, sizes=[6, 8])
    >>> cv.by_size["splits"].to_dict()
    {6: 924, 8: 495}
    """
    study = study.with_settings(sizes=sizes, seed=seed)
    panel, weighting = panel_and_weighting(study, locals())
    raise_errors(cross_validation_problems(panel, weighting.rule))
    return validate(panel, weighting, executor=executor, progress=progress, chunk_size=chunk_size)


def _check(basis: Basis, settings: CrossValidationSettings) -> list[Problem]:
    if basis.has_errors:
        return []
    if tested := basis.chosen(settings.cross_validation_dm, PERFORMANCE_WEIGHTS):
        return cross_validation_problems(basis.panel, tested.rule)
    found = "Cross-validation needs a decision maker that is weighted by performance."
    remedy = "Enter realizations, and add one with global or item weights."
    place = basis.panel.study.origins.setting("cross_validation")
    return [Problem("no_decision_maker", place, found, remedy)]


def _run(basis: Basis, settings: CrossValidationSettings) -> CrossValidation | None:
    tested = basis.chosen(settings.cross_validation_dm, PERFORMANCE_WEIGHTS)
    return validate(basis.panel, tested.weighting, **basis.sweeping) if tested else None


def _sizes(panel: Panel) -> tuple[int, ...]:
    return cast(CrossValidationSettings, panel.settings).sizes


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
                "Use global, item, best or erf weights.",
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
        for size in _sizes(panel)
        if size >= seeds
    ]


def validate(panel: Panel, weighting: Weighting, **how: Any) -> CrossValidation:
    """`how` is passed on to `sweep`."""
    seeds = len(panel.seeds.items)
    sizes = sorted(set(map(int, _sizes(panel)))) or range(1, seeds)
    subsets = Subsets(seeds, sizes)
    if subsets.total > MAX_EXHAUSTIVE:
        subsets = Subsets(seeds, sizes, SAMPLES_PER_SIZE, panel.settings.seed)
    weightings = [weighting.within(members) for members in panel.subpanels.values()]
    work = partial(_sums_by_size, panel, weightings, subsets)
    parts = sweep(
        work,
        subsets.total,
        batch_size(panel, weighting.rule, subsets.total),
        "Cross-validation",
        **how,
    )
    scored = (panel.seeds.answered[:, own.members].any() for own in weightings)
    panels = sum(scored) if panel.is_divided else 0
    return CrossValidation(weighting.rule, subsets, sum(parts, np.zeros(())), int(panels))


def _sums_by_size(
    panel: Panel, weightings: list[Weighting], subsets: Subsets, *span: int
) -> np.ndarray:
    """There is a weighting for each subpanel."""
    training = subsets.masks(*span)
    fit, test = Batch(panel, training), Batch(panel, ~training)
    scores = [_out_of_sample(fit, test, weighting) for weighting in weightings]
    if len(scores) > 1:
        every = np.array(scores)
        scores = [mean_where(every, ~np.isnan(every.sum(axis=1, keepdims=True)))]
    mine, theirs = scores[0][2], scores[0][5]
    wins = mine > theirs * (1 + SAME_CALIBRATION)
    figures = [*scores[0], wins, mine**2, theirs**2, mine * theirs]
    scored = ~np.isnan(mine * theirs)
    by_size = training.sum(axis=0)[:, None] == np.arange(subsets.n)
    return np.where(scored, [scored, *figures], 0) @ by_size


def _out_of_sample(fit: Batch, test: Batch, weighting: Weighting) -> np.ndarray:
    """By split: calibration, information and combined score; then those of equal weights."""
    own = test.score(fit.weigh(weighting)[0])
    equal = test.score(Pool(fit.ranged, Rule(weights="equal"), weighting.members[:, None] * 1.0))
    return np.array([*own, np.multiply(*own), *equal, np.multiply(*equal)])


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
    return ResultSheet(_SHEET, f"Cross-validation of {cv.rule.name}", note, tables)


def _section(cv: CrossValidation) -> Section:
    sheet = cross_validation_sheet(cv)
    caption = (
        "Mean scores on the test seeds. Calibration tends to rise as fewer seeds are left to test "
        "on, so compare the two lines at each size, not one size with another."
    )
    panels = [partial(plot_cross_validation, cv, score) for score in _PLOTTED]
    figure = Drawing("cross-validation", caption, panels, height=2.7)
    tables = [replace(t, title=f"Cross-validation: {t.title.lower()}") for t in sheet.tables]
    title = f"Cross-validation of {maker_label(cv.rule)}"
    return Section(title, [sheet.note, *[figure] * bool(cv.outcome), *tables])


def plot_cross_validation(
    cv: CrossValidation, score: str = "combined", ax: "Axes | None" = None
) -> "Axes":
    """The mean `combined`, `calibration` or `information` on the test seeds, by training size."""
    from matplotlib.ticker import MaxNLocator

    from cmcore.display import style

    require_choice("score", score, _PLOTTED)
    ax = style.prepared(ax, f"{score.capitalize()}, out of sample")
    lines = [
        (score, "Performance", style.BLUE, "o-"),
        (f"equal_{score}", "Equal", style.GREEN, "s-."),
    ]
    entries = [
        (ax.plot(cv.sizes, cv.columns[key], look, color=colour, ms=3, gid=key)[0], f"{who} weights")
        for key, who, colour, look in lines
    ]
    style.number_axis(ax, "y")
    ax.xaxis.set_major_locator(MaxNLocator(6, integer=True, min_n_ticks=1))
    ax.update_datalim([(cv.sizes[0], 0)])
    ax.set(xlabel=f"Training seeds, of {cv.seeds}", ylim=(0, None))
    style.legend(ax, entries, 1)
    return ax


ANALYSIS: Analysis[CrossValidationSettings, CrossValidation] = Analysis(
    key="cross_validation",
    settings=CrossValidationSettings,
    switches=["cross_validation"],
    check=_check,
    run=_run,
    sheet_names=[_SHEET],
    sheets=lambda cv: [cross_validation_sheet(cv)],
    sections=lambda cv: [_section(cv)],
    sentence=lambda cv: cv.verdict,
    button=ButtonFace(
        "Cross-validation",
        "Compute, and test out of sample whether performance weights beat equal weights.",
        "DataValidation",
    ),
)
