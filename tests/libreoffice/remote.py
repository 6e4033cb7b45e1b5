"""Runs in the Python that has LibreOffice's bridge, and does there what `office.py` asks.

A line of JSON names a function and its arguments. A book is its RuntimeUID.
"""

import json
import sys
import threading
import time
import traceback

import uno
import unohelper
from com.sun.star.beans import PropertyValue
from com.sun.star.connection import NoConnectException
from com.sun.star.frame import XDispatchResultListener
from com.sun.star.lang import DisposedException, Locale
from com.sun.star.util import URL

FILE_TYPES = {"xlsx": "Calc MS Excel 2007 XML", "ods": "calc8"}


def connected(pipe):
    local = uno.getComponentContext()
    resolver = local.ServiceManager.createInstance("com.sun.star.bridge.UnoUrlResolver")
    for _ in range(1200):
        try:
            return resolver.resolve(f"uno:pipe,name={pipe};urp;StarOffice.ComponentContext")
        except NoConnectException:
            time.sleep(0.1)
    raise TimeoutError("LibreOffice did not start.")


def service(name):
    return context.ServiceManager.createInstanceWithContext(f"com.sun.star.{name}", context)


def properties(**values):
    return tuple(PropertyValue(Name=name, Value=value) for name, value in values.items())


def books():
    return sorted(desktop.Components, key=lambda each: int(each.RuntimeUID))


def document(book):
    return next(each for each in desktop.Components if each.RuntimeUID == book)


def cells(book, sheet, address):
    return document(book).Sheets[sheet].getCellRangeByName(address)


# The program


def open_book(path):
    url = uno.systemPathToFileUrl(path) if path else "private:factory/scalc"
    return desktop.loadComponentFromURL(url, "_blank", 0, ()).RuntimeUID


def newest():
    return books()[-1].RuntimeUID if books() else None


def close_all():
    for each in books():
        each.close(True)


def end():
    close_all()
    try:
        return desktop.terminate()
    except DisposedException:
        return True


def menu():
    """Each label's address, as LibreOffice has them from the extension."""
    path = "/org.openoffice.Office.Addons/AddonUI/OfficeMenuBar/org.cmcore/Submenu"
    entries = service("configuration.ConfigurationProvider").createInstanceWithArguments(
        "com.sun.star.configuration.ConfigurationAccess", properties(nodepath=path)
    )
    listed = (entries[name] for name in sorted(entries.ElementNames))
    return {entry.Title: entry.URL for entry in listed if entry.Title}


def wizard(name):
    for described in service("sheet.FunctionDescriptions"):
        found = {each.Name: each.Value for each in described}
        if found["Name"] == name:
            arguments = [[a.Name, a.Description, a.IsOptional] for a in found["Arguments"]]
            return [found["Description"], arguments]
    return None


class Outcome(unohelper.Base, XDispatchResultListener):
    def __init__(self):
        self.is_there, self.messages = threading.Event(), None

    def dispatchFinished(self, event):
        self.messages = event.Result
        self.is_there.set()


def begin_click(book, label, answers):
    """As a macro clicks, so that no dialog opens."""
    address = URL(Complete=f"org.cmcore:{menu()[label].partition('?')[2]}")
    url = service("util.URLTransformer").parseStrict(address)[1]
    handler = document(book).CurrentController.Frame.queryDispatch(url, "", 0)
    outcomes.append(Outcome())
    handler.dispatchWithNotification(url, properties(Answers=_tuples(answers)), outcomes[-1])


def end_click(seconds):
    """Its messages, or None if it is still at work."""
    return outcomes.pop().messages if outcomes[-1].is_there.wait(seconds) else None


# A book


def about(book):
    one = document(book)
    return {
        "url": one.URL,
        "sheet_names": one.Sheets.ElementNames,
        "active_sheet": one.CurrentController.ActiveSheet.Name,
        "undo_steps": one.UndoManager.AllUndoActionTitles,
        "is_redrawn": not one.hasControllersLocked(),
    }


def values(book, sheet, address):
    if address:
        return cells(book, sheet, address).DataArray
    cursor = document(book).Sheets[sheet].createCursor()
    cursor.gotoStartOfUsedArea(False)
    cursor.gotoEndOfUsedArea(True)
    last = cursor.RangeAddress
    return cursor.Spreadsheet.getCellRangeByPosition(0, 0, last.EndColumn, last.EndRow).DataArray


def type_in(book, sheet, address, rows):
    corner, page = cells(book, sheet, address).RangeAddress, document(book).Sheets[sheet]
    left, top = corner.StartColumn, corner.StartRow
    area = page.getCellRangeByPosition(left, top, left + len(rows[0]) - 1, top + len(rows) - 1)
    area.FormulaArray = _tuples(rows)


def get_property(book, sheet, address, name):
    value = getattr(cells(book, sheet, address), name)
    return getattr(value, "value", value)


def set_property(book, sheet, address, name, value):
    setattr(cells(book, sheet, address), name, value)


def clear(book, sheet, address):
    cells(book, sheet, address).clearContents(1 | 2 | 4 | 16)


def format_cells(book, sheet, address, code):
    key = document(book).NumberFormats.addNewConverted(code, Locale("en", "US", ""), Locale())
    cells(book, sheet, address).NumberFormat = key


def height(book, sheet, row):
    return cells(book, sheet, f"A{row}").Rows.Height


def select(book, sheet, address):
    document(book).CurrentController.select(cells(book, sheet, address))


def button_at(book, label):
    """The middle of a toolbar's button on the screen, as a screen reader finds it."""
    frame = document(book).CurrentController.Frame
    toolbar = frame.LayoutManager.getElement("private:resource/toolbar/addon_org.cmcore")
    bar = toolbar.RealInterface.AccessibleContext
    for index in range(bar.AccessibleChildCount):
        button = bar.getAccessibleChild(index).AccessibleContext
        if button.AccessibleName == label:
            place, size = button.getLocationOnScreen(), button.getSize()
            return place.X + size.Width / 2, place.Y + size.Height / 2
    return None


def charted(book, sheet):
    """The values that its charts hold."""
    return [
        str(part.Values.Data)
        for chart in document(book).Sheets[sheet].Charts
        for kind in chart.EmbeddedObject.FirstDiagram.CoordinateSystems[0].ChartTypes
        for series in kind.DataSeries
        for part in series.DataSequences
    ]


def hide_row(book, sheet, row):
    cells(book, sheet, f"A{row}").Rows.IsVisible = False


def comment(book, sheet, address, text):
    place = cells(book, sheet, address).CellAddress
    document(book).Sheets[sheet].Annotations.insertNew(place, text)


def comment_at(book, sheet, address):
    return cells(book, sheet, address).Annotation.String


def add_sheet(book, name):
    document(book).Sheets.insertNewByName(name, len(document(book).Sheets))


def protect(book, sheet):
    """With no sheet, the workbook's structure."""
    (document(book).Sheets[sheet] if sheet else document(book)).protect("")


def goal_seek(book, sheet, formula, variable, goal):
    places = (cells(book, sheet, address).CellAddress for address in (formula, variable))
    return document(book).seekGoal(*places, str(goal)).Result


def undo(book):
    document(book).UndoManager.undo()


def redo(book):
    document(book).UndoManager.redo()


def recalculate(book):
    document(book).calculateAll()


def calculate_manually(book):
    document(book).enableAutomaticCalculation(False)


def calculates_manually(book):
    return not document(book).isAutomaticCalculationEnabled()


def save(book, path):
    kind = FILE_TYPES[path.rpartition(".")[2]]
    document(book).storeToURL(uno.systemPathToFileUrl(path), properties(FilterName=kind))


def close(book):
    document(book).close(True)


def _tuples(rows):
    return tuple(map(tuple, rows))


if __name__ == "__main__":
    context, outcomes = connected(sys.argv[1]), []
    desktop = service("frame.Desktop")
    for line in sys.stdin:
        name, *arguments = json.loads(line)
        try:
            reply = [globals()[name](*arguments), None]
        except Exception:
            reply = [None, traceback.format_exc()]
        print(json.dumps(reply), flush=True)
