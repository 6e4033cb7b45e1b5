"""Windows as xlwings meets it: pywin32, the script shell, and the cell-function DLL."""

import atexit
import ctypes
import re
import sys
import traceback
from contextlib import ExitStack
from datetime import datetime
from functools import cache
from importlib import import_module, reload
from types import SimpleNamespace
from unittest.mock import MagicMock, patch

import xlwings
from pyopenvba.apps.excel import Range
from pyopenvba.interpreter import _values as vba
from pyopenvba.interpreter._objects import VBAObject, method

from tests.rig.com import ComError, Dispatch, from_vba, to_vba

ENVIRONMENT = {"TEMP": r"C:\Users\A User\Temp", "USERPROFILE": r"C:\Users\A User"}
WARNING = 48
_PYWIN32 = (
    *("pythoncom", "pywintypes", "win32api", "win32con", "win32com", "win32com.client"),
    *("win32gui", "win32process", "win32timezone"),
)


@cache
def engine():
    """xlwings' real Windows engine and cell-function modules, imported over an empty pywin32."""
    stubs = {name: MagicMock() for name in _PYWIN32}
    stubs["pywintypes"].configure_mock(com_error=ComError, TimeType=datetime)
    stubs["win32con"].configure_mock(MB_OK=0, MB_ICONINFORMATION=64, MB_ICONWARNING=WARNING)
    stubs["pythoncom"].__file__ = ""
    stubs["win32com.client"].Dispatch = lambda target: target
    sys.modules.update(stubs)
    dlls = dict.fromkeys(("oledll", "windll", "PyDLL"), MagicMock())
    with patch.multiple(ctypes, create=True, **dlls):
        windows, udfs = map(import_module, ("xlwings._xlwindows", "xlwings.udfs"))
    for name in stubs:
        del sys.modules[name]
    atexit.unregister(windows.cleanup)
    sys.modules["xlwings.com_server"] = SimpleNamespace(loop=None)
    windows.win32process = SimpleNamespace(GetWindowThreadProcessId=lambda hwnd: (1, 1))
    windows.is_range_instance = lambda x: isinstance(x, Dispatch) and isinstance(x.target, Range)
    xlwings.engines.add(xlwings.Engine(impl=windows.engine))
    xlwings.engines.active = xlwings.engines["excel"]
    xlwings.func, xlwings.arg, xlwings.ret = udfs.xlfunc, udfs.xlarg, udfs.xlret
    # If it was imported earlier, it has the decorators that do nothing, as on Linux.
    reload(import_module("cmcore.excel.adapter"))
    return windows, udfs


def split_command_line(line):
    """As a Windows program gets its arguments."""
    words = re.findall(r'(?:\\"|"(?:\\"|[^"])*"|[^\s"])+', line)
    return [re.sub(r'(?<!\\)"', "", word).replace('\\"', '"') for word in words]


def import_path(options):
    """That of a Python started with these options. The empty entry is the current folder."""
    return [*([] if "-P" in options else [""]), *filter(None, sys.path)]


class Shell(VBAObject):
    """WScript.Shell. It runs the Python of the command line in this process."""

    def __init__(self, excel):
        self.excel = excel

    @method
    def ExpandEnvironmentStrings(self, text):
        return re.sub(r"%(\w+)%", lambda found: ENVIRONMENT.get(found[1], found[0]), str(text))

    @method
    def Popup(self, text, seconds=0, title="", style=0):
        self.excel.show(text, WARNING)

    @method
    def Run(self, command, style=0, wait=True):
        excel, (windows, _) = self.excel, engine()
        excel.commands.append(command)
        words = split_command_line(command)
        at = words.index("-c")
        options = words[words.index(excel.interpreter) + 1 : at]
        alert = SimpleNamespace(MessageBox=lambda _, text, __, style: excel.show(text, style) or 1)
        application = Dispatch(excel.application, excel.meter)
        with ExitStack() as stack:
            stack.enter_context(patch.object(sys, "argv", ["-c", *words[at + 2 : -2]]))
            stack.enter_context(patch.object(sys, "path", import_path(options)))
            # Only xlwings is told that this is Windows: the standard library would believe it.
            believed = SimpleNamespace(**{**vars(sys), "platform": "win32"})
            stack.enter_context(patch.object(xlwings.main, "sys", believed))
            stack.enter_context(
                patch.multiple(windows, win32api=alert, get_xl_app_from_hwnd=lambda _: application)
            )
            return vba.VBAInt(excel.run_python(words[at + 1]), "Long")


class FunctionServer(VBAObject):
    """What xlwings' DLL hands to VBA: it passes a wrapper's call on to `call_udf`."""

    def __init__(self, meter):
        self.meter = meter

    @method
    def CallUDF(self, module, name, arguments, book, caller):
        passed = [from_vba(value, self.meter) for value in (arguments, book, caller)]
        try:
            return to_vba(engine()[1].call_udf(module, name, *passed))
        except Exception:
            raise vba.error(1000, traceback.format_exc()) from None
