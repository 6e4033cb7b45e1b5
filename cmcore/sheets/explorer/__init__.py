"""The Explorer: built once from formulas and charts, and fed by a hidden sheet of data.

`data` is that sheet, with a row from `items` for each item. `formulas` is the sheet that users see,
and `charts` a second hidden sheet that works out the charts' points for the picked item.
"""
