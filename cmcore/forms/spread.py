"""The panel's answer to each target, as a later round's forms show it.

It follows the rules of the feedback page. A median, least or greatest of the answers would be one
expert's own number, so it is their pool. That has equal weights, as performance often gives one
expert all the weight, and it is shown only where at least two others answered.
"""

import math
from dataclasses import replace

import numpy as np

from cmcore.analyses.decision_maker import decision_maker
from cmcore.study.checks import checked_answers
from cmcore.study.panels import invited
from cmcore.study.study import Study

_FEWEST_OTHERS = 2


class Spread:
    """Of the included experts and items of a study, whose answers to targets must be sound."""

    def __init__(self, study: Study) -> None:
        # An answer from outside the panel gets no weight, but would still set the range.
        targets = study.without(items=study.seed_ids)
        values = np.where(invited(targets)[:, :, None], targets.values, np.nan)
        targets = replace(targets, values=values, history={})
        self._pooled: dict[str, list[float | None]] = {}
        self._answered: dict[str, set[str]] = {}
        if np.isnan(values).all():
            return
        answered, experts = checked_answers(targets).answered, np.array(targets.expert_ids)
        pooled = decision_maker(targets, weights="equal").quantile_array
        for n, item in enumerate(targets.item_ids):
            self._answered[item] = set(experts[answered[:, n]].tolist())
            self._pooled[item] = _rounded(pooled[n])

    def for_expert(self, expert: str, item: str) -> list[float | None]:
        """By level. Empty if it is not safe to show."""
        answered = self._answered.get(item, set())
        return self._pooled[item] if len(answered) - (expert in answered) >= _FEWEST_OTHERS else []


def _rounded(quantiles: np.ndarray) -> list[float | None]:
    """To three digits, or more where that leaves under two for the gap to a neighbour."""
    known = quantiles[~np.isnan(quantiles)]

    def rounded(value: float) -> float:
        gap = min((abs(value - other) for other in known if other != value), default=math.inf)
        finest = min(abs(value) / 100 or math.inf, gap / 10)
        return round(value, -math.floor(math.log10(finest))) if finest < math.inf else value

    return [None if math.isnan(value) else rounded(value) for value in quantiles.tolist()]
