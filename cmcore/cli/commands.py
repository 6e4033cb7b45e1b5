"""The commands. Each imports what it needs itself, so that `cmcore --help` stays quick."""

import json
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from cmcore.cli.options import Confirmed, Levels, StudyOptions, reading_options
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

    create_workbook(file, example=example, force=force, add_buttons=_add_buttons)
    print_notice(f"Wrote {file}. Its Start sheet says what to do.")


def _add_buttons(xlsx: Path, xlsm: Path) -> None:
    from cmcore.excel.macro_workbook import add_buttons

    add_buttons(xlsx, xlsm)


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

    It takes the options of run, and finds what would stop that run.
    """
    study, problems = options.examine(paths)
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
    levels: Levels = None,
    confirmed: Confirmed = None,
    force: Force = False,
) -> None:
    """Write a study in another format, chosen by the extension.

    A study with faults, such as reversed quantiles, still converts to a workbook, which marks
    their cells. One with a value that cannot be read does not, since that value would be lost.
    """
    from cmcore.analyses.run import check_study
    from cmcore.formats.files import study_files
    from cmcore.formats.leftovers import left_behind
    from cmcore.formats.writing import write_study

    study = reading_options(levels, confirmed).read(paths)
    problems = check_study(study)
    notes = write_study(
        study, destination, force=force, inputs=study_files(paths), problems=problems
    )
    show_problems([*study.notes, *notes, *left_behind(study_files(paths), study)])
    for fault in errors_in(problems):
        print_notice(f"To mend before a run: {fault}")
    print_notice(f"Wrote {destination}.")


class FigureFormat(StrEnum):
    svg = "svg"
    pdf = "pdf"
    png = "png"


@reporting()
def report(
    paths: Studies,
    output: Annotated[
        Path | None,
        typer.Option("-o", "--output", metavar="FILE.html", help="Default: NAME.report.html."),
    ] = None,
    expert: Annotated[
        str | None,
        typer.Option(metavar="ID", help="Make this expert's feedback page, the others unnamed."),
    ] = None,
    figures: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Also save each figure in this folder.")
    ] = None,
    figure_format: Annotated[
        FigureFormat | None, typer.Option(help="The format of those files. Default: svg.")
    ] = None,
    force: Force = False,
    names: Names = False,
    *,
    options: StudyOptions,
) -> None:
    """Write a report to hand over: one HTML file, with figures.

    It takes the options of run. Experts appear by id only, unless you add --names.
    """
    if figure_format and not figures:
        raise typer.BadParameter("--figure-format needs --figures DIR.")
    study = options.read(paths)

    from cmcore.jobs.report import default_report, write_report

    output = output or default_report(paths, study, expert, names=names)
    with progress_bars() as progress:
        results = write_report(
            study,
            output,
            force=force,
            names=names,
            expert=expert,
            figures=figures,
            figure_format=(figure_format or FigureFormat.svg).value,
            inputs=paths,
            progress=progress,
        )
    if results.notes:
        print_notice(f"The input has {counted(len(results.notes), 'note')}: see cmcore check.")
    print_notice(f"Wrote {output}" + (f", and its figures in {figures}." if figures else "."))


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
    force: Force = False,
    names: Names = False,
    *,
    options: StudyOptions,
) -> None:
    """Run many studies: NAME.results.xlsx for each, and summary.xlsx.

    A bad study is listed with its cause, stops no other, and makes the exit code 1. Options
    override the Settings of every study.
    """
    from cmcore.jobs.batch import SUMMARY, Order, run_batch

    order = Order(folder, to and to.value, force, names, options.levels, options.settings)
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
    written = "" if to else f" Wrote {folder / SUMMARY}."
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


@reporting()
def forms(
    paths: Studies,
    folder: Annotated[
        Path, typer.Option("-o", "--output", metavar="DIR", help="The folder for the forms.")
    ],
    force: Force = False,
    levels: Levels = None,
    confirmed: Confirmed = None,
) -> None:
    """Write a questionnaire for each expert.

    A form shows no item id, no realization, and nothing of other experts.
    """
    from cmcore.formats.files import study_files
    from cmcore.forms.sending import write_forms

    with progress_bars() as progress:
        study = reading_options(levels, confirmed).read(paths)
        sent = write_forms(study, folder, force=force, inputs=study_files(paths), progress=progress)
    show_problems(sent.notes)
    for expert, path in sent.files.items():
        print_result(f"{expert}: {path}")
    print_notice(f"Wrote {counted(len(sent.files), 'form')}. Send each expert only their own.")


@reporting()
def collect(
    study: Annotated[
        Path, typer.Argument(metavar="STUDY", readable=False, help="The study the forms came from.")
    ],
    returned: Annotated[
        list[Path],
        typer.Argument(metavar="FORM...", readable=False, help="Returned forms, or their folder."),
    ],
    output: Annotated[
        Path, typer.Option("-o", "--output", metavar="OUT.xlsx", help="The study with the answers.")
    ],
    replace: Annotated[
        bool, typer.Option("--replace", help="Let a form replace an earlier answer to a target.")
    ] = False,
    replace_seeds: Annotated[
        bool | None,
        typer.Option(
            "--replace-seeds/--keep-seeds",
            help="Whether an expert who has answered before may change or add answers to seeds. "
            "Replace them only if no realization has been shown.",
            show_default=False,
        ),
    ] = None,
    force: Force = False,
    levels: Levels = None,
    confirmed: Confirmed = None,
) -> None:
    """Merge returned forms into a copy of the study, and say who is missing."""
    from cmcore.formats.files import study_files
    from cmcore.forms.collecting import collect_forms

    inputs = study_files([study])
    collected = collect_forms(
        reading_options(levels, confirmed).read([study]),
        returned,
        output,
        replace=replace,
        replace_seeds=replace_seeds,
        add_buttons=_add_buttons,
        force=force,
        inputs=inputs,
    )
    show_problems(collected.notes)
    for fault in collected.faults:
        print_notice(f"To mend: {fault}")
    for line in collected.summary:
        print_result(line)
    print_notice(f"Wrote {output}.")
