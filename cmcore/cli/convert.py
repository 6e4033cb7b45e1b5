"""cmcore convert"""

from pathlib import Path
from typing import Annotated

import typer

from cmcore.cli.app import Force, Studies, reporting, show_problems, tell
from cmcore.cli.options import Levels, StudyOptions, parse_levels
from cmcore.problems import errors_in


def register(app: typer.Typer) -> None:
    app.command()(convert)


@reporting()
def convert(
    paths: Studies,
    destination: Annotated[
        Path, typer.Argument(metavar="DEST", help="The file to write: .xlsx, .csv, .dtt or .json.")
    ],
    levels: Levels = None,
    force: Force = False,
) -> None:
    """Write a study in another format, chosen by the extension.

    A study with faults, such as reversed quantiles, still converts to a workbook, which marks
    their cells. One with a value that cannot be read does not, since that value would be lost.
    """
    from cmcore.analyses.run import check_study
    from cmcore.formats.files import study_files
    from cmcore.formats.writing import write

    study = StudyOptions(parse_levels(levels)).read(paths)
    problems = check_study(study)
    notes = write(study, destination, force=force, inputs=study_files(paths), problems=problems)
    show_problems([*study.notes, *notes])
    for fault in errors_in(problems):
        tell(f"To mend before a run: {fault}")
    tell(f"Wrote {destination}.")
