"""How far each expert is from the panel."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from cmcore.analyses.experts import mean_over_answers
from cmcore.analyses.options import panel_with
from cmcore.display.tables import (
    EXPERT,
    Column,
    ResultSheet,
    Table,
    data_frame,
    table_of,
)
from cmcore.kernel.panel import Panel
from cmcore.kernel.piecewise import divergence
from cmcore.kernel.pooling import Pool, RangedBlock
from cmcore.study.answers import quietly
from cmcore.study.settings import Rule
from cmcore.study.study import Study

if TYPE_CHECKING:
    import pandas as pd


@quietly
def discrepancy_columns(panel: Panel) -> dict[str, np.ndarray]:
    everyone = np.ones((len(panel.study.experts), 1))
    by_block = [
        divergence(
            block.quantiles,
            Pool(RangedBlock(block), Rule(weights="equal"), everyone).quantiles,
            *block.range,
            block.levels,
        )
        for block in panel.blocks
    ]
    return {
        "discrepancy_all": mean_over_answers(panel.blocks, by_block),
        "discrepancy_seed": mean_over_answers([panel.seeds], by_block[:1]),
    }


def discrepancy(study: Study, **options: Any) -> "pd.DataFrame":
    """Each expert's mean KL(expert ‖ equal-weight decision maker), on all items and on seeds."""
    panel = panel_with(study, options)
    return data_frame(discrepancy_columns(panel), panel.study.expert_ids, "expert")


def discrepancy_table(experts: Sequence[str], discrepancy: Mapping[str, np.ndarray]) -> Table:
    headers = {"discrepancy_all": "Discrepancy (all)", "discrepancy_seed": "Discrepancy (seeds)"}
    columns = [(Column(key, header, "score"), discrepancy[key]) for key, header in headers.items()]
    return table_of("discrepancy", "Discrepancy", [(EXPERT, experts), *columns])


def discrepancy_sheet(experts: Sequence[str], discrepancy: Mapping[str, np.ndarray]) -> ResultSheet:
    note = (
        "How far each expert is from the equal-weight decision maker, as mean relative "
        "information. It is the yardstick for robustness: divergences well below these are small "
        "beside the disagreement among the experts."
    )
    return ResultSheet(
        "Discrepancy", "Discrepancy", note, [discrepancy_table(experts, discrepancy)]
    )
