"""The sheet on which results open: what the decision makers say of each target and quantity."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import compress

import numpy as np

from cmcore.analyses.drivers import QUANTITY
from cmcore.analyses.headline import opening_lines
from cmcore.analyses.outcomes import Outcome, decimals_for, shown_probabilities
from cmcore.analyses.run import Results
from cmcore.display.tables import (
    DECISION_MAKER,
    ITEM,
    QUESTION,
    UNIT,
    Column,
    ResultSheet,
    Table,
    Value,
    as_shown,
    plain_values,
)
from cmcore.study.study import level_label

FINDINGS = "Findings"
_CHANCES = "Chances of exceeding a threshold"
_MARKED = Column("overshoot", "Rests on the overshoot", "text")
_ERROR = Column("sampling_error", "Sampling error", "error")
_DRAWS = Column("draws", "Draws", "count")

# Of one target or quantity, by decision maker.
Outcomes = Mapping[str, Outcome]


def findings_sheet(results: Results) -> ResultSheet | None:
    """None for a study without targets."""
    if not (tables := findings_tables(results)):
        return None
    note = f"{opening_lines(results)[0]}\n{how_to_read(results)}"
    return ResultSheet(FINDINGS, results.study.settings.title or FINDINGS, note, tables)


def how_to_read(results: Results) -> str:
    note = (
        "A target's figures are exact. The experts gave nothing beyond their outer levels, so the "
        "tails come from the overshoot: figures that lie there, or owe much to them, are marked."
    )
    if simulations := results.further.get("simulation"):
        follows = "Each draw follows one expert, so that disagreement does not cancel."
        note += (
            " Quantities and scaled shares come from random draws. Their sampling error is the "
            "largest standard error of 5%, 50% and 95%, as a share of the span between those."
            f" {follows if simulations.first.follows_experts else ''}"
        )
    return note.rstrip()


def findings_tables(results: Results, only: str = "") -> list[Table]:
    """The quantities come first: they are what was asked for, and the targets their parts.

    `only` names one decision maker, in place of all.
    """
    shown, share_sets = shown_probabilities(results.study), {}
    exact, derived = (
        {id_: {only: own[only]} if only else own for id_, own in outcomes.items()}
        for outcomes in (results.exact_outcomes, results.derived_outcomes)
    )
    if simulations := results.further.get("simulation"):
        share_sets = simulations.first.derivation.share_sets
    quantities = [own for id_, own in derived.items() if id_ not in exact]
    tables = [
        _summary("findings_quantities", "Quantities", QUANTITY, quantities, shown),
        _summary("findings_targets", "Targets", ITEM, exact.values(), shown),
        _chances((exact | derived).values()),
    ]
    for number, (name, ids) in enumerate(share_sets.items(), 1):
        title = f"{name}, scaled to add up. {_median_sum([exact[id_] for id_ in ids])}".strip()
        scaled = [derived[id_] for id_ in ids]
        tables.append(_summary(f"findings_shares_{number}", title, ITEM, scaled, shown))
    return [table for table in tables if table.rows]


def _median_sum(as_asked: Sequence[Outcomes]) -> str:
    name = next(iter(as_asked[0]))
    total = sum(own[name].quantiles([0.5])[0] / own[name].item.whole for own in as_asked)
    whose = f" of {name}" * (len(as_asked[0]) > 1)
    return "" if np.isnan(total) else f"As asked, the medians{whose} add up to {total:.0%}"


def _summary(
    key: str, title: str, ids: Column, outcomes: Iterable[Outcomes], shown: Sequence[float]
) -> Table:
    labels = ["Mean", "SD", *map(level_label, shown)]
    columns = [ids, QUESTION, UNIT, DECISION_MAKER]
    columns += [*(Column(label.lower(), label, "value") for label in labels), _MARKED]
    is_sampled = key != "findings_targets"
    rows: list[Sequence[Value]] = []
    decimals, starts = [], []
    for by_maker in outcomes:
        starts += [len(rows)] if len(by_maker) > 1 else []
        decimals += [decimals_for(by_maker.values(), shown)] * len(by_maker)
        for naming, outcome in _named(by_maker):
            values = [outcome.mean, outcome.sd, *outcome.quantiles(shown).tolist()]
            low, high = outcome.outer
            marks = [*outcome.moments_from_tails, *(not low <= p <= high for p in shown)]
            marked = ", ".join(compress(labels, marks)) if outcome.curve else "(no answer)"
            if outcome.is_unsettled:
                marked = f"{marked} (Mean and SD hang on a few draws)".lstrip()
            sampling = plain_values([outcome.sampling_error, outcome.draws]) if is_sampled else []
            figures = as_shown(outcome.item, values if outcome.curve else [None] * len(values))
            rows.append((*naming, *figures, marked or None, *sampling))
    return Table(key, title, columns + [_ERROR, _DRAWS] * is_sampled, rows, starts, decimals)


def _named(by_maker: Outcomes) -> Iterator[tuple[tuple[Value, ...], Outcome]]:
    """The question stands once, on the first of its rows."""
    for n, (name, outcome) in enumerate(by_maker.items()):
        item = outcome.item
        yield (item.id, (n == 0 and item.question) or None, item.unit or None, name), outcome


def _chances(outcomes: Iterable[Outcomes]) -> Table:
    columns = [Column("id", "Item or quantity", "text"), QUESTION, UNIT, DECISION_MAKER]
    columns += [Column("threshold", "Above", "value"), Column("chance", "Chance", "chance")]
    columns += [_ERROR, _MARKED]
    rows: list[Sequence[Value]] = []
    starts, title = [], _CHANCES
    for by_maker in outcomes:
        first = next(iter(by_maker.values()))
        if (item := first.item).shares and item.thresholds and first.draws:
            title = f"{_CHANCES}, with shares scaled to add up"
        for n, threshold in enumerate(as_shown(item, item.thresholds)):
            starts += [len(rows)] if len(by_maker) > 1 else []
            for naming, outcome in _named(by_maker):
                chance, (low, high) = outcome.chances[n], outcome.within_levels
                # Where no draw is above, or all are, the chance is known to about one draw.
                error = np.sqrt(max(chance * (1 - chance) * outcome.draws, 1)) / (
                    outcome.draws or np.nan
                )
                is_within = low <= item.thresholds[n] <= high
                marked = "(no answer)" if not outcome.curve else None if is_within else "yes"
                rows.append((*naming, threshold, *plain_values([chance, error]), marked))
    return Table("findings_chances", title, columns, rows, starts)
