"""From paths to grids, whatever the format."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from cmcore.formats import excalibur
from cmcore.formats.anduryl import project_grids
from cmcore.formats.assembly import INPUT_SHEETS
from cmcore.formats.cells import folded
from cmcore.formats.delimited import csv_grid
from cmcore.formats.grid import Grid
from cmcore.problems import Place, refusal
from cmcore.sheets.inputs import ASSESSMENTS

MAX_FILE_SIZE = 200_000_000
WORKBOOKS = (".xlsx", ".xlsm")
TEXTS = (".csv", ".tsv", ".txt", ".dtt", ".rls", ".json")
OTHER_WORKBOOKS = (".xls", ".xlsb", ".ods", ".numbers")
_PARTNERS = {".dtt": ".rls", ".rls": ".dtt"}


def load_grids(path: Path, every_sheet: bool = False) -> list[Grid]:
    """Of a workbook with an Assessments sheet only the input sheets, unless `every_sheet`."""
    place, suffix = Place(str(path)), path.suffix.lower()
    try:
        if (size := path.stat().st_size) > MAX_FILE_SIZE:
            found = (
                f"The file has {size / 1e6:,.0f} MB, and the limit is {MAX_FILE_SIZE // 10**6} MB."
            )
            raise refusal(found, "Check that it is the right file, or split the study.", place)
        if suffix in WORKBOOKS:
            from cmcore.formats.xlsx import sheet_grids

            return sheet_grids(path, list if every_sheet else input_sheets)
        if suffix in TEXTS:
            return _text_grids(path.read_bytes(), str(path), suffix)
    except FileNotFoundError:
        raise refusal("There is no such file.", "Check its name and folder.", place) from None
    except OSError as error:
        remedy = "Close it in other programs, and check that you may read it."
        raise refusal(f"The file cannot be opened ({error.strerror}).", remedy, place) from error
    remedy = f"Use one of: {', '.join(WORKBOOKS + TEXTS)}."
    if suffix in OTHER_WORKBOOKS:
        remedy = "Open it in Excel or LibreOffice, and save it as .xlsx."
    raise refusal(f"cmcore does not read {suffix or 'such'} files.", remedy, place)


def input_sheets(names: Sequence[str]) -> list[str]:
    """Beside an Assessments sheet, all others are results or the user's own."""
    if folded(ASSESSMENTS.name) in map(folded, names):
        return [name for name in names if folded(name) in INPUT_SHEETS]
    return list(names)


def study_files(paths: Iterable[str | Path]) -> list[Path]:
    """The files meant by these paths: a folder's own, and the other half of an EXCALIBUR pair."""
    files = [
        file for path in map(Path, paths) for file in (files_in(path) if path.is_dir() else [path])
    ]
    suffixes = {file.suffix.lower() for file in files}
    for file in list(files):
        wanted = _PARTNERS.get(file.suffix.lower())
        if wanted and wanted not in suffixes and file.is_file():
            name = (file.stem + wanted).lower()
            beside = [other for other in file.parent.iterdir() if other.name.lower() == name]
            files += sorted(beside, key=lambda other: other.stem != file.stem)[:1]
    return list({file.resolve(): file for file in files}.values())


def files_in(folder: Path) -> list[Path]:
    """Not hidden ones, nor the lock files that spreadsheets leave."""
    return [
        file
        for file in sorted(folder.rglob("*"))
        if file.suffix.lower() in WORKBOOKS + TEXTS + OTHER_WORKBOOKS
        and not any(part.startswith((".", "~$")) for part in file.relative_to(folder).parts)
        and file.is_file()
    ]


def _text_grids(data: bytes, file: str, suffix: str) -> list[Grid]:
    from bs4 import UnicodeDammit

    text = UnicodeDammit(data, user_encodings=["utf-8", "cp1252"]).unicode_markup or ""
    if suffix == ".json":
        return project_grids(text, file)
    if suffix == ".dtt" or (suffix == ".txt" and excalibur.is_answers(text)):
        return [excalibur.answers_grid(text, file)]
    if suffix == ".rls" or (suffix == ".txt" and excalibur.is_realizations(text)):
        return [excalibur.realizations_grid(text, file)]
    return [csv_grid(text, file)]
