"""A scene is what moves, what stands still, the receiver's flaws, and the truth."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.random import Generator

from mmgesture.errors import InputError
from mmgesture.radar.segments import NONE, Segment
from mmgesture.simulation.bodies import HAND_M2, Body, Bystander, Ghost, Performer, Points, scatter
from mmgesture.simulation.motion import perform
from mmgesture.simulation.people import Person, log_uniform
from mmgesture.simulation.shapes import SHAPES

MAX_GESTURES = 2000
MAX_IDLE_S = 7200.0


@dataclass(frozen=True, kw_only=True)
class Receiver:
    """An echo's amplitude is its strength / range^2, times the beam and the high-pass filter."""

    noise: float = 0.02  # rms of a complex sample, where 1 m^2 at 1 m gives 1
    peak_counts: float = 12000.0  # the gain is set so that the scene's loudest moment is near this
    beam_exponent: float = 1.0  # two-way amplitude falls as cos(angle off axis) to this power
    high_pass_m: float = 0.0  # the range at the corner of the IF filter
    channel_gain_db: float = 0.0  # rms mismatch between channels
    channel_phase_deg: float = 0.0
    phase_jitter_deg: float = 0.0  # rms from frame to frame, which lets still things flicker


@dataclass(frozen=True, kw_only=True)
class Scene:
    duration_s: float
    moving: tuple[Body, ...]
    still: tuple[Body, ...] = ()
    receiver: Receiver = field(default_factory=Receiver)
    segments: tuple[Segment, ...] = ()  # gestures, and other movement as `none`

    @property
    def truth(self) -> list[Segment]:
        return [segment for segment in self.segments if segment.gesture != NONE]


def random_scene(
    seed: int | Generator | None = None,
    *,
    gestures: int | Sequence[str] = 6,
    idle_s: float = 0.0,
    distance_m: float | None = None,
) -> Scene:
    """A new person in a new room. A number of gestures means every kind in turn, shuffled."""
    count = gestures if isinstance(gestures, int) else len(gestures)
    if not (0 <= count <= MAX_GESTURES and 0 <= idle_s <= MAX_IDLE_S):
        raise InputError(
            f"a scene holds 0 to {MAX_GESTURES} gestures and up to {MAX_IDLE_S:g} idle seconds."
        )
    if distance_m is not None and not 0.1 <= distance_m <= 10:
        raise InputError(f"the distance is {distance_m:g} m, but must be from 0.1 to 10 m.")
    rng = np.random.default_rng(seed)
    person = Person.random(rng, distance_m=distance_m)
    if isinstance(gestures, int):
        kinds = np.resize(rng.permutation(list(SHAPES)), gestures)
        gestures = [str(kind) for kind in rng.permutation(kinds)]
    motion = perform(person, gestures, rng, idle_s=idle_s)
    moving: list[Body] = [Performer(person, motion, rng)]
    if rng.random() < 0.15:
        behind_m = person.distance_m + person.torso_gap_m + rng.uniform(0.35, 1.5)
        moving.append(Bystander(np.array([rng.normal(0, 0.5), behind_m, 0]), rng))
    if rng.random() < 0.2:
        moving.append(_ghost(moving[0], person, rng))
    return Scene(
        duration_s=motion.duration_s,
        moving=tuple(moving),
        still=(_furniture(rng),),
        receiver=_receiver(person, rng),
        segments=motion.segments,
    )


def _ghost(body: Body, person: Person, rng: Generator) -> Ghost:
    axis, side = ((0, -1), (0, 1), (2, -1))[rng.integers(3)]
    surface_m = side * (max(side * person.home_m[axis], 0) + rng.uniform(0.3, 0.8))
    return Ghost(body, axis, surface_m, log_uniform(rng, 0.05, 0.4))


def _furniture(rng: Generator) -> Points:
    count = int(rng.integers(1, 20))
    places_m = rng.uniform([-1.5, 0.3, -0.8], [1.5, 4.0, 0.8], (count, 3))
    strengths_m = scatter(rng, count, count * log_uniform(rng, 0.005, 0.5))
    # The transmitter leaks into the receivers, which looks like a reflector on the board.
    leak_m = scatter(rng, 1, log_uniform(rng, 1e-8, 1e-5))
    return Points(np.vstack([places_m, [0, 0.04, 0]]), np.r_[strengths_m, leak_m])


def _receiver(person: Person, rng: Generator) -> Receiver:
    high_pass_m = rng.uniform(0.2, 1.2) * (rng.random() < 0.5)
    range_m = max(person.distance_m, 0.25)
    hand = np.sqrt(HAND_M2) / (range_m * np.hypot(range_m, high_pass_m))
    # From a hand buried in each sample's noise to one far above it.
    snr_db = rng.uniform(-16, 30)
    mismatch = rng.uniform(0, 1) * (rng.random() < 0.6)
    return Receiver(
        noise=hand * 10 ** (-snr_db / 20),
        peak_counts=log_uniform(rng, 4000, 28000),
        beam_exponent=rng.uniform(0, 2.5) * (rng.random() < 0.75),
        high_pass_m=high_pass_m,
        channel_gain_db=1.5 * mismatch,
        channel_phase_deg=18 * mismatch,
        phase_jitter_deg=log_uniform(rng, 0.05, 10) * (rng.random() < 0.2),
    )
