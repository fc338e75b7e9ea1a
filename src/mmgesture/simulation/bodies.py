"""Things that reflect, as clouds of point scatterers.

A scatterer's strength is the square root of its radar cross-section, in metres, with a phase.
"""

from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.random import Generator

from mmgesture.arrays import Complexes, Floats, Mask
from mmgesture.radar.pose import Pose
from mmgesture.simulation.motion import TICK_S, Motion, at_times
from mmgesture.simulation.people import Person, log_uniform

HAND_M2 = 0.004  # about -24 dBsm


class Body(Protocol):
    def positions_m(self, times_s: Floats) -> Floats:
        """(time, scatterer, xyz), in the radar's axes."""

    def strengths_m(self, times_s: Floats) -> Complexes:
        """(time, scatterer)."""


class Limb(Body, Protocol):
    def centre_m(self, times_s: Floats) -> Floats:
        """(time, xyz): the point whose movement is the truth."""


def scatter(rng: Generator, count: int, total_m2: float) -> Complexes:
    """Strengths of uneven size and random phase that add up to a cross-section."""
    sizes = np.exp(rng.normal(0, rng.uniform(0, 0.7), count))
    phases = np.exp(2j * np.pi * rng.random(count))
    return np.asarray(sizes * np.sqrt(total_m2 / max(np.sum(sizes**2), 1e-30)) * phases)


class Wander:
    """Smooth random movement of unit rms, as a few sines on each of `count` tracks."""

    def __init__(self, rng: Generator, count: int, low_hz: float, high_hz: float) -> None:
        self._hz = rng.uniform(low_hz, high_hz, (count, 3))
        self._phases = rng.random((count, 3))

    def __call__(self, times_s: Floats) -> Floats:
        turns = np.multiply.outer(times_s, self._hz) + self._phases
        waves = np.sin((2 * np.pi * (turns - np.floor(turns))).astype(np.float32))
        return np.asarray(waves.sum(axis=-1) * 0.816)


class Glints:
    """Gains that come and go as an arm turns, so they follow the distance that its hand travels."""

    def __init__(self, hand_m: Floats, is_torso: Mask, rng: Generator) -> None:
        steps_m = np.linalg.norm(np.diff(hand_m, axis=0), axis=1)
        self._travel_m = np.r_[0, np.cumsum(steps_m + 0.005 * TICK_S)]
        self._wander = Wander(rng, len(is_torso), 1, log_uniform(rng, 3, 30))
        self._depth = rng.uniform(0, 0.6) * (rng.random() < 0.7) * np.where(is_torso, 0.1, 1)

    def __call__(self, times_s: Floats) -> Floats:
        return np.asarray(np.exp(self._depth * self._wander(at_times(self._travel_m, times_s))))


@dataclass(frozen=True, eq=False)
class Points:
    """Scatterers in uniform motion: furniture when at rest, or a test target."""

    start_m: Floats  # (scatterer, xyz)
    strength_m: Complexes
    velocity_mps: Floats | float = 0.0

    def positions_m(self, times_s: Floats) -> Floats:
        return np.asarray(self.start_m + times_s[:, None, None] * self.velocity_mps)

    def strengths_m(self, times_s: Floats) -> Complexes:
        return np.tile(self.strength_m, (len(times_s), 1))


class Performer:
    """A hand, a forearm, an upper arm and a breathing torso.

    Every scatterer is a fixed blend of the palm, the elbow and the shoulder, plus an offset.
    """

    def __init__(
        self, person: Person, motion: Motion, rng: Generator, *, has_torso: bool = True
    ) -> None:
        self._person, self._motion = person, motion
        axes, size = person.axes, person.size
        right, forward, up = axes
        # The hand cannot pass through the chest.
        pulled_m = np.max((person.home_m - motion.palm_m) @ forward)
        gap_m = max(person.torso_gap_m, pulled_m + rng.uniform(0.1, 0.2))
        chest_m = person.home_m - gap_m * forward + rng.normal(0, 0.08) * up
        chest_m = chest_m - person.handedness * rng.uniform(0, 0.2) * right
        self._shoulder_m = chest_m + size * (0.18 * person.handedness * right + 0.15 * up)
        drop_m = rng.uniform(0, 0.22) * size * (0.4 * person.handedness * right - up)
        self._to_elbow_m = (self._shoulder_m - person.home_m) / 2 + drop_m - 0.1 * forward
        self._elbow_follows = rng.uniform(0.2, 1)
        self._torso_follows = rng.uniform(0, 0.1) * (rng.random() < 0.4)
        self._forearm_m = size * rng.uniform(0.22, 0.33)
        self._is_forearm_rigid = rng.random() < 0.3

        hand = round(log_uniform(rng, 1, 22))
        forearm = int(rng.integers(2, 13)) * (rng.random() < 0.92)
        upper_arm = int(rng.integers(1, 5)) * (rng.random() < 0.5)
        torso = round(log_uniform(rng, 1, 16)) * (rng.random() < 0.95) * has_torso
        self._parts = np.repeat(np.arange(4), [hand, forearm, upper_arm, torso])
        blends = np.zeros((len(self._parts), 3))
        for part, (near, far) in enumerate([(0, 0), (0, 1), (1, 2), (2, 2)]):
            along = rng.uniform(0.15, 1, np.sum(self._parts == part))
            blends[self._parts == part, near] += 1 - along
            blends[self._parts == part, far] += along
        self._blends = blends
        spread_m = size * np.array(
            [
                rng.uniform([0.01, 0.005, 0.01], [0.04, 0.045, 0.05]),
                [0.015] * 3,
                [0.02] * 3,
                rng.uniform([0.04, 0.01, 0.05], [0.16, 0.05, 0.22]),
            ]
        )
        self._offsets_m = rng.normal(0, spread_m[self._parts]) @ axes
        is_torso = self._parts == 3
        self._offsets_m[is_torso] += chest_m - self._shoulder_m
        depth = np.where(is_torso, rng.uniform(rng.uniform(0.2, 1), 1, len(is_torso)), 0)
        self._breath_m = np.outer(depth * person.breath_m, forward)
        self._breath_phase = rng.random()

        hand_m2 = HAND_M2 * size**2
        shares = [1, log_uniform(rng, 0.1, 4), log_uniform(rng, 0.1, 2), log_uniform(rng, 1.5, 250)]
        self._strengths_m = np.concatenate(
            [
                scatter(rng, count, hand_m2 * share)
                for count, share in zip([hand, forearm, upper_arm, torso], shares, strict=True)
            ]
        )
        self._tremor, self._sway = Wander(rng, 3, 0.4, 4), Wander(rng, 3, 0.05, 0.4)
        self._glints = Glints(motion.palm_m, is_torso, rng)

    def centre_m(self, times_s: Floats) -> Floats:
        """Of the palm."""
        tremor_m = self._person.tremor_m * self._tremor(times_s)
        return at_times(self._motion.palm_m, times_s) + tremor_m

    def positions_m(self, times_s: Floats) -> Floats:
        person, motion = self._person, self._motion
        reach_m = at_times(motion.palm_m, times_s) - person.home_m
        lean_m = at_times(motion.lean_m, times_s) + person.sway_m * self._sway(times_s)
        shown = at_times(motion.in_view, times_s)[:, None]
        shoulder_m = self._shoulder_m + lean_m + self._torso_follows * reach_m * shown
        palm_m = self.centre_m(times_s)
        toward = np.broadcast_to(self._to_elbow_m, reach_m.shape)
        if not self._is_forearm_rigid:
            # The elbow swings sideways less than the hand, and keeps up with it forward.
            toward = toward - (1 - self._elbow_follows) * reach_m * [1, 0, 1]
        elbow_m = palm_m + self._forearm_m * toward / np.linalg.norm(toward, axis=1, keepdims=True)
        joints_m = np.stack([palm_m, elbow_m, shoulder_m], axis=1)
        breath = np.sin(2 * np.pi * (person.breath_hz * times_s + self._breath_phase))
        breathing_m = breath[:, None, None] * self._breath_m
        return np.asarray(self._blends @ joints_m + self._offsets_m + breathing_m)

    def strengths_m(self, times_s: Floats) -> Complexes:
        shown = np.where(self._parts == 3, 1, at_times(self._motion.in_view, times_s)[:, None])
        return np.asarray(self._strengths_m * self._glints(times_s) * shown)


@dataclass(frozen=True, eq=False)
class Ghost:
    """A body as seen by way of a wall or a desk, which lies across one axis."""

    body: Body
    axis: int
    surface_m: float
    reflectance: float  # of the amplitude, there and back
    is_one_way: bool = False  # sent straight from a radar at the origin, and returned by the wall

    def positions_m(self, times_s: Floats) -> Floats:
        direct_m = self.body.positions_m(times_s)
        mirrored_m = direct_m.copy()
        mirrored_m[..., self.axis] = 2 * self.surface_m - mirrored_m[..., self.axis]
        if self.is_one_way:
            out_m, back_m = np.linalg.norm([direct_m, mirrored_m], axis=-1, keepdims=True)
            mirrored_m *= (out_m + back_m) / (2 * back_m)
        return mirrored_m

    def strengths_m(self, times_s: Floats) -> Complexes:
        return self.reflectance * self.body.strengths_m(times_s)


@dataclass(frozen=True, eq=False)
class Rebound:
    """A body's echo that the board, or what it stands on, sends out a second time."""

    body: Body
    reflectance: float

    def positions_m(self, times_s: Floats) -> Floats:
        return 2 * self.body.positions_m(times_s)

    def strengths_m(self, times_s: Floats) -> Complexes:
        return self.reflectance * self.body.strengths_m(times_s)


@dataclass(frozen=True, eq=False)
class Seen:
    """A body in the axes of something with this pose, from which it is hidden after a time."""

    body: Body
    pose: Pose
    hidden_s: float = np.inf

    def positions_m(self, times_s: Floats) -> Floats:
        return (self.body.positions_m(times_s) - self.pose.position_m) @ self.pose.axes.T

    def strengths_m(self, times_s: Floats) -> Complexes:
        return self.body.strengths_m(times_s) * (times_s < self.hidden_s)[:, None]


class Bystander:
    """Someone who strolls to and fro about a point."""

    def __init__(self, middle_m: Floats, rng: Generator) -> None:
        self._start_m = middle_m + rng.normal(0, [0.12, 0.08, 0.3], (6, 3))
        self._strengths_m = scatter(rng, 6, log_uniform(rng, 0.05, 0.8))
        self._stroll, self._limbs = Wander(rng, 3, 0.03, 0.2), Wander(rng, 18, 0.7, 1.2)
        self._reach_m = np.array([rng.uniform(0.1, 0.9), rng.uniform(0.02, 0.15), 0])

    def positions_m(self, times_s: Floats) -> Floats:
        swing_m = 0.04 * self._reach_m[0] * self._limbs(times_s).reshape(-1, 6, 3)
        return np.asarray(
            self._start_m + (self._reach_m * self._stroll(times_s))[:, None] + swing_m
        )

    def strengths_m(self, times_s: Floats) -> Complexes:
        return np.tile(self._strengths_m, (len(times_s), 1))
