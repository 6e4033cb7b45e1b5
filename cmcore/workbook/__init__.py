"""Sheets to a file, through openpyxl, and safe saving."""
