"""The CFAR of cfar.py in float32, on the spectrum that FastDoppler gives.

The training ring is summed from its parts. One box less another would lose the noise beside a
strong target to rounding.
"""

import math

import numpy as np

from mmgesture.arrays import Floats, Indices
from mmgesture.dsp.cfar import box_shape
from mmgesture.simd import LANES, aligned, kernel, load, padded, splat, store


class FastCfar:
    """For maps of `loops` x `ranges` cells. No noise estimate is taken as below `least_noise`."""

    def __init__(
        self,
        loops: int,
        ranges: int,
        *,
        guard: int,
        training: int,
        factor: float,
        least_noise: float,
    ) -> None:
        reach = guard + training
        outer, inner = box_shape(reach, loops), box_shape(guard, loops)
        self._scale = 1 / (math.prod(outer) - math.prod(inner))
        self._guard, self._factor, self._least_noise = guard, factor, least_noise
        shifts = np.array(sorted(range(-(outer[0] // 2), outer[0] // 2 + 1), key=abs))
        self._rows = np.add.outer(np.arange(loops), shifts) % loops
        self._guard_rows = inner[0]
        self._mirror = np.pad(np.arange(ranges), reach, mode="reflect") + reach
        self._power = aligned(np.zeros((loops, padded(ranges))))
        self._sums = aligned(np.zeros((2, loops, padded(padded(ranges) + 2 * reach))))
        self._noise = aligned(np.zeros((loops, padded(ranges))))
        self._ranges = ranges

    def __call__(self, spectrum: Floats) -> tuple[Indices, Indices, Floats, Floats]:
        """From (channel, re or im, row, range): the row, range, power and noise of each cell that
        passes. Power is the channels' mean.
        """
        _mean_power(spectrum, self._power)
        _ring_sums(
            *(self._power, self._rows, self._guard_rows, self._mirror, self._guard),
            *(self._sums, self._noise),
        )
        return _passing(
            self._power, self._noise, self._ranges, self._scale, self._least_noise, self._factor
        )


@kernel
def _mean_power(spectrum: Floats, power: Floats) -> None:
    channels, _, rows, width = spectrum.shape
    for row in range(rows):
        for at in range(0, width, LANES):
            total = splat(0.0)
            for channel in range(channels):
                re, im = (
                    load(spectrum, (channel, 0, row, at)),
                    load(spectrum, (channel, 1, row, at)),
                )
                total = total + (re * re + im * im)
            store(power, (row, at), total * splat(1 / channels))


@kernel
def _ring_sums(
    power: Floats,
    rows: Indices,
    guard_rows: int,
    mirror: Indices,
    guard: int,
    sums: Floats,
    out: Floats,
) -> None:
    """`rows` lists each row's neighbours, the guarded ones first."""
    loops, width = power.shape
    reach = mirror.min()
    for row in range(loops):
        for at in range(0, width, LANES):
            guarded = training = splat(0.0)
            for n in range(guard_rows):
                guarded = guarded + load(power, (rows[row, n], at))
            for n in range(guard_rows, rows.shape[1]):
                training = training + load(power, (rows[row, n], at))
            store(sums, (0, row, reach + at), training)
            store(sums, (1, row, reach + at), training + guarded)
        for n in range(reach):
            for end in (n, len(mirror) - 1 - n):
                for kind in range(2):
                    sums[kind, row, end] = sums[kind, row, mirror[end]]
    for row in range(loops):
        for at in range(0, width, LANES):
            total = splat(0.0)
            for n in range(2 * reach + 1):
                total = total + load(sums, (int(abs(n - reach) > guard), row, at + n))
            store(out, (row, at), total)


@kernel
def _passing(
    power: Floats, ring: Floats, ranges: int, scale: float, least_noise: float, factor: float
) -> tuple[Indices, Indices, Floats, Floats]:
    noise = np.maximum(ring[:, :ranges] * scale, least_noise)
    rows, columns = np.nonzero(power[:, :ranges] > factor * noise)
    found = np.empty((2, len(rows)))
    for n in range(len(rows)):
        found[0, n], found[1, n] = power[rows[n], columns[n]], noise[rows[n], columns[n]]
    return rows, columns, found[0], found[1]
