"""Guided recording: a prompt, a countdown and a clip, for each gesture in turn."""

import math
import threading
import time
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Literal, NamedTuple

from mmgesture.datasets.collection import Collection
from mmgesture.dsp.rig_monitor import RigMonitor
from mmgesture.errors import InputError
from mmgesture.features.recipes import default_recipe
from mmgesture.formats.manifest import check_name
from mmgesture.radar.frames import RadarFrame
from mmgesture.radar.rig import Rig
from mmgesture.radar.segments import NONE, folded

MAX_CLIPS, MAX_CLIP_S = 5000, 20.0
_LEAD_S = 0.5  # of rest, kept from before the signal
_LAST_CHANCE_S = 2.0  # to redo the last clip
_SAME_PRESS_S = 1.0  # longer than a double click, and than the pause before a held key repeats
_LEAST_FRAME_SHARE = 0.8

Phase = Literal["ready", "go", "saving", "done", "over"]


class Prompt(NamedTuple):
    phase: Phase
    gesture: str
    saved: int
    total: int
    seconds_left: float
    notice: str  # about the clip before


class Recorder:
    """Push it a rig's frames, and show its `prompt`, until the phase is "over".

    Gestures take turns, so that no habit of the moment belongs to one of them. Clips are saved by
    another thread. If that fails, `failure` says why.
    """

    def __init__(
        self,
        path: str | Path,
        rig: Rig,
        gestures: Sequence[str],
        *,
        person: str,
        repeats: int = 5,
        clip_s: float = 3.0,
        countdown_s: float = 3.0,
    ) -> None:
        for name in (*gestures, person):
            check_name(name)
        if not (0 < len(gestures) * repeats <= MAX_CLIPS and 0.5 <= clip_s <= MAX_CLIP_S):
            raise InputError(
                f"record 1 to {MAX_CLIPS} clips at a time, of 0.5 to {MAX_CLIP_S:g} s."
            )
        if not _LEAD_S <= countdown_s <= 60:
            raise InputError(f"the countdown must be from {_LEAD_S} to 60 s.")
        self._collection = Collection(Path(path), rig, default_recipe(rig))
        known = {folded(name): name for name in (*self._collection.dataset.labels, NONE)}
        self._script = [known.setdefault(folded(name), name) for name in gestures] * repeats
        self._rig, self._person, self._clip_s, self._countdown_s = rig, person, clip_s, countdown_s
        self._lock, self._saver = threading.Lock(), ThreadPoolExecutor(1)
        self._frames, self._saved, self._notice = deque[RadarFrame](), 0, ""
        self._now_s = self._until_s = float("nan")
        self._phase: Phase = "ready"
        self._work: Future[None] | None = None
        self._monitor = RigMonitor(rig)
        self._can_undo, self._pressed_s = False, -math.inf
        self.failure: str | None = None

    @property
    def prompt(self) -> Prompt:
        left_s = self._until_s - self._now_s
        gesture = self._script[min(self._saved, len(self._script) - 1)]
        left_s = max(left_s, 0.0) if left_s == left_s else self._countdown_s
        return Prompt(self._phase, gesture, self._saved, len(self._script), left_s, self._notice)

    def push(self, frame: RadarFrame) -> None:
        with self._lock:
            if self._phase == "over":
                return
            try:
                self._monitor.push(frame)
            except InputError as error:
                self.failure, self._phase = str(error), "over"
                return
            self._now_s = frame.time_s
            if self._work and self._work.done():
                self._work.result()
                self._work = None
                is_done = self._saved == len(self._script)
                self._enter(
                    *(("done", _LAST_CHANCE_S) if is_done else ("ready", self._countdown_s))
                )
            elif self._until_s != self._until_s:
                self._enter("ready", self._countdown_s)
            if self._phase in ("ready", "go"):
                self._frames.append(frame)
            while self._phase == "ready" and self._frames[0].time_s < frame.time_s - _LEAD_S:
                self._frames.popleft()
            if self._work or frame.time_s < self._until_s:
                return
            if self._phase == "ready":
                self._enter("go", self._clip_s)
            elif self._phase == "go":
                self._pressed_s = -math.inf
                self._begin(partial(self._save, list(self._frames), self._monitor.trouble))
            else:
                self._phase = "over"

    def redo(self) -> None:
        """Start the clip under way again, or else drop the last one and record it again.

        Calls in quick succession count as one, and no clip before the last is ever dropped.
        """
        with self._lock:
            before_s, self._pressed_s = self._pressed_s, time.monotonic()
            if self._phase == "go":
                self._enter("ready", self._countdown_s)
            elif self._phase != "over" and self._pressed_s - before_s > _SAME_PRESS_S:
                self._begin(self._undo)

    def close(self) -> None:
        """Once the clip that is being saved is safe."""
        with self._lock:
            self._phase = "over"
        self._saver.shutdown()

    def _enter(self, phase: Phase, seconds: float) -> None:
        if self._phase != "over":
            self._phase, self._until_s = "over" if self.failure else phase, self._now_s + seconds

    def _begin(self, job: Callable[[], None]) -> None:
        def guarded() -> None:
            try:
                job()
            except InputError as error:
                self.failure = str(error)
            except OSError as error:
                self.failure = (
                    f"{self._collection.dataset.path}: {error.strerror or error}. "
                    f"Its {len(self._collection.dataset.recordings)} finished clips are safe."
                )

        self._frames.clear()
        self._phase, self._work = "saving", self._saver.submit(guarded)

    def _save(self, frames: list[RadarFrame], trouble: str | None) -> None:
        gesture, self._can_undo = self._script[self._saved], False
        try:
            if trouble:
                raise InputError(trouble)
            for index, radar in enumerate(self._rig.radars):
                count = sum(frame.radar_index == index for frame in frames)
                if count * radar.frame_period_s < _LEAST_FRAME_SHARE * (self._clip_s + _LEAD_S):
                    raise InputError("too many frames were lost.")
            take = self._collection.take_of(frames, gesture, self._person)
        except InputError as error:
            self._notice = f"Once more: {error}"
            return
        self._collection.add(take, frames)
        self._saved, self._notice, self._can_undo = self._saved + 1, f"Saved {gesture}.", True

    def _undo(self) -> None:
        if self._can_undo:
            self._can_undo = False
            self._collection.undo()
            self._saved, self._notice = self._saved - 1, "Dropped the last clip."
