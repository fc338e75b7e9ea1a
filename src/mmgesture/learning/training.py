"""From a data set to a model."""

import copy
import itertools
import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TypeVar

import numpy as np
import torch
from threadpoolctl import threadpool_limits

from mmgesture.datasets.splits import validation_split
from mmgesture.datasets.store import Dataset, Take
from mmgesture.errors import InputError
from mmgesture.features.recipes import Form, PointRecipe, VelocityRecipe
from mmgesture.features.timeline import CLIP_DELAY_STEPS, WINDOW_STEPS
from mmgesture.learning.batches import Batch, Batcher
from mmgesture.learning.export import export_graphs
from mmgesture.learning.networks import ARCHITECTURES
from mmgesture.learning.pipeline import Pipeline
from mmgesture.learning.presets import PRESETS, Preset
from mmgesture.radar.resolution import HAND_LIMITS, Resolution
from mmgesture.radar.segments import NONE
from mmgesture.recognition.model import Model, ModelCard, TrainedOn, person_digest

_LEAST_BATCHES = 20  # an epoch over a small data set passes through it several times
_ANNEALED_SHARE = 0.4
_THRESHOLD = 0.4  # where misses and false events balance, on simulated validation scenes
_SMALLEST_MAP = 8  # networks halve a map three times
# A third faster where the processor has it, and far slower where it would be emulated.
_HAS_BFLOAT16 = bool(torch.cpu.get_capabilities().get("avx512_bf16"))

_FORMS: dict[type, Form] = {VelocityRecipe: "vectors", PointRecipe: "points"}

Choice = TypeVar("Choice")


@dataclass(frozen=True)
class Epoch:
    number: int
    most: int  # epochs, unless it stops early
    loss: float
    # Both are None while annealing, when the validation clips are trained on.
    validation_loss: float | None
    validation_accuracy: float | None


def train(
    dataset: Dataset,
    *,
    architecture: str | None = None,
    preset: str | None = None,
    epochs: int | None = None,
    augment: bool = True,
    seed: int = 0,
    by_person: bool = True,
    progress: Callable[[Epoch], None] | None = None,
) -> Model:
    """Early stopping watches people who are held out, or random clips if not `by_person`."""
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
    split = validation_split(dataset, seed, by_person=by_person)
    kept, held_out = (
        [Take(item, dataset.features(item)) for item in part.recordings] for part in split
    )
    step_s = _step_s(dataset)
    channels, ranges, columns = kept[0].features.maps.shape[1:]
    shape = (channels, ranges, columns)
    if min(ranges, columns) < _SMALLEST_MAP and form == "maps":
        raise InputError(
            f"{dataset.path}: maps of {ranges} x {columns} are too small to convolve. "
            f"Pad them to {_SMALLEST_MAP} x {_SMALLEST_MAP} or more."
        )

    # NumPy's idle threads would spin on the cores that PyTorch needs, and double the time.
    with torch.random.fork_rng(devices=[]), threadpool_limits(1, "blas"):
        torch.manual_seed(seed)
        pipeline = Pipeline(build(shape, len(labels)), len(labels), *_peaks(kept, form))
        batchers = (
            Batcher(takes, labels, step_s, recipe.batch_clips)
            for takes in (kept, held_out, kept + held_out)
        )
        trainer = _Trainer(pipeline, recipe, epochs or recipe.epochs, seed, *batchers)
        for epoch in trainer.run():
            if progress:
                progress(epoch)

    resolutions = [item.resolution for item in dataset.recordings if item.resolution]
    card = ModelCard(
        labels=tuple(labels),
        recipe=dataset.recipe,
        step_s=step_s,
        threshold=_THRESHOLD,
        limits=Resolution.coarsest([HAND_LIMITS, *resolutions]) if resolutions else None,
        trained_on=TrainedOn(
            origin=dataset.origin,
            clips=dataset.clip_count,
            people=tuple(map(person_digest, dataset.people)),
            architecture=architecture,
            parameters=sum(parameter.numel() for parameter in pipeline.parameters()),
            preset=preset,
            epochs=epoch.number,
            seed=seed,
        ),
    )
    return Model(card, export_graphs(pipeline, shape))


def _choose(choices: Mapping[str, Choice], name: str, kind: str) -> Choice:
    if name not in choices:
        raise InputError(f"unknown {kind} {name!r}. Choose one of {', '.join(choices)}.")
    return choices[name]


def _step_s(dataset: Dataset) -> float:
    """Long enough for the window to hold nearly every gesture, and no shorter than a frame."""
    durations_s = [
        segment.end_s - segment.start_s
        for recording in dataset.recordings
        for segment in recording.segments
        if segment.gesture != NONE
    ]
    fitting_s = np.quantile(durations_s, 0.95) / (WINDOW_STEPS - CLIP_DELAY_STEPS - 2)
    return max(round(float(fitting_s), 3), min(item.frame_period_s for item in dataset.recordings))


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


class _Trainer:
    def __init__(
        self,
        pipeline: Pipeline,
        preset: Preset,
        epochs: int,
        seed: int,
        kept: Batcher,
        held_out: Batcher,
        everything: Batcher,
    ) -> None:
        self._pipeline, self._preset, self._epochs = pipeline, preset, epochs
        self._kept, self._held_out, self._everything = kept, held_out, everything
        self._rng = np.random.default_rng(seed)
        self._optimiser = torch.optim.AdamW(
            pipeline.parameters(),
            preset.learning_rate,
            weight_decay=preset.weight_decay,
            fused=True,
        )

    def run(self) -> Iterator[Epoch]:
        preset, is_annealed = self._preset, self._preset.schedule == "anneal"
        annealing = math.ceil(self._epochs * _ANNEALED_SHARE) if is_annealed else 0
        plateau = torch.optim.lr_scheduler.ReduceLROnPlateau(self._optimiser, patience=4)
        best_loss, best_number, best_state = math.inf, 0, self._pipeline.state_dict()
        number = 0
        for number in range(1, self._epochs - annealing + 1):
            loss = self._train(self._kept)
            validation_loss, accuracy = self._validate()
            yield Epoch(number, self._epochs, loss, validation_loss, accuracy)
            if validation_loss < best_loss:
                best_loss, best_number = validation_loss, number
                best_state = copy.deepcopy(self._pipeline.state_dict())
            if number - best_number >= preset.patience:
                break
            if preset.schedule == "plateau":
                plateau.step(validation_loss)
        if not is_annealed:
            self._pipeline.load_state_dict(best_state)
        for done in range(annealing):
            loss = self._train(self._everything, (1 - done / annealing, 1 - (done + 1) / annealing))
            yield Epoch(number + done + 1, self._epochs, loss, None, None)

    def _train(self, batcher: Batcher, rate_shares: tuple[float, float] | None = None) -> float:
        """One epoch, over which the learning rate may slide between two shares of the preset's."""
        self._pipeline.train()
        count = max(batcher.batches_per_pass, _LEAST_BATCHES)
        batches = batcher.batches(self._rng, augmented=self._preset.augmented)
        total = 0.0
        for done, batch in enumerate(itertools.islice(batches, count)):
            if rate_shares:
                share = float(np.interp(done, [0, count], rate_shares))
                self._optimiser.param_groups[0]["lr"] = self._preset.learning_rate * share
            with torch.autocast("cpu", enabled=_HAS_BFLOAT16):
                loss, _ = self._pipeline.assess(batch, self._preset.label_smoothing)
            self._optimiser.zero_grad()
            torch.autograd.backward(loss)
            torch.nn.utils.clip_grad_norm_(self._pipeline.parameters(), 2.0)
            self._optimiser.step()
            total += loss.item()
        if not math.isfinite(total):
            raise InputError("training diverged. Check the data for clips with wild values.")
        return total / count

    @torch.no_grad()
    def _validate(self) -> tuple[float, float]:
        self._pipeline.eval()
        # The same batches every time, so that epochs can be compared.
        stream = self._held_out.batches(np.random.default_rng(0), augmented=False)
        batches: Iterable[Batch] = itertools.islice(stream, self._held_out.batches_per_pass)
        losses, right = zip(*(self._pipeline.assess(batch, 0.0) for batch in batches), strict=True)
        return torch.stack(losses).mean().item(), torch.cat(right).float().mean().item()
