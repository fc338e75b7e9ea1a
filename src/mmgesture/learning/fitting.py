"""From a data set to a trained network."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
import torch
from threadpoolctl import threadpool_limits

from mmgesture.datasets.splits import validation_split
from mmgesture.datasets.store import Dataset
from mmgesture.errors import InputError
from mmgesture.features.recipes import Form, form_for
from mmgesture.features.timeline import CLIP_DELAY_STEPS, WINDOW_STEPS, agreeing_steps
from mmgesture.learning.batches import Batcher
from mmgesture.learning.calibration import calibrate
from mmgesture.learning.memory import remember
from mmgesture.learning.networks import ARCHITECTURES, Architecture, find_architecture
from mmgesture.learning.networks.base import Network, Shape, check_contract
from mmgesture.learning.pieces import Cutter
from mmgesture.learning.pipeline import Pipeline
from mmgesture.learning.presets import PRESETS
from mmgesture.learning.spool import Spooled, spool
from mmgesture.learning.trainer import Epoch, Trainer, validation_batches
from mmgesture.radar.segments import NONE
from mmgesture.recognition.confidence import UNCALIBRATED, Calibration
from mmgesture.recognition.lessons import Memory
from mmgesture.recognition.model import TrainedOn, person_digest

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
    calibration: Calibration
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
    split = validation_split(dataset, seed, by_person=by_person)
    step_s, shape = _step_s(dataset), _shape(dataset)
    report = progress or (lambda epoch: None)

    with (
        spool() as put_away,
        torch.random.fork_rng(range(torch.cuda.device_count())),
        # NumPy's idle threads would spin on the cores that PyTorch needs, and double the time.
        threadpool_limits(1, "blas"),
    ):
        torch.manual_seed(seed)
        check_contract(network := build(shape, len(labels)), shape, len(labels))
        kept, held_out = ([put_away(dataset.take(x)) for x in part.recordings] for part in split)
        parts = (kept, held_out, kept + held_out)
        cutters = [Cutter(part, labels, dataset.recipe, step_s) for part in parts]
        steps = cutters[-1].steps
        epochs = epochs or min(recipe.epochs, max(round(_STEPS_TO_LEARN / steps), _LEAST_EPOCHS))
        size = _BATCH_STEPS * math.ceil(epochs * steps / _BATCH_STEPS / _MOST_BATCHES)
        learned, watched, everything = (
            Batcher(each, min(size, _MOST_BATCH_STEPS), recipe.batch_clips) for each in cutters
        )
        pipeline = Pipeline(
            network,
            len(labels),
            *_peaks(kept, network.takes),
            compresses=dataset.recipe.kind == "ready-made",
            spots=spots,
        )
        pipeline.to("cuda" if torch.cuda.is_available() else "cpu")
        trainer, calibration = Trainer(pipeline, recipe, epochs, seed), UNCALIBRATED
        for epoch in trainer.fit(learned, watched):
            report(epoch)
        if spots:
            batches = validation_batches(watched)
            calibration = calibrate(pipeline, batches, labels, agreeing_steps(step_s))
        for epoch in trainer.finish(everything):
            report(epoch)
        memory = remember(pipeline, everything, len(labels)) if spots else None

    trained_on = TrainedOn(
        origin=dataset.origin,
        clips=dataset.clip_count,
        people=tuple(map(person_digest, dataset.people)),
        architecture=name,
        parameters=sum(parameter.numel() for parameter in pipeline.parameters()),
        preset=preset,
        epochs=trainer.done,
        seed=seed,
    )
    return Fitted(pipeline.cpu().eval(), shape, labels, step_s, trained_on, calibration, memory)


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
    if len(periods_s) == 1 and abs(whole_s / fitting_s - 1) < 0.12:
        return whole_s
    return max(round(float(fitting_s), 3), min(periods_s))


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
