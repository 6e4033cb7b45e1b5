"""The floor under a run: read INPUT's cells and write those of CELLS to OUTPUT, and nothing else.

Both use openpyxl's fastest mode. With two arguments, it stores INPUT's cells in CELLS instead.
"""

import pickle
import sys
from pathlib import Path
from typing import Any

import openpyxl

Sheets = dict[str, list[tuple[Any, ...]]]


def read(path: Path) -> Sheets:
    book = openpyxl.load_workbook(path, read_only=True)
    return {sheet.title: list(sheet.values) for sheet in book}


def without_padding(row: tuple[Any, ...]) -> tuple[Any, ...]:
    """Reading pads each row to the sheet's width, and writing that would raise the floor."""
    return row[: max((n for n, cell in enumerate(row, 1) if cell is not None), default=0)]


def write(sheets: Sheets, path: Path) -> None:
    book = openpyxl.Workbook(write_only=True)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(path)


if __name__ == "__main__":
    source, cells, *output = map(Path, sys.argv[1:])
    sheets = read(source)
    if output:
        write(pickle.loads(cells.read_bytes()), *output)
    else:
        trimmed = {name: list(map(without_padding, rows)) for name, rows in sheets.items()}
        cells.write_bytes(pickle.dumps(trimmed))
