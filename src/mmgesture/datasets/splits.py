"""Dividing a data set. Splits are by person, because a person's own clips look alike."""

from collections import Counter
from typing import Literal, NamedTuple

import numpy as np
from sklearn.model_selection import StratifiedKFold, train_test_split

from mmgesture.datasets.store import Dataset, Recording
from mmgesture.errors import InputError

_FOLDS = 4
_VALIDATION_SHARE = 1 / 8  # a tenth of the whole, after a fifth has gone to testing
_MAX_VALIDATION_RECORDINGS = 300
_CALIBRATION_EVERY = 8
# Gestures. Fewer say nothing and are better trained on, and more add little to three weights.
_LEAST_TO_CALIBRATE, _ENOUGH_TO_CALIBRATE = 20, 500


class Split(NamedTuple):
    kept: Dataset
    held_out: Dataset


def _kind(recording: Recording) -> str:
    """What a random split keeps in proportion: a clip's gesture. Streams are all of one kind."""
    return recording.segments[0].gesture if len(recording.segments) == 1 else ""


def _kinds(dataset: Dataset, least: int) -> list[str]:
    kinds = list(map(_kind, dataset.recordings))
    if len(kinds) < 2:
        raise InputError(f"{dataset.path}: one recording cannot be split. Record more.")
    name, count = Counter(kinds).most_common()[-1]
    if count < least:
        lack = "one recording. Record more" if count == 1 else f"{count} clips. Use fewer folds"
        raise InputError(f"{dataset.path}: {name or 'continuous movement'} has only {lack}.")
    return kinds


def random_split(dataset: Dataset, share: float, seed: int) -> Split:
    """Hold out a share of the recordings of each gesture, whoever made them."""
    recordings, kinds = list(dataset.recordings), _kinds(dataset, 2)
    size = max(round(share * len(recordings)), len(set(kinds)))
    kept, held = train_test_split(recordings, test_size=size, stratify=kinds, random_state=seed)
    return Split(dataset.subset(kept), dataset.subset(held))


def random_folds(dataset: Dataset, folds: int, seed: int) -> list[Split]:
    """Leave out each recording once, whoever made it."""
    kinds = _kinds(dataset, folds)
    parts = StratifiedKFold(folds, shuffle=True, random_state=seed).split(kinds, kinds)
    return [
        Split(*(dataset.subset(dataset.recordings[n] for n in x) for x in two)) for two in parts
    ]


def validation_split(dataset: Dataset, seed: int, *, by_person: bool = True) -> Split:
    """Hold out an eighth of the people, or of the recordings where that would lose a gesture."""
    share = min(_VALIDATION_SHARE, _MAX_VALIDATION_RECORDINGS / len(dataset.recordings))
    performers = {item.person for item in dataset.recordings if item.gestures}
    if by_person and len(people := [name for name in dataset.people if name in performers]) > 1:
        count = max(round(share * len(people)), 1)
        chosen = np.random.default_rng(seed).choice(people, count, replace=False).tolist()
        kept = dataset.without_people(chosen)
        if kept.labels == dataset.labels:
            return Split(kept, dataset.of_people(chosen))
    return random_split(dataset, share, seed)


def calibration_split(dataset: Dataset, seed: int) -> Split:
    """Hold out up to an eighth of the recordings, whoever made them, or none of a small data set.

    These are never trained on, and a whole person would cost more accuracy than they do.
    """
    recordings, held = dataset.recordings, set()
    gestures = sum(len(item.gestures) for item in recordings)
    every = max(_CALIBRATION_EVERY, gestures // _ENOUGH_TO_CALIBRATE)
    counts: Counter[str] = Counter()
    for place in np.random.default_rng(seed).permutation(len(recordings)).tolist():
        counts[kind := _kind(recordings[place])] += 1
        if not counts[kind] % min(every, max(len(recordings), _CALIBRATION_EVERY)):
            held.add(place)
    kept = dataset.subset(item for place, item in enumerate(recordings) if place not in held)
    held_out = dataset.subset(recordings[place] for place in sorted(held))
    is_enough = sum(len(item.gestures) for item in held_out.recordings) >= _LEAST_TO_CALIBRATE
    if is_enough and kept.labels == dataset.labels:
        return Split(kept, held_out)
    return Split(dataset, dataset.subset([]))


def person_folds(dataset: Dataset, folds: int) -> list[Split]:
    """Leave out each group of people once. Groups are neighbours in `dataset.people`."""
    people = dataset.people
    if len(people) < 2:
        raise InputError(
            f"{dataset.path}: needs two or more known people to be split by person. Import it "
            "from SOURCE/PERSON/GESTURE/ folders, or use --by random."
        )
    groups = [group.tolist() for group in np.array_split(people, min(folds, len(people)))]
    return [Split(dataset.without_people(group), dataset.of_people(group)) for group in groups]


def testing_splits(
    dataset: Dataset, by: Literal["person", "random"] | None, folds: int | None, seed: int
) -> tuple[str, dict[str, Split]]:
    """The way of splitting in words, and each split by what it holds out."""
    by = by or ("person" if dataset.people else "random")
    if folds is not None and folds < 2:
        raise InputError(f"folds is {folds}, but must be 2 or more.")
    if by == "random" and folds:
        description = f"{folds} random folds, so the same people may be on both sides"
        parts = enumerate(random_folds(dataset, folds, seed), start=1)
        return description, {f"random fold {number} of {folds}": x for number, x in parts}
    if by == "random":
        description = "random 70/10/20, so the same people may be on both sides"
        return description, {"a random fifth": random_split(dataset, 0.2, seed)}
    if by != "person":
        raise InputError(f"cannot split by {by!r}. Choose person or random.")
    splits = {"+".join(x.held_out.people): x for x in person_folds(dataset, folds or _FOLDS)}
    listed = f" ({', '.join(splits)})" if len(dataset.people) <= 20 else ""
    return f"people left out in {len(splits)} folds{listed}", splits
