"""Runs in Anduryl's own environment: a request on standard input, JSON on standard output."""

import json
import sys
import time
import warnings
from collections.abc import Callable, Sequence
from functools import cache, partial
from typing import Any
from unittest import mock

import anduryl
import numpy as np
from anduryl.core import calculate
from anduryl.core.experts import chi2cdf
from anduryl.io.reader import read_excalibur

OPTIONS = {"weight_type": "global", "alpha": None, "overshoot": 0.1, "calpower": 1.0}
REPEATS = 3
Cases = list[list[int]]
converged_chi2 = cache(partial(chi2cdf, iterations=3000))


def load(data: Any, leave_out: str = "items", gone: Sequence[int] = ()) -> Any:
    """A project without the seeds or experts at these positions."""
    kept = {k: v for n, (k, v) in enumerate(getattr(data, leave_out).items()) if n not in gone}
    project = anduryl.Project()
    project.io.add_data(data.copy(update={leave_out: kept}))
    return project


def scores(project: Any) -> list[float]:
    """In the order of Anduryl's robustness results."""
    project.calculate_decision_maker(exp_id="DM", **OPTIONS)
    experts = project.experts
    return [experts.info_total[-1], experts.info_real[-1], experts.calibration[-1]]


def aligned_scores(project: Any) -> list[float]:
    """Anduryl's decision maker, once the known differences that docs/speed.md lists are removed."""
    answers, experts = project.assessments.array, project.experts
    # A partial answer is no answer.
    answers[:] = np.where(np.isnan(answers).any(axis=1, keepdims=True), np.nan, answers)
    # A realization on a quantile stays below it, however the quantile is rounded.
    project.items.realizations -= 1e-11 * (np.abs(project.items.realizations) + 1e-3)
    calibrate, weigh = experts.calibration_score, experts.calculate_weights
    # Scores that differ only by rounding pass or fail together.
    experts.calibration_score = lambda *given, **named: np.array(
        [float(f"{score:.9g}") for score in calibrate(*given, **named)]
    )
    # A decision maker need not pass its own alpha.
    experts.calculate_weights = lambda **named: weigh(**{**named, "alpha": None})
    with mock.patch("anduryl.core.experts.chi2cdf", converged_chi2):
        return scores(project)


def time_decision_maker(data: Any) -> float:
    project = load(data)
    start = time.perf_counter()
    project.calculate_decision_maker(exp_id="DM", **OPTIONS)
    return time.perf_counter() - start


def time_sweep(data: Any, leave_out: str, cases: Cases) -> tuple[float, float, list[Any]]:
    """The seconds before the first case, the mean of a case, and each case's scores."""
    sweep: Callable[..., Any] = getattr(calculate, f"{leave_out[:-1]}_robustness")
    project, ticks = load(data), []
    with mock.patch.object(calculate, "get_combinations", return_value=list(map(tuple, cases))):
        start = time.perf_counter()
        results = sweep(
            min_exclude=1,
            max_exclude=1,
            progress_func=lambda: ticks.append(time.perf_counter()),
            experts=project.experts,
            items=project.items,
            assessments=project.assessments,
            **OPTIONS,
        )
        stop = time.perf_counter()
    return ticks[0] - start, (stop - ticks[0]) / len(cases), list(results.values())


def answer(request: dict[str, Any]) -> dict[str, Any]:
    data = read_excalibur(*request["files"])
    # Anduryl's item robustness leaves out the wrong items unless the seeds come first.
    seeds = {id_: item for id_, item in data.items.items() if item.is_seed}
    data.items = seeds if request["seeds_only"] else seeds | data.items
    leave_out, cases = request["leave_out"], request["cases"]
    aligned = [aligned_scores(load(data, leave_out, case)) for case in cases]
    if cases == [[]]:
        seconds = min(time_decision_maker(data) for _ in range(5 * REPEATS))
        return {"start": 0, "case": seconds, "scores": [scores(load(data))], "aligned": aligned}
    starts, means, results = zip(
        *(time_sweep(data, leave_out, cases) for _ in range(REPEATS)), strict=True
    )
    return {"start": min(starts), "case": min(means), "scores": results[0], "aligned": aligned}


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    json.dump(answer(json.load(sys.stdin)), sys.stdout)
