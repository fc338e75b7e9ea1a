"""The .mat in which TI's MATLAB example stores a cascade's view of one corner reflector."""

import contextlib
import logging
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from mmgesture.arrays import Array, Complexes, Floats
from mmgesture.errors import InputError
from mmgesture.formats.matlab import load_variables
from mmgesture.radar.radar import Radar
from mmgesture.radar.settings import SPEED_OF_LIGHT_MPS, ChirpSettings

log = logging.getLogger(__name__)

MAX_CALIBRATION_BYTES = 64 << 20
_SHAPE = (12, 16)
_USUAL_BINS = 5 * 256
_MOST_DELAY_M = 0.2  # a channel further than this from the rest found another reflector


@dataclass(frozen=True, eq=False)
class CascadeCalibration:
    """Arrays are (physical TX, RX in file order)."""

    peak_bins: Array  # counted from 1
    peaks: Complexes
    bin_m: float

    @property
    def reflector_m(self) -> float:
        return float(np.median(self.peak_bins) - 1) * self.bin_m

    @property
    def delays_m(self) -> Floats:
        return np.asarray((self.peak_bins - np.median(self.peak_bins)) * self.bin_m)

    @property
    def is_usable(self) -> Array:
        return np.asarray((np.abs(self.delays_m) <= _MOST_DELAY_M) & (self.peaks != 0))

    def factors(self, settings: ChirpSettings) -> tuple[complex, ...]:
        """For each channel; 0 leaves out one that the file cannot vouch for.

        The peaks hold each channel's phase at the first sample. Its delay, a small part of a range
        bin, turns it further by the middle of the chirp, where our phases are taken.
        """
        turns = self.delays_m / (2 * settings.range_resolution_m)
        factors = np.exp(-1j * (np.angle(self.peaks) + 2 * np.pi * turns)) * self.is_usable
        return tuple(factors[np.ix_(settings.tx_order, settings.rx_indices)].ravel().tolist())


def is_calibration(path: Path) -> bool:
    from scipy.io import whosmat

    with contextlib.suppress(Exception):  # as for loadmat; whoever reads it next says what is wrong
        return any(name == "calibResult" for name, *_ in whosmat(str(path), appendmat=False))
    return False


def read_calibration(path: Path) -> CascadeCalibration:
    if not path.is_file() or path.stat().st_size > MAX_CALIBRATION_BYTES:
        raise InputError(f"{path}: no such file, or over 64 MB. Give the cascade's calibration.")
    try:
        stored = load_variables(path, ["calibResult", "params"], simplify_cells=True)
        result, chirp = stored["calibResult"], stored["params"]
        bins = len(result["Rx_fft"]) if "Rx_fft" in result else _USUAL_BINS
        hz_per_m = 2 * float(chirp["Slope_MHzperus"]) * 1e12 / SPEED_OF_LIGHT_MPS
        found = CascadeCalibration(
            np.array(result["RangeMat"], float),
            np.array(result["PeakValMat"], complex),
            float(chirp["Sampling_Rate_sps"]) / bins / hz_per_m,
        )
        is_sound = found.peak_bins.shape == found.peaks.shape == _SHAPE and found.bin_m > 0
        if is_sound and np.isfinite(found.peaks * found.peak_bins).all() and found.is_usable.any():
            return found
    except Exception as error:  # loadmat's errors share no narrower base
        log.debug("%s: %r", path, error)
    raise InputError(
        f"{path}: not a cascade's calibration, which is a MATLAB 5 file with params and with "
        "12 x 16 calibResult.RangeMat and PeakValMat. Make it with TI's calibration script."
    )


def write_calibration(path: Path, radar: Radar) -> None:
    """One from which `factors` gives the phases of the radar's own."""
    from scipy.io import savemat

    settings, peaks = radar.settings, np.ones(_SHAPE, complex)
    if radar.calibration:
        used = np.ix_(settings.tx_order, settings.rx_indices)
        peaks[used] = np.conj(radar.calibration).reshape(settings.shape[1:3])
    chirp = {
        "Slope_MHzperus": settings.slope_hz_per_s / 1e12,
        "Sampling_Rate_sps": settings.sample_rate_hz,
    }
    result = {"RangeMat": np.full(_SHAPE, _USUAL_BINS // 3), "PeakValMat": peaks}
    savemat(path, {"calibResult": result, "params": chirp})
