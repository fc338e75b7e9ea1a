"""Frames in, events out."""

from collections import deque
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np

from mmgesture.errors import InputError
from mmgesture.features.recipes import Features
from mmgesture.features.timeline import ENCODER_STEPS, LATEST_STEPS, StepStream, stack
from mmgesture.radar.frames import Frame
from mmgesture.radar.radar import Radar
from mmgesture.radar.rig import Rig
from mmgesture.recognition.model import Model
from mmgesture.recognition.spotter import Event, Spotter

DEFAULT_MODEL = "hand6"


class Recognizer:
    """Push frames in time order, and flush at the end. Memory stays flat however long it runs.

    For a model of ready-made maps, give `frame_period_s` in place of a rig.
    `threshold` is the least confidence of an event; by default it is the model's own.
    """

    def __init__(
        self,
        rig: Rig | Radar | None = None,
        model: str | Path | Model | None = None,
        *,
        threshold: float | None = None,
        frame_period_s: float | None = None,
    ) -> None:
        if isinstance(rig, Rig) and len(rig.radars) != 1:
            raise InputError(f"recognition takes one radar, but the rig has {len(rig.radars)}.")
        self._radar = rig.radars[0] if isinstance(rig, Rig) else rig
        period_s = self._radar.settings.frame_period_s if self._radar else frame_period_s
        if period_s is None or not period_s > 0:
            raise InputError("give a rig, or the frame_period_s of ready-made maps.")
        self._frame_period_s = period_s
        self.model = model if isinstance(model, Model) else Model.load(model or DEFAULT_MODEL)
        self.threshold = self.model.card.threshold if threshold is None else threshold
        if not 0 < self.threshold <= 1:
            raise InputError(f"the threshold is {threshold}, but must be above 0 and at most 1.")
        self.reset()

    def reset(self) -> None:
        """Forget every frame so far. Times then count from the next frame."""
        self._featurize = self.model.featurizer(self._radar)
        self._steps = StepStream(self.model.card.step_s, self._frame_period_s)
        self._recent: deque[Features] = deque(maxlen=ENCODER_STEPS)
        self._spotter = Spotter(self.model, self.threshold)
        self._step = 0

    def push(self, frame: Frame) -> list[Event]:
        """The events that this frame settles: mostly none."""
        return self._advance(self._steps.push(frame.time_s, self._featurize(frame)))

    def flush(self) -> list[Event]:
        """The events that were still waiting for later frames. Then resets."""
        events = self._advance(self._steps.flush())
        silence = np.zeros(self.model.embedding_size, np.float32)
        for ahead in range(1, int(LATEST_STEPS) + 1) if self._step else ():
            if event := self._spotter.push(silence, self._step + ahead, self._steps.now_s):
                events.append(event)
        self.reset()
        return events

    def run(self, frames: Iterable[Frame]) -> Iterator[Event]:
        """Push every frame and flush, yielding each event as it is decided."""
        for frame in frames:
            yield from self.push(frame)
        yield from self.flush()

    def _advance(self, steps: Iterable[tuple[int, Features]]) -> list[Event]:
        events = []
        for self._step, features in steps:
            # The first step stands in for the history that it lacks.
            self._recent.extend([features] * (1 if self._recent else ENCODER_STEPS))
            embedding = self.model.encode(stack(self._recent))
            if event := self._spotter.push(embedding, self._step, self._steps.now_s):
                events.append(event)
        return events
