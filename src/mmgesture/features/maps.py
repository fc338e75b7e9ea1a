"""Range-angle maps on a grid in metres and degrees, for any frame shape."""

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np
from pydantic import BaseModel, Field

from mmgesture.arrays import Floats
from mmgesture.dsp.fast_angles import FastAngles
from mmgesture.dsp.fast_doppler import MIN_LOOPS, FastDoppler, difference_power
from mmgesture.dsp.fast_range import MIN_SAMPLES, FastRange
from mmgesture.dsp.transforms import hann
from mmgesture.errors import InputError
from mmgesture.radar.frames import AdcFrame
from mmgesture.radar.radar import Radar
from mmgesture.simd import LANES, kernel, load, padded, splat, store


class MapGrid(BaseModel, frozen=True, extra="forbid"):
    """The default reaches 1.86 m and 62 degrees to either side."""

    range_bins: int = Field(default=32, ge=1, le=1024)
    range_step_m: float = Field(default=0.06, gt=0)
    angle_bins: int = Field(default=32, ge=1, le=1024)
    # "sine" gives the bins of an angle FFT, from -90 degrees on.
    angle_spacing: Literal["degrees", "sine"] = "degrees"
    max_azimuth_deg: float = Field(default=62.0, gt=0, le=90)

    @property
    def range_m(self) -> Floats:
        return np.arange(self.range_bins) * self.range_step_m

    @property
    def azimuth_deg(self) -> Floats:
        if self.angle_spacing == "sine":
            return np.degrees(np.arcsin(np.linspace(-1, 1, self.angle_bins, endpoint=False)))
        return np.linspace(-self.max_azimuth_deg, self.max_azimuth_deg, self.angle_bins)


@dataclass(frozen=True, eq=False)
class Maps:
    """Powers in squared ADC counts."""

    range_angle: Floats  # (range, azimuth): what moves within this frame
    range_profile: Floats  # (range,): the difference between successive chirps
    range_doppler: Floats  # (range, Doppler): what moves within this frame, a channel's mean
    # A swipe across the beam has almost no Doppler shift. These two keep it, by removing the
    # recent frames' mean and not this frame's own.
    changed: Floats  # (range, azimuth)
    flow: Floats  # (range, azimuth): `changed`, weighted by radial velocity in m/s
    noise_power: float  # of one range-Doppler cell of one channel


class MapExtractor:
    """Call it with each frame in turn. Only `changed` and `flow` depend on earlier frames.

    Doppler bins slower than `min_speed_mps` are left out of `range_angle` and `range_doppler`.
    `memory_s` is the time constant with which something at rest becomes background.
    """

    def __init__(
        self,
        radar: Radar,
        grid: MapGrid | None = None,
        *,
        min_speed_mps: float = 0.0,
        memory_s: float = 0.15,
    ) -> None:
        settings, grid = radar.settings, grid or MapGrid()
        if settings.loops < MIN_LOOPS or settings.samples_per_chirp < MIN_SAMPLES:
            raise InputError(
                f"maps need {MIN_LOOPS} loops and {MIN_SAMPLES} samples a chirp, but these "
                f"settings have {settings.loops} and {settings.samples_per_chirp}. Record more."
            )
        self.radar = radar
        self.range_m, self.azimuth_deg = grid.range_m, grid.azimuth_deg
        self.velocity_mps = settings.velocity_axis_mps
        # Ranges past the radar's reach would show wrapped echoes, so they stay empty.
        self._reached = int(np.sum(self.range_m < settings.max_range_m))

        channels, width = np.concatenate(radar.map_rows), padded(grid.range_bins)
        forgetting = 1 - math.exp(-settings.frame_period_s / memory_s)
        self._range = FastRange(radar, channels, grid.range_step_m, width)
        self._doppler = FastDoppler(radar, channels, width, forgetting=forgetting)
        bins = self._doppler.bins
        velocity_mps = bins * settings.velocity_resolution_mps
        is_repeat = np.arange(len(bins)) >= settings.loops
        moving = ~is_repeat & (np.abs(velocity_mps) >= min_speed_mps)
        changed = is_repeat | (np.abs(bins) > 1)
        weights = np.array([moving, changed, changed * velocity_mps])
        self._angles = FastAngles(radar, self.azimuth_deg, weights, width)

        self._doppler_scale = (moving[~is_repeat] / len(channels)).astype(np.float32)
        self._doppler_shape = settings.loops, width
        self._profile_scale = 1 / (len(channels) * (settings.loops - 1))
        fast = np.abs(bins) >= max(settings.loops // 4, 2)
        self._noise_weights = (fast / fast.sum() / len(channels)).astype(np.float32)
        # Rounding to whole counts adds this much even to a noiseless signal.
        gains = [np.sum(hann(n) ** 2) for n in (settings.loops, settings.samples_per_chirp)]
        self._least_noise = float(gains[0] * gains[1] / 6)

    def reset(self) -> None:
        """Forget the background, before the frames of another capture."""
        self._doppler.reset()

    def __call__(self, frame: AdcFrame) -> Maps:
        ranges, reached = len(self.range_m), self._reached
        chirps = self._range(frame.words_of(self.radar))
        if reached < ranges:
            chirps[..., reached:] = 0
        maps, power = self._angles(self._doppler(chirps))
        moved, changed, flow = maps[:, :ranges, : len(self.azimuth_deg)]
        doppler = np.empty(self._doppler_shape, np.float32)
        profile = np.empty_like(doppler[0])
        noise = _finish(
            *(maps, power, chirps, self._doppler_scale, self._profile_scale),
            *(self._noise_weights, reached, profile, doppler),
        )
        noise = max(noise, self._least_noise)
        return Maps(moved, profile[:ranges], doppler.T[:ranges], changed, flow, noise)


@kernel
def _finish(
    maps: Floats,
    power: Floats,
    chirps: Floats,
    doppler_scale: Floats,
    profile_scale: float,
    noise_weights: Floats,
    reached: int,
    profile: Floats,
    doppler: Floats,
) -> float:
    """Fills the last two, and returns the noise. NumPy's calls would cost a tenth of a frame."""
    unsigned = maps[:2].reshape(-1)
    for n in range(len(unsigned)):
        unsigned[n] = abs(unsigned[n])  # rounding can leave a beam's null just below zero
    difference_power(chirps, profile_scale, profile)
    floors = np.empty_like(profile)
    for at in range(0, len(profile), LANES):
        floor = splat(0.0)
        for row in range(len(doppler)):
            cells = load(power, (row, at))
            floor = floor + cells * splat(noise_weights[row])
            store(doppler, (row, at), cells * splat(doppler_scale[row]))
        store(floors, (at,), floor)
    # At most ranges the fast Doppler bins hold only noise. This finds their lower quartile.
    quartile = np.float32(0)
    for n in range(reached):
        lower = 0
        for other in range(reached):
            lower += floors[other] < floors[n]
        if lower <= reached // 4:
            quartile = max(quartile, floors[n])
    return float(quartile)
