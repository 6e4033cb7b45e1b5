"""Many studies, each to its results workbook or to another format."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple

from cmcore.analyses.across_studies import AcrossStudies, evidence_of
from cmcore.analyses.run import check_study
from cmcore.display.tables import Drawing
from cmcore.formats.files import files_in, is_folder, is_form, is_output, study_files
from cmcore.formats.finding import Found, find_studies
from cmcore.formats.leftovers import left_behind
from cmcore.formats.reading import accepted_study
from cmcore.formats.tabular.choices import NO_CHOICES, Choices
from cmcore.formats.writing import write_study
from cmcore.jobs.run import run_study
from cmcore.jobs.workers import in_processes
from cmcore.kernel.sweep import Progress, cores
from cmcore.problems import Place, Problem, StudyError, errors_in, refusal
from cmcore.results.privacy import may_be_named_after_expert, shareable_problems
from cmcore.saving import Writer, check_destinations, file_stems, same_name, save_all
from cmcore.study.study import Study
from cmcore.words import counted, listed
from cmcore.xlsx.summary import SummaryRow, across, figures_of, write_summary

SUMMARY = "summary.xlsx"


@dataclass(frozen=True)
class Order:
    """What to do with every study. `to` is an extension without its dot, and only converts.

    `figures` is a folder for those that compare the studies' cross-validations.
    """

    folder: Path
    to: str | None = None
    force: bool = False
    names: bool = False
    levels: tuple[float, ...] | None = None
    settings: Mapping[str, Any] = field(default_factory=dict)
    choices: Choices = NO_CHOICES
    figures: Path | None = None
    figure_format: str = "svg"


@dataclass(frozen=True)
class Outcome:
    """What became of one study. `output` is None if it failed; `problems` then has the cause.

    Those are for the analyst. `row` is what the summary may show of them.
    """

    name: str
    output: Path | None
    problems: Sequence[Problem]
    row: SummaryRow


class _Task(NamedTuple):
    """`plain_name` stands in for a `name` that may be an expert's."""

    found: Found
    name: str
    plain_name: str

    def shown_name(self, study: Study | None) -> str:
        first, *others = self.found.paths
        if not study or not study.origins.answers:
            return self.plain_name  # What has no answers to read may well be one expert's own.
        if len(study.experts) > 1 and any(other.stem != first.stem for other in others):
            return self.name  # That of the panel's folder.
        return self.plain_name if may_be_named_after_expert(first, study) else self.name


def run_batch(
    paths: Sequence[Path],
    order: Order,
    *,
    workers: int | None = None,
    progress: Progress | None = None,
) -> tuple[list[Outcome], list[Problem]]:
    """What became of each study, and notes on the files that were passed over."""
    studies, notes = find_inputs(paths, order.folder, bool(order.to), order.choices)
    inputs = study_files(path for found in studies for path in found.paths + found.may_stray)
    summary = order.folder / SUMMARY
    if not order.to:
        files = [summary, *_figure_files(order, AcrossStudies({}))]
        check_destinations(files, force=order.force, inputs=inputs, sealed=True)
    tasks = _tasks(studies, order.names)
    work = partial(_handle, order=order, inputs=inputs)
    done: dict[int, Outcome] = {}
    for position, result in in_processes(work, tasks, workers or cores()):
        is_outcome = isinstance(result, Outcome)
        done[position] = result if is_outcome else _crashed(tasks[position], result, order.names)
        if progress:
            progress("Studies", len(done), len(tasks))
    outcomes = [done[position] for position in range(len(tasks))]
    if not order.to:
        rows = [outcome.row for outcome in outcomes]
        writers = _figure_files(order, across(rows))
        writers[summary] = partial(write_summary, rows=rows)
        save_all(writers, force=order.force, inputs=inputs, sealed=True)
    return outcomes, notes


def _figure_files(order: Order, studies: AcrossStudies) -> dict[Path, Writer]:
    if not order.figures:
        return {}
    _require_folder(order.figures)
    from cmcore.plot.studies import drawings
    from cmcore.report.drawing import pictures

    def writer(drawing: Drawing) -> Writer:
        return lambda path: path.write_bytes(*pictures([drawing], order.figure_format))

    return {
        order.figures / f"{drawing.name}.{order.figure_format}": writer(drawing)
        for drawing in drawings(studies.validations)
    }


def _tasks(studies: Sequence[Found], names: bool) -> list[_Task]:
    own = output_names(studies)
    taken = set(map(same_name, own))
    plain = (name for n in count(1) if same_name(name := f"Study {n}") not in taken)
    return [
        _Task(found, name, name if names else next(plain))
        for found, name in zip(studies, own, strict=True)
    ]


def _handle(task: _Task, order: Order, inputs: Sequence[Path]) -> Outcome:
    reading = task.found.load(order.levels, order.choices)
    name, output, figures, evidence = task.shown_name(reading.study), None, {}, None
    try:
        study = accepted_study(reading, **order.settings)
        if order.to:
            path = order.folder / f"{task.name}.{order.to}"
            problems = _convert(study, path, order.force, inputs)
            # Of a workbook with a study on each sheet, the other sheets have their own outputs.
            problems += left_behind([] if task.found.sheet else task.found.paths, study)
        else:
            path = order.folder / f"{name}.results.xlsx"
            results = run_study(study, path, force=order.force, names=order.names, inputs=inputs)
            problems, figures, evidence = results.notes, figures_of(results), evidence_of(results)
        output = path
    except StudyError as error:
        problems = list(error.problems)
    shown = (
        problems if order.names else shareable_problems(problems, reading.study, reading.problems)
    )
    row = SummaryRow(name, _source(task, name, order.names), output, shown, figures, evidence)
    return Outcome(task.name, output, problems, row)


def _convert(study: Study, output: Path, force: bool, inputs: Sequence[Path]) -> list[Problem]:
    problems = check_study(study)
    notes = write_study(study, output, force=force, inputs=inputs, problems=problems)
    if faults := errors_in(problems):
        first = f"To mend before a run ({len(faults):,} in all): {faults[0].found}"
        notes.append(Problem("faults_to_mend", faults[0].place, first, faults[0].remedy, "note"))
    return [*study.notes, *notes]


def _crashed(task: _Task, error: BaseException, names: bool) -> Outcome:
    def problem(cause: str) -> list[Problem]:
        remedy = "Try this study alone, with 'cmcore run'. It may need more memory."
        found = f"The work stopped unexpectedly ({cause})."
        return [Problem("unexpected_failure", Place(), found, remedy)]

    # The error's own text may quote anything.
    kind, name = type(error).__name__, task.shown_name(None)
    whole = problem(f"{kind}: {error}")
    row = SummaryRow(name, _source(task, name, names), None, whole if names else problem(kind))
    return Outcome(task.name, None, whole, row)


def _source(task: _Task, shown_name: str, names: bool) -> str:
    """Without `names`, it tells no more than the study's name does."""
    paths, sheet = task.found.paths, task.found.sheet or ""
    if names:
        return listed([str(Place(str(paths[0]), sheet)), *(path.name for path in paths[1:])], 2)
    if shown_name == task.name and all(path.stem == task.found.name for path in paths):
        return listed(path.name for path in paths)
    return "a sheet" if sheet else counted(len(paths), "file")


def find_inputs(
    paths: Sequence[Path], folder: Path, converting: bool, choices: Choices = NO_CHOICES
) -> tuple[list[Found], list[Problem]]:
    """The studies, without the outputs of earlier runs, and a note on what was passed over."""
    _check_folder(paths, folder, converting)
    named = {path.resolve() for path in paths}
    files = [file for path in paths for file in (files_in(path) if is_folder(path) else [path])]
    ours = dict.fromkeys(f for f in files if _is_output(f.resolve(), folder.resolve(), named))
    studies = find_studies((file for file in files if file not in ours), choices)
    studies.sort(key=lambda found: same_name(found.name))
    passed = f"Passed over, as outputs or forms: {listed(map(str, ours), 3)}."
    if not studies:
        found = f"There is no study in {listed(map(str, paths), 8)}. {passed if ours else ''}"
        remedy = "Name the files or folders that hold the studies."
        raise StudyError([Problem("no_study", Place(), found.strip(), remedy)])
    notes = list(dict.fromkeys(note for found in studies for note in found.notes))
    return studies, notes + (
        [Problem("files_passed_over", Place(), passed, severity="note")] if ours else []
    )


def output_names(studies: Sequence[Found]) -> list[str]:
    """Namesakes are told apart by their file or their folder, or else by a number."""
    names = [found.name for found in studies]
    namesakes = defaultdict(list)
    for n, name in enumerate(names):
        namesakes[same_name(name)].append(n)
    for group in (group for group in namesakes.values() if len(group) > 1):
        files = [studies[n].paths[0].absolute() for n in group]
        for marks in zip(*((f.parent.name, f.stem, f.suffix[1:]) for f in files), strict=True):
            if len(set(map(same_name, marks))) == len(group):
                for n, mark in zip(group, marks, strict=True):
                    names[n] += f" ({mark})"
                break
    return file_stems(names)


def _require_folder(folder: Path) -> None:
    if folder.exists() and not folder.is_dir():
        found = "This is a file, and a batch writes to a folder."
        raise refusal("not_a_folder", found, "Name a folder.", Place(str(folder)))


def _check_folder(paths: Sequence[Path], folder: Path, converting: bool) -> None:
    _require_folder(folder)
    if converting and folder.resolve() in (path.resolve() for path in paths):
        found = "This folder is also an input, so a second run would take its outputs for studies."
        raise refusal(
            "output_folder_is_input",
            found,
            f"Write to another, such as {folder / 'converted'}.",
            Place(str(folder)),
        )


def _is_output(path: Path, folder: Path, named: set[Path]) -> bool:
    if path in named and path.parent != folder:
        return False
    if is_output(path) or (path not in named and is_form(path)):
        return True
    # The output folder may lie inside an input folder. An input inside it is still an input.
    asked_for = any(path.is_relative_to(given) and given.is_relative_to(folder) for given in named)
    return path.is_relative_to(folder) and not asked_for
