"""The shapes that results take: tables on sheets, and the sections of a report."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from decimal import Decimal
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes

    from cmcore.display.graph import Graph
    from cmcore.study.study import Item

# The widths of a figure, in inches.
WHOLE, HALF = 7.2, 3.56

# Plain Python values only. None is an empty cell; there is no NaN or infinity.
Value = str | int | float | None

# text: stays text. count: a whole number. probability: may be as small as 1e-18.
# score: about 0 to 10. share: 0 to 1, shown as a percentage. value: in an item's own unit.
# chance: a percentage that may be tiny. error: a sampling error, as a percentage.
# bar: a share, drawn on a sheet as a bar.
Kind = Literal["text", "count", "probability", "score", "share", "value", "chance", "error", "bar"]


class Percentage(float):
    """A number that its cell shows as a percentage: 0.05 for 5%."""

    @property
    def points(self) -> float:
        """The number before the sign: 7.0 for 7%, where 100 * 0.07 is 7.000000000000001."""
        # A spreadsheet shows no more than 15 digits.
        return float(Decimal(f"{self:.15g}").scaleb(2))


@dataclass(frozen=True)
class Column:
    """`key` names it in Python and JSON, `header` everywhere people read it.

    How it is laid out does not make it another column.
    """

    key: str
    header: str
    kind: Kind
    # Text to copy, not to read, stays on one line of a sheet.
    wraps: bool = field(default=True, compare=False)
    # On a sheet, in characters.
    widest: float = field(default=60, compare=False)


@dataclass(frozen=True)
class Table:
    """`key` names it in JSON. `emphasis` lists the rows to stand out, such as decision makers.

    `decimals` are those worth showing of each row's values, if not all; -1 is to the nearest 10.
    """

    key: str
    title: str
    columns: Sequence[Column]
    rows: Sequence[Sequence[Value]]
    emphasis: Sequence[int] = ()
    decimals: Sequence[int] = ()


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
QUESTION = Column("question", "Question", "text", widest=46)
UNIT = Column("unit", "Unit", "text")
DECISION_MAKER = Column("decision_maker", "Decision maker", "text")


@dataclass(frozen=True)
class Drawing:
    """A figure of a report: described first, so that its name is known, and drawn on demand.

    `panels` stand side by side; each draws on the axes that it is given as `ax`. A figure
    of plain lines and markers is far quicker to draw if it has `graphs` in their place.
    """

    name: str
    caption: str
    panels: Sequence[Callable[..., "Axes"]]
    height: float
    width: float = WHOLE
    graphs: Callable[[], Sequence["Graph"]] | None = None

    @property
    def is_half(self) -> bool:
        return self.width == HALF


@dataclass(frozen=True)
class Findings:
    """A list that stands out. `leads`, if any, are the bold words before each of the sentences."""

    sentences: Sequence[str]
    leads: Sequence[str] = ()

    @property
    def points(self) -> list[tuple[str, str]]:
        return list(zip(self.leads or [""] * len(self.sentences), self.sentences, strict=True))


# Text is a paragraph.
Part = str | Findings | Table | Drawing


@dataclass(frozen=True)
class Section:
    title: str
    parts: Sequence[Part]


def plain_values(numbers: Any) -> Any:
    """Python numbers in nested lists, with None for what is not finite."""
    values = np.asarray(numbers).astype(object)
    values[~np.isfinite(numbers)] = None
    return values.tolist()


def as_shown(item: "Item", values: Iterable[float | None]) -> list[float | None]:
    """An item's values, marked as percentages if that is how its own cells showed them."""
    if not item.shown_as_percent:
        return list(values)
    return [None if value is None else Percentage(value) for value in values]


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


def without_columns(table: Table, *keys: str) -> Table:
    kept = [n for n, column in enumerate(table.columns) if column.key not in keys]
    rows = [[row[n] for n in kept] for row in table.rows]
    return replace(table, columns=[table.columns[n] for n in kept], rows=rows)


def data_frame(
    columns: Mapping[Any, Any], index: Sequence[Any] | None = None, name: str | None = None
) -> "pd.DataFrame":
    """pandas loads only here, since commands and clicks do without it."""
    import pandas as pd

    labels = None if index is None else pd.Index(index, name=name)
    return pd.DataFrame(columns, index=labels)
