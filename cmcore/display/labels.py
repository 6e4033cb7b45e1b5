"""Labels for the points of a scatter plot that cover neither each other nor a point."""

import math
from collections.abc import Iterator, Sequence

import numpy as np
from matplotlib import rcParams
from matplotlib.axes import Axes

from cmcore.display.style import FAINT, INK
from cmcore.display.text import LITERAL, width_in_ems

# In points. A label beyond the first reach gets a line to its point.
_REACHES = (6, 13, 22, 34)
_MARKER_RADIUS = 4
_ANGLES = (0, 180, 90, 270, 45, 315, 135, 225)
_LEADER = {"arrowstyle": "-", "color": FAINT, "linewidth": 0.6, "shrinkA": 0, "shrinkB": 3}


def label_points(ax: Axes, points: np.ndarray, labels: Sequence[str], line_at: float) -> int:
    """Place each in turn, clear of a level line too, and return how many found no room."""
    to_points = 72 / ax.figure.dpi
    centres = ax.transData.transform(points) * to_points
    frame = np.array(ax.bbox.extents) * to_points
    size = 0.9 * rcParams["font.size"]
    taken = np.hstack([centres - _MARKER_RADIUS, centres + _MARKER_RADIUS])
    line = ax.transData.transform((0, line_at))[1] * to_points
    unplaced = 0
    for point, centre, text in zip(points, centres, labels, strict=True):
        if not text:
            continue
        half = np.array([width_in_ems(text), 1.15]) * size / 2
        places = _places(centre, half, frame, line)
        if not (room := next((p for p in places if _is_clear(*p, half, centre, taken)), None)):
            unplaced += 1
            continue
        reach, middle = room
        taken = np.vstack([taken, np.r_[middle - half, middle + half]])
        leader = {**_LEADER} if reach > _REACHES[0] else None
        if leader:
            taken = np.vstack([taken, np.tile(_along(centre, middle, reach), 2)])
        ax.annotate(
            text,
            tuple(point),
            tuple(middle - centre),
            textcoords="offset points",
            arrowprops=leader,
            **{"ha": "center", "va": "center", "fontsize": size, "color": INK, **LITERAL},
        )
    return unplaced


def _places(
    centre: np.ndarray, half: np.ndarray, frame: np.ndarray, line: float
) -> Iterator[tuple[int, np.ndarray]]:
    """The reach and the middle of each place for a label, the nearest first."""
    for reach in _REACHES:
        for angle in map(math.radians, _ANGLES):
            direction = np.array([math.cos(angle), math.sin(angle)]).round(3)
            middle = centre + direction * reach + np.sign(direction) * half
            inside = (middle - half >= frame[:2]).all() and (middle + half <= frame[2:]).all()
            if inside and abs(middle[1] - line) > half[1]:
                yield reach, middle


def _is_clear(
    reach: int, middle: np.ndarray, half: np.ndarray, centre: np.ndarray, taken: np.ndarray
) -> bool:
    others = taken[np.abs((taken[:, :2] + taken[:, 2:]) / 2 - centre).max(axis=1) > 1]
    if reach == _REACHES[0]:
        # With no line to its point, it must not seem to belong to another.
        return not _overlaps(middle, half + 2, others)
    spots = _along(centre, middle, reach)
    return not _overlaps(middle, half, others) and not any(_overlaps(s, 0, others) for s in spots)


def _along(centre: np.ndarray, middle: np.ndarray, reach: int) -> np.ndarray:
    """Spots on the line from a point to its label."""
    step = (middle - centre) / np.hypot(*(middle - centre))
    return centre + np.arange(_REACHES[0], reach + 1, 3)[:, None] * step


def _overlaps(middle: np.ndarray, half: np.ndarray | float, boxes: np.ndarray) -> bool:
    return bool(((middle - half < boxes[:, 2:]) & (middle + half > boxes[:, :2])).all(axis=1).any())
