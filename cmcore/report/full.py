"""The report for the problem owner: the answer first, then what it rests on."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from cmcore.analyses.robustness import Robustness
from cmcore.analyses.run import Analysis
from cmcore.model.study import Study, level_label
from cmcore.report import figures
from cmcore.report.page import Findings, Page, Part, Section
from cmcore.tables import cells, validation
from cmcore.tables.distributions import quantiles_sheet, quantiles_table
from cmcore.tables.headline import headline
from cmcore.tables.record import checks_table, record_sheet
from cmcore.tables.robustness import robustness_sheet
from cmcore.tables.scores import discrepancy_sheet, scores_sheet, weights_sheet
from cmcore.tables.table import Column, ResultSheet, Table, Value

_MOST_CASES, _MOST_NOTES, _MOST_EXPERT_FIGURES = 15, 200, 4


def report_page(analysis: Analysis, title: str, names: bool) -> Page:
    sections = [
        _answer(analysis),
        _scores(analysis, names),
        _weights(analysis),
        *_tests(analysis),
        *_items(analysis),
        *_appendices(analysis),
    ]
    return Page(title, f"Structured expert judgment: {study_size(analysis.study)}.", sections)


def study_size(study: Study) -> str:
    sizes = {"expert": study.experts, "seed": study.seed_ids, "target": study.target_ids}
    return ", ".join(f"{len(of):,} {noun}{'s' * (len(of) != 1)}" for noun, of in sizes.items())


def _answer(analysis: Analysis) -> Section:
    study = analysis.study
    name, dm = next(iter(analysis.decision_makers.items()))
    parts: list[Part] = [Findings(headline(analysis))]
    if study.target_ids:
        table = quantiles_table(study, {name: dm})
        levels = slice(2, 2 + len(study.levels))
        targets = [item for item in study.items if item.realization is None]
        rows = [
            (item.id, item.question, *row[levels], item.unit, _remark(row[levels]))
            for item, row in zip(targets, table.rows, strict=False)
        ]
        question, unit = Column("question", "Question", "text"), Column("unit", "Unit", "text")
        columns = [cells.ITEM, question, *table.columns[levels], unit, Column("note", "", "text")]
        parts.append(Table("answer", f"The targets, according to {name}", columns, rows))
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


def _remark(quantiles: Sequence[Value]) -> str:
    return "no answer" if set(quantiles) == {None} else ""


def _scores(analysis: Analysis, names: bool) -> Section:
    parts = _sheet_parts(scores_sheet(analysis))
    if names:
        columns = [cells.EXPERT, Column("name", "Name", "text")]
        rows = [(expert.id, expert.name) for expert in analysis.study.experts]
        parts.insert(0, Table("names", "The experts", columns, rows))
    if analysis.experts.n:
        parts.append(figures.of_scores(analysis, figures.shown_makers(analysis)))
    return Section("Scores", parts)


def _weights(analysis: Analysis) -> Section:
    study, makers = analysis.study, figures.shown_makers(analysis)
    sheet = weights_sheet(analysis)
    parts: list[Part] = [sheet.note, sheet.tables[0]]
    for number, (name, dm) in enumerate(makers.items(), 1):
        if dm.rule.weights in ("global", "item"):
            parts.append(figures.of_alpha(number, name, dm))
        if dm.rule.weights == "item":
            parts.append(figures.of_weights(number, name, dm))
    weights = np.nan_to_num(next(iter(makers.values())).expert_weights)
    heaviest = [n for n in np.argsort(-weights, kind="stable") if weights[n] >= 0.1]
    for n in heaviest if len(heaviest) <= _MOST_EXPERT_FIGURES else []:
        id_ = study.expert_ids[n]
        parts += figures.of_expert(study, id_, study.seed_ids, f"expert {n + 1} {id_}")
    return Section("Weights", parts)


def _tests(analysis: Analysis) -> Iterator[Section]:
    for robustness in (analysis.item_robustness, analysis.expert_robustness):
        if robustness:
            yield _robustness(robustness)
    if analysis.discrepancy:
        sheet = discrepancy_sheet(analysis.study.expert_ids, analysis.discrepancy)
        yield Section(sheet.title, _sheet_parts(sheet))
    if cv := analysis.cross_validation:
        sheet = validation.cross_validation_sheet(cv)
        yield Section(sheet.title, [sheet.note, figures.of_cross_validation(cv), *sheet.tables])
    if test := analysis.random_experts:
        sheet = validation.random_experts_sheet(test)
        yield Section(sheet.title, [sheet.note, figures.of_random_experts(test), *sheet.tables])


def _robustness(robustness: Robustness) -> Section:
    sheet = robustness_sheet(robustness)
    summary, cases = sheet.tables
    keys = [column.key for column in cases.columns]
    original, *others = cases.rows
    # A case with no decision maker at all is the worst.
    apart = np.array([row[keys.index("divergence_all")] for row in others], dtype=float)
    worst = np.argsort(-np.where(np.isnan(apart), np.inf, apart), kind="stable")[:_MOST_CASES]
    total = robustness.subsets.total
    title = "Every case" if total <= _MOST_CASES else f"{_MOST_CASES} of {total:,} cases"
    rows = [original, *(others[n] for n in worst)]
    cases = replace(cases, title=f"{title}, the largest divergence first", rows=rows)
    return Section(sheet.title, [sheet.note, figures.of_robustness(robustness), cases, summary])


def _items(analysis: Analysis) -> Iterator[Section]:
    study, makers = analysis.study, figures.shown_makers(analysis)
    experts = figures.shown_experts(analysis)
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
        if len(makers) < len(analysis.decision_makers):
            note += f" Only the first {len(makers)} decision makers are drawn."
        if items:
            drawings = [figures.of_item(study, item, makers, experts) for item in items]
            yield Section(title, [note, *drawings])


def _appendices(analysis: Analysis) -> Iterator[Section]:
    sheet = quantiles_sheet(analysis.study, analysis.decision_makers)
    yield Section("All quantiles", _sheet_parts(sheet))
    if analysis.notes:
        yield _checks(analysis)
    yield Section("Settings and fingerprint", _sheet_parts(record_sheet(analysis.study)))


def _checks(analysis: Analysis) -> Section:
    """The reader's notes stay out: they quote file names, sheets and headers, which name people."""
    on_reading = set(analysis.study.notes)
    notes = [note for note in analysis.notes if note not in on_reading][:_MOST_NOTES]
    text = "Notes on the input, which did not stop the analysis."
    if len(notes) < len(analysis.notes):
        text += f" Here are {len(notes)} of {len(analysis.notes):,}; cmcore check lists them all."
    table = checks_table(notes)
    table = replace(table, columns=table.columns[2:], rows=[row[2:] for row in table.rows])
    return Section("Checks", [text, table] if notes else [text])


def _sheet_parts(sheet: ResultSheet) -> list[Part]:
    return [sheet.note, *sheet.tables]
