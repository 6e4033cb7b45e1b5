"""Excel for Mac: the add-in's Mac branch, xlwings' real Mac engine, and a stand-in for appscript.

The stand-in maps each AppleScript term that a click uses onto the same cells as on Windows.
What crosses it fares as badly as is reported or feared: see `_through_applescript`.
"""

import atexit
import re
import shlex
import sys
import tempfile
from contextlib import ExitStack, redirect_stderr
from functools import cache
from importlib import import_module
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import MagicMock, patch

import xlwings
from pyopenvba.interpreter import _preprocess
from pyopenvba.interpreter import _values as vba

from cmcore.excel import adapter
from tests.rig.com import ComError, Dispatch
from tests.rig.excel import Excel
from tests.rig.windows import WARNING, import_path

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


def _through_applescript(value):
    """Error cells drop out of a row, long text is cut, and empty text goes missing."""
    if isinstance(value, list | tuple):
        return [_through_applescript(part) for part in value if type(part) is not int]
    if value is None or value == "":
        return "k.missing_value"
    return value[:255] if isinstance(value, str) else value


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

    def get(self):
        return [Reference(each, self.excel) for each in self.find]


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
            case "calculate":
                return com.Calculate
            case "cells":
                return Elements(com.Range, excel)
            case "rows" | "columns":
                return Elements(getattr(com, term.title()), excel)
            case "used_range":
                return Reference(com.UsedRange, excel)
            case "value":
                return Property(
                    lambda: _through_applescript(com.Value),
                    lambda rows: setattr(com, "Value", rows),
                )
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

    def open_workbook(self, workbook_file_name, **_):
        self.com.Workbooks.Open(workbook_file_name)

    def run_VB_macro(self, name, timeout=None, **arguments):
        given = (a[:255] if isinstance(a, str) else a for a in arguments.values())
        return _through_applescript(self.com.Run(name, *given))

    def _mode(self):
        return next(
            f"k.{k}" for k, number in _CALCULATION.items() if number == self.com.Calculation
        )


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
    forced_extension = ".xlsx"

    def __init__(self, addin=None):
        super().__init__(addin)
        self._container = tempfile.TemporaryDirectory(prefix="Excel's container ")
        self.container, self.scripts = Path(self._container.name), []

    def compiled(self, source):
        # Mac is 1 and not True, so Not Mac is -2, which is true as well.
        source = super().compiled(source).replace("#If Not Mac ", "#If True ")
        if "ArgumentDescriptions:=" in _preprocess.strip_directives(source):
            raise SyntaxError("Compile error: Named argument not found")
        return source

    def stand_ins(self):
        return super().stand_ins() | {
            "environ": lambda name: {"HOME": str(self.container)}.get(name, ""),
            "macscript": self._mac_script,
            "applescripttask": self._run_task,
            # pyopenvba opens no file.
            "firstline": lambda path: self._in_sandbox(path).read_text("ascii").splitlines()[0],
            "putline": lambda path, line: self._in_sandbox(path).write_text(f"{line}\r", "ascii"),
        }

    def _in_sandbox(self, path):
        assert Path(path).parent == self.container, "Excel would ask for access."
        return Path(path)

    def _alert(self, text, title, buttons, mode, callback):
        self.show(text, WARNING if mode == "critical" else 0)

    def _mac_script(self, script):
        if "choose f" in script:
            self.scripts.append(script)
            answer = self.answers.pop(0)
            if isinstance(answer, Exception) or (not answer and "number -128" not in script):
                raise vba.error(5)
            return "\n".join(answer) if isinstance(answer, list) else answer or ""
        return re.search(r'"(.*)"', script)[1]

    def _run_task(self, script, handler, parameters):
        """As xlwings' AppleScript and then Python's exit do, but it waits for Python."""
        self.commands.append((script, handler))
        folders, interpreter, code, book, _, log = parameters.split("|")
        program, *options = shlex.split(interpreter)
        assert program == self.interpreter
        mac, argv = engine(), ["-c", f"--wb={book}", "--from_xl=1"]
        app = mac.App(xl=Reference(Dispatch(self.application, self.meter), self))
        with Path(log).open("w") as errors, redirect_stderr(errors), ExitStack() as stack:
            for owner, name, value in [
                (xlwings.main, "sys", SimpleNamespace(platform="darwin", argv=argv)),
                (adapter, "sys", SimpleNamespace(platform="darwin", stderr=errors)),
                (sys, "path", import_path(options)),
                (xlwings.engines, "active", xlwings.Engine(impl=mac.engine)),
                (mac.Apps, "__iter__", lambda _: iter([app])),
                (mac.App, "pid", 1),
                (mac.App, "visible", False),
                (mac.App, "alert", lambda _, *given: self._alert(*given)),
            ]:
                stack.enter_context(patch.object(owner, name, value))
            self.run_python(
                f"import xlwings.utils;xlwings.utils.prepare_sys_path({folders!r});{code}"
            )
        self.errors += Path(log).read_text()
        Path(log).unlink()
        self.run(f"'{self.addin.name}'!CleanUp")
        self.errors = ""
        return ""
