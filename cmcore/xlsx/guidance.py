"""What guides typing on the input sheets: help, drop-downs, and quantiles that turn red."""

from collections.abc import Sequence
from typing import Any

from openpyxl.worksheet.datavalidation import DataValidation

from cmcore.analyses.catalogue import SETTING_OPTIONS
from cmcore.problems import column_letters
from cmcore.sheets.inputs import LEVEL, NO_BOUND, RULES_ROW, columns_under
from cmcore.sheets.layout import SHEET_ROWS
from cmcore.sheets.page import Page
from cmcore.study.inputs import ASSESSMENTS, EXPERTS, INPUT_TABLES, ITEMS, SETTINGS, InputColumn
from cmcore.study.settings import RULE_OPTIONS, Option
from cmcore.xlsx.pages import turn_red

_YES_NO = ("yes", "no")
_LEVEL_HELP = (
    "The value that the expert gives this chance of not being exceeded. "
    "For other levels, change this header or insert a column."
)
_RULE_HELP = "A name for the results. Add a row for each further decision maker."


def add_guidance(sheet: Any, page: Page) -> None:
    if page.name == SETTINGS:
        _guide_settings(sheet, last_row=len(page.rows))
    elif page.name == ASSESSMENTS.name:
        _guide_assessments(sheet, columns_under(ASSESSMENTS, page.rows[0]))
    else:
        _guide_columns(sheet, INPUT_TABLES[page.name].columns)


def add_help(sheet: Any, cells: str, title: str, text: str) -> None:
    """Shown while one of the cells is selected."""
    _validate(sheet, cells, promptTitle=title, prompt=text, showInputMessage=True)


def allow_numbers(sheet: Any, cells: str) -> None:
    error = "Enter a number, without its unit, or leave the cell empty."
    _validate(sheet, cells, type="decimal", formula1="-1E+307", formula2="1E+307", error=error)


def redden_disorder(sheet: Any, first: int, last: int, top: int = 2) -> None:
    """Turn a quantile red unless it is above all to its left, and below all to its right."""
    a, z = column_letters(first), column_letters(last)
    turn_red(sheet, f"{a}{top}:{z}{SHEET_ROWS}", f'AND(ISTEXT({a}{top}),{a}{top}<>"")')
    if last == first:
        return
    b, y = column_letters(first + 1), column_letters(last - 1)
    for cell, until, others, wrong in [
        (f"{a}{top}", y, f"{b}{top}:${z}{top}", ">=MIN"),
        (f"{b}{top}", z, f"${a}{top}:{a}{top}", "<=MAX"),
    ]:
        formula = f"AND(ISNUMBER({cell}),COUNT({others})>0,{cell}{wrong}({others}))"
        turn_red(sheet, f"{cell}:{until}{SHEET_ROWS}", formula)


def _validate(sheet: Any, cells: str, **rule: Any) -> None:
    sheet.data_validations.append(
        DataValidation(sqref=cells, allow_blank=True, showErrorMessage="error" in rule, **rule)
    )


def _allow_choices(sheet: Any, cells: str, choices: tuple[str, ...]) -> None:
    error = f"Use one of: {', '.join(choices)}."
    _validate(sheet, cells, type="list", formula1=f'"{",".join(choices)}"', error=error)


def _guide_columns(sheet: Any, columns: Sequence[InputColumn]) -> None:
    for n, column in enumerate(columns, 1):
        if column is LEVEL:
            continue
        letter = column_letters(n)
        below = f"{letter}2:{letter}{SHEET_ROWS}"
        add_help(sheet, f"{letter}1", column.header, column.help)
        if column.kind == "bound":
            rule = f'OR(ISNUMBER({letter}2),{letter}2="{NO_BOUND}",RIGHT({letter}2,3)="inf")'
            error = f"Enter a number without its unit, or {NO_BOUND}, or leave the cell empty."
            _validate(sheet, below, type="custom", formula1=rule, error=error)
        elif column.is_number:
            allow_numbers(sheet, below)
        elif column.kind in ("flag", "choice"):
            _allow_choices(sheet, below, column.choices or _YES_NO)


def _guide_assessments(sheet: Any, columns: Sequence[InputColumn]) -> None:
    _guide_columns(sheet, columns)
    for letter, source in [("A", EXPERTS.name), ("B", ITEMS.name)]:
        ids = f"OFFSET({source}!$A$1,1,0,MAX(1,COUNTA({source}!$A:$A)-1),1)"
        error = f"This id is not on the {source} sheet yet."
        cells = f"{letter}2:{letter}{SHEET_ROWS}"
        _validate(sheet, cells, type="list", formula1=ids, error=error, errorStyle="warning")
    first = len(ASSESSMENTS.columns) + 1
    last_column = first + columns.count(LEVEL) - 1
    a, z = column_letters(first), column_letters(last_column)
    add_help(sheet, f"{a}1:{z}1", "Quantile", _LEVEL_HELP)
    allow_numbers(sheet, f"{a}2:{z}{SHEET_ROWS}")
    redden_disorder(sheet, first, last_column)


def _guide_settings(sheet: Any, last_row: int) -> None:
    for row, option in enumerate(SETTING_OPTIONS.values(), 2):
        _guide_option(sheet, f"B{row}", option)
    add_help(sheet, f"A{RULES_ROW}", "Decision maker", _RULE_HELP)
    for n, (name, option) in enumerate(RULE_OPTIONS.items(), 2):
        letter = column_letters(n)
        add_help(sheet, f"{letter}{RULES_ROW}", name, option.help)
        _guide_option(sheet, f"{letter}{RULES_ROW + 1}:{letter}{last_row}", option)


def _guide_option(sheet: Any, cells: str, option: Option) -> None:
    if option.kind in ("flag", "choice"):
        _allow_choices(sheet, cells, option.choices or _YES_NO)
    elif option.kind == "alpha":
        # Without an error message the list only suggests, so that any number can be typed.
        _validate(sheet, cells, type="list", formula1='"optimal,0"')
    elif option.kind in ("number", "count"):
        _validate(
            sheet,
            cells,
            type="decimal" if option.kind == "number" else "whole",
            formula1=f"{option.low:.15G}",
            formula2=f"{min(option.high, 1e15):.15G}",
            error=f"Use {option.allowed}.",
        )
