"""Data sets from folders of raw captures, from Soli, from arrays and from the simulator."""

import glob
from collections.abc import Sequence
from functools import cache, partial
from pathlib import Path

import numpy as np

from mmgesture.arrays import Array
from mmgesture.datasets.store import Dataset, Progress, Take
from mmgesture.datasets.takes import make_take
from mmgesture.errors import InputError
from mmgesture.features.recipes import MapRecipe, ReadyMadeRecipe, Recipe
from mmgesture.formats import soli
from mmgesture.formats.dca1000 import is_continuation
from mmgesture.radar.board import Board
from mmgesture.radar.frames import MapFrame
from mmgesture.radar.radar import Radar
from mmgesture.simulation.echo import simulate
from mmgesture.simulation.radars import random_radar
from mmgesture.simulation.scene import random_scene
from mmgesture.sources.capture import Capture, open_capture
from mmgesture.sources.config import IqOrder, find_config, load_radar

MAX_CLIP_S = 120.0


def _files(source: Path, suffix: str) -> list[Path]:
    """Sorted, and without the hidden files that operating systems leave behind."""
    if not source.is_dir():
        raise InputError(f"{source}: not a folder. Unpack it first if it is an archive.")
    # Unlike Path.rglob, this follows linked folders.
    names = glob.glob("**/*", root_dir=source, recursive=True)  # noqa: PTH207
    found = sorted(source / name for name in names if name.lower().endswith(suffix))
    if not found:
        raise InputError(f"{source}: holds no {suffix} files. Check the folder and --layout.")
    return found


def import_folders(
    source: str | Path,
    path: str | Path,
    *,
    recipe: Recipe | None = None,
    config: str | Path | None = None,
    board: str | Path | Board | None = None,
    iq_order: IqOrder | None = None,
    lanes: int | None = None,
    progress: Progress | None = None,
) -> Dataset:
    """From `source/[person/]gesture/clip.bin`, each clip holding one gesture."""
    source, recipe = Path(source), recipe or MapRecipe()
    clips = [clip for clip in _files(source, ".bin") if not is_continuation(clip)]
    depth = len(clips[0].relative_to(source).parts) if clips else 0
    radar_of = cache(partial(load_radar, board=board, iq_order=iq_order, lanes=lanes))
    spellings: dict[tuple[int, str], str] = {}
    jobs = []
    for clip in clips:
        name = clip.relative_to(source)
        if len(name.parts) != depth or depth not in (2, 3):
            raise InputError(
                f"{clip}: clips must all lie in {source}/GESTURE/ or all in "
                f"{source}/PERSON/GESTURE/. Move it."
            )
        # `Push` and `push` are one gesture.
        *person, gesture = (
            spellings.setdefault((level, part.casefold()), part)
            for level, part in enumerate(name.parts[:-1])
        )
        capture = open_capture(clip, config=radar_of(config or find_config(clip, root=source)))
        if capture.duration_s > MAX_CLIP_S:
            raise InputError(
                f"{clip}: lasts {capture.duration_s:.0f} s, but a clip holds one gesture and "
                f"lasts at most {MAX_CLIP_S:.0f} s. Cut it up."
            )
        jobs.append(partial(_capture_take, capture, recipe, gesture, name.as_posix(), *person))
    return Dataset.create(path, recipe, jobs, origin="imported captures", progress=progress)


def _capture_take(
    capture: Capture, recipe: Recipe, gesture: str, name: str, person: str | None = None
) -> Take:
    return make_take(capture, recipe, capture.radar, gesture, name=name, person=person)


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
        for clip in _files(Path(source), ".h5")
    ]
    return Dataset.create(path, recipe, jobs, origin="real (Soli)", workers=-1, progress=progress)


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
    recipe = ReadyMadeRecipe(shape=np.shape(clips[0])[1:])
    jobs = [
        partial(_array_take, np.asarray(clip), recipe, frame_period_s, str(label), f"clip {n}", who)
        for n, (clip, label, who) in enumerate(zip(clips, gestures, names, strict=True))
    ]
    return Dataset.create(path, recipe, jobs, origin="imported arrays")


def simulate_dataset(
    path: str | Path,
    *,
    scenes: int,
    seed: int = 0,
    radar: Radar | None = None,
    recipe: Recipe | None = None,
    progress: Progress | None = None,
) -> Dataset:
    """Continuous scenes, each with a new person and room, and a new radar unless one is given.

    Raw frames stream into features and never touch the disk.
    """
    recipe = recipe or MapRecipe()
    jobs = [partial(_scene_take, seed, number, radar, recipe) for number in range(scenes)]
    return Dataset.create(path, recipe, jobs, origin="simulated", workers=-1, progress=progress)


def _scene_take(seed: int, number: int, radar: Radar | None, recipe: Recipe) -> Take:
    rng = np.random.default_rng([seed, number])
    radar = radar or random_radar(rng)
    # A fifth of the people stay on after their gestures, and fidget.
    scene = random_scene(rng, idle_s=rng.choice([0, 12], p=[0.8, 0.2]))
    name = f"{seed}-{number}"
    frames = simulate(scene, radar, rng)
    return make_take(frames, recipe, radar, scene.segments, name=name, person=name)
