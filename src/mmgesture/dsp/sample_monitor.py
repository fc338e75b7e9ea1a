"""The checks of a capture's samples, for a stream."""

import math
from collections import deque

from mmgesture.dsp.diagnosis import FRAMES, diagnose
from mmgesture.dsp.summaries import FrameSummary, summarize
from mmgesture.errors import Trouble
from mmgesture.radar.frames import AdcFrame
from mmgesture.radar.radar import Radar

# Between the frames that are looked at. One costs as much as recognising three.
_FIRST_STEP_S, _STEP_S, _CALM_STEP_S = 0.08, 0.25, 2.0
_LEVEL_WORDS, _LEVEL_FACTOR = 8192, 3
_LOOKS_PER_VERDICT = 4


class SampleMonitor:
    """Judges a radar by a dozen recent frames, first after about a second.

    They are three seconds' worth, and further apart while a sound radar's level stays the same.
    """

    def __init__(self, radar: Radar) -> None:
        self._radar = radar
        self._recent: deque[FrameSummary | None] = deque(maxlen=FRAMES)  # None if all zeros
        self._looks = self._wait = self._peak = 0
        self._calm_from = 2 * FRAMES  # looks
        self._full_scale = 2 ** (radar.encoding.bits - 1) - 1
        self._suspected: Trouble | None = None
        self._trouble: Trouble | None = None

    def push(self, frame: AdcFrame) -> Trouble | None:
        """The fatal trouble that holds now. None if the radar is sound, or it is not yet known."""
        self._wait -= 1
        peak = int(frame.words[:_LEVEL_WORDS].max())
        is_steady = self._peak / _LEVEL_FACTOR < peak < self._peak * _LEVEL_FACTOR
        if self._suspected or peak >= self._full_scale or not is_steady:
            self._wait *= self._looks < self._calm_from
            self._calm_from = max(self._calm_from, self._looks + FRAMES)
        if self._wait > 0:
            return self._trouble
        is_examined = self._looks % _LOOKS_PER_VERDICT == 0
        self._recent.append(summarize(frame, examine=is_examined) if frame.words.any() else None)
        self._looks, self._peak = self._looks + 1, peak
        step_s = _FIRST_STEP_S if self._looks < FRAMES else _STEP_S
        step_s = step_s if self._looks < self._calm_from else _CALM_STEP_S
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
