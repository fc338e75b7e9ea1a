"""The checks of a recording, for the frames of a rig as they come."""

import logging
import math
from typing import Any

from mmgesture.dsp.point_monitor import PointMonitor
from mmgesture.dsp.sample_monitor import SampleMonitor
from mmgesture.errors import InputError
from mmgesture.radar.frames import Frame, RadarFrame
from mmgesture.radar.radar import Radar
from mmgesture.radar.rig import Rig

log = logging.getLogger(__name__)

_START_S = 5.0


class RigMonitor:
    """What is wrong from the start raises an InputError. What goes wrong later may pass, as when
    something touches the board, so it is logged and stays in `trouble` while it lasts.
    """

    def __init__(self, rig: Rig) -> None:
        self._rig, self._began_s = rig, math.inf
        self._monitors: list[Any] = [
            SampleMonitor(x) if isinstance(x, Radar) else PointMonitor(x) for x in rig.radars
        ]
        self.troubles: list[str | None] = [None] * len(rig.radars)

    @property
    def trouble(self) -> str | None:
        return next(filter(None, self.troubles), None)

    def push(self, frame: Frame) -> None:
        if not isinstance(frame, RadarFrame):
            return
        index, self._began_s = self._rig.own(frame).radar_index, min(self._began_s, frame.time_s)
        message = (found := self._monitors[index].push(frame)) and found.message
        if message and not self.troubles[index]:
            self.troubles[index] = message
            named = f"radar {index + 1}: {message}" if len(self.troubles) > 1 else message
            if frame.time_s - self._began_s < _START_S:
                raise InputError(named)
            log.warning("%s No gesture is taken while this lasts.", named)
        self.troubles[index] = message
