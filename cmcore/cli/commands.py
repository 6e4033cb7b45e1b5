"""The commands. Each imports what it needs itself, so that `cmcore --help` stays quick."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import click

from cmcore.cli.options import (
    PATH,
    AnalysingCommand,
    ReadingCommand,
    StudyOptions,
    chosen_format,
    figure_format_option,
    folder_option,
    force_option,
    names_option,
    output_option,
    studies_argument,
)
from cmcore.cli.terminal import (
    BAD_INPUT,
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


@click.command()
@click.argument("file", type=PATH)
@click.option("--example", is_flag=True, help="Fill it with a made-up study.")
@force_option
@reporting()
def new(file: Path, example: bool, force: bool) -> None:
    """Make a blank or example workbook.

    FILE is an .xlsx, or an .xlsm with buttons.
    """
    from cmcore.jobs.new import create_workbook

    create_workbook(file, example=example, force=force, add_buttons=add_buttons)
    print_notice(f"Wrote {file}. Its Start sheet says what to do.")


def add_buttons(xlsx: Path, xlsm: Path) -> None:
    from cmcore.excel import macro_workbook

    macro_workbook.add_buttons(xlsx, xlsm)


@click.command(cls=AnalysingCommand)
@studies_argument
@output_option("output", "OUT.xlsx", "Default: NAME.results.xlsx.")
@click.option("--json", "print_json", is_flag=True, help="Print every result as JSON.")
@force_option
@names_option
@reporting()
def run(
    paths: Sequence[Path],
    output: Path | None,
    print_json: bool,
    force: bool,
    names: bool,
    options: StudyOptions,
) -> None:
    """Score the experts, pool them, and write a results workbook.

    STUDY is the file or files of one study. Options override its Settings. Any of --weights,
    --alpha, --range-from, --pool, --group and --user-weights defines one decision maker, in place
    of the study's own.
    """
    from cmcore.formats.files import study_files
    from cmcore.formats.leftovers import left_behind
    from cmcore.jobs.run import default_output, run_study
    from cmcore.results.privacy import shareable
    from cmcore.results.sheets import as_json

    study = options.read(paths)
    output = output or default_output(paths, study, ".results.xlsx", names=names)
    # Now, as it unpacks the whole workbook, and the results will need the memory.
    not_carried = left_behind(study_files(paths), study)
    with progress_bars() as progress:
        results = run_study(
            study, output, force=force, names=names, inputs=study_files(paths), progress=progress
        )
    show_problems(results.notes[:_MOST_NOTES])
    if unshown := len(results.notes[_MOST_NOTES:]):
        print_notice(f"The input has {counted(unshown, 'more note')}: see cmcore check.")
    show_problems(not_carried)
    if print_json:
        shown = results if names else shareable(results)
        click.echo(json.dumps(as_json(shown), allow_nan=False))
    else:
        _print_summary(results)
    print_notice(f"Wrote {output}.")


def _print_summary(results: "Results") -> None:
    from cmcore.results.sheets import on_panels, scores_table

    caveat = [text.strip()] if (text := on_panels(results)) else []
    for line in [*table_lines(scores_table(results), _PRINTED), *caveat, "", *results.headline]:
        print_result(line)


@click.command(cls=AnalysingCommand)
@studies_argument
@reporting()
def check(paths: Sequence[Path], options: StudyOptions) -> None:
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
        raise SystemExit(BAD_INPUT)
    study = study.included()
    sizes = [(study.experts, "expert"), (study.seed_ids, "seed"), (study.target_ids, "target")]
    print_result(
        f"Ready to run: {', '.join(counted(len(of), noun) for of, noun in sizes)}; {tally}."
    )


@click.command(cls=AnalysingCommand)
@studies_argument
@output_option("output", "FILE", "A .csv or .xlsx. Default: NAME.draws.csv.")
@click.option(
    "--dm", metavar="NAME", default="", help="A decision maker on Settings. Default: the first."
)
@force_option
@reporting()
def sample(
    paths: Sequence[Path], output: Path | None, dm: str, force: bool, options: StudyOptions
) -> None:
    """Write joint draws of the targets and quantities, a row for each.

    It takes the options of run. Without --draws or that setting, there are 10,000.
    """
    from cmcore.formats.files import study_files
    from cmcore.jobs.run import default_output
    from cmcore.jobs.sample import write_sample

    study = options.read(paths)
    output = output or default_output(paths, study, ".draws.csv")
    with progress_bars() as progress:
        about = write_sample(
            study, output, dm=dm, force=force, inputs=study_files(paths), progress=progress
        )
    for line in [*about, f"Wrote {output}."]:
        print_notice(line)


@click.command(cls=ReadingCommand)
@studies_argument
@click.argument("destination", metavar="DEST", type=PATH)
@force_option
@reporting()
def convert(paths: Sequence[Path], destination: Path, force: bool, options: StudyOptions) -> None:
    """Write a study in another format, chosen by the extension.

    DEST is an .xlsx, .csv, .dtt or .json. A study with faults, such as reversed quantiles, still
    converts to a workbook, which marks their cells. One with a value that cannot be read does not,
    since that value would be lost.
    """
    from cmcore.analyses.run import check_study
    from cmcore.formats.files import study_files
    from cmcore.formats.leftovers import left_behind
    from cmcore.formats.writing import write_study

    study = options.read(paths)
    problems = check_study(study)
    notes = write_study(
        study, destination, force=force, inputs=study_files(paths), problems=problems
    )
    show_problems([*study.notes, *notes, *left_behind(study_files(paths), study)])
    for fault in errors_in(problems):
        print_notice(f"To mend before a run: {fault}")
    print_notice(f"Wrote {destination}.")


@click.command(cls=AnalysingCommand)
@click.argument("paths", metavar="PATH...", type=PATH, nargs=-1, required=True)
@output_option("folder", "DIR", "The folder to write to.", required=True)
@click.option(
    "--to",
    type=click.Choice(["xlsx", "csv", "dtt", "json"], case_sensitive=False),
    help="Only convert, to this format.",
)
@click.option(
    "--workers",
    type=click.IntRange(min=1),
    metavar="N",
    help="Studies at a time. Default: one per processor.",
)
@folder_option("--figures", "With --cross-validation: draw all studies, into here.")
@figure_format_option
@force_option
@names_option
@reporting()
def batch(
    paths: Sequence[Path],
    folder: Path,
    to: str | None,
    workers: int | None,
    figures: Path | None,
    figure_format: str | None,
    force: bool,
    names: bool,
    options: StudyOptions,
) -> None:
    """Run many studies: NAME.results.xlsx for each, and summary.xlsx.

    Each PATH is a study, or a folder of them. A bad study is listed with its cause, stops no other,
    and makes the exit code 1. Options override the Settings of every study.
    """
    file_format = chosen_format(figure_format, figures)
    if figures and (to or not options.settings.get("cross_validation")):
        raise click.BadParameter("--figures needs --cross-validation, and does not go with --to.")

    from cmcore.jobs.batch import SUMMARY, Order, run_batch
    from cmcore.xlsx.summary import across

    reading = options.levels, options.settings, options.choices
    order = Order(folder, to, force, names, *reading, figures, file_format)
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
        raise SystemExit(BAD_INPUT)


def _show_failure(outcome: "Outcome") -> None:
    errors = errors_in(outcome.problems)
    alias = "" if outcome.row.name == outcome.name else f" ({outcome.row.name} in the summary)"
    print_notice(f"Failed: {outcome.name}{alias}")
    show_problems(errors[:_MOST_ERRORS])
    if unshown := len(errors[_MOST_ERRORS:]):
        print_notice(f"'cmcore check' on this study lists {counted(unshown, 'more error')}.")
