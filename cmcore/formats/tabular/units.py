"""Units as people write them. None is converted: this only tells when two are the same."""

import re
import unicodedata

from cmcore.formats.cells import folded
from cmcore.formats.tabular.vocabulary import split_remark, written_level
from cmcore.study.study import PERCENT_UNIT

# Each unit's symbol, and its other spellings. A word may also end in s.
_SPELLINGS = {
    "m": "meter metre mètre metro",
    "g": "gram gramme",
    "t": "tonne",
    "l": "liter litre",
    "s": "sec second",
    "min": "minute",
    "h": "hr hour",
    "d": "day",
    "wk": "week",
    "mo": "month",
    "yr": "y year annum",
    "ft": "foot feet",
    "mi": "mile",
    "ha": "hectare",
    "w": "watt",
    "pa": "pascal",
    "°c": "degc celsius",
    "°f": "degf fahrenheit",
    "€": "eur euro",
    "$": "usd dollar",
    "£": "gbp",
    "/": "per",
}
_PREFIXES = {"kilo": "k", "centi": "c", "milli": "m", "micro": "μ", "mega": "mega", "": ""}
_SYMBOLS = {
    prefix + word + plural: short + symbol
    for prefix, short in _PREFIXES.items()
    for symbol, words in _SPELLINGS.items()
    for word in words.split()
    for plural in (("", "s") if len(word) > 1 else ("",))
}
_PART = re.compile(r"°?[^\W\d_]+|[€$£%]")
_KNOWN = re.compile(
    r"([kcmμung]|mega)?(m|g|t|l|s|wh?|pa|j|n|bar|[€$£])|min|h|d|wk|mo|yr|°[cf]|%|pp[mb]"
    r"|ft|in(ch(es)?)?|yd|mi|ha|acres?|lbs?|oz|tons?|gal|cfs|mph|kph|knots?|psi|k|x"
    r"|thousands?|millions?|billions?|fraction"
)
# ELICIPY's bounds, a year, and the words that describe a column.
_NO_UNIT = re.compile(
    r";|^(19|20)\d\d$|\b(low\w*|high\w*|upper|best|minimum|max\w*|median|estimate|guess|bound"
    r"|known|true|actual|observed|measured|seeds?|optional|required|final|revised|round|units?)\b"
)


def unit_key(unit: str) -> str:
    """The same for `[m³]` and `M^3`, or `Years` and `yr`; not for `mg/l` and `Mg/l`."""
    key = re.sub(r"[\s.]", "", _in_symbols(unit))
    return key.removesuffix("s") if len(key) > 3 else key.strip("-")


def is_known_unit(text: str) -> bool:
    """For a remark in brackets that may as well be a source, or a word in another language."""
    parts = _PART.findall(_in_symbols(text))
    return bool(parts) and all(map(_KNOWN.fullmatch, parts))


def unit_in(header: str) -> str:
    """What a header ends in, in brackets, unless that is plainly no unit."""
    remark = split_remark(header)[1]
    return "" if written_level(remark) or _NO_UNIT.search(folded(remark)) else remark


def without_unit(header: str) -> tuple[str, str]:
    """`depth (m)` is `depth` and `m`, but `depth (2050)` is a name."""
    name, remark = split_remark(header)
    return (name, remark) if is_known_unit(remark) else (header, "")


def _in_symbols(unit: str) -> str:
    text = re.sub(r"[\^()\[\]]", "", unicodedata.normalize("NFKC", unit))
    # Before a symbol, M is a million times and m a thousandth.
    text = re.sub(r"\bM(?=([A-Z][a-z]?|[gmtl])(?![^\W\d]))", "mega", text)
    text = PERCENT_UNIT.sub("%", text.casefold())
    return _PART.sub(lambda word: _SYMBOLS.get(word[0], word[0]), text)
