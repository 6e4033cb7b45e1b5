"""A study to a file, in the format that its extension names."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from cmcore.formats.writers import anduryl, excalibur, long_csv, workbook
from cmcore.formats.writers.draft import Draft, Files
from cmcore.model.study import Study
from cmcore.problems import Place, Problem, refusal
from cmcore.workbook.saving_many import save_all

_DATA_FORMATS = {".csv": long_csv, ".dtt": excalibur, ".rls": excalibur, ".json": anduryl}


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

        for note in cmcore.write(study, "study.dtt"):
            print(note)
    """
    draft = Draft(study, Path(path))
    save_all(_files(draft, problems), force=force, inputs=list(inputs))
    return draft.notes


def _files(draft: Draft, problems: Sequence[Problem] | None) -> Files:
    extension = draft.path.suffix.lower()
    if extension == ".xlsx":
        return workbook.files(draft, problems)
    if extension in _DATA_FORMATS:
        return _DATA_FORMATS[extension].files(draft)
    found = f"cmcore writes no {extension} files." if extension else "The name has no extension."
    raise refusal(found, "End the name with .xlsx, .csv, .dtt or .json.", Place(str(draft.path)))
