"""The one table reader: from a layout's rows to what they say of experts, items and answers."""

import math
import re
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any, NamedTuple

from cmcore.formats import cells
from cmcore.formats.cells import CURRENCY, BadCell, Cell, EitherWay, Numbers, Percentage, is_blank
from cmcore.formats.tabular.header_checks import column_levels, header_problems, qualifier_problems
from cmcore.formats.tabular.headers import header_text
from cmcore.formats.tabular.layout import Layout
from cmcore.formats.tabular.units import is_known_unit, unit_in
from cmcore.formats.tabular.vocabulary import (
    EXPERT_FIELDS,
    ITEM_FIELDS,
    SCALES,
    field_of,
    fractions,
    written_level,
)
from cmcore.problems import Place, Problem, Severity
from cmcore.study.inputs import ANSWER_DETAILS, DETAILS, ColumnKind, InputColumn
from cmcore.study.study import PERCENT_UNIT, Pair, Source
from cmcore.words import squeezed

_NO_BOUND = re.compile(r"[+-]?(inf(inity)?|∞)|none", re.IGNORECASE)
_PROSE = re.compile(r"^[*#(©]|^\W+$|: |(\S+ +){3}\S|^(notes?|sources?)\b", re.IGNORECASE)
_FOOTNOTE = re.compile(r"[*©]|(notes?|sources?|remarks?|nb)\s*:", re.IGNORECASE)
_DOLLARS = re.compile(r"-?[$£]\d{1,3},\d{3}")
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
    """What one row says of one expert and item. It `is_part` if other rows have its other levels.

    A `confidence` is the chance that the expert gave to the interval between its outer values.
    """

    expert: str
    item: str
    levels: tuple[float, ...]
    values: list[float | None]
    source: Source
    round: int = 1
    rationale: str = ""
    confidence: float | None = None
    is_part: bool = False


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
        numeric += [own["realization"] for own in layout.details.values() if "realization" in own]
        numbers = (row[n] for row in self.body for n in numeric if n < len(row))
        self._plain, self._has_currency = Numbers(numbers, self.grid.delimiter), False
        self._columns = columns
        self._ids: dict[Cell, str] = {}

    def number(self, cell: Cell) -> float | None:
        if not (isinstance(cell, str) and CURRENCY.search(cell) and cells.looks_numeric(cell)):
            return self._plain(cell)
        self._has_currency = True
        if _DOLLARS.fullmatch(cell) and not self._plain.has_decimal_commas:
            cell = cell.replace(",", "")
        number = self._plain(CURRENCY.sub("", cell, 1))
        # Money seldom has three decimals, whatever the table's other numbers have.
        if isinstance(number, EitherWay) and abs(number) < abs(number.other):
            what = f"{cell!r}, which may mean {number.other:g} or {number:g}"
            raise BadCell(what, f"Write {number.other:g}, or {number.written}0.")
        return number

    def currencies(self, row: Row, columns: Iterable[int]) -> _Units:
        """The signs in numbers that were read. They are units, so an item may have only one."""
        if not self._has_currency:
            return ()
        signs = ((CURRENCY.search(str(row.cells[n])), n) for n in columns)
        return tuple((sign[0].strip(), self.grid.place(row.number, n)) for sign, n in signs if sign)

    def __iter__(self) -> Iterator[Row]:
        """Without the empty ones and the repeated headers."""
        used, width = self.layout.used, len(self.headers)
        ids = [n for name, n in self.layout.fields.items() if name in ("expert", "item")] or used
        usual_width = max(width, min((len(own) for own in self.body if len(own) > 1), default=0))
        for number, own in enumerate(self.body, self.layout.row + 1):
            row = Row(number, own if len(own) > used[-1] else [*own, *[None] * (used[-1] + 1)])
            # The first id alone settles nearly every row.
            if is_blank(row.cells[ids[0]]) and all(is_blank(row.cells[n]) for n in used):
                continue
            if self._repeats_header(row, ids[0]) and self._is_header(row, ids, used):
                continue
            if self.grid.delimiter and len(own) > width and self._is_shifted(own, usual_width):
                found = f"The line has {len(own)} fields, and the header has {width}."
                remedy = f"Put quotes around any value that holds {self.grid.delimiter!r}."
                self.report("shifted_line", row, [], found, remedy)
            else:
                yield row

    def id(self, row: Row, kind: str) -> str:
        column = self.layout.fields[kind]
        if id_ := self._ids.get(cell := row.cells[column]):
            return id_
        id_ = self.cell(cells.identifier, row, column, f"The {kind}'s id")
        if id_ == "":
            found = f"The row has no {kind} id."
            self.report("missing_id", row, [column], found, "Fill it in, or clear the row.")
        if isinstance(cell, str):  # As keys, 1 and TRUE would be one.
            self._ids[cell] = id_
        return id_ or ""

    def quantiles(self, row: Row, columns: Sequence[int], whose: Pair) -> list[float | None]:
        try:
            given = map(row.cells.__getitem__, columns)
            return [c if type(c) is float and math.isfinite(c) else self._plain(c) for c in given]
        except BadCell:
            told, what = len(self.problems), "The answer of {!r} on {!r}".format(*whose)
            values = [self.cell(self.number, row, n, what) for n in columns]
            # The rest of a faulty answer would only cause further complaints.
            return values if len(self.problems) == told else [None] * len(columns)

    def field(self, row: Row, name: str, id_: str, column: int | None = None) -> Any:
        column = self.layout.fields[name] if column is None else column
        whose = f" of {id_!r}" if id_ else ""
        return self.cell(partial(self._parsed, name), row, column, f"{self.headers[column]}{whose}")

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

    def _is_header(self, row: Row, ids: list[int], used: list[int]) -> bool:
        """A second header that differs from the first is refused: its levels may be numbers."""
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

    def _parsed(self, name: str, cell: Cell) -> Any:
        if name == "confidence":
            return self._confidence(cell)
        if (column := self._columns.get(name)) is None:
            return cells.text(cell)
        match column.kind:
            case "number":
                return self.number(cell)
            case "numbers":
                return self._numbers(cell)
            case "bound":
                return self._bound(-math.inf if column.field == "lower" else math.inf, cell)
            case "choice":
                return _choice(column, cell)
        return _PLAIN_PARSERS[column.kind](cell)

    def _bound(self, none: float, cell: Cell) -> float | None:
        return none if cell and _NO_BOUND.fullmatch(str(cell).strip()) else self.number(cell)

    def _confidence(self, cell: Cell) -> float | None:
        if (number := self._plain(cell)) is None:
            return None
        if not 0.3 <= (chance := number / 100 if number > 1 else float(number)) <= 1:
            raise BadCell(cells.text(cell), "Enter a percentage from 30 to 100.")
        return chance

    def _numbers(self, cell: Cell) -> tuple[float, ...]:
        parts = re.split(r";|,\s", cell) if isinstance(cell, str) else [cell]
        if isinstance(cell, str):
            # 10,20 may be one number or two.
            is_doubtful = len(parts) == 1 and "," in cell and not self._plain.has_decimal_commas
            if is_doubtful or not all(is_blank(p) or cells.looks_numeric(p) for p in parts):
                remedy = "Enter just the numbers, with ; between, as in 2.5; 1000."
                raise BadCell(f"the text {cell[:60]!r}", remedy)
        return tuple(number for part in parts if (number := self.number(part)) is not None)


def _round(cell: Cell) -> int | None:
    if not (written := cells.text(cell)):
        return None
    if not (
        match := re.fullmatch(r"(?:r|round)? ?0*([1-9]\d{0,2})(\.0+)?", written, re.IGNORECASE)
    ):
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


_PLAIN_PARSERS: dict[ColumnKind, Callable[[Cell], Any]] = {
    "id": cells.identifier,
    "text": cells.text,
    "list": _parts,
    "round": _round,
    "formula": _formula,
    "flag": cells.flag,
}


class _Block(NamedTuple):
    """The columns of one answer. `label` is the item or expert that their headers name, if any.

    It has no `levels` where each row names its own.
    """

    label: str
    levels: tuple[float, ...]
    positions: list[int]
    columns: dict[Hashable, int]
    units: _Units
    details: dict[str, int]


class TableReader:
    """`owner` is the expert, or the item, that the name of the table's sheet or file stands for."""

    def __init__(self, layout: Layout, contents: Contents, owner: str = "") -> None:
        self.layout, self.fields, self.contents, self.owner = layout, layout.fields, contents, owner
        self.rows = TableBody(layout, contents.problems)
        self.columns: dict[Hashable, int] = {name: n + 1 for name, n in self.fields.items()}
        listed = () if layout.answers else ("include",)
        self._about = {
            kind: {name: self.fields[name] for name in (*names, *listed) if name in self.fields}
            for kind, names in [("expert", EXPERT_FIELDS), ("item", ITEM_FIELDS)]
        }
        self._level_of: dict[str, float] = {}
        self._told: set[tuple[Any, ...]] = set()
        self._id_columns = [self.fields[name] for name in ("expert", "item") if name in self.fields]
        realization = [self.fields["realization"]] if "realization" in self.fields else []
        self._number_columns = self.rows.quantile_columns + realization
        self._has_names = _may_hold_names(layout)

    def read(self, levels: Sequence[float] | None) -> None:
        self.contents.problems += header_problems(self.layout)
        if not self.layout.answers:
            self._read_list(self.layout.kind.removesuffix("s"))
        elif blocks := list(self._blocks(levels)):
            own = blocks[0].levels or self._level_of.values()
            self.contents.problems += qualifier_problems(self.layout, own)
            self._read_answers(blocks)

    def _read_list(self, kind: str) -> None:
        for row in self.rows:
            for item, fields in self.layout.details.items():
                self._tell(kind, item, row, fields)
            if kind in self.fields and (id_ := self.rows.id(row, kind)):
                self._tell(kind, id_, row, self._about[kind])

    def _blocks(self, given: Sequence[float] | None) -> Iterator[_Block]:
        layout, problems = self.layout, self.contents.problems
        if "level" in self.fields and not self._read_levels(given):
            return
        shared = {k: self.fields[k] for k in (*ANSWER_DETAILS, "confidence") if k in self.fields}
        for label, written in layout.answers.items():
            details = shared | layout.details.get(label, {})
            if self._level_of:
                for n in written:
                    own = self.columns | dict.fromkeys(self._level_of.values(), n + 1)
                    yield _Block(label, (), [n], own, self._units([n]), details)
                continue
            names, place = (
                [layout.headers[n] for n in written],
                layout.grid.place(layout.row, *written),
            )
            if not (levels := column_levels(list(written.values()), given, names, place, problems)):
                continue
            if "confidence" in details and sorted(levels)[1] != 0.5:
                found = "An interval with a confidence is stretched about its best guess."
                problems.append(Problem("bad_levels", place, found, "Give that the level 50%."))
            self.contents.levels.update(levels)
            own = self.columns | {level: n + 1 for level, n in zip(levels, written, strict=True)}
            own |= {name: n + 1 for name, n in details.items() if name == "confidence"}
            yield _Block(label, levels, list(written), own, self._units(written), details)

    def _read_levels(self, given: Sequence[float] | None) -> bool:
        """Those of a column. One may be written in several ways, such as 0.5 and 50%."""
        layout, column = self.layout, self.fields["level"]
        texts = dict.fromkeys(map(header_text, layout.filled(column)))
        written = {text: level for text in texts if (level := written_level(text))}
        stated = fractions(list(written.values())) or map(repr, written.values())
        keys = dict(zip(written, stated, strict=True))
        names = list({key: text for text, key in keys.items()}.values())
        place, problems = layout.grid.place(layout.row, column), self.contents.problems
        if levels := column_levels([written[n] for n in names], given, names, place, problems):
            by_key = {keys[name]: level for name, level in zip(names, levels, strict=True)}
            self._level_of = {text: by_key[key] for text, key in keys.items()}
            self.contents.levels.update(levels)
        return bool(levels)

    def _units(self, columns: Iterable[int]) -> _Units:
        """Remarks that all differ, as (hopeful) and (gloomy) do, are units only if known."""
        units = {n: unit for n in columns if (unit := unit_in(self.rows.headers[n]))}
        are_units = len(set(units.values())) < len(units) or all(map(is_known_unit, units.values()))
        place = partial(self.layout.grid.place, self.layout.row)
        return tuple((unit, place(n)) for n, unit in units.items() if are_units)

    def _read_answers(self, blocks: list[_Block]) -> None:
        rows, across = list(self.rows), self.layout.across
        last = next((row.number for row in reversed(rows) if not self._is_empty(row)), math.inf)
        for row in rows:
            if self._is_remark(row) or (row.number > last and self._is_footer(row)):
                self.contents.problems.append(_passed_over(self.layout.grid.place(row.number)))
                continue
            expert = "" if across == "expert" else self._expert(row)
            item = "" if across == "item" else self._item(row)
            levels = self._level(row) if self._level_of else ()
            for block in blocks:
                pair = (block.label, item) if across == "expert" else (expert, block.label or item)
                if all(pair) and (levels or block.levels):
                    self._read_answer(row, block, pair, levels or block.levels)

    def _read_answer(self, row: Row, block: _Block, pair: Pair, levels: tuple[float, ...]) -> None:
        values = self.rows.quantiles(row, block.positions, pair)
        source = self.layout.grid.source(row.number, block.columns)
        answer = Answer(pair[0], pair[1], levels, values, source)
        if block.details or not block.levels:
            answer = self._with_details(answer, row, block)
        self.contents.answers.append(answer)
        units = self.rows.currencies(row, block.positions)
        for kind, id_ in ("item", pair[1]), ("expert", pair[0]):
            # A long table repeats itself on every row.
            said: tuple[Any, ...] = kind, id_
            for n in self._about[kind].values():
                said += repr(row.cells[n]), type(row.cells[n])
            if said not in self._told or (kind == "item" and units):
                self._told.add(said)
                self._tell(kind, id_, row, self._about[kind], block.units + units)

    def _with_details(self, answer: Answer, row: Row, block: _Block) -> Answer:
        cells = {k: self.rows.field(row, k, answer.expert, n) for k, n in block.details.items()}
        column = block.details.get("confidence")
        if column is not None and is_blank(row.cells[column]) and any(answer.values):
            found = f"The answer of {answer.expert!r} on {answer.item!r} has no confidence."
            self.rows.report("bad_cell", row, [column], found, "Fill it in.")
        return answer._replace(is_part=not block.levels, **{k: v for k, v in cells.items() if v})

    def _level(self, row: Row) -> tuple[float, ...]:
        column = self.fields["level"]
        if (level := self._level_of.get(written := header_text(row.cells[column]))) is not None:
            return (level,)
        if not self._is_empty(row):
            found = f"The row has numbers, and its level is {written!r}."
            remedy = "Enter one such as 5%, or leave such rows out."
            self.rows.report("bad_cell", row, [column], found, remedy)
        return ()

    def _item(self, row: Row) -> str:
        return self.rows.id(row, "item") if "item" in self.fields else self.owner

    def _is_remark(self, row: Row) -> bool:
        return self._is_empty(row) and any(is_blank(row.cells[n]) for n in self._id_columns)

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
        return all(map(is_blank, map(row.cells.__getitem__, self._number_columns)))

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

    def _tell(
        self, kind: str, id_: str, row: Row, fields: Mapping[str, int], units: _Units = ()
    ) -> None:
        values = {name: self.rows.field(row, name, id_, n) for name, n in fields.items()}
        # ELICIPY gives its targets a realization of 0.
        if cells.folded(values.pop("role", None) or "") == "target":
            values["realization"] = None
        known = {name: value for name, value in values.items() if value not in (None, "", ())}
        columns = self.columns | ({"id": self.columns[kind]} if kind in self.columns else {})
        columns |= {name: n + 1 for name, n in fields.items()}
        source = self.layout.grid.source(row.number, columns)
        fact = Fact(id_, known, source, listed=not self.layout.answers)
        if kind == "expert":
            self.contents.experts.append(fact._replace(is_name=self._has_names))
        else:
            for n in (fields[name] for name in IN_THE_UNIT if name in known):
                units += self._units([n]) + self.rows.currencies(row, [n])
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
    header = layout.grid.former_headers.get(column, layout.headers[column])
    is_role = squeezed(header) in ("respondent", "assessor", "participant", "sme")
    return field_of(header) not in ("expert", "id") or (is_role and "name" not in layout.fields)
