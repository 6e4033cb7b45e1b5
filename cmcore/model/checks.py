"""Every check of a study, gathered so that all problems are told at once."""

import math
from collections import Counter
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from cmcore.model import answer_checks
from cmcore.model.answers import Answers
from cmcore.model.limits import size_problems
from cmcore.model.settings import SETTING_OPTIONS, bad_values
from cmcore.model.study import Study
from cmcore.problems import Place, Problem, errors_in, raise_errors


class _Findings(NamedTuple):
    """`faults` are the errors that no option mends. There are no answers if they cannot be held."""

    answers: Answers | None
    faults: list[Problem]
    under_settings: list[Problem]


def data_problems(study: Study) -> list[Problem]:
    """The errors that no option mends."""
    return list(study.once(_examine).faults)


def study_problems(study: Study) -> list[Problem]:
    """Every error under the study's settings, and the notes on its answers."""
    answers, faults, under_settings = study.once(_examine)
    problems = faults + under_settings
    if answers is not None:
        problems += answer_checks.gaps(answers)
        if not errors_in(problems):
            problems += answer_checks.missing_bounds(answers)
    return problems


def checked_answers(study: Study) -> Answers:
    answers, faults, under_settings = study.once(_examine)
    raise_errors(faults + under_settings)
    assert answers is not None
    return answers


def _examine(study: Study) -> _Findings:
    bad_settings = list(_setting_problems(study))
    faults = [*bad_settings, *_duplicate_ids(study), *_item_problems(study)]
    if unusable := list(_shape_problems(study)):
        return _Findings(None, faults + unusable, [])
    answers = Answers(study)
    if not answers.responded.any():
        found = "The study has no answers from included experts on included items."
        remedy = "Fill in Assessments, or send out and collect forms. Check the Include columns."
        return _Findings(None, [*faults, Problem(Place(study.origins.file), found, remedy)], [])
    faults += answer_checks.faults(answers)
    if bad_settings:
        return _Findings(answers, faults, [])
    under_settings = [*answer_checks.ties(answers), *answer_checks.too_few_seeds(answers)]
    if not errors_in(faults + under_settings):
        under_settings += answer_checks.overflowing_ranges(answers)
    return _Findings(answers, faults, under_settings)


def _setting_problems(study: Study) -> Iterator[Problem]:
    settings, place = study.settings, study.origins.setting
    for name, value, option in bad_values(settings):
        yield Problem(place(name), f"{name} is {value!r}.", f"Use {option.allowed}.")
    if settings.accuracy != "chi2":
        for name, neutral in [("power", 1), ("scale_power", False)]:
            if getattr(settings, name) != neutral:
                found = f"{name} does not apply to the accuracy measure {settings.accuracy}."
                yield Problem(place(name), found, f"Leave {name} at its default, or use chi2.")


def _duplicate_ids(study: Study) -> Iterator[Problem]:
    for kind, ids, place in [
        ("Expert", study.expert_ids, study.origins.expert),
        ("Item", study.item_ids, study.origins.item),
    ]:
        if len(set(ids)) < len(ids):
            for id_ in (id_ for id_, count in Counter(ids).items() if count > 1):
                yield Problem(place(id_, "id"), f"{kind} {id_!r} stands twice.", "Rename one.")


def _item_problems(study: Study) -> Iterator[Problem]:
    overshoot = SETTING_OPTIONS["overshoot"]
    for item in study.items:
        if not item.include:
            continue
        faults = []
        low = -math.inf if item.lower is None else item.lower
        high = math.inf if item.upper is None else item.upper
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
            if not abs(value) < answer_checks.LARGEST_VALUE:
                faults.append(("realization", found, "Enter the true value, or leave it empty."))
            elif item.scale == "log" and value <= 0:
                faults.append(("realization", f"{found} on a log scale", answer_checks.LOG_REMEDY))
            elif low < high and not low <= value <= high:
                remedy = "Correct the value or the bound."
                faults.append(("realization", f"{found}, outside its bounds", remedy))
        for field, found, remedy in faults:
            place = study.origins.item(item.id, field)
            yield Problem(place, f"Item {item.id!r} has {found}.", remedy)


def _shape_problems(study: Study) -> Iterator[Problem]:
    yield from size_problems(*study.values.shape)
    if not all(low < high for low, high in pairwise((0, *study.levels, 1))):
        remedy = "Use increasing levels between 0% and 100%, such as 5%, 50% and 95%."
        yield Problem(Place(study.origins.file), f"The levels are {study.levels}.", remedy)
