"""How well a model names labelled clips."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from sklearn.metrics import confusion_matrix

from mmgesture.arrays import Indices
from mmgesture.datasets.store import Dataset, Progress, as_dataset, sort_people
from mmgesture.errors import InputError
from mmgesture.evaluation.fitness import suited, unknown_labels, warn_of_reach
from mmgesture.evaluation.overlap import split_of
from mmgesture.evaluation.steps import window_of
from mmgesture.radar.segments import NONE
from mmgesture.recognition.model import Model, as_model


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
    # For each label that the model lacks, how many clips were left out.
    unknown_labels: Mapping[str, int] = field(default_factory=dict)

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
            "unknown_labels": self.unknown_labels,
            "people": self.people,
            "labels": self.labels,
            "confusion": self.confusion.tolist(),
        }


def evaluate(
    dataset: str | Path | Dataset, model: str | Path | Model, *, progress: Progress | None = None
) -> ClipReport:
    """Clips of a label that the model lacks are left out, and the report counts them."""
    dataset = suited(as_dataset(dataset), model := as_model(model))
    unknown = unknown_labels(dataset, model)
    if dataset.clip_count == sum(unknown.values()):
        raise InputError(f"{dataset.path}: these recordings have no labels to name. Use --stream.")
    warn_of_reach(dataset, model)
    outcomes, allow_none = [], NONE in dataset.labels
    for done, recording in enumerate(dataset.recordings, start=1):
        take = dataset.take(recording)
        for item in (x for x in recording.segments if x.gesture not in unknown):
            window, steps = window_of(model, take, item)
            named, _ = model.classify(window, since_start_steps=steps, allow_none=allow_none)
            outcomes.append(Outcome(recording.person, item.gesture, named))
        if progress:
            progress(done, len(dataset.recordings))
    return ClipReport(tuple(outcomes), dataset.origin, split_of(dataset, model), unknown)
