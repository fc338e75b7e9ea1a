"""Takes unpacked into a scratch file, so that a data set need not fit in memory."""

import tempfile
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import IO, NamedTuple

import numpy as np

from mmgesture.arrays import Array
from mmgesture.datasets.store import Recording, Take
from mmgesture.features.recipes import Features

_IN_MEMORY_BYTES = 64 << 20


class _Place(NamedTuple):
    offset: int
    frame_shape: tuple[int, ...]
    dtype: np.dtype[np.generic]


class Spooled:
    def __init__(self, take: Take, file: IO[bytes], lock: threading.Lock) -> None:
        self.recording: Recording = take.recording
        self._file, self._lock, self._places = file, lock, []
        for array in take.features:
            self._places.append(_Place(file.seek(0, 2), array.shape[1:], array.dtype))
            file.write(np.ascontiguousarray(array).data.cast("B"))

    def frames(self, first: int = 0, stop: int | None = None) -> Features:
        count = (self.recording.frames if stop is None else stop) - first
        return Features(*(self._read(place, first, count) for place in self._places))

    def _read(self, place: _Place, first: int, count: int) -> Array:
        out = np.empty((count, *place.frame_shape), place.dtype)
        with self._lock:
            self._file.seek(place.offset + first * out[0].nbytes)
            self._file.readinto(out.data.cast("B"))  # type: ignore[attr-defined]
        return out


@contextmanager
def spool() -> Iterator[Callable[[Take], Spooled]]:
    """Gives the function that puts a take away, until the block ends."""
    lock = threading.Lock()
    with tempfile.SpooledTemporaryFile(_IN_MEMORY_BYTES) as file:
        yield lambda take: Spooled(take, file, lock)
