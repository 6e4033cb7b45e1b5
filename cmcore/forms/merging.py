"""Answers in: returned forms, merged into a study. Every round is kept, and seeds stay as given."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import groupby
from pathlib import Path

import numpy as np

from cmcore.display.tables import plain_values
from cmcore.forms.form import RATIONALE
from cmcore.forms.remarks import REMARKS, Remark, new_among
from cmcore.forms.returned import FormAnswer, Returned, read_forms
from cmcore.forms.sending import rounds_begun
from cmcore.forms.wording import is_seed, wording
from cmcore.problems import (
    Place,
    Problem,
    StudyError,
    doubt,
    errors_in,
    raise_errors,
    with_confirmed,
)
from cmcore.saving import file_stems
from cmcore.study.checks import study_problems
from cmcore.study.panels import invited
from cmcore.study.study import Item, Pair, Reply, Study
from cmcore.words import listed

_REMARK = "expert_comment"
# No unit, or one in which 12% plainly is 0.12.
_OF_A_FRACTION = re.compile(
    r"^[-–01 ,()\[\]]*$|^(per |1? ?/)"
    r"|\b(fraction|proportion|probability|chance|share|ratio|unitless|dimensionless)\b",
    re.IGNORECASE,
)
Values = tuple[float | None, ...]


@dataclass(frozen=True)
class Change:
    """`new` is added to a pair's replies, in place of `old` if it had one in that round."""

    pair: Pair
    new: Reply
    old: Reply | None

    @property
    def is_of_values(self) -> bool:
        return self.new.values != self.old.values if self.old else self.new.is_answer

    @property
    def is_of_rationale(self) -> bool:
        return self.new.rationale != (self.old.rationale if self.old else "")


@dataclass
class Collected:
    """`kept` are the pairs whose answers differ, but stayed, and `kept_seeds` those of seeds.

    `refused` are the errors of the files that were `left_out`. `faults` are those of the merged
    study, such as pasted quantiles that are out of order. `missing` are the included experts who
    are asked something and have no answer at all, and `awaited` the others with none in the
    latest round.
    """

    study: Study
    returned: list[str] = field(default_factory=list)
    missing: list[str] = field(default_factory=list)
    awaited: list[str] = field(default_factory=list)
    changes: list[Change] = field(default_factory=list)
    kept: list[Pair] = field(default_factory=list)
    kept_seeds: list[Pair] = field(default_factory=list)
    remarks: list[Remark] = field(default_factory=list)
    notes: list[Problem] = field(default_factory=list)
    refused: list[Problem] = field(default_factory=list)
    left_out: list[str] = field(default_factory=list)
    faults: list[Problem] = field(default_factory=list)

    @property
    def taken(self) -> list[Pair]:
        return [change.pair for change in self.changes if change.is_of_values]

    @property
    def for_checks(self) -> list[Problem]:
        """The notes, without the remarks: those may name people."""
        return [note for note in self.notes if note.code != _REMARK]

    @property
    def summary(self) -> list[str]:
        lines = [f"Forms from: {listed(self.returned)}."]
        if files := dict.fromkeys(Path(file).name for file in self.left_out):
            lines.append(f"Not taken, until mended and collected again: {listed(files, 20)}.")
        rounds = Counter(change.new.round for change in self.changes if change.is_of_values)
        by_round = listed(f"{rounds[n]:,} in round {n}" for n in sorted(rounds))
        has_rounds = rounds and self.study.last_round > 1
        lines.append(f"Answers taken: {by_round if has_rounds else f'{rounds[1]:,}'}.")
        for what, count in [
            ("Rationales taken", sum(change.is_of_rationale for change in self.changes)),
            (
                "Answers not taken, because the study has another already",
                len(self.kept) - len(self.kept_seeds),
            ),
            ("Answers to seeds not taken, as the first form counts", len(self.kept_seeds)),
            (f"Remarks, to read on the sheet {REMARKS}", len(self.remarks)),
        ]:
            lines += [f"{what}: {count:,}."] if count else []
        answered = ~np.isnan(self.study.values).all(axis=(1, 2))
        earlier = [
            expert.id
            for expert, has_answers in zip(self.study.experts, answered, strict=True)
            if expert.include and has_answers and expert.id not in (*self.returned, *self.awaited)
        ]
        if earlier:
            lines.append(f"No form now, but earlier answers: {listed(earlier)}.")
        if self.awaited:
            lines.append(
                f"Nothing yet in round {self.study.last_round}, so their earlier answers stand: "
                f"{listed(self.awaited)}."
            )
        if 0 < (shown := self.study.settings.round or 0) < self.study.last_round:
            lines.append(f"The setting round is {shown}, so results leave out the later answers.")
        missing = f"Still missing: {listed(self.missing)}."
        return [*lines, missing if self.missing else "Every expert has given answers."]


def merge_forms(
    study: Study, forms: Iterable[Path], *, replace: bool = False, replace_seeds: bool | None = None
) -> Collected:
    """Writes nothing. `forms` are files or folders. An empty row never clears an answer.

    A form with an error is left out whole. If that leaves none, the errors are raised.

    `replace` is for targets, within a round. Once an expert has answered a seed, they may have
    seen the realizations, so only `replace_seeds` changes or adds an answer of theirs to one. While
    that is None, such an answer is an error under `replace`: the caller has to say which is meant.
    """
    returned, problems = read_forms(study, forms)
    merger = _Merger(study, replace, replace_seeds)
    # Each check sees only the forms that are left, so that one bad form cannot fail another.
    for check in (
        merger.misnamed,
        merger.disagreements,
        merger.doubtful_percentages,
        merger.early_rounds,
        merger.partial_revisions,
    ):
        problems += check(_sound(returned, problems))
    refused = errors_in(problems)
    if not (returned := _sound(returned, refused)):
        raise StudyError(_told_once(refused))
    collected = merger.collected
    collected.refused = _told_once(refused)
    collected.left_out = left_out = list(dict.fromkeys(own.place.file for own in refused))
    collected.notes += _told_once(own for own in problems if own.place.file not in left_out)
    merger.merge(returned)
    raise_errors(collected.notes)
    _take_stock(collected, returned)
    return collected


def _sound(returned: Sequence[Returned], problems: Iterable[Problem]) -> list[Returned]:
    bad = {problem.place.file for problem in errors_in(problems)}
    return [form for form in returned if form.file not in bad]


def _told_once(problems: Iterable[Problem]) -> list[Problem]:
    """A change to the study's wording is the same on every form, and is mended in one place."""
    first: dict[object, Problem] = {}
    for own in problems:
        is_of_study = own.code == "reworded" or own.confirmation
        first.setdefault((own.found, own.remedy) if is_of_study else own, own)
    return list(first.values())


class _Merger:
    def __init__(self, study: Study, replaces: bool, replace_seeds: bool | None) -> None:
        self.study, self.replaces, self.replace_seeds = study, replaces, replace_seeds
        self.collected, self.seeds = Collected(study), set(study.seed_ids)
        self.guarded = set() if replace_seeds else self.seeds
        self._positions = {id_: n for n, id_ in enumerate(study.item_ids)}
        self._values: dict[str, list[list[float | None]]] = {}
        self._changed: dict[Pair, dict[int, Reply]] = {}

    def merge(self, returned: Sequence[Returned]) -> None:
        study = self.study
        on_seeds = study.values[:, np.array(list(map(is_seed, study.items)), dtype=bool)]
        flags = zip(study.expert_ids, np.isnan(on_seeds).all(axis=(1, 2)), strict=True)
        # Feedback shows the realizations only to those who have answered a seed.
        may_know = {expert for expert, gave_none in flags if not gave_none}
        for _, forms in groupby(sorted(returned, key=lambda f: f.round), lambda f: f.round):
            for form in forms:
                self._note_form(form)
                for item, answer in form.answers.items():
                    self._take(form, item, answer, item in self.guarded and form.expert in may_know)
            may_know |= {expert for expert, item in self.collected.taken if item in self.seeds}
        shown = {id_ for form in returned for id_, own in form.answers.items() if own.percentages}
        items = tuple(
            replace(i, shown_as_percent=True) if i.id in shown else i for i in study.items
        )
        replies = {pair: own.values() for pair, own in self._changed.items()}
        self.collected.study = replace(study, items=items).with_replies(replies)

    def _replies(self, pair: Pair) -> dict[int, Reply]:
        """By round. `Study.replies` searches for the ids, which is too slow for every answer."""
        study, (expert, item) = self.study, pair
        if pair in self._changed:
            return self._changed[pair]
        if pair in study.history:
            return {reply.round: reply for reply in study.history[pair]}
        if expert not in self._values:
            self._values[expert] = plain_values(study.values[study.expert_ids.index(expert)])
        values = tuple(self._values[expert][self._positions[item]])
        return {1: Reply(1, values, "", study.origins.answers.get(pair))} if _any(values) else {}

    def _take(self, form: Returned, item: str, answer: FormAnswer, is_guarded: bool) -> None:
        replies = self._replies(pair := (form.expert, item))
        old, notes = replies.get(form.round), self.collected.notes
        new = Reply(form.round, answer.values, answer.rationale, answer.source)
        if old and (not new.is_answer or _same(old.values, new.values)):
            # The analyst may have edited the rationale, to take a name out.
            is_open = not is_guarded and (self.replaces or not old.rationale)
            new = replace(old, rationale=new.rationale) if is_open and new.rationale else old
        elif is_guarded:
            given = (own.values for _, own in sorted(replies.items()) if own.is_answer)
            first = next(given, None)
            if new.is_answer and not (first and _same(first, new.values)):
                notes.append(
                    _later_seed(pair, first, answer, self.replaces and self.replace_seeds is None)
                )
                self.collected.kept.append(pair)
            return self._keep_as_remark(pair, answer, replies.values())
        elif old and old.is_answer:
            is_taken = self.replaces or item in self.seeds
            notes.append(_difference(pair, old, answer, is_taken))
            if not is_taken:
                self.collected.kept.append(pair)
                return self._keep_as_remark(pair, answer, replies.values())
        if old and old.rationale and not (new.rationale and self.replaces):
            new = replace(new, rationale=old.rationale)
        if new != old:
            self._changed[pair] = replies | {form.round: new}
            self.collected.changes.append(Change(pair, new, old))
        return self._keep_as_remark(pair, answer, [new])

    def _keep_as_remark(self, pair: Pair, answer: FormAnswer, held: Iterable[Reply]) -> None:
        """A rationale that the study does not take."""
        if answer.rationale and wording(answer.rationale) not in (
            wording(r.rationale) for r in held
        ):
            self._add_remark(Remark(*pair, RATIONALE, answer.rationale), answer.source.place())

    def _note_form(self, form: Returned) -> None:
        if not form.answers:
            found, remedy = f"The form of expert {form.expert!r} is empty.", "Ask for it again."
            remedy = remedy if form.round == 1 else "Any earlier answers stand."
            self.collected.notes.append(
                Problem("empty_form", Place(form.file), found, remedy, "note")
            )
        for remark, place in form.remarks:
            self._add_remark(remark, place)

    def _add_remark(self, remark: Remark, place: Place) -> None:
        about = f" on item {remark.item!r}" if remark.item else ""
        found = f"Expert {remark.expert!r} remarks{about}: {remark.text}"
        self.collected.notes.append(Problem(_REMARK, place, found, severity="note"))
        self.collected.remarks.append(remark)

    # What makes a form unfit, beyond its own cells

    def misnamed(self, returned: Sequence[Returned]) -> Iterator[Problem]:
        """An expert may have filled in a colleague's copy, and changed only the file's name."""
        ids = self.study.expert_ids
        owners = dict(zip(file_stems(ids), ids, strict=True))
        senders = {(form.file, form.expert) for form in returned}
        for form in returned:
            if (owner := owners.get(Path(form.file).stem)) and (form.file, owner) not in senders:
                found = f"The file is named after expert {owner!r}, but says {form.expert!r}."
                remedy = "Correct the id at the top of its questions, or rename the file."
                yield Problem("misnamed_form", Place(form.file), found, remedy)

    def early_rounds(self, returned: Sequence[Returned]) -> Iterator[Problem]:
        """Most likely the study is an older copy, which lacks the rounds that were collected."""
        begun = rounds_begun(self.study)
        for form in sorted(returned, key=lambda form: form.round):
            if form.round > begun + 1:
                found = f"This form is of round {form.round}, and the study has no answers of "
                found += f"round {form.round - 1}."
                remedy = "Collect into the workbook that has them, or give their forms too."
                yield Problem("early_round", Place(form.file), found, remedy)
            elif form.answers:
                begun = max(begun, form.round)

    def disagreements(self, returned: Sequence[Returned]) -> Iterator[Problem]:
        """Neither the order of the files nor their dates say which of two forms is the later.

        On a guarded seed, an empty row differs from an answer too.
        """
        alike = defaultdict(list)
        for form in returned:
            alike[form.expert, form.round].append(form)
        for forms in (forms for forms in alike.values() if len(forms) > 1):
            said = [self._said_on(form) for form in forms]
            for form, own in zip(forms, said, strict=True):
                for other, theirs in zip(forms, said, strict=True):
                    if differing := [id_ for id_ in own if own[id_] != theirs.get(id_, own[id_])]:
                        yield Problem(
                            "conflicting_forms",
                            Place(form.file),
                            f"This form and {Path(other.file).name} are both from expert "
                            f"{form.expert!r}, and differ on {listed(map(repr, differing), 8)}.",
                            "Give only the one that counts. If one is another expert's, correct "
                            "its id.",
                        )
                        break

    def _said_on(self, form: Returned) -> dict[str, Values]:
        said = {item: own.values for item, own in form.answers.items() if _any(own.values)}
        return dict.fromkeys(sorted(self.guarded & form.skipped) if said else (), ()) | said

    def doubtful_percentages(self, returned: Sequence[Returned]) -> Iterator[Problem]:
        """Where the unit is not %, 12% is 0.12. Beside that, a plain 12 may be meant as 12% too."""
        study, answers = self.study, defaultdict(list)
        for form in returned:
            for id_, answer in form.answers.items():
                answers[id_].append(answer)
        for n, item in enumerate(study.items):
            given = answers[item.id]
            signed = [answer for answer in given if answer.percentages]
            if not (item.shown_as_percent or signed):
                continue
            known = np.abs([*study.values[:, n].ravel(), item.realization or np.nan])
            plain = sum(any(abs(v or 0) >= 1 for v in a.values) for a in given if not a.percentages)
            if not item.shown_as_percent and ((known >= 1).any() or plain > len(signed)):
                where = "in the study" if (known >= 1).any() else "on most forms"
                found = f"Item {item.id!r} has a percentage here, and plain numbers {where}."
                remedy = (
                    "Format the cells as General, and enter the numbers in the question's unit."
                )
                for answer in signed:
                    place = answer.source.place(*answer.percentages)
                    yield Problem("mixed_percentages", place, found, remedy)
                continue
            if not (item.shown_as_percent or _OF_A_FRACTION.search(item.unit)):
                doubts = (_percentage_of_what(item, answer) for answer in signed)
                if errors := errors_in(with_confirmed(doubts, study.settings.confirmed)):
                    yield from errors
                    continue
            sizes = [*known, *(abs(value or 0) for own in signed for value in own.values)]
            # A plain number passes for a fraction only if it is below 1, and of the others' size.
            limit = min(1, 10 * max((size for size in sizes if size > 0), default=1))
            for answer in given:
                for level, value in zip(study.levels, answer.values, strict=True):
                    if value and level not in answer.percentages and abs(value) >= limit:
                        found = (
                            f"Item {item.id!r} is in percentages, and this is a plain "
                            f"{value:.12g}, which may mean {value:.12g}% or {100 * value:.12g}%."
                        )
                        remedy = "Type the one that the expert means, with its % sign."
                        yield Problem(
                            "mixed_percentages", answer.source.place(level), found, remedy
                        )

    def partial_revisions(self, returned: Sequence[Returned]) -> Iterator[Problem]:
        """Taken as it is, one changed value would turn a whole answer into none."""
        brought: dict[Pair, list[Values]] = defaultdict(list)
        for form in sorted(returned, key=lambda form: form.round):
            for item, answer in form.answers.items():
                pair = form.expert, item
                if form.round > 1 and None in answer.values and _any(answer.values):
                    held = (own.values for n, own in self._replies(pair).items() if n < form.round)
                    gaps = [n for n, value in enumerate(answer.values) if value is None]
                    if any(own[n] is not None for own in [*held, *brought[pair]] for n in gaps):
                        yield Problem(
                            "partial_revision",
                            answer.source.place(*(self.study.levels[n] for n in gaps)),
                            f"Expert {form.expert!r} gives only part of a new answer on {item!r}.",
                            "Fill in the rest, or clear the row so that the last answer stands.",
                        )
                brought[pair].append(answer.values)


def _take_stock(collected: Collected, returned: Sequence[Returned]) -> None:
    study, senders = collected.study, {form.expert for form in returned}
    collected.returned = [id_ for id_ in study.expert_ids if id_ in senders]
    collected.kept = list(dict.fromkeys(collected.kept))
    seeds = set(study.seed_ids)
    collected.kept_seeds = [pair for pair in collected.kept if pair[1] in seeds]
    collected.remarks = new_among(collected.remarks, [])
    collected.notes = list(dict.fromkeys(collected.notes))
    collected.faults = errors_in(study_problems(study))
    shown: dict[str, set[str]] = defaultdict(set)
    for form in returned:
        shown[form.expert] |= {*form.skipped, *form.answers}
    last = study.last_round
    in_last = {expert for (expert, _), own in study.history.items() if own[-1].round == last}
    in_last |= {form.expert for form in returned if form.round >= last}
    asks = invited(study) & np.array([item.include for item in study.items], dtype=bool)
    is_target = np.array([not is_seed(item) for item in study.items], dtype=bool)
    for expert, values, asked in zip(study.experts, study.values, asks, strict=True):
        place, gaps = study.origins.expert(expert.id, "id"), np.isnan(values).any(axis=1) & asked
        if not expert.include:
            if expert.id in senders:
                found = f"Expert {expert.id!r} sent a form, and stays excluded."
                remedy = "Set Include to yes to use it."
                collected.notes.append(Problem("excluded_sender", place, found, remedy, "note"))
        elif asked.any() and np.isnan(values[asked]).all():
            collected.missing.append(expert.id)
        else:
            if last > 1 and expert.id not in in_last and (asked & is_target).any():
                collected.awaited.append(expert.id)
            unanswered = [study.items[n].id for n in np.flatnonzero(gaps) if expert.id in senders]
            for code, words, was_shown in [
                ("incomplete_form", "left some or all cells empty on", True),
                ("not_on_form", "is yet to be asked", False),
            ]:
                ids = [repr(id_) for id_ in unanswered if (id_ in shown[expert.id]) == was_shown]
                if ids:
                    found = f"Expert {expert.id!r} {words} {listed(ids, 8)}."
                    collected.notes.append(Problem(code, place, found, severity="note"))


def _percentage_of_what(item: Item, answer: FormAnswer) -> Problem:
    found = (
        f"Item {item.id!r} is asked in {item.unit!r}, and {Path(answer.source.file).name} has a "
        f"percentage: 12% would count as 0.12 {item.unit}."
    )
    remedy = "Ask for the answer in that unit, and enter it in cells formatted as General."
    place = answer.source.place(*answer.percentages)
    return doubt("mixed_percentages", place, found, remedy, f"percentages of {item.id}")


def _any(values: Values) -> bool:
    return values.count(None) < len(values)


def _same(old: Values, new: Values) -> bool:
    """To the 15 digits that a spreadsheet saves."""
    return old == new or _written(old) == _written(new)


def _written(values: Values) -> str:
    return ", ".join("empty" if value is None else f"{value:.15g}" for value in values)


def _difference(pair: Pair, old: Reply, new: FormAnswer, is_taken: bool) -> Problem:
    in_round = f" in round {old.round}" if old.round > 1 else ""
    start = f"Expert {pair[0]!r} on item {pair[1]!r}{in_round}:"
    before, after = _written(old.values), _written(new.values)
    place = new.source.place(*new.source.columns)
    if is_taken:
        found = f"{start} {before} is replaced by {after}."
        return Problem("answer_replaced", place, found, severity="note")
    found = f"{start} the study keeps {before}, though the form has {after}."
    remedy = "To take the form's, type it on Assessments."
    return Problem("answer_kept", place, found, remedy, "note")


def _later_seed(pair: Pair, old: Values | None, new: FormAnswer, stops: bool) -> Problem:
    found = (
        f"Expert {pair[0]!r} first gave {_written(old) if old else 'no answer'} on the seed "
        f"{pair[1]!r}, and now gives {_written(new.values)}. That is not taken: they may have "
        "seen its realization since."
    )
    remedy = "If they have not, type it on Assessments."
    place = new.source.place(*new.source.columns)
    if stops:
        return Problem("seed_rewritten", place, found, remedy)
    return Problem("seed_answer_kept", place, found, remedy, "note")
