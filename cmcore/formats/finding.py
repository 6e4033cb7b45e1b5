"""Telling the studies apart, among files, folders and sheets."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from cmcore.formats.cells import Grid
from cmcore.formats.delimited import companions
from cmcore.formats.files import (
    SPREADSHEETS,
    files_in,
    is_folder,
    load_grids,
    study_files,
)
from cmcore.formats.reading import load
from cmcore.formats.tabular.assembly import Reading, with_choices
from cmcore.formats.tabular.choices import NO_CHOICES, Choices
from cmcore.formats.tabular.layout import expert_count, find_layout, has_realizations, study_sheets
from cmcore.formats.tabular.sheets import holds_a_list, is_input_sheet, is_our_layout
from cmcore.formats.tabular.tables import is_like_a_study
from cmcore.problems import Place, Problem, StudyError
from cmcore.words import listed


@dataclass(frozen=True)
class Found:
    """One study: its files, and its sheet if the workbook holds several.

    `beside` are then the workbook's sheets that list experts or items.
    The files that `may_stray` lie in its folder, and hold no table.
    """

    name: str
    paths: tuple[Path, ...]
    sheet: str | None = None
    notes: tuple[Problem, ...] = ()
    beside: tuple[str, ...] = ()
    may_stray: tuple[Path, ...] = ()

    def load(self, levels: Sequence[float] | None = None, choices: Choices = NO_CHOICES) -> Reading:
        return load(
            *self.paths,
            levels=levels,
            choices=choices,
            sheet=self.sheet,
            beside=self.beside,
            surely_one=False,
            may_stray=self.may_stray,
        )


class _Tables(NamedTuple):
    """A file of tables. With no experts, it only lists items or experts."""

    file: Path
    experts: int
    has_items: bool

    @property
    def is_whole(self) -> bool:
        return self.experts > 1 and self.has_items


def find_studies(paths: Iterable[Path], choices: Choices = NO_CHOICES) -> list[Found]:
    """A file that cannot be read is found too, so that its cause gets told."""
    files = [file for path in paths for file in (files_in(path) if is_folder(path) else [path])]
    # They are read with the file whose name they bear.
    further = {own for file in files for own in companions(file).values()}
    files = [file for file in files if file not in further]
    found: list[Found] = []
    by_folder: dict[Path, list[_Tables]] = defaultdict(list)
    unread: list[Path] = []
    unlike: list[Path] = []
    for file in {file.resolve(): file for file in files}.values():
        alone = _stands_alone(file)
        grids = [] if alone else with_choices(_grids_if_readable(file), choices)[0]
        if is_our_layout([grid.sheet for grid in grids]):
            grids = [grid for grid in grids if is_input_sheet(grid.sheet)]
        if sheets := study_sheets(grids):
            notes = _on_other_sheets(grids, sheets)
            lists = tuple(g.sheet for g in grids if g.sheet not in sheets and holds_a_list(g))
            found += [Found(sheet, (file,), sheet, notes, lists) for sheet in sheets]
        elif layouts := list(filter(None, map(find_layout, grids))):
            has_items = any(own.kind == "items" or has_realizations(own) for own in layouts)
            by_folder[file.parent].append(_Tables(file, sum(map(expert_count, layouts)), has_items))
        elif alone:
            pair = sorted(study_files([file]), key=lambda path: path.suffix.lower())
            found.append(Found(pair[0].stem, tuple(pair)))
        else:
            unread.append(file)
            unlike += [file] if grids and not any(map(is_like_a_study, grids)) else []
    found += _studies_in(by_folder, unread, unlike)
    taken = {file for study in found for file in study.paths + study.may_stray}
    return [*dict.fromkeys(found), *(Found(f.stem, (f,)) for f in unread if f not in taken)]


def _stands_alone(file: Path) -> bool:
    """Told without parsing it, which spares a batch doing that twice."""
    if file.suffix.lower() in SPREADSHEETS:
        from cmcore.formats.xlsx import sheet_names

        return is_our_layout(names := sheet_names(file)) and "Items" in names
    if file.suffix.lower() == ".json":
        return [grid.rows for grid in _grids_if_readable(file)] != [[]]
    return file.suffix.lower() in (".dtt", ".rls")


def _grids_if_readable(file: Path) -> list[Grid]:
    with suppress(StudyError):
        return load_grids(file)
    return []


def _on_other_sheets(grids: Sequence[Grid], studies: list[str]) -> tuple[Problem, ...]:
    others = [repr(grid.sheet) for grid in grids if grid.rows and grid.sheet not in studies]
    found = f"These sheets hold no study, and are not read: {listed(others, 20)}."
    return (
        (Problem("sheets_passed_over", Place(grids[0].file), found, severity="note"),)
        if others
        else ()
    )


def _studies_in(
    by_folder: dict[Path, list[_Tables]], unread: list[Path], unlike: list[Path]
) -> Iterator[Found]:
    for folder in sorted(by_folder):
        own = by_folder.pop(folder, [])
        if own and not any(tables.experts for tables in own):
            # Only lists: their answers are in the subfolders, as ELICIPY has them.
            for below in [other for other in by_folder if folder in other.parents]:
                own += by_folder.pop(below)
        joined = _belonging_together(own)
        if joined:
            # An unreadable file among the experts' own is one more: no panel may run short.
            kinds = {(t.file.parent, t.file.suffix.lower()) for t in joined if t.experts == 1}
            absent = [file for file in unread if (file.parent, file.suffix.lower()) in kinds]
            paths = (*(tables.file for tables in joined), *absent)
            strays = tuple(file for file in unlike if file.parent == folder and file not in absent)
            yield Found(folder.resolve().name, paths, may_stray=strays)
        yield from (Found(other.file.stem, (other.file,)) for other in own if other not in joined)


def _belonging_together(files: list[_Tables]) -> list[_Tables]:
    """Answers go with the lists beside them, and files of one expert with each other."""
    parts = [tables for tables in files if not tables.is_whole]
    if parts and not any(tables.experts for tables in parts) and len(files) == len(parts) + 1:
        return files
    if all(tables.experts for tables in parts):
        parts = [tables for tables in parts if tables.experts == 1]
    return parts if len(parts) > 1 else []
