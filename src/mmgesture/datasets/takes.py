"""From frames to takes, through the same features that recognition uses."""

import math
from collections.abc import Iterable, Iterator, Sequence

import numpy as np
from scipy import ndimage

from mmgesture.arrays import Array
from mmgesture.datasets.store import Recording, Take
from mmgesture.errors import InputError, concerning
from mmgesture.features.activity import (
    busiest_stretch,
    fastest_stretch,
    liveliest_stretch,
    moving_stretch,
)
from mmgesture.features.ddf_ct import kept_runs
from mmgesture.features.feeds import Tick, frames_for, open_feed
from mmgesture.features.recipes import (
    DdfCtRecipe,
    Features,
    MapRecipe,
    PointRecipe,
    Recipe,
    VelocityRecipe,
)
from mmgesture.features.timeline import FrameClock, stack
from mmgesture.features.velocities import TICK_S
from mmgesture.radar.frames import Frame
from mmgesture.radar.resolution import Resolution
from mmgesture.radar.rig import Rig
from mmgesture.radar.segments import NONE, Segment
from mmgesture.tracking.hands import MAX_HANDS

_SETTLING_S = 0.1
_HANDOVER_S = 1.5


def make_take(
    frames: Iterable[Frame],
    recipe: Recipe,
    source: Rig | float,
    labels: str | Sequence[Segment],
    *,
    name: str,
    person: str | None = None,
    room: str | None = None,
) -> Take:
    """`source` is the rig, or the frame period in seconds of ready-made maps. `labels` are the
    segments of a continuous recording, or the one gesture that a clip holds.
    """
    ticks: list[Tick] = []
    times_s, clock, nows_s, hands = [], FrameClock(), list[float](), None
    with concerning(name):
        period_s, push, _ = open_feed(recipe, source)
        for frame in frames_for(recipe, frames):
            times_s.append(frame.time_s)
            clock.push(frame)
            ticks += push(frame)
            nows_s += [clock.now_s] * (len(ticks) - len(nows_s))
        if not times_s:
            raise InputError("has no frames. Remove it.")
        if isinstance(recipe, VelocityRecipe):
            features = _busier_hand(ticks, recipe.channels, (times_s[0], times_s[-1]))
            hands = _as_rows(ticks, nows_s, clock, recipe.channels)
        else:
            features = stack(tick.features for tick in ticks if tick.features)
            times_s = [tick.time_s for tick in ticks]
            # A frame also stands in for any that were lost before it.
            due_s = np.arange(round((times_s[-1] - times_s[0]) / period_s) + 1) * period_s
            order = np.searchsorted(times_s, times_s[0] + due_s - period_s / 2)
            features = Features(*(array.take(order, axis=0, mode="clip") for array in features))
    if isinstance(labels, str):
        span = gesture_frames(features, recipe, period_s)
        gesture = NONE if labels.lower() == NONE else labels
        if isinstance(recipe, VelocityRecipe) and gesture != NONE and not features.profile.any():
            raise InputError(f"{name}: shows no moving hand. Check it with track, or remove it.")
        labels = [Segment(gesture, float(span.start * period_s), float(span.stop * period_s))]
    recording = Recording(
        name=name,
        person=person,
        room=room,
        frames=len(features.maps),
        frame_period_s=period_s,
        segments=tuple(labels),
        resolution=Resolution.of_rig(source) if isinstance(source, Rig) else None,
    )
    return Take(recording, features, hands)


def _as_rows(ticks: list[Tick], nows_s: list[float], clock: FrameClock, channels: int) -> Array:
    """(tick, how far the frames had come or its time or hand or speed or vector). A hand that is
    gone has NaN for its speed. So has the last row, which says when the frames ended.
    """
    rows = np.full((len(ticks) + 1, 4 + channels), np.nan)
    for row, now_s, (time_s, hand, features) in zip(rows, nows_s, ticks, strict=False):
        row[:3] = now_s, time_s - clock.origin_s, hand
        if features:
            row[3], row[4:] = features.profile[0], features.maps.ravel()
    rows[-1, :3] = clock.now_s, clock.now_s, -1
    return rows


def hand_ticks(take: Take) -> Iterator[tuple[Tick, float]]:
    """What the recogniser got from a take's frames, and how far they had come by each tick."""
    if take.hands is None:
        period_s = take.recording.frame_period_s
        for number, frame in enumerate(zip(*take.features, strict=True)):
            yield Tick(number * period_s, 0, Features(*frame)), 0.0
        return
    values = take.hands[:, 3:].astype(np.float32)
    for (now_s, time_s, hand), row in zip(take.hands[:, :3].tolist(), values, strict=True):
        features = None if np.isnan(row[0]) else Features(row[1:, None, None], row[:1])
        yield Tick(time_s, int(hand), features), now_s


def features_during(take: Take, segment: Segment) -> Features:
    period_s = take.recording.frame_period_s
    first, stop = max(int(segment.start_s / period_s), 0), math.ceil(segment.end_s / period_s)
    return Features(*(array[first : max(stop, first + 1)] for array in take.features))


def _busier_hand(ticks: list[Tick], channels: int, span_s: tuple[float, float]) -> Features:
    """Labels name no hand, so at each time they are taken to be of the one that moves more."""
    first_s, last_s = span_s
    count = round((last_s - first_s) / TICK_S) + 3  # a frame ends after its start
    maps = np.zeros((MAX_HANDS, count, channels, 1, 1), np.float32)
    speeds = np.zeros((MAX_HANDS, count, 1), np.float32)
    for time_s, hand, features in ticks:
        if features:
            at = hand, min(round((time_s - first_s) / TICK_S), count - 1)
            maps[at], speeds[at] = features
    effort = ndimage.uniform_filter1d(speeds[..., 0] ** 2, round(_HANDOVER_S / TICK_S))
    chosen = effort.argmax(axis=0), np.arange(count)
    return Features(maps[chosen], speeds[chosen])


def gesture_frames(features: Features, recipe: Recipe, period_s: float) -> slice:
    """Of a clip that holds one gesture."""
    if isinstance(recipe, VelocityRecipe):
        return fastest_stretch(features.profile[:, 0], period_s)
    if isinstance(recipe, PointRecipe):
        return liveliest_stretch(features.maps, period_s)
    if isinstance(recipe, DdfCtRecipe) and (runs := kept_runs(features, recipe, period_s)):
        return max(runs, key=lambda run: run.stop - run.start)
    if isinstance(recipe, MapRecipe):
        # The first frame is its own background, so the maps after it light up with no movement.
        frames = np.maximum(np.arange(len(features.maps)), round(_SETTLING_S / period_s))
        return moving_stretch(features.maps.take(frames, axis=0, mode="clip"), period_s)
    return busiest_stretch(features.maps, period_s)
