"""Answers in: returned forms, merged into a study."""

import dataclasses
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from cmcore.formats.draft import Draft, fit_cells
from cmcore.formats.files import WORKBOOKS
from cmcore.formats.leftovers import left_behind
from cmcore.formats.writing import for_checks_sheet
from cmcore.forms.copying import WorkbookCopy, sheet_rows
from cmcore.forms.remarks import REMARKS, Remark, new_among, remarks_in, remarks_page
from cmcore.forms.returned import FormAnswer, Pair, Returned, form_files, read_forms
from cmcore.problems import Place, Problem, errors_in, raise_errors, refusal
from cmcore.results.privacy import shareable_problems
from cmcore.saving import check_destination, save
from cmcore.study.checks import study_problems
from cmcore.study.study import Study
from cmcore.words import listed
from cmcore.xlsx.package import CannotEdit
from cmcore.xlsx.workbook import write_workbook

_REMARK = "expert_comment"
_EMPTY = np.array([np.nan])


@dataclass
class Collected:
    """`taken` are the pairs of an expert and an item that changed. `kept` differ, but stayed,
    and `kept_seeds` are those of them that are seeds.

    `missing` are the included experts with no answer at all, and `faults` the errors of the merged
    study, such as pasted quantiles that are out of order.
    """

    study: Study
    returned: list[str] = field(default_factory=list)
    missing: list[str] = field(default_factory=list)
    taken: list[Pair] = field(default_factory=list)
    kept: list[Pair] = field(default_factory=list)
    kept_seeds: list[Pair] = field(default_factory=list)
    remarks: list[Remark] = field(default_factory=list)
    notes: list[Problem] = field(default_factory=list)
    faults: list[Problem] = field(default_factory=list)

    @property
    def summary(self) -> list[str]:
        lines = [f"Forms from: {listed(self.returned)}.", f"Answers taken: {len(self.taken):,}."]
        if count := len(self.kept) - len(self.kept_seeds):
            lines.append(f"Answers not taken, because the study has another already: {count:,}.")
        if count := len(self.kept_seeds):
            lines.append(f"Answers to seeds not taken, as the first form counts: {count:,}.")
        if count := len(self.remarks):
            lines.append(f"Remarks, to read on the sheet {REMARKS}: {count:,}.")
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


def merge_forms(
    study: Study, forms: Iterable[Path], *, replace: bool = False, replace_seeds: bool | None = None
) -> Collected:
    """Writes nothing. `forms` are files or folders. An empty row never clears an answer.

    `replace` is for targets. Once an expert has answered, they may have seen the realizations, so
    only `replace_seeds` changes or adds an answer of theirs to a seed. While that is None, such an
    answer is an error under `replace`: the caller has to say which is meant.
    """
    returned, problems = read_forms(study, forms)
    seeds = set(study.seed_ids)
    guarded = set() if replace_seeds else seeds
    problems += [*_disagreements(returned, guarded), *_doubtful_percentages(study, returned)]
    raise_errors(problems)
    collected = Collected(study, notes=problems)
    values, origins = study.values.copy(), dict(study.origins.answers)
    positions = {id_: n for n, id_ in enumerate(study.item_ids)}
    for form in returned:
        _note_form(collected, form)
        own = values[expert := study.expert_ids.index(form.expert)]
        has_answered = not np.isnan(study.values[expert]).all()
        for item, answer in form.answers.items():
            pair, old = (form.expert, item), own[positions[item]]
            if _same(old, answer.values):
                continue
            if item in guarded and has_answered:
                stops = replace and replace_seeds is None
                collected.notes.append(_later_seed(pair, old, answer, stops))
                collected.kept.append(pair)
                continue
            if not np.isnan(old).all():
                is_taken = replace or item in seeds
                collected.notes.append(_difference(pair, old, answer, is_taken))
                if not is_taken:
                    collected.kept.append(pair)
                    continue
            old[:], origins[pair] = answer.values, answer.source
            collected.taken.append(pair)
    raise_errors(collected.notes)
    shown = {item for form in returned for item, own in form.answers.items() if own.percentages}
    items = tuple(
        dataclasses.replace(item, shown_as_percent=True) if item.id in shown else item
        for item in study.items
    )
    moved = dataclasses.replace(study.origins, answers=origins)
    collected.study = dataclasses.replace(study, items=items, values=values, origins=moved)
    _take_stock(collected, {form.expert for form in returned})
    return collected


def collect_forms(
    study: Study,
    forms: Sequence[Path],
    output: Path,
    *,
    replace: bool = False,
    replace_seeds: bool | None = None,
    force: bool = False,
    inputs: Iterable[Path] = (),
    add_buttons: Callable[[Path, Path], object] | None = None,
) -> Collected:
    """Save the merged study. `inputs` are the study's own files, if it has any.

    If that is one workbook, the output is a copy of it. If not, it is a new workbook, and the notes
    say what that lacks. `add_buttons(xlsx, xlsm)` is called for an .xlsm that has no macros yet.
    """
    files, extension = list(inputs), output.suffix.lower()
    workbooks = [file for file in files if file.suffix.lower() in WORKBOOKS]
    if extension != ".xlsx" and not (extension == ".xlsm" and add_buttons):
        found, remedy = "Answers go to a workbook.", "End its name with .xlsx."
        raise refusal("wrong_extension", found, remedy, Place(str(output)))
    check_destination(output, force=force, inputs=files)
    collected = merge_forms(study, forms, replace=replace, replace_seeds=replace_seeds)

    def write(path: Path) -> None:
        with TemporaryDirectory() as folder:
            plain, has_macros = Path(folder, "study.xlsx"), False
            try:
                if len(files) != 1 or not workbooks:
                    raise CannotEdit("the study is not one workbook")
                has_macros = _write_copy(plain, output, collected, study, workbooks[0])
            except CannotEdit as why:
                _write_new(plain, output, collected, workbooks, str(why))
            if extension == ".xlsm" and add_buttons and not has_macros:
                add_buttons(plain, path)
            else:
                path.write_bytes(plain.read_bytes())

    save(output, write, force=force, inputs=[*files, *form_files(forms)])
    return collected


def _write_copy(path: Path, output: Path, collected: Collected, old: Study, workbook: Path) -> bool:
    """Whether the copy has macros."""
    copy, study = WorkbookCopy(workbook), collected.study
    copy.enter_answers(study, collected.taken, old.origins)
    copy.keep_confirmed(study.settings.confirmed)
    reading = copy.read_back(path, study)
    copy.add_remarks(collected.remarks)
    # The faults again, now at their cells in the copy.
    unread = errors_in(reading.problems)
    faults = [*unread, *errors_in(study_problems(reading.study or study))]
    copy.show_checks(shareable_problems([*faults, *_for_checks(collected)], reading.study, unread))
    for fault in unread:
        place = dataclasses.replace(fault.place, file=str(output))
        found = fault.found.replace(str(path), str(output))
        collected.faults.append(dataclasses.replace(fault, place=place, found=found))
    if copy.package.has_macros and output.suffix.lower() == ".xlsx":
        copy.package.remove_macros()
        found = "An .xlsx cannot hold the study's macros, so its buttons do nothing."
        remedy = "To keep them, end the name with .xlsm."
        collected.notes.append(
            Problem("macros_left_out", Place(str(output)), found, remedy, "note")
        )
    copy.package.save(path)
    return copy.package.has_macros


def _write_new(
    path: Path, output: Path, collected: Collected, workbooks: Sequence[Path], why: str
) -> None:
    earlier = [remark for file in workbooks for remark in remarks_in(sheet_rows(file, REMARKS))]
    remarks = [*earlier, *new_among(collected.remarks, earlier)]
    fit_cells(draft := Draft(collected.study, output))
    problems = for_checks_sheet([*collected.faults, *_for_checks(collected)], draft.study)
    extra = [remarks_page(remarks)] if remarks else []
    write_workbook(path, draft.study, problems=problems, extra=extra)
    collected.notes += draft.notes
    if workbooks:
        found = f"This is a new workbook, and not a copy of the study's: {why}."
        collected.notes.append(Problem("not_a_copy", Place(str(output)), found, severity="note"))
        collected.notes += left_behind(workbooks, collected.study, carried=[REMARKS])


def _for_checks(collected: Collected) -> list[Problem]:
    return [note for note in collected.notes if note.code != _REMARK]


def _note_form(collected: Collected, form: Returned) -> None:
    if not form.answers:
        found = f"The form of expert {form.expert!r} is empty."
        collected.notes.append(
            Problem("empty_form", Place(form.file), found, "Ask for it again.", "note")
        )
    for remark, place in form.remarks:
        about = f" on item {remark.item!r}" if remark.item else ""
        found = f"Expert {remark.expert!r} remarks{about}: {remark.text}"
        collected.notes.append(Problem(_REMARK, place, found, severity="note"))
        collected.remarks.append(remark)


def _take_stock(collected: Collected, senders: set[str]) -> None:
    study = collected.study
    collected.returned = [id_ for id_ in study.expert_ids if id_ in senders]
    collected.kept = list(dict.fromkeys(collected.kept))
    seeds = set(study.seed_ids)
    collected.kept_seeds = [pair for pair in collected.kept if pair[1] in seeds]
    collected.remarks = new_among(collected.remarks, [])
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


def _disagreements(returned: Sequence[Returned], seeds: set[str]) -> Iterator[Problem]:
    """Neither the order of the files nor their dates say which of two forms is the later.

    On one of `seeds`, an empty row differs from an answer too.
    """
    first: dict[Pair, tuple[np.ndarray, str]] = {}
    for form in returned:
        said = {item: answer.values for item, answer in form.answers.items()}
        said |= dict.fromkeys(sorted(seeds & form.skipped - said.keys()) if said else (), _EMPTY)
        differing = [
            item
            for item, values in said.items()
            if not _same(first.setdefault((form.expert, item), (values, form.file))[0], values)
        ]
        if differing:
            other = first[form.expert, differing[0]][1]
            yield Problem(
                "conflicting_forms",
                Place(form.file),
                f"This form and {other} are both from expert {form.expert!r}, and differ on "
                f"{listed(map(repr, differing), 8)}.",
                "Give only the one that counts. If one is another expert's, correct its id.",
            )


def _doubtful_percentages(study: Study, returned: Sequence[Returned]) -> Iterator[Problem]:
    """Where the unit is not %, 12% is 0.12. Beside that, a plain 12 may be meant as 12% too."""
    answers = defaultdict(list)
    for form in returned:
        for id_, answer in form.answers.items():
            answers[id_].append(answer)
    for n, item in enumerate(study.items):
        given = answers[item.id]
        if not (item.shown_as_percent or any(answer.percentages for answer in given)):
            continue
        known = np.abs([*study.values[:, n].ravel(), item.realization or np.nan])
        if not item.shown_as_percent and (known >= 1).any():
            found = f"Item {item.id!r} has a percentage here, and plain numbers in the study."
            remedy = "Format the cells as General, and enter the numbers in the question's unit."
            for answer in (answer for answer in given if answer.percentages):
                yield Problem(
                    "mixed_percentages", answer.source.place(*answer.percentages), found, remedy
                )
            continue
        sizes = [*known, *(abs(v) for own in given if own.percentages for v in own.values)]
        # A plain number passes for a fraction only if it is below 1, and of the others' size.
        limit = min(1, 10 * max((size for size in sizes if size > 0), default=1))
        for answer in given:
            for level, value in zip(study.levels, answer.values, strict=True):
                if level not in answer.percentages and abs(value) >= limit:
                    found = (
                        f"Item {item.id!r} is in percentages, and this is a plain {value:.12g}, "
                        f"which may mean {value:.12g}% or {100 * value:.12g}%."
                    )
                    remedy = "Type the one that the expert means, with its % sign."
                    yield Problem("mixed_percentages", answer.source.place(level), found, remedy)


def _same(old: np.ndarray, new: np.ndarray) -> bool:
    return bool(((old == new) | (np.isnan(old) & np.isnan(new))).all())


def _written(values: np.ndarray) -> str:
    return ", ".join("empty" if np.isnan(value) else f"{value:.15g}" for value in values)


def _difference(pair: Pair, old: np.ndarray, new: FormAnswer, is_taken: bool) -> Problem:
    start, before, after = (
        f"Expert {pair[0]!r} on item {pair[1]!r}:",
        *map(_written, (old, new.values)),
    )
    place = new.source.place(*new.source.columns)
    if is_taken:
        found = f"{start} {before} is replaced by {after}."
        return Problem("answer_replaced", place, found, severity="note")
    found = f"{start} the study keeps {before}, though the form has {after}."
    remedy = "To take the form's, type it on Assessments."
    return Problem("answer_kept", place, found, remedy, "note")


def _later_seed(pair: Pair, old: np.ndarray, new: FormAnswer, stops: bool) -> Problem:
    before = "no answer" if np.isnan(old).all() else _written(old)
    found = (
        f"Expert {pair[0]!r} first gave {before} on the seed {pair[1]!r}, and now gives "
        f"{_written(new.values)}. That is not taken: they may have seen its realization since."
    )
    remedy = "If they have not, type it on Assessments."
    place = new.source.place(*new.source.columns)
    if stops:
        return Problem("seed_rewritten", place, found, remedy)
    return Problem("seed_answer_kept", place, found, remedy, "note")
