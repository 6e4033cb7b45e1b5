"""A click, from the menu to its last message.

All of it runs on LibreOffice's main thread. While cmcore reads or thinks, that thread goes back to
the user. From the first change to the last it stays, so that no edit of theirs comes in between.
"""

from __future__ import annotations

import threading
import time
from contextlib import suppress
from typing import Any, Callable  # noqa: UP035

import uno
from com.sun.star.lang import DisposedException
from com.sun.star.uno import RuntimeException

from cmcore_calc import Later, functions, properties, reading, service
from cmcore_calc.link import Broken, Link, waiting
from cmcore_calc.windows import User
from cmcore_calc.writing import Edit

_SECONDS_UNSEEN = 0.7
_SECONDS_BETWEEN_LOOKS = 0.1
# While the window is held, nobody can click Cancel.
_SECONDS_HELD_AT_MOST = 120
_STARTING = "cmcore is starting. The first time can take a minute."
_link = Link()


class Click:
    """Its REQUESTS are what `cmcore.libreoffice.adapter` asks. A book is an index in `_books`."""

    REQUESTS = (
        *("choose", "status", "tell", "version", "open", "close", "calculate", "rest", "name"),
        *("sheet_names", "read", "formulas", "has_comments", "edit", "save_copy"),
        "function_formulas",
    )
    running: Click | None = None

    def __init__(self, frame: Any, user: User, ended: Callable[[], None]) -> None:
        self._user, self._ended = user, ended
        self._books = [frame.getController().getModel()]
        self._edits: dict[int, Edit] = {}
        self._label, self._status, self._since = "", "cmcore: reading", time.monotonic()
        self._is_cancelled = False
        self._resume = Later(self._serve)

    def start(self, button: str, label: str) -> None:
        Click.running, self._label = self, label
        self._serve(button)

    def cancel(self) -> None:
        self._is_cancelled = True

    def _serve(self, button: str = "") -> None:
        try:
            if button:
                _link.begin("click", button)
            if not self._answer_requests():
                threading.Thread(target=self._wait, daemon=True).start()
                return
        except Exception as error:
            _link.stop()
            self._give_up(error)
        try:
            self.rest()
            self._user.hide_progress()
            functions.try_again()
        finally:
            Click.running = None
            self._ended()

    @waiting()
    def _answer_requests(self) -> bool:
        """Whether the click is over."""
        while not self._is_cancelled:
            if not _link.wait(_SECONDS_HELD_AT_MOST if self._edits else 0.02):
                if self._edits:
                    raise Broken("cmcore stopped answering. Try again.")
                self._show_progress()
                return False
            if message := _link.receive():
                if message[0] == "done":
                    return True
                _link.answer(self, message[0], message[1:])
        _link.stop()
        return True

    def _wait(self) -> None:
        _link.wait(_SECONDS_BETWEEN_LOOKS)
        self._resume.post()

    def _show_progress(self) -> None:
        # This raises if the workbook has been closed.
        self._books[0].getCurrentController()
        if time.monotonic() - self._since > _SECONDS_UNSEEN:
            self._user.show_progress(_STARTING if _link.is_starting else self._status, self.cancel)

    def _give_up(self, error: Exception) -> None:
        with suppress(RuntimeException):
            self.rest(keep=False)
            if not isinstance(error, DisposedException):
                self._user.tell(f"{error}\n\nThe workbook is as it was.", True)

    # The program

    def choose(self, *dialog: Any) -> list[str]:
        paths = self._user.choose(*dialog)
        self._since = time.monotonic()
        return paths

    def status(self, text: str) -> None:
        self._status = text

    def tell(self, text: str, failed: bool) -> None:
        self.rest()
        self._user.tell(text, failed)

    def version(self) -> str:
        product = service("configuration.ConfigurationProvider").createInstanceWithArguments(
            "com.sun.star.configuration.ConfigurationAccess",
            properties(nodepath="/org.openoffice.Setup/Product"),
        )
        return product.getByName("ooSetupVersionAboutBox")

    def open(self, path: str) -> int:
        """With no path, a new workbook that stays out of sight."""
        self.rest()
        self._user.hide_progress()
        url = uno.systemPathToFileUrl(path) if path else "private:factory/scalc"
        desktop = service("frame.Desktop")
        book = desktop.loadComponentFromURL(url, "_blank", 0, properties(Hidden=not path))
        if book is None:
            raise OSError(f"LibreOffice could not open {path}.")
        self._books.append(book)
        return len(self._books) - 1

    def close(self, book: int) -> None:
        self.rest()
        self._books[book].close(True)
        self._books[book] = None

    def calculate(self) -> None:
        self.rest()
        for book in filter(None, self._books[1:]):
            book.calculateAll()

    def rest(self, keep: bool = True) -> None:
        while self._edits:
            self._edits.popitem()[1].end(keep)

    # A workbook

    def name(self, book: int) -> str:
        document = self._books[book]
        return document.getURL() or document.getTitle()

    def sheet_names(self, book: int) -> list[str]:
        return self._books[book].getSheets().getElementNames()

    def read(self, book: int, name: str, most_rows: int | None) -> dict[str, Any]:
        sheet = self._sheet(book, name)
        box = reading.used_box(sheet, most_rows)
        return reading.snapshot(self._books[book], sheet, box, box)

    def formulas(self, book: int, name: str, most_rows: int | None) -> list[Any]:
        return reading.formulas(self._sheet(book, name), most_rows)

    def function_formulas(self, book: int) -> list[Any]:
        """By sheet that can be changed, the formulas that may hold a cell function's name."""
        document = self._books[book]
        sheets = [] if document.isReadonly() else document.getSheets()
        return [
            (
                sheet.getName(),
                [each for each in reading.formulas(sheet) if "CM_" in each[2].upper()],
            )
            for sheet in sheets
            if not sheet.isProtected()
        ]

    def has_comments(self, book: int, name: str) -> bool:
        return self._sheet(book, name).getAnnotations().getCount() > 0

    def edit(self, book: int, *changes: list[Any]) -> None:
        """Each change is a method of `Edit`, and its arguments."""
        if book not in self._edits:
            self._edits[book] = Edit(self._books[book], self._label)
        for change in changes:
            self._edits[book].apply(*change)

    def save_copy(self, book: int, path: str, file_type: str) -> None:
        self.rest()
        self._books[book].storeToURL(
            uno.systemPathToFileUrl(path), properties(FilterName=file_type)
        )

    def _sheet(self, book: int, name: str) -> Any:
        return self._books[book].getSheets().getByName(name)
