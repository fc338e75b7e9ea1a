"""Each radar's Doppler spectrum, summed over range. Side by side in time, they are its image."""

from typing import cast

import numpy as np

from mmgesture.features.levels import levels
from mmgesture.features.maps import MapExtractor, MapGrid
from mmgesture.features.recipes import SPECTRUM_BINS, Features
from mmgesture.radar.frames import AdcFrame, Frame
from mmgesture.radar.rig import Rig

# The span of the dual-radar paper's faster radar.
VELOCITY_MPS = (np.arange(SPECTRUM_BINS) - SPECTRUM_BINS // 2) * 0.056


class MicroDoppler:
    def __init__(self, rig: Rig) -> None:
        self._rig = rig
        self._extractors = [MapExtractor(radar, MapGrid(angle_bins=1)) for radar in rig.raw_radars]
        self._spectra = np.zeros((len(rig.radars), 1, len(VELOCITY_MPS)), np.int8)

    def __call__(self, frame: Frame) -> Features | None:
        """Every radar's latest spectrum, at each frame of the first."""
        own = cast(AdcFrame, self._rig.own(frame))
        extractor = self._extractors[own.radar_index]
        maps = extractor(own)
        summed = maps.range_doppler.sum(axis=0)
        power = np.interp(VELOCITY_MPS, extractor.velocity_mps, summed, left=0, right=0)
        noise = maps.noise_power * len(maps.range_doppler)
        self._spectra[own.radar_index] = levels(power.astype(np.float32), noise)
        if own.radar_index:
            return None
        return Features(self._spectra.copy(), self._spectra.max(axis=(0, 2)))
