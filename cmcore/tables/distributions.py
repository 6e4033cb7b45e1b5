"""What the decision makers say about each item."""

from collections.abc import Mapping
from itertools import repeat

from cmcore.analyses.decision_maker import DecisionMaker
from cmcore.model.study import Study, level_label
from cmcore.tables import cells
from cmcore.tables.cells import plain
from cmcore.tables.table import Column, ResultSheet, Table, Value


def quantiles_table(study: Study, makers: Mapping[str, DecisionMaker]) -> Table:
    """A row for each item and decision maker, the targets first."""
    columns = [
        cells.ITEM,
        cells.DECISION_MAKER,
        *(Column(label, label, "value") for label in map(level_label, study.levels)),
        Column("unit", "Unit", "text"),
        Column("realization", "Realization", "value"),
        Column("lower", "Range from", "value"),
        Column("upper", "Range to", "value"),
        Column("kind", "Kind", "text"),
    ]
    answers = {
        name: (plain(dm.quantile_array), plain(dm.range_array)) for name, dm in makers.items()
    }
    rows = []
    for n, item in sorted(enumerate(study.items), key=lambda pair: pair[1].realization is not None):
        for name, (quantiles, ends) in answers.items():
            kind = "target" if item.realization is None else "seed"
            kind += ", no answer" if ends[n][0] is None else ""
            unit = item.unit or None
            rows.append((item.id, name, *quantiles[n], unit, item.realization, *ends[n], kind))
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
        cells.ITEM,
        cells.DECISION_MAKER,
        Column("value", "Value", "value"),
        Column("cdf", "Cumulative probability", "probability"),
    ]
    rows: list[tuple[Value, ...]] = []
    for item in study.item_ids:
        for name, dm in makers.items():
            if curve := dm.curve(item):
                rows += zip(repeat(item), repeat(name), curve.x.tolist(), curve.p.tolist())
    return Table("distributions", "Distributions", columns, rows)


def distributions_sheet(study: Study, makers: Mapping[str, DecisionMaker]) -> ResultSheet:
    note = (
        "Each decision maker's exact cumulative distribution: straight between these points, or "
        "straight in the logarithm on a log item. If you draw samples, mind that values beyond the "
        "experts' outer quantiles come from the overshoot, not from the experts."
    )
    tables = [distributions_table(study, makers)]
    return ResultSheet("DM distributions", "Distributions of the decision makers", note, tables)
