"""The main job: one study to its results workbook."""

from collections.abc import Iterable, Sequence
from concurrent.futures import Executor
from dataclasses import replace
from functools import partial
from itertools import chain
from pathlib import Path

from cmcore.analyses.run import Results, analyse
from cmcore.display.tables import Column, ResultSheet, Table
from cmcore.formats.delimited import write_rows
from cmcore.kernel.sweep import Progress
from cmcore.problems import Place, refusal
from cmcore.results.privacy import may_be_named_after_expert, shareable, shareable_study
from cmcore.results.sheets import result_sheets
from cmcore.saving import Writer, check_destination, save_all
from cmcore.sheets.layout import tables_too_large
from cmcore.study.study import Study

_POINTER = Column("file", "This table is too large for a sheet", "text")


def default_output(
    paths: Sequence[Path], study: Study, ending: str, *, names: bool = False
) -> Path:
    """Beside the first input, and named after it, unless that may be named after an expert."""
    first = paths[0] if paths[0].name not in ("", "..") else paths[0].resolve()
    is_private = not names and may_be_named_after_expert(first, study)
    return first.with_name(("study" if is_private else first.stem) + ending)


def run_study(
    study: Study,
    output: Path,
    *,
    force: bool = False,
    names: bool = False,
    inputs: Iterable[Path] = (),
    progress: Progress | None = None,
    executor: Executor | None = None,
) -> Results:
    """Without `force`, only our own untouched results are replaced. `inputs` never are."""
    from cmcore.xlsx.workbook import RunSheets, write_workbook

    inputs = list(inputs)
    if output.suffix.lower() != ".xlsx":
        raise refusal(
            "wrong_extension",
            "Results go to a workbook.",
            "End its name with .xlsx.",
            Place(str(output)),
        )
    check_destination(output, force=force, inputs=inputs, sealed=True)
    results = analyse(study, progress, executor)
    shown = results if names else shareable(results)
    parted = [_set_aside(sheet, output) for sheet in result_sheets(shown)]
    run_sheets = RunSheets(shown, [sheet for sheet, _ in parted], results.headline)
    copied = study if names else shareable_study(study)
    files: dict[Path, Writer] = {output: partial(write_workbook, study=copied, run=run_sheets)}
    for _, aside in parted:
        files |= {file: partial(_write_csv, table=table) for file, table in aside.items()}
    save_all(files, force=force, inputs=inputs, sealed=True)
    return results


def _set_aside(sheet: ResultSheet, workbook: Path) -> tuple[ResultSheet, dict[Path, Table]]:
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


def _write_csv(path: Path, table: Table) -> None:
    write_rows(path, chain([[column.header for column in table.columns]], table.rows))
