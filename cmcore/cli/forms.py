"""The commands that send out questionnaires, and collect them."""

from collections.abc import Sequence
from pathlib import Path
from typing import Literal

import click

from cmcore.cli.commands import add_buttons
from cmcore.cli.options import (
    PATH,
    ReadingCommand,
    StudyOptions,
    force_option,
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
)
from cmcore.words import counted


@click.command(cls=ReadingCommand)
@studies_argument
@output_option("folder", "DIR", "The folder for the forms.", required=True)
@click.option(
    "--round",
    type=click.IntRange(min=1),
    default=1,
    metavar="N",
    help="A later round asks the targets again, with each expert's last answers and the panel's.",
)
@click.option("--only", type=click.Choice(["seeds", "targets"]), help="Ask only this part.")
@force_option
@reporting()
def forms(
    paths: Sequence[Path],
    folder: Path,
    round: int,
    only: Literal["seeds", "targets"] | None,
    force: bool,
    options: StudyOptions,
) -> None:
    """Write a questionnaire for each expert.

    A form shows no realization, and no other expert's answers.
    """
    from cmcore.formats.files import study_files
    from cmcore.forms.sending import write_forms

    with progress_bars() as progress:
        study = options.read(paths)
        sent = write_forms(
            study,
            folder,
            round=round,
            only=only,
            force=force,
            inputs=study_files(paths),
            progress=progress,
        )
    show_problems(sent.notes)
    for expert, path in sent.files.items():
        print_result(f"{expert}: {path}")
    print_notice(f"Wrote {counted(len(sent.files), 'form')}. Send each expert only their own.")


@click.command(cls=ReadingCommand)
@click.argument("study", type=PATH)
@click.argument("returned", metavar="FORM...", type=PATH, nargs=-1, required=True)
@output_option("output", "OUT.xlsx", "The study with the answers.", required=True)
@click.option("--replace", is_flag=True, help="Let a form replace an earlier answer to a target.")
@click.option(
    "--replace-seeds/--keep-seeds",
    default=None,
    help="Whether an expert who has answered before may change or add answers to seeds. "
    "Replace them only if no realization has been shown.",
)
@force_option
@reporting()
def collect(
    study: Path,
    returned: Sequence[Path],
    output: Path,
    replace: bool,
    replace_seeds: bool | None,
    force: bool,
    options: StudyOptions,
) -> None:
    """Merge returned forms into a copy of the study, and say who is missing.

    Each FORM is a returned file, or their folder. A form with an error is named and left out, and
    the exit code is then 1.
    """
    from cmcore.formats.files import study_files
    from cmcore.forms.collecting import collect_forms

    inputs = study_files([study])
    collected = collect_forms(
        options.read([study]),
        returned,
        output,
        replace=replace,
        replace_seeds=replace_seeds,
        add_buttons=add_buttons,
        force=force,
        inputs=inputs,
    )
    show_problems([*collected.notes, *collected.refused])
    for fault in collected.faults:
        print_notice(f"To mend: {fault}")
    for line in collected.summary:
        print_result(line)
    print_notice(f"Wrote {output}.")
    if collected.refused:
        raise SystemExit(BAD_INPUT)
