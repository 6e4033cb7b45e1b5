"""LibreOffice through the extension, as a `Book` and a `Program`. Clicks arrive here."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Protocol
from urllib.parse import unquote

from cmcore.formats.cells import Cell, Grid
from cmcore.libreoffice import cells
from cmcore.live.buttons import BUTTONS, press
from cmcore.live.click import Dialog
from cmcore.live.host import Rows
from cmcore.live.spelling import for_libreoffice
from cmcore.problems import column_letters
from cmcore.sheets.explorer.data import DATA_COLUMNS, DATA_SHEET
from cmcore.sheets.page import Area, ContentRows, Page

_FILE_TYPES = {".xlsx": "Calc MS Excel 2007 XML", ".xlsm": "Calc MS Excel 2007 VBA XML"}


class Line(Protocol):
    """To the extension."""

    def ask(self, request: str, *arguments: object) -> Any:
        """Sends the request, and returns its answer."""

    def ask_each(self, requests: Iterable[Sequence[object]]) -> list[Any]:
        """None waits for the answer to the one before."""


def click(line: Line, button: str) -> None:
    paths: list[Path] = []
    for dialog in BUTTONS[button].dialogs:
        if not (chosen := line.ask("choose", *_plain_workbook_first(dialog))):
            return
        paths += map(Path, chosen)
    press(button, Calc(line, paths), Document(line, 0))


def _plain_workbook_first(dialog: Dialog) -> Dialog:
    """The buttons of an .xlsm are for Excel, and here only bring a warning about macros."""
    return dialog._replace(types=sorted(dialog.types, key=lambda kind: kind[1] == "xlsm"))


class Calc:
    """See `Program`."""

    name = "LibreOffice"
    workbook_suffix = ".xlsx"
    scratch = None

    def __init__(self, line: Line, paths: list[Path]) -> None:
        self._line, self._ask, self._paths = line, line.ask, paths

    def versions(self) -> str:
        return f"LibreOffice {self._ask('version')}"

    def chosen_paths(self) -> list[Path]:
        return self._paths

    @contextmanager
    def busy(self) -> Iterator[None]:
        """The extension holds a workbook from the first change to it."""
        try:
            yield
        finally:
            self._ask("rest")

    def status(self, text: str) -> None:
        """Cancel ends this whole process."""
        self._ask("status", text)

    def tell(self, text: str, failed: bool) -> None:
        self._ask("tell", text, failed)

    def open_names(self) -> list[str]:
        """LibreOffice can open two workbooks of one name."""
        return []

    def open(self, path: Path) -> "Document":
        return Document(self._line, self._ask("open", str(path.resolve())))

    def calculate(self) -> None:
        self._ask("calculate")

    def call_function(self, name: str, *arguments: Rows) -> Cell:
        """By a formula, in a workbook that stays out of sight."""
        book = Document(self._line, self._ask("open", ""))
        try:
            sheet, top, ranges = book.sheet_names()[0], 2, []
            for rows in arguments:
                book.write(sheet, rows, top, 1)  # type: ignore[arg-type]
                ranges.append(f"A{top}:{column_letters(len(rows[0]))}{top + len(rows) - 1}")
                top += len(rows)
            book.set_formulas(sheet, {(0, 0): f"={name}({';'.join(ranges)})"})
            self.calculate()
            return book.read(sheet, 1).rows[0][0]
        finally:
            book.close()

    def add_buttons(self, xlsx: Path, xlsm: Path) -> None:
        # pyopenvba is slow to import, and most buttons do without it.
        from cmcore.excel.macro_workbook import add_buttons

        add_buttons(xlsx, xlsm)


class Document:
    """See `Book` and `Tidying`. `index` counts the workbooks of this click, from its own."""

    def __init__(self, line: Line, index: int) -> None:
        self._line, self._index = line, index

    @property
    def name(self) -> str:
        return unquote(self._request("name").rpartition("/")[2])

    def sheet_names(self) -> list[str]:
        return self._request("sheet_names")

    def read(self, sheet: str, most_rows: int | None = None) -> Grid:
        return cells.grid_of(self._request("read", sheet, most_rows))

    def formulas(self, sheet: str, most_rows: int | None = None) -> dict[tuple[int, int], str]:
        found = self._request("formulas", sheet, most_rows)
        return {(row, column): text for row, column, text in found}

    def has_comments(self, sheet: str) -> bool:
        return self._request("has_comments", sheet)

    def hold(self) -> None:
        self._request("edit")

    def add_sheet(self, name: str, hidden: bool = False) -> None:
        self._request("edit", ["add_sheet", name, hidden])

    def copy_sheet(self, sheet: str, name: str) -> None:
        self._request("edit", ["copy_sheet", sheet, name])

    def replace(self, sheet: str, page: Page) -> None:
        self.replace_each([(sheet, page)])

    def replace_each(self, pages: Iterable[tuple[str, Page]]) -> None:
        self._line.ask_each(("edit", self._index, _replacing(*each)) for each in pages)

    def write(self, sheet: str, rows: ContentRows, top: int, left: int) -> None:
        self._request("edit", ["write", sheet, *cells.as_written(rows, top - 1, left - 1)])

    def paint(self, sheet: str, areas: Sequence[Area], widths: Mapping[int, float]) -> None:
        self._request("edit", ["paint", sheet, cells.looks_of_areas(areas, widths)])

    def respell_functions(self) -> None:
        for sheet, found in self._request("function_formulas"):
            mended = {(r, c): new for r, c, old in found if (new := for_libreoffice(old)) != old}
            if mended:
                self.set_formulas(sheet, mended)

    def set_heights(self, sheet: str, heights: Mapping[int, float]) -> None:
        self._request("edit", ["set_heights", sheet, cells.height_runs(heights)])

    def set_formulas(self, sheet: str, formulas: dict[tuple[int, int], str]) -> None:
        changes = (["set_formula", sheet, *place, text] for place, text in formulas.items())
        self._request("edit", *changes)

    def set_drop_downs(self, sheet: str, choices: Mapping[str, Sequence[str]]) -> None:
        self._request("edit", ["set_drop_downs", sheet, dict(choices)])

    def bring_forward(self, sheet: str) -> None:
        self._request("edit", ["bring_forward", sheet])

    def save_copy(self, folder: Path) -> Path:
        suffix = ".xlsm" if self.name.lower().endswith(".xlsm") else ".xlsx"
        path = folder / f"copy of the study{suffix}"
        self._request("save_copy", str(path), _FILE_TYPES[suffix])
        return path

    def close(self) -> None:
        self._request("close")

    def _request(self, request: str, *arguments: object) -> Any:
        return self._line.ask(request, self._index, *arguments)


def _replacing(sheet: str, page: Page) -> list[Any]:
    status, blocks = cells.status_box(page), cells.blocks_of(page)
    aside = DATA_COLUMNS if page.name == DATA_SHEET else 0
    return ["replace", sheet, status, blocks, aside, cells.looks_of(page)]
