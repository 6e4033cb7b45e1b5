"""Telling the studies apart, among files, folders and sheets."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from cmcore.formats.assembly import Reading
from cmcore.formats.files import WORKBOOKS, files_in, load_grids, study_files
from cmcore.formats.grid import Grid, is_blank
from cmcore.formats.headers import Layout, find_layout
from cmcore.problems import StudyError


@dataclass(frozen=True)
class Found:
    """One study: its files, and its sheet if the workbook holds several."""

    name: str
    paths: tuple[Path, ...]
    sheet: str | None = None

    def load(self, levels: Sequence[float] | None = None) -> Reading:
        from cmcore.formats.reading import load

        return load(*self.paths, levels=levels, sheet=self.sheet)


def find_studies(paths: Iterable[Path]) -> list[Found]:
    """A file that cannot be read is found too, so that its cause gets told."""
    files = [file for path in paths for file in (files_in(path) if path.is_dir() else [path])]
    found: list[Found] = []
    parts: dict[Path, list[tuple[Path, bool]]] = defaultdict(list)
    for file in {file.resolve(): file for file in files}.values():
        if file.suffix.lower() in (".dtt", ".rls"):
            pair = sorted(study_files([file]), key=lambda path: path.suffix.lower())
            found.append(Found(pair[0].stem, tuple(pair)))
            continue
        grids: list[Grid] = []
        with suppress(StudyError):
            grids = [] if _is_own_workbook(file) else load_grids(file)
        layouts = list(filter(None, map(find_layout, grids)))
        if sheets := study_sheets(grids):
            found += [Found(sheet, (file,), sheet) for sheet in sheets]
        elif _is_part(layouts):
            parts[file.parent].append((file, any(layout.answers for layout in layouts)))
        else:
            found.append(Found(file.stem, (file,)))
    return [*dict.fromkeys(found), *_joined(parts)]


def study_sheets(grids: Sequence[Grid]) -> list[str]:
    """The sheets that each hold a whole study, if there are several."""
    layouts = map(find_layout, grids) if len(grids) > 1 else ()
    sheets = [layout.grid.sheet for layout in layouts if layout and _is_whole(layout)]
    return sheets if len(sheets) > 1 else []


def _is_whole(layout: Layout) -> bool:
    """It has several experts' answers, and a column for the realizations."""
    if layout.kind != "long" or not {"expert", "realization"} <= layout.fields.keys():
        return False
    column, rows = layout.fields["expert"], layout.grid.rows[layout.row + 1 :]
    return len({row[column] for row in rows if column < len(row) and not is_blank(row[column])}) > 1


def _is_part(layouts: Sequence[Layout]) -> bool:
    kinds = {layout.kind for layout in layouts}
    has_both = "items" in kinds and bool(kinds & {"long", "wide"})
    return bool(layouts) and not has_both and not any(map(_is_whole, layouts))


def _is_own_workbook(file: Path) -> bool:
    """Told by its Settings sheet, which spares a batch parsing each workbook twice."""
    if file.suffix.lower() not in WORKBOOKS or not file.is_file():
        return False
    from cmcore.formats.xlsx import sheet_grids

    with suppress(OSError):
        return bool(sheet_grids(file, lambda names: {"Settings"}.intersection(names)))
    return False


def _joined(parts: dict[Path, list[tuple[Path, bool]]]) -> Iterator[Found]:
    """A folder's list of items makes one study of the answers in it, or else in its subfolders."""
    for folder in sorted(parts):
        own = parts.pop(folder, [])
        if own and not any(has_answers for _, has_answers in own):
            for below in [other for other in parts if folder in other.parents]:
                own += parts.pop(below)
        if len(own) > 1 and not all(has_answers for _, has_answers in own):
            yield Found(folder.resolve().name, tuple(file for file, _ in own))
        else:
            yield from (Found(file.stem, (file,)) for file, _ in own)
