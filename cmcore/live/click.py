"""What a button is, and what every button works with."""

import os
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Literal, NamedTuple

from cmcore.formats.reading import accepted_study
from cmcore.live.host import Book, Program
from cmcore.live.workbook import OpenStudy
from cmcore.problems import Place, Problem, StudyError, errors_in, refusal, reworded
from cmcore.study.study import Study

_SECONDS_BETWEEN_UPDATES = 0.5
_SHOWN = 5
_REMEDIES = {"several_studies_on_sheets": "Save each sheet as a file of its own, and import that."}


class Dialog(NamedTuple):
    """A host shows it before the click. `types` pairs each description with its extension."""

    asks_for: Literal["new_file", "files", "folder"]
    prompt: str
    suggestion: str = ""
    types: Sequence[tuple[str, str]] = ()


class Button(NamedTuple):
    """`icon` is one of Office's `imageMso` names. `action` returns any message for the user."""

    id: str
    label: str
    tip: str
    group: str
    icon: str
    action: Callable[["Click"], str | None]
    dialogs: Sequence[Dialog] = ()
    large: bool = False


class Click:
    """What a button works with."""

    def __init__(self, program: Program, book: Book) -> None:
        self.program, self.book = program, book
        self._label, self._shown_at = "", 0.0
        self.to_open: list[Path] = []
        self.kept: dict[str, str] = {}

    @cached_property
    def paths(self) -> list[Path]:
        """What the user picked in the button's dialogs, in order."""
        return self.program.chosen_paths()

    @cached_property
    def study(self) -> OpenStudy:
        study = OpenStudy(self.book)
        self.kept = study.kept
        return study

    def open_afterwards(self, path: Path) -> None:
        """A workbook opened while calculation is manual would keep that mode when saved."""
        self.to_open.append(path)

    def status(self, text: str) -> None:
        self.program.status(f"cmcore: {text}")

    def progress(self, label: str, done: int, total: int) -> None:
        now = time.monotonic()
        if label != self._label or now - self._shown_at > _SECONDS_BETWEEN_UPDATES:
            self._label, self._shown_at = label, now
            self.status(f"{label}, {done:,} of {total:,}")


def for_buttons(problems: Iterable[Problem]) -> list[Problem]:
    return reworded(problems, _REMEDIES)


def box_text(paragraphs: Sequence[object]) -> str:
    """As many as a message box has room for."""
    lines = [str(paragraph) for paragraph in paragraphs[:_SHOWN]]
    if more := len(paragraphs) - len(lines):
        lines.append(f"And {more:,} more.")
    return "\n\n".join(lines)


@contextmanager
def problems_on_checks(click: Click) -> Iterator[None]:
    try:
        yield
    except StudyError as error:
        # A file that is in the way is no fault of the study's, and only a study has Checks.
        if all(
            p.code == "not_a_study" or (p.place.file and not p.place.sheet) for p in error.problems
        ):
            raise
        shown = [_without_folders(problem, click.paths) for problem in error.problems]
        click.study.show_problems(for_buttons(shown))
        raise pointing_at_checks(errors_in(error.problems)) from None


def _without_folders(problem: Problem, paths: Iterable[Path]) -> Problem:
    """The workbook gets passed around, and a folder's name may be its owner's."""
    found, remedy = problem.found, problem.remedy
    folders = {path if path.is_dir() else path.parent for path in paths} - {Path()}
    for folder in sorted(folders, key=lambda folder: len(folder.parts), reverse=True):
        for old, new in [(f"{folder}{os.sep}", ""), (str(folder), folder.name)]:
            found, remedy = found.replace(old, new), remedy.replace(old, new)
    return replace(problem, found=found, remedy=remedy)


def pointing_at_checks(errors: Sequence[Problem]) -> StudyError:
    count = "1 error" if len(errors) == 1 else f"{len(errors):,} errors"
    return StudyError(
        [Problem("errors_on_checks", Place(), f"The Checks sheet lists {count} to mend."), *errors]
    )


def open_study(click: Click) -> Study:
    with problems_on_checks(click):
        return accepted_study(click.study.read())


def workbook_path(click: Click) -> Path:
    path = click.paths[-1]
    if path.suffix.lower() not in (".xlsx", ".xlsm"):
        path = path.with_name(path.name + click.program.workbook_suffix)
    if path.name.lower() in map(str.lower, click.program.open_names()):
        found = f"{click.program.name} has a workbook of this name open, and cannot open a second."
        raise refusal("name_open_already", found, "Choose another name.", Place(str(path)))
    return path


WORKBOOK_TYPES = (("Workbook with buttons", "xlsm"), ("Plain workbook", "xlsx"))
