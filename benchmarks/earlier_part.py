"""Where users wait, beside an earlier commit: commands, and the sweeps of every large study."""

import json
import math
import statistics
from argparse import Namespace
from collections.abc import Iterator, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

import cmcore
from benchmarks.markdown import duration, table, times, verdict
from benchmarks.studies import enough_to_leave_out, made_up, real_studies
from benchmarks.timing import HERE, Command, checked_out, in_turns, installed, output_of, process

_LARGE = "72 × 400"
# A command, its study, and how many times as fast it must be and aims to be.
_COMMANDS = (
    ("report", "Erie Carps", 3, 6),
    ("report", _LARGE, 3, 6),
    ("run", "Erie Carps", 1.3, 2),
    ("check", _LARGE, 1.5, 3),
    ("run", _LARGE, 1.5, 3),
)
_MANY_CASES, _SWEEP_MUST = 5000, 1.5


def run(options: Namespace) -> dict[str, str]:
    paths = real_studies(options.studies)
    with TemporaryDirectory() as name:
        folder = Path(name)
        earlier = installed(checked_out(options.against, folder / "source"), folder / "earlier")
        both = earlier, installed(HERE.parent, folder / "now")
        header = ["Command", f"Commit {options.against}", "Now", "Faster by", "Must", "Aim"]
        commands = table(header, _commands(both, paths["Erie Carps"], folder))
        return {"earlier": commands, "earlier-sweeps": _sweeps(both, paths)}


def _commands(both: Sequence[Command], carps: Path, folder: Path) -> Iterator[list[str]]:
    cmcore.write(made_up(experts=72, seeds=20, targets=380), large := folder / "large.dtt")
    books = {"Erie Carps": folder / "carps.xlsx", _LARGE: folder / "large.xlsx"}
    for source, book in zip((carps, large), books.values(), strict=True):
        # A workbook of the earlier format, which both read.
        process([*both[0], "-m", "cmcore", "convert", source, book])
    for command, study, must, aim in _COMMANDS:
        output = {"report": "out.html", "run": "out.xlsx"}.get(command)
        words = ["-m", "cmcore", command, books[study]]
        words += ["-o", folder / output, "--force"] if output else []
        before, now = in_turns(*([*python, *words] for python in both), rounds=3)
        faster = before.seconds / now.seconds
        yield [
            f"`{command}`, {study}",
            *map(duration, (before.seconds, now.seconds)),
            times(faster),
            *(f"{times(goal)}: {verdict(faster >= goal)}" for goal in (must, aim)),
        ]


def _sweeps(both: Sequence[Command], paths: dict[str, Path]) -> str:
    faster: dict[str, dict[str, float]] = {}
    for name, path in paths.items():
        if 2 ** (seeds := len(cmcore.read(path).seed_ids)) - 2 <= _MANY_CASES:
            continue
        words = HERE / "sweep_worker.py", path, str(enough_to_leave_out(seeds))
        before, now = (json.loads(output_of([*python, *words])) for python in both)
        for job, (seconds, result) in now.items():
            if not math.isclose(result, before[job][1], rel_tol=1e-7):
                raise SystemExit(f"{job} of {name} gives {result}, and gave {before[job][1]}.")
            faster.setdefault(job, {})[name] = before[job][0] / seconds
    rows = []
    for job, own in faster.items():
        slow = [name for name, ratio in own.items() if ratio < _SWEEP_MUST]
        rows.append(
            [
                job,
                len(own),
                f"{times(min(own.values()))} ({min(own, key=own.__getitem__)})",
                times(statistics.median(own.values())),
                times(max(own.values())),
                f"{verdict(not slow)}{f' on {len(slow)}' if slow else ''}",
            ]
        )
    header = ["Sweep", "Studies", "Faster by, at worst", "Median", "At best"]
    return table([*header, f"Must: {times(_SWEEP_MUST)} on each"], rows)
