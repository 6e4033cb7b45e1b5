"""Labels for the points of a scatter plot that cover neither each other nor a point.

`place_labels` is the geometry, for figures and for the Explorer alike. It needs no matplotlib,
which a click in Excel must not wait for.
"""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from cmcore.display.text import width_in_ems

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
# A label's letters, as a share of the figure's.
LABEL_SIZE = 0.9


class Placement(NamedTuple):
    centre: np.ndarray
    # Where its leader line ends, at the label.
    leader_end: np.ndarray | None


class Labels(NamedTuple):
    """Of a figure's `points`, in its own units. They stay off a line at the height `line_at`."""

    points: np.ndarray
    texts: Sequence[str]
    line_at: float

    def placed(
        self, positions: np.ndarray, frame: Sequence[float], line_at: float, font_size: float
    ) -> list[Placement | None]:
        """From where the points, the frame and the line lie on the figure."""
        sizes = np.reshape([(width_in_ems(text), 1.15) for text in self.texts], (-1, 2)) * font_size
        return place_labels(positions, sizes, frame, line_at, marker_radius=4, leaders=True)

    def remark(self, placements: Sequence[Placement | None]) -> str:
        """To end the legend with."""
        unplaced = sum(map(bool, self.texts)) - sum(map(bool, placements))
        return f"; no room for {unplaced} of the labels" if unplaced else ""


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
                end = _edge(centre, half, point) if has_leader else None
                placements[n] = Placement(centre, end)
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


def _edge(centre: np.ndarray, half: np.ndarray, towards: np.ndarray) -> np.ndarray:
    return centre + (towards - centre) / (np.abs(towards - centre) / (half + 1)).max()


def _box(centre: np.ndarray, half: np.ndarray | float) -> np.ndarray:
    return np.concatenate([centre - half, centre + half], axis=-1)


def _any_overlap(boxes: np.ndarray, others: np.ndarray) -> bool:
    low, high = boxes[:, None, :2], boxes[:, None, 2:]
    return bool(((low < others[:, 2:]) & (high > others[:, :2])).all(axis=2).any())
