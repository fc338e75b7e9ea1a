"""The DCA1000 capture card: its commands, and its frames."""

import errno
import os
import queue
import socket
import subprocess
import sys
import threading
import time
from contextlib import suppress
from dataclasses import dataclass

from mmgesture.devices import receiver
from mmgesture.devices.assembly import Assembled
from mmgesture.errors import DeviceError
from mmgesture.formats import card_protocol as protocol
from mmgesture.formats.card_protocol import Command, Status

_REPLY_S, _TRIES = 0.5, 3
_WAITING_FRAMES = 32
_PIPE_BYTES = 1 << 20  # a frame then passes at once, where the system allows
_PACKET_DELAYS_S = ((325e6, 25e-6), (545e6, 10e-6), (706e6, 5e-6))  # with the bits a second of each


@dataclass(frozen=True, kw_only=True)
class CardLink:
    card_address: str
    host_address: str
    card_port: int = protocol.COMMAND_PORT
    reply_port: int = protocol.COMMAND_PORT  # the host's
    data_port: int = protocol.DATA_PORT  # the host's

    def refusal(self, number: int, port: int) -> DeviceError:
        """Why the host cannot listen."""
        if number == errno.EADDRINUSE:
            return DeviceError(
                f"another program holds UDP port {port} on {self.host_address}. Close mmWave "
                "Studio, TI's recorder or another mmgesture."
            )
        if number == errno.EADDRNOTAVAIL:
            return DeviceError(
                f"this computer does not have the address {self.host_address}. Plug in the card's "
                "Ethernet cable, and give that adapter this address with the mask 255.255.255.0."
            )
        return DeviceError(f"cannot listen on UDP port {port}: {os.strerror(number)}.")


class Card:
    def __init__(self, link: CardLink) -> None:
        self._link, self.status = link, Status(0)  # all that it has reported unasked
        # Not connected, because a card answers from another port than the one that it is asked on.
        self._socket = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
        try:
            self._socket.bind((link.host_address, link.reply_port))
        except OSError as error:
            self._socket.close()
            raise link.refusal(error.errno or 0, link.reply_port) from None

    def close(self) -> None:
        self._socket.close()

    def connect(self) -> str:
        """Its FPGA's version."""
        self._order(Command.CONNECT)
        return protocol.version_of(self._ask(Command.VERSION))

    def configure(self, lanes: int, bits: int, bytes_per_s: float) -> None:
        delays_s = [delay_s for rate, delay_s in _PACKET_DELAYS_S if 8 * bytes_per_s < 0.9 * rate]
        if not delays_s:
            raise DeviceError(
                f"the radar sends {bytes_per_s / 1e6:.0f} MB a second, too much for a DCA1000. "
                "Use fewer samples or loops, or a longer frame period."
            )
        self._order(Command.RESET)
        self._order(Command.CONFIGURE, protocol.capture_mode(lanes, bits))
        self._order(Command.PACKETS, protocol.packet_setup(delays_s[0]))

    def start(self) -> None:
        self._order(Command.START)
        self.status = Status(0)

    def stop(self) -> None:
        self._ask(Command.STOP, tries=1)

    def listen(self, code: int | None = None, seconds: float = 0.0) -> int | None:
        """Take in its status messages, until a reply with this code comes."""
        until_s = time.monotonic() + seconds
        while True:
            self._socket.settimeout(max(until_s - time.monotonic(), 1e-4))
            try:
                datagram, (source, _) = self._socket.recvfrom(64)
            except OSError:  # a timeout, or on Windows a refusal of what was sent
                return None
            reply = protocol.parse_reply(datagram) if source == self._link.card_address else None
            if reply and reply.code == Command.STATUS:
                self.status |= reply.status
            elif reply and reply.code == code:
                return reply.status
            if time.monotonic() > until_s + _REPLY_S:
                return None

    def _ask(self, command: Command, payload: bytes = b"", tries: int = _TRIES) -> int:
        link = self._link
        for _ in range(tries):
            with suppress(OSError):  # no route is one more way of not answering
                self._socket.sendto(
                    protocol.request(command, payload), (link.card_address, link.card_port)
                )
            if (status := self.listen(command, _REPLY_S)) is not None:
                return status
        raise DeviceError(
            f"the card at {link.card_address} does not answer. Check its power and Ethernet cable, "
            f"that SW2.5 selects software, and that no firewall blocks UDP port {link.reply_port}."
        )

    def _order(self, command: Command, payload: bytes = b"") -> None:
        if self._ask(command, payload):
            raise DeviceError(
                f"the card refuses the command {command.name.lower()}. Check that SW2.5 selects "
                "software, and switch the card off and on."
            )


class FrameReceiver:
    def __init__(self, link: CardLink, frame_bytes: int) -> None:
        self.has_packets = False
        self._size, self._frames = frame_bytes, queue.Queue[Assembled](_WAITING_FRAMES)
        arguments = link.host_address, link.data_port, link.card_address, frame_bytes
        line = [sys.executable, "-P", "-m", receiver.__name__, *map(str, arguments)]
        self._process = subprocess.Popen(
            line, stdin=subprocess.PIPE, stdout=subprocess.PIPE, pipesize=_PIPE_BYTES
        )
        ready = self._read(receiver.READY.size)
        number, self.buffer_bytes = receiver.READY.unpack(ready) if ready else (errno.ECHILD, 0)
        self._thread = threading.Thread(target=self._collect, daemon=True)
        self._thread.start()
        if number:
            self.close()
            raise link.refusal(number, link.data_port)

    def close(self) -> None:
        self._process.kill()
        self._thread.join()
        self._process.communicate()

    def get(self, timeout_s: float) -> Assembled | None:
        with suppress(queue.Empty):
            return self._frames.get(timeout=timeout_s)
        return None

    def _read(self, size: int) -> bytearray | None:
        assert self._process.stdout
        data = bytearray(self._process.stdout.read(size))
        return data if len(data) == size else None

    def _collect(self) -> None:
        while head := self._read(receiver.FRAME.size):
            index, missing_bytes, first_s, last_s = receiver.FRAME.unpack(head)
            self.has_packets = True
            if index >= 0 and (data := self._read(self._size)):
                with suppress(queue.Full):  # it then counts as lost
                    self._frames.put_nowait(Assembled(index, data, missing_bytes, first_s, last_s))
