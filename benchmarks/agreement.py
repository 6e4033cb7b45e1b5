"""Whether cmcore and Anduryl give the same scores on the cases that are timed."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from benchmarks.markdown import table

SCORES = ["information_all", "information_seed", "calibration"]
TOLERANCE = 1e-4


class Agreement(NamedTuple):
    """Counts of cases: the same as Anduryl gives them, or only once it is aligned."""

    as_given: int
    once_aligned: int


def compare(what: str, left_out: list[Any], ours: np.ndarray, theirs: dict[str, Any]) -> Agreement:
    """A difference that nothing known explains ends the benchmark before cmcore is timed."""
    as_given, aligned = (
        np.isclose(ours, theirs[key], rtol=TOLERANCE, atol=1e-9).all(axis=1)
        for key in ("scores", "aligned")
    )
    if unexplained := [
        f"{what}, without {left_out[case]}: cmcore gives {ours[case]} for {SCORES}, "
        f"and Anduryl {theirs['aligned'][case]}."
        for case in np.flatnonzero(~as_given & ~aligned)
    ]:
        raise SystemExit("\n".join(unexplained))
    return Agreement(int(as_given.sum()), int((~as_given).sum()))


def agreement_table(agreements: Iterable[tuple[str, str, Agreement]]) -> str:
    """From the name of a job, that of a study, and their agreement."""
    by_study: dict[str, dict[str, str]] = {}
    for job, study, (as_given, once_aligned) in agreements:
        by_study.setdefault(study, {})[job] = f"{as_given} + {once_aligned}"
    jobs = next(iter(by_study.values()))
    return table(["Study", *jobs], ([study, *row.values()] for study, row in by_study.items()))
