"""The two inputs of the DDF-CT paper, as it describes them."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from mmgesture.arrays import Array
from mmgesture.features.recipes import DdfCtRecipe, Features
from mmgesture.features.timeline import WINDOW_STEPS, stack
from mmgesture.radar.frames import AdcFrame
from mmgesture.radar.radar import Radar


@dataclass(frozen=True, eq=False)
class DdfCtClip:
    """Levels from 0 (noise) to 127 (50 dB), cropped about their middle or padded to 32 frames."""

    start_s: float
    end_s: float
    range_time: Array  # (frame, range)
    range_angle: Array  # (frame, range, azimuth)


def kept_runs(frames: Features, recipe: DdfCtRecipe, frame_period_s: float) -> list[slice]:
    """Algorithm 1's runs of active frames. The recipe has blanked the other frames."""
    active = np.flatnonzero(frames.maps.any(axis=(1, 2, 3)))
    breaks = np.flatnonzero(np.diff(active) > 1 + round(recipe.pause_s / frame_period_s)) + 1
    runs = [slice(run[0], run[-1] + 1) for run in np.split(active, breaks) if len(run)]
    shortest = round(recipe.shortest_s / frame_period_s)
    return [run for run in runs if run.stop - run.start >= shortest]


def ddf_ct_features(
    frames: Iterable[AdcFrame], radar: Radar, recipe: DdfCtRecipe | None = None
) -> list[DdfCtClip]:
    """One clip for each run of active frames that algorithm 1 keeps."""
    recipe, period_s = recipe or DdfCtRecipe(), radar.settings.frame_period_s
    features = stack(map(recipe.featurizer(radar), frames))
    return [
        DdfCtClip(
            start_s=float(run.start * period_s),
            end_s=float(run.stop * period_s),
            range_time=_fit(features.profile[run]),
            range_angle=_fit(features.maps[run, 0]),
        )
        for run in kept_runs(features, recipe, period_s)
    ]


def _fit(frames: Array) -> Array:
    kept = frames[max(len(frames) - WINDOW_STEPS, 0) // 2 :][:WINDOW_STEPS]
    return np.concatenate([kept, np.zeros((WINDOW_STEPS - len(kept), *kept.shape[1:]), kept.dtype)])
