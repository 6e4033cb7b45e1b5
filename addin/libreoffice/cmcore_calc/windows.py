"""What the user sees of a click: file dialogs, progress with its Cancel button, and messages."""

from __future__ import annotations

from pathlib import Path
from typing import Any, Callable  # noqa: UP035

import uno
import unohelper
from com.sun.star.awt import XActionListener
from com.sun.star.awt.MessageBoxButtons import BUTTONS_OK
from com.sun.star.awt.MessageBoxType import ERRORBOX, INFOBOX
from com.sun.star.awt.PosSize import POS
from com.sun.star.ui.dialogs.TemplateDescription import FILEOPEN_SIMPLE, FILESAVE_AUTOEXTENSION

from cmcore_calc import BUILT, service


class User:
    """The person at the window."""

    def __init__(self, frame: Any) -> None:
        self._frame = frame
        self._progress: _Progress | None = None

    def choose(self, asks_for: str, prompt: str, suggestion: str, types: list[Any]) -> list[str]:
        """Empty if they cancel."""
        self.hide_progress()
        if asks_for == "folder":
            picker = service("ui.dialogs.FolderPicker")
        elif asks_for == "files":
            picker = service("ui.dialogs.FilePicker", FILEOPEN_SIMPLE)
            picker.setMultiSelectionMode(True)
        else:
            picker = service("ui.dialogs.FilePicker", FILESAVE_AUTOEXTENSION)
            for name, suffix in types:
                picker.appendFilter(f"{name} (.{suffix})", f"*.{suffix}")
            picker.setCurrentFilter("{} (.{})".format(*types[0]))
            picker.setDefaultName(suggestion)
        picker.setTitle(prompt)
        if (url := self._frame.getController().getModel().getURL()).startswith("file:"):
            picker.setDisplayDirectory(url.rpartition("/")[0])
        if not picker.execute():
            return []
        urls = [picker.getDirectory()] if asks_for == "folder" else picker.getSelectedFiles()
        paths = [uno.fileUrlToSystemPath(url) for url in urls]
        if asks_for == "new_file" and not Path(paths[0]).suffix:
            # Not every system's dialog adds that of the chosen type.
            return [paths[0] + picker.getCurrentFilter().rpartition("(")[2].rstrip(")")]
        return paths

    def tell(self, text: str, failed: bool) -> None:
        self.hide_progress()
        kind, window = ERRORBOX if failed else INFOBOX, self._frame.getContainerWindow()
        box = service("awt.Toolkit").createMessageBox(
            window, kind, BUTTONS_OK, BUILT["title"], text
        )
        box.execute()
        box.dispose()

    def show_progress(self, text: str, cancel: Callable[[], None]) -> None:
        self._progress = self._progress or _Progress(self._frame.getContainerWindow(), cancel)
        self._progress.show(text)

    def hide_progress(self) -> None:
        progress, self._progress = self._progress, None
        if progress:
            progress.close()


class Macro(User):
    """A macro that gave the dialogs' answers with its click. It gets the messages as a result."""

    def __init__(self, frame: Any, answers: Any) -> None:
        super().__init__(frame)
        self._answers = list(answers)
        self.messages: list[tuple[str, bool]] = []

    def choose(self, *_: object) -> list[str]:
        return list(self._answers.pop(0)) if self._answers else []

    def tell(self, text: str, failed: bool) -> None:
        self.messages.append((text, failed))


class _Progress(unohelper.Base, XActionListener):
    """It is not modal, so the workbook can be scrolled and read meanwhile."""

    def __init__(self, parent: Any, cancel: Callable[[], None]) -> None:
        self._cancel = cancel
        model = service("awt.UnoControlDialogModel")
        model.Title, model.Width, model.Height, model.Closeable = BUILT["title"], 200, 52, False
        for kind, box in (("FixedText", (8, 8, 184, 18)), ("Button", (142, 30, 50, 15))):
            part = model.createInstance(f"com.sun.star.awt.UnoControl{kind}Model")
            part.PositionX, part.PositionY, part.Width, part.Height = box
            model.insertByName(kind, part)
        model.getByName("Button").Label = "Cancel"
        model.getByName("FixedText").MultiLine = True
        self._dialog = service("awt.UnoControlDialog")
        self._dialog.setModel(model)
        self._dialog.setVisible(False)
        self._dialog.createPeer(service("awt.Toolkit"), parent)
        self._dialog.getControl("Button").addActionListener(self)
        around, own = parent.getPosSize(), self._dialog.getPosSize()
        middle = (around.Width - own.Width) // 2, (around.Height - own.Height) // 2
        self._dialog.setPosSize(*middle, 0, 0, POS)
        self._dialog.setVisible(True)

    def show(self, text: str) -> None:
        self._dialog.getControl("FixedText").setText(text)

    def close(self) -> None:
        self._dialog.dispose()

    def actionPerformed(self, _: object) -> None:
        self._cancel()

    def disposing(self, _: object) -> None:
        pass
