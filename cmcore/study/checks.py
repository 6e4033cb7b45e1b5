"""Every check of a study, gathered so that all problems are told at once."""

import math
from collections import Counter
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from cmcore.problems import Place, Problem, Severity, errors_in, raise_errors, with_confirmed
from cmcore.study import slips
from cmcore.study.answers import AnswerArrays, crossings, in_units, quietly, spread, tied_cells
from cmcore.study.panels import invited, uninvited_answers, unknown_groups
from cmcore.study.settings import CoreSettings, bad_values, options_of
from cmcore.study.study import Study, level_label
from cmcore.words import counted, listed

MAX_EXPERTS = 1_000
MAX_ITEMS = 10_000
MAX_LEVELS = 25
MAX_ANSWERS = 1_000_000

# Differences of larger numbers, with overshoot, would overflow.
LARGEST_VALUE = 1e300
LOG_REMEDY = "A log item needs values above 0: correct it, or set the item's Scale to uni."


class _Findings(NamedTuple):
    """`faults` are the errors that no option mends. There are no answers if they cannot be held."""

    answers: AnswerArrays | None
    faults: list[Problem]
    under_settings: list[Problem]
    # Only once the numbers are fit to compare.
    spans: slips.Spans | None = None


def data_problems(study: Study) -> list[Problem]:
    """The errors that no option mends."""
    return list(study.once(_examine).faults)


def study_problems(study: Study) -> list[Problem]:
    """Every error under the study's settings, and the notes: first those on possible slips."""
    answers, faults, under_settings, spans = study.once(_examine)
    problems = faults + under_settings
    if answers is not None:
        problems += [*_gaps(answers), *uninvited_answers(answers)]
        if spans and not errors_in(problems):
            problems = [*slips.possible_slips(spans), *problems, *_missing_bounds(answers)]
    return problems


def checked_answers(study: Study) -> AnswerArrays:
    answers, faults, under_settings, _ = study.once(_examine)
    raise_errors(faults + under_settings)
    assert answers is not None
    return answers


def seed_levels(study: Study) -> tuple[float, ...]:
    """Empty if no seed was answered, or if there are faults to mend first."""
    answers, faults, _, _ = study.once(_examine)
    if answers is None or faults:
        return ()
    asked = answers.asked[answers.is_seed & answers.answered.any(axis=0)].any(axis=0)
    return tuple(np.array(answers.study.levels)[asked].tolist())


def _examine(study: Study) -> _Findings:
    bad_settings = list(_setting_problems(study))
    faults = [*bad_settings, *_duplicate_ids(study), *_item_problems(study)]
    if unusable := list(_shape_problems(study)):
        return _Findings(None, faults + unusable, [])
    # These hold of the study as given, and need not hold of the part that a figure draws.
    of_whole = [*unknown_groups(study), *([] if bad_settings else _round_problems(study))]
    answers = AnswerArrays(study)
    if not answers.responded.any():
        found = "The study has no answers from included experts on included items."
        remedy = "Fill in Assessments, or send out and collect forms. Check the Include columns."
        faults.append(Problem("no_answers", Place(study.origins.file), found, remedy))
        return _Findings(None, faults, of_whole)
    faults += _answer_faults(answers)
    if bad_settings:
        return _Findings(answers, faults, of_whole)
    under_settings = [*of_whole, *_ties(answers), *_too_few_seeds(answers)]
    under_settings += _realizations_on_bounds(answers)
    if errors_in(faults + under_settings):
        return _Findings(answers, faults, under_settings)
    spans = slips.Spans(answers)
    under_settings += _overflowing_ranges(answers)
    under_settings += with_confirmed(slips.sure_slips(spans), study.settings.confirmed)
    return _Findings(answers, faults, under_settings, spans)


def _setting_problems(study: Study) -> Iterator[Problem]:
    settings, place = study.settings, study.origins.setting
    for name, value, option in bad_values(settings):
        yield Problem("bad_option", place(name), f"{name} is {value!r}.", f"Use {option.allowed}.")
    if settings.accuracy != "chi2":
        for name, option in settings.options.items():
            if option.chi2_only and getattr(settings, name) != getattr(type(settings), name):
                found = f"{name} does not apply to the accuracy measure {settings.accuracy}."
                yield Problem(
                    "option_not_applicable",
                    place(name),
                    found,
                    f"Leave {name} at its default, or use chi2.",
                )


def _round_problems(study: Study) -> Iterator[Problem]:
    if study.settings.round > 1 and study.settings.round > (last := study.last_round):
        yield Problem(
            "no_such_round",
            study.origins.setting("round"),
            f"round is {study.settings.round}, but the study's last round is {last}.",
            "Use 0 for the latest answers, or collect that round first.",
        )


def _duplicate_ids(study: Study) -> Iterator[Problem]:
    for kind, ids, place in [
        ("Expert", study.expert_ids, study.origins.expert),
        ("Item", study.item_ids, study.origins.item),
    ]:
        if len(set(ids)) < len(ids):
            for id_ in (id_ for id_, count in Counter(ids).items() if count > 1):
                yield Problem(
                    "listed_twice", place(id_, "id"), f"{kind} {id_!r} stands twice.", "Rename one."
                )


def _item_problems(study: Study) -> Iterator[Problem]:
    overshoot = options_of(CoreSettings)["overshoot"]
    for item in study.items:
        if not item.include:
            continue
        faults = []
        low, high = item.bounds
        if item.scale not in ("uni", "log"):
            faults.append(("scale", f"the scale {item.scale!r}", "Use uni or log."))
        if item.overshoot is not None and not overshoot.accepts(item.overshoot):
            faults.append(
                ("overshoot", f"an overshoot of {item.overshoot:g}", f"Use {overshoot.allowed}.")
            )
        if low >= high:
            found = f"a lower bound of {low:.12g} and an upper bound of {high:.12g}"
            faults.append(("lower", found, "Put the lower bound below the upper."))
        if (value := item.realization) is not None:
            found = f"the realization {value:.12g}"
            if not abs(value) < LARGEST_VALUE:
                faults.append(("realization", found, "Enter the true value, or leave it empty."))
            elif item.scale == "log" and value <= 0:
                faults.append(("realization", f"{found} on a log scale", LOG_REMEDY))
            elif low < high and not low <= value <= high:
                remedy = "Correct the value or the bound."
                faults.append(("realization", f"{found}, outside its bounds", remedy))
        for field, found, remedy in faults:
            place = study.origins.item(item.id, field)
            yield Problem(f"bad_{field}", place, f"Item {item.id!r} has {found}.", remedy)


def _shape_problems(study: Study) -> Iterator[Problem]:
    yield from size_problems(*study.values.shape)
    if not all(low < high for low, high in pairwise((0, *study.levels, 1))):
        remedy = "Use increasing levels between 0% and 100%, such as 5%, 50% and 95%."
        yield Problem(
            "bad_levels", Place(study.origins.file), f"The levels are {study.levels}.", remedy
        )


def size_problems(experts: int, items: int, levels: int) -> list[Problem]:
    return [
        Problem(
            "too_large",
            Place(),
            f"The study has {count:,} {what}, and the limit is {limit:,}.",
            "Check that the ids and headers are as meant, or split the study.",
        )
        for count, limit, what in [
            (experts, MAX_EXPERTS, "experts"),
            (items, MAX_ITEMS, "items"),
            (levels, MAX_LEVELS, "levels"),
            (experts * items, MAX_ANSWERS, "pairs of an expert and an item"),
        ]
        if count > limit
    ]


def _answer_faults(answers: AnswerArrays) -> Iterator[Problem]:
    """The errors that no option mends."""
    values, raw = answers.values, answers.study.values
    yield from _at(
        "value_too_large",
        answers,
        np.abs(raw) >= LARGEST_VALUE,
        "which is too large",
        "Correct it.",
    )
    not_positive = answers.is_log[:, None] & (raw <= 0)
    yield from _at("not_positive_on_log", answers, not_positive, "on a log scale", LOG_REMEDY)
    yield from _at(
        "out_of_order",
        answers,
        _reversed(raw),
        "which is out of order",
        "Quantiles must increase with the level: correct the typing error.",
    )
    outside = (values < answers.floor[:, None]) | (values > answers.ceiling[:, None])
    remedy = "Correct the value or the bound."
    yield from _at(
        "outside_bounds", answers, outside & ~not_positive, "outside the item's bounds", remedy
    )
    yield from _at(
        "stray_level",
        answers,
        answers.given & ~answers.asked,
        "a level that half or fewer of the item's respondents gave",
        "Clear it, or complete the other experts' answers at that level.",
    )
    yield from _uneven_seed_levels(answers)
    if (answers.asked.sum(axis=1) == 1).any():
        for item in np.flatnonzero(np.equal(*answers.extent()) & (answers.asked.sum(axis=1) == 1)):
            found = "has one level, and every answer is the same, so it has no range."
            yield _on_item(
                "no_range", answers, item, found, "Ask for more levels, or set Include to no."
            )


def _ties(answers: AnswerArrays) -> Iterator[Problem]:
    """Errors; or, with `spread_ties`, a note of each change."""
    tied = tied_cells(answers)
    if not tied.any():
        return
    if not answers.study.settings.spread_ties:
        yield from _at(
            "tie",
            answers,
            tied,
            "which ties with another quantile or a bound and would be infinitely informative",
            "Ask the expert for distinct values, or set spread_ties to a share such as 0.001.",
        )
        return
    moved = spread(answers, tied)
    # A reversed answer is reported as that, and not again here.
    tied &= ~_reversed(answers.study.values).any(axis=2, keepdims=True)
    for expert, item in np.argwhere(tied.any(axis=2)):
        cells, answer = tied[expert, item], moved[expert, item]
        edges = [answers.floor[item], *answer[answers.asked[item]], answers.ceiling[item]]
        if (np.diff(edges) > 0).all():
            to = listed(f"{x:.12g}" for x in in_units(answer[cells], answers.is_log[item]))
            yield _on_answer(
                "tie_spread", answers, expert, item, cells, f"spread to {to}", "", "note"
            )
        else:
            found = "a tie that spread_ties cannot move apart without crossing a neighbour"
            remedy = "Lower spread_ties, or ask the expert for distinct values."
            yield _on_answer("tie_crosses", answers, expert, item, cells, found, remedy)


def _overflowing_ranges(answers: AnswerArrays) -> Iterator[Problem]:
    if answers.is_log.any():
        beyond = (np.abs(answers.ranges()) > math.log(LARGEST_VALUE)).any(axis=0)
        for item in np.flatnonzero(answers.is_log & beyond):
            found = "has a range that the overshoot takes beyond what a number can hold."
            yield _on_item(
                "range_overflows", answers, item, found, "Set its bounds, or lower the overshoot."
            )


def _realizations_on_bounds(answers: AnswerArrays) -> Iterator[Problem]:
    """Everyone's CDF is 0 or 1 there, which makes the Anderson-Darling statistic infinite."""
    study, realization = answers.study, answers.realization
    if study.settings.accuracy == "ad":
        on_bound = (realization == answers.floor) | (realization == answers.ceiling)
        for n in np.flatnonzero(on_bound & answers.answered.any(axis=0)):
            id_ = study.items[n].id
            yield Problem(
                "realization_on_bound",
                study.origins.item(id_, "realization"),
                f"Item {id_!r} has its realization on a bound, so that the accuracy measure ad "
                "would give 0 to everyone who answered it.",
                "Use another measure, or exclude the item.",
            )


def _too_few_seeds(answers: AnswerArrays) -> Iterator[Problem]:
    study = answers.study
    answered = answers.answered[:, answers.is_seed]
    counts = answered.sum(axis=1)
    # Panels may have seeds of their own. What flattens the scores is to have fewer than others.
    asked = ((study.once(invited)[:, answers.is_seed] | answered) & answered.any(axis=0)).sum(
        axis=1
    )
    seeds = asked.max()
    needed = study.settings.min_answered * seeds - 1e-9
    for expert in np.flatnonzero((counts > 0) & (counts < needed)):
        id_ = study.experts[expert].id
        found, remedy = (
            f"answered only {counts[expert]} of {seeds} seeds",
            "Mend or complete their answers",
        )
        if asked[expert] < needed:
            found = (
                f"is in the Panel of only {counted(asked[expert], 'seed')}, and others of {seeds}"
            )
            remedy = "Ask them more of the seeds"
        yield Problem(
            "few_seeds_answered",
            study.origins.expert(id_, "id"),
            f"Expert {id_!r} {found}, which would flatten everyone's calibration.",
            f"{remedy}. Failing that, exclude the expert, or lower "
            f"min_answered (now {study.settings.min_answered:g}).",
        )


def _gaps(answers: AnswerArrays) -> Iterator[Problem]:
    """Notes on what was not answered."""
    study, answered = answers.study, answers.answered
    partial = answers.given & (answers.responded & ~answered)[:, :, None]
    found = "but not every level, so the answer counts as unanswered"
    yield from _at("incomplete_answer", answers, partial, found, "Complete it if you can.", "note")
    for item in np.flatnonzero(~answered.any(axis=0)):
        yield _on_item(
            "unanswered_item", answers, item, "has no answers, and plays no part.", "", "note"
        )
    expected = study.once(invited) & answered.any(axis=0)
    blank = ~answers.responded & expected
    for expert in np.flatnonzero(~answered.all(axis=1)):
        id_ = study.experts[expert].id
        place = study.origins.expert(id_, "id")
        if expected[expert, answers.is_seed].any() and not answered[expert, answers.is_seed].any():
            found = f"Expert {id_!r} answered no seed, so has no calibration or performance weight."
            yield Problem("no_seed_answered", place, found, severity="note", subject=repr(id_))
        if skipped := [repr(study.items[item].id) for item in np.flatnonzero(blank[expert])]:
            found = f"Expert {id_!r} did not answer {listed(skipped, 8)}."
            subject = f"{id_!r} ({listed(skipped, 3)})"
            yield Problem("answers_missing", place, found, severity="note", subject=subject)


def _missing_bounds(answers: AnswerArrays) -> Iterator[Problem]:
    for item, side, bound, end in crossings(answers):
        yield Problem(
            "missing_bound",
            answers.study.origins.item(item.id, side),
            f"The range of item {item.id!r} reaches {end:.4g}, though no answer crosses {bound}.",
            f"If it cannot cross {bound}, set its {side.capitalize()} bound to {bound}.",
            "note",
            subject=repr(item.id),
        )


@quietly
def _reversed(values: np.ndarray) -> np.ndarray:
    cells = np.zeros(values.shape, dtype=bool)
    for distance in range(1, values.shape[2]):
        falls = values[:, :, distance:] < values[:, :, :-distance]
        cells[:, :, distance:] |= falls
        cells[:, :, :-distance] |= falls
    return cells


def _uneven_seed_levels(answers: AnswerArrays) -> Iterator[Problem]:
    seeds = np.flatnonzero(answers.is_seed & answers.responded.any(axis=0))
    asked = answers.asked[seeds]
    if (asked == asked[:1]).all():
        return
    usual = np.array(Counter(map(tuple, asked)).most_common(1)[0][0])
    for item in seeds[(asked != usual).any(axis=1)]:
        has, others = (_levels(answers, levels) for levels in (answers.asked[item], usual))
        found = f"is a seed answered at {has or 'no common level'}, and other seeds at {others}."
        remedy = "All seeds share one set of levels: complete the answers, or set Include to no."
        yield _on_item("uneven_seed_levels", answers, item, found, remedy)


def _at(
    code: str,
    answers: AnswerArrays,
    cells: np.ndarray,
    found: str,
    remedy: str,
    severity: Severity = "error",
) -> Iterator[Problem]:
    """One problem for each answer that has any of these cells."""
    if cells.any():
        for expert, item in np.argwhere(cells.any(axis=2)):
            yield _on_answer(
                code, answers, expert, item, cells[expert, item], found, remedy, severity
            )


def _on_answer(
    code: str,
    answers: AnswerArrays,
    expert: int,
    item: int,
    cells: np.ndarray,
    found: str,
    remedy: str,
    severity: Severity = "error",
) -> Problem:
    study = answers.study
    who, what = study.experts[expert].id, study.items[item].id
    given = {study.levels[n]: study.values[expert, item, n] for n in np.flatnonzero(cells)}
    gave = listed(f"{value:.12g} at {level_label(level)}" for level, value in given.items())
    # Every error is told in full, with its cells. Notes on ties differ in what was done.
    detail = f" ({found})" if code == "tie_spread" else ""
    subject = f"{who!r} on {what!r}{detail}" if severity == "note" else ""
    source = study.origins.answers.get((who, what))
    # The values of a four-point answer stand in no cell.
    gave += " (as stretched)" if source and "confidence" in source.columns else ""
    found = f"Expert {who!r} gave {gave} for item {what!r}, {found}."
    return Problem(
        code, study.origins.answer(who, what, *given), found, remedy, severity, subject=subject
    )


def _on_item(
    code: str,
    answers: AnswerArrays,
    item: int | np.integer,
    found: str,
    remedy: str,
    severity: Severity = "error",
) -> Problem:
    id_ = answers.study.items[item].id
    return Problem(
        code,
        answers.study.origins.item(id_, "id"),
        f"Item {id_!r} {found}",
        remedy,
        severity,
        subject=repr(id_) if severity == "note" else "",
    )


def _levels(answers: AnswerArrays, asked: np.ndarray) -> str:
    return listed(level_label(answers.study.levels[n]) for n in np.flatnonzero(asked))
