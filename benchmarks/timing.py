"""What the speed benchmarks share: one thread, a radar of any shape, and interleaved timing."""

import os
import subprocess
import sys
from collections.abc import Callable, Iterable
from dataclasses import replace

import numpy as np
from peer_process import PeerProcess, turn_ms

import mmgesture
from mmgesture.radar.settings import DDF_CT_SETTINGS

# Read when the process starts. Without the last two, page faults would count against the peers.
ENVIRONMENT = {
    "JAXTYPING_DISABLE": "1",
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "MALLOC_TRIM_THRESHOLD_": str(1 << 30),
    "MALLOC_MMAP_THRESHOLD_": str(1 << 25),
}
TURNS = 20

Calls = dict[str, Callable[[], object]]


def line_radar(samples: int, loops: int, tx_count: int) -> mmgesture.Radar:
    """All channels in one row, as the peers have them, so that none can be skipped."""
    settings = replace(
        DDF_CT_SETTINGS,
        samples_per_chirp=samples,
        sample_rate_hz=samples / 32e-6,
        loops=loops,
        tx_order=tuple(range(tx_count)),
        frame_period_s=0.2,
    )
    line = {"tx": tuple((4 * tx, 0) for tx in range(tx_count))}
    return mmgesture.Radar(settings, mmgesture.load_board("awr1642").model_copy(update=line))


def plant(
    radar: mmgesture.Radar, movers: Iterable[tuple[float, float, float]], counts: float
) -> mmgesture.AdcFrame:
    """Movers are (range bin, Doppler bin, sine of azimuth), in noise of 20 counts."""
    loops, tx_count, _, samples = shape = radar.settings.shape
    loop, slot, rx, sample = np.indices(shape)
    cube = np.random.default_rng(0).normal(0, 20, (*shape, 2)) @ np.array([1, 1j])
    for range_bin, doppler_bin, sine in movers:
        turns = range_bin * sample / samples + sine * (4 * slot + rx) / 2
        turns += doppler_bin * (loop + slot / tx_count) / loops
        cube += counts * np.exp(2j * np.pi * turns)
    return mmgesture.AdcFrame.from_samples(radar, 0, cube)


def median_ms(calls: Calls) -> list[float]:
    times_ms: dict[str, list[float]] = {name: [] for name in calls}
    # Short turns: long enough to warm the caches, short enough to share the machine's moods.
    for _ in range(TURNS):
        for name, call in calls.items():
            times_ms[name] += call.turn_ms() if isinstance(call, PeerProcess) else turn_ms(call)
    return [float(np.median(times)) for times in times_ms.values()]


def report(contenders: Callable[..., Calls], shapes: list[tuple[int, int, int]]) -> None:
    """Print a table in ms. `contenders(samples, loops, tx_count)` gives mmgesture's call first."""
    if not ENVIRONMENT.items() <= os.environ.items():
        sys.exit(subprocess.call([sys.executable, *sys.argv], env=os.environ | ENVIRONMENT))
    for shape in shapes:
        calls = contenders(*shape)
        if shape == shapes[0]:
            print("| samples x loops x TX |", " | ".join(calls), "| lead |")
            print("|---" * (len(calls) + 2) + "|")
        ours, *peers = median_ms(calls)
        cells = [" x ".join(map(str, shape)), *(f"{ms:.3f}" for ms in (ours, *peers))]
        print("|", " | ".join(cells), f"| {min(peers) / ours:.1f}x |")
