"""From a data set to a model."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import TypeVar

import numpy as np
import torch
from threadpoolctl import threadpool_limits

from mmgesture.datasets.splits import validation_split
from mmgesture.datasets.store import Dataset, Take
from mmgesture.errors import InputError
from mmgesture.features.recipes import Form, PointRecipe, VelocityRecipe
from mmgesture.features.timeline import CLIP_DELAY_STEPS, WINDOW_STEPS, agreeing_steps
from mmgesture.learning.batches import Batcher
from mmgesture.learning.calibration import calibrate
from mmgesture.learning.export import export_graphs
from mmgesture.learning.memory import remember
from mmgesture.learning.networks import ARCHITECTURES
from mmgesture.learning.pieces import Cutter
from mmgesture.learning.pipeline import Pipeline
from mmgesture.learning.presets import PRESETS
from mmgesture.learning.trainer import Epoch, Trainer, validation_batches
from mmgesture.radar.resolution import HAND_LIMITS, Resolution
from mmgesture.radar.segments import NONE
from mmgesture.recognition.confidence import check_threshold, confidence
from mmgesture.recognition.lessons import Lessons
from mmgesture.recognition.model import Model, ModelCard, TrainedOn, person_digest

# The least evidence for an event by default. Calibration says how often that much is right.
_OPERATING_POINT = 0.35, 0.5
_SMALLEST_MAP = 8  # networks halve a map three times
_BATCH_STEPS, _MOST_BATCH_STEPS = 1024, 4096
_MOST_BATCHES = 12_000  # in all, before batches grow
_STEPS_TO_LEARN, _LEAST_EPOCHS = 5e6, 6  # a large data set needs fewer epochs

_FORMS: dict[type, Form] = {VelocityRecipe: "vectors", PointRecipe: "points"}

Choice = TypeVar("Choice")


def train(
    dataset: Dataset,
    *,
    architecture: str | None = None,
    preset: str | None = None,
    epochs: int | None = None,
    augment: bool = True,
    seed: int = 0,
    by_person: bool = True,
    threshold: float | None = None,
    progress: Callable[[Epoch], None] | None = None,
) -> Model:
    """Validation is on people who are held out, or on random clips if not `by_person`."""
    preset = preset or "default"
    recipe = _choose(PRESETS, preset, "preset")
    recipe = replace(recipe, augmented=recipe.augmented and augment)
    form = _FORMS.get(type(dataset.recipe), "maps")
    suited = [name for name, kind in ARCHITECTURES.items() if kind.takes == form]
    architecture = architecture or recipe.architecture or suited[0]
    build = _choose(ARCHITECTURES, architecture, "architecture")
    if architecture not in suited:
        raise InputError(
            f"{dataset.path}: holds {form}, which "
            f"{architecture} does not take. Choose {' or '.join(suited)} with --arch."
        )
    labels = dataset.labels
    if len(labels) < 2:
        raise InputError(
            f"{dataset.path}: training needs two or more labels, and it has {len(labels)}. "
            f"Add another gesture, or clips of other movement in a folder named {NONE}."
        )
    if epochs is not None and epochs < 1:
        raise InputError(f"epochs is {epochs}, but must be 1 or more.")
    check_threshold(threshold)
    split = validation_split(dataset, seed, by_person=by_person)
    kept, held_out = ([dataset.take(item) for item in part.recordings] for part in split)
    step_s = _step_s(dataset)
    channels, ranges, columns = kept[0].features.maps.shape[1:]
    shape = (channels, ranges, columns)
    if min(ranges, columns) < _SMALLEST_MAP and form == "maps":
        raise InputError(
            f"{dataset.path}: maps of {ranges} x {columns} are too small to convolve. "
            f"Pad them to {_SMALLEST_MAP} x {_SMALLEST_MAP} or more."
        )

    cutters = [Cutter(x, labels, dataset.recipe, step_s) for x in (kept, held_out, kept + held_out)]
    steps, agreeing = cutters[-1].steps, agreeing_steps(step_s)
    epochs = epochs or min(recipe.epochs, max(round(_STEPS_TO_LEARN / steps), _LEAST_EPOCHS))
    size = _BATCH_STEPS * math.ceil(epochs * steps / _BATCH_STEPS / _MOST_BATCHES)
    learned, watched, everything = (
        Batcher(each, min(size, _MOST_BATCH_STEPS), recipe.batch_clips) for each in cutters
    )
    report = progress or (lambda epoch: None)

    # NumPy's idle threads would spin on the cores that PyTorch needs, and double the time.
    with torch.random.fork_rng(range(torch.cuda.device_count())), threadpool_limits(1, "blas"):
        torch.manual_seed(seed)
        pipeline = Pipeline(
            build(shape, len(labels)),
            len(labels),
            *_peaks(kept, form),
            compresses=dataset.recipe.kind == "ready-made",
        )
        pipeline.to("cuda" if torch.cuda.is_available() else "cpu")
        trainer = Trainer(pipeline, recipe, epochs, seed)
        for epoch in trainer.fit(learned, watched):
            report(epoch)
        calibration = calibrate(pipeline, validation_batches(watched), labels, agreeing)
        for epoch in trainer.finish(everything):
            report(epoch)
        memory = remember(pipeline, everything, len(labels))

    resolutions = [item.resolution for item in dataset.recordings if item.resolution]
    card = ModelCard(
        labels=tuple(labels),
        recipe=dataset.recipe,
        step_s=step_s,
        threshold=threshold or max(round(confidence(*_OPERATING_POINT, calibration), 2), 0.05),
        calibration=calibration,
        agreeing_steps=agreeing,
        limits=Resolution.coarsest([HAND_LIMITS, *resolutions]) if resolutions else None,
        trained_on=TrainedOn(
            origin=dataset.origin,
            clips=dataset.clip_count,
            people=tuple(map(person_digest, dataset.people)),
            architecture=architecture,
            parameters=sum(parameter.numel() for parameter in pipeline.parameters()),
            preset=preset,
            epochs=trainer.done,
            seed=seed,
        ),
    )
    return Model(card, export_graphs(pipeline.cpu(), shape), Lessons(memory))


def _choose(choices: Mapping[str, Choice], name: str, kind: str) -> Choice:
    if name not in choices:
        raise InputError(f"unknown {kind} {name!r}. Choose one of {', '.join(choices)}.")
    return choices[name]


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


def _peaks(takes: Sequence[Take], form: Form) -> tuple[torch.Tensor, torch.Tensor]:
    """A typical take's largest value in each map channel, and in the profile."""
    sample = [take.features for take in takes[:: max(len(takes) // 200, 1)]]
    maps = np.median([np.abs(item.maps).max(axis=(0, 2, 3)) for item in sample], axis=0)
    profile = np.median([np.abs(item.profile).max() for item in sample])
    if form == "vectors":
        maps[:] = profile  # one scale, or directions would bend
    elif form == "points":
        maps[:] = 1  # metres stay metres
    peaks = torch.tensor([*maps, profile], dtype=torch.float32)
    peaks[peaks == 0] = 1
    return peaks[:-1], peaks[-1]
