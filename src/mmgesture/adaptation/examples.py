"""A user's examples, as a model's embeddings."""

import math
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from mmgesture.arrays import Floats
from mmgesture.datasets.store import Dataset, Recording, Take
from mmgesture.evaluation.steps import embed
from mmgesture.features.timeline import WINDOW_STEPS
from mmgesture.radar.segments import NONE, Segment
from mmgesture.recognition.model import Model

MOST_EXAMPLES = 20  # of each label; more add little
_MOST_STRETCHES = 1000  # of one recording, to choose from
_PACES = (1.0, 0.85, 1.18)
_BEFORE_STEPS, _AFTER_STEPS, _LONGEST_STEPS = 20, 14, 4 * WINDOW_STEPS


class Example(NamedTuple):
    """Times count steps."""

    label: str
    embeddings: Floats
    start: float
    end: float
    gestures: Floats  # (gesture, start or end): all those of its recording


def choose(dataset: Dataset, step_s: float) -> list[tuple[Recording, Segment]]:
    """Spread over the data set. A recording without labels gives stretches of `none`."""
    groups = defaultdict(list)
    for recording in dataset.recordings:
        length_s, duration_s = _LONGEST_STEPS * step_s, recording.duration_s
        apart_s = length_s * math.ceil(duration_s / length_s / _MOST_STRETCHES)
        starts_s = np.arange(0, duration_s, apart_s).tolist()
        stretches = [Segment(NONE, x, min(x + length_s, duration_s)) for x in starts_s]
        for segment in recording.segments if recording.gestures else stretches:
            groups[segment.gesture].append((recording, segment))
    return [
        group[number]
        for group in groups.values()
        for number in np.unique(np.linspace(0, len(group) - 1, MOST_EXAMPLES).round().astype(int))
    ]


def played(take: Take, segment: Segment, model: Model) -> Iterator[Example]:
    """At three paces, since nobody repeats a gesture exactly."""
    recording = take.recording
    spans_s = np.reshape([(item.start_s, item.end_s) for item in recording.gestures], (-1, 2))
    for faster in _PACES[: 1 if segment.gesture == NONE else None]:
        step_s = model.card.step_s * faster
        length = min((segment.end_s - segment.start_s) / step_s, _LONGEST_STEPS)
        end = int(length) + _BEFORE_STEPS
        edges_s = segment.end_s + np.arange(-end, _AFTER_STEPS + 1) * step_s
        embeddings = embed(model, take, edges_s)
        if faster != 1 and len(inside := np.flatnonzero(embeddings.any(axis=1))):
            # In a stream there is rest, and not nothing, beyond a clip's ends.
            embeddings = embeddings[np.clip(np.arange(len(embeddings)), inside[0], inside[-1])]
        gestures = (spans_s - edges_s[0]) / step_s
        yield Example(segment.gesture, embeddings, end - length, end, gestures)
