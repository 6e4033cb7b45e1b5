"""Every write to disk. A file is either as it was, or whole and new."""

import errno
import os
import re
import shutil
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from cmcore.problems import Place, Problem, StudyError, raise_errors, refusal

_CLOSE_IT = "Close it in other programs, or choose another name or folder."

_FORBIDDEN = re.compile(r'[<>:"/\\|?*\x00-\x1f\x7f\ud800-\udfff]|^[.~]')
_DEVICE = re.compile(r"(?=(con|prn|aux|nul|com\d|lpt\d) *(\.|$))", re.IGNORECASE)
_MOST_BYTES = 150


def save(
    path: Path | str,
    write: Callable[[Path], object],
    *,
    force: bool,
    inputs: Iterable[Path | str] = (),
) -> None:
    """Let `write` fill a temporary file with the same extension, and rename that to `path`."""
    path, inputs = Path(path), list(inputs)
    check_destination(path, force=force, inputs=inputs)
    with _explained(path):
        target = path.resolve()
        target.parent.mkdir(parents=True, exist_ok=True)
        temporary = target.with_name(f".cmcore-{os.urandom(6).hex()}{path.suffix}")
        try:
            write(temporary)
            with temporary.open("rb+") as file:
                os.fsync(file.fileno())
            # Writing may take a while, in which someone can create or open the file.
            check_destination(path, force=force, inputs=inputs)
            if target.exists():
                shutil.copymode(target, temporary)
            temporary.replace(target)
        finally:
            with suppress(OSError):
                temporary.unlink()


def check_destination(path: Path, *, force: bool, inputs: Iterable[Path | str] = ()) -> None:
    """Raise what `save` would refuse, so that long work need not come first."""
    place = Place(str(path))
    with _explained(path):
        if not path.exists():
            return
        if not path.is_file():
            raise refusal(
                "not_a_file", "This is a folder or a device, not a file.", "Name a file.", place
            )
        if any(Path(source).exists() and path.samefile(source) for source in inputs):
            raise refusal(
                "output_is_input",
                "This is an input, and is never replaced.",
                "Choose another name.",
                place,
            )
        if not force:
            remedy = "Choose another name."
            raise refusal("file_exists", "This file exists already.", remedy, place)
        target = path.resolve()
        for lock in (f"~${target.name}", f".~lock.{target.name}#"):
            if target.with_name(lock).exists():
                remedy = f"Close it and try again. If it is not open, delete {lock} beside it."
                raise refusal(
                    "file_open", "This file is open in Excel or LibreOffice.", remedy, place
                )
        if not os.access(path, os.W_OK):
            raise refusal(
                "file_read_only", "This file is read-only.", "Choose another name.", place
            )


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


def check_destinations(paths: Iterable[Path], *, force: bool, inputs: Sequence[Path | str]) -> None:
    """Raise one error that names every file in the way."""
    problems: list[Problem] = []
    for path in paths:
        try:
            check_destination(path, force=force, inputs=inputs)
        except StudyError as error:
            problems += error.problems
    raise_errors(problems)


def save_all(
    files: Mapping[Path, Callable[[Path], object]], *, force: bool, inputs: Sequence[Path | str]
) -> None:
    """For a few files. All are whole on disk before the first takes its name."""
    check_destinations(files, force=force, inputs=inputs)
    (path, write), *others = files.items()

    def write_with_others(temporary: Path) -> None:
        write(temporary)
        if others:
            save_all(dict(others), force=force, inputs=inputs)

    save(path, write_with_others, force=force, inputs=inputs)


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
