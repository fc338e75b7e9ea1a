"""A recording of points, with its frames put in time and its Doppler in m/s."""

from functools import cached_property
from pathlib import Path

import numpy as np

from mmgesture.arrays import Floats, Indices
from mmgesture.dsp.point_doppler import Doppler, judge_doppler
from mmgesture.dsp.point_motion import RangeFit
from mmgesture.dsp.point_places import place_trouble
from mmgesture.errors import InputError, concerning
from mmgesture.formats.point_log import PointLog, with_speeds
from mmgesture.formats.point_timing import timeline
from mmgesture.radar.frames import MAX_POINT_M, MAX_POINT_MPS, PointFrame, is_possible
from mmgesture.radar.point_radar import PointRadar
from mmgesture.radar.settings import ChirpSettings
from mmgesture.sources.capture import Capture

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
        self.path, self.settings, self._no_config, self.log = path, settings, no_config, found
        self.reasons, self.damaged_packets = (
            [f"It holds {found.description}."],
            found.damaged_packets,
        )
        self._lacks_velocity = found.has_doppler_bins and settings is None
        self._is_filled = found.skips_empty_frames
        with concerning(path):
            # A period that is given overrides the clock, which then only counts unnumbered frames.
            clock_s = None if frame_period_s and found.numbers is not None else found.times_s
            self.timeline = timeline(found.numbers, clock_s, is_table=self._is_filled)
            self._numbers = self.timeline.elapsed
            self.missing_frames = 0 if self._is_filled else int(self._numbers[-1]) + 1 - len(self)
            self.filled_frames: Indices = self._numbers[found.frames]  # of every point, kept or not
            self.own_period_s = None if frame_period_s else self.timeline.frame_period_s
            self._times_s = self.timeline.times_s if self.own_period_s else None
            set_s = settings.frame_period_s if settings else None
            self.frame_period_s = frame_period_s or self.own_period_s or set_s
            if self.own_period_s:
                self.reasons.append("Its frames are timed by its own column.")
            if self.timeline.breaks:
                self.reasons.append(
                    f"Its frame numbers or times jump in {self.timeline.breaks} places, and are "
                    "taken to go on from there."
                )
            self.doppler = Doppler()
            self.mend_doppler()

    def mend_doppler(self, pooled: RangeFit | None = None) -> None:
        """By its own change in range, or by that of many clips from the same recorder."""
        found, settings = self.log, self.settings
        points = with_speeds(found.points, settings) if found.has_doppler_bins else found.points
        # Speeds in another unit would seem impossible, so they are judged first.
        kept = is_possible(np.where(np.arange(5) == 3, np.float32(0), points))
        kept &= ~np.isinf(points[:, 3])
        points, frames = points[kept], self.filled_frames[kept]
        self.reasons = [x for x in self.reasons if x != self.doppler.mending]
        self.place_trouble = place_trouble(points, settings, is_whole=True)
        if self.frame_period_s and not (self.place_trouble or self._lacks_velocity):
            radar = PointRadar(self.frame_period_s, settings=settings)
            self.doppler = judge_doppler(points, frames * self.frame_period_s, radar, pooled)
        if self.doppler.velocity_mps is not None:
            points[:, 3] = self.doppler.velocity_mps
            self.reasons.append(self.doppler.mending)
        is_slow = ~(np.abs(points[:, 3]) > MAX_POINT_MPS)
        self.points: Floats = points[is_slow]
        self.point_frames = frames[is_slow]
        self.dropped_points = len(kept) - len(self.points)
        vars(self).pop("troubles", None)
        if self.dropped_points > max(_MOST_IMPOSSIBLE * len(kept), 20):
            raise InputError(
                f"{self.dropped_points:,} of its {len(kept):,} points lie behind the radar, or "
                f"beyond {MAX_POINT_M:g} m or {MAX_POINT_MPS:g} m/s. It needs metres and m/s, with "
                "y outward and x to the radar's right. Convert them with --columns, as in "
                "x=-y,y=x or x=x*0.001,y=y*0.001."
            )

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
        is_flat = len(self.points) > 0 and not self.points[:, 2].any()
        return PointRadar(self.frame_period_s, not is_flat, self.settings)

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
