"""Labels for the points of a scatter plot that cover neither each other nor a point.

`place_labels` is the geometry, for figures and for the Explorer alike. `label_points` draws its
result with matplotlib, which is imported only there: a click in Excel must not wait for it.
"""

import math
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# Lengths are in points or pixels. A box is (left, bottom, right, top).

# From a marker's edge to its label: beside it, or further off with a leader line to it.
_GAP, _LEADER_GAPS = 2, (9, 18, 30)
# In order of preference: right, left, above, below, then the diagonals.
_DIRECTIONS = np.array(
    [
        (math.cos(angle), math.sin(angle))
        for angle in map(math.radians, (0, 180, 90, 270, 45, 315, 135, 225))
    ]
).round(3)


class Placement(NamedTuple):
    centre: np.ndarray
    has_leader: bool


def place_labels(
    points: np.ndarray,
    sizes: np.ndarray,
    frame: Sequence[float],
    line_at: float,
    *,
    marker_radius: float,
    leaders: bool,
) -> list[Placement | None]:
    """The nearest free place for each point's label, or None. Earlier points choose first.

    `points` holds rows of (x, y), and `sizes` the labels' (width, height); a width of 0 is no
    label. Labels stay inside the box `frame` and off a horizontal line at the height `line_at`.
    """
    markers = _box(points, marker_radius)
    drawn = np.empty((0, 4))  # the labels so far, and their leaders
    reaches = [marker_radius + gap for gap in (_GAP, *(_LEADER_GAPS if leaders else ()))]
    placements: list[Placement | None] = [None] * len(points)
    for n in np.flatnonzero(sizes[:, 0]):
        point, half = points[n], sizes[n] / 2
        # Markers that coincide with this one cannot be told from it, so they are not in the way.
        is_other = np.abs(points - point).max(axis=1) > 1
        obstacles = np.vstack([markers[is_other], drawn])
        for reach, centre in _candidates(point, half, reaches, frame, line_at):
            boxes = _box(centre, half)[None]
            if has_leader := reach > reaches[0]:
                boxes = np.vstack([boxes, _leader(point, centre, reaches[0], reach)])
            # Without a leader, a label needs space around it, or it may seem another point's.
            needed = boxes if has_leader else _box(centre, half + _GAP)[None]
            if not _any_overlap(needed, obstacles):
                placements[n] = Placement(centre, has_leader)
                drawn = np.vstack([drawn, boxes])
                break
    return placements


def _candidates(
    point: np.ndarray,
    half: np.ndarray,
    reaches: Sequence[float],
    frame: Sequence[float],
    line_at: float,
) -> Iterator[tuple[float, np.ndarray]]:
    """Each place inside the frame and off the line: its distance from the point, and its centre."""
    for reach in reaches:
        centres = point + _DIRECTIONS * reach + np.sign(_DIRECTIONS) * half
        inside = ((centres - half >= frame[:2]) & (centres + half <= frame[2:])).all(axis=1)
        for centre in centres[inside & (np.abs(centres[:, 1] - line_at) > half[1])]:
            yield reach, centre


def _leader(point: np.ndarray, centre: np.ndarray, start: float, stop: float) -> np.ndarray:
    """The line from a point towards its label, as a row of boxes of no size."""
    direction = (centre - point) / np.hypot(*(centre - point))
    return _box(point + np.arange(start, stop + 1, 3)[:, None] * direction, 0)


def _box(centre: np.ndarray, half: np.ndarray | float) -> np.ndarray:
    return np.concatenate([centre - half, centre + half], axis=-1)


def _any_overlap(boxes: np.ndarray, others: np.ndarray) -> bool:
    low, high = boxes[:, None, :2], boxes[:, None, 2:]
    return bool(((low < others[:, 2:]) & (high > others[:, :2])).all(axis=2).any())


def label_points(ax: "Axes", points: np.ndarray, labels: Sequence[str], line_at: float) -> int:
    """Label points given in data coordinates, and return how many labels found no room."""
    from matplotlib import rcParams

    from cmcore.display.style import FAINT, INK
    from cmcore.display.text import LITERAL, width_in_ems

    scale = 72 / ax.figure.dpi
    positions = ax.transData.transform(points) * scale
    size = 0.9 * rcParams["font.size"]
    placements = place_labels(
        positions,
        np.array([(width_in_ems(text), 1.15) for text in labels]).reshape(-1, 2) * size,
        [edge * scale for edge in ax.bbox.extents],
        ax.transData.transform((0, line_at))[1] * scale,
        marker_radius=4,
        leaders=True,
    )
    leader = {"arrowstyle": "-", "color": FAINT, "linewidth": 0.6, "shrinkA": 0, "shrinkB": 3}
    for text, point, position, placed in zip(labels, points, positions, placements, strict=True):
        if placed:
            ax.annotate(
                text,
                tuple(point),
                tuple(placed.centre - position),
                textcoords="offset points",
                # It lies inside the frame, so the layout need not measure it.
                in_layout=False,
                arrowprops=dict(leader) if placed.has_leader else None,
                **{"ha": "center", "va": "center", "fontsize": size, "color": INK, **LITERAL},
            )
    return sum(map(bool, labels)) - sum(map(bool, placements))
