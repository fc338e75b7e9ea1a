"""How well two radars' paths agree, for each turn of the second radar from its yaw in the rig.

Displacements agree at the true yaw wherever the radars stand. Places agree only if the position
is right too. Any two paths may speak for the rig's pose, but only those that look like one hand,
well seen by both radars, may speak against it.
"""

import math
from typing import Any

import numpy as np

from mmgesture.arrays import Array, Complexes, Floats, Mask
from mmgesture.simd import kernel
from mmgesture.tracking.dead_reckoning import displacement, step_of

TURNS_DEG = np.arange(-180.0, 180.0, 3.0)
MEASURED_DEG, FAR_DEG = 6.0, 18.0  # a careful user's yaw is within the first
MOST_LAG = 4  # in steps: clocks are not exact, and in a circle a delay looks like a yaw
# Displacements are scored as evidence against the rig, for its yaw, and for its whole pose.
AGAINST, FOR_YAW, FOR_POSE = range(3)

_TURNS = np.exp(1j * np.radians(TURNS_DEG))
_STIRRING_M, _MOVING_M, _STROKE_M = 0.02, 0.04, 0.07  # displacements
_ALONG_M, _ALONG_SHARE, _ACROSS_M, _ACROSS_SHARE = 0.005, 0.04, 0.015, 0.1  # their noise
_HAND_DEPTH_M, _REACH_M = 0.2, 2.0
# Of any likely rig, and of the angle between its rays.
_LEAST_BASELINE_M, _MOST_BASELINE_M, _LEAST_COSINE = 0.15, 1.5, -0.3
# Two radars see different sides of a hand and its arm.
_SAME_PLACE_M, _PLACE_NOISE_M, _OTHER_PLACE_M = 0.12, 0.06, 0.2


@kernel
def _is_current(path: Any, middle: int, sightings: int) -> bool:
    return bool(path.sightings >= sightings and step_of(path.time_s) >= middle - 3)


@kernel
def _length(vector: complex) -> float:
    """Several times faster than `abs`."""
    return math.sqrt(vector.real**2 + vector.imag**2)


@kernel
def _radial_m(moved_m: complex, ray_m: complex) -> float:
    return abs((moved_m / ray_m).real * abs(ray_m))


@kernel
def _hand_range_m(paths: Array, middle: int) -> float:
    """What is further than this lies behind the nearest thing that moves."""
    range_m = 1e3
    for path in paths:
        if _is_current(path, middle, 3):
            range_m = min(range_m, abs(path.ray_m))
    return range_m + _HAND_DEPTH_M


@kernel
def _variances(moved_m: complex, jitter_m2: float, rounding_mps: float) -> tuple[float, float]:
    """Along the ray and across it."""
    along = _ALONG_M**2 + (_ALONG_SHARE * abs(moved_m)) ** 2 + (0.3 * rounding_mps) ** 2
    return along, _ACROSS_M**2 + (_ACROSS_SHARE * abs(moved_m)) ** 2 + 2 * jitter_m2


@kernel
def _misfit(
    error_m: complex, ray: complex, ours: tuple[float, float], theirs: tuple[float, float]
) -> float:
    """Half the squared Mahalanobis distance. Both vectors are in axes along the first ray."""
    cos, sin, x, y = ray.real, ray.imag, error_m.real, error_m.imag
    xx = ours[0] + theirs[0] * cos**2 + theirs[1] * sin**2
    yy = ours[1] + theirs[0] * sin**2 + theirs[1] * cos**2
    xy = (theirs[0] - theirs[1]) * cos * sin
    return (x * x * yy - 2 * x * y * xy + y * y * xx) / (xx * yy - xy**2) / 2


@kernel
def score_displacements(
    first: Array,
    other: Array,
    middle: int,
    position_m: complex,
    rounding_mps: tuple[float, float],
    scores: Floats,
    sums: Complexes,
) -> bool:
    """Add the window about a step to `scores` (kind, lag, turn), if it shows a hand's stroke.

    `sums` gathers each radar's ray to the hand, and their weight.
    """
    gains, has_stroke = np.zeros(scores.shape), False
    our_range_m, their_range_m = _hand_range_m(first, middle), _hand_range_m(other, middle)
    for ours in first:
        if not _is_current(ours, middle, 3):
            continue
        our_m, our_ray_m, is_clear = displacement(ours, middle)
        if abs(our_m) < _MOVING_M:
            continue
        our_noise = _variances(our_m, ours.jitter_m2, rounding_mps[0])
        back = abs(our_ray_m) / our_ray_m
        for theirs in other:
            for lag in range((2 * MOST_LAG + 1) * _is_current(theirs, middle, 3)):
                their_m, their_ray_m, is_stroke = displacement(theirs, middle + lag - MOST_LAG)
                if abs(their_m) < _MOVING_M:
                    continue
                is_stroke &= is_clear and max(abs(our_m), abs(their_m)) > _STROKE_M
                is_stroke &= abs(ours.ray_m) < our_range_m and abs(theirs.ray_m) < their_range_m
                # The azimuth of a still body jitters, so movement counts only with some Doppler.
                radial_m = max(_radial_m(our_m, our_ray_m), _radial_m(their_m, their_ray_m))
                size = min(abs(our_m), abs(their_m), 4 * radial_m) / _MOVING_M
                most = 2 * math.log(1 + size**2)
                if is_stroke:
                    has_stroke = True
                    for at, value in enumerate((our_ray_m, their_ray_m, 1 + 0j)):
                        sums[at] += most * value
                their_noise = _variances(their_m, theirs.jitter_m2, rounding_mps[1])
                their_ray = back * their_ray_m / abs(their_ray_m)
                for at, turn in enumerate(_TURNS):
                    error_m, ray = (our_m - turn * their_m) * back, their_ray * turn
                    gain = most - _misfit(error_m, ray, our_noise, their_noise)
                    if gain <= 0:
                        continue
                    found_m = our_ray_m - turn * their_ray_m
                    astray = max(_length(found_m - position_m) - _SAME_PLACE_M, 0) / _PLACE_NOISE_M
                    is_rig = _LEAST_BASELINE_M < _length(found_m) < _MOST_BASELINE_M
                    is_rig &= ray.real > _LEAST_COSINE
                    each = gain * (is_stroke and is_rig), gain, gain - astray**2 / 2
                    for kind in range(3):
                        gains[kind, lag, at] = max(gains[kind, lag, at], each[kind])
    if has_stroke:
        scores += gains
    return has_stroke


@kernel
def summarise(scores: Floats) -> tuple[int, float, float, float, float]:
    """The best turn against the rig and its score, the scores of the rig's yaw and pose, and the
    best of any turn that is far from them.
    """
    best, against, for_yaw, for_pose, far = 0, 0.0, 0.0, 0.0, 0.0
    for lag in range(scores.shape[1]):
        for at, turn_deg in enumerate(TURNS_DEG):
            if scores[AGAINST, lag, at] > against:
                best, against = at, scores[AGAINST, lag, at]
            if abs(turn_deg) <= MEASURED_DEG:
                for_yaw = max(for_yaw, scores[FOR_YAW, lag, at])
                for_pose = max(for_pose, scores[FOR_POSE, lag, at])
            elif abs(turn_deg) > FAR_DEG:
                far = max(far, scores[FOR_YAW, lag, at])
    return best, against, for_yaw, for_pose, far


@kernel
def place_lead(scores: Floats, is_possible: Mask) -> float:
    """Of the best possible pose over the rig's. It is the best of many, so it counts half."""
    own = best = 0.0
    for at, turn_deg in enumerate(TURNS_DEG):
        own = max(own, scores[0, at] * (abs(turn_deg) <= MEASURED_DEG))
        for row in range(len(scores)):
            best = max(best, scores[row, at] * is_possible[row, at])
    return best / 2 - own


@kernel
def score_places(
    first: Array, other: Array, middle: int, positions_m: Complexes, scores: Floats
) -> bool:
    """Add a step to `scores` (position, turn), if something moves. The rig's position is first."""
    gains, has_moved = np.zeros(scores.shape), False
    for ours in first:
        for theirs in other:
            if not (_is_current(ours, middle, 2) and _is_current(theirs, middle, 2)):
                continue
            our_m, our_ray_m, _ = displacement(ours, middle)
            their_m, their_ray_m, _ = displacement(theirs, middle)
            radial_m = _radial_m(our_m, our_ray_m), _radial_m(their_m, their_ray_m)
            if max(radial_m) < _STIRRING_M:
                continue
            has_moved = True
            both_move = min(abs(our_m), abs(their_m), 5 * min(radial_m)) > _STIRRING_M
            both_move &= abs(our_ray_m) < _REACH_M
            for row, position_m in enumerate(positions_m):
                for at, turn in enumerate(_TURNS):
                    if both_move or (row == 0 and abs(TURNS_DEG[at]) <= MEASURED_DEG):
                        off = (our_ray_m - turn * their_ray_m - position_m) / _OTHER_PLACE_M
                        gains[row, at] = max(gains[row, at], 1 - off.real**2 - off.imag**2)
    scores += gains
    return has_moved
