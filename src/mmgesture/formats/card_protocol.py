"""What a host and a DCA1000 say to each other over UDP."""

import struct
from enum import IntEnum, IntFlag
from typing import NamedTuple

COMMAND_PORT, DATA_PORT = 4096, 4098
PAYLOAD_BYTES = 1456
DATA_HEADER = struct.Struct("<IIH")  # sequence, and the count of earlier bytes: low and high parts
_START, _END = 0xA55A, 0xEEAA
_REPLY = struct.Struct("<4H")
_TICK_S = 8e-9


class Command(IntEnum):
    RESET = 0x01
    CONFIGURE = 0x03
    START = 0x05
    STOP = 0x06
    CONNECT = 0x09
    STATUS = 0x0A  # sent unasked
    PACKETS = 0x0B
    VERSION = 0x0E


class Status(IntFlag):
    NO_LVDS_DATA = 1
    NO_HEADER = 1 << 1
    EEPROM_FAULT = 1 << 2
    MEMORY_FULL = 1 << 7
    RECORD_COMPLETE = 1 << 8
    LVDS_BUFFER_FULL = 1 << 9


class Reply(NamedTuple):
    code: int
    status: int


def request(command: Command, payload: bytes = b"") -> bytes:
    return struct.pack("<3H", _START, command, len(payload)) + payload + struct.pack("<H", _END)


def capture_mode(lanes: int, bits: int) -> bytes:
    """Raw data over Ethernet. The last byte is a timer of 30 s."""
    return bytes([1, 1 if lanes == 4 else 2, 1, 2, (bits - 10) // 2, 30])


def packet_setup(delay_s: float) -> bytes:
    return struct.pack("<3H", 1470, round(delay_s / _TICK_S), 0)


def parse_request(datagram: bytes) -> int | None:
    """Its code, if it is well formed."""
    if len(datagram) < 8:
        return None
    start, code, length, end = _REPLY.unpack(datagram[:6] + datagram[-2:])
    return int(code) if (start, end, length) == (_START, _END, len(datagram) - 8) else None


def reply(code: int, status: int = 0) -> bytes:
    return _REPLY.pack(_START, code, status, _END)


def parse_reply(datagram: bytes) -> Reply | None:
    if len(datagram) != _REPLY.size:
        return None
    start, code, status, end = _REPLY.unpack(datagram)
    return Reply(code, status) if (start, end) == (_START, _END) else None


def version_of(status: int) -> str:
    return f"{status & 0x7F}.{status >> 7 & 0x7F}"
