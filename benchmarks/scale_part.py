"""A made-up study far larger than any real one, and the same with ten times its targets."""

from argparse import Namespace
from pathlib import Path
from tempfile import TemporaryDirectory

import cmcore
from benchmarks.studies import made_up
from benchmarks.targets import Target, targets_table
from benchmarks.timing import HERE, Command, cmcore_command, output_of, process, python

EXPERTS, SEEDS, TARGETS = 200, 50, 450


def run(options: Namespace) -> dict[str, str]:
    with TemporaryDirectory() as name:
        study, larger = Path(name) / "large.xlsx", Path(name) / "larger.xlsx"
        cmcore.write(made_up(EXPERTS, SEEDS, TARGETS), study)
        ours = process(cmcore_command("run", study))
        floor = process(_openpyxl_alone(study, study.with_suffix(".results.xlsx")))
        cmcore.write(made_up(EXPERTS, SEEDS, 10 * TARGETS), larger)
        tenfold = process(cmcore_command("run", larger))
    what = f"`cmcore run`, {EXPERTS} experts × {SEEDS + TARGETS} items ({SEEDS} seeds)"
    targets = [
        Target(what, "openpyxl alone", ours.seconds, floor.seconds, 3),
        Target("Its peak memory", "The limit", ours.megabytes, 1000, 1, "MB"),
        Target("Ten times the targets", "That run", tenfold.seconds, ours.seconds, 10),
        Target("Its peak memory", "That run's", tenfold.megabytes, ours.megabytes, 10, "MB"),
    ]
    return {"scale": targets_table(targets)}


def _openpyxl_alone(study: Path, results: Path) -> Command:
    script, cells = HERE / "openpyxl_alone.py", study.with_name("cells.pickle")
    output_of(python(script, results, cells))
    return python(script, study, cells, study.with_name("floor.xlsx"))
