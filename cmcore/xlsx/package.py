"""Someone's workbook as the parts of its zip, of which only those that must change are changed.

openpyxl drops stored values, charts, shapes and buttons from a workbook that it saves, and an XML
library renames prefixes that Excel refers to by name. So parts are parsed to read, but edited as
text.
"""

import posixpath
import re
import zlib
from collections.abc import Iterator, Mapping
from functools import lru_cache, partial
from html import escape, unescape
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple
from xml.etree import ElementTree
from zipfile import ZIP_DEFLATED, BadZipFile, ZipFile

from openpyxl.styles.numbers import BUILTIN_FORMATS
from openpyxl.utils import column_index_from_string
from openpyxl.xml.constants import REL_NS, WORKSHEET_TYPE, XLSM, XLSX

from cmcore.problems import column_letters
from cmcore.sheets.page import Page
from cmcore.xlsx.pages import add_page, new_workbook, sheet_data

_TYPES = "[Content_Types].xml"
_GENERAL, _PERCENT = "0", "10"
_FORMULA_CELL = re.compile(
    r'(?P<head><c r="(?P<letters>[A-Z]+)\d+"[^>]*>)(?P<f><f\b[^>]*?(?:/>|>(?P<text>[^<]*)</f>))'
    r"(?P<stored><v\b[^>/]*>[^<]*</v>)?"
)
# A reference to cells of the formula's own sheet; and one that could lead anywhere.
_OWN_CELLS = re.compile(r"(?<![!:\w$])\$?(?:[A-Z]{1,3}\$?\d+\b(?!\()|[A-Z]{1,3}:|\d+:)")
_ANYWHERE = ("[", "INDIRECT(")
_FOLDER = r"<mc:AlternateContent[^>]*><mc:Choice[^>]*><\w+:absPath\b.*?</mc:AlternateContent>"


class CannotEdit(Exception):
    """The workbook is damaged, or an edit could damage it. The text says how."""


class Entry(NamedTuple):
    """What to put in a cell. Its looks stay, but for whether it shows a percentage.

    With `like`, it takes the looks of the cell in that column of its row.
    """

    value: str | float | None
    as_percent: bool = False
    like: int = 0


def _elements(tag: str, xml: str) -> list[str]:
    return re.findall(rf"<{tag}\b[^>]*?(?:/>|>.*?</{tag}>)", xml, re.DOTALL)


def _attribute(element: str, name: str) -> str:
    found = re.match(rf'<[^>]*?\s{name}="([^"]*)"', element)
    return found[1] if found else ""


def _with_attribute(element: str, name: str, value: object) -> str:
    bare = re.sub(rf'^(<[^>]*?)\s{name}="[^"]*"', r"\1", element)
    return re.sub(r"^<[\w:]+", rf'\g<0> {name}="{value}"', bare)


class Package:
    """`sheets` gives the part of each sheet, by name. Rows and columns count from 1."""

    def __init__(self, path: Path) -> None:
        try:
            with ZipFile(path) as file:
                self.parts = {name: file.read(name) for name in file.namelist()}
        except (OSError, BadZipFile, zlib.error) as error:
            raise CannotEdit("a part of it cannot be read") from error
        (self._book,) = self.related("", "officeDocument")
        targets = {id_: target for id_, _, target in self._relations(self._book)}
        self.sheets = {
            sheet.attrib["name"]: targets.get(sheet.get(f"{{{REL_NS}}}id", ""), "")
            for sheet in self._tree(self._book).iterfind("{*}sheets/{*}sheet")
        }
        self._variants: dict[tuple[str, bool], str] = {}

    def save(self, path: Path) -> None:
        with ZipFile(path, "w", ZIP_DEFLATED, compresslevel=3) as file:
            for name, data in self.parts.items():
                file.writestr(name, data)

    # Reading

    def related(self, part: str, kind: str) -> list[str]:
        """The parts of this kind, such as `comments`, that belong to `part`."""
        found = (target for _, own, target in self._relations(part) if own == kind)
        return [target for target in found if target in self.parts]

    def notes(self, sheet: str) -> Iterator[tuple[str, str]]:
        """The address and text of each note and threaded comment. A text box has no address."""
        part = self.sheets[sheet]
        threads = [
            (comment.get("ref", ""), comment.findtext("{*}text", ""))
            for own in self.related(part, "threadedComment")
            for comment in self._tree(own).iterfind("{*}threadedComment")
        ]
        yield from threads
        for own in self.related(part, "comments"):
            for note in self._tree(own).iterfind(".//{*}comment"):
                # Excel repeats each thread as a note, for its older versions.
                if note.get("ref") not in dict(threads):
                    yield note.get("ref", ""), _text_of(note)
        for own in self.related(part, "drawing"):
            for box in self._tree(own).iterfind(".//{*}txBody"):
                yield "", "\n".join(map(_text_of, box.iterfind("{*}p")))

    def has_formulas(self, sheet: str) -> bool:
        return bool(re.search(rb"<f[ >]", self.parts.get(self.sheets[sheet], b"")))

    def says(self, sheet: str, text: str) -> bool:
        """Whether a cell of the sheet holds this text."""
        xml, element = self._text(self.sheets[sheet]), f">{escape(text, quote=False)}<"
        shared = "".join(map(self._text, self.related(self._book, "sharedStrings")))
        numbers = (n for n, string in enumerate(_elements("si", shared)) if element in string)
        return element in xml or any(f't="s"><v>{n}</v>' in xml for n in numbers)

    def _relations(self, part: str) -> Iterator[tuple[str, str, str]]:
        if (name := _relations_part(part)) in self.parts:
            for relation in self._tree(name):
                target = posixpath.join("/", posixpath.dirname(part), relation.attrib["Target"])
                kind = relation.attrib["Type"].rpartition("/")[2]
                yield relation.attrib["Id"], kind, posixpath.normpath(target).lstrip("/")

    def _tree(self, part: str) -> ElementTree.Element:
        try:
            return ElementTree.fromstring(self.parts[part])
        except ElementTree.ParseError as error:
            raise CannotEdit(f"its part {part} is damaged") from error

    def _text(self, part: str) -> str:
        try:
            return self.parts[part].decode()
        except UnicodeDecodeError as error:
            raise CannotEdit(f"its part {part} is stored in an unusual way") from error

    # Cells

    def enter(self, sheet: str, rows: Mapping[int, Mapping[int, Entry]]) -> None:
        """Every other cell stays as it is."""
        xml = self._text(self.sheets[sheet])
        if not (data := _elements("sheetData", xml)):
            raise CannotEdit(f"the cells of {sheet} are stored in an unusual way")
        column_styles = [
            (int(_attribute(column, "min")), int(_attribute(column, "max")), style)
            for column in _elements("col", xml)
            if (style := _attribute(column, "style"))
        ]
        stored = {_number(row): row for row in _elements("row", data[0])}
        for number, entries in rows.items():
            row = stored.get(number, f'<row r="{number}"/>')
            cells = {_number(cell): cell for cell in _elements("c", row)}
            for column, entry in entries.items():
                styles = (style for first, last, style in column_styles if first <= column <= last)
                old = cells.get(entry.like or column, f'<c s="{next(styles, "0")}"/>')
                cells[column] = self._cell(f"{column_letters(column)}{number}", old, entry)
            head = re.sub(r' spans="[^"]*"|/$', "", row[: row.index(">")])
            stored[number] = f"{head}>{''.join(cells[n] for n in sorted(cells))}</row>"
        before, _, after = xml.partition(data[0])
        # The order in which the formulas are worked is optional.
        self._remove("calcChain")
        cells_xml = "".join(stored[n] for n in sorted(stored))
        # So is the sheet's extent, but without it openpyxl parses the whole sheet on opening.
        letters = set(re.findall(r' r="([A-Z]+)\d', cells_xml))
        last = max(letters, key=lambda own: (len(own), own), default="A")
        extent = f'<dimension ref="A1:{last}{max(stored, default=1)}"/>'
        before = re.sub(r"<dimension\b[^>]*?(/>|></dimension>)", extent, before)
        self.parts[self.sheets[sheet]] = (
            f"{before}<sheetData>{cells_xml}</sheetData>{after}".encode()
        )

    def _cell(self, address: str, old: str, entry: Entry) -> str:
        if re.search(r"<f\b[^>]* ref=", old):
            raise CannotEdit(f"the formula in {address} is also that of other cells")
        style = _attribute(old, "s") or "0"
        if isinstance(entry.value, float):
            style = self._variant(style, entry.as_percent)
            return f'<c r="{address}" s="{style}"><v>{entry.value!r}</v></c>'
        return _text_cell(entry.value, style).replace('r="A1"', f'r="{address}"', 1)

    def set_width(self, sheet: str, column: int, width: float) -> None:
        """Unless a range of columns that has its own looks holds it."""
        xml = self._text(part := self.sheets[sheet])
        before, data, after = xml.partition("<sheetData")
        columns = {int(_attribute(own, "min")): own for own in _elements("col", before)}
        if not any(n <= column <= int(_attribute(own, "max")) for n, own in columns.items()):
            columns[column] = (
                f'<col min="{column}" max="{column}" width="{width}" customWidth="1"/>'
            )
            before = re.sub(r"<cols\b[^>]*?(/>|>.*</cols>)", "", before, flags=re.DOTALL)
            widths = "".join(columns[n] for n in sorted(columns))
            self.parts[part] = f"{before}<cols>{widths}</cols>{data}{after}".encode()

    def lengthen_tables(self, sheet: str, last_row: int, new_last_row: int) -> None:
        """What is formatted as a table takes in the rows added at its foot, as on typing."""

        def longer(ref: re.Match[str]) -> str:
            is_at_foot = int(ref[1]) <= last_row <= int(ref[2]) < new_last_row
            return ref[0].removesuffix(f'{ref[2]}"') + f'{new_last_row}"' if is_at_foot else ref[0]

        for part in self.related(self.sheets[sheet], "table"):
            if 'totalsRowCount="1"' not in (xml := self._text(part)):
                self.parts[part] = re.sub(r' ref="[A-Z]+(\d+):[A-Z]+(\d+)"', longer, xml).encode()

    # Stored values of formulas

    def forget_values(self, changed: set[str], spared: Mapping[str, set[int] | None]) -> None:
        """Of the formulas that may depend on the `changed` sheets. LibreOffice would show them as
        they were, and works out only those that have none.

        `spared` are the columns that keep theirs, by sheet. None is all.
        """
        names = [
            unescape(_attribute(n, "name"))
            for n in _elements("definedName", self._text(self._book))
        ]
        stale = set(changed)

        def forgotten(sheet: str, cell: re.Match[str]) -> str:
            # A formula without text shares that of another cell.
            text = unescape(cell["text"] or "")
            others = (name.replace("'", "''") for name in stale)
            depends = any(word in text for word in [*others, *names, *_ANYWHERE]) or (
                sheet in stale and (not text or _OWN_CELLS.search(text))
            )
            if not depends or column_index_from_string(cell["letters"]) in (
                spared.get(sheet) or ()
            ):
                return cell[0]
            stale.add(sheet)
            return re.sub(r' t="\w+"', "", cell["head"]) + cell["f"]

        sheets = [s for s in self.sheets if spared.get(s, ()) is not None and self.has_formulas(s)]
        known = None
        while known != stale:
            known = set(stale)
            for sheet in sheets:
                xml = self._text(part := self.sheets[sheet])
                self.parts[part] = _FORMULA_CELL.sub(partial(forgotten, sheet), xml).encode()
        self._edit(self._book, r"(<calcPr\b(?![^>]*fullCalcOnLoad))", r'\1 fullCalcOnLoad="1"')

    def replace_stored_text(self, start: str, new: str) -> None:
        """In every formula whose stored value starts with these words."""
        for sheet, part in self.sheets.items():
            if self.has_formulas(sheet):
                self._edit(part, rf"<v>{re.escape(start)}[^<]*</v>", f"<v>{escape(new)}</v>")

    # Sheets and styles

    def put_page(self, page: Page) -> None:
        """In place of the sheet of its name, or as a new last sheet."""
        with TemporaryDirectory() as folder:
            with new_workbook(path := Path(folder, "page.xlsx")) as book:
                add_page(book, page)
            own = Package(path)
        first = self._adopt_styles(own)
        xml = re.sub(
            r'(<c r="\w+" s="|<col\b[^>]* style=")(\d+)',
            lambda style: f"{style[1]}{int(style[2]) + first}",
            own._text(own.sheets[page.name]),
        )
        # A conditional format has styles of its own, and one sheet is selected already.
        xml = re.sub(r'<conditionalFormatting.*</conditionalFormatting>| tabSelected="1"', "", xml)
        if page.name not in self.sheets:
            self._add_sheet(page.name)
        self.parts[self.sheets[page.name]] = xml.encode()

    def _add_sheet(self, name: str) -> None:
        ids = (int(_attribute(s, "sheetId")) for s in _elements("sheet", self._text(self._book)))
        number = max(ids) + 1
        while (part := f"xl/worksheets/sheet{number}.xml") in self.parts:
            number += 1
        self.sheets[name], id_ = part, f"rIdSheet{number}"
        sheet = f'<sheet xmlns:r="{REL_NS}" name="{escape(name)}" sheetId="{number}" r:id="{id_}"/>'
        self._append(self._book, "sheets", sheet)
        relation = f'<Relationship Id="{id_}" Type="{REL_NS}/worksheet" Target="/{part}"/>'
        self._append(_relations_part(self._book), "Relationships", relation)
        self._append(
            _TYPES, "Types", f'<Override PartName="/{part}" ContentType="{WORKSHEET_TYPE}"/>'
        )

    def _adopt_styles(self, other: "Package") -> int:
        """The number that the first of its styles has here. They must use no number format."""
        first = {
            kind: self._add_styles(f"{kind}s", kind, other._styles(f"{kind}s", kind))
            for kind in ("font", "fill", "border")
        }
        styles = other._styles("cellXfs", "xf")
        for kind, offset in first.items():
            name = f"{kind}Id"
            styles = [_with_attribute(s, name, int(_attribute(s, name)) + offset) for s in styles]
        return self._add_styles("cellXfs", "xf", styles)

    def _variant(self, style: str, as_percent: bool) -> str:
        """The same style, or its twin that does or does not show a percentage."""
        if (style, as_percent) not in self._variants:
            xf = self._styles("cellXfs", "xf")[int(style)]
            codes = {str(number): code for number, code in BUILTIN_FORMATS.items()} | {
                _attribute(own, "numFmtId"): unescape(_attribute(own, "formatCode"))
                for own in self._styles("numFmts", "numFmt")
            }
            number = style
            if shows_percentage(codes.get(_attribute(xf, "numFmtId"), "")) != as_percent:
                xf = _with_attribute(xf, "numFmtId", _PERCENT if as_percent else _GENERAL)
                twin = _with_attribute(xf, "applyNumberFormat", 1)
                number = str(self._add_styles("cellXfs", "xf", [twin]))
            self._variants[style, as_percent] = number
        return self._variants[style, as_percent]

    def _styles(self, group: str, kind: str) -> list[str]:
        xml = "".join(map(self._text, self.related(self._book, "styles")))
        return _elements(kind, "".join(_elements(group, xml)[:1]))

    def _add_styles(self, group: str, kind: str, new: list[str]) -> int:
        if not (count := len(self._styles(group, kind))):
            raise CannotEdit("its formats are stored in an unusual way")
        (part,) = self.related(self._book, "styles")
        self._append(part, group, "".join(new))
        self._edit(part, rf'(<{group}\b[^>]*? count=")\d+', rf"\g<1>{count + len(new)}")
        return count

    # The workbook as a whole

    @property
    def has_macros(self) -> bool:
        return XLSM.encode() in self.parts[_TYPES]

    def remove_macros(self) -> None:
        self._remove("vbaProject")
        self._edit(_TYPES, re.escape(XLSM), XLSX)

    def remove_properties(self) -> None:
        """Those that a spreadsheet adds unasked: who saved the file, and in which folder."""
        self._edit(self._book, _FOLDER, "")
        for part in self.related("", "core-properties"):
            self._edit(part, r"(<\w+:(?:creator|lastModifiedBy)\b[^>]*(?<!/)>)[^<]*", r"\1cmcore")

    def _remove(self, kind: str) -> None:
        """The workbook's part of this kind, with those that belong to it."""
        for part in self.related(self._book, kind):
            for gone in [*(own for *_, own in self._relations(part)), _relations_part(part), part]:
                self.parts.pop(gone, None)
                self._edit(_TYPES, rf'<Override\b[^>]*"/{re.escape(gone)}"[^>]*/>', "")
            self._edit(_relations_part(self._book), rf'<Relationship\b[^>]*/{kind}"[^>]*/>', "")

    def _append(self, part: str, parent: str, children: str) -> None:
        before, end, after = self._text(part).partition(f"</{parent}>")
        if not end:
            raise CannotEdit(f"its part {part} is stored in an unusual way")
        self.parts[part] = f"{before}{children}{end}{after}".encode()

    def _edit(self, part: str, pattern: str, replacement: str) -> None:
        self.parts[part] = re.sub(pattern, replacement, self._text(part)).encode()


@lru_cache(maxsize=1024)
def _text_cell(text: str | None, style: str) -> str:
    """As A1. The same ids come again and again."""
    return "".join(_elements("c", "".join(sheet_data(Page("", [[text]]), {1: [int(style)]}))))


def _relations_part(part: str) -> str:
    folder, name = posixpath.split(part)
    return posixpath.join(folder, "_rels", f"{name}.rels")


def _text_of(element: ElementTree.Element) -> str:
    return "".join(run.text or "" for run in element.iterfind(".//{*}t"))


def _number(element: str) -> int:
    """Of a row, or of a cell's column."""
    if not (address := _attribute(element, "r")):
        raise CannotEdit("its cells are stored without their addresses")
    letters = address.rstrip("0123456789")
    return column_index_from_string(letters) if letters else int(address)


def shows_percentage(number_format: str) -> bool:
    """A quoted or escaped % is only a label."""
    return "%" in re.sub(r'"[^"]*"|[\\_*].', "", number_format)
