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
    FOR_POSE,
    FOR_YAW,
    MEASURED_DEG,
    MOST_LAG,
    TURNS_DEG,
    score_displacements,
    score_places,
)

_EVERY, _DELAY, _MOST_LATE = 3, HALF_WINDOW + MOST_LAG + 2, 20  # in steps
_MEMORY_S = 60.0
# Another pose is the best of many, so only a share of its score counts. It must then lead by so
# much: on displacements, with the rig's position too, if it is the rig's yaw with the other sign,
# and if the rig's yaw would put the radars in one spot.
_SHARE, _LEAD, _POSE_LEAD, _SIGN_LEAD, _ONE_SPOT_LEAD = 0.85, 15.0, 20.0, 8.5, 4.0
_PLACE_SHARE, _PLACE_LEAD = 0.5, 2.5  # on places
_SURE_LEAD = 30.0  # of the rig's pose, after which nothing more is scored
_ONE_SPOT_M = 0.2
_IS_MEASURED, _IS_FAR = np.abs(TURNS_DEG) <= MEASURED_DEG, np.abs(TURNS_DEG) > 18


class PoseMonitor:
    """Compares each later radar with the first. `wrong` has the poses that the rig's lost to."""

    def __init__(self, rig: Rig, eyes: Sequence[Eye]) -> None:
        self._paths, self._due = no_paths(len(eyes)), -math.inf
        self._pairs = [
            _Pair(eyes[0], eye, rig.poses[eye.index])
            for eye in eyes[1:]
            if eyes[0].sees_azimuth and eye.sees_azimuth
        ]
        self._open = list(self._pairs)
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
        follow(paths[eye.index], sightings, rays_m, eye.view.span_mps, eye.radar.frame_period_s)
        latest = math.floor(start_s / STEP_S) - _DELAY
        self._due = max(self._due, latest - _MOST_LATE)
        while self._due <= latest:
            middle, self._due = int(self._due), self._due + _EVERY
            for pair in [x for x in self._open if x.add(paths[0], paths[x.index], middle)]:
                if pair.is_wrong():
                    self.wrong[pair.index] = pair.best_pose()
                elif pair.is_right():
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
        self._is_possible = np.array([np.abs(TURNS_DEG) <= 100, self._is_negated])
        self.moves = np.zeros((3, 2 * MOST_LAG + 1, len(TURNS_DEG)))
        self._places, self._sums = np.zeros((2, len(TURNS_DEG))), np.zeros(3, complex)
        self._curves = self.moves[:, 0]  # (kind, turn), each at its best lag
        self._faded_s = -math.inf

    def add(self, first: Array, other: Array, middle: int) -> bool:
        """Whether there was anything to score about that step."""
        # Slight biases must not add up over hours.
        if (age_s := middle * STEP_S - self._faded_s) > 1:
            self._faded_s = middle * STEP_S
            for scores in (self.moves, self._places, self._sums):
                scores *= math.exp(-age_s / _MEMORY_S)
            self._curves = self.moves.max(axis=1)
        has_stroke = score_displacements(
            first, other, middle, self._positions_m[0], self._rounding_mps, self.moves, self._sums
        )
        if has_stroke:
            self._curves = self.moves.max(axis=1)
        if self._pose.is_placed:
            return score_places(first, other, middle, self._positions_m, self._places) or has_stroke
        return has_stroke

    def is_wrong(self) -> bool:
        best = self._curves[AGAINST].argmax()
        leads = _SHARE * self._curves[AGAINST, best] - self._curves[:, _IS_MEASURED].max(axis=1)
        if leads[FOR_YAW] > (_SIGN_LEAD if self._is_negated[best] and _IS_FAR[best] else _LEAD):
            return True
        if not self._pose.is_placed:
            return bool(leads[FOR_YAW] > _ONE_SPOT_LEAD and abs(self._seen_at(0)) < _ONE_SPOT_M)
        other, own = self._places[self._is_possible].max(), self._places[0, _IS_MEASURED].max()
        return bool(leads[FOR_POSE] > _POSE_LEAD or _PLACE_SHARE * other - own > _PLACE_LEAD)

    def is_right(self) -> bool:
        own = self._curves[FOR_POSE if self._pose.is_placed else FOR_YAW, _IS_MEASURED].max()
        return bool(_SHARE * own - self._curves[FOR_YAW, _IS_FAR].max() > _SURE_LEAD)

    def best_pose(self) -> Pose:
        """Good to about ten degrees. The rig's position, or the swapped one, is kept if it fits."""
        moves, places = self._curves[AGAINST], self._places * self._is_possible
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
