"""The one list of cell functions, with their help.

Arguments arrive as rows of cells, or as a `Range` for a table. Docstrings are the wizard's help.
"""

import functools
import inspect
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Annotated, NamedTuple, ParamSpec, get_args, get_type_hints

import numpy as np

from cmcore.analyses import robustness
from cmcore.analyses.discrepancy import Discrepancy, discrepancy_table
from cmcore.display.tables import Table, Value
from cmcore.live.arguments import (
    RANGE_OPTIONS,
    Ranges,
    item_values,
    numbers,
    one_text,
    overrides,
    plain_scores,
)
from cmcore.live.host import Range, Rows
from cmcore.problems import StudyError
from cmcore.results.sheets import item_weights_table, quantiles_table, scores_table, weights_table

Shown = Value | Sequence[Sequence[Value]]
Arguments = ParamSpec("Arguments")

ERROR_MARK = "#cmcore: "
# One longer text turns the whole array that a VBA function returns into #VALUE!.
LONGEST_TEXT = 255


class Parameter(NamedTuple):
    """For one that `is_table`, a host passes a reference to cells as a `Range`."""

    name: str
    help: str
    optional: bool
    is_table: bool


@dataclass(frozen=True)
class CellFunction:
    name: str
    help: str
    parameters: Sequence[Parameter]
    function: Callable[..., Shown]

    def call(self, *arguments: Rows | Range | None) -> Shown:
        """One value or rows of them. An omitted argument is None, and a constant is `[[cell]]`."""
        return self.function(*arguments)


FUNCTIONS: dict[str, CellFunction] = {}


def cell_function(function: Callable[Arguments, Shown]) -> Callable[Arguments, Shown]:
    """Lists it. Bad input shows its cause as text, which no formula can take for a number."""

    @functools.wraps(function)
    def showing_errors(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Shown:
        try:
            return function(*args, **kwargs)
        except StudyError as error:
            first, *more = error.problems
            rest = f" And {len(more):,} more." if more else ""
            return _fitting(f"{ERROR_MARK}{first}{rest}")

    hints, parameters = get_type_hints(function, include_extras=True), []
    for name, declared in inspect.signature(function).parameters.items():
        kind, text = get_args(hints[name])
        parameters.append(Parameter(name, text, declared.default is None, Range in get_args(kind)))
    name, summary = function.__name__, " ".join(str(function.__doc__).split())
    FUNCTIONS[name] = CellFunction(name, summary, parameters, showing_errors)
    return showing_errors


def spilled(table: Table) -> Shown:
    rows = [[column.header for column in table.columns], *table.rows]
    return [list(map(_fitting, row)) for row in rows]


def in_shape(values: np.ndarray) -> Shown:
    return values.item() if values.size == 1 else values.tolist()


def _fitting(value: Value) -> Value:
    if isinstance(value, str) and len(value) > LONGEST_TEXT:
        return value[: LONGEST_TEXT - 1] + "…"
    # Excel would show an empty value as 0.
    return "" if value is None else value


Assessments = Annotated[Rows | Range, "The answers with their headers, such as Assessments!A:Z."]
Items = Annotated[Rows | Range, "The items with their headers, such as Items!A:N."]
Experts = Annotated[Rows | Range, "The experts with their headers, such as Experts!A:E."]
Settings = Annotated[Rows | Range, "The settings and decision makers, such as Settings!A:F."]
Quantities = Annotated[Rows | Range, "The quantities with their headers, such as Quantities!A:E."]
Dependence = Annotated[Rows | Range, "The dependences with their headers, such as Dependence!A:E."]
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
    ranges = Ranges(assessments, items, experts, settings, options)
    maker, id_ = ranges.decision_maker(dm), one_text(item, "item")
    return in_shape(maker.cdf(id_, item_values(value, id_, maker, ranges.results().study)))


@cell_function
def CM_MEAN(
    item: Item,
    assessments: Assessments,
    items: Items,
    experts: Experts,
    settings: Settings,
    dm: Maker = None,
    options: Options = None,
) -> Shown:
    """An item's exact mean, by the first or the named decision maker. It includes the tails,
    which come from the overshoot, not from the experts."""
    ranges = Ranges(assessments, items, experts, settings, options, minds_shares=True)
    return ranges.curve(item, dm).mean


@cell_function
def CM_SD(
    item: Item,
    assessments: Assessments,
    items: Items,
    experts: Experts,
    settings: Settings,
    dm: Maker = None,
    options: Options = None,
) -> Shown:
    """An item's exact standard deviation, by the first or the named decision maker. It owes much
    to the tails, which come from the overshoot, not from the experts."""
    ranges = Ranges(assessments, items, experts, settings, options, minds_shares=True)
    return ranges.curve(item, dm).sd


@cell_function
def CM_SAMPLE(
    draws: Annotated[Rows, "How many draws, such as 1000."],
    assessments: Assessments,
    items: Items,
    experts: Experts,
    settings: Settings,
    quantities: Quantities,
    dependence: Dependence,
    ids: Annotated[Rows | None, "The targets and quantities to show. The default is all."] = None,
    dm: Maker = None,
    options: Options = None,
) -> Shown:
    """A table of joint draws of the targets and quantities, which the setting seed repeats. Values
    beyond the experts' outer levels come from the overshoot, not from the experts."""
    further = quantities, dependence
    ranges = Ranges(assessments, items, experts, settings, options, further, minds_shares=True)
    header, *rows = ranges.sample(draws, ids, dm)
    return [list(map(_fitting, header)), *rows]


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
