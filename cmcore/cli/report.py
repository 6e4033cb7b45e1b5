"""The command that writes the report, or feedback for the experts."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from cmcore.cli.options import StudyOptions
from cmcore.cli.terminal import (
    Force,
    Names,
    Studies,
    print_notice,
    progress_bars,
    reporting,
)
from cmcore.words import counted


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
