"""Dividing a data set. Splits are by person, because a person's own clips look alike."""

from typing import Literal, NamedTuple

import numpy as np
from sklearn.model_selection import train_test_split

from mmgesture.datasets.store import Dataset
from mmgesture.errors import InputError

_VALIDATION_SHARE = 1 / 8  # a tenth of the whole, after a fifth has gone to testing
_MAX_VALIDATION_RECORDINGS = 300


class Split(NamedTuple):
    kept: Dataset
    held_out: Dataset


def random_split(dataset: Dataset, share: float, seed: int) -> Split:
    """Hold out a share of the recordings of each gesture, whoever made them."""
    recordings = list(dataset.recordings)
    if len(recordings) < 2:
        raise InputError(f"{dataset.path}: one recording cannot be split. Record more.")
    kinds = [item.segments[0].gesture if len(item.segments) == 1 else "" for item in recordings]
    names, counts = np.unique(kinds, return_counts=True)
    if counts.min() < 2:
        raise InputError(
            f"{dataset.path}: {names[counts.argmin()]} has only one recording. Record more."
        )
    size = max(round(share * len(recordings)), len(names))
    kept, held = train_test_split(recordings, test_size=size, stratify=kinds, random_state=seed)
    return Split(dataset.subset(kept), dataset.subset(held))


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
    dataset: Dataset, by: Literal["person", "random"] | None, folds: int, seed: int
) -> tuple[str, dict[str, Split]]:
    """The way of splitting in words, and each split by what it holds out."""
    by = by or ("person" if dataset.people else "random")
    if by == "random":
        description = "random 70/10/20, so the same people may be on both sides"
        return description, {"a random fifth": random_split(dataset, 0.2, seed)}
    if by != "person":
        raise InputError(f"cannot split by {by!r}. Choose person or random.")
    if folds < 2:
        raise InputError(f"folds is {folds}, but must be 2 or more.")
    splits = {"+".join(x.held_out.people): x for x in person_folds(dataset, folds)}
    listed = f" ({', '.join(splits)})" if len(dataset.people) <= 20 else ""
    return f"people left out in {len(splits)} folds{listed}", splits
