"""The studies that are timed: real ones from a folder, and made-up ones of any size."""

import math
from dataclasses import replace
from pathlib import Path

import numpy as np

from cmcore.analyses.catalogue import Settings
from cmcore.study.study import Expert, Item, Record, Study

ENOUGH_CASES = 10_000


def real_studies(folder: Path) -> dict[str, Path]:
    """The EXCALIBUR answer files, by name."""
    paths = sorted(folder.glob("*.[dD][tT][tT]"), key=lambda path: path.stem.lower())
    return {path.stem: path for path in paths}


def made_up(experts: int, seeds: int, targets: int) -> Study:
    """Experts of varied bias and confidence. Every third item is on a log scale."""
    random, count = np.random.default_rng(1), seeds + targets
    truth = random.normal(3, 1, count)
    skill, confidence = random.lognormal(-1, 0.4, (2, experts, 1))
    medians = truth + skill * random.normal(size=(experts, count))
    spreads = confidence[:, :, None] * random.uniform(0.7, 2, (experts, count, 3))
    values = np.exp(medians[:, :, None] + spreads * [-1, 0, 1]).round(4)
    items = tuple(
        Item(
            f"Q{n + 1}",
            scale="uni" if n % 3 else "log",
            realization=float(np.exp(truth[n]).round(4)) if n < seeds else None,
        )
        for n in range(count)
    )
    panel = tuple(Expert(f"E{n + 1}") for n in range(experts))
    return Study(panel, items, (0.05, 0.5, 0.95), values, Settings())


def with_quantities(study: Study, formulas: list[str], pairs: list[tuple[str, ...]]) -> Study:
    quantities = ({"id": f"Y{n}", "formula": text} for n, text in enumerate(formulas))
    dependence = ({"first": a, "second": b, "rank_correlation": 0.5} for a, b in pairs)
    records = {"Quantities": quantities, "Dependence": dependence}
    return replace(
        study,
        items=tuple(replace(item, lower=0) for item in study.items),
        records={name: tuple(map(Record, rows)) for name, rows in records.items()},
    )


def enough_to_leave_out(count: int) -> int:
    """The fewest that give ENOUGH_CASES, or else all but one."""
    cases = np.cumsum([math.comb(count, k) for k in range(1, count)])
    return min(int((cases < ENOUGH_CASES).sum()) + 1, count - 1)


def shape(study: Study) -> str:
    return f"{len(study.experts)} × {len(study.items)} ({len(study.seed_ids)})"
