"""A problem is a value: where it is, what was found, and what to do."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cache
from itertools import accumulate, groupby
from typing import Literal

from cmcore.words import listed

Severity = Literal["error", "note"]

# The letters of a list of subjects. More would not fit in the tallest row of the Checks sheet.
_LONGEST_LIST = 1200


@cache
def column_letters(column: int) -> str:
    """1 is A, 27 is AA. (openpyxl has this too, but importing it would slow every click.)"""
    rest, last = divmod(column - 1, 26)
    return (column_letters(rest) if rest else "") + chr(ord("A") + last)


@dataclass(frozen=True)
class Place:
    """Cells of one row of a sheet, or a line of a text file. Rows and columns count from 1."""

    file: str = ""
    sheet: str = ""
    row: int | None = None
    columns: tuple[int, ...] = ()

    @property
    def cells(self) -> str:
        """`C5`, `C5:E5`, `row 5` or `line 5`; empty when the place is a whole sheet or file."""
        if self.row is None:
            return ""
        if not self.sheet:
            return f"line {self.row}"
        if not self.columns:
            return f"row {self.row}"
        columns = sorted(self.columns)
        names = [f"{column_letters(column)}{self.row}" for column in columns]
        if len(names) > 1 and columns[-1] - columns[0] == len(columns) - 1:
            return f"{names[0]}:{names[-1]}"
        return ",".join(names)

    def __str__(self) -> str:
        inside = [f"{self.sheet}!{self.cells}"] if self.sheet and self.columns else None
        return ", ".join(filter(None, [self.file, *(inside or [self.sheet, self.cells])]))


@dataclass(frozen=True)
class Problem:
    """An error stops the run; a note is only reported. Both texts are whole sentences.

    `code` names the kind of problem, such as `file_exists`. Programs go by that, never by the text.
    `remedy` holds for every front end. One that has more to offer puts its own, with `reworded`.
    """

    code: str
    place: Place
    found: str
    remedy: str = ""
    severity: Severity = "error"
    # For an error that could be meant: the entry of the setting `confirmed` that lets it pass.
    confirmation: str = ""
    # For a note that may be repeated: what sets this one apart, as it would stand in a list.
    subject: str = ""

    def __str__(self) -> str:
        where = f"{self.place}: " if str(self.place) else ""
        return f"{where}{self.found} {self.remedy}".rstrip()


class StudyError(ValueError):
    """Every problem that stops the work, at once."""

    def __init__(self, problems: Iterable[Problem]) -> None:
        self.problems = tuple(problems)
        super().__init__(self.problems)

    def __str__(self) -> str:
        return "\n".join(map(str, self.problems))


def errors_in(problems: Iterable[Problem]) -> list[Problem]:
    return [problem for problem in problems if problem.severity == "error"]


def raise_errors(problems: Iterable[Problem]) -> None:
    if errors := errors_in(problems):
        raise StudyError(errors)


def refusal(code: str, found: str, remedy: str = "", place: Place | None = None) -> StudyError:
    """A `StudyError` of one problem, to raise."""
    return StudyError([Problem(code, place or Place(), found, remedy)])


def doubt(code: str, place: Place, found: str, remedy: str, confirmation: str) -> Problem:
    """An error for what is almost surely a slip, but could be meant."""
    entry = " ".join(confirmation.replace(";", ",").split())
    remedy += f' If it is meant, add "{entry}" to the setting confirmed.'
    return Problem(code, place, found, remedy, confirmation=entry)


def with_confirmed(problems: Iterable[Problem], confirmed: str) -> list[Problem]:
    """Each doubt that the setting `confirmed` names becomes a note."""
    entries = {" ".join(entry.split()).strip('"“”').casefold() for entry in confirmed.split(";")}
    return [
        replace(problem, severity="note", remedy="The setting confirmed says that this is meant.")
        if problem.confirmation and problem.confirmation.strip('"“”').casefold() in entries
        else problem
        for problem in problems
    ]


def without_repeats(problems: Iterable[Problem]) -> list[Problem]:
    """Notes that differ only in their subject become one, at the place of the first."""
    groups: dict[object, list[Problem]] = {}
    for n, problem in enumerate(problems):
        key = (problem.code, problem.remedy) if problem.subject else n
        groups.setdefault(key, []).append(problem)
    merged = []
    for group in groups.values():
        ends = accumulate(len(problem.subject) + 2 for problem in group)
        for _, run in groupby(zip(ends, group, strict=True), lambda pair: pair[0] // _LONGEST_LIST):
            first, *others = (problem for _, problem in run)
            if len(others) < 2:
                merged += [first, *others]
            else:
                likewise = f"Likewise {len(others)} more: {listed(p.subject for p in others)}."
                merged.append(replace(first, found=f"{first.found} {likewise}", subject=""))
    return merged


def reworded(problems: Iterable[Problem], remedies: Mapping[str, str]) -> list[Problem]:
    """With a front end's own remedies, which are given by code."""
    return [replace(p, remedy=remedies.get(p.code, p.remedy)) for p in problems]


@contextmanager
def with_remedies(remedies: Mapping[str, str]) -> Iterator[None]:
    """Rewords the `StudyError` of the block."""
    try:
        yield
    except StudyError as error:
        raise StudyError(reworded(error.problems, remedies)) from error.__cause__
