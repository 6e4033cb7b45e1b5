"""The commands that send out questionnaires, and collect them."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from cmcore.cli.commands import add_buttons
from cmcore.cli.options import StudyOptions
from cmcore.cli.terminal import (
    BAD_INPUT,
    Force,
    Studies,
    print_notice,
    print_result,
    progress_bars,
    reporting,
    show_problems,
)
from cmcore.words import counted


@reporting()
def forms(
    paths: Studies,
    folder: Annotated[
        Path, typer.Option("-o", "--output", metavar="DIR", help="The folder for the forms.")
    ],
    round: Annotated[
        int,
        typer.Option(
            "--round",
            min=1,
            metavar="N",
            help="A later round asks the targets again, with each expert's last answers and the "
            "panel's.",
        ),
    ] = 1,
    only: Annotated[
        Literal["seeds", "targets"] | None, typer.Option("--only", help="Ask only this part.")
    ] = None,
    force: Force = False,
    *,
    reading: StudyOptions,
) -> None:
    """Write a questionnaire for each expert.

    A form shows no realization, and no other expert's answers.
    """
    from cmcore.formats.files import study_files
    from cmcore.forms.sending import write_forms

    with progress_bars() as progress:
        study = reading.read(paths)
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
    *,
    reading: StudyOptions,
) -> None:
    """Merge returned forms into a copy of the study, and say who is missing.

    A form with an error is named and left out, and the exit code is then 1.
    """
    from cmcore.formats.files import study_files
    from cmcore.forms.collecting import collect_forms

    inputs = study_files([study])
    collected = collect_forms(
        reading.read([study]),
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
        raise typer.Exit(BAD_INPUT)
