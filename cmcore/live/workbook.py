"""The open workbook as a study: its live cells in, and result sheets out."""

import math
import re
from collections.abc import Iterable
from functools import cached_property
from itertools import chain, count

from cmcore.analyses.run import Results
from cmcore.display.tables import ResultSheet
from cmcore.formats.reading import read_grids
from cmcore.formats.tabular.assembly import Reading
from cmcore.live.host import Book
from cmcore.problems import Place, refusal
from cmcore.results.sheets import RESULT_SHEET_NAMES, result_sheets
from cmcore.sheets import freshness, layout, start
from cmcore.sheets.explorer.data import DATA_SHEET, data_page
from cmcore.sheets.page import Page
from cmcore.study.inputs import ASSESSMENTS, INPUT_SHEETS

FAILED = f"{freshness.OUT_OF_DATE}: the last run failed. These results are from an earlier one."
UNTRACKED = "This workbook cannot show when its inputs change. Import makes one that can."


_START_ROW = int(start.STATUS_CELL[1:])


class OpenStudy:
    """Only sheets that carry the layout's mark are ever cleared."""

    def __init__(self, book: Book) -> None:
        self.book = book
        # Spreadsheets ignore case in the names of sheets.
        self.sheets = {name.lower(): name for name in book.sheet_names()}
        if ASSESSMENTS.name.lower() not in self.sheets:
            raise refusal(
                "not_a_study",
                f"{self.book.name} is not a study: it has no sheet named {ASSESSMENTS.name}.",
                "Switch to your study, or make one with New study or Import.",
            )
        present = [name for name in INPUT_SHEETS if name.lower() in self.sheets]
        self.grids = {name: book.read(self.sheets[name.lower()]) for name in present}

    def read(self) -> Reading:
        return read_grids(list(self.grids.values()))

    @cached_property
    def stamp(self) -> float | None:
        """None in a workbook that has no formula to compare it with."""
        first = self.sheets.get(start.START.lower())
        if not first or len(self.grids) < len(INPUT_SHEETS) or not self.book.formulas(first, 1):
            return None
        return freshness.checksum({name: grid.rows for name, grid in self.grids.items()})

    def show_run(self, results: Results) -> list[str]:
        """Returns the names written. A skipped sheet is emptied, unless its inputs were these."""
        sheets = result_sheets(results)
        _require_room(sheets)
        for sheet in sheets:
            self.show(sheet)
        if self.own_sheet(DATA_SHEET):
            self.show_page(data_page(results, self.stamp))
        written = [sheet.name for sheet in sheets]
        for name in sorted(set(RESULT_SHEET_NAMES) - set(written)):
            if (old := self.own_sheet(name)) and self._is_outdated(old):
                self.book.replace(old, layout.empty_page(name))
        if first := self._start_sheet():
            cells = [[cell] for cell in start.last_run_cells(results.headline, self.stamp)]
            self.book.write(first, cells, _START_ROW, 2)
        return written

    def show(self, sheet: ResultSheet) -> None:
        page = layout.result_page(sheet, self.stamp)
        if self.stamp is None:
            page.rows[1] = [UNTRACKED]
        self.show_page(page)

    def show_page(self, page: Page) -> None:
        self.book.replace(self.own_sheet(page.name) or self._add_sheet(page.name), page)

    def mark_failed(self) -> None:
        for sheet in filter(None, map(self.own_sheet, [*RESULT_SHEET_NAMES, DATA_SHEET])):
            if self.book.read(sheet, 2).rows[1][0] is not None:
                self.book.write(sheet, [[FAILED]], 2, 1)
        if (first := self._start_sheet()) and self.book.read(first).rows[_START_ROW - 1][
            1
        ] != start.NOT_RUN:
            self.book.write(first, [[FAILED]], _START_ROW, 2)

    def own_sheet(self, name: str) -> str | None:
        """`Scores`, or `Scores (cmcore)` if a user's sheet had the name first."""
        pattern = re.compile(rf"{re.escape(name)}( \(cmcore( \d+)?\))?", re.IGNORECASE)
        for key in sorted(filter(pattern.fullmatch, self.sheets)):
            if self._holds(self.sheets[key], 4, layout.MARK):
                return self.sheets[key]
        return None

    def turn_to(self, name: str) -> None:
        if sheet := self.own_sheet(name):
            self.book.bring_forward(sheet)

    def _holds(self, sheet: str, row: int, text: object) -> bool:
        return [[*cells[:1]] for cells in self.book.read(sheet, row).rows[row - 1 :]] == [[text]]

    def _add_sheet(self, name: str) -> str:
        others = (f"{name} (cmcore{'' if n == 1 else f' {n}'})" for n in count(1))
        free = next(each for each in chain([name], others) if each.lower() not in self.sheets)
        self.book.add_sheet(free)
        self.sheets[free.lower()] = free
        return free

    def _is_outdated(self, sheet: str) -> bool:
        status = self.book.formulas(sheet, 2).get((1, 0))
        if not status or self.stamp is None:
            return self.book.read(sheet, 2).rows[1][0] is not None
        old, now = _first_number(status), _first_number(freshness.status_formula(self.stamp).text)
        return not math.isclose(old, now, rel_tol=1e-13)

    def _start_sheet(self) -> str | None:
        """None if the sheet is the user's own, or its rows have been moved."""
        sheet = self.sheets.get(start.START.lower())
        heading = start.start_page().rows[_START_ROW - 2][0]
        return sheet if sheet and self._holds(sheet, _START_ROW - 1, heading) else None


def _first_number(formula: str) -> float:
    """Excel keeps a formula's numbers, but not how they were written."""
    found = re.search(r"-?\d[\d.]*(E[-+]\d+)?", formula)
    return float(found[0]) if found else math.nan


def _require_room(sheets: Iterable[ResultSheet]) -> None:
    for sheet in sheets:
        for table in layout.tables_too_large(sheet):
            raise refusal(
                "too_large",
                f"{table.title} has {len(table.rows):,} rows, and is too large for a sheet.",
                "Ask for less on Settings, or use cmcore run, which writes it to a CSV file.",
                Place(sheet=sheet.name),
            )
