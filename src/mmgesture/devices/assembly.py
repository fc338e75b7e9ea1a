"""Frames from a card's packets as they arrive. Each is placed by its byte count, so nothing that is
lost, late or doubled can shift a frame.

It imports little, since the process that receives packets starts with it.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field

from mmgesture.formats.card_protocol import DATA_HEADER, PAYLOAD_BYTES

_PATIENCE_BYTES = 32 * PAYLOAD_BYTES  # a packet that so many others have passed is lost
_MOST_PAYLOAD_BYTES, _LONGEST_GAP_BYTES = 1472, 1 << 30


@dataclass
class Assembled:
    index: int
    data: bytearray  # zeros where nothing came
    missing_bytes: int
    first_s: float  # when its first packet arrived, and its last
    last_s: float = 0.0
    counts: set[int] = field(default_factory=set)


class Assembler:
    def __init__(self, frame_bytes: int) -> None:
        self._size, self._next = frame_bytes, 0
        self._open: dict[int, Assembled] = {}

    def push(self, datagram: bytes | memoryview, now_s: float) -> list[Assembled]:
        """The frames that this packet completes or gives up on, in order."""
        length, size = len(datagram) - DATA_HEADER.size, self._size
        if not 0 < length <= _MOST_PAYLOAD_BYTES:
            return []
        sequence, low, high = DATA_HEADER.unpack_from(datagram)
        count = high << 32 | low
        if not 0 <= sequence <= count + 1 <= self._next * size + _LONGEST_GAP_BYTES:
            return []  # no packet of this stream
        for index in range(max(count // size, self._next), (count + length - 1) // size + 1):
            if (frame := self._open.get(index)) is None:
                frame = self._open[index] = Assembled(index, bytearray(size), size, now_s)
            if count not in frame.counts:
                frame.counts.add(count)
                at = count - index * size
                part = datagram[DATA_HEADER.size + max(-at, 0) : DATA_HEADER.size + size - at]
                frame.data[max(at, 0) : max(at, 0) + len(part)] = part
                frame.missing_bytes -= len(part)
                frame.last_s = now_s
        return list(self._due(count - _PATIENCE_BYTES)) if self._open else []

    def _due(self, passed: float) -> Iterator[Assembled]:
        while self._open:
            frame = self._open[min(self._open)]
            is_next = frame.index == self._next or frame.index * self._size <= passed
            is_whole = is_next and frame.missing_bytes <= 0
            if not is_whole and (frame.index + 1) * self._size > passed:
                return
            self._next = frame.index + 1
            yield self._open.pop(frame.index)

    def flush(self) -> list[Assembled]:
        """Whatever is unfinished."""
        return list(self._due(float("inf")))
