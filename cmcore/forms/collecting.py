"""Answers in: returned forms, merged into a study."""

import dataclasses
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from cmcore.formats.writing import write_study
from cmcore.forms.returned import FormAnswer, Returned, form_files, read_forms
from cmcore.problems import Place, Problem, errors_in, raise_errors, refusal
from cmcore.saving import check_destination
from cmcore.study.checks import study_problems
from cmcore.study.study import Study
from cmcore.words import listed

Pair = tuple[str, str]


@dataclass
class Collected:
    """`taken` are the pairs of an expert and an item that changed. `kept` differ, but stayed.

    `missing` are the included experts with no answer at all, and `faults` the errors of the merged
    study, such as pasted quantiles that are out of order.
    """

    study: Study
    returned: list[str] = field(default_factory=list)
    missing: list[str] = field(default_factory=list)
    taken: list[Pair] = field(default_factory=list)
    kept: list[Pair] = field(default_factory=list)
    notes: list[Problem] = field(default_factory=list)
    faults: list[Problem] = field(default_factory=list)

    @property
    def summary(self) -> list[str]:
        lines = [f"Forms from: {listed(self.returned)}.", f"Answers taken: {len(self.taken):,}."]
        if self.kept:
            count = len(self.kept)
            lines.append(f"Answers not taken, because the study has another already: {count:,}.")
        answered = ~np.isnan(self.study.values).all(axis=(1, 2))
        earlier = [
            expert.id
            for expert, has_answers in zip(self.study.experts, answered, strict=True)
            if expert.include and has_answers and expert.id not in self.returned
        ]
        if earlier:
            lines.append(f"No form now, but earlier answers: {listed(earlier)}.")
        missing = f"Still missing: {listed(self.missing)}."
        return [*lines, missing if self.missing else "Every expert has given answers."]


def merge_forms(study: Study, forms: Iterable[Path], *, replace: bool = False) -> Collected:
    """Writes nothing. `forms` are files or folders. An empty row never clears an answer."""
    returned, problems = read_forms(study, forms)
    raise_errors([*problems, *_disagreements(returned)])
    collected = Collected(study, notes=problems)
    values, origins = study.values.copy(), dict(study.origins.answers)
    positions = {id_: n for n, id_ in enumerate(study.item_ids)}
    for form in returned:
        if not form.answers:
            found = f"The form of expert {form.expert!r} is empty."
            collected.notes.append(
                Problem("empty_form", Place(form.file), found, "Ask for it again.", "note")
            )
        own = values[study.expert_ids.index(form.expert)]
        for item, answer in form.answers.items():
            pair, old = (form.expert, item), own[positions[item]]
            if _same(old, answer.values):
                continue
            if not np.isnan(old).all():
                collected.notes.append(_difference(pair, old, answer, replace))
                if not replace:
                    collected.kept.append(pair)
                    continue
            old[:], origins[pair] = answer.values, answer.source
            collected.taken.append(pair)
    moved = dataclasses.replace(study.origins, answers=origins)
    collected.study = dataclasses.replace(study, values=values, origins=moved)
    _take_stock(collected, {form.expert for form in returned})
    return collected


def collect_forms(
    study: Study,
    forms: Sequence[Path],
    output: Path,
    *,
    replace: bool = False,
    force: bool = False,
    inputs: Iterable[Path] = (),
) -> Collected:
    """Write the merged study as a new workbook, with the cells of its faults marked."""
    if output.suffix.lower() != ".xlsx":
        raise refusal(
            "wrong_extension",
            "Answers go to a workbook.",
            "End its name with .xlsx.",
            Place(str(output)),
        )
    inputs = list(inputs)
    check_destination(output, force=force, inputs=inputs)
    collected = merge_forms(study, forms, replace=replace)
    inputs += form_files(forms)
    # The experts' comments are among the notes, and this keeps them with the answers.
    problems = [*collected.faults, *collected.notes]
    collected.notes += write_study(
        collected.study, output, force=force, inputs=inputs, problems=problems
    )
    return collected


def _take_stock(collected: Collected, senders: set[str]) -> None:
    study = collected.study
    collected.returned = [id_ for id_ in study.expert_ids if id_ in senders]
    collected.kept = list(dict.fromkeys(collected.kept))
    collected.notes = list(dict.fromkeys(collected.notes))
    collected.faults = errors_in(study_problems(study))
    asked = np.array([item.include for item in study.items], dtype=bool)
    for expert, values in zip(study.experts, study.values, strict=True):
        place, gaps = study.origins.expert(expert.id, "id"), np.isnan(values).any(axis=1) & asked
        if expert.include and np.isnan(values[asked]).all():
            collected.missing.append(expert.id)
        elif expert.id in senders and not expert.include:
            found = f"Expert {expert.id!r} sent a form, and stays excluded."
            collected.notes.append(
                Problem("excluded_sender", place, found, "Set Include to yes to use it.", "note")
            )
        elif expert.id in senders and gaps.any():
            items = listed((repr(study.items[n].id) for n in np.flatnonzero(gaps)), 8)
            found = f"Expert {expert.id!r} left some or all cells empty on {items}."
            collected.notes.append(Problem("incomplete_form", place, found, severity="note"))


def _disagreements(returned: Sequence[Returned]) -> Iterator[Problem]:
    """Neither the order of the files nor their dates say which of two forms is the later."""
    first: dict[Pair, FormAnswer] = {}
    for form in returned:
        differing = [
            item
            for item, answer in form.answers.items()
            if not _same(first.setdefault((form.expert, item), answer).values, answer.values)
        ]
        if differing:
            other = first[form.expert, differing[0]].source.file
            yield Problem(
                "conflicting_forms",
                Place(form.file),
                f"This form and {other} are both from expert {form.expert!r}, and differ on "
                f"{listed(map(repr, differing), 8)}.",
                "Give only the one that counts. If one is another expert's, correct its id.",
            )


def _same(old: np.ndarray, new: np.ndarray) -> bool:
    return bool(((old == new) | (np.isnan(old) & np.isnan(new))).all())


def _difference(pair: Pair, old: np.ndarray, new: FormAnswer, replace: bool) -> Problem:
    before, after = (
        ", ".join("empty" if np.isnan(value) else f"{value:.15g}" for value in values)
        for values in (old, new.values)
    )
    start = f"Expert {pair[0]!r} on item {pair[1]!r}:"
    place = new.source.place(*new.source.columns)
    if replace:
        return Problem(
            "answer_replaced", place, f"{start} {before} is replaced by {after}.", severity="note"
        )
    found = f"{start} the study keeps {before}, though the form has {after}."
    return Problem(
        "answer_kept", place, found, "To take the form's, type it on Assessments.", "note"
    )
