"""Stored features through a model, as the recogniser would take them."""

import math
from collections.abc import Iterator

import numpy as np

from mmgesture.arrays import Floats, Indices
from mmgesture.datasets.store import Dataset, Take
from mmgesture.errors import InputError
from mmgesture.features.recipes import Features
from mmgesture.features.timeline import (
    CLIP_DELAY_STEPS,
    ENCODER_STEPS,
    WINDOW_STEPS,
    resample,
    with_lead_in,
)
from mmgesture.radar.segments import Segment
from mmgesture.recognition.model import Model, person_digest

_STEPS_AT_ONCE = 48


def check_suited(dataset: Dataset, model: Model) -> None:
    if dataset.recipe != model.card.recipe:
        raise InputError(
            f"{dataset.path}: holds other features ({dataset.recipe.kind}) than {model.name} takes "
            f"({model.card.recipe.kind}), or another grid. Import it with the model's --features."
        )
    for resolution in {item.resolution for item in dataset.recordings}:
        model.check_fit(resolution)


def split_of(dataset: Dataset, model: Model) -> str:
    """In words, whether the model has met these people."""
    lessons = [model.card.trained_on, *model.card.adapted_to]
    alike = [item for item in lessons if item.origin == dataset.origin]
    if alike and not (dataset.people and all(item.people for item in alike)):
        return "people not known, so the clips may overlap with training"
    met = {person for item in alike for person in item.people}
    if seen := set(map(person_digest, dataset.people)) & met:
        return f"{len(seen)} of {len(dataset.people)} people were in training"
    return "people not in training"


def steps_of(take: Take, step_s: float) -> Iterator[tuple[range, Features]]:
    """All steps of a recording, some at a time, with their numbers."""
    frame_edges_s = take.recording.frame_edges_s
    count = math.ceil(take.recording.duration_s / step_s - 1e-9)
    for first in range(0, count, _STEPS_AT_ONCE):
        last = min(first + _STEPS_AT_ONCE, count)
        edges_s = np.arange(first, last + 1) * step_s
        yield range(first + 1, last + 1), resample(take.features, frame_edges_s, edges_s)


def steps_between(take: Take, edges_s: Floats) -> tuple[Indices, Features | None]:
    """Which of these steps lie within the recording, and those, after the encoder's history."""
    duration_s = take.recording.duration_s
    inside = np.flatnonzero((edges_s[1:] > 1e-9) & (edges_s[:-1] < duration_s - 1e-9))
    if not len(inside):
        return inside, None
    within_s = edges_s[inside[0] : inside[-1] + 2]
    return inside, with_lead_in(resample(take.features, take.recording.frame_edges_s, within_s))


def embed(model: Model, take: Take, edges_s: Floats) -> Floats:
    """(step, embedding) for the steps between these edges, with zeros outside the recording."""
    embeddings = np.zeros((len(edges_s) - 1, model.embedding_size), np.float32)
    inside, steps = steps_between(take, edges_s)
    if steps:
        embeddings[inside] = model.encode(steps)
    return embeddings


def window_edges_s(
    segment: Segment, step_s: float, delay: float = CLIP_DELAY_STEPS
) -> tuple[Floats, float]:
    """Of the steps that the recogniser would classify, had it spotted this segment, and how many
    steps before their end it began.
    """
    edges_s = segment.end_s + (np.arange(-WINDOW_STEPS - ENCODER_STEPS, 1) + delay) * step_s
    return edges_s, (edges_s[-1] - segment.start_s) / step_s


def window_of(
    model: Model, take: Take, segment: Segment, faster: float = 1.0, delay: float = CLIP_DELAY_STEPS
) -> tuple[Floats, float]:
    """As `window_edges_s`, with embeddings for edges. `faster` plays it at another pace."""
    edges_s, since_start_steps = window_edges_s(segment, model.card.step_s * faster, delay)
    return embed(model, take, edges_s), since_start_steps
