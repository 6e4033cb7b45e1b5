"""From a cell function's arguments to values, and to a study that is analysed once."""

import hashlib
import math
from collections import OrderedDict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np

from cmcore.analyses.catalogue import NO_FURTHER_ANALYSES
from cmcore.analyses.decision_maker import DecisionMaker
from cmcore.analyses.declaration import SCORING_OPTIONS, panel_with
from cmcore.analyses.experts import ExpertScores
from cmcore.analyses.robustness import Robustness
from cmcore.analyses.run import Results, analyse
from cmcore.display.tables import Value
from cmcore.formats import cells
from cmcore.formats.cells import BadCell, Cell, Grid, Numbers, is_blank
from cmcore.formats.reading import accepted_study, read_grids
from cmcore.formats.settings import OVERRIDES, as_settings, override_value
from cmcore.formats.tabular.vocabulary import parse_levels
from cmcore.live.host import Range, Rows
from cmcore.problems import StudyError, refusal
from cmcore.study.inputs import ASSESSMENTS, EXPERTS, ITEMS, SETTINGS
from cmcore.study.settings import RULE_OPTIONS
from cmcore.study.study import level_label
from cmcore.words import listed

# All that information and discrepancy depend on, or are stopped by.
RANGE_OPTIONS = ("overshoot", "spread_ties", "min_answered")
_USUAL_LEVELS = (0.05, 0.5, 0.95)
REMEMBERED = 16
_OPTIONS = (*RULE_OPTIONS, "user_weights", *SCORING_OPTIONS, "scale_power")
_analyses: OrderedDict[tuple[Any, ...], Results | StudyError] = OrderedDict()


@contextmanager
def argument(name: str) -> Iterator[None]:
    """Says which argument a bad cell is in."""
    try:
        yield
    except BadCell as bad:
        raise refusal("bad_argument", f"{name} is {bad.what}.", bad.remedy) from None


def flat(rows: Rows | None) -> list[Cell]:
    return [cell for row in rows or () for cell in row]


def one_text(rows: Rows | None, name: str) -> str:
    """Empty if the argument is omitted or empty."""
    given = flat(rows) or [None]
    if len(given) > 1:
        raise refusal("bad_argument", f"{name} has {len(given)} cells.", "Give one.")
    with argument(name):
        return cells.identifier(given[0])


def numbers(rows: Rows, name: str) -> np.ndarray:
    # A value to look up may well be -999.5, so numbers do not go through the reader.
    with argument(name):
        values = [[c if isinstance(c, float) else Numbers()(c) for c in row] for row in rows]
    if any(value is None for row in values for value in row):
        raise refusal("bad_argument", f"{name} has an empty cell.", "Give only numbers.")
    return np.array(values, dtype=float)


def overrides(rows: Rows | None, allowed: Sequence[str] = tuple(OVERRIDES)) -> dict[str, Any]:
    """Settings from text such as `weights=item; alpha=0.05`, in one cell or several."""
    with argument("options"):
        pairs = ";".join(map(cells.text, flat(rows))).split(";")
    values = {}
    for pair in filter(str.strip, pairs):
        name, equals, text = pair.partition("=")
        if not equals or (name := name.strip().lower()) not in allowed or name in values:
            remedy = f"Write name=value, once, with ; between. Names: {', '.join(allowed)}."
            raise refusal(
                "option_not_applicable", f"The option {pair.strip()!r} does not apply.", remedy
            )
        with argument(name):
            values[name] = override_value(name, text)
    return as_settings(values)


class Ranges:
    def __init__(
        self,
        assessments: Rows | Range,
        items: Rows | Range,
        experts: Rows | Range,
        settings: Rows | Range,
        options: Rows | None,
    ) -> None:
        self.options = options
        self.sheets = {
            ASSESSMENTS.name: _inside(assessments),
            ITEMS.name: _inside(items),
            EXPERTS.name: _inside(experts),
            SETTINGS: _inside(settings),
        }
        # By repr, since TRUE equals 1 and must not be taken for it.
        self.digest = hashlib.blake2b(repr((self.sheets, options)).encode()).digest()

    def results(self, **extras: Any) -> Results:
        """The scores and decision makers, and only the further analyses that `extras` set."""
        key = (self.digest, *extras.items())
        if key not in _analyses:
            _analyses[key] = self._analysed(extras)
            if len(_analyses) > REMEMBERED:
                _analyses.popitem(last=False)
        _analyses.move_to_end(key)
        if isinstance(outcome := _analyses[key], StudyError):
            raise StudyError(outcome.problems)
        return outcome

    def decision_makers(self, dm: Rows | None) -> dict[str, DecisionMaker]:
        """The one that is named, or all."""
        makers = self.results().decision_makers
        if not (name := one_text(dm, "dm")):
            return makers
        if name not in makers:
            raise refusal(
                "unknown_decision_maker",
                f"There is no decision maker {name!r}.",
                f"There are: {listed(makers)}.",
            )
        return {name: makers[name]}

    def decision_maker(self, dm: Rows | None) -> DecisionMaker:
        """The one that is named, or the first. Never another in place of one that was skipped."""
        first = self.results().study.settings.decision_makers[0].name
        (maker,) = self.decision_makers(dm if one_text(dm, "dm") else [[first]]).values()
        return maker

    def robustness(self, leave_out: Rows, up_to: Rows, dm: Rows | None) -> Robustness:
        if (what := one_text(leave_out, "leave_out").lower()) not in ("items", "experts"):
            raise refusal("bad_argument", f"leave_out is {what!r}.", "Use items or experts.")
        count = numbers(up_to, "up_to").ravel()
        if len(count) > 1 or not (count[0] >= 1 and count[0].is_integer()):
            raise refusal(
                "bad_argument",
                f"up_to is {listed(f'{n:g}' for n in count)}.",
                "Use one of 1, 2, 3 and so on.",
            )
        makers = self.results().decision_makers
        name = one_text(dm, "dm") or (next(iter(makers)) if len(makers) == 1 else "")
        named = {"robustness_dm": name} if name else {}
        results = self.results(**{f"robustness_{what}": int(count[0])}, **named)
        if found := results.further.get("robustness"):
            return found[what]
        raise refusal(
            "nothing_to_leave_out", f"There are no {what} to leave out.", "It takes at least 2."
        )

    def _analysed(self, extras: dict[str, Any]) -> Results | StudyError:
        grids = [Grid("", name, rows) for name, rows in self.sheets.items()]
        try:
            for grid in grids:
                # A range whose sheet was deleted arrives as one error cell.
                one_text([grid.rows[0][:1]], f"The first cell of {grid.sheet}")
            changes = NO_FURTHER_ANALYSES | overrides(self.options, _OPTIONS) | extras
            return analyse(accepted_study(read_grids(grids), **changes))
        except StudyError as error:
            return error


def _inside(table: Rows | Range) -> Rows:
    if not isinstance(table, Range):
        return table
    rows = table.sheet.rows[table.top : table.top + table.height]
    return [row[table.left : table.left + table.width] or [None] for row in rows] or [[None]]


def plain_scores(
    score: str,
    quantiles: Rows,
    realizations: Rows | None,
    levels: Rows | None,
    scales: Rows | None,
    options: Rows | None,
) -> list[Value]:
    """One for each expert. They go through the same reader and checks as a workbook."""
    count, stated = len(quantiles), _levels(levels, len(quantiles[0]))
    truths = _per_row(flat(realizations) or [None] * count, count, "realizations")
    given = flat(scales) or [None]
    kinds = _per_row(given * count if len(given) == 1 else given, count, "scales")
    table: list[list[Cell]] = [
        ["Expert", "Item", *map(level_label, stated), "Realization", "Scale"]
    ]
    for expert, start in enumerate(range(0, len(quantiles[0]), len(stated)), 1):
        table += [
            [expert, f"row {n}", *row[start : start + len(stated)], truth, kind]
            for n, (row, truth, kind) in enumerate(zip(quantiles, truths, kinds, strict=True), 1)
        ]
    study = accepted_study(read_grids([Grid("", "", table, placed=False)]))
    scores = getattr(ExpertScores(panel_with(study, overrides(options, SCORING_OPTIONS))), score)
    if all(map(math.isnan, scores)):
        raise refusal(
            "too_few_seeds",
            "There are too few realizations for a score.",
            "Give one for each seed.",
        )
    return ["" if math.isnan(value) else value for value in scores.tolist()]


def _levels(levels: Rows | None, columns: int) -> tuple[float, ...]:
    with argument("levels"):
        words = [cells.text(cell) for cell in flat(levels) if not is_blank(cell)]
        stated = parse_levels(words if len(words) > 1 else words[0]) if words else _USUAL_LEVELS
    # Nine columns might be three experts, or one with nine levels.
    if columns % len(stated) or (not words and columns != len(stated)):
        found = f"quantiles has {columns} columns."
        raise refusal("bad_argument", found, 'Give the levels of one expert, such as "5,50,95".')
    return stated


def _per_row(given: list[Cell], count: int, name: str) -> list[Cell]:
    if len(given) != count:
        found = f"{name} has {len(given)} cells, and quantiles has {count} rows."
        raise refusal("bad_argument", found, "Give one for each row.")
    return given
