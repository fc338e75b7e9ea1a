"""The pictures of features that the papers show."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from mmgesture.arrays import Array
from mmgesture.datasets.store import Dataset, Take
from mmgesture.dsp import transforms
from mmgesture.dsp.angles import angle_transform
from mmgesture.features.levels import levels
from mmgesture.features.recipes import DdfCtRecipe, Features, form_for
from mmgesture.features.timeline import WINDOW_STEPS, resample, stack
from mmgesture.learning.networks.images import drawn_path
from mmgesture.radar.segments import Segment
from mmgesture.simulation.echo import simulate
from mmgesture.simulation.volunteers import Clip, clip_scene
from mmgesture.workflows.reproduction.papers import Paper

_MOST_GESTURES, _MOMENTS = 12, 5


class Gallery(NamedTuple):
    title: str
    axes: tuple[str, str]  # across and up
    columns: Sequence[str]
    rows: Mapping[str, Sequence[Array]]  # images whose first row is at the bottom


def stored_galleries(sets: Sequence[Dataset]) -> Iterator[Gallery]:
    """Of each gesture's first clip. Of several kinds of one form, the first is shown."""
    forms = {form_for(clips.recipe): clips for clips in reversed(sets)}
    for form, clips in reversed(forms.items()):
        first = {y.gesture: (x, y) for x in reversed(clips.recordings) for y in x.gestures}
        names = sorted(first)[:_MOST_GESTURES]
        steps = [_window(clips.take(first[name][0]), first[name][1]) for name in names]
        if form == "spectra":
            count = steps[0].maps.shape[1]
            rows = {f"radar {n + 1}": [x.maps[:, n, 0].T for x in steps] for n in range(count)}
            yield Gallery("Micro-Doppler images", ("time", "velocity"), names, rows)
        elif form == "vectors":
            # Turned half round, as the performer sees them.
            rows = {"": [drawn_path(-x.maps[:, :2, 0, 0]) for x in steps]}
            yield Gallery("Motion images", ("right", "forward"), names, rows)
        elif form == "maps":
            rows = {"": [x.profile.T for x in steps]}
            yield Gallery("Range-time maps", ("time", "range"), names, rows)


def _window(take: Take, segment: Segment) -> Features:
    step_s = (segment.end_s - segment.start_s) / (WINDOW_STEPS - 8)
    edges_s = segment.start_s + (np.arange(WINDOW_STEPS + 1) - 4) * step_s
    return resample(take.features, take.recording.frame_edges_s, edges_s)


def noise_galleries(paper: Paper, seed: int) -> Iterator[Gallery]:
    """One simulated swipe to the left, as in the DDF-CT paper's figures 2 to 4."""
    rig, recipe = paper.rig(), DdfCtRecipe()
    setting = replace(paper.setting, distances_m=(0.5, 0.5))
    scene = clip_scene(Clip(0, "swipe_left", (seed, 3)), setting, rig, seed)
    radar, grid = rig.raw_radars[0], recipe.grid
    frames = list(simulate(scene, radar, seed))
    cleaned = stack(map(recipe.featurizer(radar), frames))
    chirps = [
        transforms.range_transform(x.samples)[..., : grid.range_bins].reshape(
            radar.settings.loops, -1, grid.range_bins
        )
        for x in frames
    ]
    profiles = [levels(np.mean(np.abs(x) ** 2, axis=(0, 1)), 0.0) for x in chirps]
    rows = {"": [np.transpose(profiles), cleaned.profile.T]}
    columns = ["before", "after differencing chirps"]
    yield Gallery("The range-time map of a swipe", ("time", "range"), columns, rows)

    (made,) = scene.truth
    times_s = np.linspace(made.start_s, made.end_s, _MOMENTS + 2)[1:-1]
    chosen = (times_s / radar.frame_period_s).astype(int)
    beams = (angle_transform(chirps[n].swapaxes(1, 2), radar, grid.azimuth_deg) for n in chosen)
    rows = {
        "before": [levels(power.mean(axis=0), 0.0) for power in beams],
        "after algorithm 1": list(cleaned.maps[chosen, 0]),
    }
    columns = [f"{time_s:.2f} s" for time_s in times_s]
    yield Gallery("Its range-angle maps", ("azimuth", "range"), columns, rows)
