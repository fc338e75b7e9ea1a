"""The checks of a recording of points, made on frames as they come."""

import math
from collections import deque

import numpy as np

from mmgesture.dsp.point_doppler import judge_doppler
from mmgesture.dsp.point_places import place_trouble
from mmgesture.errors import Trouble
from mmgesture.radar.frames import PointFrame
from mmgesture.radar.point_radar import PointRadar

_MEMORY_S, _MOST_FRAMES = 10.0, 400  # of frames that have points
# Until Doppler is borne out, movement is judged before its gesture can give an event.
_SOON_S, _SELDOM_S = 0.25, 5.0
_BORNE_OUT_T = 4.0
# The longer it looks, the likelier a chance fit, so it asks more than the check of a file does.
_OPPOSITE_T, _TURNED_T = -8.0, -15.0


class PointMonitor:
    """Push one radar's frames in time order. It mends nothing, so a wrong sign is a trouble too."""

    def __init__(self, radar: PointRadar) -> None:
        self._radar = radar
        count = min(math.ceil(_MEMORY_S / radar.frame_period_s), _MOST_FRAMES)
        self._recent: deque[PointFrame] = deque(maxlen=count)
        self._last_s = math.inf

    def _start(self, time_s: float) -> None:
        self._recent.clear()
        self._first_s = self._judged_s = time_s
        self._seen: Trouble | None = None
        self._trouble: Trouble | None = None
        self._is_borne_out = self._has_news = self._is_urgent = False

    def push(self, frame: PointFrame) -> Trouble | None:
        """The fatal trouble that recent frames show, if any."""
        if frame.time_s <= self._last_s:  # the first frame, or another recording's
            self._start(frame.time_s)
        self._last_s = frame.time_s
        if len(frame):
            self._recent.append(frame)
            self._has_news = True
            if not (self._is_borne_out or self._is_urgent):
                is_early = frame.time_s - self._first_s < _SELDOM_S
                self._is_urgent = is_early or bool(frame.points[:, 3].any())
        wait_s = _SOON_S if self._is_urgent else _SELDOM_S
        if self._has_news and frame.time_s - self._judged_s >= wait_s:
            # A part of a movement can mislead, so a trouble counts once it is seen twice running.
            before, self._seen = self._seen, self._judge()
            self._trouble = self._seen if before else None
            self._judged_s = frame.time_s
            self._has_news = self._is_urgent = bool(self._seen and not before)
        return self._trouble

    def flush(self) -> Trouble | None:
        """At the end of a recording, whose last movement may not have been judged yet."""
        trouble = self._judge() if self._recent else None
        self._recent.clear()
        self._last_s = math.inf
        return trouble

    def _judge(self) -> Trouble | None:
        points = np.concatenate([frame.points for frame in self._recent])
        if trouble := place_trouble(points, self._radar.settings, is_whole=False):
            return trouble
        time_s = np.repeat([x.time_s for x in self._recent], list(map(len, self._recent)))
        doppler = judge_doppler(points, time_s, self._radar)
        is_weak = doppler.fit.t_value > (_TURNED_T if self._is_borne_out else _OPPOSITE_T)
        if doppler.trouble and doppler.trouble.kind == "doppler_sign" and is_weak:
            return None
        self._is_borne_out |= doppler.fit.t_value > _BORNE_OUT_T
        self._is_borne_out &= doppler.trouble is None
        return doppler.trouble
