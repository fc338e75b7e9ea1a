"""Time PointDetector beside its peers, interleaved, on one thread: `make benchmark`.

From a frame's int16 words to range-Doppler over all range bins, 2D CFAR, and each detection's
azimuth. PointDetector also removes clutter, interpolates the angles and gives each point's SNR.
"""

import sys

import numpy as np
from peer_process import peer_calls
from peers import POINT_PEERS
from timing import Calls, line_radar, plant, report

import mmgesture
from mmgesture.dsp.cfar import cfar
from mmgesture.dsp.peaks import range_doppler_power
from mmgesture.dsp.points import PointDetector
from mmgesture.dsp.transforms import doppler_bins, doppler_transform, range_transform, remove_static

# (samples, loops, TX). The first is the only one that was tuned for.
SHAPES = [
    (128, 64, 3),
    (64, 32, 2),
    (96, 64, 3),
    (208, 50, 2),
    (256, 64, 1),
    (304, 128, 3),
    (128, 64, 12),
]
# Shares of the range and Doppler axes, and the sine of azimuth.
MOVERS = [
    (0.11, 0.19, -0.62),
    (0.29, -0.33, 0.27),
    (0.48, 0.41, 0.03),
    (0.66, -0.12, 0.71),
    (0.87, 0.27, -0.35),
]


def reference(frame: mmgesture.AdcFrame, *, keep_static: bool) -> set[tuple[int, int]]:
    """The (range bin, Doppler bin) that pass in the plain float64 chain."""
    chirps = range_transform(frame.samples.astype(complex))
    spectrum = doppler_transform(chirps if keep_static else remove_static(chirps))
    rows, columns = np.nonzero(cfar(range_doppler_power(spectrum)))
    return set(zip(columns, doppler_bins(len(spectrum))[rows], strict=True))


def contenders(*shape: int) -> Calls:
    radar, movers = line_radar(*shape), np.array(MOVERS) * [*shape[:2], 1]
    frame, detector = plant(radar, movers, counts=200), PointDetector(radar)

    def ours() -> tuple[np.ndarray, ...]:
        points = detector(mmgesture.AdcFrame(radar, 0, frame.words))
        return points.range_bin, points.doppler_bin, points.azimuth_deg

    calls = {"mmgesture": ours}
    calls |= peer_calls(POINT_PEERS, shape, frame.words)
    for name, call in calls.items():
        range_bin, doppler_bin, azimuth_deg = call()
        cells = set(zip(range_bin, doppler_bin, strict=True))
        if cells != reference(frame, keep_static=name in POINT_PEERS):
            sys.exit(f"{name} differs from the float64 reference on {shape}")
        found = np.column_stack([range_bin, doppler_bin, np.sin(np.radians(azimuth_deg))])
        if not (np.abs(found - movers[:, None]) <= [0.5, 0.5, 0.02]).all(axis=2).any(axis=1).all():
            sys.exit(f"{name} misses a planted mover on {shape}")
    return calls


if __name__ == "__main__":
    report(contenders, SHAPES)
