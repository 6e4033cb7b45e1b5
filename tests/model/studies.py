"""Made-up studies for the model's tests."""

from dataclasses import replace

import numpy as np
from hypothesis import strategies as st

from cmcore.analyses.catalogue import Settings
from cmcore.study.study import Expert, Item, Study

LEVEL_SETS = [(0.05, 0.5, 0.95), (0.1, 0.9), (0.05, 0.25, 0.5, 0.75, 0.95), (0.1, 0.4, 0.6, 0.8)]


def made_up(seed=0, experts=5, seeds=6, targets=3, levels=LEVEL_SETS[0], missing=0.0, **settings):
    """With log items, bounds, an item's own overshoot, two groups and a target's own levels."""
    random = np.random.default_rng(seed)
    count = seeds + targets
    truth = random.normal(0, 2, count)
    centre = truth + random.normal(0, 1, (experts, count)) * random.uniform(0.3, 1.5, (experts, 1))
    steps = random.uniform(0.2, 1, (experts, count, len(levels))).cumsum(axis=2)
    steps -= steps.mean(axis=2, keepdims=True)
    values = centre[:, :, None] + steps * random.uniform(0.5, 3, (experts, 1, 1))
    items = []
    for n in range(count):
        is_log = n % 3 == 1
        if is_log:
            values[:, n], truth[n] = np.exp(values[:, n]), np.exp(truth[n])
        lower = (
            min(values[:, n].min(), truth[n]) - 0.01 if n % 6 == 2 else (0.0 if is_log else None)
        )
        items.append(
            Item(
                f"S{n}" if n < seeds else f"T{n}",
                scale="log" if is_log else "uni",
                realization=float(truth[n]) if n < seeds else None,
                lower=lower,
                overshoot=0.3 if n % 5 == 4 else None,
            )
        )
    values[1:][random.random((experts - 1, count)) < missing] = np.nan
    if targets > 1 and len(levels) > 2:
        values[:, -1, 1] = np.nan
    panel = tuple(Expert(f"E{n}", groups=("ab"[n % 2],)) for n in range(experts))
    return Study(panel, tuple(items), levels, values, Settings(min_answered=0, **settings))


def small_studies(**settings):
    return st.builds(
        lambda **sizes: made_up(**sizes, **settings),
        seed=st.integers(0, 10_000),
        experts=st.integers(2, 5),
        seeds=st.integers(2, 5),
        targets=st.integers(0, 3),
        levels=st.sampled_from(LEVEL_SETS),
        missing=st.sampled_from([0, 0.25]),
    )


RULES = [
    {},
    {"weights": "item"},
    {"alpha": 0.0},
    {"weights": "item", "alpha": 0.0},
    {"weights": "equal"},
    {"weights": "user", "user_weights": {"E0": 1, "E1": 3}},
    {"weights": "best"},
    {"range_from": "weighted"},
    {"weights": "item", "range_from": "weighted+realization"},
    {"weights": "equal", "range_from": "weighted"},
    {"pool": "quantiles"},
    {"weights": "item", "pool": "quantiles"},
    {"group": "a"},
]


def typed(answers, realizations=(), levels=LEVEL_SETS[0], items=None, **settings):
    """From answers[expert][item]; experts are A, B, ... and items Q1, Q2, ..."""
    values = np.array(answers, dtype=float)
    truths = [*realizations, *[None] * values.shape[1]]
    made = [Item(f"Q{n + 1}", realization=truths[n]) for n in range(values.shape[1])]
    made = [replace(item, **(items or {}).get(item.id, {})) for item in made]
    experts = tuple(Expert(chr(65 + n)) for n in range(len(values)))
    return Study(experts, tuple(made), levels, values, Settings(**settings))
