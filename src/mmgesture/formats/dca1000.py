"""Raw files of the DCA1000 capture card, read a frame at a time."""

import itertools
import re
import struct
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from mmgesture.arrays import Words
from mmgesture.errors import InputError

_PART_NAME = re.compile(r"(.*_Raw_)(\d+)(\.bin)", re.IGNORECASE)
_PACKET_HEADER = struct.pack("<II", 1, 1456) + bytes(6)
_UART_MAGIC = bytes([2, 1, 4, 3, 6, 5, 8, 7])


class RawFile:
    """The words of one file, or of a `_Raw_<n>.bin` series, whose cuts ignore frames."""

    def __init__(self, path: Path) -> None:
        if not path.is_file():
            cause = "is a folder" if path.is_dir() else "no such file"
            raise InputError(f"{path}: {cause}. Give the capture's .bin file.")
        self.parts = _series(path)
        self._sizes = [part.stat().st_size for part in self.parts]
        self.size_bytes = sum(self._sizes)
        if not self.size_bytes:
            raise InputError(
                f"{path}: the file is empty. Check that the .cfg has 'lvdsStreamCfg -1 0 1 0' and "
                "that the capture card was started before the radar."
            )
        _refuse_other_formats(path)

    def read(self, first_word: int, count: int) -> Words:
        pieces = list(self._pieces(2 * first_word, 2 * count))
        data = pieces[0] if len(pieces) == 1 else np.concatenate(pieces)
        if len(data) != 2 * count:
            raise InputError(f"{self.parts[0]}: the file shrank while it was being read.")
        return data.view("<i2")

    def _pieces(self, offset: int, length: int) -> Iterator[np.typing.NDArray[np.uint8]]:
        # Plain reads, because the pages of a memory map would count as the process's memory.
        for part, size in zip(self.parts, self._sizes, strict=True):
            start, stop = max(offset, 0), min(offset + length, size)
            if start < stop:
                yield np.fromfile(part, np.uint8, count=stop - start, offset=start)
            offset -= size


def is_continuation(path: Path) -> bool:
    """Whether the file is a later part of a series, and so no capture by itself."""
    match = _PART_NAME.fullmatch(path.name)
    return match is not None and int(match[2]) > 0


def _series(path: Path) -> list[Path]:
    if (match := _PART_NAME.fullmatch(path.name)) is None:
        return [path]
    if is_continuation(path):
        raise InputError(
            f"{path}: is a later part of a split capture and starts inside a frame. "
            f"Give {match[1]}0{match[3]}; the other parts are read with it."
        )
    later = (path.with_name(f"{match[1]}{n}{match[3]}") for n in itertools.count(1))
    return [path, *itertools.takewhile(Path.is_file, later)]


def _refuse_other_formats(path: Path) -> None:
    """Any bytes can be read as samples, so name the common files that would give nonsense."""
    with path.open("rb") as file:
        head = file.read(1 << 16)
    if head.startswith(_PACKET_HEADER):
        raise InputError(
            f"{path}: still has its packet headers. Run TI's Packet_Reorder_Zerofill on it first."
        )
    for found, kind in (
        (_UART_MAGIC in head, "a UART point stream"),
        (head.startswith(b"\x93NUMPY"), "a NumPy array"),
        (head.startswith((b"MATLAB", b"\x89HDF")), "a MATLAB or HDF5 file"),
        (head.startswith((b"\xd4\xc3\xb2\xa1", b"\n\r\r\n")), "a packet capture"),
        (b"profileCfg" in head, "a configuration"),
    ):
        if found:
            raise InputError(f"{path}: is {kind}, not raw ADC data. Give the DCA1000's .bin file.")
