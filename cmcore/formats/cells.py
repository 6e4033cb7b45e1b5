"""Grids of cells, which every layout becomes, and a cell as an id, a number or a yes or no."""

import datetime
import math
import re
import unicodedata
from collections.abc import Collection, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from functools import cached_property

from cmcore.display.tables import Percentage
from cmcore.problems import Place
from cmcore.study.study import Source

UNSTORED_FORMULA = "a formula with no stored value"
_RECALCULATE = "Open the file in Excel or LibreOffice, recalculate (Ctrl+Shift+F9 in LibreOffice), "
_RECALCULATE += "and save it."

# EXCALIBUR's "no value". Numbers near these are values.
NO_VALUES = (-999.5, -999.6)
_FLAGS = dict.fromkeys(["yes", "y", "true", "1"], True) | dict.fromkeys(
    ["no", "n", "false", "0"], False
)
_INVISIBLE = dict.fromkeys(map(ord, "\ufeff\u200b"))
CURRENCY = re.compile(r"[$€£¥](?= ?[-−]?[.,]?\d)|(?<=\d)\s?[$€£¥]\s*$")
_EXPONENT = r"([eE][+-]?\d+)?"
_PLAIN = re.compile(rf"[+-]?(\d+(\.\d*)?|\.\d+){_EXPONENT}", re.ASCII)
_EITHER_WAY = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}", re.ASCII)
# By decimal mark: a number with the other mark, spaces or apostrophes between its thousands.
_WRITTEN_WITH = {
    mark: re.compile(
        rf"[+-]?(?=[{mark}]?\d)(\d*|[1-9]\d{{0,2}}([{other} '’]\d{{3}})+)([{mark}]\d*)?{_EXPONENT}",
        re.ASCII,
    )
    for mark, other in [(".", ","), (",", ".")]
}


@dataclass(frozen=True)
class Unreadable:
    """An error cell, or a formula that was never calculated. It must not pass for empty."""

    text: str


class EitherWay(float):
    """A number from text such as 1.250, which some write for `other`."""

    written: str

    @property
    def other(self) -> float:
        whole = float(_without_marks(self.written))
        return whole / 1000 if self == whole else whole


Cell = str | float | bool | datetime.date | datetime.time | datetime.timedelta | Unreadable | None


@dataclass(frozen=True)
class Grid:
    """`rows[0][0]` is A1. A text file has no sheet, and a row for each line.

    `delimiter` is that of a CSV file. A grid that is not `placed` has no cells or lines to name.

    Three fields are what a spreadsheet shows beyond values. A host fills those that it
    can tell, with rows and columns counted from 0, as in `rows`:
    `struck_cells` has (row, column) of each cell whose font is struck through (empty ones do no
    harm), `hidden_rows` the rows that are hidden or filtered out, and `hidden` is for the sheet.

    The user may have said which roles run `across`, and have given columns other headers.
    """

    file: str
    sheet: str
    rows: Sequence[Sequence[Cell]]
    delimiter: str = ""
    placed: bool = True
    # 0 where the header row is not in the file, as in an .rls.
    first_line: int = 1
    struck_cells: Collection[tuple[int, int]] = frozenset()
    hidden_rows: Collection[int] = frozenset()
    hidden: bool = False
    across: Collection[str] = frozenset()
    former_headers: Mapping[int, str] = field(default_factory=dict)

    @cached_property
    def struck(self) -> frozenset[tuple[int, int]]:
        return frozenset(self.struck_cells)

    def place(self, row: int | None = None, *columns: int) -> Place:
        """Rows and columns count from 0 here."""
        if row is None or not self.placed:
            return Place(self.file, self.sheet if self.placed else "")
        return Place(
            self.file, self.sheet, row + self.first_line, tuple(column + 1 for column in columns)
        )

    def source(self, row: int, columns: Mapping[Hashable, int]) -> Source:
        """`columns` count from 1, as they are shared by all the rows of a table."""
        if not self.placed:
            return Source(self.file, "", None, {})
        return Source(self.file, self.sheet, row + self.first_line, columns)


def is_blank(cell: Cell) -> bool:
    return cell is None or (isinstance(cell, str) and not cell.strip())


class BadCell(Exception):
    """`what` the cell holds, to follow "is"; and the remedy."""

    def __init__(self, what: str, remedy: str) -> None:
        super().__init__(what, remedy)
        self.what, self.remedy = what, remedy


def folded(text: str) -> str:
    """What is left when letter case and stray spaces do not count."""
    return " ".join(unicodedata.normalize("NFC", text).translate(_INVISIBLE).split()).casefold()


def text(cell: Cell) -> str:
    """The number 1 is the text `1`."""
    if isinstance(cell, str):
        return cell.translate(_INVISIBLE).strip()
    if isinstance(cell, Unreadable):
        raise _wrong(cell, "")
    if isinstance(cell, bool):
        return str(cell).upper()
    if isinstance(cell, float):
        return f"{cell:.15g}"
    return "" if cell is None else str(cell).removesuffix(" 00:00:00")


def identifier(cell: Cell) -> str:
    if not isinstance(cell, str | int | float | Unreadable | None):
        remedy = (
            "A spreadsheet turns an id such as 1-2 into a date: format it as Text and retype it."
        )
        raise _wrong(cell, remedy)
    return text(cell)


def looks_numeric(cell: Cell) -> bool:
    if isinstance(cell, str):
        return bool(_marks(_digits(CURRENCY.sub("", cell, 1))))
    return isinstance(cell, int | float)


def flag(cell: Cell) -> bool | None:
    if is_blank(cell):
        return None
    if (value := _FLAGS.get(text(cell).lower())) is None:
        raise _wrong(cell, "Use yes or no.")
    return value


class Numbers:
    """Reads a table's numbers. Where text such as 1,234 may mean two, the other cells settle it.

    The text `12%` is a `Percentage`, as a cell with that format is.
    """

    def __init__(self, cells: Iterable[Cell] = (), delimiter: str = "") -> None:
        self._cells, self._delimiter = cells, delimiter

    def __call__(self, cell: Cell) -> float | None:
        value: float | None
        if type(cell) in (float, Percentage):
            value = cell  # type: ignore[assignment]
        elif isinstance(cell, str):
            value = self._parsed(cell)
        elif isinstance(cell, int | float) and not isinstance(cell, bool):
            value = float(cell) if abs(cell) < 1e308 else math.inf
        elif cell is None:
            return None
        else:
            raise _wrong(cell, "Enter a number, in a cell that is formatted as one.")
        if value is not None and not math.isfinite(value):
            raise _wrong(cell, "Enter a finite number.")
        return value

    @property
    def has_decimal_commas(self) -> bool:
        return self._decimal_marks == {","}

    def _parsed(self, cell: str) -> float | None:
        if _EITHER_WAY.fullmatch(cell):
            is_decimal = self._mark(cell) in cell
            number = EitherWay(cell.replace(",", ".") if is_decimal else _without_marks(cell))
            number.written = cell
            return number
        if _PLAIN.fullmatch(cell):
            return float(cell)
        written = _tidied(cell)
        # R and pandas write these for an empty cell.
        if not written or (self._delimiter and written in ("NA", "NaN", "nan")):
            return None
        if written.startswith("#"):
            raise _wrong(Unreadable(written), "")
        if _EITHER_WAY.fullmatch(written):
            return self._parsed(written)
        digits = _digits(cell)
        marks = [self._mark(digits)] if _EITHER_WAY.fullmatch(digits) else _marks(digits)
        if not marks:
            raise _wrong(cell, "Enter just the number, or leave the cell empty.")
        plain = re.sub(rf"[^\deE+\-{marks[0]}]", "", digits).replace(",", ".")
        if digits == written:
            return float(plain)
        mantissa, e, exponent = plain.lower().partition("e")
        return Percentage(f"{Decimal(mantissa).scaleb(-2):f}{e}{exponent}")

    def _mark(self, cell: str) -> str:
        seen = self._decimal_marks
        if len(seen) == 1:
            return next(iter(seen))
        if "." in cell and (not seen and self._delimiter not in (";", "\t")):
            return "."
        whole, decimal = _without_marks(cell), cell.replace(",", ".")
        raise BadCell(
            f"{cell!r}, which may mean {whole} or {decimal}, and nothing else settles it",
            f"Write {whole}, or {decimal}0.",
        )

    @cached_property
    def _decimal_marks(self) -> set[str]:
        texts = {cell for cell in self._cells if isinstance(cell, str)}
        texts = {_digits(CURRENCY.sub("", cell)) for cell in texts if not cell.isdigit()}
        return {marks[0] for marks in map(_marks, texts) if len(marks) == 1}


def unambiguous(number: float, as_percent: bool = False) -> str:
    """Text that reads back as this very number: 1.234 is `1.2340`, as some write it for 1234."""
    digits = f"{Decimal(repr(number)).scaleb(2):f}" if as_percent else repr(number)
    return digits + "0" * bool(_EITHER_WAY.fullmatch(digits)) + "%" * as_percent


def _without_marks(digits: str) -> str:
    return digits.replace(".", "").replace(",", "")


def _tidied(cell: str) -> str:
    return " ".join(text(cell).split()).replace("−", "-")


def _digits(cell: str) -> str:
    """Without a percent sign."""
    return _tidied(cell).removesuffix("%").rstrip()


def _marks(written: str) -> list[str]:
    """The decimal marks under which this is a number."""
    return [mark for mark, pattern in _WRITTEN_WITH.items() if pattern.fullmatch(written)]


def _wrong(cell: Cell, remedy: str) -> BadCell:
    if isinstance(cell, Unreadable):
        if cell.text == UNSTORED_FORMULA:
            return BadCell(cell.text, _RECALCULATE)
        return BadCell(f"the error {cell.text}", "Mend its formula, or clear the cell.")
    if isinstance(cell, str):
        return BadCell(f"the text {cell[:60]!r}", remedy)
    if isinstance(cell, int | float):
        return BadCell(text(cell) if abs(cell) < 1e308 else "too large", remedy)
    return BadCell(f"the date or time {text(cell)}", remedy)
