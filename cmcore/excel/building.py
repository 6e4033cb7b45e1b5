"""Assemble `cmcore.xlam` from `addin/`, the lists of buttons and functions, and xlwings.

xlwings' VBA names its DLL and AppleScript by version, so it is taken from the package that will
answer the calls.
"""

import re
import shlex
import tempfile
import zipfile
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path
from xml.etree.ElementTree import Element, SubElement, tostring
from xml.sax.saxutils import escape

import xlwings
from pyopenvba import ExcelFile

from cmcore.excel import CONFIG_SHEET, PROJECT, crlf, source, versions
from cmcore.live.buttons import BUTTONS
from cmcore.live.click import Dialog
from cmcore.live.functions import FUNCTIONS, CellFunction
from cmcore.live.host import TITLE
from cmcore.problems import refusal
from cmcore.sheets import freshness, layout, start

XLWINGS = Path(xlwings.__file__).parent
APPLESCRIPT = XLWINGS / f"xlwings-{xlwings.__version__}.applescript"
# Excel's limit on each text in the function wizard.
LONGEST_HELP = 255

_XLWINGS_EDITS = {
    'PROJECT_NAME As String = "myaddin"': f'PROJECT_NAME As String = "{PROJECT}"',
    # Otherwise a sheet in anyone's workbook could name the program that Excel starts.
    'If SheetExists(ActiveWorkbook, PROJECT_NAME & ".conf") = True Then': "If False Then",
    # Otherwise a sheet named *.py would be taken for code to run.
    "uses_embedded_code = True\r\n": "uses_embedded_code = False\r\n",
    # An unqualified Range belongs to the active sheet.
    'In Range(sht.Range("A1"), lastCell)': 'In sht.Range(sht.Range("A1"), lastCell)',
    "Content = ReadFile(FileName)": "Content = PlainFailure(ReadFile(FileName))",
    # Python must not import from the current folder, where a stray random.py may lie. -P keeps it
    # off the path, and xlwings would put it back from the empty entry that ends its list of
    # folders. Without that list, the workbook's folder is on no command line either.
    'PythonInterpreter & " -B -c': 'PythonInterpreter & " -P -B -c',
    'tail = " -B -c': 'tail = " -P -B -c',
    '"|" + PythonInterpreter': '"|" + PythonInterpreter + " -P"',
    "OPTIMIZED_CONNECTION = GetConfig(": 'PYTHONPATH = "false": OPTIMIZED_CONNECTION = GetConfig(',
    "' Escaping backslashes and quotes": 'PYTHONPATH = "false"',
    # Mac is 1 and not True, so Not Mac is true there as well.
    "#If Not Mac Then": "#If Mac Then\r\n#Else",
}
# The line that opens one, and those that continue it.
_PROCEDURE = re.compile(r"^(?:Public |Private )?(Function|Sub) (?:.* _\r\n)*.*\n", re.MULTILINE)


def build_addin(path: Path, interpreter: str) -> None:
    """Write the add-in to `path`. `interpreter` is the Python that its buttons start."""
    settings = xlwings_settings(interpreter)
    with tempfile.TemporaryDirectory() as scratch:
        with_macros = Path(scratch, "macros.xlam")
        _write_macros(with_macros)
        with (
            zipfile.ZipFile(with_macros) as seed,
            zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as built,
        ):
            for name in seed.namelist():
                built.writestr(name, _part(name, seed.read(name), settings))


def xlwings_settings(interpreter: str) -> dict[str, str]:
    """Every key that xlwings reads, so that it never goes on to a folder's or a user's file."""
    unused = ["PYTHONPATH", "CONDA PATH", "CONDA ENV", "LICENSE_KEY"] + [
        f"{drive}_{system}"
        for drive in ("ONEDRIVE_CONSUMER", "ONEDRIVE_COMMERCIAL", "SHAREPOINT")
        for system in ("WIN", "MAC")
    ]
    return {
        "INTERPRETER_WIN": interpreter,
        "INTERPRETER_MAC": _for_mac_shell(interpreter),
        # With true, a file beside the study could shadow a module, and OneDrive paths fail.
        "ADD_WORKBOOK_TO_PYTHONPATH": "false",
        # 0 reads as false in every language of Excel.
        "SHOW CONSOLE": "0",
        "USE UDF SERVER": "0",
        "DEBUG UDFS": "0",
        "SHOW_ERROR_POPUPS": "True",
        "TEMP DIR": "%TEMP%",
        **dict.fromkeys(unused, ""),
    }


def _for_mac_shell(interpreter: str) -> str:
    """xlwings gives this to the shell unquoted, after AppleScript has seen it start with /."""
    if not interpreter.startswith("/"):
        return interpreter
    if unsafe := re.search(r"""['"\\|:]""", interpreter):
        raise refusal(
            "unsafe_path",
            f"Excel for Mac cannot start {interpreter}, which has {unsafe[0]} in its path.",
            "Install cmcore in a folder without it.",
        )
    return "/" + shlex.quote(interpreter[1:])


def _write_macros(path: Path) -> None:
    with ExcelFile(XLWINGS / "quickstart_addin_ribbon.xlam") as seed:
        project = seed.vba_project()
        project.delete_module("RibbonMyAddin")
        seed.set_module("xlwings", _edited(crlf(seed.get_module("xlwings"))))
        events = seed.get_module("ThisWorkbook") + source("ThisWorkbook.cls")
        seed.set_module("ThisWorkbook", crlf(events))
        for name in ("Buttons", "Requests", "MacLink", "Painting", "Looks", "CellFunctions"):
            project.add_module(name, crlf(source(f"{name}.bas")))
        project.add_module("Generated", crlf(_generated_module()))
        seed.save(path)


def _edited(vba: str) -> str:
    for old, new in _XLWINGS_EDITS.items():
        if vba.count(old) != 1:
            raise refusal(
                "unexpected_xlwings",
                f"The VBA of xlwings {xlwings.__version__} is not as cmcore expects.",
                "Install xlwings 0.37.8, or a newer cmcore.",
            )
        vba = vba.replace(old, new)
    # Otherwise =RunPython(...) in a cell of anyone's workbook would run its text.
    return _PROCEDURE.sub(r"\g<0>    If IsFromFormula() Then Exit \1\r\n", vba)


def _part(name: str, data: bytes, settings: dict[str, str]) -> bytes | str:
    match name:
        case "customUI/customUI.xml":
            return _ribbon()
        case "_rels/.rels":
            # The link to the ribbon must be of the same year as the ribbon's namespace.
            return data.replace(b"/2007/relationships/ui/", b"/2006/relationships/ui/")
        case "xl/workbook.xml":
            return data.replace(b"_myaddin.conf", CONFIG_SHEET.encode())
        case "xl/worksheets/sheet1.xml":
            rows = "".join(
                f'<row r="{row}">{_cell(f"A{row}", key)}{_cell(f"B{row}", value)}</row>'
                for row, (key, value) in enumerate(settings.items(), 1)
            )
            head, _, tail = re.split(r"</?sheetData>", data.decode())
            head = re.sub(r"<dimension [^>]*>", f'<dimension ref="A1:B{len(settings)}"/>', head)
            return f"{head}<sheetData>{rows}</sheetData>{tail}"
    return data


def _cell(address: str, text: str) -> str:
    return f'<c r="{address}" t="inlineStr"><is><t>{escape(text)}</t></is></c>' if text else ""


def _ribbon() -> str:
    root = Element("customUI", xmlns="http://schemas.microsoft.com/office/2006/01/customui")
    tab = SubElement(SubElement(SubElement(root, "ribbon"), "tabs"), "tab", id=PROJECT, label=TITLE)
    for label, buttons in groupby(BUTTONS.values(), lambda button: button.group):
        group = SubElement(tab, "group", id=f"group_{label.lower()}", label=label)
        for button in buttons:
            shown = {"label": button.label, "supertip": button.tip, "imageMso": button.icon}
            size = "large" if button.large else "normal"
            SubElement(group, "button", shown, id=button.id, size=size, onAction="Buttons.OnRibbon")
    return tostring(root, encoding="unicode")


def _generated_module() -> str:
    lines = [
        'Attribute VB_Name = "Generated"',
        "' Written by cmcore when it built this add-in.",
        "Option Explicit",
        "",
        f'Public Const BUILT_FOR As String = "{versions()}"',
        f'Public Const COPY_SHEET As String = "{freshness.COPY_SHEET}"',
        f'Public Const MARK_CELL As String = "{layout.MARK_CELL}"',
        f"Public Const RESULT_MARK As String = {_quoted(layout.MARK)}",
        f'Public Const STATUS_CELLS As String = "{layout.STATUS_CELL},{start.STATUS_CELL}"',
        *(line for function in FUNCTIONS.values() for line in _wrapper(function)),
        "",
        "Public Sub DescribeFunctions()",
        "    ' Excel for Mac cannot compile ArgumentDescriptions.",
        "    #If Mac Then",
        "    #Else",
        *(line for function in FUNCTIONS.values() for line in _description(function)),
        "    #End If",
        "End Sub",
        "",
        *_path_questions(),
    ]
    return "\n".join(lines) + "\n"


def _path_questions() -> Iterator[str]:
    yield "' False when the user cancels."
    yield "Public Function AskForPaths(ByVal action As String) As Boolean"
    for button in BUTTONS.values():
        for dialog in button.dialogs:
            yield f'    If action = "{button.id}" Then'
            yield f"        If Not Remember({_question(dialog)}) Then Exit Function"
            yield "    End If"
    yield "    AskForPaths = True"
    yield "End Function"


def _question(dialog: Dialog) -> str:
    """A call of one of the functions in addin/Buttons.bas."""
    if dialog.asks_for != "new_file":
        return f"Ask{dialog.asks_for.title()}({_quoted(dialog.prompt)})"
    types = ",".join(f"{name} (*.{suffix}),*.{suffix}" for name, suffix in dialog.types)
    extensions = ", ".join(f".{suffix}" for _, suffix in dialog.types)
    texts = dialog.prompt, dialog.suggestion, types, extensions
    return f"AskNewFile({', '.join(map(_quoted, texts))})"


def _wrapper(function: CellFunction) -> list[str]:
    name, parameters = function.name, function.parameters
    declared = [f"{'Optional ' if p.optional else ''}{p.name} As Variant" for p in parameters]
    passed = ", ".join(["BUILT_FOR", f'"{name}"', "looks", *(p.name for p in parameters)])
    return [
        "",
        f"Public Function {name}({', '.join(declared)}) As Variant",
        "    Dim looks As String",
        *(f'    looks = looks & "|" & ArgumentLooks({p.is_table}, {p.name})' for p in parameters),
        f"    {name} = CallCellFunction(Array({passed}))",
        "End Function",
    ]


def _description(function: CellFunction) -> list[str]:
    helps = [_quoted(parameter.help) for parameter in function.parameters]
    return [
        f'    Application.MacroOptions Macro:="{function.name}", Category:="{TITLE}", _',
        f"        Description:={_quoted(function.help)}, ArgumentDescriptions:=Array( _",
        *(f"        {text}, _" for text in helps[:-1]),
        f"        {helps[-1]})",
    ]


def _quoted(text: str) -> str:
    """As a VBA string. VBA source has the system's code page, so only ASCII reads the same."""
    text = " ".join(text.split())
    if len(text) > LONGEST_HELP or not text.isascii():
        raise ValueError(f"A text in VBA must be at most {LONGEST_HELP} ASCII characters: {text}")
    return '"' + text.replace('"', '""') + '"'
