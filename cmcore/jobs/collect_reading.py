"""A returned form, matched to the study's experts, items and levels. Nothing is guessed."""

import difflib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from cmcore.formats.files import files_in, is_folder, load_grids
from cmcore.formats.grid import Cell, Grid
from cmcore.jobs.collect_cells import FormCells, text_of
from cmcore.jobs.forms import wording
from cmcore.model.origins import Source
from cmcore.model.study import Item, Study, level_label
from cmcore.problems import Place, Problem, Severity, StudyError, refusal
from cmcore.words import listed
from cmcore.workbook import form


class Answer(NamedTuple):
    values: np.ndarray
    source: Source


@dataclass(frozen=True)
class Returned:
    """`answers` are by item id, and leave out the empty rows."""

    file: str
    expert: str
    answers: dict[str, Answer]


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
            sheets = [grid for grid in load_grids(path) if _header_row(grid)]
            returned += [_Reader(study, items, grid, problems).read() for grid in sheets]
        except StudyError as error:
            problems += error.problems
            continue
        if not sheets:
            found = "This is not a form: no sheet has the headers No. and Question."
            severity: Severity = "error" if path in paths else "note"
            remedy = "Give the files that 'cmcore forms' wrote, as the experts sent them back."
            problems.append(Problem(Place(str(path)), found, remedy, severity))
    if not returned and all(problem.severity == "note" for problem in problems):
        found = f"There is no form in {listed(map(str, paths))}."
        problems.append(Problem(Place(), found, "Name the returned forms, or their folder."))
    return returned, problems


def _key(cell: Cell) -> str:
    return wording(text_of(cell))


def _label(cell: Cell) -> str:
    return _key(cell).casefold()


def _header_row(grid: Grid) -> int | None:
    wanted = {_label(form.NUMBER), _label(form.QUESTION)}
    return next((n for n, row in enumerate(grid.rows, 1) if wanted <= set(map(_label, row))), None)


class _Reader:
    def __init__(
        self, study: Study, items: dict[str, list[Item]], grid: Grid, problems: list[Problem]
    ) -> None:
        self.study, self.items, self.grid, self.problems = study, items, grid, problems
        self.top = _header_row(grid) or 1
        self.headers = [_label(cell) for cell in grid.rows[self.top - 1]]
        self.cells = FormCells(grid, self.top, problems)

    def read(self) -> Returned:
        expert, columns = self._expert(), self._level_columns()
        answers: dict[str, Answer] = {}
        for row in range(self.top + 1, len(self.grid.rows) + 1):
            if comment := self._text(row, form.COMMENT):
                found = f"Expert {expert!r} comments on {self._text(row, form.QUESTION)!r}:"
                self._tell(row, form.COMMENT, f"{found} {comment}", "", "note")
            values = np.array([self.cells.number(row, column) for column in columns.values()])
            if np.isnan(values).all() or not (item := self._item(row)):
                continue
            if item.id in answers:
                found = f"This question is also answered in row {answers[item.id].source.row}."
                self._tell(row, form.QUESTION, found, "Keep one of the two rows.")
            answers[item.id] = Answer(values, Source(self.grid.file, self.grid.sheet, row, columns))
        return Returned(self.grid.file, expert, answers)

    def _expert(self) -> str:
        ids = self.study.expert_ids
        for row, cells in enumerate(self.grid.rows[: self.top - 1], 1):
            labels = [*map(_label, cells), ""]
            if _label(form.EXPERT) not in labels:
                continue
            column = labels.index(_label(form.EXPERT)) + 2
            given = _key(self.cells.at(row, column))
            alike = [id_ for id_ in ids if _label(id_) == given.casefold()]
            if given in ids or len(alike) == 1:
                return given if given in ids else alike[0]
            remedy = f"Add it on Experts, or correct this cell to one of: {listed(ids, 20)}."
            raise refusal(f"The study has no expert {given!r}.", remedy, self._place(row, column))
        remedy = f"Above the headers, put {form.EXPERT} in a cell, and the id to its right."
        raise refusal("The form does not say whose it is.", remedy, self._place(None))

    def _level_columns(self) -> dict:
        found = self.cells.levels
        here, wanted = sorted(map(level_label, found.values())), map(level_label, self.study.levels)
        if here != sorted(wanted):
            has, asked = (
                listed(map(level_label, levels)) for levels in (found.values(), self.study.levels)
            )
            raise refusal(
                f"The form has the levels {has or '(none)'}, and the study has {asked}.",
                "Give the study the levels that the experts were asked, or mend these headers.",
                self._place(self.top),
            )
        by_label = {level_label(level): column for column, level in found.items()}
        return {level: by_label[level_label(level)] for level in self.study.levels}

    def _item(self, row: int) -> Item | None:
        question, unit = self._text(row, form.QUESTION), self._text(row, form.UNIT)
        asked = self.items.get(question, []) if question else []
        fitting = [item for item in asked if _key(item.unit) == unit]
        if len(fitting) == 1 or sum(item.include for item in fitting) == 1:
            return fitting[0]
        if fitting:
            found = f"Items {listed(repr(item.id) for item in fitting)} all ask {question!r}."
            self._tell(row, form.QUESTION, found, "Reword those that the form did not ask.")
        elif asked:
            found = f"The unit is {unit!r}, and item {asked[0].id!r} has {asked[0].unit!r}."
            remedy = "Give both the unit that the expert answered in."
            self._tell(row, form.UNIT, found, remedy)
        else:
            found = f"No item has the question {question!r}.{self._nearest(question)}"
            remedy = "Give the item and the form the same wording. If the item was deleted, "
            self._tell(row, form.QUESTION, found, remedy + "put it back with Include set to no.")
        return None

    def _nearest(self, question: str) -> str:
        # A form of another study would cost a search for every row.
        if len(self.problems) > 20:
            return ""
        near: Sequence[str] = difflib.get_close_matches(question, self.items, n=1, cutoff=0.8)
        return f" The nearest is {self.items[near[0]][0].id!r}: {near[0]!r}." if near else ""

    def _column(self, header: str) -> int:
        """0 if it is gone."""
        return self.headers.index(_label(header)) + 1 if _label(header) in self.headers else 0

    def _text(self, row: int, header: str) -> str:
        return _key(self.cells.at(row, self._column(header)))

    def _place(self, row: int | None, column: int = 0) -> Place:
        return Place(self.grid.file, self.grid.sheet, row, (column,) if column else ())

    def _tell(
        self, row: int, header: str, found: str, remedy: str, severity: Severity = "error"
    ) -> None:
        self.problems.append(
            Problem(self._place(row, self._column(header)), found, remedy, severity)
        )
