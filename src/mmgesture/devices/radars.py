"""A radar that is plugged in: brought up step by step, read, and stopped."""

import time
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, suppress
from typing import NamedTuple

import numpy as np

from mmgesture.devices.card import Card, CardLink, FrameReceiver
from mmgesture.devices.console import DATA_BAUD, Console, Port
from mmgesture.errors import DeviceError
from mmgesture.formats.card_protocol import Status
from mmgesture.formats.packing import unpack
from mmgesture.formats.point_log import with_speeds
from mmgesture.formats.uart import PacketReader
from mmgesture.radar.frames import AdcFrame, PointFrame, RadarFrame
from mmgesture.radar.point_radar import PointRadar
from mmgesture.radar.radar import Radar

_SILENCE_S, _SILENT_FRAMES = 3.0, 8
_LONGEST_SKIP_S = 60.0


class Arrival(NamedTuple):
    number: int  # of frames since the radar started
    frame: RadarFrame  # without its time
    first_s: float  # when its first and last bytes came, on the monotonic clock
    last_s: float


class Device(ABC):
    """Without a `command_port`, something else must start the radar."""

    radar: Radar | PointRadar

    def __init__(self, command_port: str | None, lines: Sequence[str]) -> None:
        self._command_port = command_port
        self._lines = [x for x in lines if x.split()[0] not in ("sensorStop", "sensorStart")]
        self._console: Console | None = None
        self._opened, self._heard_s = ExitStack(), 0.0

    @abstractmethod
    def prepare(self) -> Iterator[str]:
        """Everything short of starting, with a line for each check that passes."""

    @abstractmethod
    def _read(self) -> Arrival | None: ...

    @abstractmethod
    def _silence(self) -> str: ...

    def start(self) -> None:
        if self._console:
            is_complete = any(line.startswith("calibData") for line in self._lines)
            self._console.send("sensorStart", is_complete=is_complete)
        self._heard_s = time.monotonic()

    def read(self) -> Arrival | None:
        """None after a moment without a frame."""
        if arrival := self._read():
            self._heard_s = time.monotonic()
        elif (
            time.monotonic() - self._heard_s
            > _SILENCE_S + _SILENT_FRAMES * self.radar.frame_period_s
        ):
            raise DeviceError(self._silence())
        return arrival

    def stop(self) -> None:
        """As far as it can still be reached."""
        self._opened.close()

    def _at_stop(self, action: Callable[[], None]) -> None:
        def quietly() -> None:
            with suppress(DeviceError):
                action()

        self._opened.callback(quietly)

    def _halt(self) -> Iterator[str]:
        if self._command_port:
            self._console = self._opened.enter_context(closing(Console(self._command_port)))
            yield f"Command port {self._command_port} opens"
            self._console.greet()
            self._console.send("sensorStop")
            yield "The firmware answers"

    def _configure(self) -> Iterator[str]:
        if console := self._console:
            self._at_stop(lambda: console.send("sensorStop"))
            for line in self._lines:
                console.send(line)
            yield f"The firmware accepts all {len(self._lines)} commands"


class CardRadar(Device):
    """Samples, through a DCA1000."""

    radar: Radar

    def __init__(
        self, radar: Radar, link: CardLink, command_port: str | None, lines: Sequence[str]
    ) -> None:
        super().__init__(command_port, lines)
        self.radar, self._link, self.buffer_bytes = radar, link, 0
        self.frame_bytes = radar.words_per_frame * radar.settings.parts

    def prepare(self) -> Iterator[str]:
        radar, link = self.radar, self._link
        yield from self._halt()
        self._card = card = self._opened.enter_context(closing(Card(link)))
        yield f"This computer has the address {link.host_address}"
        self._frames = self._opened.enter_context(closing(FrameReceiver(link, self.frame_bytes)))
        self.buffer_bytes = self._frames.buffer_bytes
        yield f"UDP ports {link.reply_port} and {link.data_port} are free"
        yield f"The card answers, with FPGA {card.connect()}"
        card.stop()  # a program that was killed leaves it running
        bytes_per_s = self.frame_bytes / radar.frame_period_s
        card.configure(radar.layout.lanes, radar.encoding.bits, bytes_per_s)
        card.start()
        self._at_stop(card.stop)
        until_s = time.monotonic() + 1.5 * radar.frame_period_s
        yield "The card is ready"
        yield from self._configure()
        time.sleep(max(until_s - time.monotonic(), 0))
        if self._frames.has_packets:
            raise DeviceError(
                "the radar was sending before the card started, so frames cannot be told apart. "
                "Stop the radar first, or check that command_port is this radar's."
            )

    def _read(self) -> Arrival | None:
        if (found := self._frames.get(0.05)) is None:
            return None
        words = unpack(np.frombuffer(found.data, "<i2"), self.radar, reordered=False)
        lost_share = max(found.missing_bytes, 0) / self.frame_bytes
        frame = AdcFrame(self.radar, 0.0, words, lost_share=lost_share)
        return Arrival(found.index, frame, found.first_s, found.last_s)

    def _silence(self) -> str:
        self._card.listen()
        status = self._card.status
        if status & (Status.MEMORY_FULL | Status.LVDS_BUFFER_FULL):
            return "the card's memory is full. Use a gigabit adapter, or send less data."
        if self._frames.has_packets:
            return "the samples have stopped. Check the Ethernet cable and the power."
        if self._console is None:
            return "the radar was never started. Give its command_port, or start it after the card."
        if status & Status.NO_LVDS_DATA:
            return (
                "the card gets no samples from the radar. Check the ribbon cable, and the board's "
                "switches that lead LVDS to it."
            )
        return (
            f"the radar and the card have started, but no packet reaches UDP port "
            f"{self._link.data_port}. Check the firewall, and the ribbon cable."
        )


class UartRadar(Device):
    """Points, over the board's own USB cable."""

    radar: PointRadar

    def __init__(
        self, radar: PointRadar, data_port: str, command_port: str | None, lines: Sequence[str]
    ) -> None:
        super().__init__(command_port, lines)
        self.radar, self._data_port = radar, data_port

    def prepare(self) -> Iterator[str]:
        yield from self._halt()
        self._port = self._opened.enter_context(closing(Port(self._data_port, DATA_BAUD)))
        self._reader, self._waiting = PacketReader(), deque[Arrival]()
        self._number, self._bytes = -1, 0
        self._counter: int | None = None
        yield f"Data port {self._data_port} opens"
        yield from self._configure()
        if self._console:
            self._port.read()  # from before it was stopped

    def _read(self) -> Arrival | None:
        if not self._waiting:
            data, now_s = self._port.read(), time.monotonic()
            self._bytes += len(data)
            for packet in self._reader.push(data):
                step = 1 if self._counter is None else packet.number - self._counter
                is_plausible = 0 < step * self.radar.frame_period_s < _LONGEST_SKIP_S
                self._number, self._counter = (
                    self._number + (step if is_plausible else 1),
                    packet.number,
                )
                points = packet.points
                if packet.has_doppler_bins:
                    if self.radar.settings is None:
                        raise DeviceError(
                            "the firmware is of SDK 1 or 2, which sends Doppler bins for speeds. "
                            "Give the radar's config in the rig."
                        )
                    points = with_speeds(points, self.radar.settings)
                began_s = now_s - self.radar.active_time_s
                self._waiting.append(Arrival(self._number, PointFrame(0.0, points), began_s, now_s))
        return self._waiting.popleft() if self._waiting else None

    def _silence(self) -> str:
        if self._counter is not None:
            return "the points have stopped. Check the USB cable and the power."
        if self._reader.damaged:
            return (
                "the firmware's packets are not laid out as those of TI's demo. Flash the "
                "out-of-box demo."
            )
        if self._bytes:
            return (
                f"{self._data_port} sends something other than a radar's packets. Check that it is "
                f"the data port, at {DATA_BAUD} baud."
            )
        return f"nothing comes from {self._data_port}. Check that it is this radar's data port."
