"""A returned form, matched to the study's experts, items and levels. Nothing is guessed."""

import difflib
import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import numpy as np
from openpyxl.utils.cell import coordinate_to_tuple

from cmcore.formats import cells
from cmcore.formats.cells import Cell, Grid, Percentage
from cmcore.formats.files import WORKBOOKS, files_in, is_folder, load_grids
from cmcore.formats.tabular.vocabulary import fractions, written_level
from cmcore.forms import form
from cmcore.forms.remarks import Remark, text_of
from cmcore.forms.sending import wording
from cmcore.problems import Place, Problem, Severity, StudyError, refusal
from cmcore.study.study import Item, Source, Study, level_label
from cmcore.words import listed
from cmcore.xlsx.package import CannotEdit, Package

# An expert's id, and an item's.
Pair = tuple[str, str]


class FormAnswer(NamedTuple):
    """`percentages` are the levels whose `values` are fractions that were shown as percentages."""

    values: np.ndarray
    source: Source
    percentages: frozenset[float]


@dataclass(frozen=True)
class Returned:
    """`answers` are by item id. The items of the empty rows are `skipped`."""

    file: str
    expert: str
    answers: dict[str, FormAnswer] = field(default_factory=dict)
    skipped: set[str] = field(default_factory=set)
    remarks: list[tuple[Remark, Place]] = field(default_factory=list)


def level_columns(headers: Sequence[Cell]) -> dict[int, float]:
    """The level of each column that is headed by one, counted from 1."""
    texts = enumerate(map(text_of, headers), 1)
    written = {column: level for column, text in texts if (level := written_level(text))}
    return dict(zip(written, fractions(list(written.values())) or (), strict=False))


def form_files(paths: Iterable[Path]) -> list[Path]:
    """A folder stands for its files, without the hidden ones and the lock files."""
    files: list[Path] = []
    for path in map(Path, paths):
        files += files_in(path) if is_folder(path) else [path]
    return list({file.resolve(): file for file in files}.values())


def read_forms(study: Study, paths: Iterable[Path]) -> tuple[list[Returned], list[Problem]]:
    paths = list(map(Path, paths))
    items: dict[str, list[Item]] = {}
    for item in sorted(study.items, key=lambda item: not item.include):
        items.setdefault(_key(item.question), []).append(item)
    returned: list[Returned] = []
    problems: list[Problem] = []
    for path in form_files(paths):
        try:
            grids = load_grids(path, every_sheet=True)
            sheets = [grid for grid in grids if _header_row(grid)]
            readers = [_Reader(study, items, grid, problems) for grid in sheets]
            returned += [reader.read() for reader in readers]
            if readers and path.suffix.lower() in WORKBOOKS:
                _add_other_remarks(Package(path), grids, readers)
        except CannotEdit as why:
            found, remedy = f"The form's notes cannot be read: {why}.", "Open it and save it again."
            problems.append(Problem("damaged_file", Place(str(path)), found, remedy))
            continue
        except StudyError as error:
            problems += error.problems
            continue
        if not sheets:
            found = "This is not a form: no sheet has the headers No. and Question."
            severity: Severity = "error" if path in paths else "note"
            remedy = "Give the files that 'cmcore forms' wrote, as the experts sent them back."
            problems.append(Problem("not_a_form", Place(str(path)), found, remedy, severity))
    if not returned and all(problem.severity == "note" for problem in problems):
        found = f"There is no form in {listed(map(str, paths))}."
        problems.append(
            Problem("no_forms", Place(), found, "Name the returned forms, or their folder.")
        )
    return returned, problems


def _key(cell: Cell) -> str:
    return wording(text_of(cell))


def _label(cell: Cell) -> str:
    return _key(cell).casefold()


def _header_row(grid: Grid) -> int | None:
    wanted = {_label(form.NUMBER), _label(form.QUESTION)}
    return next((n for n, row in enumerate(grid.rows, 1) if wanted <= set(map(_label, row))), None)


def _add_other_remarks(package: Package, grids: Sequence[Grid], readers: list["_Reader"]) -> None:
    """The notes and text boxes of every sheet, and what is typed on those without questions."""
    by_sheet, first = {reader.grid.sheet: reader for reader in readers}, readers[0]
    printed = len(form.instructions_page("", "", 0, first.study.levels).rows)
    for grid in grids:
        reader = by_sheet.get(grid.sheet, first)
        for address, note in package.notes(grid.sheet):
            row, column = coordinate_to_tuple(address) if address else (None, 0)
            place = Place(grid.file, grid.sheet, row, (column,) if column else ())
            reader.add_remark(place, note, "Note on " if address else "Text box on ")
        for row, line in enumerate(() if grid.sheet in by_sheet else grid.rows, 1):
            for column, cell in enumerate(line, 1):
                if not (grid.sheet == form.INSTRUCTIONS and column == 1 and row <= printed):
                    reader.add_remark(Place(grid.file, grid.sheet, row, (column,)), text_of(cell))


class _Reader:
    """Of one sheet of questions. Rows and columns count from 1, and `top` has the headers."""

    def __init__(
        self, study: Study, items: dict[str, list[Item]], grid: Grid, problems: list[Problem]
    ) -> None:
        self.study, self.items, self.grid, self.problems = study, items, grid, problems
        self.top = _header_row(grid) or 1
        headers = list(enumerate(map(_label, grid.rows[self.top - 1]), 1))
        self.headers = {label: column for column, label in reversed(headers)}
        self.returned = Returned(grid.file, self._expert())
        self.columns = self._level_columns()
        self.rows = range(self.top + 1, len(grid.rows) + 1)
        answers = [self._at(row, column) for row in self.rows for column in self.columns.values()]
        self.numbers = cells.Numbers(answers, grid.delimiter)

    def read(self) -> Returned:
        for row in self.rows:
            if self._is_question(row):
                self._read_answer(row)
        for row, line in enumerate(self.grid.rows, 1):
            printed = set(self._form_columns(row))
            for column, cell in enumerate(line, 1):
                if column not in printed:
                    self.add_remark(self._place(row, column), text_of(cell))
        return self.returned

    def add_remark(self, place: Place, text: str, kind: str = "") -> None:
        if not text.strip():
            return
        row = place.row if place.sheet == self.grid.sheet else None
        items = self._fitting(row) if row and row in self.rows else []
        where = kind + str(Place("", place.sheet, place.row, place.columns))
        if row in self.rows and place.columns == (self._column(form.COMMENT),) and not kind:
            where = form.COMMENT
        remark = Remark(self.returned.expert, items[0].id if items else "", where, text.strip())
        self.returned.remarks.append((remark, place))

    def _is_question(self, row: int) -> bool:
        """A row with a number under a level is meant as an answer, whatever else it says."""
        answers = (self._at(row, column) for column in self.columns.values())
        is_numbered = cells.looks_numeric(self._at(row, self._column(form.NUMBER)))
        question = self._text(row, form.QUESTION)
        return bool(question and (is_numbered or question in self.items)) or any(
            map(cells.looks_numeric, answers)
        )

    def _form_columns(self, row: int) -> Iterator[int]:
        """Those that hold an answer, or what the form came with. Any other cell is a remark."""
        line = self.grid.rows[row - 1]
        if row < self.top:
            for column, cell in enumerate(line, 1):
                if _label(cell) == _label(form.EXPERT):
                    yield from (column, column + 1)
                elif _key(cell) in form.HINTS:
                    yield column
        elif row == self.top or self._is_question(row):
            yield from self.columns.values()
            yield from map(self._column, (form.QUESTION, form.UNIT))
            for column in map(self._column, (form.NUMBER, form.MORE_THAN, form.LESS_THAN)):
                if row == self.top or cells.looks_numeric(self._at(row, column)):
                    yield column
            if row == self.top:
                yield self._column(form.COMMENT)

    def _read_answer(self, row: int) -> None:
        typed = {level: self._number(row, column) for level, column in self.columns.items()}
        if all(map(math.isnan, typed.values())):
            self.returned.skipped.update(item.id for item in self._fitting(row))
            return
        if not (item := self._item(row)):
            return
        if earlier := self.returned.answers.get(item.id):
            found = f"This question is also answered in row {earlier.source.row}."
            self._tell("answered_twice", row, form.QUESTION, found, "Keep one of the two rows.")
        self._check_looks(row, item)
        shown = {level: value for level, value in typed.items() if isinstance(value, Percentage)}
        if item.unit_is_percent:
            typed, shown = typed | {level: value.points for level, value in shown.items()}, {}
        source = Source(self.grid.file, self.grid.sheet, row, self.columns)
        answer = FormAnswer(np.array(list(typed.values())), source, frozenset(shown))
        self.returned.answers[item.id] = answer

    def _check_looks(self, row: int, item: Item) -> None:
        about = f"The answer of expert {self.returned.expert!r} on item {item.id!r}"
        struck = tuple(
            column
            for column in (self._column(form.QUESTION), *self.columns.values())
            if (row - 1, column - 1) in self.grid.struck_cells and self._at(row, column) is not None
        )
        if struck:
            place = Place(self.grid.file, self.grid.sheet, row, struck)
            remedy = "Clear its numbers if it is withdrawn. If it stands, take the line away."
            self.problems.append(
                Problem("struck_answer", place, f"{about} is struck through.", remedy)
            )
        elif self.grid.hidden or row - 1 in self.grid.hidden_rows:
            found, remedy = f"{about} is hidden, and counts.", "If it is withdrawn, clear it."
            self.problems.append(Problem("hidden_answer", self._place(row), found, remedy, "note"))

    def _number(self, row: int, column: int) -> float:
        """NaN if it is empty, or if it cannot be read, which is then among the problems."""
        try:
            value = self.numbers(self._at(row, column))
        except cells.BadCell as bad:
            found = f"The answer is {bad.what}."
            self.problems.append(Problem("bad_cell", self._place(row, column), found, bad.remedy))
            return math.nan
        return math.nan if value is None else value

    def _expert(self) -> str:
        ids = self.study.expert_ids
        for row, line in enumerate(self.grid.rows[: self.top - 1], 1):
            labels = [*map(_label, line), ""]
            if _label(form.EXPERT) not in labels:
                continue
            column = labels.index(_label(form.EXPERT)) + 2
            given = _key(self._at(row, column))
            alike = [id_ for id_ in ids if _label(id_) == given.casefold()]
            # A form of an earlier release has the name, where the study had no ids.
            alike = alike or [e.id for e in self.study.experts if given and _key(e.name) == given]
            if given in ids or len(alike) == 1:
                return given if given in ids else alike[0]
            remedy = f"Add it on Experts, or correct this cell to one of: {listed(ids, 20)}."
            raise refusal(
                "unknown_expert",
                f"The study has no expert {given!r}.",
                remedy,
                self._place(row, column),
            )
        remedy = f"Above the headers, put {form.EXPERT} in a cell, and the id to its right."
        raise refusal("missing_id", "The form does not say whose it is.", remedy, self._place(None))

    def _level_columns(self) -> dict:
        found = level_columns(self.grid.rows[self.top - 1])
        here, wanted = sorted(map(level_label, found.values())), map(level_label, self.study.levels)
        if here != sorted(wanted):
            has, asked = (
                listed(map(level_label, levels)) for levels in (found.values(), self.study.levels)
            )
            raise refusal(
                "other_levels",
                f"The form has the levels {has or '(none)'}, and the study has {asked}.",
                "Give the study the levels that the experts were asked, or mend these headers.",
                self._place(self.top),
            )
        by_label = {level_label(level): column for column, level in found.items()}
        return {level: by_label[level_label(level)] for level in self.study.levels}

    def _fitting(self, row: int) -> list[Item]:
        question, unit = self._text(row, form.QUESTION), self._text(row, form.UNIT)
        return [i for i in self.items.get(question, []) if question and _key(i.unit) == unit]

    def _item(self, row: int) -> Item | None:
        question, unit = self._text(row, form.QUESTION), self._text(row, form.UNIT)
        asked = self.items.get(question, []) if question else []
        fitting = self._fitting(row)
        if len(fitting) == 1 or sum(item.include for item in fitting) == 1:
            return fitting[0]
        if fitting:
            found = f"Items {listed(repr(item.id) for item in fitting)} all ask {question!r}."
            self._tell(
                "same_question",
                row,
                form.QUESTION,
                found,
                "Reword those that the form did not ask.",
            )
        elif asked:
            found = f"The unit is {unit!r}, and item {asked[0].id!r} has {asked[0].unit!r}."
            remedy = "Give both the unit that the expert answered in."
            self._tell("conflicting_units", row, form.UNIT, found, remedy)
        else:
            found = f"No item has the question {question!r}.{self._nearest(question)}"
            remedy = "Give the item and the form the same wording. If the item was deleted, "
            self._tell(
                "unknown_question",
                row,
                form.QUESTION,
                found,
                remedy + "put it back with Include set to no.",
            )
        return None

    def _nearest(self, question: str) -> str:
        # A form of another study would cost a search for every row.
        if len(self.problems) > 20:
            return ""
        near: Sequence[str] = difflib.get_close_matches(question, self.items, n=1, cutoff=0.8)
        return f" The nearest is {self.items[near[0]][0].id!r}: {near[0]!r}." if near else ""

    def _column(self, header: str) -> int:
        """0 if it is gone."""
        return self.headers.get(header.casefold(), 0)

    def _at(self, row: int, column: int) -> Cell:
        line = self.grid.rows[row - 1]
        return line[column - 1] if 0 < column <= len(line) else None

    def _text(self, row: int, header: str) -> str:
        return _key(self._at(row, self._column(header)))

    def _place(self, row: int | None, column: int = 0) -> Place:
        return Place(self.grid.file, self.grid.sheet, row, (column,) if column else ())

    def _tell(
        self,
        code: str,
        row: int,
        header: str,
        found: str,
        remedy: str,
        severity: Severity = "error",
    ) -> None:
        self.problems.append(
            Problem(code, self._place(row, self._column(header)), found, remedy, severity)
        )
