"""The folder that a report's figures are saved in."""

import hashlib
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path

from cmcore.problems import Place, Problem, raise_errors, refusal
from cmcore.workbook.saving import check_destination, save

# The digests of the figures that we wrote here: any other file holds someone's work.
_LIST = ".cmcore-figures"


class FigureFolder:
    """Refuses at once, before anything is drawn, if a figure would replace someone's file."""

    def __init__(
        self, path: Path, names: Iterable[str], *, force: bool, inputs: Sequence[Path]
    ) -> None:
        self.path, self.force, self.inputs = path, force, inputs
        if path.exists() and not path.is_dir():
            raise refusal("This is a file, not a folder.", "Name a folder.", Place(str(path)))
        self._check(names)

    def save(self, files: Mapping[str, bytes]) -> None:
        self._check(files)
        # The list goes first, so that the figures of an interrupted run are still known.
        digests = self._digests() | set(map(_digest, files.values()))
        for name, data in {_LIST: "\n".join(sorted(digests)).encode(), **files}.items():
            write = partial(Path.write_bytes, data=data)
            save(self.path / name, write, force=True, inputs=self.inputs)

    def _check(self, names: Iterable[str]) -> None:
        files = [self.path / name for name in names]
        for file in files:
            check_destination(file, force=True, inputs=self.inputs)
        ours = self._digests()
        found = "This file exists already, and is not an unedited figure of a report."
        remedy = "Choose another folder, or add --force to replace it."
        raise_errors(
            Problem(Place(str(file)), found, remedy)
            for file in files
            if not self.force and file.exists() and _digest(_content(file)) not in ours
        )

    def _digests(self) -> set[str]:
        return set(_content(self.path / _LIST).decode(errors="replace").split())


def _content(file: Path) -> bytes:
    with suppress(OSError):
        return file.read_bytes()
    return b""


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()
