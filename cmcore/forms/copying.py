"""Collected answers and remarks, entered in a copy of the analyst's own workbook."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path

from cmcore.formats.cells import Cell, Grid, folded
from cmcore.formats.files import load_grids
from cmcore.formats.leftovers import is_our_sheet
from cmcore.formats.reading import load
from cmcore.formats.tabular.assembly import Reading
from cmcore.formats.tabular.sheets import is_input_sheet
from cmcore.forms.entering import entries_for, further_remarks, require_same
from cmcore.forms.merging import Collected
from cmcore.forms.remarks import REMARKS, Remark, new_among, remarks_page, text_of
from cmcore.problems import Problem
from cmcore.results.record import checks_sheet
from cmcore.sheets.freshness import FRESH, STALE
from cmcore.sheets.layout import MARK, result_page
from cmcore.study.inputs import SETTINGS
from cmcore.study.study import Study
from cmcore.xlsx.package import CannotEdit, Entry, Package


def sheet_rows(workbook: Path, sheet: str) -> Sequence[Sequence[Cell]]:
    """Empty if there is no such sheet."""
    return next((grid.rows for grid in load_grids(workbook, sheets=[sheet])), [])


class WorkbookCopy:
    """Raises `CannotEdit` where it cannot be sure to leave all else as it is."""

    def __init__(self, workbook: Path) -> None:
        self.workbook, self.package = workbook, Package(workbook)
        self.package.remove_properties()

    def enter_answers(self, old: Study, collected: Collected) -> None:
        entries, origins = entries_for(old, collected, self._grid), old.origins
        if not entries.cells.keys() <= self.package.sheets.keys():
            raise CannotEdit("the answers are not on its sheets")
        if entries.new_rows:
            last = entries.last_row
            self.package.lengthen_tables(entries.sheet, last, last + entries.new_rows)
        for (_, column), added in entries.added.items():
            self.package.set_width(entries.sheet, column, added.width)
        read: dict[str, set[int]] = defaultdict(set)
        parts = origins.answers, origins.experts, origins.items, origins.realizations
        for source in (source for part in parts for source in part.values()):
            read[source.sheet].update(source.columns.values())
        for sheet, rows in entries.cells.items():
            read[sheet].update(*rows.values())
        self._enter(entries.cells, read)

    def _grid(self, name: str) -> Grid | None:
        sheet = self._named(name)
        return load_grids(self.workbook, sheets=[sheet])[0] if sheet else None

    def keep_confirmed(self, confirmed: str) -> None:
        """On Settings, if that has a row for it."""
        if confirmed and (sheet := self._named(SETTINGS)):
            for number, row in enumerate(sheet_rows(self.workbook, sheet), 1):
                name, value = map(text_of, [*row, None, None][:2])
                if folded(name) == "confirmed" and value != confirmed:
                    self._enter({sheet: {number: {2: Entry(confirmed)}}}, {sheet: {2}})

    def _enter(
        self, entries: Mapping[str, Mapping[int, Mapping[int, Entry]]], read: Mapping[str, set[int]]
    ) -> None:
        """`read` are the columns that hold the study, where formulas must keep their values."""
        if not entries:
            return
        for sheet, rows in entries.items():
            self.package.enter(sheet, rows)
        whole = (
            s for s in self.package.sheets if is_input_sheet(s) or is_our_sheet(self.package, s)
        )
        self.package.forget_values(set(entries), {**dict.fromkeys(whole), **read})
        self.package.replace_stored_text(FRESH.partition(":")[0], STALE)

    def add_remarks(self, remarks: Sequence[Remark]) -> None:
        if not (sheet := self._named(REMARKS)):
            if remarks:
                self.package.put_page(remarks_page(new_among(remarks, [])))
            return
        self.package.enter(sheet, further_remarks(remarks, sheet_rows(self.workbook, sheet)))

    def show_checks(self, problems: Sequence[Problem]) -> None:
        """Unless that sheet is the analyst's own, or has a comment or a drawing on it."""
        page, package = result_page(checks_sheet(problems)), self.package
        if sheet := self._named(page.name):
            added = (
                package.related(package.sheets[sheet], kind) for kind in ("comments", "drawing")
            )
            if sheet != page.name or any(added) or not package.says(sheet, MARK):
                return
        if sheet or problems:
            package.put_page(page)

    def read_back(self, path: Path, study: Study) -> Reading:
        """The copy, saved to `path`, must be that study. This is what makes the edits safe."""
        self.package.save(path)
        reading = load(path).under(confirmed=study.settings.confirmed)
        if reading.study is None:
            reading = load(path, levels=study.levels).under(confirmed=study.settings.confirmed)
        require_same(reading.study, study)
        return reading

    def _named(self, name: str) -> str:
        return next((sheet for sheet in self.package.sheets if folded(sheet) == folded(name)), "")
