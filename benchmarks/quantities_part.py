"""Joint draws beside plain NumPy; a large study with quantities; and what one without them pays."""

from argparse import Namespace
from dataclasses import replace
from itertools import combinations
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from scipy.special import ndtr

import cmcore
from benchmarks.studies import made_up, real_studies, shape
from benchmarks.targets import Target, targets_table
from benchmarks.timing import cmcore_command, cold_call, earlier_command, in_turns, process, python
from cmcore.study.study import Record

DRAWS = 100_000


def run(options: Namespace) -> dict[str, str]:
    with TemporaryDirectory() as name:
        folder = Path(name)
        targets = [*_draws(), _memory(folder), *_without_quantities(options, folder)]
    return {"quantities": targets_table(targets)}


def _with(study: cmcore.Study, formulas: list[str], pairs: list[tuple[str, ...]]) -> cmcore.Study:
    quantities = ({"id": f"Y{n}", "formula": text} for n, text in enumerate(formulas))
    dependence = ({"first": a, "second": b, "rank_correlation": 0.5} for a, b in pairs)
    records = {"Quantities": quantities, "Dependence": dependence}
    return replace(
        study,
        items=tuple(replace(item, lower=0) for item in study.items),
        records={name: tuple(map(Record, rows)) for name, rows in records.items()},
    )


def _draws() -> list[Target]:
    study = made_up(experts=10, seeds=11, targets=9)
    study = _with(study, [" + ".join(study.target_ids)], list(combinations(study.target_ids, 2)))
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
    cmcore.write(_with(study, formulas, pairs), path := folder / "quantities.xlsx")
    cost = process(cmcore_command("run", path))
    what = f"Peak memory of `cmcore run`, 400 targets and 50 quantities ({cost.seconds:.0f} s)"
    return Target(what, "The limit", cost.megabytes, 1000, 1, "MB")


def _without_quantities(options: Namespace, folder: Path) -> list[Target]:
    earlier, targets = earlier_command(options.against, folder / "earlier"), []
    cmcore.write(made_up(experts=72, seeds=20, targets=380), folder / "made up.dtt")
    for source in real_studies(options.studies)["Erie Carps"], folder / "made up.dtt":
        # A workbook of the earlier format, which both read.
        process([*earlier, "convert", source, book := folder / f"{source.stem}.xlsx"])
        now, before = in_turns(
            *([*command, "run", book, "--force"] for command in (python("-m", "cmcore"), earlier)),
            rounds=5,
        )
        what = f"`cmcore run` with no quantities, {source.stem}: {shape(cmcore.read(book))}"
        targets.append(Target(what, f"Commit {options.against}", now.seconds, before.seconds, 1))
    return targets
