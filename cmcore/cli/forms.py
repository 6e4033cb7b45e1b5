"""cmcore forms, cmcore collect"""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from cmcore.cli.app import (
    Force,
    Studies,
    counted,
    progress_bars,
    reporting,
    say,
    show_problems,
    tell,
)
from cmcore.cli.options import Levels, StudyOptions, parse_levels

if TYPE_CHECKING:
    from cmcore.model.study import Study


def register(app: typer.Typer) -> None:
    app.command()(forms)
    app.command()(collect)


@reporting()
def forms(
    paths: Studies,
    folder: Annotated[
        Path, typer.Option("-o", "--output", metavar="DIR", help="The folder for the forms.")
    ],
    force: Force = False,
    levels: Levels = None,
) -> None:
    """Write a questionnaire for each expert.

    A form shows no item id, no realization, and nothing of other experts.
    """
    from cmcore.formats.files import study_files
    from cmcore.jobs.forms import write_forms

    with progress_bars() as progress:
        study = _read(paths, levels)
        sent = write_forms(study, folder, force=force, inputs=study_files(paths), progress=progress)
    show_problems(sent.notes)
    for expert, path in sent.files.items():
        say(f"{expert}: {path}")
    tell(f"Wrote {counted(len(sent.files), 'form')}. Send each expert only their own.")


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
        bool, typer.Option("--replace", help="Let a form replace an answer that the study has.")
    ] = False,
    force: Force = False,
    levels: Levels = None,
) -> None:
    """Merge returned forms into a copy of the study, and say who is missing."""
    from cmcore.formats.files import study_files
    from cmcore.jobs import collect as job

    inputs = study_files([study])
    collected = job.collect(
        _read([study], levels), returned, output, replace=replace, force=force, inputs=inputs
    )
    show_problems(collected.notes)
    for fault in collected.faults:
        tell(f"To mend: {fault}")
    for line in collected.summary:
        say(line)
    tell(f"Wrote {output}." + (" The cells to mend are marked." if collected.faults else ""))


def _read(paths: list[Path], levels: str | None) -> "Study":
    return StudyOptions(parse_levels(levels)).read(paths)
