"""Exhaustive cross-validation: its cost on the largest study, and its verdict on every study."""

from argparse import Namespace
from pathlib import Path

import cmcore
from benchmarks.markdown import duration, figure, table, verdict
from benchmarks.studies import real_studies
from benchmarks.timing import process, python

LARGEST = "PoliticalViolence_seeds_CW_seeds"
MEGABYTES_LIMIT = 500
WEIGHTS = ("global", "item")
_ALL_SPLITS = """
import sys, cmcore
assert cmcore.cross_validate(cmcore.read(sys.argv[1])).splits == 2_097_150
"""


def run(options: Namespace) -> dict[str, str]:
    paths = real_studies(options.studies)
    return {"all-splits": _all_splits(paths[LARGEST]), "out-of-sample": out_of_sample(paths)}


def _all_splits(path: Path) -> str:
    seconds, megabytes = process(python("-c", _ALL_SPLITS, path))
    limit = f"{MEGABYTES_LIMIT} MB: {verdict(megabytes < MEGABYTES_LIMIT)}"
    row = [path.stem, "2,097,150", duration(seconds), f"{figure(megabytes)} MB", limit]
    return table(["Study", "Splits", "Time", "Peak memory", "Limit"], [row])


def out_of_sample(paths: dict[str, Path]) -> str:
    rows, ratios = [], []
    for name, path in paths.items():
        study = cmcore.read(path)
        results = [cmcore.cross_validate(study, weights) for weights in WEIGHTS]
        ratios.append([result.ratio for result in results])
        counts = len(study.experts), results[0].seeds, f"{results[0].splits:,}"
        rows.append([name, *counts, *(f"{ratio:.2f}" for ratio in ratios[-1])])
    wins = [sum(ratio > 1 for ratio in column) for column in zip(*ratios, strict=True)]
    header = ["Study", "Experts", "Seeds", "Splits", "Global ÷ equal", "Item ÷ equal"]
    return (
        f"The ratio is above 1 in {wins[0]} of these {len(rows)} studies with global weights, "
        f"and in {wins[1]} with item weights.\n\n{table(header, rows)}"
    )
