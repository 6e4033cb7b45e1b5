"""File names made from users' text, that every system accepts and tells apart."""

import re
import unicodedata
from collections.abc import Sequence
from pathlib import Path

_FORBIDDEN = re.compile(r'[<>:"/\\|?*\x00-\x1f\x7f\ud800-\udfff]|^[.~]')
_DEVICE = re.compile(r"(?=(con|prn|aux|nul|com\d|lpt\d) *(\.|$))", re.IGNORECASE)
_MOST_BYTES = 150


def same_name(name: str) -> str:
    """Equal for names that Windows or macOS take for one file."""
    return unicodedata.normalize("NFC", name).casefold()


def file_stems(texts: Sequence[str]) -> list[str]:
    """A name for each, without extension. Those that would meet get (2), (3) and so on."""
    stems = [_safe(text) for text in texts]
    wanted = set(map(same_name, stems))
    taken: set[str] = set()
    # A text that is a good name as it stands has first claim to it.
    for n in sorted(range(len(stems)), key=lambda n: stems[n] != texts[n]):
        stem, number = stems[n], 1
        while same_name(stems[n]) in taken or (number > 1 and same_name(stems[n]) in wanted):
            number += 1
            stems[n] = f"{stem} ({number})"
        taken.add(same_name(stems[n]))
    return stems


def _safe(text: str) -> str:
    name = _FORBIDDEN.sub("_", text.strip()).encode()[:_MOST_BYTES].decode(errors="ignore")
    return f"_{name}" if _DEVICE.match(name) else name.rstrip(". ") or "_"


def beside_first(paths: Sequence[Path], ending: str) -> Path:
    """An output's default name: that of the first input, with this ending."""
    first = paths[0] if paths[0].name not in ("", "..") else paths[0].resolve()
    return first.with_name(first.stem + ending)
