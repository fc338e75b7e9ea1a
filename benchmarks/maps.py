"""Time MapExtractor beside its peers, interleaved, on one thread: `make benchmark`.

From a frame's int16 words to a 32 x 32 range-angle map. MapExtractor does more than the peers:
it also removes clutter, compensates TX phase, measures the noise and makes four further maps.
"""

import sys
from dataclasses import replace
from functools import partial

import numpy as np
from peer_process import peer_calls
from peers import MAP_PEERS, angle_bins, scipy_real_maps
from timing import Calls, line_radar, plant, report

import mmgesture
from mmgesture.formats.packing import pack, unpack

# (samples, loops, TX). The first is the DDF-CT radar, and the only one that was tuned for.
SHAPES = [
    (128, 128, 2),
    (64, 32, 2),
    (96, 64, 3),
    (208, 50, 2),
    (256, 64, 1),
    (304, 128, 3),
    (128, 64, 12),
]
RANGE_BIN, SINE = 12, 0.25


def contenders(*shape: int, is_real: bool = False) -> Calls:
    radar, angles = line_radar(*shape), angle_bins(shape[2])
    frame = plant(radar, [(RANGE_BIN, 2, SINE)], counts=500)
    if is_real:
        radar = replace(radar, settings=replace(radar.settings, sampling="real"))
    words = pack(replace(frame, radar=radar))
    step_m = radar.settings.range_resolution_m
    grid = mmgesture.MapGrid(range_step_m=step_m, angle_bins=angles, angle_spacing="sine")
    extractor = mmgesture.MapExtractor(radar, grid)

    def ours() -> np.ndarray:
        own = unpack(words, radar, reordered=False)
        return extractor(mmgesture.AdcFrame(radar, 0, own)).range_angle

    peers = {"SciPy, real samples": scipy_real_maps} if is_real else MAP_PEERS
    calls = {"mmgesture": ours} | peer_calls(peers, shape, words)
    for name, call in calls.items():
        if divmod(call().argmax(), angles) != (RANGE_BIN, (SINE + 1) * angles / 2):
            sys.exit(f"{name} misses the planted target on {shape}")
    return calls


if __name__ == "__main__":
    report(contenders, SHAPES)
    report(partial(contenders, is_real=True), [(128, 128, 2), (256, 64, 1)])
