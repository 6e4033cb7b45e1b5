"""A study on its way into a format. Each step makes it fit, and notes what that cost."""

import math
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import fields, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from cmcore.analyses.catalogue import Settings
from cmcore.formats.cells import NO_VALUES, folded
from cmcore.problems import Place, Problem, raise_errors
from cmcore.sheets.inputs import storable
from cmcore.study.checks import data_problems
from cmcore.study.formulas import BRACKETED, PLAIN_WORD
from cmcore.study.inputs import EXPERTS, INPUT_TABLES, ITEMS, InputColumn
from cmcore.study.study import Record, Reply, Study, level_label
from cmcore.words import listed

KEEP_WORKBOOK = "Keep a workbook (.xlsx) as the master copy."

# What only a workbook and a CSV file hold.
NEWER_FIELDS = ("thresholds", "shares", "panel", "section", "background", "history", "records")

Files = dict[Path, Callable[[Path], object]]


class Draft:
    def __init__(self, study: Study, path: Path) -> None:
        self.study, self.path = study, path
        self.notes: list[Problem] = []

    def note(self, code: str, found: str, remedy: str = "") -> None:
        self.notes.append(Problem(code, Place(str(self.path)), found, remedy, "note"))

    def keep_only_data(self, lacking: Sequence[str]) -> None:
        """For a format without settings, Include, a way to mark faults, or these fields."""
        raise_errors(data_problems(self.study))
        self._leave_out_excluded()
        if "history" in lacking and self.study.history:
            found = "The format has no rounds or rationales: only the answers that count are kept."
            self.note("history_left_out", found, KEEP_WORKBOOK)
            settings = replace(self.study.settings, round=Settings.round)
            self.study = replace(self.study.included(), history={}, settings=settings)
        self._note_settings()
        self._note_fields(lacking)
        if "records" in lacking and (lost := list(self.study.records)):
            found = f"The format has no place for {listed(lost)}: left out."
            self.note("table_left_out", found, KEEP_WORKBOOK)

    def note_fractions(self) -> None:
        """For a format that cannot show a number as a percentage."""
        if ids := [repr(item.id) for item in self.study.items if item.shown_as_percent]:
            found = f"The format has no percentages, so 12% is written 0.12 on {listed(ids, 8)}."
            self.note("percentages_as_fractions", found, KEEP_WORKBOOK)

    def fit_ids(
        self, clean: Callable[[str], str], experts: int = 32_000, items: int = 32_000
    ) -> None:
        """Ids of at most these lengths, that differ in more than letter case and spaces."""
        changes: dict[str, Any] = {}
        became: dict[str, dict[str, str]] = {}
        for kind, longest in [("experts", experts), ("items", items)]:
            records = getattr(self.study, kind)
            old = [record.id for record in records]
            new = _distinct(old, [clean(id_).strip() for id_ in old], longest)
            changes[kind] = tuple(replace(r, id=id_) for r, id_ in zip(records, new, strict=True))
            became[kind] = dict(zip(old, new, strict=True))
            # Every one is named: this is the only record of who became who.
            if renamed := [f"{a!r} is {b!r}" for a, b in zip(old, new, strict=True) if a != b]:
                self.note(
                    "ids_changed",
                    f"Some {kind}' ids are changed to fit the format: {', '.join(renamed)}.",
                )
        history = {
            (became["experts"][expert], became["items"][item]): replies
            for (expert, item), replies in self.study.history.items()
        }
        self.study = replace(self.study, history=history, **changes)
        self._change_records(partial(_with_ids, became))

    def _change_records(self, change: Callable[[InputColumn, str], str]) -> None:
        """Of every text in the further tables."""

        def changed(record: Record, table: str) -> Record:
            columns = {column.field: column for column in INPUT_TABLES[table].columns}
            texts = {k: v for k, v in record.values.items() if isinstance(v, str)}
            new = {name: change(columns[name], text) for name, text in texts.items()}
            return replace(record, values={**record.values, **new})

        tables = self.study.records.items()
        records = {name: tuple(changed(row, name) for row in rows) for name, rows in tables}
        self.study = replace(self.study, records=records)

    def _change_replies(self, change: Callable[[Reply], Reply]) -> None:
        history = {pair: tuple(map(change, own)) for pair, own in self.study.history.items()}
        self.study = replace(self.study, history=history)

    def fit_texts(self, clean: Callable[[str], str], names: Sequence[str], why: str) -> None:
        """Pass these fields of the experts and items through `clean`."""
        for kind in ("experts", "items"):
            records = getattr(self.study, kind)
            new = tuple(_cleaned(record, names, clean) for record in records)
            if ids := [repr(a.id) for a, b in zip(records, new, strict=True) if a != b]:
                self.note(
                    "text_changed", f"Text is changed, as {why}. See the {kind} {listed(ids, 8)}."
                )
            self.study = replace(self.study, **{kind: new})  # type: ignore[arg-type]
        before = self.study
        self._change_records(lambda _, text: clean(text))
        self._change_replies(lambda reply: replace(reply, rationale=clean(reply.rationale)))
        if (before.history, before.records) != (self.study.history, self.study.records):
            self.note("text_changed", f"Text is changed in rationales or quantities, as {why}.")

    def avoid_no_values(self, step: float) -> None:
        """A real -999.5 must not be read back as "no value": move it by the format's least step."""
        if hits := self.places(lambda values: np.isin(values, NO_VALUES)):
            self.change_values(lambda v: np.where(np.isin(v, NO_VALUES), (v - step).round(12), v))
            self.note(
                "value_moved",
                f"-999.5 and -999.6 mean 'no value' in a file, so {step:g} is taken off "
                f"{listed(hits, 8)}.",
            )

    def change_values(self, change: Callable[[np.ndarray], np.ndarray]) -> None:
        """Of the quantiles and the realizations alike."""
        items = (
            replace(item, realization=None if math.isnan(value) else value)
            for item, value in zip(
                self.study.items, change(self.realizations).tolist(), strict=True
            )
        )
        self.study = replace(self.study, items=tuple(items), values=change(self.study.values))

        def changed(reply: Reply) -> Reply:
            values = change(np.array(reply.values, dtype=float)).tolist()
            return replace(reply, values=tuple(None if math.isnan(v) else v for v in values))

        self._change_replies(changed)

    def places(self, test: Callable[[np.ndarray], np.ndarray]) -> list[str]:
        """The realizations and quantiles that pass the test, in words."""
        experts, items, levels = self.study.expert_ids, self.study.item_ids, self.study.levels
        return [
            *(f"the realization of {items[n]!r}" for n in np.flatnonzero(test(self.realizations))),
            *(
                f"the {level_label(levels[level])} value of {experts[expert]!r} on {items[item]!r}"
                for expert, item, level in np.argwhere(test(self.study.values)).tolist()
            ),
            *(
                f"round {reply.round} of {expert!r} on {item!r}"
                for (expert, item), replies in self.study.history.items()
                for reply in [reply for reply in replies if reply.is_answer][:-1]
                if test(np.array(reply.values, dtype=float)).any()
            ),
        ]

    @property
    def realizations(self) -> np.ndarray:
        return np.array([item.realization for item in self.study.items], dtype=float)

    def _leave_out_excluded(self) -> None:
        excluded = {}
        for kind in ("experts", "items"):
            excluded[kind] = [r.id for r in getattr(self.study, kind) if not r.include]
            if ids := list(map(repr, excluded[kind])):
                found = f"The format has no Include, so the excluded {kind} are left out"
                self.note("excluded_left_out", f"{found}: {listed(ids)}.", KEEP_WORKBOOK)
        self.study = self.study.without(**excluded)

    def _note_settings(self) -> None:
        settings, default = self.study.settings, Settings()
        lost = {
            field.name: getattr(settings, field.name)
            for field in fields(Settings)
            if getattr(settings, field.name) != getattr(default, field.name)
        }
        words = [f"{name} = {value}" for name, value in lost.items() if name != "decision_makers"]
        if "decision_makers" in lost:
            names = (repr(rule.name) for rule in settings.decision_makers)
            words.append(f"the decision makers ({', '.join(names)})")
        if words:
            remedy = "Give them again when you run this file, or its results may differ."
            self.note(
                "settings_left_out",
                f"The format holds no settings. Left out: {'; '.join(words)}.",
                remedy,
            )

    def _note_fields(self, lacking: Sequence[str]) -> None:
        for sheet in (EXPERTS, ITEMS):
            records = getattr(self.study, sheet.name.lower())
            for column in (column for column in sheet.columns if column.field in lacking):
                if ids := [repr(r.id) for r in records if _holds(r, column.field)]:
                    effect = " Results may differ without it." if column.changes_results else ""
                    found = f"The format has no {column.header}, so it is left out for"
                    self.note("field_left_out", f"{found} {listed(ids, 8)}.{effect}", KEEP_WORKBOOK)


def _holds(record: Any, name: str) -> bool:
    value = getattr(record, name)
    return value not in (None, "", ()) and (name, value) != ("name", record.id)


def _cleaned(record: Any, names: Iterable[str], clean: Callable[[str], str]) -> Any:
    return replace(record, **{n: clean(getattr(record, n)) for n in names if hasattr(record, n)})


def _with_ids(became: Mapping[str, Mapping[str, str]], column: InputColumn, text: str) -> str:
    """A record's text, with the ids that its experts and items have now."""
    ids = became["experts" if column.field == "expert" else "items"]

    def renamed(match: re.Match[str]) -> str:
        old = match[0][1:-1].replace("]]", "]") if match[0][0] == "[" else match[0]
        return match[0] if ids.get(old, old) == old else f"[{ids[old].replace(']', ']]')}]"

    if column.kind == "formula":
        return re.sub(rf"{BRACKETED}|(?<![\w.]){PLAIN_WORD}", renamed, text)
    return ids.get(text, text) if column.kind == "id" and column.field != "id" else text


def _distinct(old: Sequence[str], clean: Sequence[str], longest: int) -> list[str]:
    """An id that fits stays. One that would meet another ends in ~2, ~3 and so on."""
    new = [id_[:longest].rstrip() or "?" for id_ in clean]
    taken: set[str] = set()
    last_number: dict[str, int] = {}
    for n in sorted(range(len(old)), key=lambda n: new[n] != old[n]):
        stem = new[n]
        while folded(new[n]) in taken:
            last_number[stem] = last_number.get(stem, 1) + 1
            ending = f"~{last_number[stem]}"
            new[n] = stem[: longest - len(ending)] + ending
        taken.add(folded(new[n]))
    return new


def fit_cells(draft: Draft) -> None:
    draft.fit_ids(storable)
    why = "a cell holds no control characters, and at most 32,767 others"
    draft.fit_texts(storable, ["name", "question", "unit", "shares", "section", "background"], why)
    draft.avoid_no_values(step=1e-6)
