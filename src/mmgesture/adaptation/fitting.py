"""Lessons from examples, by kernel regression on the classifier's descriptions."""

from collections.abc import Sequence

import numpy as np
from scipy import linalg

from mmgesture.adaptation.examples import Example
from mmgesture.arrays import Floats, Mask
from mmgesture.features.timeline import CONTEXT_STEPS, due_steps
from mmgesture.recognition.lessons import Cue, Memory, Naming, nearness, overruled
from mmgesture.recognition.model import Model

_AXES, _SHRINKAGE = 256, 0.1
_NAMING_REACH, _CUE_REACH = 0.2, 0.5  # kernels' widths, as 1 / the squared spread within a label
_TRUST, _TRUST_IN_TAUGHT = 30.0, 300.0
_NEW_LABEL_SCALE = 0.9  # a stranger's other gestures also resemble their examples
_MOST_CENTRES = 400
_CUE_PRIOR = 0.002


def whitening(memory: Memory) -> Floats:
    """A projection in which clips of one label lie about 1 from their mean, in any direction."""
    values = memory.descriptions.astype(float)
    spread = values.std(axis=0) + 1e-3
    axes = np.linalg.svd((values - values.mean(axis=0)) / spread, full_matrices=False)[2]
    onto = axes[:_AXES].T / spread[:, None]
    within = values @ onto
    for label in np.unique(memory.labels):
        within[memory.labels == label] -= within[memory.labels == label].mean(axis=0)
    variances, turn = np.linalg.eigh(within.T @ within / len(within))
    turn /= np.sqrt((1 - _SHRINKAGE) * variances + _SHRINKAGE * variances.mean() + 1e-9)
    return np.asarray(onto @ turn / np.sqrt(np.sum((within @ turn) ** 2) / len(within) + 1e-9))


def fit_naming(memory: Memory, projection: Floats, classes: int) -> Naming:
    projection = projection * _NAMING_REACH**0.5
    centres = memory.descriptions @ projection
    doubt = 1 / np.where(memory.is_taught, _TRUST_IN_TAUGHT, _TRUST)
    system = nearness(centres, centres) + np.diag(doubt)
    weights = linalg.solve(system, np.eye(classes)[memory.labels], assume_a="pos")
    is_taught, was_trained = (
        np.isin(np.arange(classes), memory.labels[rows])
        for rows in (memory.is_taught, ~memory.is_taught)
    )
    weights[:, ~was_trained] *= _NEW_LABEL_SCALE
    return Naming(projection.astype("f4"), centres.astype("f4"), weights.astype("f4"), is_taught)


def fit_cue(
    model: Model, examples: Sequence[Example], rehearsal: Floats, projection: Floats
) -> Cue | None:
    """None if the spotter already finds the examples, and keeps quiet around them."""
    marks = [_marks(model, example) for example in examples]
    heard, due, scored, is_wrong, timing = map(np.concatenate, zip(*marks, strict=True))
    if not (wrong := np.flatnonzero(is_wrong)).size:
        return None
    durations = timing[is_wrong & due, 1]
    since_start = float(np.quantile(durations, 0.75)) + 2 if len(durations) else 16.0
    projection = projection * _CUE_REACH**0.5
    streams = [*(example.embeddings for example in examples), rehearsal]
    points = np.concatenate([_described(model, each, since_start) for each in streams]) @ projection
    wrong = wrong[:: len(wrong) // _MOST_CENTRES + 1]

    usual = _heard(model, rehearsal)
    heard, wanted = np.r_[heard, usual], np.r_[due, overruled(usual, 0)]
    counted = np.r_[scored, np.ones(len(usual))]
    near = nearness(points, points[wrong])
    prior = _CUE_PRIOR * (near[wrong] + 0.05 * np.eye(len(wrong)))
    weights = np.zeros(len(wrong))
    for _ in range(30):  # Newton's method, with a floor under the curvature to keep steps short
        now = overruled(heard, near @ weights)
        slope = near.T @ (counted * (now - wanted)) + prior @ weights
        bend = counted * np.maximum(now * (1 - now), 0.25 * np.abs(now - wanted))
        weights -= linalg.solve(near.T * bend @ near + prior, slope, assume_a="pos")
    parts = np.array(since_start), projection, points[wrong], weights, timing[wrong]
    return Cue(*(x.astype(np.float32) for x in parts))


def _marks(model: Model, example: Example) -> tuple[Floats, Mask, Mask, Mask, Floats]:
    """By step: the spotter's probability, the truth, whether that counts, and its mistakes."""
    heard = _heard(model, example.embeddings)
    due, scored, timing, which = due_steps(len(heard), example.gestures, model.card.agreeing_steps)
    is_own = due & np.isclose(example.gestures[which, 1], example.end) if due.any() else due
    is_missed = is_own.any() and heard[is_own].mean() < 0.7
    return heard, due, scored, (is_own & is_missed) | (scored & ~due & (heard > 0.3)), timing


def _heard(model: Model, embeddings: Floats) -> Floats:
    stream = np.pad(embeddings.astype(np.float32), [(CONTEXT_STEPS - 1, 0), (0, 0)])
    return np.array([seen.probability for seen in model.spot(stream)])


def _described(model: Model, embeddings: Floats, since_start_steps: float) -> Floats:
    histories = (embeddings[: last + 1] for last in range(len(embeddings)))
    return np.array([model.examine(history, since_start_steps)[1] for history in histories])
