"""The one list of buttons, at the end, and what each does. None replaces a user's file."""

import os
import time
import webbrowser
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Literal, NamedTuple

from cmcore.analyses.catalogue import ANALYSES
from cmcore.analyses.declaration import Analysis
from cmcore.analyses.run import analyse, check_study
from cmcore.formats.files import WORKBOOKS
from cmcore.formats.reading import accepted_study, every_problem, load
from cmcore.formats.tabular.layout import find_layout
from cmcore.live.host import Book, Cancelled, Program, Tidying
from cmcore.live.workbook import OpenStudy
from cmcore.problems import Place, Problem, StudyError, errors_in, refusal, reworded
from cmcore.saving import save
from cmcore.sheets.layout import SHEET_ROWS
from cmcore.study.inputs import ASSESSMENTS
from cmcore.study.study import Study
from cmcore.words import listed

_SECONDS_BETWEEN_UPDATES = 0.5
_SHOWN = 5
_REMEDIES = {"several_studies_on_sheets": "Save each sheet as a file of its own, and import that."}


class Dialog(NamedTuple):
    """A host shows it before the click. `types` pairs each description with its extension."""

    asks_for: Literal["new_file", "files", "folder"]
    prompt: str
    suggestion: str = ""
    types: Sequence[tuple[str, str]] = ()


class Button(NamedTuple):
    """`icon` is one of Office's `imageMso` names. `action` returns any message for the user."""

    id: str
    label: str
    tip: str
    group: str
    icon: str
    action: Callable[["Click"], str | None]
    dialogs: Sequence[Dialog] = ()
    large: bool = False


class Click:
    """What a button works with."""

    def __init__(self, program: Program, book: Book) -> None:
        self.program, self.book = program, book
        self._label, self._shown_at = "", 0.0
        self.to_open: list[Path] = []
        self.kept: dict[str, str] = {}

    @cached_property
    def paths(self) -> list[Path]:
        """What the user picked in the button's dialogs, in order."""
        return self.program.chosen_paths()

    @cached_property
    def study(self) -> OpenStudy:
        study = OpenStudy(self.book)
        self.kept = study.kept
        return study

    def open_afterwards(self, path: Path) -> None:
        """A workbook opened while calculation is manual would keep that mode when saved."""
        self.to_open.append(path)

    def status(self, text: str) -> None:
        self.program.status(f"cmcore: {text}")

    def progress(self, label: str, done: int, total: int) -> None:
        now = time.monotonic()
        if label != self._label or now - self._shown_at > _SECONDS_BETWEEN_UPDATES:
            self._label, self._shown_at = label, now
            self.status(f"{label}, {done:,} of {total:,}")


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


def for_buttons(problems: Iterable[Problem]) -> list[Problem]:
    return reworded(problems, _REMEDIES)


def box_text(paragraphs: Sequence[object]) -> str:
    """As many as a message box has room for."""
    lines = [str(paragraph) for paragraph in paragraphs[:_SHOWN]]
    if more := len(paragraphs) - len(lines):
        lines.append(f"And {more:,} more.")
    return "\n\n".join(lines)


def check(click: Click) -> str:
    problems = every_problem(click.study.read())
    click.study.show_problems(for_buttons(problems))
    if errors := errors_in(problems):
        raise _pointing_at_checks(errors)
    return "No errors. Checks has notes that are worth reading." if problems else "No errors."


def compute(click: Click) -> None:
    _run(click, "Scores", lambda study: study)


@contextmanager
def problems_on_checks(click: Click) -> Iterator[None]:
    try:
        yield
    except StudyError as error:
        # A file that is in the way is no fault of the study's, and only a study has Checks.
        if all(
            p.code == "not_a_study" or (p.place.file and not p.place.sheet) for p in error.problems
        ):
            raise
        shown = [_without_folders(problem, click.paths) for problem in error.problems]
        click.study.show_problems(for_buttons(shown))
        raise _pointing_at_checks(errors_in(error.problems)) from None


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
    live.turn_to(to_show if to_show in written else "Checks")


def _without_folders(problem: Problem, paths: Iterable[Path]) -> Problem:
    """The workbook gets passed around, and a folder's name may be its owner's."""
    found, remedy = problem.found, problem.remedy
    folders = {path if path.is_dir() else path.parent for path in paths} - {Path()}
    for folder in sorted(folders, key=lambda folder: len(folder.parts), reverse=True):
        for old, new in [(f"{folder}{os.sep}", ""), (str(folder), folder.name)]:
            found, remedy = found.replace(old, new), remedy.replace(old, new)
    return replace(problem, found=found, remedy=remedy)


def _pointing_at_checks(errors: Sequence[Problem]) -> StudyError:
    count = "1 error" if len(errors) == 1 else f"{len(errors):,} errors"
    return StudyError(
        [Problem("errors_on_checks", Place(), f"The Checks sheet lists {count} to mend."), *errors]
    )


def prepare_grid(click: Click) -> str:
    """Rows go below everything on the sheet, so nothing there moves or changes."""
    with problems_on_checks(click):
        reading = click.study.read()
        if (study := reading.study) is None:
            raise StudyError(errors_in(reading.problems))
    if not study.experts or not study.items:
        return "First list the experts on Experts, and the questions on Items."
    pairs = ((expert, item) for expert in study.expert_ids for item in study.item_ids)
    missing = [pair for pair in pairs if pair not in study.origins.answers]
    if not missing:
        return "Assessments already has a row for every expert and item."
    grid, place = click.study.grids[ASSESSMENTS.name], Place(sheet=ASSESSMENTS.name)
    layout = find_layout(grid)
    if layout is None or not {"expert", "item"} <= layout.fields.keys():
        raise refusal(
            "missing_header", "The sheet lacks the header Expert or Item.", "Add it.", place
        )
    # A formula fills its cell even when it shows nothing.
    filled = [n for n, row in enumerate(grid.rows) if any(cell is not None for cell in row)]
    last = 1 + max([*filled, *(row for row, _ in click.book.formulas(grid.sheet))])
    if last + len(missing) > SHEET_ROWS:
        found = f"{len(missing):,} more rows do not fit on the sheet."
        raise refusal("too_large", found, "Split the targets over several studies.", place)
    for field, ids in zip(("expert", "item"), zip(*missing, strict=True), strict=True):
        click.book.write(grid.sheet, [[id_] for id_ in ids], last + 1, layout.fields[field] + 1)
    click.book.bring_forward(grid.sheet)
    return f"Rows added to Assessments: {len(missing):,}, from row {last + 1:,} on."


def new_study(click: Click) -> None:
    from cmcore.jobs.new import create_workbook

    path = _workbook_path(click)
    create_workbook(path, add_buttons=click.program.add_buttons)
    click.open_afterwards(path)


def import_study(click: Click) -> str:
    study = accepted_study(load(*click.paths[:-1]))
    return _open_as_new(click, study, check_study(study))


def export_study(click: Click) -> str:
    from cmcore.formats.writing import write_study

    (path,) = click.paths
    notes = write_study(_open_study(click), path)
    return box_text([f"Exported to {path}.", *notes])


def forms(click: Click) -> str:
    from cmcore.forms.sending import write_forms

    (folder,) = click.paths
    with problems_on_checks(click):
        sent = write_forms(accepted_study(click.study.read()), folder, progress=click.progress)
    return box_text([f"Wrote {len(sent.files):,} forms to {folder}.", *sent.notes])


def collect(click: Click) -> str:
    """The answers go into a copy of the workbook as it is now, with all the user's own work."""
    from cmcore.forms.collecting import collect_forms

    study, path, program = _open_study(click), _workbook_path(click), click.program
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
    webbrowser.open(path.resolve().as_uri())
    return f"The report is at {path}."


def _open_study(click: Click) -> Study:
    with problems_on_checks(click):
        return accepted_study(click.study.read())


def _workbook_path(click: Click) -> Path:
    path = click.paths[-1]
    if path.suffix.lower() not in (".xlsx", ".xlsm"):
        path = path.with_name(path.name + click.program.workbook_suffix)
    if path.name.lower() in map(str.lower, click.program.open_names()):
        found = f"{click.program.name} has a workbook of this name open, and cannot open a second."
        raise refusal("name_open_already", found, "Choose another name.", Place(str(path)))
    return path


def _open_as_new(click: Click, study: Study, problems: Sequence[Problem]) -> str:
    from cmcore.formats.writing import write_study

    path, problems = _workbook_path(click), for_buttons(problems)
    if path.suffix.lower() == ".xlsx":
        notes = write_study(study, path, problems=problems)
    else:
        with TemporaryDirectory() as folder:
            notes = write_study(study, plain := Path(folder, "plain.xlsx"), problems=problems)
            save(path, partial(click.program.add_buttons, plain), force=False)
    click.open_afterwards(path)
    pointer = ["The new workbook's Checks sheet has something to read."] if problems else []
    return box_text([*pointer, *(note.found for note in notes)])


def self_test(click: Click) -> str:
    from cmcore.live.self_test import verdict

    return verdict(click.program, lambda book: compute(Click(click.program, book)))


def _analysis_buttons(analyses: Iterable[Analysis[Any, Any]]) -> Iterator[Button]:
    for analysis in analyses:
        if shown := analysis.button:
            run = partial(_run, to_show=analysis.sheet_names[0], adjusted=analysis.switched_on)
            yield Button(analysis.key, shown.label, shown.tip, "Analyse", shown.icon, run)


_WORKBOOKS = (("Workbook with buttons", "xlsm"), ("Plain workbook", "xlsx"))
_EXPORTS = (("EXCALIBUR", "dtt"), ("CSV", "csv"), ("JSON", "json"), ("Workbook", "xlsx"))

_LISTED = (
    Button(
        "new_study",
        "New study",
        "Make a blank study workbook and open it.",
        "Study",
        "FileNew",
        new_study,
        [Dialog("new_file", "Save the new study as", "study", _WORKBOOKS)],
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
        "import_study",
        "Import",
        "Open an EXCALIBUR, CSV or other study as a new workbook.",
        "Study",
        "FileOpen",
        import_study,
        [
            Dialog("files", "Choose the study to import"),
            Dialog("new_file", "Save the imported study as", "imported study", _WORKBOOKS),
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
                "new_file", "Save the study with their answers as", "collected study", _WORKBOOKS
            ),
        ],
    ),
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
        "Write the results as one web page, with figures.",
        "Analyse",
        "FilePrintPreview",
        report,
        [Dialog("new_file", "Save the report as", "report", [("Web page", "html")])],
        large=True,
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
