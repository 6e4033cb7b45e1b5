"""A run's findings in a few plain sentences."""

from collections.abc import Callable, Collection
from itertools import compress
from typing import TYPE_CHECKING, Literal

import numpy as np

from cmcore.analyses.decision_maker import DecisionMaker
from cmcore.analyses.experts import SIGNIFICANCE, ExpertScores
from cmcore.analyses.panels import most_weight, target_weights
from cmcore.kernel.pooled import SeedFit
from cmcore.problems import Problem
from cmcore.study.panels import Groups, panel_name
from cmcore.words import listed

if TYPE_CHECKING:
    from cmcore.analyses.run import Results

# On fewer, hardly any decision maker could fail the test.
_FEW_SEEDS = 5
# A decision maker of one expert has that expert's score, but for rounding.
_CLEARLY_ABOVE = 1 + 1e-6
_MOST_NAMED = 3
_UNSCORED = "has too few seeds for a score"


def opening_lines(results: "Results", name: str = "") -> list[str]:
    """About a run's first decision maker. Each further analysis adds a line of its own."""
    name, dm = name or results.first.rule.name, results.first
    accuracy = _accuracy_by_panel if results.panel.is_divided else accuracy_sentence
    lines = [
        [accuracy(name, dm), no_accurate_expert(results), outscored_sentence(name, results)],
        [weights_sentence(name, results), gaps_sentence(name, dm)],
        [slips_sentence(results.slips), cut_sample_sentence(results)],
    ]
    return [" ".join(filter(None, sentences)) for sentences in lines]


def no_accurate_expert(results: "Results", written: Callable[[str], str] = str) -> str:
    if results.panel.is_divided:
        return _no_accurate_expert_by_panel(results)
    return _no_accurate_expert(results.experts, written)


def outscored_sentence(name: str, results: "Results") -> str:
    return (_outscored_by_panel if results.panel.is_divided else _outscored)(name, results)


def weights_sentence(name: str, results: "Results") -> str:
    return (_weight_by_panel if results.panel.is_divided else weight_sentence)(name, results.first)


def accuracy_sentence(name: str, dm: DecisionMaker) -> str:
    finding = _accuracy(dm.pooled.everyone)
    if finding == _UNSCORED:
        return f"The decision maker {name} {finding}: its accuracy is unknown."
    scores = f"calibration {dm.calibration:.4g}, information {dm.information_seed:.4g}"
    return f"The decision maker {name} {finding}: {scores}."


def accuracy_of(fit: SeedFit) -> Literal["unscored", "fails", "few", "passes"]:
    if np.isnan(fit.calibration):
        return "unscored"
    if fit.calibration < SIGNIFICANCE:
        return "fails"
    return "few" if fit.bin_counts.sum() < _FEW_SEEDS else "passes"


def _accuracy(fit: SeedFit) -> str:
    seeds = int(fit.bin_counts.sum())
    return {
        "unscored": _UNSCORED,
        "fails": "is not statistically accurate on the seeds",
        "few": f"has too few seeds ({seeds}) to show that it is statistically accurate",
        "passes": "is statistically accurate on the seeds",
    }[accuracy_of(fit)]


def _accuracy_by_panel(name: str, dm: DecisionMaker) -> str:
    """A sentence for each finding, the worst first."""
    fits = dm.pooled.by_subpanel
    found: dict[str, list[Groups]] = {}
    for groups in sorted(fits, key=lambda groups: np.nan_to_num(fits[groups].calibration, nan=-1)):
        finding = _accuracy(fits[groups]) if fits[groups].is_formed else "gives nobody any weight"
        found.setdefault(finding, []).append(groups)
    sentences = ["Each target is pooled over its own panel."]
    for finding, panels in found.items():
        who = f"The decision maker {name}" if len(sentences) == 1 else "It"
        ends = [fits[groups].calibration for groups in (panels[0], panels[-1])]
        span = " to ".join(dict.fromkeys(f"{end:.4g}" for end in ends))
        scores = "" if np.isnan(ends[0]) else f": calibration {span}"
        sentences.append(f"{who} {finding} in {some_panels(panels, fits)}{scores}.")
    return " ".join(sentences)


def some_panels(some: Collection[Groups], every: Collection[Groups]) -> str:
    if len(some) == len(every) > 1:
        return "both panels" if len(some) == 2 else f"all {len(some):,} panels"
    names = listed((panel_name(groups) for groups in every if groups in some), _MOST_NAMED)
    if len(some) > _MOST_NAMED:
        return f"{len(some):,} of {len(every):,} panels ({names})"
    return f"the panel{'s' * (len(some) > 1)} {names}"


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
    return f"{name} gives weight to {count}, most to {most_weight(weights, ids)}."


def _weight_by_panel(name: str, dm: DecisionMaker) -> str:
    """Only where an answer rests on one expert: the sheet Panels has the rest."""
    fits = dm.pooled.by_subpanel
    weighted = {groups: np.flatnonzero(target_weights(dm.pooled, groups)) for groups in fits}
    alone = {groups: experts[0] for groups, experts in weighted.items() if len(experts) == 1}
    if not alone:
        return ""
    ids = {dm.study.expert_ids[expert] for expert in alone.values()}
    who = f"expert {ids.pop()}" if len(ids) == 1 else "a single expert"
    return f"{name} gives {who} all the weight in {some_panels(alone, fits)}."


def _no_accurate_expert(experts: ExpertScores, written: Callable[[str], str]) -> str:
    highest = np.fmax.reduce(experts.calibration)
    if not highest < SIGNIFICANCE:
        return ""
    shown, _ = told_apart(highest, SIGNIFICANCE)
    return f"No expert is statistically accurate: the highest calibration is {written(shown)}."


def _no_accurate_expert_by_panel(results: "Results") -> str:
    fits, scores = results.first.pooled.by_subpanel, results.experts.calibration
    poor = [
        groups
        for groups, fit in fits.items()
        if np.fmax.reduce(scores[fit.weighting.members], initial=np.nan) < SIGNIFICANCE
    ]
    return f"No expert is statistically accurate in {some_panels(poor, fits)}." if poor else ""


def _outscored(name: str, results: "Results") -> str:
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
    own, *theirs = told_apart(dm.combined, *ahead.values())
    return (
        f"{name} scores below {' and '.join(ahead)}: "
        f"its combined score is {own}, against {' and '.join(theirs)}."
    )


def _outscored_by_panel(name: str, results: "Results") -> str:
    fits, equal = (dm.pooled.by_subpanel for dm in (results.first, results.equal_weights))
    scores = np.nan_to_num(results.experts.combined)
    rivals = {
        "equal weights": {groups: fit.combined for groups, fit in equal.items()},
        "its best expert": {g: (scores * fit.weighting.members).max() for g, fit in fits.items()},
    }
    behind = {
        who: [g for g, fit in fits.items() if theirs[g] > fit.combined * _CLEARLY_ABOVE]
        for who, theirs in rivals.items()
    }
    parts = [f"below {who} in {some_panels(some, fits)}" for who, some in behind.items() if some]
    return f"{name} scores {', and '.join(parts)}." if parts else ""


def cut_sample_sentence(results: "Results") -> str:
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


def slips_sentence(slips: list[Problem]) -> str:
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


def told_apart(first: float, *others: float) -> list[str]:
    """To three digits, or as many more as it takes for the first to look unlike the others."""
    for digits in range(3, 16):
        texts = [f"{value:.{digits}g}" for value in (first, *others)]
        if texts[0] not in texts[1:]:
            break
    return texts
