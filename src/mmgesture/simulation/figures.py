"""A whole upper body that follows a skeleton: drawn from formulas, or measured."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from mmgesture.arrays import Complexes, Floats
from mmgesture.radar.segments import Segment
from mmgesture.simulation.bodies import HAND_M2, Glints, Wander, scatter
from mmgesture.simulation.motion import TICK_S, at_times
from mmgesture.simulation.people import Person, log_uniform

_ARM = ("shoulder", "elbow", "hand")
JOINTS = ("hip", "neck", "head", *(f"{side}_{part}" for side in ("left", "right") for part in _ARM))
HANDS = (JOINTS.index("left_hand"), JOINTS.index("right_hand"))
_HOME_M = np.array([0, 0.4, 0.35])  # from the hip to the middle of the gestures


@dataclass(frozen=True, eq=False)
class Skeleton:
    """Sampled every TICK_S, in the performer's axes: right, forward and up, from the hip."""

    joints_m: Floats  # (tick, JOINTS, xyz)
    segments: tuple[Segment, ...]

    @property
    def duration_s(self) -> float:
        return len(self.joints_m) * TICK_S


class Figure:
    """A breathing torso, a head and two arms. Scatterers lie along the bones."""

    def __init__(self, person: Person, skeleton: Skeleton, rng: Generator) -> None:
        self._person = person
        joints_m = (skeleton.joints_m - _HOME_M) @ person.axes + person.home_m
        self._joints_m = joints_m.reshape(len(joints_m), -1)
        travel_m = np.linalg.norm(np.diff(joints_m[:, HANDS], axis=0), axis=2).sum(axis=0)
        self._hand = HANDS[int(travel_m.argmax())]

        # Each part's joints, count, cross-section in hands, and spread.
        torso_m = rng.uniform([0.04, 0.01, 0.02], [0.14, 0.05, 0.08])
        parts: list[tuple[int, int, int, float, Floats | float]] = [
            (0, 1, round(log_uniform(rng, 2, 14)), log_uniform(rng, 1.5, 200), torso_m),
            (2, 2, int(rng.integers(3)), log_uniform(rng, 0.5, 8), 0.04),
        ]
        hand = round(log_uniform(rng, 1, 8)), 1.0, rng.uniform(0.01, 0.04)
        forearm = int(rng.integers(1, 7)), log_uniform(rng, 0.1, 4), 0.015
        upper_arm = int(rng.integers(5)), log_uniform(rng, 0.1, 4), 0.02
        for end in HANDS:
            parts += [(end, end, *hand), (end - 1, end, *forearm), (end - 2, end - 1, *upper_arm)]
        blends, offsets_m, strengths_m = [], [], []
        for near, far, count, share, spread_m in parts:
            along = rng.random((count, 1))
            blends.append(
                (1 - along) * np.eye(len(JOINTS))[near] + along * np.eye(len(JOINTS))[far]
            )
            offsets_m.append(rng.normal(0, spread_m, (count, 3)))
            strengths_m.append(scatter(rng, count, HAND_M2 * person.size**2 * share))
        self._blends, self._strengths_m = np.vstack(blends), np.concatenate(strengths_m)
        self._offsets_m = np.vstack(offsets_m) @ person.axes
        is_torso = np.arange(len(self._blends)) < len(blends[0])
        self._breath_m = np.outer(is_torso * person.breath_m, person.axes[1])
        self._sway = Wander(rng, 3, 0.05, 0.4)
        self._glints = Glints(joints_m[:, self._hand], is_torso, rng)

    def _joints_at(self, times_s: Floats) -> Floats:
        joints_m = at_times(self._joints_m, times_s).reshape(len(times_s), -1, 3)
        return np.asarray(joints_m + self._person.sway_m * self._sway(times_s)[:, None])

    def centre_m(self, times_s: Floats) -> Floats:
        """Of the hand that moves more."""
        return self._joints_at(times_s)[:, self._hand]

    def positions_m(self, times_s: Floats) -> Floats:
        breath = np.sin(2 * np.pi * self._person.breath_hz * times_s)[:, None, None]
        places_m = self._blends @ self._joints_at(times_s) + self._offsets_m
        return np.asarray(places_m + breath * self._breath_m)

    def strengths_m(self, times_s: Floats) -> Complexes:
        return np.asarray(self._strengths_m * self._glints(times_s))
