"""The checks of a recording, for the frames of a rig as they come."""

import logging
import math
from typing import Any

from mmgesture.dsp.point_monitor import PointMonitor
from mmgesture.dsp.sample_monitor import SampleMonitor
from mmgesture.errors import InputError, Trouble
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
        is_early = frame.time_s - self._began_s < _START_S
        self._note(index, self._monitors[index].push(frame), is_early)

    def flush(self) -> None:
        """A short clip of points may end before it has been judged."""
        for index, monitor in enumerate(self._monitors):
            if isinstance(monitor, PointMonitor):
                self._note(index, monitor.flush(), is_early=False)

    def _note(self, index: int, found: Trouble | None, is_early: bool) -> None:
        before, self.troubles[index] = self.troubles[index], found.message if found else None
        if found and not before:
            named = f"radar {index + 1}: " * (len(self.troubles) > 1) + found.message
            if is_early:
                raise InputError(named)
            log.warning("%s No gesture is taken while this lasts.", named)
