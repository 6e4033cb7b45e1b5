"""From arrays to the plain values of a table."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from cmcore.tables.table import Column, Table, Value

CALIBRATION = Column("calibration", "Calibration", "probability")
INFORMATION_ALL = Column("information_all", "Information (all)", "score")
INFORMATION_SEED = Column("information_seed", "Information (seeds)", "score")
COMBINED = Column("combined", "Combined", "probability")
ALPHA = Column("alpha", "Alpha", "probability")
EXPERT = Column("expert", "Expert", "text")
ITEM = Column("item", "Item", "text")
DECISION_MAKER = Column("decision_maker", "Decision maker", "text")


def plain(numbers: Any) -> Any:
    """Python numbers in nested lists, with None for what is not finite."""
    values = np.asarray(numbers).astype(object)
    values[~np.isfinite(numbers)] = None
    return values.tolist()


def table_of(
    key: str,
    title: str,
    columns: Sequence[tuple[Column, Iterable[Any]]],
    emphasis: Sequence[int] = (),
) -> Table:
    """A table from each column and its values."""
    values: list[Iterable[Value]] = [
        cells if column.kind == "text" else plain(cells) for column, cells in columns
    ]
    rows = list(zip(*values, strict=True))
    return Table(key, title, [column for column, _ in columns], rows, emphasis)
