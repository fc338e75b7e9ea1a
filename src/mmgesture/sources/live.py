"""Devices as one stream of frames, in time order on one clock."""

import logging
import math
import threading
import time
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

from mmgesture.devices.radars import Arrival, Device
from mmgesture.errors import DeviceError
from mmgesture.radar.frames import AdcFrame, RadarFrame
from mmgesture.sources.devices import load_devices

log = logging.getLogger(__name__)

_RETRY_S, _POLL_S = 1.0, 0.05
_BACKLOG_S = 5.0  # of frames that wait to be taken; older ones are dropped
_MOST_LOST_SHARE = 0.3  # of a frame that is still worth having
_MOST_DRIFT = 2e-4
_WARNING_GAP_S = 30.0


@dataclass
class Health:
    """Of one radar's link, since the start."""

    frames: int = 0
    lost_frames: int = 0
    lost_share: float = 0.0  # of the samples of the frames that came
    reconnections: int = 0
    trouble: str | None = None  # while it is away


class _Channel:
    """One device, read by a thread of its own."""

    def __init__(self, device: Device, index: int, is_alone: bool) -> None:
        self.device, self.index, self.health = device, index, Health()
        self.period_s, self._is_alone = device.radar.frame_period_s, is_alone
        self.waiting = deque[tuple[float, Arrival]](maxlen=math.ceil(_BACKLOG_S / self.period_s))
        self.next_s = -math.inf  # when its next frame will have begun
        self._number, self._began_s, self._warned_s = -1, math.inf, -math.inf

    def restart(self) -> None:
        self._number, self._began_s = -1, math.inf

    def add(self, arrival: Arrival) -> None:
        health, skipped = self.health, arrival.number - self._number - 1
        lost_share = arrival.frame.lost_share if isinstance(arrival.frame, AdcFrame) else 0.0
        self._number = arrival.number
        # No frame comes early, so the promptest shows when the radar began. A lone one's own clock
        # is the clock.
        began_s = arrival.first_s - arrival.number * self.period_s
        if not self._is_alone or self._began_s == math.inf:
            self._began_s = min(began_s, self._began_s + _MOST_DRIFT * self.period_s)
        time_s = max(
            self._began_s + arrival.number * self.period_s, self.next_s - self.period_s / 2
        )
        self.next_s = time_s + self.period_s
        is_useless = lost_share > _MOST_LOST_SHARE
        lost = skipped + (is_useless or len(self.waiting) == self.waiting.maxlen)
        health.lost_frames += lost
        if not is_useless:
            health.frames += 1
            health.lost_share += (lost_share - health.lost_share) / health.frames
            self.waiting.append((time_s, arrival))
        if (lost or lost_share) and arrival.last_s > self._warned_s + _WARNING_GAP_S:
            self._warned_s = arrival.last_s
            log.warning(
                "radar %d loses data: %d whole frames so far, and %.2f%% of the others. Run "
                "mmgesture doctor.",
                *(self.index + 1, health.lost_frames, 100 * health.lost_share),
            )


class LiveRig:
    """Within `with`, its devices run, and iterating gives their frames until `stop`.

    A device that fails at first raises a DeviceError. One that fails later is tried again, unless
    `reconnect` is false.
    """

    def __init__(
        self, rig: str | Path, *, seconds: float | None = None, reconnect: bool = True
    ) -> None:
        self._reconnects = reconnect
        self.rig, self.devices = load_devices(Path(rig))
        self.arrived_s = 0.0  # when the last byte of the latest frame came, on the monotonic clock
        self._seconds = math.inf if seconds is None else seconds
        is_alone = len(self.devices) == 1
        self._channels = [_Channel(x, index, is_alone) for index, x in enumerate(self.devices)]
        self._changed, self._stopped = threading.Condition(), threading.Event()
        self._threads: list[threading.Thread] = []
        self._failure: BaseException | None = None
        self._origin_s, self._time_s, self._until_s = math.nan, 0.0, -math.inf

    @property
    def health(self) -> list[Health]:
        return [channel.health for channel in self._channels]

    def bring_up(self) -> Iterator[str]:
        """Start the devices, with a line for each check that passes. `with` does this unasked."""
        for channel in self._channels:
            try:
                yield from (self._named(channel, line) for line in channel.device.prepare())
            except DeviceError as error:
                raise DeviceError(self._named(channel, error)) from None
        for channel in self._channels:
            try:
                channel.device.start()
            except DeviceError as error:
                raise DeviceError(self._named(channel, error)) from None
            self._threads.append(threading.Thread(target=self._read, args=[channel], daemon=True))
            self._threads[-1].start()
        self._until_s = time.monotonic() + self._seconds

    def __enter__(self) -> Self:
        try:
            list(self.bring_up())
        except BaseException:
            self.close()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def stop(self) -> None:
        """End the iteration, from any thread."""
        self._stopped.set()

    def close(self) -> None:
        self.stop()
        for thread in self._threads:
            thread.join()
        for device in self.devices:
            device.stop()

    def __iter__(self) -> Iterator[RadarFrame]:
        while not self._stopped.is_set() and time.monotonic() < self._until_s:
            with self._changed:
                if self._failure:
                    raise self._failure
                if (channel := self._next()) is None:
                    self._changed.wait(_POLL_S)
                    continue
                time_s, arrival = channel.waiting.popleft()
            if math.isnan(self._origin_s):
                self._origin_s = time_s
            elif (time_s := time_s - self._origin_s) <= self._time_s - channel.period_s / 2:
                channel.health.lost_frames += 1  # so late that the others have moved on
                continue
            else:
                self._time_s = max(round(time_s, 7), self._time_s + 1e-7)
            self.arrived_s = arrival.last_s
            yield replace(arrival.frame, time_s=self._time_s, radar_index=channel.index)

    def _next(self) -> _Channel | None:
        """The one with the earliest frame, unless another is about to bring an earlier one."""
        ready = [channel for channel in self._channels if channel.waiting]
        if not ready:
            return None
        first = min(ready, key=lambda channel: channel.waiting[0][0])
        time_s, now_s = first.waiting[0][0], time.monotonic()
        for other in self._channels:
            # A card holds the end of a frame until the next begins.
            is_expected = now_s < other.next_s + 2 * other.period_s + _POLL_S
            if not other.waiting and other.next_s < time_s and is_expected:
                return None
        return first

    def _named(self, channel: _Channel, text: object) -> str:
        return f"radar {channel.index + 1}: {text}" if len(self._channels) > 1 else str(text)

    def _read(self, channel: _Channel) -> None:
        device, health, is_up = channel.device, channel.health, True
        while not self._stopped.is_set():
            try:
                if not is_up:
                    for _ in device.prepare():
                        if self._stopped.is_set():
                            return
                    device.start()
                    channel.restart()
                    is_up = True
                if arrival := device.read():
                    with self._changed:
                        health.reconnections += health.trouble is not None
                        health.trouble = None
                        channel.add(arrival)
                        self._changed.notify()
            except DeviceError as error:
                if channel.next_s == -math.inf or not self._reconnects:
                    self._failure = DeviceError(self._named(channel, error))
                    return
                if health.trouble is None:
                    log.warning("%s Trying again.", self._named(channel, error))
                health.trouble, is_up = str(error), False
                device.stop()
                self._stopped.wait(_RETRY_S)
            except Exception as error:  # the thread that iterates must not wait for ever
                self._failure = error
                return
