"""A page's cells as the XML of a sheet.

openpyxl writes all the rest of a workbook. Its own cell writer rounds a float to 16 digits where
some need 17, stores no value with a formula (which Protected View then shows as empty), and is
ten times slower than this.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from html import escape
from itertools import zip_longest

from cmcore.problems import column_letters
from cmcore.sheets.page import Cell, Formula, Page
from cmcore.sheets.study_rows import storable

# Excel reads _x0041_ in a file as the letter A, but not if it is split over two runs of text.
_LOOKS_ESCAPED = re.compile("(?<=_)(?=x[0-9A-Fa-f]{4}_)")
_TALLEST_ROW = 409


def sheet_data(page: Page, style_ids: Mapping[int, Sequence[int]]) -> Iterator[str]:
    """`style_ids` gives a style for each column, at row 1 and at each row where they change."""
    letters = [column_letters(n) for n in range(1, len(style_ids[1]) + 1)]
    yield "<sheetData>"
    for row, cells in enumerate(page.rows, 1):
        if row in style_ids:
            ids = style_ids[row]
        height = page.heights.get(row)
        size = f' ht="{min(height, _TALLEST_ROW)}" customHeight="1"' if height else ""
        content = [
            f'<c r="{letter}{row}" s="{id_}"{_content(cell, letter, row)}'
            for letter, id_, cell in zip_longest(letters, ids, cells)
            if id_ or cell is not None
        ]
        yield f'<row r="{row}"{size}>{"".join(content)}</row>'
    yield "</sheetData>"


def _content(cell: Cell, letter: str, row: int) -> str:
    """The rest of a cell's element, after its address and style."""
    if isinstance(cell, str):
        return _text(cell)
    if isinstance(cell, Formula):
        array = f' t="array" ref="{letter}{row}"' if cell.array else ""
        kind = ' t="str"' if isinstance(cell.value, str) else ""
        stored = "" if cell.value is None else f"<v>{_escaped(str(cell.value))}</v>"
        return f"{kind}><f{array}>{escape(cell.text[1:], quote=False)}</f>{stored}</c>"
    if cell is None or cell != cell:
        return "/>"
    if isinstance(cell, bool):
        return f' t="b"><v>{cell:d}</v></c>'
    # A sheet has no infinity: as text it can be seen and mended.
    return f"><v>{cell}</v></c>" if cell - cell == 0 else _text(str(cell))


@lru_cache(maxsize=8192)
def _text(text: str) -> str:
    runs = [f'<t xml:space="preserve">{run}</t>' for run in _LOOKS_ESCAPED.split(_escaped(text))]
    content = runs[0] if len(runs) == 1 else "".join(f"<r>{run}</r>" for run in runs)
    return f' t="inlineStr"><is>{content}</is></c>'


def _escaped(text: str) -> str:
    return escape(storable(text), quote=False)
