"""The CFAR of cfar.py in float32, on the spectrum that FastDoppler gives.

The training ring is summed from its parts. One box less another would lose the noise beside a
strong target to rounding.
"""

import math

import numpy as np

from mmgesture.arrays import Floats, Indices
from mmgesture.dsp.cfar import box_shape
from mmgesture.simd import LANES, aligned, kernel, lean, load, maximum, padded, splat, store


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
        self._ranges, self._reach = ranges, reach

    def __call__(self, spectrum: Floats) -> tuple[Indices, Indices, Floats, Floats]:
        """From (channel, re or im, row, range): the row, range, power and noise of each cell that
        passes. Power is the channels' mean.
        """
        _mean_power(spectrum, self._power)
        _ring_means(
            *(self._power, self._rows, self._guard_rows, self._mirror, self._guard, self._reach),
            *(self._scale, self._least_noise, self._sums, self._noise),
        )
        return _passing(self._power, self._noise, self._ranges, self._factor)


@lean
def _mean_power(spectrum: Floats, power: Floats) -> None:
    share = splat(1 / len(spectrum))
    for channel in range(len(spectrum)):
        for row in range(len(power)):
            for at in range(0, power.shape[1], LANES):
                re = load(spectrum, (channel, 0, row, at))
                im = load(spectrum, (channel, 1, row, at))
                total = load(power, (row, at)) if channel else splat(0.0)
                store(power, (row, at), total + (re * re + im * im) * share)


@lean
def _ring_means(
    power: Floats,
    rows: Indices,
    guard_rows: int,
    mirror: Indices,
    guard: int,
    reach: int,
    scale: float,
    least: float,
    sums: Floats,
    out: Floats,
) -> None:
    """`rows` lists each row's neighbours, the guarded ones first.

    `sums` is (training rows only or all, row, mirrored range).
    """
    loops, width = power.shape
    for row in range(loops):
        for at in range(0, width, LANES):
            guarded = training = splat(0.0)
            for other in rows[row, :guard_rows]:
                guarded = guarded + load(power, (other, at))
            for other in rows[row, guard_rows:]:
                training = training + load(power, (other, at))
            store(sums, (0, row, reach + at), training)
            store(sums, (1, row, reach + at), training + guarded)
        for n in range(reach):
            for end in (np.uintp(n), np.uintp(len(mirror) - 1 - n)):
                inside = np.uintp(mirror[end])
                sums[0, row, end], sums[1, row, end] = sums[0, row, inside], sums[1, row, inside]
    for row in range(loops):
        for at in range(0, width, LANES):
            middle = reach + at
            total = load(sums, (0, row, middle))
            for n in range(1, reach + 1):
                kind = int(n > guard)
                before, after = (kind, row, middle - n), (kind, row, middle + n)
                total = total + (load(sums, before) + load(sums, after))
            store(out, (row, at), maximum(total * splat(scale), splat(least)))


@kernel
def _passing(
    power: Floats, noise: Floats, ranges: int, factor: float
) -> tuple[Indices, Indices, Floats, Floats]:
    # Counting is vectorised, and shows which few rows need a search.
    ratio, counts = np.float32(factor), np.zeros(len(power), np.intp)
    for row in range(len(power)):
        count = 0
        for column in range(ranges):
            count += power[row, column] > ratio * noise[row, column]
        counts[row] = count
    cells, levels = np.empty((2, counts.sum()), np.intp), np.empty((2, counts.sum()))
    n = 0
    for row in range(len(power)):
        for column in range(ranges if counts[row] else 0):
            if power[row, column] > ratio * noise[row, column]:
                cells[0, n], cells[1, n] = row, column
                levels[0, n], levels[1, n] = power[row, column], noise[row, column]
                n += 1
    return cells[0], cells[1], levels[0], levels[1]
