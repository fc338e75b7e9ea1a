"""Training, and measuring a method on people it has not seen."""

from collections.abc import Callable
from typing import Any, Literal

from mmgesture.datasets.splits import person_folds, random_split
from mmgesture.datasets.store import Dataset
from mmgesture.errors import InputError
from mmgesture.evaluation.clips import ClipReport, Outcome, evaluate
from mmgesture.recognition.model import Model


def train(dataset: Dataset, **options: Any) -> Model:
    """`options`: architecture, preset, epochs, augment, seed, by_person and progress."""
    from mmgesture.learning import training

    return training.train(dataset, **options)


def cross_validate(
    dataset: Dataset,
    *,
    by: Literal["person", "random"] | None = None,
    folds: int = 4,
    seed: int = 0,
    on_fold: Callable[[str], None] | None = None,
    **options: Any,
) -> ClipReport:
    """Train and test on separate clips, by person whenever people are known.

    `by="random"` is the DDF-CT paper's single 70/10/20 split. `options` are those of `train`.
    """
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
    outcomes: list[Outcome] = []
    for name, split in zip(names, splits, strict=True):
        if on_fold:
            on_fold(name)
        model = train(split.kept, seed=seed, by_person=by == "person", **options)
        outcomes += evaluate(split.held_out, model).outcomes
    return ClipReport(tuple(outcomes), dataset.origin, description)
