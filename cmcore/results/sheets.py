"""Every result of a run as tables on sheets, and as JSON."""

from collections.abc import Mapping, Sequence
from itertools import compress, pairwise, repeat
from typing import Any

import numpy as np

from cmcore.analyses.catalogue import ANALYSES
from cmcore.analyses.decision_maker import DecisionMaker
from cmcore.analyses.experts import SIGNIFICANCE
from cmcore.analyses.run import Results
from cmcore.display.tables import (
    ALPHA,
    CALIBRATION,
    COMBINED,
    DECISION_MAKER,
    EXPERT,
    INFORMATION_ALL,
    INFORMATION_SEED,
    ITEM,
    UNIT,
    Column,
    ResultSheet,
    Table,
    Value,
    as_shown,
    plain_values,
    table_of,
)
from cmcore.results.findings import FINDINGS, findings_sheet
from cmcore.results.record import checks_sheet, record_sheet
from cmcore.study.study import Study, level_label
from cmcore.words import listed

RESULT_SHEET_NAMES = (
    FINDINGS,
    *(name for analysis in ANALYSES if analysis.leads for name in analysis.sheet_names),
    "Scores",
    "Weights",
    "DM quantiles",
    "DM distributions",
    *(name for analysis in ANALYSES if not analysis.leads for name in analysis.sheet_names),
    "Checks",
    "Record",
)

_MEASURES = {
    "crps": "CRPS",
    "ks": "Kolmogorov-Smirnov",
    "cvm": "Cramér-von Mises",
    "ad": "Anderson-Darling",
}


def result_sheets(results: Results) -> list[ResultSheet]:
    """In the order of `RESULT_SHEET_NAMES`, without those that the settings skip."""
    study, makers = results.study, results.decision_makers
    sheets = [
        *filter(None, [findings_sheet(results)]),
        scores_sheet(results),
        weights_sheet(results),
        quantiles_sheet(study, makers),
        distributions_sheet(study, makers),
    ]
    sheets += [sheet for analysis, result in results.done for sheet in analysis.sheets(result)]
    sheets += [checks_sheet(results.notes), record_sheet(study)]
    return sorted(sheets, key=lambda sheet: RESULT_SHEET_NAMES.index(sheet.name))


def as_json(results: Results) -> dict[str, Any]:
    """The headline, and each table under its key as a list of records."""
    tables = {
        table.key: [
            {column.key: value for column, value in zip(table.columns, row, strict=True)}
            for row in table.rows
        ]
        for sheet in result_sheets(results)
        for table in sheet.tables
    }
    return {"headline": results.headline, **tables}


def scores_table(results: Results) -> Table:
    experts, makers = results.experts, list(results.decision_makers.values())

    def both(column: Column) -> tuple[Column, list[Any]]:
        return column, [*getattr(experts, column.key), *(getattr(dm, column.key) for dm in makers)]

    bins = np.array([*experts.bin_counts, *(dm.pooled.bin_counts for dm in makers)], dtype=int)
    count = len(experts.ids)
    sets_n = ["yes" if sets else None for sets in experts.sets_n]
    columns = [
        (Column("id", "Expert or DM", "text"), [*experts.ids, *results.decision_makers]),
        *map(both, [CALIBRATION, INFORMATION_ALL, INFORMATION_SEED]),
        both(COMBINED),
        (ALPHA, [np.nan] * count + [dm.alpha for dm in makers]),
        both(Column("median_error", "Median error", "share")),
        (Column("seeds_answered", "Seeds answered", "count"), bins.sum(axis=1)),
        (Column("sets_n", "Sets N", "text"), sets_n + [None] * len(makers)),
        *zip(_bin_columns(experts.seed_levels), bins.T, strict=True),
    ]
    return table_of("scores", "Scores", columns, range(count, count + len(makers)))


def scores_sheet(results: Results) -> ResultSheet:
    note = (
        f"Calibration is statistical accuracy: below {SIGNIFICANCE} is poor. Information is how "
        "concentrated the answers are. Combined is calibration × information on seeds. Median "
        "error is the mean miss of the median, as a share of the item's range. The last columns "
        f"count the realizations in each bin. {sample_size(results)}{on_panels(results)}"
    )
    return ResultSheet(
        "Scores", "Scores of experts and decision makers", note, [scores_table(results)]
    )


def on_panels(results: Results) -> str:
    if not results.panel.is_divided:
        return ""
    return (
        " Targets with a Panel have their own decision makers: see Panels. Overall figures here "
        "are of all experts together."
    )


def sample_size(results: Results) -> str:
    """What N is, and who sets it."""
    experts, measure = results.experts, results.study.settings.accuracy
    if not experts.n:
        return "There are no seeds yet, so nobody has a calibration score."
    if measure != "chi2":
        return f"Calibration is by {_MEASURES[measure]}, on each one's own number of seeds."
    setters = list(compress(experts.ids, experts.sets_n))
    if experts.n == experts.seeds_answered.max():
        return f"Everyone is scored on N = {experts.n} seeds."
    who = listed(setters, 5)
    return f"Everyone is scored as if on N = {experts.n} seeds, the fewest answered (expert {who})."


def weights_table(makers: Mapping[str, DecisionMaker], experts: Sequence[str]) -> Table:
    columns: list[tuple[Column, Any]] = [(EXPERT, [*experts, "The DM itself"])]
    for name, dm in makers.items():
        columns += [
            (Column(f"weight {name}", name, "share"), [*dm.expert_weights, np.nan]),
            (Column(f"weight_with_dm {name}", f"{name}, with DM", "share"), dm.weights_with_dm),
        ]
    if by_erf := _by_erf(makers):
        columns.append((Column("erf", "ERF score", "probability"), [*by_erf.erf_array, np.nan]))
    return table_of("weights", "By expert", columns, [len(experts)])


def _by_erf(makers: Mapping[str, DecisionMaker]) -> DecisionMaker | None:
    return next((dm for dm in makers.values() if dm.rule.weights == "erf"), None)


def item_weights_table(makers: Mapping[str, DecisionMaker], experts: Sequence[str]) -> Table:
    columns = [DECISION_MAKER, ITEM]
    columns += [Column(f"expert {expert}", expert, "share") for expert in experts]
    rows = [
        (name, item, *weights)
        for name, dm in makers.items()
        if dm.rule.weights != "bayes"
        for item, weights in zip(dm.study.item_ids, plain_values(dm.weight_array), strict=True)
    ]
    return Table("item_weights", "By item, with a column for each expert", columns, rows)


def weights_sheet(results: Results) -> ResultSheet:
    note = (
        "The weight of each expert in each decision maker (DM); for item weights, the mean over "
        "items. 'With DM' is the share of the combined scores when the DM joins the experts who "
        "pass alpha. On each item, weights are shared among those who answered it."
        f"{on_panels(results)}"
    )
    if _by_erf(results.decision_makers):
        note += (
            " The ERF score, to which erf weights are proportional, is the mean probability that "
            "an expert gave to within 5% of a realization."
        )
    given = results.decision_makers, results.experts.ids
    return ResultSheet(
        "Weights", "Weights", note, [weights_table(*given), item_weights_table(*given)]
    )


def _bin_columns(levels: tuple[float, ...]) -> list[Column]:
    labels = list(map(level_label, levels))
    between = [f"{low} to {high}" for low, high in pairwise(labels)]
    headers = [f"Up to {labels[0]}", *between, f"Above {labels[-1]}"]
    return [Column(f"bin_{n}", header, "count") for n, header in enumerate(headers, 1)]


def quantiles_table(study: Study, makers: Mapping[str, DecisionMaker]) -> Table:
    """A row for each item and decision maker, the targets first."""
    columns = [
        ITEM,
        DECISION_MAKER,
        *(Column(label, label, "value") for label in map(level_label, study.levels)),
        UNIT,
        Column("realization", "Realization", "value"),
        Column("lower", "Range from", "value"),
        Column("upper", "Range to", "value"),
        Column("kind", "Kind", "text"),
    ]
    answers = {
        name: (plain_values(dm.quantile_array), plain_values(dm.range_array))
        for name, dm in makers.items()
    }
    rows = []
    for n, item in sorted(enumerate(study.items), key=lambda pair: pair[1].realization is not None):
        for name, (quantiles, ends) in answers.items():
            kind = "target" if item.realization is None else "seed"
            kind += ", no answer" if ends[n][0] is None else ""
            unit = item.unit or None
            own = as_shown(item, quantiles[n])
            beside = as_shown(item, [item.realization, *ends[n]])
            rows.append((item.id, name, *own, unit, *beside, kind))
    return Table("quantiles", "Quantiles", columns, rows)


def quantiles_sheet(study: Study, makers: Mapping[str, DecisionMaker]) -> ResultSheet:
    note = (
        "Each decision maker's quantiles, for the targets and then the seeds. The range is the one "
        "that it was pooled on: the answers and the realization, plus the overshoot."
    )
    tables = [quantiles_table(study, makers)]
    return ResultSheet("DM quantiles", "Quantiles of the decision makers", note, tables)


def distributions_table(study: Study, makers: Mapping[str, DecisionMaker]) -> Table:
    """Every knot of every CDF, by item and then by decision maker."""
    columns = [
        ITEM,
        DECISION_MAKER,
        Column("value", "Value", "value"),
        Column("cdf", "Cumulative probability", "probability"),
    ]
    rows: list[tuple[Value, ...]] = []
    for item in study.items:
        for name, dm in makers.items():
            if curve := dm.curve(item.id):
                values = as_shown(item, curve.x.tolist())
                rows += zip(repeat(item.id), repeat(name), values, curve.p.tolist())
    return Table("distributions", "Distributions", columns, rows)


def distributions_sheet(study: Study, makers: Mapping[str, DecisionMaker]) -> ResultSheet:
    note = (
        "Each decision maker's exact cumulative distribution: straight between these points, or "
        "straight in the logarithm on a log item. If you draw samples, mind that values beyond the "
        "experts' outer quantiles come from the overshoot, not from the experts."
    )
    tables = [distributions_table(study, makers)]
    return ResultSheet("DM distributions", "Distributions of the decision makers", note, tables)
