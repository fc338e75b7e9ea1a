"""Making an event's confidence the chance that it is right, by Platt scaling."""

from collections.abc import Iterator

import numpy as np
from scipy import optimize, special

from mmgesture.arrays import Floats
from mmgesture.datasets.store import Dataset
from mmgesture.evaluation.spotting import proposals_of
from mmgesture.evaluation.streams import score_stream
from mmgesture.recognition.confidence import AGREEMENT, UNCALIBRATED, Calibration, evidence
from mmgesture.recognition.events import Decider
from mmgesture.recognition.model import Model

_THRESHOLDS = (0.05, 0.7, 0.9)  # at a higher one an event comes later, on other evidence
_PRIOR = 2.0  # holds the fit near no change, where there are few mistakes to learn from


def calibrate(model: Model, held_out: Dataset) -> Calibration:
    """From the recogniser's events, on recordings that the model was not trained on."""
    table = np.reshape(list(_verdicts(model, held_out)), (-1, 4))
    return fit_calibration(table[:, :3], table[:, 3], 1 / len(_THRESHOLDS))


def _verdicts(model: Model, dataset: Dataset) -> Iterator[tuple[float, ...]]:
    """Each event's evidence, and whether it is right."""
    for take in map(dataset.take, dataset.recordings):
        # Fainter candidates count only under thresholds far below any default.
        proposals = proposals_of(take, model, AGREEMENT)
        for threshold in _THRESHOLDS:
            decider = Decider(model, threshold)
            fired = {event: x.candidate for x in proposals if (event := decider.push(x))}
            for event, is_right in score_stream(take.recording.gestures, list(fired)).verdicts:
                yield *evidence(fired[event].probability, fired[event].agreement), is_right


def fit_calibration(evidences: Floats, is_right: Floats, weight: float = 1.0) -> Calibration:
    """Logistic regression."""

    def loss(weights: Floats) -> float:
        surprise = -special.log_expit(evidences @ weights * (2 * is_right - 1)).sum()
        return float(weight * surprise + _PRIOR / 2 * np.sum((weights - UNCALIBRATED) ** 2))

    bounds = [(0.1, None), (0, None), (None, None)]
    one, two, three = optimize.minimize(loss, UNCALIBRATED, bounds=bounds).x.round(3).tolist()
    return one, two, three
