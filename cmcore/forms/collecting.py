"""Returned forms, merged into a study and saved as a workbook."""

import dataclasses
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

from cmcore.formats.draft import Draft, fit_cells
from cmcore.formats.files import WORKBOOKS
from cmcore.formats.leftovers import left_behind
from cmcore.formats.writing import for_checks_sheet
from cmcore.forms.copying import WorkbookCopy, sheet_rows
from cmcore.forms.merging import Collected, merge_forms
from cmcore.forms.remarks import REMARKS, new_among, remarks_in, remarks_page
from cmcore.forms.returned import form_files
from cmcore.problems import Place, Problem, errors_in, refusal
from cmcore.results.privacy import shareable_problems
from cmcore.saving import check_destination, save
from cmcore.study.checks import study_problems
from cmcore.study.study import Study
from cmcore.xlsx.package import CannotEdit
from cmcore.xlsx.workbook import write_workbook


def collect_forms(
    study: Study,
    forms: Sequence[Path],
    output: Path,
    *,
    replace: bool = False,
    replace_seeds: bool | None = None,
    force: bool = False,
    inputs: Iterable[Path] = (),
    add_buttons: Callable[[Path, Path], object] | None = None,
) -> Collected:
    """Save the merged study. `inputs` are the study's own files, if it has any.

    If that is one workbook, the output is a copy of it. If not, it is a new workbook, and the notes
    say what that lacks. `add_buttons(xlsx, xlsm)` is called for an .xlsm that has no macros yet.
    """
    files, extension = list(inputs), output.suffix.lower()
    workbooks = [file for file in files if file.suffix.lower() in WORKBOOKS]
    if extension != ".xlsx" and not (extension == ".xlsm" and add_buttons):
        found, remedy = "Answers go to a workbook.", "End its name with .xlsx."
        raise refusal("wrong_extension", found, remedy, Place(str(output)))
    check_destination(output, force=force, inputs=files)
    collected = merge_forms(study, forms, replace=replace, replace_seeds=replace_seeds)

    def write(path: Path) -> None:
        with TemporaryDirectory() as folder:
            plain, has_macros = Path(folder, "study.xlsx"), False
            try:
                if len(files) != 1 or not workbooks:
                    raise CannotEdit("the study is not one workbook")
                has_macros = _write_copy(plain, output, collected, study, workbooks[0])
            except CannotEdit as why:
                _write_new(plain, output, collected, workbooks, str(why))
            if extension == ".xlsm" and add_buttons and not has_macros:
                add_buttons(plain, path)
            else:
                path.write_bytes(plain.read_bytes())

    save(output, write, force=force, inputs=[*files, *form_files(forms)])
    return collected


def _write_copy(path: Path, output: Path, collected: Collected, old: Study, workbook: Path) -> bool:
    """Whether the copy has macros."""
    copy, study = WorkbookCopy(workbook), collected.study
    copy.enter_answers(old, collected)
    copy.keep_confirmed(study.settings.confirmed)
    reading = copy.read_back(path, study)
    copy.add_remarks(collected.remarks)
    # The faults again, now at their cells in the copy.
    unread = errors_in(reading.problems)
    faults = [*unread, *errors_in(study_problems(reading.study or study))]
    copy.show_checks(shareable_problems([*faults, *collected.for_checks], reading.study, unread))
    for fault in unread:
        place = dataclasses.replace(fault.place, file=str(output))
        found = fault.found.replace(str(path), str(output))
        collected.faults.append(dataclasses.replace(fault, place=place, found=found))
    if copy.package.has_macros and output.suffix.lower() == ".xlsx":
        copy.package.remove_macros()
        found = "An .xlsx cannot hold the study's macros, so its buttons do nothing."
        remedy = "To keep them, end the name with .xlsm."
        collected.notes.append(
            Problem("macros_left_out", Place(str(output)), found, remedy, "note")
        )
    copy.package.save(path)
    return copy.package.has_macros


def _write_new(
    path: Path, output: Path, collected: Collected, workbooks: Sequence[Path], why: str
) -> None:
    earlier = [remark for file in workbooks for remark in remarks_in(sheet_rows(file, REMARKS))]
    remarks = [*earlier, *new_among(collected.remarks, earlier)]
    fit_cells(draft := Draft(collected.study, output))
    problems = for_checks_sheet([*collected.faults, *collected.for_checks], draft.study)
    extra = [remarks_page(remarks)] if remarks else []
    write_workbook(path, draft.study, problems=problems, extra=extra)
    collected.notes += draft.notes
    if workbooks:
        found = f"This is a new workbook, and not a copy of the study's: {why}."
        collected.notes.append(Problem("not_a_copy", Place(str(output)), found, severity="note"))
        collected.notes += left_behind(workbooks, collected.study, carried=[REMARKS])
