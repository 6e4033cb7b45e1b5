"""The command that writes joint draws."""

from pathlib import Path
from typing import Annotated

import typer

from cmcore.cli.options import StudyOptions
from cmcore.cli.terminal import Force, Studies, print_notice, progress_bars, reporting


@reporting()
def sample(
    paths: Studies,
    output: Annotated[
        Path | None,
        typer.Option(
            "-o", "--output", metavar="FILE", help="A .csv or .xlsx. Default: NAME.draws.csv."
        ),
    ] = None,
    dm: Annotated[
        str, typer.Option(metavar="NAME", help="A decision maker on Settings. Default: the first.")
    ] = "",
    force: Force = False,
    *,
    options: StudyOptions,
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
