"""What a model keeps in order to be taught, and what `adapt` has taught it.

The networks never change. A lesson compares their description of a window with those of examples.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
import scipy  # its parts load on first use

from mmgesture.arrays import Array, Floats, Indices, Mask

_SHARPNESS = 10.0  # from a regression's scores to log-probabilities
_SUREST = 0.018, 0.982  # a cue can overrule a spotter that is no surer than this


class Memory(NamedTuple):
    """Of the training data, and of later examples. No radar data can be played back from it."""

    descriptions: Floats  # (clip, feature)
    labels: Indices  # (clip,)
    is_taught: Mask  # (clip,): from adapt, and not from training
    rehearsal: Floats  # (step, embedding): a stream on which spotting must stay as it is

    def fits(self, labels: int, features: int, embedding_size: int) -> bool:
        """Whether it can belong to networks of these sizes."""
        clips = len(self.labels)
        return bool(
            self.descriptions.shape == (clips, features)
            and self.labels.shape == self.is_taught.shape == (clips,)
            and (self.labels.dtype.kind, self.is_taught.dtype.kind) == ("i", "b")
            and 0 <= self.labels.min() <= self.labels.max() < labels
            and self.rehearsal.shape[1:] == (embedding_size,)
            and np.isfinite(self.descriptions).all()
            and np.isfinite(self.rehearsal).all()
        )

    def joined(self, later: Self) -> Memory:
        parts: list[Any] = [np.concatenate(pair) for pair in zip(self, later, strict=True)]
        return Memory(*parts)


def nearness(points: Floats, centres: Floats) -> Floats:
    """(point, centre): a Gaussian kernel."""
    squares = np.sum(points**2, axis=1)[:, None] + np.sum(centres**2, axis=1)
    return np.asarray(np.exp(np.minimum(2 * points @ centres.T - squares, 0)))


class Naming(NamedTuple):
    projection: Floats  # (feature, axis)
    centres: Floats  # (centre, axis)
    weights: Floats  # (centre, label)
    is_taught: Mask  # (label,)

    def scores(self, description: Floats, own: Floats) -> Floats:
        """Among labels that had no examples, the classifier's `own` scores still decide."""
        near = nearness(description[None] @ self.projection, self.centres)[0]
        scores = scipy.special.softmax(_SHARPNESS * near @ self.weights)
        rest = ~self.is_taught
        own = np.pad(own, (0, len(rest) - len(own)))[rest] + 1e-9
        scores[rest] = own * (scores[rest].max(initial=0) / own.max(initial=1e-9))
        return np.asarray(scores / scores.sum())


def overruled(probability: Floats | float, by: Floats | float) -> Floats:
    return np.asarray(scipy.special.expit(scipy.special.logit(np.clip(probability, *_SUREST)) + by))


class Cue(NamedTuple):
    """Moments at which the spotter was wrong."""

    since_start_steps: Floats  # a scalar: how much of the stream is described
    projection: Floats
    centres: Floats
    weights: Floats  # (centre,): added to the log-odds that a gesture is due
    timing: Floats  # (centre, steps since the end or steps of duration); 0 where none is due

    def corrected(self, description: Floats, spotted: Floats) -> Floats:
        """`spotted` is the spotter's probability and timing."""
        near = nearness(description[None] @ self.projection, self.centres)[0]
        probability = overruled(spotted[0], near @ self.weights)
        if probability < 1.5 * spotted[0] or not self.timing.any():
            return np.append(probability, spotted[1:])
        shares = (near**4 + 1e-30) * (self.timing[:, 1] > 0)
        return np.append(probability, np.average(self.timing, axis=0, weights=shares))


@dataclass(frozen=True, eq=False)
class Lessons:
    memory: Memory | None = None  # format 1 has none, nor has a model in int8
    naming: Naming | None = None
    cues: tuple[Cue, ...] = ()

    def as_arrays(self) -> dict[str, Array]:
        parts = {"memory": self.memory, "naming": self.naming}
        arrays = {
            f"{name}.{field}": np.asarray(array)
            for name, part in (*parts.items(), *((f"cue{n}", x) for n, x in enumerate(self.cues)))
            for field, array in (part._asdict() if part else {}).items()
        }
        for name in arrays.keys() & {"memory.descriptions", "memory.rehearsal"}:
            step = np.abs(arrays[name]).max(axis=0, initial=1e-9) / 127
            arrays[name], arrays[f"{name}.step"] = np.rint(arrays[name] / step).astype("i1"), step
        return dict(sorted(arrays.items()))

    @classmethod
    def of_arrays(cls, arrays: Mapping[str, Array]) -> Self:
        def fields(name: str, kind: type[Memory | Naming | Cue]) -> list[Array]:
            keys = [f"{name}.{field}" for field in kind._fields]
            return [
                arrays[x] * arrays[f"{x}.step"] if f"{x}.step" in arrays else arrays[x]
                for x in keys
            ]

        names = {key.partition(".")[0] for key in arrays}
        cues = sum(name.startswith("cue") for name in names)
        return cls(
            Memory(*fields("memory", Memory)) if "memory" in names else None,
            Naming(*fields("naming", Naming)) if "naming" in names else None,
            tuple(Cue(*fields(f"cue{number}", Cue)) for number in range(cues)),
        )
