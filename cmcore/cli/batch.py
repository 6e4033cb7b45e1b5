"""cmcore batch"""

from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from cmcore.cli.app import (
    BAD_INPUT,
    Force,
    Names,
    counted,
    progress_bars,
    reporting,
    say,
    show_problems,
    tell,
)
from cmcore.cli.options import StudyOptions, study_options
from cmcore.problems import errors_in

if TYPE_CHECKING:
    from cmcore.workbook.summary import Outcome

_MOST_ERRORS = 5


class Format(StrEnum):
    xlsx = "xlsx"
    csv = "csv"
    dtt = "dtt"
    json = "json"


def register(app: typer.Typer) -> None:
    app.command()(batch)


@study_options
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
            say(f"{outcome.name}: {outcome.output}")
            # A run's notes are in its workbook. A conversion's have nowhere else to go.
            show_problems(outcome.problems if to else ())
    failed = [outcome for outcome in outcomes if not outcome.output]
    for outcome in failed:
        _show_failure(outcome)
    written = "" if to else f" Wrote {folder / SUMMARY}."
    tell(f"Studies: {len(outcomes) - len(failed):,} done, {len(failed):,} failed.{written}")
    if failed:
        raise typer.Exit(BAD_INPUT)


def _show_failure(outcome: "Outcome") -> None:
    errors = errors_in(outcome.problems)
    tell(f"Failed: {outcome.name}")
    show_problems(errors[:_MOST_ERRORS])
    if unshown := len(errors[_MOST_ERRORS:]):
        tell(f"'cmcore check' on this study lists {counted(unshown, 'more error')}.")
