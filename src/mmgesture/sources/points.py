"""A recording of points, with its frames put in time."""

from functools import cached_property
from pathlib import Path

import numpy as np

from mmgesture.arrays import Floats, Indices
from mmgesture.errors import InputError, concerning
from mmgesture.formats.point_log import PointLog, with_speeds
from mmgesture.radar.frames import MAX_POINT_M, MAX_POINT_MPS, PointFrame, is_possible
from mmgesture.radar.point_radar import PointRadar
from mmgesture.radar.settings import ChirpSettings
from mmgesture.sources.capture import Capture

MAX_FRAMES = 10_000_000
RESTART_FRAMES = 30  # how long a radar is taken to have paused, where its numbers start again
_MOST_IMPOSSIBLE = 0.3


class PointCapture(Capture[PointFrame]):
    """It opens without a frame period or chirp settings, and asks once it needs them.

    `no_config` says why there are no `settings`.
    """

    def __init__(
        self,
        path: Path,
        found: PointLog,
        settings: ChirpSettings | None,
        frame_period_s: float | None,
        no_config: str = "",
    ) -> None:
        self.path, self.settings, self._no_config = path, settings, no_config
        self.reasons, self.damaged_packets = (
            [f"It holds {found.description}."],
            found.damaged_packets,
        )
        self._lacks_velocity = found.has_doppler_bins and settings is None
        with concerning(path):
            self._numbers = _elapsed_frames(found)
            points = with_speeds(found.points, settings) if found.has_doppler_bins else found.points
            kept = is_possible(points)
            self.dropped_points = int(np.sum(~kept))
            if self.dropped_points > max(_MOST_IMPOSSIBLE * len(kept), 20):
                raise InputError(
                    f"{self.dropped_points:,} of its {len(kept):,} points lie behind the radar, or "
                    f"beyond {MAX_POINT_M:g} m or {MAX_POINT_MPS:g} m/s. It needs metres, with y "
                    "outward and x to the radar's right. Convert them with --columns, as in "
                    "x=-y,y=x or x=x*0.001,y=y*0.001."
                )
        self.points: Floats = points[kept]
        self.filled_frames: Indices = self._numbers[found.frames]  # of every point, kept or not
        self.point_frames = self.filled_frames[kept]
        self._is_filled, self._times_s = found.skips_empty_frames, None
        self.missing_frames = 0 if self._is_filled else int(self._numbers[-1]) + 1 - len(self)
        self.frame_period_s = frame_period_s or (settings.frame_period_s if settings else None)
        if not frame_period_s and found.times_s is not None and self._numbers[-1]:
            self.frame_period_s = float(found.times_s[-1] / self._numbers[-1])
            self._times_s = found.times_s if np.all(np.diff(found.times_s) > 0) else None
            self.reasons.append("Its frames are timed by its own column.")

    @cached_property
    def radar(self) -> PointRadar:
        if self._lacks_velocity:
            raise InputError(
                f"{self.path}: has Doppler bins, which only its configuration turns into speeds. "
                f"{self._no_config}"
            )
        if self.frame_period_s is None:
            raise InputError(
                f"{self.path}: carries no times, so it needs --frame-period or its configuration. "
                f"{self._no_config}"
            )
        return PointRadar(self.frame_period_s, bool(self.points[:, 2].any()), self.settings)

    def __len__(self) -> int:
        return int(self._numbers[-1]) + 1 if self._is_filled else len(self._numbers)

    def time_s(self, index: int) -> float:
        period_s = self.radar.frame_period_s
        if self._times_s is None:
            return self._number(index) * period_s
        near = slice(max((at := np.searchsorted(self._numbers, index)) - 1, 0), at + 1)
        return float(np.interp(index, self._numbers[near], self._times_s[near]))

    def points_of(self, index: int) -> Floats:
        number = self._number(index)
        return self.points[slice(*np.searchsorted(self.point_frames, [number, number + 1]))]

    def _number(self, index: int) -> int:
        return index if self._is_filled else int(self._numbers[index])

    def _frame(self, index: int) -> PointFrame:
        return PointFrame(self.time_s(index), self.points_of(index))


def _elapsed_frames(found: PointLog) -> Indices:
    """For each recorded frame, how many came before it."""
    if found.numbers is not None:
        steps = np.diff(found.numbers)
        for size in (1 << 16, 1 << 32):  # a counter that wraps round
            steps[(-size < steps) & (steps < RESTART_FRAMES - size)] += size
        if found.skips_empty_frames and np.sum(steps < 0) > max(len(steps) // 5, 3):
            raise InputError("its rows are not in the order of their frames. Sort them.")
        # One damaged number must not stretch the recording.
        both = steps[:-1] + steps[1:]
        wild = np.flatnonzero((np.abs(steps[:-1]) > RESTART_FRAMES) & (both >= 0) & (both <= 2))
        steps[wild], steps[wild + 1] = both[wild] // 2, both[wild] - both[wild] // 2
        steps[steps < (0 if found.skips_empty_frames else 1)] = RESTART_FRAMES
    else:
        gaps_s = np.diff(found.times_s if found.times_s is not None else [0.0])
        if np.any(gaps_s <= 0):
            raise InputError("its times run backward in places. Sort the rows, or split the file.")
        steps = np.clip(
            np.rint(gaps_s / np.median(gaps_s if len(gaps_s) else 1)), 1, 2 * MAX_FRAMES
        )
    if steps.sum(dtype=float) >= MAX_FRAMES:
        raise InputError(
            f"its frames span over {MAX_FRAMES:,}. Look for a damaged number or time, or split it."
        )
    return np.asarray(np.r_[0, np.cumsum(steps)], np.int64)
