"""The captures of several radars as one stream of frames, on the first radar's clock."""

import heapq
import logging
import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from mmgesture.errors import InputError
from mmgesture.radar.board import Board
from mmgesture.radar.frames import AdcFrame
from mmgesture.radar.radar import Radar
from mmgesture.radar.rig import Clock, Rig
from mmgesture.sources.capture import Capture, open_capture
from mmgesture.sources.config import IqOrder
from mmgesture.sources.rig import RIG_NAMES_ITS_OWN, load_rig
from mmgesture.tracking.alignment import Survey

log = logging.getLogger(__name__)

_SAME_CLOCK_S = 0.03


class RigCapture:
    """Frames come in time order, from the first radar's first frame on."""

    def __init__(
        self, captures: Sequence[Capture], rig: Rig, start_s: Sequence[float] | None = None
    ) -> None:
        self.captures = tuple(captures)
        self.rig = replace(rig, radars=tuple(capture.radar for capture in captures))
        if start_s is not None:
            self.clocks = self._given_clocks(list(start_s))

    def survey(self) -> Survey:
        """Reads every frame."""
        return Survey(self.rig, self.captures, [capture.path for capture in self.captures])

    @cached_property
    def clocks(self) -> tuple[Clock, ...]:
        """Unless they were given, from the movement, and from timestamps where those agree."""
        first, clocks = self.captures[0], []
        for capture, clock in zip(self.captures, self.survey().clocks(), strict=True):
            stamped = _stamped_clock(first, capture)
            # Each capture board counts from its own power-on, so equal timestamps prove nothing.
            if stamped and (not clock or abs(stamped.start_s - clock.start_s) < _SAME_CLOCK_S):
                clock = stamped
            if clock is None:
                log.warning(
                    "%s: shows too little movement to find its clock from, so it is taken to "
                    "start with the others. If it did not, pass --start.",
                    capture.path,
                )
            clocks.append(clock or Clock())
        return tuple(clocks)

    def _given_clocks(self, start_s: list[float]) -> tuple[Clock, ...]:
        first, *others = self.captures
        if len(start_s) == len(others):
            start_s = [0.0, *start_s]
        if len(start_s) != len(self.captures) or not all(map(math.isfinite, start_s)):
            raise InputError(
                f"the start takes a number of seconds for each of the {len(others)} later radars."
            )
        clocks = tuple(Clock(each - start_s[0]) for each in start_s)
        for capture, clock in zip(others, clocks[1:], strict=True):
            if not -capture.duration_s < clock.start_s < first.duration_s:
                raise InputError(
                    f"{capture.path}: starting at {clock.start_s:g} s, it does not overlap in time "
                    f"with {first.path}, which lasts {first.duration_s:.1f} s. Check --start."
                )
        return clocks

    @property
    def duration_s(self) -> float:
        timed = zip(self.clocks, self.captures, strict=True)
        return max(clock(capture.duration_s) for clock, capture in timed)

    @property
    def longest_s(self) -> float:
        """Of any one capture. Unlike `duration_s`, it does not wait for the clocks."""
        return max(capture.duration_s for capture in self.captures)

    def __iter__(self) -> Iterator[AdcFrame]:
        streams = map(self._frames, range(len(self.captures)))
        return heapq.merge(*streams, key=lambda frame: frame.time_s)

    def _frames(self, index: int) -> Iterator[AdcFrame]:
        clock = self.clocks[index]
        for frame in self.captures[index]:
            if (time_s := clock(frame.time_s)) >= 0:
                yield replace(frame, time_s=time_s, radar_index=index)


def _stamped_clock(first: Capture, other: Capture) -> Clock | None:
    if first.first_timestamp_s is None or other.first_timestamp_s is None:
        return None
    start_s = other.first_timestamp_s - first.first_timestamp_s
    return Clock(start_s) if -other.duration_s < start_s < first.duration_s else None


def open_captures(
    path: str | Path | Sequence[str | Path],
    *,
    rig: str | Path | Rig | None = None,
    start_s: Sequence[float] | None = None,
    config: str | Path | Radar | None = None,
    board: str | Path | Board | None = None,
    iq_order: IqOrder | None = None,
    lanes: int | None = None,
) -> Capture | RigCapture:
    """Open one capture, or one for each radar of a rig, in the rig's order.

    A capture is a DCA1000's file or a cascade's folder. `config` is a .cfg or a Studio log (by
    default the one beside the capture), or a Radar. `start_s` says when each radar after the first
    began, on the first one's clock; by default that is found from the movement.
    """
    paths = [Path(path)] if isinstance(path, str | Path) else list(map(Path, path))
    if start_s and len(paths) == 1:
        raise InputError("a start time belongs to a second radar. Drop it, or give every capture.")
    if rig is None:
        if len(paths) != 1:
            raise InputError(
                f"{len(paths)} captures need a rig, which says how their radars are turned. "
                "Give one with --rig, or give one capture."
            )
        return open_capture(paths[0], config=config, board=board, iq_order=iq_order, lanes=lanes)
    if config or board or iq_order or lanes:
        raise InputError(RIG_NAMES_ITS_OWN)
    loaded = load_rig(rig)
    if len(paths) != len(loaded.radars):
        raise InputError(
            f"the rig has {len(loaded.radars)} radars, but {len(paths)} captures were given. "
            "Give one for each, in the rig's order."
        )
    if len({each.resolve() for each in paths}) < len(paths):
        raise InputError("a capture is given twice. Give each radar's own.")
    captures = [open_capture(p, config=r) for p, r in zip(paths, loaded.radars, strict=True)]
    for capture in captures:
        _check_size(capture, loaded)
    if len(captures) == 1:
        captures[0].pose = loaded.poses[0]
        return captures[0]
    return RigCapture(captures, loaded, start_s)


def _check_size(capture: Capture, rig: Rig) -> None:
    size = 2 * len(capture) * capture.radar.words_per_frame + capture.leftover_bytes
    for number, radar in enumerate(rig.radars, start=1):
        is_whole = size % (2 * radar.words_per_frame) == 0
        if capture.leftover_bytes and is_whole and not capture.radar.layout.cascaded:
            raise InputError(
                f"{capture.path}: does not match its place in the rig: its size fits the frames of "
                f"radar {number}, and not its own. Give the captures in the rig's order."
            )


open = open_captures  # its public name
