"""The strongest targets of a frame, located to a fraction of a bin."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from mmgesture.arrays import Complexes, Floats
from mmgesture.dsp.angles import angle_transform, focusing, steering
from mmgesture.dsp.cfar import cfar
from mmgesture.dsp.transforms import doppler_bins, tx_compensation
from mmgesture.radar.radar import Radar

_ANGLES_DEG = np.linspace(-90, 90, 1801)
# A wrapped speed is believed only if it lines the channels up nearly perfectly, and clearly
# better than the plain one. One wrong wrap costs at least a quarter of the beam's power.
_UNWRAP_COHERENCE, _UNWRAP_GAIN = 0.9, 1.15
# Other strong cells in the training ring raise the estimate, so this is below the usual 15.
_CFAR_FACTOR = 4.0


@dataclass(frozen=True)
class Peak:
    range_m: float
    velocity_mps: float
    azimuth_deg: float | None  # None for an array without width
    elevation_deg: float | None  # or without height
    power_db: float  # relative to one ADC count
    snr_db: float  # relative to the frame's median cell


def range_doppler_power(spectrum: Complexes) -> Floats:
    """(Doppler, TX slot, RX, range) to mean power over (Doppler, range)."""
    return np.asarray(np.mean(np.abs(spectrum) ** 2, axis=(-3, -2)))


def find_peaks(
    spectrum: Complexes, radar: Radar, *, limit: int = 10, min_snr_db: float = 12.0
) -> list[Peak]:
    """Local maxima of a (Doppler, TX slot, RX, range) spectrum, strongest first.

    A peak must pass CFAR, or stand 30 dB above the noise: in a crowded room the neighbours
    would otherwise hide even the strongest reflector.
    """
    settings = radar.settings
    power = range_doppler_power(spectrum)
    noise = max(float(np.median(power)), 1e-12)
    is_peak = power == ndimage.maximum_filter(power, size=3, mode="wrap")
    is_peak &= cfar(power, factor=_CFAR_FACTOR) | (power > 1e3 * noise)
    is_peak &= power > noise * 10 ** (min_snr_db / 10)
    is_peak[:, settings.range_bins :] = False
    cells = np.argwhere(is_peak)[np.argsort(-power[is_peak])[:limit]]
    peaks = []
    for row, column in cells:
        doppler_bin = doppler_bins(settings.loops)[row] + _offset(power[:, column], row)
        range_m = (column + _offset(power[row], column)) * settings.range_resolution_m
        range_m = max(range_m - radar.range_bias_m, 0.0)
        cell = spectrum[row, :, :, column] * focusing(radar, range_m).reshape(settings.shape[1:3])
        doppler_bin, azimuth_deg = _unwrap(cell, doppler_bin, radar)
        peaks.append(
            Peak(
                range_m=float(range_m),
                velocity_mps=float(doppler_bin * settings.velocity_resolution_mps),
                azimuth_deg=azimuth_deg if radar.azimuth_elements > 1 else None,
                elevation_deg=_elevation_deg(cell, doppler_bin, radar),
                power_db=float(10 * np.log10(power[row, column])),
                snr_db=float(10 * np.log10(power[row, column] / noise)),
            )
        )
    return peaks


def _offset(power: Floats, index: int) -> float:
    """How far a Hann-windowed tone lies from its strongest bin, from the two beside it."""
    before, peak, after = np.sqrt(power.take([index - 1, index, index + 1], mode="wrap"))
    return float(np.clip(2 * (after - before) / (before + 2 * peak + after), -0.5, 0.5))


def _elevation_deg(cell: Complexes, doppler_bin: float, radar: Radar) -> float | None:
    if not (columns := radar.elevation_columns):
        return None
    loops, tx_count = radar.settings.loops, radar.settings.tx_count
    turns = tx_compensation(np.array(doppler_bin), loops=loops, tx_count=tx_count)
    channels = (cell * turns[:, None]).ravel() * radar.channel_factors
    heights = radar.channel_positions[:, 1] * radar.spacing
    beams = sum(np.abs(channels[x] @ steering(heights[x], _ANGLES_DEG)) ** 2 for x in columns)
    # Rows that are far apart repeat their beam. The one nearest boresight is taken.
    return float(_ANGLES_DEG[np.argmax(beams * (1 - 1e-9 * _ANGLES_DEG**2))])


def _unwrap(cell: Complexes, doppler_bin: float, radar: Radar) -> tuple[float, float]:
    """The true Doppler bin and the azimuth of a (TX slot, RX) cell.

    Each wrap of the speed leaves a different phase step between TX slots, so the wrap that
    gives the sharpest beam is the true one. That extends the speed limit `tx_count` times.
    """
    loops, tx_count = radar.settings.loops, radar.settings.tx_count
    span = loops * tx_count
    bins = (doppler_bin + loops * np.arange(tx_count) + span / 2) % span - span / 2
    channels = cell * tx_compensation(bins, loops=loops, tx_count=tx_count)[..., None]
    beams = angle_transform(channels.reshape(tx_count, -1), radar, _ANGLES_DEG)
    heights = beams.max(axis=1)
    ideal = np.mean(np.abs(cell.ravel()[np.concatenate(radar.azimuth_rows)]) ** 2)
    best = int(heights.argmax())
    is_static = abs(doppler_bin) < 0.1
    if is_static or heights[best] < max(_UNWRAP_COHERENCE * ideal, _UNWRAP_GAIN * heights[0]):
        best = 0
    return float(bins[best]), float(_ANGLES_DEG[beams[best].argmax()])
