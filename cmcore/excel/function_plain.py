"""Scores from plain ranges of quantiles, which have no headers or ids."""

import math

from cmcore.analyses.declaration import SCORING_OPTIONS, panel_with
from cmcore.analyses.experts import ExpertScores
from cmcore.display.tables import Value
from cmcore.excel.function_arguments import Rows, argument, flat, overrides
from cmcore.formats import cells
from cmcore.formats.cells import Cell, Grid, is_blank
from cmcore.formats.reading import accepted_study, read_grids
from cmcore.formats.tabular.vocabulary import parse_levels
from cmcore.problems import refusal
from cmcore.study.study import level_label

_USUAL_LEVELS = (0.05, 0.5, 0.95)


def plain_scores(
    score: str,
    quantiles: Rows,
    realizations: Rows | None,
    levels: Rows | None,
    scales: Rows | None,
    options: Rows | None,
) -> list[Value]:
    """One for each expert. They go through the same reader and checks as a workbook."""
    count, stated = len(quantiles), _levels(levels, len(quantiles[0]))
    truths = _per_row(flat(realizations) or [None] * count, count, "realizations")
    given = flat(scales) or [None]
    kinds = _per_row(given * count if len(given) == 1 else given, count, "scales")
    table: list[list[Cell]] = [
        ["Expert", "Item", *map(level_label, stated), "Realization", "Scale"]
    ]
    for expert, start in enumerate(range(0, len(quantiles[0]), len(stated)), 1):
        table += [
            [expert, f"row {n}", *row[start : start + len(stated)], truth, kind]
            for n, (row, truth, kind) in enumerate(zip(quantiles, truths, kinds, strict=True), 1)
        ]
    study = accepted_study(read_grids([Grid("", "", table, placed=False)]))
    scores = getattr(ExpertScores(panel_with(study, overrides(options, SCORING_OPTIONS))), score)
    if all(map(math.isnan, scores)):
        raise refusal(
            "too_few_seeds",
            "There are too few realizations for a score.",
            "Give one for each seed.",
        )
    return ["" if math.isnan(value) else value for value in scores.tolist()]


def _levels(levels: Rows | None, columns: int) -> tuple[float, ...]:
    with argument("levels"):
        words = [cells.text(cell) for cell in flat(levels) if not is_blank(cell)]
        stated = parse_levels(words if len(words) > 1 else words[0]) if words else _USUAL_LEVELS
    # Nine columns might be three experts, or one with nine levels.
    if columns % len(stated) or (not words and columns != len(stated)):
        found = f"quantiles has {columns} columns."
        raise refusal("bad_argument", found, 'Give the levels of one expert, such as "5,50,95".')
    return stated


def _per_row(given: list[Cell], count: int, name: str) -> list[Cell]:
    if len(given) != count:
        found = f"{name} has {len(given)} cells, and quantiles has {count} rows."
        raise refusal("bad_argument", found, "Give one for each row.")
    return given
