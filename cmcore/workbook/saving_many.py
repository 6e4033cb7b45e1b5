"""Saving files that belong together: none is written unless all may be."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path

from cmcore.problems import Problem, StudyError, raise_errors
from cmcore.workbook.saving import check_destination, save


def check_destinations(paths: Iterable[Path], *, force: bool, inputs: Sequence[Path | str]) -> None:
    """Raise one error that names every file in the way."""
    problems: list[Problem] = []
    for path in paths:
        try:
            check_destination(path, force=force, inputs=inputs)
        except StudyError as error:
            problems += error.problems
    raise_errors(problems)


def save_all(
    files: Mapping[Path, Callable[[Path], object]], *, force: bool, inputs: Sequence[Path | str]
) -> None:
    """For a few files. All are whole on disk before the first takes its name."""
    check_destinations(files, force=force, inputs=inputs)
    (path, write), *others = files.items()

    def write_with_others(temporary: Path) -> None:
        write(temporary)
        if others:
            save_all(dict(others), force=force, inputs=inputs)

    save(path, write_with_others, force=force, inputs=inputs)
