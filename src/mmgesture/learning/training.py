"""From a data set to a model."""

from typing import Any

from mmgesture.datasets.store import Dataset
from mmgesture.features.timeline import agreeing_steps
from mmgesture.learning.export import export_graphs
from mmgesture.learning.fitting import fit
from mmgesture.radar.resolution import HAND_LIMITS, Resolution
from mmgesture.recognition.confidence import check_threshold, confidence
from mmgesture.recognition.lessons import Lessons
from mmgesture.recognition.model import Model, ModelCard

# The least evidence for an event by default. Calibration says how often that much is right.
_OPERATING_POINT = 0.35, 0.5


def train(dataset: Dataset, *, threshold: float | None = None, **options: Any) -> Model:
    """`options` are those of `fit`."""
    check_threshold(threshold)
    fitted = fit(dataset, spots=True, **options)
    usual = max(round(confidence(*_OPERATING_POINT, fitted.calibration), 2), 0.05)
    resolutions = [item.resolution for item in dataset.recordings if item.resolution]
    card = ModelCard(
        labels=tuple(fitted.labels),
        recipe=dataset.recipe,
        step_s=fitted.step_s,
        threshold=threshold or usual,
        calibration=fitted.calibration,
        agreeing_steps=agreeing_steps(fitted.step_s),
        limits=Resolution.coarsest([HAND_LIMITS, *resolutions]) if resolutions else None,
        trained_on=fitted.trained_on,
    )
    return Model(card, export_graphs(fitted.pipeline, fitted.shape), Lessons(fitted.memory))
