"""The Self-test button: the example through this very program, compared with headless mode."""

import math
import platform
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import zip_longest
from pathlib import Path
from tempfile import TemporaryDirectory

import openpyxl

from cmcore.formats.cells import Unreadable
from cmcore.formats.files import load_grids
from cmcore.formats.reading import accepted_study, read_grids
from cmcore.jobs.example import example_study
from cmcore.jobs.run import run_study
from cmcore.live.functions import CM_CALIBRATION
from cmcore.live.host import Book, Program
from cmcore.live.workbook import OpenStudy
from cmcore.problems import Place, refusal
from cmcore.results.sheets import RESULT_SHEET_NAMES
from cmcore.sheets.page import Formula
from cmcore.study.study import Study
from cmcore.version import __version__
from cmcore.xlsx.workbook import write_workbook

# A spreadsheet would take each of these for something other than text.
_AWKWARD_IDS = ("007", "1-2", "=1+1", "Zoë")


def verdict(program: Program, compute: Callable[[Book], None]) -> str:
    """Raises if the buttons cannot be trusted here."""
    with TemporaryDirectory(dir=program.scratch, ignore_cleanup_errors=True) as folder:
        study, headless = Path(folder, "cmcore self-test.xlsx"), Path(folder, "headless.xlsx")
        write_workbook(study, _awkward_example())
        # Checks would otherwise name the file, which a button has no need to.
        grids = [replace(grid, file="") for grid in load_grids(study)]
        run_study(accepted_study(read_grids(grids)), headless)
        book = program.open(study)
        try:
            compute(book)
            program.calculate()
            failures = [*_differences(book, headless), *_error_cell_failures(program, book)]
            cell_functions = _cell_function_verdict(program)
        finally:
            book.close()
    setup = (
        f"{cell_functions}\n\n"
        f"cmcore {__version__} with {program.versions()}, Python {platform.python_version()}, "
        f"{platform.platform(terse=True)}"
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


def _differences(book: Book, headless: Path) -> Iterator[str]:
    """Each sheet's status line is among its cells, so its formula is tested too."""
    live = OpenStudy(book)
    for sheet in openpyxl.load_workbook(headless, data_only=True):
        if sheet.title not in RESULT_SHEET_NAMES:
            continue
        own = live.own_sheet(sheet.title)
        rows = zip_longest(book.read(own).rows if own else [], sheet.values, fillvalue=())
        for row, both in enumerate(rows, 1):
            for column, (found, expected) in enumerate(zip_longest(*both), 1):
                if not _same(found, expected):
                    place = Place(sheet=sheet.title, row=row, columns=(column,))
                    yield f"{place} is {found!r}, not {expected!r}."


def _error_cell_failures(program: Program, book: Book) -> Iterator[str]:
    book.add_sheet(sheet := "Error cell")
    book.write(sheet, [[Formula("=NA()"), 1], [None, 1]], 1, 1)
    program.calculate()
    (error, _), (empty, _) = book.read(sheet).rows
    if not isinstance(error, Unreadable) or empty is not None:
        yield f"#N/A was read as {error!r}, and an empty cell as {empty!r}."


def _cell_function_verdict(program: Program) -> str:
    """They take another way to Python than the buttons, and can fail on their own."""
    arguments = [[1.0, 2.0, 3.0], [4.0, 6.0, 9.0]], [[2.5], [3.0]]
    try:
        found = program.call_function("CM_CALIBRATION", *arguments)
    except NotImplementedError as lacking:
        return str(lacking)
    expected = CM_CALIBRATION(*arguments)
    if isinstance(expected, list) and _same(found, expected[0][0]):
        return "Cell functions work."
    return f"But cell functions FAILED: {found}"


def _same(found: object, expected: object) -> bool:
    if isinstance(found, int | float) and isinstance(expected, int | float):
        return math.isclose(found, expected, rel_tol=1e-12)
    return found == expected
