"""Questionnaires out: one for each expert, that gives nothing away.

A form names no item, not even by a hidden key, since ids such as CAL01 are easy to guess and try.
Answers find their way back by the wording of the question, which the expert sees anyway. Outside
the analyst's sections the order follows from that wording too, whichever items are seeds.
"""

import hashlib
import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Literal

import numpy as np

from cmcore.display.tables import as_shown, plain_values
from cmcore.formats.cells import folded
from cmcore.forms.form import Form, Question, write_form
from cmcore.forms.wording import asked, is_seed, layout_notes, wording, wording_problems
from cmcore.kernel.sweep import Progress
from cmcore.problems import Place, Problem, raise_errors, refusal, with_confirmed
from cmcore.saving import check_destinations, file_stems, save
from cmcore.study.checks import data_problems
from cmcore.study.panels import invited, unknown_groups
from cmcore.study.quantities import Derivation
from cmcore.study.study import Item, Study
from cmcore.words import listed

Part = Literal["seeds", "targets"]


@dataclass(frozen=True)
class Sent:
    """`files` are by expert id."""

    files: dict[str, Path]
    notes: list[Problem]


def write_forms(
    study: Study,
    folder: Path,
    *,
    round: int = 1,
    only: Part | None = None,
    force: bool = False,
    inputs: Iterable[Path] = (),
    progress: Progress | None = None,
) -> Sent:
    """For the included experts and items. Nothing is written if any file is in the way."""
    # Named among all, so that excluding one expert does not hand their file to another.
    stems = dict(zip(study.expert_ids, file_stems(study.expert_ids), strict=True))
    study, inputs = study.with_settings(round=0).included(), list(inputs)
    notes = with_confirmed(wording_problems(study), study.settings.confirmed)
    faults = [*_emptiness(study), *_unsteady_ids(study), *_design_problems(study)]
    raise_errors(dict.fromkeys([*faults, *unknown_groups(study), *_early(study, round), *notes]))
    items = _in_order(study.items)
    if round == 1 and not only:
        notes += layout_notes(study, items)
    forms = {form.expert: form for form in _forms(study, items, round, only, notes)}
    if not forms:
        found = f"No expert has {only or 'questions'} to answer in round {round}."
        raise refusal("nothing_to_ask", found, place=Place(study.origins.file))
    if idle := [expert for expert in study.expert_ids if expert not in forms]:
        found = f"No form for {listed(idle, 20)}: there is nothing to ask them."
        notes.append(Problem("no_form", Place(), found, severity="note"))
    files = {expert: folder / f"{stems[expert]}.xlsx" for expert in forms}
    check_destinations(files.values(), force=force, inputs=inputs)
    for done, (expert, path) in enumerate(files.items(), 1):
        save(path, partial(write_form, form=forms[expert]), force=force, inputs=inputs)
        if progress:
            progress("Forms", done, len(files))
    return Sent(files, notes)


def rounds_begun(study: Study) -> int:
    """0 while there is no answer."""
    return 0 if np.isnan(study.values).all() else study.last_round


def owing_seeds(study: Study) -> list[str]:
    """The experts who are asked seeds, and have answered none."""
    seeds = np.array(list(map(is_seed, study.items)), dtype=bool)
    owes = invited(study)[:, seeds].any(axis=1) & np.isnan(study.values[:, seeds]).all(axis=(1, 2))
    return [expert for expert, flag in zip(study.expert_ids, owes, strict=True) if flag]


def _forms(
    study: Study, items: Sequence[Item], round: int, only: Part | None, notes: list[Problem]
) -> Iterator[Form]:
    """A late expert gets a first form: the panel's answers under the targets would mark them."""
    earlier, spread = study.as_of(round - 1), None
    if round > 1 and only != "seeds":
        # Pooling loads SciPy, which a first round does without.
        from cmcore.forms.spread import Spread

        spread = Spread(earlier)
    owing, late = set(owing_seeds(study)), []
    questions = {item.id: _question(item) for item in items}
    positions = {id_: n for n, id_ in enumerate(study.item_ids)}
    percentages = any(item.shown_as_percent for item in items)
    for expert, values, before in zip(study.experts, study.values, earlier.values, strict=True):
        with_seeds = only != "targets" and (round == 1 or expert.id in owing)
        own = [
            item
            for item in items
            if item.is_asked_of(expert) and (with_seeds if is_seed(item) else only != "seeds")
        ]
        is_first = with_seeds or np.isnan(values).all()
        shown = [questions[item.id] for item in own]
        if spread and not is_first:
            last = plain_values(before)
            shown = [
                question._replace(
                    own=as_shown(item, answer) if set(answer) != {None} else (),
                    panel=as_shown(item, spread.for_expert(expert.id, item.id)),
                )
                for item, question in zip(own, shown, strict=True)
                for answer in [last[positions[item.id]]]
            ]
        if own:
            late += [expert.id] * bool(round > 1 and is_first)
            title, briefing = study.settings.title, study.settings.briefing
            shown = _without_part_sets(shown, questions.values())
            yield Form(title, briefing, expert.id, round, shown, study.levels, percentages)
    if late:
        with_what = "" if only == "targets" or not owing else " with the seeds and"
        found = f"Late experts get a first form,{with_what} without the panel's answers: "
        notes.append(Problem("late_experts", Place(), f"{found}{listed(late, 20)}.", "", "note"))


def _without_part_sets(own: list[Question], every: Iterable[Question]) -> list[Question]:
    """Shares have no sum for an expert who is asked only some of them."""
    texts = {(question.text, question.unit) for question in own}
    partial_sets = {q.shares for q in every if q.shares and (q.text, q.unit) not in texts}
    return [q._replace(shares="") if q.shares in partial_sets else q for q in own]


def _in_order(items: Sequence[Item]) -> list[Item]:
    """Sections as the analyst has them, and then the rest shuffled. Shares stay together."""
    sections: dict[str, list[Item]] = {}
    loose: dict[object, list[Item]] = {}
    for n, item in enumerate(items):
        if item.section:
            sections.setdefault(item.section, []).append(item)
        else:
            loose.setdefault(folded(item.shares) or n, []).append(item)
    blocks = [*sections.values(), *sorted(loose.values(), key=lambda block: _turn(block[0]))]
    return [item for block in blocks for item in block]


def _turn(item: Item) -> bytes:
    return hashlib.sha256(repr((wording(asked(item)), wording(item.unit))).encode()).digest()


def _question(item: Item) -> Question:
    low, high = item.bounds
    ends = max(low, 0) if item.scale == "log" else low, high
    more_than, less_than = (end if math.isfinite(end) else None for end in ends)
    return Question(
        asked(item),
        item.unit,
        more_than,
        less_than,
        item.section,
        item.background,
        folded(item.shares),
        item.whole,
    )


def _early(study: Study, round: int) -> Iterator[Problem]:
    if round > (done := rounds_begun(study)) + 1:
        found = f"The study has no answers of round {round - 1}, so round {round} cannot start."
        remedy = f"Collect round {done + 1} first."
        yield Problem("early_round", Place(study.origins.file), found, remedy)


def _design_problems(study: Study) -> list[Problem]:
    """The errors that are not about answers: a study that sends out forms need have none."""
    unanswered = replace(study, values=study.values * float("nan"))
    problems = [problem for problem in data_problems(unanswered) if problem.code != "no_answers"]
    # A form would tell the experts that a faulty set of shares adds up.
    return problems + [own for own in Derivation(unanswered).problems if own.code == "bad_shares"]


def _emptiness(study: Study) -> Iterator[Problem]:
    for kind, sheet, records in [
        ("experts", "Experts", study.expert_ids),
        ("items", "Items", study.item_ids),
    ]:
        if not records:
            found = f"The study includes no {kind}, so there is no form to write."
            yield Problem(
                "nothing_to_ask", Place(study.origins.file), found, f"List them on {sheet}."
            )


def _unsteady_ids(study: Study) -> Iterator[Problem]:
    """The reader numbers experts who have only names, and a new row would renumber them."""
    if any(note.code == "ids_for_names" for note in study.notes):
        found = "The experts have names but no ids, so a form could come back as another's."
        remedy = "Add a column Expert with an id for each, or convert the study to a workbook."
        yield Problem("no_expert_ids", Place(study.origins.file), found, remedy)
