"""Micro-gestures: a fingertip that strokes while the rest of the hand is held still."""

from collections.abc import Sequence

import numpy as np
from numpy.random import Generator

from mmgesture.arrays import Complexes, Floats
from mmgesture.radar.segments import NONE, Segment
from mmgesture.simulation.bodies import HAND_M2, Limb, scatter
from mmgesture.simulation.motion import TICK_S, at_times
from mmgesture.simulation.people import Person, log_uniform
from mmgesture.simulation.shapes import SHAPES, STROKES, pacing

FINGER_STROKES = tuple(f"finger_{name}" for name in STROKES)
_STROKE_M = 0.02


def stroke_finger(
    person: Person, gestures: Sequence[str], rng: Generator
) -> tuple[Floats, tuple[Segment, ...]]:
    """The tip's offset (tick, xyz) from where it rests, which it slowly returns to each time."""
    pieces: list[Floats] = []
    segments = []

    def add(path_m: Floats, label: str | None = None) -> None:
        start_s = sum(map(len, pieces)) * TICK_S
        pieces.append(path_m)
        if label:
            segments.append(Segment(label, start_s, start_s + len(path_m) * TICK_S))

    def progress(duration_s: float) -> Floats:
        share = np.linspace(0, 1, round(duration_s / TICK_S))
        return pacing(share, smoothness=person.smoothness, skew=rng.uniform(-0.25, 0.25))

    def hold(place_m: Floats, low_s: float, high_s: float) -> None:
        add(np.tile(place_m, (round(rng.uniform(low_s, high_s) / TICK_S), 1)))

    usual_s = rng.uniform(0.3, 0.7)
    hold(np.zeros(3), 0.6, 1.2)
    for gesture in gestures:
        shape = SHAPES[gesture.removeprefix("finger_")]
        path_m = _STROKE_M * shape(progress(usual_s * np.exp(rng.normal(0, 0.13))), rng)
        add(path_m := path_m @ person.axes, gesture)
        hold(path_m[-1], 0.3, 0.8)
        add(np.outer(1 - progress(rng.uniform(1.5, 2.5)), path_m[-1]), NONE)
        hold(np.zeros(3), 0.4, 1.0)
    return np.concatenate(pieces), tuple(segments)


class Finger:
    """It points forward from a hand. The tip moves most, and the knuckle not at all."""

    def __init__(self, hand: Limb, person: Person, tip_m: Floats, rng: Generator) -> None:
        self._hand, self._tip_m = hand, tip_m
        self._along = np.r_[1, rng.uniform(0.3, 1, rng.integers(3))]
        self._knuckle_m, self._length_m = np.outer([0.03, 0.08], person.size * person.axes[1])
        share = log_uniform(rng, 0.03, 0.3)
        self._strengths_m = scatter(rng, len(self._along), HAND_M2 * share)

    def centre_m(self, times_s: Floats) -> Floats:
        """Of the tip."""
        return self.positions_m(times_s)[:, 0]

    def positions_m(self, times_s: Floats) -> Floats:
        knuckle_m = self._hand.centre_m(times_s) + self._knuckle_m
        finger_m = self._length_m + at_times(self._tip_m, times_s)
        return np.asarray(knuckle_m[:, None] + self._along[:, None] * finger_m[:, None])

    def strengths_m(self, times_s: Floats) -> Complexes:
        return np.tile(self._strengths_m, (len(times_s), 1))
