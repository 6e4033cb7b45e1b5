"""From a cell function's arguments to values, and to a study that is analysed once."""

import hashlib
import math
import pickle
from collections import OrderedDict, deque
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from cmcore.analyses.catalogue import NO_FURTHER_ANALYSES
from cmcore.analyses.decision_maker import DecisionMaker
from cmcore.analyses.declaration import SCORING_OPTIONS
from cmcore.analyses.experts import ExpertScores
from cmcore.analyses.leaving_out import Robustness
from cmcore.analyses.run import Results, analyse
from cmcore.display.tables import Value
from cmcore.formats import cells
from cmcore.formats.cells import BadCell, Cell, Grid, Numbers, Percentage, is_blank
from cmcore.formats.reading import accepted_study, read_grids
from cmcore.formats.settings import OVERRIDES, as_settings, override_value
from cmcore.formats.tabular.vocabulary import parse_levels
from cmcore.kernel.panel import Panel
from cmcore.kernel.piecewise import Curve
from cmcore.live.host import Range, Rows
from cmcore.problems import Problem, StudyError, column_letters, errors_in, refusal, with_remedies
from cmcore.study.answers import AnswerArrays, in_units
from cmcore.study.inputs import ASSESSMENTS, DEPENDENCE, EXPERTS, ITEMS, QUANTITIES, SETTINGS
from cmcore.study.settings import RULE_OPTIONS
from cmcore.study.study import Item, Study, level_label
from cmcore.words import listed

# All that information and discrepancy depend on, or are stopped by.
RANGE_OPTIONS = ("overshoot", "spread_ties", "min_answered", "confirmed")
_USUAL_LEVELS = (0.05, 0.5, 0.95)
# Plain ranges have no units and no settings.
_PLAIN_REMEDIES = {"mixed_percentages": "Write all of its numbers as percentages, or none."}
_SEE_FINDINGS = "see Findings, or draw it with CM_SAMPLE."
REMEMBERED = 16
_OPTIONS = (*RULE_OPTIONS, "user_weights", *SCORING_OPTIONS, "scale_power")
_DRAWING_OPTIONS = ("seed", "propagate")
# With its header, the most rows that Excel takes from a VBA function; and what it takes at ease.
MOST_DRAWS, MOST_DRAWN_CELLS = 65_535, 2_000_000
_analyses: OrderedDict[tuple[Any, ...], Results | StudyError] = OrderedDict()
_recent_tables: deque[tuple[Range, bytes]] = deque(maxlen=8)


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


def _count(rows: Rows, name: str) -> int:
    given = numbers(rows, name).ravel()
    if len(given) > 1 or not (given[0] >= 1 and given[0].is_integer()):
        found = f"{name} is {listed((f'{n:g}' for n in given), 5)}."
        raise refusal("bad_argument", found, "Use one of 1, 2, 3 and so on.")
    return int(given[0])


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
    """`further` are the tables of Quantities and Dependence, for a function that draws jointly.

    A function that `minds_shares` gives another answer for a share, whatever its bounds.
    """

    def __init__(
        self,
        assessments: Rows | Range,
        items: Rows | Range,
        experts: Rows | Range,
        settings: Rows | Range,
        options: Rows | None,
        further: Sequence[Rows | Range] = (),
        *,
        minds_shares: bool = False,
    ) -> None:
        self.options, self._minds_shares = options, minds_shares
        self._allowed = (*_OPTIONS, *(_DRAWING_OPTIONS if further else ()))
        names = (ASSESSMENTS.name, ITEMS.name, EXPERTS.name, SETTINGS)
        self.given = dict(zip(names, (assessments, items, experts, settings), strict=True))
        self.given |= zip((QUANTITIES.name, DEPENDENCE.name), further, strict=False)
        # VBA lets a formula skip an argument with a bare comma.
        for name in (name for name, table in self.given.items() if table is None):
            remedy = f'Give the whole columns of {name}, or "" if the study has no such sheet.'
            raise refusal("bad_argument", f"{name.lower()} is left out.", remedy)
        self.digest = (*map(_table_digest, self.given.values()), _digest(options), minds_shares)

    @cached_property
    def grids(self) -> dict[str, Grid]:
        return {name: _inside(name, table) for name, table in self.given.items()}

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

    def curve(self, item: Rows, dm: Rows | None) -> Curve:
        """Never of a share: scaled to add up, it rests on a dependence that was not given."""
        maker, id_ = self.decision_maker(dm), one_text(item, "item")
        if id_ not in maker.study.item_ids:
            found = f"The study has no included item {id_!r}."
            raise refusal("unknown_item", found, f"Check its id. For a quantity, {_SEE_FINDINGS}")
        about = maker.study.items[maker.study.item_ids.index(id_)]
        if about.shares and about.realization is None:
            found = f"Item {id_!r} is a share, which each draw scales to add up with the others."
            raise refusal("item_is_share", found, f"For its mean and spread, {_SEE_FINDINGS}")
        if not (curve := maker.curve(id_)):
            raise _no_answer([id_], "Use another decision maker.")
        return curve

    def sample(self, draws: Rows, ids: Rows | None, dm: Rows | None) -> list[list[Value]]:
        """A header of ids, and a row for each draw. Without `ids`, every target and quantity."""
        from cmcore.analyses.simulation import Simulation

        size, simulation = _count(draws, "draws"), Simulation(self.decision_maker(dm))
        with argument("ids"):
            typed = [cells.identifier(cell) for cell in flat(ids) if not is_blank(cell)]
        if not (chosen := list(map(simulation.known, typed)) or list(simulation.ids)):
            raise refusal("nothing_to_draw", "The study has no targets.", "Add one on Items.")
        if size > (most := min(MOST_DRAWS, MOST_DRAWN_CELLS // len(chosen))):
            found = f"draws is {size:,}, and a formula has room for {most:,}."
            raise refusal("too_large", found, "Ask for fewer draws or ids, or use cmcore sample.")
        if unanswered := [id_ for id_ in chosen if not simulation.has_answer(id_)]:
            raise _no_answer(unanswered, "Name the others in ids, or use another decision maker.")
        return [[*chosen], *simulation.joint_draws(size, chosen).tolist()]

    def robustness(self, leave_out: Rows, up_to: Rows, dm: Rows | None) -> Robustness:
        if (what := one_text(leave_out, "leave_out").lower()) not in ("items", "experts"):
            raise refusal("bad_argument", f"leave_out is {what!r}.", "Use items or experts.")
        count = _count(up_to, "up_to")
        makers = self.results().decision_makers
        name = one_text(dm, "dm") or (next(iter(makers)) if len(makers) == 1 else "")
        named = {"robustness_dm": name} if name else {}
        results = self.results(**{f"robustness_{what}": count}, **named)
        if found := results.further.get("robustness"):
            return found[what]
        raise refusal(
            "nothing_to_leave_out", f"There are no {what} to leave out.", "It takes at least 2."
        )

    def _analysed(self, extras: dict[str, Any]) -> Results | StudyError:
        grids = list(self.grids.values())
        try:
            for grid in grids:
                # A range whose sheet was deleted arrives as one error cell.
                one_text([grid.rows[0][:1]], f"The first cell of {grid.sheet}")
            for name, table in self.given.items():
                if isinstance(table, Range):
                    self._require_whole(name, table)
            changes = NO_FURTHER_ANALYSES | overrides(self.options, self._allowed) | extras
            return analyse(accepted_study(read_grids(grids), **changes))
        except StudyError as error:
            return error

    def _require_whole(self, name: str, table: Range) -> None:
        """Refuses a range if the study reads otherwise with the rest of its table.

        Reading the rest unasked would not do: an edit there recalculates nothing.
        """
        others = [r for r in self.given.values() if isinstance(r, Range) and r is not table]
        others = [other for other in others if other.sheet.sheet == table.sheet.sheet]
        is_own_sheet = not others and cells.folded(table.sheet.sheet) == cells.folded(name)
        filled = {
            (r, c)
            for r, row in enumerate(table.sheet.rows)
            for c, cell in enumerate(row)
            if not is_blank(cell) and not any(_covers(other, r, c) for other in others)
        }
        if all(_covers(table, *place) for place in filled):
            return
        everything = _around(table, filled)
        # Notes may stand beside a table and, on a sheet that is not its own, below it.
        near = _grown(table, filled, all_rows=is_own_sheet)
        as_given = self._read_with(name, table)
        for larger in [near, everything] if is_own_sheet else [near]:
            whole = self._read_with(name, larger)
            if whole != as_given and (whole or larger is near):
                last = column_letters(larger.left + larger.width)
                raise refusal(
                    "range_cut_off",
                    f"The range for {name.lower()} leaves out part of its table.",
                    f"Give the whole columns {column_letters(larger.left + 1)}:{last}"
                    f" of {table.sheet.sheet}. To leave out an expert or an item, use Include.",
                )

    def _read_with(self, name: str, table: Range) -> Study | None:
        reading = read_grids(list((self.grids | {name: _inside(name, table)}).values()))
        if errors_in(reading.problems) or not reading.study:
            return None
        # Only what can change a number counts, so that Items!A:I serves while it gives the same.
        study = reading.study.as_of(reading.study.settings.round)
        idle = self._unclipped_shares(study)
        items = tuple(self._as_computed(item, study, item.id in idle) for item in study.items)
        return replace(study, items=items, history={})

    def _unclipped_shares(self, study: Study) -> set[str]:
        """Those whose range reaches neither 0 nor the whole, so that being a share changes none."""
        if not any(item.shares for item in study.items):
            return set()
        overshoot = overrides(self.options, self._allowed).get("overshoot")
        answers = AnswerArrays(study.with_settings(overshoot=overshoot))
        lower, upper = (in_units(end, answers.is_log) for end in answers.ranges())
        ends = zip(answers.study.items, lower, upper, strict=True)
        return {item.id for item, low, high in ends if low > 0 and high < item.whole * (1 - 1e-12)}

    def _as_computed(self, item: Item, study: Study, is_unclipped: bool) -> Item:
        lower, upper = (replace(item, shares="") if is_unclipped else item).bounds
        return replace(
            item,
            thresholds=(),
            section="",
            background="",
            lower=lower,
            upper=upper,
            shares=item.shares if self._minds_shares else "",
            panel=() if all(map(item.is_asked_of, study.experts)) else item.panel,
        )


def _no_answer(ids: Sequence[str], remedy: str) -> StudyError:
    found = f"The decision maker has no answer on {listed(map(repr, ids), 5)}."
    return refusal("no_answer_on_item", found, remedy)


def _digest(argument: object) -> bytes:
    """Pickled, since TRUE equals 1 and 5% equals 0.05, but neither may be taken for the other."""
    return hashlib.blake2b(pickle.dumps(argument)).digest()


def _table_digest(table: Rows | Range) -> bytes:
    """A host may hand the very same `Range` to a thousand cells, and never changes one."""
    for known, digest in _recent_tables:
        if known is table:
            return digest
    digest = _digest(table)
    if isinstance(table, Range):
        _recent_tables.append((table, digest))
    return digest


def _inside(name: str, table: Rows | Range) -> Grid:
    """The cells that were given, as the input sheet of this name."""
    if not isinstance(table, Range):
        return Grid("", name, table)
    sheet, top, left, height, width = table
    rows = [row[left : left + width] for row in sheet.rows[top : top + height]]
    struck = {(r - top, c - left) for r, c in sheet.struck_cells if _covers(table, r, c)}
    hidden = {row - top for row in sheet.hidden_rows if top <= row < top + height}
    return Grid("", name, rows or [[]], struck_cells=struck, hidden_rows=hidden)


def _covers(table: Range, row: int, column: int) -> bool:
    return 0 <= row - table.top < table.height and 0 <= column - table.left < table.width


def _around(table: Range, places: Collection[tuple[int, int]]) -> Range:
    """The least range that holds this one and these cells."""
    rows = [table.top, table.top + table.height - 1, *(row for row, _ in places)]
    columns = [table.left, table.left + table.width - 1, *(column for _, column in places)]
    top, left = min(rows), min(columns)
    return Range(table.sheet, top, left, max(rows) - top + 1, max(columns) - left + 1)


def _grown(table: Range, filled: set[tuple[int, int]], all_rows: bool) -> Range:
    """Up to the first empty column on each side, and the first empty row or else the last row."""
    rows = {r for r, c in filled if table.left <= c < table.left + table.width}
    top, bottom = _run_around(table.top, table.top + table.height - 1, rows)
    if all_rows:
        top, bottom = min([top, *rows]), max([bottom, *rows])
    columns = {c for r, c in filled if top <= r <= bottom}
    left, right = _run_around(table.left, table.left + table.width - 1, columns)
    return _around(table, [(top, left), (bottom, right)])


def _run_around(first: int, last: int, filled: set[int]) -> tuple[int, int]:
    while first in filled and first - 1 in filled:
        first -= 1
    while last in filled and last + 1 in filled:
        last += 1
    return first, last


def item_values(rows: Rows, item: str, maker: DecisionMaker, study: Study) -> np.ndarray:
    """Numbers in the item's unit: where that is a percentage, 12% is 12."""
    values = numbers(rows, "value")
    if not any(each.id == item and each.unit_is_percent for each in study.items):
        return values
    read = [cell if isinstance(cell, float) else Numbers()(cell) for cell in flat(rows)]
    if any(isinstance(cell, Percentage) for cell in read):
        points = [cell.points if isinstance(cell, Percentage) else cell for cell in read]
        return np.reshape(np.array(points, dtype=float), values.shape)
    # 12% typed inside a formula arrives as a plain 0.12.
    largest = values.max()
    if 0 < largest < 1 and 10 * largest < maker.ppf(item, 0.5) and maker.cdf(item, largest) < 0.05:
        raise refusal(
            "mixed_percentages",
            f"Item {item!r} is in %, where {largest:g} is {largest:g}%, far below its answers.",
            f'For {100 * largest:g}%, give {100 * largest:g}. If it is meant, give "{largest:g}%".',
        )
    return values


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
    chosen = overrides(options, (*SCORING_OPTIONS, "confirmed"))
    try:
        with with_remedies(_PLAIN_REMEDIES):
            study = accepted_study(read_grids([Grid("", "", table, placed=False)]), **chosen)
            scores = getattr(ExpertScores(Panel.of(study)), score)
    except StudyError as error:
        raise StudyError(map(_confirmed_by_option, error.problems)) from None
    if all(map(math.isnan, scores)):
        raise refusal(
            "too_few_seeds",
            "There are too few realizations for a score.",
            "Give one for each seed.",
        )
    return ["" if math.isnan(value) else value for value in scores.tolist()]


def _confirmed_by_option(problem: Problem) -> Problem:
    """Plain ranges come with no Settings, and a cell has little room."""
    if not problem.confirmation or problem.code in _PLAIN_REMEDIES:
        return problem
    return replace(problem, remedy=f'If it is meant, pass "confirmed={problem.confirmation}".')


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
