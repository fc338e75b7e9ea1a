"""A person's hand over a whole scene: gestures, and all that happens between them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from mmgesture.arrays import Floats
from mmgesture.errors import InputError
from mmgesture.radar.pose import turn
from mmgesture.radar.segments import NONE, Segment
from mmgesture.simulation.people import Person, log_uniform
from mmgesture.simulation.shapes import CLOSED_SHAPES, LETTERS, PROPORTIONS, SHAPES, STROKES, pacing

TICK_S = 0.004
NEAREST_M = 0.08  # no hand comes closer to the board
# What tells a stroke from a hand that merely changes place is its mean speed.
SLOWEST_STROKE_MPS, FASTEST_STROKE_MPS = 0.17, 1.7
FASTEST_DRIFT_MPS = 0.13
WAVE = "wave"  # no gesture: the ten seconds of waving that calibration needs
_WAVE_S, _WAVE_MPS = 10.0, 0.5


@dataclass(frozen=True, eq=False)
class Motion:
    """Sampled every TICK_S, in the radar's axes."""

    palm_m: Floats  # (tick, xyz)
    lean_m: Floats  # (tick, xyz): the upper body's offset
    in_view: Floats  # (tick,): 0 while the arm is hidden, else 1
    segments: tuple[Segment, ...]  # gestures, and other movement as `none`

    @property
    def duration_s(self) -> float:
        return len(self.palm_m) * TICK_S


def at_times(track: Floats, times_s: Floats) -> Floats:
    """Interpolate a track that is sampled every TICK_S."""
    ticks = np.clip(times_s / TICK_S, 0, len(track) - 1.001)
    before = ticks.astype(int)
    share = (ticks - before).reshape(-1, *[1] * (track.ndim - 1))
    return np.asarray(track[before] * (1 - share) + track[before + 1] * share)


def perform(
    person: Person, gestures: Sequence[str], rng: Generator, *, idle_s: float = 0.0
) -> Motion:
    """The gestures in order, and then `idle_s` of sitting, with the odd fidget."""
    if unknown := sorted(set(gestures) - {*SHAPES, WAVE}):
        raise InputError(
            f"cannot simulate {', '.join(unknown)}. Choose from {', '.join(SHAPES)} and {WAVE}, "
            "or only from the finger_ strokes."
        )
    actor = _Actor(person, rng)
    for gesture in gestures:
        if gesture == WAVE:
            actor.wave()
        else:
            actor.make(gesture)
    actor.wait(rng.uniform(0.6, 1.2))
    until_s = actor.now_s + idle_s
    while actor.now_s < until_s:
        actor.wait(rng.uniform(1, 4))
        actor.fidget()
    return actor.motion(until_s)


def rotation(yaw_deg: float, pitch_deg: float, roll_deg: float) -> Floats:
    """For row vectors of (right, forward, up). Yaw and roll go toward the left."""
    return turn(-yaw_deg, pitch_deg, -roll_deg)


class _Actor:
    def __init__(self, person: Person, rng: Generator) -> None:
        self.person, self.rng = person, rng
        self.segments: list[Segment] = []
        self._palm = [person.home_m[None]]
        self._lean: list[Floats] = [np.zeros((1, 3))]
        self._in_view: list[Floats] = [np.ones(1)]
        self._ticks = 1
        self._last_speed_mps = 0.0  # of the gesture just ended; 0 once something else has followed

    @property
    def now_s(self) -> float:
        return self._ticks * TICK_S

    @property
    def palm_m(self) -> Floats:
        return np.asarray(self._palm[-1][-1])

    def motion(self, duration_s: float) -> Motion:
        ticks = round(duration_s / TICK_S)
        palm, lean, in_view = (
            np.concatenate(track)[:ticks] for track in (self._palm, self._lean, self._in_view)
        )
        segments = tuple(item for item in self.segments if item.end_s <= duration_s)
        return Motion(palm, lean, in_view, segments)

    def _progress(self, duration_s: float) -> Floats:
        share = np.linspace(0, 1, max(round(duration_s / TICK_S), 2))
        return pacing(share, smoothness=self.person.smoothness, skew=self.rng.uniform(-0.25, 0.25))

    def _follow(self, path_m: Floats, label: str | None, *, lean_m: Floats | None = None) -> None:
        start_s = self.now_s
        self._palm.append(path_m)
        self._lean.append(self._lean[-1][-1] + (0 * path_m if lean_m is None else lean_m))
        self._in_view.append(np.full(len(path_m), self._in_view[-1][-1]))
        self._ticks += len(path_m)
        if label is not None:
            self.segments.append(Segment(label, start_s, self.now_s))

    def _go(self, target_m: Floats, duration_s: float, label: str | None = NONE) -> None:
        progress = self._progress(duration_s)
        self._follow(self.palm_m + np.outer(progress, target_m - self.palm_m), label)

    def wait(self, duration_s: float) -> None:
        self._go(self.palm_m, duration_s, None)

    def _fade(self, in_view: float, duration_s: float) -> None:
        self.wait(duration_s)
        self._in_view[-1] = np.linspace(1 - in_view, in_view, len(self._in_view[-1]))

    def _drift(self, target_m: Floats) -> None:
        distance_m = float(np.linalg.norm(target_m - self.palm_m))
        duration_s = distance_m / self.rng.uniform(0.08, FASTEST_DRIFT_MPS)
        # No stroke lasts this long, whatever its speed.
        self._go(target_m, min(max(duration_s, 0.4), self.rng.uniform(1.8, 3.0)))

    def _clear_of_board(self, path_m: Floats) -> Floats:
        return np.asarray(path_m + np.array([0, max(NEAREST_M - path_m[:, 1].min(), 0), 0]))

    def make(self, gesture: str) -> None:
        person, rng = self.person, self.rng
        path_m, speed_mps = self._plan(gesture)
        is_stroke = gesture in STROKES
        wind_up_m = np.zeros(3)
        if is_stroke and rng.random() < person.wind_up_chance:
            wind_up_m = (path_m[-1] - path_m[0]) * rng.uniform(0.05, 0.2)
        self._reach(path_m[0] + wind_up_m)
        if wind_up_m.any():
            self._go(path_m[0], rng.uniform(0.25, 0.5), None)
        self._follow(path_m, gesture)
        self._last_speed_mps = speed_mps
        if is_stroke and rng.random() < person.return_chance:
            self.wait(rng.uniform(0, 0.3))
            self._go(path_m[0], min(len(path_m) * TICK_S * rng.uniform(1.1, 2.2), 2.0))
            self._last_speed_mps = 0

    def wave(self) -> None:
        """Irregular loops, level to within a few centimetres, at a set rms speed."""
        rng, times_s = self.rng, np.arange(0, _WAVE_S, TICK_S)
        hz = rng.uniform([0.2, 0.4, 0.6], [0.4, 0.6, 0.9], (3, 3))
        sines = np.sin(2 * np.pi * (np.multiply.outer(times_s, hz) + rng.random((3, 3))))
        fade = np.sin(np.pi / 2 * np.minimum(np.minimum(times_s, _WAVE_S - times_s), 1)) ** 2
        path_m = fade[:, None] * (sines @ [1, 1, 0.6]) * [1, 0.7, 0.2]
        path_m *= _WAVE_MPS * TICK_S / np.sqrt(np.mean(np.sum(np.diff(path_m, axis=0) ** 2, 1)))
        path_m = self._clear_of_board(path_m @ self.person.axes + self.person.home_m)
        self._reach(path_m[0])
        self._follow(path_m, NONE)

    def _plan(self, gesture: str) -> tuple[Floats, float]:
        """The palm's path for one gesture, and its mean speed."""
        person, rng = self.person, self.rng
        size, pace = np.exp(rng.normal(0, 0.13, 2))
        if gesture in CLOSED_SHAPES:
            size_m, duration_s = person.circle_m * size, min(person.circle_s * pace, 2.6)
            length_m = np.pi * size_m
        elif gesture in PROPORTIONS:
            wide, long, slow = PROPORTIONS[gesture]
            size_m, length_m = person.circle_m * size * wide, person.circle_m * size * long
            duration_s = min(person.circle_s * pace * slow, 2.6, length_m / SLOWEST_STROKE_MPS)
        else:
            longest_m = 0.45 if gesture in ("push", "pull") else 0.65
            length_m = size_m = float(np.clip(person.stroke_m * size, 0.12, longest_m))
            duration_s = min(person.stroke_s * pace, 1.55, length_m / SLOWEST_STROKE_MPS)
        duration_s = max(duration_s, length_m / FASTEST_STROKE_MPS, 0.3)
        slant = rotation(
            person.slant_deg + rng.normal(0, 4),
            person.tilt_deg + rng.normal(0, 6),
            rng.normal(0, 10),
        )
        progress = self._progress(duration_s)
        if gesture in LETTERS:
            progress = np.linspace(0, 1, len(progress))
        path_m = size_m * SHAPES[gesture](progress, rng) @ slant @ person.axes
        middle_m = (path_m.min(axis=0) + path_m.max(axis=0)) / 2
        # Some gestures are centred on the home position, and others start from it.
        shift_m = middle_m * (1 if rng.random() < 0.7 else rng.uniform(0, 1))
        path_m = path_m - shift_m + person.home_m + rng.normal(0, 0.025, 3)
        here_m = path_m - path_m[0] + self.palm_m
        stays_near = np.linalg.norm(here_m - person.home_m, axis=1).max() < size_m / 2 + 0.1
        if stays_near and here_m[:, 1].min() > NEAREST_M and rng.random() < 0.5:
            path_m = here_m
        return self._clear_of_board(path_m), length_m / duration_s

    def _reach(self, start_m: Floats) -> None:
        """Get to a gesture's start, and pause there."""
        person, rng = self.person, self.rng
        distance_m = float(np.linalg.norm(start_m - self.palm_m))
        if self._ticks == 1 and rng.random() < 0.7:
            self._palm[0] = start_m[None]
            self.wait(rng.uniform(0.2, 1.5))
            return
        if distance_m < 1e-6:
            self.wait(rng.uniform(0.7, 2.0))
        elif person.transit == "hidden":
            fade_s = float(rng.choice([0, rng.uniform(0.05, 0.4)]))
            self.wait(rng.uniform(0, 0.6))
            self._fade(0, fade_s)
            self._go(start_m, float(rng.choice([0, rng.uniform(0.3, 1.2)], p=[0.25, 0.75])), None)
            self._fade(1, fade_s)
            # A hand that jumps back into view needs a moment, or two gestures would run together.
            since_s = self.now_s - (self.segments[-1].end_s if self.segments else 0)
            self.wait(max(rng.uniform(-0.2, 0.8), 0.7 - since_s))
        elif person.transit == "brisk" and self._last_speed_mps:
            self.wait(rng.uniform(0, 0.45))
            speed_mps = min(self._last_speed_mps * rng.uniform(0.35, 0.75), 0.45)
            self._go(start_m, float(np.clip(distance_m / speed_mps, rng.uniform(0.7, 1.2), 2.2)))
            self.wait(rng.uniform(0.15, 0.9))
        else:
            pause_s = rng.uniform(0.1, 0.9)
            self.wait(pause_s)
            if person.transit == "lap":
                lap = [rng.normal(0, 0.06), -rng.uniform(0, 0.2), -rng.uniform(0.2, 0.4)]
                # Straight after a gesture, the hand may simply drop.
                quickest_s = 0.6 if self._last_speed_mps and pause_s < 0.45 else 1.2
                self._go(person.home_m + np.array(lap) @ person.axes, rng.uniform(quickest_s, 2.0))
                self.wait(rng.uniform(0, 0.8))
                self._go(start_m, rng.uniform(1.4, 2.2))
            else:
                self._drift(start_m)
            self.wait(rng.uniform(0.05, 0.8))
        self._last_speed_mps = 0

    def fidget(self) -> None:
        person, rng = self.person, self.rng
        direction = rng.normal(size=3)
        direction /= np.linalg.norm(direction)
        kind = rng.choice(["twitch", "drift", "lean", "wiggle"])
        if kind == "twitch":
            target_m = self.palm_m + direction * rng.uniform(0.01, 0.05)
            self._go(self._clear_of_board(target_m[None])[0], rng.uniform(0.2, 0.8))
        elif kind == "drift":
            target_m = person.home_m + direction * rng.uniform(0, 0.25)
            self._drift(self._clear_of_board(target_m[None])[0])
        elif kind == "lean":
            target_m = direction * [1, 1, 0.2] * rng.uniform(0.02, 0.1)
            lean_m = np.outer(self._progress(rng.uniform(1, 2.5)), target_m - self._lean[-1][-1])
            palm_m = self.palm_m + lean_m * (rng.random() if self.palm_m[1] > 0.3 else 0)
            self._follow(palm_m, NONE, lean_m=lean_m)
        else:
            cycles = rng.integers(2, 7)
            phase = np.linspace(0, 2 * np.pi * cycles, round(cycles / rng.uniform(2, 5) / TICK_S))
            swing_m = direction * log_uniform(rng, 0.003, 0.015)
            self._follow(self.palm_m + np.outer(np.sin(phase), swing_m), NONE)
