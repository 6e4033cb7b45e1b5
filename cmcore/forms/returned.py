"""A returned form, matched to the study's experts, items and levels. Nothing is guessed."""

import math
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import count, takewhile
from pathlib import Path
from typing import NamedTuple

from openpyxl.utils.cell import coordinate_to_tuple

from cmcore.formats import cells
from cmcore.formats.cells import Cell, Grid, Percentage, Unreadable
from cmcore.formats.files import WORKBOOKS, files_in, is_folder, load_grids
from cmcore.formats.tabular.vocabulary import fractions, written_level
from cmcore.forms import form
from cmcore.forms.instructions import INSTRUCTIONS, LAST_STEP
from cmcore.forms.matching import Asked, Matcher, same_unit
from cmcore.forms.remarks import Remark, text_of
from cmcore.forms.wording import wording
from cmcore.problems import Place, Problem, Severity, StudyError, doubt, refusal, with_confirmed
from cmcore.sheets.inputs import storable
from cmcore.study.study import PERCENT_UNIT, Item, Source, Study, level_label
from cmcore.words import listed
from cmcore.xlsx.package import CannotEdit, Package

_NO_ANSWER = re.compile(r"n[./ ]?a\.?|[-–—]+|\?+|no answer|(do not|don['’]t) know", re.IGNORECASE)
_WITH_UNIT = re.compile(r"([€$£]?) ?([-+−]?[.,]?\d(?:[\d.,'’ ]*\d)?(?:[eE][-+]?\d+)?) ?(\D.*)?")
_UNDER_A_QUESTION = (form.BACKGROUND, form.OWN, form.PANEL, form.SUM)
_KINDS_OF_ROW = {kind.casefold(): kind for kind in (form.SECTION, *_UNDER_A_QUESTION)}


class FormAnswer(NamedTuple):
    """`values` are by level, None where not given, and all None beside a rationale alone.

    `percentages` are the levels whose values are fractions that were shown as percentages.
    """

    values: tuple[float | None, ...]
    rationale: str
    source: Source
    percentages: frozenset[float]


@dataclass(frozen=True)
class Returned:
    """`answers` are by item id. The items of the empty rows are `skipped`."""

    file: str
    expert: str
    round: int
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
    """A form with an error may be among them. The error's place has its file."""
    paths, matcher = list(map(Path, paths)), Matcher(study)
    returned: list[Returned] = []
    problems: list[Problem] = []
    for path in form_files(paths):
        try:
            grids = load_grids(path, every_sheet=True)
            sheets = [grid for grid in grids if _header_row(grid)]
            readers = [_Reader(study, matcher, grid, problems) for grid in sheets]
            returned += [reader.read() for reader in readers]
            if readers:
                _add_other_remarks(path, grids, readers)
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


def _without_unit(cell: Cell, unit: str) -> Cell:
    """`8 days` is 8, if days is the question's unit."""
    if not isinstance(cell, str) or not (parts := _WITH_UNIT.fullmatch(_key(cell))):
        return cell
    currency, number, rest = parts.groups("")
    # Under the unit m, 2M may be two million.
    if rest in ("M", "k") and rest != unit:
        return cell
    # A unit with no letter or sign, such as -, says that there is none.
    is_unit = (currency or rest) and not same_unit(unit, "") and same_unit(currency + rest, unit)
    is_percent = PERCENT_UNIT.fullmatch(rest) and PERCENT_UNIT.search(unit) and not currency
    return number if is_unit or is_percent else cell


def _label(cell: Cell) -> str:
    return _key(cell).casefold()


def _header_row(grid: Grid) -> int | None:
    wanted = {_label(form.NUMBER), _label(form.QUESTION)}
    return next((n for n, row in enumerate(grid.rows, 1) if wanted <= set(map(_label, row))), None)


def _add_other_remarks(path: Path, grids: Sequence[Grid], readers: list["_Reader"]) -> None:
    """The notes and text boxes of every sheet, and what is typed on those without questions."""
    by_sheet, first = {reader.grid.sheet: reader for reader in readers}, readers[0]
    package = Package(path) if path.suffix.lower() in WORKBOOKS else None
    if not package:
        found = "Notes on cells and text boxes are read only from an .xlsx."
        remedy = "If this form has any, save it as one and collect again."
        first.problems.append(Problem("notes_not_read", Place(str(path)), found, remedy, "note"))
    for grid in grids:
        lines = enumerate(grid.rows if grid.sheet == INSTRUCTIONS else (), 1)
        printed = max((n for n, line in lines if line and LAST_STEP in _key(line[0])), default=0)
        reader = by_sheet.get(grid.sheet, first)
        for address, note in package.notes(grid.sheet) if package else ():
            row, column = coordinate_to_tuple(address) if address else (None, 0)
            place = Place(grid.file, grid.sheet, row, (column,) if column else ())
            reader.add_remark(place, note, "Note on " if address else "Text box on ")
        for row, line in enumerate(() if grid.sheet in by_sheet else grid.rows, 1):
            for column, cell in enumerate(line, 1):
                if column > 1 or row > printed:
                    reader.add_remark(Place(grid.file, grid.sheet, row, (column,)), text_of(cell))


class _Reader:
    """Of one sheet of questions. Rows and columns count from 1, and `top` has the headers."""

    def __init__(self, study: Study, matcher: Matcher, grid: Grid, problems: list[Problem]) -> None:
        self.study, self.matcher, self.grid, self.problems = study, matcher, grid, problems
        self.top = _header_row(grid) or 1
        headers = list(enumerate(map(_label, grid.rows[self.top - 1]), 1))
        self.headers = {label: column for column, label in reversed(headers)}
        self.returned = Returned(grid.file, self._expert(), self._round())
        self.columns = self._level_columns()
        self.questions: dict[int, Asked] = {}
        # The rows that came with the form, and ask nothing.
        self.printed: set[int] = set()
        self._sort_rows()
        expert = study.experts[study.expert_ids.index(self.returned.expert)]
        self.matches = matcher.matches(self.questions.values(), expert)
        self.typed = {row: self._typed(row, own.unit) for row, own in self.questions.items()}
        answers = [cell for own in self.typed.values() for cell in own]
        self.numbers = cells.Numbers(answers, grid.delimiter)

    def read(self) -> Returned:
        for row in self.questions:
            self._read_answer(row)
        always = {*self.columns.values(), *map(self._column, (form.QUESTION, form.UNIT))}
        for row, line in enumerate(self.grid.rows, 1):
            is_in_table = row == self.top or row in self.questions or row in self.printed
            for column, cell in enumerate(line, 1):
                if cell is None or (is_in_table and column in always):
                    continue
                if not self._is_part_of_form(row, column, cell):
                    self.add_remark(self._place(row, column), text_of(cell))
        return self.returned

    def add_remark(self, place: Place, text: str, kind: str = "") -> None:
        if not text.strip():
            return
        row = (place.row or 0) if place.sheet == self.grid.sheet else 0
        while row in self.printed and self._kind(row) in _UNDER_A_QUESTION:
            row -= 1
        item = self.matches[self.questions[row]].item if row in self.questions else None
        where = kind + str(Place("", place.sheet, place.row, place.columns))
        if row > self.top and place.columns == (self._column(form.COMMENT),) and not kind:
            where = form.COMMENT
        remark = Remark(self.returned.expert, item.id if item else "", where, text.strip())
        self.returned.remarks.append((remark, place))

    def _sort_rows(self) -> None:
        """A row with a number under a level is meant as an answer, unless the form printed it."""
        headings = []
        for row in range(self.top + 1, len(self.grid.rows) + 1):
            number = self._at(row, self._column(form.NUMBER))
            question, kind = self._text(row, form.QUESTION), self._kind(row)
            follows = row - 1 in self.questions or row - 1 in self.printed
            is_asked = question and (cells.looks_numeric(number) or self.matcher.knows(question))
            answers = (self._at(row, column) for column in self.columns.values())
            if kind in (form.OWN, form.PANEL) or (follows and kind in _UNDER_A_QUESTION):
                self.printed.add(row)
            elif kind == form.SECTION:
                headings.append(row)
            elif is_asked or any(map(cells.looks_numeric, answers)):
                self.questions[row] = Asked(question, self._text(row, form.UNIT))
        self.printed.update(row for row in headings if row + 1 in self.questions)

    def _is_part_of_form(self, row: int, column: int, cell: Cell) -> bool:
        """Any other cell is a remark."""
        if row < self.top:
            labels = _label(form.EXPERT), _label(form.ROUND)
            is_labelled = any(_label(self._at(row, n)) in labels for n in (column, column - 1))
            return is_labelled or _key(cell) in form.HINTS
        if row in self.printed:
            return column == self._column(form.NUMBER)
        numeric = map(self._column, (form.NUMBER, form.MORE_THAN, form.LESS_THAN))
        if row == self.top:
            others = map(self._column, (form.SAID_BACK, form.RATIONALE, form.COMMENT))
            return column in (*numeric, *others)
        if row not in self.questions:
            return False
        if column == self._column(form.SAID_BACK):
            return isinstance(cell, Unreadable) or bool(form.IS_SAID_BACK.fullmatch(_key(cell)))
        if column == self._column(form.RATIONALE):
            return self.matches[self.questions[row]].item is not None
        return column in numeric and cells.looks_numeric(cell)

    def _typed(self, row: int, unit: str) -> list[Cell]:
        typed = [self._at(row, column) for column in self.columns.values()]
        if str not in map(type, typed):
            return typed
        if all(cells.is_blank(cell) or _NO_ANSWER.fullmatch(_key(cell)) for cell in typed):
            return [None] * len(typed)
        return [_without_unit(cell, unit) for cell in typed]

    def _read_answer(self, row: int) -> None:
        cells_at = zip(self.columns.values(), self.typed[row], strict=True)
        values = [self._number(row, column, cell) for column, cell in cells_at]
        item, problem = self.matches[self.questions[row]]
        is_answer = values.count(None) < len(values)
        rationale = self._rationale(row) if item else ""
        if problem and (is_answer or rationale):
            header = form.UNIT if problem.code == "conflicting_units" else form.QUESTION
            self.problems.append(replace(problem, place=self._place(row, self._column(header))))
        if not item:
            return
        if not is_answer:
            self.returned.skipped.add(item.id)
            self._check_last_answer(row, item)
            if not rationale:
                return
        if earlier := self.returned.answers.get(item.id):
            found = f"This question is also answered in row {earlier.source.row}."
            place = self._place(row, self._column(form.QUESTION))
            self.problems.append(
                Problem("answered_twice", place, found, "Keep one of the two rows.")
            )
        self._check_looks(row, item)
        self._check_background(row, item)
        shown: frozenset[float] = frozenset()
        if Percentage in map(type, values) and item.unit_is_percent:
            values = [value.points if isinstance(value, Percentage) else value for value in values]
        elif Percentage in map(type, values):
            by_level = zip(self.columns, values, strict=True)
            shown = frozenset(level for level, value in by_level if isinstance(value, Percentage))
        plain = tuple([None if value is None else float(value) for value in values])
        source = Source(self.grid.file, self.grid.sheet, row, self.columns)
        self.returned.answers[item.id] = FormAnswer(plain, rationale, source, shown)

    def _rationale(self, row: int) -> str:
        """One that is struck through is withdrawn, so it is only a remark."""
        column = self._column(form.RATIONALE)
        if (cell := self._at(row, column)) is None:
            return ""
        if isinstance(cell, Unreadable) or (row - 1, column - 1) in self.grid.struck_cells:
            self.add_remark(self._place(row, column), text_of(cell))
            return ""
        return storable(text_of(cell))

    def _check_last_answer(self, row: int, item: Item) -> None:
        """The expert may have pasted over it, and left the row that counts empty."""
        while (row := row + 1) in self.printed:
            if self._kind(row) == form.OWN:
                expert, shown = self.returned.expert, self._typed(row, item.unit)
                if not any(
                    _shows(shown, own.values) for own in self.study.replies(expert, item.id)
                ):
                    found = (
                        f"Expert {expert!r} gave no new answer on item {item.id!r}, and the last "
                        "answer shown here is not one that the study has."
                    )
                    remedy = "If it is meant as a new answer, move it to the yellow cells."
                    place = self._place(row)
                    self.problems.append(
                        Problem("last_answer_changed", place, found, remedy, "note")
                    )

    def _check_background(self, row: int, item: Item) -> None:
        """It is part of what was asked, so it may not be changed, taken away or added."""
        under = takewhile(self.printed.__contains__, count(row + 1))
        rows = [n for n in under if self._kind(n) == form.BACKGROUND]
        # A long background is cut over several rows.
        shown = "".join(self._text(n, form.QUESTION) for n in rows).replace(" ", "")
        now = wording(item.background).replace(" ", "")
        if shown == now or (now.startswith(shown) and now[len(shown) :] in self._stray_backgrounds):
            return
        found = f"The form has another background than item {item.id!r} has now."
        if not rows:
            found = f"The form has no background here, and item {item.id!r} has one now."
        remedy = "If that changes what is asked, send new forms."
        place = self._place(rows[0] if rows else row, self._column(form.QUESTION))
        if rows or any(self._beside(form.ROUND)):
            problem = doubt("other_background", place, found, remedy, f"background of {item.id}")
        else:
            # A form of an earlier release could show none, though the study may have had it.
            problem = Problem(
                "other_background", place, found, remedy, "note", subject=repr(item.id)
            )
        self.problems += with_confirmed([problem], self.study.settings.confirmed)

    @cached_property
    def _stray_backgrounds(self) -> str:
        """Without spaces. An expert who inserts a row may part a background from its question."""
        rows = (n for n in range(self.top + 1, len(self.grid.rows) + 1) if n not in self.printed)
        texts = (self._text(n, form.QUESTION) for n in rows if self._kind(n) == form.BACKGROUND)
        return "".join(texts).replace(" ", "")

    def _check_looks(self, row: int, item: Item) -> None:
        if not (self.grid.struck_cells or self.grid.hidden_rows or self.grid.hidden):
            return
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

    def _number(self, row: int, column: int, cell: Cell) -> float | None:
        """None if it is empty, or if it cannot be read, which is then among the problems."""
        try:
            return self.numbers(cell)
        except cells.BadCell as bad:
            found = f"The answer is {bad.what}."
            self.problems.append(Problem("bad_cell", self._place(row, column), found, bad.remedy))
            return None

    def _beside(self, label: str) -> Iterator[tuple[str, Place]]:
        """What stands to the right of this label, above the headers."""
        for row, line in enumerate(self.grid.rows[: self.top - 1], 1):
            for column, cell in enumerate(line, 2):
                if _label(cell) == _label(label):
                    yield _key(self._at(row, column)), self._place(row, column)

    def _expert(self) -> str:
        ids = self.study.expert_ids
        for given, place in self._beside(form.EXPERT):
            alike = [id_ for id_ in ids if _label(id_) == given.casefold()]
            # A form of an earlier release has the name, where the study had no ids.
            alike = alike or [e.id for e in self.study.experts if given and _key(e.name) == given]
            if given in ids or len(alike) == 1:
                return given if given in ids else alike[0]
            remedy = f"Add it on Experts, or correct this cell to one of: {listed(ids, 20)}."
            raise refusal("unknown_expert", f"The study has no expert {given!r}.", remedy, place)
        remedy = f"Above the headers, put {form.EXPERT} in a cell, and the id to its right."
        raise refusal("missing_id", "The form does not say whose it is.", remedy, self._place(None))

    def _round(self) -> int:
        """Forms of earlier releases do not say."""
        # An expert may have the id Round.
        said = [own for own in self._beside(form.ROUND) if _label(own[0]) != _label(form.ROUND)]
        given, place = said[-1] if said else ("", self._place(None))
        if re.fullmatch(r"[1-9]\d{0,2}", given, re.ASCII):
            return int(given)
        kinds = map(self._kind, range(self.top + 1, len(self.grid.rows) + 1))
        if said or any(kind in (form.OWN, form.PANEL) for kind in kinds):
            remedy = f"Above the headers, put {form.ROUND} in a cell, and its number to the right."
            raise refusal(
                "missing_round", "The form does not say of which round it is.", remedy, place
            )
        return 1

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

    def _column(self, header: str) -> int:
        """0 if it is gone."""
        return self.headers.get(header.casefold(), 0)

    def _at(self, row: int, column: int) -> Cell:
        line = self.grid.rows[row - 1]
        return line[column - 1] if 0 < column <= len(line) else None

    def _text(self, row: int, header: str) -> str:
        return _key(self._at(row, self._column(header)))

    def _kind(self, row: int) -> str:
        """The word that starts a row which asks nothing. Empty for any other row."""
        return _KINDS_OF_ROW.get(self._text(row, form.NUMBER).casefold(), "")

    def _place(self, row: int | None, column: int = 0) -> Place:
        return Place(self.grid.file, self.grid.sheet, row, (column,) if column else ())


def _shows(shown: Sequence[Cell], values: Sequence[float | None]) -> bool:
    """To the 15 digits that a spreadsheet saves."""
    return all(
        math.isclose(cell, value, rel_tol=1e-13)
        if isinstance(cell, int | float) and value is not None
        else cell is None and value is None
        for cell, value in zip(shown, values, strict=True)
    )
