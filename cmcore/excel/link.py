"""Requests to `Serve`, in addin/Requests.bas. Each is one call into Excel, whatever its size.

On Windows, COM carries them. On Mac they travel in a file, which addin/MacLink.bas reads and
overwrites with the answer. It is one line of ASCII words, with `|` between them:

    (nothing)     an empty cell
    tTEXT         with a backslash and five digits for each UTF-16 unit that is not plain
    nHIGH LOW P   the number (HIGH + LOW / 2**28) / 2**26 * 2**P. With d a date, and with c money
    b0, b1        false, true
    eNUMBER       an error, by Excel's number for it
    gROWS COLS    a grid, whose cells follow, a column at a time
"""

import math
import re
import tempfile
from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta
from decimal import Decimal
from functools import cached_property
from pathlib import Path
from typing import Any

import xlwings

from cmcore.excel import ADDIN_NAME

# COM gives every number as a float, and an error as this plus Excel's number for it.
FIRST_ERROR = -2146828288
_DAY_ZERO = datetime(1899, 12, 30)
_HIGH, _LOW = 2**26, 2**28
_ANSWER = "answer|"


class ExcelError(Exception):
    """VBA could not do what was asked."""


class Link:
    """Through COM."""

    def __init__(self, app: xlwings.App) -> None:
        self.app = app

    def ask(
        self,
        action: str,
        book: str = "",
        sheet: str = "",
        detail: object = "",
        values: object = "",
        formulas: str = "",
        orders: str = "",
    ) -> Sequence[Any]:
        """The results, as COM gives them on either system."""
        error, *results = self._send([action, book, sheet, detail, values, formulas, orders])
        if error:
            raise ExcelError(error)
        return results

    def run(self, macro: str, *arguments: object) -> Any:
        return self.app.macro(f"'{ADDIN_NAME}'!{macro}")(*arguments)

    def _send(self, request: Sequence[object]) -> Sequence[Any]:
        return self.run("Serve", *request)


class MacLink(Link):
    """Through a file in Excel's own folder, which is gone when the answer has been read."""

    @cached_property
    def _folder(self) -> str:
        return self.run("LinkFolder")

    def _send(self, request: Sequence[object]) -> Sequence[Any]:
        with tempfile.NamedTemporaryFile("w", dir=self._folder, prefix="cmcore-") as file:
            print("|".join(map(_spelled, request)), file=file, flush=True)
            path = Path(file.name)
            # xlwings' own call would give up on a large sheet after AppleScript's usual time.
            self.app.api.run_VB_macro(f"'{ADDIN_NAME}'!ServeFile", arg1=path.name, timeout=-1)
            line = path.read_text(encoding="ascii").rstrip("\n")
        if not line.startswith(_ANSWER):
            raise ExcelError("The add-in did not answer.")
        return list(_items(iter(line.removeprefix(_ANSWER).split("|"))))


def _spelled(item: Any) -> str:
    if isinstance(item, str):
        return "t" + re.sub(r"[^ -z]|\\", _escaped, item)
    if isinstance(item, bool):
        return f"b{item:d}"
    if isinstance(item, list):
        cells = (_spelled(cell) for column in zip(*item, strict=True) for cell in column)
        return "|".join([f"g{len(item)} {len(item[0])}", *cells])
    fraction, power = math.frexp(item)
    low, high = math.modf(2 * fraction * _HIGH)
    return f"n{high:.0f} {low * _LOW:.0f} {power - 1}"


def _escaped(letter: re.Match[str]) -> str:
    units = memoryview(letter[0].encode("utf-16", "surrogatepass")).cast("H")
    # The first unit is the byte order mark.
    return "".join(f"\\{unit:05}" for unit in units[1:])


def _items(words: Iterator[str]) -> Iterator[Any]:
    for word in words:
        if word.startswith("g"):
            height, width = map(int, word[1:].split())
            cells = [_value(next(words)) for _ in range(height * width)]
            yield [cells[row::height] for row in range(height)]
        else:
            yield _value(word)


def _value(word: str) -> Any:
    kind, rest = word[:1], word[1:]
    match kind:
        case "":
            return None
        case "t":
            units = re.sub(r"\\(\d{5})", lambda unit: chr(int(unit[1])), rest)
            return units.encode("utf-16", "surrogatepass").decode("utf-16", "surrogatepass")
        case "b":
            return rest == "1"
        case "e":
            return FIRST_ERROR + int(rest)
    high, low, power = map(int, rest.split())
    number = math.ldexp((high + low / _LOW) / _HIGH, power)
    if kind == "d":
        return _DAY_ZERO + timedelta(seconds=round(number * 86_400))
    return Decimal(number) if kind == "c" else number
