"""Small parts of sentences."""

from collections.abc import Iterable


def listed(words: Iterable[str], most: int | None = None) -> str:
    """`a, b and c`; or, of more than `most`, `a, b and 7 more`."""
    every = list(words) or [""]
    if most and len(every) > most:
        every[most - 1 :] = [f"{len(every) - most + 1:,} more"]
    *first, last = every
    return f"{', '.join(first)} and {last}" if first else last
