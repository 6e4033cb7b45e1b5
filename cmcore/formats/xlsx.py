"""A workbook's sheets as grids, and a study as a workbook."""

import warnings
import zipfile
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path

from cmcore.formats.cells import Grid
from cmcore.formats.draft import Draft, Files, fit_cells
from cmcore.formats.other_workbooks import Sheets, ods_sheets, xls_sheets
from cmcore.formats.tabular.headers import ROWS_SEARCHED
from cmcore.formats.tabular.sheets import (
    holds_a_list,
    is_fixed_sheet,
    is_input_sheet,
    is_our_layout,
    is_users_own,
)
from cmcore.formats.xlsx_sheets import xlsx_sheets
from cmcore.problems import Place, Problem, StudyError, errors_in, refusal
from cmcore.sheets.layout import MARK_ROW
from cmcore.study.checks import study_problems

MAX_UNPACKED_SHEET = 400_000_000
MAX_UNPACKED_OTHER = 100_000_000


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
            every = {".xls": xls_sheets, ".ods": ods_sheets}.get(suffix, xlsx_sheets)(file, place)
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


def workbook_files(draft: Draft, problems: Sequence[Problem] | None) -> Files:
    from cmcore.xlsx.workbook import write_workbook

    fit_cells(draft)
    if problems is None:
        problems = errors_in(study_problems(draft.study))
    return {draft.path: partial(write_workbook, study=draft.study, problems=problems)}
