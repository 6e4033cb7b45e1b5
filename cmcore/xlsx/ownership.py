"""Telling our own untouched results from a file that holds someone's work."""

import hashlib
import warnings
from collections.abc import Iterable, Mapping, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

from openpyxl import Workbook, load_workbook
from openpyxl.packaging.custom import StringProperty

from cmcore.study.inputs import INPUT_SHEETS

_PROPERTY = "cmcore results"

Sheets = Mapping[str, Iterable[Sequence[object]]]


def sign_as_results(book: Workbook, inputs: Sheets) -> None:
    """Call it when every sheet has been added."""
    signed: Any = book
    value = _fingerprint(book.sheetnames, inputs)
    signed.custom_doc_props.append(StringProperty(name=_PROPERTY, value=value))


def is_untouched_results(path: Path) -> bool:
    """Whether a run wrote this file, and its input cells and list of sheets are still the same."""
    try:
        with warnings.catch_warnings(action="ignore"), path.open("rb") as file:
            book: Any = load_workbook(file, read_only=True)
            with closing(book):
                signature = book.custom_doc_props[_PROPERTY].value
                return signature == _fingerprint(book.sheetnames, _input_rows(book))
    except Exception:  # Whatever cannot be read as our results is not ours to replace.
        return False


def _input_rows(book: Any) -> Sheets:
    present = [name for name in INPUT_SHEETS if name in book.sheetnames]
    for name in present:
        book[name].reset_dimensions()
    return {name: book[name].iter_rows(values_only=True) for name in present}


def _fingerprint(sheet_names: Sequence[str], inputs: Sheets) -> str:
    digest = hashlib.sha256(repr(sorted(sheet_names)).encode())
    for name in INPUT_SHEETS:
        for row, cells in enumerate(inputs.get(name, ())):
            filled = [(n, _as_saved(cell)) for n, cell in enumerate(cells) if cell is not None]
            digest.update(repr((name, row, filled)).encode() if filled else b"")
    return digest.hexdigest()


def _as_saved(cell: object) -> str:
    """The part of a cell that every program keeps when it saves: LibreOffice keeps 15 digits."""
    if isinstance(cell, int | float):
        return f"{float(f'{cell:.15g}') + 0.0:.12g}"
    return str(cell)
