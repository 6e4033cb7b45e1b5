"""DataFrames as grids."""

from typing import Any

import pandas as pd

from cmcore.formats.grid import Grid
from cmcore.formats.reading import read_grids, sound_study
from cmcore.model.study import Study
from cmcore.sheets.inputs import ASSESSMENTS, EXPERTS, ITEMS


def read_frames(
    assessments: pd.DataFrame, items: pd.DataFrame | None, experts: pd.DataFrame | None
) -> Study:
    """Problems name cells as if each frame were a sheet, with its header in row 1."""
    frames = {ASSESSMENTS.name: assessments, ITEMS.name: items, EXPERTS.name: experts}
    grids = [Grid("", name, _rows(frame)) for name, frame in frames.items() if frame is not None]
    return sound_study(read_grids(grids))


def _rows(frame: pd.DataFrame) -> list[Any]:
    if any(name and name not in frame.columns for name in frame.index.names):
        frame = frame.reset_index()
    rows = [list(frame.columns), *frame.astype(object).to_numpy().tolist()]
    return [[_plain(cell) for cell in row] for row in rows]


def _plain(cell: Any) -> Any:
    if pd.isna(cell) is True:
        return None
    return cell.item() if hasattr(cell, "item") else cell
