"""A process that receives one card's packets, and writes whole frames to its standard output.

A thread would wait for the interpreter's lock while recognition runs, and packets would be lost.
"""

import os
import signal
import socket
import struct
import sys
import threading
import time

from mmgesture.devices.assembly import Assembler

WANTED_BUFFER_BYTES = 8 << 20
READY = struct.Struct("<iq")  # an error number or 0, and the receive buffer's size
# A frame's index, missing bytes, and first and last arrival. Index -1 only says that packets come.
FRAME = struct.Struct("<qqdd")
_QUIET_S = 2.5  # a card holds its last packet back for two seconds


def _listen(host: str, port: int) -> socket.socket:
    link = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
    for shift in range(6):  # macOS refuses what is too large, where Linux gives its most
        try:
            link.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, WANTED_BUFFER_BYTES >> shift)
            break
        except OSError:
            continue
    link.bind((host, port))
    link.settimeout(_QUIET_S)
    return link


def _end_with_parent() -> None:
    os.read(sys.stdin.fileno(), 1)
    os._exit(0)


def main(host: str, port: int, card: str, frame_bytes: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent must stop the devices first
    threading.Thread(target=_end_with_parent, daemon=True).start()
    out = sys.stdout.buffer

    def send(*parts: bytes | bytearray) -> None:
        out.write(b"".join(parts))
        out.flush()

    try:
        link = _listen(host, port)
    except OSError as error:
        return send(READY.pack(error.errno or -1, 0))
    send(READY.pack(0, link.getsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF)))
    assembler, buffer, is_first = Assembler(frame_bytes), memoryview(bytearray(1 << 16)), True
    while True:
        try:
            length, (source, _) = link.recvfrom_into(buffer)
        except TimeoutError:
            frames = assembler.flush()
        else:
            if source != card:
                continue
            frames = assembler.push(buffer[:length], time.monotonic())
            if is_first:
                is_first = False
                send(FRAME.pack(-1, 0, 0, 0))
        for each in frames:
            send(FRAME.pack(each.index, each.missing_bytes, each.first_s, each.last_s), each.data)


if __name__ == "__main__":
    try:
        main(sys.argv[1], int(sys.argv[2]), sys.argv[3], int(sys.argv[4]))
    except BrokenPipeError:
        os._exit(0)
