"""What a workbook holds besides its study, and so is not in an output written from that."""

from collections.abc import Collection, Iterable
from contextlib import suppress
from functools import partial
from pathlib import Path

from cmcore.formats.files import SPREADSHEETS, WORKBOOKS
from cmcore.formats.tabular.sheets import is_input_sheet, kind_of_sheet
from cmcore.problems import Place, Problem
from cmcore.study.study import Study
from cmcore.words import counted, listed
from cmcore.xlsx.package import CannotEdit, Package


def is_our_sheet(package: Package, name: str) -> bool:
    return kind_of_sheet(name, partial(package.says, name)) == "written"


def left_behind(
    files: Iterable[Path], study: Study, carried: Collection[str] = ()
) -> list[Problem]:
    """A note for each workbook that has more. The output has the `carried` sheets too."""
    notes = []
    for file in (file for file in files if file.suffix.lower() in SPREADSHEETS):
        extras = ["own sheets, comments or formulas, if it has any"]
        with suppress(CannotEdit):
            extras = _extras(file, study, carried) if file.suffix.lower() in WORKBOOKS else extras
        if extras:
            found = f"The output does not have this workbook's {listed(extras)}."
            remedy = "Keep the workbook: it is unchanged."
            notes.append(Problem("left_behind", Place(str(file)), found, remedy, "note"))
    return notes


def _extras(file: Path, study: Study, carried: Collection[str]) -> list[str]:
    package, origins = Package(file), study.origins
    sources = (s for of in (origins.answers, origins.items, origins.experts) for s in of.values())
    in_use = {source.sheet for source in sources if source.file == str(file)}
    in_use |= set(filter(is_input_sheet, package.sheets))
    in_use -= {n.place.sheet for n in study.notes if n.code == "taken_as_own" and not n.place.row}
    read = [sheet for sheet in package.sheets if sheet in in_use]
    own = [s for s in package.sheets if not (s in read or s in carried or is_our_sheet(package, s))]
    extras = [f"sheet{'s' * (len(own) > 1)} {listed(map(repr, own), 8)}"] if own else []
    if any(
        note.code == "columns_not_used" and note.place.file == str(file) for note in study.notes
    ):
        extras.append("unused columns")
    if notes := sum(bool(cell) for sheet in package.sheets for cell, _ in package.notes(sheet)):
        extras.append(counted(notes, "cell comment"))
    if drawn := [sheet for sheet in read if package.related(package.sheets[sheet], "drawing")]:
        extras.append(f"charts or pictures on {listed(drawn, 8)}")
    if computed := list(filter(package.has_formulas, read)):
        extras.append(f"formulas on {listed(computed, 8)} (it has their values)")
    return extras
