"""All the results of a run, as sheets and as JSON."""

from typing import Any

from cmcore.analyses.run import Analysis
from cmcore.tables.distributions import distributions_sheet, quantiles_sheet
from cmcore.tables.headline import headline
from cmcore.tables.record import checks_sheet, record_sheet
from cmcore.tables.robustness import robustness_sheet
from cmcore.tables.scores import discrepancy_sheet, scores_sheet, weights_sheet
from cmcore.tables.table import ResultSheet
from cmcore.tables.validation import cross_validation_sheet, random_experts_sheet

__all__ = ["RESULT_SHEET_NAMES", "as_json", "checks_sheet", "headline", "result_sheets"]

RESULT_SHEET_NAMES = (
    "Scores",
    "Weights",
    "DM quantiles",
    "DM distributions",
    "Discrepancy",
    "Robustness items",
    "Robustness experts",
    "Cross-validation",
    "Random experts",
    "Checks",
    "Record",
)


def result_sheets(analysis: Analysis) -> list[ResultSheet]:
    """In the order of `RESULT_SHEET_NAMES`, without those that the settings skip."""
    study, makers = analysis.study, analysis.decision_makers
    sheets = [
        scores_sheet(analysis),
        weights_sheet(analysis),
        quantiles_sheet(study, makers),
        distributions_sheet(study, makers),
    ]
    if analysis.discrepancy:
        sheets.append(discrepancy_sheet(study.expert_ids, analysis.discrepancy))
    sheets += [
        robustness_sheet(robustness)
        for robustness in (analysis.item_robustness, analysis.expert_robustness)
        if robustness
    ]
    if analysis.cross_validation:
        sheets.append(cross_validation_sheet(analysis.cross_validation))
    if analysis.random_experts:
        sheets.append(random_experts_sheet(analysis.random_experts))
    return [*sheets, checks_sheet(analysis.notes), record_sheet(study)]


def as_json(analysis: Analysis) -> dict[str, Any]:
    """The headline, and each table under its key as a list of records."""
    tables = {
        table.key: [
            {column.key: value for column, value in zip(table.columns, row, strict=True)}
            for row in table.rows
        ]
        for sheet in result_sheets(analysis)
        for table in sheet.tables
    }
    return {"headline": headline(analysis), **tables}
