"""Whether a data set and a model belong together: their features, radars, labels and distances."""

import logging
from collections import Counter
from collections.abc import Iterable, Iterator

from mmgesture.arrays import Floats
from mmgesture.datasets.store import Dataset, Take
from mmgesture.datasets.takes import features_during
from mmgesture.errors import InputError, concerning
from mmgesture.features.recipes import places_m
from mmgesture.radar.segments import NONE, folded
from mmgesture.recognition.model import Model
from mmgesture.recognition.reach import Reach, has_height

log = logging.getLogger(__name__)

_SAMPLED_RECORDINGS = 40
_NOTABLE_SHARE = 0.05


def suited(dataset: Dataset, model: Model) -> Dataset:
    """With its labels spelt as the model spells them, or the reason why it does not suit."""
    card = model.card
    if dataset.recipe != card.recipe:
        raise InputError(
            f"{dataset.path}: holds other features ({dataset.recipe.kind}) than {model.name} takes "
            f"({card.recipe.kind}), or another grid. Import it with the model's --features."
        )
    for resolution in {item.resolution for item in dataset.recordings}:
        model.check_fit(resolution)
    if card.reach and card.reach.needs_height:
        clouds = [places_m(take.features.maps) for take in _sample(dataset)]
        with concerning(dataset.path):
            model.check_height(any(map(has_height, clouds)) or not any(map(len, clouds)))
    if card.recipe.kind == "micro-doppler":
        for radars in {take.features.maps.shape[1] for take in _sample(dataset)}:
            with concerning(dataset.path):
                model.check_radars(radars)
    spellings = {NONE: NONE} | {folded(label): label for label in card.labels}
    strange = [label for label in dataset.labels if label not in card.labels]
    return dataset.renamed({x: spellings.setdefault(folded(x), x) for x in strange})


def unknown_labels(dataset: Dataset, model: Model) -> dict[str, int]:
    """How many clips have each label that the model lacks."""
    counts = Counter(x.gesture for item in dataset.recordings for x in item.segments)
    if (gestures := counts.keys() - {NONE}) and gestures.isdisjoint(model.card.labels):
        raise InputError(
            f"{dataset.path}: has none of the gestures of {model.name} "
            f"({', '.join(model.card.labels)}). Rename its folders, or train a model on it."
        )
    return {label: counts[label] for label in sorted(counts) if label not in model.card.labels}


def reach_of(dataset: Dataset) -> Reach | None:
    """That of a model that learns from it."""
    is_points = dataset.recipe.kind == "points"
    return Reach.of(_gesture_points(map(dataset.take, dataset.recordings))) if is_points else None


def _gesture_points(takes: Iterable[Take]) -> Iterator[Floats]:
    """(point, xyz) of each gesture."""
    for take in takes:
        yield from (places_m(features_during(take, x).maps) for x in take.recording.gestures)


def warn_of_reach(dataset: Dataset, model: Model) -> None:
    if reach := model.card.reach:
        performed = dataset.subset(item for item in dataset.recordings if item.gestures)
        verdicts = list(map(reach.objection, _gesture_points(_sample(performed))))
        if len(objections := list(filter(None, verdicts))) > _NOTABLE_SHARE * len(verdicts):
            log.warning(
                "%s: about %.0f%% of its gestures are out of reach of %s: %s",
                *(dataset.path, 100 * len(objections) / len(verdicts), model.name, objections[0]),
            )


def _sample(dataset: Dataset) -> Iterator[Take]:
    every = max(len(dataset.recordings) // _SAMPLED_RECORDINGS, 1)
    return map(dataset.take, dataset.recordings[::every])
