"""The files that cmcore leaves in a folder, and that are no part of the study there."""

import re
from pathlib import Path

# A results workbook, a table set aside from one, or a file that is still being saved.
_OUR_NAME = re.compile(r".*\.results\.(xlsx|\w+\.csv)|\.cmcore-.*", re.IGNORECASE)


def is_output(path: Path) -> bool:
    if path.name != "summary.xlsx":
        return bool(_OUR_NAME.fullmatch(path.name))
    from cmcore.workbook.summary import is_summary

    return is_summary(path)


def is_form(path: Path) -> bool:
    if path.suffix.lower() != ".xlsx":
        return False
    from cmcore.formats.xlsx import sheet_names
    from cmcore.workbook.form import QUESTIONS
    from cmcore.workbook.form_instructions import INSTRUCTIONS

    return sheet_names(path) == [INSTRUCTIONS, QUESTIONS]
