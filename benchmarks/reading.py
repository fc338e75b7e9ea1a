"""Time opening and reading each kind of file from Python, with the libraries already loaded.

Needs 10 GB of disk.
"""

import logging
import os
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

import mmgesture

sys.path.append(str(Path(__file__).parents[1] / "tests"))
import second_formats as second
from textbook import Setup, Target

SETUP = Setup(loops=128)
FRAME = SETUP.pack(SETUP.cube([Target(1.0)]))
LARGE_BYTES, PAYLOAD_BYTES = 10**10, 1456


def timed(call) -> float:
    start_s = time.perf_counter()
    call()
    return time.perf_counter() - start_s


def write_packets(path: Path, size_bytes: int, head: bytes, record: bytes, at: tuple[int, int]):
    """Copies of one packet's `record`, with the sequence number and the count at those places."""
    batch = np.tile(np.frombuffer(record, np.uint8), (20_000, 1))
    with path.open("wb") as file:
        file.write(head)
        for first in range(0, size_bytes // len(record), len(batch)):
            numbers = np.arange(first, first + len(batch), dtype="<u8")[:, None]
            batch[:, at[0] : at[0] + 4] = (numbers + 1).view(np.uint8)[:, :4]
            batch[:, at[1] : at[1] + 6] = (numbers * PAYLOAD_BYTES).view(np.uint8)[:, :6]
            file.write(batch.data)


def write_samples(path: Path, size_bytes: int) -> None:
    packet, count = (1, 0, FRAME[:PAYLOAD_BYTES]), size_bytes // len(FRAME)
    if path.stem == "headers":
        write_packets(path, size_bytes, b"", second.headered([packet]), (0, 8))
    elif path.suffix == ".pcap":
        whole = second.pcap([second.datagram(packet)])
        write_packets(path, size_bytes, whole[:24], whole[24:], (58, 62))
    elif path.suffix == ".npy":
        cubes = np.lib.format.open_memmap(path, "w+", np.complex64, (count // 2, 128, 8, 128))
        cubes[[0, -1]] = SETUP.cube([Target(1.0)]).reshape(128, 8, 128)
    else:
        with path.open("wb") as file:
            file.writelines([FRAME] * count)


def samples(folder: Path) -> None:
    print("| File of 10 GB | Opening it and reading its last frame | Reading on |\n|---|---|---|")
    (folder / "profile.cfg").write_text(SETUP.cfg())
    for name in ("plain.bin", "headers.bin", "stream.pcap", "cubes.npy"):
        for size_bytes in (10**7, LARGE_BYTES):  # the first loads the libraries
            write_samples(path := folder / name, size_bytes)
            last_s = timed(lambda: mmgesture.open(path)[-1])
        os.sync()  # or reading would wait for the writing
        frames = iter(mmgesture.open(path))
        each_s = timed(lambda: [next(frames).time_s for _ in range(200)]) / 200  # noqa: B023
        print(f"| `{name}` | {last_s:.3f} s | {len(FRAME) / each_s / 1e6:.0f} MB/s |", flush=True)
        path.unlink()


def points(folder: Path) -> None:
    print("\n| Points | 1 MB | 100 MB |\n|---|---|---|")
    rng = np.random.default_rng(0)
    for kind, count in (("UART", 1), ("UART", 40), ("CSV", 40), ("CSV with decimal commas", 40)):
        clouds = rng.uniform([-1, 0.2, -1, -2, 10], [1, 3, 1, 2, 40], (200, count, 5))
        if kind == "UART":
            head, frames = b"", [second.float_packet(*each) for each in enumerate(clouds)]
        else:
            head = b"frame,x,y,z,doppler,snr\n"
            row = "{},{:.4f},{:.4f},{:.4f},{:.3f},{:.1f}\n"
            frames = [row.format(n, *x).encode() for n, cloud in enumerate(clouds) for x in cloud]
        body, rates = b"".join(frames), []
        for size_bytes in (10**6, 10**6, 10**8):
            data = head + body * (size_bytes // len(body))
            if "commas" in kind:
                data = data.replace(b",", b";").replace(b".", b",")
            (path := folder / "points.dat").write_bytes(data)
            rates.append(len(data) / timed(lambda: mmgesture.open(path)) / 1e6)
        print(f"| {kind}, {count} a frame | {rates[1]:.0f} MB/s | {rates[2]:.0f} MB/s |")


if __name__ == "__main__":
    logging.disable(logging.WARNING)
    with tempfile.TemporaryDirectory() as root:
        points(Path(root))
        print()
        samples(Path(root))
