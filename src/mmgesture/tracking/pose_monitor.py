"""Whether the movement bears out a rig's poses, judged frame by frame until it is clear.

The limits lie above the leads that sound rigs reach in `benchmarks/rig_checks.py`.
"""

import cmath
import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from mmgesture.arrays import Array, Floats
from mmgesture.radar.pose import Pose
from mmgesture.radar.rig import Rig
from mmgesture.tracking.dead_reckoning import HALF_WINDOW, STEP_S, follow, no_paths
from mmgesture.tracking.eyes import Eye
from mmgesture.tracking.pose_scores import (
    AGAINST,
    FAR_DEG,
    FOR_YAW,
    MOST_LAG,
    TURNS_DEG,
    place_lead,
    score_displacements,
    score_places,
    summarise,
)

_EVERY, _DELAY, _MOST_LATE = 3, HALF_WINDOW + MOST_LAG + 2, 20  # in steps
_LIKELY_DEG = 100.0  # the largest mistake in a yaw
_MEMORY_S, _LEVEL_M = 60.0, 0.15
# Another pose is the best of many, so only a share of its score counts. It must then lead by so
# much: on displacements, with the rig's position too, if it is the rig's yaw with the other sign,
# and if the rig's yaw would put the radars in one spot.
_SHARE, _LEAD, _POSE_LEAD, _SIGN_LEAD, _ONE_SPOT_LEAD = 0.85, 15.0, 20.0, 8.5, 6.0
_PLACE_LEAD = 3.0  # on places
_SURE_LEAD = 30.0  # of the rig's pose, after which nothing more is scored
_ONE_SPOT_M, _WIDEST_DEG = 0.2, 66.0  # the second is between a usual rig's rays


class PoseMonitor:
    """Compares each later radar with the first. `wrong` has the poses that the rig's lost to."""

    def __init__(self, rig: Rig, eyes: Sequence[Eye]) -> None:
        self._paths, self._due = list(no_paths(len(eyes))), -math.inf
        self._pairs = [
            _Pair(eyes[0], eye, rig.poses[eye.index])
            for eye in eyes[1:]
            if eyes[0].sees_azimuth and eye.sees_azimuth
        ]
        self._open = list(self._pairs)
        # A radar without elevation sees a raised hand at its slant range, so then all must.
        is_level = np.ptp(rig.positions_m[:, 2]) < _LEVEL_M
        is_slant = bool(is_level and not all(eye.sees_height for eye in eyes))
        self._slants = [cmath.rect(is_slant, math.radians(pose.yaw_deg)) for pose in rig.poses]
        self.wrong: dict[int, Pose] = {}

    @property
    def is_settled(self) -> bool:
        return bool(self.wrong) or not self._open

    @property
    def score(self) -> float:
        """Of the best poses. It is highest with the right clocks."""
        return sum(float(pair.moves[FOR_YAW].max()) for pair in self._pairs)

    def push(self, eye: Eye, start_s: float, sightings: Array, rays_m: Floats) -> None:
        """Frames' sightings, in time order."""
        if self.is_settled or not len(sightings):
            return
        paths = self._paths
        limits = eye.view.span_mps, eye.radar.frame_period_s
        follow(paths[eye.index], sightings, rays_m, self._slants[eye.index], *limits)
        latest = math.floor(start_s / STEP_S) - _DELAY
        self._due = max(self._due, latest - _MOST_LATE)
        while self._due <= latest:
            middle, self._due = int(self._due), self._due + _EVERY
            for pair in tuple(self._open):
                pair.add(paths[0], paths[pair.index], middle)
                if pair.is_wrong:
                    self.wrong[pair.index] = pair.best_pose()
                elif pair.is_right:
                    self._open.remove(pair)


class _Pair:
    def __init__(self, first: Eye, other: Eye, pose: Pose) -> None:
        self.index, self._pose = other.index, pose
        self._rounding_mps = first.rounding_mps, other.rounding_mps
        # Where the rig puts it, and where it would seem to be if the two were swapped.
        position_m = complex(pose.y_m or 0, pose.x_m or 0)
        swapped_m = -position_m * cmath.rect(1, -math.radians(pose.yaw_deg))
        self._positions_m = np.array([position_m, swapped_m])
        # Either a wrong sign or a swap negates the yaw.
        self._is_negated = np.abs((TURNS_DEG + 2 * pose.yaw_deg + 180) % 360 - 180) <= 12
        self._is_possible = np.array([np.abs(TURNS_DEG) <= _LIKELY_DEG, self._is_negated])
        self.moves = np.zeros((3, 2 * MOST_LAG + 1, len(TURNS_DEG)))
        self._places, self._sums = np.zeros((2, len(TURNS_DEG))), np.zeros(3, complex)
        self.is_wrong = self.is_right = False
        self._faded_s = -math.inf

    def add(self, first: Array, other: Array, middle: int) -> None:
        """Score the window about a step, and judge."""
        # Slight biases must not add up over hours.
        if (age_s := middle * STEP_S - self._faded_s) > 1:
            self._faded_s = middle * STEP_S
            for scores in (self.moves, self._places, self._sums):
                scores *= math.exp(-age_s / _MEMORY_S)
        if score_displacements(
            first, other, middle, self._positions_m[0], self._rounding_mps, self.moves, self._sums
        ):
            self._judge_displacements()
        if self._pose.is_placed and score_places(
            first, other, middle, self._positions_m, self._places
        ):
            self.is_wrong |= place_lead(self._places, self._is_possible) > _PLACE_LEAD

    def _judge_displacements(self) -> None:
        best, against, for_yaw, for_pose, far = summarise(self.moves)
        is_negated = bool(self._is_negated[best] and abs(TURNS_DEG[best]) > FAR_DEG)
        own, lead = for_pose if self._pose.is_placed else for_yaw, _SHARE * against - for_yaw
        # Two hands that cross can look like one, seen by radars that face each other.
        limit = _LEAD if abs(TURNS_DEG[best]) <= _LIKELY_DEG else 3 * _LEAD
        if not self._pose.is_placed:
            is_one_spot = math.hypot(abs(self._seen_at(0)), self._pose.z_m) < _ONE_SPOT_M
            is_one_spot &= bool(abs(TURNS_DEG[best]) <= _WIDEST_DEG)
            self.is_wrong = lead > (_ONE_SPOT_LEAD if is_one_spot else limit)
        elif place_lead(self._places, self._is_possible) < -_PLACE_LEAD / 2:
            self.is_wrong = lead > 2 * _LEAD  # the places speak for the rig
        else:
            self.is_wrong = lead > limit or _SHARE * against - for_pose > _POSE_LEAD
        self.is_wrong |= is_negated and lead > _SIGN_LEAD
        self.is_right = _SHARE * own - far > _SURE_LEAD

    def best_pose(self) -> Pose:
        """Good to about ten degrees. The rig's position, or the swapped one, is kept if it fits."""
        moves, places = self.moves[AGAINST].max(axis=0), self._places * self._is_possible
        row, at = np.unravel_index(np.argmax((3 * places + moves) * (places > 1)), places.shape)
        if places[row, at] > 1 and moves[at] > _SHARE * moves.max() - _SIGN_LEAD:
            turn_deg, position_m = TURNS_DEG[at], self._positions_m[row]
        else:
            turn_deg = TURNS_DEG[moves.argmax()]
            position_m = self._seen_at(turn_deg)
        turned = replace(self._pose, yaw_deg=(self._pose.yaw_deg + turn_deg + 180) % 360 - 180)
        return turned.moved_to(np.array([position_m.imag, position_m.real, self._pose.z_m]))

    def _seen_at(self, turn_deg: float) -> complex:
        """Where the radar must stand, if it is so turned, for both to have seen one hand."""
        our_m, their_m, weight = self._sums.tolist()
        return complex(our_m - their_m * cmath.rect(1, math.radians(turn_deg))) / (weight or 1)
