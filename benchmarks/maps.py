"""Time MapExtractor beside its peers, interleaved, on one thread: `make benchmark`.

From a frame's int16 words to a 32 x 32 range-angle map. MapExtractor does more than the peers:
it also removes clutter, compensates TX phase, measures the noise and makes four further maps.
"""

import sys
from functools import partial

import numpy as np
from peers import MAP_PEERS
from timing import Calls, line_radar, plant, report

import mmgesture

# (samples, loops, TX). The first is the DDF-CT radar, and the only one that was tuned for.
SHAPES = [(128, 128, 2), (64, 32, 2), (96, 64, 3), (208, 50, 2), (256, 64, 1), (304, 128, 3)]
RANGE_BIN, ANGLE_BIN = 12, 20


def contenders(*shape: int) -> Calls:
    radar = line_radar(*shape)
    words = plant(radar, [(RANGE_BIN, 2, ANGLE_BIN / 16 - 1)], counts=500).words
    grid = mmgesture.MapGrid(range_step_m=radar.settings.range_resolution_m, angle_spacing="sine")
    extractor = mmgesture.MapExtractor(radar, grid)
    calls = {"mmgesture": lambda: extractor(mmgesture.AdcFrame(radar, 0, words)).range_angle}
    calls |= {name: partial(build(*shape), words) for name, build in MAP_PEERS.items()}
    for name, call in calls.items():
        if np.unravel_index(call().argmax(), (32, 32)) != (RANGE_BIN, ANGLE_BIN):
            sys.exit(f"{name} misses the planted target on {shape}")
    return calls


if __name__ == "__main__":
    report(contenders, SHAPES)
