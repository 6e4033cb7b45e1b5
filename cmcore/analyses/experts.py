"""Each expert's scores."""

from typing import TYPE_CHECKING, Any

import numpy as np

from cmcore.analyses.options import panel_with
from cmcore.display.tables import data_frame
from cmcore.kernel.batch import Batch
from cmcore.kernel.panel import ItemBlock, Panel
from cmcore.kernel.piecewise import mean_where
from cmcore.study.answers import quietly
from cmcore.study.study import Study

if TYPE_CHECKING:
    import pandas as pd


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


def median_errors(seeds: ItemBlock, medians: np.ndarray) -> np.ndarray:
    """How far each median (seeds × anyone) is from the realization, as a share of the range."""
    lower, upper = seeds.range
    return np.abs(medians - seeds.realization) / (upper - lower)


def score_experts(study: Study, **options: Any) -> "pd.DataFrame":
    """Each expert's calibration, information, combined score and error of the medians.

    Options: `overshoot`, `power`, `accuracy`, `spread_ties` and `min_answered`.

    >>> cmcore.score_experts(study).sort_values("combined")
    """
    scores = ExpertScores(panel_with(study, options))
    return data_frame(scores.columns, scores.ids, "expert")


def mean_over_answers(blocks: list[ItemBlock], values: list[np.ndarray]) -> np.ndarray:
    answered = np.concatenate([block.answered for block in blocks])
    return mean_where(np.concatenate(values), answered)


def _medians(block: ItemBlock) -> np.ndarray:
    """Read off each distribution, for studies that did not ask for the 50% level."""
    levels, edges = (0, *block.levels, 1), [block.range[0], *block.quantiles, block.range[1]]
    above = int(np.searchsorted(levels, 0.5))
    back = (levels[above] - 0.5) / (levels[above] - levels[above - 1])
    return edges[above] - back * (edges[above] - edges[above - 1])
