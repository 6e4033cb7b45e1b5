"""Draws, quantities, rounds and panels: a usual number of each, and ten times that."""

from argparse import Namespace
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import cmcore
from benchmarks.markdown import duration, figure, table, times
from benchmarks.studies import made_up, with_quantities
from benchmarks.timing import cmcore_command, process
from cmcore.study.study import Reply


def run(_: Namespace) -> dict[str, str]:
    rows = []
    with TemporaryDirectory() as name:
        path = Path(name) / "study.xlsx"
        for what, command, make, usual in _SIZES:
            costs = []
            for size in usual, 10 * usual:
                cmcore.write(make(size), path, force=True)
                costs.append(process(cmcore_command(command, path, "--force")))
            shown = [f"{duration(cost.seconds)}, {figure(cost.megabytes)} MB" for cost in costs]
            growth = times(costs[1].seconds / costs[0].seconds)
            rows.append([what, f"`{command}`", f"{usual:,}", *shown, growth])
    header = ["What", "Command", "Usual", "Takes", "Ten times that takes", "Time grows by"]
    return {"limits": table(header, rows)}


def _quantities(count: int) -> cmcore.Study:
    """Sums of five targets, in a chain of dependence."""
    study = made_up(experts=10, seeds=12, targets=30)
    ids = study.target_ids
    sums = [" + ".join((ids * 2)[n % 30 :][:5]) + f" + {n}" for n in range(count)]
    return with_quantities(study, sums, [ids[n : n + 2] for n in range(29)])


def _draws(count: int) -> cmcore.Study:
    return _quantities(10).with_settings(draws=count)


def _rounds(count: int) -> cmcore.Study:
    """Every expert answers every target again, a little higher."""
    study = made_up(experts=10, seeds=12, targets=30)
    return study.with_replies(
        {
            (expert, item): [
                Reply(n + 1, tuple((values * (1 + n / 50)).tolist())) for n in range(count)
            ]
            for expert, answers in zip(study.expert_ids, study.values, strict=True)
            for item, values in zip(study.item_ids, answers, strict=True)
            if item in study.target_ids
        }
    )


def _panels(count: int) -> cmcore.Study:
    """Of about ten experts in seventy, with three targets each."""
    study = made_up(experts=70, seeds=12, targets=3 * count)
    is_member = [[hash((e, p)) % 7 == 0 or e == p % 70 for p in range(count)] for e in range(70)]
    experts = tuple(
        replace(expert, groups=tuple(f"P{p}" for p in range(count) if own[p]))
        for expert, own in zip(study.experts, is_member, strict=True)
    )
    items = tuple(
        replace(item, panel=(f"P{(n - 12) // 3}",)) if n >= 12 else item
        for n, item in enumerate(study.items)
    )
    values = study.values.copy()
    values[[[not item.is_asked_of(expert) for item in items] for expert in experts]] = float("nan")
    return replace(study, experts=experts, items=items, values=values)


_SIZES = (
    ("Draws, in a run", "run", _draws, 100_000),
    ("Draws, written out", "sample", _draws, 10_000),
    ("Quantities", "run", _quantities, 10),
    ("Rounds", "run", _rounds, 2),
    ("Panels", "run", _panels, 10),
)
