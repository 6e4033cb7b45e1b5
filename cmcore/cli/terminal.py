"""A table as lines of text. No figure is ever cut short to fit a narrow terminal."""

import textwrap
from collections.abc import Iterator

from rich.cells import cell_len

from cmcore.cli.app import printable
from cmcore.tables.table import Kind, Table, Value

_HEADER_WIDTH = 11


def table_lines(table: Table, keys: tuple[str, ...]) -> Iterator[str]:
    """The columns with these keys. A rule stands under the header and above the emphasised rows."""
    chosen = [(n, column) for n, column in enumerate(table.columns) if column.key in keys]
    headers = [textwrap.wrap(column.header, _HEADER_WIDTH) for _, column in chosen]
    depth = max(map(len, headers))
    top = list(zip(*([""] * (depth - len(lines)) + lines for lines in headers), strict=True))
    body = [[_text(row[n], column.kind) for n, column in chosen] for row in table.rows]
    widths = [max(map(cell_len, texts)) for texts in zip(*top, *body, strict=True)]
    ruled = {depth, *(depth + row for row in table.emphasis[:1])}
    for number, texts in enumerate([*top, *body]):
        if number in ruled:
            yield "  ".join("-" * width for width in widths)
        cells = zip(texts, widths, (column.kind for _, column in chosen), strict=True)
        yield "  ".join(_padded(*cell) for cell in cells).rstrip()


def _padded(text: str, width: int, kind: Kind) -> str:
    space = " " * (width - cell_len(text))
    return text + space if kind == "text" else space + text


def _text(value: Value, kind: Kind) -> str:
    if value is None:
        return ""
    if isinstance(value, str) or kind == "count":
        return printable(value)
    return f"{value:.2e}" if kind == "probability" and 0 < value < 0.001 else f"{value:.4f}"
