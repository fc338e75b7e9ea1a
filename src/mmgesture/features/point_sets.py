"""A frame's points as a set of fixed size, laid out as maps of (channel, slot, 1)."""

import numpy as np

from mmgesture.arrays import Floats
from mmgesture.dsp.fixtures import FixtureFilter

SLOTS = 32
CHANNELS = ("present", "x_m", "y_m", "z_m", "velocity_mps", "strength", "crowd")
_REACH_M, _FASTEST_MPS = 8.0, 8.0  # nothing beyond these is an arm
CROWDED = 64


class PointSets:
    """Call it with each frame's (point, POINT_COLUMNS) in turn.

    Few points are repeated and many are thinned, so that any part of the slots is a fair sample.
    Strength is a rank within the frame, since no two firmwares count levels alike.
    """

    def __init__(self, frame_period_s: float) -> None:
        self._filter = FixtureFilter(frame_period_s)

    def __call__(self, points: Floats) -> Floats:
        is_arm = (np.abs(points[:, :3]).max(axis=1, initial=0) < _REACH_M) & ~(
            np.abs(points[:, 3]) > _FASTEST_MPS
        )
        points = np.nan_to_num(self._filter(points[is_arm]))
        slots = np.zeros((len(CHANNELS), SLOTS, 1), np.float16)
        if count := len(points):
            levels = np.sort(points[:, 4])
            chosen = points[np.lexsort(points.T)[np.arange(SLOTS) * count // SLOTS]]
            ranks = sum(np.searchsorted(levels, chosen[:, 4], side) for side in ("left", "right"))
            slots[0], slots[1:5, :, 0], slots[5, :, 0] = 1, chosen[:, :4].T, ranks / (2 * count)
            slots[6] = np.log1p(count) / np.log1p(CROWDED)
        return slots
