"""Each feature through Python and the command line, on a small and a large study."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

import cmcore
from benchmarks.markdown import duration, table, times
from benchmarks.studies import shape
from benchmarks.timing import cmcore_command, cold_call, in_turns

STUDIES = ("Nogal", "PitonDeLaFournaise_2021")
# A feature's call in Python, if it has one, and its command, if it has one.
Feature = tuple[Callable[[cmcore.Study], object] | None, str | None]
_RUN = "run STUDY -o out.xlsx --force"


def features_table(paths: dict[str, Path], scratch: Path, bare_import: float) -> str:
    header, columns = ["Feature"], []
    for name in STUDIES:
        study, book = with_questions(cmcore.read(paths[name])), scratch / f"{name}.xlsx"
        cmcore.write(study, book)
        features = _features(book, scratch)
        header += [f"{name}, {shape(study)}: Python", "Command (÷ the bare import)"]
        columns.append(
            [duration(cold_call(call, study, 0.2)) if call else "" for call, _ in features.values()]
        )
        columns.append(
            [_command(line, book, scratch, bare_import) for _, line in features.values()]
        )
    return table(header, zip(features, *columns, strict=True))


def with_questions(study: cmcore.Study) -> cmcore.Study:
    """Questionnaires need distinct questions, and EXCALIBUR files cut theirs short."""
    items = tuple(
        replace(item, question=f"What of case {n}x?") for n, item in enumerate(study.items)
    )
    return replace(study, items=items)


def _features(path: Path, scratch: Path) -> dict[str, Feature]:
    pairs = partial(cmcore.robustness, up_to=2)
    return {
        "Read and check": (lambda _: cmcore.read(path), "check STUDY"),
        "Write a workbook": (
            partial(cmcore.write, path=scratch / "out.xlsx", force=True),
            "convert STUDY out.xlsx --force",
        ),
        "Score the experts": (cmcore.score_experts, None),
        "Discrepancy": (cmcore.discrepancy, None),
        "Decision maker; a default run": (cmcore.decision_maker, _RUN),
        "Accuracy by CRPS": (
            partial(cmcore.decision_maker, accuracy="crps"),
            f"{_RUN} --accuracy crps",
        ),
        "Robustness, up to 2 seeds": (pairs, f"{_RUN} --robustness-items 2"),
        "Robustness, up to 2 experts": (
            partial(pairs, leave_out="experts"),
            f"{_RUN} --robustness-experts 2",
        ),
        "Cross-validation": (cmcore.cross_validate, f"{_RUN} --cross-validation"),
        "Random expert test": (cmcore.random_expert_test, f"{_RUN} --random-experts"),
        "Joint draws, 10,000": (
            lambda study: cmcore.simulate(study, draws=10_000).draws,
            "sample STUDY -o out.csv --force",
        ),
        "Fits of every target": (_fits, f"{_RUN} --fits"),
        "Questionnaires": (None, "forms STUDY -o out.forms --force"),
        "Everyone's feedback": (None, "report STUDY --expert all -o out.feedback --force"),
        "Report": (None, "report STUDY -o out.html --force"),
        "Report for Word": (None, "report STUDY -o out.docx --force"),
    }


def _fits(study: cmcore.Study) -> object:
    return list(map(cmcore.decision_maker(study).fit, study.target_ids))


def _command(line: str | None, study: Path, scratch: Path, bare_import: float) -> str:
    if line is None:
        return ""
    words = [scratch / word if word.startswith("out.") else word for word in line.split()]
    (cost,) = in_turns(cmcore_command(*(study if w == "STUDY" else w for w in words)), rounds=1)
    return f"{duration(cost.seconds)} ({times(cost.seconds / bare_import)})"
