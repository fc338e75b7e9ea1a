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


def _either_circle(progress: Floats, rng: Generator) -> Floats:
    return _circle(int(rng.choice([-1, 1])))(progress, rng)


def _semicircle(progress: Floats, rng: Generator) -> Floats:
    first, last = np.pi * (np.array([1, 0]) + rng.normal(0, 0.04, 2))
    angle = first + (last - first) * progress
    height = 0.5 * np.exp(rng.normal(0, 0.13))
    path = np.column_stack([0.5 * np.cos(angle), height * np.sin(angle), 0 * angle])
    return np.asarray(path - path[0])


def _letter(*legs: tuple[float, float]) -> Shape:
    """Each leg is a reach of its own. They overlap in time, which rounds the corners."""

    def shape(share: Floats, rng: Generator) -> Floats:
        sizes = np.exp(rng.normal(0, 0.15, (len(legs), 1)))
        moves = np.pad(legs, [(0, 0), (0, 1)]) * sizes + rng.normal(0, 0.05, (len(legs), 3))
        lengths = np.sqrt(np.linalg.norm(moves, axis=1)) * np.exp(rng.normal(0, 0.1, len(legs)))
        starts = np.r_[0, np.cumsum(lengths[:-1])] * rng.uniform(0.62, 1)
        done = np.clip((share[:, None] * (starts[-1] + lengths[-1]) - starts) / lengths, 0, 1)
        return np.asarray(done**3 * (10 - 15 * done + 6 * done**2) @ moves)

    return shape


SHAPES: dict[str, Shape] = {
    "push": _stroke(0, 1),
    "pull": _stroke(0, -1),
    "swipe_left": _stroke(-1, 0),
    "swipe_right": _stroke(1, 0),
    "clockwise": _circle(-1),
    "anticlockwise": _circle(1),
    "circle": _either_circle,
    "semicircle": _semicircle,
    "letter_l": _letter((0, -1), (0.8, 0)),
    "letter_z": _letter((1, 0), (-1, -0.9), (1, 0)),
}
STROKES = ("push", "pull", "swipe_left", "swipe_right")
CLOSED_SHAPES = frozenset({"clockwise", "anticlockwise", "circle"})
LETTERS = frozenset({"letter_l", "letter_z"})  # these pace themselves
# For the other shapes: size, path length and duration, where a circle's are 1, pi and 1.
PROPORTIONS = {
    "semicircle": (1.3, 2.0, 0.75),
    "letter_l": (1.05, 1.9, 0.9),
    "letter_z": (1.0, 3.3, 1.2),
}
HAND6 = (*STROKES, "clockwise", "anticlockwise")
DUAL8 = (*STROKES, "circle", "semicircle", "letter_l", "letter_z")


def pacing(share: Floats, *, smoothness: float, skew: float) -> Floats:
    """Progress along a path at each share of its time.

    Smoothness 0 is a constant speed, 1 a parabola of speed and 2 minimum jerk.
    A positive skew puts the fastest moment late.
    """
    middles = (share[1:] + share[:-1]) / 2
    speed = middles ** (smoothness * (1 + skew)) * (1 - middles) ** (smoothness * (1 - skew))
    return np.asarray(np.r_[0, np.cumsum(speed)] / speed.sum())
