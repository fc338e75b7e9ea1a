"""The dual-radar paper's chain (Mao et al., Sensors 2023), with nothing added."""

import math
from collections.abc import Iterable, Iterator
from typing import NamedTuple, cast

import numpy as np
from scipy import ndimage

from mmgesture.arrays import Floats, Mask
from mmgesture.dsp.points import PointDetector, Points
from mmgesture.radar.frames import AdcFrame, Frame, checked
from mmgesture.radar.radar import Radar
from mmgesture.radar.rig import Rig
from mmgesture.tracking.tracker import HandState

_CFAR_FACTOR, _CHANNELS = 4.0, 12
_LEAST_SINE = 0.03  # rays that are closer to parallel than this count as one


def neighbouring_points(points: Points) -> Mask:
    """Algorithm 1: the points that are 4-connected to the strongest one at the nearest range."""
    cells = points.range_bin - points.range_bin.min(), points.doppler_bin - points.doppler_bin.min()
    detected = np.zeros([axis.max() + 1 for axis in cells], bool)
    detected[cells] = True
    regions = ndimage.label(detected)[0][cells]
    return np.asarray(regions == regions[np.argmax(points.power * (cells[0] == 0))])


def synthesise_velocity(radial_mps: Floats, azimuth_deg: Floats) -> Floats:
    """Equations 20 to 24: (vx, vy) from each radar's speed, and its azimuth plus its yaw."""
    rays = np.column_stack([np.sin(np.radians(azimuth_deg)), np.cos(np.radians(azimuth_deg))])
    return np.asarray(np.linalg.lstsq(rays, radial_mps, rcond=_LEAST_SINE / 2)[0])


def _usual_factor(radar: Radar) -> float:
    """Noise that is averaged over fewer channels than the paper's spreads more."""
    return _CFAR_FACTOR * max(_CHANNELS / len(radar.channel_factors), 1)


class _Target(NamedTuple):
    start_s: float
    range_m: float
    velocity_mps: float
    azimuth_deg: float


class PaperTracker:
    """One vector for each set of frames, which it takes to be simultaneous, as the paper does."""

    def __init__(self, rig: Rig, *, cfar_factor: float | None = None) -> None:
        self.rig = rig
        self._detectors = [
            PointDetector(radar, factor=cfar_factor or _usual_factor(radar))
            for radar in rig.raw_radars
        ]
        self._targets = [_Target(-math.inf, math.nan, 0.0, math.nan)] * len(rig.radars)
        self._due_s = self.time_s = -math.inf

    @property
    def positions_m(self) -> Floats:
        return self.rig.positions_m

    def push(self, frame: Frame) -> list[HandState]:
        frame = self.rig.own(frame)
        index = frame.radar_index
        points = self._detectors[index](cast(AdcFrame, frame))
        # A hand that is not seen has no speed along this ray, and is where it was.
        target = self._targets[index]._replace(start_s=frame.time_s, velocity_mps=0.0)
        if len(points):
            weights = points.power * neighbouring_points(points)
            measures = (points.range_m, points.velocity_mps, points.azimuth_deg)
            target = _Target(frame.time_s, *np.average(measures, axis=1, weights=weights))
        self._targets[index] = target

        starts_s, ranges_m, radial_mps, azimuth_deg = np.array(self._targets).T
        # Frames are paired with the nearest in time. N radars can be (N - 1) / N periods apart.
        is_set = (
            frame.time_s - starts_s.min()
            <= self.rig.frame_period_s * (1 - 1 / len(starts_s)) + 1e-6
        )
        if not is_set or frame.time_s < self._due_s:
            return []
        self._due_s = frame.time_s + 0.75 * self.rig.frame_period_s
        active_s = [radar.active_time_s for radar in self.rig.radars]
        self.time_s = float(np.mean(starts_s + np.divide(active_s, 2)))
        if np.isnan(azimuth_deg).any():
            return []
        azimuth_deg += [pose.yaw_deg for pose in self.rig.poses]
        bearing = math.radians(azimuth_deg[0])
        position_m = np.array([math.sin(bearing), math.cos(bearing), math.nan]) * ranges_m[0]
        velocity_mps = np.r_[synthesise_velocity(radial_mps, azimuth_deg), math.nan]
        unknown = np.full(3, math.nan)
        return [HandState(self.time_s, 0, position_m, velocity_mps, unknown, unknown)]

    def run(self, frames: Iterable[Frame]) -> Iterator[HandState]:
        frames = checked(frames)
        if getattr(frames, "given_rig", None) == self.rig:
            self.rig = getattr(frames, "rig")  # noqa: B009 - with the poses that were found
        return (state for frame in frames for state in self.push(frame))
