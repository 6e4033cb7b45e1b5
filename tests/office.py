"""Real LibreOffice, and edits to a workbook as a user would make them."""

import subprocess
from zipfile import ZipFile

from openpyxl import load_workbook

from tests.needs import libreoffice


def resaved(paths, folder):
    """The copies that LibreOffice saves in `folder`, after opening and calculating each file."""
    profile = f"-env:UserInstallation={(folder / 'profile').as_uri()}"
    command = [libreoffice(), profile, "--headless", "--convert-to", "xlsx", "--outdir", folder]
    subprocess.run([*command, *paths], check=True, capture_output=True, timeout=300)
    return [folder / path.name for path in paths]


def edited(source, target, changes):
    """A copy with cells changed, given as {"Sheet!A1": value}. It stores no formula's value."""
    book = load_workbook(source)
    for address, value in changes.items():
        sheet, cell = address.split("!")
        book[sheet][cell] = value
    book.save(target)
    return target


def sheet_rows(path, sheet):
    return list(load_workbook(path, data_only=True)[sheet].values)


def parts(path):
    """All of the file, but for the time it was saved."""
    with ZipFile(path) as file:
        return {name: file.read(name) for name in file.namelist() if name != "docProps/core.xml"}
