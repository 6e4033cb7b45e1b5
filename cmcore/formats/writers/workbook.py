"""The workbook, which holds everything but what no cell can."""

from collections.abc import Sequence
from functools import partial

from cmcore.formats.writers.draft import Draft, Files
from cmcore.model.checks import study_problems
from cmcore.problems import Problem, errors_in
from cmcore.sheets.study_rows import storable


def files(draft: Draft, problems: Sequence[Problem] | None) -> Files:
    from cmcore.workbook.writing import write_workbook

    fit_cells(draft)
    if problems is None:
        problems = errors_in(study_problems(draft.study))
    return {draft.path: partial(write_workbook, study=draft.study, problems=problems)}


def fit_cells(draft: Draft) -> None:
    draft.fit_ids(storable)
    why = "a cell holds no control characters, and at most 32,767 others"
    draft.fit_texts(storable, ["name", "question", "unit"], why)
    draft.avoid_no_values(step=1e-6)
