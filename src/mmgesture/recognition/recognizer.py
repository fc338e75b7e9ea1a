"""Frames in, events out."""

import math
from collections import deque
from collections.abc import Iterable, Iterator, Sequence, Sized
from itertools import chain, islice
from pathlib import Path
from typing import TYPE_CHECKING

from mmgesture.errors import InputError
from mmgesture.features.feeds import Tick, frames_for
from mmgesture.features.recipes import Features, default_recipe
from mmgesture.features.timeline import StepStream
from mmgesture.radar.frames import AdcFrame, EchoFrame, Frame
from mmgesture.radar.point_radar import PointRadar
from mmgesture.radar.radar import Radar
from mmgesture.radar.rig import Rig, as_rig
from mmgesture.radar.segments import NONE
from mmgesture.recognition.model import Model
from mmgesture.recognition.spotter import Event, Spotter, Trigger

if TYPE_CHECKING:
    from mmgesture.tracking.tracker import HandState

_BUNDLED = {"maps": "hand6", "points": "hand6-points", "velocity": "dual8"}
_WHOLE_ARM_MPS = 1.3
_FRAMES_AT_ONCE = 32


class Recognizer:
    """Push frames in time order, and flush at the end. Memory stays flat however long it runs.

    The model is hand6 by default, hand6-points for points, or dual8 for several radars. For a model
    of ready-made maps, give `frame_period_s` in place of a rig. `threshold` is the least confidence
    of an event; by default it is the model's own.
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
        model = model or _BUNDLED[default_recipe(rig).kind]
        self.model = model if isinstance(model, Model) else Model.load(model)
        self.threshold = self.model.checked_threshold(threshold)
        self.reset()

    def reset(self) -> None:
        """Forget every frame so far. Times then count from the next frame."""
        self._feed = self.model.feed(self._source)
        self._hands: dict[int, _Hand] = {}
        self._origin_s: float | None = None
        self._now_s, self._swung_s = 0.0, -math.inf
        self._last: Event | None = None

    @property
    def chances(self) -> dict[str, float]:
        """For each gesture, the networks' probability that it has just ended."""
        each = [hand.spotter.chances.tolist() for hand in self._hands.values()]
        labels = enumerate(self.model.card.labels)
        return {x: max((row[n] for row in each), default=0.0) for n, x in labels if x != NONE}

    @property
    def hands(self) -> Sequence[HandState]:
        """As several radars last tracked them."""
        return self._feed.hands()

    def push(self, frame: Frame) -> list[Event]:
        """The events that this frame settles: mostly none."""
        return self._push([frame])

    def _push(self, frames: Iterable[Frame]) -> list[Event]:
        events: list[Event] = []
        # Several radars' hands come and go, so theirs are settled tick by tick.
        is_rig = self.model.card.recipe.kind == "velocity"
        for time_s, number, features in self._ticks(frames):
            if features is None:
                # Without an event: an arm that was taken for a hand would seem to end a stroke.
                self._hands.pop(number, None)
                continue
            start_s = time_s - (self._origin_s or 0.0)
            if number not in self._hands:
                card = self.model.card
                trigger = Trigger(self.threshold, card.calibration, card.step_s, number, start_s)
                self._hands[number] = _Hand(self.model, trigger, self._feed.period_s)
            self._hands[number].push(time_s, features, self._now_s)
            if is_rig:
                self._swung_s = start_s if features.profile[0] > _WHOLE_ARM_MPS else self._swung_s
                events += self._once(self._hands[number].settle())
        return events + [event for hand in self._hands.values() for event in hand.settle()]

    def _ticks(self, frames: Iterable[Frame]) -> Iterator[Tick]:
        for frame in frames:
            if self._origin_s is None:
                self._origin_s = frame.time_s
            if isinstance(frame, AdcFrame | EchoFrame):
                end_s = frame.time_s - self._origin_s + frame.radar.active_time_s
                self._now_s = max(self._now_s, end_s)
            yield from self._feed.push(frame)

    def _once(self, events: Iterable[Event]) -> Iterator[Event]:
        """An arm that swings fast may be tracked at the elbow too, and seem to be two hands."""
        for event in events:
            last, self._last = self._last, event
            is_twin = last and last.hand != event.hand and last.gesture == event.gesture
            if not (last and is_twin and event.start_s < min(last.end_s, self._swung_s)):
                yield event

    def flush(self) -> list[Event]:
        """The events that were still waiting for later frames. Then resets."""
        events = [x for hand in self._hands.values() for x in self._once(hand.finish(self._now_s))]
        self.reset()
        return events

    def run(self, frames: Iterable[Frame]) -> Iterator[Event]:
        """Push every frame and flush, yielding each event as it is decided."""
        # What has a length is already recorded, so nobody is kept waiting by reading ahead.
        more = _FRAMES_AT_ONCE - 1 if isinstance(frames, Sized) else 0
        stream = iter(frames_for(self.model.card.recipe, frames))
        for frame in stream:
            yield from self._push(chain([frame], islice(stream, more)))
        yield from self.flush()


class _Hand:
    def __init__(self, model: Model, trigger: Trigger, period_s: float) -> None:
        self.spotter, self._trigger = Spotter(model, trigger.threshold), trigger
        self._steps = StepStream(model.card.step_s, period_s)
        self._completed_s: deque[float] = deque()  # for each step that waits

    def push(self, time_s: float, features: Features, now_s: float) -> None:
        count = self._steps.push(time_s, features)
        self._completed_s += [self._latest_s(now_s)] * count

    def settle(self) -> Iterator[Event]:
        for run in self._steps.take():
            for found in self.spotter.push(*run):
                if event := self._trigger.push(found, self._completed_s.popleft()):
                    yield event

    def finish(self, now_s: float) -> Iterator[Event]:
        now_s = self._latest_s(now_s)
        self._completed_s += [now_s] * self._steps.flush()
        yield from self.settle()
        yield from filter(None, (self._trigger.push(x, now_s) for x in self.spotter.finish()))

    def _latest_s(self, now_s: float) -> float:
        return max(now_s, self._trigger.start_s + self._steps.now_s)
