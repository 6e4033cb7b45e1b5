"""EXCALIBUR's text: the answers in a .dtt, the realizations and questions in an .rls."""

import math
import unicodedata
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path

import numpy as np

from cmcore.formats.cells import NO_VALUES
from cmcore.formats.writers.draft import KEEP_WORKBOOK, Draft, Files
from cmcore.model.study import Study, level_label
from cmcore.words import listed

_EXPERT_WIDTH, _ITEM_WIDTH = 8, 14
_LACKING = ("name", "groups", "user_weight", "unit", "lower", "upper", "overshoot")


def files(draft: Draft) -> Files:
    draft.keep_only_data(_LACKING)
    draft.fit_ids(_one_line, _EXPERT_WIDTH, _ITEM_WIDTH)
    draft.fit_texts(_one_line, ["question"], "the format holds one line of Windows-1252")
    _round(draft)
    draft.avoid_no_values(step=0.001)
    if near := draft.places(lambda values: (values >= -1000) & (values <= -990)):
        found = "Anduryl takes any number from -1000 to -990 in this format for 'no value'"
        draft.note(f"{found}: {listed(near, 3)}.", "Write a .json for Anduryl.")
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
            yield f"{ids} {item.scale.upper()} {' '.join(map(_number, values))} "


def _item_lines(study: Study) -> Iterator[str]:
    for n, item in enumerate(study.items, 1):
        value = _number(item.realization)
        yield f"{n:5} {item.id:>{_ITEM_WIDTH}} {value} {item.scale.upper()} {item.question}"


def _number(value: float | None) -> str:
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
        draft.note(f"The format has 6 digits, which rounds {listed(rounded, 3)}.", KEEP_WORKBOOK)
    changed = (_equalities(draft) != before).any(axis=(0, 2))
    if items := [repr(draft.study.items[n].id) for n in np.flatnonzero(changed)]:
        draft.note(
            f"On {listed(items, 8)}, rounding makes a quantile equal to its neighbour or to the "
            "realization. That is a tie, or may change calibration.",
            "Use another format, or subtract a constant from those items.",
        )


def _equalities(draft: Draft) -> np.ndarray:
    values = draft.study.values
    on_realization = values == draft.realizations[:, None]
    return np.concatenate([values[:, :, 1:] == values[:, :, :-1], on_realization], axis=2)
