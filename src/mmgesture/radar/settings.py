"""What the radar transmits, and the resolution and limits that follow from it."""

import math
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from mmgesture.arrays import Floats
from mmgesture.errors import InputError

SPEED_OF_LIGHT_MPS = 299_792_458.0
MAX_SAMPLES_PER_CHIRP = 8192
MAX_LOOPS = 2048
MAX_SAMPLES_PER_FRAME = 1 << 24
# Configuration tools round their times, so a tight fit can overrun by a hair.
_ROUNDING = 1.002


@dataclass(frozen=True, kw_only=True)
class ChirpSettings:
    """One chirp profile. A frame is `loops` loops, and a loop is one chirp per `tx_order` entry.

    |-- idle --|-------------- ramp --------------|
               |-- ADC start --|-- samples --|
    """

    start_frequency_hz: float
    slope_hz_per_s: float
    sample_rate_hz: float
    samples_per_chirp: int
    loops: int
    idle_time_s: float
    ramp_time_s: float
    frame_period_s: float
    adc_start_time_s: float = 0.0
    tx_order: tuple[int, ...] = (0,)
    rx_indices: tuple[int, ...] = (0, 1, 2, 3)
    sampling: Literal["complex", "complex 2x", "real"] = "complex"

    def __post_init__(self) -> None:
        limits = {
            "start_frequency_hz": (1e9, 1e12),
            "slope_hz_per_s": (1e9, 1e16),
            "sample_rate_hz": (1e4, 1e10),
            "samples_per_chirp": (2, MAX_SAMPLES_PER_CHIRP),
            "loops": (1, MAX_LOOPS),
            "idle_time_s": (0, 1),
            "ramp_time_s": (1e-7, 1),
            "frame_period_s": (1e-4, 60),
            "adc_start_time_s": (0, 1),
            "tx_count": (1, 64),
            "rx_count": (1, 64),
        }
        for name, (low, high) in limits.items():
            if not low <= getattr(self, name) <= high:
                raise InputError(
                    f"{name} is {getattr(self, name):g}, but must be from {low:g} to {high:g}."
                )
        if math.prod(self.shape) > MAX_SAMPLES_PER_FRAME:
            raise InputError(
                f"a frame would hold {math.prod(self.shape):,} samples, over the limit of "
                f"{MAX_SAMPLES_PER_FRAME:,}. Use fewer loops or samples."
            )
        sampling_end_s = self.adc_start_time_s + self.sampling_time_s
        if sampling_end_s > self.ramp_time_s * _ROUNDING:
            raise InputError(
                f"sampling ends {sampling_end_s * 1e6:.4g} us into a ramp of only "
                f"{self.ramp_time_s * 1e6:.4g} us. Check the sample count, sample rate and ramp."
            )
        if self.active_time_s > self.frame_period_s * _ROUNDING:
            raise InputError(
                f"the chirps of a frame take {self.active_time_s * 1e3:.4g} ms, longer than the "
                f"frame period of {self.frame_period_s * 1e3:.4g} ms. Check loops and period."
            )

    @property
    def tx_count(self) -> int:
        return len(self.tx_order)

    @property
    def rx_count(self) -> int:
        return len(self.rx_indices)

    @property
    def shape(self) -> tuple[int, int, int, int]:
        """A frame's (loop, TX slot, RX, sample) counts."""
        return self.loops, self.tx_count, self.rx_count, self.samples_per_chirp

    @property
    def parts(self) -> int:
        """Words in a recorded sample."""
        return 1 if self.sampling == "real" else 2

    @property
    def range_bins(self) -> int:
        """With real or complex 2x samples, the upper half of the spectrum holds no ranges."""
        return self.samples_per_chirp // (1 if self.sampling == "complex" else 2)

    @property
    def sampling_time_s(self) -> float:
        return self.samples_per_chirp / self.sample_rate_hz

    @property
    def loop_period_s(self) -> float:
        """Time between two chirps of the same TX."""
        return self.tx_count * (self.idle_time_s + self.ramp_time_s)

    @property
    def active_time_s(self) -> float:
        return self.loops * self.loop_period_s

    @property
    def band_hz(self) -> tuple[float, float]:
        """The lowest and highest frequency that it sends."""
        ends_hz = self.start_frequency_hz + np.array([0, self.slope_hz_per_s * self.ramp_time_s])
        return float(ends_hz.min()), float(ends_hz.max())

    @property
    def wavelength_m(self) -> float:
        """At the middle of the sampled sweep, which is what a range bin's phase follows."""
        middle_s = self.adc_start_time_s + self.sampling_time_s / 2
        return SPEED_OF_LIGHT_MPS / (self.start_frequency_hz + self.slope_hz_per_s * middle_s)

    @property
    def range_resolution_m(self) -> float:
        """Only the sampled part of the sweep counts."""
        return SPEED_OF_LIGHT_MPS / (2 * self.slope_hz_per_s * self.sampling_time_s)

    @property
    def max_range_m(self) -> float:
        """Where range wraps round. The receiver's filter fades the last 10 to 20% of it."""
        return self.range_bins * self.range_resolution_m

    @property
    def range_period_m(self) -> float:
        """The range whose tone turns once a sample."""
        return self.samples_per_chirp * self.range_resolution_m

    @property
    def velocity_resolution_mps(self) -> float:
        return self.wavelength_m / (2 * self.active_time_s)

    @property
    def velocity_axis_mps(self) -> Floats:
        """Of a Doppler transform's bins, with rest in the middle."""
        return (np.arange(self.loops) - self.loops // 2) * self.velocity_resolution_mps

    @property
    def max_velocity_mps(self) -> float:
        """Speeds beyond this, in either direction, wrap round."""
        return self.wavelength_m / (4 * self.loop_period_s)


# Table 1 of the DDF-CT paper: 4.7 cm and 0.039 m/s a bin, at 20 frames a second, on an AWR1642.
DDF_CT_SETTINGS = ChirpSettings(
    start_frequency_hz=77e9,
    slope_hz_per_s=99.987e12,
    sample_rate_hz=4e6,
    samples_per_chirp=128,
    loops=128,
    idle_time_s=150e-6,
    adc_start_time_s=7e-6,
    ramp_time_s=40e-6,
    frame_period_s=0.05,
    tx_order=(0, 1),
)

# Tables 2 and 3 of the dual-radar paper, with every TX in turn. Both have bins of 11.7 cm.
DUAL_RADAR_AOP_SETTINGS = ChirpSettings(
    start_frequency_hz=60e9,
    slope_hz_per_s=79.987e12,
    sample_rate_hz=8e6,
    samples_per_chirp=128,
    loops=64,
    idle_time_s=300e-6,
    adc_start_time_s=6e-6,
    ramp_time_s=50e-6,
    frame_period_s=0.1,
    tx_order=(0, 1, 2),
)
DUAL_RADAR_CASCADE_SETTINGS = replace(
    DUAL_RADAR_AOP_SETTINGS,
    start_frequency_hz=77e9,
    slope_hz_per_s=80e12,
    idle_time_s=5e-6,
    ramp_time_s=40e-6,
    tx_order=tuple(range(11, -1, -1)),
    rx_indices=tuple(range(16)),
)
