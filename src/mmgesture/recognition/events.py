"""From each hand's features to events. The recogniser, evaluation and calibration all run this.

It is in two stages, so that one pass of the networks can serve many thresholds.
"""

import itertools
import math
from collections import deque
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from mmgesture.arrays import Array
from mmgesture.features.feeds import Tick
from mmgesture.features.recipes import Features, places_m
from mmgesture.features.timeline import CONTEXT_STEPS, StepStream
from mmgesture.recognition.model import Model
from mmgesture.recognition.spotter import Candidate, Event, Spotter, Trigger

_WHOLE_ARM_MPS = 1.3


class Track(NamedTuple):
    """One hand, from when it appears until it is gone. Its number may then be used again."""

    serial: int
    hand: int
    start_s: float


class Proposal(NamedTuple):
    """A candidate, with all else that decides whether it is an event."""

    candidate: Candidate
    track: Track
    now_s: float
    swung_s: float  # when any hand last moved as fast as a whole arm
    points: Array | None  # its steps, for a model with a reach


class Proposer:
    """Runs the networks on each hand. Times count from the first frame.

    No lower `threshold` may be used after it.
    """

    def __init__(self, model: Model, threshold: float, period_s: float) -> None:
        self._model, self._threshold, self._period_s = model, threshold, period_s
        self._is_rig = model.card.recipe.kind == "velocity"
        self._serials, self._swung_s = itertools.count(), -math.inf
        self.hands: dict[int, _Hand] = {}

    def push(self, tick: Tick, now_s: float) -> list[Proposal]:
        """`now_s` is how far the frames have come. One radar's ticks wait for `settle`."""
        time_s, number, features = tick
        if features is None:
            # Without an event: an arm that was taken for a hand would seem to end a stroke.
            self.hands.pop(number, None)
            return []
        if number not in self.hands:
            track = Track(next(self._serials), number, time_s)
            self.hands[number] = _Hand(self._model, self._threshold, self._period_s, track)
        self.hands[number].push(time_s, features, now_s)
        if not self._is_rig:
            return []
        # Several radars' hands come and go, so theirs are settled tick by tick.
        self._swung_s = time_s if features.profile[0] > _WHOLE_ARM_MPS else self._swung_s
        return list(self.hands[number].settle(self._swung_s))

    def settle(self) -> list[Proposal]:
        return [x for hand in self.hands.values() for x in hand.settle(self._swung_s)]

    def finish(self, now_s: float) -> list[Proposal]:
        return [x for hand in self.hands.values() for x in hand.finish(now_s, self._swung_s)]


class _Hand:
    def __init__(self, model: Model, threshold: float, period_s: float, track: Track) -> None:
        self.spotter, self._track = Spotter(model, threshold), track
        self._steps = StepStream(model.card.step_s, period_s)
        self._completed_s: deque[float] = deque()  # for each step that waits
        self._has_reach = model.card.reach is not None
        # The latest steps that have points, and their numbers.
        self.points: Array | None = None
        self._numbers = np.zeros(0, int)

    def push(self, time_s: float, features: Features, now_s: float) -> None:
        count = self._steps.push(time_s, features)
        self._completed_s += [self._latest_s(now_s)] * count

    def settle(self, swung_s: float) -> Iterator[Proposal]:
        for numbers, steps in self._steps.take():
            if self._has_reach:
                self._keep(numbers, steps.maps)
            for found in self.spotter.push(numbers, steps):
                now_s = self._completed_s.popleft()
                if found:
                    yield self._proposal(found, now_s, swung_s)

    def finish(self, now_s: float, swung_s: float) -> Iterator[Proposal]:
        now_s = self._latest_s(now_s)
        self._completed_s += [now_s] * self._steps.flush()
        yield from self.settle(swung_s)
        yield from (self._proposal(x, now_s, swung_s) for x in self.spotter.finish() if x)

    def _keep(self, numbers: range, maps: Array) -> None:
        if len(filled := np.flatnonzero(maps[:, 0].any(axis=(1, 2)))):
            earlier = [] if self.points is None else [self.points[-CONTEXT_STEPS:]]
            self.points = np.concatenate([*earlier, maps[filled]])
            self._numbers = np.concatenate([self._numbers[-CONTEXT_STEPS:], numbers.start + filled])

    def _proposal(self, found: Candidate, now_s: float, swung_s: float) -> Proposal:
        if (points := self.points) is not None:
            span = max(found.start, found.step - CONTEXT_STEPS), found.step
            points = points[slice(*np.searchsorted(self._numbers, span, "right"))]
        return Proposal(found, self._track, now_s, swung_s, points)

    def _latest_s(self, now_s: float) -> float:
        return max(now_s, self._track.start_s + self._steps.now_s)


class Decider:
    """Makes one event of each gesture that is confident enough, and within the model's reach."""

    def __init__(self, model: Model, threshold: float) -> None:
        self._card, self._threshold = model.card, threshold
        self._triggers: dict[int, tuple[Track, Trigger]] = {}
        self._last: Event | None = None
        self.objection: str | None = None  # why an event was last withheld

    def events(self, proposals: Iterable[Proposal]) -> list[Event]:
        return [event for proposal in proposals if (event := self.push(proposal))]

    def push(self, proposal: Proposal) -> Event | None:
        found, track, now_s, swung_s, points = proposal
        if (event := self._trigger(track).push(found, now_s)) is None:
            return None
        reach = self._card.reach
        if reach and points is not None and (objection := reach.objection(places_m(points))):
            self.objection = objection
            return None
        # An arm that swings fast may be tracked at the elbow too, and seem to be two hands.
        last, self._last = self._last, event
        is_twin = last and last.hand != event.hand and last.gesture == event.gesture
        return None if last and is_twin and event.start_s < min(last.end_s, swung_s) else event

    def _trigger(self, track: Track) -> Trigger:
        card, (_, hand, start_s) = self._card, track
        if hand not in self._triggers or self._triggers[hand][0] != track:
            trigger = Trigger(self._threshold, card.calibration, card.step_s, hand, start_s)
            self._triggers[hand] = track, trigger
        return self._triggers[hand][1]
