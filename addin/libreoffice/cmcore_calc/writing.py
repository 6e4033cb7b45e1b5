"""Cells and formats into a document, all as one step of Undo."""

from __future__ import annotations

from typing import Any

import uno
from com.sun.star.lang import Locale
from com.sun.star.sheet import CellFlags as Flags
from com.sun.star.sheet.AddressConvention import XL_OOX
from com.sun.star.table import BorderLine2, CellRangeAddress

from cmcore_calc import BUILT, properties
from cmcore_calc.reading import Box, box_of, boxes, cells_in, used_box

_FEW_ROWS = 7
_VALUES = Flags.VALUE | Flags.DATETIME | Flags.STRING | Flags.FORMULA
_FORMATS = Flags.HARDATTR | Flags.STYLES | Flags.EDITATTR
_ALARM_STYLE = "cmcore out of date"


class Edit:
    """Holds redrawing from when it is made until `end`.

    Recalculation stays on: charts would keep the values that they had read while it was off.
    """

    def __init__(self, document: Any, title: str) -> None:
        if document.isReadonly():
            raise PermissionError("The workbook is read-only. Choose Edit Mode on the Edit menu.")
        self._document, self._undo = document, document.getUndoManager()
        self._title = f"{BUILT['title']}: {title}"
        self._adjusts_heights = document.IsAdjustHeightEnabled
        self._number_formats: dict[str, int] = {"General": 0}
        self._parser = document.createInstance("com.sun.star.sheet.FormulaParser")
        self._parser.CompileEnglish, self._parser.FormulaConvention = True, XL_OOX
        self._frozen: list[tuple[Any, int, int]] = []
        self._in_front: Any = None
        self.has_written = False
        # Before the step begins, or the lock would be part of it, and Redo would leave it on.
        document.lockControllers()
        self._undo.enterUndoContext(self._title)
        document.IsAdjustHeightEnabled = False

    def end(self, keep: bool = True) -> None:
        self._undo.leaveUndoContext()
        if is_taken_back := self.has_written and not keep:
            self._undo.undo()
            self._undo.clearRedo()
        self._document.IsAdjustHeightEnabled = self._adjusts_heights
        # Charts miss the change in formulas that had not been calculated since they were loaded.
        # In manual mode too: LibreOffice cannot calculate only the status lines and the Explorer.
        if self.has_written:
            self._document.calculateAll()
        # Last, since showing a sheet calculates its formulas.
        if not is_taken_back:
            self._set_up_view()
        self._document.unlockControllers()

    def apply(self, method: str, *arguments: Any) -> None:
        """A step within the step: LibreOffice may cut an open one down to its last 100 parts."""
        self._undo.enterUndoContext(self._title)
        try:
            getattr(self, method)(*arguments)
        finally:
            self._undo.leaveUndoContext()

    def add_sheet(self, name: str, hidden: bool) -> None:
        sheets = self._sheets()
        sheets.insertNewByName(name, sheets.getCount())
        self.has_written = True
        if hidden:
            sheets.getByName(name).IsVisible = False

    def copy_sheet(self, sheet: str, name: str) -> None:
        sheets = self._sheets()
        sheets.copyByName(sheet, name, sheets.getCount())
        self.has_written = True

    def replace(
        self, name: str, status: Box | None, blocks: list[Any], aside: int, looks: dict[str, Any]
    ) -> None:
        """A block is what `write` takes. The first is the head, with the `status` cell.

        `aside` is the first column that no formula reads, or 0 if only a few read any.
        """
        head, *body = blocks
        self.apply("_clear", name, status, head[-1])
        self.apply("write", name, *head)
        for block in body:
            if aside:
                self.apply("_write_by_copying", name, aside, *block)
            else:
                self.apply("write", name, *block)
        self.apply("paint", name, looks)

    def write(self, name: str, box: Box, rows: list[Any], formulas: list[Any]) -> None:
        sheet = self._sheet(name)
        cells, self.has_written = cells_in(sheet, box), True
        if len(rows) > _FEW_ROWS and not cells.queryContentCells(_VALUES).getCount():
            # The Undo of a block of values empties no cell, but that of a fill does. This one
            # fills nothing into the last row.
            cells.fillAuto(uno.Enum("com.sun.star.sheet.FillDirection", "TO_BOTTOM"), len(rows) - 1)
            cells.setDataArray(rows)
        else:
            for_formulas = {(row, column) for row, column, _ in formulas}
            for row, values in enumerate(rows, box[0]):
                for column, value in enumerate(values, box[1]):
                    if (row, column) not in for_formulas:
                        cell = sheet.getCellByPosition(column, row)
                        (cell.setString if isinstance(value, str) else cell.setValue)(value)
        for row, column, text in formulas:
            if not self._may_stay(cell := sheet.getCellByPosition(column, row), text):
                cell.setTokens(self._parser.parseFormula(text, cell.getCellAddress()))

    def set_formula(self, name: str, row: int, column: int, text: str) -> None:
        """In LibreOffice's own notation. An array formula, in braces, keeps its cells."""
        sheet = self._sheet(name)
        cell = sheet.getCellByPosition(column, row)
        if text.startswith("{"):
            cursor = sheet.createCursorByRange(cell)
            cursor.collapseToCurrentArray()
            if box_of(cursor.getRangeAddress())[:2] == [row, column]:
                cursor.setArrayFormula(text[1:-1])
        else:
            cell.setFormula(text)
        self.has_written = True

    def paint(self, name: str, looks: dict[str, Any]) -> None:
        """`looks` are those of `cmcore.libreoffice.cells.looks_of`."""
        sheet = self._sheet(name)
        for style, places in looks["styles"]:
            names = sorted(style)
            values = tuple(self._value(key, style[key]) for key in names)
            self._ranges(sheet, places).setPropertyValues(tuple(names), values)
        for box in looks["merged"]:
            cells_in(sheet, box).merge(True)
        for first, last, width in looks["widths"]:
            columns = cells_in(sheet, [0, first, 0, last]).getColumns()
            columns.setPropertyValue(*(("Width", width) if width else ("IsVisible", False)))
        self.set_heights(name, looks["heights"])
        if looks["alarm"]:
            self._add_alarm(sheet, *looks["alarm"])
        if any(looks["frozen"]) and sheet.IsVisible:
            self._frozen.append((sheet, *looks["frozen"]))

    def bring_forward(self, name: str) -> None:
        if (sheet := self._document.getSheets().getByName(name)).IsVisible:
            self._in_front = sheet

    def set_heights(self, name: str, runs: list[Any]) -> None:
        sheet = self._sheet(name)
        for first, last, height in runs:
            cells_in(sheet, [first, 0, last, 0]).getRows().setPropertyValue("Height", height)

    def set_drop_downs(self, name: str, choices: dict[str, list[str]]) -> None:
        sheet = self._document.getSheets().getByName(name)
        for address, own in () if sheet.isProtected() else choices.items():
            cells = sheet.getCellRangeByName(address)
            rule = cells.Validation
            rule.Type = uno.Enum("com.sun.star.sheet.ValidationType", "LIST")
            rule.setFormula1(";".join(f'"{choice}"' for choice in own))
            rule.ShowErrorMessage, rule.ErrorMessage = True, f"Use one of: {', '.join(own)}."
            cells.Validation = rule

    def _clear(self, name: str, status: Box | None, formulas: list[Any]) -> None:
        """The `status` cell keeps its formats: Undo would not bring back a conditional one."""
        sheet = self._sheet(name)
        self._lift_filter(sheet)
        used = used_box(sheet)
        cells_in(sheet, used).merge(False)
        filled, formatted = self._ranges(sheet, [used]), self._ranges(sheet, [used])
        for row, column, text in formulas:
            if self._may_stay(cell := sheet.getCellByPosition(column, row), text):
                filled.removeRangeAddress(cell.getRangeAddress())
        if status and status[0] <= used[2]:
            formatted.removeRangeAddress(cells_in(sheet, status).getRangeAddress())
        filled.clearContents(_VALUES)
        cells_in(sheet, used).clearContents(Flags.ANNOTATION)
        formatted.clearContents(_FORMATS)

    def _may_stay(self, cell: Any, formula: str) -> bool:
        """Whether it holds this one already. One over whole sheets is slow to replace."""
        if not (held := cell.getTokens()):
            return False
        place, parser = cell.getCellAddress(), self._parser
        wanted = parser.parseFormula(formula, place)
        return parser.printFormula(held, place) == parser.printFormula(wanted, place)

    def _write_by_copying(
        self, name: str, aside: int, box: Box, rows: list[Any], formulas: list[Any]
    ) -> None:
        """Each formula that reads the box is told of each cell written, but of a copy only once."""
        sheet, spare = self._sheet(name), [box[0], box[1] + aside, box[2], box[3] + aside]
        # Before 7.4, a sheet had 1,024 columns.
        if formulas or box[3] >= aside or spare[3] >= sheet.getColumns().getCount():
            self.write(name, box, rows, formulas)
            return
        self.write(name, spare, rows, [])
        corner = sheet.getCellByPosition(box[1], box[0]).getCellAddress()
        sheet.copyRange(corner, cells_in(sheet, spare).getRangeAddress())
        cells_in(sheet, spare).clearContents(_VALUES | _FORMATS)

    def _sheets(self) -> Any:
        if self._document.isProtected():
            raise PermissionError("The workbook's structure is protected.")
        return self._document.getSheets()

    def _sheet(self, name: str) -> Any:
        """LibreOffice would pass over most changes to a protected sheet in silence."""
        sheet = self._document.getSheets().getByName(name)
        if sheet.isProtected():
            raise PermissionError(f"The sheet {name} is protected.")
        return sheet

    def _ranges(self, sheet: Any, places: list[Box]) -> Any:
        index = sheet.getRangeAddress().Sheet
        ranges = self._document.createInstance("com.sun.star.sheet.SheetCellRanges")
        ranges.addRangeAddresses(
            [CellRangeAddress(index, box[1], box[0], box[3], box[2]) for box in places], False
        )
        return ranges

    def _value(self, name: str, value: Any) -> Any:
        if name == "NumberFormat":
            if value not in self._number_formats:
                # The empty locale is the user's own, with its decimal mark.
                formats, english = self._document.getNumberFormats(), Locale("en", "US", "")
                self._number_formats[value] = formats.addNewConverted(value, english, Locale())
            return self._number_formats[value]
        if name.endswith("Border"):
            return BorderLine2(Color=value, LineWidth=26)
        return uno.Enum(*value) if isinstance(value, list) else value

    def _lift_filter(self, sheet: Any) -> None:
        index, used = sheet.getRangeAddress().Sheet, used_box(sheet)
        filtered = self._document.getPropertyValue("UnnamedDatabaseRanges")
        if filtered.hasByTable(index) and boxes(cells_in(sheet, used).queryVisibleCells()) != [
            used
        ]:
            table = filtered.getByTable(index).getReferredCells()
            table.filter(table.createFilterDescriptor(True))

    def _add_alarm(self, sheet: Any, box: Box, formula: str, color: int) -> None:
        cell = cells_in(sheet, box)
        conditions = cell.ConditionalFormat
        if conditions.getCount():
            return
        styles = self._document.getStyleFamilies().getByName("CellStyles")
        if not styles.hasByName(_ALARM_STYLE):
            style = self._document.createInstance("com.sun.star.style.CellStyle")
            styles.insertByName(_ALARM_STYLE, style)
            style.CharColor, style.CharWeight = color, 150.0
        operator = uno.Enum("com.sun.star.sheet.ConditionOperator", "FORMULA")
        conditions.addNew(properties(Operator=operator, Formula1=formula, StyleName=_ALARM_STYLE))
        cell.ConditionalFormat = conditions

    def _set_up_view(self) -> None:
        view = self._document.getCurrentController()
        in_front = self._in_front or view.getActiveSheet()
        for sheet, rows, columns in self._frozen:
            # Only the active sheet can be frozen.
            view.setActiveSheet(sheet)
            if not view.hasFrozenPanes() or (view.SplitRow, view.SplitColumn) != (rows, columns):
                view.freezeAtPosition(0, 0)
                view.setFirstVisibleRow(0)
                view.setFirstVisibleColumn(0)
                view.freezeAtPosition(columns, rows)
        view.setActiveSheet(in_front)
