"""A blank or example workbook."""

from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from cmcore.jobs.example import example_study
from cmcore.model.study import Study
from cmcore.problems import Place, refusal
from cmcore.sheets.cell_functions import examples_page
from cmcore.workbook.saving import save
from cmcore.workbook.writing import write_workbook


def blank_study() -> Study:
    return Study((), (), (0.05, 0.5, 0.95), np.empty(0))


def create_workbook(
    path: Path,
    *,
    example: bool = False,
    force: bool = False,
    add_buttons: Callable[[Path, Path], object],
) -> None:
    """`add_buttons(xlsx, xlsm)` is the add-in's, and is called only for an .xlsm."""

    def write_plain(xlsx: Path) -> None:
        study, extra = (example_study(), [examples_page()]) if example else (blank_study(), [])
        write_workbook(xlsx, study, extra=extra)

    def write_with_buttons(xlsm: Path) -> None:
        with TemporaryDirectory() as folder:
            write_plain(xlsx := Path(folder, "plain.xlsx"))
            add_buttons(xlsx, xlsm)

    writers = {".xlsx": write_plain, ".xlsm": write_with_buttons}
    if path.suffix.lower() not in writers:
        remedy = "End its name with .xlsx, or with .xlsm to get buttons."
        raise refusal("This is not the name of a workbook.", remedy, Place(str(path)))
    save(path, writers[path.suffix.lower()], force=force)
