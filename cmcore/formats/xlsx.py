"""A workbook's sheets as grids, and a study as a workbook."""

import io
import re
import warnings
import zipfile
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import IO, Any

from openpyxl.reader.excel import ExcelReader
from openpyxl.styles.numbers import BUILTIN_FORMATS, BUILTIN_FORMATS_MAX_SIZE
from openpyxl.worksheet._reader import FORMULA_TAG, VALUE_TAG, WorkSheetParser

from cmcore.formats.cells import UNSTORED_FORMULA, Cell, Grid, Percentage, Unreadable
from cmcore.formats.draft import Draft, Files, fit_cells
from cmcore.formats.other_workbooks import Sheets, ods_sheets, require_room, xls_sheets
from cmcore.formats.tabular.headers import ROWS_SEARCHED
from cmcore.formats.tabular.sheets import (
    holds_a_list,
    is_fixed_sheet,
    is_input_sheet,
    is_our_layout,
    is_users_own,
)
from cmcore.problems import Place, Problem, StudyError, errors_in, refusal
from cmcore.sheets.layout import MARK_ROW
from cmcore.study.checks import study_problems
from cmcore.xlsx.package import shows_percentage

MAX_UNPACKED_SHEET = 400_000_000
MAX_UNPACKED_OTHER = 100_000_000
# Formatting a whole column can store a million empty rows, which would take a minute to parse.
_EMPTY_CELL = rb'<c r="[^<>]*(?:/>|></c>)'
_EMPTY_ROWS = re.compile(rb'<row r="[^<>]*(?:/>|>(?:%b)*+</row>)' % _EMPTY_CELL)


def sheet_grids(
    path: Path, choose: Callable[[Sequence[str]], Collection[str]] = list, sparingly: bool = False
) -> list[Grid]:
    """The sheets that `choose` picks from all the names. The others are never parsed.

    `sparingly` leaves out what reading a study has no use for, such as the results.
    """
    place = Place(str(path))
    with path.open("rb") as file, warnings.catch_warnings(action="ignore"):
        try:
            suffix = path.suffix.lower()
            if suffix != ".xls":
                _require_bounded(zipfile.ZipFile(file), place)
            file.seek(0)
            every = {".xls": xls_sheets, ".ods": ods_sheets}.get(suffix, _xlsx_sheets)(file, place)
            wanted = choose(list(every))
            sheets = {name: grid for name, grid in every.items() if name in wanted}
            if sparingly and is_our_layout(list(sheets)):
                return list(_needed_grids(sheets))
            return [grid(None) for grid in sheets.values()]
        except (StudyError, MemoryError):
            raise
        # A damaged file fails in zipfile, the XML parser or a library, in any way at all.
        except Exception as error:
            raise refusal(
                "damaged_file",
                f"The file is not a workbook that can be read ({error}).",
                "If it has a password, or is damaged, open it in Excel and save a plain .xlsx.",
                place,
            ) from error


def _xlsx_sheets(file: IO[bytes], place: Place) -> Sheets:
    reader = ExcelReader(file, read_only=True, data_only=True, keep_links=False)
    reader.read()
    return {sheet.title: partial(_grid, sheet, place) for sheet in reader.wb.worksheets}


def _needed_grids(sheets: Sheets) -> Iterator[Grid]:
    """Of the user's own sheets, which may be huge, the top is enough unless it heads a list."""
    for name, grid in sheets.items():
        if is_input_sheet(name):
            yield grid(None)
        elif not is_fixed_sheet(name) and is_users_own(grid(MARK_ROW)):
            top = grid(ROWS_SEARCHED)
            yield grid(None) if holds_a_list(top) else top


def sheet_names(path: Path) -> list[str]:
    """Empty if the workbook cannot be read: reading it tells why."""
    found: list[str] = []

    def choose_none(names: Sequence[str]) -> list[str]:
        found.extend(names)
        return []

    with suppress(OSError, StudyError):
        sheet_grids(path, choose_none)
    return found


def _require_bounded(archive: zipfile.ZipFile, place: Place) -> None:
    """zipfile never unpacks more than a part declares."""
    for part in archive.infolist():
        limit = MAX_UNPACKED_SHEET if "worksheets/" in part.filename else MAX_UNPACKED_OTHER
        if part.file_size > limit and part.filename.endswith((".xml", ".rels")):
            size = f"{part.file_size / 1e6:,.0f} MB, and the limit is {limit / 1e6:,.0f} MB"
            found = f"The workbook's part {part.filename} unpacks to {size}."
            raise refusal("too_large", found, "Copy the study's cells into a new workbook.", place)


class _Parser(WorkSheetParser):
    """With stored values only, openpyxl gives errors as text and uncalculated formulas as empty."""

    percent_styles: Collection[int] = ()

    def parse_cell(self, element: Any) -> Any:
        cell: Any = super().parse_cell(element)
        if cell["data_type"] == "e":
            cell["value"] = Unreadable(cell["value"] or "#ERROR")
        elif cell["value"] is None and element.find(FORMULA_TAG) is not None:
            gave_empty_text = element.get("t") == "str" and element.find(VALUE_TAG) is not None
            cell["value"] = None if gave_empty_text else Unreadable(UNSTORED_FORMULA)
        elif cell["style_id"] in self.percent_styles and type(cell["value"]) in (int, float):
            cell["value"] = Percentage(cell["value"])
        return cell


def _struck_styles(book: Any) -> set[int]:
    """openpyxl has no public table of styles, and a cell object for each cell is slow."""
    fonts = {n for n, font in enumerate(book._fonts) if font.strike}
    return {n for n, style in enumerate(book._cell_styles) if style.fontId in fonts}


def _percent_styles(book: Any) -> set[int]:
    """From openpyxl's private tables, as `_struck_styles` is."""
    formats = BUILTIN_FORMATS | dict(enumerate(book._number_formats, BUILTIN_FORMATS_MAX_SIZE))
    shown = (formats.get(style.numFmtId, "") for style in book._cell_styles)
    return {n for n, code in enumerate(shown) if shows_percentage(code)}


def _grid(sheet: Any, place: Place, last_row: int | None = None) -> Grid:
    """By each cell's own address: the dimensions that a sheet states are often stale.

    openpyxl takes no parser of ours, so this feeds one the private parts that it gives its own.
    """
    book = sheet.parent
    xml = sheet._get_source()
    if last_row is None:
        with xml:
            xml = io.BytesIO(_EMPTY_ROWS.sub(b"", xml.read()))
    parser = _Parser(
        xml,
        sheet._shared_strings,
        data_only=True,
        epoch=book.epoch,
        date_formats=book._date_formats,
        timedelta_formats=book._timedelta_formats,
    )
    parser.percent_styles = _percent_styles(book)
    rows: list[Sequence[Cell]] = []
    count, struck_styles, struck = 0, _struck_styles(book), set[tuple[int, int]]()
    parsed: Any = parser.parse()
    for number, cells in parsed:
        if last_row and number > last_row:
            break
        if struck_styles:
            struck |= {
                (number - 1, c["column"] - 1) for c in cells if c["style_id"] in struck_styles
            }
        if filled := {cell["column"]: cell["value"] for cell in cells if cell["value"] is not None}:
            count += (width := max(filled))
            require_room(count, number, place, sheet.title)
            rows += [()] * (number - len(rows))
            rows[number - 1] = [filled.get(column) for column in range(1, width + 1)]
    hidden_rows = {
        int(number) - 1
        for number, attributes in parser.row_dimensions.items()
        if attributes.get("hidden") in ("1", "true")
    }
    return Grid(
        place.file,
        sheet.title,
        rows,
        struck_cells=struck,
        hidden_rows=hidden_rows,
        hidden=sheet.sheet_state != "visible",
    )


def workbook_files(draft: Draft, problems: Sequence[Problem] | None) -> Files:
    from cmcore.xlsx.workbook import write_workbook

    fit_cells(draft)
    if problems is None:
        problems = errors_in(study_problems(draft.study))
    return {draft.path: partial(write_workbook, study=draft.study, problems=problems)}
