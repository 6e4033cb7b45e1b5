"""The command that writes joint draws."""

from collections.abc import Sequence
from pathlib import Path

import click

from cmcore.cli.options import (
    AnalysingCommand,
    StudyOptions,
    force_option,
    output_option,
    studies_argument,
)
from cmcore.cli.terminal import print_notice, progress_bars, reporting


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
