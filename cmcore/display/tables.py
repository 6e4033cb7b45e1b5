"""The shapes that every result takes, and the columns that several share."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

if TYPE_CHECKING:
    import pandas as pd


# Plain Python values only. None is an empty cell; there is no NaN or infinity.
Value = str | int | float | None

# text: stays text. count: a whole number. probability: may be as small as 1e-18.
# score: about 0 to 10. share: 0 to 1, shown as a percentage. value: in an item's own unit.
Kind = Literal["text", "count", "probability", "score", "share", "value"]


@dataclass(frozen=True)
class Column:
    """`key` names it in Python and JSON, `header` everywhere people read it."""

    key: str
    header: str
    kind: Kind


@dataclass(frozen=True)
class Table:
    """`key` names it in JSON. `emphasis` lists the rows to stand out, such as decision makers."""

    key: str
    title: str
    columns: Sequence[Column]
    rows: Sequence[Sequence[Value]]
    emphasis: Sequence[int] = ()


@dataclass(frozen=True)
class ResultSheet:
    """`note` says in a few sentences how to read the tables, which stand one below the other."""

    name: str
    title: str
    note: str
    tables: Sequence[Table]


CALIBRATION = Column("calibration", "Calibration", "probability")
INFORMATION_ALL = Column("information_all", "Information (all)", "score")
INFORMATION_SEED = Column("information_seed", "Information (seeds)", "score")
COMBINED = Column("combined", "Combined", "probability")
ALPHA = Column("alpha", "Alpha", "probability")
EXPERT = Column("expert", "Expert", "text")
ITEM = Column("item", "Item", "text")
DECISION_MAKER = Column("decision_maker", "Decision maker", "text")


def plain_values(numbers: Any) -> Any:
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
        cells if column.kind == "text" else plain_values(cells) for column, cells in columns
    ]
    rows = list(zip(*values, strict=True))
    return Table(key, title, [column for column, _ in columns], rows, emphasis)


def data_frame(
    columns: Mapping[Any, Any], index: Sequence[Any] | None = None, name: str | None = None
) -> "pd.DataFrame":
    """pandas loads only here, since commands and clicks do without it."""
    import pandas as pd

    labels = None if index is None else pd.Index(index, name=name)
    return pd.DataFrame(columns, index=labels)
