"""Beamforming on a radar's virtual array."""

import numpy as np

from mmgesture.arrays import Complexes, Floats
from mmgesture.radar.rig import Radar


def steering(columns: Floats, azimuth_deg: Floats) -> Complexes:
    """(element, azimuth): the weights that bring an echo from each azimuth into phase."""
    return np.exp(-1j * np.pi * np.multiply.outer(columns, np.sin(np.radians(azimuth_deg))))


def angle_transform(channels: Complexes, radar: Radar, azimuth_deg: Floats) -> Floats:
    """(..., channel) to power over (..., azimuth), averaged over the array's widest rows.

    Azimuth is arcsin(x / range), which is all that one row of antennas can tell.
    """
    columns = radar.channel_positions[:, 0]
    signed = channels * radar.channel_signs
    beams = [
        signed[..., row] @ steering(columns[row], azimuth_deg) / len(row)
        for row in radar.azimuth_rows
    ]
    return np.asarray(np.mean(np.abs(beams) ** 2, axis=0))
