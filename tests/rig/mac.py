"""Excel for Mac: the add-in's Mac branch, xlwings' real Mac engine, and a stand-in for appscript.

The stand-in maps each AppleScript term that a click uses onto the same cells as on Windows.
"""

import atexit
import re
import shlex
import sys
from contextlib import ExitStack
from functools import cache
from importlib import import_module
from types import SimpleNamespace
from unittest.mock import MagicMock, patch

import xlwings

from cmcore.excel import adapter
from tests.rig.com import ComError, Dispatch
from tests.rig.excel import Excel
from tests.rig.windows import WARNING

_CALCULATION = {
    "calculation_automatic": -4105,
    "calculation_manual": -4135,
    "calculation_semiautomatic": 2,
}
_SAME = {
    "name": "Name",
    "screen_updating": "ScreenUpdating",
    "status_bar": "StatusBar",
    "formula": "Formula",
    "first_row_index": "Row",
    "first_column_index": "Column",
    "entry_index": "Index",
    "full_name": "FullName",
    "version": "Version",
}
_COLLECTIONS = {"workbooks": "Workbooks", "worksheets": "Worksheets", "named_items": "Names"}


class _Keywords:
    def __getattr__(self, name):
        return f"k.{name}"


class Property:
    def __init__(self, get, set=None):
        self.get, self.set = get, set


class Elements:
    def __init__(self, find, excel):
        self.find, self.excel = find, excel

    def __getitem__(self, key):
        try:
            return Reference(self.find(key), self.excel)
        except ComError:
            return Reference(None, self.excel)


class Reference:
    """An appscript reference to one object of Excel's."""

    def __init__(self, com, excel):
        self.com, self.excel = com, excel

    def __getattr__(self, term):
        com, excel = self.com, self.excel
        if term in _SAME:
            return Property(
                lambda: getattr(com, _SAME[term]), lambda v: setattr(com, _SAME[term], v)
            )
        if term in _COLLECTIONS:
            return Elements(getattr(com, _COLLECTIONS[term]), excel)
        match term:
            case "cells":
                return Elements(com.Range, excel)
            case "rows" | "columns":
                return Elements(getattr(com, term.title()), excel)
            case "used_range":
                return Reference(com.UsedRange, excel)
            case "value":
                return Property(self._values, lambda rows: setattr(com, "Value", rows))
            case "string_value":
                return Property(self._shown)
            case "calculation":
                return Property(self._mode, lambda k: setattr(com, term, _CALCULATION[k[2:]]))
        raise AttributeError(term)

    def get(self):
        if self.com is None:
            raise ComError
        return self

    def exists(self):
        return self.com is not None

    def count(self, each):
        return getattr(self.com, f"{each[2:]}s".title()).Count

    def get_address(self, **_):
        return self.com.Address

    def clear_range(self):
        self.com.Clear()

    def run_VB_macro(self, name, **arguments):
        return self.com.Run(name, *arguments.values())

    def _mode(self):
        return next(
            f"k.{k}" for k, number in _CALCULATION.items() if number == self.com.Calculation
        )

    def _values(self):
        """Empty cells and errors look alike here."""
        return self._each(lambda value: "" if value is None or type(value) is int else value)

    def _shown(self):
        error = self.excel.error_text
        return self._each(lambda v: error if type(v) is int else "" if v is None else str(v))

    def _each(self, convert):
        values = self.com.Value
        if not isinstance(values, tuple):
            return convert(values)
        return [list(map(convert, row)) for row in values]


@cache
def engine():
    names = ("aem", "appscript", "appscript.reference", "osax", "psutil")
    stubs = {name: MagicMock() for name in names}
    stubs["appscript"].k = _Keywords()
    stubs["appscript"].reference.CommandError = stubs["appscript.reference"].CommandError = ComError
    stubs["appscript.reference"].Reference = Reference
    with patch.dict(sys.modules, stubs):
        mac = import_module("xlwings._xlmac")
    atexit.unregister(mac.cleanup)
    return mac


class MacExcel(Excel):
    interpreter = "/Users/zoë/cm core/bin/python"
    constants = (("Mac", True), ("Win32", False), ("Win64", False), ("MAC_OFFICE_VERSION", 16))
    error_text = "#N/A"

    def stand_ins(self):
        return super().stand_ins() | {
            "macscript": self._mac_script,
            "applescripttask": self._run_task,
        }

    def _alert(self, text, title, buttons, mode, callback):
        self.show(text, WARNING if mode == "critical" else 0)

    def _mac_script(self, script):
        if "choose folder" in script:
            return self.answers.pop(0)
        return re.search(r'"(.*)"', script)[1]

    def _run_task(self, script, handler, parameters):
        """As xlwings' AppleScript does, but it waits for Python."""
        self.commands.append((script, handler))
        _, interpreter, code, book, *_ = parameters.split("|")
        assert shlex.split(interpreter) == [self.interpreter]
        mac, argv = engine(), ["-c", f"--wb={book}", "--from_xl=1"]
        app = mac.App(xl=Reference(Dispatch(self.application, self.meter), self))
        with ExitStack() as stack:
            for owner, name, value in [
                (xlwings.main, "sys", SimpleNamespace(platform="darwin", argv=argv)),
                (adapter, "sys", SimpleNamespace(platform="darwin")),
                (xlwings.engines, "active", xlwings.Engine(impl=mac.engine)),
                (mac.Apps, "__iter__", lambda _: iter([app])),
                (mac.App, "pid", 1),
                (mac.App, "alert", lambda _, *given: self._alert(*given)),
            ]:
                stack.enter_context(patch.object(owner, name, value))
            self.run_python(code)
        return ""
