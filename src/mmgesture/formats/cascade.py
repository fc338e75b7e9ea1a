"""The recordings of the MMWCAS cascade: a data file and an index for each of its four chips."""

import re
from collections.abc import Callable, Iterable
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from mmgesture.arrays import Array, Floats, Words
from mmgesture.errors import InputError
from mmgesture.radar.frames import AdcFrame

CHIPS = ("master", "slave1", "slave2", "slave3")
MAX_INDEX_BYTES = 64 << 20
_NAME = re.compile(r"(master|slave[123])_(\d+)_(data|idx)\.bin", re.IGNORECASE)
_TAG = 0x746B6362
_HEADER = np.dtype([("tag", "<u4"), ("version", "<u8"), ("frames", "<u4"), ("bytes", "<u8")])
_ENTRY = np.dtype([("other", "V28"), ("bytes", "<u4"), ("time_us", "<u8"), ("offset", "<u8")])


def is_cascade(path: Path) -> bool:
    """Whether this is a cascade's folder, or one of the files in it."""
    return any(_NAME.fullmatch(item.name) for item in (path.iterdir() if path.is_dir() else [path]))


def is_index(path: Path) -> bool:
    return is_cascade(path) and path.name.lower().endswith("_idx.bin")


def read_index(path: Path) -> Array:
    """For each frame of one chip: its `bytes`, `time_us` and `offset`."""
    if not _HEADER.itemsize <= path.stat().st_size <= MAX_INDEX_BYTES:
        raise InputError(f"{path}: is empty or over 64 MB, so no cascade index. Copy it again.")
    (header,) = np.fromfile(path, _HEADER, 1)
    entries = np.fromfile(path, _ENTRY, offset=_HEADER.itemsize)[: header["frames"]]
    if header["tag"] != _TAG or not 0 < len(entries) == header["frames"]:
        raise InputError(
            f"{path}: is cut off, has no frames or is no cascade index. Copy it again."
        )
    return entries


@dataclass(frozen=True, eq=False)
class _Chip:
    places: list[tuple[Path, int]]  # each frame's file and offset
    times_s: Floats


class CascadeFiles:
    """The frames that all four chips recorded whole."""

    def __init__(self, folder: Path, frame_bytes: int, frame_period_s: float) -> None:
        self.folder = folder
        self._chip_bytes = frame_bytes // len(CHIPS)
        self._files = {
            (match[1].lower(), int(match[2]), match[3].lower()): item
            for item in self.folder.iterdir()
            if (match := _NAME.fullmatch(item.name))
        }
        self._chips = [self._chip(name) for name in CHIPS]
        times_s = self._chips[0].times_s
        rows = np.array(
            [np.searchsorted(chip.times_s, times_s - frame_period_s / 2) for chip in self._chips]
        )
        found_s = [
            np.r_[chip.times_s, np.inf][row] for chip, row in zip(self._chips, rows, strict=True)
        ]
        is_whole = np.all(found_s < times_s + frame_period_s / 2, axis=0)
        if not is_whole.any():
            raise InputError(
                f"{self.folder}: its four chips share no whole frame. Check that the files are "
                "complete and from one recording."
            )
        self._rows = rows[:, is_whole].T
        self.times_s: Floats = times_s[is_whole]  # on the capture board's clock
        data = (file for (*_, kind), file in self._files.items() if kind == "data")
        self.leftover_bytes = sum(file.stat().st_size for file in data)
        self.leftover_bytes -= len(self._rows) * frame_bytes

    def _chip(self, name: str) -> _Chip:
        places, times_us = [], []
        for number in sorted({number for _, number, _ in self._files}):
            for kind in ("data", "idx"):
                if (name, number, kind) not in self._files:
                    raise InputError(
                        f"{self.folder}: {name}_{number:04d}_{kind}.bin is missing. A cascade's "
                        "capture needs the data and index files of all four chips."
                    )
            data, index = self._files[name, number, "data"], self._files[name, number, "idx"]
            entries = read_index(index)
            if np.any(entries["bytes"] != self._chip_bytes):
                raise InputError(
                    f"{index}: has frames of {entries['bytes'].max():,} bytes, but the settings "
                    f"give {self._chip_bytes:,}. Check that they belong to this capture."
                )
            entries = entries[entries["offset"] <= data.stat().st_size - self._chip_bytes]
            places += [(data, offset) for offset in entries["offset"].tolist()]
            times_us += entries["time_us"].tolist()
        if np.any(np.diff(times_s := np.array(times_us, float) / 1e6) <= 0):
            raise InputError(
                f"{self.folder}: the times in the index of {name} do not rise. Keep each "
                "recording in a folder of its own."
            )
        return _Chip(places, times_s)

    def read(self, frame: int) -> Words:
        words = np.empty((len(CHIPS), self._chip_bytes // 2), "<i2")
        for chip, row, part in zip(self._chips, self._rows[frame], words, strict=True):
            path, offset = chip.places[row]
            with path.open("rb") as file:
                file.seek(offset)
                if file.readinto(part) != self._chip_bytes:
                    raise InputError(f"{path}: the file shrank while it was being read.")
        return words.ravel()


def write_cascade(
    path_of: Callable[[str], Path], frames: Iterable[AdcFrame], *, first_time_s: float
) -> None:
    """`path_of` places a file by its name. `first_time_s` is the first frame's timestamp."""
    numbers, size = [], 0
    with ExitStack() as stack:
        files = [stack.enter_context(path_of(f"{c}_0000_data.bin").open("wb")) for c in CHIPS]
        for number, frame in enumerate(frames):
            for file, words in zip(files, frame.words.reshape(len(CHIPS), -1), strict=True):
                size = file.write(words.data)
            numbers.append(number)
    entries = np.zeros(len(numbers), _ENTRY)
    entries["bytes"], entries["offset"] = size, np.multiply(numbers, size)
    times_s = first_time_s + np.multiply(numbers, frame.radar.settings.frame_period_s)
    entries["time_us"] = np.rint(times_s * 1e6)
    header = np.array((_TAG, 1, len(entries), size * len(entries)), _HEADER)
    for chip in CHIPS:
        path_of(f"{chip}_0000_idx.bin").write_bytes(header.tobytes() + entries.tobytes())
