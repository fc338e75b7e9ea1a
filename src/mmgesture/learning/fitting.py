"""From a data set to a trained network."""

import math
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import torch
from threadpoolctl import threadpool_limits

from mmgesture.datasets.splits import calibration_split, validation_split
from mmgesture.datasets.store import SIMULATED, Dataset, Take, as_dataset
from mmgesture.datasets.takes import features_during
from mmgesture.errors import InputError
from mmgesture.evaluation.overlap import data_of
from mmgesture.features.recipes import Form, form_for
from mmgesture.features.timeline import CLIP_DELAY_STEPS, WINDOW_STEPS
from mmgesture.learning.batches import Batcher
from mmgesture.learning.memory import remember
from mmgesture.learning.networks import ARCHITECTURES, Architecture, find_architecture
from mmgesture.learning.networks.base import Network, Shape, check_contract
from mmgesture.learning.pieces import Cutter
from mmgesture.learning.pipeline import Pipeline
from mmgesture.learning.presets import PRESETS
from mmgesture.learning.spool import Spooled, spool
from mmgesture.learning.trainer import Epoch, Trainer
from mmgesture.radar.segments import NONE
from mmgesture.recognition.lessons import Memory
from mmgesture.recognition.model import LONGEST_STEP_S, SHORTEST_STEP_S, TrainedOn

_SMALLEST_MAP = 8  # networks halve a map three times
_BATCH_STEPS, _MOST_BATCH_STEPS = 1024, 4096
_MOST_BATCHES = 12_000  # in all, before batches grow
_STEPS_TO_LEARN, _LEAST_EPOCHS = 5e6, 6  # a large data set needs fewer epochs


@dataclass(frozen=True)
class Fitted:
    pipeline: Pipeline
    shape: Shape
    labels: list[str]
    step_s: float
    trained_on: TrainedOn
    held_out: Dataset  # for calibration: recordings that were never trained on
    memory: Memory | None


def fit(
    dataset: Dataset,
    *,
    architecture: Architecture | None = None,
    preset: str | None = None,
    epochs: int | None = None,
    augment: bool = True,
    seed: int = 0,
    by_person: bool = True,
    spots: bool = True,
    progress: Callable[[Epoch], None] | None = None,
) -> Fitted:
    """Unless it `spots`, the network can only name clips that are already cut."""
    dataset = as_dataset(dataset)
    if (preset := preset or "default") not in PRESETS:
        raise InputError(f"unknown preset {preset!r}. Choose one of {', '.join(PRESETS)}.")
    recipe = replace(PRESETS[preset], augmented=PRESETS[preset].augmented and augment)
    name, build = suited_architecture(dataset, architecture or recipe.architecture)
    if len(labels := dataset.labels) < 2:
        raise InputError(
            f"{dataset.path}: training needs two or more labels, and it has {len(labels)}. "
            f"Add another gesture, or clips of other movement in a folder named {NONE}."
        )
    if epochs is not None and epochs < 1:
        raise InputError(f"epochs is {epochs}, but must be 1 or more.")
    # The other schedules stop by their validation clips, and never train on them.
    split, is_annealed = calibration_split(dataset, seed), recipe.schedule == "anneal"
    if not (spares := spots and is_annealed and bool(split.held_out.recordings)):
        split = validation_split(dataset, seed, by_person=by_person)
    shape, report = _shape(dataset), progress or (lambda epoch: None)

    with (
        spool() as put_away,
        torch.random.fork_rng(range(torch.cuda.device_count())),
        # NumPy's idle threads would spin on the cores that PyTorch needs, and double the time.
        threadpool_limits(1, "blas"),
    ):
        torch.manual_seed(seed)
        check_contract(network := build(shape, len(labels)), shape, len(labels))
        ordered = dataset.subset(split.kept.recordings + split.held_out.recordings)
        takes = list(map(put_away, _checked_takes(ordered, is_strict=spots)))
        kept, step_s = takes[: len(split.kept.recordings)], _step_s(dataset)
        parts = (kept, takes[len(kept) :], takes)
        cutters = [Cutter(part, labels, dataset.recipe, step_s) for part in parts]
        steps = cutters[-1].steps
        epochs = epochs or min(recipe.epochs, max(round(_STEPS_TO_LEARN / steps), _LEAST_EPOCHS))
        size = _BATCH_STEPS * math.ceil(epochs * steps / _BATCH_STEPS / _MOST_BATCHES)
        learned, watched, everything = (
            Batcher(each, min(size, _MOST_BATCH_STEPS), recipe.batch_clips) for each in cutters
        )
        if spares:  # as many steps as if nothing were held out
            learned.batches_per_pass = everything.batches_per_pass
        pipeline = Pipeline(
            network,
            len(labels),
            *_peaks(kept, network.takes),
            compresses=dataset.recipe.kind == "ready-made",
            spots=spots,
        )
        pipeline.to("cuda" if torch.cuda.is_available() else "cpu")
        trainer = Trainer(pipeline, recipe, epochs, seed)
        for epoch in trainer.fit(learned, watched, throughout=spares):
            report(epoch)
        for epoch in trainer.finish(everything):
            report(epoch)
        memory = remember(pipeline, everything, len(labels)) if spots else None

    trained_on = TrainedOn(
        **data_of(dataset).model_dump(),
        architecture=name,
        parameters=sum(parameter.numel() for parameter in pipeline.parameters()),
        preset=preset,
        epochs=trainer.done,
        seed=seed,
    )
    held_out = split.held_out if spares or not is_annealed else dataset.subset([])
    return Fitted(pipeline.cpu().eval(), shape, labels, step_s, trained_on, held_out, memory)


def _checked_takes(dataset: Dataset, *, is_strict: bool) -> Iterator[Take]:
    """Refuses gestures that show nothing. A radar may miss some of a stream's, so those pass."""
    balance: Counter[str] = Counter()
    for take in map(dataset.take, dataset.recordings):
        gestures, name = take.recording.gestures, take.recording.name
        # A simulated scene, or a paper's features, can be blank with nothing to correct.
        if is_strict and gestures and dataset.origin != SIMULATED and not take.features.maps.any():
            raise InputError(
                f"{dataset.path}: {name} shows nothing of its {gestures[0].gesture}, since its "
                "features are all zero. Check its capture with inspect, or remove it."
            )
        for item in gestures:
            balance[item.gesture] += 1 if features_during(take, item).maps.any() else -1
        yield take
    if blank := sorted(label for label, count in balance.items() if count < 0):
        raise InputError(
            f"{dataset.path}: most clips of {', '.join(blank)} show nothing, since their features "
            "are all zero. Check their captures with inspect, and the times of their labels."
        )


def suited_architecture(
    dataset: Dataset, architecture: Architecture | None
) -> tuple[str, type[Network]]:
    form = form_for(dataset.recipe)
    suited = [name for name, kind in ARCHITECTURES.items() if kind.takes == form]
    name, build = find_architecture(architecture or suited[0])
    if build.takes != form:
        raise InputError(
            f"{dataset.path}: holds {form}, which {name} does not take. "
            f"Choose {' or '.join(suited[:2])} with --arch."
        )
    return name, build


def _shape(dataset: Dataset) -> Shape:
    channels, ranges, columns = dataset.features(dataset.recordings[0]).maps.shape[1:]
    if min(ranges, columns) < _SMALLEST_MAP and form_for(dataset.recipe) == "maps":
        raise InputError(
            f"{dataset.path}: maps of {ranges} x {columns} are too small to convolve. "
            f"Pad them to {_SMALLEST_MAP} x {_SMALLEST_MAP} or more."
        )
    return channels, ranges, columns


def _step_s(dataset: Dataset) -> float:
    """Long enough for the window to hold nearly every gesture, and no shorter than a frame."""
    durations_s = [
        segment.end_s - segment.start_s
        for recording in dataset.recordings
        for segment in recording.gestures
    ]
    fitting_s = np.quantile(durations_s, 0.95) / (WINDOW_STEPS - CLIP_DELAY_STEPS - 2)
    periods_s = {item.frame_period_s for item in dataset.recordings}
    # A step that ends with a frame need not wait for the next one.
    whole_s = min(periods_s) * max(round(fitting_s / min(periods_s)), 1)
    is_whole = len(periods_s) == 1 and abs(whole_s - fitting_s) < 0.12 * fitting_s
    step_s = whole_s if is_whole else max(round(float(fitting_s), 3), min(periods_s))
    return float(np.clip(step_s, SHORTEST_STEP_S, LONGEST_STEP_S))


def _peaks(takes: Sequence[Spooled], form: Form) -> tuple[torch.Tensor, torch.Tensor]:
    """A typical take's largest value in each map channel, and in the profile."""
    sample = (take.frames() for take in takes[:: max(len(takes) // 200, 1)])
    each = [(np.abs(x.maps).max(axis=(0, 2, 3)), np.abs(x.profile).max()) for x in sample]
    maps, profile = (np.median(values, axis=0) for values in zip(*each, strict=True))
    if form == "vectors":
        maps[:] = profile  # one scale, or directions would bend
    elif form == "points":
        maps[:] = 1  # metres stay metres
    peaks = torch.tensor([*maps, profile], dtype=torch.float32)
    peaks[peaks == 0] = 1
    return peaks[:-1], peaks[-1]
