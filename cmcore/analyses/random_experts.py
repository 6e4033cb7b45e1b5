"""Whether the experts differ by more than chance: the real panel against scrambled ones."""

from concurrent.futures import Executor
from dataclasses import dataclass
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, cast

import numpy as np

from cmcore.analyses.declaration import Analysis, ButtonFace, panel_with
from cmcore.analyses.experts import SIGNIFICANCE
from cmcore.display.tables import (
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
from cmcore.kernel.sweep import Progress, sweep
from cmcore.problems import Problem, raise_errors
from cmcore.study.answers import quietly
from cmcore.study.settings import (
    Accuracy,
    option,
    require_choice,
)
from cmcore.study.study import Study

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes


STATISTICS = tuple(
    f"{statistic}_{score}"
    for score in ("calibration", "combined")
    for statistic in ("mean", "std", "max", "min")
)
_SHEET = "Random experts"
_ANSWERS_PER_BATCH = 100_000
_WORDS = {"mean": "Mean", "std": "Standard deviation of", "max": "Highest", "min": "Lowest"}


@dataclass(frozen=True, kw_only=True)
class RandomExpertSettings:
    random_experts: bool = option(
        False, "flag", "Test whether the experts differ by more than chance."
    )
    scrambles: int = option(
        1000, "count", "Random panels in the random expert test.", low=1, high=10_000_000
    )


class RandomExpertTest:
    """`real` has a number for each of `STATISTICS`, and `scrambled` a row."""

    def __init__(self, real: np.ndarray, scrambled: np.ndarray) -> None:
        self.real, self.scrambled = real, scrambled
        self.scrambles = scrambled.shape[1]
        # A spread is rounding noise when it is tiny beside the scores that it is the spread of.
        scale = real.copy()
        scale[1::4] = np.maximum(real[1::4], 1e-6 * real[::4])
        direction = np.array([-1 if name.startswith("min") else 1 for name in STATISTICS])
        lead = direction[:, None] * (real[:, None] - scrambled)
        beaten = (lead > SAME_CALIBRATION * scale[:, None]).sum(axis=1)
        self.columns = {
            "real": real,
            "scrambled_median": np.median(scrambled, axis=1),
            "share": beaten / self.scrambles,
            "p_value": (1 + self.scrambles - beaten) / (1 + self.scrambles),
        }

    @cached_property
    def summary(self) -> "pd.DataFrame":
        """By statistic. `share` of the scrambles lie strictly below (above, for the minimum)."""
        return data_frame(self.columns, STATISTICS, "statistic")

    @cached_property
    def samples(self) -> "pd.DataFrame":
        """Scrambles × statistics."""
        return data_frame(dict(zip(STATISTICS, self.scrambled, strict=True)))

    @property
    def verdict(self) -> str:
        share, p = self.columns["share"][0], self.columns["p_value"][0]
        outcome = (
            "differ by more than chance" if p <= SIGNIFICANCE else "may differ by chance alone"
        )
        return (
            f"The experts {outcome}: their mean calibration is above that of {share:.1%} "
            f"of {self.scrambles:,} scrambled panels (p = {p:.2g})."
        )

    def __repr__(self) -> str:
        return f"<{self.verdict}>"


def random_expert_test(
    study: Study,
    scrambles: int | None = None,
    seed: int | None = None,
    *,
    overshoot: float | None = None,
    power: float | None = None,
    accuracy: Accuracy | None = None,
    spread_ties: float | None = None,
    min_answered: float | None = None,
    executor: Executor | None = None,
    progress: Progress | None = None,
    chunk_size: int | None = None,
) -> RandomExpertTest:
    """Compare the panel with panels whose answers were shuffled among experts, seed by seed.

    For the mean, spread, maximum and minimum of calibration and of the combined score,
    p = (1 + scrambles at least as extreme as the real panel) / (1 + scrambles).
    Source: the random expert hypothesis of Cooke and colleagues.

    `scrambles` and the random `seed` are as in `study.settings` if None. The other options are
    those of `score_experts` and `robustness`.

    >>> test = cmcore.random_expert_test(study, scrambles=200, seed=1)
    >>> test.samples.shape
    (200, 8)
    """
    panel = panel_with(study.with_settings(scrambles=scrambles, seed=seed), locals())
    raise_errors(random_expert_problems(panel))
    return scramble(panel, executor=executor, progress=progress, chunk_size=chunk_size)


@quietly
def random_expert_problems(panel: Panel) -> list[Problem]:
    if (~np.isnan(Batch(panel).calibration)).sum() >= 2:
        return []
    found = "The random expert test needs at least 2 experts with a calibration score."
    return [
        Problem(
            "too_few_experts",
            panel.study.origins.setting("random_experts"),
            found,
            "Add seeds or experts.",
        )
    ]


@quietly
def scramble(panel: Panel, **how: Any) -> RandomExpertTest:
    """`how` is passed on to `sweep`."""
    batch, answered = Batch(panel), panel.seeds.answered
    real = _statistics(batch, np.arange(answered.size).reshape(*answered.shape, 1))[:, 0]
    scrambles = cast(RandomExpertSettings, panel.settings).scrambles
    size = max(1, _ANSWERS_PER_BATCH // answered.size)
    parts = sweep(partial(_scrambled, batch), scrambles, size, "Scrambles", **how)
    return RandomExpertTest(real, np.hstack(list(parts)))


def _scrambled(batch: Batch, start: int, stop: int) -> np.ndarray:
    answered = batch.panel.seeds.answered
    random = np.random.default_rng([batch.panel.settings.seed, start])
    answers = np.arange(answered.size).reshape(*answered.shape, 1).repeat(stop - start, axis=2)
    for seed, respondents in enumerate(answered):
        answers[seed, respondents] = random.permuted(answers[seed, respondents], axis=0)
    return _statistics(batch, answers)


def _statistics(batch: Batch, answers: np.ndarray) -> np.ndarray:
    """`answers`, seeds × experts × scrambles, numbers the answer that each expert is dealt."""
    seeds, ranged = batch.panel.seeds, batch.ranged
    if batch.panel.settings.accuracy == "chi2":
        # The middle of the bin, as an expert's bin is exact and needs no tolerance.
        middles = np.convolve((0, *seeds.levels, 1), [0.5, 0.5], "valid")
        u = np.tensordot(middles, seeds.bins, 1)
    else:
        u = ranged.at_realization
    used = np.broadcast_to(seeds.answered[:, :, None], answers.shape)
    scored = ~np.isnan(batch.calibration[:, 0])
    calibration = batch.calibrate(u.take(answers), used)[scored]
    information = (ranged.information.take(answers).sum(axis=0) / batch.answered)[scored]
    return np.array(
        [
            statistic(scores, axis=0)
            for scores in (calibration, calibration * information)
            for statistic in (np.mean, partial(np.std, ddof=1), np.max, np.min)
        ]
    )


def random_experts_table(test: RandomExpertTest) -> Table:
    names = [f"{_WORDS[name.split('_')[0]]} {name.split('_')[1]}" for name in STATISTICS]
    figures = [
        Column("real", "Real panel", "probability"),
        Column("scrambled_median", "Median of scrambles", "probability"),
        Column("share", "Scrambles outdone", "share"),
        Column("p_value", "p-value", "probability"),
    ]
    columns = [(column, test.columns[column.key]) for column in figures]
    statistic = Column("statistic", "Statistic", "text")
    return table_of("random_experts", "Random expert test", [(statistic, names), *columns], [0])


def random_experts_sheet(test: RandomExpertTest) -> ResultSheet:
    note = (
        f"{test.verdict} A scramble deals each seed's answers out anew among the experts. It is "
        "outdone when its figure is strictly below the real panel's, or above it for the lowest."
    )
    return ResultSheet(_SHEET, "Random expert test", note, [random_experts_table(test)])


def _section(test: RandomExpertTest) -> Section:
    sheet = random_experts_sheet(test)
    figure = Drawing(
        "random-experts",
        "If the experts differed only by chance, the real panel would lie among the others.",
        [partial(plot_random_experts, test, name) for name in ("mean_calibration", "max_combined")],
        height=2.7,
    )
    return Section(sheet.title, [sheet.note, figure, *sheet.tables])


def plot_random_experts(
    test: RandomExpertTest, statistic: str = "mean_calibration", ax: "Axes | None" = None
) -> "Axes":
    """A histogram of one statistic over the scrambled panels, with the real panel marked."""
    from cmcore.display import style
    from cmcore.display.text import number

    require_choice("statistic", statistic, STATISTICS)
    row = STATISTICS.index(statistic)
    scrambled, real = test.scrambled[row], test.real[row]
    name = str(random_experts_table(test).rows[row][0])
    ax = style.prepared(ax, f"Scrambled panels: p = {number(test.columns['p_value'][row], 2)}")
    low, high = min(scrambled.min(), real), max(scrambled.max(), real)
    # Scrambles that all give the same value still need a bar of some width.
    margin = max(0.02 * (high - low), 1e-3 * high) or 1e-3
    counts, edges = np.histogram(scrambled, bins=40, range=(low - margin, high + margin))
    bars = ax.stairs(counts, edges, fill=True, color=style.SKY, gid="scrambles")
    line = ax.axvline(real, color=style.RED, linestyle="--", linewidth=1.4, gid="real")
    style.number_axis(ax, "x", grid=False)
    style.number_axis(ax, "y")
    ax.set(xlabel=name, ylabel="Scrambles")
    style.legend(ax, [(bars, "Scrambled"), (line, f"Real panel: {number(real, 3)}")])
    return ax


ANALYSIS: Analysis[RandomExpertSettings, RandomExpertTest] = Analysis(
    key="random_experts",
    settings=RandomExpertSettings,
    switches=["random_experts"],
    check=lambda basis, _: random_expert_problems(basis.panel),
    run=lambda basis, _: scramble(basis.panel, **basis.sweeping),
    sheet_names=[_SHEET],
    sheets=lambda test: [random_experts_sheet(test)],
    sections=lambda test: [_section(test)],
    sentence=lambda test: test.verdict,
    button=ButtonFace(
        "Random experts",
        "Compute, and test whether the experts differ by more than chance.",
        "Refresh",
    ),
)
