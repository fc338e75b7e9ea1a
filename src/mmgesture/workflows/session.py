"""A live run: frames to events and recordings, with what a page may show of it."""

import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import islice, repeat
from pathlib import Path
from typing import Any

import numpy as np

from mmgesture.errors import InputError
from mmgesture.features.maps import MapExtractor
from mmgesture.radar.frames import AdcFrame, PointFrame, RadarFrame
from mmgesture.radar.radar import Radar
from mmgesture.recognition.recognizer import Recognizer
from mmgesture.recognition.spotter import Event
from mmgesture.simulation.casting import random_scene
from mmgesture.simulation.echo import simulate
from mmgesture.sources.live import LiveRig
from mmgesture.tracking.nearest import NearestMover
from mmgesture.tracking.tracker import HandState
from mmgesture.workflows.recording import Recorder

_KEPT_EVENTS, _KEPT_DELAYS = 100, 1200
_WARMING_FRAMES = 40


class Session:
    """`run` does the work. Other threads may read its attributes, which are replaced whole."""

    def __init__(self, live: LiveRig, recognizer: Recognizer | None, recordings: Path) -> None:
        self.live, self.recognizer, self.recordings = live, recognizer, recordings
        self.frame: RadarFrame | None = None  # the first radar's latest
        self.chances = recognizer.chances if recognizer else {}
        self.hands: Sequence[HandState] = ()
        self.events: tuple[tuple[int, Event], ...] = ()  # the latest, numbered from 1
        self.delays_s = deque[float](maxlen=_KEPT_DELAYS)  # from a frame's last byte to its result
        self.recorder: Recorder | None = None
        self._lock = threading.Lock()

    def warm_up(self) -> None:
        """Load the compiled code now, since frames would pile up meanwhile."""
        rig = self.live.rig
        scene = random_scene(0, gestures=["push"], distance_m=0.7)
        streams = [
            simulate(scene, x, 0)
            if isinstance(x, Radar)
            else repeat(PointFrame(0, np.ones((3, 5))))
            for x in rig.radars
        ]
        mover = NearestMover(rig.radars[0])
        for number, frames in enumerate(islice(zip(*streams, strict=False), _WARMING_FRAMES)):
            mover(frames[0])
            if not number and isinstance(frames[0], AdcFrame):
                MapExtractor(frames[0].radar)(frames[0])
            for index, frame in enumerate(frames):
                time_s = (number + index / 100) * rig.frame_period_s
                if self.recognizer:
                    with suppress(InputError):  # these frames need not pass for the rig's
                        self.recognizer.push(replace(frame, time_s=time_s, radar_index=index))
        if self.recognizer:
            self.recognizer.reset()

    def record(self, gestures: Sequence[str], **options: Any) -> Recorder:
        """`options` are those of `Recorder`."""
        with self._lock:
            if self.recorder:
                if self.recorder.prompt.phase != "over":
                    raise InputError("a recording is under way. Stop it first.")
                self.recorder.close()
            self.recorder = Recorder(self.recordings, self.live.rig, gestures, **options)
            return self.recorder

    def run(self, outputs: Sequence[Callable[[Event], None]] = ()) -> None:
        """Until the rig stops, or without a recogniser, the recording is over."""
        recognizer = self.recognizer
        try:
            for frame in self.live:
                is_recording = self.recorder and self.recorder.prompt.phase != "over"
                if recognizer:
                    # A gesture that is made to be recorded must not switch the lights.
                    self._send(recognizer.push(frame), () if is_recording else outputs)
                    self.delays_s.append(time.monotonic() - self.live.arrived_s)
                    self.chances, self.hands = recognizer.chances, recognizer.hands
                elif not is_recording:
                    break
                if self.recorder:
                    self.recorder.push(frame)
                if not frame.radar_index:
                    self.frame = frame
            self._send(recognizer.flush() if recognizer else (), outputs)
        finally:
            if self.recorder:
                self.recorder.close()

    def _send(self, events: Iterable[Event], outputs: Sequence[Callable[[Event], None]]) -> None:
        for event in events:
            number = self.events[-1][0] + 1 if self.events else 1
            self.events = (*self.events[1 - _KEPT_EVENTS :], (number, event))
            for output in outputs:
                output(event)
