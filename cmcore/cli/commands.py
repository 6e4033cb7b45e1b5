"""The commands. Each imports what it needs itself, so that `cmcore --help` stays quick."""

import json
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from cmcore.cli.options import StudyOptions
from cmcore.cli.report import FigureFormatOption, chosen_format
from cmcore.cli.terminal import (
    BAD_INPUT,
    Force,
    Names,
    Studies,
    print_notice,
    print_result,
    progress_bars,
    reporting,
    show_problems,
    table_lines,
)
from cmcore.problems import errors_in
from cmcore.words import counted

if TYPE_CHECKING:
    from cmcore.analyses.run import Results
    from cmcore.jobs.batch import Outcome


_MOST_NOTES = 10
_PRINTED = (
    *("id", "calibration", "information_all", "information_seed"),
    *("combined", "alpha", "seeds_answered"),
)

_MOST_ERRORS = 5


@reporting()
def new(
    file: Annotated[
        Path, typer.Argument(metavar="FILE", help="An .xlsx, or an .xlsm with buttons.")
    ],
    example: Annotated[
        bool, typer.Option("--example", help="Fill it with a made-up study.")
    ] = False,
    force: Force = False,
) -> None:
    """Make a blank or example workbook."""
    from cmcore.jobs.new import create_workbook

    create_workbook(file, example=example, force=force, add_buttons=add_buttons)
    print_notice(f"Wrote {file}. Its Start sheet says what to do.")


def add_buttons(xlsx: Path, xlsm: Path) -> None:
    from cmcore.excel import macro_workbook

    macro_workbook.add_buttons(xlsx, xlsm)


@reporting()
def run(
    paths: Studies,
    output: Annotated[
        Path | None,
        typer.Option("-o", "--output", metavar="OUT.xlsx", help="Default: NAME.results.xlsx."),
    ] = None,
    print_json: Annotated[bool, typer.Option("--json", help="Print every result as JSON.")] = False,
    force: Force = False,
    names: Names = False,
    *,
    options: StudyOptions,
) -> None:
    """Score the experts, pool them, and write a results workbook.

    Options override the study's Settings. Any of --weights, --alpha, --range-from, --pool, --group
    and --user-weights defines one decision maker, in place of the study's own.
    """
    from cmcore.formats.files import study_files
    from cmcore.formats.leftovers import left_behind
    from cmcore.jobs.run import default_output, run_study
    from cmcore.results.privacy import shareable
    from cmcore.results.sheets import as_json

    study = options.read(paths)
    output = output or default_output(paths, study, ".results.xlsx", names=names)
    with progress_bars() as progress:
        results = run_study(
            study, output, force=force, names=names, inputs=study_files(paths), progress=progress
        )
    show_problems(results.notes[:_MOST_NOTES])
    if unshown := len(results.notes[_MOST_NOTES:]):
        print_notice(f"The input has {counted(unshown, 'more note')}: see cmcore check.")
    show_problems(left_behind(study_files(paths), study))
    if print_json:
        shown = results if names else shareable(results)
        typer.echo(json.dumps(as_json(shown), allow_nan=False))
    else:
        _print_summary(results)
    print_notice(f"Wrote {output}.")


def _print_summary(results: "Results") -> None:
    from cmcore.results.sheets import scores_table

    for line in [*table_lines(scores_table(results), _PRINTED), "", *results.headline]:
        print_result(line)


@reporting()
def check(paths: Studies, *, options: StudyOptions) -> None:
    """List every problem of a study, and write nothing.

    It shows what each column was taken for. It takes the options of run, and finds what would stop
    that run.
    """
    from cmcore.formats.reading import every_problem

    reading = options.load(paths)
    study, problems = reading.study, every_problem(reading)
    for line in reading.roles():
        print_notice(line)
    show_problems(sorted(problems, key=lambda problem: problem.severity))
    errors = len(errors_in(problems))
    tally = f"{counted(errors, 'error')}, {counted(len(problems) - errors, 'note')}"
    if errors or study is None:
        print_result(f"Not ready to run: {tally}.")
        raise typer.Exit(BAD_INPUT)
    study = study.included()
    sizes = [(study.experts, "expert"), (study.seed_ids, "seed"), (study.target_ids, "target")]
    print_result(
        f"Ready to run: {', '.join(counted(len(of), noun) for of, noun in sizes)}; {tally}."
    )


@reporting()
def convert(
    paths: Studies,
    destination: Annotated[
        Path, typer.Argument(metavar="DEST", help="The file to write: .xlsx, .csv, .dtt or .json.")
    ],
    force: Force = False,
    *,
    reading: StudyOptions,
) -> None:
    """Write a study in another format, chosen by the extension.

    A study with faults, such as reversed quantiles, still converts to a workbook, which marks
    their cells. One with a value that cannot be read does not, since that value would be lost.
    """
    from cmcore.analyses.run import check_study
    from cmcore.formats.files import study_files
    from cmcore.formats.leftovers import left_behind
    from cmcore.formats.writing import write_study

    study = reading.read(paths)
    problems = check_study(study)
    notes = write_study(
        study, destination, force=force, inputs=study_files(paths), problems=problems
    )
    show_problems([*study.notes, *notes, *left_behind(study_files(paths), study)])
    for fault in errors_in(problems):
        print_notice(f"To mend before a run: {fault}")
    print_notice(f"Wrote {destination}.")


class Format(StrEnum):
    xlsx = "xlsx"
    csv = "csv"
    dtt = "dtt"
    json = "json"


@reporting()
def batch(
    paths: Annotated[
        list[Path],
        typer.Argument(metavar="PATH...", readable=False, help="Files and folders of studies."),
    ],
    folder: Annotated[
        Path, typer.Option("-o", "--output", metavar="DIR", help="The folder to write to.")
    ],
    to: Annotated[
        Format | None, typer.Option(case_sensitive=False, help="Only convert, to this format.")
    ] = None,
    workers: Annotated[
        int | None,
        typer.Option(min=1, metavar="N", help="Studies at a time. Default: one per processor."),
    ] = None,
    figures: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="With --cross-validation: draw all studies, into here."),
    ] = None,
    figure_format: FigureFormatOption = None,
    force: Force = False,
    names: Names = False,
    *,
    options: StudyOptions,
) -> None:
    """Run many studies: NAME.results.xlsx for each, and summary.xlsx.

    A bad study is listed with its cause, stops no other, and makes the exit code 1. Options
    override the Settings of every study.
    """
    file_format = chosen_format(figure_format, figures)
    if figures and (to or not options.settings.get("cross_validation")):
        raise typer.BadParameter("--figures needs --cross-validation, and does not go with --to.")

    from cmcore.jobs.batch import SUMMARY, Order, run_batch
    from cmcore.xlsx.summary import across

    reading = options.levels, options.settings, options.choices
    order = Order(folder, to and to.value, force, names, *reading, figures, file_format)
    with progress_bars() as progress:
        outcomes, notes = run_batch(paths, order, workers=workers, progress=progress)
    show_problems(notes)
    for outcome in outcomes:
        if outcome.output:
            print_result(f"{outcome.name}: {outcome.output}")
            # A run's notes are in its workbook. A conversion's have nowhere else to go.
            show_problems(outcome.problems if to else ())
    failed = [outcome for outcome in outcomes if not outcome.output]
    for outcome in failed:
        _show_failure(outcome)
    for sentence in across([outcome.row for outcome in outcomes]).sentences:
        print_result(sentence)
    drawn = f", and its figures in {figures}" if figures else ""
    written = "" if to else f" Wrote {folder / SUMMARY}{drawn}."
    print_notice(f"Studies: {len(outcomes) - len(failed):,} done, {len(failed):,} failed.{written}")
    if failed:
        raise typer.Exit(BAD_INPUT)


def _show_failure(outcome: "Outcome") -> None:
    errors = errors_in(outcome.problems)
    alias = "" if outcome.row.name == outcome.name else f" ({outcome.row.name} in the summary)"
    print_notice(f"Failed: {outcome.name}{alias}")
    show_problems(errors[:_MOST_ERRORS])
    if unshown := len(errors[_MOST_ERRORS:]):
        print_notice(f"'cmcore check' on this study lists {counted(unshown, 'more error')}.")
