"""The buttons that bring a study in from another format, and write it to one."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from cmcore.analyses.run import check_study
from cmcore.formats.reading import accepted_study, load
from cmcore.formats.tabular.choices import with_options
from cmcore.live.click import (
    WORKBOOK_TYPES,
    Button,
    Click,
    Dialog,
    box_text,
    for_buttons,
    open_study,
    workbook_path,
)
from cmcore.problems import Problem, StudyError
from cmcore.saving import save
from cmcore.study.study import Study


def import_study(click: Click) -> str:
    try:
        study = accepted_study(load(*click.paths[:-1]))
    except StudyError as error:
        # What is to change is in the file that was chosen, and not in the open workbook.
        again = "Save that file, and import it again."
        raise StudyError(with_options(error.problems, lambda _: again)) from None
    return _open_as_new(click, study, check_study(study))


def export_study(click: Click) -> str:
    from cmcore.formats.writing import write_study

    (path,) = click.paths
    notes = write_study(open_study(click), path)
    return box_text([f"Exported to {path}.", *notes])


def _open_as_new(click: Click, study: Study, problems: Sequence[Problem]) -> str:
    from cmcore.formats.writing import write_study

    path, problems = workbook_path(click), for_buttons(problems)
    if path.suffix.lower() == ".xlsx":
        notes = write_study(study, path, problems=problems)
    else:
        with TemporaryDirectory() as folder:
            notes = write_study(study, plain := Path(folder, "plain.xlsx"), problems=problems)
            save(path, partial(click.program.add_buttons, plain), force=False)
    click.open_afterwards(path)
    pointer = ["The new workbook's Checks sheet has something to read."] if problems else []
    return box_text([*pointer, *(note.found for note in notes)])


_EXPORTS = (("EXCALIBUR", "dtt"), ("CSV", "csv"), ("JSON", "json"), ("Workbook", "xlsx"))


BUTTONS = (
    Button(
        "import_study",
        "Import",
        "Open an EXCALIBUR, CSV or other study as a new workbook.",
        "Study",
        "FileOpen",
        import_study,
        [
            Dialog("files", "Choose the study to import"),
            Dialog("new_file", "Save the imported study as", "imported study", WORKBOOK_TYPES),
        ],
    ),
    Button(
        "export_study",
        "Export",
        "Save the inputs in another format.",
        "Study",
        "FileSaveAs",
        export_study,
        [Dialog("new_file", "Export the study as", "exported study", _EXPORTS)],
    ),
)
