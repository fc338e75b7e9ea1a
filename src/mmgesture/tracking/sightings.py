"""From a frame's echoes to the tips of limbs. A hand is the near end of an arm."""

import math

import numpy as np

from mmgesture.arrays import Array, Floats, Mask
from mmgesture.simd import kernel
from mmgesture.tracking.echoes import ECHO

_MOST_TIPS = 4
_LEAD_M = 0.015  # an echo this much nearer counts as e times stronger, to start a tip
_DEPTH_M, _WIDTH_M = 0.04, 0.05  # over which an echo's weight in a tip fades
_SHADOW_M, _SHADOW_SLOPE = 0.13, 0.35  # the cone behind a tip that holds its arm
_LONE_SNR = 15.0  # a tip fainter than this may be noise, so it hides nothing behind it
_LEAST_SPREAD_S = 0.002

# The weighted mean of a tip's echoes, and the line that their speeds follow in time.
SIGHTING = np.dtype(
    [
        *ECHO.descr,
        ("acceleration_mps2", float),
        ("spread_mps", float),  # of the speeds about that line
        ("spread_s", float),  # of the times
    ]
)
_FIELDS = len(ECHO.descr)
_TIME, _RANGE, _VELOCITY, _SINE_X, _, _SNR = range(6)


def sight(echoes: Array, span_mps: float) -> Array:
    """Records of type SIGHTING, nearest first. Speeds repeat every `span_mps`."""
    table = echoes.view(float).reshape(len(echoes), _FIELDS)
    return _tips(table, span_mps).view(SIGHTING).ravel()


@kernel
def _tips(echoes: Floats, span_mps: float) -> Floats:
    tips, is_free = np.zeros((_MOST_TIPS, _FIELDS + 3)), np.ones(len(echoes), np.bool_)
    for count, tip in enumerate(tips):
        seed, best = -1, -np.inf
        for n, echo in enumerate(echoes):
            lead = math.log(echo[_SNR]) - echo[_RANGE] / _LEAD_M
            if is_free[n] and lead > best:
                seed, best = n, lead
        if seed < 0:
            return tips[:count]
        _gather(echoes, is_free, echoes[seed], span_mps, tip)
        for n, echo in enumerate(echoes):
            is_free[n] &= n != seed and not _is_part(echo, tip, span_mps)
    return tips


@kernel
def _faster_mps(echo: Floats, other: Floats, span_mps: float) -> float:
    difference_mps = echo[_VELOCITY] - other[_VELOCITY]
    return float(difference_mps - round(difference_mps / span_mps) * span_mps)


@kernel
def _gather(echoes: Floats, is_free: Mask, seed: Floats, span_mps: float, tip: Floats) -> None:
    total = snr = later = faster = times = both = speeds = 0.0
    for n, echo in enumerate(echoes):
        depth_m = max(echo[_RANGE] - seed[_RANGE], -0.08)
        aside_m = (echo[_SINE_X] - seed[_SINE_X]) * seed[_RANGE]
        nearness = is_free[n] * math.exp(-depth_m / _DEPTH_M - (aside_m / _WIDTH_M) ** 2 / 2)
        weight = nearness * echo[_SNR] ** 0.92
        total, snr = total + weight, snr + echo[_SNR] * min(nearness, 1)
        for field in range(_FIELDS):
            tip[field] += weight * echo[field]
        time_s, speed_mps = echo[_TIME] - seed[_TIME], _faster_mps(echo, seed, span_mps)
        later, faster = later + weight * time_s, faster + weight * speed_mps
        times, speeds = times + weight * time_s**2, speeds + weight * speed_mps**2
        both += weight * time_s * speed_mps
    for field in range(_FIELDS):
        tip[field] /= total
    later, faster = later / total, faster / total
    tip[_VELOCITY], tip[_SNR] = seed[_VELOCITY] + faster, snr
    times, both = times / total - later**2 + _LEAST_SPREAD_S**2, both / total - later * faster
    tip[_FIELDS] = both / times
    tip[_FIELDS + 1] = math.sqrt(max(speeds / total - faster**2 - both**2 / times, 0))
    tip[_FIELDS + 2] = math.sqrt(times)


@kernel
def _is_part(echo: Floats, tip: Floats, span_mps: float) -> bool:
    depth_m = echo[_RANGE] - tip[_RANGE]
    shadow_m = _SHADOW_M + _SHADOW_SLOPE * max(depth_m, 0)
    # An arm moves along the ray as its hand does, or less. What does not may be another hand.
    half_mps = tip[_VELOCITY] / 2
    is_arm = abs(_faster_mps(echo, tip, span_mps) + half_mps) < 1.5 * abs(half_mps) + 0.15
    if depth_m > 0.04 and not is_arm:
        shadow_m *= 0.51
    aside_m = abs(echo[_SINE_X] - tip[_SINE_X]) * tip[_RANGE]
    return bool(aside_m < shadow_m and (tip[_SNR] > _LONE_SNR or depth_m < 0.1))
