"""Joint draws beside plain NumPy, and a large study with quantities."""

from argparse import Namespace
from itertools import combinations
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from scipy.special import ndtr

import cmcore
from benchmarks.studies import made_up, with_quantities
from benchmarks.targets import Target, targets_table
from benchmarks.timing import cmcore_command, cold_call, process

DRAWS = 100_000


def run(_: Namespace) -> dict[str, str]:
    with TemporaryDirectory() as name:
        targets = [*_draws(), _memory(Path(name))]
    return {"quantities": targets_table(targets)}


def _draws() -> list[Target]:
    study = made_up(experts=10, seeds=11, targets=9)
    study = with_quantities(
        study, [" + ".join(study.target_ids)], list(combinations(study.target_ids, 2))
    )
    levels, knots = [0, 0.05, 0.5, 0.95, 1], [0, 1, 2, 4, 9]

    def plain(_: cmcore.Study) -> object:
        return np.interp(ndtr(np.random.default_rng(1).standard_normal((9, DRAWS))), levels, knots)

    return [
        Target(
            f"{DRAWS:,} draws of nine dependent items, {weights} weights",
            "Normals, `ndtr` and `np.interp`",
            cold_call(lambda s, w=weights: cmcore.simulate(s, w, draws=DRAWS).draws, study, 1),
            cold_call(plain, study, 1),
            3,
        )
        for weights in ("global", "item", "equal")
    ]


def _memory(folder: Path) -> Target:
    """Each quantity has eight targets, in a chain of dependence. Every other one is a product."""
    study = made_up(experts=20, seeds=12, targets=400)
    runs = [study.target_ids[start : start + 8] for start in range(0, 400, 8)]
    formulas = [" + ".join(ids).replace("+", "*", 2 * (n % 2)) for n, ids in enumerate(runs)]
    pairs = [ids[n : n + 2] for ids in runs for n in range(7)]
    cmcore.write(with_quantities(study, formulas, pairs), path := folder / "quantities.xlsx")
    cost = process(cmcore_command("run", path))
    what = f"Peak memory of `cmcore run`, 400 targets and 50 quantities ({cost.seconds:.0f} s)"
    return Target(what, "The limit", cost.megabytes, 1000, 1, "MB")
