"""From what was read to every problem at once, for commands, batches and buttons alike."""

from typing import Any

from cmcore.analyses.run import check_study
from cmcore.formats.reading import Reading
from cmcore.model.study import Study
from cmcore.problems import Problem, StudyError, errors_in


def every_problem(reading: Reading, **settings: Any) -> list[Problem]:
    """The reader's errors and notes, and those that a run with these settings would give."""
    of_study = check_study(reading.study.with_settings(**settings)) if reading.study else []
    return list(dict.fromkeys([*reading.problems, *of_study]))


def readable_study(reading: Reading, **settings: Any) -> Study:
    """Raises if the reader has errors, with all others. Else an analysis checks the rest."""
    if reading.study is None or errors_in(reading.problems):
        raise StudyError(errors_in(every_problem(reading, **settings)))
    return reading.study.with_settings(**settings)
