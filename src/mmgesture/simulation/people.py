"""People who differ in build, habits and where they sit."""

from dataclasses import dataclass, replace
from typing import Literal, Self, get_args

import numpy as np
from numpy.random import Generator

from mmgesture.arrays import Floats

# How the hand gets from the end of one gesture to the start of the next:
# slowly; briskly and at once; by way of the lap; or out of the radar's sight.
Transit = Literal["drift", "brisk", "lap", "hidden"]


def log_uniform(rng: Generator, low: float, high: float) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


@dataclass(frozen=True, kw_only=True)
class Person:
    distance_m: float  # from the radar to the middle of the gestures
    azimuth_deg: float
    elevation_deg: float
    facing: float  # 1 faces the radar, 0 faces along its axis
    slant_deg: float  # of every gesture, about the vertical
    tilt_deg: float  # of every gesture, nose up
    size: float  # of the body; 1 is an average adult
    handedness: int  # 1 right, -1 left
    torso_gap_m: float  # from the middle of the gestures to the chest
    stroke_m: float
    stroke_s: float
    circle_m: float
    circle_s: float
    smoothness: float  # see shapes.pacing
    transit: Transit
    wind_up_chance: float
    return_chance: float
    tremor_m: float
    breath_m: float
    breath_hz: float
    sway_m: float
    shift_m: tuple[float, ...] = (0.0, 0.0, 0.0)  # of the whole person, without turning

    @classmethod
    def random(cls, rng: Generator, *, distance_m: float | None = None) -> Self:
        return cls(
            distance_m=rng.uniform(0.1, 1.55) if distance_m is None else distance_m,
            azimuth_deg=float(np.clip(rng.normal(0, 16), -40, 40)),
            elevation_deg=rng.normal(0, 9),
            facing=float(np.clip(rng.uniform(-0.3, 1.6), 0, 1)),
            slant_deg=float(np.clip(rng.normal(0, 9), -22, 22)),
            tilt_deg=rng.normal(0, 12),
            size=rng.uniform(0.75, 1.25),
            handedness=int(rng.choice([-1, 1])),
            torso_gap_m=rng.uniform(0.22, 0.65),
            stroke_m=log_uniform(rng, 0.14, 0.55),
            stroke_s=log_uniform(rng, 0.38, 1.35),
            circle_m=log_uniform(rng, 0.11, 0.4),
            circle_s=log_uniform(rng, 0.58, 2.25),
            smoothness=float(rng.choice([0.0, 0.5, 1.0, 2.0], p=[0.1, 0.1, 0.35, 0.45])),
            transit=get_args(Transit)[rng.choice(4, p=[0.4, 0.25, 0.1, 0.25])],
            wind_up_chance=float(rng.choice([0, 0, 0.5])),
            return_chance=float(rng.choice([0, 0, 0.7])),
            tremor_m=log_uniform(rng, 5e-5, 3e-3) * (rng.random() < 0.8),
            breath_m=rng.uniform(0.001, 0.009),
            breath_hz=rng.uniform(0.15, 0.5),
            sway_m=log_uniform(rng, 5e-4, 0.015) * (rng.random() < 0.6),
        )

    def shifted(self, by_m: Floats) -> Self:
        return replace(self, shift_m=tuple(np.add(self.shift_m, by_m)))

    @property
    def home_m(self) -> Floats:
        """The middle of the gestures, in the radar's axes."""
        azimuth, elevation = np.radians([self.azimuth_deg, self.elevation_deg])
        level = np.cos(elevation)
        direction = [level * np.sin(azimuth), level * np.cos(azimuth), np.sin(elevation)]
        return np.asarray(self.distance_m * np.array(direction) + self.shift_m)

    @property
    def axes(self) -> Floats:
        """Rows: the person's right, forward and up, in the radar's axes."""
        heading = np.radians(self.azimuth_deg * self.facing)
        sin, cos = np.sin(heading), np.cos(heading)
        return np.array([[-cos, sin, 0], [-sin, -cos, 0], [0, 0, 1]])
