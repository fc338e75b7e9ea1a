"""The CFAR of cfar.py in float32, on the power that FastSpectrum gives.

The training ring is summed from its parts. One box less another would lose the noise beside a
strong target to rounding.
"""

import math

import numpy as np

from mmgesture.arrays import Floats, Indices
from mmgesture.dsp.cfar import box_shape
from mmgesture.simd import LANES, aligned, lean, load, maximum, padded, splat, store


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
        self._cells = np.zeros((2, loops * ranges), np.intp)
        self._levels = np.zeros((2, loops * ranges))
        self._sums = aligned(np.zeros((2, loops, padded(padded(ranges) + 2 * reach))))
        self._noise = aligned(np.zeros((loops, padded(ranges))))
        self._ranges, self._reach = ranges, reach

    def __call__(self, power: Floats) -> tuple[Indices, Indices, Floats, Floats]:
        """From (row, range and padding): each passing cell's row, range, power and noise."""
        _ring_means(
            *(power, self._rows, self._guard_rows, self._mirror, self._guard, self._reach),
            *(self._scale, self._least_noise, self._sums, self._noise),
        )
        count = _passing(power, self._noise, self._ranges, self._factor, self._cells, self._levels)
        rows, columns = self._cells[:, :count].copy()
        return rows, columns, *self._levels[:, :count].copy()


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
        # Two vectors at a time, since each sum is a chain of additions.
        for left in range(0, width, 2 * LANES):
            right, one = left + LANES, splat(0.0)
            other = one
            for kind, first, stop in ((0, guard_rows, rows.shape[1]), (1, 0, guard_rows)):
                for n in range(first, stop):
                    near = rows[row, np.uintp(n)]
                    one, other = one + load(power, (near, left)), other + load(power, (near, right))
                store(sums, (kind, row, reach + left), one)
                store(sums, (kind, row, reach + right), other)
        for n in range(reach):
            for end in (np.uintp(n), np.uintp(len(mirror) - 1 - n)):
                inside = np.uintp(mirror[end])
                sums[0, row, end], sums[1, row, end] = sums[0, row, inside], sums[1, row, inside]
    for row in range(loops):
        for left in range(reach, reach + width, 2 * LANES):
            right = left + LANES
            one, other = load(sums, (0, row, left)), load(sums, (0, row, right))
            for kind, first, stop in ((0, 1, guard + 1), (1, guard + 1, reach + 1)):
                for n in range(first, stop):
                    for by in (-n, n):
                        one = one + load(sums, (kind, row, left + by))
                        other = other + load(sums, (kind, row, right + by))
            store(out, (row, left - reach), maximum(one * splat(scale), splat(least)))
            store(out, (row, right - reach), maximum(other * splat(scale), splat(least)))


@lean
def _passing(
    power: Floats, noise: Floats, ranges: int, factor: float, cells: Indices, levels: Floats
) -> int:
    ratio, found = np.float32(factor), 0
    for row in range(len(power)):
        # This test is vectorised, and shows which few rows need a search.
        has_any = False
        for column in range(ranges):
            has_any |= power[row, column] > ratio * noise[row, column]
        for column in range(ranges if has_any else 0):
            if power[row, column] > ratio * noise[row, column]:
                cells[0, found], cells[1, found] = row, column
                levels[0, found], levels[1, found] = power[row, column], noise[row, column]
                found += 1
    return found
