"""How each program spells a cell function in a file, and how the other's spelling is mended.

Excel stores the add-in's file before the name, and LibreOffice's extension its service. Each shows
#NAME? for the other's, but keeps the formula's text. Excel needs only LIBREOFFICE_PREFIX removed.
"""

import re
from collections.abc import Iterator

from cmcore.live.functions import FUNCTIONS

LIBREOFFICE_SERVICE = "org.cmcore.Functions"
LIBREOFFICE_PREFIX = f"{LIBREOFFICE_SERVICE.upper()}."

_EMPTY_RANGE = "$XFD:$XFD"
_TEXT = r'"(?:[^"]|"")*"'
_QUOTED = r"'(?:[^']|'')*'"
_TOKEN = re.compile(rf"{_TEXT}|{_QUOTED}|[\w.]+\(?|.", re.DOTALL)


def for_libreoffice(formula: str) -> str:
    """Excel stores the add-in's file before each name, as [1]! or 'C:\\...\\cmcore.xlam'!."""
    names = "|".join(FUNCTIONS)
    addin = rf"\[\d+\]!|{_QUOTED}!|cmcore\.xlam!|_xludf\."
    pattern = rf"{_TEXT}|(?<![\w.])(?:{addin})?({names})(?=\()|{_QUOTED}"

    def respelled(found: re.Match[str]) -> str:
        return f"{LIBREOFFICE_SERVICE}.{found[1].upper()}" if found[1] else found[0]

    return "".join(_with_empty_ranges(re.sub(pattern, respelled, formula, flags=re.IGNORECASE)))


def _with_empty_ranges(formula: str) -> Iterator[str]:
    """Excel takes "" for no experts or no settings, where LibreOffice takes only a reference."""
    # For each open bracket: whether each of its remaining arguments is a table.
    tables: list[list[bool]] = []
    for token in _TOKEN.findall(formula):
        if token.endswith("(") or token == "{":
            function = FUNCTIONS.get(_called(token))
            tables.append([p.is_table for p in function.parameters] if function else [])
        elif token in (")", "}"):
            del tables[-1:]
        elif token == ";" and tables:
            del tables[-1][:1]
        yield _EMPTY_RANGE if token == '""' and tables and any(tables[-1][:1]) else token


def _called(token: str) -> str:
    return token.upper().rpartition(".")[2].removesuffix("(")


def arguments_of(name: str, formula: str) -> Iterator[list[str]]:
    """The texts of the arguments in each call of this function, in LibreOffice's notation."""
    calls: list[list[str] | None] = []
    for token in _TOKEN.findall(formula):
        closed = calls.pop() if token in (")", "}") and calls else None
        if closed is not None:
            yield [text.strip() for text in closed]
        for depth, arguments in enumerate(calls, 1):
            if arguments is not None and token == ";" and depth == len(calls):
                arguments.append("")
            elif arguments is not None:
                arguments[-1] += token
        if token.endswith("(") or token == "{":
            calls.append([""] if _called(token) == name else None)
