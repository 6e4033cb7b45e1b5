"""Labels for the points of a scatter plot that cover neither each other nor a point."""

import math
from collections.abc import Sequence

import numpy as np
from matplotlib import rcParams
from matplotlib.axes import Axes

from cmcore.plot.style import FAINT
from cmcore.plot.text import LITERAL, width_in_ems

# In points. A label beyond the first reach gets a line to its point.
_REACHES = (7, 16, 26)
_MARKER_RADIUS = 4
_ANGLES = (0, 180, 90, 270, 45, 315, 135, 225)
_LEADER = {"arrowstyle": "-", "color": FAINT, "linewidth": 0.6, "shrinkA": 0, "shrinkB": 3}


def label_points(ax: Axes, points: np.ndarray, labels: Sequence[tuple[str, str]]) -> int:
    """Place each (text, colour) in turn, and return how many found no room. Set limits first."""
    to_points = 72 / ax.figure.dpi
    centres = ax.transData.transform(points) * to_points
    frame = np.array(ax.bbox.extents) * to_points
    size = 0.9 * rcParams["font.size"]
    taken = np.hstack([centres - _MARKER_RADIUS, centres + _MARKER_RADIUS])
    unplaced = 0
    for point, centre, (text, colour) in zip(points, centres, labels, strict=True):
        if not text:
            continue
        half = np.array([width_in_ems(text), 1.15]) * size / 2
        if not (room := _room(centre, half, frame, taken)):
            unplaced += 1
            continue
        reach, middle = room
        taken = np.vstack([taken, np.r_[middle - half, middle + half]])
        leader = {**_LEADER} if reach > _REACHES[0] else None
        ax.annotate(
            text,
            tuple(point),
            tuple(middle - centre),
            textcoords="offset points",
            arrowprops=leader,
            **{"ha": "center", "va": "center", "fontsize": size, "color": colour, **LITERAL},
        )
    return unplaced


def _room(
    centre: np.ndarray, half: np.ndarray, frame: np.ndarray, taken: np.ndarray
) -> tuple[int, np.ndarray] | None:
    for reach in _REACHES:
        for angle in map(math.radians, _ANGLES):
            direction = np.array([math.cos(angle), math.sin(angle)]).round(3)
            middle = centre + direction * reach + np.sign(direction) * half
            low, high = middle - half, middle + half
            inside = (low >= frame[:2]).all() and (high <= frame[2:]).all()
            if inside and not ((low < taken[:, 2:]) & (high > taken[:, :2])).all(axis=1).any():
                return reach, middle
    return None
