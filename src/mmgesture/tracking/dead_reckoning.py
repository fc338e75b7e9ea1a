"""The level paths of what one radar sees move, without the help of any other.

A path grows along the ray by the Doppler speed, which is good to millimetres, and across it by
the change in azimuth, which is good to centimetres. Places are y + jx, so an angle is an azimuth.
"""

import cmath
import math
from typing import Any

import numpy as np

from mmgesture.arrays import Array, Floats
from mmgesture.simd import kernel

STEP_S, HALF_WINDOW = 0.02, 7  # a displacement is over 15 steps
_MOST_PATHS, _KEPT_STEPS = 6, 64
_LONGEST_GAP_S, _GATE_M, _GATE_MPS = 0.3, 0.12, 0.6
_USUAL_JITTER_M = 0.02
_LEAST_SEEN, _MOST_SLIP_M = 0.3, 0.1  # in a window that can be trusted

_PATH = np.dtype(
    [
        ("sightings", float),
        ("jitter_m2", float),  # the variance of their places across the ray
        # At the latest sighting.
        ("time_s", float),
        ("ray_m", complex),
        ("along_mps", float),
        ("across_mps", float),
        ("moved_m", complex),
        ("slipped_m", float),  # the change in range that the speeds do not explain
        # Rings with a value for each step.
        ("moves_m", complex, _KEPT_STEPS),
        ("slips_m", float, _KEPT_STEPS),
        ("seen", float, _KEPT_STEPS),
    ]
)


def no_paths(radars: int) -> Array:
    paths = np.zeros((radars, _MOST_PATHS), _PATH)
    paths["time_s"] = -1e12
    return paths


@kernel
def step_of(time_s: float) -> int:
    return math.floor(time_s / STEP_S)


@kernel
def follow(
    paths: Array, sightings: Array, rays_m: Floats, slant: complex, span_mps: float, period_s: float
) -> None:
    """Add each of a frame's sightings to the path that ends nearest to it, or begin one.

    `slant` is 0, or the boresight of a radar whose elevations are to be ignored.
    """
    taken = 0
    for number, seen in enumerate(sightings):
        ray_m = complex(rays_m[number, 1], rays_m[number, 0])
        if slant != 0:
            aside_m = (ray_m / slant).imag
            ray_m = slant * complex(math.sqrt(max(seen.range_m**2 - aside_m**2, 1e-4)), aside_m)
        nearest, stalest, least = -1, 0, 1.0
        for slot, path in enumerate(paths):
            gap_s = seen.time_s - path.time_s
            if path.time_s < paths[stalest].time_s:
                stalest = slot
            if 0 < gap_s < _LONGEST_GAP_S and not taken >> slot & 1:
                shift_m = (ray_m - path.ray_m) * abs(ray_m) / ray_m
                along_m = shift_m.real - gap_s * (seen.velocity_mps + path.along_mps) / 2
                cost = math.hypot(along_m, 0.6 * shift_m.imag) / (_GATE_M + _GATE_MPS * gap_s)
                if cost < least:
                    nearest, least = slot, cost
        slot = stalest if nearest < 0 else nearest
        path, taken = paths[slot], taken | 1 << slot
        if nearest < 0:
            path.sightings, path.moved_m, path.slipped_m = 0, 0, 0
            path.jitter_m2, path.along_mps = _USUAL_JITTER_M**2, seen.velocity_mps
            for step in range(_KEPT_STEPS):
                path.moves_m[step], path.slips_m[step], path.seen[step] = 0, 0, 0
        else:
            _extend(path, seen, ray_m, span_mps, period_s)
        path.time_s, path.ray_m, path.sightings = seen.time_s, ray_m, path.sightings + 1


@kernel
def _extend(path: Any, seen: Any, ray_m: complex, span_mps: float, period_s: float) -> None:
    gap_s, speed_mps = seen.time_s - path.time_s, seen.velocity_mps
    farther_m, middle_m = abs(ray_m) - abs(path.ray_m), (ray_m + path.ray_m) / 2
    if abs(speed_mps) > span_mps / 5:  # it may have wrapped round
        likely_mps = (path.along_mps + farther_m / gap_s) / 2
        speed_mps += span_mps * int((likely_mps - speed_mps) / (0.7 * span_mps))
    along_m = gap_s * (speed_mps + path.along_mps) / 2 * seen.range_m / abs(ray_m)
    across_m = abs(middle_m) * cmath.phase(ray_m / path.ray_m)
    shift_m = complex(along_m, across_m) * middle_m / abs(middle_m)
    path.slipped_m += farther_m - along_m
    for step in range(step_of(path.time_s) + 1, step_of(seen.time_s) + 1):
        at = step % _KEPT_STEPS
        path.moves_m[at] = path.moved_m + shift_m * (step * STEP_S - path.time_s) / gap_s
        path.slips_m[at] = path.slipped_m
        # A firmware's points without speed are static clutter.
        path.seen[at] = gap_s < 2.5 * period_s and (speed_mps != 0 or path.along_mps != 0)
    if path.sightings > 1:
        jitter_m2 = (across_m - gap_s * path.across_mps) ** 2 / 6  # a second difference
        path.jitter_m2 += (jitter_m2 - path.jitter_m2) / min(path.sightings, 8)
    path.moved_m += shift_m
    path.along_mps, path.across_mps = speed_mps, across_m / gap_s


@kernel
def displacement(path: Any, middle: int) -> tuple[complex, complex, bool]:
    """Over the window about a step, by least squares: how far a path went, the ray to it, and
    whether it was seen well enough to trust that.
    """
    moved_m, mean_m, slip_m, seen = 0j, 0j, 0.0, 0.0
    last, count = step_of(path.time_s), 2 * HALF_WINDOW + 1
    for step in range(middle - HALF_WINDOW, middle + HALF_WINDOW + 1):
        at, weight = min(step, last) % _KEPT_STEPS, 6 * (step - middle) / (HALF_WINDOW + 1)
        place_m = path.moved_m if step > last else path.moves_m[at]
        moved_m, mean_m = moved_m + weight * place_m, mean_m + place_m
        slip_m, seen = slip_m + weight * path.slips_m[at], seen + path.seen[at] * (step <= last)
    is_clear = seen > _LEAST_SEEN * count and abs(slip_m) < _MOST_SLIP_M * count
    return moved_m / count, path.ray_m - path.moved_m + mean_m / count, is_clear
