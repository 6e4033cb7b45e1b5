"""Timing calls and processes. Noise only ever adds time, so the best of a few runs is kept."""

import shutil
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from cmcore import Study
from cmcore.study.checks import data_problems

HERE = Path(__file__).resolve().parent
Command = Sequence[str | Path]


class Cost(NamedTuple):
    seconds: float
    megabytes: float


def cold_call(work: Callable[[Study], object], study: Study, budget: float = 0.5) -> float:
    """The best seconds of 2 to 15 calls, each on a copy of the study as `read` leaves it."""
    times: list[float] = []
    while len(times) < 2 or (len(times) < 15 and sum(times) < budget):
        fresh = replace(study)
        data_problems(fresh)
        start = time.perf_counter()
        work(fresh)
        times.append(time.perf_counter() - start)
    return min(times)


def output_of(command: Command, given: str = "") -> str:
    """A command that fails ends the benchmark: a quick failure must never pass for speed."""
    done = subprocess.run(command, input=given, capture_output=True, text=True, cwd=HERE.parent)
    if done.returncode:
        raise SystemExit(f"{' '.join(map(str, command))} failed:\n{done.stderr[-3000:]}")
    return done.stdout


def process(command: Command) -> Cost:
    seconds, peak = output_of(python(HERE / "stopwatch.py", *command)).split()
    return Cost(float(seconds), int(peak) / 1e6)


def in_turns(*commands: Command, rounds: int = 3) -> list[Cost]:
    """Each command's best cost. They take turns, so that a slow spell falls on all alike."""
    costs = [[process(command) for command in commands] for _ in range(rounds)]
    return [min(runs) for runs in zip(*costs, strict=True)]


def python(*arguments: str | Path) -> Command:
    return [sys.executable, *arguments]


def cmcore_command(*arguments: str | Path) -> Command:
    return [Path(sys.executable).with_name("cmcore"), *arguments]


def installed(source: Path, folder: Path) -> Command:
    """A Python with that cmcore as a user has it. Some test tools would slow openpyxl down."""
    output_of(["uv", "venv", "--no-project", "--python", sys.executable, folder])
    own = folder / "bin" / "python"
    output_of(["uv", "pip", "install", "--compile-bytecode", "--python", own, source])
    # Without -P, the cmcore in the current folder would come first.
    return [own, "-P"]


def checked_out(commit: str, folder: Path) -> Path:
    folder.mkdir()
    output_of(["git", "archive", "-o", archive := folder / "source.zip", commit])
    shutil.unpack_archive(archive, folder)
    return folder
