"""From powers to the bounded levels that networks see."""

import math

import numpy as np

from mmgesture.arrays import Array, Floats
from mmgesture.simd import kernel

# Levels run from 0 to 127 over this span, which ends at the frame's strongest cell at the latest.
# Bounded like that, they look alike whatever the receiver's gain and however quiet it is.
_SPAN_DB = 50.0
_FULL_SCALE = 127


@kernel
def _level(power: float, noise: float, peak: float) -> float:
    floor = noise + peak * 10 ** (-_SPAN_DB / 10)
    return min(math.log10(max(power / floor, 1.0)) * (_FULL_SCALE * 10 / _SPAN_DB), _FULL_SCALE)


@kernel
def levels(power: Floats, noise: float) -> Array:
    """Of contiguous powers of any shape, as int8."""
    out, peak = np.empty(power.shape, np.int8), float(power.max())
    for n in range(power.size):
        out.flat[n] = np.rint(_level(float(power.flat[n]), noise, peak))
    return out


@kernel
def map_levels(
    changed: Floats, moved: Floats, flow: Floats, beam_noise: float, loops: int
) -> Array:
    """`MapRecipe`'s three maps, as int8."""
    ranges, columns = changed.shape
    # Noise summed over Doppler bins has a known mean, so only its spread need hide a target.
    mean, spread = np.float32(loops * beam_noise), np.float32(4 * beam_noise * (1 + loops**0.5))
    zero, out = np.float32(0), np.empty((3, ranges, columns), np.int8)
    by_range, peak = np.empty((2, ranges), np.float32), zero
    for which, power in enumerate((changed, moved)):
        for row in range(ranges):
            top = mean
            for column in range(columns):
                top = max(top, power[row, column])
            by_range[which, row], peak = top - mean, max(peak, top - mean)
    for which, power in enumerate((changed, moved)):
        for row in range(ranges):
            level = np.float32(_level(by_range[which, row], 0.75 * float(spread), float(peak)))
            seen, scale = min(level * np.float32(4), np.float32(_FULL_SCALE)), np.float32(1)
            scale /= by_range[which, row] + spread
            for column in range(columns):
                # Decibels along range, but amplitude along angle, or the main lobe would be flat.
                above = max(power[row, column] - mean, zero)
                shape = np.sqrt(above * scale)
                out[which, row, column] = np.int32(np.rint(level * shape))
                if which == 0:
                    velocity_mps = flow[row, column] / (above + np.float32(4) * spread)
                    pace = velocity_mps / (abs(velocity_mps) + np.float32(0.25))
                    out[2, row, column] = np.int32(np.rint(pace * shape * seen))
    return out
