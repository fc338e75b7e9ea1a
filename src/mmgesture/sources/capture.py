"""A recording on disk as a lazy sequence of frames."""

import operator
from abc import ABC, abstractmethod
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path

from mmgesture.arrays import Words
from mmgesture.errors import InputError, Trouble, concerning
from mmgesture.formats.commands import Config
from mmgesture.radar.frames import AdcFrame, PointFrame
from mmgesture.radar.point_radar import PointRadar
from mmgesture.radar.pose import Pose
from mmgesture.radar.radar import Radar
from mmgesture.radar.rig import Rig
from mmgesture.sources.config import Setup


class Capture[Yielded: (AdcFrame, PointFrame)](ABC):
    """Frames by iteration or by index."""

    path: Path
    reasons: list[str]  # how it is read, and why
    config: Config | None = None
    pose = Pose()
    first_timestamp_s: float | None = None  # on the recorder's own clock, if it keeps one

    @property
    @abstractmethod
    def radar(self) -> Radar | PointRadar: ...

    @abstractmethod
    def __len__(self) -> int: ...

    @abstractmethod
    def _frame(self, index: int) -> Yielded: ...

    @cached_property
    def troubles(self) -> tuple[Trouble, ...]:
        from mmgesture.sources.checks import capture_troubles  # which knows each kind of capture

        return tuple(capture_troubles(self))

    def check(self) -> None:
        """Refuse data that would give wrong events."""
        for trouble in self.troubles:
            if trouble.is_fatal:
                raise InputError(f"{self.path}: {trouble.message}")

    def time_s(self, index: int) -> float:
        return index * self.radar.frame_period_s

    @property
    def rig(self) -> Rig:
        return Rig((self.radar,), (self.pose,))

    @property
    def duration_s(self) -> float:
        return self.time_s(len(self) - 1) + self.radar.frame_period_s

    @property
    def longest_s(self) -> float:
        return self.duration_s

    def __getitem__(self, index: int) -> Yielded:
        return self._frame(range(len(self))[operator.index(index)])

    def __iter__(self) -> Iterator[Yielded]:
        return map(self._frame, range(len(self)))


class AdcCapture(Capture[AdcFrame]):
    """Only the frame asked for is read."""

    leftover_bytes = 0
    size_bytes = 0  # of a card's stream

    def __init__(self, path: Path, setup: Setup) -> None:
        self.path, self._radar, self.config = path, setup.radar, setup.config
        self.reasons = list(setup.reasons)

    @property
    def radar(self) -> Radar:
        return self._radar

    @abstractmethod
    def _words(self, index: int) -> tuple[Words, float]:
        """With the share that was lost."""

    def _frame(self, index: int) -> AdcFrame:
        with concerning(self.path):
            words, lost_share = self._words(index)
        return AdcFrame(self.radar, self.time_s(index), words, lost_share=lost_share)
