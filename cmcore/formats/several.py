"""Signs that sheets or files hold several studies, which must not be joined into one."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import combinations

from cmcore.formats.grid import Grid
from cmcore.formats.headers import Layout, find_layout, row_of_levels
from cmcore.model.study import Study
from cmcore.problems import Place, Problem
from cmcore.words import listed


def expert_count(layout: Layout) -> int:
    if not layout.answers:
        return 0
    if layout.lacks_expert_column:
        return 1
    names = ("expert", "last_name", "first_name", "name")
    return len(set(layout.filled(next(layout.fields[n] for n in names if n in layout.fields))))


def has_realizations(layout: Layout) -> bool:
    return "realization" in layout.fields and bool(layout.filled(layout.fields["realization"]))


def study_sheets(grids: Sequence[Grid]) -> list[str]:
    """Where several sheets each hold a whole study: those, and any that is meant to."""
    layouts = [find_layout(grid) for grid in grids] if len(grids) > 1 else []
    whole = [own for own in layouts if own and expert_count(own) > 1 and has_realizations(own)]
    if len(whole) < 2:
        return []
    return [grid.sheet for grid, own in zip(grids, layouts, strict=True) if _is_meant(grid, own)]


def _is_meant(grid: Grid, layout: Layout | None) -> bool:
    if layout and layout.answers:
        return expert_count(layout) > 0 and not layout.lacks_expert_column
    return row_of_levels(grid) is not None


def mixed_studies(study: Study) -> Iterator[Problem]:
    """Two files of several experts, each with seeds, and none in common."""
    seed_ids = set(study.seed_ids)
    experts, seeds = defaultdict(set), defaultdict(set)
    for (expert, item), source in study.origins.answers.items():
        if item in seed_ids:
            experts[source.file].add(expert)
            seeds[source.file].add(item)
    for pair in combinations([file for file in seeds if len(experts[file]) > 1], 2):
        if seeds[pair[0]].isdisjoint(seeds[pair[1]]):
            found = f"{listed(pair)} have no seed in common, so they look like two studies."
            remedy = "Give each a folder, for cmcore batch. If they are one, name all its files."
            yield Problem(Place(), found, remedy)
            return
