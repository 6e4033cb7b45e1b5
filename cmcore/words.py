"""Small parts of sentences, and the form in which headers are compared."""

import re
import unicodedata
from collections.abc import Iterable
from functools import lru_cache


def counted(number: int, noun: str) -> str:
    """`1 seed`, or `1,200 seeds`."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def listed(words: Iterable[str], most: int | None = None) -> str:
    """`a, b and c`; or, of more than `most`, `a, b and 7 more`."""
    every = list(words) or [""]
    if most and len(every) > most:
        every[most - 1 :] = [f"{len(every) - most + 1:,} more"]
    *first, last = every
    return f"{', '.join(first)} and {last}" if first else last


@lru_cache(4096)
def squeezed(text: str) -> str:
    """What is left when case, spaces and punctuation do not count."""
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKC", text).casefold())
