"""A study to a file, in the format that its extension names."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from cmcore.formats.anduryl import project_files
from cmcore.formats.delimited import csv_files
from cmcore.formats.draft import Draft, Files
from cmcore.formats.excalibur import excalibur_files
from cmcore.problems import Place, Problem, refusal, with_remedies
from cmcore.results.privacy import shareable_problems
from cmcore.saving import save_all
from cmcore.sheets.inputs import relocated
from cmcore.study.study import Study

_DATA_FORMATS = {
    ".csv": csv_files,
    ".dtt": excalibur_files,
    ".rls": excalibur_files,
    ".json": project_files,
}


def write(
    study: Study,
    path: Path | str,
    *,
    force: bool = False,
    inputs: Iterable[Path | str] = (),
    problems: Sequence[Problem] | None = None,
) -> list[Problem]:
    """Write a `.xlsx`, a `.csv`, a `.dtt` with its `.rls`, or an Anduryl `.json`.

    Returns a note on everything that the format could not hold. An existing file is replaced only
    with `force`, and one of `inputs` never. A workbook takes a study with faults, and marks the
    cells of `problems`, which default to the study's own errors.

    >>> notes = cmcore.write(study, "study.csv")
    >>> [note.code for note in notes]
    ['settings_left_out', 'table_beside', 'table_beside']
    """
    with with_remedies({"file_exists": "Choose another name, or pass force=True to replace it."}):
        return write_study(study, Path(path), force=force, inputs=inputs, problems=problems)


def write_study(
    study: Study,
    path: Path,
    *,
    force: bool = False,
    inputs: Iterable[Path | str] = (),
    problems: Sequence[Problem] | None = None,
) -> list[Problem]:
    """`write`, for the front ends that word their own remedies."""
    draft = Draft(study, path)
    save_all(_files(draft, problems), force=force, inputs=list(inputs))
    return draft.notes


def _files(draft: Draft, problems: Sequence[Problem] | None) -> Files:
    extension = draft.path.suffix.lower()
    if extension == ".xlsx":
        from cmcore.formats.xlsx import workbook_files

        return workbook_files(draft, problems and for_checks_sheet(problems, draft.study))
    if extension in _DATA_FORMATS:
        return _DATA_FORMATS[extension](draft)
    found = f"cmcore writes no {extension} files." if extension else "The name has no extension."
    raise refusal(
        "unknown_format",
        found,
        "End the name with .xlsx, .csv, .dtt or .json.",
        Place(str(draft.path)),
    )


def for_checks_sheet(problems: Sequence[Problem], study: Study) -> list[Problem]:
    """One that has a cell in the new workbook keeps its place, for the writer to move it there."""
    moved = relocated(problems, study, file="")
    own = dict.fromkeys(old for old, new in zip(problems, moved, strict=True) if new != old)
    shown = shareable_problems(own, study, keep_places=True)
    return shown + shareable_problems((p for p in problems if p not in own), study)
