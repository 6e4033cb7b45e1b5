"""The summary of a batch: a row for each study, what they say together, and every problem."""

import warnings
from collections.abc import Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from openpyxl import load_workbook

from cmcore.analyses.across_studies import AcrossStudies, Evidence
from cmcore.display.tables import (
    ALPHA,
    CALIBRATION,
    COMBINED,
    INFORMATION_ALL,
    INFORMATION_SEED,
    Column,
    ResultSheet,
    Table,
    Value,
    plain_values,
)
from cmcore.problems import Problem, errors_in
from cmcore.sheets import styles
from cmcore.sheets.layout import MARK, MARK_CELL, result_page
from cmcore.sheets.page import Area
from cmcore.xlsx.pages import add_page, new_workbook

if TYPE_CHECKING:
    from cmcore.analyses.run import Results


_SHEETS = ["Summary", "Problems"]
_SCORES = (CALIBRATION, INFORMATION_ALL, INFORMATION_SEED, COMBINED)
_STUDY = Column("study", "Study", "text")
_STATUS = Column("status", "Status", "text")
_SIZES = [Column(name.lower(), name, "count") for name in ("Experts", "Seeds", "Targets")]
_BEST = Column("best_expert", "Best expert", "text")
_LAST = [
    Column("cause", "Cause of failure", "text"),
    Column("results", "Results", "text"),
    Column("source", "Read from", "text"),
]
_MOST_PROBLEMS = 200


@dataclass(frozen=True)
class SummaryRow:
    """What became of one study. `output` is None if it failed; `problems` then has the cause."""

    name: str
    source: str
    output: Path | None
    problems: Sequence[Problem]
    figures: Mapping[Column, Value] = field(default_factory=dict)
    evidence: Evidence | None = None


def across(rows: Sequence[SummaryRow]) -> AcrossStudies:
    return AcrossStudies({row.name: row.evidence for row in rows})


def figures_of(results: "Results") -> dict[Column, Value]:
    """Sizes count what is included. The best expert has the highest combined score."""
    study, experts = results.study, results.experts
    sizes = map(len, (study.experts, study.seed_ids, study.target_ids))
    figures: dict[Column, Value] = dict(zip(_SIZES, sizes, strict=True))
    for name, dm in results.decision_makers.items():
        for score in (*_SCORES, ALPHA):
            value = plain_values([getattr(dm, score.key)])[0]
            if value is not None:
                figures[_column(f"dm {name}", name, score)] = value
    if not np.isnan(experts.combined).all():
        best = int(np.nanargmax(experts.combined))
        figures[_BEST] = experts.ids[best]
        for score in _SCORES:
            column = _column(_BEST.key, _BEST.header, score)
            figures[column] = plain_values(getattr(experts, score.key))[best]
    return figures


def write_summary(path: Path, rows: Sequence[SummaryRow]) -> None:
    summary = result_page(_summary_sheet(rows))
    first_row = len(summary.rows) - len(rows) + 1
    summary.areas += [
        Area(styles.FAULT, number, width=2)
        for number, row in enumerate(rows, first_row)
        if not row.output
    ]
    with new_workbook(path) as book:
        add_page(book, summary)
        if together := across(rows).sheet:
            add_page(book, result_page(together))
        add_page(book, result_page(_problems_sheet(rows)))


def is_summary(path: Path) -> bool:
    """Whether a batch wrote this file, edited since or not. Then it is no study."""
    try:
        with warnings.catch_warnings(action="ignore"), path.open("rb") as file:  # noqa: SIM117
            with closing(load_workbook(file, read_only=True)) as book:
                return all(book[name][MARK_CELL].value == MARK for name in _SHEETS)
    except Exception:  # It lacks the sheets, or is damaged, which reading it as a study will tell.
        return False


def _column(key: str, owner: str, score: Column) -> Column:
    return Column(f"{key}/{score.key}", f"{owner}: {score.header}", score.kind)


def _summary_sheet(studies: Sequence[SummaryRow]) -> ResultSheet:
    # Studies may name different decision makers. Each keeps its columns together.
    found = dict.fromkeys([*_SIZES, *(c for study in studies for c in study.figures)])
    owners = list(dict.fromkeys(_owner(column) for column in found))
    columns = sorted(found, key=lambda c: (_owner(c) == _BEST.key, owners.index(_owner(c))))
    rows = [
        [
            study.name,
            "done" if study.output else "failed",
            *map(study.figures.get, columns),
            _cause(study),
            study.output.name if study.output else None,
            study.source,
        ]
        for study in studies
    ]
    failed = sum(not study.output for study in studies)
    note = (
        f"Studies: {len(studies) - failed:,} done, {failed:,} failed. Each row has a study's "
        "included experts and items, the scores of each decision maker, and those of the expert "
        "with the highest combined score. Information depends on a study's own items, so compare "
        "it within a row. The sheet Problems has the errors and notes."
    )
    table = Table("summary", "Summary", [_STUDY, _STATUS, *columns, *_LAST], rows)
    return ResultSheet(_SHEETS[0], "Summary of the batch", note, [table])


def _owner(column: Column) -> str:
    return column.key.rpartition("/")[0] or column.key


def _cause(study: SummaryRow) -> str | None:
    errors = errors_in(study.problems)
    more = f" ({len(errors) - 1:,} more on Problems.)" if len(errors) > 1 else ""
    return f"{errors[0].found}{more}" if errors else None


def _problems_sheet(studies: Sequence[SummaryRow]) -> ResultSheet:
    headers = ("Kind", "Where", "Found", "What to do")
    columns = [_STUDY, *(Column(header, header, "text") for header in headers)]
    rows = [
        [study.name, problem.severity, str(problem.place), problem.found, problem.remedy]
        for study in sorted(studies, key=lambda study: bool(study.output))
        for problem in study.problems[:_MOST_PROBLEMS]
    ]
    note = (
        f"An error stopped its study; a note did not. Up to {_MOST_PROBLEMS} are shown for a "
        "study, and 'cmcore check' on that study lists them all."
    )
    table = Table("problems", "Problems", columns, rows)
    return ResultSheet(_SHEETS[1], "Errors and notes", note, [table])
