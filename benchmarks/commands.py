"""Time whole commands and measure their peak memory, on one core. Needs Linux, and 6 GB of disk."""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

LARGE_BYTES = 5 * 10**9
AOP_BYTES_PER_S = 10 * 64 * 12 * 128 * 4


def measure(title: str, *arguments: str, **environment: str) -> None:
    os.sync()  # or it would wait for the files of the last command
    start_s = time.perf_counter()
    child = subprocess.Popen(
        [sys.executable, "-m", "mmgesture", *arguments],
        env=os.environ | environment,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
    )
    _, status, usage = os.wait4(child.pid, 0)
    if status:
        sys.exit(f"{title} failed")
    elapsed_s = time.perf_counter() - start_s
    print(f"| {title} | {elapsed_s:.2f} s | {usage.ru_maxrss / 1024:.0f} MB |", flush=True)


def main() -> None:
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
    print("| Command | Time | Peak memory |\n|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        cold = {"NUMBA_CACHE_DIR": f"{folder}/numba", "MPLCONFIGDIR": f"{folder}/fonts"}
        measure("`--help`", "--help")
        measure("`demo`, first run", "demo", "--seed", "1", **cold)
        measure("`demo`", "demo", "--seed", "1", **cold)
        measure("`simulate`, one scene", "simulate", "scene.bin", **cold)
        measure("`simulate --rig dual-radar`", "simulate", "pair", "--rig", "dual-radar", **cold)
        pair = ("recognize", "pair/radar1.bin", "pair/radar2", "--rig", "pair/rig.toml")
        seconds = Path("pair/radar1.bin").stat().st_size / AOP_BYTES_PER_S
        for run in (", first run", ""):
            measure(f"`recognize`, {seconds:.0f} s of the paper's rig{run}", *pair, **cold)
        measure("The same with `--start`", *pair, "--start", "0", **cold)
        shutil.rmtree("pair")
        scene = Path("scene.bin")
        size = scene.stat().st_size
        measure("`inspect --plot`", "inspect", "scene.bin", "--plot", "frame.png", **cold)
        measure(f"`recognize`, {size / 1e6:.0f} MB", "recognize", "scene.bin", **cold)
        # Appended by another process: this one's peak memory would count as its children's.
        with Path("large.bin").open("wb") as large:
            subprocess.run(["cat", *[scene] * -(-LARGE_BYTES // size)], stdout=large, check=True)
        title = f"`recognize`, {Path('large.bin').stat().st_size / 1e9:.1f} GB"
        measure(title, "recognize", "large.bin", **cold)
        measure(f"{title}, first run", "recognize", "large.bin", NUMBA_CACHE_DIR=f"{folder}/new")


if __name__ == "__main__":
    main()
