"""The part that runs in LibreOffice's own Python, which has no NumPy and may be as old as 3.8.

It only carries cells between LibreOffice and cmcore's Python, where `cmcore.libreoffice` answers.
"""

from __future__ import annotations

import json
from pathlib import Path
from typing import Any, Callable  # noqa: UP035

import uno
import unohelper
from com.sun.star.awt import XCallback
from com.sun.star.beans import PropertyValue

# Written when the extension was built. Nothing else says which program starts.
BUILT = json.loads(Path(__file__).with_name("built.json").read_text(encoding="utf-8"))


def service(name: str, *arguments: object) -> Any:
    context = uno.getComponentContext()
    return context.ServiceManager.createInstanceWithArgumentsAndContext(
        f"com.sun.star.{name}", arguments, context
    )


def properties(**values: object) -> tuple[Any, ...]:
    return tuple(PropertyValue(Name=name, Value=value) for name, value in values.items())


class Later(unohelper.Base, XCallback):
    """`post`, from any thread, has LibreOffice's main thread call `action` between two events."""

    def __init__(self, action: Callable[[], None]) -> None:
        self._action, self._events = action, service("awt.AsyncCallback")

    def post(self) -> None:
        self._events.addCallback(self, None)

    def notify(self, _: object) -> None:
        self._action()
