"""The colours, type and number formats of every sheet."""

import math
import textwrap
from collections.abc import Iterable, Mapping, Sequence

from cmcore.display.tables import Kind, Percentage
from cmcore.sheets.page import Style

NAVY, BLUE, GREY, LINE, AMBER = "1F3864", "0072B2", "595959", "D9D9D9", "E0A800"

TITLE = Style(bold=True, size=16, color=NAVY, vertical="center")
HEADING = Style(bold=True, size=12, color=NAVY)
STATUS = Style(color="2E6B34", vertical="center")
NOTE = Style(color=GREY, wrap=True, vertical="top")
SMALL_PRINT = Style(italic=True, size=9, color="7F7F7F", vertical="top")
HEADER = Style(bold=True, color="FFFFFF", fill=NAVY, wrap=True, vertical="center")
EMPHASIS = Style(bold=True, fill="DDE6F3")
INPUT = Style(fill="FFFBE6", rule=LINE, vertical="top")
FAULT = Style(color="9C0006", fill="FFC7CE")

# Excel's limit, in points.
TALLEST_ROW = 409
TEXT_FORMAT = "@"
_SCIENTIFIC = "0.000E+00"
NUMBER_FORMATS: dict[Kind, str] = {
    "text": "General",
    "count": "#,##0",
    "probability": "[=0]0;[<0.001]0.00E+00;0.0000",
    "score": "0.0000",
    "share": "0.0%",
    "value": "General",
    "chance": "[=0]0%;[<0.001]0.0E+00;0.00%",
    "error": "[=0]0%;[<0.00005]0E+00;0.00%",
    "bar": "General",
}


def value_format(values: Iterable[float]) -> str:
    """One format for values in the same unit: three digits of the least, and of their spread."""
    numbers = list(values)
    if numbers and isinstance(numbers[0], Percentage):
        points = value_format(100 * number for number in numbers)
        return f"{points}%" if points.startswith("#") else "0.0000000%"
    sizes = [abs(number) for number in numbers if number]
    if not sizes:
        return "General"
    finest = min(min(sizes), (max(numbers) - min(numbers)) or math.inf)
    decimals = max(0, 2 - math.floor(math.log10(finest)))
    if decimals > 6 or max(sizes) * 10**decimals >= 1e10:
        return _SCIENTIFIC if finest > max(sizes) / 100 or finest == min(sizes) else "General"
    return f"#,##0.{'0' * decimals}".rstrip(".")


def decimals_format(values: Sequence[float], decimals: int) -> str:
    """With these decimals, or with three digits for values that are very large or small."""
    sign = "%" if values and isinstance(values[0], Percentage) else ""
    largest, decimals = max(map(abs, values), default=0), max(0, decimals - 2 * len(sign))
    if (decimals > 6 and largest < 1) or largest * 10 ** min(decimals, 20) >= 1e10:
        return "0.00E+00" if min(map(abs, values)) < largest / 2 else "General"
    return f"#,##0.{'0' * decimals}".rstrip(".") + sign


def exact_percent_format(value: float) -> str:
    """With the decimals that show it as it was typed, within reason."""
    decimals = len(f"{100 * value:.6f}".rstrip("0").partition(".")[2])
    return f"0.{'0' * decimals}".rstrip(".") + "%"


def text_height(text: str, width: float) -> float:
    """Points for `text` wrapped in a column of this width. Not every program finds it itself."""
    # Widths count digits, and prose is a little narrower.
    letters = max(1, int(width * 1.08) - 2)
    lines = sum(len(textwrap.wrap(line, letters)) or 1 for line in text.split("\n"))
    return min(15 * lines + 3, TALLEST_ROW)


def wrapped_heights(
    rows: Sequence[Sequence[object]], widths: Mapping[int, float], first_row: int
) -> dict[int, float]:
    """By row, for those with a long text in a wrapping column. `widths` are by position."""
    heights: dict[int, float] = {}
    for position, width in widths.items():
        for row, cells in enumerate(rows, first_row):
            if isinstance(text := cells[position], str) and (len(text) > width - 3 or "\n" in text):
                heights[row] = max(heights.get(row, 0), text_height(text, width))
    return heights
