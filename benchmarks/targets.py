"""A measurement beside what it is held against."""

from collections.abc import Iterable
from typing import NamedTuple

from benchmarks.markdown import duration, figure, table, times, verdict


class Target(NamedTuple):
    what: str
    against: str
    measured: float
    base: float
    limit: float
    unit: str = "s"


def targets_table(targets: Iterable[Target]) -> str:
    header = ["What", "Measured", "Against", "Which is", "Ratio", "At most"]
    return table(header, map(_row, targets))


def _row(target: Target) -> list[str]:
    measured, base = (
        duration(value) if target.unit == "s" else f"{figure(value)} {target.unit}"
        for value in (target.measured, target.base)
    )
    ratio = target.measured / target.base
    limit = f"{times(target.limit)}: {verdict(ratio <= target.limit)}"
    return [target.what, measured, target.against, base, times(ratio), limit]
