"""A frame's point cloud: the range-Doppler cells that pass CFAR, each with its direction."""

import math
from dataclasses import dataclass

import numpy as np

from mmgesture.arrays import Floats, Indices
from mmgesture.dsp.angles import focusing
from mmgesture.dsp.fast_bearings import FastBearings
from mmgesture.dsp.fast_cfar import FastCfar
from mmgesture.dsp.fast_range import MIN_SAMPLES
from mmgesture.dsp.fast_spectrum import FastSpectrum
from mmgesture.dsp.transforms import doppler_bins, hann
from mmgesture.errors import InputError
from mmgesture.radar.frames import AdcFrame
from mmgesture.radar.radar import Radar

MAX_CFAR_CELLS = 256  # a side, of either kind


@dataclass(frozen=True, eq=False)
class Points:
    """One entry for each cell, in order of Doppler bin and then range. A target fills several."""

    range_m: Floats
    velocity_mps: Floats  # wrapped, beyond the settings' max_velocity_mps
    azimuth_deg: Floats  # arcsin(x / range); NaN where the array cannot tell
    elevation_deg: Floats  # arcsin(z / range); likewise
    snr_db: Floats  # over the cell's CFAR noise estimate
    power: Floats  # squared ADC counts, the channels' mean
    range_bin: Indices
    doppler_bin: Indices  # signed

    def __len__(self) -> int:
        return len(self.range_m)

    @property
    def table(self) -> Floats:
        """(point, POINT_COLUMNS). An angle that is not known counts as 0."""
        x, z = np.sin(np.radians(np.nan_to_num([self.azimuth_deg, self.elevation_deg])))
        place_m = np.array([x, np.sqrt(np.maximum(1 - x * x - z * z, 0)), z]) * self.range_m
        return np.column_stack([*place_m, self.velocity_mps, self.snr_db])


class PointDetector:
    """Call it with any frame of `radar`; nothing depends on earlier frames.

    A cell passes with over `factor` times the mean power of the ring around it, which is
    `training` cells thick and lies beyond `guard` cells on each side.
    `remove_static` subtracts the frame's mean chirp.
    """

    def __init__(
        self,
        radar: Radar,
        *,
        guard: int = 2,
        training: int = 4,
        factor: float = 15.0,
        remove_static: bool = True,
    ) -> None:
        settings = radar.settings
        loops, samples = settings.loops, settings.samples_per_chirp
        for name, cells, least in (("guard", guard, 0), ("training", training, 1)):
            if not (isinstance(cells, int | np.integer) and least <= cells <= MAX_CFAR_CELLS):
                raise InputError(
                    f"{name} is {cells!r}, but must be a whole number of cells from {least} to "
                    f"{MAX_CFAR_CELLS}."
                )
        if not (
            isinstance(factor, int | float | np.integer | np.floating) and 0 < factor < math.inf
        ):
            raise InputError(f"factor is {factor!r}, but must be a power ratio above 0, not dB.")
        if samples < MIN_SAMPLES:
            raise InputError(
                f"points need {MIN_SAMPLES} samples a chirp, but these settings have {samples}. "
                "Record more."
            )
        self.radar = radar
        channels = np.arange(settings.tx_count * settings.rx_count)
        self._range_m = radar.range_axis_m(samples)
        self._spectrum = FastSpectrum(radar, remove_static=remove_static)
        self._bins, self._velocity_mps = doppler_bins(loops), settings.velocity_axis_mps
        # Well under what rounding to whole counts adds, so only a noiseless frame meets it.
        least_noise = float(np.sum(hann(loops) ** 2) * np.sum(hann(samples) ** 2) / 6 / 4)
        self._cfar = FastCfar(
            loops,
            samples,
            guard=int(guard),
            training=int(training),
            factor=float(factor),
            least_noise=least_noise,
        )

        columns, heights = radar.channel_positions.T
        stacks = radar.elevation_columns or [channels[:1]]
        focus = np.ones((samples, len(channels)), complex)
        if radar.layout.cascaded:
            focus = focusing(radar, self._range_m)
        self._azimuth = FastBearings(radar.azimuth_rows, columns, radar.spacing, focus)
        self._elevation = FastBearings(stacks, heights, radar.spacing, focus)

    def __call__(self, frame: AdcFrame) -> Points:
        rows, columns, power, noise = self._cfar(self._spectrum(frame.words_of(self.radar)))
        if (bins := self.radar.settings.range_bins) < len(self._range_m):
            kept = columns < bins
            rows, columns, power, noise = rows[kept], columns[kept], power[kept], noise[kept]
        cells = self._spectrum.cells(rows, columns)
        return Points(
            range_m=self._range_m[columns],
            velocity_mps=self._velocity_mps[rows],
            azimuth_deg=self._azimuth(cells, columns),
            elevation_deg=self._elevation(cells, columns),
            snr_db=10 * np.log10(power / noise),
            power=power,
            range_bin=columns,
            doppler_bin=self._bins[rows],
        )
