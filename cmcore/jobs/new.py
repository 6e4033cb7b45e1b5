"""A blank or example workbook."""

from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from cmcore.analyses.catalogue import Settings
from cmcore.jobs.example import worked_example
from cmcore.problems import Place, refusal
from cmcore.saving import save
from cmcore.sheets import styles
from cmcore.sheets.page import Area, Page, Style
from cmcore.study.study import Study
from cmcore.xlsx.workbook import write_workbook

_STUDY = "Assessments!A:Z, Items!A:N, Experts!A:E, Settings!A:F"
_FIRST_EXPERT = "Assessments!C2:E13, Items!E2:E13, , Items!D2:D13"
EXAMPLES = [
    ("The scores of all", f"=CM_SCORES({_STUDY})"),
    ("The same, with an option changed", f'=CM_SCORES({_STUDY}, "accuracy=crps")'),
    ("The experts' weights", f"=CM_WEIGHTS({_STUDY})"),
    ("One decision maker's quantiles", f'=CM_DM({_STUDY}, "Item")'),
    ("The 99% quantile of a target", f'=CM_QUANTILE("T1", 0.99, {_STUDY})'),
    ("One draw, for a Monte Carlo sheet", f'=CM_QUANTILE("T1", RAND(), {_STUDY})'),
    ("The chance of at most 3000", f'=CM_CDF("T1", 3000, {_STUDY})'),
    ("A target's mean", f'=CM_MEAN("T1", {_STUDY})'),
    ("Its standard deviation", f'=CM_SD("T1", {_STUDY})'),
    ("Joint draws", f"=CM_SAMPLE(100, {_STUDY}, Quantities!A:E, Dependence!A:E)"),
    ("Distance from the panel", f"=CM_DISCREPANCY({_STUDY})"),
    ("Each expert left out in turn", f'=CM_ROBUSTNESS("experts", 1, {_STUDY})'),
    ("The first expert alone: calibration", f"=CM_CALIBRATION({_FIRST_EXPERT})"),
    ("The first expert alone: information", f"=CM_INFORMATION({_FIRST_EXPERT})"),
]
_NOTE = (
    "These need the cmcore add-in, in Excel for Windows or in LibreOffice, so they stand here as "
    "text. Copy a formula's text into an empty sheet, where a table has room to spill. If your "
    "program separates arguments with ; use that for the commas. Draws beyond the experts' outer "
    "levels come from the overshoot, not from the experts."
)


def blank_study() -> Study:
    return Study((), (), (0.05, 0.5, 0.95), np.empty(0), Settings())


def create_workbook(
    path: Path,
    *,
    example: bool = False,
    force: bool = False,
    add_buttons: Callable[[Path, Path], object],
) -> None:
    """`add_buttons(xlsx, xlsm)` is the add-in's, and is called only for an .xlsm."""

    def write_plain(xlsx: Path) -> None:
        study, extra = (worked_example(), [examples_page()]) if example else (blank_study(), [])
        write_workbook(xlsx, study, extra=extra)

    def write_with_buttons(xlsm: Path) -> None:
        with TemporaryDirectory() as folder:
            write_plain(xlsx := Path(folder, "plain.xlsx"))
            add_buttons(xlsx, xlsm)

    writers = {".xlsx": write_plain, ".xlsm": write_with_buttons}
    if path.suffix.lower() not in writers:
        remedy = "End its name with .xlsx, or with .xlsm to get buttons."
        raise refusal(
            "wrong_extension", "This is not the name of a workbook.", remedy, Place(str(path))
        )
    save(path, writers[path.suffix.lower()], force=force)


def examples_page() -> Page:
    page = Page("Cell functions", widths=[38, 92], header_row=3, frozen=(3, 0))
    page.heights[page.add(["Cell functions"], styles.TITLE)] = 26
    note = page.add([_NOTE])
    page.areas.append(Area(styles.NOTE, note, width=2, merged=True))
    page.heights[note] = styles.text_height(_NOTE, sum(page.widths))
    page.heights[page.add(["Gives", "Formula"], styles.HEADER)] = 20
    for example in EXAMPLES:
        page.add(example, Style(rule=styles.LINE))
    return page
