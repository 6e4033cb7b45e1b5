"""Many studies, each to its results workbook or to another format."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

from cmcore.analyses.run import check_study
from cmcore.formats.files import files_in, is_folder, is_form, is_output
from cmcore.formats.finding import Found, find_studies
from cmcore.formats.reading import accepted_study
from cmcore.formats.writing import write_study
from cmcore.jobs.run import run_study
from cmcore.jobs.workers import in_processes
from cmcore.kernel.sweep import Progress, cores
from cmcore.problems import Place, Problem, StudyError, errors_in, refusal
from cmcore.saving import check_destination, file_stems, same_name, save
from cmcore.words import listed
from cmcore.xlsx.summary import Outcome, figures_of, write_summary

SUMMARY = "summary.xlsx"


@dataclass(frozen=True)
class Order:
    """What to do with every study. `to` is an extension without its dot, and only converts."""

    folder: Path
    to: str | None = None
    force: bool = False
    names: bool = False
    levels: tuple[float, ...] | None = None
    settings: Mapping[str, Any] = field(default_factory=dict)


def run_batch(
    paths: Sequence[Path],
    order: Order,
    *,
    workers: int | None = None,
    progress: Progress | None = None,
) -> tuple[list[Outcome], list[Problem]]:
    """What became of each study, and notes on the files that were passed over."""
    studies, notes = find_inputs(paths, order.folder, converting=bool(order.to))
    inputs = list(dict.fromkeys(path for found in studies for path in found.paths))
    summary = order.folder / SUMMARY
    if not order.to:
        check_destination(summary, force=order.force, inputs=inputs, sealed=True)
    tasks = list(zip(studies, output_names(studies), strict=True))
    work = partial(_handle, order=order, inputs=inputs)
    done: dict[int, Outcome] = {}
    for position, result in in_processes(work, tasks, workers or cores()):
        done[position] = (
            result if isinstance(result, Outcome) else _failed(*tasks[position], result)
        )
        if progress:
            progress("Studies", len(done), len(tasks))
    outcomes = [done[position] for position in range(len(tasks))]
    if not order.to:
        write = partial(write_summary, outcomes=outcomes)
        save(summary, write, force=order.force, inputs=inputs, sealed=True)
    return outcomes, notes


def _handle(task: tuple[Found, str], order: Order, inputs: Sequence[Path]) -> Outcome:
    found, name = task
    study = accepted_study(found.load(levels=order.levels), **order.settings)
    if not order.to:
        output = order.folder / f"{name}.results.xlsx"
        results = run_study(study, output, force=order.force, names=order.names, inputs=inputs)
        return Outcome(name, source_of(found), output, results.notes, figures_of(results))
    output, problems = order.folder / f"{name}.{order.to}", check_study(study)
    notes = write_study(study, output, force=order.force, inputs=inputs, problems=problems)
    if faults := errors_in(problems):
        first = f"To mend before a run ({len(faults):,} in all): {faults[0].found}"
        notes.append(Problem("faults_to_mend", faults[0].place, first, faults[0].remedy, "note"))
    return Outcome(name, source_of(found), output, [*study.notes, *notes])


def _failed(found: Found, name: str, error: BaseException) -> Outcome:
    source = source_of(found)
    if isinstance(error, StudyError):
        return Outcome(name, source, None, error.problems)
    cause = f"The work stopped unexpectedly ({type(error).__name__}: {error})."
    remedy = "Try this study alone, with 'cmcore run'. It may need more memory."
    return Outcome(
        name, source, None, [Problem("unexpected_failure", Place(source), cause, remedy)]
    )


def find_inputs(
    paths: Sequence[Path], folder: Path, converting: bool
) -> tuple[list[Found], list[Problem]]:
    """The studies, without the outputs of earlier runs, and a note on what was passed over."""
    _check_folder(paths, folder, converting)
    named = {path.resolve() for path in paths}
    files = [file for path in paths for file in (files_in(path) if is_folder(path) else [path])]
    ours = dict.fromkeys(f for f in files if _is_output(f.resolve(), folder.resolve(), named))
    studies = find_studies(file for file in files if file not in ours)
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


def source_of(found: Found) -> str:
    first, *others = found.paths
    return listed([str(Place(str(first), found.sheet or "")), *(path.name for path in others)], 2)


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


def _check_folder(paths: Sequence[Path], folder: Path, converting: bool) -> None:
    place = Place(str(folder))
    if folder.exists() and not folder.is_dir():
        raise refusal(
            "not_a_folder",
            "This is a file, and a batch writes to a folder.",
            "Name a folder.",
            place,
        )
    if converting and folder.resolve() in (path.resolve() for path in paths):
        found = "This folder is also an input, so a second run would take its outputs for studies."
        raise refusal(
            "output_folder_is_input",
            found,
            f"Write to another, such as {folder / 'converted'}.",
            place,
        )


def _is_output(path: Path, folder: Path, named: set[Path]) -> bool:
    if path in named and path.parent != folder:
        return False
    if is_output(path) or (path not in named and is_form(path)):
        return True
    # The output folder may lie inside an input folder. An input inside it is still an input.
    asked_for = any(path.is_relative_to(given) and given.is_relative_to(folder) for given in named)
    return path.is_relative_to(folder) and not asked_for
