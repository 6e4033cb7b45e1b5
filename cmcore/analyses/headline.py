"""A run's findings in a few plain sentences."""

from itertools import compress
from typing import TYPE_CHECKING

import numpy as np

from cmcore.analyses.decision_maker import DecisionMaker
from cmcore.analyses.experts import SIGNIFICANCE, ExpertScores
from cmcore.problems import Problem
from cmcore.words import listed

if TYPE_CHECKING:
    from cmcore.analyses.run import Results

# On fewer, hardly any decision maker could fail the test.
_FEW_SEEDS = 5
# A decision maker of one expert has that expert's score, but for rounding.
_CLEARLY_ABOVE = 1 + 1e-6


def opening_lines(results: "Results") -> list[str]:
    """About a run's first decision maker. Each further analysis adds a line of its own."""
    name, dm = results.first.rule.name, results.first
    lines = [
        [accuracy_sentence(name, dm), _no_accurate_expert(results.experts), _outscored(results)],
        [weight_sentence(name, dm), gaps_sentence(name, dm)],
        [_slips_sentence(results.slips), _cut_sample(results)],
    ]
    return [" ".join(filter(None, sentences)) for sentences in lines]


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


def _no_accurate_expert(experts: ExpertScores) -> str:
    highest = np.fmax.reduce(experts.calibration)
    if not highest < SIGNIFICANCE:
        return ""
    shown, _ = _told_apart(highest, SIGNIFICANCE)
    return f"No expert is statistically accurate: the highest calibration is {shown}."


def _outscored(results: "Results") -> str:
    """Pooling by performance is only worth it if it does better than these two."""
    dm, experts = results.first, results.experts
    if np.isnan(dm.combined):
        return ""
    scores = np.where(dm.pooled.weighting.members, np.nan_to_num(experts.combined), 0)
    best = int(scores.argmax())
    rivals = {
        "equal weights": results.equal_weights.combined,
        f"its best expert, {experts.ids[best]}": scores[best],
    }
    ahead = {who: score for who, score in rivals.items() if score > dm.combined * _CLEARLY_ABOVE}
    if not ahead:
        return ""
    own, *theirs = _told_apart(dm.combined, *ahead.values())
    return (
        f"{dm.rule.name} scores below {' and '.join(ahead)}: "
        f"its combined score is {own}, against {' and '.join(theirs)}."
    )


def _cut_sample(results: "Results") -> str:
    experts = results.experts
    most = experts.seeds_answered.max()
    if results.study.settings.accuracy != "chi2" or not 0 < experts.n <= 0.75 * most:
        return ""
    ids = list(compress(experts.ids, experts.sets_n))
    who = f"{'Expert' if len(ids) == 1 else 'Experts'} {listed(ids, 4)}"
    return (
        f"{who} answered only {experts.n} of {len(results.panel.seeds.items)} seeds, so everyone "
        f"is scored as if on {experts.n}, which makes poor calibration look better."
    )


def _slips_sentence(slips: list[Problem]) -> str:
    answers = sum(slip.code == "far_answer" for slip in slips)
    kinds = [
        (answers, "answer", "far from the rest of the panel"),
        (len(slips) - answers, "realization", "far outside every answer"),
    ]
    parts = [
        f"{count:,} {noun}{' is' if count == 1 else 's are'} {where}"
        for count, noun, where in kinds
        if count
    ]
    slip = "a slip" if len(slips) == 1 else "slips"
    return f"{' and '.join(parts)}, which may be {slip}: see Checks." if parts else ""


def _told_apart(first: float, *others: float) -> list[str]:
    """To three digits, or as many more as it takes for the first to look unlike the others."""
    for digits in range(3, 17):
        texts = [f"{value:.{digits}g}" for value in (first, *others)]
        if texts[0] not in texts[1:]:
            break
    return texts
