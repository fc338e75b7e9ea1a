"""What a new model keeps of its training data, so that it can be adapted without it."""

import itertools

import numpy as np
import torch

from mmgesture.learning.batches import Batcher
from mmgesture.learning.pipeline import Pipeline
from mmgesture.recognition.lessons import Memory

_CLIPS, _REHEARSAL_STEPS, _MOST_BATCHES = 550, 3000, 40


@torch.no_grad()
def remember(pipeline: Pipeline, batcher: Batcher, classes: int) -> Memory:
    pipeline.eval()
    described, labels, streams = [], [], []
    batches = batcher.batches(np.random.default_rng(0), augmented=False)
    for batch in itertools.islice(batches, min(batcher.batches_per_pass + 1, _MOST_BATCHES)):
        embeddings, given = pipeline.embed(batch)
        windows = embeddings[given["windows"]]
        described.append(pipeline.network.describe(windows).cpu().numpy())
        labels.append(batch.labels)
        # Without most of the silence, where one embedding stands for many steps.
        is_fresh = batch.timeline != np.roll(batch.timeline, 8)
        streams.append(embeddings.cpu().numpy()[batch.timeline[is_fresh]])
    every = np.concatenate(labels)
    quota = max(_CLIPS // classes, 8)
    chosen = np.concatenate([np.flatnonzero(every == label)[:quota] for label in range(classes)])
    rehearsal = np.concatenate(streams)[:_REHEARSAL_STEPS]
    descriptions = np.concatenate(described)[chosen]
    return Memory(descriptions, every[chosen], np.zeros(len(chosen), bool), rehearsal)
