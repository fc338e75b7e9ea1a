"""Naming clips as `evaluate` does, but in PyTorch, which spares a comparison the exports."""

import time

import numpy as np
import torch
from threadpoolctl import threadpool_limits

from mmgesture.datasets.store import Dataset, Take
from mmgesture.evaluation.steps import steps_between, window_edges_s
from mmgesture.features.timeline import window
from mmgesture.learning.fitting import Fitted
from mmgesture.radar.segments import NONE, Segment
from mmgesture.recognition.model import best_label


@torch.no_grad()
def name_clips(fitted: Fitted, dataset: Dataset) -> tuple[list[str], float]:
    """Each clip's name, and the median seconds that one thread took over a clip."""
    names, spent_s, allow_none = [], [], NONE in dataset.labels
    with threadpool_limits(1):
        for take in map(dataset.take, dataset.recordings):
            for segment in take.recording.segments:
                began_s = time.perf_counter()
                scores = _scores(fitted, take, segment).numpy()
                spent_s.append(time.perf_counter() - began_s)
                names.append(best_label(scores, fitted.labels, allow_none=allow_none)[0])
    return names, float(np.median(spent_s))


def _scores(fitted: Fitted, take: Take, segment: Segment) -> torch.Tensor:
    edges_s, since_start_steps = window_edges_s(segment, fitted.step_s)
    embeddings = np.zeros((len(edges_s) - 1, fitted.pipeline.network.embedding_size), np.float32)
    inside, steps = steps_between(take, edges_s)
    if steps:
        embeddings[inside] = fitted.pipeline.encode(*map(torch.from_numpy, steps)).numpy()
    return fitted.pipeline.vote(torch.from_numpy(window(embeddings, since_start_steps))[None])[0]
