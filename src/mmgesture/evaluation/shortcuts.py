"""Streams on which a model fails if it has learned to fire after silence, or at one distance."""

from collections.abc import Iterator, Sequence

import numpy as np

from mmgesture.datasets import mixing
from mmgesture.datasets.store import Dataset, Recording, Take
from mmgesture.features.recipes import Features
from mmgesture.features.timeline import joined
from mmgesture.radar.segments import Segment

BURST_S, _PAUSE_S = 1.5, 3.0
_MOST_SPLICES = 1000
_SAMPLED_RECORDINGS = 40


def bursts(dataset: Dataset, backgrounds: Sequence[Recording]) -> Iterator[Take]:
    """Every BURST_S of other movement, between silences, at the distance of some gesture."""
    performed = [item for item in dataset.recordings if item.gestures]
    sampled = performed[:: max(len(performed) // _SAMPLED_RECORDINGS, 1)]
    distances = [mixing.distance(dataset.features(item)) for item in sampled] or [np.nan]
    rng = np.random.default_rng(0)
    for recording in backgrounds:
        features = dataset.features(recording)
        length, pause = (round(x / recording.frame_period_s) for x in (BURST_S, _PAUSE_S))
        for first in range(0, recording.frames - length + 1, max(length, 1)):
            burst = Features(*(array[first : first + length] for array in features))
            if not mixing.is_silent(burst).all():
                burst = mixing.moved_to(burst, rng.choice(distances))
                quiet = Features(*(np.zeros((pause, *x.shape[1:]), x.dtype) for x in burst))
                yield _joined(recording, [quiet, burst, quiet], ())


def splices(dataset: Dataset, backgrounds: Sequence[Recording]) -> Iterator[Take]:
    """Gestures with other movement straight before and after them, at their own distance."""
    others = [dataset.take(item) for item in backgrounds[:_SAMPLED_RECORDINGS]]
    rng = np.random.default_rng(0)
    share = _MOST_SPLICES / max(sum(len(item.gestures) for item in dataset.recordings), 1)
    for recording in dataset.recordings:
        period_s = recording.frame_period_s
        alike = [x for x in others if np.isclose(x.recording.frame_period_s, period_s, rtol=0.1)]
        if not (alike and (chosen := [x for x in recording.gestures if rng.random() < share])):
            continue
        features, pause = dataset.features(recording), round(_PAUSE_S / period_s)
        for item in chosen:
            frames = slice(round(item.start_s / period_s), round(item.end_s / period_s))
            gesture = Features(*(array[frames] for array in features))
            if not len(gesture.maps):
                continue
            other = alike[rng.integers(len(alike))]
            places = rng.integers(other.recording.frames) + np.arange(2 * pause)
            around = Features(*(x.take(places, axis=0, mode="wrap") for x in other.features))
            around = mixing.moved_to(around, mixing.distance(gesture))
            before, after = map(Features, *(np.split(array, 2) for array in around), strict=False)
            span_s = pause * period_s, (pause + len(gesture.maps)) * period_s
            yield _joined(recording, [before, gesture, after], (Segment(item.gesture, *span_s),))


def _joined(like: Recording, parts: Sequence[Features], segments: tuple[Segment, ...]) -> Take:
    features = joined(parts)
    changes = {"frames": len(features.maps), "segments": segments}
    return Take(like.model_copy(update=changes), features)
