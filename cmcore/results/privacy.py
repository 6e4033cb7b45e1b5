"""The notes of a run, for results that must not name the experts."""

from dataclasses import replace

from cmcore.analyses.run import Results
from cmcore.problems import Place, Problem
from cmcore.study.inputs import ASSESSMENTS
from cmcore.study.study import Study


def with_shareable_notes(results: Results) -> Results:
    """Files, sheets and headers are often named after people, and the reader's notes quote them."""
    on_reading = set(results.study.notes)
    notes = [note for note in results.notes if note not in on_reading]
    withheld = len(results.notes) - len(notes)
    if not _has_one_table(results.study):
        notes = [replace(note, place=Place()) for note in notes]
    if withheld:
        found = (
            f"Notes on how the input was read are left out, as they may name people: {withheld}."
        )
        remedy = "See them with cmcore check, or run with --names."
        notes.append(Problem("notes_withheld", Place(), found, remedy, "note"))
    return replace(results, notes=notes)


def _has_one_table(study: Study) -> bool:
    """Then no file or sheet is one expert's own."""
    tables = {(source.file, source.sheet) for source in study.origins.answers.values()}
    return len(tables) <= 1 and all(sheet in ("", ASSESSMENTS.name) for _, sheet in tables)


def without_names(study: Study) -> Study:
    return replace(study, experts=tuple(replace(expert, name="") for expert in study.experts))
