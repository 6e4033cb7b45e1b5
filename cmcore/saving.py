"""Every write to disk. A file is either as it was, or whole and new.

There is one rule for replacing a file without `force`: it must be exactly as cmcore wrote it. To
show that, whatever can be made again from its study is `sealed` with a digest of its own bytes.
A study or a form may be someone's only copy, so it gets no seal, and always needs `force`.
"""

import errno
import hashlib
import os
import re
import shutil
import unicodedata
import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from cmcore.problems import Place, Problem, StudyError, raise_errors, refusal

Writer = Callable[[Path], object]

_CLOSE_IT = "Close it in other programs, or choose another name or folder."
_MAY_HOLD_WORK = (
    "This file exists already, and may hold someone's work: it is not an output that is exactly "
    "as cmcore wrote it."
)

_FORBIDDEN = re.compile(r'[<>:"/\\|?*\x00-\x1f\x7f\ud800-\udfff]|^[.~]')
_DEVICE = re.compile(r"(?=(con|prn|aux|nul|com\d|lpt\d) *(\.|$))", re.IGNORECASE)
_MOST_BYTES = 150


def save(
    path: Path | str,
    write: Writer,
    *,
    force: bool,
    inputs: Iterable[Path | str] = (),
    sealed: bool = False,
) -> None:
    """Let `write` fill a temporary file with the same extension, and rename that to `path`."""
    save_all({Path(path): write}, force=force, inputs=list(inputs), sealed=sealed)


def save_all(
    files: Mapping[Path, Writer], *, force: bool, inputs: Sequence[Path | str], sealed: bool = False
) -> None:
    """For files that belong together. All are whole on disk before the first takes its name."""
    check_destinations(files, force=force, inputs=inputs, sealed=sealed)
    temporaries: dict[Path, Path] = {}
    try:
        for path, write in files.items():
            with _explained(path):
                (folder := path.resolve().parent).mkdir(parents=True, exist_ok=True)
                temporaries[path] = folder / f".cmcore-{os.urandom(6).hex()}{path.suffix}"
                _fill(temporaries[path], write, sealed)
                if path.exists():
                    shutil.copymode(path, temporaries[path])
        # Writing takes a while, in which someone can create, open or edit a file.
        check_destinations(files, force=force, inputs=inputs, sealed=sealed)
        for path, temporary in temporaries.items():
            with _explained(path):
                if sealed and path.suffix.lower() not in _ENDINGS:
                    _seal_file(path).write_bytes(_seal(temporary.read_bytes()))
                temporary.replace(path.resolve())
    finally:
        for temporary in temporaries.values():
            with suppress(OSError):
                temporary.unlink()


def _fill(temporary: Path, write: Writer, sealed: bool) -> None:
    write(temporary)
    with temporary.open("rb+") as file:
        if sealed and (suffix := temporary.suffix.lower()) in _ENDINGS:
            plain = _PLAIN_ENDINGS.get(suffix, b"")
            # A view, as a workbook can be hundreds of megabytes.
            body = memoryview(data := file.read())[: len(data) - len(plain) * data.endswith(plain)]
            file.seek(len(body))
            file.write(_ENDINGS[suffix](_seal(body)))
            file.flush()
        os.fsync(file.fileno())


def check_destinations(
    paths: Iterable[Path], *, force: bool, inputs: Sequence[Path | str], sealed: bool = False
) -> None:
    """Raise one error that names every file in the way."""
    problems: list[Problem] = []
    for path in paths:
        try:
            check_destination(path, force=force, inputs=inputs, sealed=sealed)
        except StudyError as error:
            problems += error.problems
    raise_errors(problems)


def check_destination(
    path: Path, *, force: bool, inputs: Iterable[Path | str] = (), sealed: bool = False
) -> None:
    """Raise what `save` would refuse, so that long work need not come first."""
    place, another = Place(str(path)), "Choose another name."
    with _explained(path):
        if not path.exists():
            return
        if not path.is_file():
            found = "This is a folder or a device, not a file."
            raise refusal("not_a_file", found, "Name a file.", place)
        if any(Path(source).exists() and path.samefile(source) for source in inputs):
            found = "This is an input, and is never replaced."
            raise refusal("output_is_input", found, another, place)
        if not force and not (sealed and _is_untouched(path)):
            found = _MAY_HOLD_WORK if sealed else "This file exists already."
            raise refusal("file_exists", found, another, place)
        target = path.resolve()
        for lock in (f"~${target.name}", f".~lock.{target.name}#"):
            if target.with_name(lock).exists():
                found = "This file is open in Excel or LibreOffice."
                remedy = f"Close it and try again. If it is not open, delete {lock} beside it."
                raise refusal("file_open", found, remedy, place)
        if not os.access(path, os.W_OK):
            raise refusal("file_read_only", "This file is read-only.", another, place)
        # Windows refuses this for a file that is open, and elsewhere it changes nothing.
        target.rename(target)


def _seal(body: bytes | memoryview) -> bytes:
    return f"cmcore seal {hashlib.sha256(body).hexdigest()}".encode()


def _png_chunk(content: bytes) -> bytes:
    """`content` starts with the four letters of the chunk's type."""
    return (len(content) - 4).to_bytes(4) + content + zlib.crc32(content).to_bytes(4)


# A file ends in its seal, as a comment of its format. In Office's that is the zip's comment.
_ENDINGS: dict[str, Callable[[bytes], bytes]] = {
    **dict.fromkeys([".xlsx", ".docx"], lambda seal: len(seal).to_bytes(2, "little") + seal),
    ".png": lambda seal: _png_chunk(b"tEXtComment\0" + seal) + _png_chunk(b"IEND"),
    **dict.fromkeys([".pdf", ".tex"], lambda seal: b"%% %b\n" % seal),
    **dict.fromkeys([".html", ".htm", ".svg"], lambda seal: b"<!-- %b -->\n" % seal),
}
# What those take the place of: the length of an empty comment, and a picture's last chunk.
_PLAIN_ENDINGS = {".xlsx": b"\0\0", ".docx": b"\0\0", ".png": _png_chunk(b"IEND")}


def _seal_file(path: Path) -> Path:
    """For a format without comments, such as CSV."""
    return path.with_name(f".{path.name}.seal")


def _is_untouched(path: Path) -> bool:
    try:
        data = path.read_bytes()
        if not (ending := _ENDINGS.get(path.suffix.lower())):
            return _seal_file(path).read_bytes() == _seal(data)
    except OSError:
        return False
    length = len(ending(_seal(b"")))
    return data[-length:] == ending(_seal(memoryview(data)[:-length]))


@contextmanager
def _explained(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise _failure(path, error) from error


def _failure(path: Path, error: OSError) -> StudyError:
    if isinstance(error, PermissionError):
        cause, remedy = "it is open elsewhere, or you may not write here", _CLOSE_IT
    elif error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
        cause, remedy = "the disk is full", "Free some space and try again."
    else:
        cause, remedy = (error.strerror or str(error)).lower(), "Choose another name or folder."
    return refusal(
        "not_saved", f"Not saved: {cause}. Nothing was replaced.", remedy, Place(str(path))
    )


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
