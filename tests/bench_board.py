"""A board on pseudo-terminals and a card on loopback, written from TI's documents alone.

They use nothing of mmgesture, so that they can check it. Each takes the faults to stage.
"""

import os
import pty
import select
import socket
import struct
import threading
import time
import tty
from contextlib import suppress

HERE = "127.0.0.1"


def free_port(kind=socket.SOCK_DGRAM):
    with socket.socket(socket.AF_INET, kind) as probe:
        probe.bind((HERE, 0))
        return probe.getsockname()[1]


class Terminal:
    """It appears at `link`, as a USB serial port does."""

    def __init__(self, link):
        self.link, self.is_open = link, True
        self.near, self.far = pty.openpty()
        tty.setraw(self.far)
        link.unlink(missing_ok=True)
        link.symlink_to(os.ttyname(self.far))

    def write(self, data):
        with suppress(OSError):
            os.write(self.near, data)

    def unplug(self):
        if self.is_open:
            self.is_open = False
            time.sleep(0.03)
            self.link.unlink()
            os.close(self.near)
            os.close(self.far)


class Firmware(Terminal):
    """`answers` replace its usual reply to a command; None halts it."""

    def __init__(self, link, answers=()):
        super().__init__(link)
        self.answers, self.heard, self.is_running = dict(answers), [], False
        threading.Thread(target=self.serve, daemon=True).start()

    def serve(self):
        text = b""
        while self.is_open:
            if select.select([self.near], [], [], 0.01)[0]:
                *lines, text = (text + os.read(self.near, 4096)).split(b"\n")
                for line in map(bytes.decode, lines):
                    self.answer(line)

    def answer(self, line):
        word = line.split(" ")[0]
        self.heard += [line] if line else []
        usual = "Ignored: Sensor is already stopped\r\nDone" if word == "sensorStop" else "Done"
        if (reply := self.answers.get(word, usual if line else "")) is None:
            return
        if word in ("sensorStart", "sensorStop") and reply == usual:
            self.is_running = word == "sensorStart"
        self.write(f"{line}\r\n".encode())
        self.write(f"{reply}\r\nmmwDemo:/>".encode())


class Card:
    """While it records and `is_fed()`, it sends frames whose words all hold their number plus one.

    `status` is sent unasked after the start. `drops` says which packets are lost.
    """

    def __init__(self, frame_bytes, period_s, is_fed, *, status=0, refuses=None, drops=None):
        self.frame_bytes, self.period_s, self.is_fed = frame_bytes, period_s, is_fed
        self.status, self.refuses, self.drops = status, refuses, drops or (lambda sequence: False)
        self.listener, self.sender = (socket.socket(type=socket.SOCK_DGRAM) for _ in range(2))
        self.listener.bind((HERE, 0))
        self.sender.bind((HERE, 0))
        self.reply_port, self.data_port = free_port(), free_port()
        self.heard, self.is_recording, self.is_plugged, self.is_on = [], False, True, True
        self.thread = threading.Thread(target=self.serve, daemon=True)
        self.thread.start()

    @property
    def rig_lines(self):
        return (
            f'card_address = "{HERE}"\nhost_address = "{HERE}"\n'
            f"card_port = {self.listener.getsockname()[1]}\n"
            f"host_reply_port = {self.reply_port}\nhost_data_port = {self.data_port}\n"
        )

    def reply(self, code, status):
        self.sender.sendto(
            struct.pack("<4H", 0xA55A, code, status, 0xEEAA), (HERE, self.reply_port)
        )

    def serve(self):
        due_s = 0
        while self.is_on:
            if select.select([self.listener], [], [], 0.003)[0]:
                request = self.listener.recv(64)
                if self.is_plugged:
                    self.obey(request)
            if not (self.is_recording and self.is_fed()):
                due_s = time.monotonic()
            elif time.monotonic() > due_s:
                due_s += self.period_s
                self.frames += 1
                self.held += struct.pack("<h", self.frames) * (self.frame_bytes // 2)
                self.send_full_packets()
        self.listener.close()
        self.sender.close()

    def obey(self, request):
        self.heard.append(request)
        code = request[2]
        if code in (5, 6):
            self.is_recording, self.held, self.sequence, self.frames = code == 5, b"", 0, 0
        self.reply(0x0A, 0x0100)  # a status message may come before any reply
        self.reply(code, 0x0402 if code == 0x0E else code == self.refuses)
        if code == 5 and self.status:
            self.reply(0x0A, self.status)

    def send_full_packets(self):
        while len(self.held) >= 1456:
            count, self.sequence = self.sequence * 1456, self.sequence + 1
            head = self.sequence.to_bytes(4, "little") + count.to_bytes(6, "little")
            if self.is_plugged and not self.drops(self.sequence):
                self.sender.sendto(head + self.held[:1456], (HERE, self.data_port))
            self.held = self.held[1456:]

    def switch_off(self):
        self.is_on = False
        self.thread.join()
