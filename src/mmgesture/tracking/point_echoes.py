"""A firmware's points as echoes, so that they are tracked as samples are."""

from collections.abc import Callable
from typing import Any

import numpy as np

from mmgesture.arrays import Array
from mmgesture.dsp.fixtures import FixtureFilter
from mmgesture.errors import InputError
from mmgesture.radar.frames import PointFrame
from mmgesture.radar.point_radar import PointRadar
from mmgesture.radar.radar import Radar
from mmgesture.tracking.echoes import ECHO, NEAREST_M, EchoFinder

Finder = Callable[[Any], Array]  # from a frame of its radar to records of type ECHO

_REACH_M = 4.0
_MOST_ECHOES = 256
_USUAL_SNR_DB, _FIT = 20.0, 0.8


def echo_finder(radar: Radar | PointRadar) -> Finder:
    return EchoFinder(radar) if isinstance(radar, Radar) else _PointEchoes(radar)


class _PointEchoes:
    def __init__(self, radar: PointRadar) -> None:
        self._radar, self._filter = radar, FixtureFilter(radar.frame_period_s)

    def __call__(self, frame: PointFrame) -> Array:
        if len(frame) and np.isnan(frame.points[:, 3]).all():
            raise InputError(
                "tracking needs the points' speeds. Name their column with --columns velocity=NAME."
            )
        points = self._filter(frame.points).astype(float)
        range_m = np.linalg.norm(points[:, :3], axis=1)
        near = np.argsort(range_m)[:_MOST_ECHOES]
        near = near[(range_m[near] > NEAREST_M) & (range_m[near] < _REACH_M)]
        x_m, _, z_m, velocity_mps, snr_db = points[near].T
        echoes = np.zeros(len(near), ECHO)
        echoes["time_s"], echoes["fit"] = frame.time_s + self._radar.active_time_s / 2, _FIT
        echoes["range_m"], echoes["velocity_mps"] = range_m[near], np.nan_to_num(velocity_mps)
        echoes["sine_x"], echoes["sine_z"] = x_m / range_m[near], z_m / range_m[near]
        echoes["snr"] = 10 ** (np.clip(np.nan_to_num(snr_db, nan=_USUAL_SNR_DB), 12, 90) / 10)
        return echoes
