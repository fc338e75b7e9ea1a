"""What surrounds a person: furniture, walls, passers-by, and the receiver."""

from dataclasses import replace

import numpy as np
from numpy.random import Generator

from mmgesture.arrays import Floats
from mmgesture.simulation.bodies import HAND_M2, Body, Bystander, Ghost, Points, Rebound, scatter
from mmgesture.simulation.people import Person, log_uniform
from mmgesture.simulation.scene import Receiver


def other_movers(body: Body, person: Person, radars_m: Floats, rng: Generator) -> list[Body]:
    """A passer-by, and multipath off a wall that is clear of the person and the radars."""
    movers: list[Body] = []
    if rng.random() < 0.15:
        movers.append(passer_by(person, rng))
    if rng.random() < 0.2:
        movers.append(ghost(body, np.vstack([person.home_m, radars_m]), rng))
    # These two paths depend on where the radar is, so they cannot serve several.
    if len(radars_m) == 1 and rng.random() < 0.25:
        wall = replace(ghost(body, np.vstack([person.home_m, radars_m]), rng), is_one_way=True)
        movers.append(wall if rng.random() < 0.6 else Rebound(body, log_uniform(rng, 0.05, 0.5)))
    return movers


def passer_by(person: Person, rng: Generator) -> Bystander:
    behind_m = person.distance_m + person.torso_gap_m + rng.uniform(0.35, 1.5)
    return Bystander(np.array([rng.normal(0, 0.5), behind_m, 0]), rng)


def ghost(body: Body, inside_m: Floats, rng: Generator) -> Ghost:
    axis, side = ((0, -1), (0, 1), (2, -1))[rng.integers(3)]
    surface_m = side * (float(np.max(side * inside_m[:, axis])) + rng.uniform(0.3, 0.8))
    return Ghost(body, axis, surface_m, log_uniform(rng, 0.05, 0.4))


def furniture(rng: Generator) -> Points:
    count = int(rng.integers(1, 20))
    places_m = rng.uniform([-1.5, 0.3, -0.8], [1.5, 4.0, 0.8], (count, 3))
    strengths_m = scatter(rng, count, count * log_uniform(rng, 0.005, 0.5))
    return Points(places_m, strengths_m)


def receiver(person: Person, rng: Generator) -> Receiver:
    leak_m = scatter(rng, 1, log_uniform(rng, 1e-8, 1e-5))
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
        leak_m=complex(leak_m[0]),
    )
