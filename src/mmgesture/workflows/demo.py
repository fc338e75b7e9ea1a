"""Simulate a fresh scene and recognise it."""

import secrets
from dataclasses import dataclass

import numpy as np

from mmgesture.errors import InputError
from mmgesture.evaluation.streams import StreamScore, score_stream
from mmgesture.features.recipes import Features, MapRecipe
from mmgesture.features.timeline import stack
from mmgesture.radar.rig import Rig
from mmgesture.radar.segments import Segment
from mmgesture.recognition.recognizer import Recognizer
from mmgesture.recognition.spotter import Event
from mmgesture.simulation.casting import random_scene
from mmgesture.simulation.echo import simulate
from mmgesture.simulation.radars import ddf_ct_radar, dual_radar_rig
from mmgesture.simulation.scene import Scene
from mmgesture.tracking.hands import MAX_HANDS
from mmgesture.tracking.tracker import HandState


@dataclass(frozen=True, eq=False)
class Demo:
    seed: int
    distance_m: float
    scene: Scene
    events: list[Event]
    # To draw: one radar's features, or the hands that two radars tracked.
    recipe: MapRecipe
    features: Features | None
    hands: list[HandState]

    @property
    def duration_s(self) -> float:
        return self.scene.duration_s

    @property
    def truth(self) -> list[Segment]:
        return self.scene.truth

    @property
    def score(self) -> StreamScore:
        return score_stream(self.truth, self.events)


def run_demo(seed: int | None = None, *, radars: int = 1) -> Demo:
    """A new person makes six gestures 0.3 to 1 m from the DDF-CT paper's radar, or eight 0.8 m from
    the dual-radar paper's two.
    """
    if radars not in (1, 2):
        raise InputError(f"the demo has 1 or 2 radars, not {radars}.")
    seed = secrets.randbelow(1_000_000) if seed is None else seed
    rng, recipe = np.random.default_rng(seed), MapRecipe()
    rig = dual_radar_rig() if radars == 2 else Rig((ddf_ct_radar(),))
    distance_m = 0.8 if radars == 2 else rng.uniform(0.3, 1.0)
    scene = random_scene(rng, distance_m=distance_m, rig=rig)
    recognizer, featurize = Recognizer(rig), recipe.featurizer(rig.raw_radars[0])
    events, features, hands = [], [], list[HandState]()
    for frame in simulate(scene, rig, rng):
        events += recognizer.push(frame)
        if radars == 2:
            hands += [state for state in recognizer.hands if state not in hands[-MAX_HANDS:]]
        else:
            features.append(featurize(frame))
    events += recognizer.flush()
    return Demo(
        seed, distance_m, scene, events, recipe, stack(features) if features else None, hands
    )
