"""A board and a card in software, which speak the real protocols on loopback."""

import socket
import threading
from contextlib import suppress

from numpy.random import Generator

from mmgesture.formats import card_protocol as protocol
from mmgesture.formats.card_protocol import Command, Status

LOOPBACK = "127.0.0.1"
_VERSION = 0x0402
_MOST_LATE_PACKETS = 16


def _bound(kind: socket.SocketKind) -> socket.socket:
    link = socket.socket(socket.AF_INET, kind)
    link.bind((LOOPBACK, 0))
    return link


class StandInPort:
    """A serial port as pyserial's socket:// URL, which works on every system."""

    def __init__(self) -> None:
        self._listener = _bound(socket.SOCK_STREAM)
        self._listener.listen()
        self.url = f"socket://{LOOPBACK}:{self._listener.getsockname()[1]}"
        self.client: socket.socket | None = None
        threading.Thread(target=self._serve, daemon=True).start()

    def close(self) -> None:
        for link in filter(None, (self._listener, self.client)):
            with suppress(OSError):
                link.shutdown(socket.SHUT_RDWR)
            link.close()

    def write(self, data: bytes) -> None:
        if client := self.client:
            with suppress(OSError):
                client.sendall(data)

    def answer(self, line: str) -> None:
        """To a line from the client."""

    def _serve(self) -> None:
        with suppress(OSError):
            while True:
                client, _ = self._listener.accept()
                client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                self.client = client
                with suppress(OSError), client, client.makefile(errors="replace") as lines:
                    for line in lines:
                        self.answer(line.strip())
                self.client = None


class StandInFirmware(StandInPort):
    """It accepts any configuration, and plays its own frames whatever that says."""

    is_running = False

    def answer(self, line: str) -> None:
        word, *_ = line.split() or [""]
        if word in ("sensorStart", "sensorStop"):
            self.is_running = word == "sensorStart"
        self.write(f"{line}\r\n{'Done' * bool(word)}\r\nmmwDemo:/>".encode())


class StandInCard:
    """Like a real one, it answers from another port, and sends only full packets until the end."""

    def __init__(self, rng: Generator, lost_share: float = 0.0, late_share: float = 0.0) -> None:
        self._rng, self._lost_share, self._late_share = rng, lost_share, late_share
        self._commands, self._out, *hosts = (_bound(socket.SOCK_DGRAM) for _ in range(4))
        self.port = self._commands.getsockname()[1]
        self.reply_port, self.data_port = (link.getsockname()[1] for link in hosts)
        for link in hosts:
            link.close()
        self.is_recording, self._held, self._count = False, b"", 0
        threading.Thread(target=self._serve, daemon=True).start()

    def close(self) -> None:
        self._out.sendto(b"", (LOOPBACK, self.port))
        self._out.close()

    def packets(self, data: bytes, *, is_last: bool = False) -> list[bytes]:
        """Some are left out, and some moved back, as this card's shares say."""
        data, size = self._held + data, protocol.PAYLOAD_BYTES
        used = len(data) if is_last else len(data) - len(data) % size
        packets = []
        for at in range(0, used, size):
            high, low = divmod(count := self._count + at, 1 << 32)
            head = protocol.DATA_HEADER.pack((count // size + 1) % (1 << 32), low, high)
            packets.append(head + data[at : at + size])
        self._held, self._count = data[used:], self._count + used
        fates = self._rng.random((3, len(packets)))
        delays = (fates[0] < self._late_share) * (1 + _MOST_LATE_PACKETS * fates[1])
        order = sorted(range(len(packets)), key=lambda number: number + delays[number])
        return [packets[number] for number in order if fates[2, number] >= self._lost_share]

    def send(self, packets: list[bytes]) -> None:
        for packet in packets if self.is_recording else ():
            self._out.sendto(packet, (LOOPBACK, self.data_port))

    def finish(self) -> None:
        self.send(self.packets(b"", is_last=True))
        self._reply(Command.STATUS, Status.RECORD_COMPLETE)

    def _reply(self, code: int, status: int) -> None:
        self._out.sendto(protocol.reply(code, status), (LOOPBACK, self.reply_port))

    def _serve(self) -> None:
        with self._commands, suppress(OSError):
            while datagram := self._commands.recv(64):
                if (code := protocol.parse_request(datagram)) in (Command.START, Command.STOP):
                    self.is_recording, self._held, self._count = code == Command.START, b"", 0
                if code is not None:
                    self._reply(code, _VERSION if code == Command.VERSION else 0)
