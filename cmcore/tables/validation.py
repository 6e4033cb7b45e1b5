"""Cross-validation and the random expert test."""

from cmcore.analyses.cross_validation import MAX_EXHAUSTIVE, SAMPLES_PER_SIZE, CrossValidation
from cmcore.analyses.random_experts import STATISTICS, RandomExpertTest
from cmcore.tables import cells
from cmcore.tables.cells import table_of
from cmcore.tables.table import Column, ResultSheet, Table

_SPLITS = Column("splits", "Splits", "count")
_SKIPPED = Column("skipped", "Splits with no DM", "count")
_RATIO = Column("ratio", "Ratio", "score")
_DIFFERENCE = Column("difference", "Difference", "score")
_ERRORS = (
    Column("ratio_error", "Standard error of ratio", "score"),
    Column("difference_error", "Standard error of difference", "score"),
)
_BY_SIZE = (
    _SPLITS,
    _SKIPPED,
    _RATIO,
    _DIFFERENCE,
    Column("win_share", "Splits won", "share"),
    cells.CALIBRATION,
    Column("information", "Information", "score"),
    cells.COMBINED,
    Column("equal_calibration", "Equal: calibration", "probability"),
    Column("equal_information", "Equal: information", "score"),
    Column("equal_combined", "Equal: combined", "probability"),
)
_WORDS = {"mean": "Mean", "std": "Standard deviation of", "max": "Highest", "min": "Lowest"}


def cross_validation_summary(cv: CrossValidation) -> Table:
    row = cv.sizes.tolist().index(cv.size_nearest_80)
    labels = ["The whole study", f"Nearest to 80% training: {cv.size_nearest_80} of {cv.seeds}"]
    counts = [(c, [cv.columns[c.key].sum(), cv.columns[c.key][row]]) for c in (_SPLITS, _SKIPPED)]
    figures = [
        (column, [getattr(cv, column.key), cv.columns[column.key][row]])
        for column in (_RATIO, _DIFFERENCE, *(_ERRORS if cv.sampled else ()))
    ]
    columns = [(Column("over", "Over", "text"), labels), *counts, *figures]
    return table_of("cross_validation_summary", "Summary", columns, [0])


def cross_validation_table(cv: CrossValidation) -> Table:
    columns = [(Column("training_size", "Training size", "count"), cv.sizes)]
    columns += [(c, cv.columns[c.key]) for c in (*_BY_SIZE, *(_ERRORS if cv.sampled else ()))]
    emphasis = [cv.sizes.tolist().index(cv.size_nearest_80)]
    return table_of("cross_validation", "By training size", columns, emphasis)


def cross_validation_sheet(cv: CrossValidation) -> ResultSheet:
    note = (
        f"{cv.verdict} Weights are fitted on the training seeds and scored on the others. "
        "Ratio and difference compare the mean combined scores; for the study they are the "
        "geometric mean and the mean over the sizes."
    )
    if cv.sampled:
        note += (
            f" There are more than {MAX_EXHAUSTIVE:,} splits, so each size is sampled, "
            f"{SAMPLES_PER_SIZE:,} times at most."
        )
    tables = [cross_validation_summary(cv), cross_validation_table(cv)]
    return ResultSheet("Cross-validation", f"Cross-validation of {cv.rule.name}", note, tables)


def random_experts_table(test: RandomExpertTest) -> Table:
    names = [f"{_WORDS[name.split('_')[0]]} {name.split('_')[1]}" for name in STATISTICS]
    figures = [
        Column("real", "Real panel", "probability"),
        Column("scrambled_median", "Median of scrambles", "probability"),
        Column("share", "Scrambles outdone", "share"),
        Column("p_value", "p-value", "probability"),
    ]
    columns = [(column, test.columns[column.key]) for column in figures]
    statistic = Column("statistic", "Statistic", "text")
    return table_of("random_experts", "Random expert test", [(statistic, names), *columns], [0])


def random_experts_sheet(test: RandomExpertTest) -> ResultSheet:
    note = (
        f"{test.verdict} A scramble deals each seed's answers out anew among the experts. It is "
        "outdone when its figure is strictly below the real panel's, or above it for the lowest."
    )
    return ResultSheet("Random experts", "Random expert test", note, [random_experts_table(test)])
