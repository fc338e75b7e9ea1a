"""Making an event's confidence the chance that it is right, from people who are held out."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np
import torch
from scipy import optimize, special

from mmgesture.arrays import Floats
from mmgesture.evaluation.streams import score_stream
from mmgesture.features.timeline import WINDOW_STEPS, window_steps
from mmgesture.learning.batches import Batch
from mmgesture.learning.pipeline import Pipeline
from mmgesture.radar.segments import Segment
from mmgesture.recognition.confidence import AGREEMENT, UNCALIBRATED, Calibration, evidence
from mmgesture.recognition.model import Spotting, best_label
from mmgesture.recognition.spotter import Candidate, Trigger

_THRESHOLDS = (0.05, 0.7, 0.9)  # at a higher one an event comes later, on other evidence
_PRIOR = 2.0  # holds the fit near no change, where there are few mistakes to learn from


def calibrate(
    pipeline: Pipeline, batches: Iterable[Batch], labels: Sequence[str], agreeing: int
) -> Calibration:
    rows = []
    for batch in batches:
        candidates = list(_candidates(pipeline.eval(), batch, labels, agreeing))
        truth = [Segment(labels[int(n)] if n >= 0 else "", *span) for n, *span in batch.spans]
        for threshold in _THRESHOLDS:
            trigger = Trigger(threshold, UNCALIBRATED, step_s=1)
            fired = {event: x for x in candidates if (event := trigger.push(x, x.step))}
            score = score_stream(truth, list(fired))
            verdicts = [(event, False) for event in score.false_events]
            verdicts += [
                (event, event.gesture == match.truth.gesture and not order)
                for match in score.matches
                for order, event in enumerate(match.events)
                if match.truth.gesture
            ]
            rows += [(*evidence(fired[x].probability, fired[x].agreement), y) for x, y in verdicts]
    table = np.reshape(rows, (-1, 4))
    return fit_calibration(table[:, :3], table[:, 3], 1 / len(_THRESHOLDS))


def fit_calibration(evidences: Floats, is_right: Floats, weight: float = 1.0) -> Calibration:
    """Logistic regression."""

    def loss(weights: Floats) -> float:
        surprise = -special.log_expit(evidences @ weights * (2 * is_right - 1)).sum()
        return float(weight * surprise + _PRIOR / 2 * np.sum((weights - UNCALIBRATED) ** 2))

    bounds = [(0.1, None), (0, None), (None, None)]
    one, two, three = optimize.minimize(loss, UNCALIBRATED, bounds=bounds).x.round(3).tolist()
    return one, two, three


@torch.no_grad()
def _candidates(
    pipeline: Pipeline, batch: Batch, labels: Sequence[str], agreeing: int
) -> Iterator[Candidate]:
    """Those of a `Spotter`, for all of a batch's steps at once."""
    embeddings, given = pipeline.embed(batch)
    timeline = embeddings[given["timeline"]]
    spotted = pipeline.spot(timeline).cpu().numpy()
    agreement = np.convolve(spotted[:, 0], np.ones(agreeing) / agreeing)[: len(spotted)]
    places = [n for n in np.flatnonzero(agreement >= AGREEMENT).tolist() if n >= WINDOW_STEPS]
    spottings = [Spotting(*spotted[place].tolist()) for place in places]
    windows = timeline.new_zeros(len(places) + 1, WINDOW_STEPS, timeline.shape[1])
    for window, place, spotting in zip(windows, places, spottings, strict=False):
        kept = window_steps(spotting.since_start_steps)
        window[-kept:] = timeline[place + 1 - kept : place + 1]
    scores = pipeline.vote(windows).cpu().numpy()
    for place, spotting, row in zip(places, spottings, scores, strict=False):
        yield Candidate.of(place + 1, spotting, agreement[place], *best_label(row, labels))
