"""The Explorer: built once from formulas and charts, and fed by a hidden sheet of data."""
