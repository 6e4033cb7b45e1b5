"""How far each expert is from the panel."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from cmcore.analyses.declaration import Analysis, panel_with
from cmcore.analyses.experts import mean_over_answers
from cmcore.display.tables import EXPERT, Column, ResultSheet, Section, Table, data_frame, table_of
from cmcore.kernel import piecewise
from cmcore.kernel.panel import Panel
from cmcore.kernel.pooling import Pool, RangedBlock
from cmcore.study.answers import quietly
from cmcore.study.settings import Accuracy, Rule, option
from cmcore.study.study import Study

if TYPE_CHECKING:
    import pandas as pd

_SHEET = "Discrepancy"
_NOTE = (
    "How far each expert is from the equal-weight decision maker, as mean relative "
    "information. It is the yardstick for robustness: divergences well below these are small "
    "beside the disagreement among the experts."
)
_COLUMNS = (
    Column("discrepancy_all", "Discrepancy (all)", "score"),
    Column("discrepancy_seed", "Discrepancy (seeds)", "score"),
)


@dataclass(frozen=True, kw_only=True)
class DiscrepancySettings:
    discrepancy: bool = option(True, "flag", "Compare each expert with the equal-weight pool.")


class Discrepancy:
    """`columns` hold a number for each of the experts in `ids`."""

    @quietly
    def __init__(self, panel: Panel) -> None:
        self.ids = panel.study.expert_ids
        members = {(): np.ones(len(self.ids), bool), **panel.subpanels}
        equal = Rule(weights="equal")
        by_block = [
            piecewise.divergence(
                block.quantiles,
                Pool(RangedBlock(block), equal, members[block.subpanel][:, None] * 1.0).quantiles,
                *block.range,
                block.levels,
            )
            for block in panel.blocks
        ]
        self.columns = {
            "discrepancy_all": mean_over_answers(panel.blocks, by_block),
            "discrepancy_seed": mean_over_answers([panel.seeds], by_block[:1]),
        }

    def to_frame(self) -> "pd.DataFrame":
        return data_frame(self.columns, self.ids, "expert")


def discrepancy(
    study: Study,
    *,
    overshoot: float | None = None,
    power: float | None = None,
    accuracy: Accuracy | None = None,
    spread_ties: float | None = None,
    min_answered: float | None = None,
) -> "pd.DataFrame":
    """Each expert's mean KL(expert ‖ equal-weight decision maker), on all items and on seeds.

    KL(f ‖ g) is ∫ f ln(f / g), of the piecewise-uniform densities through each one's quantiles.
    Source: Cooke's classical model, as in the supplement to ANDURIL (2018).
    The options are those of `score_experts`.

    Returns a DataFrame by expert.

    >>> list(cmcore.discrepancy(study))
    ['discrepancy_all', 'discrepancy_seed']
    """
    return Discrepancy(panel_with(study, locals())).to_frame()


def discrepancy_table(result: Discrepancy) -> Table:
    figures = [(column, result.columns[column.key]) for column in _COLUMNS]
    return table_of("discrepancy", _SHEET, [(EXPERT, result.ids), *figures])


ANALYSIS: Analysis[DiscrepancySettings, Discrepancy] = Analysis(
    key="discrepancy",
    settings=DiscrepancySettings,
    switches=["discrepancy"],
    run=lambda basis, _: Discrepancy(basis.panel),
    sheet_names=[_SHEET],
    sheets=lambda result: [ResultSheet(_SHEET, _SHEET, _NOTE, [discrepancy_table(result)])],
    sections=lambda result: (
        [Section(_SHEET, [_NOTE, discrepancy_table(result)])] * (len(result.ids) > 1)
    ),
)
