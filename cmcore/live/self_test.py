"""The Self-test button: tries in this very program all that no test of ours could, and reports.

The report is a workbook for the user to send back, so it names no person, folder or workbook.
"""

import getpass
import math
import platform
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, suppress
from dataclasses import replace
from datetime import datetime
from functools import cached_property
from itertools import count, zip_longest
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple, Protocol, runtime_checkable

import openpyxl
from openpyxl.styles import Font

from cmcore.formats.cells import Percentage, Unreadable
from cmcore.formats.files import load_grids
from cmcore.formats.reading import accepted_study, read_grids
from cmcore.jobs.example import example_study
from cmcore.jobs.run import run_study
from cmcore.live.functions import CM_CALIBRATION
from cmcore.live.host import Book, Cancelled, Program, Rows
from cmcore.live.workbook import OpenStudy
from cmcore.problems import Place, refusal
from cmcore.results.sheets import RESULT_SHEET_NAMES
from cmcore.saving import save
from cmcore.sheets import styles
from cmcore.sheets.freshness import FRESH, STALE
from cmcore.sheets.page import Area, Formula, Page, Style
from cmcore.study.study import Study
from cmcore.version import __version__
from cmcore.xlsx.pages import add_page, new_workbook
from cmcore.xlsx.workbook import write_workbook

PASSED, FAILED, NOT_TRIED = "passed", "FAILED", "not tried"
_NAME = "cmcore self-test"
_FUNCTION_CHECK = "A cell function"
# A spreadsheet would take each of these for something other than text.
_AWKWARD_IDS = ("007", "1-2", "=1+1", "Zoë")
_WIDTHS = [42, 12, 80]
# From the first word with a slash to the end, since a path can hold spaces. #N/A is no path.
_PATH = r"(?<![\w#])[\w:.~-]*[/\\].*"

# Returns what is wrong, or "". It raises NotImplementedError, with the reason, if it cannot try.
Check = Callable[[], str]


@runtime_checkable
class HasOwnChecks(Protocol):
    """A `Program` with risks of its own."""

    def own_checks(self, study: Any) -> Mapping[str, Check]:
        """By their titles. `study` is the example, open and computed."""


class Outcome(NamedTuple):
    check: str
    result: str
    detail: str


def verdict(program: Program, compute: Callable[[Book], None]) -> str:
    """Saves the report and opens it. Raises if a check has failed."""
    private = _private_words(program)
    with ExitStack() as stack:
        checks = _Trial(program, compute, stack).checks()
        outcomes = [_outcome(program, title, check, private) for title, check in checks]
    setup = (
        f"cmcore {__version__} with {program.versions()}, Python {platform.python_version()}, "
        f"{platform.platform(terse=True)}"
    )
    report = _free_name(program)
    save(report, lambda path: _write_report(path, outcomes, setup), force=False)
    where = f"The report is at {report}. It holds no personal data, so you can send it as it is."
    # The message must get through even where opening a file is what fails.
    _try_to(lambda: program.open(report))
    if failures := [outcome for outcome in outcomes if outcome.result == FAILED]:
        raise refusal(
            "self_test_failed",
            f"Self-test FAILED: {'; '.join(failure.check for failure in failures)}.",
            f"Use cmcore run for now, and report this.\n\n{where}\n\n{setup}",
        )
    passed = sum(outcome.result == PASSED for outcome in outcomes)
    untried = f", and {len(outcomes) - passed} could not be tried" if passed < len(outcomes) else ""
    (function,) = (outcome for outcome in outcomes if outcome.check == _FUNCTION_CHECK)
    functions = function.detail or "Cell functions work."
    return f"Self-test passed {passed} checks{untried}. {functions}\n\n{where}\n\n{setup}"


class _Trial:
    """The checks. Each workbook is made when one first needs it, and closed with `stack`."""

    def __init__(self, program: Program, compute: Callable[[Book], None], stack: ExitStack) -> None:
        self._program, self._compute, self._stack = program, compute, stack
        self._folder = Path(stack.enter_context(_temporary(program.scratch)))

    def checks(self) -> Iterator[tuple[str, Check]]:
        yield "Compute equals headless mode", self._results
        yield "Error cells", self._error_cells
        yield "Long text", self._long_text
        yield "Numbers to the last digit", self._digits
        yield "Number formats and percentages", self._formats
        yield "Struck cells and hidden rows", self._looks
        yield _FUNCTION_CHECK, self._cell_function
        if isinstance(self._program, HasOwnChecks) and "_study" in vars(self):
            yield from self._program.own_checks(self._study).items()
        # It edits the study, so it comes after all that read it.
        yield "The status line, before and after an edit", self._status
        yield "A results workbook of cmcore run", self._results_workbook
        yield "A file in your own folder", self._own_folder

    @cached_property
    def _files(self) -> tuple[Path, Path]:
        """The example, and its results as `cmcore run` saves them."""
        study, results = (self._folder / f"{_NAME} {part}.xlsx" for part in ("study", "results"))
        write_workbook(study, _awkward_example())
        # Checks would otherwise name the file, which a button has no need to.
        grids = [replace(grid, file="") for grid in load_grids(study)]
        run_study(accepted_study(read_grids(grids)), results)
        return study, results

    @cached_property
    def _expected(self) -> dict[str, list[Any]]:
        book = openpyxl.load_workbook(self._files[1], read_only=True, data_only=True)
        with closing(book):
            return {name: list(book[name].values) for name in RESULT_SHEET_NAMES if name in book}

    @cached_property
    def _study(self) -> Book:
        book = self._opened(self._files[0])
        self._compute(book)
        self._program.calculate()
        return book

    @cached_property
    def _samples(self) -> Book:
        _write_samples(path := self._folder / f"{_NAME} samples.xlsx")
        return self._opened(path)

    def _opened(self, path: Path) -> Book:
        # One that will not close must not cost the report.
        self._stack.callback(_try_to, (book := self._program.open(path)).close)
        return book

    def _written(self, page: Page) -> Rows:
        """What comes back of a page that the program was given."""
        self._samples.add_sheet(page.name)
        self._samples.replace(page.name, page)
        self._program.calculate()
        return self._samples.read(page.name).rows

    def _results(self) -> str:
        live = OpenStudy(self._study)
        found = {name: self._study.read(live.own_sheet(name) or name) for name in self._expected}
        return _differences((name, found[name].rows, self._expected[name]) for name in found)

    def _error_cells(self) -> str:
        rows = self._written(Page("Errors", [[Formula("=NA()"), 1, Formula("=1/0")], [None, 2, 3]]))
        found = [["error" if isinstance(c, Unreadable) else c for c in row] for row in rows]
        return _differences([("Errors", found, [["error", 1, "error"], [None, 2, 3]])])

    def _long_text(self) -> str:
        rows = [['Zoë\'s 専門家 said | \\ "so". ' * times + "End"] for times in (1, 12, 400)]
        return _differences([("Text", self._written(Page("Text", [*rows])), rows)])

    def _digits(self) -> str:
        numbers = [0.1 + 0.2, -1 / 3, 1e-300, 2.0**53 - 1, 0.0]
        found = list(self._written(Page("Digits", [numbers]))[0])
        return "" if found == numbers else f"{numbers} came back as {found}."

    def _formats(self) -> str:
        """Both those that a file brings, and those that a button sets."""
        areas = [Area(Style("0.0%"), 1), Area(Style(styles.NUMBER_FORMATS["probability"]), 1, 2)]
        painted = self._written(Page("Formats", [[0.125, 0.125]], areas))
        rows = [self._samples.read("Samples").rows[0], painted[0]]
        found = [[f"{100 * c:g}%" if isinstance(c, Percentage) else c for c in row] for row in rows]
        expected = [["12.5%", 0.125, 1.00004999, datetime(2020, 2, 3)], ["12.5%", 0.125]]
        return _differences([("Samples", found, expected)])

    def _looks(self) -> str:
        grid = self._samples.read("Samples")
        found = sorted(grid.struck_cells), sorted(grid.hidden_rows)
        if found == ([(1, 1)], [2]):
            return ""
        return f"B2 is struck and row 3 hidden. Counting from 0, these were seen: {found}."

    def _cell_function(self) -> str:
        """They take another way to Python than the buttons, and can fail on their own."""
        arguments = [[1.0, 2.0, 3.0], [4.0, 6.0, 9.0]], [[2.5], [3.0]]
        found = self._program.call_function("CM_CALIBRATION", *arguments)
        expected = CM_CALIBRATION(*arguments)
        return "" if isinstance(expected, list) and _same(found, expected[0][0]) else f"{found}"

    def _status(self) -> str:
        before = self._study.read("Scores", 2).rows[1][0]
        self._study.write("Assessments", [[-1.5]], 2, 3)
        self._program.calculate()
        after = self._study.read("Scores", 2).rows[1][0]
        return "" if (before, after) == (FRESH, STALE) else f"It said {before!r}, then {after!r}."

    def _results_workbook(self) -> str:
        """Its file ends in a seal, and its status line must outlast a calculation."""
        book = self._opened(self._files[1])
        self._program.calculate()
        return _differences([("Scores", book.read("Scores").rows, self._expected["Scores"])])

    def _own_folder(self) -> str:
        """Both ways: the program opens a file of ours, and we open one that it has saved."""
        with _temporary(_documents()) as folder:
            _write_samples(path := Path(folder, f"{_NAME} é.xlsx"))
            with closing(self._program.open(path)) as book:
                book.write("Samples", [["edited"]], 1, 1)
                found = openpyxl.load_workbook(book.save_copy(self._folder))["Samples"]["A1"].value
        return "" if found == "edited" else f"An edit came back as {found!r}."


def _try_to(act: Callable[[], object]) -> None:
    with suppress(Exception):
        act()


def _temporary(parent: Path | None) -> TemporaryDirectory[str]:
    return TemporaryDirectory(prefix=f"{_NAME} ", dir=parent, ignore_cleanup_errors=True)


def _documents() -> Path:
    folder = Path.home() / "Documents"
    return folder if folder.is_dir() else Path.home()


def _awkward_example() -> Study:
    study = example_study()
    renamed = [replace(e, id=id_) for e, id_ in zip(study.experts, _AWKWARD_IDS, strict=False)]
    return replace(study, experts=(*renamed, *study.experts[len(renamed) :]))


def _write_samples(path: Path) -> None:
    """Cells as users format them."""
    book = openpyxl.Workbook()
    sheet = book.worksheets[0]
    sheet.title = "Samples"
    for row in [0.125, 0.125, 1.00004999, datetime(2020, 2, 3)], [1, 2], [3], [4]:
        sheet.append(row)
    for cell, code in zip(sheet[1], ["0.0%", '0.0"%"', '"$"#,##0.00', "yyyy-mm-dd"], strict=True):
        cell.number_format = code
    sheet["B2"].font = Font(strike=True)
    sheet.row_dimensions[3].hidden = True
    book.save(path)


def _differences(sheets: Iterable[tuple[str, Sequence[Any], Sequence[Any]]]) -> str:
    """Of each sheet's name, the rows that were found and those that were expected."""
    cells = [
        f"{Place(sheet=sheet, row=row, columns=(column,))} is {found!r:.60}, not {expected!r:.60}."
        for sheet, *tables in sheets
        for row, both in enumerate(zip_longest(*tables, fillvalue=()), 1)
        for column, (found, expected) in enumerate(zip_longest(*both), 1)
        if not _same(found, expected)
    ]
    return " ".join(cells[:3]) + (f" And {len(cells) - 3:,} more." if cells[3:] else "")


def _same(found: object, expected: object) -> bool:
    if isinstance(found, int | float) and isinstance(expected, int | float):
        return math.isclose(found, expected, rel_tol=1e-12)
    return found == expected


# The report


def _outcome(program: Program, title: str, check: Check, private: re.Pattern[str]) -> Outcome:
    program.status(f"cmcore: Self-test, {title}")
    try:
        detail = check()
        result = FAILED if detail else PASSED
    except Cancelled:
        raise
    except NotImplementedError as reason:
        return Outcome(title, NOT_TRIED, str(reason))
    except Exception as error:
        result, detail = FAILED, f"{type(error).__name__}: {error}"
    return Outcome(title, result, private.sub("[left out]", detail)[:500])


def _private_words(program: Program) -> re.Pattern[str]:
    """What an error's text may give away."""
    names = {Path.home().name, platform.node(), *(Path(n).stem for n in program.open_names())}
    with suppress(OSError, KeyError):
        names.add(getpass.getuser())
    words = (rf"(?<!\w){re.escape(n)}(?!\w)" for n in sorted(names, key=len, reverse=True) if n)
    return re.compile("|".join([_PATH, *words]), re.IGNORECASE | re.DOTALL)


def _free_name(program: Program) -> Path:
    taken = set(map(str.lower, program.open_names()))
    paths = (_documents() / f"{_NAME}{f' {n}' if n > 1 else ''}.xlsx" for n in count(1))
    return next(path for path in paths if not path.exists() and path.name not in taken)


def _write_report(path: Path, outcomes: Sequence[Outcome], setup: str) -> None:
    page = Page("Self-test", widths=[*_WIDTHS])
    page.heights[page.add(["Self-test"], styles.TITLE)] = 26
    page.add([setup], Style(color=styles.GREY))
    page.add()
    page.heights[page.add(["Check", "Result", "Detail"], styles.HEADER)] = 20
    plain = Style(wrap=True, vertical="top", rule=styles.LINE)
    for outcome in outcomes:
        row = page.add(outcome, styles.FAULT.over(plain) if outcome.result == FAILED else plain)
        page.heights[row] = max(map(styles.text_height, outcome, _WIDTHS))
    with new_workbook(path) as book:
        add_page(book, page)
