"""A whole study workbook: Start, the inputs, and the result sheets."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from cmcore.display.tables import ResultSheet
from cmcore.problems import Problem, errors_in, refusal
from cmcore.results.findings import FINDINGS
from cmcore.results.record import checks_sheet
from cmcore.results.sheets import RESULT_SHEET_NAMES
from cmcore.sheets import freshness, start, styles
from cmcore.sheets.inputs import input_pages, relocated, study_rows
from cmcore.sheets.layout import SHEET_ROWS, empty_page, result_page
from cmcore.sheets.page import Area, Page
from cmcore.study.study import Study
from cmcore.xlsx.explorer import add_explorer
from cmcore.xlsx.guidance import add_guidance
from cmcore.xlsx.pages import PagedWorkbook, add_page, new_workbook

if TYPE_CHECKING:
    from cmcore.analyses.run import Results


_AFTER_EXPLORER = "Checks"


@dataclass(frozen=True)
class RunSheets:
    """A run, as it goes into a workbook. Every table fits on its sheet."""

    results: "Results"
    sheets: Sequence[ResultSheet]
    headline: Sequence[str]


def write_workbook(
    path: Path,
    study: Study,
    run: RunSheets | None = None,
    *,
    problems: Iterable[Problem] = (),
    extra: Iterable[Page] = (),
) -> None:
    """A plain write: go through `saving.save` to protect what is at `path`.

    Without `run` the result sheets are empty, but for `Checks`, which lists the `problems`.
    The cells of the errors among them are marked. `extra` pages follow the results.
    """
    _check_size(study)
    rows = study_rows(study)
    problems = relocated(problems, study, file="")
    stamp = freshness.stamp_of(rows) if run or problems else None
    with new_workbook(path) as book:
        headline, last_run = (run.headline, stamp) if run else ((), None)
        add_page(book, start.start_page(study.settings.title, headline, last_run))
        for page in input_pages(rows):
            page.areas += _marks(page, problems)
            add_guidance(add_page(book, page), page)
        if run:
            _add_results(book, run, stamp)
        else:
            _add_empty_results(book, problems, stamp)
        for page in extra:
            add_page(book, page)
        if stamp:
            add_page(book, freshness.copy_page(rows, stamp)).sheet_state = "hidden"
        if run and FINDINGS in book.sheetnames:
            book.active = book[FINDINGS]
            # Or both would be selected, and what is typed on one would go on the other too.
            book[start.START].sheet_view.tabSelected = False
            book[FINDINGS].sheet_view.tabSelected = True


def _add_results(book: PagedWorkbook, run: RunSheets, stamp: float | None) -> None:
    for sheet in run.sheets:
        if sheet.name == _AFTER_EXPLORER:
            add_explorer(book, run.results, stamp)
        add_page(book, result_page(sheet, stamp))


def _add_empty_results(book: PagedWorkbook, problems: list[Problem], stamp: float | None) -> None:
    checks = checks_sheet(problems)
    for name in RESULT_SHEET_NAMES:
        if name == _AFTER_EXPLORER:
            add_explorer(book)
        is_filled = problems and name == checks.name
        add_page(book, result_page(checks, stamp) if is_filled else empty_page(name))


def _marks(page: Page, problems: Sequence[Problem]) -> list[Area]:
    places = (problem.place for problem in errors_in(problems))
    return [
        Area(styles.FAULT, place.row, column)
        for place in places
        if (place.file, place.sheet) == ("", page.name) and place.row
        for column in place.columns
    ]


def _check_size(study: Study) -> None:
    if (answers := len(study.experts) * len(study.items)) >= SHEET_ROWS - 1000:
        found = f"The study needs {answers:,} rows on Assessments, more than a sheet has."
        raise refusal("too_large", found, "Split its targets over several studies.")
