"""The paths of gestures, in the performer's axes: right, forward and up."""

from collections.abc import Callable

import numpy as np
from numpy.random import Generator

from mmgesture.arrays import Floats

# From progress (0 to 1) to the hand's offset from its start, for a shape 1 m across.
Shape = Callable[[Floats, Generator], Floats]


def _stroke(right: float, forward: float) -> Shape:
    def shape(progress: Floats, rng: Generator) -> Floats:
        bow = 4 * progress * (1 - progress)
        # An arm swings about its elbow, so a sideways stroke bulges forward.
        bulge = rng.uniform(-0.03, 0.2) * abs(right) * rng.integers(2)
        wobble = rng.normal(0, 0.03, 3) + np.array([0, bulge, 0])
        return np.asarray(np.outer(progress, [right, forward, 0]) + np.outer(bow, wobble))

    return shape


def _circle(turn: int) -> Shape:
    def shape(progress: Floats, rng: Generator) -> Floats:
        turns = np.clip(rng.normal(1, 0.08), 0.82, 1.25)
        angle = 2 * np.pi * (rng.random() + turn * turns * progress)
        radius = 0.5 + rng.normal(0, 0.04) * (progress - 0.5)
        squash = np.exp(rng.normal(0, 0.13))
        path = np.column_stack(
            [radius * np.cos(angle) * squash, radius * np.sin(angle) / squash, 0 * angle]
        )
        return np.asarray(path - path[0])

    return shape


SHAPES: dict[str, Shape] = {
    "push": _stroke(0, 1),
    "pull": _stroke(0, -1),
    "swipe_left": _stroke(-1, 0),
    "swipe_right": _stroke(1, 0),
    "clockwise": _circle(-1),
    "anticlockwise": _circle(1),
}
CLOSED_SHAPES = frozenset({"clockwise", "anticlockwise"})


def pacing(share: Floats, *, smoothness: float, skew: float) -> Floats:
    """Progress along a path at each share of its time.

    Smoothness 0 is a constant speed, 1 a parabola of speed and 2 minimum jerk.
    A positive skew puts the fastest moment late.
    """
    middles = (share[1:] + share[:-1]) / 2
    speed = middles ** (smoothness * (1 + skew)) * (1 - middles) ** (smoothness * (1 - skew))
    return np.asarray(np.r_[0, np.cumsum(speed)] / speed.sum())
