"""Reading a study from files, or from grids of cells."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from cmcore.formats.assembly import Reading, assemble
from cmcore.formats.cells import BadCell
from cmcore.formats.files import input_sheets, is_folder, load_grids, passed_over, study_files
from cmcore.formats.grid import Grid
from cmcore.formats.levels import parse_levels
from cmcore.formats.several import mixed_studies, study_sheets
from cmcore.model.checks import data_problems, study_problems
from cmcore.model.study import Study
from cmcore.problems import Place, Problem, StudyError, errors_in
from cmcore.words import listed

__all__ = ["Reading", "load", "load_grids", "read", "read_grids"]

Levels = str | Sequence[float] | None


def read(*paths: str | Path, levels: Levels = None) -> Study:
    """The study in these files or folders. `levels` is for files that do not state theirs.

    >>> cmcore.read("answers.csv", "items.csv")
    """
    return sound_study(load(*paths, levels=levels))


def sound_study(reading: Reading) -> Study:
    """Raises unless an option could mend all that is wrong; and then with every error."""
    study, errors = reading.study, errors_in(reading.problems)
    if study is None or errors or data_problems(study):
        raise StudyError(errors + (errors_in(study_problems(study)) if study else []))
    return study


def load(
    *paths: str | Path, levels: Levels = None, sheet: str | None = None, surely_one: bool = True
) -> Reading:
    """Never raises for bad input. `sheet` picks one study from a workbook of several.

    Files that the user named one by one are `surely_one` study. Those of a folder may be several.
    """
    files = study_files(paths)
    grids, problems = _grids_of(files, sheet)
    if not files:
        place = Place(", ".join(map(str, paths)))
        problems.append(Problem(place, "There is no study file here.", "Name the study's files."))
    reading = Reading(None, problems) if problems else read_grids(grids, levels)
    may_be_several = not surely_one or any(is_folder(Path(path)) for path in paths)
    if reading.study and len(files) > 1 and may_be_several:
        reading.problems.extend(mixed_studies(reading.study))
    if skipped := passed_over(paths, files):
        found = f"Passed over, as outputs or forms: {listed(map(str, skipped), 3)}."
        return _with_note(reading, Problem(Place(), found, severity="note"))
    return reading


def _grids_of(files: Sequence[Path], sheet: str | None) -> tuple[list[Grid], list[Problem]]:
    grids: list[Grid] = []
    problems: list[Problem] = []
    for file in files:
        try:
            grids += load_grids(file, sheet=sheet)
        except StudyError as error:
            problems += error.problems
    if len(files) == 1 and files[0].suffix.lower() == ".dtt" and not problems:
        found = f"There is no {files[0].stem}.rls beside it, so there are no realizations."
        remedy = "Name the .rls file too. If there are no seeds yet, make an empty one."
        problems.append(Problem(Place(str(files[0])), found, remedy))
    return grids, problems


def _with_note(reading: Reading, note: Problem) -> Reading:
    study = reading.study and replace(reading.study, notes=(*reading.study.notes, note))
    return Reading(study, [*reading.problems, note])


def read_grids(grids: Sequence[Grid], levels: Levels = None) -> Reading:
    """Never raises for bad input."""
    chosen = []
    for file in dict.fromkeys(grid.file for grid in grids):
        own = [grid for grid in grids if grid.file == file]
        wanted = input_sheets([grid.sheet for grid in own])
        chosen += (own := [grid for grid in own if grid.sheet in wanted])
        if sheets := study_sheets(own):
            found = f"The sheets {listed(map(repr, sheets), 8)} each hold a study."
            remedy = "cmcore batch runs them all; with --to xlsx it gives each a workbook."
            return Reading(None, [Problem(Place(file), found, remedy)])
    try:
        return assemble(chosen, None if levels is None else parse_levels(levels))
    except BadCell as bad:
        return Reading(None, [Problem(Place(), f"levels is {bad.what}.", bad.remedy)])
    except StudyError as error:
        return Reading(None, list(error.problems))
