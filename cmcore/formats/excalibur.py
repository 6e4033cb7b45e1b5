"""EXCALIBUR's text, in and out: answers in a .dtt, realizations and questions in an .rls."""

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from pathlib import Path

import numpy as np

from cmcore.formats.cells import NO_VALUES, Cell, Grid
from cmcore.formats.draft import KEEP_WORKBOOK, NEWER_FIELDS, Draft, Files
from cmcore.problems import Place, Problem, raise_errors, refusal
from cmcore.study.study import Study, level_label
from cmcore.words import listed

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

_EXPERT_WIDTH, _ITEM_WIDTH = 8, 14
_LACKING = ("name", "groups", "user_weight", "unit", "lower", "upper", "overshoot")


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
        raise refusal("bad_first_line", found, remedy, Place(file, row=start + 1))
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
            rows.append([*ids, scale, *map(_value, numbers.split()), question])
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
        rows.append([match[1], _value(match[2]), *match.groups()[2:]] if match else ())
        if line and not match:
            remedy = "It needs: number, item, realization, and UNI or LOG."
            problems.append(_bad_line(file, number, line, remedy))
    raise_errors(problems)
    return Grid(file, "", rows, first_line=0)


def _value(number: str) -> str | None:
    return None if float(number.replace(",", ".")) in NO_VALUES else number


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
    return Problem(
        "unreadable_line", Place(file, row=number), f"The line {shown!r} cannot be read.", remedy
    )


def excalibur_files(draft: Draft) -> Files:
    draft.keep_only_data([*_LACKING, *NEWER_FIELDS])
    draft.note_fractions()
    draft.fit_ids(_one_line, _EXPERT_WIDTH, _ITEM_WIDTH)
    draft.fit_texts(_one_line, ["question"], "the format holds one line of Windows-1252")
    _round(draft)
    draft.avoid_no_values(step=0.001)
    if near := draft.places(lambda values: (values >= -1000) & (values <= -990)):
        found = "Anduryl takes any number from -1000 to -990 in this format for 'no value'"
        draft.note("read_otherwise", f"{found}: {listed(near, 3)}.", "Write a .json for Anduryl.")
    return {
        _of_pair(draft.path, ".dtt"): partial(_write, lines=_answer_lines(draft.study)),
        _of_pair(draft.path, ".rls"): partial(_write, lines=_item_lines(draft.study)),
    }


def _of_pair(path: Path, extension: str) -> Path:
    """A partner in the other letter case is the one to replace, or it would be read instead."""
    if path.suffix.lower() == extension:
        return path
    cases = [path.with_suffix(extension), path.with_suffix(extension.upper())]
    if path.suffix.isupper():
        cases.reverse()
    return next((case for case in cases if case.exists()), cases[0])


def _write(path: Path, lines: Iterable[str]) -> None:
    with path.open("w", encoding="cp1252", newline="\r\n") as file:
        file.writelines(f"{line}\n" for line in lines)


def _answer_lines(study: Study) -> Iterator[str]:
    levels = "".join(f" {level_label(level)[:-1]:>3}" for level in study.levels)
    yield f"* CLASS ASCII OUTPUT FILE. NQ={len(study.levels):4}   QU={levels}"
    for e, (expert, answers) in enumerate(zip(study.experts, study.values, strict=True), 1):
        for i, (item, values) in enumerate(zip(study.items, answers.tolist(), strict=True), 1):
            ids = f"{e:5} {expert.id:>{_EXPERT_WIDTH}}{i:5} {item.id:>{_ITEM_WIDTH}}"
            yield f"{ids} {item.scale.upper()} {' '.join(map(_written_number, values))} "


def _item_lines(study: Study) -> Iterator[str]:
    for n, item in enumerate(study.items, 1):
        value = _written_number(item.realization)
        yield f"{n:5} {item.id:>{_ITEM_WIDTH}} {value} {item.scale.upper()} {item.question}"


def _written_number(value: float | None) -> str:
    """Six digits and an exponent of four: ` 1.31100E+0001`."""
    number = NO_VALUES[0] if value is None or math.isnan(value) else value
    digits, exponent = f"{number: .5E}".split("E")
    return f"{digits}E{int(exponent):+05}"


def _one_line(text: str) -> str:
    text = unicodedata.normalize("NFC", text)
    shown = "".join(letter if letter.isprintable() else " " for letter in text)
    return shown.encode("cp1252", "replace").decode("cp1252")


def _six_digits(values: np.ndarray) -> np.ndarray:
    return np.reshape([float(f"{value:.5E}") for value in values.ravel().tolist()], values.shape)


def _round(draft: Draft) -> None:
    rounded = draft.places(lambda values: abs(_six_digits(values) - values) > 1e-14 * abs(values))
    before = _equalities(draft)
    draft.change_values(_six_digits)
    if rounded:
        draft.note(
            "values_rounded",
            f"The format has 6 digits, which rounds {listed(rounded, 3)}.",
            KEEP_WORKBOOK,
        )
    changed = (_equalities(draft) != before).any(axis=(0, 2))
    if items := [repr(draft.study.items[n].id) for n in np.flatnonzero(changed)]:
        draft.note(
            "rounded_to_ties",
            f"On {listed(items, 8)}, rounding makes a quantile equal to its neighbour or to the "
            "realization. That is a tie, or may change calibration.",
            "Use another format, or subtract a constant from those items.",
        )


def _equalities(draft: Draft) -> np.ndarray:
    values = draft.study.values
    on_realization = values == draft.realizations[:, None]
    return np.concatenate([values[:, :, 1:] == values[:, :, :-1], on_realization], axis=2)
