"""cmcore beside Anduryl: do the numbers agree, and how much faster is each job?"""

import json
import random
import statistics
from argparse import Namespace
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import cmcore
from benchmarks.agreement import SCORES, Agreement, agreement_table, compare
from benchmarks.markdown import duration, table, times, verdict
from benchmarks.studies import enough_to_leave_out, real_studies, shape
from benchmarks.timing import HERE, cold_call, output_of

STUDIES = ("Erie Carps", "all_CDC", "TdC", "San Diego", "GL-NIS", "IceSheet2012", "ATCEP Error")
REQUIREMENTS = ("anduryl==1.2.2", "numpy<2", "pydantic<2", "pyqt5", "matplotlib")
SAMPLE = 20
ITEM_WEIGHTS_LIMIT = 2


@dataclass(frozen=True)
class Job:
    name: str
    must: int
    aim: int
    leave_out: str = "items"


ONE_DM = Job("One decision maker", 5, 20)
ITEMS = Job("Item robustness", 150, 1000)
EXPERTS = Job("Expert robustness", 30, 200, "experts")
SPLITS = Job("Cross-validation", 200, 1000)
JOBS = (ONE_DM, ITEMS, EXPERTS, SPLITS)


@dataclass(frozen=True)
class Race:
    """Times are seconds a case."""

    job: Job
    study: str
    shape: str
    cases: int
    anduryl: float
    ours: float
    with_item_weights: float
    agreement: Agreement

    @property
    def faster(self) -> float:
        return self.anduryl / self.ours

    @property
    def item_cost(self) -> float:
        return self.with_item_weights / self.ours


def run(options: Namespace) -> dict[str, str]:
    python, paths = _environment(options.anduryl), real_studies(options.studies)
    races = [_race(job, paths[name], python) for job in JOBS for name in STUDIES]
    agreement = agreement_table((race.job.name, race.study, race.agreement) for race in races)
    return {"anduryl": f"{_worst_table(races)}\n\n{_race_table(races)}", "agreement": agreement}


def _environment(folder: Path) -> Path:
    python = folder.absolute() / "bin" / "python"
    if not python.exists():
        output_of(["uv", "venv", "--no-project", "--python", "3.11", folder.absolute()])
    output_of(["uv", "pip", "install", "--python", python, *REQUIREMENTS])
    return python


def _race(job: Job, path: Path, python: Path) -> Race:
    whole = cmcore.read(path)
    study = whole.without(items=whole.target_ids) if job is SPLITS else whole
    ids = study.expert_ids if job is EXPERTS else study.seed_ids
    up_to = {ONE_DM: 0, SPLITS: len(ids) - 1}.get(job, enough_to_leave_out(len(ids)))
    every_case = cmcore.robustness(study, leave_out=job.leave_out, up_to=up_to)
    cases = max(len(every_case) - 1, 1)
    rows = random.Random(1).sample(range(1, cases + 1), min(SAMPLE, cases)) if up_to else [0]
    sample = every_case.iloc[rows]
    theirs = _ask_anduryl(python, path, job, [list(map(ids.index, c)) for c in sample.left_out])
    agreement = compare(path.stem, list(sample.left_out), sample[SCORES].to_numpy(), theirs)

    work = _our_call(job, up_to)
    ours, by_item = (cold_call(partial(work, weights=w), whole) / cases for w in ("global", "item"))
    anduryl = theirs["start"] / cases + theirs["case"]
    return Race(job, path.stem, shape(whole), cases, anduryl, ours, by_item, agreement)


def _our_call(job: Job, up_to: int) -> Callable[..., object]:
    if job is ONE_DM:
        return cmcore.decision_maker
    if job is SPLITS:
        return cmcore.cross_validate
    return partial(cmcore.robustness, leave_out=job.leave_out, up_to=up_to)


def _ask_anduryl(python: Path, path: Path, job: Job, cases: list[list[int]]) -> dict[str, Any]:
    request = {
        "files": [str(path), str(next(path.parent.glob(f"{path.stem}.[rR][lL][sS]")))],
        "seeds_only": job is SPLITS,
        "leave_out": job.leave_out,
        "cases": cases,
    }
    return json.loads(output_of([python, "-I", HERE / "anduryl_worker.py"], json.dumps(request)))


def _worst_table(races: list[Race]) -> str:
    rows = []
    for job in JOBS:
        own = [race for race in races if race.job is job]
        worst, best = (pick(own, key=lambda race: race.faster) for pick in (min, max))
        item_cost = max(race.item_cost for race in own)
        rows.append(
            [
                job.name,
                f"{times(worst.faster)} ({worst.study})",
                times(statistics.median(race.faster for race in own)),
                f"{times(best.faster)} ({best.study})",
                f"{times(job.must)}: {verdict(worst.faster >= job.must)}",
                f"{times(job.aim)}: {verdict(worst.faster >= job.aim)}",
                f"{times(item_cost)}: {verdict(item_cost <= ITEM_WEIGHTS_LIMIT)}",
            ]
        )
    item_header = f"Item ÷ global weights, at most {ITEM_WEIGHTS_LIMIT}×"
    header = ["Job", "Faster by, at worst", "Median", "At best", "Must", "Aim", item_header]
    return table(header, rows)


def _race_table(races: list[Race]) -> str:
    header = ["Job", "Study", "Experts × items (seeds)", "Cases", "Anduryl", "cmcore"]
    return table(
        [*header, "Faster by", "Item ÷ global weights"],
        (
            [
                race.job.name,
                race.study,
                race.shape,
                f"{race.cases:,}",
                duration(race.anduryl),
                duration(race.ours),
                times(race.faster),
                times(race.item_cost),
            ]
            for race in races
        ),
    )
