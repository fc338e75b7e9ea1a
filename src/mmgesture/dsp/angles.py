"""Beamforming on a radar's virtual array."""

import numpy as np

from mmgesture.arrays import Complexes, Floats
from mmgesture.radar.radar import Radar


def steering(columns: Floats, azimuth_deg: Floats) -> Complexes:
    """(element, azimuth): the weights that bring an echo from each azimuth into phase."""
    return np.exp(-1j * np.pi * np.multiply.outer(columns, np.sin(np.radians(azimuth_deg))))


def focusing(radar: Radar, range_m: Floats | float) -> Complexes:
    """(..., channel): factors that flatten the curved wave from a range near the boresight.

    A cascade is 10 cm wide, so a hand lies well within its near field.
    """
    tx, rx = (
        np.square(places[:, 0] - places[:, 0].mean())
        for places in (radar.tx_positions, radar.rx_positions)
    )
    half_wave_m = radar.spacing * radar.settings.wavelength_m / 2
    extra_m = np.divide.outer(np.add.outer(tx, rx).ravel(), 2 * np.maximum(range_m, 0.1))
    turns = np.moveaxis(extra_m, 0, -1) * half_wave_m**2 / radar.settings.wavelength_m
    return np.asarray(np.exp(-2j * np.pi * turns))


def angle_transform(channels: Complexes, radar: Radar, azimuth_deg: Floats) -> Floats:
    """(..., channel) to power over (..., azimuth), averaged over the array's widest rows.

    Azimuth is arcsin(x / range), which is all that one row of antennas can tell.
    """
    columns = radar.channel_positions[:, 0] * radar.spacing
    signed = channels * radar.channel_factors
    beams = [
        signed[..., row] @ steering(columns[row], azimuth_deg) / len(row)
        for row in radar.azimuth_rows
    ]
    return np.asarray(np.mean(np.abs(beams) ** 2, axis=0))
