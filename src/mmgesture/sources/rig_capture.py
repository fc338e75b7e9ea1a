"""The captures of several radars as one stream of frames, on the first radar's clock."""

import heapq
import itertools
import logging
import math
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Unpack, cast

from mmgesture.errors import InputError
from mmgesture.radar.frames import Frame, RadarFrame
from mmgesture.radar.pose import Pose
from mmgesture.radar.rig import Clock, Rig
from mmgesture.sources.card import CardCapture
from mmgesture.sources.opening import AnyCapture, Opener
from mmgesture.sources.options import Options, given
from mmgesture.sources.rig import RIG_NAMES_ITS_OWN, rig_places

if TYPE_CHECKING:
    from mmgesture.tracking.alignment import Survey

log = logging.getLogger(__name__)

_SAME_CLOCK_S = 0.03
_WITH_A_RIG = {"frame_period_s", "columns", "axes", "variable"}  # these are about files


class RigCapture:
    """Frames come in time order, from the first radar's first frame on."""

    def __init__(
        self, captures: Sequence[AnyCapture], rig: Rig, start_s: Sequence[float] | None = None
    ) -> None:
        self.captures, self.given_rig = tuple(captures), rig
        self._given = None if start_s is None else self._given_clocks(list(start_s))

    @cached_property
    def rig(self) -> Rig:
        """With the poses that the movement shows, if it contradicts those given. Reads every frame.

        What is wrong with the captures is left for `check` to say.
        """
        with suppress(InputError):
            self.check()
            return self._aligned[0]
        return self.given_rig

    @cached_property
    def survey(self) -> Survey:
        """Reads every frame."""
        from mmgesture.tracking.alignment import Survey  # slow to load, and one radar needs none

        return Survey(self.given_rig, self.captures, [capture.path for capture in self.captures])

    @cached_property
    def _aligned(self) -> tuple[Rig, Sequence[Clock | None]]:
        return self.survey.align(self._given)

    @cached_property
    def clocks(self) -> tuple[Clock, ...]:
        """Unless they were given, from the movement, and from timestamps where those agree."""
        if self._given:
            return self._given
        first, clocks = self.captures[0], []
        for capture, clock in zip(self.captures, self._aligned[1], strict=True):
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

    def check(self) -> None:
        """Refuse data that would give wrong events."""
        for capture in self.captures:
            capture.check()
        _ = self._aligned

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

    def __iter__(self) -> Iterator[RadarFrame]:
        streams = map(self._frames, range(len(self.captures)))
        return heapq.merge(*streams, key=lambda frame: frame.time_s)

    def echo_frames(self) -> Iterable[Frame]:
        """In place of the frames, for tracking."""
        self.check()
        streams = (self.survey.frames(*each) for each in enumerate(self.clocks))
        return (x for x in heapq.merge(*streams, key=lambda frame: frame.time_s) if x.time_s >= 0)

    def _frames(self, index: int) -> Iterator[RadarFrame]:
        clock = self.clocks[index]
        for frame in self.captures[index]:
            if (time_s := clock(frame.time_s)) >= 0:
                yield replace(frame, time_s=time_s, radar_index=index)


def _stamped_clock(first: AnyCapture, other: AnyCapture) -> Clock | None:
    if first.first_timestamp_s is None or other.first_timestamp_s is None:
        return None
    start_s = other.first_timestamp_s - first.first_timestamp_s
    return Clock(start_s) if -other.duration_s < start_s < first.duration_s else None


class RigOpener:
    """Opens the recordings of one rig, or of a lone radar with these options."""

    def __init__(
        self, rig: str | Path | Rig | None, options: Options, root: Path | None = None
    ) -> None:
        if rig is not None and given(options) - _WITH_A_RIG:
            raise InputError(RIG_NAMES_ITS_OWN)
        self._rig = rig
        places = [(Options(), Pose())] if rig is None else rig_places(rig)
        self._poses = tuple(pose for _, pose in places)
        shared = cast(Options, {key: x for key, x in options.items() if x is not None})
        self.openers = [Opener(own | shared, root) for own, _ in places]

    def one(self, index: int) -> Opener:
        if index not in range(len(self.openers)):
            raise InputError(f"there is no radar {index + 1}. Check --rig and --radar.")
        return self.openers[index]

    def __call__(
        self, paths: Sequence[Path], start_s: Sequence[float] | None = None
    ) -> AnyCapture | RigCapture:
        if start_s and len(paths) == 1:
            raise InputError(
                "a start time belongs to a second radar. Drop it, or give every capture."
            )
        if self._rig is None and len(paths) != 1:
            raise InputError(
                f"{len(paths)} captures need a rig, which says how their radars are turned. "
                "Give one with --rig, or give one capture."
            )
        if len(paths) != len(self.openers):
            raise InputError(
                f"the rig has {len(self.openers)} radars, but {len(paths)} captures were given. "
                "Give one for each, in the rig's order."
            )
        if len({each.resolve() for each in paths}) < len(paths):
            raise InputError("a capture is given twice. Give each radar's own.")
        captures = [opener(path) for opener, path in zip(self.openers, paths, strict=True)]
        if len(captures) == 1:
            captures[0].pose = self._poses[0]
            return captures[0]
        _check_sizes(captures)
        return RigCapture(captures, Rig(tuple(x.radar for x in captures), self._poses), start_s)


def open_captures(
    path: str | Path | Sequence[str | Path],
    *,
    rig: str | Path | Rig | None = None,
    start_s: Sequence[float] | None = None,
    **options: Unpack[Options],
) -> AnyCapture | RigCapture:
    """Open a recording of samples or points, or one for each radar of a rig, in the rig's order.

    `config` is any configuration (by default the one beside the capture), or a Radar. `start_s`
    says when each radar after the first began, on the first one's clock; by default that is found
    from the movement.
    """
    paths = [Path(path)] if isinstance(path, str | Path) else list(map(Path, path))
    return RigOpener(rig, options)(paths, start_s)


def _check_sizes(captures: Sequence[AnyCapture]) -> None:
    cards = {n: x for n, x in enumerate(captures, start=1) if isinstance(x, CardCapture)}
    for capture, (number, other) in itertools.product(cards.values(), cards.items()):
        if capture.leftover_bytes and capture.size_bytes % other.frame_bytes == 0:
            raise InputError(
                f"{capture.path}: does not match its place in the rig: its size fits the frames of "
                f"radar {number}, and not its own. Give the captures in the rig's order."
            )


open = open_captures  # its public name
