"""From a data set to a model."""

import logging
from typing import Any

from mmgesture.datasets.store import Dataset
from mmgesture.evaluation.fitness import reach_of
from mmgesture.features.timeline import agreeing_steps
from mmgesture.learning.calibration import calibrate
from mmgesture.learning.export import export_graphs
from mmgesture.learning.fitting import fit
from mmgesture.radar.resolution import HAND_LIMITS, Resolution
from mmgesture.recognition.confidence import check_threshold, confidence
from mmgesture.recognition.lessons import Lessons
from mmgesture.recognition.model import Model, ModelCard

log = logging.getLogger(__name__)

# The least evidence for an event by default. Calibration says how often that much is right.
_OPERATING_POINT = 0.35, 0.5


def train(dataset: Dataset, *, threshold: float | None = None, **options: Any) -> Model:
    """`options` are those of `fit`."""
    check_threshold(threshold)
    fitted = fit(dataset, spots=True, **options)
    resolutions = [item.resolution for item in dataset.recordings if item.resolution]
    card = ModelCard(
        labels=tuple(fitted.labels),
        recipe=dataset.recipe,
        step_s=fitted.step_s,
        threshold=1.0,  # set below, once it is calibrated
        agreeing_steps=agreeing_steps(fitted.step_s),
        limits=Resolution.coarsest([HAND_LIMITS, *resolutions]) if resolutions else None,
        reach=reach_of(dataset),
        trained_on=fitted.trained_on,
    )
    model = Model(card, export_graphs(fitted.pipeline, fitted.shape), Lessons(fitted.memory))
    calibration = calibrate(model, fitted.held_out)
    if not fitted.held_out.recordings:
        log.warning("%s: has too few gestures to calibrate the confidence on.", dataset.path)
    usual = max(round(confidence(*_OPERATING_POINT, calibration), 2), 0.05)
    return model.with_card(calibration=calibration, threshold=threshold or usual)
