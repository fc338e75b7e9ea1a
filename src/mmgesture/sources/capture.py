"""A raw capture on disk as a lazy sequence of frames."""

import logging
import operator
from abc import ABC, abstractmethod
from collections.abc import Iterator
from pathlib import Path

from mmgesture.arrays import Words
from mmgesture.errors import InputError
from mmgesture.formats.cascade import CascadeFiles, is_cascade
from mmgesture.formats.dca1000 import RawFile
from mmgesture.radar.board import Board
from mmgesture.radar.frames import AdcFrame
from mmgesture.radar.pose import Pose
from mmgesture.radar.radar import Radar
from mmgesture.radar.rig import Rig
from mmgesture.sources.config import IqOrder, calibrated, files_in, find_config, load_radar

log = logging.getLogger(__name__)


class Capture(ABC):
    """Frames by iteration or by index. Only the frame asked for is read."""

    path: Path
    radar: Radar
    leftover_bytes: int
    pose = Pose()
    first_timestamp_s: float | None = None  # on the recorder's own clock, if it keeps one

    @abstractmethod
    def __len__(self) -> int: ...

    @abstractmethod
    def _words(self, index: int) -> Words: ...

    def _time_s(self, index: int) -> float:
        return index * self.radar.settings.frame_period_s

    @property
    def rig(self) -> Rig:
        return Rig((self.radar,), (self.pose,))

    @property
    def duration_s(self) -> float:
        return self._time_s(len(self) - 1) + self.radar.settings.frame_period_s

    @property
    def longest_s(self) -> float:
        return self.duration_s

    def __getitem__(self, index: int) -> AdcFrame:
        index = range(len(self))[operator.index(index)]
        return AdcFrame(self.radar, self._time_s(index), self._words(index))

    def __iter__(self) -> Iterator[AdcFrame]:
        return map(self.__getitem__, range(len(self)))


class _CardCapture(Capture):
    def __init__(self, file: RawFile, radar: Radar) -> None:
        self._file, self.path, self.radar = file, file.parts[0], radar
        frame_bytes = 2 * radar.words_per_frame
        self._frame_count, self.leftover_bytes = divmod(file.size_bytes, frame_bytes)
        if radar.layout.cascaded:
            raise InputError(
                f"{self.path}: is a single file, but {radar.board.name} records a folder of them. "
                "Give that folder, and check the order of the captures."
            )
        if not self._frame_count:
            raise InputError(
                f"{self.path}: holds {file.size_bytes:,} bytes, less than one frame of "
                f"{frame_bytes:,}. Check that the configuration belongs to this capture."
            )
        if self.leftover_bytes:
            log.warning(
                "%s: the last frame is cut off (%d of %d bytes); using the %d whole frames. "
                "If the recording ended normally, the configuration is not this capture's.",
                *(self.path, self.leftover_bytes, frame_bytes, self._frame_count),
            )

    def __len__(self) -> int:
        return self._frame_count

    def _words(self, index: int) -> Words:
        count = self.radar.words_per_frame
        return self._file.read(index * count, count)


class _CascadeCapture(Capture):
    def __init__(self, folder: Path, radar: Radar) -> None:
        if not radar.layout.cascaded:
            raise InputError(
                f"{folder}: is a cascade's capture, but its radar is {radar.board.name}. "
                "Check the board, and the order of the captures."
            )
        self._files = CascadeFiles(folder, 2 * radar.words_per_frame, radar.settings.frame_period_s)
        if radar.calibration is None and len(found := files_in(folder, ".mat")) == 1:
            radar = calibrated(radar, found[0])
        if radar.calibration is None:
            log.warning(
                "%s: no calibration is given or lies in it, and a real cascade's angles are wrong "
                "without one. Name the board's .mat in the rig file.",
                folder,
            )
        self.path, self.radar = folder, radar
        self.first_timestamp_s = float(self._files.times_s[0])
        self.leftover_bytes = self._files.leftover_bytes
        if self.leftover_bytes:
            log.warning(
                "%s: some frames are cut off, or missing from a chip; using the %d whole ones.",
                *(folder, len(self)),
            )

    def __len__(self) -> int:
        return len(self._files.times_s)

    def _words(self, index: int) -> Words:
        return self._files.read(index)

    def _time_s(self, index: int) -> float:
        return float(self._files.times_s[index] - self._files.times_s[0])


def open_capture(
    path: str | Path,
    *,
    config: str | Path | Radar | None = None,
    board: str | Path | Board | None = None,
    iq_order: IqOrder | None = None,
    lanes: int | None = None,
) -> Capture:
    path = Path(path)
    file = None if path.exists() and is_cascade(path) else RawFile(path)
    if file is None and path.is_file():
        path = path.parent
    if not isinstance(config, Radar):
        config = load_radar(
            config or find_config(path), board=board, iq_order=iq_order, lanes=lanes
        )
    elif board or iq_order or lanes:
        raise InputError("a Radar already has its board, IQ order and lanes. Set them there.")
    return _CardCapture(file, config) if file else _CascadeCapture(path, config)
