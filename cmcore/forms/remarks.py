"""All that experts write on their forms besides answers, and the sheet that keeps it.

Remarks are free text that may name people. They are no part of a `Study`, so no result has them.
"""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from cmcore.formats.cells import Cell, Unreadable, is_blank, text
from cmcore.sheets import styles
from cmcore.sheets.inputs import storable
from cmcore.sheets.page import Area, Page, Style

REMARKS = "Expert remarks"
# Not Expert and Item, which would make it look like a table of the study.
_HEADERS = ("From", "About", "Written in", "Remark")
_WIDTHS: list[float] = [14, 18, 26, 90]


class Remark(NamedTuple):
    """`item` is empty for a remark that stands in no question's row."""

    expert: str
    item: str
    where: str
    text: str


def text_of(cell: Cell) -> str:
    return cell.text if isinstance(cell, Unreadable) else text(cell)


def remarks_in(rows: Sequence[Sequence[Cell]]) -> list[Remark]:
    """Those on the sheet, as it is now. The analyst may have added columns to its right."""
    filled = (row for row in rows if not all(map(is_blank, row)))
    found = (Remark(*map(text_of, [*row, None, None, None][:4])) for row in filled)
    return [remark for remark in found if remark != _HEADERS]


def new_among(remarks: Iterable[Remark], earlier: Iterable[Remark]) -> list[Remark]:
    """A form that is collected twice adds nothing the second time."""

    def key(remark: Remark) -> tuple[str, ...]:
        return tuple(" ".join(storable(text(part)).split()) for part in remark)

    known = set(map(key, earlier))
    return list({key(r): r for r in remarks if key(r) not in known}.values())


def remarks_page(remarks: Sequence[Remark]) -> Page:
    rows = [_HEADERS, *([part or None for part in remark] for remark in remarks)]
    body = Style(styles.TEXT_FORMAT, wrap=True, vertical="top", align="left")
    return Page(
        REMARKS,
        list(rows),
        [Area(styles.HEADER, 1, width=len(_HEADERS))],
        widths=_WIDTHS,
        heights={**styles.wrapped_heights(rows, dict(enumerate(_WIDTHS)), 1), 1: 21},
        frozen=(1, 0),
        column_styles=[body] * len(_HEADERS),
        header_row=1,
        tab=styles.GREY,
    )
