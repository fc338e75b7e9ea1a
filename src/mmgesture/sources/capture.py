"""A raw capture on disk as a lazy sequence of frames."""

import logging
import operator
from collections.abc import Iterator
from pathlib import Path

from mmgesture.errors import InputError
from mmgesture.formats.dca1000 import RawFile
from mmgesture.radar.board import Board
from mmgesture.radar.frames import AdcFrame
from mmgesture.radar.radar import Radar
from mmgesture.radar.rig import Rig
from mmgesture.sources.config import IqOrder, find_config, load_radar

log = logging.getLogger(__name__)


class Capture:
    """Frames by iteration or by index. Only the frame asked for is read."""

    def __init__(self, file: RawFile, radar: Radar) -> None:
        self._file = file
        self.path = file.parts[0]
        self.radar = radar
        self.rig = Rig((radar,))
        frame_bytes = 2 * radar.words_per_frame
        self._frame_count, self.leftover_bytes = divmod(file.size_bytes, frame_bytes)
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

    @property
    def duration_s(self) -> float:
        return len(self) * self.radar.settings.frame_period_s

    def __len__(self) -> int:
        return self._frame_count

    def __getitem__(self, index: int) -> AdcFrame:
        index = range(len(self))[operator.index(index)]
        count = self.radar.words_per_frame
        time_s = index * self.radar.settings.frame_period_s
        return AdcFrame(self.radar, time_s, self._file.read(index * count, count))

    def __iter__(self) -> Iterator[AdcFrame]:
        return map(self.__getitem__, range(len(self)))


def open_capture(
    path: str | Path,
    *,
    config: str | Path | Radar | None = None,
    board: str | Path | Board | None = None,
    iq_order: IqOrder | None = None,
    lanes: int | None = None,
) -> Capture:
    """Open a DCA1000 capture. `config` is a .cfg (by default the one beside it) or a Radar."""
    file = RawFile(Path(path))
    if not isinstance(config, Radar):
        config = config or find_config(Path(path))
        return Capture(file, load_radar(config, board=board, iq_order=iq_order, lanes=lanes))
    if board or iq_order or lanes:
        raise InputError("a Radar already has its board, IQ order and lanes. Set them there.")
    return Capture(file, config)


open = open_capture  # its public name
