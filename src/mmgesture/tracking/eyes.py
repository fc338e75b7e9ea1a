"""One radar's part in tracking: what it sees, and where it stands if the rig does not say."""

import math
from dataclasses import dataclass

import numpy as np

from mmgesture.arrays import Array, Floats
from mmgesture.radar.point_radar import PointRadar
from mmgesture.radar.pose import turn
from mmgesture.radar.rig import Rig
from mmgesture.tracking.echoes import angle_axes
from mmgesture.tracking.kalman import View

_USUAL_BIN_MPS = 0.12
_SAME_PLACE_M = 0.15
_MOST_GUESSES = 12
_FIRMEST = 30.0  # about ten seconds of a moving hand; older votes fade


@dataclass
class _Guess:
    position_m: Floats
    weight: float


class Eye:
    def __init__(self, rig: Rig, index: int) -> None:
        radar, pose = rig.radars[index], rig.poses[index]
        self.index, self.radar, self.is_placed = index, radar, pose.is_placed
        # Without its settings, a radar's speeds are taken not to wrap round.
        span_mps, bin_mps, slots = 1e3, _USUAL_BIN_MPS, 1
        if settings := radar.settings:
            span_mps, slots = 2 * settings.max_velocity_mps, settings.tx_count
            bin_mps = settings.velocity_resolution_mps
        # A firmware's speeds are whole bins.
        self.rounding_mps = bin_mps / 12**0.5 if isinstance(radar, PointRadar) else 0.0
        self.view = View(pose.position_m, pose.axes, *angle_axes(radar), span_mps, bin_mps, slots)
        self.sees_height = bool(max(np.abs(pose.axes[::2, 2]) * angle_axes(radar)) > 0.5)
        level = turn(0, pose.pitch_deg, pose.roll_deg)
        self.sees_azimuth = bool(max(np.abs(level[::2, 0]) * angle_axes(radar)) > 0.7)
        self.rise = 0.0  # how freely hands are taken to move up and down
        self.start_s = self.sighted_s = -math.inf  # of its latest frame, and the latest to see
        self.rays_m: Floats = np.empty((0, 3))  # to that frame's sightings
        self.speeds_mps = np.empty(0)
        self._guesses: list[_Guess] = []

    @property
    def middle_s(self) -> float:
        return self.start_s + self.radar.active_time_s / 2

    @property
    def is_located(self) -> bool:
        return self.is_placed or bool(self._guesses)

    def rays(self, echoes: Array) -> Floats:
        """(echo or sighting, xyz) from the radar, in the rig's axes."""
        x, z = echoes["sine_x"], echoes["sine_z"]
        local = np.array([x, np.sqrt(np.maximum(1 - x * x - z * z, 0.01)), z]) * echoes["range_m"]
        return np.asarray(local.T @ self.view.axes)

    def locate(self, other: Eye) -> float:
        """Two radars that see one thing are apart by the difference of their rays. Each pairing
        of their nearest sightings votes, and wrong pairings scatter. Returns how far it moved.
        """
        for ray_m, speed_mps in zip(self.rays_m[:2], self.speeds_mps, strict=False):
            for seen_m, seen_mps in zip(other.rays_m[:2], other.speeds_mps, strict=False):
                weight = min(speed_mps, seen_mps, 0.3) + 0.003
                self._vote(other.view.position_m + seen_m - ray_m, weight)
        if not self._guesses:
            return 0.0
        before_m = self.view.position_m.tolist()
        self.view.position_m[:2] = self._guesses[0].position_m[:2]
        # A pitched radar looks along its own height, more or less.
        if (self.sees_height and other.sees_height) or abs(self.view.axes[1, 2]) > 0.1:
            self.view.position_m[2] = self._guesses[0].position_m[2]
        return math.dist(before_m, self.view.position_m)

    def _vote(self, position_m: Floats, weight: float) -> None:
        level_m = position_m[:2].tolist()
        for guess in self._guesses:
            if math.dist(level_m, guess.position_m[:2]) < _SAME_PLACE_M:
                guess.weight = min(guess.weight + weight, _FIRMEST)
                guess.position_m += (position_m - guess.position_m) * (weight / guess.weight)
                break
        else:
            self._guesses[_MOST_GUESSES - 1 :] = [_Guess(position_m, weight)]
        self._guesses.sort(key=lambda guess: -guess.weight)
