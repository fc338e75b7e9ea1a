"""Simulate a fresh scene and recognise it."""

import secrets
from dataclasses import dataclass

import numpy as np

from mmgesture.evaluation.streams import StreamScore, score_stream
from mmgesture.features.recipes import Features, MapRecipe
from mmgesture.features.timeline import stack
from mmgesture.radar.segments import Segment
from mmgesture.recognition.recognizer import Recognizer
from mmgesture.recognition.spotter import Event
from mmgesture.simulation.echo import simulate
from mmgesture.simulation.radars import ddf_ct_radar
from mmgesture.simulation.scene import random_scene


@dataclass(frozen=True, eq=False)
class Demo:
    seed: int
    distance_m: float
    duration_s: float
    truth: list[Segment]
    events: list[Event]
    recipe: MapRecipe
    features: Features  # of every frame, to draw

    @property
    def score(self) -> StreamScore:
        return score_stream(self.truth, self.events)


def run_demo(seed: int | None = None) -> Demo:
    """Six gestures by a new person, 0.3 to 1 m from the DDF-CT paper's radar."""
    seed = secrets.randbelow(1_000_000) if seed is None else seed
    rng = np.random.default_rng(seed)
    radar, distance_m, recipe = ddf_ct_radar(), rng.uniform(0.3, 1.0), MapRecipe()
    scene = random_scene(rng, distance_m=distance_m)
    recognizer, featurize = Recognizer(radar), recipe.featurizer(radar)
    events, features = [], []
    for frame in simulate(scene, radar, rng):
        events += recognizer.push(frame)
        features.append(featurize(frame))
    events += recognizer.flush()
    return Demo(seed, distance_m, scene.duration_s, scene.truth, events, recipe, stack(features))
