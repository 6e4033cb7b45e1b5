"""Collected answers and remarks, entered in a copy of the analyst's own workbook."""

import math
from collections import defaultdict
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from cmcore.formats.cells import Cell, folded, is_blank
from cmcore.formats.files import load_grids
from cmcore.formats.leftovers import is_our_sheet
from cmcore.formats.reading import load
from cmcore.formats.tabular.assembly import Reading, is_input_sheet
from cmcore.formats.tabular.vocabulary import squeezed
from cmcore.forms.remarks import REMARKS, Remark, new_among, remarks_in, remarks_page, text_of
from cmcore.forms.returned import Pair, level_columns
from cmcore.problems import Problem
from cmcore.results.record import checks_sheet
from cmcore.sheets.freshness import FRESH, STALE
from cmcore.sheets.layout import MARK, result_page
from cmcore.study.inputs import ASSESSMENTS, EXPERTS, ITEMS, SETTINGS
from cmcore.study.study import Origins, Source, Study, level_label
from cmcore.xlsx.package import CannotEdit, Entry, Package


def sheet_rows(workbook: Path, sheet: str) -> Sequence[Sequence[Cell]]:
    """Empty if there is no such sheet."""
    return next((grid.rows for grid in load_grids(workbook, sheets=[sheet])), [])


class WorkbookCopy:
    """Raises `CannotEdit` where it cannot be sure to leave all else as it is."""

    def __init__(self, workbook: Path) -> None:
        self.workbook, self.package = workbook, Package(workbook)
        self.package.remove_properties()

    def enter_answers(self, study: Study, pairs: Iterable[Pair], origins: Origins) -> None:
        """Each goes in the row that `origins` has for it, or else in a new one on Assessments."""
        pairs = list(pairs)
        sources = {pair: origins.answers[pair] for pair in pairs if pair in origins.answers}
        entries: dict[str, dict[int, dict[int, Entry]]] = defaultdict(lambda: defaultdict(dict))
        experts = {id_: n for n, id_ in enumerate(study.expert_ids)}
        items = {id_: n for n, id_ in enumerate(study.item_ids)}
        new = sorted(set(pairs) - sources.keys(), key=lambda p: (experts[p[0]], items[p[1]]))
        for pair, source in zip(new, self._new_rows(len(new), study.levels), strict=True):
            sources[pair] = source
            for field, id_ in zip(("expert", "item"), pair, strict=True):
                entries[source.sheet][source.row or 0][source.columns[field]] = Entry(id_)
        read: dict[str, set[int]] = defaultdict(set)
        parts = origins.answers, origins.experts, origins.items, origins.realizations, sources
        for source in (source for part in parts for source in part.values()):
            read[source.sheet].update(source.columns.values())
        for (expert, item), source in sources.items():
            if source.sheet not in self.package.sheets or not source.row:
                raise CannotEdit("the answers are not on its sheets")
            as_percent = study.items[items[item]].shown_as_percent
            values = study.values[experts[expert], items[item]].tolist()
            entries[source.sheet][source.row] |= {
                source.columns[level]: Entry(None if math.isnan(value) else value, as_percent)
                for level, value in zip(study.levels, values, strict=True)
                if level in source.columns
            }
        self._enter(entries, read)

    def _new_rows(self, count: int, levels: Sequence[float]) -> list[Source]:
        if not count:
            return []
        sheet = self._named(ASSESSMENTS.name)
        rows = sheet_rows(self.workbook, sheet) if sheet else []
        columns = next(filter(None, (_answer_columns(row, levels) for row in rows)), None)
        if not columns:
            raise CannotEdit("it has no sheet Assessments with a row for each expert and item")
        last = max(
            number
            for number, row in enumerate(rows, 1)
            if not all(is_blank(row[n - 1]) for n in columns.values() if n <= len(row))
        )
        self.package.lengthen_tables(sheet, last, last + count)
        return [Source("", sheet, last + n, columns) for n in range(1, count + 1)]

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
        rows = sheet_rows(self.workbook, sheet)
        new = enumerate(new_among(remarks, remarks_in(rows)), len(rows) + 1)
        entries = {n: {c: Entry(part or None) for c, part in enumerate(r, 1)} for n, r in new}
        self.package.enter(sheet, entries)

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
        if reading.study is None or not _same_study(reading.study, study):
            raise CannotEdit("with the answers in it, it does not read as the same study")
        return reading

    def _named(self, name: str) -> str:
        return next((sheet for sheet in self.package.sheets if folded(sheet) == folded(name)), "")


def _answer_columns(row: Sequence[Cell], levels: Sequence[float]) -> dict[Hashable, int] | None:
    """By field and level, if this is the header of a table with a row for each answer."""
    headers = [squeezed(text_of(cell)) for cell in row]
    columns: dict[Hashable, int] = {}
    for field, table in [("expert", EXPERTS), ("item", ITEMS)]:
        names = [squeezed(table.columns[0].header), *table.columns[0].spellings.split()]
        if not (present := [name for name in names if name in headers]):
            return None
        columns[field] = headers.index(present[0]) + 1
    by_label = {level_label(level): column for column, level in level_columns(row).items()}
    if not all(level_label(level) in by_label for level in levels):
        return None
    return columns | {level: by_label[level_label(level)] for level in levels}


def _same_study(one: Study, other: Study) -> bool:
    """To the 15 digits that a percentage keeps, and however its numbers are shown."""

    def design(study: Study) -> tuple[object, ...]:
        items = [replace(item, shown_as_percent=False) for item in study.items]
        return study.experts, items, study.levels, study.settings, study.records

    return design(one) == design(other) and np.allclose(
        one.values, other.values, rtol=1e-14, atol=0, equal_nan=True
    )
