"""Cut clips of a study: the same few people again and again, in one room, before one rig."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from mmgesture.radar.rig import Clock, Rig
from mmgesture.radar.segments import Segment
from mmgesture.simulation import rooms
from mmgesture.simulation.bodies import HAND_M2, Body, Bystander, Performer, Points, scatter
from mmgesture.simulation.casting import stage_of
from mmgesture.simulation.motion import TICK_S, Motion, perform
from mmgesture.simulation.people import Person
from mmgesture.simulation.scene import Receiver, Scene

_LEAD_S, _TAIL_S = 0.5, 0.4
# The middle of what `rooms.receiver` draws from: a hand at 80 cm is 7 dB over a sample's noise.
_RECEIVER = Receiver(
    noise=HAND_M2**0.5 / 0.8**2 * 10 ** (-7 / 20),
    channel_gain_db=0.75,
    channel_phase_deg=9.0,
    leak_m=5e-4,
)


@dataclass(frozen=True, kw_only=True)
class Setting:
    distances_m: tuple[float, float]  # of the hand: the nearest and the farthest
    azimuth_spread_deg: float
    off_axis_deg: float = 0.0  # to either side
    more_noise_db: float = 0.0
    passer_by_chance: float = 0.0  # of someone behind the performer
    has_bystander: bool = False  # who moves about 60 cm to one side, and 30 cm behind the hand
    room: int = 0
    chairs: int = 0  # close to the performer


class Clip(NamedTuple):
    person: int
    gesture: str
    seed: tuple[int, ...]


def clip_scene(clip: Clip, setting: Setting, rig: Rig, study: int) -> Scene:
    """A person's habits and build, and a room, depend only on their number and on `study`."""
    rng, own = np.random.default_rng(clip.seed), np.random.default_rng([study, 1, clip.person])
    side = int(rng.choice([-1, 1]))
    person = replace(
        Person.random(own),
        distance_m=rng.uniform(*setting.distances_m),
        azimuth_deg=side * setting.off_axis_deg + rng.normal(0, setting.azimuth_spread_deg),
    )
    motion = _cut(perform(person, [clip.gesture], rng), clip.gesture)
    performer, stage = Performer(person, motion, own), stage_of(rig)
    room = np.random.default_rng([study, 2, setting.room])
    radars_m = np.array([pose.relative_to(stage).position_m for pose in rig.poses])
    still = [rooms.furniture(room), *(_chair(person, room) for _ in range(setting.chairs))]
    moving: list[Body] = [
        performer,
        rooms.ghost(performer, np.vstack([person.home_m, radars_m]), room),
    ]
    if rng.random() < setting.passer_by_chance:
        moving.append(rooms.passer_by(person, rng))
    if setting.has_bystander:
        moving.append(Bystander(person.home_m + np.array([0.6 * side, 0.3, 0]), rng))
    # Radars that one controller starts together still fire up to half a frame apart.
    later = (Clock(rng.uniform(0, rig.frame_period_s / 2)) for _ in rig.radars[1:])
    return Scene(
        duration_s=motion.duration_s,
        moving=tuple(moving),
        still=tuple(still),
        receiver=replace(_RECEIVER, noise=_RECEIVER.noise * 10 ** (setting.more_noise_db / 20)),
        segments=motion.segments,
        limbs=(performer,),
        stage=stage,
        clocks=(Clock(), *later),
    )


def _cut(motion: Motion, gesture: str) -> Motion:
    (made,) = (segment for segment in motion.segments if segment.gesture == gesture)
    first_s = made.start_s - _LEAD_S
    ticks = np.arange(round(first_s / TICK_S), round((made.end_s + _TAIL_S) / TICK_S))
    palm_m, lean_m, in_view = (
        track.take(ticks, axis=0, mode="clip")
        for track in (motion.palm_m, motion.lean_m, motion.in_view)
    )
    return Motion(palm_m, lean_m, in_view, (Segment(gesture, _LEAD_S, made.end_s - first_s),))


def _chair(person: Person, rng: Generator) -> Points:
    middle_m = [rng.choice([-1, 1]) * rng.uniform(0.4, 0.8), person.distance_m + 0.2, -0.3]
    return Points(rng.normal(middle_m, 0.2, (5, 3)), scatter(rng, 5, 0.3))
