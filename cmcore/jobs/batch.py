"""Many studies, each to its results workbook or to another format."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

from cmcore.analyses.run import check_study
from cmcore.analyses.sweep import Progress, cores
from cmcore.formats.finding import Found
from cmcore.formats.writing import write
from cmcore.jobs.batch_inputs import find_inputs, output_names, source_of
from cmcore.jobs.batch_workers import in_processes
from cmcore.jobs.checking import readable_study
from cmcore.jobs.run import run_study
from cmcore.problems import Place, Problem, StudyError, errors_in
from cmcore.workbook.saving import check_destination, save
from cmcore.workbook.summary import Outcome, figures_of, is_summary, write_summary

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
        check_destination(summary, force=order.force or is_summary(summary), inputs=inputs)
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
        force = order.force or is_summary(summary)
        save(summary, partial(write_summary, outcomes=outcomes), force=force, inputs=inputs)
    return outcomes, notes


def _handle(task: tuple[Found, str], order: Order, inputs: Sequence[Path]) -> Outcome:
    found, name = task
    study = readable_study(found.load(levels=order.levels), **order.settings)
    if not order.to:
        output = order.folder / f"{name}.results.xlsx"
        analysis = run_study(study, output, force=order.force, names=order.names, inputs=inputs)
        return Outcome(name, source_of(found), output, analysis.notes, figures_of(analysis))
    output, problems = order.folder / f"{name}.{order.to}", check_study(study)
    notes = write(study, output, force=order.force, inputs=inputs, problems=problems)
    if faults := errors_in(problems):
        first = f"To mend before a run ({len(faults):,} in all): {faults[0].found}"
        notes.append(Problem(faults[0].place, first, faults[0].remedy, "note"))
    return Outcome(name, source_of(found), output, [*study.notes, *notes])


def _failed(found: Found, name: str, error: BaseException) -> Outcome:
    source = source_of(found)
    if isinstance(error, StudyError):
        return Outcome(name, source, None, error.problems)
    cause = f"The work stopped unexpectedly ({type(error).__name__}: {error})."
    remedy = "Try this study alone, with 'cmcore run'. It may need more memory."
    return Outcome(name, source, None, [Problem(Place(source), cause, remedy)])
