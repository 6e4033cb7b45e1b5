"""A run's findings in a few plain sentences."""

from itertools import islice

import numpy as np

from cmcore.analyses.decision_maker import DecisionMaker
from cmcore.analyses.robustness import Robustness
from cmcore.analyses.run import Analysis

ACCURATE_FROM = 0.05


def headline(analysis: Analysis) -> list[str]:
    """At most five sentences, about the first decision maker."""
    name, dm = next(iter(analysis.decision_makers.items()))
    tested = [r for r in (analysis.item_robustness, analysis.expert_robustness) if r]
    sentences = [
        accuracy_sentence(name, dm),
        weight_sentence(name, dm),
        " ".join(map(sensitivity_sentence, tested)),
        *(test.verdict for test in (analysis.cross_validation, analysis.random_experts) if test),
    ]
    return [sentence for sentence in sentences if sentence]


def accuracy_sentence(name: str, dm: DecisionMaker) -> str:
    if np.isnan(dm.calibration):
        return f"The decision maker {name} has no seeds to be scored on: its accuracy is unknown."
    accurate = "is" if dm.calibration >= ACCURATE_FROM else "is not"
    return (
        f"The decision maker {name} {accurate} statistically accurate on the seeds: "
        f"calibration {dm.calibration:.4g}, information {dm.information_seed:.4g}."
    )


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


def sensitivity_sentence(robustness: Robustness) -> str:
    """About leaving out one at a time."""
    what = "seed" if robustness.leave_out == "items" else "expert"
    singles = slice(1, len(robustness.ids) + 1)
    apart = robustness.columns["divergence_all"][singles]
    name = robustness.rule.name
    case = int(np.argmax(apart))
    (id_,) = next(islice(robustness.left_out(), case + 1, None))
    if np.isnan(apart[case]):
        return f"Without {what} {id_}, {name} cannot be formed."
    if not apart[case]:
        return f"Leaving out any one {what} does not move {name}."
    calibration = robustness.columns["calibration"][case + 1]
    then = "" if np.isnan(calibration) else f", calibration then {calibration:.3g}"
    return f"{name} moves most without {what} {id_} (divergence {apart[case]:.2g}{then})."
