"""From a stream of embeddings to one event for each gesture."""

from collections import deque
from dataclasses import dataclass

import numpy as np

from mmgesture.arrays import Floats
from mmgesture.features.timeline import CONTEXT_STEPS
from mmgesture.recognition.model import Model

_AGREEING_STEPS = 3  # a gesture stays due for over five steps, and a slip seldom lasts two
_LEAST_GAP_STEPS = 4  # between the ends of two gestures
_MOST_OVERLAP = 0.4  # the share of a gesture that may seem to lie within the one before


@dataclass(frozen=True)
class Event:
    """Times are in seconds from the first frame."""

    gesture: str
    confidence: float
    hand: int
    start_s: float
    end_s: float
    detected_s: float  # when it was decided


class Spotter:
    def __init__(self, model: Model, threshold: float, hand: int = 0, start_s: float = 0.0) -> None:
        """`start_s` is when its first step begins."""
        self.start_s = start_s
        self._model, self._threshold, self._hand = model, threshold, hand
        self._history = np.zeros((CONTEXT_STEPS, model.embedding_size), np.float32)
        self._recent = deque([0.0] * _AGREEING_STEPS, _AGREEING_STEPS)
        self._last_end = -np.inf

    def push(self, embedding: Floats, step: int, now_s: float) -> Event | None:
        """`step` counts steps up to this one's end. `now_s` is how far the frames have come."""
        model = self._model
        self._history[:-1] = self._history[1:]
        self._history[-1] = embedding
        spotting = model.spot(self._history)
        self._recent.append(spotting.probability)
        duration = max(spotting.duration_steps, 1)
        end = step - max(spotting.since_end_steps, 0)
        is_new = end - self._last_end > max(_LEAST_GAP_STEPS, (1 - _MOST_OVERLAP) * duration)
        if sum(self._recent) < self._threshold * _AGREEING_STEPS or not is_new:
            return None
        # The classifier may not answer `none`: only the spotter sees that a stroke was a return.
        gesture, score = model.classify(self._history, since_start_steps=step - end + duration)
        confidence = spotting.probability * score
        if confidence < self._threshold:
            return None
        self._last_end = end
        start_s, end_s = np.clip(
            self.start_s + np.array([end - duration, end]) * model.card.step_s, 0, now_s
        )
        return Event(gesture, confidence, self._hand, float(start_s), float(end_s), now_s)
