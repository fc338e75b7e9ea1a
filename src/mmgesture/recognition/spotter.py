"""From a stream of steps to one event for each gesture."""

from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from mmgesture.arrays import Floats
from mmgesture.features.recipes import Features
from mmgesture.features.timeline import (
    CONTEXT_STEPS,
    ENCODER_STEPS,
    LATEST_STEPS,
    joined,
    with_lead_in,
)
from mmgesture.recognition.confidence import AGREEMENT, Calibration, confidence
from mmgesture.recognition.model import Model, Spotting, best_label

_LEAST_GAP_STEPS = 4  # between the ends of two gestures
_MOST_OVERLAP = 0.25  # the share of a gesture that may seem to lie within the one before


@dataclass(frozen=True)
class Event:
    """Times are in seconds from the first frame."""

    gesture: str
    confidence: float
    hand: int
    start_s: float
    end_s: float
    detected_s: float  # when it was decided


class Candidate(NamedTuple):
    """A step at which a gesture may be due. Times count steps."""

    step: int
    start: float
    end: float
    gesture: str
    probability: float  # that a gesture is due, and that it is this one
    agreement: float

    @classmethod
    def of(cls, step: int, seen: Spotting, agreement: float, gesture: str, score: float) -> Self:
        start, end = step - seen.since_start_steps, step - max(seen.since_end_steps, 0)
        return cls(step, start, end, gesture, seen.probability * score, float(agreement))


class Spotter:
    """Runs a model's networks over one hand's steps. No lower `threshold` may be used after it.

    Steps may come singly or many at once, which is faster and gives the same candidates.
    """

    def __init__(self, model: Model, threshold: float) -> None:
        self._model, self._least = model, min(threshold, AGREEMENT)
        self._steps: Features | None = None
        self._history = np.zeros((CONTEXT_STEPS - 1, model.embedding_size), np.float32)
        self._recent = deque([0.0] * model.card.agreeing_steps, model.card.agreeing_steps)
        self._step = 0
        self.chances = np.zeros(len(model.card.labels))  # that each label is due, to show

    def push(self, numbers: Sequence[int], steps: Features) -> list[Candidate | None]:
        """A step's number counts steps up to its end."""
        steps = joined([self._steps, steps]) if self._steps else with_lead_in(steps)
        self._steps = Features(*(array[1 - ENCODER_STEPS :] for array in steps))
        return self._push_embeddings(numbers, self._model.encode(steps))

    def finish(self) -> list[Candidate | None]:
        """For as long after the stream's end as a gesture may be due."""
        silence = np.zeros_like(self._history[: int(LATEST_STEPS)])
        return self._push_embeddings(range(self._step + 1, self._step + 1 + len(silence)), silence)

    def _push_embeddings(self, numbers: Sequence[int], new: Floats) -> list[Candidate | None]:
        embeddings = np.concatenate([self._history, new])
        self._history, self._step = embeddings[len(new) :], numbers[-1]
        spotted = enumerate(zip(numbers, self._model.spot(embeddings), strict=True), CONTEXT_STEPS)
        return [self._candidate(*each, embeddings[:stop]) for stop, each in spotted]

    def _candidate(self, step: int, seen: Spotting, embeddings: Floats) -> Candidate | None:
        self._recent.append(seen.probability)
        if (agreement := sum(self._recent) / len(self._recent)) < self._least:
            self.chances = np.zeros(len(self.chances))
            return None
        # The classifier may not answer `none`: only the spotter sees that a stroke was a return.
        scores = self._model.scores(embeddings, seen.since_start_steps)
        self.chances = seen.probability * scores.astype(float)
        return Candidate.of(step, seen, agreement, *best_label(scores, self._model.card.labels))


@dataclass
class Trigger:
    """Makes an event of each gesture's first candidate that is confident enough."""

    threshold: float
    calibration: Calibration
    step_s: float
    hand: int = 0
    start_s: float = 0.0  # when the first step begins
    _last_end: float = -np.inf

    def push(self, found: Candidate | None, now_s: float) -> Event | None:
        """`now_s` is how far the frames have come."""
        if found is None or found.agreement < min(self.threshold, AGREEMENT):
            return None
        apart = max(_LEAST_GAP_STEPS, (1 - _MOST_OVERLAP) * (found.end - found.start))
        sure = confidence(found.probability, found.agreement, self.calibration)
        if found.end - self._last_end <= apart or sure < self.threshold:
            return None
        self._last_end = found.end
        start_s, end_s = (
            min(max(self.start_s + x * self.step_s, 0.0), now_s) for x in (found.start, found.end)
        )
        return Event(found.gesture, sure, self.hand, start_s, end_s, now_s)
