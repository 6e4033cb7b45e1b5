"""The shapes that every result takes."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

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
