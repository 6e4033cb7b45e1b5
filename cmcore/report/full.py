"""The report for the problem owner: the answer first, then what it rests on."""

from collections.abc import Iterator

import numpy as np

from cmcore.analyses.outcomes import decimals_for
from cmcore.analyses.run import Results
from cmcore.display.tables import (
    EXPERT,
    ITEM,
    QUESTION,
    UNIT,
    Column,
    Findings,
    Part,
    ResultSheet,
    Section,
    Table,
    as_shown,
    plain_values,
    without_columns,
)
from cmcore.report import figures
from cmcore.report.document import Document
from cmcore.report.rationales import with_rationales
from cmcore.results.findings import FINDINGS, findings_tables, how_to_read
from cmcore.results.record import checks_table, record_sheet
from cmcore.results.sheets import quantiles_sheet, scores_sheet, weights_sheet
from cmcore.study.study import Item, Study, level_label

_MOST_NOTES, _MOST_EXPERT_FIGURES = 200, 4


def report_page(results: Results, title: str, names: bool) -> Document:
    sections = [
        _answer(results),
        *_findings(results),
        *_further(results, leading=True),
        _scores(results, names),
        _weights(results),
        *_further(results, leading=False),
        *_items(results),
        *_appendices(results),
    ]
    return Document(title, f"Structured expert judgment: {study_size(results.study)}.", sections)


def study_size(study: Study) -> str:
    sizes = {"expert": study.experts, "seed": study.seed_ids, "target": study.target_ids}
    return ", ".join(f"{len(of):,} {noun}{'s' * (len(of) != 1)}" for noun, of in sizes.items())


def _further(results: Results, leading: bool) -> Iterator[Section]:
    for analysis, result in results.done:
        yield from analysis.sections(result) if analysis.leads == leading else ()


def _findings(results: Results) -> Iterator[Section]:
    """Of the first decision maker. The figures above have the others."""
    name = results.first.rule.name
    tables = findings_tables(results, only=name)
    if tables := [without_columns(table, "decision_maker", "draws") for table in tables]:
        yield Section(f"{FINDINGS}, according to {name}", [how_to_read(results), *tables])


def _answer(results: Results) -> Section:
    study = results.study
    parts: list[Part] = [Findings(results.headline)]
    if study.target_ids:
        parts += [_targets_table(results), *figures.side_by_side(results)]
    else:
        parts.append("This study has no targets: every item has a realization.")
    lowest = level_label(study.levels[0])
    parts.append(
        "A decision maker (DM) pools the experts' distributions. Seeds are questions with a known "
        "answer, the realization, on which experts and DMs are scored; targets are the questions "
        f"of interest. A {lowest} quantile is the value that the true one has a {lowest} chance "
        "of lying below."
    )
    return Section("The answer", parts)


def _targets_table(results: Results) -> Table:
    """Equal weights stand beside the answer, to show how much it owes to the weighting."""
    study, dm, equal = results.study, results.first, results.equal_weights
    labels = list(map(level_label, study.levels))
    title = f"The targets, according to {dm.rule.name}"
    columns = [ITEM, QUESTION]
    columns += [Column(label, label, "value") for label in labels]
    columns += [UNIT, Column("note", "", "text")]
    if equal is not dm:
        title += " and to equal weights"
        columns += [Column(f"equal {label}", f"Equal {label}", "value") for label in labels]
    both = (plain_values(maker.quantile_array) for maker in (dm, equal))
    rows = [
        (
            item.id,
            item.question,
            *as_shown(item, own),
            item.unit,
            "no answer" if set(own) == {None} else "",
            *(as_shown(item, beside) if equal is not dm else ()),
        )
        for item, own, beside in zip(study.items, *both, strict=True)
        if item.realization is None
    ]
    decimals = [decimals_for(own.values(), study.levels) for own in results.exact_outcomes.values()]
    return Table("answer", title, columns, rows, decimals=decimals)


def _scores(results: Results, names: bool) -> Section:
    parts = _sheet_parts(scores_sheet(results))
    if names:
        columns = [EXPERT, Column("name", "Name", "text")]
        rows = [(expert.id, expert.name) for expert in results.study.experts]
        parts.insert(0, Table("names", "The experts", columns, rows))
    if results.experts.n:
        parts.append(figures.of_scores(results, figures.shown_makers(results)))
    return Section("Scores", parts)


def _weights(results: Results) -> Section:
    study, makers = results.study, figures.shown_makers(results)
    sheet = weights_sheet(results)
    parts: list[Part] = [sheet.note, sheet.tables[0]]
    for number, (name, dm) in enumerate(makers.items(), 1):
        if dm.rule.weights in ("global", "item"):
            parts.append(figures.of_alpha(number, name, dm))
        if dm.rule.weights == "item":
            parts.append(figures.of_weights(number, name, dm))
    weights = np.nan_to_num(results.first.expert_weights)
    heaviest = [n for n in np.argsort(-weights, kind="stable") if weights[n] >= 0.1]
    for n in heaviest if len(heaviest) <= _MOST_EXPERT_FIGURES else []:
        id_ = study.expert_ids[n]
        parts += figures.of_expert(study, id_, study.seed_ids, f"expert {n + 1} {id_}")
    return Section("Weights", parts)


def _items(results: Results) -> Iterator[Section]:
    study, makers = results.study, figures.shown_makers(results)
    experts = figures.shown_experts(results)
    targets, seeds = figures.shown_items(study)
    beyond = (
        "Left: each expert's and decision maker's quantiles. Right: the decision makers' whole "
        "distributions. Their far ends come from the overshoot, not from the experts."
    )
    inside = "Each expert's and decision maker's quantiles. The dashed line is the realization."
    for title, note, items, ids in [
        ("Targets", beyond, targets, study.target_ids),
        ("Seeds", inside, seeds, study.seed_ids),
    ]:
        if len(items) < len(ids):
            note += f" Only the first {len(items)} of {len(ids):,} {title.lower()} are drawn."
        if len(experts) < len(study.experts):
            note += f" Only the {len(experts)} experts with most weight, or best scores, are drawn."
        if len(makers) < len(results.decision_makers):
            note += f" Only the first {len(makers)} decision makers are drawn."
        if items:
            rows = {item.id: _asked(study, item, experts) for item in items}
            drawings = {i.id: figures.of_item(study, i, makers, rows[i.id]) for i in items}
            yield Section(title, with_rationales(study, note, ids, drawings))


def _asked(study: Study, item: Item, shown: list[str]) -> list[str]:
    """The experts of an item's Panel: a gap by design is not drawn as a missing answer."""
    asked = [expert.id for expert in study.experts if item.is_asked_of(expert)]
    return (
        asked if 0 < len(asked) <= len(shown) else [id_ for id_ in shown if id_ in asked] or shown
    )


def _appendices(results: Results) -> Iterator[Section]:
    sheet = quantiles_sheet(results.study, results.decision_makers)
    yield Section("All quantiles", _sheet_parts(sheet))
    if results.notes:
        yield _checks(results)
    yield Section("Settings and fingerprint", _sheet_parts(record_sheet(results.study)))


def _checks(results: Results) -> Section:
    notes = results.notes[:_MOST_NOTES]
    text = "Notes on the input, which did not stop the analysis."
    if len(notes) < len(results.notes):
        text += f" Here are {len(notes)} of {len(results.notes):,}; cmcore check lists them all."
    return Section("Checks", [text, without_columns(checks_table(notes), "severity", "place")])


def _sheet_parts(sheet: ResultSheet) -> list[Part]:
    return [sheet.note, *sheet.tables]
