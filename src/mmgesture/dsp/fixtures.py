"""Telling a room's own points from those of a hand that crosses the beam, with no Doppler shift."""

import math
from collections import deque

import numpy as np

from mmgesture.arrays import Floats

_MEMORY_S = 0.6
_SAME_PLACE_M, _SAME_ANGLE = 0.02, 0.04  # a firmware's angles come in steps of about 2 degrees
_MOST_STILL = 256


class FixtureFilter:
    """Call it with each frame's (point, POINT_COLUMNS) in turn. It leaves out the points at rest
    where most recent frames had one too, and in the first frame all that are at rest.
    """

    def __init__(self, frame_period_s: float) -> None:
        self._recent: deque[Floats] = deque(maxlen=max(math.ceil(_MEMORY_S / frame_period_s), 2))

    def __call__(self, points: Floats) -> Floats:
        points = points[points[:, 1] > 0]  # early firmware gives 0 where it finds no direction
        is_kept = points[:, 3] != 0
        still = np.flatnonzero(~is_kept)[:_MOST_STILL]
        places_m = points[still, :2]
        if len(still) and self._recent:
            reach_m = _SAME_PLACE_M + _SAME_ANGLE * np.hypot(*places_m.T)
            earlier_m = np.concatenate(self._recent)
            is_near = np.hypot(*(places_m[:, None] - earlier_m).T) < reach_m
            frames = np.repeat(np.arange(len(self._recent)), list(map(len, self._recent)))
            seen = (np.equal.outer(np.arange(len(self._recent)), frames) @ is_near).sum(axis=0)
            is_kept[still] = 2 * seen < len(self._recent)
        self._recent.append(places_m)
        return np.asarray(points[is_kept])
