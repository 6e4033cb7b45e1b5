"""What the result objects share: columns of NumPy arrays that become DataFrames on demand."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import pandas as pd


def data_frame(
    columns: Mapping[Any, Any], index: Sequence[Any] | None = None, name: str | None = None
) -> "pd.DataFrame":
    """pandas loads only here, since commands and clicks do without it."""
    import pandas as pd

    labels = None if index is None else pd.Index(index, name=name)
    return pd.DataFrame(columns, index=labels)
