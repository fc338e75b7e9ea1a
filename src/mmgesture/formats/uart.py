"""What TI's demo firmware sends over its data port: packets of typed, sized parts (TLVs).

All the packets of a piece of the file are walked at once, since a packet may be only 64 bytes.
"""

import re
import struct
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from mmgesture.arrays import Array, Bytes, Floats, Indices
from mmgesture.errors import InputError
from mmgesture.formats.point_log import PointLog, from_spherical

MAGIC = bytes([2, 1, 4, 3, 6, 5, 8, 7])
MAX_PACKET_BYTES = 1 << 20
_PIECE_BYTES = 8 << 20
_MOST_PARTS = 32
_PADDING_BYTES = 32
_FIELDS = ("version", "length", "platform", "number", "cycles", "points", "parts", "subframe")
_HEADER = np.dtype([("magic", "V8"), *((name, "<u4") for name in _FIELDS)])
_SHORT_HEADER_BYTES, _XWR14XX = 36, 0xA1443
_POINTS, _SIDE_INFO = 1, 7


def _fixed_point(head: Array, rows: Array) -> Floats:
    """SDK 1 and 2: range bin, Doppler bin, peak, then x, y and z with a binary point."""
    xyz_m = rows["xyz"] * 0.5 ** np.minimum(head["q"], 64)[:, None]
    return np.column_stack([xyz_m, rows["doppler"], 20 * np.log10(np.maximum(rows["peak"], 1.0))])


def _floating(head: Array, rows: Array) -> Floats:
    return np.column_stack([rows["values"], np.full(len(rows), np.nan)])


def _spherical(head: Array, rows: Array) -> Floats:
    *place, velocity_mps = rows["values"].T
    return np.column_stack([from_spherical(*place), velocity_mps, np.full(len(rows), np.nan)])


def _compressed(head: Array, rows: Array) -> Floats:
    values = np.column_stack([rows[name] for name in rows.dtype.names or ()]) * head["units"]
    elevation, azimuth, velocity_mps, range_m, snr = values.T
    snr_db = 10 * np.log10(np.maximum(snr, 1e-3))
    return np.column_stack([from_spherical(range_m, azimuth, elevation), velocity_mps, snr_db])


def _low_power(head: Array, rows: Array) -> Floats:
    return np.asarray(
        np.column_stack([rows["values"], rows["snr"]]) * head["units"][:, [0, 0, 0, 1, 2]]
    )


class _Cloud(NamedTuple):
    head: np.dtype[np.void]
    row: np.dtype[np.void]
    convert: Callable[[Array, Array], Floats]


_NO_HEAD, _FOUR_FLOATS = np.dtype([]), np.dtype([("values", "<f4", 4)])
_OLD = _Cloud(
    np.dtype([("count", "<u2"), ("q", "<u2")]),
    np.dtype([("range", "<u2"), ("doppler", "<i2"), ("peak", "<u2"), ("xyz", "<i2", 3)]),
    _fixed_point,
)
_CLOUDS = {
    _POINTS: _Cloud(_NO_HEAD, _FOUR_FLOATS, _floating),
    1000: _Cloud(_NO_HEAD, _FOUR_FLOATS, _spherical),
    1020: _Cloud(np.dtype([("units", "<f4", 5)]), np.dtype("i1,i1,<i2,<u2,<u2"), _compressed),
    301: _Cloud(
        np.dtype([("units", "<f4", 4), ("counts", "<i2", 2)]),
        np.dtype([("values", "<i2", 4), ("snr", "u1"), ("noise", "u1")]),
        _low_power,
    ),
}


def _gather(data: Bytes, starts: Indices, fields: DTypeLike) -> Array:
    dtype = np.dtype(fields)
    if not dtype.itemsize:
        return np.empty(len(starts), dtype)
    windows = np.lib.stride_tricks.sliding_window_view(data, dtype.itemsize)
    return windows[starts].view(dtype)[:, 0]


def _spread(starts: Indices, counts: Indices, step: int) -> Indices:
    """`counts` places from each start on, `step` apart."""
    firsts = np.cumsum(counts) - counts
    return np.asarray(np.repeat(starts - firsts * step, counts) + np.arange(counts.sum()) * step)


class _Piece(NamedTuple):
    headers: Array  # of the whole packets
    counts: Indices
    points: Floats
    damaged: int


def read_uart(path: Path, subframe: int | None = None) -> PointLog:
    pieces, rest = [], b""
    with path.open("rb") as file, np.errstate(all="ignore"):
        while True:
            data = rest + (more := file.read(_PIECE_BYTES))
            # A packet is judged by the next one, so the last two wait for more data.
            kept = data.rfind(MAGIC, 0, max(data.rfind(MAGIC), 0)) if more else len(data)
            if kept < len(data) - 2 * MAX_PACKET_BYTES or kept < 0:
                kept = max(len(data) - 2 * MAX_PACKET_BYTES, 0)
            pieces.append(_parse(data, kept))
            rest = data[kept:]
            if not more:
                break
    headers, counts, points = (np.concatenate(x) for x in list(zip(*pieces, strict=True))[:3])
    damaged = sum(piece.damaged for piece in pieces)
    if not len(headers):
        raise InputError(
            f"is a UART recording, but none of its {damaged} packets is whole and laid out as TI's "
            "demo has them. Save the port's bytes unchanged, or convert the points to CSV."
        )
    subframes = np.unique(headers["subframe"]).tolist()
    if (subframe is None and len(subframes) > 1) or subframe not in (None, *subframes):
        listed = ", ".join(map(str, subframes[:8]))
        raise InputError(f"has subframes {listed}. Choose one with --subframe.")
    chosen = headers["subframe"] == (subframes[0] if subframe is None else subframe)
    version, platform = int(headers["version"][0]), int(headers["platform"][0])
    return PointLog(
        description=f"UART points of SDK {version >> 24}.{version >> 16 & 255}, "
        f"platform {platform & 0xFFFF:x}",
        points=points[np.repeat(chosen, counts)],
        frames=np.repeat(np.arange(chosen.sum()), counts[chosen]),
        numbers=headers["number"][chosen].astype(np.int64),
        has_doppler_bins=version >> 24 < 3,
        damaged_packets=damaged,
    )


def _parse(text: bytes, stop: int) -> _Piece:
    """The packets that begin before `stop`."""
    starts = np.array([match.start() for match in re.finditer(re.escape(MAGIC), text)], np.int64)
    data = np.frombuffer(text + bytes(64), np.uint8)
    headers = _gather(data, starts, _HEADER)
    ends, follows = starts + headers["length"], np.r_[starts[1:], len(text)]
    # If more than a packet lies before the next, and that is not its successor, the gap may have
    # begun inside this one.
    is_next = np.r_[np.diff(headers["number"].astype(np.int64)) == 1, True][: len(starts)]
    is_whole = (ends == follows) | ((ends < follows) & is_next)
    is_whole &= (headers["length"] <= MAX_PACKET_BYTES) & (headers["parts"] <= _MOST_PARTS)
    is_old = headers["version"] >> 24 < 3
    is_short = is_old & ((headers["platform"] == _XWR14XX) | (headers["version"] >> 16 < 0x101))
    headers["subframe"][is_short] = 0

    at = starts + np.where(is_short, _SHORT_HEADER_BYTES, _HEADER.itemsize)
    cloud, side = np.zeros((2, 3, len(starts)), np.int64)  # each (type, start, length)
    for part in range(int(headers["parts"][is_whole].max(initial=0))):
        is_whole &= at + 8 * (part < headers["parts"]) <= ends
        active = np.flatnonzero(is_whole & (part < headers["parts"]))
        kind, length = _gather(data, at[active], [("both", "<u4", 2)])["both"].T.astype(np.int64)
        found = np.array([kind, at[active] + 8, length])
        for table, wanted in ((cloud, np.isin(kind, list(_CLOUDS))), (side, kind == _SIDE_INFO)):
            table[:, active[wanted]] = found[:, wanted]
        at[active] += 8 + length
    is_whole &= (at <= ends) & (ends - at < 2 * _PADDING_BYTES) & (starts < stop)

    forms = [(is_old & (cloud[0] == _POINTS), _OLD)]
    forms += [(~is_old & (cloud[0] == kind), form) for kind, form in _CLOUDS.items()]
    counts = np.zeros(len(starts), np.int64)
    for has_form, form in forms:
        sizes = cloud[2, has_form] - form.head.itemsize
        counts[has_form], rest = np.divmod(sizes, form.row.itemsize)
        is_whole[has_form] &= (sizes >= 0) & (rest == 0)
    # Other firmware gives the first type numbers other meanings.
    is_whole &= (cloud[0] != _POINTS) | (counts == headers["points"])
    counts *= is_whole
    points = np.empty((counts.sum(), 5), np.float32)
    for has_form, form in forms:
        if (own := counts * has_form).any():
            head = _gather(data, np.repeat(cloud[1], own), form.head)
            places = _spread(cloud[1] + form.head.itemsize, own, form.row.itemsize)
            rows = _gather(data, places, form.row)
            points[np.repeat(has_form, counts)] = form.convert(head, rows)
    has_side = side[2] == 4 * counts
    snr = _gather(data, _spread(side[1], counts * has_side, 4), "<i2")
    points[np.repeat(has_side, counts), 4] = snr / 10
    return _Piece(
        headers[is_whole], counts[is_whole], points, int(np.sum(~is_whole & (starts < stop)))
    )


class Packet(NamedTuple):
    number: int
    points: Floats
    has_doppler_bins: bool


class PacketReader:
    """For bytes as they come from the port. A packet is given as soon as its last byte is there."""

    def __init__(self) -> None:
        self._data, self.damaged = b"", 0

    def push(self, data: bytes) -> Iterator[Packet]:
        self._data += data
        while (start := self._data.find(MAGIC)) >= 0:
            self._data = self._data[start:]
            length = int.from_bytes(self._data[12:16], "little")
            follows = self._data.find(MAGIC, 1)
            if follows < 0 and len(self._data) < max(length, 16) <= MAX_PACKET_BYTES:
                return
            end = max(min(length, follows if follows > 0 else len(self._data)), len(MAGIC))
            packet, self._data = self._data[:end], self._data[end:]
            with np.errstate(all="ignore"):
                headers, _, points, damaged = _parse(packet, end)
            self.damaged += damaged
            for header in headers:
                yield Packet(int(header["number"]), points, int(header["version"]) >> 24 < 3)
        self._data = self._data[-len(MAGIC) :]


def format_packet(number: int, points: Floats) -> bytes:
    """As SDK 3.5 sends (point, POINT_COLUMNS). What is not known goes as 0."""
    points = np.nan_to_num(points)
    side = np.rint(10 * points[:, 4:] * [1, 0]).astype("<i2")  # the noise is not known
    parts = ((_POINTS, points[:, :4].astype("<f4")), (_SIDE_INFO, side)) if len(points) else ()
    body = b"".join(struct.pack("<II", kind, x.nbytes) + x.tobytes() for kind, x in parts)
    body += b"\x0f" * (-(_HEADER.itemsize + len(body)) % _PADDING_BYTES)
    fields = (
        0x03050004,
        _HEADER.itemsize + len(body),
        0xA6843,
        number,
        0,
        len(points),
        len(parts),
        0,
    )
    return MAGIC + struct.pack("<8I", *fields) + body
