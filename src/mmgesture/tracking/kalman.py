"""A Kalman filter for one hand, which takes each radar's sighting at its own instant.

A radar measures the velocity along its ray. Weighing those equations by their noise is the least
squares solution over any number of radars; the filter adds what is known from a moment ago, so
near-parallel rays or a lone radar only widen the uncertainty. Rays are taken as each radar measures
them, so velocities hardly depend on where the radars stand.

A state is an array (10, 9): the covariance, then the mean, of position, velocity and acceleration.
The noise levels were fitted to simulated hands.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from mmgesture.arrays import Floats
from mmgesture.simd import kernel

MEAN = 9
FASTEST_MPS, _HARDEST_MPS2 = 3.5, 50.0
_SUBSTEP_S, _LONGEST_S = 0.012, 0.5
_SWING_RAD_PER_S, _DAMPING = 5.6, 0.27
_SHAKING = 3.3, 7.7, 1.6  # of the acceleration: at rest, and by speed and acceleration
_WANDER_M = 0.053  # in a second, of the brightest part of a hand over it
_AGILITY, _AGILITY_COST = 34.0, 2.7  # each of two further levels of shaking, for sudden moves
_RANGE_NOISE_M, _SIDE_NOISE_M = 0.025, 0.03


class View(NamedTuple):
    """What the filter needs to know of a radar."""

    position_m: Floats
    axes: Floats
    sees_x: bool
    sees_z: bool
    span_mps: float  # speeds repeat every so often
    bin_mps: float
    slots: int


def at_rest(position_m: Floats, spread_m: float, speed_mps: float) -> Floats:
    """A state of which little is known but the place."""
    state, push_mps2 = np.zeros((10, 9)), 8 * speed_mps
    spreads = [
        *[spread_m] * 3,
        speed_mps,
        speed_mps,
        speed_mps / 2,
        push_mps2,
        push_mps2,
        push_mps2 / 2,
    ]
    state.flat[:81:10], state[MEAN, :3] = np.square(spreads), position_m
    return state


@kernel
def predict(state: Floats, ahead_s: float, rise: float, agility: float) -> Floats:
    """Velocity swings like a damped spring, shaken the harder the faster the hand moves.

    `rise` is the vertical shaking against the level one, for a hand that is not yet climbing.
    """
    ahead_s = min(max(ahead_s, 0.0), _LONGEST_S)
    steps = int(ahead_s / _SUBSTEP_S) + 1
    step_s, velocity, push = ahead_s / steps, state[MEAN, 3:], state[MEAN, 6:]
    speed_squared = _dot(velocity, velocity)
    shaking = _SHAKING[0] ** 2 + _SHAKING[1] ** 2 * speed_squared
    shaking += _SHAKING[2] ** 2 * _dot(push, push)
    shares = (1.0, 1.0, rise**2 + velocity[2] ** 2 / (speed_squared + 0.01))
    kick = (step_s**2 / 8, step_s / 2, 1.0)
    state = state.copy()
    for _ in range(steps):
        for row in range(10):
            _advance(state[row], step_s)
        for column in range(9):
            _advance(state[:MEAN, column], step_s)
        for axis in range(3):
            noise = shaking * agility * step_s * shares[axis]
            for row in range(3):
                for column in range(3):
                    state[3 * row + axis, 3 * column + axis] += noise * kick[row] * kick[column]
            state[axis, axis] += _WANDER_M**2 * step_s
    return state


@kernel
def _advance(values: Floats, step_s: float) -> None:
    for axis in range(3):
        speed, push = values[3 + axis], values[6 + axis]
        jerk = -_SWING_RAD_PER_S * (_SWING_RAD_PER_S * speed + 2 * _DAMPING * push)
        values[axis] += step_s * (speed + step_s / 2 * push)
        values[3 + axis] += step_s * (push + step_s / 2 * jerk)
        values[6 + axis] += step_s * jerk


@kernel
def fuse(
    state: Floats, now_s: float, seen: Any, view: View, rise: float
) -> tuple[Floats, float, float]:
    """The state at the later of `now_s` and the sighting, the sighting's cost (minus its log
    likelihood) and its true speed. The likeliest agility and wrap of the speed are taken.
    """
    best, least, speed_mps = state.copy(), np.inf, 0.0
    late_s = min(seen.time_s - now_s, 0.0)
    reach = int((FASTEST_MPS + abs(seen.velocity_mps)) / view.span_mps)
    for level in range(3):
        ahead = predict(state, seen.time_s - now_s, rise, _AGILITY**level)
        for wraps in range(-reach, reach + 1):
            velocity_mps = seen.velocity_mps + wraps * view.span_mps
            cost = level * _AGILITY_COST + 1.7 * (abs(velocity_mps) > abs(seen.velocity_mps))
            # The array's phases speak against any wrap but a whole round of the TX.
            cost += 40.0 * seen.wrap_margin * (wraps % view.slots != 0)
            if wraps == 0 or abs(velocity_mps) < FASTEST_MPS:
                trial = ahead.copy()
                cost += _correct(trial, late_s, seen, velocity_mps, view)
                if cost < least:
                    best, least, speed_mps = trial, cost, velocity_mps
    # A chain of wrong wraps must not run away.
    mean = best[MEAN]
    for first, most in ((3, FASTEST_MPS), (6, _HARDEST_MPS2)):
        share = min(most / math.sqrt(_dot(mean[first:], mean[first:]) + 1e-9), 1.0)
        for axis in range(first, first + 3):
            mean[axis] *= share
    return best, least, speed_mps


@kernel
def _correct(state: Floats, late_s: float, seen: Any, velocity_mps: float, view: View) -> float:
    mean, axes = state[MEAN], view.axes
    expected, ray, sines = np.empty(3), np.empty(3), np.empty(3)
    for axis in range(3):
        expected[axis] = mean[axis] + late_s * mean[3 + axis] - view.position_m[axis]
    range_m = max(math.sqrt(_dot(expected, expected)), 1e-3)
    for axis in range(3):
        expected[axis] /= range_m
    for axis in range(3):
        sines[axis] = _dot(axes[axis], expected)
    x = seen.sine_x if view.sees_x else sines[0]
    z = seen.sine_z if view.sees_z else sines[2]
    y = math.sqrt(max(1 - x * x - z * z, 0.01))
    for axis in range(3):
        ray[axis] = x * axes[0, axis] + y * axes[1, axis] + z * axes[2, axis]

    across = max(_dot(mean[3:], mean[3:]) - _dot(ray, mean[3:]) ** 2, 0.0)
    noise = 0.7 * seen.spread_mps**2 + view.bin_mps**2 / seen.snr
    noise += 0.002**2 + 0.005**2 * across + (0.004 * velocity_mps) ** 2
    cost = _update(state, ray, 1, late_s, velocity_mps, noise, 40.0)
    noise = 0.91**2 + 0.3 * (seen.spread_mps**2 + 1e-5) / seen.spread_s**2
    cost += _update(state, ray, 2, 0.0, seen.acceleration_mps2 - across / range_m, noise, 7.6)
    along_m = seen.range_m + _dot(expected, view.position_m)
    cost += _update(state, expected, 0, late_s, along_m, _RANGE_NOISE_M**2, 3.0)
    noise = _SIDE_NOISE_M**2 + (0.07 * range_m) ** 2 * max(1 - seen.fit, 0)
    for side, sine, sees in ((0, x, view.sees_x), (2, z, view.sees_z)):
        if sees:
            for axis in range(3):
                ray[axis] = axes[side, axis] - sines[side] * expected[axis]
            aside_m = (sine - sines[side]) * range_m + _dot(ray, view.position_m)
            cost += _update(state, ray, 0, late_s, aside_m, noise, 3.0)
    return cost


@kernel
def _dot(one: Floats, other: Floats) -> float:
    return float(one[0] * other[0] + one[1] * other[1] + one[2] * other[2])


@kernel
def _update(
    state: Floats, ray: Floats, order: int, late_s: float, value: float, noise: float, tails: float
) -> float:
    """Take in a position, velocity or acceleration along a ray, with errors that follow Student's t
    with `tails` degrees of freedom. Returns its cost.
    """
    first, rate = 3 * order, min(3 * order + 3, 6)
    links = np.empty(10)
    for row in range(10):
        links[row] = _dot(ray, state[row, first:]) + late_s * _dot(ray, state[row, rate:])
    variance = _dot(ray, links[first:]) + late_s * _dot(ray, links[rate:]) + noise
    links[MEAN] -= value
    surprise = links[MEAN] ** 2 / variance / tails
    gain = 1 / (variance * max(surprise, 1.0))
    for row in range(10):
        for column in range(9):
            state[row, column] -= gain * links[row] * links[column]
    return (math.log(variance) + (tails + 1) * math.log(1 + surprise)) / 2
