"""cmcore new"""

from pathlib import Path
from typing import Annotated

import typer

from cmcore.cli.app import Force, reporting, tell


def register(app: typer.Typer) -> None:
    app.command()(new)


@reporting()
def new(
    file: Annotated[
        Path, typer.Argument(metavar="FILE", help="An .xlsx, or an .xlsm with buttons.")
    ],
    example: Annotated[
        bool, typer.Option("--example", help="Fill it with a made-up study.")
    ] = False,
    force: Force = False,
) -> None:
    """Make a blank or example workbook."""
    from cmcore.jobs.new import create_workbook

    create_workbook(file, example=example, force=force, add_buttons=_add_buttons)
    tell(f"Wrote {file}. Its Start sheet says what to do.")


def _add_buttons(xlsx: Path, xlsm: Path) -> None:
    from cmcore.excel.macro_workbook import add_buttons

    add_buttons(xlsx, xlsm)
