"""Time every command on a small, a usual and a ten-times input, on one core: `make benchmark`.

The usual one is timed again within a process that has already run it, which is what the Python
call behind it costs. Needs Linux and 20 GB of disk. `live.py` times the commands for devices.
"""

import argparse
import contextlib
import io
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path

# By family of jobs: the small, usual and ten-times size, in seconds, scenes or clips.
SIZES = {
    "capture": (3, 30, 300),
    "rig": (10, 12, 120),
    "scenes": (3, 10, 100),
    "clips": (12, 60, 600),
}
JOBS = {
    "capture": [
        "simulate {n}.bin --gestures 0 --idle {n} --overwrite",
        "simulate {n}.dat --gestures 0 --idle {n} --overwrite",
        "inspect {n}.bin",
        "recognize {n}.bin",
        "recognize {n}.dat",
        "export {n}.bin {n}.npy --overwrite",
        "export {n}.bin {n}.npz --what maps --overwrite",
        "export {n}.bin {n}.csv --overwrite",
    ],
    "rig": [
        "calibrate {pair} --out {n}/found.toml --overwrite",
        "track {pair} --out {n}/path.csv --overwrite",
        "recognize {pair}",
    ],
    "scenes": [
        "simulate {new} --scenes {n}",
        "evaluate {made} --model hand6",
        "evaluate {made} --model hand6 --stream",
    ],
    "clips": [
        "import {n} {new}",
        "adapt {made} --model hand6 --out {n}.mmg --overwrite",
        "train {made} --out {n}.mmg --epochs 2 --overwrite",
    ],
}
UNSIZED = ["--help", "demo --seed 1", "quantize hand6 --out small.mmg --overwrite"]
# (samples, loops, TX, sampling) at 20 frames a second. Only the first was tuned for.
SHAPES = [
    (128, 128, 2, "complex"),
    (96, 64, 3, "complex"),
    (208, 50, 2, "complex"),
    (304, 128, 3, "complex"),
    (256, 64, 1, "complex"),
    (256, 64, 2, "real"),
    (128, 32, 12, "complex"),
]
CORES = sorted(os.sched_getaffinity(0))


def run(arguments: str, **environment: str) -> tuple[float, float]:
    """Seconds and peak megabytes."""
    os.sync()  # or it would wait for the files of the last command
    # A small go-between, since a child's peak memory starts at its parent's.
    line = ["/usr/bin/time", "-f", "%e %M", sys.executable, "-m", "mmgesture", *arguments.split()]
    done = subprocess.run(line, env=os.environ | environment, capture_output=True, text=True)
    if done.returncode:
        sys.exit(f"{arguments} failed: {done.stderr}")
    seconds, kilobytes = map(float, done.stderr.split()[-2:])
    return seconds, kilobytes / 1024


def warm_s(call: Callable[[], object]) -> float:
    with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()):
        start_s = time.perf_counter()
        call()
        return time.perf_counter() - start_s


def prepare(family: str, size: int) -> None:
    import mmgesture

    if family == "rig":
        rig = mmgesture.load_rig("dual-radar")
        scene = mmgesture.random_scene(
            5, gestures=["wave"] * -(-size // 12), rig=rig, distance_m=0.8
        )
        mmgesture.write_captures(str(size), replace(scene, duration_s=size), rig, seed=5)
    for number in range(size if family == "clips" else 0):
        gesture = ("push", "pull")[number % 2]
        if not (original := Path(f"{gesture}.bin")).exists():
            scene = mmgesture.random_scene(1, gestures=[gesture], distance_m=0.6)
            mmgesture.write_capture(original, scene, mmgesture.ddf_ct_radar())
        (folder := Path(f"{size}/{number // 2 % 3}/{gesture}")).mkdir(parents=True, exist_ok=True)
        (folder / f"{number}.bin").hardlink_to(original)
        shutil.copy(original.with_suffix(".cfg"), f"{size}/radar.cfg")


def family_rows(family: str) -> Iterator[str]:
    from mmgesture.cli import app

    def filled(job: str, size: int, new: str = "set") -> str:
        pair = f"{size}/radar1.bin {size}/radar2 --rig {size}/rig.toml"
        return job.format(n=size, pair=pair, new=f"{new}{size}", made=f"set{size}")

    small, usual, _ = sizes = SIZES[family]
    for size in sizes:
        prepare(family, size)
    for job in JOBS[family]:
        calls = (filled(job, size, "warm").split() for size in (small, usual))
        _, python_s = (warm_s(lambda x=x: app(x, standalone_mode=False)) for x in calls)
        times_s, megabytes = zip(*(run(filled(job, size)) for size in sizes), strict=True)
        cells = [
            *(f"{x:.1f}" for x in times_s),
            f"{python_s:.2f}",
            *(f"{x:.0f}" for x in megabytes[1:]),
        ]
        yield f"| `{job.removesuffix(' --overwrite')}` | {sizes} | {' | '.join(cells)} |"


def shape_row(samples: int, loops: int, tx_count: int, sampling: str) -> str:
    import mmgesture

    radar = mmgesture.ddf_ct_radar()
    settings = replace(
        radar.settings,
        samples_per_chirp=samples,
        sample_rate_hz=samples / 32e-6,
        loops=loops,
        tx_order=tuple(range(tx_count)),
        idle_time_s=0.045 / (loops * tx_count) - radar.settings.ramp_time_s,
        sampling=sampling,
    )
    line = {"tx": tuple((4 * tx, 0) for tx in range(max(tx_count, 2)))}
    radar = replace(radar, settings=settings, board=radar.board.model_copy(update=line))
    scene = mmgesture.random_scene(2, distance_m=0.6)
    mmgesture.write_capture("shape.bin", scene, radar, seed=0, overwrite=True)
    capture, recognizer = mmgesture.open("shape.bin", config=radar), mmgesture.Recognizer(radar)
    os.sync()
    calls = (
        lambda: all(mmgesture.simulate(scene, radar, 0)),
        lambda: list(recognizer.run(capture)),
        lambda: list(recognizer.run(iter(capture))),
    )
    speeds = (f"{scene.duration_s / min(warm_s(x) for _ in range(3)):.0f}" for x in calls)
    return f"| {samples} x {loops} x {tx_count}, {sampling} | {' | '.join(speeds)} |"


def report(part: str) -> None:
    if part in JOBS:
        print(
            "| Command | Sizes | Small | Usual | Ten times | Python | MB, usual | MB, ten times |"
        )
        for row in family_rows(part):
            print(row, flush=True)
    elif part == "shapes":
        print("| Shape, in times real time | `simulate` | `Recognizer.run` | Frame by frame |")
        for shape in SHAPES:
            print(shape_row(*shape), flush=True)
    elif part == "start":
        run("simulate short.bin --gestures 1")
        fresh = {"NUMBA_CACHE_DIR": str(Path("numba").absolute())}
        print(f"`recognize`, first run: {run('recognize short.bin', **fresh)[0]:.1f} s")
        for job in ("recognize short.bin", *UNSIZED):
            print(f"`{job}`: {min(run(job)[0] for _ in range(3)):.2f} s", flush=True)
    else:
        one_s = run("simulate one --scenes 150")[0]
        os.sched_setaffinity(0, CORES[:2])
        two_s = run("simulate two --scenes 150")[0]
        print(f"150 scenes: {one_s:.1f} s on one core, {two_s:.1f} s on two; {one_s / two_s:.2f}x")


def main() -> None:
    parts = ["start", "shapes", *JOBS, "workers"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=parts, default=parts)
    for part in parser.parse_args().only:
        os.sched_setaffinity(0, CORES[:1])
        with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
            report(part)
        print()


if __name__ == "__main__":
    main()
