"""Time MapExtractor beside its peers, interleaved, on one thread: `make benchmark`.

From a frame's int16 words to a 32 x 32 range-angle map. MapExtractor does more than the peers:
it also removes clutter, compensates TX phase, measures the noise and makes four further maps.
"""

import os
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import replace

import numpy as np
from peers import MAP_PEERS

import mmgesture

# Read when the process starts. Without the last two, page faults would count against the peers.
ENVIRONMENT = {
    "JAXTYPING_DISABLE": "1",
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "MALLOC_TRIM_THRESHOLD_": str(1 << 30),
    "MALLOC_MMAP_THRESHOLD_": str(1 << 25),
}
# (samples, loops, TX). The first is the DDF-CT radar, and the only one that was tuned for.
SHAPES = [(128, 128, 2), (64, 32, 2), (96, 64, 3), (208, 50, 2), (256, 64, 1), (304, 128, 3)]
ROUNDS = 300
RANGE_BIN, ANGLE_BIN = 12, 20


def contenders(samples: int, loops: int, tx_count: int) -> dict[str, Callable[[], np.ndarray]]:
    settings = replace(
        mmgesture.ddf_ct_radar().settings,
        samples_per_chirp=samples,
        sample_rate_hz=samples / 32e-6,
        loops=loops,
        tx_order=tuple(range(tx_count)),
        frame_period_s=0.1,
    )
    # All channels in one row, as the peers have them, so that none can be skipped.
    line = {"tx": tuple((4 * tx, 0) for tx in range(tx_count))}
    radar = mmgesture.Radar(settings, mmgesture.load_board("awr1642").model_copy(update=line))
    loop, slot, rx, sample = np.indices(settings.shape)
    turns = RANGE_BIN * sample / samples + (ANGLE_BIN - 16) * (4 * slot + rx) / 32
    turns += 2 * (loop + slot / tx_count) / loops
    noise = np.random.default_rng(0).normal(0, 20, (*settings.shape, 2)) @ np.array([1, 1j])
    words = mmgesture.AdcFrame.from_samples(
        radar, 0, 500 * np.exp(2j * np.pi * turns) + noise
    ).words

    grid = mmgesture.MapGrid(range_step_m=settings.range_resolution_m, angle_spacing="sine")
    extractor = mmgesture.MapExtractor(radar, grid)
    calls = {"mmgesture": lambda: extractor(mmgesture.AdcFrame(radar, 0, words)).range_angle}
    for name, build in MAP_PEERS.items():
        peer = build(samples, loops, tx_count)
        calls[name] = lambda peer=peer: peer(words)
    return calls


def main() -> None:
    print("| samples x loops x TX |", " | ".join(["mmgesture", *MAP_PEERS]), "| lead |")
    print("|---" * (len(MAP_PEERS) + 3) + "|")
    for shape in SHAPES:
        calls = contenders(*shape)
        times_ms: dict[str, list[float]] = {name: [] for name in calls}
        for name, call in calls.items():
            if np.unravel_index(call().argmax(), (32, 32)) != (RANGE_BIN, ANGLE_BIN):
                sys.exit(f"{name} misses the planted target on {shape}")
        # Short turns: long enough to warm the caches, short enough to share the machine's moods.
        for _ in range(ROUNDS // 10):
            for name, call in calls.items():
                for _ in range(10):
                    start_s = time.perf_counter()
                    call()
                    times_ms[name].append((time.perf_counter() - start_s) * 1e3)
        ours, *peers = (float(np.median(times)) for times in times_ms.values())
        cells = [" x ".join(map(str, shape)), *(f"{ms:.3f}" for ms in (ours, *peers))]
        print("|", " | ".join(cells), f"| {min(peers) / ours:.1f}x |")


if __name__ == "__main__":
    if ENVIRONMENT.items() <= os.environ.items():
        main()
    else:
        sys.exit(subprocess.call([sys.executable, *sys.argv], env=os.environ | ENVIRONMENT))
