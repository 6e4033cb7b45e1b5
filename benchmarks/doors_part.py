"""Commands and Python, as users meet them."""

from argparse import Namespace
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.features import features_table
from benchmarks.studies import real_studies
from benchmarks.targets import Target, targets_table
from benchmarks.timing import cmcore_command, in_turns, python

BARE_IMPORT = python("-c", "import numpy, scipy.special, pandas, openpyxl")


def run(options: Namespace) -> dict[str, str]:
    paths = real_studies(options.studies)
    with TemporaryDirectory() as name:
        scratch, carps = Path(name), paths["Erie Carps"]
        commands = [*_commands(carps, len(paths), scratch), *_report(carps, scratch)]
        features = features_table(paths, scratch, bare_import=commands[0].base)
    return {"commands": targets_table(commands), "features": features}


def _commands(study: Path, studies: int, scratch: Path) -> Iterator[Target]:
    run_one = cmcore_command("run", study, "-o", scratch / "run.xlsx", "--force")
    bare, one, help_ = in_turns(BARE_IMPORT, run_one, cmcore_command("--help"), rounds=5)
    run_all = cmcore_command("batch", study.parent, "-o", scratch / "batch", "--force")
    (batch,) = in_turns(run_all, rounds=2)
    imports = "Importing numpy, scipy.special, pandas and openpyxl"
    yield Target(f"`cmcore run`, {study.stem}", imports, one.seconds, bare.seconds, 2.5)
    yield Target("`cmcore --help`", "The same import", help_.seconds, bare.seconds, 0.5)
    yield Target(f"`cmcore batch`, {studies} studies", "That run", batch.seconds, one.seconds, 12)


def _report(study: Path, scratch: Path) -> Iterator[Target]:
    page = scratch / "report.html"
    report, bare = in_turns(
        cmcore_command("report", study, "-o", page, "--force"),
        python("-c", "import matplotlib.pyplot"),
        rounds=2,
    )
    what = f"`cmcore report`, {study.stem}"
    yield Target(what, "Importing matplotlib.pyplot", report.seconds, bare.seconds, 15)
    yield Target("Its size", "The limit", page.stat().st_size / 1e6, 10, 1, "MB")
