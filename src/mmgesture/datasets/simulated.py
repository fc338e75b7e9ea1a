"""Data sets from the simulator. Raw frames stream into features and never touch the disk."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
from numpy.random import Generator

from mmgesture.datasets.store import Dataset, Progress, Take
from mmgesture.datasets.takes import make_take
from mmgesture.features.recipes import PointRecipe, Recipe, VelocityRecipe, default_recipe
from mmgesture.radar.frames import Frame
from mmgesture.radar.radar import Radar
from mmgesture.radar.rig import Rig, as_rig
from mmgesture.simulation.casting import random_scene
from mmgesture.simulation.echo import simulate
from mmgesture.simulation.firmware import Firmware, sending_points
from mmgesture.simulation.radars import random_radar, random_rig


def simulate_dataset(
    path: str | Path,
    *,
    scenes: int,
    seed: int = 0,
    radar: Radar | Rig | None = None,
    recipe: Recipe | None = None,
    gestures: Sequence[str] | None = None,
    distance_m: float | None = None,
    firmware: Firmware | None = None,
    progress: Progress | None = None,
) -> Dataset:
    """Continuous scenes, each with a new person and room, and new radars unless they are given.

    Each scene has `gestures`, or those of the bundled model, in an order of its own. With a
    `firmware`, features are made from its points.
    """
    rig = as_rig(radar) if radar else None
    is_lone = rig is None or len(rig.radars) == 1
    recipe = recipe or (PointRecipe() if firmware and is_lone else default_recipe(rig))
    job = partial(_scene_take, seed, rig, recipe, gestures, distance_m, firmware)
    jobs = [partial(job, number) for number in range(scenes)]
    return Dataset.create(path, recipe, jobs, origin="simulated", workers=-1, progress=progress)


def _scene_take(
    seed: int,
    rig: Rig | None,
    recipe: Recipe,
    gestures: Sequence[str] | None,
    distance_m: float | None,
    firmware: Firmware | None,
    number: int,
) -> Take:
    rng, is_given = np.random.default_rng([seed, number]), rig is not None
    if rig is None and isinstance(recipe, VelocityRecipe):
        rig = random_rig(rng, radars=2 + (rng.random() < 0.1))
    rig = rig or as_rig(random_radar(rng))
    # A fifth of the people stay on after their gestures, and fidget.
    idle_s = rng.choice([0, 12], p=[0.8, 0.2])
    script = rng.permutation(gestures).tolist() if gestures else None
    scene = random_scene(rng, gestures=script, idle_s=idle_s, distance_m=distance_m, rig=rig)
    told = rig
    if not is_given and len(rig.radars) > 1:
        told = _as_measured(rig, rng)
        if rng.random() < 0.04:
            blocked_s = {int(rng.integers(2)): rng.uniform(0, scene.duration_s)}
            scene = replace(scene, blocked_s=blocked_s)
    name = f"{seed}-{number}"
    frames: Iterable[Frame] = (samples := simulate(scene, rig, rng))
    if firmware := firmware or (Firmware() if isinstance(recipe, PointRecipe) else None):
        frames = firmware.run(samples)
        told = replace(told, radars=tuple(map(sending_points, told.raw_radars)))
    return make_take(frames, recipe, told, scene.segments, name=name, person=name)


def _as_measured(rig: Rig, rng: Generator) -> Rig:
    """As a user would describe it: the yaws a little off, and often no positions."""
    first, *others = rig.poses
    others = [replace(pose, yaw_deg=pose.yaw_deg + rng.normal(0, 2)) for pose in others]
    if rng.random() < 0.6:
        others = [pose.unplaced() for pose in others]
    return replace(rig, poses=(first, *others))
