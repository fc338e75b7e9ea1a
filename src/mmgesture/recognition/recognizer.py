"""Frames in, events out."""

from collections import deque
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np

from mmgesture.arrays import Floats
from mmgesture.errors import InputError
from mmgesture.features.feeds import frames_for
from mmgesture.features.recipes import Features
from mmgesture.features.timeline import ENCODER_STEPS, LATEST_STEPS, StepStream, stack
from mmgesture.radar.frames import AdcFrame, EchoFrame, Frame
from mmgesture.radar.point_radar import PointRadar
from mmgesture.radar.radar import Radar
from mmgesture.radar.rig import Rig, as_rig
from mmgesture.recognition.model import Model
from mmgesture.recognition.spotter import Event, Spotter


class Recognizer:
    """Push frames in time order, and flush at the end. Memory stays flat however long it runs.

    The model is hand6 by default, or dual8 for several radars. For a model of ready-made maps, give
    `frame_period_s` in place of a rig. `threshold` is the least confidence of an event; by default
    it is the model's own.
    """

    def __init__(
        self,
        rig: Rig | Radar | PointRadar | None = None,
        model: str | Path | Model | None = None,
        *,
        threshold: float | None = None,
        frame_period_s: float | None = None,
    ) -> None:
        rig = None if rig is None else as_rig(rig)
        if rig is None and (frame_period_s is None or not frame_period_s > 0):
            raise InputError("give a rig, or the frame_period_s of ready-made maps.")
        self._source = rig or frame_period_s or 0.0
        if not model and rig and len(rig.radars) == 1 and isinstance(rig.radars[0], PointRadar):
            raise InputError(
                "no bundled model takes one radar's points. Train one, and give it with --model."
            )
        model = model or ("dual8" if rig and len(rig.radars) > 1 else "hand6")
        self.model = model if isinstance(model, Model) else Model.load(model)
        self.threshold = self.model.card.threshold if threshold is None else threshold
        if not 0 < self.threshold <= 1:
            raise InputError(f"the threshold is {threshold}, but must be above 0 and at most 1.")
        self.reset()

    def reset(self) -> None:
        """Forget every frame so far. Times then count from the next frame."""
        self._feed = self.model.feed(self._source)
        self._hands: dict[int, _Hand] = {}
        self._origin_s: float | None = None
        self._now_s = 0.0

    def push(self, frame: Frame) -> list[Event]:
        """The events that this frame settles: mostly none."""
        if self._origin_s is None:
            self._origin_s = frame.time_s
        if isinstance(frame, AdcFrame | EchoFrame):
            end_s = frame.time_s - self._origin_s + frame.radar.active_time_s
            self._now_s = max(self._now_s, end_s)
        events: list[Event] = []
        for time_s, number, features in self._feed.push(frame):
            if features is None:
                # Without an event: an arm that was taken for a hand would seem to end a stroke.
                self._hands.pop(number, None)
                continue
            if number not in self._hands:
                spotter = Spotter(self.model, self.threshold, number, time_s - self._origin_s)
                self._hands[number] = _Hand(self.model, spotter, self._feed.period_s)
            hand = self._hands[number]
            events += hand.advance(hand.steps.push(time_s, features), self._now_s)
        return events

    def flush(self) -> list[Event]:
        """The events that were still waiting for later frames. Then resets."""
        events = [event for hand in self._hands.values() for event in hand.finish(self._now_s)]
        self.reset()
        return events

    def run(self, frames: Iterable[Frame]) -> Iterator[Event]:
        """Push every frame and flush, yielding each event as it is decided."""
        for frame in frames_for(self.model.card.recipe, frames):
            yield from self.push(frame)
        yield from self.flush()


class _Hand:
    def __init__(self, model: Model, spotter: Spotter, period_s: float) -> None:
        self._model, self._spotter = model, spotter
        self.steps = StepStream(model.card.step_s, period_s)
        self._recent: deque[Features] = deque(maxlen=ENCODER_STEPS)
        self._step = 0

    def advance(self, steps: Iterable[tuple[int, Features]], now_s: float) -> Iterator[Event]:
        for self._step, features in steps:
            # The first step stands in for the history that it lacks.
            self._recent.extend([features] * (1 if self._recent else ENCODER_STEPS))
            yield from self._spot(self._model.encode(stack(self._recent)), self._step, now_s)

    def finish(self, now_s: float) -> Iterator[Event]:
        yield from self.advance(self.steps.flush(), now_s)
        silence = np.zeros(self._model.embedding_size, np.float32)
        for ahead in range(1, int(LATEST_STEPS) + 1):
            yield from self._spot(silence, self._step + ahead, now_s)

    def _spot(self, embedding: Floats, step: int, now_s: float) -> Iterator[Event]:
        now_s = max(now_s, self._spotter.start_s + self.steps.now_s)
        if event := self._spotter.push(embedding, step, now_s):
            yield event
