"""What the client reads first: the findings in words, in a picture and in numbers."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from cmcore.analyses.experts import SIGNIFICANCE
from cmcore.analyses.outcomes import Outcome, decimals_for, exact_outcomes
from cmcore.analyses.run import Results
from cmcore.display.naming import question_of, with_unit
from cmcore.display.tables import (
    QUESTION,
    UNIT,
    Column,
    Findings,
    Part,
    Section,
    Table,
    as_shown,
    plain_values,
    without_columns,
)
from cmcore.display.text import numbers
from cmcore.plot.outcomes import rounded_quantiles, told_levels
from cmcore.report import figures
from cmcore.report.trust import caution, how_pooled
from cmcore.results.findings import findings_tables
from cmcore.study.study import level_label
from cmcore.words import counted

_MOST_TOLD = 4


def findings_section(results: Results) -> Section:
    if not (outcomes := _outcomes(results, results.first.rule.name)):
        return Section("Findings", _about_the_experts(results))
    quantities = [own for own in outcomes if own.id not in results.exact_outcomes]
    told = (quantities or outcomes)[:_MOST_TOLD]
    points = [(f"{question_of(own.item)}:", _finding(own)) for own in told]
    leads, sentences = zip(*points, ("How far to trust this:", caution(results)), strict=True)
    note = (
        f"{how_pooled(results)} The true value is as likely to lie above a middle estimate as "
        "below it. The chances are the experts' judgment."
    )
    if len(told) < len(outcomes):
        which = "Those worked out from the answers" if quantities else f"The first {len(told)}"
        if len(told) < len(quantities):
            which = f"Of the {len(quantities):,} worked out from the answers, {len(told)}"
        note += f" There are {len(outcomes):,} findings. {which} are spelled out above; "
        note += "the section The findings in numbers has them all."
    drawn = figures.side_by_side(results, outcomes) if any(own.curve for own in outcomes) else []
    return Section("Findings", [Findings(sentences, leads), note, *drawn])


def _outcomes(results: Results, name: str) -> list[Outcome]:
    """The quantities from the last, as a total follows its parts; then the targets."""
    exact, derived = results.exact_outcomes, results.derived_outcomes
    ids = [*reversed([id_ for id_ in derived if id_ not in exact]), *exact]
    return [(derived.get(id_) or exact[id_])[name] for id_ in ids]


def _finding(outcome: Outcome) -> str:
    if not outcome.curve:
        return "there is no answer, as the experts who count gave none."
    levels, item = told_levels([outcome]), outcome.item
    low, middle, high = rounded_quantiles(outcome, levels)
    sentence = f"the middle estimate is {with_unit('{}', [middle], item)}"
    if low != high:
        chance = f"{100 * (levels[-1] - levels[0]):.4g}%"
        article = "an" if chance.startswith("8") else "a"
        between = with_unit("{} and {}", [low, high], item)
        sentence += f", with {article} {chance} chance of lying between {between}"
    if outcome.sd and middle in (low, high) and levels[0] < 0.5 < levels[-1]:
        # The quantiles of a comparison, or of a rare loss, say little.
        mean = numbers([outcome.mean], 3, item.shown_as_percent)
        sentence += f". Its mean is {with_unit('{}', mean, item)}"
    return " ".join([f"{sentence}.", *_chances(outcome)])


def _chances(outcome: Outcome) -> Iterator[str]:
    """Beyond the experts' outer levels, only a bound is theirs."""
    item, (low, high) = outcome.item, outcome.within_levels
    for threshold, chance in list(zip(item.thresholds, outcome.chances, strict=True))[:2]:
        words = f"about {chance:.0%}" if 0.01 <= chance <= 0.99 else f"about {chance:.2%}"
        if threshold > high:
            words = f"at most {level_label(round(1 - outcome.outer[1], 12))}"
        elif threshold < low:
            words = f"at least {level_label(round(1 - outcome.outer[0], 12))}"
        value = with_unit("{}", numbers([threshold], 12, item.shown_as_percent), item)
        yield f"The chance of more than {value} is {words}."


def _about_the_experts(results: Results) -> list[Part]:
    scores = results.experts.calibration[~np.isnan(results.experts.calibration)]
    sentences = [
        "This study has no targets: every question has a known answer. So it shows how well the "
        "experts judge their own uncertainty, alone and pooled."
    ]
    if len(scores):
        failing = int((scores < SIGNIFICANCE).sum())
        verb = "fails" if failing == 1 else "fail"
        sentences.append(
            f"Of {counted(len(scores), 'expert')} with a score, {failing or 'none'} {verb} the "
            "test of whether true values fall in their ranges as often as they say."
        )
    drawn = [figures.of_scores(results, figures.shown_makers(results))] * (len(scores) > 1)
    return [Findings([*sentences, caution(results)]), how_pooled(results), *drawn]


def numbers_section(results: Results) -> Iterator[Section]:
    name, levels = results.first.rule.name, results.study.levels
    if not (outcomes := _outcomes(results, name)):
        return
    lowest = level_label(levels[0])
    note = f"The true value has a {lowest} chance of lying below the number under {lowest}"
    note += ", and so on." if len(levels) > 1 else "."
    if any(own.item.shares and own.draws for own in outcomes):
        note += " Shares are scaled to add up in every draw; their middle estimates need not."
    tables = [_answer_table(results, outcomes)]
    for table in findings_tables(results, only=name):
        if table.key == "findings_chances":
            tables.append(without_columns(table, "decision_maker"))
            note += (
                " A chance that rests on the overshoot lies beyond what the experts were asked, "
                "and follows from a convention of the method."
            )
    yield Section("The findings in numbers", [note, *tables])


def _answer_table(results: Results, outcomes: Sequence[Outcome]) -> Table:
    """Equal weights stand beside the answer, to show how much it owes to the weighting."""
    levels, title = results.study.levels, "The pooled answer"
    labels = list(map(level_label, levels))
    columns = [Column("id", "Id", "text"), QUESTION, *(Column(s, s, "value") for s in labels)]
    columns += [UNIT, Column("note", "Note", "text")]
    beside: dict[str, Outcome] = {}
    if names := figures.equal_beside(results):
        beside = {own.id: own for own in _outcomes(results, names[0])}
    elif results.equal_weights is not results.first and len(results.study.experts) > 1:
        # Nothing was drawn for it, so it has no quantities and no scaled shares.
        exact = exact_outcomes(results.equal_weights)
        beside = {id_: own for id_, own in exact.items() if id_ not in results.derived_outcomes}
    if beside:
        title += ", and beside it the answer with equal weights"
        columns += [Column(f"equal {label}", f"Equal {label}", "value") for label in labels]
    rows, decimals = [], []
    for own in outcomes:
        item, both = own.item, [own, *filter(None, [beside.get(own.id)])]
        first, *others = (_within_levels(each, levels) for each in both)
        equal = others[0] if others else [None] * len(levels) * bool(beside)
        note = None if own.curve else "no answer"
        rows.append((item.id, item.question, *first, item.unit, note, *equal))
        decimals.append(decimals_for(both, levels))
    table = Table("answer", title, columns, rows, decimals=decimals)
    return replace(table, emphasis=[n for n, own in enumerate(outcomes) if _is_derived(own)])


def _is_derived(outcome: Outcome) -> bool:
    return bool(outcome.draws) and not outcome.item.shares


def _within_levels(outcome: Outcome, levels: Sequence[float]) -> list[float | None]:
    low, high = outcome.outer
    asked = [low <= level <= high for level in levels]
    return as_shown(outcome.item, plain_values(np.where(asked, outcome.quantiles(levels), np.nan)))
