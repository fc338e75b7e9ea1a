"""The checks of a capture's samples, for a stream."""

import math
from collections import deque

from mmgesture.dsp.diagnosis import FRAMES, diagnose
from mmgesture.dsp.summaries import FrameSummary, summarize
from mmgesture.errors import Trouble
from mmgesture.radar.frames import AdcFrame
from mmgesture.radar.radar import Radar

_FIRST_STEP_S, _STEP_S = 0.08, 0.25  # between the frames that are looked at
_LOOKS_PER_VERDICT = 4


class SampleMonitor:
    """Judges a radar by a dozen frames of the last three seconds, first after about one."""

    def __init__(self, radar: Radar) -> None:
        self._radar = radar
        self._recent: deque[FrameSummary | None] = deque(maxlen=FRAMES)  # None if all zeros
        self._looks = self._wait = 0
        self._suspected: Trouble | None = None
        self._trouble: Trouble | None = None

    def push(self, frame: AdcFrame) -> Trouble | None:
        """The fatal trouble that holds now. None if the radar is sound, or it is not yet known."""
        self._wait -= 1
        if self._wait > 0:
            return self._trouble
        is_examined = self._looks % _LOOKS_PER_VERDICT == 0
        self._recent.append(summarize(frame, examine=is_examined) if frame.words.any() else None)
        self._looks += 1
        step_s = _FIRST_STEP_S if self._looks < FRAMES else _STEP_S
        self._wait = math.floor(step_s / self._radar.frame_period_s + 0.01)
        if self._looks % _LOOKS_PER_VERDICT == 0:
            self._judge()
        return self._trouble

    def _judge(self) -> None:
        summaries = list(filter(None, self._recent))
        troubles = diagnose(self._radar, summaries, is_qi=self._radar.layout.q_first)
        found = next((x for x in troubles if x.is_fatal), None)
        # The few echoes of the first frames fit some other board too easily.
        if found and found.kind == "board" and self._looks < FRAMES:
            found = None
        # A stream is judged again and again, so one verdict by itself would in time be a false one.
        is_repeated = found and self._suspected and found.kind == self._suspected.kind
        self._trouble = found if is_repeated or self._trouble else None
        self._suspected = found
