"""`cmcore addin`: install, uninstall, doctor and build."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from cmcore.cli.terminal import BAD_INPUT, Force, print_result, reporting

addin = typer.Typer(help="The Excel add-in.", no_args_is_help=True, rich_markup_mode=None)


@addin.command()
@reporting()
def install() -> None:
    """Install the add-in for this user and this Python. Close Excel first."""
    from cmcore.excel import installing

    for path in installing.install(installing.own_places()):
        print_result(f"Wrote {path}")
    print_result("Start Excel, open the Classical model tab, and click Self-test.")


@addin.command()
@reporting()
def uninstall() -> None:
    """Remove what install added. Your studies stay."""
    from cmcore.excel import installing

    removed = installing.uninstall(installing.own_places())
    for line in [f"Removed {path}" for path in removed] or ["The add-in is not installed."]:
        print_result(line)


@addin.command()
@reporting()
def doctor() -> None:
    """Check each link between Excel and Python."""
    from cmcore.excel.installing import examine, own_places, unseen

    places = own_places()
    findings = list(examine(places))
    for found, remedy in findings:
        print_result(f"Problem: {found} {remedy}" if remedy else f"OK: {found}")
    print_result("Only Excel can show the rest: click Self-test there.")
    for trouble in unseen(places):
        print_result(f"- {trouble}")
    if any(finding.remedy for finding in findings):
        raise typer.Exit(BAD_INPUT)


@addin.command()
@reporting()
def build(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="Where the files go.")],
    python: Annotated[
        str, typer.Option(metavar="PATH", help="The Python to start. Default: this one.")
    ] = "",
    force: Force = False,
) -> None:
    """Make the add-in's files, on any system, without installing them."""
    from cmcore.excel import installing

    for path in installing.build(folder, python or sys.executable, force=force):
        print_result(f"Wrote {path}")
