"""The one list of buttons, at the end, and what each does. None replaces a user's file."""

import webbrowser
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

from cmcore.analyses.catalogue import ANALYSES
from cmcore.analyses.declaration import Analysis
from cmcore.analyses.run import analyse
from cmcore.formats.reading import accepted_study, every_problem
from cmcore.formats.tabular.layout import find_layout
from cmcore.live import converting, elicitation
from cmcore.live.click import (
    WORKBOOK_TYPES,
    Button,
    Click,
    Dialog,
    box_text,
    for_buttons,
    pointing_at_checks,
    problems_on_checks,
    workbook_path,
)
from cmcore.live.host import Book, Cancelled, Program, Tidying
from cmcore.live.upgrading import add_what_is_lacking
from cmcore.problems import Place, StudyError, errors_in, refusal
from cmcore.results.findings import FINDINGS
from cmcore.sheets.layout import SHEET_ROWS
from cmcore.study.inputs import ASSESSMENTS
from cmcore.study.study import Study
from cmcore.words import listed


def press(button: str, program: Program, book: Book) -> None:
    """Do what the button with this id does, and tell the user the outcome. Never raises."""
    click = Click(program, book)
    try:
        with program.busy(), _then_respelling(book):
            click.status("reading")
            message, failed = BUTTONS[button].action(click), False
        for path in click.to_open:
            program.open(path)
    except Cancelled:
        message, failed = None, False
    except StudyError as error:
        message, failed = box_text(for_buttons(error.problems)), True
    except Exception as error:
        message, failed = _unexpected(error), True
    if click.kept:
        kept = (
            f"What you had added to {listed(click.kept)} is kept on {listed(click.kept.values())}."
        )
        message = f"{message or ''}\n\n{kept}".strip()
    if message:
        program.tell(message, failed)


@contextmanager
def _then_respelling(book: Book) -> Iterator[None]:
    """Last, so that all changes of a click come together. It helps a refused click too."""
    try:
        yield
    finally:
        if isinstance(book, Tidying):
            book.respell_functions()


def _unexpected(error: Exception) -> str:
    return (
        "cmcore could not finish. If a sheet or the workbook is protected, unprotect it. If a cell "
        "was being edited, press Enter. Then try again, or save and use cmcore run.\n\n"
        f"{type(error).__name__}: {str(error)[:300]}"
    )


def check(click: Click) -> str:
    problems = every_problem(click.study.read())
    click.study.show_problems(for_buttons(problems))
    if errors := errors_in(problems):
        raise pointing_at_checks(errors)
    return "No errors. Checks has notes that are worth reading." if problems else "No errors."


def compute(click: Click) -> None:
    _run(click, FINDINGS, lambda study: study)


def _run(click: Click, to_show: str, adjusted: Callable[[Study], Study]) -> None:
    live = click.study
    with problems_on_checks(click):
        try:
            results = analyse(adjusted(accepted_study(live.read())), click.progress)
            click.status("writing")
            written = live.show_run(results)
        except Cancelled:
            raise
        except Exception:
            live.mark_failed()
            raise
    otherwise = "Scores" if to_show == FINDINGS else "Checks"
    live.turn_to(to_show if to_show in written else otherwise)


def prepare_grid(click: Click) -> str:
    """Rows go below everything on the sheet, so nothing there moves or changes."""
    with problems_on_checks(click):
        reading = click.study.read()
        if (study := reading.study) is None:
            raise StudyError(errors_in(reading.problems))
    if not study.experts or not study.items:
        return "First list the experts on Experts, and the questions on Items."
    pairs = ((e.id, item.id) for e in study.experts for item in study.items if item.is_asked_of(e))
    missing = [pair for pair in pairs if pair not in study.origins.answers]
    if not missing:
        return "Assessments already has a row for every expert and item."
    grid, place = click.study.grids[ASSESSMENTS.name], Place(sheet=ASSESSMENTS.name)
    layout = find_layout(grid)
    if layout is None or not {"expert", "item"} <= layout.fields.keys():
        raise refusal(
            "missing_header", "The sheet lacks the header Expert or Item.", "Add it.", place
        )
    last, _ = click.study.last_used(grid)
    if last + len(missing) > SHEET_ROWS:
        found = f"{len(missing):,} more rows do not fit on the sheet."
        raise refusal("too_large", found, "Split the targets over several studies.", place)
    for field, ids in zip(("expert", "item"), zip(*missing, strict=True), strict=True):
        click.book.write(grid.sheet, [[id_] for id_ in ids], last + 1, layout.fields[field] + 1)
    click.book.bring_forward(grid.sheet)
    return f"Rows added to Assessments: {len(missing):,}, from row {last + 1:,} on."


def new_study(click: Click) -> None:
    from cmcore.jobs.new import create_workbook

    path = workbook_path(click)
    create_workbook(path, add_buttons=click.program.add_buttons)
    click.open_afterwards(path)


def report(click: Click) -> str:
    from cmcore.jobs.report import write_report

    (path,) = click.paths
    path = path if path.suffix else path.with_suffix(".html")
    with problems_on_checks(click):
        # Only for its name, which heads a study that has no title.
        inputs = [Path(click.book.name)]
        write_report(
            accepted_study(click.study.read()), path, inputs=inputs, progress=click.progress
        )
    # A browser would only download a copy of a Word document.
    if path.suffix.lower() != ".docx":
        webbrowser.open(path.resolve().as_uri())
    return f"The report is at {path}."


def sample(click: Click) -> str:
    from cmcore.jobs.sample import write_sample

    (path,) = click.paths
    path = path if path.suffix else path.with_suffix(".csv")
    with problems_on_checks(click):
        about = write_sample(accepted_study(click.study.read()), path, progress=click.progress)
    return box_text([f"The draws are at {path}.", *about])


def self_test(click: Click) -> str:
    from cmcore.live.self_test import verdict

    return verdict(click.program, lambda book: compute(Click(click.program, book)))


def _analysis_buttons(analyses: Iterable[Analysis[Any, Any]]) -> Iterator[Button]:
    for analysis in analyses:
        if shown := analysis.button:
            run = partial(_run, to_show=analysis.sheet_names[0], adjusted=analysis.switched_on)
            yield Button(analysis.key, shown.label, shown.tip, "Analyse", shown.icon, run)


_LISTED = (
    Button(
        "new_study",
        "New study",
        "Make a blank study workbook and open it.",
        "Study",
        "FileNew",
        new_study,
        [Dialog("new_file", "Save the new study as", "study", WORKBOOK_TYPES)],
        large=True,
    ),
    Button(
        "prepare_grid",
        "Prepare grid",
        "Add a row to Assessments for each expert and item that has none. No answer is removed.",
        "Study",
        "TableInsertExcel",
        prepare_grid,
        large=True,
    ),
    Button(
        "quantities",
        "Quantities",
        "Go to the formulas over targets. An earlier workbook first gets the sheets that it lacks.",
        "Study",
        "AutoSum",
        add_what_is_lacking,
    ),
    *converting.BUTTONS,
    *elicitation.BUTTONS,
    Button(
        "check",
        "Check",
        "List every problem, with its cell, on Checks.",
        "Analyse",
        "ErrorChecking",
        check,
        large=True,
    ),
    Button(
        "compute",
        "Compute",
        "Score the experts, build the decision makers, and do all that Settings asks for.",
        "Analyse",
        "CalculateNow",
        compute,
        large=True,
    ),
    *_analysis_buttons(ANALYSES),
    Button(
        "report",
        "Report",
        "Write the results as a web page or Word document, with figures.",
        "Analyse",
        "FilePrintPreview",
        report,
        [
            Dialog(
                "new_file",
                "Save the report as",
                "report",
                [("Web page", "html"), ("Word document", "docx")],
            )
        ],
        large=True,
    ),
    Button(
        "sample",
        "Sample",
        "Write joint draws of the targets and quantities, for a model of your own.",
        "Analyse",
        "FileSaveAs",
        sample,
        [Dialog("new_file", "Save the draws as", "draws", [("CSV", "csv"), ("Workbook", "xlsx")])],
    ),
    Button(
        "self_test",
        "Self-test",
        "Compute the example in this program and compare it with headless mode.",
        "Help",
        "MacroPlay",
        self_test,
        large=True,
    ),
)
# By id, in the order of the ribbon.
BUTTONS = {button.id: button for button in _LISTED}
