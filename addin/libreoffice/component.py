"""What LibreOffice loads: the handler of the buttons' addresses, and the cell functions."""

from __future__ import annotations

from functools import partialmethod
from typing import Any

import unohelper
from cmcore_calc import BUILT, functions, service
from cmcore_calc.clicks import Click
from cmcore_calc.windows import Macro, User
from com.sun.star.frame import (
    DispatchResultEvent,
    FeatureStateEvent,
    XDispatchProvider,
    XNotifyingDispatch,
)
from com.sun.star.frame.DispatchResultState import SUCCESS
from com.sun.star.lang import XInitialization
from com.sun.star.task import XJobExecutor
from com.sun.star.util import URL
from org.cmcore import XFunctions


class Buttons(unohelper.Base, XInitialization, XDispatchProvider, XNotifyingDispatch, XJobExecutor):
    """The menu and the toolbar call `trigger`. A macro dispatches, as to org.cmcore:compute."""

    def __init__(self, _: object, *arguments: Any) -> None:
        self.initialize(arguments)

    def initialize(self, arguments: Any) -> None:
        self._frame = arguments[0] if arguments else None

    def trigger(self, button: str) -> None:
        if button in BUILT["buttons"]:
            self._frame = service("frame.Desktop").getCurrentFrame()
            self.dispatch(URL(Path=button), ())

    def queryDispatch(self, url: Any, *_: object) -> Buttons | None:
        return self if url.Path in BUILT["buttons"] else None

    def queryDispatches(self, wanted: Any) -> tuple[Buttons | None, ...]:
        return tuple(self.queryDispatch(each.FeatureURL) for each in wanted)

    def addStatusListener(self, listener: Any, url: Any) -> None:
        listener.statusChanged(FeatureStateEvent(Source=self, FeatureURL=url, IsEnabled=True))

    def removeStatusListener(self, *_: object) -> None:
        pass

    def dispatch(self, url: Any, arguments: Any) -> None:
        self.dispatchWithNotification(url, arguments, None)

    def dispatchWithNotification(self, url: Any, arguments: Any, listener: Any) -> None:
        answers = [argument.Value for argument in arguments if argument.Name == "Answers"]
        user = Macro(self._frame, answers[0]) if answers else User(self._frame)

        def ended() -> None:
            if listener:
                messages = tuple(user.messages) if answers else ()
                listener.dispatchFinished(DispatchResultEvent(self, SUCCESS, messages))

        if Click.running:
            user.tell("The last click is still at work. Wait for it, or cancel it.", True)
            ended()
            return
        # What is being typed in a cell counts, as it would after Enter.
        service("frame.DispatchHelper").executeDispatch(
            self._frame, ".uno:AcceptFormula", "", 0, ()
        )
        Click(self._frame, user, ended).start(url.Path, BUILT["buttons"][url.Path])


class Functions(unohelper.Base, XFunctions):
    """LibreOffice learns their names and help from functions.xcu, and loads this on first use."""

    def __init__(self, _: object) -> None:
        pass

    def _call(self, name: str, *arguments: Any) -> Any:
        return functions.call(name, *arguments)


for _name in BUILT["functions"]:
    setattr(Functions, _name, partialmethod(Functions._call, _name))

g_ImplementationHelper = unohelper.ImplementationHelper()
g_ImplementationHelper.addImplementation(Buttons, BUILT["buttons_service"], ())
g_ImplementationHelper.addImplementation(Functions, BUILT["functions_service"], ())
