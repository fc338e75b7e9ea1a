"""Raw files of the DCA1000 capture card, read a piece at a time."""

import logging
import re
from pathlib import Path
from typing import Protocol

import numpy as np

from mmgesture.arrays import Bytes
from mmgesture.errors import InputError
from mmgesture.inputs import note_inputs

log = logging.getLogger(__name__)

_PART_NAME = re.compile(r"(.*_Raw_)(\d+)(\.bin)", re.IGNORECASE)


class Stream(Protocol):
    """The bytes that a card sent, wherever they are kept. Offsets count from its first."""

    first_byte: int  # that was recorded
    size_bytes: int

    def read(self, offset: int, length: int) -> tuple[Bytes, int]:
        """The bytes, and how many of them were lost and are zeros."""


class RawFile:
    """One file, or a `_Raw_<n>.bin` series, whose cuts ignore frames."""

    first_byte = 0

    def __init__(self, path: Path) -> None:
        self.parts = _series(path)
        note_inputs(*self.parts)
        self._sizes = [part.stat().st_size for part in self.parts]
        self.size_bytes = sum(self._sizes)

    def read(self, offset: int, length: int) -> tuple[Bytes, int]:
        """Fewer bytes at the end of the file."""
        pieces = []
        # Plain reads, because the pages of a memory map would count as the process's memory.
        for part, size in zip(self.parts, self._sizes, strict=True):
            start, stop = max(offset, 0), min(offset + length, size)
            if start < stop:
                pieces.append(np.fromfile(part, np.uint8, count=stop - start, offset=start))
                if len(pieces[-1]) < stop - start:
                    raise InputError(f"{part.name} shrank while it was being read.")
            offset -= size
        if len(pieces) != 1:
            pieces = [np.concatenate([np.empty(0, np.uint8), *pieces])]
        return pieces[0], 0


def is_continuation(path: Path) -> bool:
    """Whether the file is a later part of a series, and so no capture by itself."""
    match = _PART_NAME.fullmatch(path.name)
    return match is not None and int(match[2]) > 0


def recording_name(path: Path) -> str:
    """In lower case, and without what recorders add to it."""
    return re.sub(r"(_raw)?_logfile$|_raw_0$|\.(mmwave|setup)$", "", path.stem.lower())


def _series(path: Path) -> list[Path]:
    if (match := _PART_NAME.fullmatch(path.name)) is None:
        return [path]
    if is_continuation(path):
        raise InputError(
            "is a later part of a split capture and starts inside a frame. "
            f"Give {match[1]}0{match[3]}; the other parts are read with it."
        )
    found = (_PART_NAME.fullmatch(item.name) for item in path.parent.iterdir())
    later = {int(m[2]): path.with_name(m[0]) for m in found if m and m[1] == match[1] and int(m[2])}
    parts = [path]
    while len(parts) in later:
        parts.append(later.pop(len(parts)))
    if later:
        log.warning(
            "%s: part %d is missing, so the %d after it cannot be framed and are not read.",
            *(path, len(parts), len(later)),
        )
    return parts
