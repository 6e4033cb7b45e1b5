"""A made-up study of a river's dikes. No real expert, river or measurement stands behind it."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from cmcore.analyses.catalogue import Settings
from cmcore.study.inputs import DEPENDENCE, QUANTITIES
from cmcore.study.study import Expert, Item, Record, Study

_ITEMS = (
    Item(
        "S01",
        "Peak discharge at the upstream gauge in last winter's flood",
        "m³/s",
        realization=2840,
    ),
    Item(
        "S02", "Hours that this flood's crest took from the gauge to the town", "h", realization=31
    ),
    Item("S03", "Wettest 48 hours in the catchment last year", "mm", realization=94),
    Item(
        "S04",
        "Sand boils found along the north dike after the flood",
        "count",
        realization=46,
        lower=0,
    ),
    Item(
        "S05",
        "Mean settlement of the north dike's crest over ten years",
        "mm",
        realization=68,
        lower=0,
    ),
    Item("S06", "Permeability of the sand under the north dike", "m/s", "log", 0.00023),
    Item("S07", "Thickness of the clay cover at borehole 12", "m", realization=2.7),
    Item(
        "S08",
        "Share of the grass cover rated poor at the last inspection",
        "%",
        realization=17,
        lower=0,
        upper=100,
    ),
    Item(
        "S09", "Highest wave run-up on the south dike in the January storm", "m", realization=1.15
    ),
    Item(
        "S10",
        "Hours until the test dike breached in the overflow trial",
        "h",
        realization=12.5,
        lower=0,
    ),
    Item("S11", "Depth of the scour hole at the bridge after the flood", "m", realization=4.4),
    Item("S12", "Minutes taken to close the flood gate in the last drill", "min", realization=52),
    Item("T1", "Peak discharge of the 100-year flood in 2050", "m³/s"),
    Item("T2", "Yearly chance that the north dike fails by piping", "per year", "log", upper=1),
    Item("T3", "Width of a breach in the north dike after 24 hours", "m", lower=0),
    Item("T4", "Hours from a breach until the water reaches the town", "h", lower=0),
    Item(
        "T5", "Share of residents who leave within 12 hours of a warning", "%", lower=0, upper=100
    ),
)
# What a well-informed person would guess for each target.
_TARGET_GUESSES = (4100, 0.0008, 85, 7, 58)
# How hard each item is: the standard deviation of the logarithm of a good guess.
_DIFFICULTY = (
    *(0.12, 0.2, 0.2, 0.45, 0.35, 1.0, 0.25, 0.35, 0.25, 0.5, 0.3, 0.25),
    *(0.12, 1.1, 0.35, 0.35, 0.12),
)
# Each expert's group, bias, error and stated spread, in units of that difficulty.
_HABITS = {
    "E1": ("Hydrology", 0.0, 1.0, 1.0),
    "E2": ("Hydrology", 0.2, 1.3, 0.4),
    "E3": ("Hydrology", 0.0, 1.2, 1.6),
    "E4": ("Hydrology", -0.9, 0.9, 0.8),
    "E5": ("Geotechnics", 0.0, 0.9, 0.9),
    "E6": ("Geotechnics", 0.0, 1.5, 0.6),
    "E7": ("Geotechnics", 0.1, 1.0, 1.0),
    "E8": ("Geotechnics", 0.7, 1.1, 0.7),
}
_SEED = 35

# The further targets of the worked example, each with a good guess and its difficulty.
_PARTS = (
    (Item("Homes", "Damage to homes if the town floods", "M€", lower=0), 140, 0.35),
    (Item("Firms", "Damage to firms if the town floods", "M€", lower=0), 90, 0.4),
    (Item("Roads", "Damage to roads and rail if the town floods", "M€", lower=0), 35, 0.4),
    (
        Item(
            "Open", "Chance that a breach by piping is not closed in time", "%", lower=0, upper=100
        ),
        45,
        0.13,
    ),
    (
        Item(
            "Reach",
            "Chance that water from an open breach reaches the town",
            "%",
            lower=0,
            upper=100,
        ),
        30,
        0.2,
    ),
    (
        Item(
            "Overflow", "Share of this river's dike failures due to overflow", "%", shares="Causes"
        ),
        34,
        0.17,
    ),
    (
        Item("Piping", "Share of this river's dike failures due to piping", "%", shares="Causes"),
        48,
        0.13,
    ),
    (
        Item("Other", "Share of this river's dike failures due to all else", "%", shares="Causes"),
        26,
        0.25,
    ),
)
_QUANTITIES = (
    {
        "id": "Flooding",
        "question": "Yearly chance that piping floods the town",
        "unit": "per year",
        "formula": "T2 * Open / 100 * Reach / 100",
        "thresholds": (0.001,),
    },
    {
        "id": "Damage",
        "question": "Total damage if the town floods",
        "unit": "M€",
        "formula": "Homes + Firms + Roads",
        "thresholds": (400.0, 600.0),
    },
)
_DEPENDENCE = (
    {"first": "Homes", "second": "Firms", "rank_correlation": 0.7},
    {"first": "Firms", "second": "Roads", "concordance": 0.7},
)


def example_study() -> Study:
    """8 experts in two groups, 12 seeds and 5 targets. E6 did not answer S09."""
    experts = tuple(Expert(id_, groups=(habits[0],)) for id_, habits in _HABITS.items())
    truths = [item.realization for item in _ITEMS if item.realization] + list(_TARGET_GUESSES)
    values = _answers(truths, _DIFFICULTY)
    values[5, 8] = np.nan
    settings = Settings(title="Made-up example: river dikes")
    return Study(experts, _ITEMS, (0.05, 0.5, 0.95), values, settings)


def worked_example() -> Study:
    """That study, taken on to a dependent sum, a path of events and a set of shares."""
    study = example_study()
    parts, guesses, difficulty = zip(*_PARTS, strict=True)
    items = (replace(i, thresholds=(4500.0,)) if i.id == "T1" else i for i in study.items)
    return replace(
        study,
        items=(*items, *parts),
        values=np.hstack([study.values, _answers(guesses, difficulty)]),
        records={
            QUANTITIES.name: tuple(map(Record, _QUANTITIES)),
            DEPENDENCE.name: tuple(map(Record, _DEPENDENCE)),
        },
    )


def _answers(truths: Sequence[float], difficulty: Sequence[float]) -> np.ndarray:
    # Unlike the newer generators, RandomState promises the same numbers in every NumPy.
    random = np.random.RandomState(_SEED)
    bias, error, spread = np.array([habits[1:] for habits in _HABITS.values()]).T[..., None]
    shape = len(_HABITS), len(truths)
    medians = bias + error * random.normal(size=shape)
    reach = 1.645 * spread * random.uniform(0.8, 1.25, size=shape)
    offsets = np.stack([medians - reach, medians, medians + reach], axis=-1)
    exact = np.array(truths)[:, None] * np.exp(offsets * np.array(difficulty)[:, None])
    # People answer in round numbers.
    return np.array([float(f"{value:.2g}") for value in exact.flat]).reshape(exact.shape)
