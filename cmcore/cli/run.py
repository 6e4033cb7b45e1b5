"""cmcore run"""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from cmcore.cli.app import (
    Force,
    Names,
    Studies,
    counted,
    progress_bars,
    reporting,
    say,
    show_problems,
    tell,
)
from cmcore.cli.options import StudyOptions, study_options

if TYPE_CHECKING:
    from cmcore.analyses.run import Analysis

_MOST_NOTES = 10
_PRINTED = (
    *("id", "calibration", "information_all", "information_seed"),
    *("combined", "alpha", "seeds_answered"),
)


def register(app: typer.Typer) -> None:
    app.command()(run)


@study_options
@reporting()
def run(
    paths: Studies,
    output: Annotated[
        Path | None,
        typer.Option("-o", "--output", metavar="OUT.xlsx", help="Default: NAME.results.xlsx."),
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print every result as JSON.")] = False,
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
    from cmcore.jobs.run import default_output, run_study
    from cmcore.jobs.shareable import with_shareable_notes
    from cmcore.tables import results

    study = options.read(paths)
    output = output or default_output(paths)
    with progress_bars() as progress:
        analysis = run_study(
            study, output, force=force, names=names, inputs=study_files(paths), progress=progress
        )
    show_problems(analysis.notes[:_MOST_NOTES])
    if unshown := len(analysis.notes[_MOST_NOTES:]):
        tell(f"The input has {counted(unshown, 'more note')}: see cmcore check.")
    if as_json:
        shown = analysis if names else with_shareable_notes(analysis)
        typer.echo(json.dumps(results.as_json(shown), allow_nan=False))
    else:
        _print_summary(analysis)
    tell(f"Wrote {output}.")


def _print_summary(analysis: "Analysis") -> None:
    from cmcore.cli.terminal import table_lines
    from cmcore.tables.results import headline
    from cmcore.tables.scores import scores_table

    for line in [*table_lines(scores_table(analysis), _PRINTED), "", *headline(analysis)]:
        say(line)
