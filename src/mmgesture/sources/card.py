"""What a DCA1000 recorded, in whatever file it is kept."""

import logging
from itertools import product
from pathlib import Path

from mmgesture.arrays import Words
from mmgesture.dsp.misreadings import is_sharper, on_other_lanes
from mmgesture.errors import InputError, concerning
from mmgesture.formats.dca1000 import Stream
from mmgesture.formats.framing import Framing
from mmgesture.formats.packing import unpack
from mmgesture.formats.recorder import RecorderNotes
from mmgesture.radar.frames import AdcFrame
from mmgesture.radar.radar import Radar
from mmgesture.sources.config import Setup
from mmgesture.sources.sampled import SampledCapture, spread

log = logging.getLogger(__name__)


class CardCapture(SampledCapture):
    """`recorder` is the cf.json with which it may have been recorded."""

    record_log: tuple[Path, RecorderNotes] | None = None  # that lies beside it

    def __init__(
        self,
        path: Path,
        setup: Setup,
        stream: Stream,
        recorder: RecorderNotes | None = None,
        *,
        are_lanes_given: bool = False,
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
            self._choose_order(bool(recorder and recorder.reordered), are_lanes_given)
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
        return self._unpack(words, self.radar, self.reordered), lost_share

    def _unpack(self, words: Words, radar: Radar, reordered: bool) -> Words:
        if reordered and self._is_toggled:
            words = (words ^ -0x8000) * (words != 0)  # what the recorder filled in stays 0
        return unpack(words, radar, reordered=reordered)

    def _choose_order(self, stated: bool, are_lanes_given: bool) -> None:
        """A cf.json often lies beside captures that it did not make, so the samples outvote it."""
        if self._framing.reordered is not None:
            self.reordered = self._framing.reordered
            order = "reordered" if self.reordered else "as the lanes sent them"
            self.reasons.append(f"It has HSI headers, which show its words to be {order}.")
            return
        frames = (self._framing.read(index)[0] for index in spread(len(self), 8))
        words = next((x for x in frames if x.any()), None)
        given = self.radar.encoding.reordered
        self.reordered = stated if given is None else given
        if words is None:
            return
        if not len(words) % (2 * self.radar.layout.lanes):
            self._take_sharpest(words, are_lanes_given)
        if given is None and self.reordered != stated:
            order = "as the lanes sent them" if stated else "reordered by TI's recorder"
            self.reasons.append(f"Its words are {order}, since only that gives sharp echoes.")
        elif given is None and stated:
            self.reasons.append("Its words are reordered, as cf.json says.")

    def _take_sharpest(self, words: Words, are_lanes_given: bool) -> None:
        def read(radar: Radar, reordered: bool) -> AdcFrame:
            return AdcFrame(radar, 0, self._unpack(words, radar, reordered))

        stated = self.radar
        orders = [self.reordered, not self.reordered][: 1 + (stated.encoding.reordered is None)]
        radars = filter(None, (stated, None if are_lanes_given else on_other_lanes(stated)))
        best = read(stated, self.reordered)
        for radar, order in list(product(radars, orders))[1:]:
            if is_sharper(frame := read(radar, order), than=best):
                best, self._radar, self.reordered = frame, radar, order
        if (lanes := self.radar.layout.lanes) != stated.layout.lanes:
            self._overrule(
                f"Its echoes are sharp on {lanes} lanes, and not on {stated.layout.lanes}, so it "
                f"is read with --lanes {lanes}."
            )
