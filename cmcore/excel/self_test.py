"""The Self-test button: the example through this very Excel, compared with headless mode."""

import math
import platform
import sys
from collections.abc import Iterator
from dataclasses import replace
from itertools import zip_longest
from pathlib import Path
from tempfile import TemporaryDirectory

import openpyxl
import xlwings

from cmcore.excel.cells import from_com, read_range, read_sheet
from cmcore.excel.click import Click
from cmcore.excel.functions import CM_CALIBRATION
from cmcore.excel.live_book import LiveBook
from cmcore.excel.pages import write_rows
from cmcore.excel.places import OFFICE_FOLDER
from cmcore.excel.run_buttons import compute
from cmcore.excel.sources import ADDIN_NAME, versions
from cmcore.formats.cells import Unreadable
from cmcore.formats.files import load_grids
from cmcore.formats.reading import accepted_study, read_grids
from cmcore.jobs.example import example_study
from cmcore.jobs.run import run_study
from cmcore.problems import Place, refusal
from cmcore.results.sheets import RESULT_SHEET_NAMES
from cmcore.sheets.page import Formula
from cmcore.study.study import Study
from cmcore.xlsx.workbook import write_workbook

# Excel would take each of these for something other than text.
_AWKWARD_IDS = ("007", "1-2", "=1+1", "Zoë")


def self_test(press: Click) -> str:
    # Excel for Mac asks permission for each file outside Office's own folder.
    office = Path.home() / OFFICE_FOLDER
    parent = office if office.is_dir() else None
    with TemporaryDirectory(dir=parent, ignore_cleanup_errors=True) as folder:
        study, headless = Path(folder, "cmcore self-test.xlsx"), Path(folder, "headless.xlsx")
        write_workbook(study, _awkward_example())
        # Checks would otherwise name the file, which a button has no need to.
        grids = [replace(grid, file="") for grid in load_grids(study)]
        run_study(accepted_study(read_grids(grids)), headless)
        book = press.app.books.open(study)
        try:
            compute(Click(book))
            press.app.calculate()
            failures = [*_differences(book, headless), *_error_cell_failures(book)]
            cell_functions = _cell_function_verdict(press.app)
        finally:
            book.close()
    setup = (
        f"{cell_functions}\n\n"
        f"{versions()}, Python {platform.python_version()}, "
        f"Excel {press.app.version}, {platform.platform(terse=True)}"
    )
    if failures:
        found = f"Self-test FAILED in {len(failures):,} cells. " + " ".join(failures[:3])
        raise refusal(
            "self_test_failed",
            found,
            f"Use cmcore run instead of the buttons, and report this.\n\n{setup}",
        )
    return f"Self-test passed: the buttons give the same results as headless mode.\n\n{setup}"


def _awkward_example() -> Study:
    study = example_study()
    renamed = [replace(e, id=id_) for e, id_ in zip(study.experts, _AWKWARD_IDS, strict=False)]
    return replace(study, experts=(*renamed, *study.experts[len(renamed) :]))


def _differences(book: xlwings.Book, headless: Path) -> Iterator[str]:
    """Each sheet's status line is among its cells, so Excel's own checksum is tested too."""
    live = LiveBook(book)
    for sheet in openpyxl.load_workbook(headless, data_only=True):
        if sheet.title not in RESULT_SHEET_NAMES:
            continue
        own = live.own_sheet(sheet.title)
        rows = zip_longest(read_sheet(own).rows if own else [], sheet.values, fillvalue=())
        for row, both in enumerate(rows, 1):
            for column, (found, expected) in enumerate(zip_longest(*both), 1):
                if not _same(found, expected):
                    place = Place(sheet=sheet.title, row=row, columns=(column,))
                    yield f"{place} is {found!r}, not {expected!r}."


def _error_cell_failures(book: xlwings.Book) -> Iterator[str]:
    sheet = book.sheets.add()
    write_rows(sheet, [[Formula("=NA()"), 1], [None, 1]])
    book.app.calculate()
    (error, _), (empty, _) = read_range(sheet.range("A1:B2"))
    if not isinstance(error, Unreadable) or empty is not None:
        yield f"#N/A was read as {error!r}, and an empty cell as {empty!r}."


def _cell_function_verdict(app: xlwings.App) -> str:
    """They take another way to Python than the buttons, and can fail on their own."""
    if sys.platform == "darwin":
        return "Cell functions need Excel for Windows."
    arguments = [[1.0, 2.0, 3.0], [4.0, 6.0, 9.0]], [[2.5], [3.0]]
    ((found, *_), *_) = from_com(app.macro(f"'{ADDIN_NAME}'!CM_CALIBRATION")(*arguments))
    if isinstance(found, float) and _same(found, from_com(CM_CALIBRATION(*arguments))[0][0]):
        return "Cell functions work."
    return f"But cell functions FAILED: {found}"


def _same(found: object, expected: object) -> bool:
    if isinstance(found, int | float) and isinstance(expected, int | float):
        return math.isclose(found, expected, rel_tol=1e-12)
    return found == expected
