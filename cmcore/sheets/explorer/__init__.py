"""The Explorer: built once from formulas and charts, and fed by a hidden sheet of data.

`data` is that sheet, with a row from `items` for each item. `page` is the sheet that users see,
built from `formulas`. A second hidden sheet works out the `charts`' points and each `lookup`.
"""
