"""The extension in a real LibreOffice, whose own time is included. It has no window here."""

import os
import time
from argparse import Namespace
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import cmcore
from benchmarks.click import dialog_answers
from benchmarks.features import STUDIES, with_questions
from benchmarks.markdown import duration, table
from benchmarks.studies import made_up, real_studies, shape
from benchmarks.targets import Target, targets_table
from benchmarks.timing import cmcore_command, process
from tests.libreoffice.fixtures import installed_home
from tests.libreoffice.office import Calc

CELLS = 1000
_OPEN_ANOTHER = ("New study", "Import", "Report", "Self-test")
_STUDY = "Assessments!A:Z,Items!A:N,Experts!A:E,Settings!A:F"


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
        buttons = _buttons(calc, real_studies(options.studies), home.folder)
    finally:
        calc.end()
        home.remove()
    load = f"The load average at the end was {os.getloadavg()[0]:.1f}."
    return {"libreoffice": f"{targets_table(targets)}\n\n{buttons}\n\n{load}"}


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


def _buttons(calc: Calc, paths: dict[str, Path], scratch: Path) -> str:
    """Those that work on the open study."""
    labels = [label for label in dialog_answers(scratch) if label not in _OPEN_ANOTHER]
    header, columns = ["Button"], []
    for name in STUDIES:
        (folder := scratch / name).mkdir()
        cmcore.write(study := with_questions(cmcore.read(paths[name])), folder / "study.xlsx")
        book, answers = calc.open(folder / "study.xlsx"), dialog_answers(folder)
        header.append(f"{name}, {shape(study)}")
        clicks = (partial(calc.click, label, *answers[label]) for label in labels)
        columns.append([duration(_seconds(click)) for click in clicks])
        if calc.warnings:
            raise SystemExit(calc.warnings[0])
        book.close()
    return table(header, zip(labels, *columns, strict=True))


def _seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start
