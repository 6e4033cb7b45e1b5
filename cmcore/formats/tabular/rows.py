"""The one table reader: from a layout's rows to what they say of experts, items and answers."""

import math
import re
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any, NamedTuple

from cmcore.formats import cells
from cmcore.formats.cells import BadCell, Cell, Numbers, Percentage, is_blank
from cmcore.formats.tabular.header_checks import column_levels, header_problems, qualifier_problems
from cmcore.formats.tabular.layout import Layout, header_text
from cmcore.formats.tabular.units import is_known_unit, unit_in
from cmcore.formats.tabular.vocabulary import (
    EXPERT_FIELDS,
    ITEM_FIELDS,
    SCALES,
    field_of,
    squeezed,
)
from cmcore.problems import Place, Problem, Severity
from cmcore.study.inputs import ANSWER_DETAILS, DETAILS, ColumnKind, InputColumn
from cmcore.study.study import PERCENT_UNIT, Source

_NO_BOUND = re.compile(r"[+-]?(inf(inity)?|∞)|none", re.IGNORECASE)
_PROSE = re.compile(r"^[*#(©]|^\W+$|: |(\S+ +){3}\S|^(notes?|sources?)\b", re.IGNORECASE)
_FOOTNOTE = re.compile(r"[*©]|(notes?|sources?|remarks?|nb)\s*:", re.IGNORECASE)
_REMARK = "The row has no answer and looks like a remark, so it is passed over."

# The fields of an item that are in its unit, as its answers are.
IN_THE_UNIT = ("realization", "lower", "upper")
_Units = tuple[tuple[str, Place], ...]


class Fact(NamedTuple):
    """What one row says about an expert or an item. `listed` rows are those of a list of them.

    `id` `is_name` where it comes from a column of names, or from the name of a sheet or a file.
    `header_units` are those that the headers above the item's numbers give.
    """

    id: str
    values: dict[str, Any]
    source: Source
    listed: bool
    is_name: bool = False
    header_units: _Units = ()


class Answer(NamedTuple):
    expert: str
    item: str
    levels: tuple[float, ...]
    values: list[float | None]
    source: Source
    round: int = 1
    rationale: str = ""


@dataclass
class Contents:
    experts: list[Fact] = field(default_factory=list)
    items: list[Fact] = field(default_factory=list)
    answers: list[Answer] = field(default_factory=list)
    levels: set[float] = field(default_factory=set)
    problems: list[Problem] = field(default_factory=list)

    def drop_footnotes(self) -> None:
        """A line such as `Source: minutes` under a list is no id, unless an answer has it."""
        answered = {id_ for answer in self.answers for id_ in (answer.expert, answer.item)}
        for facts in self.experts, self.items:
            for fact in [f for f in facts if not f.values and f.id not in answered]:
                if _FOOTNOTE.match(fact.id):
                    facts.remove(fact)
                    place = fact.source.place()
                    self.problems.append(_passed_over(place))


class Row(NamedTuple):
    """`cells` reach at least to the last column in use."""

    number: int
    cells: Sequence[Cell]


class TableBody:
    """The rows under a header, and their cells. What cannot be read becomes a problem."""

    def __init__(
        self,
        layout: Layout,
        problems: list[Problem],
        columns: Mapping[str, InputColumn] = DETAILS | ANSWER_DETAILS,
    ) -> None:
        self.layout, self.grid, self.problems = layout, layout.grid, problems
        self.headers, self.body = layout.headers, self.grid.rows[layout.row + 1 :]
        self.quantile_columns = [n for own in layout.answers.values() for n in own]
        numeric = self.quantile_columns + [
            n for name, n in layout.fields.items() if name in columns and columns[name].is_number
        ]
        numbers = (row[n] for row in self.body for n in numeric if n < len(row))
        self.number = Numbers(numbers, self.grid.delimiter)
        self._parsers = {name: self._parser(column) for name, column in columns.items()}

    def __iter__(self) -> Iterator[Row]:
        """Without the empty ones and the repeated headers."""
        used, width = self.layout.used, len(self.headers)
        usual_width = max(width, min((len(own) for own in self.body if len(own) > 1), default=0))
        for number, own in enumerate(self.body, self.layout.row + 1):
            row = Row(number, own if len(own) > used[-1] else [*own, *[None] * (used[-1] + 1)])
            if all(is_blank(row.cells[n]) for n in used) or self._is_header(row, used):
                continue
            if self.grid.delimiter and len(own) > width and self._is_shifted(own, usual_width):
                found = f"The line has {len(own)} fields, and the header has {width}."
                remedy = f"Put quotes around any value that holds {self.grid.delimiter!r}."
                self.report("shifted_line", row, [], found, remedy)
            else:
                yield row

    def id(self, row: Row, kind: str) -> str:
        column = self.layout.fields[kind]
        id_ = self.cell(cells.identifier, row, column, f"The {kind}'s id")
        if id_ == "":
            self.report(
                "missing_id",
                row,
                [column],
                f"The row has no {kind} id.",
                "Fill it in, or clear the row.",
            )
        return id_ or ""

    def quantiles(self, row: Row, columns: Sequence[int], whose: str) -> list[float | None]:
        try:
            return [self.number(row.cells[n]) for n in columns]
        except BadCell:
            for n in columns:
                self.cell(self.number, row, n, f"The answer of {whose}")
            # The rest of it would only cause further complaints.
            return [None] * len(columns)

    def field(self, row: Row, name: str, id_: str) -> Any:
        column, parse = self.layout.fields[name], self._parsers.get(name, cells.text)
        return self.cell(parse, row, column, f"{self.headers[column]} of {id_!r}")

    def cell(self, parse: Callable[[Cell], Any], row: Row, column: int, what: str) -> Any:
        try:
            return parse(row.cells[column])
        except BadCell as bad:
            self.report("bad_cell", row, [column], f"{what} is {bad.what}.", bad.remedy)
            return None

    def report(
        self,
        code: str,
        row: Row,
        columns: list[int],
        found: str,
        remedy: str,
        severity: Severity = "error",
    ) -> None:
        place = self.grid.place(row.number, *columns)
        self.problems.append(Problem(code, place, found, remedy, severity))

    def _is_header(self, row: Row, used: list[int]) -> bool:
        """A second header that differs from the first is refused: its levels may be numbers."""
        ids = [n for name, n in self.layout.fields.items() if name in ("expert", "item")] or used
        if not all(self._repeats_header(row, n) for n in ids):
            return False
        if changed := [n for n in used if not self._repeats_header(row, n)]:
            if len(ids) < 2:
                return False  # An item may well be called "Item".
            found = "A second table starts here, with other headers."
            self.report(
                "second_table", row, changed, found, "Give it a sheet or a file of its own."
            )
        return True

    def _repeats_header(self, row: Row, column: int) -> bool:
        return header_text(row.cells[column]).casefold() == self.headers[column].casefold()

    def _is_shifted(self, line: Sequence[Cell], usual_width: int) -> bool:
        """An unquoted 3,5 pushes the rest along, and what falls off the end may be empty."""
        last = len(self.headers) - 1
        if not all(map(is_blank, line[last + 1 :])):
            return True
        may_be_split = self.grid.delimiter == "," and last not in self.quantile_columns
        return may_be_split and len(line) > usual_width and not is_blank(line[last])

    def _parser(self, column: InputColumn) -> Callable[[Cell], Any]:
        parsers: dict[ColumnKind, Callable[[Cell], Any]] = {
            "id": cells.identifier,
            "text": cells.text,
            "list": _parts,
            "number": self.number,
            "numbers": self._numbers,
            "bound": partial(self._bound, -math.inf if column.field == "lower" else math.inf),
            "round": _round,
            "formula": _formula,
            "flag": cells.flag,
            "choice": partial(_choice, column),
        }
        return parsers[column.kind]

    def _bound(self, none: float, cell: Cell) -> float | None:
        return none if cell and _NO_BOUND.fullmatch(str(cell).strip()) else self.number(cell)

    def _numbers(self, cell: Cell) -> tuple[float, ...]:
        parts = re.split(r";|,\s", cell) if isinstance(cell, str) else [cell]
        if isinstance(cell, str):
            # 10,20 may be one number or two.
            is_doubtful = len(parts) == 1 and "," in cell and not self.number.has_decimal_commas
            if is_doubtful or not all(is_blank(p) or cells.looks_numeric(p) for p in parts):
                remedy = "Enter just the numbers, with ; between, as in 2.5; 1000."
                raise BadCell(f"the text {cell[:60]!r}", remedy)
        return tuple(number for part in parts if (number := self.number(part)) is not None)


def _round(cell: Cell) -> int | None:
    if not (written := cells.text(cell)):
        return None
    if not (match := re.fullmatch(r"(?:r|round)? ?0*([1-9]\d{0,2})", written, re.IGNORECASE)):
        raise BadCell(repr(written), "Use 1, 2 and so on.")
    return int(match[1])


def _formula(cell: Cell) -> str:
    """After =, a spreadsheet takes T1 for one of its own cells, and stores 0 or an error."""
    if cell is None or (isinstance(cell, str) and not cell.startswith("#")):
        return cells.text(cell)
    remedy = "Type it again without the = in front, as in T1 + T2. It must use an id."
    raise BadCell("a number, or a formula of the spreadsheet's own", remedy)


def _choice(column: InputColumn, cell: Cell) -> str | None:
    known = SCALES if column.field == "scale" else {squeezed(one): one for one in column.choices}
    if (choice := known.get(squeezed(written := cells.text(cell)))) is None and written:
        raise BadCell(repr(written), f"Use {' or '.join(column.choices)}.")
    return choice


def _parts(cell: Cell) -> tuple[str, ...]:
    return tuple(filter(None, (part.strip() for part in cells.text(cell).split(";"))))


class _AnswerColumns(NamedTuple):
    """The columns of one answer. `item` is empty in a long table, where each row names its own."""

    item: str
    levels: tuple[float, ...]
    positions: list[int]
    columns: dict[Hashable, int]
    units: _Units


class TableReader:
    """`owner` is the expert of a table that has no column for them."""

    def __init__(self, layout: Layout, contents: Contents, owner: str = "") -> None:
        self.layout, self.fields, self.contents, self.owner = layout, layout.fields, contents, owner
        self.rows = TableBody(layout, contents.problems)
        self.columns: dict[Hashable, int] = {name: n + 1 for name, n in self.fields.items()}
        listed = () if layout.answers else ("include",)
        self._about = {
            kind: [name for name in (*names, *listed) if name in self.fields]
            for kind, names in [("expert", EXPERT_FIELDS), ("item", ITEM_FIELDS)]
        }
        self._details = [name for name in ANSWER_DETAILS if name in self.fields]
        self._told: set[tuple[Any, ...]] = set()
        self._id_columns = [self.fields[name] for name in ("expert", "item") if name in self.fields]
        self._has_names = _may_hold_names(layout)
        self._units_of = {
            name: self._units([n]) for name, n in self.fields.items() if name in IN_THE_UNIT
        }

    def read(self, levels: Sequence[float] | None) -> None:
        self.contents.problems += header_problems(self.layout)
        if not self.layout.answers:
            self._read_list(self.layout.kind.removesuffix("s"))
        elif blocks := list(self._blocks(levels)):
            self.contents.problems += qualifier_problems(self.layout, blocks[0].levels)
            self._read_answers(blocks)

    def _read_list(self, kind: str) -> None:
        for row in self.rows:
            if id_ := self.rows.id(row, kind):
                self._tell(kind, id_, row)

    def _blocks(self, given: Sequence[float] | None) -> Iterator[_AnswerColumns]:
        for item, written in self.layout.answers.items():
            if levels := column_levels(self.layout, written, given, self.contents.problems):
                self.contents.levels.update(levels)
                own = {level: n + 1 for level, n in zip(levels, written, strict=True)}
                units = self._units(written)
                yield _AnswerColumns(item, levels, list(written), self.columns | own, units)

    def _units(self, columns: Iterable[int]) -> _Units:
        """Remarks that all differ, as (hopeful) and (gloomy) do, are units only if known."""
        units = {n: unit for n in columns if (unit := unit_in(self.rows.headers[n]))}
        are_units = len(set(units.values())) < len(units) or all(map(is_known_unit, units.values()))
        place = partial(self.layout.grid.place, self.layout.row)
        return tuple((unit, place(n)) for n, unit in units.items() if are_units)

    def _read_answers(self, blocks: list[_AnswerColumns]) -> None:
        rows = list(self.rows)
        last = next((row.number for row in reversed(rows) if not self._is_empty(row)), math.inf)
        for row in rows:
            if self._is_remark(row) or (row.number > last and self._is_footer(row)):
                self.contents.problems.append(_passed_over(self.layout.grid.place(row.number)))
                continue
            expert = self._expert(row)
            for block in blocks:
                if (item := block.item or self.rows.id(row, "item")) and expert:
                    self._read_answer(row, block, expert, item)

    def _read_answer(self, row: Row, block: _AnswerColumns, expert: str, item: str) -> None:
        values = self.rows.quantiles(row, block.positions, f"{expert!r} on {item!r}")
        source = self.layout.grid.source(row.number, block.columns)
        details = {n: value for n in self._details if (value := self.rows.field(row, n, expert))}
        self.contents.answers.append(Answer(expert, item, block.levels, values, source, **details))
        for kind, id_ in [("item", item), ("expert", expert)]:
            # A long table repeats itself on every row.
            told = [row.cells[self.fields[name]] for name in self._about[kind]]
            said = (kind, id_, *map(repr, told), *map(type, told))
            if said not in self._told:
                self._told.add(said)
                self._tell(kind, id_, row, block.units)

    def _is_remark(self, row: Row) -> bool:
        return any(is_blank(row.cells[n]) for n in self._id_columns) and self._is_empty(row)

    def _is_footer(self, row: Row) -> bool:
        """Of a row under the last answer: it starts as a sentence, or both its ids are new."""
        columns = self._id_columns or self.layout.used[:1]
        alone = [n for n in columns if self._counts[n][header_text(row.cells[n])] == 1]
        is_prose = min(columns) in alone and _PROSE.search(header_text(row.cells[min(columns)]))
        return bool(is_prose) or len(alone) == 2

    @cached_property
    def _counts(self) -> dict[int, Counter[str]]:
        columns = self._id_columns or self.layout.used[:1]
        return {n: Counter(map(header_text, self.layout.filled(n))) for n in columns}

    def _is_empty(self, row: Row) -> bool:
        realization = [self.fields["realization"]] if "realization" in self.fields else []
        return all(is_blank(row.cells[n]) for n in self.rows.quantile_columns + realization)

    def _expert(self, row: Row) -> str:
        if "expert" in self.fields:
            return self.rows.id(row, "expert")
        return self.owner or self._name(row)

    def _name(self, row: Row) -> str:
        first = "first_name" if "first_name" in self.fields else "name"
        parts = [self.fields[name] for name in (first, "last_name") if name in self.fields]
        name = " ".join(self.rows.cell(cells.text, row, n, "The name") or "" for n in parts).strip()
        if not name:
            self.rows.report("missing_id", row, parts, "The name is empty.", "Fill it in.")
        return name

    def _tell(self, kind: str, id_: str, row: Row, units: _Units = ()) -> None:
        values = {name: self.rows.field(row, name, id_) for name in self._about[kind]}
        # ELICIPY gives its targets a realization of 0.
        if cells.folded(values.pop("role", None) or "") == "target":
            values["realization"] = None
        known = {name: value for name, value in values.items() if value not in (None, "", ())}
        columns = self.columns | ({"id": self.columns[kind]} if kind in self.columns else {})
        source = self.layout.grid.source(row.number, columns)
        fact = Fact(id_, known, source, listed=not self.layout.answers)
        if kind == "expert":
            self.contents.experts.append(fact._replace(is_name=self._has_names))
        else:
            units += tuple(unit for name in known for unit in self._units_of.get(name, ()))
            self.contents.items.append(fact._replace(header_units=units))


def with_thresholds_in_unit(values: dict[str, Any]) -> dict[str, Any]:
    """Of an item or a quantity. Under a unit such as %, a threshold of 12% is 12."""
    if "thresholds" not in values:
        return values
    in_points = PERCENT_UNIT.search(values.get("unit", ""))
    own = values["thresholds"]
    numbers = (n.points if in_points and isinstance(n, Percentage) else float(n) for n in own)
    return values | {"thresholds": tuple(numbers)}


def _passed_over(place: Place) -> Problem:
    # Those of one table are listed together; the note quotes no file or sheet.
    return Problem("row_passed_over", place, _REMARK, severity="note", subject=place.cells)


def _may_hold_names(layout: Layout) -> bool:
    """Whether the table tells its experts by something that is not surely an id."""
    if (column := layout.fields.get("expert")) is None:
        return True
    header = layout.headers[column]
    is_role = squeezed(header) in ("respondent", "assessor", "participant")
    return field_of(header) == "name" or (is_role and "name" not in layout.fields)
