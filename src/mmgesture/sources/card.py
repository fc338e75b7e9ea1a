"""What a DCA1000 recorded, in whatever file it is kept."""

import logging
from pathlib import Path

from mmgesture.arrays import Words
from mmgesture.dsp import plausibility
from mmgesture.errors import InputError, concerning
from mmgesture.formats.dca1000 import Stream
from mmgesture.formats.framing import Framing
from mmgesture.formats.packing import unpack
from mmgesture.formats.recorder import RecorderNotes
from mmgesture.radar.frames import AdcFrame
from mmgesture.sources.capture import AdcCapture
from mmgesture.sources.config import Setup

log = logging.getLogger(__name__)

_CLEARLY_DB = 0.5  # the wrong order splits each tone into two to four


class CardCapture(AdcCapture):
    """`recorder` is the cf.json with which it may have been recorded."""

    def __init__(
        self, path: Path, setup: Setup, stream: Stream, recorder: RecorderNotes | None = None
    ) -> None:
        super().__init__(path, setup)
        self.size_bytes, self._has_warned = stream.size_bytes, False
        self._is_toggled = bool(recorder and recorder.reordered and recorder.msb_toggled)
        with concerning(path):
            if self.radar.layout.cascaded:
                raise InputError(
                    f"is a single file, but {self.radar.board.name} records a folder of them. "
                    "Give that folder, and check the order of the captures."
                )
            self._framing = framing = Framing(stream, self.radar)
            self.frame_bytes, self.leftover_bytes = framing.frame_bytes, framing.leftover_bytes
            if not len(framing):
                raise InputError(
                    f"holds {stream.size_bytes - stream.first_byte:,} bytes, less than one frame "
                    f"of {self.frame_bytes:,}. Check that the configuration is its own."
                )
            self.reordered = self._is_reordered(bool(recorder and recorder.reordered))
        if self.leftover_bytes:
            log.warning(
                "%s: the last frame is cut off (%d of %d bytes); using the %d whole frames. "
                "If the recording ended normally, the configuration is not this capture's.",
                *(path, self.leftover_bytes, self.frame_bytes, len(self)),
            )

    def __len__(self) -> int:
        return len(self._framing)

    def _words(self, index: int) -> tuple[Words, float]:
        words, lost_share = self._framing.read(index)
        if lost_share and not self._has_warned:
            self._has_warned = True
            log.warning(
                "%s: packets were lost, first in frame %d. They read as zeros.", self.path, index
            )
        return self._unpack(words, self.reordered), lost_share

    def _unpack(self, words: Words, reordered: bool) -> Words:
        if reordered and self._is_toggled:
            words = (words ^ -0x8000) * (words != 0)  # what the recorder filled in stays 0
        return unpack(words, self.radar, reordered=reordered)

    def _is_reordered(self, stated: bool) -> bool:
        """A cf.json often lies beside captures that it did not make, so the samples outvote it."""
        if self._framing.reordered is not None:
            order = "reordered" if self._framing.reordered else "as the lanes sent them"
            self.reasons.append(f"It has HSI headers, which show its words to be {order}.")
            return self._framing.reordered
        if (given := self.radar.encoding.reordered) is not None:
            return given
        words = self._framing.read(0)[0]
        if len(words) % (2 * self.radar.layout.lanes):
            return False
        sharpness_db = [
            plausibility.sharpness_db(AdcFrame(self.radar, 0, self._unpack(words, order)))
            for order in (False, True)
        ]
        if sharpness_db[not stated] > sharpness_db[stated] + _CLEARLY_DB:
            order = "as the lanes sent them" if stated else "reordered by TI's recorder"
            self.reasons.append(f"Its words are {order}, since only that gives sharp echoes.")
            return not stated
        if stated:
            self.reasons.append("Its words are reordered, as cf.json says.")
        return stated
