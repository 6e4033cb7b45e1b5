"""The buttons that send out questionnaires, and collect them."""

from pathlib import Path
from tempfile import TemporaryDirectory

from cmcore.formats.files import WORKBOOKS
from cmcore.formats.reading import accepted_study
from cmcore.live.click import (
    WORKBOOK_TYPES,
    Button,
    Click,
    Dialog,
    box_text,
    for_buttons,
    open_study,
    problems_on_checks,
    workbook_path,
)
from cmcore.problems import Place, refusal


def forms(click: Click) -> str:
    from cmcore.forms.sending import write_forms

    (folder,) = click.paths
    with problems_on_checks(click):
        sent = write_forms(accepted_study(click.study.read()), folder, progress=click.progress)
    return box_text([f"Wrote {len(sent.files):,} forms to {folder}.", *sent.notes])


def collect(click: Click) -> str:
    """The answers go into a copy of the workbook as it is now, with all the user's own work."""
    from cmcore.forms.collecting import collect_forms

    study, path, program = open_study(click), workbook_path(click), click.program
    with TemporaryDirectory(dir=program.scratch) as folder, problems_on_checks(click):
        copy = click.book.save_copy(Path(folder))
        if copy.suffix.lower() not in WORKBOOKS:
            found = f"Collect cannot copy a workbook that is saved as {copy.suffix}."
            raise refusal("wrong_extension", found, "Save it as .xlsx.", Place(click.book.name))
        collected = collect_forms(
            study, click.paths[:1], path, inputs=[copy], add_buttons=program.add_buttons
        )
    click.open_afterwards(path)
    notes = [*collected.faults, *(n for n in collected.notes if n.code != "expert_comment")]
    return "\n".join([*collected.summary, "", box_text(for_buttons(notes))]).strip()


BUTTONS = (
    Button(
        "forms",
        "Forms",
        "Write one questionnaire for each expert, without the realizations.",
        "Experts",
        "FileSendAsAttachment",
        forms,
        [Dialog("folder", "Choose a folder for the forms")],
    ),
    Button(
        "collect",
        "Collect",
        "Read a folder of filled forms into a new copy of this study.",
        "Experts",
        "Consolidate",
        collect,
        [
            Dialog("folder", "Choose the folder of filled forms"),
            Dialog(
                "new_file",
                "Save the study with their answers as",
                "collected study",
                WORKBOOK_TYPES,
            ),
        ],
    ),
)
