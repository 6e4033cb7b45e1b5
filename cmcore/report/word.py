"""A report as a Word file, with Word's own styles and captions, so that it can be edited."""

import io
from collections.abc import Iterable, Mapping, Sequence
from datetime import UTC, datetime
from itertools import groupby
from typing import Any
from xml.sax.saxutils import escape

import docx
from docx.enum.style import WD_STYLE_TYPE
from docx.enum.text import WD_ALIGN_PARAGRAPH
from docx.opc.constants import RELATIONSHIP_TYPE
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls, qn
from docx.shared import Inches, Mm, Pt, RGBColor

from cmcore.display.tables import WHOLE, Drawing, Findings, Table
from cmcore.display.text import printable
from cmcore.report.document import Document, Numbered
from cmcore.report.pieces import PAGE_EMS, CellText, Piece, table_parts
from cmcore.version import __version__

_W = nsdecls("w")
_A4, _MARGIN = (Mm(210), Mm(297)), Mm(15)
_TEXT_WIDTH = Mm(180)
_NAVY, _TINT, _RULE = "1F3864", "DDE6F3", "D9D9D9"
# So few rows stay on one page.
_SHORT = 25


def word_file(page: Document, pngs: Mapping[str, bytes]) -> bytes:
    """`pngs` has each drawing by name."""
    document = _blank(printable(page.title))
    document.add_paragraph(printable(page.title), "Title")
    document.add_paragraph(printable(page.subtitle), "Subtitle")
    for title, parts in page.numbered():
        document.add_heading(printable(title))
        for are_halves, run in groupby(parts, lambda each: getattr(each[1], "is_half", False)):
            if are_halves:
                _add_pairs(document, list(run), pngs)
            else:
                for number, part in run:
                    _add_part(document, number, part, pngs)
    document.save(file := io.BytesIO())
    return file.getvalue()


def _blank(title: str) -> Any:
    """python-docx's template, without its author, date and thumbnail."""
    document = docx.Document()
    about = document.core_properties
    about.title, about.comments = title[:255], f"Made by cmcore {__version__}"
    about.author = about.last_modified_by = ""
    about.created = about.modified = datetime.now(UTC)
    relations = document.part.package.rels
    for key in [k for k, r in relations.items() if r.reltype == RELATIONSHIP_TYPE.THUMBNAIL]:
        del relations[key]
    settings = document.settings.element
    settings.find(qn("w:zoom")).set(qn("w:percent"), "100")
    (section,) = document.sections
    section.page_width, section.page_height = _A4
    section.left_margin = section.right_margin = _MARGIN
    section.top_margin = section.bottom_margin = Mm(20)
    (footer,) = section.footer.paragraphs
    footer.alignment = WD_ALIGN_PARAGRAPH.RIGHT
    _add_field(footer, "PAGE", 1)
    _set_styles(document.styles)
    return document


def _set_styles(styles: Any) -> None:
    cell = styles.add_style("Cell", WD_STYLE_TYPE.PARAGRAPH)
    cell.base_style = styles["Normal"]
    styles["Normal"].font.name = "Calibri"
    styles["Normal"].paragraph_format.line_spacing = 1.05
    # Size, and the space before and after, in points.
    for name, (size, before, after) in {
        "Normal": (10.5, 6, 6),
        "Subtitle": (11, 0, 6),
        "Caption": (9.5, 12, 3),
        "Cell": (8.5, 1, 1),
    }.items():
        styles[name].font.size, spacing = Pt(size), styles[name].paragraph_format
        spacing.space_before, spacing.space_after = Pt(before), Pt(after)
    for name in ("Title", "Subtitle", "Heading 1", "Caption"):
        styles[name].font.color.rgb = RGBColor.from_string(_NAVY)
    styles["Caption"].paragraph_format.keep_with_next = True
    styles["Caption"].font.bold = False
    # Word's bullets stand close together, which suits only short lines.
    for tight in styles["List Bullet"].element.xpath(".//w:contextualSpacing"):
        tight.getparent().remove(tight)


def _add_part(document: Any, number: int, part: object, pngs: Mapping[str, bytes]) -> None:
    if isinstance(part, Findings):
        for lead, sentence in part.points:
            paragraph = document.add_paragraph(style="List Bullet")
            if lead:
                paragraph.add_run(f"{printable(lead)} ").bold = True
            paragraph.add_run(printable(sentence))
    elif isinstance(part, Table):
        for n, piece in enumerate(table_parts(part)):
            caption = document.add_paragraph()
            _set_caption(caption, "Table", number, piece.title, is_repeat=n > 0)
            caption._p.addnext(parse_xml(_table_xml(piece, part.emphasis)))
    elif isinstance(part, Drawing):
        _add_figure(document.add_paragraph(), document.add_paragraph(), number, part, pngs)
    else:
        document.add_paragraph(printable(str(part)))


def _add_pairs(document: Any, halves: Sequence[Numbered], pngs: Mapping[str, bytes]) -> None:
    """Two figures to a row, in a table without lines."""
    table = document.add_table(0, 2)
    table.autofit = False
    for n, (number, drawing) in enumerate(halves):
        if n % 2 == 0:
            row = table.add_row()
            row._tr.get_or_add_trPr().append(parse_xml(f"<w:cantSplit {_W}/>"))
        cell = row.cells[n % 2]
        assert isinstance(drawing, Drawing)
        _add_figure(cell.paragraphs[0], cell.add_paragraph(), number, drawing, pngs)
        # Else all the rows would cling together.
        cell.paragraphs[0].paragraph_format.keep_with_next = False


def _add_figure(
    caption: Any, holder: Any, number: int, drawing: Drawing, pngs: Mapping[str, bytes]
) -> None:
    _set_caption(caption, "Figure", number, drawing.caption)
    # A cell has margins of its own.
    width = drawing.width * _TEXT_WIDTH.inches / WHOLE - 0.15 * drawing.is_half
    picture = holder.add_run().add_picture(io.BytesIO(pngs[drawing.name]), Inches(width))
    picture._inline.docPr.set("descr", printable(drawing.caption))


def _set_caption(
    paragraph: Any, kind: str, number: int, text: str, is_repeat: bool = False
) -> None:
    """The number is a field, so Word can count anew and refer to it."""
    paragraph.style = "Caption"
    paragraph.add_run(f"{kind} ").bold = True
    _add_field(paragraph, rf"SEQ {kind} \* ARABIC" + r" \c" * is_repeat, number, bold=True)
    paragraph.add_run(". ").bold = True
    paragraph.add_run(printable(text))


def _add_field(paragraph: Any, code: str, value: int, bold: bool = False) -> None:
    run = f"<w:r><w:rPr>{'<w:b/>' * bold}</w:rPr><w:t>{value}</w:t></w:r>"
    paragraph._p.append(parse_xml(f'<w:fldSimple {_W} w:instr=" {code} ">{run}</w:fldSimple>'))


def _table_xml(piece: Piece, emphasis: Sequence[int]) -> str:
    """As text: cell by cell, python-docx takes many seconds over a long table."""
    ems = piece.widths
    twips = [round(em * _TEXT_WIDTH.twips / max(sum(ems), PAGE_EMS)) for em in ems]
    last, is_short = len(piece.rows) - 1, len(piece.rows) <= _SHORT
    rows = [_row_xml(piece.header, twips, _NAVY, clings=True)]
    rows += [
        _row_xml(row, twips, _TINT if n in emphasis else "", clings=is_short and n < last)
        for n, row in enumerate(piece.rows)
    ]
    lines = "".join(
        f'<w:{side} w:val="single" w:sz="4" w:color="{_RULE}"/>' for side in ("bottom", "insideH")
    )
    margins = "".join(f'<w:{side} w:w="50" w:type="dxa"/>' for side in ("left", "right"))
    grid = "".join(f'<w:gridCol w:w="{width}"/>' for width in twips)
    return (
        f'<w:tbl {_W}><w:tblPr><w:tblW w:w="{sum(twips)}" w:type="dxa"/>'
        f'<w:tblBorders>{lines}</w:tblBorders><w:tblLayout w:type="fixed"/>'
        f"<w:tblCellMar>{margins}</w:tblCellMar></w:tblPr>"
        f"<w:tblGrid>{grid}</w:tblGrid>{''.join(rows)}</w:tbl>"
    )


def _row_xml(cells: Iterable[CellText], twips: Sequence[int], fill: str, clings: bool) -> str:
    """A row that `clings` stays on the page of the next."""
    is_header = fill == _NAVY
    shade = f'<w:shd w:val="clear" w:fill="{fill}"/>' * bool(fill)
    shade += '<w:vAlign w:val="bottom"/>' * is_header
    font = "<w:b/>" * bool(fill) + '<w:color w:val="FFFFFF"/>' * is_header
    xml = [f"<w:tr><w:trPr><w:cantSplit/>{'<w:tblHeader/>' * is_header}</w:trPr>"]
    for (text, look), width in zip(cells, twips, strict=True):
        layout = "<w:keepNext/>" * clings + '<w:jc w:val="right"/>' * ("number" in look)
        xml.append(
            f'<w:tc><w:tcPr><w:tcW w:w="{width}" w:type="dxa"/>{shade}</w:tcPr>'
            f'<w:p><w:pPr><w:pStyle w:val="Cell"/>{layout}</w:pPr>'
            f"<w:r><w:rPr>{font}</w:rPr><w:t>{escape(text)}</w:t></w:r></w:p></w:tc>"
        )
    return "".join([*xml, "</w:tr>"])
