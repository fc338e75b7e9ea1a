"""What a DCA1000 recorded, in whatever file it is kept."""

import logging
from dataclasses import replace
from pathlib import Path

from mmgesture.arrays import Words
from mmgesture.dsp.misreadings import misreading
from mmgesture.dsp.plausibility import sharpness_db
from mmgesture.errors import InputError, Trouble, concerning
from mmgesture.formats.dca1000 import Stream
from mmgesture.formats.framing import Framing
from mmgesture.formats.packing import unpack
from mmgesture.formats.recorder import RecorderNotes
from mmgesture.radar.frames import AdcFrame
from mmgesture.radar.radar import Radar
from mmgesture.sources.config import Setup
from mmgesture.sources.sampled import SampledCapture, spread

log = logging.getLogger(__name__)

_CLEARLY_DB = 0.5  # the wrong order splits each tone into two to four
_OTHER_LANES_DB = 1.0


class CardCapture(SampledCapture):
    """`recorder` is the cf.json with which it may have been recorded."""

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

        stated = read(self.radar, self.reordered)
        orders = [self.reordered, not self.reordered][: 1 + (self.radar.encoding.reordered is None)]
        best, best_db = (self.radar, self.reordered), sharpness_db(stated)
        for radar in filter(None, (self.radar, self._on_other_lanes())):
            is_own = radar is self.radar
            for order in orders[is_own:]:
                level_db = sharpness_db(frame := read(radar, order))
                if (
                    level_db > best_db + (_CLEARLY_DB if is_own else _OTHER_LANES_DB)
                    # Where the chirps are shorter than stated, any order may win by chance.
                    and level_db > max(sharpness_db(stated, parts) for parts in (2, 3, 4))
                    and (is_own or not misreading(frame))
                ):
                    best, best_db = (radar, order), level_db
        if best[0] is self.radar:
            self.reordered = best[1]
        else:
            self._take_lanes(*best, are_lanes_given)

    def _on_other_lanes(self) -> Radar | None:
        """If its frames would be as large."""
        settings, layout = self.radar.settings, self.radar.layout
        if settings.rx_count != 4 or settings.samples_per_chirp % 2:
            return None
        return replace(
            self.radar, layout=replace(layout, lanes=6 - layout.lanes, chirps_per_group=1)
        )

    def _take_lanes(self, radar: Radar, reordered: bool, are_given: bool) -> None:
        lanes = radar.layout.lanes
        seen = f"Its echoes are sharp on {lanes} lanes, and not on {self.radar.layout.lanes}"
        if are_given:
            self.misreading = Trouble("lanes", f"{seen}. Give --lanes {lanes}.", is_fatal=True)
        else:
            self._radar, self.reordered = radar, reordered
            self._overrule(f"{seen}, so it is read with --lanes {lanes}.")
