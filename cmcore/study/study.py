"""A study: who answered what, where it was read from, and the settings to analyse it with."""

import math
import re
from collections.abc import Callable, Hashable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from numbers import Integral
from typing import Any, ClassVar, NamedTuple, TypeVar

import numpy as np

from cmcore.problems import Place, Problem, StudyError, raise_errors
from cmcore.study.inputs import DEPENDENCE
from cmcore.study.settings import CoreSettings

PERCENT_UNIT = re.compile(
    r"%|\b((per ?|pour ?|pro)cent(age|o|en)?s?|prozent|por ?ci?ento|porcentaje|percentuale|pct)\b",
    re.IGNORECASE,
)

Derived = TypeVar("Derived")
_SEVERAL = ("counts", "percents")


class Source(NamedTuple):
    """One row of input. `columns` maps a field's name, or a level, to its column."""

    file: str
    sheet: str
    row: int | None
    columns: Mapping[Hashable, int]

    def place(self, *fields: Hashable) -> Place:
        columns = tuple(self.columns[name] for name in fields if name in self.columns)
        return Place(self.file, self.sheet, self.row, columns)


@dataclass(frozen=True)
class Origins:
    """Keyed by id, so that they outlive `Study.without`. What is missing points at the file."""

    file: str = ""
    experts: Mapping[str, Source] = field(default_factory=dict)
    items: Mapping[str, Source] = field(default_factory=dict)
    answers: Mapping[tuple[str, str], Source] = field(default_factory=dict)
    # Only where a realization stands apart from its item's row, as in an .rls file.
    realizations: Mapping[str, Source] = field(default_factory=dict)
    rules: Mapping[str, Source] = field(default_factory=dict)
    settings: Mapping[str, Place] = field(default_factory=dict)

    def expert(self, expert: str, *fields: str) -> Place:
        return self._place(self.experts.get(expert), *fields)

    def item(self, item: str, *fields: str) -> Place:
        apart = self.realizations.get(item) if fields == ("realization",) else None
        return self._place(apart or self.items.get(item), *fields)

    def answer(self, expert: str, item: str, *levels: float) -> Place:
        return self._place(self.answers.get((expert, item)), *levels)

    def rule(self, name: str, *fields: str) -> Place:
        return self.rules[name].place(*fields) if name in self.rules else Place()

    def setting(self, name: str) -> Place:
        return self.settings.get(name, Place())

    def _place(self, source: Source | None, *fields: Hashable) -> Place:
        return source.place(*fields) if source else Place(self.file)


@dataclass(frozen=True)
class Expert:
    id: str
    name: str = ""
    groups: tuple[str, ...] = ()
    user_weight: float | None = None
    include: bool = True


@dataclass(frozen=True)
class Item:
    """A question. One with a realization is a seed, any other a target.

    With `shown_as_percent`, its cells showed 0.12 as 12%, and so do its results.
    A bound is None if nothing was said of it, and infinite if there is said to be none.
    """

    id: str
    question: str = ""
    unit: str = ""
    scale: str = "uni"
    realization: float | None = None
    lower: float | None = None
    upper: float | None = None
    overshoot: float | None = None
    include: bool = True
    shown_as_percent: bool = False
    thresholds: tuple[float, ...] = ()
    shares: str = ""
    panel: tuple[str, ...] = ()
    section: str = ""
    background: str = ""

    @property
    def unit_is_percent(self) -> bool:
        """Then 12% is the number 12."""
        return bool(PERCENT_UNIT.search(self.unit))

    @property
    def whole(self) -> float:
        """What its set of shares adds up to."""
        return 100.0 if self.unit_is_percent else 1.0

    @property
    def bounds(self) -> tuple[float, float]:
        """Infinite where there is none. A share lies between 0 and the whole."""
        low = -math.inf if self.lower is None else self.lower
        high = math.inf if self.upper is None else self.upper
        return (max(low, 0.0), min(high, self.whole)) if self.shares else (low, high)

    def is_asked_of(self, expert: Expert) -> bool:
        return not self.panel or not set(self.panel).isdisjoint(expert.groups)


@dataclass(frozen=True)
class Reply:
    """What an expert gave for an item in one round. `values` are by level, None where not given."""

    round: int
    values: tuple[float | None, ...]
    rationale: str = ""
    source: Source | None = field(default=None, compare=False)

    @property
    def is_answer(self) -> bool:
        """Otherwise it is only a rationale, and the answer before it stands."""
        return any(value is not None for value in self.values)


# An expert's id and an item's.
Pair = tuple[str, str]


@dataclass(frozen=True)
class Record:
    """A row of one of the further input tables, by field."""

    values: Mapping[str, Any]
    source: Source | None = field(default=None, compare=False)

    def place(self, *fields: str) -> Place:
        return self.source.place(*fields) if self.source else Place()


def level_label(level: float) -> str:
    """0.05 is `5%`."""
    return f"{100 * level:.10g}%"


@dataclass(frozen=True, eq=False, repr=False)
class Study:
    """Immutable. It may hold faults, such as ties: analyses check it before they use it.

    `levels` are increasing fractions. `values` is experts × items × levels, NaN where not given.
    `notes` are what the reader had to say about its input.
    `records` are the rows of each further input table that has any, by its name.
    `history` has every reply, earliest first, of each pair that has a later round or a rationale.
    Its latest answer is the one in `values`: change both together, by `with_replies`.
    """

    experts: tuple[Expert, ...]
    items: tuple[Item, ...]
    levels: tuple[float, ...]
    values: np.ndarray
    settings: CoreSettings
    origins: Origins = field(default_factory=Origins)
    notes: tuple[Problem, ...] = ()
    records: Mapping[str, tuple[Record, ...]] = field(default_factory=dict)
    history: Mapping[Pair, tuple[Reply, ...]] = field(default_factory=dict)
    _derived: dict[Any, Any] = field(default_factory=dict, init=False)
    # Supplied by `formats.reading`, the home of `cmcore.Study`: a study knows no table's layout.
    from_frames: ClassVar[Callable[..., "Study"]]

    def __post_init__(self) -> None:
        shape = len(self.experts), len(self.items), len(self.levels)
        values = np.array(self.values, dtype=float).reshape(shape)
        values.flags.writeable = False
        object.__setattr__(self, "values", values)

    @property
    def expert_ids(self) -> tuple[str, ...]:
        return tuple(expert.id for expert in self.experts)

    @property
    def item_ids(self) -> tuple[str, ...]:
        return tuple(item.id for item in self.items)

    @property
    def seed_ids(self) -> tuple[str, ...]:
        return tuple(item.id for item in self.items if item.realization is not None)

    @property
    def target_ids(self) -> tuple[str, ...]:
        return tuple(item.id for item in self.items if item.realization is None)

    def without(self, experts: Iterable[str] = (), items: Iterable[str] = ()) -> "Study":
        """The study as if these experts and items had never been there."""
        gone_experts, gone_items = _ids(experts), _ids(items)
        raise_errors(
            Problem(
                f"unknown_{kind}",
                Place(),
                f"The study has no {kind} {id_!r}.",
                f"Use one of: {', '.join(ids)}.",
            )
            for kind, gone, ids in [
                ("expert", gone_experts, self.expert_ids),
                ("item", gone_items, self.item_ids),
            ]
            for id_ in sorted(gone.difference(ids))
        )
        kept = self._keeping(
            [n for n, expert in enumerate(self.experts) if expert.id not in gone_experts],
            [n for n, item in enumerate(self.items) if item.id not in gone_items],
        )
        if DEPENDENCE.name not in self.records:
            return kept
        rows = tuple(
            row
            for row in self.records[DEPENDENCE.name]
            if row.values.get("expert") not in gone_experts
            if gone_items.isdisjoint(map(row.values.get, ("first", "second")))
        )
        records = {**self.records, DEPENDENCE.name: rows}
        return replace(kept, records={name: rows for name, rows in records.items() if rows})

    def included(self) -> "Study":
        """What is analysed: those whose `include` is on, as of the setting `round`."""
        return self.as_of(self.settings.round or self.last_round)._keeping(
            [n for n, expert in enumerate(self.experts) if expert.include],
            [n for n, item in enumerate(self.items) if item.include],
        )

    @property
    def last_round(self) -> int:
        return max((replies[-1].round for replies in self.history.values()), default=1)

    def replies(self, expert: str, item: str) -> tuple[Reply, ...]:
        """Earliest first. Empty if the expert gave nothing for the item."""
        if (expert, item) in self.history:
            return self.history[expert, item]
        values = self.values[self.expert_ids.index(expert), self.item_ids.index(item)].tolist()
        given = tuple(None if math.isnan(value) else value for value in values)
        reply = Reply(1, given, source=self.origins.answers.get((expert, item)))
        return (reply,) if reply.is_answer else ()

    def with_replies(self, replies: Mapping[Pair, Iterable[Reply]]) -> "Study":
        """With these in place of all that each pair had. The latest answer of each stands."""
        expert_at = {id_: n for n, id_ in enumerate(self.expert_ids)}
        item_at = {id_: n for n, id_ in enumerate(self.item_ids)}
        values, history = self.values.copy(), dict(self.history)
        sources = dict(self.origins.answers)
        for pair, given in replies.items():
            own = tuple(sorted(given, key=lambda reply: reply.round))
            latest = next((reply for reply in reversed(own) if reply.is_answer), None)
            answer = latest.values if latest else None
            values[expert_at[pair[0]], item_at[pair[1]]] = np.array(answer, dtype=float)
            if latest and latest.source:
                sources[pair] = latest.source
            history[pair] = own
            if not any(reply.round > 1 or reply.rationale for reply in own):
                del history[pair]
        origins = replace(self.origins, answers=sources)
        return replace(self, values=values, history=history, origins=origins)

    def as_of(self, round: int) -> "Study":
        """As it was after this round."""
        # A setting that is no round is left for the checks to refuse.
        if not isinstance(round, Integral) or not 1 <= int(round) < self.last_round:
            return self
        return self.with_replies(
            {
                pair: [reply for reply in replies if reply.round <= round]
                for pair, replies in self.history.items()
            }
        )

    def with_settings(self, **options: Any) -> "Study":
        """The study with these fields of `cmcore.Settings` changed. One that is None stays."""
        changes = {name: value for name, value in options.items() if value is not None}
        if not changes:
            return self
        known = self.settings.options
        for name in changes:
            if name == "decision_makers" or (name in known and known[name].kind in _SEVERAL):
                changes[name] = _several(changes[name])
        if unknown := changes.keys() - {*known, "decision_makers"}:
            remedy = f"Use one of: {', '.join(known)}."
            raise StudyError(
                Problem("unknown_option", Place(), f"There is no option {name!r}.", remedy)
                for name in unknown
            )
        # A problem with a changed option must not point at the cell that it overrides.
        origins = replace(
            self.origins,
            settings={k: v for k, v in self.origins.settings.items() if k not in changes},
            rules={} if "decision_makers" in changes else self.origins.rules,
        )
        return replace(self, settings=replace(self.settings, **changes), origins=origins)

    def once(self, derive: Callable[["Study"], Derived]) -> Derived:
        """`derive(self)`, remembered: a study never changes, so it is checked only once."""
        if derive not in self._derived:
            self._derived[derive] = derive(self)
        return self._derived[derive]

    def _keeping(self, experts: list[int], items: list[int]) -> "Study":
        if len(experts) == len(self.experts) and len(items) == len(self.items):
            return self
        who, what = {self.experts[n].id for n in experts}, {self.items[n].id for n in items}
        return replace(
            self,
            experts=tuple(self.experts[n] for n in experts),
            items=tuple(self.items[n] for n in items),
            values=self.values[experts][:, items],
            history={p: own for p, own in self.history.items() if p[0] in who and p[1] in what},
        )

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, Study)
            and (self.experts, self.items) == (other.experts, other.items)
            and (self.levels, self.settings) == (other.levels, other.settings)
            and (self.records, self.history) == (other.records, other.history)
            and np.array_equal(self.values, other.values, equal_nan=True)
        )

    def __repr__(self) -> str:
        return (
            f"<Study: {len(self.experts)} experts, {len(self.seed_ids)} seeds, "
            f"{len(self.target_ids)} targets, at {' '.join(map(level_label, self.levels))}>"
        )


def _ids(ids: Iterable[str]) -> set[str]:
    return set(map(str, _several(ids)))


def _several(given: Any) -> tuple[Any, ...]:
    return tuple(given) if isinstance(given, Iterable) and not isinstance(given, str) else (given,)
