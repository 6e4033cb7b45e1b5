"""Assemble `cmcore.oxt` from `addin/libreoffice` and the lists of buttons and functions."""

import hashlib
import json
import zipfile
from collections.abc import Iterator, Mapping
from itertools import groupby
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element, SubElement, tostring

from cmcore.excel import source
from cmcore.libreoffice import IDENTIFIER
from cmcore.live.buttons import BUTTONS
from cmcore.live.functions import ERROR_MARK, FUNCTIONS, CellFunction
from cmcore.live.host import TITLE
from cmcore.live.spelling import LIBREOFFICE_SERVICE
from cmcore.version import __version__

_MODULES = ("__init__", "link", "reading", "writing", "windows", "clicks", "functions")
_BUTTONS_SERVICE = f"{IDENTIFIER}.Buttons"
_CALC = "com.sun.star.sheet.SpreadsheetDocument"
_MEDIA_TYPES = {
    ".idl": "uno-typelibrary;type=RDB",
    ".components": "uno-components",
    ".xcu": "configuration-data",
}
# The settings whose text LibreOffice looks up by language, and the nodes that it has already.
_TRANSLATED = {"Title", "UIName", "Label", "TooltipLabel", "DisplayName", "Description"}
_GIVEN = {
    *("AddonUI", "OfficeMenuBar", "OfficeToolBar", "Submenu", "HandlerSet", "UIElements", "States"),
    *("AddInInfo", "AddInFunctions", "Parameters", "UserInterface", "Commands", "Input"),
}


def build_extension(path: Path, interpreter: str) -> None:
    """`interpreter` is the Python that it starts."""
    built = {"python": interpreter, "interface": interface(), **_lists()}
    parts = {
        **_sources(),
        "pythonpath/cmcore_calc/built.json": json.dumps(built, indent=1),
        "description.xml": _description(),
        "functions.idl": _type_library(),
        "cmcore.components": _components(),
        "functions.xcu": _settings("CalcAddIns", _wizard()),
        "buttons.xcu": _settings("Addons", _menu_and_toolbar()),
        "addresses.xcu": _settings("ProtocolHandler", _handler()),
        "toolbar.xcu": _settings("UI.CalcWindowState", _toolbar_state()),
        # It would complete a typed 9 to the header 95%, and an id to a longer one.
        "typing.xcu": _settings("Calc", {"Input": {"AutoInput": "false"}}),
        "tips.xcu": _settings("UI.CalcCommands", _tips()),
    }
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as package:
        for name, text in {**parts, "META-INF/manifest.xml": _manifest(parts)}.items():
            package.writestr(name, text)


def interface() -> str:
    """A digest of what an installed extension must share with the cmcore that answers it.

    An upgrade that leaves it alone needs no new installation.
    """
    return hashlib.sha256(json.dumps([_sources(), _lists()]).encode()).hexdigest()[:16]


def _sources() -> dict[str, str]:
    modules = (f"cmcore_calc/{module}.py" for module in _MODULES)
    return {
        "component.py": source("libreoffice/component.py"),
        **{f"pythonpath/{name}": source(f"libreoffice/{name}") for name in modules},
    }


def _lists() -> dict[str, Any]:
    return {
        "title": TITLE,
        "error_mark": ERROR_MARK,
        "buttons_service": _BUTTONS_SERVICE,
        "functions_service": LIBREOFFICE_SERVICE,
        "buttons": {button.id: button.label for button in BUTTONS.values()},
        "functions": {f.name: [p.is_table for p in f.parameters] for f in FUNCTIONS.values()},
    }


# The package


def _xml(root: Element) -> str:
    return tostring(root, encoding="utf-8", xml_declaration=True).decode()


def _description() -> str:
    root = Element("description", xmlns="http://openoffice.org/extensions/description/2006")
    SubElement(root, "identifier", value=IDENTIFIER)
    SubElement(root, "version", value=__version__)
    SubElement(SubElement(root, "display-name"), "name", lang="en").text = f"cmcore: {TITLE}"
    return _xml(root)


def _manifest(parts: Mapping[str, str]) -> str:
    root = Element("manifest:manifest", {"xmlns:manifest": "http://openoffice.org/2001/manifest"})
    for name in parts:
        if kind := _MEDIA_TYPES.get(Path(name).suffix):
            media_type = f"application/vnd.sun.star.{kind}"
            entry = {"manifest:full-path": name, "manifest:media-type": media_type}
            SubElement(root, "manifest:file-entry", entry)
    return _xml(root)


def _components() -> str:
    root = Element("components", xmlns="http://openoffice.org/2010/uno-components")
    loaded = SubElement(
        root, "component", loader="com.sun.star.loader.Python", uri="./component.py"
    )
    for name in (_BUTTONS_SERVICE, LIBREOFFICE_SERVICE):
        SubElement(SubElement(loaded, "implementation", name=name), "service", name=name)
    return _xml(root)


def _settings(name: str, tree: Mapping[str, Any]) -> str:
    package, _, name = f"org.openoffice.Office.{name}".rpartition(".")
    namespace = {"xmlns:oor": "http://openoffice.org/2001/registry"}
    root = Element("oor:component-data", {**namespace, "oor:name": name, "oor:package": package})
    _add_settings(root, tree)
    return _xml(root)


def _add_settings(parent: Element, tree: Mapping[str, Any]) -> None:
    for name, value in tree.items():
        if isinstance(value, str):
            language = {"xml:lang": "en-US"} if name in {*_TRANSLATED, "CompatibilityName"} else {}
            SubElement(
                SubElement(parent, "prop", {"oor:name": name}), "value", language
            ).text = value
        else:
            added = {} if name in _GIVEN else {"oor:op": "replace"}
            _add_settings(SubElement(parent, "node", {"oor:name": name, **added}), value)


# The buttons


def _address(button: str) -> str:
    """With a service's address, LibreOffice loads its Python at a click, not with each window.

    Where that Python is broken, loading it ends LibreOffice.
    """
    return f"service:{_BUTTONS_SERVICE}?{button}"


def _entries() -> Iterator[dict[str, str]]:
    for index, (_, buttons) in enumerate(groupby(BUTTONS.values(), lambda button: button.group)):
        if index:
            yield {"URL": "private:separator"}
        for button in buttons:
            yield {"URL": _address(button.id), "Title": button.label, "Context": _CALC}


def _menu_and_toolbar() -> dict[str, Any]:
    # LibreOffice sorts them by these names.
    entries = {f"n{index:03}": entry for index, entry in enumerate(_entries())}
    menu = {"Title": TITLE, "Context": _CALC, "Submenu": entries}
    return {
        "AddonUI": {"OfficeMenuBar": {IDENTIFIER: menu}, "OfficeToolBar": {IDENTIFIER: entries}}
    }


def _toolbar_state() -> dict[str, Any]:
    """In a row of its own, under LibreOffice's two."""
    state = {"UIName": TITLE, "Visible": "true", "Docked": "true", "DockPos": "0,3"}
    return {"UIElements": {"States": {f"private:resource/toolbar/addon_{IDENTIFIER}": state}}}


def _tips() -> dict[str, Any]:
    tips = {_address(b.id): {"Label": b.label, "TooltipLabel": b.tip} for b in BUTTONS.values()}
    return {"UserInterface": {"Commands": tips}}


def _handler() -> dict[str, Any]:
    return {"HandlerSet": {_BUTTONS_SERVICE: {"Protocols": f"{IDENTIFIER}:*"}}}


# The cell functions


def _type_library() -> str:
    methods = "\n".join(map(_method, FUNCTIONS.values()))
    return f"module org {{ module cmcore {{ interface XFunctions {{\n{methods}\n}}; }}; }};\n"


def _method(function: CellFunction) -> str:
    """LibreOffice itself fills in the first argument, with the document.

    A table comes as a reference, since whole columns would be millions of values. Only `any` takes
    constants and can be left out.
    """
    kinds = [
        "com::sun::star::table::XCellRange" if p.is_table else "any" for p in function.parameters
    ]
    kinds.insert(0, "com::sun::star::beans::XPropertySet")
    arguments = ", ".join(f"[in] {kind} a{index}" for index, kind in enumerate(kinds))
    return f"sequence< sequence< any > > {function.name}({arguments});"


def _wizard() -> dict[str, Any]:
    functions = {
        function.name: {
            "DisplayName": function.name,
            "Description": function.help,
            "Category": "Add-In",
            "CompatibilityName": function.name,
            "Parameters": {
                f"a{index}": {"DisplayName": parameter.name, "Description": parameter.help}
                for index, parameter in enumerate(function.parameters, 1)
            },
        }
        for function in FUNCTIONS.values()
    }
    return {"AddInInfo": {LIBREOFFICE_SERVICE: {"AddInFunctions": functions}}}
