"""The cell functions' own Python, without Excel's fetching of the ranges."""

import time
from collections.abc import Callable

import numpy as np

from benchmarks.studies import made_up, shape
from cmcore.live import functions
from cmcore.sheets.inputs import study_rows


def measure() -> list[dict[str, object]]:
    records: list[dict[str, object]] = []
    # Once beforehand, so that no import is timed: Excel keeps this process alive.
    for study in made_up(3, 3, 1), made_up(8, 12, 5), made_up(30, 20, 80), made_up(72, 20, 380):
        rows = study_rows(study)
        given = [rows[name] for name in ("Assessments", "Items", "Experts", "Settings")]
        item, draws = [[study.target_ids[0]]], np.random.default_rng(1).random((1000, 1)).tolist()
        first = _seconds(functions.CM_SCORES, *given)
        later = {
            "A further CM_QUANTILE cell": (functions.CM_QUANTILE, item, [[0.5]], *given),
            "CM_QUANTILE on 1,000 probabilities": (functions.CM_QUANTILE, item, draws, *given),
            "CM_MEAN": (functions.CM_MEAN, item, *given),
            "CM_SAMPLE, 1,000 draws": (functions.CM_SAMPLE, [[1000.0]], *given, [[""]], [[""]]),
            "CM_DM": (functions.CM_DM, *given),
            "CM_ROBUSTNESS": (functions.CM_ROBUSTNESS, [["experts"]], [[1.0]], *given),
        }
        ratios = {f"{name} ÷ first": _seconds(*call) / first for name, call in later.items()}
        records.append({"Study": shape(study), "First CM_SCORES, ms": first * 1e3, **ratios})
    return records[1:]


def _seconds(function: Callable[..., object], *arguments: object) -> float:
    start = time.perf_counter()
    if isinstance(shown := function(*arguments), str):
        raise SystemExit(shown)
    return time.perf_counter() - start
