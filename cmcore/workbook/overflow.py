"""A table too large for a sheet goes to a CSV file beside the workbook."""

from dataclasses import replace
from itertools import chain
from pathlib import Path

from cmcore.sheets.layout import tables_too_large
from cmcore.tables.table import Column, ResultSheet, Table
from cmcore.workbook.csv_file import write_rows

_POINTER = Column("file", "This table is too large for a sheet", "text")


def set_aside(sheet: ResultSheet, workbook: Path) -> tuple[ResultSheet, dict[Path, Table]]:
    """The sheet with a pointer in the place of each such table, and the files to write."""
    too_large = {table.key for table in tables_too_large(sheet)}
    tables, files = [], {}
    for table in sheet.tables:
        if table.key in too_large:
            file = workbook.with_name(f"{workbook.stem}.{table.key}.csv")
            files[file] = table
            text = f"Its {len(table.rows):,} rows are in {file.name}, beside this workbook."
            table = Table(table.key, table.title, [_POINTER], [[text]])
        tables.append(table)
    return replace(sheet, tables=tables), files


def write_csv(path: Path, table: Table) -> None:
    write_rows(path, chain([[column.header for column in table.columns]], table.rows))
