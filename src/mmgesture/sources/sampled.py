"""A capture of samples, which a few frames from all over it can show to be misread."""

import logging
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cached_property

import numpy as np

from mmgesture.dsp.diagnosis import FRAMES, diagnose
from mmgesture.dsp.iq_order import swapped_iq
from mmgesture.dsp.summaries import FrameSummary, summarize
from mmgesture.errors import InputError, Trouble
from mmgesture.radar.frames import AdcFrame
from mmgesture.sources.capture import AdcCapture

log = logging.getLogger(__name__)


def spread(length: int, count: int) -> list[int]:
    """Up to so many indices, evenly from the first to the last."""
    return list(dict.fromkeys(np.linspace(0, length - 1, count).astype(int).tolist()))


class SampledCapture(AdcCapture):
    misreading: Trouble | None = None  # seen while it was opened; its frames then mean nothing

    def spread(self, count: int) -> Iterator[AdcFrame]:
        for index in spread(len(self), count):
            with suppress(InputError):  # it is raised when that frame's turn comes
                yield self[index]

    @cached_property
    def summaries(self) -> list[FrameSummary]:
        """Of frames that are not empty."""
        summaries: list[FrameSummary] = []
        for frame in self.spread(FRAMES):
            if frame.words.any():
                # Once two frames are read rightly, so are the rest.
                examine = sum(x.was_examined and not x.misreading for x in summaries) < 2
                summaries.append(summarize(frame, examine=examine))
        return summaries

    @property
    def is_qi(self) -> bool:
        """Whether it is read as --iq-order qi reads it."""
        return self.radar.layout.q_first

    def settle_iq_order(self) -> None:
        """Take the other order, if the samples show it beyond doubt."""
        if self.misreading or swapped_iq(self.radar, self.summaries) != "surely":
            return
        # Some other trouble may only look like it.
        if any(
            x.kind == "iq_order" for x in diagnose(self.radar, self.summaries, is_qi=self.is_qi)
        ):
            self._swap_iq()
            del self.summaries
            self._overrule(
                "The TX's leakage lies at the farthest range, so I and Q are swapped, and it is "
                f"read with --iq-order {'qi' if self.is_qi else 'iq'}."
            )

    def _swap_iq(self) -> None:
        layout = replace(self.radar.layout, q_first=not self.is_qi)
        self._radar = replace(self.radar, layout=layout)

    def _overrule(self, reason: str) -> None:
        self.reasons.append(reason)
        log.warning("%s: %s", self.path, reason)
