"""EXCALIBUR's .dtt and .rls text as grids."""

import re
from collections import Counter
from collections.abc import Sequence

from cmcore.formats.grid import Cell, Grid
from cmcore.problems import Place, Problem, raise_errors, refusal

_NUMBER = r"[+-]?(?:\d+[.,]?\d*|[.,]\d+)(?:e[+-]?\d+)?"
_HEADER = re.compile(r"\s*\*.*?NQ\s*=\s*(\d{1,3})\s*QU\s*=([\s\d.]*)", re.I)
# It may start with a number, but not with one that is written as a further quantile.
_QUESTION = r"(?:\s+(?!\s|[+-]?\d[.,]\d+e[+-]\d)(.*))?"
_SCALE = r"\s+(uni|log)"
# Ids may hold spaces, digits and the word "log", so EXCALIBUR's own columns are tried first.
_COLUMNS = r"([ \d]{4}\d) (.{8})[ \d]{4}\d (.{14})"
_REALIZATIONS = [
    re.compile(rf"{ids}\s+({_NUMBER}){_SCALE}(?:\s+(.*))?", re.I)
    for ids in (r"[ \d]{4}\d (.{14})", r"\s*\d+\s+(\S.{0,200}?)")
]
_LONGEST_LINE = 5000


def is_answers(text: str) -> bool:
    return bool(_HEADER.match(text[:_LONGEST_LINE]))


def is_realizations(text: str) -> bool:
    first = next((line for line in _lines(text[:_LONGEST_LINE]) if line), "")
    return any(pattern.fullmatch(first) for pattern in _REALIZATIONS)


def answers_grid(text: str, file: str) -> Grid:
    lines = _lines(text)
    start = next((n for n, line in enumerate(lines) if line), 0)
    header = _HEADER.fullmatch(lines[start])
    if not header or not 0 < int(header[1]) == len(header[2].split()):
        remedy = "It must be like: * CLASS ASCII OUTPUT FILE. NQ= 3 QU= 5 50 95"
        found = f"The first line is {lines[start][:80]!r}."
        raise refusal(found, remedy, Place(file, row=start + 1))
    levels = [f"{level}%" for level in header[2].split()]
    tail = rf"{_SCALE}((?:\s+{_NUMBER}){{{len(levels)}}}){_QUESTION}"
    exact, loose = (
        re.compile(_COLUMNS + tail, re.I),
        re.compile(rf"\s*(\d+)\s+(\S.{{0,200}}?){tail}", re.I),
    )
    rows: list[Sequence[Cell]] = [*[()] * start, ["Expert", "Item", "Scale", *levels, "Question"]]
    problems, lines_of = [], Counter[str]()
    for number, line in enumerate(lines[start + 1 :], start + 2):
        ids = None
        if match := exact.fullmatch(line):
            ids = match[2], match[3]
        elif match := loose.fullmatch(line):
            ids = _split_ids(match[2], lines_of[match[1]] + 1)
        if match and ids:
            lines_of[match[1].strip()] += 1
            scale, numbers, question = match.groups()[-3:]
            rows.append([*ids, scale, *numbers.split(), question])
            continue
        rows.append(())
        if line:
            remedy = (
                f"It needs: number, expert, number, item, UNI or LOG, and {len(levels)} quantiles."
            )
            problems.append(_bad_line(file, number, line, remedy))
    raise_errors(problems)
    return Grid(file, "", rows)


def realizations_grid(text: str, file: str) -> Grid:
    rows: list[Sequence[Cell]] = [["Item", "Realization", "Scale", "Question"]]
    problems = []
    for number, line in enumerate(_lines(text), 1):
        match = next(filter(None, (pattern.fullmatch(line) for pattern in _REALIZATIONS)), None)
        rows.append(match.groups() if match else ())
        if line and not match:
            remedy = "It needs: number, item, realization, and UNI or LOG."
            problems.append(_bad_line(file, number, line, remedy))
    raise_errors(problems)
    return Grid(file, "", rows, first_line=0)


def _split_ids(words: str, expected: int) -> tuple[str, str] | None:
    """`expert number item`, where either id may hold numbers too: the count of lines decides."""
    numbers = list(re.finditer(r"(?<=\s)\d{1,9}(?=\s)", words))
    if len(numbers) > 1:
        numbers = [number for number in numbers if int(number[0]) == expected]
    if len(numbers) != 1:
        return None
    return words[: numbers[0].start()], words[numbers[0].end() :]


def _lines(text: str) -> list[str]:
    """DOS programs end a file with Ctrl-Z."""
    return [line[:_LONGEST_LINE].rstrip() for line in re.split("\r\n|\r|\n", text.rstrip("\x1a"))]


def _bad_line(file: str, number: int, line: str, remedy: str) -> Problem:
    shown = " ".join(line.split())[:100]
    return Problem(Place(file, row=number), f"The line {shown!r} cannot be read.", remedy)
