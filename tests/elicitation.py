"""A small elicitation with all that a form can hold: two panels, sections, backgrounds, shares."""

import numpy as np
from openpyxl import load_workbook

import cmcore
from cmcore.study.study import Expert, Item, Study

BRIEFING = (
    "The water board must decide by spring which dikes to raise. We ask you about the river as "
    "it has been, and about what may happen up to 2050.\n"
    "Please answer on your own, in about an hour."
)
BREACH, CAUSES = "A breach at the bend", "Why dikes fail"
_SHARE = {"unit": "%", "shares": "causes", "section": CAUSES, "panel": ("dike",)}
ITEMS = (
    Item("S1", "How long did the river stay above its banks in 1995?", "days", realization=11),
    Item("S2", "How wide was the breach of 1926?", "m", realization=135, section=BREACH),
    Item(
        "S3",
        "What share of the dikes failed their last inspection?",
        "%",
        realization=27,
        lower=0,
        upper=100,
        background="Count by length, and only the primary defences.",
    ),
    Item("S4", "How high did the gauge stand in the summer of 2021?", "dm", realization=64),
    Item(
        "T1",
        "What is the chance of a breach before 2050?",
        "%",
        lower=0,
        upper=100,
        section=BREACH,
        background="The bend is the stretch of 4 km below the railway bridge. Assume that the "
        "dike is kept up as it is today, and that nothing is raised.",
    ),
    Item(
        "T2",
        "Given a breach, how long will the polder stay flooded?",
        "days",
        "log",
        section=BREACH,
        panel=("river",),
    ),
    Item("T3", "What share of failures will be by overtopping?", **_SHARE),
    Item("T4", "What share of failures will be by piping?", **_SHARE),
    Item("T5", "What share of failures will have another cause?", **_SHARE),
)
EXPERTS = tuple(
    Expert(f"E{n}", groups=groups)
    for n, groups in enumerate([("river",), ("river",), ("river", "dike"), ("dike",), ("dike",)], 1)
)
_CENTRES = {
    "S1": 10,
    "S2": 120,
    "S3": 25,
    "S4": 60,
    "T1": 12,
    "T2": 40,
    "T3": 45,
    "T4": 30,
    "T5": 15,
}
BLANK = Study(
    EXPERTS,
    ITEMS,
    (0.05, 0.5, 0.95),
    np.full((len(EXPERTS), len(ITEMS), 3), np.nan),
    cmcore.Settings(title="River dikes to 2050", briefing=BRIEFING),
)


def belief(expert, item, round=1):
    """Each expert's own, and nearer to the others' in a later round."""
    lean = (int(expert[1]) - 3) / 7 / round
    middle = _CENTRES[item] * (1 + lean)
    return tuple(round_to_tenths(middle * factor) for factor in (0.55 + lean / 4, 1, 1.6))


def round_to_tenths(value):
    return float(f"{value:.1f}")


def rows_of(form):
    """The row of each item on a form, in the form's order."""
    ids = {item.question: item.id for item in ITEMS}
    cells = load_workbook(form)["Questions"]["B"]
    return {ids[cell.value]: cell.row for cell in cells if cell.value in ids}


def filled(form, round=1, to=None, **rows):
    """The levels are in F to H. A row that is given may go on to the rationale, in J."""
    sheet = (book := load_workbook(form))["Questions"]
    for item, row in rows_of(form).items():
        cells = rows.get(item, belief(sheet["B1"].value, item, round))
        for letter, value in zip("FGHJ", cells, strict=False):
            sheet[f"{letter}{row}"] = value
            if isinstance(value, str):
                sheet[f"{letter}{row}"].data_type = "s"
    book.save(to or form)
    return to or form
