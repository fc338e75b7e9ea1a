"""A skeleton that is moved by overlapping reaches and swings."""

import numpy as np
from numpy.random import Generator
from scipy import ndimage

from mmgesture.arrays import Floats
from mmgesture.radar.segments import Segment
from mmgesture.simulation.bodies import Wander
from mmgesture.simulation.figures import Skeleton
from mmgesture.simulation.motion import TICK_S
from mmgesture.simulation.shapes import pacing

# What can be moved: the hip; the neck, from the hip; and each hand, from its shoulder.
HIP, NECK, LEFT, RIGHT = range(4)
_LONGEST_ARM_M, _SHOULDER_M = 0.68, 0.18


class Puppet:
    """Places are in metres, for an adult of average size. Each move adds to those under way."""

    def __init__(self, rng: Generator) -> None:
        self.rng, self.now_s = rng, 0.0
        self.segments: list[Segment] = []
        hanging_m = rng.uniform([0.0, 0.0, -0.6], [0.1, 0.15, -0.5])
        self.rest_m = np.array([[0, 0, 0], [0, 0, 0.42], hanging_m * [-1, 1, 1], hanging_m])
        self._places_m = self.rest_m.copy()
        self._moves: list[tuple[int, int, Floats]] = []

    def follow(self, part: int, path_m: Floats, after_s: float = 0.0) -> float:
        """Along offsets from where the part will be, starting `after_s` from now. Returns when,
        from now, that is over.
        """
        self._moves.append((part, max(round((self.now_s + after_s) / TICK_S), 0), path_m))
        self._places_m[part] += path_m[-1]
        return after_s + len(path_m) * TICK_S

    def progress(self, duration_s: float) -> Floats:
        share = np.linspace(0, 1, max(round(duration_s / TICK_S), 2))
        return pacing(share, smoothness=self.rng.uniform(1, 2), skew=self.rng.uniform(-0.25, 0.25))

    def go(self, part: int, target_m: Floats, duration_s: float, after_s: float = 0.0) -> float:
        path_m = np.outer(self.progress(duration_s), target_m - self._places_m[part])
        return self.follow(part, path_m, after_s)

    def back(self, part: int, duration_s: float, after_s: float = 0.0) -> float:
        rest_m = self.rest_m[part] + self.rng.normal(0, 0.015, 3)
        return self.go(part, rest_m, duration_s, after_s)

    def swing(
        self, part: int, by_m: Floats, hz: float, duration_s: float, after_s: float = 0.0
    ) -> float:
        times_s = np.arange(0, duration_s, TICK_S)
        fade = np.clip(np.minimum(times_s, times_s[-1] - times_s) * 3 * hz, 0, 1)
        vigour = np.interp(times_s * hz * 2, np.arange(64), self.rng.uniform(0.7, 1.2, 64))
        wave = np.sin(2 * np.pi * hz * times_s) * np.sin(fade * np.pi / 2) * vigour
        return self.follow(part, np.outer(wave, by_m), after_s)

    def label(self, name: str, from_s: float, to_s: float) -> None:
        self.segments.append(Segment(name, self.now_s + from_s, self.now_s + to_s))

    def skeleton(self, size: float) -> Skeleton:
        ticks = round(self.now_s / TICK_S)
        steps_m = np.zeros((ticks, 4, 3))
        for part, first, path_m in self._moves:
            made_m = np.diff(path_m, axis=0, prepend=0)[: max(ticks - first, 0)]
            steps_m[first : first + len(made_m), part] += made_m
        # Nobody moves along a formula, and the faster they go the further they stray.
        speeds_mps = np.linalg.norm(steps_m, axis=2, keepdims=True) / TICK_S
        vigour = np.tanh(ndimage.uniform_filter1d(speeds_mps + speeds_mps[:, :1], 120, axis=0))
        strays = Wander(self.rng, 12, 0.5, 2.5)(np.arange(ticks) * TICK_S).reshape(-1, 4, 3)
        strays_m = strays * vigour * self.rng.uniform(0, 0.035) * [[0.3], [0.3], [1], [1]]
        hip_m, trunk_m, *reaches_m = (self.rest_m + steps_m.cumsum(axis=0) + strays_m).swapaxes(
            0, 1
        )
        joints_m = [hip_m, hip_m + trunk_m, hip_m + 1.45 * trunk_m]
        splay, shrug = self.rng.uniform(0.1, 1.2), self.rng.uniform(0, 0.12)
        for side, reach_m in zip((-1, 1), reaches_m, strict=True):
            shoulder_m = hip_m + 0.78 * trunk_m + [side * _SHOULDER_M, 0, 0]
            # The shoulder goes a little way with the hand.
            ahead_m = shrug * (reach_m - reach_m[0])
            elbow_m = _elbow_m(reach_m - ahead_m, np.array([side * splay, -0.6, -1]))
            joints_m += [shoulder_m + ahead_m, shoulder_m + ahead_m + elbow_m, shoulder_m + reach_m]
        return Skeleton(size * np.stack(joints_m, axis=1), tuple(self.segments))


def _elbow_m(reach_m: Floats, toward: Floats) -> Floats:
    """Of two equal bones, bent as nearly as they can be toward a direction."""
    squared = np.sum(reach_m**2, axis=1, keepdims=True) + 1e-6
    aside = toward - reach_m * (reach_m @ toward)[:, None] / squared
    bend_m = np.sqrt(np.maximum(_LONGEST_ARM_M**2 - squared, 0) + 1e-3) / 2
    length = np.linalg.norm(aside, axis=1, keepdims=True) + 0.1
    return np.asarray(reach_m / 2 + bend_m * aside / length)
