"""The extension in a real LibreOffice, whose own time is included. It has no window here."""

import os
import time
from argparse import Namespace
from collections.abc import Callable, Iterator
from pathlib import Path

import cmcore
from benchmarks.studies import made_up, real_studies
from benchmarks.targets import Target, targets_table
from benchmarks.timing import cmcore_command, process
from tests.libreoffice.fixtures import installed_home
from tests.libreoffice.office import Calc

CELLS = 1000
_STUDY = "Assessments!A:Z,Items!A:I,Experts!A:E,Settings!A:F"


def run(options: Namespace) -> dict[str, str]:
    studies = {
        "Erie Carps": (cmcore.read(real_studies(options.studies)["Erie Carps"]), 3),
        "72 experts × 400 items": (made_up(72, 20, 380), 1),
    }
    calc = Calc(home := installed_home())
    try:
        targets = [
            target
            for name, (study, rounds) in studies.items()
            for target in _measure(calc, name, study, home.folder / f"{rounds}.xlsx", rounds)
        ]
    finally:
        calc.end()
        home.remove()
    load = f"The load average at the end was {os.getloadavg()[0]:.1f}."
    return {"libreoffice": f"{targets_table(targets)}\n\n{load}"}


def _measure(
    calc: Calc, name: str, study: cmcore.Study, path: Path, rounds: int
) -> Iterator[Target]:
    """Each round follows an edit of an answer, so that no earlier result can serve."""
    cmcore.write(study, path)
    command = cmcore_command("run", path, "-o", path.with_name("run.xlsx"), "--force")
    book = calc.open(path)
    calc.click("Compute")

    def edit() -> None:
        book.set("Assessments", "E2", book.get("Assessments", "E2") * 1.001)

    def recalculate() -> None:
        edit()
        if not all(isinstance(value, float) for (value,) in book.get("Draws", f"B1:B{CELLS}")):
            raise SystemExit(f"CM_QUANTILE gave {book.get('Draws', 'B1')}")

    runs, clicks = [], []
    for _ in range(rounds):
        runs.append(process(command).seconds)
        edit()
        clicks.append(_seconds(lambda: calc.click("Compute")))
    if calc.messages:
        raise SystemExit(calc.messages[0])
    book.add_sheet("Draws")
    formula = f'=CM_QUANTILE("{study.target_ids[0]}",A{{}},{_STUDY})'
    book.set("Draws", "A1", [[n / (CELLS + 1), formula.format(n)] for n in range(1, CELLS + 1)])
    book.get("Draws", f"B1:B{CELLS}")
    cells = min(_seconds(recalculate) for _ in range(rounds))
    book.close()
    yield Target(f"A second Compute, {name}", "`cmcore run`", min(clicks), min(runs), 1.5)
    yield Target(f"{CELLS:,} `CM_QUANTILE` cells, {name}", "That run", cells, min(runs), 5)


def _seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start
