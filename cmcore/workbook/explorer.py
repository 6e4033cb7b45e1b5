"""The Explorer and its two hidden sheets, into a workbook."""

from typing import TYPE_CHECKING, Any

from openpyxl.formatting.rule import FormulaRule
from openpyxl.styles import Border, Font, PatternFill, Side
from openpyxl.workbook.defined_name import DefinedName
from openpyxl.worksheet.datavalidation import DataValidation

from cmcore.sheets import explorer
from cmcore.sheets.explorer_data import data_page
from cmcore.sheets.explorer_formulas import (
    ITEMS_NAME,
    MAKERS_NAME,
    PICK_CELL,
    VIEW_CELL,
    WHOLE,
    ZOOMED,
    Data,
    defined_names,
)
from cmcore.sheets.explorer_plots import Plots
from cmcore.workbook.explorer_charts import charts
from cmcore.workbook.pages import Book, add_page

if TYPE_CHECKING:
    from cmcore.analyses.run import Analysis


def add_explorer(
    book: Book, analysis: "Analysis | None" = None, stamp: float | None = None
) -> None:
    """Without an analysis its charts are empty, until a button writes the data sheet."""
    values = data_page(analysis, stamp)
    data = Data(values)
    plots = Plots(data)
    sheet = add_page(book, explorer.explorer_page(data))
    for page in plots.page, values:
        add_page(book, page).sheet_state = "hidden"
    for name, cells in defined_names().items():
        book.defined_names[name] = DefinedName(name, attr_text=cells)
    for chart in charts(plots):
        sheet.add_chart(chart)
    _add_drop_downs(sheet)
    _dress_lines_in_use(sheet)
    sheet.page_setup.orientation, sheet.page_setup.fitToHeight = "portrait", 1


def _add_drop_downs(sheet: Any) -> None:
    # No refusal of what is typed: Excel's own test ignores case, and the sheet says what is wrong.
    for cell, choices in (PICK_CELL, ITEMS_NAME), (VIEW_CELL, f'"{WHOLE},{ZOOMED}"'):
        sheet.add_data_validation(DataValidation("list", choices, sqref=cell, allow_blank=True))
    for selection in sheet.sheet_view.selection:
        selection.activeCell = selection.sqref = PICK_CELL


def _dress_lines_in_use(sheet: Any) -> None:
    first, rule = explorer.FIRST_LINE_ROW, Border(bottom=Side("thin", color="EDEDED"))
    shade = PatternFill(bgColor="EEF3FA", fill_type="solid")
    is_maker = f"ROW()-{first}<{MAKERS_NAME}"
    for formatting in (
        FormulaRule([is_maker], font=Font(bold=True), fill=shade, border=rule),
        FormulaRule([f'$A{first}<>""'], border=rule),
    ):
        sheet.conditional_formatting.add(explorer.TABLE.address, formatting)
