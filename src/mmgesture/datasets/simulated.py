"""Data sets from the simulator. Raw frames stream into features and never touch the disk."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
from numpy.random import Generator

from mmgesture.datasets.store import SIMULATED, Dataset, Progress, Take
from mmgesture.datasets.takes import make_take
from mmgesture.features.recipes import PointRecipe, Recipe, VelocityRecipe, default_recipe
from mmgesture.radar.frames import Frame
from mmgesture.radar.radar import Radar
from mmgesture.radar.rig import Rig, as_rig
from mmgesture.simulation.casting import ARM_ROOM_M, random_scene
from mmgesture.simulation.echo import simulate
from mmgesture.simulation.everyday import EVERYDAY
from mmgesture.simulation.firmware import Firmware, sending_points
from mmgesture.simulation.radars import random_radar, random_rig
from mmgesture.simulation.scene import Scene
from mmgesture.simulation.shapes import DUAL8, HAND6, SHAPES

_STANDING_SHARE = 0.35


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

    Each scene has `gestures`, or those of the bundled model, in an order of its own; in a third
    of them the person stands, and does other things between fewer gestures. With a `firmware`,
    features are made from its points. Random radars that send points get a random one.
    """
    rig = as_rig(radar) if radar else None
    is_lone = rig is None or len(rig.radars) == 1
    recipe = recipe or (PointRecipe() if firmware and is_lone else default_recipe(rig))
    job = partial(_scene_take, seed, rig, recipe, gestures, distance_m, firmware)
    jobs = [partial(job, number) for number in range(scenes)]
    return Dataset.create(path, recipe, jobs, origin=SIMULATED, progress=progress)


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
    if is_points := isinstance(recipe, PointRecipe):
        firmware = firmware or (Firmware() if is_given else Firmware.random(rng))
    rig = rig or as_rig(random_radar(rng, for_points=is_points))
    scene = _scene(rig, gestures, distance_m, rng, is_points=is_points)
    told = rig
    if not is_given and len(rig.radars) > 1:
        told = _as_measured(rig, rng)
        if rng.random() < 0.04:
            blocked_s = {int(rng.integers(2)): rng.uniform(0, scene.duration_s)}
            scene = replace(scene, blocked_s=blocked_s)
    name = f"{seed}-{number}"
    frames: Iterable[Frame] = (samples := simulate(scene, rig, rng))
    if firmware:
        frames = firmware.run(samples)
        told = replace(told, radars=tuple(map(sending_points, told.raw_radars)))
    told = replace(told, trusted=True)  # its poses are known to be near the truth
    return make_take(frames, recipe, told, scene.segments, name=name, person=name)


def _scene(
    rig: Rig,
    gestures: Sequence[str] | None,
    distance_m: float | None,
    rng: Generator,
    *,
    is_points: bool,
) -> Scene:
    kinds = list(gestures or (DUAL8 if len(rig.radars) > 1 else HAND6))
    can_stand = set(kinds) <= set(SHAPES) and (distance_m or np.inf) >= ARM_ROOM_M
    if can_stand and rng.random() < _STANDING_SHARE:
        # Swipes are what people do with a whole arm.
        swipes = [kind for kind in kinds if kind.startswith("swipe")]
        script = [*swipes, *rng.choice(kinds, 2), *rng.choice(list(EVERYDAY), 3, replace=False)]
        script = rng.permutation(script).tolist()
        return random_scene(rng, gestures=script, distance_m=distance_m, rig=rig)
    if is_points:
        distance_m = distance_m or rng.uniform(0.15, 1.1)
    # A fifth of the seated people stay on after their gestures, and fidget.
    idle_s, script = int(rng.choice([0, 12], p=[0.8, 0.2])), rng.permutation(kinds).tolist()
    return random_scene(rng, gestures=script, idle_s=idle_s, distance_m=distance_m, rig=rig)


def _as_measured(rig: Rig, rng: Generator) -> Rig:
    """As a user would describe it: the yaws a little off, and often no positions."""
    first, *others = rig.poses
    others = [replace(pose, yaw_deg=pose.yaw_deg + rng.normal(0, 2)) for pose in others]
    if rng.random() < 0.6:
        others = [pose.unplaced() for pose in others]
    return replace(rig, poses=(first, *others))
