"""A user's Excel: open workbooks, type in cells, press buttons and call cell functions."""

import re
import sys
import traceback
import zipfile
from ast import literal_eval
from contextlib import contextmanager
from pathlib import Path
from unittest.mock import patch
from xml.etree import ElementTree

from pyopenvba import ExcelFile
from pyopenvba.apps.excel import ExcelApplication
from pyopenvba.apps.excel._bridge import ExcelBridge
from pyopenvba.interpreter import _preprocess
from pyopenvba.interpreter import _values as vba
from pyopenvba.interpreter._runtime import Interpreter

from tests.rig import windows
from tests.rig.com import Dispatch, Meter, from_vba, to_vba
from tests.rig.members import Bag, add_members

MISSING = vba.MISSING
PYTHON = r"C:\Users\Zoë van Dijk\cm core\Scripts\python.exe"


class Book:
    """Values come as COM gives them: numbers as floats, and errors as negative integers."""

    def __init__(self, excel, model):
        self.excel, self.model = excel, model
        self.com = Dispatch(model, Meter())

    @property
    def name(self):
        return self.model.name

    @property
    def sheet_names(self):
        return [sheet.name for sheet in self.model.sheets_]

    @property
    def active_sheet(self):
        return self.model.active_sheet.name

    def range(self, sheet, address):
        return self.com.Worksheets(sheet).Range(address)

    def get(self, sheet, address):
        return _lists(self.range(sheet, address).Value)

    def set(self, sheet, address, value):
        """As if typed: `=NA()` is a formula, and `'007` is text. Rows fill from `address`."""
        if isinstance(value, list):
            corner = self.range(sheet, address).target
            size = [to_vba(len(value)), to_vba(len(value[0]))]
            corner.vba_get("Resize", size).vba_set("Value", to_vba(value))
        else:
            self.range(sheet, address).Value = value

    def rows(self, sheet):
        """From A1, without the empty cells that end a row or the empty rows that end the sheet."""
        last = self.com.Worksheets(sheet).UsedRange.Address.split(":")[-1]
        rows = self.get(sheet, f"A1:{last}")
        return trimmed(rows if isinstance(rows, list) else [[rows]])

    def formula(self, sheet, address):
        return self.range(sheet, address).Formula

    def clear(self, sheet, address):
        self.range(sheet, address).ClearContents()

    def format(self, sheet, address, number_format):
        self.range(sheet, address).NumberFormat = number_format

    def strike(self, sheet, address):
        self.range(sheet, address).Font.Strikethrough = True

    def hide_row(self, sheet, row):
        self.range(sheet, f"A{row}").EntireRow.Hidden = True

    def comment_at(self, sheet, address):
        return self.range(sheet, address).Comment.Text()

    def comment(self, sheet, address, text):
        self.range(sheet, address).AddComment(text)

    def evaluate(self, formula):
        name, inside = re.fullmatch(r"=(\w+)\((.*)\)", formula).groups()
        arguments = [
            self.range(*word.split("!")) if "!" in word else literal_eval(word) if word else MISSING
            for word in inside.split(", ")
        ]
        return self.excel.call(name, *arguments)

    def add_sheet(self, name):
        self.com.Worksheets.Add().Name = name

    def close(self):
        self.com.Close(False)

    def save(self, path):
        return self.excel.host.save(path, workbook=self.model)

    def press(self, label):
        """A button on the Start sheet, through this workbook's own macro."""
        self.com.Activate()
        shapes = self.excel.host.sheet("Start", workbook=self.model).shapes()
        (macro,) = [shape.macro for shape in shapes if shape.text == label]
        self.excel.run(f"'{self.model.name}'!{macro.split('!')[-1]}")


class Excel:
    """`answers` feeds the file dialogs. The user saw `messages`, and `warnings` among them."""

    interpreter = PYTHON
    constants = ()
    forced_extension = ""
    # Formatting is most of the time that a click takes here, so a test has to ask for it.
    paints = False

    def __init__(self, addin=None):
        add_members()
        self.start_engine()
        self.host = ExcelApplication()
        self.application = self.host.application
        self.application.rig = self
        self.meter, self.projects, self.caller = Meter(are_foreign=True), {}, vba.EMPTY
        self.answers, self.messages, self.commands, self.statuses = [], [], [], []
        self.warnings, self.wizard, self.alarms, self.errors = [], {}, {}, ""
        self.files, self.import_path = {self.interpreter}, []
        self.addin = addin and Path(addin)
        if addin:
            self.open(addin)
            # An add-in is never the active workbook.
            self.application.active_book = None

    def start_engine(self):
        windows.engine()

    def shell(self):
        return windows.Shell(self)

    def function_server(self):
        """What xlwings' DLL makes of the command line that its VBA gives it."""
        self.commands.append(self.run(f"'{self.addin.name}'!XLPyCommand"))
        return windows.FunctionServer(self.meter)

    def compiled(self, source):
        """The source of a module as this Excel takes it."""
        return _digestible(source)

    @property
    def active(self):
        return Book(self, self.application.active_book)

    def open(self, path):
        return Book(self, self.host.open_workbook(path))

    def click(self, label, *answers):
        """A ribbon button, by the callback that the built file's ribbon names."""
        self.answers += [str(a) if isinstance(a, Path) else a for a in answers]
        (button,) = ribbon_of(self.addin).findall(f".//{{*}}button[@label='{label}']")
        self.run(f"'{self.addin.name}'!{button.get('onAction')}", Bag(id=button.get("id")))
        assert not self.answers, "A dialog was expected."

    def call(self, function, *arguments):
        """A cell function, through its wrapper. Pass ranges, constants, rows or MISSING."""
        self.caller = self.application.vba_get("Range", ["A1"])
        values = [float(a) if type(a) is int else a for a in arguments]
        result = self.run(f"'{self.addin.name}'!{function}", *map(to_vba, values))
        self.caller = vba.EMPTY
        match _lists(from_vba(result, Meter())):
            case [[one]]:
                return one
            case shown:
                return shown

    def run(self, macro, *arguments):
        """Application.Run. Each workbook has its own project, as in Excel."""
        name, _, procedure = macro.rpartition("!")
        books = [book for book in self.host.workbooks() if book.name == name.strip("'")]
        if not books:
            raise vba.error(1004, f"Cannot run the macro {macro}.")
        module, _, procedure = procedure.rpartition(".")
        with self._inside(books[0]) as project:
            return project.run(procedure, list(arguments), module=module)

    def show(self, text, style):
        self.messages.append(text)
        if style == windows.WARNING:
            self.warnings.append(text)

    def run_python(self, code):
        """What the new process would do. Returns its exit code."""
        try:
            exec(code, {})
        except Exception:
            self.errors = traceback.format_exc()
            return 1
        self.import_path = list(sys.path)
        return 0

    def stand_ins(self):
        """For the VBA functions that reach outside Excel."""
        return ({} if self.paints else {"paintsheet": lambda *_: vba.EMPTY}) | {
            "environ": lambda name: windows.ENVIRONMENT.get(name.upper(), ""),
            "getattr": self._attributes,
            "msgbox": lambda text, style, *_: self.show(text, style),
            "readfile": lambda _: self.errors,
            "xlpy": lambda: self.function_server(),
        }

    def _attributes(self, path):
        if path not in self.files:
            raise vba.error(53)
        return vba.VBAInt(0, "Long")

    @contextmanager
    def _inside(self, book):
        outer, self.application._this_workbook = self.application._this_workbook, book
        try:
            if book.name not in self.projects:
                self.projects[book.name] = self._load(book)
            yield self.projects[book.name]
        finally:
            self.application._this_workbook = outer

    def _load(self, book):
        bridge = ExcelBridge(self.application)
        bridge.create = lambda name: {"WScript.Shell": self.shell()}[name]
        project = Interpreter(bridge)
        with (
            ExcelFile(Path(book.path, book.name)) as file,
            patch.dict(_preprocess.DEFAULT_CONSTANTS, self.constants),
        ):
            # pyopenvba has a Dictionary of its own, and the sheets' modules are empty.
            for name in file.module_names():
                if not re.fullmatch(r"Dictionary|Sheet\d+", name):
                    kind = "class" if name == "ThisWorkbook" else "standard"
                    project.add_module(self.compiled(file.get_module(name)), name=name, kind=kind)
        project.bind_document("ThisWorkbook", book)
        project._intrinsics = dict(project._intrinsics)
        for name, function in self.stand_ins().items():
            project._intrinsics[name] = lambda _, args, __, function=function: function(*args)
            for module in project.modules.values():
                module.procedures.pop(name, None)
        return project


def ribbon_of(addin):
    """Office finds it by its relationship, whose year has to be that of its namespace."""
    with zipfile.ZipFile(addin) as package:
        links = ElementTree.fromstring(package.read("_rels/.rels"))
        (link,) = (link for link in links if link.get("Type").endswith("/ui/extensibility"))
        ribbon = ElementTree.fromstring(package.read(link.get("Target")))
    assert ("/2006/" in link.get("Type")) == ("/2006/01/" in ribbon.tag), (
        "The ribbon is not loaded."
    )
    return ribbon


def trimmed(rows):
    rows = [[None if cell == "" else cell for cell in row] for row in rows]
    for row in rows:
        while row and row[-1] is None:
            row.pop()
    while rows and not rows[-1]:
        rows.pop()
    return rows


def _digestible(source):
    """pyopenvba can parse no comment after a directive, has no WithEvents, and deletes no file."""
    source = source.replace("WithEvents ", "")
    source = re.sub(r"(?m)^([ \t]*#[^'\r\n]*)'[^\r\n]*", r"\1", source)
    return re.sub(r"(?m)^[ \t]*Kill [^\r\n]*", "", source)


def _lists(value):
    return list(map(_lists, value)) if isinstance(value, tuple) else value
