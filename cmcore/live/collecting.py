"""Collected answers and remarks, entered in the open study. Only empty cells are filled."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import cache

from cmcore.formats.cells import Cell, Grid, Percentage, folded, is_blank
from cmcore.formats.reading import read_grids
from cmcore.forms.entering import Cells, entries_for, further_remarks, require_same
from cmcore.forms.merging import Collected
from cmcore.forms.remarks import REMARKS, remarks_page
from cmcore.live.host import Book
from cmcore.live.workbook import OpenStudy
from cmcore.problems import Place, refusal
from cmcore.sheets import styles
from cmcore.sheets.layout import SHEET_ROWS
from cmcore.sheets.page import Area, Style
from cmcore.study.inputs import ASSESSMENTS, RATIONALE, SETTINGS
from cmcore.study.study import Study
from cmcore.xlsx.package import CannotEdit, Entry

_PLAIN, _PERCENT = Style("General"), Style("0.00%")


def enter_collected(live: OpenStudy, old: Study, collected: Collected) -> None:
    """Nothing is written unless the sheets will then read as the merged study."""
    book, grids = live.book, {grid.sheet: grid for grid in live.grids.values()}
    formulas = cache(book.formulas)
    try:
        answers = live.grids[ASSESSMENTS.name].sheet
        entries = entries_for(old, collected, live.grids.get, formulas(answers))
        if entries.last_row + entries.new_rows > SHEET_ROWS:
            raise CannotEdit("Assessments has no room for more rows")
        for sheet, cells in entries.cells.items():
            if folded(sheet) != folded(SETTINGS):
                _require_empty(grids[sheet], formulas(sheet), cells)
        after = [_with_cells(grid, entries.cells.get(name, {})) for name, grid in grids.items()]
        require_same(read_grids(after).study, collected.study)
    except CannotEdit as why:
        found = f"The answers cannot be added to this workbook: {why}. Nothing has changed."
        remedy = "Mend that, or use Export to make a plain workbook, and collect into that one."
        raise refusal("no_place_for_answers", found, remedy, Place(book.name)) from None
    # In LibreOffice and on a Mac the analyst can go on typing, or sort the rows, during a click.
    if any(book.read(name).rows != grid.rows for name, grid in grids.items()):
        found = "The study was edited while the forms were read, so no answer was added."
        raise refusal("edited_meanwhile", found, "Click Collect again.", Place(book.name))
    # Settings first, so that a sheet that turns out to be protected leaves no round in format 1.
    for sheet in sorted(entries.cells, key=lambda sheet: folded(sheet) != folded(SETTINGS)):
        _write(book, sheet, entries.cells[sheet])
        _mend_formats(book, sheet, entries.cells[sheet])
    for (row, column), added in entries.added.items():
        looks = [Area(styles.HEADER, row, column)]
        if added is RATIONALE:
            looks.append(Area(Style(wrap=True), row + 1, column, max(entries.cells[answers]) - row))
        book.paint(entries.sheet, looks, {column: added.width})
    if sheet := next((name for name in book.sheet_names() if folded(name) == folded(REMARKS)), ""):
        _write(book, sheet, further_remarks(collected.remarks, book.read(sheet).rows))
    elif collected.remarks:
        book.add_sheet(REMARKS)
        book.replace(REMARKS, remarks_page(collected.remarks))


def _require_empty(grid: Grid, formulas: Mapping[tuple[int, int], str], cells: Cells) -> None:
    for row, own in cells.items():
        for column in own:
            if (row - 1, column - 1) in formulas or not is_blank(_at(grid, row, column)):
                raise CannotEdit(f"{grid.place(row - 1, column - 1)} is in the way")


def _at(grid: Grid, row: int, column: int) -> Cell:
    line = grid.rows[row - 1] if row <= len(grid.rows) else ()
    return line[column - 1] if column <= len(line) else None


def _shown(entry: Entry) -> str | float | None:
    is_percentage = entry.as_percent and isinstance(entry.value, float)
    return Percentage(entry.value or 0) if is_percentage else entry.value


def _with_cells(grid: Grid, cells: Cells) -> Grid:
    rows = [*grid.rows, *[()] * (max(cells, default=0) - len(grid.rows))]
    for row, own in cells.items():
        line = rows[row - 1] = [*rows[row - 1], *[None] * (max(own) - len(rows[row - 1]))]
        for column, entry in own.items():
            line[column - 1] = _shown(entry)
    return replace(grid, rows=rows)


def _write(book: Book, sheet: str, cells: Cells) -> None:
    for area in _blocks(cells, Style()):
        rows = [
            [cells[row][n].value for n in range(area.column, area.column + area.width)]
            for row in range(area.row, area.row + area.height)
        ]
        book.write(sheet, rows, area.row, area.column)


def _mend_formats(book: Book, sheet: str, cells: Cells) -> None:
    """An empty cell hides its format, under which 12 may now show as 1200%, or as a date."""
    grid = book.read(sheet)
    wrong: dict[Style, Cells] = {_PLAIN: {}, _PERCENT: {}}
    for row, own in cells.items():
        for column, entry in own.items():
            if isinstance(entry.value, float):
                cell = _at(grid, row, column)
                if (
                    not isinstance(cell, int | float)
                    or isinstance(cell, Percentage) != entry.as_percent
                ):
                    wrong[_PERCENT if entry.as_percent else _PLAIN].setdefault(row, {})[column] = (
                        entry
                    )
    if areas := [area for style, own in wrong.items() for area in _blocks(own, style)]:
        book.paint(sheet, areas, {})
        # A cell that was formatted as text may have taken the number for text.
        for again in wrong.values():
            _write(book, sheet, again)


def _blocks(cells: Cells, style: Style) -> Iterator[Area]:
    """Rectangles that cover just these cells: each call to the spreadsheet is slow."""
    growing: dict[tuple[int, int], Area] = {}
    for row in sorted(cells):
        columns = sorted(cells[row])
        starts = [n for n in columns if n - 1 not in cells[row]]
        ends = [n for n in columns if n + 1 not in cells[row]]
        for span in zip(starts, ends, strict=True):
            area = growing.get(span)
            if area and area.row + area.height == row:
                growing[span] = area._replace(height=area.height + 1)
                continue
            if area:
                yield area
            growing[span] = Area(style, row, span[0], 1, span[1] - span[0] + 1)
    yield from growing.values()
