"""Saving that loses nothing: a file is either as it was, or whole and new."""

import errno
import os
import shutil
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from cmcore.problems import Place, StudyError, refusal

_CLOSE_IT = "Close it in other programs, or choose another name or folder."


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
            raise refusal("This is a folder or a device, not a file.", "Name a file.", place)
        if any(Path(source).exists() and path.samefile(source) for source in inputs):
            raise refusal("This is an input, and is never replaced.", "Choose another name.", place)
        if not force:
            remedy = "Choose another name, or add --force to replace it."
            raise refusal("This file exists already.", remedy, place)
        target = path.resolve()
        for lock in (f"~${target.name}", f".~lock.{target.name}#"):
            if target.with_name(lock).exists():
                remedy = f"Close it and try again. If it is not open, delete {lock} beside it."
                raise refusal("This file is open in Excel or LibreOffice.", remedy, place)
        if not os.access(path, os.W_OK):
            raise refusal("This file is read-only.", "Choose another name.", place)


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
    return refusal(f"Not saved: {cause}. Nothing was replaced.", remedy, Place(str(path)))
