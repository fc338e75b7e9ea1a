"""What a cascade recorded."""

import logging
from pathlib import Path

from mmgesture.arrays import Words
from mmgesture.errors import InputError
from mmgesture.files import files_in
from mmgesture.formats.cascade import CascadeFiles
from mmgesture.formats.packing import unpack
from mmgesture.radar.encoding import Encoding
from mmgesture.sources.config import Setup, calibrated
from mmgesture.sources.sampled import SampledCapture

log = logging.getLogger(__name__)


class CascadeCapture(SampledCapture):
    def __init__(self, folder: Path, setup: Setup) -> None:
        super().__init__(folder, setup)
        radar = self.radar
        if not radar.layout.cascaded:
            raise InputError(
                f"{folder}: is a cascade's capture, but its radar is {radar.board.name}. "
                "Check the board, and the order of the captures."
            )
        if radar.settings.sampling == "real" or radar.encoding != Encoding(
            bits=radar.encoding.bits
        ):
            raise InputError(
                f"{folder}: of a cascade, only plain frames of complex samples are read. Record "
                "with TI's MIMO script."
            )
        self._files = CascadeFiles(folder, 2 * radar.words_per_frame, radar.frame_period_s)
        if radar.calibration is None and len(found := files_in(folder, ".mat")) == 1:
            self._radar = calibrated(radar, found[0])
            self.reasons.append(f"Channels corrected by {found[0].name}.")
        if self.radar.calibration is None:
            log.warning(
                "%s: no calibration is given or lies in it, and a real cascade's angles are wrong "
                "without one. Give the board's .mat with --calibration.",
                folder,
            )
        self.first_timestamp_s = float(self._files.times_s[0])
        self.leftover_bytes = self._files.leftover_bytes
        if self.leftover_bytes:
            log.warning(
                "%s: some frames are cut off, or missing from a chip; using the %d whole ones.",
                *(folder, len(self)),
            )

    def __len__(self) -> int:
        return len(self._files.times_s)

    def _words(self, index: int) -> tuple[Words, float]:
        return unpack(self._files.read(index), self.radar, reordered=False), 0.0

    def time_s(self, index: int) -> float:
        return float(self._files.times_s[index] - self._files.times_s[0])
