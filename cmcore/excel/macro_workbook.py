"""Turn a study workbook into one with buttons on its Start sheet."""

import re
import tempfile
import zipfile
from pathlib import Path

from pyopenvba import ExcelFile
from pyopenvba.apps.excel import ExcelApplication

from cmcore.excel import crlf, source
from cmcore.live.buttons import BUTTONS
from cmcore.sheets.start import BUTTONS_CELL, START

# In the order of the work.
_ON_START = (
    "new_study",
    "import_study",
    "prepare_grid",
    "check",
    "compute",
    "robustness",
    "export_study",
    "self_test",
)
# By label, the name of each one's macro.
SHEET_BUTTONS = {
    BUTTONS[key].label: "Press" + re.sub(r"\W", "", BUTTONS[key].label.title()) for key in _ON_START
}
_WIDTH, _HEIGHT, _GAP = 130, 26, 6
_FONT = rb'<font face="Calibri" size="220" color="#000000">\2</font>'
_PLACING_ROWS = 50
_CELLS = re.compile(rb"<sheetData>.*</sheetData>|<sheetData ?/>", re.DOTALL)
_RELATIONSHIPS = b'xmlns:r="http://schemas.openxmlformats.org/officeDocument/2006/relationships" '
_PLAIN_TYPE = b"application/vnd.openxmlformats-officedocument.spreadsheetml.sheet.main+xml"
_MACRO_TYPE = b"application/vnd.ms-excel.sheet.macroEnabled.main+xml"


def add_buttons(xlsx: Path, xlsm: Path) -> None:
    """Write `xlsx` to `xlsm` with the buttons and their macros. All else stays as it is."""
    original = _parts(xlsx)
    with tempfile.TemporaryDirectory() as scratch:
        # pyopenvba goes by the extension, and `xlsm` may be a temporary name.
        hollow, drawn, filled, done = (Path(scratch, f"{step}.xlsm") for step in "abcd")
        # It also recalculates and rewrites every cell that it sees, so it is shown none.
        _pack(hollow, {name: _hollowed(name, data) for name, data in original.items()})
        _draw_buttons(hollow, drawn)
        _pack(filled, _refilled(_parts(drawn), original))
        with ExcelFile(filled) as workbook:
            workbook.add_vba_project()
            workbook.vba_project().add_module("SheetButtons", crlf(_macros()))
            workbook.save(done)
        Path(xlsm).write_bytes(done.read_bytes())


def _macros() -> str:
    pairs = zip(_ON_START, SHEET_BUTTONS.values(), strict=True)
    subs = (f'\nPublic Sub {macro}()\n    Press "{key}"\nEnd Sub\n' for key, macro in pairs)
    return source("SheetButtons.bas") + "".join(subs)


def _parts(path: Path) -> dict[str, bytes]:
    with zipfile.ZipFile(path) as package:
        return {name: package.read(name) for name in package.namelist()}


def _pack(path: Path, parts: dict[str, bytes]) -> None:
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as package:
        for name, data in parts.items():
            package.writestr(name, data)


def _is_sheet(name: str) -> bool:
    return name.startswith("xl/worksheets/sheet")


def _hollowed(name: str, data: bytes) -> bytes:
    if name == "[Content_Types].xml":
        return data.replace(_PLAIN_TYPE, _MACRO_TYPE)
    if not _is_sheet(name):
        return data
    # The first rows stay for their heights, by which the buttons are placed.
    rows = re.findall(rb"<row [^>]*?(?=/?>)", data)[:_PLACING_ROWS]
    return _CELLS.sub(
        b"<sheetData>" + b"".join(row + b"/>" for row in rows) + b"</sheetData>", data
    )


def _refilled(drawn: dict[str, bytes], original: dict[str, bytes]) -> dict[str, bytes]:
    parts = drawn | {name: data for name, data in original.items() if _is_sheet(name)}
    (name,) = (name for name in drawn if _is_sheet(name) and b"<controls>" in drawn[name])
    head, tail = _CELLS.split(drawn[name])
    head = re.sub(rb"<dimension [^>]*>", b"", head)
    # pyopenvba uses this prefix without declaring it.
    if b"xmlns:r=" not in head:
        head = head.replace(b"<worksheet ", b"<worksheet " + _RELATIONSHIPS, 1)
    # Excel writes each label inside a font, and LibreOffice shows none that is not.
    for drawing in (part for part in drawn if part.endswith(".vml") and part not in original):
        parts[drawing] = re.sub(rb"(<div [^>]*>)([^<]+)", rb"\1" + _FONT, drawn[drawing])
    return parts | {name: head + _CELLS.findall(original[name])[0] + tail}


def _draw_buttons(path: Path, drawn: Path) -> None:
    excel = ExcelApplication.open(path, with_vba=False)
    start = excel.sheet(START)
    corner = start.sheet.vba_get("Range", [BUTTONS_CELL])
    left, top = (float(corner.vba_get(side)) for side in ("Left", "Top"))
    for position, (label, macro) in enumerate(SHEET_BUTTONS.items()):
        start.add_button(
            name=label,
            text=label,
            macro=macro,
            left=left,
            top=top + position * (_HEIGHT + _GAP),
            width=_WIDTH,
            height=_HEIGHT,
        )
    excel.save(drawn)
