"""A card's stream from its packets, which may be lost, late or doubled.

Packets are placed by their byte counts. Those rise through a file, more or less, so any place in
the stream is found by bisection, and a file's length does not matter.
"""

import struct
from bisect import bisect_left
from collections import Counter
from collections.abc import Callable, Iterator
from functools import cache, lru_cache, partial

import numpy as np

from mmgesture.arrays import Bytes, Indices
from mmgesture.errors import InputError
from mmgesture.formats.dca1000 import RawFile

MOST_PAYLOAD_BYTES = 1472
_BLOCK_BYTES = 1 << 18  # a packet may be out of order by about this much
_OVERLAP_BYTES = 4096
_RECORD = struct.Struct("<IIIH")  # sequence, length, and the count's low and high parts
_RESTARTED = "its byte counts start again, so it holds several recordings. Save each by itself."

# From a piece of a file: each whole packet's byte count, its payload's place there, and its length.
Scan = Callable[[bytes], Iterator[tuple[int, int, int]]]


def is_packet(sequence: int, length: int, count: int) -> bool:
    is_counted = 0 <= sequence - 1 <= count <= (sequence - 1) * MOST_PAYLOAD_BYTES
    return is_counted and 0 < length <= MOST_PAYLOAD_BYTES


class PacketStream:
    def __init__(self, file: RawFile, scan: Scan) -> None:
        self._file, self._scan = file, scan
        self._blocks = range(-(-file.size_bytes // _BLOCK_BYTES))
        self._block = lru_cache(32)(self._read_block)
        self._middle = cache(self._find_middle)
        self._next_filled: dict[int, int] = {}
        filled = (packets for n in reversed(self._blocks) if len(packets := self._block(n)[1]))
        if (last := next(filled, None)) is None:
            raise InputError("holds no whole packet. Record again.")
        self.first_byte = int(self._block(self._filled_from(0))[1][:, 0].min())
        self.size_bytes = int((last[:, 0] + last[:, 2]).max())
        probes = [self._middle(n) for n in self._blocks[:: len(self._blocks) // 16 + 1]]
        if probes != sorted(probes):
            raise InputError(_RESTARTED)
        if self.size_bytes - self.first_byte > 10 * file.size_bytes:
            raise InputError(
                f"its packets count {self.size_bytes:,} bytes, over ten times what it holds, so "
                "most were lost or a header is damaged. Record again."
            )

    def read(self, offset: int, length: int) -> tuple[Bytes, int]:
        end = min(offset + length, self.size_bytes)
        out, placed = np.zeros(max(end - offset, 0), np.uint8), dict[int, bytes]()
        first, last = (bisect_left(self._blocks, at, key=self._middle) for at in (offset, end))
        for number in self._blocks[max(first - 2, 0) : last + 2]:
            data, packets = self._block(number)
            wanted = (packets[:, 0] < end) & (packets[:, 0] + packets[:, 2] > offset)
            for count, start, size in packets[wanted].tolist():
                if placed.setdefault(count, payload := data[start : start + size]) != payload:
                    raise InputError(_RESTARTED)
        lost, reached = len(out), offset
        for count, payload in sorted(placed.items()):
            start, reached = max(count, reached), max(min(count + len(payload), end), reached)
            out.data[start - offset : reached - offset] = payload[start - count : reached - count]
            lost -= reached - start
        return out, lost

    def _read_block(self, number: int) -> tuple[bytes, Indices]:
        before = _OVERLAP_BYTES * (number > 0)
        start, length = number * _BLOCK_BYTES - before, before + _BLOCK_BYTES + _OVERLAP_BYTES
        data = self._file.read(start, length)[0].tobytes()
        packets = np.array(list(self._scan(data)), np.int64).reshape(-1, 3)
        return data, packets[(before <= packets[:, 1]) & (packets[:, 1] < before + _BLOCK_BYTES)]

    def _filled_from(self, number: int) -> int:
        """The first block from this one on that has packets, or the count of blocks."""
        passed = []
        while number in self._blocks and number not in self._next_filled:
            if len(self._block(number)[1]):
                break
            passed.append(number)
            number += 1
        number = self._next_filled.get(number, number)
        self._next_filled |= dict.fromkeys(passed, number)
        return number

    def _find_middle(self, number: int) -> int:
        number = self._filled_from(number)
        return int(np.median(self._block(number)[1][:, 0])) if number in self._blocks else 1 << 62


def _record(data: bytes, at: int) -> tuple[int, int, int] | None:
    if not 0 <= at <= len(data) - _RECORD.size:
        return None
    sequence, length, low, high = _RECORD.unpack_from(data, at)
    count = high << 32 | low
    return (count, at + _RECORD.size, length) if is_packet(sequence, length, count) else None


def has_packet_headers(head: bytes) -> bool:
    """Whether a card's file begins with the 14 bytes that some recorders put before each packet."""
    first = _record(head, 0)
    return first is not None and (first[0] == 0 or _record(head, first[1] + first[2]) is not None)


def open_headered(file: RawFile) -> PacketStream:
    head = file.read(0, _BLOCK_BYTES)[0].tobytes()
    lengths = Counter(length for *_, length in _scan_records(b"no length", head))
    usual = max(lengths, key=lambda length: (lengths[length], length), default=0)
    return PacketStream(file, partial(_scan_records, struct.pack("<I", usual)))


def _scan_records(usual_length: bytes, data: bytes) -> Iterator[tuple[int, int, int]]:
    at = 0
    while True:
        while (packet := _record(data, at)) and packet[1] + packet[2] <= len(data):
            yield packet
            at = packet[1] + packet[2]
        if (at := data.find(usual_length, at + 5) - 4) < 0:
            return
