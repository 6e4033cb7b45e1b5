"""The way of a cell function to cmcore, which has a process of its own for them.

A thousand cells name the same tables, so cmcore keeps what it has read of a document for as long
as its `Reading` lasts. LibreOffice tells of an edit only after it has recalculated, so three
things end one: the end of the event in which it began, the notice of an edit, as by a macro, and
another sum in one of its tables, as under Goal Seek.
"""

from __future__ import annotations

from contextlib import suppress
from itertools import count
from typing import Any, ClassVar

import unohelper
from com.sun.star.sheet.CellFlags import DATETIME, FORMULA, STRING, VALUE
from com.sun.star.sheet.GeneralFunction import SUM
from com.sun.star.uno import RuntimeException
from com.sun.star.util import XModifyListener

from cmcore_calc import BUILT, Later, reading
from cmcore_calc.link import Broken, Link, waiting
from cmcore_calc.reading import Box

_FILLED = VALUE | DATETIME | STRING | FORMULA
_SECONDS_TO_START = 15
_AGAIN = "Press Ctrl+Shift+F9, or click Check."
_link, _numbers = Link(), count()
_readings: dict[str, Reading] = {}
_failed: dict[str, Any] = {}


class Reading(unohelper.Base, XModifyListener):
    """Its REQUESTS are what `cmcore.libreoffice.calls` asks."""

    REQUESTS = ("table", "constants", "formulas", "names")

    def __init__(self, document: Any, key: str) -> None:
        self.number, self.failure = next(_numbers), ""
        self._document, self._key = document, key
        self._tables: dict[tuple[int, ...], tuple[Any, Any, dict[str, Any]]] = {}
        document.addModifyListener(self)
        Later(self.end).post()

    def end(self, _: object = None) -> None:
        if _readings.get(self._key) is self:
            del _readings[self._key]
            with suppress(RuntimeException):
                self._document.removeModifyListener(self)

    modified = disposing = end

    def holds_for(self, place: tuple[int, ...]) -> bool:
        return place not in self._tables or _sum(self._tables[place][0]) == self._tables[place][1]

    def fetch(self, place: tuple[int, ...]) -> None:
        """Before cmcore is asked, since formulas in the table may call cell functions too."""
        if place not in self._tables:
            sheet, box = self._document.getSheets().getByIndex(place[0]), list(place[1:])
            used = reading.used_box(sheet)
            cells = reading.cells_in(sheet, reading.overlap(used, box) or box[:2] * 2)
            snapshot = reading.snapshot(self._document, sheet, used, box)
            self._tables[place] = cells, _sum(cells), snapshot
            if box[2] < sheet.getRangeAddress().EndRow:
                Surroundings.watch(self._document, sheet, place)

    def table(self, *place: int) -> dict[str, Any]:
        return self._tables[place][2]

    def constants(self, name: str, box: Box) -> dict[str, Any]:
        sheet = self._document.getSheets().getByName(name)
        # An empty cell that a formula names may lie beyond the used ones.
        bottom = min(box[2], max(box[0], reading.used_box(sheet)[2]))
        return reading.snapshot(self._document, sheet, [*box[:2], bottom, box[3]], None)

    def formulas(self, word: str) -> list[tuple[str, list[str]]]:
        """By sheet, those that have this word in them."""
        return [
            (sheet.getName(), [text for _, _, text in reading.formulas(sheet) if word in text])
            for sheet in self._document.getSheets()
        ]

    def names(self) -> dict[str, str]:
        names = self._document.NamedRanges
        referred = {name: names.getByName(name).getReferredCells() for name in names.ElementNames}
        return {name: cells.AbsoluteName for name, cells in referred.items() if cells}


class Surroundings(unohelper.Base, XModifyListener):
    """Recalculates when a cell is filled or emptied around a table that is not whole columns.

    cmcore refuses a range that cuts off its table, but such an edit would not call it.
    """

    _watched: ClassVar[dict[tuple[Any, ...], Surroundings]] = {}

    @classmethod
    def watch(cls, document: Any, sheet: Any, place: tuple[int, ...]) -> None:
        key = (document.getPropertyValue("RuntimeUID"), sheet.getName(), *place[1:])
        if key not in cls._watched:
            cls._watched[key] = cls(document, sheet, list(place[1:]), key)

    def __init__(self, document: Any, sheet: Any, box: Box, key: tuple[Any, ...]) -> None:
        self._document, self._sheet, self._key = document, sheet, key
        self._table = reading.cells_in(sheet, box)
        self._filled, self._look = self._filled_outside(), Later(self._compare)
        sheet.addModifyListener(self)

    def modified(self, _: object) -> None:
        self._look.post()

    def disposing(self, _: object) -> None:
        self._watched.pop(self._key, None)

    def _compare(self) -> None:
        with suppress(RuntimeException):
            before, self._filled = self._filled, self._filled_outside()
            if before != self._filled and self._document.isAutomaticCalculationEnabled():
                self._document.calculateAll()

    def _filled_outside(self) -> int:
        """Counted from their addresses, so that no formula is calculated."""
        inside = reading.boxes(self._table.queryContentCells(_FILLED))
        return _size(reading.boxes(self._sheet.queryContentCells(_FILLED))) - _size(inside)


def call(name: str, document: Any, *arguments: Any) -> Any:
    tables = BUILT["functions"][name]
    given = [
        _place(argument) if is_table else argument
        for is_table, argument in zip(tables, arguments)  # noqa: B905  Python 3.8 has no strict.
    ]
    places = [place for index, place in enumerate(given) if tables[index]]
    key = document.getPropertyValue("RuntimeUID")
    if key in _readings and not all(map(_readings[key].holds_for, places)):
        _readings[key].end()
    current = _readings.get(key) or _readings.setdefault(key, Reading(document, key))
    if not current.failure:
        for place in places:
            current.fetch(place)
        try:
            return _ask(current, name, given)
        except Broken as error:
            # The other cells of this recalculation do not wait for the same.
            current.failure, _failed[key] = " ".join(str(error).split()), document
    return ((f"{BUILT['error_mark']}{current.failure}",),)


def try_again() -> None:
    """Recalculate the workbooks in which a cell got no answer."""
    for key, document in list(_failed.items()):
        del _failed[key]
        with suppress(RuntimeException):
            if key in _readings:
                _readings[key].end()
            document.calculateAll()


@waiting()
def _ask(current: Reading, name: str, given: list[Any]) -> Any:
    # No job goes to a process that is still starting: its answer would come to another cell.
    if not _link.start(_SECONDS_TO_START):
        raise Broken(f"cmcore is still starting. {_AGAIN}")
    _link.begin("call", current.number, name, given)
    while True:
        if message := _link.receive():
            if message[0] == "done":
                return tuple(map(tuple, message[1]))
            _link.answer(current, message[0], message[1:])


def _place(cells: Any) -> tuple[int, ...]:
    address = cells.getRangeAddress()
    return (address.Sheet, *reading.box_of(address))


def _size(boxes: list[Box]) -> int:
    return sum((bottom - top + 1) * (right - left + 1) for top, left, bottom, right in boxes)


def _sum(cells: Any) -> float | None:
    """None if there is an error among them."""
    try:
        return cells.computeFunction(SUM)
    except RuntimeException:
        return None
