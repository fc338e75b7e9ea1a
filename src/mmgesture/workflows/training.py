"""Training, and measuring a method on people it has not seen."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import reduce
from typing import Any, Literal

from mmgesture.datasets.splits import Split, person_folds, random_split
from mmgesture.datasets.store import Dataset
from mmgesture.errors import InputError
from mmgesture.evaluation.clips import ClipReport, evaluate
from mmgesture.evaluation.spotting import StreamReport, evaluate_stream
from mmgesture.recognition.model import Model


def train(dataset: Dataset, **options: Any) -> Model:
    """`options`: architecture, preset, epochs, augment, seed, by_person, threshold and progress."""
    from mmgesture.learning import training

    return training.train(dataset, **options)


def cross_validate(dataset: Dataset, **options: Any) -> ClipReport:
    """Train and test on separate clips, by person whenever people are known.

    `options` are `by`, `folds` (4), `on_fold`, and those of `train`. `by="random"` is the DDF-CT
    paper's single 70/10/20 split.
    """
    split, trained = _folds(dataset, **options)
    reports = (evaluate(part, model) for part, model in trained if part.clip_count)
    return ClipReport(tuple(x for each in reports for x in each.outcomes), dataset.origin, split)


def cross_validate_stream(
    dataset: Dataset, *, threshold: float | None = None, **options: Any
) -> StreamReport:
    """As `cross_validate`, but each recording is a stream in which gestures must be spotted."""
    split, trained = _folds(dataset, **options)
    reports = (evaluate_stream(part, model, threshold=threshold) for part, model in trained)
    return replace(reduce(StreamReport.joined, reports), split=split)


def _folds(
    dataset: Dataset,
    *,
    by: Literal["person", "random"] | None = None,
    folds: int = 4,
    seed: int = 0,
    on_fold: Callable[[str], None] | None = None,
    **options: Any,
) -> tuple[str, Iterator[tuple[Dataset, Model]]]:
    """The split in words, and each part with a model that was trained without it."""
    by = by or ("person" if dataset.people else "random")
    if by == "person":
        if folds < 2:
            raise InputError(f"folds is {folds}, but must be 2 or more.")
        splits = person_folds(dataset, folds)
        names = ["+".join(split.held_out.people) for split in splits]
        description = f"people left out in {len(splits)} folds"
        if len(dataset.people) <= 20:
            description += f" ({', '.join(names)})"
    elif by == "random":
        splits, names = [random_split(dataset, 0.2, seed)], ["a random fifth"]
        description = "random 70/10/20, so the same people may be on both sides"
    else:
        raise InputError(f"cannot split by {by!r}. Choose person or random.")

    def trained(name: str, split: Split) -> tuple[Dataset, Model]:
        if on_fold:
            on_fold(name)
        return split.held_out, train(split.kept, seed=seed, by_person=by == "person", **options)

    return description, map(trained, names, splits)
