"""The open workbook as a study: its live cells in, and result sheets out.

Only sheets that carry the layout's mark are ever cleared, and one on which someone has typed or
commented is copied first.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import chain, count, groupby

from cmcore.analyses.run import Results
from cmcore.display.tables import ResultSheet
from cmcore.formats.cells import Cell, Grid
from cmcore.formats.reading import read_grids
from cmcore.formats.tabular.assembly import Reading
from cmcore.formats.tabular.layout import ROWS_SEARCHED
from cmcore.formats.tabular.sheets import holds_a_list, is_fixed_sheet, is_input_sheet, is_users_own
from cmcore.live.host import Book, Rows, Tidying
from cmcore.problems import Place, Problem, refusal
from cmcore.results.record import checks_sheet
from cmcore.results.sheets import RESULT_SHEET_NAMES, result_sheets
from cmcore.sheets import freshness, layout, start
from cmcore.sheets.explorer.data import DATA_SHEET, data_page
from cmcore.sheets.freshness import COPY_SHEET, OUT_OF_DATE
from cmcore.sheets.layout import KEPT_MARK
from cmcore.sheets.page import Page
from cmcore.study.inputs import ASSESSMENTS, INPUT_SHEETS

FAILED = f"{OUT_OF_DATE}: the last run failed. These results are from an earlier one."
AT_THE_CLICK = "As it was at the last click. After an edit, click Check again."
KEPT = f"{OUT_OF_DATE}: a copy of earlier results, kept for what you added to it."

# Rows and columns count from 0 in these.
_STATUS, _MARK, _START_STATUS = (1, 0), (3, 0), (start.STATUS_ROW - 1, 1)
# Where Start had a checksum of the inputs, before there was a copy of them.
_CHECKSUM = (0, 5)


class OpenStudy:
    """`kept` gives the name of the copy of each sheet that had the user's own work on it."""

    def __init__(self, book: Book) -> None:
        self.book = book
        self.kept: dict[str, str] = {}
        # Spreadsheets ignore case in the names of sheets.
        self._sheets = {name.lower(): name for name in book.sheet_names()}
        self._tops: dict[str, Grid] = {}
        if ASSESSMENTS.name.lower() not in self._sheets:
            raise refusal(
                "not_a_study",
                f"{book.name} is not a study: it has no sheet named {ASSESSMENTS.name}.",
                "Switch to your study, or make one with New study or Import.",
            )
        present = [name for name in INPUT_SHEETS if name.lower() in self._sheets]
        self.grids = {name: book.read(self._sheets[name.lower()]) for name in present}

    def read(self) -> Reading:
        return read_grids([*self.grids.values(), *self._users_own_grids()])

    def _users_own_grids(self) -> Iterator[Grid]:
        """They may be huge, and their top is enough unless it heads a list."""
        for sheet in self._sheets.values():
            if is_input_sheet(sheet) or is_fixed_sheet(sheet):
                continue
            if is_users_own(top := self._top(sheet)):
                yield self.book.read(sheet) if holds_a_list(top) else top

    def show_run(self, results: Results) -> list[str]:
        """Returns the names written. A skipped sheet is emptied, unless its inputs were these."""
        sheets = result_sheets(results)
        _require_room(sheets)
        pages = [layout.result_page(sheet, self._stamp) for sheet in sheets]
        written = [sheet.name for sheet in sheets]
        for name in sorted(set(RESULT_SHEET_NAMES) - set(written)):
            if (old := self.own_sheet(name)) and self._is_outdated(old):
                pages.append(layout.empty_page(name))
        # All is read first: after a write, reading a status would compare the inputs again.
        is_copied = self._copy_stamps() == (self._stamp, self._stamp)
        copy, data, first = self._copy_sheet(), self.own_sheet(DATA_SHEET), self._start_sheet()
        placed = [(self._sheet_for(page), page) for page in pages]

        def in_turn() -> Iterator[tuple[str, Page]]:
            yield from placed
            if data:
                yield data, data_page(results, self._stamp)
            if not is_copied:
                yield copy, self._copy_page()

        self.book.replace_each(in_turn())
        if first:
            self._show_headline(first, results.headline)
        return written

    def show_problems(self, problems: Sequence[Problem]) -> None:
        """The copy of the inputs stays that of the results, so Checks may have none to go by."""
        page = layout.result_page(checks_sheet(problems), self._stamp)
        shown, copied = self._copy_stamps()
        if copied is None:
            self.book.replace(self._copy_sheet(), self._copy_page())
        elif copied != self._stamp:
            page.rows[1] = [layout.sealed(AT_THE_CLICK, _seal_without_status(page.rows))]
            if shown == copied:
                # Only a percent format has changed, which no formula can see.
                self.mark_changed()
        self.book.replace(self._sheet_for(page), page)
        self.turn_to(page.name)

    def mark_changed(self) -> None:
        """For a change that the status formulas cannot see."""
        if sheet := self._sheets.get(COPY_SHEET):
            self.book.write(sheet, [[0]], 2, 1)

    def last_used(self, grid: Grid) -> tuple[int, int]:
        """The last row and column, from 1. A formula fills its cell even when it shows nothing."""
        filled = [*self.book.formulas(grid.sheet)]
        for row, cells in enumerate(grid.rows):
            filled += [(row, n) for n, cell in enumerate(cells) if cell is not None][-1:]
        rows, columns = zip((-1, -1), *filled, strict=True)
        return max(rows) + 1, max(columns) + 1

    def mark_failed(self) -> None:
        sheets = filter(None, map(self.own_sheet, [*RESULT_SHEET_NAMES, DATA_SHEET]))
        places = [*((sheet, _STATUS) for sheet in sheets), (self._start_sheet(), _START_STATUS)]
        for sheet, (row, column) in places:
            if sheet and (status := self.book.formulas(sheet, row + 1).get((row, column))):
                seal = _seal_in(status)
                failed = layout.sealed(FAILED, seal) if seal else FAILED
                self.book.write(sheet, [[failed]], row + 1, column + 1)

    def own_sheet(self, name: str) -> str | None:
        """`Scores`, or `Scores (cmcore)` if a user's sheet had the name first."""
        pattern = re.compile(rf"{re.escape(name)}( \(cmcore( \d+)?\))?", re.IGNORECASE)
        sheets = (self._sheets[key] for key in sorted(filter(pattern.fullmatch, self._sheets)))
        return next((s for s in sheets if _at(self._top(s).rows, *_MARK) == layout.MARK), None)

    def turn_to(self, name: str) -> None:
        if sheet := self.own_sheet(name):
            self.book.bring_forward(sheet)

    def _top(self, sheet: str) -> Grid:
        """As it was when the click first looked at it."""
        if sheet not in self._tops:
            self._tops[sheet] = self.book.read(sheet, ROWS_SEARCHED)
        return self._tops[sheet]

    # The copy of the inputs

    @cached_property
    def _inputs(self) -> dict[str, Rows]:
        return {name: grid.rows for name, grid in self.grids.items()}

    @cached_property
    def _stamp(self) -> int:
        return freshness.stamp_of(self._inputs)

    def _copy_stamps(self) -> tuple[Cell, Cell]:
        """What the copy's formula shows now, and the stamp of the inputs that it holds."""
        sheet = self._sheets.get(COPY_SHEET)
        rows = self.book.read(sheet, 2).rows if sheet else []
        return _at(rows, 1, 0), _at(rows, 1, 1)

    def _copy_page(self) -> Page:
        return freshness.copy_page(self._inputs, self._stamp)

    def _copy_sheet(self) -> str:
        """It is added if need be, which must come before any formula that refers to it."""
        if COPY_SHEET not in self._sheets:
            self.book.add_sheet(COPY_SHEET, hidden=True)
            self._sheets[COPY_SHEET] = COPY_SHEET
        return self._sheets[COPY_SHEET]

    def _is_outdated(self, sheet: str) -> bool:
        if _at(self._top(sheet).rows, *_STATUS) is None:
            return False
        return str(self._stamp) not in self.book.formulas(sheet, 2).get(_STATUS, "")

    # Writing, and keeping what the user added

    def _sheet_for(self, page: Page) -> str:
        """One that may be replaced: ours, with any additions kept, or a new one."""
        if sheet := self.own_sheet(page.name):
            self._keep_additions(sheet, page)
        else:
            self.book.add_sheet(sheet := self._free_name(page.name, "cmcore"))
            self._tops[sheet] = Grid("", sheet, [[], [], [], [layout.MARK]])
        return sheet

    def _keep_additions(self, sheet: str, page: Page) -> None:
        # What is typed after this reading would be lost.
        self.book.hold()
        rows, formulas = self.book.read(sheet).rows, dict(self.book.formulas(sheet))
        status = formulas.pop(_STATUS, "")
        has_status = bool(status) or _at(rows, *_STATUS) in (None, FAILED)
        if seal := _seal_in(status):
            is_untouched = seal == _seal_without_status(rows)
        else:
            is_untouched = has_status and _has_only_tables_of(page, rows)
        if formulas or not is_untouched or self.book.has_comments(sheet):
            copy = self._keep(sheet)
            self.book.write(copy, [[KEPT_MARK]], 4, 1)
            if has_status:
                self.book.write(copy, [[KEPT]], 2, 1)

    def _show_headline(self, sheet: str, headline: Sequence[str]) -> None:
        rows, formulas = self._top(sheet).rows, self.book.formulas(sheet, start.STATUS_ROW)
        lines = [_at(rows, start.STATUS_ROW + n, 1) for n in range(start.HEADLINE_LINES)]
        seal = _seal_in(formulas.get(_START_STATUS, ""))
        is_first_run = _at(rows, *_START_STATUS) == start.NOT_RUN
        if (is_first_run and any(lines)) or (seal and seal != layout.seal_of([lines])):
            self.book.write(self._keep(sheet), [[KEPT]], start.STATUS_ROW, 2)
        cells = [[cell] for cell in start.last_run_cells(headline, self._stamp)]
        self.book.write(sheet, cells, start.STATUS_ROW, 2)
        if isinstance(self.book, Tidying):
            self.book.set_heights(sheet, start.headline_heights(headline))
        if "cmcore_assessments" in formulas.get(_CHECKSUM, "").lower():
            self.book.write(sheet, [[None]], _CHECKSUM[0] + 1, _CHECKSUM[1] + 1)

    def _start_sheet(self) -> str | None:
        """None if the sheet is the user's own, or its rows have been moved."""
        sheet, row = self._sheets.get(start.START.lower()), start.STATUS_ROW - 2
        heading = start.start_page().rows[row][0]
        return sheet if sheet and _at(self._top(sheet).rows, row, 0) == heading else None

    def _keep(self, sheet: str) -> str:
        self.book.copy_sheet(sheet, copy := self._free_name(sheet.partition(" (")[0], "kept"))
        self.kept[sheet] = copy
        return copy

    def _free_name(self, name: str, word: str) -> str:
        """The first of `name`, `name (word)`, `name (word 2)` and so on, which is then taken."""
        others = (f"{name} ({word}{'' if n == 1 else f' {n}'})" for n in count(1))
        free = next(n for n in chain([name], others) if n.lower() not in self._sheets)
        self._sheets[free.lower()] = free
        return free


def _at(rows: Rows, row: int, column: int) -> Cell:
    return rows[row][column] if row < len(rows) and column < len(rows[row]) else None


def _seal_in(status_formula: str) -> str:
    found = re.search(r'"seal (\w+)"', status_formula)
    return found[1] if found else ""


def _seal_without_status(rows: Sequence[Sequence[object]]) -> str:
    return layout.seal_of([rows[0], rows[1][1:], *rows[2:]])


def _has_only_tables_of(page: Page, rows: Rows) -> bool:
    """For a sheet with no seal: whether each filled cell is in a table that the page has too."""
    known = {_trimmed(row) for row in page.rows}
    trimmed = list(map(_trimmed, rows))
    for _, block in groupby(trimmed[_MARK[0] + 1 :], bool):
        width = 0
        for row in filter(None, block):
            # A table has a title or none, then its header, then its rows.
            if width < 2 and row in known:
                width = len(row)
            elif not 2 <= len(row) <= width:
                return False
    return all(len(row) <= 1 for row in trimmed[: _MARK[0] + 1])


def _trimmed(row: Sequence[object]) -> tuple[object, ...]:
    filled = [n for n, cell in enumerate(row, 1) if cell not in (None, "")]
    return tuple(row[: max(filled, default=0)])


def _require_room(sheets: Iterable[ResultSheet]) -> None:
    for sheet in sheets:
        for table in layout.tables_too_large(sheet):
            raise refusal(
                "too_large",
                f"{table.title} has {len(table.rows):,} rows, and is too large for a sheet.",
                "Ask for less on Settings, or use cmcore run, which writes it to a CSV file.",
                Place(sheet=sheet.name),
            )
