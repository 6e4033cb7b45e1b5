"""The cell functions. Arguments arrive as rows of cells, and docstrings are the wizard's help."""

from typing import Annotated

from cmcore.analyses import robustness
from cmcore.analyses.discrepancy import Discrepancy, discrepancy_table
from cmcore.excel.function_arguments import RANGE_OPTIONS, Rows, numbers, one_text, overrides
from cmcore.excel.function_plain import plain_scores
from cmcore.excel.function_results import Shown, cell_function, in_shape, spilled
from cmcore.excel.function_study import Ranges
from cmcore.results.sheets import item_weights_table, quantiles_table, scores_table, weights_table

Assessments = Annotated[Rows, "The answers with their headers, such as Assessments!A:Z."]
Items = Annotated[Rows, "The items with their headers, such as Items!A:I."]
Experts = Annotated[Rows, "The experts with their headers, such as Experts!A:E."]
Settings = Annotated[Rows, "The settings and decision makers, such as Settings!A:F."]
Maker = Annotated[Rows | None, "The name of a decision maker on Settings, such as Item."]
Options = Annotated[Rows | None, "Overrides, as text such as: weights=item; alpha=0.05"]
Item = Annotated[Rows, "The id of an item."]
Quantiles = Annotated[Rows, "A row per item and a column per level. Put experts side by side."]
Levels = Annotated[Rows | None, "The levels of one expert. For 3 columns the default is 5,50,95."]
Scales = Annotated[
    Rows | None, "uni or log: one for all rows, or one for each. The default is uni."
]


@cell_function
def CM_CALIBRATION(
    quantiles: Quantiles,
    realizations: Annotated[Rows, "The true value for each row."],
    levels: Levels = None,
    scales: Scales = None,
    options: Options = None,
) -> Shown:
    """The calibration score of each expert, from plain ranges of quantiles and realizations."""
    return [plain_scores("calibration", quantiles, realizations, levels, scales, options)]


@cell_function
def CM_INFORMATION(
    quantiles: Quantiles,
    realizations: Annotated[Rows | None, "The true value for each row that has one."] = None,
    levels: Levels = None,
    scales: Scales = None,
    options: Options = None,
) -> Shown:
    """The mean information of each expert over the rows, on the ranges that all of them span."""
    overrides(options, RANGE_OPTIONS)
    return [plain_scores("information_all", quantiles, realizations, levels, scales, options)]


@cell_function
def CM_SCORES(
    assessments: Assessments,
    items: Items,
    experts: Experts,
    settings: Settings,
    options: Options = None,
) -> Shown:
    """The table of scores of the experts and decision makers."""
    ranges = Ranges(assessments, items, experts, settings, options)
    return spilled(scores_table(ranges.results()))


@cell_function
def CM_WEIGHTS(
    assessments: Assessments,
    items: Items,
    experts: Experts,
    settings: Settings,
    dm: Maker = None,
    options: Options = None,
) -> Shown:
    """The weights of the experts in each decision maker. If you name one, its weights by item."""
    ranges = Ranges(assessments, items, experts, settings, options)
    table = item_weights_table if one_text(dm, "dm") else weights_table
    return spilled(table(ranges.decision_makers(dm), ranges.results().experts.ids))


@cell_function
def CM_DM(
    assessments: Assessments,
    items: Items,
    experts: Experts,
    settings: Settings,
    dm: Maker = None,
    options: Options = None,
) -> Shown:
    """The quantiles of each decision maker, or of the one that you name, for every item."""
    ranges = Ranges(assessments, items, experts, settings, options)
    makers = ranges.decision_makers(dm)
    return spilled(quantiles_table(ranges.results().study, makers))


@cell_function
def CM_QUANTILE(
    item: Item,
    probability: Annotated[Rows, "From 0 to 1: a number such as RAND(), or an array."],
    assessments: Assessments,
    items: Items,
    experts: Experts,
    settings: Settings,
    dm: Maker = None,
    options: Options = None,
) -> Shown:
    """An item's quantile by the first or the named decision maker. Values beyond the experts'
    outer levels come from the overshoot, not from the experts."""
    maker = Ranges(assessments, items, experts, settings, options).decision_maker(dm)
    return in_shape(maker.ppf(one_text(item, "item"), numbers(probability, "probability")))


@cell_function
def CM_CDF(
    item: Item,
    value: Annotated[Rows, "In the unit of the item: a number or an array."],
    assessments: Assessments,
    items: Items,
    experts: Experts,
    settings: Settings,
    dm: Maker = None,
    options: Options = None,
) -> Shown:
    """The probability that an item is at most a value, by the first or the named decision maker."""
    maker = Ranges(assessments, items, experts, settings, options).decision_maker(dm)
    return in_shape(maker.cdf(one_text(item, "item"), numbers(value, "value")))


@cell_function
def CM_DISCREPANCY(
    assessments: Assessments,
    items: Items,
    experts: Experts,
    settings: Settings,
    options: Options = None,
) -> Shown:
    """How far each expert is from the equal-weight decision maker."""
    overrides(options, RANGE_OPTIONS)
    panel = Ranges(assessments, items, experts, settings, options).results().panel
    return spilled(discrepancy_table(Discrepancy(panel)))


@cell_function
def CM_ROBUSTNESS(
    leave_out: Annotated[Rows, "items or experts."],
    up_to: Annotated[Rows, "How many to leave out at most, such as 1."],
    assessments: Assessments,
    items: Items,
    experts: Experts,
    settings: Settings,
    dm: Maker = None,
    options: Options = None,
) -> Shown:
    """The scores of a decision maker when each set of seeds or experts is left out."""
    ranges = Ranges(assessments, items, experts, settings, options)
    return spilled(robustness.cases_table(ranges.robustness(leave_out, up_to, dm)))


FUNCTIONS = (
    CM_CALIBRATION,
    CM_INFORMATION,
    CM_SCORES,
    CM_WEIGHTS,
    CM_DM,
    CM_QUANTILE,
    CM_CDF,
    CM_DISCREPANCY,
    CM_ROBUSTNESS,
)
