"""Finding the gesture in a clip that is known to hold one.

Reaching for the start, a return stroke and a fidget are each a burst of activity too, but a weaker
one. So the gesture is the strongest burst, with any others as strong that come close to it.
"""

from typing import NamedTuple

import numpy as np
from scipy import ndimage

from mmgesture.arrays import Array, Floats
from mmgesture.features.point_sets import CROWDED

_CHANGE_S = 0.1  # long enough for a hand to move a bin, at any frame rate
_BRIEF_S = 1.6  # where activity is patchy, so short a spell is one gesture
_BRISK_MPS, _FAST_MPS = 0.4, 1.0
_RANGE_BIN_M, _NEAREST_M = 0.1, 0.3
_STEADY_S, _FLICKER_S = 2.0, 0.5  # a fan shows for longer than any gesture, and at least this often


class _Rule(NamedTuple):
    floor_share: float  # of the peak: a burst is a run of frames above it
    dropout_s: float  # no shorter gap ends a burst
    pause_s: float  # at most, between the strokes of one gesture
    like_share: float  # of the strongest stroke's peak, which the others reach


_SMOOTH = _Rule(0.15, 0.0, 0.3, 0.7)
# A real hand gives few points or none while it crosses the beam, and a slow letter must stay whole.
_PATCHY = _Rule(0.12, 0.2, 0.5, 0.4)


def moving_stretch(maps: Array, frame_period_s: float) -> slice:
    """The gesture's frames in `MapRecipe`'s maps (frame, channel, range, column).

    A fan has Doppler without change, and a hand that has just stopped change without Doppler.
    """
    moved = maps[:, 1].astype(np.float32)
    moved = np.maximum(moved - np.quantile(moved, 0.3, axis=0), 0)
    by_range = np.square(moved).sum(axis=2) * _change(maps, frame_period_s)
    return _strongest_burst(np.sqrt(by_range.sum(axis=1)), frame_period_s, _SMOOTH)


def busiest_stretch(maps: Array, frame_period_s: float) -> slice:
    """The frames that hold nearly all change, in maps whose meaning is not known."""
    return _bulk(np.sqrt(_change(maps, frame_period_s).sum(axis=1)), 0.3, 0.01)


def fastest_stretch(speed_mps: Array, frame_period_s: float) -> slice:
    """The gesture's frames in a hand's speed."""
    return _strongest_burst(speed_mps, frame_period_s, _SMOOTH)


def liveliest_stretch(sets: Array, frame_period_s: float) -> slice:
    """The gesture's frames in sets of points (frame, channel, slot, 1)."""
    _, *place_m, velocity_mps, _, crowd = sets[..., 0].astype(np.float32).swapaxes(0, 1)
    speeds_mps, range_m = np.abs(velocity_mps), np.linalg.norm(place_m, axis=0)
    # Capped, or one fast ghost would outshine the rest of a swipe.
    activity = np.sqrt(np.minimum(speeds_mps, _BRISK_MPS).mean(axis=1))
    # A clip that its recorder cut may have no quiet frame.
    if _is_brief(bulk := _bulk(activity, 0.2, 0.002, activity.max() / 3), frame_period_s):
        return bulk
    bins = (range_m / _RANGE_BIN_M).astype(int)
    by_range = np.zeros((len(sets), bins.max() + 1), np.float32)
    weights = np.minimum(speeds_mps, _FAST_MPS) * np.expm1(crowd * np.log1p(CROWDED))
    # The performer's hand is nearer than their body, or anyone else.
    weights /= np.maximum(range_m, _NEAREST_M) ** 2
    np.add.at(by_range, (np.arange(len(sets))[:, None], bins), weights)
    if len(sets) * frame_period_s >= _STEADY_S:
        lately = ndimage.maximum_filter(by_range, (_frames(_FLICKER_S, frame_period_s), 3))
        by_range = np.maximum(by_range - np.quantile(lately, 0.1, axis=0), 0)
    return _strongest_burst(np.sqrt(by_range.sum(axis=1)), frame_period_s, _PATCHY)


def _frames(span_s: float, frame_period_s: float) -> int:
    return max(round(span_s / frame_period_s), 1)


def _is_brief(frames: slice, frame_period_s: float) -> bool:
    return bool((frames.stop - frames.start) * frame_period_s <= _BRIEF_S + 1e-6)


def _change(maps: Array, frame_period_s: float) -> Floats:
    """(frame, range): the squared difference between the maps just after and just before."""
    reach, frames = _frames(_CHANGE_S, frame_period_s), np.arange(len(maps))
    smooth = ndimage.uniform_filter1d(maps.astype(np.float32), reach, axis=0, mode="nearest")
    ahead, behind = (smooth.take(frames + by, axis=0, mode="clip") for by in (reach, -reach))
    return np.asarray(np.square(ahead - behind, dtype=float).sum(axis=(1, 3)))


def _bulk(
    activity: Array, floor_share: float, tail_share: float, most_usual: float = np.inf
) -> slice:
    """The frames that hold nearly all of the activity."""
    # Breathing and noise go on all the time.
    usual = min(np.quantile(activity, 0.1), most_usual)
    excess = np.maximum(activity - usual - floor_share * (activity.max() - usual), 0)
    if not excess.any():
        return slice(0, len(activity))
    first, last = np.searchsorted(np.cumsum(excess) / excess.sum(), [tail_share, 1 - tail_share])
    return slice(int(first), int(last) + 1)


def _strongest_burst(activity: Array, frame_period_s: float, rule: _Rule) -> slice:
    width = _frames(_CHANGE_S, frame_period_s)
    activity = ndimage.uniform_filter1d(activity.astype(float), width, mode="nearest")
    excess = activity - min(np.quantile(activity, 0.1), activity.max() / 3)
    if not excess.max() > 0:
        return slice(0, len(activity))
    excess = np.maximum(excess / excess.max(), 0)

    def runs(frames: Array, gap_s: float) -> list[Array]:
        gaps_s = (np.diff(frames) - 1) * frame_period_s
        return np.split(frames, np.flatnonzero(gaps_s > gap_s + 1e-6) + 1)

    bursts = runs(np.flatnonzero(excess > rule.floor_share), rule.dropout_s)
    # The fourth power prefers a quick stroke to its longer return, and still passes over a blip.
    main = max(bursts, key=lambda burst: np.sum(excess[burst] ** 4))
    least = rule.like_share * excess[main].max()
    strong = [np.arange(x[0], x[-1] + 1) for x in bursts if excess[x].max() >= least]
    whole = next(run for run in runs(np.concatenate(strong), rule.pause_s) if main[0] in run)
    return slice(int(whole[0]), int(whole[-1]) + 1)
