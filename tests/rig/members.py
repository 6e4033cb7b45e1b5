"""The parts of Excel's object model that the add-in uses and pyopenvba lacks."""

from copy import copy as shallow_copy
from unittest.mock import patch

from pyopenvba.apps.excel import Application, Range, Workbook, Worksheet, _sheet_copy
from pyopenvba.apps.excel._calc import Calculator
from pyopenvba.interpreter import _values as vba
from pyopenvba.interpreter._objects import MemberSpec, VBAObject

from tests.rig.com import to_vba

_SET_ON_RANGE = Range.vba_set


class Bag(VBAObject):
    """An object that holds the values it is given, and calls the functions."""

    def __init__(self, **members):
        self.members = members

    def vba_get(self, name, args=(), named=None):
        found = self.members[name.lower()]
        return found(*args, **(named or {})) if callable(found) else found

    def vba_set(self, name, value, *_, **__):
        self.members[name.lower()] = value


def add(owner, name, getter, kind="method", parameters=(), varargs=True, setter=None):
    spec = MemberSpec(name, kind, getter, setter, parameters=parameters, varargs=varargs)
    owner._vba_members[name.lower()] = spec


def _answer(application, *_):
    return to_vba(application.rig.answers.pop(0))


def _new_file_dialog(application, *_):
    answer = _answer(application)
    return answer and answer + application.rig.forced_extension


def _folder_dialog(application, _):
    folder = _answer(application)
    return Bag(show=vba.VBAInt(-1 if folder else 0, "Long"), selecteditems=lambda _: folder)


def _describe(application, macro, category, description, arguments):
    if application.vba_get("ActiveWorkbook") is vba.NOTHING:
        raise vba.error(1004, "Cannot edit a macro on a hidden workbook.")
    application.rig.wizard[macro] = category, description, list(arguments.elements())


def _conditions(cells):
    def new_rule(**rule):
        rule = {key.lower(): value for key, value in rule.items()}
        alarms = cells.sheet.book.application.rig.alarms
        alarms[cells.sheet.name, cells.vba_get("Address")] = rule["string"]
        return Bag(font=Bag())

    return Bag(add=new_rule)


def _set_status(application, text):
    application.status_bar = text
    application.rig.statuses.append(text)


def _copy_sheet(sheet, before, after, copy=_sheet_copy.copy_sheet):
    """pyopenvba refuses a sheet with notes, or whose file has conditional formats."""
    notes = sheet.notes
    with patch.multiple(sheet, notes=type(notes)(), part_name=""):
        copy(sheet, before, after)
    sheet.book.active_sheet.notes = shallow_copy(notes)
    return vba.EMPTY


def _save_copy(book, path):
    """pyopenvba can only save a workbook under a new name."""
    name, folder = book.name, book.path
    book.application.rig.host.save(path, workbook=book)
    book.name, book.path = name, folder


def _without_explorer(calculator, build=Calculator.build):
    """Its thousands of formulas take seconds to parse, and no button reads them."""
    if not calculator._built:
        for sheet in calculator.book.sheets_:
            if sheet.name in ("Explorer", "Explorer plots"):
                sheet.cells_.clear()
    build(calculator)


def _cell_changed(sheet, row, column, changed=Worksheet.cell_changed):
    """Without the Explorer, nothing depends on the many cells that feed it."""
    if sheet.name == "Explorer data" and row > 2:
        sheet.touched()
    else:
        changed(sheet, row, column)


def _set_on_range(cells, name, value, *more, **named):
    is_array = isinstance(value, vba.VBAArray)
    if is_array and any(isinstance(v, str) and len(v) > 8203 for v in value.elements()):
        raise vba.error(1004)
    _SET_ON_RANGE(cells, name, value, *more, **named)


def add_members():
    Range.vba_set = _set_on_range
    Worksheet.cell_changed = _cell_changed
    Calculator.build = _without_explorer
    # pyopenvba calculates a cell when it is read, and not when it is entered. In manual mode it
    # would never do so, where Excel has done it already.
    Calculator.automatic = True
    plain = {"kind": "property", "varargs": False}
    add(Application, "Hwnd", lambda _: vba.VBAInt(1, "Long"), **plain)
    add(Application, "Caller", lambda application: application.rig.caller, **plain)
    add(Application, "StatusBar", lambda app: app.status_bar, setter=_set_status, **plain)
    add(Application, "Run", lambda application, name, *args: application.rig.run(name, *args))
    add(Application, "International", lambda _, index: {3: ".", 5: ","}[int(index)])
    add(Application, "GetOpenFilename", _answer)
    add(Application, "GetSaveAsFilename", _new_file_dialog)
    add(Application, "FileDialog", _folder_dialog)
    described = ("Macro", "Category", "Description", "ArgumentDescriptions")
    add(Application, "MacroOptions", _describe, parameters=described, varargs=False)
    add(Workbook, "SaveCopyAs", _save_copy)
    add(Worksheet, "CommentsThreaded", lambda _: Bag(count=vba.VBAInt(0, "Long")), **plain)
    _sheet_copy.copy_sheet = _copy_sheet
    add(Range, "FormatConditions", _conditions, **plain)
