"""A report's tables as files: CSV with every digit, and LaTeX as on the page."""

import re
import unicodedata
from collections import Counter, UserString
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from cmcore.display.tables import Percentage, Table
from cmcore.formats.cells import unambiguous
from cmcore.formats.delimited import write_rows
from cmcore.report.document import Document
from cmcore.report.figures import file_name
from cmcore.report.pieces import CellText, Piece, table_parts
from cmcore.saving import Writer

_PREAMBLE = r"% Needs \usepackage{array,booktabs,longtable}, and a text width of 16.5 cm."
# TeX's digits are narrower than the page's, in which the widths are measured.
_NARROWER = 0.8
_ESCAPES = str.maketrans(
    {sign: rf"\{sign}" for sign in "#$%&_{}"}
    # After the end of a row, these would be taken for its options.
    | {sign: f"{{{sign}}}" for sign in "[]*"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}"}
    | {"`": r"\textasciigrave{}", '"': r"\texttt{\char34}"}
    | {"−": "$-$", "≤": r"$\le$", "≥": r"$\ge$", "≈": r"$\approx$", "∞": r"$\infty$"}
    | {"\ufffd": "?", "λ": r"$\lambda$", "Δ": r"$\Delta$", "Ω": r"$\Omega$"}
    | {sign: f"$\\{unicodedata.name(sign).split()[-1].lower()}$" for sign in "αβγδεηθκμνπρστφχω"}
)
_RAISED_OR_LOWERED = {"textsuperscript": "[⁻⁺⁰¹²³⁴-⁹]+", "textsubscript": "[₀-₉]+"}


def table_files(page: Document) -> Iterator[tuple[str, Writer]]:
    """Each file's name and writer. A name has no table's number, which the settings would move."""
    seen = Counter[str]()
    for table in page.tables:
        stem = "-".join(map(file_name, table.key.split("_")))
        seen[stem] += 1
        stem += f".{seen[stem]}" * (seen[stem] > 1)
        yield f"{stem}.csv", partial(_write_csv, table=table)
        yield f"{stem}.tex", partial(Path.write_bytes, data=latex(table, stem).encode())


def _write_csv(path: Path, table: Table) -> None:
    # As a `UserString`, a negative percentage gets no apostrophe.
    rows = (
        [UserString(unambiguous(float(v), True)) if isinstance(v, Percentage) else v for v in row]
        for row in table.rows
    )
    write_rows(path, [[column.header for column in table.columns], *rows])  # type: ignore[list-item]


def latex(table: Table, name: str) -> str:
    """The pieces of a wide table share its number."""
    lines = [_PREAMBLE, r"\begingroup\scriptsize\setlength{\tabcolsep}{3pt}"]
    for n, piece in enumerate(table_parts(table)):
        header = _row(piece.header)
        label = "" if n else rf"\label{{tab:{name}}}"
        lines += [r"\addtocounter{table}{-1}"] * bool(n)
        lines += [
            rf"\begin{{longtable}}{{{_columns(piece)}}}",
            rf"\caption{'[]' * bool(n)}{{{escaped(piece.title)}}}{label}\\",
            rf"\toprule {header} \midrule \endfirsthead",
            rf"\toprule {header} \midrule \endhead",
            r"\bottomrule \endfoot",
            *(_row(row, bold=k in table.emphasis) for k, row in enumerate(piece.rows)),
            r"\end{longtable}",
        ]
    return "\n".join([*lines, r"\endgroup", ""])


def escaped(text: str) -> str:
    """Text that LaTeX prints as it is. Scripts other than Latin need XeLaTeX or LuaLaTeX."""
    text = unicodedata.normalize("NFC", text).translate(_ESCAPES)
    for command, letters in _RAISED_OR_LOWERED.items():
        text = re.sub(letters, partial(_in_command, command), text)
    # These pairs would join into a dash or a quotation mark.
    return re.sub(r"([-',])(?=\1)", r"\1{}", text)


def _in_command(command: str, letters: re.Match[str]) -> str:
    return rf"\{command}{{{escaped(unicodedata.normalize('NFKC', letters[0]))}}}"


def _columns(piece: Piece) -> str:
    sides = ("left" if "number" in look else "right" for _, look in piece.header)
    return "".join(
        rf">{{\ragged{side}\arraybackslash}}p{{{_NARROWER * width - 0.7:.1f}em}}"
        for side, width in zip(sides, piece.widths, strict=True)
    )


def _row(cells: list[CellText], bold: bool = False) -> str:
    texts = (escaped(text) for text, _ in cells)
    return " & ".join(rf"\textbf{{{text}}}" if bold and text else text for text in texts) + r" \\"
