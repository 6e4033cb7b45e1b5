"""`cmcore addin`: install, uninstall, doctor and build."""

import sys
from collections.abc import Iterable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import click

from cmcore.cli.options import (
    PATH,
    force_option,
)
from cmcore.cli.terminal import BAD_INPUT, print_result, reporting

if TYPE_CHECKING:
    from cmcore.excel.installing import Finding

_libreoffice_option = click.option(
    "--libreoffice", is_flag=True, help="For LibreOffice Calc, instead of Excel."
)


@click.group()
def addin() -> None:
    """The add-in for Excel, or for LibreOffice."""


@addin.command()
@_libreoffice_option
@reporting()
def install(libreoffice: bool) -> None:
    """Install the add-in for this user and this Python. Close the spreadsheet program first."""
    if libreoffice:
        from cmcore.libreoffice import installing as extension

        extension.install(office := extension.own_office())
        print_result(f"Added the extension to the LibreOffice in {office.folder}")
        print_result("Start LibreOffice Calc, open the Classical model menu, and click Self-test.")
        return
    from cmcore.excel import installing

    for path in installing.install(installing.own_places()):
        print_result(f"Wrote {path}")
    print_result("Start Excel, open the Classical model tab, and click Self-test.")


@addin.command()
@_libreoffice_option
@reporting()
def uninstall(libreoffice: bool) -> None:
    """Remove what install added. Your studies stay."""
    if libreoffice:
        from cmcore.libreoffice import installing as extension

        was_there = extension.uninstall(extension.own_office())
        print_result("Removed the extension." if was_there else "The extension is not installed.")
        return
    from cmcore.excel import installing

    removed = installing.uninstall(installing.own_places())
    for line in [f"Removed {path}" for path in removed] or ["The add-in is not installed."]:
        print_result(line)


@addin.command()
@_libreoffice_option
@reporting()
def doctor(libreoffice: bool) -> None:
    """Check each link between the spreadsheet program and Python."""
    if libreoffice:
        from cmcore.libreoffice import installing as extension

        is_sound = _all_sound(extension.examine(extension.own_office()))
    else:
        from cmcore.excel.installing import examine, own_places, unseen

        is_sound = _all_sound(examine(places := own_places()))
        print_result("Only Excel can show the rest: click Self-test there.")
        for trouble in unseen(places):
            print_result(f"- {trouble}")
    if not is_sound:
        raise SystemExit(BAD_INPUT)


def _all_sound(findings: Iterable["Finding"]) -> bool:
    """Prints each as it is found."""
    is_sound = True
    for found, remedy in findings:
        print_result(f"Problem: {found} {remedy}" if remedy else f"OK: {found}")
        is_sound = is_sound and not remedy
    return is_sound


@addin.command()
@click.argument("folder", metavar="DIR", type=PATH)
@click.option(
    "--python", metavar="PATH", default="", help="The Python to start. Default: this one."
)
@force_option
@reporting()
def build(folder: Path, python: str, force: bool) -> None:
    """Make the files for Excel and LibreOffice, on any system, without installing them."""
    from cmcore.excel import installing
    from cmcore.libreoffice import EXTENSION_NAME
    from cmcore.libreoffice.building import build_extension
    from cmcore.saving import check_destination, save

    python = python or sys.executable
    check_destination(extension := folder / EXTENSION_NAME, force=force)
    written = installing.build(folder, python, force=force)
    save(extension, partial(build_extension, interpreter=python), force=force)
    for path in [*written, extension]:
        print_result(f"Wrote {path}")
