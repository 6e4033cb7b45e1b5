"""The process that the extension starts: it answers one click or cell function after another.

The messages are described in `addin/libreoffice/cmcore_calc/link.py`. No socket is opened.
"""

import json
import os
import sys
import threading
import time
from collections.abc import Iterable, Sequence
from pathlib import Path
from queue import SimpleQueue
from typing import Any

from cmcore import version
from cmcore.libreoffice import INSTALL
from cmcore.libreoffice.adapter import click
from cmcore.libreoffice.building import interface
from cmcore.libreoffice.calls import Calls
from cmcore.live.functions import ERROR_MARK
from cmcore.process import tune

_SECONDS_TO_TIDY = 1
_OUTDATED = f"cmcore has been upgraded, and needs its new extension. {INSTALL}"


class Extension:
    """The other end of the standard streams."""

    def __init__(self) -> None:
        # Neither a library that prints nor the browser that shows a report may have them.
        self._input, self._output = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        os.dup2(2, 1)
        self._lines: SimpleQueue[bytes] = SimpleQueue()
        threading.Thread(target=self._listen, daemon=True).start()

    def send(self, *message: object) -> None:
        try:
            self._output.write(json.dumps(message).encode() + b"\n")
            self._output.flush()
        except OSError:
            raise SystemExit from None

    def receive(self) -> Any:
        if not (line := self._lines.get()):
            self._lines.put(line)
            raise SystemExit
        return json.loads(line)

    def ask(self, request: str, *arguments: object) -> Any:
        return self.ask_each([(request, *arguments)])[0]

    def ask_each(self, requests: Iterable[Sequence[object]]) -> list[Any]:
        sent = 0
        try:
            for request in requests:
                self.send(*request)
                sent += 1
        finally:
            # Even after an error, or the next request would get one of these answers.
            answers = [self.receive() for _ in range(sent)]
        for outcome, value in answers:
            if outcome != "ok":
                raise RuntimeError(value)
        return [value for _, value in answers]

    def _listen(self) -> None:
        """The input closes on Cancel, and when LibreOffice ends in any way."""
        for line in self._input:
            self._lines.put(line)
        self._lines.put(b"")
        time.sleep(_SECONDS_TO_TIDY)
        os._exit(0)


def serve(built_for: str) -> None:
    extension, installed = Extension(), _installation()
    calls, fits = Calls(extension), built_for == interface()
    extension.send("ready")
    while True:
        job, *arguments = extension.receive()
        # Modules that are imported late would be of another release than those in memory.
        if _installation() != installed:
            extension.send("upgraded")
        elif job == "call":
            extension.send("done", calls.answer(*arguments) if fits else [[ERROR_MARK + _OUTDATED]])
        else:
            if fits:
                click(extension, *arguments)
            else:
                extension.ask("tell", _OUTDATED, True)
            extension.send("done", None)


def _installation() -> tuple[int, int] | None:
    """Any installer writes this file anew."""
    try:
        found = Path(version.__file__).stat()
    except OSError:
        return None
    return found.st_ino, found.st_mtime_ns


if __name__ == "__main__":
    tune()
    serve(sys.argv[1])
