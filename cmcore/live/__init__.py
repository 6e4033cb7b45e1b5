"""The buttons and cell functions of an open workbook, for any spreadsheet program.

An adapter implements `host.Book` and `host.Program`. It builds its menu from `buttons.BUTTONS` and
calls `buttons.press`; it declares `functions.FUNCTIONS` and calls `CellFunction.call`.
"""
