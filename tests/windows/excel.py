"""The rig's Excel as a Windows program. This module runs under Wine, in cmcore's environment.

The VBA and the cells are still pyopenvba's. All between them and cmcore is real: cmd.exe, xlwings'
DLL and COM server, the window by which xlwings finds Excel, and COM from one process to another.
"""

import ctypes
import os
import re
import subprocess
import sys
import threading
import time
import uuid
from decimal import Decimal
from functools import cache
from pathlib import Path

import pythoncom
import win32com.client.dynamic
import win32con
import win32event
import win32gui
import winerror
import xlwings
from pyopenvba.apps.excel import Application, Range
from pyopenvba.interpreter import _values as vba
from pyopenvba.interpreter._objects import VBAObject, method
from win32com.server import util
from win32com.server.exception import COMException
from win32com.server.policy import DynamicPolicy

from tests.rig import members, windows
from tests.rig.com import OMITTED, ComError, Dispatch, from_vba, to_vba
from tests.rig.excel import Excel

# xlwings knows a range by the id that Excel's type library gives it.
_RANGE, _OTHER = "{00020846-0000-0000-C000-000000000046}", f"{{{uuid.uuid4()}}}"
_WM_GETOBJECT = 0x3D


class WindowsExcel(Excel):
    interpreter = sys.executable

    def __init__(self, addin):
        super().__init__(addin)
        window = _excel_window(_exposed(Dispatch(self.application, self.meter)))
        members.add(Application, "Hwnd", lambda _: to_vba(window), "property", varargs=False)
        threading.Thread(target=self._answer_message_boxes, daemon=True).start()

    def start_engine(self):
        pythoncom.CoInitialize()

    def shell(self):
        return _Shell(self)

    def function_server(self):
        self.commands.append(command := self.run(f"'{self.addin.name}'!XLPyCommand"))
        return _FunctionServer(_activate(command, 1), self.meter)

    def quit(self):
        """As when Excel unloads the DLL."""
        _activate(self.run(f"'{self.addin.name}'!XLPyCommand"), -1)

    def stand_ins(self):
        return super().stand_ins() | {
            "environ": lambda name: os.environ.get(name, ""),
            "readfile": lambda path: Path(path).read_text(),
        }

    def _answer_message_boxes(self):
        """Those that Python shows, from its own process."""
        while True:
            time.sleep(0.1)
            if box := win32gui.FindWindowEx(0, 0, "#32770", "Classical model"):
                buffer = ctypes.create_unicode_buffer(2000)
                ctypes.windll.user32.GetDlgItemTextW(box, 0xFFFF, buffer, len(buffer))
                if buffer.value and win32gui.IsWindowVisible(box):
                    self.messages.append(buffer.value)
                    win32gui.PostMessage(box, win32con.WM_COMMAND, win32con.IDOK, 0)
                    while win32gui.IsWindow(box):
                        time.sleep(0.05)


class _Shell(windows.Shell):
    @method
    def ExpandEnvironmentStrings(self, text):
        return os.path.expandvars(str(text))

    @method
    def Run(self, command, style=0, wait=True):
        """Excel goes on answering COM while it waits."""
        self.excel.commands.append(command)
        process = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL)
        while process.poll() is None:
            win32event.MsgWaitForMultipleObjects([], False, 50, win32event.QS_ALLINPUT)
            pythoncom.PumpWaitingMessages()
        return to_vba(process.returncode)


def _activate(command, mode):
    """The call that xlwings' VBA declares. VBA passes text in the system's code page."""
    dll = ctypes.WinDLL(str(Path(sys.prefix, f"xlwings64-{xlwings.__version__}.dll")))
    variant = (ctypes.c_uint64 * 3)()
    if dll.XLPyDLLActivateAuto(variant, command.encode("mbcs"), mode):
        raise vba.error(1000, ctypes.wstring_at(variant[1]))
    return variant[1]


class _FunctionServer(VBAObject):
    def __init__(self, address, meter):
        server = pythoncom.ObjectFromAddress(address, pythoncom.IID_IDispatch)
        self.server, self.meter = win32com.client.dynamic.Dispatch(server), meter

    @method
    def CallUDF(self, module, name, arguments, book, caller):
        passed = [_exposed(from_vba(value, self.meter)) for value in (arguments, book, caller)]
        try:
            return to_vba(self.server.CallUDF(module, name, *passed))
        except pythoncom.com_error as error:
            raise vba.error(1000, str((error.excepinfo and error.excepinfo[2]) or error)) from None


def _exposed(value):
    """As another process gets it."""
    if isinstance(value, Dispatch):
        return util.wrap(_Served(value), usePolicy=_TypedPolicy)
    if isinstance(value, tuple):
        # pywin32 would take a tuple for several results.
        return list(map(_exposed, value))
    if isinstance(value, Decimal):
        # pywin32 sends only this very class as currency.
        return Decimal(value)
    return pythoncom.ArgNotFound if type(value) is int and value == OMITTED else value


def _received(value):
    if isinstance(value, pythoncom.TypeIIDs[pythoncom.IID_IDispatch]):
        return util.unwrap(value).inner
    return value


class _Served:
    """One of the rig's objects, for COM."""

    def __init__(self, inner):
        self.inner = inner

    def _dynamic_(self, name, _, flags, arguments):
        arguments = list(map(_received, arguments))
        try:
            if flags & pythoncom.DISPATCH_PROPERTYPUT:
                return setattr(self.inner, name, *arguments)
            if name == "_NewEnum":
                return util.NewEnum(list(map(_exposed, self.inner)))
            found = self.inner if name == "_value_" else getattr(self.inner, name)
            is_method = callable(found) and not isinstance(found, Dispatch)
            if is_method and not flags & pythoncom.DISPATCH_METHOD:
                raise COMException(scode=winerror.DISP_E_MEMBERNOTFOUND)
            return _exposed(found(*arguments) if is_method or arguments else found)
        except ComError as error:
            raise COMException(str(error), scode=winerror.E_FAIL) from None


class _TypedPolicy(DynamicPolicy):
    def _GetTypeInfoCount_(self):
        return 1

    def _GetTypeInfo_(self, *_):
        is_range = isinstance(self._obj_.inner.target, Range)
        return 0, _type_info(_RANGE if is_range else _OTHER)


@cache
def _type_info(guid):
    library = pythoncom.CreateTypeLib2(pythoncom.SYS_WIN32, "unsaved.tlb")
    info = library.CreateTypeInfo("Object", pythoncom.TKIND_DISPATCH)
    info.SetGuid(pythoncom.MakeIID(guid))
    return info.QueryInterface(pythoncom.IID_ITypeInfo)


def _excel_window(application):
    """Excel's three windows, of which the innermost hands out its objects."""
    lresult = ctypes.windll.oleacc.LresultFromObject
    lresult.argtypes = ctypes.c_char_p, ctypes.c_size_t, ctypes.c_void_p
    dispatch = uuid.UUID(str(pythoncom.IID_IDispatch)).bytes_le

    def hand_out(_, __, flags, ___):
        # pywin32 tells an object's address only in its text.
        return lresult(dispatch, flags, int(re.search(r"obj at (\w+)", repr(application))[1], 16))

    handles = [0]
    for name in ("XLMAIN", "XLDESK", "EXCEL7"):
        kind = win32gui.WNDCLASS()
        kind.lpszClassName, kind.lpfnWndProc = name, {_WM_GETOBJECT: hand_out}
        win32gui.RegisterClass(kind)
        style = win32con.WS_CHILD if handles[-1] else 0
        handles.append(win32gui.CreateWindow(name, "", style, 0, 0, 9, 9, handles[-1], 0, 0, None))
    return handles[1]
