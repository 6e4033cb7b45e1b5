"""Checks of the experts' answers. Arrays find the faults; only those found cost a loop."""

import math
from collections import Counter
from collections.abc import Iterator

import numpy as np

from cmcore.model.answers import Answers, in_units
from cmcore.model.piecewise import quietly
from cmcore.model.study import level_label
from cmcore.model.ties import spread, tied_cells
from cmcore.problems import Problem, Severity
from cmcore.words import listed

# Differences of larger numbers, with overshoot, would overflow.
LARGEST_VALUE = 1e300
LOG_REMEDY = "A log item needs values above 0: correct it, or set the item's Scale to uni."
_PERCENT_UNITS = ("%", "percent", "percentage", "per cent", "pct")


def faults(answers: Answers) -> Iterator[Problem]:
    """The errors that no option mends."""
    values, raw = answers.values, answers.study.values
    yield from _at(answers, np.abs(raw) >= LARGEST_VALUE, "which is too large", "Correct it.")
    not_positive = answers.is_log[:, None] & (raw <= 0)
    yield from _at(answers, not_positive, "on a log scale", LOG_REMEDY)
    yield from _at(
        answers,
        _reversed(raw),
        "which is out of order",
        "Quantiles must increase with the level: correct the typing error.",
    )
    outside = (values < answers.floor[:, None]) | (values > answers.ceiling[:, None])
    remedy = "Correct the value or the bound."
    yield from _at(answers, outside & ~not_positive, "outside the item's bounds", remedy)
    yield from _at(
        answers,
        answers.given & ~answers.asked,
        "a level that half or fewer of the item's respondents gave",
        "Clear it, or complete the other experts' answers at that level.",
    )
    yield from _uneven_seed_levels(answers)
    if (answers.asked.sum(axis=1) == 1).any():
        for item in np.flatnonzero(np.equal(*answers.extent()) & (answers.asked.sum(axis=1) == 1)):
            found = "has one level, and every answer is the same, so it has no range."
            yield _on_item(answers, item, found, "Ask for more levels, or set Include to no.")


def ties(answers: Answers) -> Iterator[Problem]:
    """Errors; or, with `spread_ties`, a note of each change."""
    tied = tied_cells(answers)
    if not tied.any():
        return
    if not answers.study.settings.spread_ties:
        yield from _at(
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
            yield _on_answer(answers, expert, item, cells, f"spread to {to}", "", "note")
        else:
            found = "a tie that spread_ties cannot move apart without crossing a neighbour"
            remedy = "Lower spread_ties, or ask the expert for distinct values."
            yield _on_answer(answers, expert, item, cells, found, remedy)


def overflowing_ranges(answers: Answers) -> Iterator[Problem]:
    if answers.is_log.any():
        beyond = (np.abs(answers.ranges()) > math.log(LARGEST_VALUE)).any(axis=0)
        for item in np.flatnonzero(answers.is_log & beyond):
            found = "has a range that the overshoot takes beyond what a number can hold."
            yield _on_item(answers, item, found, "Set its bounds, or lower the overshoot.")


def too_few_seeds(answers: Answers) -> Iterator[Problem]:
    study = answers.study
    answered = answers.answered[:, answers.is_seed]
    seeds, counts = answered.any(axis=0).sum(), answered.sum(axis=1)
    for expert in np.flatnonzero(
        (counts > 0) & (counts < study.settings.min_answered * seeds - 1e-9)
    ):
        id_ = study.experts[expert].id
        yield Problem(
            study.origins.expert(id_, "id"),
            f"Expert {id_!r} answered only {counts[expert]} of {seeds} seeds, "
            "which would flatten everyone's calibration.",
            "Mend or complete their answers. Failing that, exclude the expert, or lower "
            f"min_answered (now {study.settings.min_answered:g}).",
        )


def gaps(answers: Answers) -> Iterator[Problem]:
    """Notes on what was not answered."""
    study, answered = answers.study, answers.answered
    partial = answers.given & (answers.responded & ~answered)[:, :, None]
    found = "but not every level, so the answer counts as unanswered"
    yield from _at(answers, partial, found, "Complete it if you can.", "note")
    for item in np.flatnonzero(~answered.any(axis=0)):
        yield _on_item(answers, item, "has no answers, and plays no part.", "", "note")
    blank = ~answers.responded & answered.any(axis=0)
    for expert in np.flatnonzero(~answered.all(axis=1)):
        id_ = study.experts[expert].id
        place = study.origins.expert(id_, "id")
        if answered[:, answers.is_seed].any() and not answered[expert, answers.is_seed].any():
            found = f"Expert {id_!r} answered no seed, so has no calibration or performance weight."
            yield Problem(place, found, severity="note")
        if skipped := [repr(study.items[item].id) for item in np.flatnonzero(blank[expert])]:
            found = f"Expert {id_!r} did not answer {listed(skipped, 8)}."
            yield Problem(place, found, severity="note")


def missing_bounds(answers: Answers) -> Iterator[Problem]:
    """Notes on ranges that the overshoot alone takes across 0, or 100 for a percentage."""
    low, high = (in_units(end, answers.is_log) for end in answers.extent())
    lower, upper = (in_units(end, answers.is_log) for end in answers.ranges())
    for n, item in enumerate(answers.study.items):
        crossings = [("lower", 0, lower[n])] if lower[n] < 0 <= low[n] else []
        for bound in (0, 100) if item.unit.strip().lower() in _PERCENT_UNITS else (0,):
            if high[n] <= bound * (1 + 1e-12) < upper[n]:
                crossings.append(("upper", bound, upper[n]))
        for side, bound, end in crossings:
            if getattr(item, side) is None and answers.answered[:, n].any():
                yield Problem(
                    answers.study.origins.item(item.id, side),
                    f"The range of item {item.id!r} reaches {end:.4g}, "
                    f"though no answer crosses {bound}.",
                    f"If it cannot cross {bound}, set its {side.capitalize()} bound to {bound}.",
                    "note",
                )


@quietly
def _reversed(values: np.ndarray) -> np.ndarray:
    cells = np.zeros(values.shape, dtype=bool)
    for distance in range(1, values.shape[2]):
        falls = values[:, :, distance:] < values[:, :, :-distance]
        cells[:, :, distance:] |= falls
        cells[:, :, :-distance] |= falls
    return cells


def _uneven_seed_levels(answers: Answers) -> Iterator[Problem]:
    seeds = np.flatnonzero(answers.is_seed & answers.responded.any(axis=0))
    asked = answers.asked[seeds]
    if (asked == asked[:1]).all():
        return
    usual = np.array(Counter(map(tuple, asked)).most_common(1)[0][0])
    for item in seeds[(asked != usual).any(axis=1)]:
        has, others = (_levels(answers, levels) for levels in (answers.asked[item], usual))
        found = f"is a seed answered at {has or 'no common level'}, and other seeds at {others}."
        remedy = "All seeds share one set of levels: complete the answers, or set Include to no."
        yield _on_item(answers, item, found, remedy)


def _at(
    answers: Answers, cells: np.ndarray, found: str, remedy: str, severity: Severity = "error"
) -> Iterator[Problem]:
    """One problem for each answer that has any of these cells."""
    if cells.any():
        for expert, item in np.argwhere(cells.any(axis=2)):
            yield _on_answer(answers, expert, item, cells[expert, item], found, remedy, severity)


def _on_answer(
    answers: Answers,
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
    found = f"Expert {who!r} gave {gave} for item {what!r}, {found}."
    return Problem(study.origins.answer(who, what, *given), found, remedy, severity)


def _on_item(
    answers: Answers, item: int | np.integer, found: str, remedy: str, severity: Severity = "error"
) -> Problem:
    id_ = answers.study.items[item].id
    return Problem(answers.study.origins.item(id_, "id"), f"Item {id_!r} {found}", remedy, severity)


def _levels(answers: Answers, asked: np.ndarray) -> str:
    return listed(level_label(answers.study.levels[n]) for n in np.flatnonzero(asked))
