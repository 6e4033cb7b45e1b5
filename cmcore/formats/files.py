"""From paths to grids, whatever the format."""

import logging
import os
import re
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from pathlib import Path

from cmcore.formats import excalibur
from cmcore.formats.anduryl import project_grids
from cmcore.formats.cells import Grid
from cmcore.formats.delimited import companions, csv_grid
from cmcore.problems import Place, refusal
from cmcore.study.inputs import FORM_SHEETS

MAX_FILE_SIZE = 200_000_000
WORKBOOKS = (".xlsx", ".xlsm")
TEXTS = (".csv", ".tsv", ".txt", ".dtt", ".rls", ".json")
# Only the first two can be edited as well.
SPREADSHEETS = (*WORKBOOKS, ".ods", ".xls")
_NOT_READ = (".xlsb", ".numbers")
# Hidden files, the lock files that spreadsheets leave, and a readme.
_NO_DATA = re.compile(r"\.|~\$|readme\.txt$", re.IGNORECASE)
_ENCODINGS = ("utf", "cp1252", "windows-1252", "ascii")
_PARTNERS = {".dtt": ".rls", ".rls": ".dtt"}

# A results workbook, a table set aside from one, or a file that is still being saved.
_OUR_NAME = re.compile(r".*\.results\.(xlsx|ods|\w+\.csv)|\.cmcore-.*", re.IGNORECASE)


# It would print a warning about an empty file.
logging.getLogger("bs4.dammit").addHandler(logging.NullHandler())


def load_grids(path: Path, every_sheet: bool = False, sheets: Collection[str] = ()) -> list[Grid]:
    """Of a workbook these `sheets`, or `every_sheet`, or else all that reading a study needs."""
    place, suffix = Place(str(path)), path.suffix.lower()
    try:
        if (size := path.stat().st_size) > MAX_FILE_SIZE:
            found = (
                f"The file has {size / 1e6:,.0f} MB, and the limit is {MAX_FILE_SIZE // 10**6} MB."
            )
            raise refusal(
                "too_large", found, "Check that it is the right file, or split the study.", place
            )
        if suffix in SPREADSHEETS:
            from cmcore.formats.xlsx import sheet_grids

            if sheets:
                return sheet_grids(path, set(sheets).intersection)
            return sheet_grids(path, sparingly=not every_sheet)
        if suffix in TEXTS or is_folder(path):
            return _text_grids(path.read_bytes(), str(path), suffix)
    except FileNotFoundError:
        raise refusal(
            "no_such_file", "There is no such file.", "Check its name and folder.", place
        ) from None
    except OSError as error:
        remedy = "Close it in other programs, and check that you may read it."
        raise refusal(
            "file_not_opened", f"The file cannot be opened ({error.strerror}).", remedy, place
        ) from error
    remedy = f"Use one of: {', '.join(SPREADSHEETS + TEXTS)}."
    if suffix in _NOT_READ:
        remedy = "Open it in Excel or LibreOffice, and save it as .xlsx."
    raise refusal(
        "unknown_format", f"cmcore does not read {suffix or 'such'} files.", remedy, place
    )


def study_files(paths: Iterable[str | Path]) -> list[Path]:
    """The files meant by these paths: a folder's own, and the other half of an EXCALIBUR pair."""
    files: list[Path] = []
    for path in map(Path, paths):
        if is_folder(path):
            files += [file for file in files_in(path) if not (is_output(file) or is_form(file))]
        else:
            files.append(path)
    files += _other_halves(files)
    files += [own for file in files for own in companions(file).values() if os.path.isfile(own)]  # noqa: PTH113
    return list({os.path.realpath(file): file for file in files}.values())


def passed_over(paths: Iterable[str | Path], files: Sequence[Path]) -> list[Path]:
    """The results and forms in these folders, given their `study_files`."""
    folders = filter(is_folder, map(Path, paths))
    taken = set(map(os.path.realpath, files))
    return [
        file for own in folders for file in files_in(own) if os.path.realpath(file) not in taken
    ]


def is_folder(path: Path) -> bool:
    return os.path.isdir(path)  # noqa: PTH112  `Path.is_dir` raises inside a closed folder.


def _other_halves(files: Sequence[Path]) -> list[Path]:
    """A .dtt and an .rls that are both named make a pair, whatever they are called."""
    names = {file.name.lower() for file in files}
    halves = [file for file in files if file.suffix.lower() in _PARTNERS]
    wanted = {file: file.stem.lower() + _PARTNERS[file.suffix.lower()] for file in halves}
    single = [file for file in halves if wanted[file] not in names]
    if len({file.suffix.lower() for file in single}) > 1:
        return []
    found = []
    for file in single:
        with suppress(OSError):
            beside = [
                other for other in file.parent.iterdir() if other.name.lower() == wanted[file]
            ]
            found += sorted(beside, key=lambda other: other.stem != file.stem)[:1]
    return found


def files_in(folder: Path) -> list[Path]:
    """With those of its subfolders. A folder that is closed to us counts, to be told."""
    found: list[Path] = []
    closed: list[OSError] = []
    for parent, folders, names in os.walk(folder, onerror=closed.append):
        folders[:] = [name for name in folders if not name.startswith(".")]
        files = (Path(parent, name) for name in names if not _NO_DATA.match(name))
        found += [f for f in files if f.suffix.lower() in SPREADSHEETS + TEXTS + _NOT_READ]
    return sorted(found + [Path(error.filename) for error in closed])


def _text_grids(data: bytes, file: str, suffix: str) -> list[Grid]:
    from bs4 import UnicodeDammit

    decoded = UnicodeDammit(data, user_encodings=["utf-8", "cp1252"])
    text, encoding = decoded.unicode_markup or "", decoded.original_encoding or ""
    if text and (decoded.contains_replacement_characters or not encoding.startswith(_ENCODINGS)):
        found = "The file is not in UTF-8, UTF-16 or Windows-1252, so its letters would be garbled."
        raise refusal("unknown_encoding", found, "Save it again as UTF-8.", Place(file))
    if suffix == ".json":
        return project_grids(text, file)
    if suffix == ".dtt" or (suffix == ".txt" and excalibur.is_answers(text)):
        return [excalibur.answers_grid(text, file)]
    if suffix == ".rls" or (suffix == ".txt" and excalibur.is_realizations(text)):
        return [excalibur.realizations_grid(text, file)]
    return [csv_grid(text, file)]


def is_output(path: Path) -> bool:
    if path.name != "summary.xlsx":
        return bool(_OUR_NAME.fullmatch(path.name))
    from cmcore.xlsx.summary import is_summary

    return is_summary(path)


def is_form(path: Path) -> bool:
    if path.suffix.lower() not in (".xlsx", ".ods"):
        return False
    from cmcore.formats.xlsx import sheet_names

    return sheet_names(path) == list(FORM_SHEETS)
