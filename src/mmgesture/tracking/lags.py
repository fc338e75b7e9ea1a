"""A first guess at a radar's clock and yaw, by sliding its view of the movement along another's.

Two things agree between radars: the velocity, but for a turn, and when the hand starts and stops.
The first suits waving, and the second suits strokes, however small.
"""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple, Self

import numpy as np
from scipy import fft, ndimage

from mmgesture.arrays import Array, Complexes, Floats
from mmgesture.dsp.directions import summit
from mmgesture.radar.rig import Clock
from mmgesture.tracking.tracker import HandState

STEP_S = 0.02
_WINDOW_STEPS, _MOST_WINDOWS = 750, 4
_MOST_DRIFT = 3e-4  # crystals are good to a third of this
_SIDEWAYS_MPS = 0.2  # below this speed, what one radar sees of sideways movement is noise


@dataclass(frozen=True, eq=False)
class Movement:
    """Every STEP_S of one radar's clock, as that radar alone sees it."""

    velocity: Complexes  # y + jx, so that its angle is an azimuth; summed over the hands
    speed_mps: Floats  # along the ray, of the faster hand

    @classmethod
    def of(cls, rounds: Sequence[tuple[float, list[HandState]]]) -> Self:
        rows = [(0.0, 0j, 0j, 0.0)]
        for time_s, hands in rounds:
            moves = [complex(*hand.velocity_mps[1::-1]) for hand in hands]
            places = (complex(*hand.position_m[1::-1]) for hand in hands)
            along = [(v / p).real * p for p, v in zip(places, moves, strict=True)]
            rows.append((max(time_s, 0), sum(moves), sum(along), max(map(abs, along), default=0)))
        times_s, *columns = zip(*rows, strict=True)
        grid_s = np.arange(0, times_s[-1] + STEP_S, STEP_S)
        whole, radial, speed_mps = (np.interp(grid_s, times_s, column) for column in columns)
        trust = np.minimum(ndimage.maximum_filter1d(speed_mps, 25) / _SIDEWAYS_MPS, 1) ** 2
        velocity = radial + trust * (whole - radial)
        # Roots keep one fast stroke from outvoting the rest.
        return cls(velocity / np.sqrt(np.abs(velocity) + 0.03), speed_mps)

    def __len__(self) -> int:
        return len(self.speed_mps)

    def cut(self, start: int, stop: int) -> Self:
        """With rest beyond its ends."""
        steps = np.arange(start, stop)
        is_inside = (steps >= 0) & (steps < len(self))
        return type(self)(*(x.take(steps, mode="clip") * is_inside for x in vars(self).values()))

    @property
    def effort(self) -> Floats:
        """Running total of squared speed times time. A short, slow push adds 0.02."""
        return np.asarray(np.cumsum(self.speed_mps**2) * STEP_S)

    @property
    def rhythm(self) -> Floats:
        level = np.sqrt(self.speed_mps + 0.01)
        return np.asarray(level - ndimage.uniform_filter1d(level, 125, mode="nearest"))


class Match(NamedTuple):
    clock: Clock  # from the other radar's time to the reference's
    yaw_deg: float
    agreement: float  # 1 if they saw the same
    windows_s: list[tuple[float, float]]  # the busiest stretches, on the reference's clock


def match(
    reference: Movement, other: Movement, yaw_deg: float | None, reach_s: float = np.inf
) -> Match:
    """`yaw_deg` is the other radar's, against the reference, if it is known. `reach_s` is the
    largest offset to try.
    """
    lags = np.arange(1 - len(other), len(reference))
    # Gestures resemble one another, and people start their radars together.
    scores = _scores(reference, other, yaw_deg, "full") * (
        1 + 0.3 / (1 + (lags * STEP_S / 1.5) ** 4)
    )
    lag = int(lags[np.where(np.abs(lags) * STEP_S <= reach_s, scores, -np.inf).argmax()])
    # Only while both saw something: one may have been blocked for the rest.
    efforts = reference.effort, other.effort
    ours, theirs = (np.searchsorted(x, x[-1] * np.array([0.002, 0.998])) for x in efforts)
    first, last = max(ours[0], theirs[0] + lag), min(ours[1], theirs[1] + lag)
    if first >= last:
        return Match(Clock(lag * STEP_S), 0.0, 0.0, [])
    windows = _windows(
        reference, max(first - 25, 0, lag), min(last + 25, len(reference), len(other) + lag)
    )
    slack = round(_MOST_DRIFT * len(reference)) + 2

    found, pairs = [], []
    for start, stop in windows:
        piece, around = (
            reference.cut(start, stop),
            other.cut(start - lag - slack, stop - lag + slack),
        )
        scores = _scores(piece, around, yaw_deg, "valid")
        at = int(scores[1:-1].argmax()) + 1
        found.append((start, stop, lag - slack + at + summit(*scores[at - 1 : at + 2])))
        pairs.append((piece, around.cut(2 * slack - at, 2 * slack - at + len(piece))))
    starts_s, stops_s, lags_s = np.array(found).T * STEP_S
    rate, start_s = 0.0, lags_s[0]
    if len(windows) > 1:
        weights = [np.sqrt(min(x.effort[-1] for x in pair)) + 1e-6 for pair in pairs]
        rate, start_s = np.polyfit((starts_s + stops_s) / 2 - lags_s, lags_s, 1, w=weights)
    likeness, synchrony = (
        _cosine(
            *(np.concatenate([getattr(x, name) for x in side]) for side in zip(*pairs, strict=True))
        )
        for name in ("velocity", "rhythm")
    )
    # A single stroke of one recording resembles some stroke of any other.
    share = max(
        (x[last - by] - x[first - by]) / x[-1] for x, by in zip(efforts, (0, lag), strict=True)
    )
    cover = min(float(share) / 0.7, 1)
    return Match(
        Clock(float(start_s), float(rate) * 1e6),
        float(np.angle(likeness, deg=True)),
        cover * max(abs(likeness), synchrony.real),
        list(zip(starts_s, stops_s, strict=True)),
    )


def _cosine(ours: Complexes, theirs: Complexes) -> complex:
    return complex(np.vdot(theirs, ours) / (np.linalg.norm(ours) * np.linalg.norm(theirs) + 1e-12))


def _correlate(ours: Array, theirs: Array, mode: Literal["full", "valid"]) -> Complexes:
    """As scipy.signal's, which takes longer to import than a minute's captures take to align."""
    size = fft.next_fast_len(count := len(ours) + len(theirs) - 1)
    full = np.fft.ifft(np.fft.fft(ours, size) * np.fft.fft(theirs[::-1].conj(), size))
    return full[:count] if mode == "full" else full[len(ours) - 1 : len(theirs)]


def _scores(
    ours: Movement, theirs: Movement, yaw_deg: float | None, mode: Literal["full", "valid"]
) -> Floats:
    vectors = _correlate(ours.velocity, theirs.velocity, mode)
    aligned = (
        np.abs(vectors) if yaw_deg is None else np.real(vectors / np.exp(1j * np.radians(yaw_deg)))
    )
    return np.asarray(aligned + 4 * _correlate(ours.rhythm, theirs.rhythm, mode).real)


def _windows(movement: Movement, first: int, last: int) -> list[tuple[int, int]]:
    """All of a short stretch, or the busiest part of each quarter of a long one."""
    if last - first <= _MOST_WINDOWS * _WINDOW_STEPS:
        return [(first, last)]
    busy = np.cumsum(np.minimum(movement.speed_mps, 0.3) ** 2)
    windows = []
    for start, stop in itertools.pairwise(np.linspace(first, last, _MOST_WINDOWS + 1).astype(int)):
        totals = busy[start + _WINDOW_STEPS - 1 : stop] - busy[start : stop - _WINDOW_STEPS + 1]
        best = int(start + totals.argmax())
        windows.append((best, best + _WINDOW_STEPS))
    return windows
