"""The experts, or the items, of a study: one record for each, whatever rows told of it."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any

from cmcore.formats.cells import NO_VALUES, folded
from cmcore.formats.tabular.rows import Fact
from cmcore.formats.tabular.vocabulary import MUST_AGREE
from cmcore.problems import Place, Problem
from cmcore.study.inputs import ITEMS
from cmcore.study.study import Source
from cmcore.words import listed, squeezed

# By id: the other id on each of its rows, with that row's round and level.
_Partners = dict[str, set[tuple[str, Hashable]]]


class Register:
    """The experts, or the items: their fields and sources by id, and the id of each spelling.

    `values` are empty until `gather`, so that the numbers in `facts` can be settled first.
    Each of the `answers` is an id, the other id, and which round and level its row holds.
    """

    def __init__(
        self,
        kind: str,
        facts: list[Fact],
        answers: Iterable[tuple[str, str, Hashable]],
        problems: list[Problem],
    ) -> None:
        self.kind, self.problems = kind, problems
        self.values: dict[str, dict[str, Any]] = {}
        self.facts: dict[str, list[Fact]] = {}
        self.sources: dict[str, Source] = {}
        self.realizations: dict[str, Source] = {}
        rows = [fact for fact in facts if fact.listed]
        self._check_duplicates(rows)
        partners: _Partners = defaultdict(set)
        for own, other, part in answers:
            partners[own].add((other, part))
        self.ids = self._spellings([fact.id for fact in rows], partners)
        # A file of realizations names only the seeds. Any other list names everything.
        self.is_complete = bool(rows) and not all(map(_is_realization, rows))
        on_list = {fact.id for fact in rows}
        used = [fact for fact in facts if not fact.listed]
        if self.is_complete:
            self.ids = {typed: id_ for typed, id_ in self.ids.items() if id_ in on_list}
            self._check_known([fact for fact in used if fact.id not in self.ids], rows)
            used = [fact for fact in used if fact.id in self.ids]
        elif (answered := {self.ids[fact.id] for fact in used}) - on_list:
            self._check_joined([f for f in rows if f.id not in answered and _has_realization(f)])
        for fact in rows + used if self.is_complete else used + rows:
            self.facts.setdefault(self.ids[fact.id], []).append(fact)
            self.sources.setdefault(self.ids[fact.id], fact.source)
        self._check_slips(partners, on_list)
        if not self.is_complete:
            self._check_strays(partners)

    def gather(self) -> None:
        for id_, facts in self.facts.items():
            for fact in facts:
                self._take(id_, fact)

    def includes(self, typed: str) -> bool:
        return typed in self.ids and self.values[self.ids[typed]].get("include", True)

    def id_of(self, text: str) -> str | None:
        """For an id or a name on a table that is not part of the study."""
        return self.ids.get(text) or self._by_loose_name.get(folded(text))

    @cached_property
    def _by_loose_name(self) -> dict[str, str]:
        names = {folded(values.get("name", "")): id_ for id_, values in self.values.items()}
        return names | {folded(id_): id_ for id_ in self.values}

    def rename(self, new: Mapping[str, str]) -> None:
        self.ids = {typed: new.get(id_, id_) for typed, id_ in self.ids.items()}
        self.values = {new.get(id_, id_): own for id_, own in self.values.items()}
        self.facts = {new.get(id_, id_): own for id_, own in self.facts.items()}
        self.sources = {new.get(id_, id_): own for id_, own in self.sources.items()}

    def _take(self, id_: str, fact: Fact) -> None:
        values = self.values.setdefault(id_, {})
        for name, typed in fact.values.items():
            if typed is None:
                continue
            value = float(typed) if isinstance(typed, float) else typed
            if values.setdefault(name, value) != value and name in MUST_AGREE:
                found = f"{self.kind.capitalize()} {id_!r} has two different values of {name}: "
                found += f"{values[name]!r} and {value!r}."
                self.problems.append(
                    Problem(
                        "conflicting_values", fact.source.place(name), found, "Keep the right one."
                    )
                )
        if fact.values.get("realization") is not None:
            self.realizations.setdefault(id_, fact.source)

    def _spellings(self, on_list: list[str], partners: _Partners) -> dict[str, str]:
        """Ids that differ in case or spaces are one, unless they are listed or answered apart."""
        ids: dict[str, str] = {}
        declared = set(on_list)
        for spellings in _grouped([*on_list, *partners], folded):
            official = [typed for typed in spellings if typed in declared]
            if (
                len(spellings) == 1
                or len(official) > 1
                or (not official and _overlap(spellings, partners))
            ):
                ids |= {typed: typed for typed in spellings}
                continue
            id_ = (
                official[0] if official else max(spellings, key=lambda typed: len(partners[typed]))
            )
            ids |= dict.fromkeys(spellings, id_)
            found = f"{listed(map(repr, spellings))} are taken to be the one {self.kind} {id_!r}."
            self.problems.append(Problem("spellings_joined", Place(), found, severity="note"))
        return ids

    def _check_slips(self, partners: _Partners, on_list: set[str]) -> None:
        """With no list to check against, `depth.` would quietly take an answer from `depth`."""
        for ids in _grouped(self.facts, squeezed):
            if len(ids) > 1 and not on_list.issuperset(ids) and not _overlap(ids, partners):
                found = (
                    f"The {self.kind}s {listed(map(repr, ids))} look like one, typed differently."
                )
                remedy = f"Correct the id, or list each in a table of {self.kind}s."
                self.problems.append(
                    Problem("similar_ids", self.sources[ids[-1]].place("id"), found, remedy)
                )

    def _check_strays(self, partners: _Partners) -> None:
        """An id on one row only, just where another id's only gap is, is that one mistyped."""
        if all(len(own) != 1 for own in partners.values()):
            return
        everyone = set().union(*partners.values())
        gaps: dict[tuple[str, Hashable], str] = {}
        for part in {part for _, part in everyone}:
            every = {row for row in everyone if row[1] == part}
            nearly = (
                id_ for id_, own in partners.items() if len(every & own) == len(every) - 1 > 1
            )
            gaps |= {min(every - partners[id_]): id_ for id_ in nearly}
        for typed, own in partners.items():
            meant = gaps.get(min(own)) if len(own) == 1 else None
            if meant and squeezed(meant) != squeezed(typed):
                found = f"{self.kind.capitalize()} {typed!r} has one row, and {meant!r} lacks "
                found += "just that one, so this looks like a mistyped id."
                remedy = f"Correct the id, or list each in a table of {self.kind}s."
                place = self.sources[self.ids[typed]].place("id")
                self.problems.append(Problem("similar_ids", place, found, remedy))

    def _check_duplicates(self, rows: Iterable[Fact]) -> None:
        first: dict[tuple[str, ...], Source] = {}
        for fact in rows:
            source = fact.source
            if (earlier := first.setdefault((fact.id, *source[:2]), source)) is not source:
                found = f"{self.kind.capitalize()} {fact.id!r} is listed twice: also at "
                found += f"{earlier.place('id').cells or 'another place'}."
                self.problems.append(
                    Problem("listed_twice", source.place("id"), found, "Rename or delete one.")
                )

    def _check_known(self, strangers: Iterable[Fact], rows: Sequence[Fact]) -> None:
        home = rows[0].source.sheet or rows[0].source.file
        known = listed((repr(fact.id) for fact in rows), 8)
        for fact in strangers:
            found = f"{self.kind.capitalize()} {fact.id!r} is unknown: {home} lists {known}."
            self.problems.append(
                Problem(
                    f"unknown_{self.kind}",
                    fact.source.place("id"),
                    found,
                    "Correct it, or add it there.",
                )
            )

    def _check_joined(self, unanswered: Iterable[Fact]) -> None:
        """A mistyped id would turn a seed into a target."""
        for fact in unanswered:
            found = f"Item {fact.id!r} has a realization, but no answer has that id."
            remedy = "Correct the id, or delete this realization."
            self.problems.append(
                Problem("realization_without_answers", fact.source.place("id"), found, remedy)
            )


def _grouped(ids: Iterable[str], key: Callable[[str], str]) -> Iterable[list[str]]:
    groups = defaultdict(list)
    for id_ in dict.fromkeys(ids):
        groups[key(id_)].append(id_)
    return groups.values()


def _overlap(ids: list[str], partners: _Partners) -> bool:
    """Whether two of these have a row with the same partner, which shows that they are two."""
    others = [other for id_ in ids for other in partners.get(id_, ())]
    return len(set(others)) < len(others)


def _has_realization(fact: Fact) -> bool:
    return fact.values.get("realization") not in (None, *NO_VALUES)


def _is_realization(fact: Fact) -> bool:
    source = fact.source
    if folded(source.sheet) == folded(ITEMS.name) or source.row is None:
        return False
    return "realization" in source.columns and (
        _has_realization(fact) or not source.columns.keys() & {"unit", "include"}
    )
