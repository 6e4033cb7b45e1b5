"""The command that writes the report, or feedback for the experts."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click

from cmcore.cli.options import (
    AnalysingCommand,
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
    print_notice,
    progress_bars,
    reporting,
)
from cmcore.words import counted, listed


@click.command(cls=AnalysingCommand)
@studies_argument
@output_option(
    "output", "FILE.html|FILE.docx", "Default: NAME.report.html. With --expert all, a folder."
)
@click.option(
    "--expert", metavar="ID|all", help="Make this expert's feedback page, or one for each expert."
)
@click.option(
    "--only",
    type=click.Choice(["targets"]),
    help="Feedback without the seeds, for use between rounds.",
)
@folder_option("--figures", "Also save each figure in this folder.")
@figure_format_option
@folder_option("--tables", "Also save each table in this folder, as CSV and LaTeX.")
@force_option
@names_option
@reporting()
def report(
    paths: Sequence[Path],
    output: Path | None,
    expert: str | None,
    only: str | None,
    figures: Path | None,
    figure_format: str | None,
    tables: Path | None,
    force: bool,
    names: bool,
    options: StudyOptions,
) -> None:
    """Write a report to hand over: one web page or Word document, with figures.

    It takes the options of run. Experts appear by id only, unless you add --names.
    """
    file_format = chosen_format(figure_format, figures)
    if only and expert is None:
        raise click.BadParameter("--only is for feedback, and needs --expert.")
    study = options.read(paths)

    from cmcore.jobs.report import default_report, names_a_page, write_feedback, write_report
    from cmcore.report.rationales import WARNING, rationale_tables

    # An expert whose id is "all" gets a page with everyone else, or alone if a page is named.
    is_one_page = expert in study.expert_ids and output is not None and names_a_page(output)
    how: dict[str, Any] = {
        "seeds": not only,
        "force": force,
        "names": names,
        "figures": figures,
        "figure_format": file_format,
        "tables": tables,
        "inputs": paths,
    }
    with progress_bars() as progress:
        if expert == "all" and not is_one_page:
            folder = output or default_report(paths, study).parent
            feedback = write_feedback(study, folder, progress=progress, **how)
            results, notes = feedback.results, feedback.notes
            written = listed(map(str, feedback.files.values()), 3)
        else:
            output = output or default_report(paths, study, expert, names=names)
            results = write_report(study, output, expert=expert, progress=progress, **how)
            notes, written = [], str(output)
    for note in notes:
        print_notice(str(note))
    if expert is None and rationale_tables(results.study):
        print_notice(f"{WARNING} --no-rationales leaves them out.")
    if results.notes:
        print_notice(f"The input has {counted(len(results.notes), 'note')}: see cmcore check.")
    folders = {"figures": figures, "tables": tables}
    beside = [f", and its {what} in {folder}" for what, folder in folders.items() if folder]
    print_notice(f"Wrote {written}{''.join(beside)}.")
