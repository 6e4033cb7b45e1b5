"""Which studies a batch takes, and what their outputs are called."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from cmcore.formats.by_products import is_form, is_output
from cmcore.formats.files import files_in, is_folder
from cmcore.formats.finding import Found, find_studies
from cmcore.jobs.file_names import file_stems, same_name
from cmcore.problems import Place, Problem, StudyError, refusal
from cmcore.words import listed


def find_inputs(
    paths: Sequence[Path], folder: Path, converting: bool
) -> tuple[list[Found], list[Problem]]:
    """The studies, without the outputs of earlier runs, and a note on what was passed over."""
    _check_folder(paths, folder, converting)
    named = {path.resolve() for path in paths}
    files = [file for path in paths for file in (files_in(path) if is_folder(path) else [path])]
    ours = dict.fromkeys(f for f in files if _is_output(f.resolve(), folder.resolve(), named))
    studies = find_studies(file for file in files if file not in ours)
    studies.sort(key=lambda found: same_name(found.name))
    passed = f"Passed over, as outputs or forms: {listed(map(str, ours), 3)}."
    if not studies:
        found = f"There is no study in {listed(map(str, paths), 8)}. {passed if ours else ''}"
        remedy = "Name the files or folders that hold the studies."
        raise StudyError([Problem(Place(), found.strip(), remedy)])
    notes = list(dict.fromkeys(note for found in studies for note in found.notes))
    return studies, notes + ([Problem(Place(), passed, severity="note")] if ours else [])


def source_of(found: Found) -> str:
    first, *others = found.paths
    return listed([str(Place(str(first), found.sheet or "")), *(path.name for path in others)], 2)


def output_names(studies: Sequence[Found]) -> list[str]:
    """Namesakes are told apart by their file or their folder, or else by a number."""
    names = [found.name for found in studies]
    namesakes = defaultdict(list)
    for n, name in enumerate(names):
        namesakes[same_name(name)].append(n)
    for group in (group for group in namesakes.values() if len(group) > 1):
        files = [studies[n].paths[0].absolute() for n in group]
        for marks in zip(*((f.parent.name, f.stem, f.suffix[1:]) for f in files), strict=True):
            if len(set(map(same_name, marks))) == len(group):
                for n, mark in zip(group, marks, strict=True):
                    names[n] += f" ({mark})"
                break
    return file_stems(names)


def _check_folder(paths: Sequence[Path], folder: Path, converting: bool) -> None:
    place = Place(str(folder))
    if folder.exists() and not folder.is_dir():
        raise refusal("This is a file, and a batch writes to a folder.", "Name a folder.", place)
    if converting and folder.resolve() in (path.resolve() for path in paths):
        found = "This folder is also an input, so a second run would take its outputs for studies."
        raise refusal(found, f"Write to another, such as {folder / 'converted'}.", place)


def _is_output(path: Path, folder: Path, named: set[Path]) -> bool:
    if path in named and path.parent != folder:
        return False
    if is_output(path) or (path not in named and is_form(path)):
        return True
    # The output folder may lie inside an input folder. An input inside it is still an input.
    asked_for = any(path.is_relative_to(given) and given.is_relative_to(folder) for given in named)
    return path.is_relative_to(folder) and not asked_for
