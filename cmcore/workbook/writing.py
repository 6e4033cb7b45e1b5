"""A whole study workbook: Start, the inputs, and the result sheets."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from openpyxl.utils import absolute_coordinate
from openpyxl.workbook.defined_name import DefinedName

from cmcore.model.study import Study
from cmcore.problems import Problem, errors_in, refusal
from cmcore.sheets import freshness, start, styles
from cmcore.sheets.faults import relocated
from cmcore.sheets.input_pages import input_pages
from cmcore.sheets.layout import SHEET_ROWS, empty_page, result_page
from cmcore.sheets.page import Block, Page
from cmcore.sheets.study_rows import study_rows
from cmcore.tables.results import RESULT_SHEET_NAMES, checks_sheet
from cmcore.tables.table import ResultSheet
from cmcore.workbook.explorer import add_explorer
from cmcore.workbook.guidance import add_guidance
from cmcore.workbook.ownership import sign_as_results
from cmcore.workbook.pages import Book, add_page, new_workbook

if TYPE_CHECKING:
    from cmcore.analyses.run import Analysis

_AFTER_EXPLORER = "Checks"


@dataclass(frozen=True)
class Results:
    """A run, as it goes into a workbook. Every table fits on its sheet."""

    analysis: "Analysis"
    sheets: Sequence[ResultSheet]
    headline: Sequence[str]


def write_workbook(
    path: Path,
    study: Study,
    results: Results | None = None,
    *,
    problems: Iterable[Problem] = (),
    extra: Iterable[Page] = (),
) -> None:
    """A plain write: go through `saving.save` to protect what is at `path`.

    Without `results` the result sheets are empty, but for `Checks`, which lists the `problems`.
    The cells of the errors among them are marked. `extra` pages come last.
    """
    _check_size(study)
    rows = study_rows(study)
    problems = relocated(problems, study, file="")
    stamp = freshness.checksum(rows) if results or problems else None
    with new_workbook(path) as book:
        headline, last_run = (results.headline, stamp) if results else ((), None)
        add_page(book, start.start_page(study.settings.title, headline, last_run))
        for page in input_pages(rows):
            page.blocks += _marks(page, problems)
            add_guidance(add_page(book, page), page)
        if results:
            _add_results(book, results, stamp)
        else:
            _add_empty_results(book, problems, stamp)
        for page in extra:
            add_page(book, page)
        _name_ranges(book)
        if results:
            sign_as_results(book, rows)


def _add_results(book: Book, results: Results, stamp: float | None) -> None:
    for sheet in results.sheets:
        if sheet.name == _AFTER_EXPLORER:
            add_explorer(book, results.analysis, stamp)
        add_page(book, result_page(sheet, stamp))


def _add_empty_results(book: Book, problems: list[Problem], stamp: float | None) -> None:
    checks = checks_sheet(problems)
    for name in RESULT_SHEET_NAMES:
        if name == _AFTER_EXPLORER:
            add_explorer(book)
        is_filled = problems and name == checks.name
        add_page(book, result_page(checks, stamp) if is_filled else empty_page(name))


def _marks(page: Page, problems: Sequence[Problem]) -> list[Block]:
    places = (problem.place for problem in errors_in(problems))
    return [
        Block(styles.FAULT, place.row, column)
        for place in places
        if (place.file, place.sheet) == ("", page.name) and place.row
        for column in place.columns
    ]


def _name_ranges(book: Book) -> None:
    checksum = f"{start.START}!{absolute_coordinate(start.CHECKSUM_CELL)}"
    for name, cells in {**freshness.range_names(), freshness.CHECKSUM_NAME: checksum}.items():
        book.defined_names[name] = DefinedName(name, attr_text=cells)


def _check_size(study: Study) -> None:
    if (answers := len(study.experts) * len(study.items)) >= SHEET_ROWS - 1000:
        found = f"The study needs {answers:,} rows on Assessments, more than a sheet has."
        raise refusal(found, "Split its targets over several studies.")
