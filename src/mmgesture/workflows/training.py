"""Training, and measuring a method on people it has not seen."""

from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from functools import partial, reduce
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from mmgesture.datasets.splits import Split, testing_splits
from mmgesture.datasets.store import Dataset, as_dataset
from mmgesture.evaluation.clips import ClipReport, evaluate
from mmgesture.evaluation.spotting import StreamReport, evaluate_stream
from mmgesture.parallel import run_long
from mmgesture.recognition.confidence import check_threshold
from mmgesture.recognition.model import Model

if TYPE_CHECKING:
    from mmgesture.learning.trainer import Epoch


def train(dataset: str | Path | Dataset, **options: Any) -> Model:
    """`options`: architecture, preset, epochs, augment, seed, by_person, threshold and progress."""
    from mmgesture.learning import training

    return training.train(as_dataset(dataset), **options)


def cross_validate(dataset: str | Path | Dataset, **options: Any) -> ClipReport:
    """Train and test on separate clips, by person whenever people are known.

    `options` are `by`, `folds`, `on_fold`, and those of `train`. People form 4 folds by default.
    `by="random"` without `folds` is the DDF-CT paper's single 70/10/20 split.
    """
    split, reports = _folds(dataset := as_dataset(dataset), _named, **options)
    outcomes = tuple(x for each in reports for x in each.outcomes)
    unknown = sum((Counter(each.unknown_labels) for each in reports), Counter[str]())
    return ClipReport(outcomes, dataset.origin, split, dict(unknown))


def cross_validate_stream(
    dataset: str | Path | Dataset, *, threshold: float | None = None, **options: Any
) -> StreamReport:
    """As `cross_validate`, but each recording is a stream in which gestures must be spotted."""
    check_threshold(threshold)
    test = partial(evaluate_stream, threshold=threshold)
    split, reports = _folds(as_dataset(dataset), test, **options)
    return replace(reduce(StreamReport.joined, reports), split=split)


def _named(part: Dataset, model: Model) -> ClipReport:
    return evaluate(part, model) if part.clip_count else ClipReport((), part.origin, "")


def _folds[Report](
    dataset: Dataset,
    test: Callable[[Dataset, Model], Report],
    *,
    by: Literal["person", "random"] | None = None,
    folds: int | None = None,
    seed: int = 0,
    on_fold: Callable[[str], None] | None = None,
    progress: Callable[[Epoch], None] | None = None,
    **options: Any,
) -> tuple[str, list[Report]]:
    """The split in words, and each part's test of a model that was trained without it.

    Folds run side by side, so `on_fold` and then `progress` hear of each one once it is over.
    """
    from mmgesture.learning.networks import portable

    dataset = replace(dataset, path=dataset.path.absolute())
    description, splits = testing_splits(dataset, by, folds, seed)
    options |= {"seed": seed, "by_person": by != "random"}
    options["architecture"] = portable(options.get("architecture"))
    jobs, reports = [partial(_fold, split, test, options) for split in splits.values()], []
    for name, (report, epochs) in zip(splits, run_long(jobs), strict=True):
        if on_fold:
            on_fold(name)
        for epoch in epochs:
            if progress:
                progress(epoch)
        reports.append(report)
    return description, reports


def _fold[Report](
    split: Split, test: Callable[[Dataset, Model], Report], options: dict[str, Any]
) -> tuple[Report, list[Epoch]]:
    epochs: list[Epoch] = []
    return test(split.held_out, train(split.kept, progress=epochs.append, **options)), epochs
