"""Roughly where the hand is, from one radar alone: the nearest thing that moves."""

import numpy as np

from mmgesture.arrays import Floats
from mmgesture.dsp.points import PointDetector
from mmgesture.radar.frames import AdcFrame, RadarFrame
from mmgesture.radar.point_radar import PointRadar
from mmgesture.radar.radar import Radar

_HAND_DEPTH_M, _SLOWEST_MPS, _WEAKEST_DB = 0.12, 0.03, 25.0


class NearestMover:
    def __init__(self, radar: Radar | PointRadar) -> None:
        self._detect = PointDetector(radar) if isinstance(radar, Radar) else None
        self.sees_height = (
            bool(radar.elevation_columns) if isinstance(radar, Radar) else radar.sees_height
        )

    def __call__(self, frame: RadarFrame) -> Floats | None:
        """In the radar's axes."""
        if isinstance(frame, AdcFrame):
            assert self._detect
            points = self._detect(frame).table
        else:
            points = frame.points
        points = np.nan_to_num(points[~(np.abs(points[:, 3]) < _SLOWEST_MPS)])
        if not len(points):
            return None
        points = points[points[:, 4] >= points[:, 4].max() - _WEAKEST_DB]
        range_m = np.linalg.norm(points[:, :3], axis=1)
        return np.asarray(np.median(points[range_m < range_m.min() + _HAND_DEPTH_M, :3], axis=0))
