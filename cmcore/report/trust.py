"""How far to trust the findings, in plain words that claim no more than the numbers do."""

from collections.abc import Iterator, Sequence
from itertools import compress

import numpy as np

from cmcore.analyses import headline
from cmcore.analyses.cross_validation import CrossValidation
from cmcore.analyses.experts import SIGNIFICANCE
from cmcore.analyses.influence import Moves, QuantityMove
from cmcore.analyses.leaving_out import Robustness
from cmcore.analyses.outcomes import Outcome
from cmcore.analyses.panels import target_weights
from cmcore.analyses.run import Results
from cmcore.display.naming import maker_label, question_of
from cmcore.display.tables import Findings, Part, Section
from cmcore.display.text import number
from cmcore.kernel.pooled import SeedFit
from cmcore.report.figures import equal_beside
from cmcore.study.panels import Groups
from cmcore.study.settings import PERFORMANCE_WEIGHTS, Rule
from cmcore.study.study import level_label
from cmcore.words import counted, listed

_IT = "The pooled answer"
_TEST = "the test on questions with known answers"
_VERDICTS = {
    "fails": f"fails {_TEST}",
    "unscored": "is not tested on questions with known answers",
    "few": "is tested on too few questions with known answers to tell whether it is accurate",
    "passes": f"passes {_TEST}",
}
_BY_PERFORMANCE = "weighted by how well each did on test questions with known answers"
_WEIGHTED = {
    "equal": "all with the same weight",
    "user": "with weights that the analyst chose",
    "best": "by taking the expert who did best on test questions with known answers",
    "bayes": "by a Bayesian rule that learns from test questions with known answers",
}
_HOW_TO_READ = (
    "A seed is a test question, and a target one whose answer is not known. “5 (2 to 9)” is a "
    "middle estimate and its range, from the lowest to the highest quantile that was asked. Moves "
    "are compared as shares of the span of all answers to the question."
)
# The analyses whose own sentence is plain enough, and the question that each answers.
_TOLD_AS_THEY_ARE = {
    "random_experts": "Are some experts really better than others?",
    "rounds": "Did the experts change their minds?",
}


def how_pooled(results: Results) -> str:
    rule = results.first.rule
    whose = f"the judgments of the group {rule.group}" if rule.group else "the experts' judgments"
    how = f"combines {whose}, {_WEIGHTED.get(rule.weights, _BY_PERFORMANCE)}"
    if len(results.study.experts) == 1:
        how = "is the judgment of the study's only expert"
    return f"{_IT} {how}. The tables and figures call it {maker_label(rule, results.study)}."


def caution(results: Results) -> str:
    """The verdict on accuracy, and whatever else a reader of one screen must know."""
    found, alone = _verdicts(results), _panels_of_one(results)
    sentences = [_verdict_sentence(results)]
    if "fails" in found:
        sentences.append("So its ranges and chances cannot be taken at face value.")
    if len(results.study.experts) == 1 or len(alone) == len(results.first.pooled.by_subpanel) == 1:
        sentences.append("It rests on one expert alone.")
    elif alone:
        sentences.append("Some of it rests on one expert alone.")
    cv = results.further.get("cross_validation")
    if cv and cv.rule == results.first.rule and cv.outcome == "lose to":
        sentences.append(
            "On questions that its weights were not fitted to, equal weights did better on average."
        )
    if results.slips:
        sentences.append("Some of the input may hold slips.")
    return " ".join(sentences)


def trust_section(results: Results) -> Section:
    leads, sentences = zip(*((lead, said) for lead, said in _points(results) if said), strict=True)
    parts: list[Part] = [Findings(sentences, leads)]
    if results.study.target_ids and len(results.study.experts) > 1:
        parts.append(_HOW_TO_READ)
    return Section("How far to trust them", parts)


def _points(results: Results) -> Iterator[tuple[str, str]]:
    further = results.further
    yield "Is it accurate?", _accuracy(results)
    yield "Whose judgment is it?", _whose(results)
    yield "Does the weighting matter?", _against_equal_weights(results)
    if (cv := further.get("cross_validation")) or _is_fitted(results):
        yield "Would the weights work on new questions?", _out_of_sample(cv, results)
    for key, noun in [("experts", "expert"), ("items", "test question")]:
        if cases := (further.get("robustness") or {}).get(key):
            yield f"Does it hang on one {noun}?", _influence(cases, noun, results)
    for analysis, result in results.done:
        if analysis.key in _TOLD_AS_THEY_ARE:
            yield _TOLD_AS_THEY_ARE[analysis.key], analysis.sentence(result)
    yield "Is the input sound?", headline.slips_sentence(results.slips)
    yield "What does it not say?", _limits(results)


def _is_fitted(results: Results) -> bool:
    """To the seeds that it is scored on. The Bayesian pool leaves each out of its own fit."""
    return results.first.rule.weights in PERFORMANCE_WEIGHTS and len(results.study.experts) > 1


def _verdicts(results: Results) -> dict[str, list[Groups]]:
    """The panels that get each verdict, the worst first. Without panels, that is everyone."""
    fits = results.first.pooled.by_subpanel
    found = {
        verdict: [groups for groups, fit in fits.items() if headline.accuracy_of(fit) == verdict]
        for verdict in _VERDICTS
    }
    return {verdict: panels for verdict, panels in found.items() if panels}


def _verdict_sentence(results: Results) -> str:
    fits, sentences = results.first.pooled.by_subpanel, list[str]()
    for verdict, panels in _verdicts(results).items():
        where = f" in {headline.some_panels(panels, fits)}" if results.panel.is_divided else ""
        sentences.append(f"{'It' if sentences else _IT} {_VERDICTS[verdict]}{where}.")
    return " ".join(sentences)


def _accuracy(results: Results) -> str:
    dm, sentences = results.first, [_verdict_sentence(results)]
    if not results.panel.is_divided and not np.isnan(dm.calibration):
        score, _ = headline.told_apart(dm.calibration, SIGNIFICANCE)
        sentences += [
            _hits(dm.pooled.everyone),
            f"Its score, the calibration, is {_as_written(score)}; below {SIGNIFICANCE} fails.",
        ]
    if "passes" in _verdicts(results) and _is_fitted(results):
        sentences.append("It was fitted to those same questions, which flatters it.")
    sentences.append(headline.no_accurate_expert(results, _as_written))
    sentences.append(headline.cut_sample_sentence(results))
    return " ".join(filter(None, sentences))


def _as_written(digits: str) -> str:
    """A 16th digit would be noise: 0.6830000000000001."""
    return number(float(digits), 15)


def _hits(fit: SeedFit) -> str:
    counts, levels = fit.bin_counts.astype(int), fit.batch.panel.seeds.levels
    if len(levels) < 2:
        return ""
    total, width = int(counts.sum()), levels[-1] - levels[0]
    return (
        f"Its {100 * width:.4g}% range held the true value on {counts[1:-1].sum()} of "
        f"{counted(total, 'question')}, where about {total * width:.0f} would be right."
        + _lopsided(counts, levels)
    )


def _lopsided(counts: np.ndarray, levels: tuple[float, ...]) -> str:
    """Wide ranges can hold every true value and still fail, by lying to one side."""
    if 0.5 not in levels:
        return ""
    above = counts[levels.index(0.5) + 1 :].sum()
    return f" The true value was above the middle estimate on {above}; half would be right."


def _panels_of_one(results: Results) -> set[Groups]:
    dm = results.first
    if not results.panel.is_divided:
        return {()} if (dm.expert_weights > 0).sum() == 1 else set()
    panels = dm.pooled.by_subpanel
    return {groups for groups in panels if (target_weights(dm.pooled, groups) > 0).sum() == 1}


def _whose(results: Results) -> str:
    sentences = [headline.weights_sentence(_IT, results)]
    if results.panel.is_divided:
        sentences.insert(0, "Each target is pooled over its own panel of experts: see Panels.")
    elif _panels_of_one(results):
        sentences.append("So its ranges are that expert's own, and show no disagreement.")
    return " ".join(filter(None, [*sentences, headline.gaps_sentence(_IT, results.first)]))


def _against_equal_weights(results: Results) -> str:
    dm, equal = results.first, results.equal_weights
    if dm is equal or len(results.study.experts) == 1:
        return ""
    sentences: list[str] = []
    if (moves := Moves.between(dm.pooled, equal.pooled)) and moves.answered.any():
        unmoved = "With equal weights, no target changes."
        sentences += _moves(moves, ["with equal weights"]) if moves.size.any() else [unmoved]
        sentences = _with_quantities(sentences, moves.is_upset, results)
    if results.panel.is_divided:
        sentences.append(headline.outscored_sentence(_IT, results))
    elif not np.isnan(dm.combined + equal.combined):
        own, theirs = dm.combined, equal.combined
        texts = (
            [f"{own:.3g}"] * 2
            if np.isclose(own, theirs, 1e-6, 0)
            else headline.told_apart(own, theirs)
        )
        how = (
            "as well as"
            if texts[0] == texts[1]
            else "better than"
            if own > theirs
            else "worse than"
        )
        figures = " against ".join(map(_as_written, texts))
        sentences.append(
            f"On the test questions the pooled answer scores {how} equal weights: {figures}, by a "
            "score that rewards ranges that are both accurate and narrow."
        )
    return " ".join(filter(None, sentences))


def _with_quantities(of_targets: list[str], says_yes: bool, results: Results) -> list[str]:
    """The quantities lead the findings, and may move far more than any of their targets."""
    name, beside = results.first.rule.name, equal_beside(results)
    moves = [QuantityMove(own[name], own[eq]) for own in _quantities(results) for eq in beside]
    if not moves:
        return _only_on_targets(of_targets, says_yes, results)
    most = max(moves, key=lambda move: (move.is_outside, move.size))
    before, after = most.in_words
    said = f"“{question_of(most.before.item)}” goes from {before} to {after}"
    said += ", so its middle estimate leaves its range" * most.is_outside
    if most.is_outside and not says_yes:
        return [f"Yes: with equal weights, {said}.", *of_targets]
    return [*of_targets, f"Of the findings worked out from the targets, {said}."]


def _quantities(results: Results) -> list[dict[str, Outcome]]:
    """Those that the first decision maker has an answer on, each by decision maker."""
    name, targets = results.first.rule.name, results.exact_outcomes
    derived = results.derived_outcomes.items()
    return [own for id_, own in derived if id_ not in targets and own[name].curve]


def _only_on_targets(sentences: list[str], says_yes: bool, results: Results) -> list[str]:
    """Says first what was not tested, unless the answer is yes already."""
    if not (ids := [own[results.first.rule.name].id for own in _quantities(results)]):
        return sentences
    limit = (
        f"This was tested on the targets, not on {listed(ids, 4)}: what is worked out from them "
        "may move more."
    )
    return [*sentences, limit] if says_yes else [limit, *sentences]


def _out_of_sample(cv: CrossValidation | None, results: Results) -> str:
    if cv is None:
        return "That was not tested. A cross-validation would show it."
    tried = "Weights were fitted on some test questions and scored on the others."
    if cv.rule != results.first.rule:
        tried = f"{_other_maker(cv.rule, results)} {tried}"
    doubt = " So this study does not show that they are better." * (cv.outcome != "beat")
    return f"{tried} {cv.verdict}{doubt}"


def _other_maker(rule: Rule, results: Results) -> str:
    return f"This was tested on {maker_label(rule, results.study)}, not on the answer above."


def _influence(cases: Robustness, noun: str, results: Results) -> str:
    divergences, sentences = cases.single_divergences, []
    if cases.rule != results.first.rule:
        sentences.append(_other_maker(cases.rule, results))
    if lost := [id_ for id_, own in zip(cases.ids, divergences, strict=True) if np.isnan(own)]:
        which = f"{noun} {lost[0]}" if len(lost) == 1 else f"any one of {listed(lost, 4)}"
        where = " in one panel or more" if cases.is_divided else ""
        return " ".join([*sentences, f"Yes: without {which}, no answer can be formed{where}."])
    if (moves := cases.moves) and moves.answered.any():
        conditions = [f"without {noun} {id_}" for id_ in cases.ids]
        unmoved = f"No target changes when any one {noun} is left out."
        moved = list(_moves(moves, conditions)) if moves.size.any() else [unmoved]
        sentences += _only_on_targets(moved, moves.is_upset, results)
    if divergences.max() > 0:
        id_, most = cases.ids[int(divergences.argmax())], float(divergences.max())
        sentences.append(f"Over all questions, the change is largest without {noun} {id_}.")
        sentences.append(cases.yardstick(most))
    elif not (moves and moves.answered.any()):
        sentences.append(f"Leaving out any one {noun} changes none of the answers that remain.")
    return " ".join(sentences)


def _moves(moves: Moves, conditions: Sequence[str]) -> Iterator[str]:
    """Whether the answer leaves its range, the largest move, and what is lost altogether.

    `conditions` has the words for each case.
    """
    lost, condition = np.isinf(moves.size), ""
    worst = int(lost.sum(axis=0).argmax())
    ids = listed((item.id for item in compress(moves.targets, lost[:, worst])), 4)
    if most := int(moves.outside.max()):
        of = counted(int(moves.answered.sum()), "target")
        condition = conditions[int(moves.outside.argmax())]
        yield f"Yes: {condition}, the middle estimate leaves its range on {most:,} of {of}."
    elif lost.any():
        yield f"Yes: {conditions[worst]}, there is no answer on {ids}."
    elif moves.has_medians:
        yield "No target's middle estimate leaves its range."
    if (sizes := np.where(lost, 0, moves.size)).any():
        target, case = divmod(int(sizes.argmax()), len(conditions))
        before, after = moves.in_words(target, case)
        what = moves.question(target)
        joint = " is" * (len(conditions) > 1)
        when = f"{joint} {conditions[case]}" * (conditions[case] != condition)
        yield f"The largest move{when}: {what} goes from {before} to {after}."
    if most and lost.any():
        yield f"There is no answer on {ids} {conditions[worst]}."


def _limits(results: Results) -> str:
    if not results.study.target_ids:
        return ""
    levels = results.study.levels
    said = (
        f"The experts gave nothing below their {level_label(levels[0])} or above their "
        f"{level_label(levels[-1])} values, so the study says little about rarer extremes."
    )
    if results.experts.n:
        said += " Doing well on test questions is evidence, not proof, of doing well on the others."
    return said
