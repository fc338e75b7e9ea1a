"""Where a frame's samples lie in a card's stream, among other subframes and HSI headers."""

from collections.abc import Sequence
from typing import NamedTuple

from mmgesture.arrays import Words
from mmgesture.errors import InputError
from mmgesture.formats.dca1000 import Stream
from mmgesture.formats.packing import transposed
from mmgesture.radar.encoding import Subframe
from mmgesture.radar.radar import Radar

_HSI_IDS = ([0x0ADC, 0x0CDA] * 2, [0x0CC9, 0x09CC] * 2)
_HSI_MARKS = bytes.fromhex("dc0ada0cdc0ada0c"), bytes.fromhex("dc0adc0ada0cda0c")
_HEADER_WORDS = 32  # its 52 bytes, in whole blocks
_MOST_PADDING_BYTES = 255


class _Record(NamedTuple):
    size_bytes: int
    header_bytes: int = 0
    is_software: bool = False


class Framing:
    def __init__(self, stream: Stream, radar: Radar) -> None:
        self._stream, self._lanes = stream, radar.layout.lanes
        settings, encoding = radar.settings, radar.encoding
        # The header goes through the lanes as the samples do, so it shows how they were stored.
        found = [order for order in (False, True) if self._header(0, order)]
        self.reordered = found[0] if found else None
        if not found:
            self._refuse_stray_headers()

        chirps = settings.loops * settings.tx_count
        own = Subframe(chirps, settings.samples_per_chirp, radar.layout.chirps_per_group)
        sample_bytes = radar.words_per_frame * settings.parts // (chirps * own.samples_per_chirp)
        self.frame_bytes = 0
        for number, part in enumerate((*encoding.earlier, own, *encoding.later)):
            group = part.chirps_per_group if found else max(part.chirps, 1)
            data_bytes = sample_bytes * part.samples_per_chirp * group
            record = self._checked(self.frame_bytes, data_bytes) if found else _Record(data_bytes)
            if number == len(encoding.earlier):
                self._skip_bytes, self._records = self.frame_bytes, part.chirps // group
                self._record, self._data_bytes = record, data_bytes
            self.frame_bytes += part.chirps // group * record.size_bytes

        first = round(stream.first_byte / self.frame_bytes) * self.frame_bytes
        self._starts: Sequence[int] = range(
            first, stream.size_bytes - self.frame_bytes + 1, self.frame_bytes
        )
        end = first + len(self._starts) * self.frame_bytes
        if found and encoding.has_software_data:
            self._starts, end = self._walk(bool(encoding.earlier or encoding.later))
        self.leftover_bytes = max(stream.size_bytes - end, 0)

    def __len__(self) -> int:
        return len(self._starts)

    def read(self, index: int) -> tuple[Words, float]:
        """A frame's samples as they were stored, and the share of them that was lost."""
        start, record = self._starts[index] + self._skip_bytes, self._record
        data, lost = self._stream.read(start, self._records * record.size_bytes)
        lost_share = lost / len(data)
        if record.header_bytes:
            header = self._header(start, self.reordered)
            if data[:8].all() and header != record:
                raise InputError(
                    f"frame {index} does not begin with its HSI header. Check that the "
                    "configuration belongs to this capture, and its lvdsStreamCfg."
                )
            data = data.reshape(self._records, -1)[:, record.header_bytes :][:, : self._data_bytes]
        return data.ravel().view("<i2"), lost_share

    def _header(self, at: int, reordered: bool | None) -> _Record | None:
        data = self._stream.read(at, 2 * _HEADER_WORDS)[0]
        if len(data) < 2 * _HEADER_WORDS:
            return None
        words = data.view("<i2") if reordered else transposed(data.view("<i2"), 2, self._lanes)
        fields = words.view("<u2").tolist()
        if fields[:4] not in _HSI_IDS:
            return None
        length = (fields[5] & 0xFFF) << 12 | fields[4] & 0xFFF
        return _Record(16 + length, 2 * fields[9], any(fields[19:22]))

    def _checked(self, at: int, data_bytes: int) -> _Record:
        record = self._header(at, self.reordered) or _Record(0)
        held_bytes = record.size_bytes - record.header_bytes
        is_aligned = record.header_bytes % 2 == record.size_bytes % 2 == 0
        if not (record.header_bytes and is_aligned and data_bytes > 0) or not (
            0 <= held_bytes - data_bytes <= _MOST_PADDING_BYTES
        ):
            raise InputError(
                f"its HSI headers announce {held_bytes:,} bytes at a time, but the configuration "
                f"gives {data_bytes:,}. Check that it belongs to this capture."
            )
        return record

    def _walk(self, has_subframes: bool) -> tuple[list[int], int]:
        """The frames' starts, and the end of the last. Records of points vary in length."""
        if has_subframes:
            raise InputError(
                "has software data between subframes, which mmgesture cannot read. Record with a "
                "0 at the end of lvdsStreamCfg."
            )
        starts, at = [], 0
        while at + self.frame_bytes <= self._stream.size_bytes:
            starts.append(at)
            at += self.frame_bytes
            if (record := self._header(at, self.reordered)) and record.is_software:
                at += record.size_bytes
        return starts, at

    def _refuse_stray_headers(self) -> None:
        head = self._stream.read(self._stream.first_byte, 1 << 16)[0].tobytes()
        if any(mark in head for mark in _HSI_MARKS):
            raise InputError(
                "has HSI headers, but does not begin with one on this many lanes. Check --lanes, "
                "and start the card before the radar."
            )
