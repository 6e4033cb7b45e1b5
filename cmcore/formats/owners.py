"""With no Expert column, a sheet or a file holds one expert, and is named after them."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import PurePath

from cmcore.formats.cells import folded
from cmcore.formats.headers import Layout
from cmcore.problems import Place, Problem
from cmcore.words import listed

_UNNAMED = re.compile(r"(sheet|blad|feuil|tabelle|hoja|foglio) ?\d*|answers|")


def owners(layouts: Sequence[Layout]) -> list[str]:
    """For each layout; empty for those that name their experts."""
    grids = [layout.grid for layout in layouts if layout.lacks_expert_column]
    in_file = Counter(grid.file for grid in grids)
    with_name = Counter(folded(grid.sheet) for grid in grids)

    def owner(file: str, sheet: str) -> str:
        says_nothing = in_file[file] == 1 and _UNNAMED.fullmatch(folded(sheet))
        is_of_a_template = with_name[folded(sheet)] > 1
        names = [sheet.strip(), PurePath(file).stem]
        if says_nothing or is_of_a_template:
            names.reverse()
        return names[0] or names[1] or "Expert"

    return [
        owner(layout.grid.file, layout.grid.sheet) if layout.lacks_expert_column else ""
        for layout in layouts
    ]


def owner_problems(layouts: Sequence[Layout], names: Sequence[str]) -> Iterator[Problem]:
    """Beside a table of all experts, one without any is as likely to hold their pooled answers."""
    has_experts = any(layout.answers and not layout.lacks_expert_column for layout in layouts)
    for layout, name in zip(layouts, names, strict=True):
        if name and has_experts:
            found = "This table of answers has no Expert column, and others have."
            remedy = f"Add one if {name!r} is an expert; if not, move the table elsewhere."
            yield Problem(layout.grid.place(layout.row), found, remedy)
    if any(names):
        experts = listed(map(repr, dict.fromkeys(filter(None, names))), 30)
        found = f"The experts are named after their sheets or files: {experts}."
        yield Problem(Place(), found, severity="note")
