"""From frames to takes, through the same features that recognition uses."""

from collections.abc import Iterable, Sequence

import numpy as np

from mmgesture.datasets.store import Recording, Take
from mmgesture.errors import InputError, concerning
from mmgesture.features.activity import busiest_stretch
from mmgesture.features.ddf_ct import kept_runs
from mmgesture.features.recipes import DdfCtRecipe, Features, MapRecipe, Recipe
from mmgesture.features.timeline import stack
from mmgesture.radar.frames import Frame
from mmgesture.radar.radar import Radar
from mmgesture.radar.resolution import Resolution
from mmgesture.radar.segments import NONE, Segment

_SETTLING_S = 0.1


def make_take(
    frames: Iterable[Frame],
    recipe: Recipe,
    source: Radar | float,
    labels: str | Sequence[Segment],
    *,
    name: str,
    person: str | None = None,
) -> Take:
    """`source` is the radar, or the frame period in seconds of ready-made maps. `labels` are the
    segments of a continuous recording, or the one gesture that a clip holds.
    """
    radar = source if isinstance(source, Radar) else None
    period_s = source.settings.frame_period_s if isinstance(source, Radar) else source
    with concerning(name):
        each = list(map(recipe.featurizer(radar), frames))
    if not each:
        raise InputError(f"{name}: has no frames. Remove it.")
    features = stack(each)
    if isinstance(labels, str):
        span = _gesture_frames(features, recipe, period_s)
        gesture = NONE if labels.lower() == NONE else labels
        labels = [Segment(gesture, float(span.start * period_s), float(span.stop * period_s))]
    recording = Recording(
        name=name,
        person=person,
        frames=len(each),
        frame_period_s=period_s,
        segments=tuple(labels),
        resolution=Resolution.of(radar) if radar else None,
    )
    return Take(recording, features)


def _gesture_frames(features: Features, recipe: Recipe, period_s: float) -> slice:
    if isinstance(recipe, DdfCtRecipe) and (runs := kept_runs(features, recipe, period_s)):
        return max(runs, key=lambda run: run.stop - run.start)
    frames = np.arange(len(features.maps))
    if isinstance(recipe, MapRecipe):
        # The first frame is its own background, so the maps after it light up with no movement.
        frames = np.maximum(frames, round(_SETTLING_S / period_s))
    return busiest_stretch(features.maps.take(frames, axis=0, mode="clip"), period_s)
