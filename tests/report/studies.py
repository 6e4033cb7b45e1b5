"""Studies that are hard to draw."""

from dataclasses import replace

import numpy as np

from cmcore.analyses.catalogue import Settings
from cmcore.analyses.run import analyse
from cmcore.jobs.example import example_study
from cmcore.report.full import report_page
from cmcore.study.study import Expert, Item, Study

NO_ROBUSTNESS = {"robustness_items": 0, "robustness_experts": 0}
AWKWARD_EXPERTS = ("<b>bold</b>", "$x^$", "_under", "专家", "a & b", "</svg>", r"\$5", "tab\there")


def small_study():
    """The example's 8 experts on 4 seeds (a log one, and one with a gap) and a log target."""
    study = example_study()
    kept = ("S01", "S02", "S06", "S09", "T2")
    return study.without(items=[id_ for id_ in study.item_ids if id_ not in kept])


def awkward_study():
    study = small_study()
    ids = (
        "$1 to $2",
        "../../up",
        "An item with an id that goes on and on",
        "_洪水\x07",
        "<i>T</i>",
    )
    items = tuple(
        replace(item, id=id_, unit="$ per $m", question="<script>alert(1)</script> {{ 7 }}")
        for item, id_ in zip(study.items, ids, strict=True)
    )
    first, *rules = study.settings.decision_makers
    study = replace(study, items=items, experts=tuple(map(Expert, AWKWARD_EXPERTS)))
    return study.with_settings(
        title='</title><img src="x">', decision_makers=(replace(first, name="_$DM$"), *rules)
    )


def random_study(experts, seeds, targets, levels=(0.05, 0.5, 0.95), **settings):
    random = np.random.default_rng(1)
    shape = experts, seeds + targets, 1
    offsets = np.linspace(-1.6, 1.6, len(levels)) * random.uniform(0.3, 2, (experts, 1, 1))
    items = [Item(f"Q{n}", realization=0.0 if n < seeds else None) for n in range(shape[1])]
    return Study(
        tuple(Expert(f"E{n}") for n in range(experts)),
        tuple(items),
        levels,
        random.normal(size=shape) + offsets,
        Settings(**settings),
    )


def around_ten(study):
    """ERF gives no weight for a realization of 0."""
    items = (replace(i, realization=None if i.realization is None else 10.0) for i in study.items)
    return replace(study, items=tuple(items), values=study.values + 10)


def with_answer(study, expert, item, answer):
    values = study.values.copy()
    values[expert, item] = answer
    return replace(study, values=values)


def described(study, names=False):
    """The report, before anything is drawn."""
    return report_page(analyse(study), "", names)


def parts_of(page, title):
    (section,) = (section for section in page.sections if section.title == title)
    return section.parts
