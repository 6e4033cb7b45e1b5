"""The notes of a run, for results that must not name the experts."""

from dataclasses import replace

from cmcore.analyses.run import Analysis
from cmcore.model.study import Study
from cmcore.problems import Place, Problem
from cmcore.sheets.inputs import ASSESSMENTS


def with_shareable_notes(analysis: Analysis) -> Analysis:
    """Files, sheets and headers are often named after people, and the reader's notes quote them."""
    on_reading = set(analysis.study.notes)
    notes = [note for note in analysis.notes if note not in on_reading]
    withheld = len(analysis.notes) - len(notes)
    if not _has_one_table(analysis.study):
        notes = [replace(note, place=Place()) for note in notes]
    if withheld:
        found = (
            f"Notes on how the input was read are left out, as they may name people: {withheld}."
        )
        remedy = "See them with cmcore check, or run with --names."
        notes.append(Problem(Place(), found, remedy, "note"))
    return replace(analysis, notes=notes)


def _has_one_table(study: Study) -> bool:
    """Then no file or sheet is one expert's own."""
    tables = {(source.file, source.sheet) for source in study.origins.answers.values()}
    return len(tables) <= 1 and all(sheet in ("", ASSESSMENTS.name) for _, sheet in tables)
