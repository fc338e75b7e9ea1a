"""Data sets of ready-made maps: Soli's, or a user's arrays."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np

from mmgesture.arrays import Array
from mmgesture.datasets.captures import find_files
from mmgesture.datasets.store import LONGEST_PERIOD_S, SHORTEST_PERIOD_S, Dataset, Progress, Take
from mmgesture.datasets.takes import make_take
from mmgesture.errors import InputError
from mmgesture.features.recipes import ReadyMadeRecipe, Recipe
from mmgesture.formats import soli
from mmgesture.radar.frames import MapFrame


def _array_take(
    maps: Array, recipe: Recipe, period_s: float, gesture: str, name: str, person: str | None
) -> Take:
    frames = (MapFrame(index * period_s, frame) for index, frame in enumerate(maps))
    return make_take(frames, recipe, period_s, gesture, name=name, person=person)


def import_soli(
    source: str | Path, path: str | Path, *, progress: Progress | None = None
) -> Dataset:
    """From a folder that holds Soli's `<gesture>_<person>_<n>.h5` files, at any depth."""
    recipe = ReadyMadeRecipe(shape=soli.SHAPE)
    jobs = [
        partial(_soli_take, clip, recipe, *soli.parse_name(clip))
        for clip in find_files(Path(source), ".h5")
    ]
    return Dataset.create(path, recipe, jobs, origin="real (Soli)", progress=progress)


def _soli_take(clip: Path, recipe: Recipe, gesture: str, person: str) -> Take:
    maps = soli.read_clip(clip)
    return _array_take(maps, recipe, soli.FRAME_PERIOD_S, gesture, clip.name, person)


def import_arrays(
    clips: Sequence[Array],
    gestures: Sequence[str],
    path: str | Path,
    *,
    frame_period_s: float,
    people: Sequence[str] | None = None,
) -> Dataset:
    """From your own maps: each clip is (frame, channel, range, column), of any length."""
    names = [None] * len(clips) if people is None else [str(person) for person in people]
    if not len(clips) == len(gestures) == len(names) > 0:
        raise InputError("clips, gestures and people must be equally long, and not empty.")
    if np.ndim(clips[0]) != 4 or not frame_period_s > 0:
        raise InputError("a clip needs axes (frame, channel, range, column) and a frame period.")
    if not SHORTEST_PERIOD_S <= frame_period_s <= LONGEST_PERIOD_S:
        raise InputError(
            f"frames cannot be {frame_period_s:g} s apart. Give the period in seconds."
        )
    recipe = ReadyMadeRecipe(shape=np.shape(clips[0])[1:])
    jobs = [
        partial(_array_take, np.asarray(clip), recipe, frame_period_s, str(label), f"clip {n}", who)
        for n, (clip, label, who) in enumerate(zip(clips, gestures, names, strict=True))
    ]
    return Dataset.create(path, recipe, jobs, origin="imported arrays")
