"""The training loop."""

import copy
import itertools
import math
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np
import torch

from mmgesture.errors import InputError
from mmgesture.learning.batches import Batch, Batcher
from mmgesture.learning.muon import Muon, is_matrix
from mmgesture.learning.pipeline import Pipeline
from mmgesture.learning.presets import Preset
from mmgesture.parallel import ahead

_LEAST_BATCHES = 20  # an epoch over a small data set passes through it several times
_WARM_UP_BATCHES = 20
_IDLE_EPOCHS = 5
_THREADS_FOR_GPU = 3
# A third faster where the processor has it, and far slower where it would be emulated.
_HAS_BFLOAT16 = bool(torch.cpu.get_capabilities().get("avx512_bf16"))


@dataclass(frozen=True)
class Epoch:
    number: int
    most: int  # epochs, unless it stops early
    loss: float
    # Both are None once the validation clips are trained on.
    validation_loss: float | None
    validation_accuracy: float | None


def _validation_batches(held_out: Batcher) -> Iterator[Batch]:
    """The same every time, so that epochs can be compared."""
    stream = held_out.batches(np.random.default_rng(0), augmented=False)
    return itertools.islice(stream, held_out.batches_per_pass)


def _prefetched(streams: Sequence[Iterator[Batch]]) -> Iterator[Batch]:
    """From each in turn. A GPU learns from a batch sooner than one thread can make the next."""
    with ThreadPoolExecutor(len(streams)) as pool:
        yield from ahead(pool, (x.__next__ for x in itertools.cycle(streams)), len(streams))


class Trainer:
    def __init__(self, pipeline: Pipeline, preset: Preset, epochs: int, seed: int) -> None:
        self._pipeline, self._preset, self._epochs = pipeline, preset, epochs
        self._rng = np.random.default_rng(seed)
        self.done = 0  # epochs
        parameters = list(pipeline.parameters())
        by_muon = [preset.is_orthogonal and is_matrix(each) for each in parameters]
        adam = torch.optim.AdamW(
            [each for each, taken in zip(parameters, by_muon, strict=True) if not taken],
            weight_decay=preset.weight_decay,
            fused=True,
        )
        muon = Muon(itertools.compress(parameters, by_muon), weight_decay=preset.weight_decay)
        self._optimizers = adam, muon

    def fit(self, kept: Batcher, held_out: Batcher, *, throughout: bool) -> Iterator[Epoch]:
        """The epochs that leave the validation clips out: all, or as many as the preset needs."""
        if self._preset.schedule == "anneal":
            count = self._epochs if throughout else math.ceil(self._epochs / 2)
            shares = np.minimum(np.linspace(2, 0, count + 1), 1)
            for pair in itertools.pairwise(shares):
                loss = self._train(kept, pair)
                yield Epoch(self.done, self._epochs, loss, *self._validate(held_out))
            return
        best_loss, best_number, best_state = math.inf, 0, self._pipeline.state_dict()
        share = 1.0
        while self.done < self._epochs:
            loss = self._train(kept, (share, share))
            validation_loss, accuracy = self._validate(held_out)
            yield Epoch(self.done, self._epochs, loss, validation_loss, accuracy)
            if validation_loss < best_loss:
                best_loss, best_number = validation_loss, self.done
                best_state = copy.deepcopy(self._pipeline.state_dict())
            elif self.done - best_number == self._preset.patience:
                break
            elif (
                self._preset.schedule == "plateau" and not (self.done - best_number) % _IDLE_EPOCHS
            ):
                share /= 10
        self._pipeline.load_state_dict(best_state)

    def finish(self, everything: Batcher) -> Iterator[Epoch]:
        """Any epochs that are left take them in, so that a small data set loses nobody."""
        count = self._epochs - self.done if self._preset.schedule == "anneal" else 0
        for pair in itertools.pairwise(np.linspace(0.8, 0, count + 1)):
            loss = self._train(everything, pair)
            yield Epoch(self.done, self._epochs, loss, None, None)

    def _train(self, batcher: Batcher, rate_shares: tuple[float, float]) -> float:
        """One epoch, over which the learning rate slides between two shares of the preset's."""
        pipeline, preset = self._pipeline.train(), self._preset
        count = max(batcher.batches_per_pass, _LEAST_BATCHES)
        rates = preset.learning_rate * np.linspace(*rate_shares, count, endpoint=False)
        if preset.schedule == "anneal" and not self.done:
            rates *= np.minimum(np.arange(1, count + 1) / _WARM_UP_BATCHES, 1)
        streams = [
            batcher.batches(rng, augmented=preset.augmented)
            for rng in self._rng.spawn(_THREADS_FOR_GPU if pipeline.map_scale.is_cuda else 1)
        ]
        batches = _prefetched(streams) if len(streams) > 1 else streams[0]
        losses = []
        for rate, batch in zip(rates.tolist(), batches, strict=False):
            with torch.autocast("cpu", enabled=_HAS_BFLOAT16):
                loss, _ = pipeline.assess(batch, preset.label_smoothing)
            pipeline.zero_grad()
            torch.autograd.backward(loss)
            torch.nn.utils.clip_grad_norm_(pipeline.parameters(), 2.0)
            for optimizer in self._optimizers:
                optimizer.param_groups[0]["lr"] = rate
                optimizer.step()
            losses.append(loss.detach())
        if not math.isfinite(mean := torch.stack(losses).mean().item()):
            raise InputError("training diverged. Check the data for clips with wild values.")
        self.done += 1
        return mean

    @torch.no_grad()
    def _validate(self, held_out: Batcher) -> tuple[float, float]:
        self._pipeline.eval()
        losses, right, clips = [], 0, 0
        for batch in _validation_batches(held_out):
            loss, is_right = self._pipeline.assess(batch, 0.0)
            losses.append(loss.item())
            right, clips = right + int(is_right.sum()), clips + int(np.sum(batch.labels >= 0))
        return float(np.mean(losses)), right / max(clips, 1)
