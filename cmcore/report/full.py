"""The report: the findings and how far to trust them, and then all that a reviewer needs."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import compress

from cmcore.analyses.run import Results
from cmcore.display.naming import maker_label, with_maker_labels
from cmcore.display.style import GREY
from cmcore.display.tables import Drawing, Part, Section, Table, without_columns
from cmcore.plot.items import Rows, close_view, whole_answers
from cmcore.report import figures
from cmcore.report.document import Document
from cmcore.report.method import method_sections, settings_section
from cmcore.report.opening import findings_section, numbers_section
from cmcore.report.rationales import with_rationales
from cmcore.report.scores import scores_section, weights_by_item
from cmcore.report.trust import trust_section
from cmcore.results.findings import findings_tables, how_to_read
from cmcore.results.record import checks_table
from cmcore.results.sheets import quantiles_sheet
from cmcore.study.study import Item, Study, level_label
from cmcore.words import counted, listed

_MOST_NOTES = 200


def report_page(results: Results, title: str, names: bool) -> Document:
    study = results.study
    sections = [
        findings_section(results),
        trust_section(results),
        *numbers_section(results),
        *_further(results, leading=True),
        *method_sections(results),
        scores_section(results, names),
        *_further(results, leading=False),
        *_items(results),
        *_moments(results),
        *_appendices(results),
    ]
    subtitle = f"Structured expert judgment by Cooke's classical model: {_size(study)}."
    return Document(title, subtitle, [_with_labels(section, study) for section in sections])


def _size(study: Study) -> str:
    sizes = {"expert": study.experts, "test question": study.seed_ids, "target": study.target_ids}
    return ", ".join(counted(len(of), noun) for noun, of in sizes.items() if of)


def _with_labels(section: Section, study: Study) -> Section:
    parts = [with_maker_labels(p, study) if isinstance(p, Table) else p for p in section.parts]
    return replace(section, parts=parts)


def _further(results: Results, leading: bool) -> Iterator[Section]:
    for analysis, result in results.done:
        yield from analysis.sections(result) if analysis.leads == leading else ()


def _items(results: Results) -> Iterator[Section]:
    study, makers = results.study, figures.shown_makers(results)
    experts = figures.shown_experts(results)
    targets, seeds = figures.shown_items(study)
    answered = set(compress(study.item_ids, results.panel.answers.answered.any(axis=0)))
    beyond = (
        "Left: each expert's and decision maker's quantiles. Right: the decision makers' whole "
        "distributions. Their far ends come from the overshoot, not from the experts."
    )
    inside = "Each expert's and decision maker's quantiles. The dashed line is the realization."
    if results.panel.is_divided:
        inside += " On the seeds, the decision makers are those of all panels together."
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
            drawings = {
                item.id: _figure(results, item, experts) for item in items if item.id in answered
            }
            if lacking := [item.id for item in items if item.id not in answered]:
                note += f" Nobody answered {listed(lacking, 10)}."
            parts = with_rationales(study, note, ids, drawings)
            if items is (targets or seeds):
                parts += figures.of_interpolation(results, items)
            yield Section(title, parts)


def _figure(results: Results, item: Item, experts: list[str]) -> Drawing:
    study, answers = results.study, results.panel.answers
    position, is_target = study.item_ids.index(item.id), item.realization is None
    values, ids = whole_answers(answers, position), _asked(study, item, experts)
    rows = Rows(ids, values[list(map(study.expert_ids.index, ids))], GREY)
    view = None if is_target else close_view(item, values)
    makers = figures.shown_makers(results)
    return figures.of_item(answers, position, [rows], makers, view=view, with_cdfs=is_target)


def _asked(study: Study, item: Item, shown: list[str]) -> list[str]:
    """The experts of an item's Panel: a gap by design is not drawn as a missing answer."""
    asked = [expert.id for expert in study.experts if item.is_asked_of(expert)]
    return (
        asked if 0 < len(asked) <= len(shown) else [id_ for id_ in shown if id_ in asked] or shown
    )


def _moments(results: Results) -> Iterator[Section]:
    """What the sheet Findings has beyond the report's opening, of the first decision maker."""
    rule = results.first.rule
    told = "question", "decision_maker", "draws", *map(level_label, results.study.levels)
    tables = [
        replace(without_columns(table, *told), title=_as_asked(table))
        for table in findings_tables(results, only=rule.name)
        if table.key != "findings_chances"
    ]
    if tables:
        note = f"These are by {maker_label(rule, results.study)}. {how_to_read(results)}"
        yield Section("Means and tails", [note, *tables])


def _as_asked(table: Table) -> str:
    return "Targets, as they were asked" if table.key == "findings_targets" else table.title


def _appendices(results: Results) -> Iterator[Section]:
    sheet = quantiles_sheet(results.study, results.decision_makers)
    parts: list[Part] = [sheet.note, *(replace(t, title=sheet.title) for t in sheet.tables)]
    yield Section("All quantiles", parts)
    if tables := weights_by_item(results):
        note = "On each item, weights are shared among those who answered it. "
        yield Section("Weights by item", [f"{note}Experts who have none are left out.", *tables])
    if results.notes:
        yield _checks(results)
    yield settings_section(results)


def _checks(results: Results) -> Section:
    notes = results.notes[:_MOST_NOTES]
    text = "Notes on the input, which did not stop the analysis."
    if len(notes) < len(results.notes):
        text += f" Here are {len(notes)} of {len(results.notes):,}; cmcore check lists them all."
    return Section("Checks", [text, without_columns(checks_table(notes), "severity", "place")])
