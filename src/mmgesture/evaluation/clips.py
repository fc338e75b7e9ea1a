"""How well a model names labelled clips."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from sklearn.metrics import confusion_matrix

from mmgesture.arrays import Indices
from mmgesture.datasets.store import Dataset, Progress, sort_people
from mmgesture.errors import InputError
from mmgesture.evaluation.steps import check_suited, split_of, window_of
from mmgesture.radar.segments import NONE
from mmgesture.recognition.model import Model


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


def check_labels(dataset: Dataset, model: Model) -> None:
    if set(dataset.labels) - {NONE} and not set(dataset.labels) & set(model.card.labels):
        raise InputError(
            f"{dataset.path}: has none of the gestures of {model.name} "
            f"({', '.join(model.card.labels)}). Rename its folders, or train a model on it."
        )


def evaluate(dataset: Dataset, model: Model, *, progress: Progress | None = None) -> ClipReport:
    check_suited(dataset, model)
    check_labels(dataset, model)
    if not dataset.clip_count:
        raise InputError(f"{dataset.path}: these recordings have no labels to name. Use --stream.")
    outcomes, allow_none = [], NONE in dataset.labels
    for done, recording in enumerate(dataset.recordings, start=1):
        take = dataset.take(recording)
        for item in recording.segments:
            window, steps = window_of(model, take, item)
            named, _ = model.classify(window, since_start_steps=steps, allow_none=allow_none)
            outcomes.append(Outcome(recording.person, item.gesture, named))
        if progress:
            progress(done, len(dataset.recordings))
    return ClipReport(tuple(outcomes), dataset.origin, split_of(dataset, model))
