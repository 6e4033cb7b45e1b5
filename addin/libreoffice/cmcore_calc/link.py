"""One of cmcore's processes, and the lines of JSON that pass over its standard streams.

cmcore sends `[request, *arguments]` and gets `["ok", value]` or `["failed", text]` for each, in
order, until it sends `["done", value]`. It ends when its input closes, so it cannot outlive
LibreOffice.
"""

from __future__ import annotations

import gc
import json
import subprocess
import tempfile
import threading
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from cmcore_calc import BUILT

DOCTOR = "In a terminal, run: cmcore addin doctor --libreoffice"
_SECONDS_TO_END = 3


class Broken(Exception):
    """The process is gone. The text is for the user."""


@contextmanager
def waiting() -> Iterator[None]:
    """Must be around any long wait on LibreOffice's main thread, which holds LibreOffice's lock.

    Python may collect garbage on the thread that listens. Freeing one of LibreOffice's objects
    there needs that lock, and then each thread waits for the other.
    """
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


class Link:
    """Starts its process when needed, and again after that has ended."""

    def __init__(self) -> None:
        self._process: _Process | None = None
        self._job: list[Any] = []

    @property
    def is_starting(self) -> bool:
        return not (self._process and self._process.has_spoken)

    def start(self, seconds: float = 0) -> bool:
        """Whether, within this time, it has started or failed to."""
        if not self._process or (self._process.has_spoken and self._process.has_ended()):
            self.stop()
            self._process = _Process()
        return self._process.has_spoken or self._process.wait(seconds)

    def begin(self, *job: object) -> None:
        self.start()
        self._job = list(job)
        self._process.send(self._job)

    def wait(self, seconds: float | None) -> bool:
        """Whether `receive` has something. Any thread may ask."""
        process = self._process
        return process is None or process.wait(seconds)

    def receive(self) -> list[Any] | None:
        """The next request, or None for a message that only concerned the link."""
        message = self._process.take()
        if message is None:
            failure = self._process.failure()
            self.stop()
            raise Broken(failure)
        if message == ["upgraded"]:
            self.stop()
            self.begin(*self._job)
            return None
        return None if message == ["ready"] else message

    def answer(self, carrier: Any, request: str, arguments: list[Any]) -> None:
        """Only what the carrier lists in its REQUESTS can be asked of it."""
        try:
            if request not in carrier.REQUESTS:
                raise LookupError(f"This extension has no {request}.")
            reply = ["ok", getattr(carrier, request)(*arguments)]
        except Exception as error:
            reply = ["failed", str(error) or type(error).__name__]
        if self._process:
            self._process.send(reply)

    def stop(self) -> None:
        process, self._process = self._process, None
        if process:
            threading.Thread(target=process.end, daemon=True).start()


class _Process:
    def __init__(self) -> None:
        python = BUILT["python"]
        self.has_spoken = False
        self._messages: deque[list[Any] | None] = deque()
        self._arrived = threading.Condition()
        self._errors = tempfile.TemporaryFile()  # noqa: SIM115  It is closed in `end`.
        try:
            self._child = subprocess.Popen(
                # -E: LibreOffice sets PYTHONHOME and PYTHONPATH for its own Python.
                # -P and cwd: no file beside a workbook can stand in for a module or a library.
                [python, "-E", "-P", "-m", "cmcore.libreoffice.serving", BUILT["interface"]],
                cwd=Path(python).anchor,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=self._errors,
                creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
            )
        except OSError as error:
            raise Broken(
                f"cmcore's Python cannot be started at {python}: {error.strerror}. "
                "Close LibreOffice, and in a terminal run: cmcore addin install --libreoffice"
            ) from None
        threading.Thread(target=self._listen, daemon=True).start()

    def has_ended(self) -> bool:
        return self._child.poll() is not None

    def send(self, message: list[Any]) -> None:
        # If the process has ended, `take` says so.
        with suppress(OSError, ValueError):
            self._child.stdin.write(json.dumps(message).encode() + b"\n")
            self._child.stdin.flush()

    def wait(self, seconds: float | None) -> bool:
        with self._arrived:
            return bool(self._arrived.wait_for(lambda: self._messages, seconds))

    def take(self) -> list[Any] | None:
        """None, from then on, once the process has ended."""
        self.wait(None)
        return self._messages[0] and self._messages.popleft()

    def failure(self) -> str:
        self._errors.seek(0)
        last = self._errors.read().decode(errors="replace").strip().rpartition("\n")[2][:300]
        if self.has_spoken:
            return f"cmcore stopped before it could finish. Try again. {last}".strip()
        return f"cmcore could not start. {DOCTOR}\n\n{last}".strip()

    def end(self) -> None:
        """It gets a moment to remove a file that it had half written."""
        with suppress(OSError):
            self._child.stdin.close()
        try:
            self._child.wait(_SECONDS_TO_END)
        except subprocess.TimeoutExpired:
            self._child.kill()
            self._child.wait()
        self._errors.close()

    def _listen(self) -> None:
        with self._child.stdout as lines:
            for line in lines:
                # Python's own start may print something, and a killed process half a line.
                with suppress(ValueError):
                    message, self.has_spoken = json.loads(line), True
                    self._post(message)
        self._post(None)

    def _post(self, message: list[Any] | None) -> None:
        with self._arrived:
            self._messages.append(message)
            self._arrived.notify_all()
