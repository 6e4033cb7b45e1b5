"""The VBA that makes Python's cell functions callable from cells, with their help."""

import inspect
from collections.abc import Callable, Sequence
from typing import Any, get_type_hints

from cmcore.excel.sources import versions
from cmcore.sheets import freshness, layout, start

CATEGORY = "Classical model"
# Excel's limit on each text in the function wizard.
LONGEST_HELP = 255

Function = Callable[..., Any]


def generated_module(functions: Sequence[Function]) -> str:
    lines = [
        'Attribute VB_Name = "Generated"',
        "' Written by cmcore when it built this add-in.",
        "Option Explicit",
        "",
        f'Public Const BUILT_FOR As String = "{versions()}"',
        f'Public Const CHECKSUM_NAME As String = "{freshness.CHECKSUM_NAME}"',
        f'Public Const STATUS_CELLS As String = "{layout.STATUS_CELL},{start.STATUS_CELL}"',
        *(line for function in functions for line in _wrapper(function)),
        "",
        "Public Sub DescribeFunctions()",
        *(line for function in functions for line in _description(function)),
        "End Sub",
    ]
    return "\n".join(lines) + "\n"


def _wrapper(function: Function) -> list[str]:
    name, parameters = function.__name__, inspect.signature(function).parameters
    declared = [
        f"{'' if parameter.default is parameter.empty else 'Optional '}{key} As Variant"
        for key, parameter in parameters.items()
    ]
    passed = ", ".join(["BUILT_FOR", f'"{name}"', *parameters])
    return [
        "",
        f"Public Function {name}({', '.join(declared)}) As Variant",
        f"    {name} = CallCellFunction(Array({passed}))",
        "End Function",
    ]


def _description(function: Function) -> list[str]:
    hints = get_type_hints(function, include_extras=True)
    summary = (inspect.getdoc(function) or "").split("\n\n")[0]
    helps = [_help(hints[key].__metadata__[0]) for key in inspect.signature(function).parameters]
    return [
        f'    Application.MacroOptions Macro:="{function.__name__}", Category:="{CATEGORY}", _',
        f"        Description:={_help(summary)}, ArgumentDescriptions:=Array( _",
        *(f"        {text}, _" for text in helps[:-1]),
        f"        {helps[-1]})",
    ]


def _help(text: str) -> str:
    """As a VBA string. VBA source has the system's code page, so only ASCII reads the same."""
    text = " ".join(text.split())
    if len(text) > LONGEST_HELP or not text.isascii():
        raise ValueError(f"Wizard help must be at most {LONGEST_HELP} ASCII characters: {text}")
    return '"' + text.replace('"', '""') + '"'
