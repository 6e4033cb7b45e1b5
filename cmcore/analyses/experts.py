"""Each expert's scores."""

from typing import TYPE_CHECKING

import numpy as np

from cmcore.analyses.declaration import panel_with
from cmcore.display.tables import data_frame
from cmcore.kernel.batch import Batch
from cmcore.kernel.panel import ItemBlock, Panel
from cmcore.kernel.piecewise import mean_where
from cmcore.study.answers import quietly
from cmcore.study.settings import Accuracy
from cmcore.study.study import Study

if TYPE_CHECKING:
    import pandas as pd

# The level of every verdict: a calibration of at least this counts as statistically accurate.
SIGNIFICANCE = 0.05


class ExpertScores:
    """Arrays by included expert; NaN where an expert has no such score."""

    @quietly
    def __init__(self, panel: Panel) -> None:
        batch, seeds = Batch(panel), panel.seeds
        self.ids = panel.study.expert_ids
        self.seed_levels = seeds.levels
        self.calibration = batch.calibration[:, 0]
        self.information_seed = batch.information[:, 0]
        self.combined = self.calibration * self.information_seed
        self.seeds_answered = batch.answered[:, 0].astype(int)
        self.bin_counts = batch.bin_counts[:, :, 0].T.astype(int)
        self.n = int(batch.n[0]) if len(seeds.items) else 0
        self.sets_n = (self.seeds_answered == self.n) & (self.n > 0)
        by_block = [batch.ranged_block(block).information[:, :, 0] for block in panel.blocks]
        self.information_all = mean_over_answers(panel.blocks, by_block)
        errors = median_errors(seeds, _medians(seeds))
        self.median_error = mean_where(errors, seeds.answered)

    @property
    def columns(self) -> dict[str, np.ndarray]:
        names = "calibration information_all information_seed seeds_answered combined median_error"
        return {name: getattr(self, name) for name in names.split()}

    def to_frame(self) -> "pd.DataFrame":
        return data_frame(self.columns, self.ids, "expert")


def score_experts(
    study: Study,
    *,
    overshoot: float | None = None,
    power: float | None = None,
    accuracy: Accuracy | None = None,
    spread_ties: float | None = None,
    min_answered: float | None = None,
) -> "pd.DataFrame":
    """Each expert's calibration, information, combined score and error of the medians.

    With p the probabilities of the bins between the levels, and s the shares of the realizations
    that fell in an expert's bins, calibration is P(χ² > 2 N power Σ s ln(s / p)). N is the fewest
    seeds that anyone answered. Information is the mean over items of ln(U − L) + Σ p ln(p / width),
    [L, U] being the item's range. Combined is calibration × information on seeds.
    Source: Cooke's classical model, as in the supplement to ANDURIL (2018).

    Options that are None are as in `study.settings`:

    - `overshoot`: the share by which each item's range is widened on both sides.
    - `power`: below 1, seeds count for less.
    - `accuracy`: how calibration is measured; chi2 is the classical model.
    - `spread_ties`: tied quantiles move apart to this share of the range. At 0 they are errors.
    - `min_answered`: the share of the seeds that an expert must answer.

    Returns a DataFrame by expert.

    >>> scores = cmcore.score_experts(study)
    >>> scores["combined"].idxmax()
    'E5'
    """
    return ExpertScores(panel_with(study, locals())).to_frame()


def median_errors(seeds: ItemBlock, medians: np.ndarray) -> np.ndarray:
    """How far each median (seeds × anyone) is from the realization, as a share of the range."""
    lower, upper = seeds.range
    return np.abs(medians - seeds.realization) / (upper - lower)


def mean_over_answers(blocks: list[ItemBlock], values: list[np.ndarray]) -> np.ndarray:
    answered = np.concatenate([block.answered for block in blocks])
    return mean_where(np.concatenate(values), answered)


def _medians(block: ItemBlock) -> np.ndarray:
    """Read off each distribution, for studies that did not ask for the 50% level."""
    levels, edges = (0, *block.levels, 1), [block.range[0], *block.quantiles, block.range[1]]
    above = int(np.searchsorted(levels, 0.5))
    back = (levels[above] - 0.5) / (levels[above] - levels[above - 1])
    return edges[above] - back * (edges[above] - edges[above - 1])
