"""The buttons that read or write files. None replaces a file, or changes the open study."""

import webbrowser
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from cmcore.analyses.run import check_study
from cmcore.excel.click import Click
from cmcore.excel.live_book import LiveBook
from cmcore.excel.messages import box_text, for_buttons
from cmcore.excel.run_buttons import problems_on_checks
from cmcore.formats.reading import accepted_study, load
from cmcore.formats.writing import write_study
from cmcore.problems import Place, Problem, refusal
from cmcore.saving import save
from cmcore.study.study import Study


def new_study(press: Click) -> None:
    from cmcore.jobs.new import create_workbook

    path = _workbook_path(press)
    create_workbook(path, add_buttons=_add_buttons)
    press.open_afterwards(path)


def import_study(press: Click) -> str:
    study = accepted_study(load(*press.paths[:-1]))
    return _open_as_new(press, study, check_study(study))


def export_study(press: Click) -> str:
    (path,) = press.paths
    notes = write_study(_open_study(press), path)
    return box_text([f"Exported to {path}.", *notes])


def forms(press: Click) -> str:
    from cmcore.forms.sending import write_forms

    (folder,), live = press.paths, LiveBook(press.book)
    with problems_on_checks(live):
        sent = write_forms(accepted_study(live.read()), folder, progress=press.progress)
    return box_text([f"Wrote {len(sent.files):,} forms to {folder}.", *sent.notes])


def collect(press: Click) -> str:
    from cmcore.forms.collecting import merge_forms

    live = LiveBook(press.book)
    with problems_on_checks(live):
        collected = merge_forms(accepted_study(live.read()), press.paths[:1])
    about_checks = _open_as_new(press, collected.study, [*collected.faults, *collected.notes])
    return "\n".join([*collected.summary, about_checks]).strip()


def report(press: Click) -> str:
    from cmcore.jobs.report import write_report

    (path,), live = press.paths, LiveBook(press.book)
    path = path if path.suffix else path.with_suffix(".html")
    with problems_on_checks(live):
        # Only for its name, which heads a study that has no title.
        inputs = [Path(press.book.name)]
        write_report(accepted_study(live.read()), path, inputs=inputs, progress=press.progress)
    webbrowser.open(path.resolve().as_uri())
    return f"The report is at {path}."


def _open_study(press: Click) -> Study:
    live = LiveBook(press.book)
    with problems_on_checks(live):
        return accepted_study(live.read())


def _workbook_path(press: Click) -> Path:
    path = press.paths[-1]
    if path.suffix.lower() not in (".xlsx", ".xlsm"):
        path = path.with_name(f"{path.name}.xlsm")
    if path.name.lower() in [book.name.lower() for book in press.app.books]:
        found = "Excel has a workbook of this name open, and cannot open a second."
        raise refusal("name_open_already", found, "Choose another name.", Place(str(path)))
    return path


def _open_as_new(press: Click, study: Study, problems: Sequence[Problem]) -> str:
    path, problems = _workbook_path(press), for_buttons(problems)
    if path.suffix.lower() == ".xlsx":
        notes = write_study(study, path, problems=problems)
    else:
        with TemporaryDirectory() as folder:
            notes = write_study(study, plain := Path(folder, "plain.xlsx"), problems=problems)
            save(path, partial(_add_buttons, plain), force=False)
    press.open_afterwards(path)
    pointer = ["The new workbook's Checks sheet has something to read."] if problems else []
    return box_text([*pointer, *(note.found for note in notes)])


def _add_buttons(xlsx: Path, xlsm: Path) -> None:
    """pyopenvba is slow to import, and most of these buttons do without it."""
    from cmcore.excel.macro_workbook import add_buttons

    add_buttons(xlsx, xlsm)
