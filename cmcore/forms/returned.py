"""A returned form, matched to the study's experts, items and levels. Nothing is guessed."""

import difflib
import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from cmcore.formats import cells
from cmcore.formats.cells import Cell, Grid, Percentage, Unreadable
from cmcore.formats.files import files_in, is_folder, load_grids
from cmcore.formats.tabular.vocabulary import fractions, written_level
from cmcore.forms import form
from cmcore.forms.sending import wording
from cmcore.problems import Place, Problem, Severity, StudyError, refusal
from cmcore.study.study import Item, Source, Study, level_label
from cmcore.words import listed


def text_of(cell: Cell) -> str:
    return cell.text if isinstance(cell, Unreadable) else cells.text(cell)


class FormCells:
    """`top` is the row of the headers, and `levels` gives the level of each column of answers."""

    def __init__(self, grid: Grid, top: int, problems: list[Problem]) -> None:
        self.grid, self.problems = grid, problems
        headers = enumerate(map(text_of, grid.rows[top - 1]), 1)
        written = {column: level for column, text in headers if (level := written_level(text))}
        self.levels = dict(zip(written, fractions(list(written.values())) or (), strict=False))
        rows = range(top + 1, len(grid.rows) + 1)
        answers = [self.at(row, column) for row in rows for column in self.levels]
        self._numbers = cells.Numbers(answers, grid.delimiter)

    def at(self, row: int, column: int) -> Cell:
        found = self.grid.rows[row - 1]
        return found[column - 1] if 0 < column <= len(found) else None

    def number(self, row: int, column: int) -> float:
        """NaN if it is empty, or if it cannot be read, which is then among the problems."""
        try:
            value = self._numbers(self.at(row, column))
            if value and isinstance(value, Percentage):
                shown = f"{100 * value:.12g}"
                raise cells.BadCell(
                    f"{shown}%, which may mean {shown} or {value:.12g}",
                    "Format the cell as General, and enter the number in the question's unit.",
                )
        except cells.BadCell as bad:
            place = self.grid.place(row - 1, column - 1)
            self.problems.append(
                Problem("bad_cell", place, f"The answer is {bad.what}.", bad.remedy)
            )
            return math.nan
        return math.nan if value is None else value


class FormAnswer(NamedTuple):
    values: np.ndarray
    source: Source


@dataclass(frozen=True)
class Returned:
    """`answers` are by item id, and leave out the empty rows."""

    file: str
    expert: str
    answers: dict[str, FormAnswer]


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
        answers: dict[str, FormAnswer] = {}
        for row in range(self.top + 1, len(self.grid.rows) + 1):
            if comment := self._text(row, form.COMMENT):
                found = f"Expert {expert!r} comments on {self._text(row, form.QUESTION)!r}:"
                self._tell("expert_comment", row, form.COMMENT, f"{found} {comment}", "", "note")
            values = np.array([self.cells.number(row, column) for column in columns.values()])
            if np.isnan(values).all() or not (item := self._item(row)):
                continue
            if item.id in answers:
                found = f"This question is also answered in row {answers[item.id].source.row}."
                self._tell("answered_twice", row, form.QUESTION, found, "Keep one of the two rows.")
            answers[item.id] = FormAnswer(
                values, Source(self.grid.file, self.grid.sheet, row, columns)
            )
        return Returned(self.grid.file, expert, answers)

    def _expert(self) -> str:
        ids = self.study.expert_ids
        for row, line in enumerate(self.grid.rows[: self.top - 1], 1):
            labels = [*map(_label, line), ""]
            if _label(form.EXPERT) not in labels:
                continue
            column = labels.index(_label(form.EXPERT)) + 2
            given = _key(self.cells.at(row, column))
            alike = [id_ for id_ in ids if _label(id_) == given.casefold()]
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
        found = self.cells.levels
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

    def _item(self, row: int) -> Item | None:
        question, unit = self._text(row, form.QUESTION), self._text(row, form.UNIT)
        asked = self.items.get(question, []) if question else []
        fitting = [item for item in asked if _key(item.unit) == unit]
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
        return self.headers.index(_label(header)) + 1 if _label(header) in self.headers else 0

    def _text(self, row: int, header: str) -> str:
        return _key(self.cells.at(row, self._column(header)))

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
