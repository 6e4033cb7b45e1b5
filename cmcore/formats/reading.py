"""Reading a study from files, DataFrames or grids of cells."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from itertools import combinations
from pathlib import Path
from typing import TYPE_CHECKING, Any

from cmcore.analyses.run import check_study
from cmcore.formats.cells import BadCell, Grid
from cmcore.formats.files import is_folder, load_grids, passed_over, study_files
from cmcore.formats.tabular.assembly import Reading, assemble, with_choices
from cmcore.formats.tabular.choices import (
    NO_CHOICES,
    Choices,
    Given,
    Unsettled,
    parse_columns,
    parse_where,
    with_options,
)
from cmcore.formats.tabular.layout import study_sheets
from cmcore.formats.tabular.sheets import is_input_sheet, is_our_layout, is_users_own
from cmcore.formats.tabular.vocabulary import parse_levels
from cmcore.problems import Place, Problem, StudyError, errors_in, refusal, reworded
from cmcore.study.checks import data_problems
from cmcore.study.inputs import ASSESSMENTS, DEPENDENCE, EXPERTS, ITEMS, QUANTITIES
from cmcore.study.slips import POSSIBLE_SLIPS
from cmcore.study.study import Study
from cmcore.words import listed

if TYPE_CHECKING:
    import pandas as pd

Levels = str | Sequence[float] | None

_PYTHON_REMEDIES = {
    "unstated_levels": "Pass the levels, as in levels=[5, 50, 95], or use headers such as 5%.",
    "contradicted_levels": "Leave out levels.",
}


def read(
    *paths: str | Path,
    levels: Levels = None,
    columns: Given = None,
    where: Given = None,
    confirmed: str | None = None,
) -> Study:
    """The study in these files or folders. `levels` is for files that do not state theirs.

    `columns` gives roles to headers or letters, as in `{"item": "site+year", "5%": "C"}`.
    `where` keeps only some rows, as in `{"type": "Expert", "round": [1, 2]}`.

    Ties and experts with few seeds are accepted, since an option can mend those. Any other fault
    raises one `StudyError` with every error. `confirmed` replaces the study's setting of that name.

    >>> cmcore.read("study.xlsx")
    <Study: 8 experts, 12 seeds, 13 targets, at 5% 50% 95%>
    """
    try:
        choices = Choices(parse_columns(columns), parse_where(where))
    except BadCell as bad:
        raise refusal("bad_option", f"columns or where has {bad.what}.", bad.remedy) from None
    try:
        reading = load(*paths, levels=levels, choices=choices)
        return accepted_study(reading, refuse_faults=True, confirmed=confirmed)
    except StudyError as error:
        problems = with_options(reworded(error.problems, _PYTHON_REMEDIES), _as_argument)
        raise StudyError(problems) from error.__cause__


def _as_argument(problem: Unsettled) -> str:
    return f"Or pass {problem.option}={dict(problem.pairs)!r}."


def accepted_study(reading: Reading, *, refuse_faults: bool = False, **settings: Any) -> Study:
    """The study with these settings, unless the reader has errors: then all errors are raised.

    Faults such as reversed quantiles are left for an analysis to refuse, so that a study can be
    converted or collected with them. With `refuse_faults`, those that no option mends stop it here.
    """
    study, problems = (settled := reading.under(**settings)).study, settled.problems
    if study is None or errors_in(problems) or (refuse_faults and data_problems(study)):
        raise StudyError(errors_in(every_problem(settled)))
    return study


def every_problem(reading: Reading) -> list[Problem]:
    """The reader's errors and notes, and those that a run would give. Possible slips lead."""
    of_study = check_study(reading.study) if reading.study else []
    # A summary row may show itself both by its name and by its numbers.
    doubts = {(own.code, own.confirmation) for own in reading.problems if own.confirmation}
    further = (own for own in of_study if (own.code, own.confirmation) not in doubts)
    # A record's cell that could not be read is empty to the checks, which would say so again.
    records = reading.study.records.values() if reading.study else ()
    unread = {_line(own.place) for own in reading.problems if own.code == "bad_cell"}
    unread &= {_line(record.place()) for own in records for record in own}
    further = (own for own in further if _line(own.place) not in unread)
    problems = dict.fromkeys([*reading.problems, *further])
    return sorted(problems, key=lambda problem: problem.code not in POSSIBLE_SLIPS)


def _line(place: Place) -> Place:
    return Place(place.file, place.sheet, place.row)


def load(
    *paths: str | Path,
    levels: Levels = None,
    choices: Choices = NO_CHOICES,
    sheet: str | None = None,
    beside: Sequence[str] = (),
    surely_one: bool = True,
    may_stray: Sequence[Path] = (),
) -> Reading:
    """Never raises for bad input. `sheet` picks one study from a workbook of several.

    The sheets `beside` it are not read, but must not contradict it.
    Files that the user named one by one are `surely_one` study. Those of a folder may be several.
    The files of a folder, and those that `may_stray`, are passed over if plainly no part of it.
    """
    files = study_files([*paths, *may_stray])
    named = study_files(path for path in paths if not is_folder(Path(path)))
    grids, problems = _grids_of(files, [] if sheet is None else [sheet, *beside])
    if not files:
        place = Place(", ".join(map(str, paths)))
        problems.append(
            Problem("no_study", place, "There is no study file here.", "Name the study's files.")
        )
    grids, on_choices = with_choices(grids, choices, surely_one)
    strays = {str(file) for file in files if file not in named}
    reading = Reading(None, problems) if problems else read_grids(grids, levels, beside, strays)
    reading.problems[:0] = [] if problems else on_choices
    may_be_several = not surely_one or any(is_folder(Path(path)) for path in paths)
    if reading.study and len(files) > 1 and may_be_several:
        reading.problems.extend(mixed_studies(reading.study))
    if skipped := passed_over(paths, files):
        found = f"Passed over, as outputs or forms: {listed(map(str, skipped), 3)}."
        reading.problems.append(Problem("files_passed_over", Place(), found, severity="note"))
    return reading.under()


def _grids_of(files: Sequence[Path], sheets: Sequence[str]) -> tuple[list[Grid], list[Problem]]:
    grids: list[Grid] = []
    problems: list[Problem] = []
    for file in files:
        try:
            grids += load_grids(file, sheets=sheets)
        except StudyError as error:
            problems += error.problems
    if len(files) == 1 and files[0].suffix.lower() == ".dtt" and not problems:
        found = f"There is no {files[0].stem}.rls beside it, so there are no realizations."
        remedy = "Name the .rls file too. If there are no seeds yet, make an empty one."
        problems.append(Problem("no_realizations_file", Place(str(files[0])), found, remedy))
    return grids, problems


def read_grids(
    grids: Sequence[Grid],
    levels: Levels = None,
    beside: Sequence[str] = (),
    may_stray: Collection[str] = (),
) -> Reading:
    """Never raises for bad input. It may be given all the sheets of a workbook, and chooses."""
    chosen, unread = [], [grid for grid in grids if grid.sheet in beside]
    for file in dict.fromkeys(grid.file for grid in grids):
        own = [grid for grid in grids if grid.file == file and grid.sheet not in beside]
        if is_our_layout([grid.sheet for grid in own]):
            unread += filter(is_users_own, own)
            own = [grid for grid in own if is_input_sheet(grid.sheet)]
        chosen += own
        if sheets := study_sheets(own):
            found = f"The sheets {listed(map(repr, sheets), 8)} each hold a study."
            remedy = "Save each sheet as a file of its own."
            return Reading(None, [Problem("several_studies_on_sheets", Place(file), found, remedy)])
    try:
        stated = None if levels is None else parse_levels(levels)
        return assemble(chosen, stated, unread, may_stray).under()
    except BadCell as bad:
        return Reading(None, [Problem("bad_option", Place(), f"levels is {bad.what}.", bad.remedy)])
    except StudyError as error:
        return Reading(None, list(error.problems))


def mixed_studies(study: Study) -> Iterator[Problem]:
    """Two files of several experts, each with seeds, and none in common."""
    seed_ids = set(study.seed_ids)
    experts, seeds = defaultdict(set), defaultdict(set)
    for (expert, item), source in study.origins.answers.items():
        if item in seed_ids:
            experts[source.file].add(expert)
            seeds[source.file].add(item)
    for pair in combinations([file for file in seeds if len(experts[file]) > 1], 2):
        if seeds[pair[0]].isdisjoint(seeds[pair[1]]):
            found = f"{listed(pair)} have no seed in common, so they look like two studies."
            remedy = "Give each a folder, for cmcore batch. If they are one, name all its files."
            yield Problem("several_studies_in_files", Place(), found, remedy)
            return


def from_frames(
    assessments: "pd.DataFrame",
    items: "pd.DataFrame | None" = None,
    experts: "pd.DataFrame | None" = None,
    *,
    quantities: "pd.DataFrame | None" = None,
    dependence: "pd.DataFrame | None" = None,
    confirmed: str | None = None,
) -> Study:
    """A study from DataFrames with the columns of the workbook's sheets.

    Problems name cells as if each frame were a sheet, with its header in row 1.

    >>> import pandas as pd
    >>> rows = [["A", "depth", 1, 2, 4], ["B", "depth", 2, 3, 7]]
    >>> answers = pd.DataFrame(rows, columns=["Expert", "Item", 0.05, 0.5, 0.95])
    >>> cmcore.Study.from_frames(answers, pd.DataFrame({"Item": ["depth"], "Realization": [2.5]}))
    <Study: 2 experts, 1 seeds, 0 targets, at 5% 50% 95%>
    """
    frames = {ASSESSMENTS.name: assessments, ITEMS.name: items, EXPERTS.name: experts}
    frames |= {QUANTITIES.name: quantities, DEPENDENCE.name: dependence}
    grids = [
        Grid("", name, _frame_rows(frame)) for name, frame in frames.items() if frame is not None
    ]
    return accepted_study(read_grids(grids), refuse_faults=True, confirmed=confirmed)


Study.from_frames = staticmethod(from_frames)


def _frame_rows(frame: "pd.DataFrame") -> list[Any]:
    from pandas import isna

    def as_cell(value: Any) -> Any:
        if isna(value) is True:
            return None
        return value.item() if hasattr(value, "item") else value

    if any(name and name not in frame.columns for name in frame.index.names):
        frame = frame.reset_index()
    rows = [list(frame.columns), *frame.astype(object).to_numpy().tolist()]
    return [list(map(as_cell, row)) for row in rows]
