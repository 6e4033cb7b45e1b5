"""Pages to a workbook file, through openpyxl."""
