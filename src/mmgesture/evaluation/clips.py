"""How well a model names labelled clips."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from sklearn.metrics import confusion_matrix

from mmgesture.arrays import Indices
from mmgesture.datasets.store import Dataset, Progress, Recording, sort_people
from mmgesture.errors import InputError
from mmgesture.features.recipes import Features
from mmgesture.features.timeline import (
    CLIP_DELAY_STEPS,
    ENCODER_STEPS,
    WINDOW_STEPS,
    resample,
    with_lead_in,
)
from mmgesture.radar.segments import NONE, Segment
from mmgesture.recognition.model import Model, person_digest


class Outcome(NamedTuple):
    person: str | None
    truth: str
    predicted: str


def _accuracy(outcomes: Iterable[Outcome]) -> float:
    return float(np.mean([item.truth == item.predicted for item in outcomes]))


@dataclass(frozen=True)
class ClipReport:
    outcomes: tuple[Outcome, ...]
    origin: str  # real or simulated
    split: str  # how these clips were kept apart from training, if they were

    @property
    def accuracy(self) -> float:
        return _accuracy(self.outcomes)

    @property
    def labels(self) -> list[str]:
        return sorted({name for item in self.outcomes for name in (item.truth, item.predicted)})

    @property
    def confusion(self) -> Indices:
        """Counts over (true label, predicted label)."""
        _, truth, predicted = zip(*self.outcomes, strict=True)
        return np.asarray(confusion_matrix(truth, predicted, labels=self.labels))

    @property
    def people(self) -> dict[str, dict[str, float]]:
        groups: dict[str, list[Outcome]] = {}
        for item in self.outcomes:
            if item.person is not None:
                groups.setdefault(item.person, []).append(item)
        return {
            person: {"accuracy": _accuracy(groups[person]), "clips": len(groups[person])}
            for person in sort_people(groups)
        }

    def as_dict(self) -> dict[str, Any]:
        return {
            "accuracy": self.accuracy,
            "clips": len(self.outcomes),
            "data": self.origin,
            "split": self.split,
            "people": self.people,
            "labels": self.labels,
            "confusion": self.confusion.tolist(),
        }


def evaluate(dataset: Dataset, model: Model, *, progress: Progress | None = None) -> ClipReport:
    if dataset.recipe != model.card.recipe:
        raise InputError(
            f"{dataset.path}: holds other features ({dataset.recipe.kind}) than {model.name} takes "
            f"({model.card.recipe.kind}), or another grid. Import it with the model's --features."
        )
    if not set(dataset.labels) & set(model.card.labels):
        raise InputError(
            f"{dataset.path}: has none of the gestures of {model.name} "
            f"({', '.join(model.card.labels)}). Rename its folders, or train a model on it."
        )
    outcomes, allow_none = [], NONE in dataset.labels
    for done, recording in enumerate(dataset.recordings, start=1):
        model.check_fit(recording.resolution)
        features = dataset.features(recording)
        outcomes += [
            Outcome(
                recording.person, item.gesture, _name(model, recording, features, item, allow_none)
            )
            for item in recording.segments
        ]
        if progress:
            progress(done, len(dataset.recordings))
    return ClipReport(tuple(outcomes), dataset.origin, _split(dataset, model))


def _split(dataset: Dataset, model: Model) -> str:
    trained = model.card.trained_on
    if dataset.origin == trained.origin:
        if not (dataset.people and trained.people):
            return "people not known, so the clips may overlap with training"
        if seen := set(map(person_digest, dataset.people)) & set(trained.people):
            return f"{len(seen)} of {len(dataset.people)} people were in training"
    return "people not in training"


def _name(
    model: Model, recording: Recording, features: Features, segment: Segment, allow_none: bool
) -> str:
    """Classify the window that the recogniser would, had it spotted this segment."""
    step_s = model.card.step_s
    counts = np.arange(-WINDOW_STEPS - ENCODER_STEPS, 1) + CLIP_DELAY_STEPS
    edges_s = segment.end_s + counts * step_s
    inside = np.flatnonzero((edges_s[1:] > 1e-9) & (edges_s[:-1] < recording.duration_s - 1e-9))
    steps = resample(features, recording.frame_edges_s, edges_s[inside[0] : inside[-1] + 2])
    steps = with_lead_in(steps)
    embeddings = np.zeros((len(edges_s) - 1, model.embedding_size), np.float32)
    for first, position in enumerate(inside):
        history = slice(first, first + ENCODER_STEPS)
        embeddings[position] = model.encode(Features(steps.maps[history], steps.profile[history]))
    since_start = (edges_s[-1] - segment.start_s) / step_s
    return model.classify(embeddings, since_start_steps=since_start, allow_none=allow_none)[0]
