"""Options from the Settings sheet, or typed as text on the command line or in a formula."""

import re
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from cmcore.analyses.catalogue import SETTING_OPTIONS, Settings
from cmcore.formats import cells
from cmcore.formats.cells import BadCell, Cell, Grid, Numbers, Percentage, is_blank
from cmcore.problems import Place, Problem, refusal
from cmcore.study.inputs import FORMAT_SETTING, FORMAT_VERSION, OPTION_HEADERS, RULE_HEADER
from cmcore.study.settings import RULE_OPTIONS, Option, Rule
from cmcore.study.study import Source

_USER_WEIGHTS = Option("text", "Weights by expert id, such as E1=0.4,E2=0.6.")
OVERRIDES = {**RULE_OPTIONS, "user_weights": _USER_WEIGHTS, **SETTING_OPTIONS}


def option_value(cell: Cell, option: Option) -> Any:
    """None for an empty cell. Raises `BadCell` unless the option accepts the value."""
    if is_blank(cell):
        return None
    written = cells.text(cell)
    try:
        value = _typed(cell, written, option)
    except BadCell:
        value = None
    if value is None or not option.accepts(value):
        raise BadCell(repr(written), f"Use {option.allowed}.")
    return value


def _typed(cell: Cell, written: str, option: Option) -> Any:
    if option.kind == "text":
        return written
    if option.kind == "choice" or written.lower() == "optimal":
        return "".join(written.lower().split())
    if option.kind == "flag":
        return cells.flag(cell)
    if option.kind == "counts":
        return tuple(_whole(_number(word)) for word in re.split(r"[\s,;]+", written))
    if option.kind == "percents":
        return _percents(cell, written)
    return _whole(_number(cell)) if option.kind == "count" else _number(cell)


def _percents(cell: Cell, written: str) -> tuple[float, ...] | None:
    """None where 0.99 may be meant as 99%, or 99,9 as one number."""
    words = re.split(r",?[\s;]+", re.sub(r"\s+%", "%", written))
    by_commas = len(words) == 1 and isinstance(cell, str)
    parts = written.split(",") if by_commas else words if isinstance(cell, str) else [cell]
    numbers = [Numbers()(part) or 0.0 for part in parts]
    bare = [number for number in numbers if not isinstance(number, Percentage)]
    points = [n.points if isinstance(n, Percentage) else float(n) for n in numbers]
    is_doubtful = (bare and max(bare) < 1) or (by_commas and points != sorted(points))
    return None if is_doubtful else tuple(points)


def _number(cell: Cell) -> float | None:
    number = Numbers()(cell)
    return None if number is None else float(number)


def _whole(number: float | None) -> float | None:
    return int(number) if number is not None and number.is_integer() else number


@dataclass
class SettingsSheet:
    """What was read, and from where."""

    values: dict[str, Any] = field(default_factory=dict)
    places: dict[str, Place] = field(default_factory=dict)
    rules: dict[str, Source] = field(default_factory=dict)
    problems: list[Problem] = field(default_factory=list)
    format_version: int | None = None

    @property
    def settings(self) -> Settings:
        return Settings(**self.values)

    def read(self, grid: Grid) -> None:
        """Either table may come first, and rows above both are titles."""
        columns: dict[str, int] = {}
        for number, row in enumerate(grid.rows):
            names = {_name(cell): n for n, cell in enumerate(row) if isinstance(cell, str)}
            if {_name(OPTION_HEADERS[0]), _name(OPTION_HEADERS[1])} <= names.keys():
                columns = names
            elif _name(RULE_HEADER) in names and "weights" in names:
                columns = self._rule_columns(grid, number, names)
                self.values.setdefault("decision_makers", ())
            elif columns and not all(map(is_blank, row)):
                if any((number, n) in grid.struck_cells for n in columns.values()):
                    found = "This is struck through, but it would count."
                    remedy = "Clear the row, or take the line off."
                    self.problems.append(
                        Problem("struck_through", grid.place(number), found, remedy)
                    )
                take = self._take_rule if "name" in columns else self._take_option
                take(grid, number, {k: row[n] for k, n in columns.items() if n < len(row)}, columns)
        if not columns and not all(is_blank(cell) for row in grid.rows for cell in row):
            found = "The sheet has no row with the headers Setting and Value."
            self.problems.append(
                Problem("missing_header", grid.place(), found, "Put them above the settings.")
            )

    def _rule_columns(self, grid: Grid, number: int, names: Mapping[str, int]) -> dict[str, int]:
        for name in names.keys() - {*RULE_OPTIONS, _name(RULE_HEADER), ""}:
            found = f"Decision makers have no option {name!r}."
            self._refuse(grid.place(number, names[name]), found, list(RULE_OPTIONS))
        return {
            "name": names[_name(RULE_HEADER)],
            **{n: names[n] for n in RULE_OPTIONS if n in names},
        }

    def _take_option(
        self, grid: Grid, number: int, row: Mapping[str, Cell], columns: Mapping[str, int]
    ) -> None:
        name, cell = _name(row.get("setting")), row.get("value")
        place = grid.place(number, columns["value"])
        if name == FORMAT_SETTING:
            self.format_version = self._value(cell, Option("count", ""), name, place)
            _require_known_format(self.format_version, place)
        elif name in self.places:
            self.problems.append(
                Problem("set_twice", place, f"{name} is set twice.", "Delete one of the rows.")
            )
        elif name in SETTING_OPTIONS:
            self.places[name] = place
            if (value := self._value(cell, SETTING_OPTIONS[name], name, place)) is not None:
                self.values[name] = value
        elif not is_blank(cell):
            found = f"There is no setting {name!r}."
            self._refuse(grid.place(number, columns["setting"]), found, list(SETTING_OPTIONS))

    def _take_rule(
        self, grid: Grid, number: int, row: Mapping[str, Cell], columns: Mapping[str, int]
    ) -> None:
        options = {"name": Option("text", ""), **RULE_OPTIONS}
        values = {
            name: self._value(cell, options[name], name, grid.place(number, columns[name]))
            for name, cell in row.items()
        }
        given = {name: value for name, value in values.items() if value is not None}
        if missing := [name for name in ("name", "weights") if is_blank(row.get(name))]:
            if given:
                place = grid.place(number, *(columns[name] for name in missing))
                found = f"This decision maker has no {' and no '.join(missing)}."
                self.problems.append(
                    Problem(
                        "incomplete_decision_maker", place, found, "Fill that in, or clear the row."
                    )
                )
            return
        rule = Rule(**given)
        self.values["decision_makers"] += (rule,)
        numbered: dict[Hashable, int] = {name: n + 1 for name, n in columns.items()}
        self.rules[rule.name] = grid.source(number, numbered)

    def _value(self, cell: Cell, option: Option, name: str, place: Place) -> Any:
        try:
            return option_value(cell, option)
        except BadCell as bad:
            self.problems.append(Problem("bad_option", place, f"{name} is {bad.what}.", bad.remedy))
            return None

    def _refuse(self, place: Place, found: str, names: Sequence[str]) -> None:
        self.problems.append(
            Problem("unknown_option", place, found, f"Use one of: {', '.join(names)}.")
        )


def _name(cell: Cell) -> str:
    return re.sub("[ -]", "_", cells.folded("" if cell is None else str(cell)))


def _require_known_format(version: int | None, place: Place) -> None:
    if version is not None and version > FORMAT_VERSION:
        found = (
            f"The workbook has format version {version}; this cmcore reads up to {FORMAT_VERSION}."
        )
        raise refusal("newer_format", found, "Install a newer cmcore.", place)


def override_value(name: str, text: str | bool) -> Any:
    """Raises `BadCell`. An empty value clears what Settings has, as an empty cell would."""
    if name == "user_weights":
        return _user_weights(str(text))
    value = option_value(text, OVERRIDES[name])
    return getattr(Rule if name in RULE_OPTIONS else Settings, name) if value is None else value


def as_settings(values: Mapping[str, Any]) -> dict[str, Any]:
    """For `Study.with_settings`. Options of a decision maker define one, in place of all."""
    settings = {name: value for name, value in values.items() if name in SETTING_OPTIONS}
    rule = {name: value for name, value in values.items() if name not in SETTING_OPTIONS}
    if not rule:
        return settings
    weights = rule.setdefault("weights", "user" if "user_weights" in rule else Rule.weights)
    # The names on Settings are those of the table that this decision maker replaces.
    only = {name: "" for name, option in SETTING_OPTIONS.items() if option.names_dm}
    name = "ERF" if weights == "erf" else weights.capitalize()
    return {**only, **settings, "decision_makers": (Rule(name, **rule),)}


def _user_weights(text: str) -> dict[str, float]:
    pairs = [pair.rpartition("=") for pair in text.split(",")]
    weights = {id_.strip(): weight for id_, _, weight in pairs if id_.strip() and weight.strip()}
    if len(weights) < len(pairs):
        raise BadCell(repr(text), "Name each expert once, as in E1=0.4,E2=0.6.")
    return {id_: option_value(weight, Option("number", "")) for id_, weight in weights.items()}
