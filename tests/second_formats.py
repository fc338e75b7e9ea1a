"""Files laid out from TI's documents and the pcap specifications. Uses nothing of mmgesture."""

import struct

import numpy as np

MAGIC = bytes([2, 1, 4, 3, 6, 5, 8, 7])


def chirp_words(chirp, lanes=2, *, real=False, q_first=False, reordered=False):
    """One chirp's (RX, sample), a sample at a time."""
    receivers, samples = chirp.shape

    def parts(rx, n):
        z = chirp[rx, n] if rx < receivers else 0j
        return [z.real] if real else [z.imag, z.real] if q_first else [z.real, z.imag]

    if lanes == 4:
        blocks = [[parts(rx, n) for rx in range(4)] for n in range(samples)]
    else:
        pairs = range(0, samples, 2)
        blocks = [[parts(rx, n), parts(rx, n + 1)] for rx in range(receivers) for n in pairs]
    blocks = np.array(blocks, int)
    return (blocks if reordered else blocks.swapaxes(1, 2)).ravel()


def as_bytes(words):
    return (np.asarray(words) & 0xFFFF).astype("<u2").tobytes()


def hsi_header(data_bytes, lanes, *, size=64, user=False, reordered=False):
    marker = 0x09CC0CC909CC0CC9 if user else 0x0CDA0ADC0CDA0ADC
    length = size + data_bytes - 16
    header = struct.pack("<QHHIHH", marker, length & 0xFFF, length >> 12, 0, 0x0300, size // 2)
    header += bytes([3, 2, 3, 2, 15, 1])
    header += struct.pack("<9H", 1, 0 if user else 256, 0, 0, 0, 0, data_bytes * user, 0, 0)
    words = np.frombuffer((header + bytes(8)).ljust(size, b"\x0f"), "<u2")
    return (words if reordered else words.reshape(-1, lanes, 2).swapaxes(1, 2)).tobytes()


def packets(stream, size=1456):
    """(sequence, earlier bytes, payload)."""
    return [(n + 1, at, stream[at : at + size]) for n, at in enumerate(range(0, len(stream), size))]


def headered(items):
    return b"".join(
        struct.pack("<II", sequence, len(payload)) + count.to_bytes(6, "little") + payload
        for sequence, count, payload in items
    )


def ip_packet(protocol, body, source=1):
    addresses = bytes([127, 0, 0, source, 127, 0, 0, 1])
    return struct.pack(">BxH4xBB2x", 0x45, 20 + len(body), 64, protocol) + addresses + body


def udp(payload, port=4098, source=1):
    return ip_packet(17, struct.pack(">4H", 1024, port, 8 + len(payload), 0) + payload, source)


def datagram(item, **options):
    sequence, count, payload = item
    return udp(struct.pack("<I", sequence) + count.to_bytes(6, "little") + payload, **options)


def pcap(ip_packets, *, order="<", snap=65535):
    frames = [bytes(12) + b"\x08\x00" + packet for packet in ip_packets]
    records = (struct.pack(f"{order}4I", 0, 0, len(x[:snap]), len(x)) + x[:snap] for x in frames)
    return struct.pack(f"{order}IHH4I", 0xA1B2C3D4, 2, 4, 0, 0, snap, 1) + b"".join(records)


def pcapng(ip_packets):
    """As Linux captures on all its interfaces at once."""

    def block(kind, body):
        body += bytes(-len(body) % 4)
        return struct.pack("<II", kind, len(body) + 12) + body + struct.pack("<I", len(body) + 12)

    frames = [bytes(14) + b"\x08\x00" + packet for packet in ip_packets]
    return b"".join(
        [
            block(0x0A0D0D0A, struct.pack("<IHHq", 0x1A2B3C4D, 1, 0, -1)),
            block(1, struct.pack("<HHI", 113, 0, 65535)),
            *(block(6, struct.pack("<5I", 0, 0, 0, len(x), len(x)) + x) for x in frames),
        ]
    )


def uart_packet(number, count, parts, *, sdk=3, platform=0xA6843, subframe=0):
    """`parts` are (type, payload)."""
    body = b"".join(struct.pack("<II", kind, len(payload)) + payload for kind, payload in parts)
    if sdk > 2 or platform != 0xA1443:
        body = struct.pack("<I", subframe) + body
    body += b"\xa5" * (-(36 + len(body)) % 32)
    fields = (sdk << 24 | 0x20004, 36 + len(body), platform, number, 12345, count, len(parts))
    return MAGIC + struct.pack("<7I", *fields) + body


def float_packet(number, points, **options):
    """`points` are (x, y, z, velocity, SNR in dB)."""
    cloud = b"".join(struct.pack("<4f", *point[:4]) for point in points)
    side = b"".join(struct.pack("<2h", round(10 * point[4]), 500) for point in points)
    parts = [(1, cloud), (7, side)] if len(points) else []
    return uart_packet(number, len(points), [*parts, (6, bytes(24))], **options)
