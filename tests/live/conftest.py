"""One suite for every spreadsheet program. To add one, name its fixture in HOSTS.

That fixture gives a driver, with no workbook open and no message shown yet:

    open(path), active          a book, and the one in front
    click(label, *answers)      each answer is a dialog's: a path, a list of them, or False
    messages, warnings          every message box, and those among them that report a failure

A book has:

    name, sheet_names, active_sheet, add_sheet(name), save(path), close()
    get(sheet, address), rows(sheet), formula(sheet, address)
    set(sheet, address, value)  as if typed; a list of rows fills from that cell
    clear(sheet, address), format(sheet, address, number_format)
    strike(sheet, address), hide_row(sheet, row)
    comment(sheet, address, text), comment_at(sheet, address)
    evaluate(formula)           one CM_ function: a value, or rows. Its arguments are constants
                                and ranges, with a comma and a space between
"""

import webbrowser

import pytest

from tests.libreoffice.fixtures import libreoffice, running_calc  # noqa: F401
from tests.rig.fixtures import addin, excel  # noqa: F401

HOSTS = ["excel", "libreoffice"]


@pytest.fixture(params=HOSTS)
def program(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def pages_opened(program, monkeypatch):
    """Gives the addresses that a browser was asked for. The rig's clicks run in this process."""
    opened = []
    monkeypatch.setattr(webbrowser, "open", opened.append)
    return lambda: getattr(program, "pages_opened", opened)
