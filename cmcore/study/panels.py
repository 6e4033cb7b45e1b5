"""Who is asked which item, by its Panel, and what can be wrong with that."""

from collections.abc import Iterator

import numpy as np

from cmcore.problems import Problem
from cmcore.study.answers import AnswerArrays
from cmcore.study.study import Item, Study
from cmcore.words import listed

# The groups of an item's Panel, in order. None at all is everyone.
Groups = tuple[str, ...]


def groups_of(item: Item) -> Groups:
    return tuple(sorted(set(item.panel)))


def panel_name(groups: Groups) -> str:
    return " + ".join(groups) or "(everyone)"


def invited(study: Study) -> np.ndarray:
    """Experts × items: who is asked what."""
    flags = np.ones(study.values.shape[:2], dtype=bool)
    by_panel: dict[Groups, list[bool]] = {}
    for n, item in enumerate(study.items):
        if item.panel:
            if item.panel not in by_panel:
                by_panel[item.panel] = [item.is_asked_of(expert) for expert in study.experts]
            flags[:, n] = by_panel[item.panel]
    return flags


def unknown_groups(study: Study) -> Iterator[Problem]:
    """A slip in a group's name would leave its experts out of the panel unnoticed."""
    known = {group for expert in study.experts for group in expert.groups}
    for item in (item for item in study.items if item.panel and item.include):
        for group in sorted(set(item.panel) - known):
            choices = f"The groups are {listed(sorted(known), 20)}. " if known else ""
            yield Problem(
                "unknown_group",
                study.origins.item(item.id, "panel"),
                f"The Panel of item {item.id!r} names the group {group!r}, which no expert is in.",
                f"{choices}Correct the Panel, with ; between groups, or the experts' Group.",
            )


def uninvited_answers(answers: AnswerArrays) -> Iterator[Problem]:
    """Notes. Such an answer counts as it does for a decision maker of one group."""
    study = answers.study
    for expert, position in np.argwhere(answers.answered & ~study.once(invited)).tolist():
        who, item = study.experts[expert].id, study.items[position]
        if item.realization is None:
            code, effect = "answer_outside_panel", "gets no weight, but counts for the item's range"
        else:
            code, effect = "seed_outside_panel", "is scored all the same"
        yield Problem(
            code,
            study.origins.answer(who, item.id, *study.levels),
            f"Expert {who!r} answered item {item.id!r} and is not in its Panel, "
            f"{panel_name(groups_of(item))}. The answer {effect}.",
            "Add the expert to one of its groups, or clear the answer.",
            "note",
            subject=f"{who!r} on {item.id!r}",
        )
