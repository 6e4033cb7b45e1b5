"""A run's findings in a few plain sentences."""

from itertools import compress

import numpy as np

from cmcore.analyses.decision_maker import DecisionMaker
from cmcore.analyses.experts import SIGNIFICANCE
from cmcore.words import listed

# On fewer, hardly any decision maker could fail the test.
_FEW_SEEDS = 5


def opening_lines(name: str, dm: DecisionMaker) -> list[str]:
    """About a run's first decision maker. Each further analysis adds a line of its own."""
    weights = f"{weight_sentence(name, dm)} {gaps_sentence(name, dm)}".strip()
    return [accuracy_sentence(name, dm), weights]


def accuracy_sentence(name: str, dm: DecisionMaker) -> str:
    if np.isnan(dm.calibration):
        return f"The decision maker {name} has too few seeds for a score: its accuracy is unknown."
    seeds = int(dm.pooled.bin_counts.sum())
    if dm.calibration < SIGNIFICANCE:
        finding = "is not statistically accurate on the seeds"
    elif seeds < _FEW_SEEDS:
        finding = f"has too few seeds ({seeds}) to show that it is statistically accurate"
    else:
        finding = "is statistically accurate on the seeds"
    scores = f"calibration {dm.calibration:.4g}, information {dm.information_seed:.4g}"
    return f"The decision maker {name} {finding}: {scores}."


def gaps_sentence(name: str, dm: DecisionMaker) -> str:
    lacking = compress(dm.study.items, np.isnan(dm.range_array[:, 0]))
    targets = [item.id for item in lacking if item.realization is None]
    return f"{name} has no answer on {listed(targets, 4)}." if targets else ""


def weight_sentence(name: str, dm: DecisionMaker) -> str:
    weights, ids = np.nan_to_num(dm.expert_weights), dm.study.expert_ids
    weighted = [n for n in np.argsort(-weights, kind="stable") if weights[n] > 0]
    if not weighted:
        return ""
    if len(weighted) == 1:
        return f"{name} gives expert {ids[weighted[0]]} all the weight."
    count = f"{len(weighted)} of {len(ids)} experts"
    if np.ptp(weights[weighted]) < 1e-12:
        return f"{name} weighs {count} equally."
    most = ", ".join(f"{ids[n]} ({weights[n]:.0%})" for n in weighted[:3] if weights[n] >= 0.005)
    return f"{name} gives weight to {count}, most to {most}."
