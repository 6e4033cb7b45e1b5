"""Users' text and numbers, as labels. matplotlib loads only where a figure needs it."""

import math
import re
import unicodedata
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

# Text properties under which `$`, `_` and `%` mean nothing.
LITERAL: dict[str, Any] = {"parse_math": False, "usetex": False}
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")
_SUPERSCRIPTS = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")


def printable(text: str) -> str:
    """One line, without the characters that XML forbids or that reverse the text around them."""
    return _UNPRINTABLE.sub("\ufffd", " ".join(text.split()))


def label(text: str, longest: int = 24) -> str:
    """One line of at most `longest` letters. The middle goes, since ids differ at their ends."""
    from matplotlib import rcParams

    text = printable(text)
    # Text that an SVG keeps as text is drawn with the reader's fonts, not with ours.
    if not text.isascii() and rcParams["svg.fonttype"] != "none":
        text = "".join(letter if _has_glyph(letter) else _code(letter) for letter in text)
    if len(text) <= longest:
        return text
    tail = longest // 3
    return f"{text[: longest - tail - 1]}…{text[-tail:]}"


@lru_cache(maxsize=4096)
def width_in_ems(text: str) -> float:
    """A close, generous guess that needs no renderer."""
    return sum(map(_letter_width, text))


def number(value: float, digits: int = 4) -> str:
    """Plain from 0.0001 to a billion, with no digit before the point rounded away."""
    size = abs(value)
    if size and not 1e-4 <= size < 1e9:
        mantissa, exponent = f"{value:.{digits - 1}e}".split("e")
        text = f"{float(mantissa):.{digits}g}×10{str(int(exponent)).translate(_SUPERSCRIPTS)}"
        return re.sub("^(-?)1×", r"\1", text).replace("-", "−")
    whole = math.floor(math.log10(size + 0.5)) + 1 if size >= 1 else 0
    return f"{value + 0.0:{',' if size >= 1e4 else ''}.{max(digits, whole)}g}".replace("-", "−")


def numbers(values: Sequence[float], digits: int = 4, percent: bool = False) -> list[str]:
    """With as many more digits as it takes for different values to look different."""
    if percent:
        return [f"{text}%" for text in numbers([100 * value for value in values], digits)]
    distinct = len({f"{value:.13g}" for value in values})
    while len(set(texts := [number(v, digits) for v in values])) < distinct and digits < 13:
        digits += 1
    return texts


def rounded(value: float, decimals: int, percent: bool = False) -> str:
    """To these decimals. What is very large or small has three digits."""
    if percent:
        return f"{rounded(100 * value, decimals - 2)}%"
    if (decimals > 6 and abs(value) < 1) or abs(value) >= 1e9:
        return number(value, 3)
    return f"{round(value, decimals) + 0.0:,.{min(max(decimals, 0), 12)}f}".replace("-", "−")


def rounded_row(values: Sequence[float], decimals: int, percent: bool = False) -> list[str]:
    """As `rounded`, unless one tiny value would give the others a tail of idle decimals."""
    size = max(map(abs, values), default=0)
    if size * 10.0 ** min(decimals, 300) >= 1e5 and max(values) - min(values) > size / 100:
        return numbers([float(f"{value:.6g}") for value in values], 3, percent)
    return [rounded(value, decimals, percent) for value in values]


def _letter_width(letter: str) -> float:
    if letter in " .,:;!|'iljI":
        return 0.34
    if letter in "mwMW@%…" or unicodedata.east_asian_width(letter) in "WF":
        return 1.05
    return 0.76 if letter.isupper() or not letter.isascii() or letter in "<>=+&#~^" else 0.64


def _has_glyph(letter: str) -> bool:
    from matplotlib import rcParams
    from matplotlib.font_manager import FontProperties, findfont, get_font

    fonts = (findfont(FontProperties(family=[family])) for family in rcParams["font.family"])
    return any(get_font(font).get_char_index(ord(letter)) for font in fonts)


def _code(letter: str) -> str:
    return ascii(letter)[1:-1]
