"""The placing of labels, which the Explorer shares with the figures."""

import subprocess
import sys
from itertools import combinations

import numpy as np
import pytest

from cmcore.display.labels import place_labels

FRAME = (0, 0, 300, 200)


def place(points, leaders=False, line_at=-50):
    points = np.array(points, dtype=float)
    sizes = np.tile([30.0, 10.0], (len(points), 1))
    return place_labels(points, sizes, FRAME, line_at, marker_radius=4, leaders=leaders)


@pytest.mark.parametrize(
    ("points", "line_at", "centre"),
    [
        ([(100, 100)], -50, [121, 100]),
        ([(290, 100)], -50, [269, 100]),
        ([(100, 100), (141, 100)], -50, [79, 100]),
        ([(100, 100)], 100, [100, 111]),
    ],
    ids=["free", "at the frame", "beside another point", "on the line"],
)
def test_a_label_goes_to_the_right_unless_something_is_there(points, line_at, centre):
    assert place(points, line_at=line_at)[0].centre.tolist() == centre


@pytest.mark.parametrize("leaders", [False, True])
def test_in_a_crowd_labels_cover_nothing(leaders):
    points = np.random.default_rng(1).normal((150, 100), 30, (60, 2))
    placed = [label for label in place(points, leaders) if label]
    assert 5 < len(placed) < 60
    assert any(label.leader_end is not None for label in placed) == leaders
    for a, b in combinations(placed, 2):
        assert (abs(a.centre - b.centre) >= (30, 10)).any()
    for label in placed:
        assert (abs(label.centre - points) >= (19, 9)).any(axis=1).all()


def test_the_explorer_does_not_wait_for_matplotlib():
    code = "import sys, cmcore.sheets.explorer.data; sys.exit('matplotlib' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
