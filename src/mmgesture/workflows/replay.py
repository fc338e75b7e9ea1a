"""A capture or a simulated scene, served on loopback as if it were plugged in."""

import itertools
import threading
import time
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, Self

import numpy as np

from mmgesture.devices.stand_ins import LOOPBACK, StandInCard, StandInFirmware, StandInPort
from mmgesture.errors import InputError
from mmgesture.formats.packing import pack
from mmgesture.formats.rig_file import write_rig
from mmgesture.formats.uart import format_packet
from mmgesture.parallel import ahead
from mmgesture.radar.frames import AdcFrame, RadarFrame
from mmgesture.radar.point_radar import PointRadar
from mmgesture.radar.radar import Radar
from mmgesture.radar.rig import Rig
from mmgesture.simulation.casting import random_scene
from mmgesture.simulation.echo import simulate
from mmgesture.simulation.firmware import Firmware, sending_points

_BURST_PACKETS, _BURST_S = 48, 0.0012  # about a card's pace, at 25 us a packet
_AHEAD_FRAMES = 16
_FAREWELL_S = 0.3


class _Radar:
    def __init__(self, radar: Radar | PointRadar, card: Callable[[], StandInCard]) -> None:
        self._firmware = StandInFirmware() if radar.settings else None
        self._link = card() if isinstance(radar, Radar) else StandInPort()
        self._period_s = radar.frame_period_s
        self.table: dict[str, Any] = {"command_port": self._firmware.url} if self._firmware else {}
        if isinstance(link := self._link, StandInPort):
            self.table |= {"data_port": link.url, "frame_period_s": radar.frame_period_s}
        else:
            self.table |= {"card_address": LOOPBACK, "host_address": LOOPBACK}
            self.table |= {"card_port": link.port, "host_reply_port": link.reply_port}
            self.table["host_data_port"] = link.data_port

    @property
    def is_wanted(self) -> bool:
        if self._firmware:
            return self._firmware.is_running
        return isinstance(self._link, StandInPort) and self._link.client is not None

    def parts(self, frame: RadarFrame) -> Iterator[Callable[[], None]]:
        """To be sent one after another."""
        if isinstance(link := self._link, StandInCard) and isinstance(frame, AdcFrame):
            packets = link.packets(pack(frame).tobytes())
            for first in range(0, len(packets), _BURST_PACKETS):
                yield partial(link.send, packets[first : first + _BURST_PACKETS])
        elif isinstance(link, StandInPort) and not isinstance(frame, AdcFrame):
            number = round(frame.time_s / self._period_s + 1e-3) + 1
            yield partial(link.write, format_packet(number, frame.points))

    def finish(self) -> None:
        if isinstance(self._link, StandInCard):
            self._link.finish()

    def close(self) -> None:
        for each in filter(None, (self._firmware, self._link)):
            each.close()


class Replay:
    """`frames` are gone through again each time that a client starts the radars.

    `lost_share` and `late_share` are of a card's packets.
    """

    def __init__(
        self,
        frames: Iterable[RadarFrame],
        rig: Rig,
        *,
        loop: bool = False,
        lost_share: float = 0.0,
        late_share: float = 0.0,
    ) -> None:
        if any(isinstance(radar, Radar) and radar.layout.cascaded for radar in rig.radars):
            raise InputError("the cascade is no live device. Give its files to recognize.")
        self._frames, self._rig, self._loop = frames, rig, loop
        self._stopped, self._opened = threading.Event(), ExitStack()
        card = partial(StandInCard, np.random.default_rng(0), lost_share, late_share)
        self._radars = [self._opened.enter_context(closing(_Radar(x, card))) for x in rig.radars]

    def write_rig(self, path: str | Path, *, overwrite: bool = False) -> None:
        """A rig file for `live`, with a .cfg for each radar beside it."""
        tables = [each.table for each in self._radars]
        write_rig(Path(path), self._rig.radars, self._rig.poses, tables, overwrite=overwrite)

    def __enter__(self) -> Self:
        """Serves in the background."""
        self._thread = threading.Thread(target=self.serve, daemon=True)
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._stopped.set()
        self._thread.join()

    def serve(self) -> None:
        """Wait for a client, and return once one has had every frame."""
        with self._opened:
            while not self._stopped.is_set():
                with closing(_ahead(self._rounds())) as frames:
                    first = list(itertools.islice(frames, 1))
                    while not (self._is_wanted() or self._stopped.wait(0.002)):
                        pass
                    if self._play(itertools.chain(first, frames)):
                        for radar in self._radars:
                            radar.finish()
                        time.sleep(_FAREWELL_S)
                        return

    def _rounds(self) -> Iterable[RadarFrame]:
        return _in_turn(itertools.repeat(self._frames), self._rig) if self._loop else self._frames

    def _is_wanted(self) -> bool:
        return all(radar.is_wanted for radar in self._radars)

    def _play(self, frames: Iterable[RadarFrame]) -> bool:
        """Whether it came to the end."""
        began_s = time.monotonic() + 0.05  # a client clears a port that it has just opened
        for frame in frames:
            due_s = began_s + frame.time_s
            if not isinstance(frame, AdcFrame):
                due_s += self._rig.radars[frame.radar_index].active_time_s
            for number, send in enumerate(self._radars[frame.radar_index].parts(frame)):
                is_stopped = self._stopped.wait(due_s + number * _BURST_S - time.monotonic())
                if is_stopped or not self._is_wanted():
                    return False
                send()
        return True


def _in_turn(rounds: Iterable[Iterable[RadarFrame]], rig: Rig) -> Iterator[RadarFrame]:
    """One after another. Each radar keeps its beat, so a frame may be left out or repeated."""
    periods_s, begun_s = [radar.frame_period_s for radar in rig.radars], 0.0
    next_s: dict[int, float] = {}
    for frames in rounds:
        for frame in frames:
            index, time_s = frame.radar_index, frame.time_s + begun_s
            while next_s.setdefault(index, time_s) < time_s + periods_s[index] / 2:
                yield replace(frame, time_s=next_s[index])
                next_s[index] += periods_s[index]
        begun_s = min(next_s.values())


def _ahead(frames: Iterable[RadarFrame]) -> Generator[RadarFrame]:
    """Made by another thread, so that reading or simulating does not upset the pace."""
    jobs = itertools.repeat(partial(next, iter(frames), None))
    with ThreadPoolExecutor(1) as pool:
        made = ahead(pool, jobs, _AHEAD_FRAMES)
        while (frame := next(made)) is not None:
            yield frame


class SimulatedPeople:
    """One person after another, for ever. With a `firmware`, `rig` is one that sends points."""

    def __init__(self, rig: Rig, *, seed: int = 0, firmware: Firmware | None = None) -> None:
        self._raw, self._seed, self._firmware = rig, seed, firmware
        self.rig = (
            replace(rig, radars=tuple(map(sending_points, rig.raw_radars))) if firmware else rig
        )

    def __iter__(self) -> Iterator[RadarFrame]:
        rng = np.random.default_rng(self._seed)

        def person() -> Iterable[RadarFrame]:
            scene = random_scene(rng, distance_m=rng.uniform(0.5, 0.9), rig=self._raw)
            samples = simulate(replace(scene, clocks=()), self._raw, rng)
            return self._firmware.run(samples) if self._firmware else samples

        return _in_turn(iter(person, None), self.rig)
