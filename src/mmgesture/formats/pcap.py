"""A packet capture (pcap or pcapng) of a DCA1000's UDP stream."""

import io
import ipaddress
import logging
import re
import struct
from collections import Counter
from collections.abc import Iterator
from functools import partial

import dpkt

from mmgesture.errors import InputError
from mmgesture.formats.dca1000 import RawFile
from mmgesture.formats.packets import PacketStream, is_packet

log = logging.getLogger(__name__)

_SEARCHED_BYTES = 16 << 20
_ENOUGH_PACKETS = 1000
# An IPv4 header after any link's own, up to the addresses and ports that name a UDP flow.
_FLOW = re.compile(rb".{0,24}?\x45.{8}\x11..(.{12})", re.S)
_ICMP = re.compile(rb"\x45.{8}\x01.{10}\x03", re.S)
_REPLY = re.compile(rb"\x5a\xa5.{4}\xaa\xee", re.S)
_HEADER = struct.Struct("<4xIIH")  # past the UDP length and checksum: sequence and byte count
_UDP_AND_CARD_BYTES = 8 + 10


def open_pcap(file: RawFile) -> PacketStream:
    flows, replies = Counter[bytes](), 0
    for frame in _frames(head := file.read(0, _SEARCHED_BYTES)[0].tobytes()):
        if (match := _FLOW.match(frame)) is None:
            continue
        replies += bool(_REPLY.match(frame, match.end() + 4))
        if packet := _packet(frame, match.end()):
            if packet[1] + packet[2] > len(frame) and not head.endswith(frame):
                raise InputError("its packets were cut short. Capture with no snapshot length.")
            flows[match[1]] += 1
        if flows.total() >= _ENOUGH_PACKETS:
            break
    if not flows:
        found = f"only {replies} of a DCA1000's replies" if replies else "nothing from a DCA1000"
        raise InputError(
            f"is a packet capture with no samples in its first 16 MB: it holds {found}. "
            "Capture the data port (4098) while the radar runs."
        )
    # Other traffic can look like a card's packet now and then.
    flow, *others = (x for x, count in flows.most_common() if 10 * count > max(flows.values()))
    if others:
        cards = (f"{ipaddress.ip_address(x[:4])} to port {int.from_bytes(x[10:])}" for x in flows)
        raise InputError(
            f"holds several streams ({', '.join(cards)}). Save each by itself, as Wireshark's "
            "Export Specified Packets does."
        )
    return PacketStream(file, partial(_scan, flow))


def _frames(head: bytes) -> Iterator[bytes]:
    try:
        for _, frame in dpkt.pcap.UniversalReader(io.BytesIO(head)):
            yield frame
    except Exception as error:  # dpkt's errors share no narrower base, and the head ends anywhere
        log.debug("pcap: %r", error)


def _packet(data: bytes, at: int) -> tuple[int, int, int] | None:
    """`at` is where the UDP header has its length."""
    if at + _HEADER.size > len(data):
        return None
    sequence, low, high = _HEADER.unpack_from(data, at)
    length, count = int.from_bytes(data[at : at + 2]) - _UDP_AND_CARD_BYTES, high << 32 | low
    return (count, at + _HEADER.size, length) if is_packet(sequence, length, count) else None


def _scan(flow: bytes, data: bytes) -> Iterator[tuple[int, int, int]]:
    for match in re.finditer(re.escape(flow), data):
        # A host on which nothing listens quotes the packet's start in an ICMP message.
        is_quoted = _ICMP.match(data, max(match.start() - 40, 0))
        packet = _packet(data, match.end())
        if packet and not is_quoted and packet[1] + packet[2] <= len(data):
            yield packet
