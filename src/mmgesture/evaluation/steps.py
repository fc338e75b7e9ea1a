"""Stored features through a model, as the recogniser would take them."""

import numpy as np

from mmgesture.arrays import Floats, Indices
from mmgesture.datasets.store import Take
from mmgesture.features.recipes import Features
from mmgesture.features.timeline import (
    CLIP_DELAY_STEPS,
    ENCODER_STEPS,
    WINDOW_STEPS,
    resample,
    with_lead_in,
)
from mmgesture.radar.segments import Segment
from mmgesture.recognition.model import Model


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
